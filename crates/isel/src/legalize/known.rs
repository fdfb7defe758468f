//! What is known about the high bits of a register, so that needless extensions are never made.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, VReg};

use super::{Legalization, container};

/// Facts about a whole register, junk bits included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Known {
    /// The register is the zero extension of this many low bits.
    pub unsigned: u8,
    /// The register is the sign extension of this many low bits.
    pub signed: u8,
}

impl Default for Known {
    fn default() -> Self {
        Self { unsigned: 64, signed: 64 }
    }
}

impl Known {
    #[inline]
    pub fn unsigned(bits: u32) -> Self {
        Self { unsigned: bits.min(64) as u8, signed: (bits + 1).min(64) as u8 }
    }

    #[inline]
    pub fn signed(bits: u32) -> Self {
        Self { unsigned: 64, signed: bits.min(64) as u8 }
    }

    #[inline]
    fn of_constant(value: i64) -> Self {
        if value < 0 { Self::signed(65 - value.leading_ones()) } else { Self::unsigned(64 - value.leading_zeros()) }
    }

    /// What holds of a register that may be either.
    #[inline]
    fn either(self, other: Self) -> Self {
        Self { unsigned: self.unsigned.max(other.unsigned), signed: self.signed.max(other.signed) }
    }
}

impl Legalization<'_> {
    #[inline]
    pub(super) fn known(&self, reg: VReg) -> Known {
        match self.values.get(reg) {
            Some(info) if info.known != Known::default() => info.known,
            _ => self.builder.as_constant(reg).map_or(Known::default(), Known::of_constant),
        }
    }

    /// Whether a narrow phi is taken to be zero-extended, since the inputs not yet visited most likely will be.
    fn keeps_extended(&self, phi: Inst) -> bool {
        let (function, bits) = (&*self.builder.function, self.builder.bits(self.reg(phi, 0)));
        let is_fine = |(reg, pred): (VReg, _)| {
            let is_made_so = |def: Inst| matches!(function[def].opcode, G_PHI | G_LOAD | G_SELECT);
            u32::from(self.known(reg).unsigned) <= bits
                || function.def(reg).is_some_and(|def| {
                    function[def].opcode == G_CONSTANT || (!self.is_visited[pred] && is_made_so(def))
                })
        };
        matches!(bits, 8 | 16)
            && !self.builder.ty(self.reg(phi, 0)).is_vector()
            && self.target.gpu().is_none()
            && function.phi_inputs(phi).all(is_fine)
    }

    /// Makes good what [`Self::learn`] took for granted of a phi's inputs.
    pub(super) fn extend_inputs(&mut self, phi: Inst) {
        let (result, count) = (self.reg(phi, 0), self.builder.function.operands(phi).len());
        let bits = self.builder.bits(result);
        for index in (1..count).step_by(2).filter(|_| matches!(bits, 8 | 16)) {
            if u32::from(self.known(result).unsigned) <= bits
                && let Some(pred) = self.builder.function.operands(phi)[index + 1].as_block()
            {
                self.builder.at = self.builder.function.before_terminators(pred);
                self.extend_operand(phi, index, G_ZEXT);
            }
        }
    }

    /// Records what follows about the result of a legal instruction.
    #[inline]
    pub(super) fn learn(&mut self, inst: Inst) {
        let function = &*self.builder.function;
        let operands = function.operands(inst);
        let input = |index: usize| self.known(operands[index].vreg());
        let width = || container(self.builder.bits(operands[0].vreg()));
        let unsigned =
            |index: usize| u32::from(input(index).unsigned).min(container(self.builder.bits(operands[index].vreg())));
        let shift = || {
            self.builder
                .as_constant(self.resolve(operands[2].vreg()))
                .filter(|&by| (0..width().into()).contains(&by))
                .map(|by| by as u32)
        };
        let known = match function[inst].opcode {
            _ if self.has_vectors
                && operands.first().and_then(|it| it.as_vreg()).is_some_and(|it| function[it].ty.is_vector()) =>
            {
                return;
            }
            G_ICMP | G_ICMP_PAIR | G_FCMP => Known::unsigned(1),
            G_ZEXTLOAD => Known::unsigned(8 * u32::from(function[inst].mem.bytes)),
            G_ZEXT => Known::unsigned(unsigned(1)),
            G_SEXT => {
                Known { signed: input(1).signed.min(32), ..if unsigned(1) < 32 { input(1) } else { Known::default() } }
            }
            G_SEXT_INREG => Known::signed(operands[2].imm() as u32),
            G_TRUNC => input(1),
            G_AND => {
                Known { signed: input(1).either(input(2)).signed, ..Known::unsigned(unsigned(1).min(unsigned(2))) }
            }
            G_OR | G_XOR => input(1).either(input(2)),
            G_SELECT => input(2).either(input(3)),
            G_PHI => {
                let all = function.phi_inputs(inst).map(|(reg, _)| self.known(reg));
                let known = all.fold(Known::unsigned(0), Known::either);
                if self.keeps_extended(inst) {
                    Known::unsigned(u32::from(known.unsigned).min(self.builder.bits(operands[0].vreg())))
                } else {
                    known
                }
            }
            G_ADD => Known::unsigned(unsigned(1).max(unsigned(2)) + 1),
            G_SHL if let Some(by) = shift() => Known::unsigned(unsigned(1) + by),
            G_LSHR => Known::unsigned(unsigned(1).saturating_sub(shift().unwrap_or(0))),
            G_ASHR => {
                Known::signed(u32::from(input(1).signed).min(width()).saturating_sub(shift().unwrap_or(0)).max(1))
            }
            G_UDIV => Known::unsigned(unsigned(1)),
            G_CTLZ | G_CTPOP => Known::unsigned(7),
            _ => return,
        };
        // A fact about at least the whole register says nothing, and must not outlive a later extension.
        let width = width() as u8;
        let unsigned = if known.unsigned < width { known.unsigned } else { 64 };
        let signed = if known.signed < width { known.signed } else { 64 }.min(unsigned + 1);
        self.info(operands[0].vreg()).known = Known { unsigned, signed };
    }
}
