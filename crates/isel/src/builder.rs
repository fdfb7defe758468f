//! Writing generic instructions.

use minillc_ir::isa::PhysReg;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, Label, Llt, Mem, Opcode, Operand, Predicate, Slot, VReg, def};
use minillc_ir::{Align, Id, operands, sign_extend};

/// The leaves made lately, so that most uses of one constant share it. A collision only costs a duplicate.
pub(crate) struct LeafCache([Option<VReg>; 256]);

impl Default for LeafCache {
    fn default() -> Self {
        Self([None; 256])
    }
}

/// The value of a register that `G_CONSTANT` defines.
#[inline]
pub(crate) fn constant_value(function: &Function, reg: VReg) -> Option<i64> {
    let inst = function.def_by(reg, G_CONSTANT)?;
    function.operand(inst, 1).as_imm()
}

/// Inserts instructions at one place. Each method returns the register that holds its result.
pub struct Builder<'f> {
    pub function: &'f mut Function,
    pub at: At,
    pub(crate) leaves: &'f mut LeafCache,
}

impl Builder<'_> {
    #[inline]
    pub fn ty(&self, reg: VReg) -> Llt {
        self.function[reg].ty
    }

    #[inline]
    pub fn bits(&self, reg: VReg) -> u32 {
        self.ty(reg).bits()
    }

    #[inline]
    pub fn pointer_type(&self) -> Llt {
        Llt::pointer(0, self.function.isa.pointer_bits.into())
    }

    #[inline]
    pub(crate) fn stack_align(&self) -> Align {
        self.function.isa.stack.align
    }

    /// The integer as wide as a pointer.
    #[inline]
    pub(crate) fn size_type(&self) -> Llt {
        Llt::scalar(self.function.isa.pointer_bits.into())
    }

    #[inline]
    pub(crate) fn as_constant(&self, reg: VReg) -> Option<i64> {
        constant_value(self.function, reg)
    }

    /// The operands of the instruction that defines `reg`, if its opcode is `opcode`.
    #[inline]
    pub fn defined_by(&self, reg: VReg, opcode: Opcode) -> Option<&[Operand]> {
        self.function.def_by(reg, opcode).map(|inst| self.function.operands(inst))
    }

    #[inline]
    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.function.insert(self.at, opcode, operands)
    }

    #[inline(always)]
    pub fn leaf(&mut self, opcode: Opcode, ty: Llt, operand: Operand) -> VReg {
        let key = match operand {
            Operand::Imm(value) => value as u64,
            Operand::Address { label: Label::Symbol(symbol), offset, .. } => {
                (symbol.index() as u64) << 32 | offset as u64
            }
            Operand::Slot(slot) => !(slot.index() as u64) << 16,
            _ => 0,
        };
        let index = ((key ^ u64::from(ty.bits()) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize;
        match self.leaves.0[index] {
            Some(reg)
                if self.ty(reg) == ty
                    && self.function.def(reg).is_some_and(|it| {
                        self.function[it].opcode == opcode && *self.function.operand(it, 1) == operand
                    }) =>
            {
                reg
            }
            _ => {
                let reg = self.unshared_leaf(opcode, ty, Some(operand));
                *self.leaves.0[index].insert(reg)
            }
        }
    }

    pub(crate) fn unshared_leaf(&mut self, opcode: Opcode, ty: Llt, operand: Option<Operand>) -> VReg {
        let (reg, top) = (self.function.new_vreg(ty), self.function.start_of(self.function.entry()));
        match operand {
            Some(operand) => self.function.insert_known(top, opcode, [def(reg), operand]),
            None => self.function.insert(top, opcode, &[def(reg)]),
        };
        reg
    }

    /// A constant is kept sign-extended from its width, except that true is 1.
    #[inline]
    pub fn constant(&mut self, ty: Llt, value: i64) -> VReg {
        if ty.is_vector() {
            return self.splat(ty, value);
        }
        let value = if ty.bits() == 1 { value & 1 } else { sign_extend(value, ty.bits()) };
        self.leaf(G_CONSTANT, ty, Operand::Imm(value))
    }

    #[cold]
    fn splat(&mut self, ty: Llt, value: i64) -> VReg {
        let lane = self.constant(ty.element(), value);
        self.vector(&vec![lane; ty.lanes() as usize])
    }

    /// A vector of these lanes. Pointers among them count as integers.
    pub fn vector(&mut self, lanes: &[VReg]) -> VReg {
        let ty = Llt::vector(lanes.len() as u16, Llt::scalar(self.bits(lanes[0])));
        self.gather(if lanes.len() == 1 { G_BITCAST } else { G_BUILD_VECTOR }, ty, lanes)
    }

    pub fn lanes(&mut self, vector: VReg) -> crate::calls::Registers {
        let (ty, index_type) = (self.ty(vector), self.size_type());
        let lane = |index: u32| {
            let (index, lane) = (self.constant(index_type, index.into()), self.function.new_vreg(ty.element()));
            self.emit(G_EXTRACT_VECTOR_ELT, &[def(lane), vector.into(), index.into()]);
            lane
        };
        (0..ty.lanes()).map(lane).collect()
    }

    /// A constant of any width, from little-endian words that are sign-extended past the last.
    pub(crate) fn wide_constant(&mut self, ty: Llt, words: &[u64]) -> VReg {
        if words.len() == 1 || ty.bits() <= 64 {
            return self.constant(ty, words[0] as i64);
        }
        let parts: Vec<_> = words.iter().map(|&word| self.constant(Llt::S64, word as i64)).collect();
        let whole = self.merge(&parts);
        self.resize(G_SEXT, ty, whole)
    }

    /// The constant whose bits from `low` up to `high` are set.
    pub(crate) fn bit_range(&mut self, ty: Llt, low: u32, high: u32) -> VReg {
        let below = |bit: u32, word: u32| minillc_ir::zero_extend(-1, bit.saturating_sub(64 * word));
        let words: Vec<_> = (0..ty.bits().div_ceil(64)).map(|word| below(high, word) & !below(low, word)).collect();
        self.wide_constant(ty, &words)
    }

    pub fn undefined(&mut self, ty: Llt) -> VReg {
        self.unshared_leaf(G_IMPLICIT_DEF, ty, None)
    }

    pub fn slot_address(&mut self, slot: Slot) -> VReg {
        self.leaf(G_FRAME_INDEX, self.function.isa.stack_address, slot.into())
    }

    pub fn thread_pointer(&mut self) -> VReg {
        let pointer = self.function.new_vreg(self.pointer_type());
        self.emit(G_THREAD_POINTER, &[def(pointer)]);
        pointer
    }

    /// The label of a run-time library function or variable.
    pub fn external(&mut self, name: &str) -> Operand {
        Label::External(self.function.text(name)).into()
    }

    #[inline]
    pub fn unary(&mut self, opcode: Opcode, ty: Llt, input: impl Into<Operand>) -> VReg {
        let result = self.function.new_vreg(ty);
        self.function.insert_known(self.at, opcode, [def(result), input.into()]);
        result
    }

    #[inline]
    pub fn binary(&mut self, opcode: Opcode, left: VReg, right: impl Into<Operand>) -> VReg {
        let result = self.function.new_vreg(self.ty(left));
        self.function.insert_known(self.at, opcode, [def(result), left.into(), right.into()]);
        result
    }

    pub fn ternary(&mut self, opcode: Opcode, ty: Llt, first: impl Into<Operand>, second: VReg, third: VReg) -> VReg {
        let result = self.function.new_vreg(ty);
        self.function.insert_known(self.at, opcode, [def(result), first.into(), second.into(), third.into()]);
        result
    }

    /// An operation with a constant on its right. One that changes nothing is left out.
    #[inline]
    pub fn with_constant(&mut self, opcode: Opcode, left: VReg, right: i64) -> VReg {
        if right == 0 && matches!(opcode, G_ADD | G_SUB | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR)
            || (opcode, right) == (G_MUL, 1)
        {
            return left;
        }
        let right = self.constant(self.ty(left), right);
        self.binary(opcode, left, right)
    }

    pub fn negate(&mut self, value: VReg) -> VReg {
        let zero = self.constant(self.ty(value), 0);
        self.binary(G_SUB, zero, value)
    }

    #[inline]
    pub fn compare(&mut self, predicate: Predicate, left: VReg, right: VReg) -> VReg {
        let ty = if self.ty(left).is_vector() { Llt::vector(self.ty(left).lanes() as u16, Llt::S1) } else { Llt::S1 };
        self.ternary(if predicate.is_integer() { G_ICMP } else { G_FCMP }, ty, predicate, left, right)
    }

    pub fn compare_with(&mut self, predicate: Predicate, left: VReg, right: i64) -> VReg {
        let right = self.constant(self.ty(left), right);
        self.compare(predicate, left, right)
    }

    pub fn select(&mut self, condition: VReg, if_true: VReg, if_false: VReg) -> VReg {
        self.ternary(G_SELECT, self.ty(if_true), condition, if_true, if_false)
    }

    /// Brings a value to another width: by `extension` if that is wider, and by truncation if it is narrower.
    #[inline]
    pub fn resize(&mut self, extension: Opcode, ty: Llt, value: VReg) -> VReg {
        match ty.bits().cmp(&self.bits(value)) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.unary(extension, ty, value),
            std::cmp::Ordering::Less => self.unary(G_TRUNC, ty, value),
        }
    }

    /// The same bits as another type. Between scalars, that takes no instruction.
    pub fn bitcast(&mut self, ty: Llt, value: VReg) -> VReg {
        if ty != self.ty(value) && (ty.is_vector() || self.ty(value).is_vector()) {
            self.unary(G_BITCAST, ty, value)
        } else {
            value
        }
    }

    /// Joins parts of one width, lowest first.
    pub fn merge(&mut self, parts: &[VReg]) -> VReg {
        self.gather(G_MERGE_VALUES, Llt::scalar(self.bits(parts[0]) * parts.len() as u32), parts)
    }

    fn gather(&mut self, opcode: Opcode, ty: Llt, parts: &[VReg]) -> VReg {
        let whole = self.function.new_vreg(ty);
        let operands: Vec<_> = std::iter::once(def(whole)).chain(parts.iter().map(|&part| part.into())).collect();
        self.emit(opcode, &operands);
        whole
    }

    pub fn unmerge(&mut self, part: Llt, whole: VReg) -> Vec<VReg> {
        let parts: Vec<_> = (0..self.bits(whole) / part.bits()).map(|_| self.function.new_vreg(part)).collect();
        let operands: Vec<_> = parts.iter().map(|&part| def(part)).chain([whole.into()]).collect();
        self.emit(G_UNMERGE_VALUES, &operands);
        parts
    }

    /// `pointer + offset`, reaching past an earlier constant offset so that one addressing mode covers both.
    #[inline]
    pub fn offset(&mut self, mut pointer: VReg, mut offset: i64) -> VReg {
        if offset == 0 {
            return pointer;
        }
        if let Some(&[_, base, earlier]) = self.defined_by(pointer, G_PTR_ADD)
            && let Some(total @ -256..4096) = self.as_constant(earlier.vreg()).map(|it| it.wrapping_add(offset))
            && self.function.def(base.vreg()).is_some_and(|inst| self.function[inst].opcode != G_PHI)
        {
            (pointer, offset) = (base.vreg(), total);
        }
        let offset = self.constant(Llt::scalar(self.bits(pointer)), offset);
        self.binary(G_PTR_ADD, pointer, offset)
    }

    #[inline]
    pub fn load(&mut self, ty: Llt, pointer: VReg, mem: Mem) -> VReg {
        let result = self.function.new_vreg(ty);
        let opcode = if u32::from(mem.bytes) < ty.bytes() { G_ZEXTLOAD } else { G_LOAD };
        let inst = self.function.insert_known(self.at, opcode, [def(result), pointer.into()]);
        self.function[inst].mem = mem.in_space(self.ty(pointer).address_space());
        result
    }

    #[inline]
    pub fn store(&mut self, value: VReg, pointer: VReg, mem: Mem) {
        let inst = self.function.insert_known(self.at, G_STORE, operands![value, pointer]);
        self.function[inst].mem = mem.in_space(self.ty(pointer).address_space());
    }

    /// Reads a register that holds an argument of the function.
    pub fn live_in(&mut self, ty: Llt, reg: PhysReg) -> VReg {
        let (entry, units) = (self.function.entry(), self.function.isa.units(reg));
        self.function.live_in_mut(entry).insert(units);
        self.unary(COPY, ty, reg)
    }
}
