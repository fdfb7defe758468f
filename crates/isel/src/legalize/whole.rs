//! Wide values that stay in one register: a `double` on a 32-bit processor.
//!
//! Types do not tell a `double` from an `i64`, and either may be loaded, chosen or passed. So each wide value is whole
//! or in parts as suits its definition, and is converted where a user wants the other form. A load, a phi or a select
//! can give either. It stays whole if an operation on whole values is near it.

use minillc_ir::Block;
use minillc_ir::isa::{OperandKind, Traits};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Inst, MemFlags, Operand, VReg};

use super::Legalization;

impl Legalization<'_> {
    pub(super) fn find_wanted_whole(&mut self, blocks: &[Block]) {
        let (function, double) = (&*self.builder.function, 2 * self.native);
        let fits = |reg: &VReg| function[*reg].ty.bits() == double && !function[*reg].ty.is_vector();
        if !self.table.is_legal(G_LOAD, double) || !function.vregs().ids().any(|reg| fits(&reg)) {
            return;
        }
        let regs = |inst: Inst| function.operands(inst).iter().filter_map(Operand::as_vreg).filter(fits);
        blocks.iter().flat_map(|&block| function.insts(block)).filter(|&inst| regs(inst).next().is_some()).for_each(
            |inst| {
                let (opcode, kinds) = (function[inst].opcode, function.row(inst).operands);
                if matches!(opcode, G_PHI | G_SELECT) {
                    return self.phis.push(inst);
                }
                for (operand, &kind) in function.operands(inst).iter().zip(kinds) {
                    let Some(reg) = operand.as_vreg().filter(fits) else { continue };
                    self.values[reg].wanted_whole |= match kind {
                        OperandKind::Int => !kinds.contains(&OperandKind::Float) && self.table.is_legal(opcode, double),
                        OperandKind::Value => opcode == COPY,
                        _ => true,
                    };
                }
            },
        );
        for &choice in self.phis.iter().chain(self.phis.iter().rev()) {
            if regs(choice).any(|reg| self.values[reg].wanted_whole) {
                regs(choice).for_each(|reg| self.values[reg].wanted_whole = true);
            }
        }
        self.phis.clear();
    }

    /// Whether a wide value that has been defined is in a register of its own.
    pub(super) fn is_whole(&self, reg: VReg) -> bool {
        let function = &*self.builder.function;
        let is_leaf = |def: Inst| matches!(function[def].opcode, G_CONSTANT | G_IMPLICIT_DEF);
        self.values.get(reg).is_none_or(|info| info.parts.is_empty()) && !function.def(reg).is_some_and(is_leaf)
    }

    /// Whether to leave an operation on wide values that the target has as it is.
    pub(super) fn stays_whole(&mut self, inst: Inst) -> bool {
        let (function, first) = (&*self.builder.function, self.reg(inst, 0));
        let is_partial = function.is(inst, Traits::LOAD | Traits::STORE)
            && 8 * u32::from(function[inst].mem.bytes) != self.builder.bits(first);
        match function[inst].opcode {
            G_ICMP => self.builder.bits(self.reg(inst, 2)).is_power_of_two(),
            _ if is_partial || !self.builder.bits(first).is_power_of_two() => false,
            _ if function[inst].mem.flags.contains(MemFlags::ATOMIC) => self.target.gpu().is_some(),
            // In parts, these need little or nothing.
            G_SHL | G_LSHR | G_ASHR => self.constant_in(inst, 2).is_none_or(|by| by < self.native.into()),
            G_AND | G_OR | G_XOR => {
                let is_negation = function[inst].opcode == G_XOR && self.constant_in(inst, 2) == Some(-1);
                is_negation || (1..3).all(|index| !self.has_constant_part(self.reg(inst, index)))
            }
            G_STORE => self.is_whole(first),
            G_LOAD | G_SELECT => self.info(first).wanted_whole,
            _ => true,
        }
    }

    fn constant_in(&self, inst: Inst, index: usize) -> Option<i64> {
        self.builder.as_constant(self.resolve(self.reg(inst, index)))
    }

    fn has_constant_part(&self, reg: VReg) -> bool {
        let parts = self.values.get(reg).map_or(&[][..], |info| info.parts.of(self.parts));
        parts.iter().chain([&reg]).any(|&part| self.builder.as_constant(self.resolve(part)).is_some())
    }

    /// Gives a legal instruction the whole of an input that is in parts.
    #[cold]
    pub(super) fn join_operand(&mut self, inst: Inst, index: usize) {
        let function = &*self.builder.function;
        let at = match function.operands(inst).get(index + 1) {
            Some(&Operand::Block(pred)) if function[inst].opcode == G_PHI => function.before_terminators(pred),
            _ => function.before_arguments(inst),
        };
        let whole = self.joined(at, self.reg(inst, index));
        self.builder.function.set_reg(inst, index, whole);
    }

    fn joined(&mut self, at: At, reg: VReg) -> VReg {
        let before = std::mem::replace(&mut self.builder.at, at);
        let parts: Vec<_> = self.parts_of(reg).into_iter().map(|part| self.resolve(part)).collect();
        let whole = self.builder.merge(&parts);
        self.builder.function[whole].ty = self.builder.ty(reg);
        self.builder.at = before;
        whole
    }
}
