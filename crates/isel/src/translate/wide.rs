//! Division of integers that are too wide for the run-time library. It takes a loop, which the legalizer cannot make.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Predicate, Probability, VReg};

use super::Translation;

impl Translation<'_> {
    /// Long division, a bit at a time. The dividend's bits leave its register as those of the quotient enter.
    pub fn divide_wide(&mut self, opcode: Opcode, dividend: VReg, divisor: VReg) -> VReg {
        let (ty, builder) = (self.builder.ty(dividend), &mut self.builder);
        let (is_signed, top) = (matches!(opcode, G_SDIV | G_SREM), i64::from(ty.bits()) - 1);
        let [left, right] = [dividend, divisor].map(|it| if is_signed { builder.unary(G_ABS, ty, it) } else { it });
        let first = [left, builder.constant(ty, 0), builder.constant(Llt::S32, top + 1)];
        let [quotient, rest, _] = self.repeat(first, Probability::ratio(127, 128), |this, [quotient, rest, count]| {
            let builder = &mut this.builder;
            let [incoming, doubled] =
                [builder.with_constant(G_LSHR, quotient, top), builder.with_constant(G_SHL, rest, 1)];
            let rest = builder.binary(G_OR, doubled, incoming);
            let (fits, less) = (builder.compare(Predicate::UGE, rest, right), builder.binary(G_SUB, rest, right));
            let [bit, doubled] = [builder.resize(G_ZEXT, ty, fits), builder.with_constant(G_SHL, quotient, 1)];
            let count = builder.with_constant(G_ADD, count, -1);
            let next = [builder.binary(G_OR, doubled, bit), builder.select(fits, less, rest), count];
            (next, builder.compare_with(Predicate::EQ, count, 0))
        });
        let (magnitude, sign) = match opcode {
            G_UDIV => return quotient,
            G_UREM => return rest,
            G_SREM => (rest, dividend),
            _ => (quotient, self.builder.binary(G_XOR, dividend, divisor)),
        };
        let (is_negative, negated) =
            (self.builder.compare_with(Predicate::SLT, sign, 0), self.builder.negate(magnitude));
        self.builder.select(is_negative, negated, magnitude)
    }
}
