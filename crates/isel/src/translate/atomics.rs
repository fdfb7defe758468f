//! Atomic changes to memory. One that the target lacks is a loop around a comparing exchange.

use minillc_ir::Block;
use minillc_ir::llvm::{LOCAL_SPACE, Value};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, MemFlags, Opcode, Operand, Predicate, Probability, VReg, def};
use smallvec::SmallVec;

use super::Translation;

#[rustfmt::skip]
const OPERATIONS: [(Opcode, Opcode); 14] = [
    (G_ATOMICRMW_ADD, G_ADD), (G_ATOMICRMW_SUB, G_SUB), (G_ATOMICRMW_AND, G_AND), (G_ATOMICRMW_NAND, G_AND),
    (G_ATOMICRMW_OR, G_OR), (G_ATOMICRMW_XOR, G_XOR), (G_ATOMICRMW_MAX, G_SMAX), (G_ATOMICRMW_MIN, G_SMIN),
    (G_ATOMICRMW_UMAX, G_UMAX), (G_ATOMICRMW_UMIN, G_UMIN), (G_ATOMICRMW_FADD, G_FADD), (G_ATOMICRMW_FSUB, G_FSUB),
    (G_ATOMICRMW_FMAX, G_FMAXNUM), (G_ATOMICRMW_FMIN, G_FMINNUM),
];

impl Translation<'_> {
    /// Does an access by the instruction for it or as the target says, if there is either way.
    fn atomic(&mut self, opcode: Opcode, pointer: VReg, values: &[VReg], flags: MemFlags) -> Option<VReg> {
        let bits = self.builder.bits(values[0]).max(32);
        match crate::legalize::is_legal(self.target, self.builder.function.features, opcode, bits) {
            true if self.target.gpu().is_some() && bits == 64 && self.builder.ty(pointer).address_space() == 0 => {
                Some(self.flat_atomic(opcode, pointer, values, flags))
            }
            true => Some(self.generic_atomic(opcode, pointer, values, flags)),
            false => (self.target.cpu()?.atomic)(&mut self.builder, opcode, pointer, values),
        }
    }

    fn generic_atomic(&mut self, opcode: Opcode, pointer: VReg, values: &[VReg], flags: MemFlags) -> VReg {
        let (ty, space) = (self.builder.ty(values[0]), self.builder.ty(pointer).address_space());
        let old = self.builder.function.new_vreg(ty);
        let operands = [def(old), pointer.into()].into_iter().chain(values.iter().map(|&value| value.into()));
        let inst = self.builder.emit(opcode, &operands.collect::<SmallVec<[Operand; 4]>>());
        self.builder.function[inst].mem = access(ty, flags).in_space(space);
        old
    }

    /// A GPU has no atomic access of 64 bits to a work-item's own memory, where a plain one does as well.
    fn flat_atomic(&mut self, opcode: Opcode, pointer: VReg, values: &[VReg], flags: MemFlags) -> VReg {
        let (ty, [own, shared, after]) = (self.builder.ty(values[0]), [(); 3].map(|()| self.extra_block()));
        let private = self.cast_address(self.builder.function.isa.stack_address, pointer);
        let back = self.cast_address(self.builder.ty(pointer), private);
        let is_private = self.builder.compare(Predicate::EQ, back, pointer);
        self.branch_on(is_private, own, shared, None);
        self.start_block(own);
        let plain = self.builder.load(ty, private, access(ty, MemFlags::empty()));
        let new = self.modified(opcode, plain, values);
        self.builder.store(new, private, access(ty, MemFlags::empty()));
        self.jump(after);
        self.start_block(shared);
        let atomic = self.generic_atomic(opcode, pointer, values, flags);
        self.jump(after);
        self.start_block(after);
        let old = self.builder.function.new_vreg(ty);
        self.builder.emit(G_PHI, &minillc_ir::operands![def(old), plain, own, atomic, shared]);
        old
    }

    /// What an access leaves in memory that held `old`.
    fn modified(&mut self, opcode: Opcode, old: VReg, values: &[VReg]) -> VReg {
        if let &[expected, new] = values {
            let is_expected = self.builder.compare(Predicate::EQ, old, expected);
            return self.builder.select(is_expected, new, old);
        }
        let operation = OPERATIONS.iter().find(|known| known.0 == opcode);
        let new = operation.map_or(values[0], |operation| self.builder.binary(operation.1, old, values[0]));
        if opcode == G_ATOMICRMW_NAND { self.builder.with_constant(G_XOR, new, -1) } else { new }
    }

    /// Whether a load or a store is atomic, and wider than a plain one can be.
    #[inline]
    pub fn is_wide_atomic(&self, ty: Llt, flags: MemFlags) -> bool {
        flags.contains(MemFlags::ATOMIC)
            && ty.bits() > self.target.native_bits << u32::from(self.target.gpu().is_some())
    }

    /// If the target has no such load, an exchange of zero for zero does it.
    pub fn load_wide(&mut self, ty: Llt, pointer: Value, flags: MemFlags) -> VReg {
        let (pointer, zero) = (self.reg(pointer), self.builder.constant(ty, 0));
        let loaded = self.target.cpu().and_then(|cpu| (cpu.atomic)(&mut self.builder, G_LOAD, pointer, &[zero]));
        loaded.unwrap_or_else(|| self.exchange(pointer, zero, zero, flags)[0])
    }

    /// What the memory held, and whether that was what was expected.
    pub fn exchange(&mut self, pointer: VReg, expected: VReg, value: VReg, flags: MemFlags) -> [VReg; 2] {
        let old = self.atomic(G_ATOMIC_CMPXCHG, pointer, &[expected, value], flags);
        // The legalizer refuses what is left.
        let old = old.unwrap_or_else(|| self.generic_atomic(G_ATOMIC_CMPXCHG, pointer, &[expected, value], flags));
        [old, self.builder.compare(Predicate::EQ, old, expected)]
    }

    pub fn modify(&mut self, opcode: Opcode, pointer: Value, value: Value, flags: MemFlags, is_near: bool) -> VReg {
        let (pointer, value) = (self.reg(pointer), self.reg(value));
        let ty = self.builder.ty(value);
        // The bus between a GPU and its host can only add and exchange.
        let may_be_far =
            self.target.gpu().is_some() && !is_near && self.builder.ty(pointer).address_space() != LOCAL_SPACE;
        if (!may_be_far || matches!(opcode, G_ATOMICRMW_ADD | G_ATOMICRMW_XCHG))
            && let Some(old) = self.atomic(opcode, pointer, &[value], flags)
        {
            return old;
        }
        // The first guess may be wrong or torn, since the exchange checks it.
        let guess = self.builder.load(ty, pointer, access(ty, MemFlags::VOLATILE));
        self.repeat([guess], Probability::ratio(1, 32), |this, [expected]| {
            let new = this.modified(opcode, expected, &[value]);
            let [old, is_done] = this.exchange(pointer, expected, new, flags);
            ([old], is_done)
        })[0]
    }

    /// A loop that carries some values. `step` gives the next ones, and whether the loop ends with those.
    pub fn repeat<const N: usize>(
        &mut self,
        first: [VReg; N],
        again: Probability,
        step: impl FnOnce(&mut Self, [VReg; N]) -> ([VReg; N], VReg),
    ) -> [VReg; N] {
        let (before, body, after): (Block, _, _) = (self.current(), self.extra_block(), self.extra_block());
        self.jump(body);
        self.start_block(body);
        let phis = first.map(|first| {
            let carried = self.builder.function.new_vreg(self.builder.ty(first));
            (self.builder.emit(G_PHI, &minillc_ir::operands![def(carried), first, before, first, body]), carried)
        });
        let (next, is_done) = step(self, phis.map(|phi| phi.1));
        for ((phi, _), next) in phis.into_iter().zip(next) {
            self.builder.function.set_reg(phi, 3, next);
            self.builder.function.operands_mut(phi)[4] = self.current().into();
        }
        self.branch_on(is_done, after, body, Some(again.complement()));
        self.start_block(after);
        next
    }
}

fn access(ty: Llt, flags: MemFlags) -> Mem {
    Mem { flags, ..Mem::aligned(ty.bytes()) }
}
