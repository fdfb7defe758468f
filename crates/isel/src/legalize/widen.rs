//! Operations on values narrower than their registers.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Llt, Opcode, Operand, Predicate, VReg, def};
use minillc_ir::{sign_extend, zero_extend};

use super::{Legalization, Step, container};

impl Legalization<'_> {
    /// The register in which the junk above a narrow value's bits is replaced by its `extension`.
    /// It may be the same register, still with its narrow type. Any new instruction is legal and settled.
    #[inline]
    pub(super) fn extended(&mut self, value: VReg, extension: Opcode) -> VReg {
        let (bits, known) = (self.builder.bits(value), self.known(value));
        let enough = u32::from(if extension == G_SEXT { known.signed } else { known.unsigned });
        if bits == container(bits) || enough <= bits || extension == G_ANYEXT {
            value
        } else {
            self.extend(value, bits, extension)
        }
    }

    fn extend(&mut self, value: VReg, bits: u32, extension: Opcode) -> VReg {
        let ty = Llt::scalar(container(bits));
        if let Some(number) = self.builder.as_constant(self.resolve(value)) {
            return self.builder.constant(
                ty,
                if extension == G_SEXT { sign_extend(number, bits) } else { zero_extend(number, bits) as i64 },
            );
        }
        let (opcode, operand) = match extension {
            G_SEXT => (G_SEXT_INREG, Operand::Imm(bits.into())),
            _ => (G_AND, self.builder.constant(ty, zero_extend(-1, bits) as i64).into()),
        };
        self.emit_legal(opcode, ty, &[value.into(), operand])
    }

    fn emit_legal(&mut self, opcode: Opcode, ty: Llt, inputs: &[Operand]) -> VReg {
        let result = self.builder.function.new_vreg(ty);
        let operands: smallvec::SmallVec<[Operand; 3]> =
            std::iter::once(def(result)).chain(inputs.iter().copied()).collect();
        let inst = self.builder.emit(opcode, &operands);
        self.settle(inst);
        result
    }

    /// The extension of a narrow value, in a register with the type of its container.
    pub(super) fn filled(&mut self, value: VReg, extension: Opcode) -> VReg {
        let (ty, value) = (Llt::scalar(container(self.builder.bits(value))), self.extended(value, extension));
        if self.builder.bits(value) == ty.bits() {
            return value;
        }
        let whole = self.builder.function.new_vreg(ty);
        self.same(whole, value);
        whole
    }

    #[inline]
    pub(super) fn extend_operand(&mut self, inst: Inst, index: usize, extension: Opcode) {
        let value = self.reg(inst, index);
        let extended = self.extended(value, extension);
        if extended != value {
            self.builder.function.set_reg(inst, index, extended);
        }
    }

    /// `G_ZEXT`, `G_SEXT`, `G_ANYEXT` and `G_TRUNC`. Only those between two sizes of register remain.
    pub(super) fn resize(&mut self, inst: Inst) -> Step {
        let (opcode, to, from) = (self.opcode(inst), self.reg(inst, 0), self.reg(inst, 1));
        if self.is_wide(to) || self.is_wide(from) {
            return self.resize_wide(opcode, to, from);
        }
        let (to_bits, from_bits) = (self.builder.bits(to), self.builder.bits(from));
        if let Some(number) = self.builder.as_constant(self.resolve(from)) {
            let number =
                if opcode == G_SEXT { sign_extend(number, from_bits) } else { zero_extend(number, from_bits) as i64 };
            let constant = self.builder.constant(self.builder.ty(to), number);
            return self.same(to, constant);
        }
        if container(to_bits) == container(from_bits) {
            let value = if opcode == G_TRUNC { from } else { self.extended(from, opcode) };
            return self.same(to, value);
        }
        if opcode == G_SEXT && u32::from(self.known(from).signed) > from_bits && from_bits < container(from_bits) {
            let junk = self.emit_legal(G_ANYEXT, Llt::scalar(container(to_bits)), &[from.into()]);
            self.builder.function.replace(inst, G_SEXT_INREG, &[def(to), junk.into(), Operand::Imm(from_bits.into())]);
        } else if opcode != G_TRUNC {
            self.extend_operand(inst, 1, opcode);
            // A zero extension is often free, and a sign extension never is.
            if opcode == G_SEXT && u32::from(self.known(self.reg(inst, 1)).unsigned) < container(from_bits) {
                self.builder.function[inst].opcode = G_ZEXT;
            }
        }
        Step::Legal
    }

    /// Does a narrow operation at the width of its register, if that can be done.
    #[inline]
    pub(super) fn widen(&mut self, inst: Inst, bits: u32) -> Option<Step> {
        let (opcode, spare) = (self.opcode(inst), i64::from(container(bits) - bits));
        match opcode {
            G_LOAD | G_ZEXTLOAD | G_SEXTLOAD | G_STORE => return Some(self.access(inst, bits)),
            G_ADD | G_SUB | G_MUL | G_SELECT | G_SEXT_INREG => {}
            _ if spare == 0 => {}
            // With its constant zero-extended, the result is more often known to be so too.
            G_AND | G_OR | G_XOR if self.builder.as_constant(self.reg(inst, 2)).is_some() => {
                self.extend_operand(inst, 2, G_ZEXT)
            }
            G_AND | G_OR | G_XOR => {}
            G_SHL | G_LSHR | G_ASHR => {
                self.extend_operand(inst, 1, super::extension_for_shift(opcode));
                self.extend_operand(inst, 2, G_ZEXT);
            }
            G_UDIV | G_UREM | G_UMIN | G_UMAX => (1..3).for_each(|index| self.extend_operand(inst, index, G_ZEXT)),
            G_SDIV | G_SREM | G_SMIN | G_SMAX => (1..3).for_each(|index| self.extend_operand(inst, index, G_SEXT)),
            G_CTPOP => self.extend_operand(inst, 1, G_ZEXT),
            G_ICMP => return Some(self.widen_compare(inst, bits)),
            G_CTLZ | G_BSWAP | G_BITREVERSE => {
                let value = self.filled(self.reg(inst, 1), if opcode == G_CTLZ { G_ZEXT } else { G_ANYEXT });
                let whole = self.builder.unary(opcode, self.builder.ty(value), value);
                return Some(Step::Became(self.builder.with_constant(
                    if opcode == G_CTLZ { G_SUB } else { G_LSHR },
                    whole,
                    spare,
                )));
            }
            _ => return None,
        }
        Some(Step::Legal)
    }

    fn widen_compare(&mut self, inst: Inst, bits: u32) -> Step {
        let (predicate, left, right) =
            (self.builder.function.operands(inst)[1].predicate(), self.reg(inst, 2), self.reg(inst, 3));
        let known = self.known(left);
        let is_signed = u32::from(known.signed) <= bits;
        if !is_signed
            && let (Predicate::SLT, Some(0)) | (Predicate::SGT, Some(-1)) = (predicate, self.builder.as_constant(right))
        {
            let whole = self.filled(left, G_ANYEXT);
            let sign = self.builder.with_constant(G_AND, whole, 1 << (bits - 1));
            return Step::Became(self.builder.compare_with(
                if predicate == Predicate::SLT { Predicate::NE } else { Predicate::EQ },
                sign,
                0,
            ));
        }
        // A constant taken from an extended value wraps elsewhere in the register, but in the same order.
        if let Some(&[_, value, step]) = self.builder.defined_by(self.resolve(left), G_ADD)
            && let Some((step @ -0xffff..0, limit)) =
                self.builder.as_constant(step.vreg()).zip(self.builder.as_constant(right))
            && bits <= 16
            && self.builder.bits(value.vreg()) <= 32
            && u32::from(self.known(value.vreg()).unsigned) <= bits
            && !predicate.is_signed()
            && step > -1 << bits
        {
            let limit = self.builder.constant(Llt::S32, zero_extend(limit - step, bits) as i64 + step);
            self.builder.function.set_reg(inst, 3, limit);
            return Step::Legal;
        }
        // Sign extension keeps the unsigned order too.
        let extension =
            if predicate.is_signed() || (is_signed && u32::from(known.unsigned) > bits) { G_SEXT } else { G_ZEXT };
        (2..4).for_each(|index| self.extend_operand(inst, index, extension));
        Step::Legal
    }

    /// A load or a store of a value that fits one register.
    #[inline]
    fn access(&mut self, inst: Inst, bits: u32) -> Step {
        let data = &mut self.builder.function[inst];
        let (opcode, mem, bytes) = (data.opcode, data.mem, u32::from(data.mem.bytes));
        if opcode == G_LOAD && 8 * bytes < container(bits) {
            data.opcode = G_ZEXTLOAD;
        } else if opcode == G_STORE && bits < 8 * bytes {
            self.extend_operand(inst, 0, G_ZEXT);
        }
        if bytes.is_power_of_two() {
            return Step::Legal;
        }

        let (low_bytes, ty) = (1 << bytes.ilog2(), Llt::scalar(container(bits)));
        let (low_mem, high_mem) = (mem.part(0, low_bytes), mem.part(low_bytes, bytes - low_bytes));
        let (low_address, shift) = (self.reg(inst, 1), 8 * i64::from(low_bytes));
        if opcode == G_STORE {
            let value = self.filled(self.reg(inst, 0), G_ANYEXT);
            let (high, high_address) =
                (self.builder.with_constant(G_LSHR, value, shift), self.builder.offset(low_address, low_bytes.into()));
            self.builder.store(value, low_address, low_mem);
            self.builder.store(high, high_address, high_mem);
            return Step::Rewritten;
        }
        let high_address = self.builder.offset(low_address, low_bytes.into());
        let (low, high) = (self.builder.load(ty, low_address, low_mem), self.builder.load(ty, high_address, high_mem));
        let high = self.builder.with_constant(G_SHL, high, shift);
        Step::Became(self.builder.binary(G_OR, low, high))
    }
}
