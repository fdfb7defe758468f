//! Division by a constant, as multiplication by its reciprocal (Granlund and Montgomery, 1994).

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, VReg};
use minillc_ir::{sign_extend, zero_extend};

use super::{Legalization, Step, container};

/// The least `shift` for which `multiplier = ceil(2^(width + shift) / divisor)` gives the exact quotient of every
/// dividend up to `2^bits` as `dividend * multiplier >> (width + shift)`. The divisor is not a power of two.
fn reciprocal(divisor: u64, width: u32, bits: u32) -> (u128, u32) {
    let divisor = u128::from(divisor);
    let found = (0..=width).find_map(|shift| {
        let below = u128::MAX >> (128 - width - shift);
        let excess = divisor - 1 - below % divisor;
        (excess < 1 << (width + shift - bits)).then_some((below / divisor + 1, shift))
    });
    found.expect("a shift by the divisor's own length always works")
}

impl Legalization<'_> {
    pub(super) fn divide_by_constant(&mut self, inst: Inst) -> Option<Step> {
        let (opcode, dividend) = (self.opcode(inst), self.reg(inst, 1));
        let (bits, divisor) =
            (self.builder.bits(dividend), self.builder.as_constant(self.reg(inst, 2)).filter(|&it| it != 0)?);
        if opcode == G_UREM && divisor > 0 && divisor.count_ones() == 1 {
            return Some(Step::Became(self.builder.with_constant(G_AND, dividend, divisor - 1)));
        }
        if self.is_wide(dividend) {
            return self.divide_wide(inst, divisor);
        }
        if !self.table.is_legal(G_UMULH, container(bits)) {
            return None;
        }
        Some(Step::Became(match opcode {
            G_SDIV => {
                let dividend = self.filled(dividend, G_SEXT);
                self.signed_quotient(dividend, sign_extend(divisor, bits))
            }
            G_UDIV => {
                let dividend = self.filled(dividend, G_ZEXT);
                self.unsigned_quotient(dividend, zero_extend(divisor, bits))
            }
            _ => return self.lower(inst),
        }))
    }

    /// Only a power of two is worth doing in parts.
    fn divide_wide(&mut self, inst: Inst, divisor: i64) -> Option<Step> {
        let (opcode, dividend) = (self.opcode(inst), self.reg(inst, 1));
        match opcode {
            _ if divisor < 2 || divisor.count_ones() != 1 => None,
            G_UDIV => Some(Step::Became(self.builder.with_constant(G_LSHR, dividend, divisor.ilog2().into()))),
            G_SDIV => Some(Step::Became(self.shifted_towards_zero(dividend, divisor.ilog2()))),
            _ => self.lower(inst),
        }
    }

    /// A negative dividend is raised first.
    fn shifted_towards_zero(&mut self, dividend: VReg, shift: u32) -> VReg {
        let (width, builder) = (self.builder.bits(dividend), &mut self.builder);
        let sign = if shift == 1 { dividend } else { builder.with_constant(G_ASHR, dividend, (width - 1).into()) };
        let bias = builder.with_constant(G_LSHR, sign, (width - shift).into());
        let raised = builder.binary(G_ADD, dividend, bias);
        builder.with_constant(G_ASHR, raised, shift.into())
    }

    fn unsigned_quotient(&mut self, dividend: VReg, divisor: u64) -> VReg {
        let width = self.builder.bits(dividend);
        let (bits, builder) = (u32::from(self.known(dividend).unsigned).min(width), &mut self.builder);
        if divisor.is_power_of_two() {
            return builder.with_constant(G_LSHR, dividend, divisor.ilog2().into());
        }
        // Dividing the twos out first makes room for the multiplier.
        let twos = if reciprocal(divisor, width, bits).0 >> width == 0 { 0 } else { divisor.trailing_zeros() };
        let (multiplier, shift) = reciprocal(divisor >> twos, width, bits.saturating_sub(twos));
        let dividend = builder.with_constant(G_LSHR, dividend, twos.into());
        let high = builder.with_constant(G_UMULH, dividend, multiplier as i64);
        if multiplier >> width == 0 {
            return builder.with_constant(G_LSHR, high, shift.into());
        }
        // The multiplier's top bit adds the dividend once more, which is done by halves so as not to overflow.
        let difference = builder.binary(G_SUB, dividend, high);
        let half = builder.with_constant(G_LSHR, difference, 1);
        let mean = builder.binary(G_ADD, high, half);
        builder.with_constant(G_LSHR, mean, (shift - 1).into())
    }

    fn signed_quotient(&mut self, dividend: VReg, divisor: i64) -> VReg {
        let (width, magnitude) = (self.builder.bits(dividend), divisor.unsigned_abs());
        let quotient = if u32::from(self.known(dividend).unsigned) < width || magnitude == 1 {
            self.unsigned_quotient(dividend, magnitude)
        } else if magnitude.is_power_of_two() {
            self.shifted_towards_zero(dividend, magnitude.ilog2())
        } else {
            let (builder, (multiplier, shift)) = (&mut self.builder, reciprocal(magnitude, width, width - 1));
            let high = builder.with_constant(G_SMULH, dividend, multiplier as i64);
            let high = if multiplier >> (width - 1) == 0 { high } else { builder.binary(G_ADD, high, dividend) };
            let (floor, is_negative) = (
                builder.with_constant(G_ASHR, high, shift.into()),
                builder.with_constant(G_LSHR, dividend, (width - 1).into()),
            );
            builder.binary(G_ADD, floor, is_negative)
        };
        if divisor < 0 { self.builder.negate(quotient) } else { quotient }
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn reciprocals_are_exact_for_every_byte() {
        for divisor in (3..256u64).filter(|divisor| !divisor.is_power_of_two()) {
            let (multiplier, shift) = reciprocal(divisor, 8, 8);
            assert!(multiplier < 512);
            for dividend in 0..256 {
                assert_eq!((dividend * multiplier) >> (8 + shift), dividend / u128::from(divisor));
            }
        }
    }
}
