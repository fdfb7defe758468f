//! The conversions between floats and integers that neither an instruction nor the library does.

use minillc_ir::llvm::FloatKind;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Predicate, VReg};

use crate::Builder;

/// The bias of a float's exponent, and the number of bits in its fraction.
fn format(ty: Llt) -> (i64, i64) {
    let (exponent, fraction) = FloatKind::of_bits(ty.bits()).fields();
    ((1 << (exponent - 1)) - 1, fraction.into())
}

/// Two to the power of a 32-bit number that is not negative. It is infinite if the type cannot hold it.
pub fn power_of_two(builder: &mut Builder<'_>, ty: Llt, exponent: VReg) -> VReg {
    let (bias, fraction) = format(ty);
    let field = match builder.as_constant(exponent) {
        Some(exponent) => builder.constant(ty, exponent.min(bias + 1) + bias),
        None => {
            let bounded = builder.with_constant(G_UMIN, exponent, bias + 1);
            let biased = builder.with_constant(G_ADD, bounded, bias);
            builder.resize(G_ZEXT, ty, biased)
        }
    };
    builder.with_constant(G_SHL, field, fraction)
}

/// Converts the top `width` bits that count, with the lowest set if any below them is, and scales the result.
pub fn from_wide(builder: &mut Builder<'_>, opcode: Opcode, ty: Llt, input: VReg, width: u32) -> VReg {
    let own = builder.ty(input);
    let magnitude = if opcode == G_SITOFP { builder.unary(G_ABS, own, input) } else { input };
    let (zeros, most) =
        (builder.unary(G_CTLZ, own, magnitude), builder.constant(Llt::S32, (own.bits() - width).into()));
    let zeros = builder.resize(G_ZEXT, Llt::S32, zeros);
    let dropped = builder.binary(G_USUBSAT, most, zeros);
    let by = builder.resize(G_ZEXT, own, dropped);
    let kept = builder.binary(G_LSHR, magnitude, by);
    let back = builder.binary(G_SHL, kept, by);
    let is_inexact = builder.compare(Predicate::NE, back, magnitude);
    let [kept, sticky] = [kept, is_inexact].map(|it| builder.resize(G_ZEXT, Llt::scalar(width), it));
    let kept = builder.binary(G_OR, kept, sticky);
    let (rounded, scale) = (builder.unary(G_UITOFP, ty, kept), power_of_two(builder, ty, dropped));
    let result = builder.binary(G_FMUL, rounded, scale);
    if opcode == G_UITOFP {
        return result;
    }
    let (is_negative, negated) = (builder.compare_with(Predicate::SLT, input, 0), builder.unary(G_FNEG, ty, result));
    builder.select(is_negative, negated, result)
}

/// Shifts the significand into place. The type is wider than that.
pub fn to_wide(builder: &mut Builder<'_>, ty: Llt, input: VReg) -> VReg {
    let (own, (bias, fraction)) = (builder.ty(input), format(builder.ty(input)));
    let (field, hidden) =
        (builder.with_constant(G_LSHR, input, fraction), builder.bit_range(own, fraction as u32, own.bits()));
    let field = builder.resize(G_ZEXT, Llt::S32, field);
    let field = builder.with_constant(G_AND, field, 2 * bias + 1);
    // All the bits above the fraction are set, and then all but the lowest of them are cleared.
    let (filled, mask) = (builder.binary(G_OR, input, hidden), builder.bit_range(own, 0, fraction as u32 + 1));
    let significand = builder.binary(G_AND, filled, mask);
    let (significand, point) = (builder.resize(G_ZEXT, ty, significand), builder.constant(Llt::S32, bias + fraction));
    let (up, down) = (builder.binary(G_USUBSAT, field, point), builder.binary(G_USUBSAT, point, field));
    let down = builder.with_constant(G_UMIN, down, fraction + 1);
    let magnitude = [(G_SHL, up), (G_LSHR, down)].into_iter().fold(significand, |value, (shift, by)| {
        let by = builder.resize(G_ZEXT, ty, by);
        builder.binary(shift, value, by)
    });
    let (is_negative, negated) = (builder.compare_with(Predicate::SLT, input, 0), builder.negate(magnitude));
    builder.select(is_negative, negated, magnitude)
}

/// `G_FPTOSI_SAT` or `G_FPTOUI_SAT`, which give 0 for a NaN.
pub fn to_saturated(builder: &mut Builder<'_>, is_signed: bool, ty: Llt, input: VReg) -> VReg {
    let (own, bits) = (builder.ty(input), ty.bits() - u32::from(is_signed));
    let (exponent, greatest) = (builder.constant(Llt::S32, bits.into()), builder.bit_range(ty, 0, bits));
    let (above, zero) = (power_of_two(builder, own, exponent), builder.constant(ty, 0));
    let mut limits = vec![(Predicate::OGE, above, greatest)];
    if is_signed {
        limits.push((Predicate::OLE, builder.unary(G_FNEG, own, above), builder.bit_range(ty, bits, bits + 1)));
        limits.push((Predicate::UNO, input, zero));
    } else {
        limits.push((Predicate::OGE.inverse(), builder.constant(own, 0), zero));
    }
    let plain = builder.unary(if is_signed { G_FPTOSI } else { G_FPTOUI }, ty, input);
    limits.into_iter().fold(plain, |within, (predicate, bound, limit)| {
        let is_beyond = builder.compare(predicate, input, bound);
        builder.select(is_beyond, limit, within)
    })
}
