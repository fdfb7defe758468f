//! Division, square roots and the conversions that have no instruction, as code in line.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Predicate, VReg, def};
use minillc_ir::operands;
use minillc_isel::Builder;

use super::instructions::op::*;
use super::processor::has;
use super::registers::vcc;

const S32: Llt = Llt::S32;
const S64: Llt = Llt::S64;
const TWO_TO_32: f64 = 4_294_967_296.0;

pub fn expand(b: &mut Builder<'_>, opcode: Opcode, ty: Llt, inputs: &[VReg]) -> Option<VReg> {
    let (x, last) = (inputs[0], inputs[inputs.len() - 1]);
    Some(match (opcode, ty.bits(), b.bits(last)) {
        (G_UDIV | G_UREM, ..) => divide(b, x, last, opcode == G_UREM),
        (G_SDIV | G_SREM, ..) => {
            let [(dividend, own), (divisor, other)] = [x, last].map(|value| magnitude_and_sign(b, value));
            let sign = if opcode == G_SREM { own } else { b.binary(G_XOR, own, other) };
            let magnitude = divide(b, dividend, divisor, opcode == G_SREM);
            signed(b, magnitude, sign)
        }
        (G_UMULH, ..) => multiply_high(b, x, last),
        (G_FDIV, ..) => divide_floats(b, x, last),
        (G_FSQRT, 32, _) => single_root(b, x),
        (G_FSQRT, ..) => double_root(b, x),
        (G_FLDEXP, _, 32) => scale(b, x, last),
        (G_INTRINSIC_ROUND, ..) => {
            let whole = b.unary(G_INTRINSIC_TRUNC, ty, x);
            let fraction = b.binary(G_FSUB, x, whole);
            let (fraction, [zero, half, one]) =
                (b.unary(G_FABS, ty, fraction), [0.0, 0.5, 1.0].map(|it| float(b, ty, it)));
            let rounds_away = b.compare(Predicate::OGE, fraction, half);
            let step = b.select(rounds_away, one, zero);
            let step = b.binary(G_FCOPYSIGN, step, x);
            b.binary(G_FADD, whole, step)
        }
        (G_FPEXT, 32, 16) => convert_half(b, V_CVT_F32_F16_e64, ty, x),
        (G_FPTRUNC, 16, 32) => convert_half(b, V_CVT_F16_F32_e64, ty, x),
        (G_FPTRUNC, 16, 64) => {
            let single = round_to_odd(b, x);
            b.unary(G_FPTRUNC, ty, single)
        }
        (G_SITOFP | G_UITOFP, 64, 64) => {
            let [low, high] = halves(b, x);
            let (low, high, unit) = (b.unary(G_UITOFP, S64, low), b.unary(opcode, S64, high), float(b, S64, TWO_TO_32));
            b.ternary(G_FMA, S64, high, unit, low)
        }
        (G_UITOFP, 32, 64) => to_single(b, x),
        (G_SITOFP, 32, 64) => {
            let (magnitude, sign) = magnitude_and_sign(b, x);
            let (magnitude, sign) = (to_single(b, magnitude), halves(b, sign)[1]);
            b.binary(G_FCOPYSIGN, magnitude, sign)
        }
        (G_FPTOSI | G_FPTOUI, 64, bits @ (32 | 64)) => {
            let x = if bits == 32 { b.unary(G_FPEXT, S64, x) } else { x };
            let whole = b.unary(G_INTRINSIC_TRUNC, S64, x);
            split_float(b, opcode, whole)
        }
        _ => return None,
    })
}

fn float(b: &mut Builder<'_>, ty: Llt, value: f64) -> VReg {
    let bits = if ty.bits() == 32 { i64::from((value as f32).to_bits() as i32) } else { value.to_bits() as i64 };
    b.leaf(G_FCONSTANT, ty, bits.into())
}

fn times(b: &mut Builder<'_>, x: VReg, factor: f64) -> VReg {
    let factor = float(b, b.ty(x), factor);
    b.binary(G_FMUL, x, factor)
}

fn fma(b: &mut Builder<'_>, x: VReg, y: VReg, addend: VReg) -> VReg {
    b.ternary(G_FMA, b.ty(x), x, y, addend)
}

/// `from - x * y`, rounded once.
fn residue(b: &mut Builder<'_>, from: VReg, x: VReg, y: VReg) -> VReg {
    let negated = b.unary(G_FNEG, b.ty(x), x);
    fma(b, negated, y, from)
}

fn halves(b: &mut Builder<'_>, x: VReg) -> [VReg; 2] {
    let parts = b.unmerge(S32, x);
    [parts[0], parts[1]]
}

/// The sign is 0 or -1.
fn magnitude_and_sign(b: &mut Builder<'_>, x: VReg) -> (VReg, VReg) {
    let sign = b.with_constant(G_ASHR, x, i64::from(b.bits(x)) - 1);
    (signed(b, x, sign), sign)
}

fn signed(b: &mut Builder<'_>, x: VReg, sign: VReg) -> VReg {
    let flipped = b.binary(G_XOR, x, sign);
    b.binary(G_SUB, flipped, sign)
}

fn scale(b: &mut Builder<'_>, x: VReg, exponent: VReg) -> VReg {
    let result = b.function.new_vreg(b.ty(x));
    b.emit(if b.bits(x) == 32 { V_LDEXP_F32_e64 } else { V_LDEXP_F64_e64 }, &operands![def(result), 0, x, 0, exponent]);
    result
}

fn convert_half(b: &mut Builder<'_>, opcode: Opcode, ty: Llt, x: VReg) -> VReg {
    b.unary(Opcode(opcode.0 + u16::from(b.function.features.has(has::GFX11))), ty, x)
}

/// The float towards zero from a double, made odd if it is not exact. It can be rounded again without harm.
fn round_to_odd(b: &mut Builder<'_>, x: VReg) -> VReg {
    let nearest = b.unary(G_FPTRUNC, S32, x);
    let back = b.unary(G_FPEXT, S64, nearest);
    let [own, rounded] = [x, back].map(|it| b.unary(G_FABS, S64, it));
    let [went_out, is_inexact] = [Predicate::OGT, Predicate::ONE].map(|predicate| {
        let holds = b.compare(predicate, rounded, own);
        b.resize(G_ZEXT, S32, holds)
    });
    let inner = b.binary(G_SUB, nearest, went_out);
    b.binary(G_OR, inner, is_inexact)
}

/// Keeps the top 32 bits that count, with the lowest set if any below them is.
fn to_single(b: &mut Builder<'_>, x: VReg) -> VReg {
    let high = halves(b, x)[1];
    let zeros = b.unary(G_CTLZ, S32, high);
    let by = b.resize(G_ZEXT, S64, zeros);
    let shifted = b.binary(G_SHL, x, by);
    let [low, high] = halves(b, shifted);
    let sticky = b.with_constant(G_UMIN, low, 1);
    let kept = b.binary(G_OR, high, sticky);
    let (value, width) = (b.unary(G_UITOFP, S32, kept), b.constant(S32, 32));
    let exponent = b.binary(G_SUB, width, zeros);
    scale(b, value, exponent)
}

/// A float as a 64-bit integer, whose upper half is converted by `opcode`.
fn split_float(b: &mut Builder<'_>, opcode: Opcode, x: VReg) -> VReg {
    let (ty, high) = (b.ty(x), times(b, x, 1.0 / TWO_TO_32));
    let (high, unit) = (b.unary(G_FFLOOR, ty, high), float(b, ty, -TWO_TO_32));
    let low = fma(b, high, unit, x);
    let parts = [b.unary(G_FPTOUI, S32, low), b.unary(opcode, S32, high)];
    b.merge(&parts)
}

/// No partial sum overflows.
fn multiply_high(b: &mut Builder<'_>, x: VReg, y: VReg) -> VReg {
    let multiply_add = |b: &mut Builder<'_>, x: VReg, y: VReg, addend: VReg| {
        let [x, y, addend] = [x, y, addend].map(|it| b.resize(G_ZEXT, S64, it));
        let product = b.binary(G_MUL, x, y);
        b.binary(G_ADD, product, addend)
    };
    let ([x_low, x_high], [y_low, y_high]) = (halves(b, x), halves(b, y));
    let lowest = b.binary(G_UMULH, x_low, y_low);
    let first = multiply_add(b, x_high, y_low, lowest);
    let [middle, first_carry] = halves(b, first);
    let second = multiply_add(b, x_low, y_high, middle);
    let second_carry = halves(b, second)[1];
    let (top, carry) = (multiply_add(b, x_high, y_high, first_carry), b.resize(G_ZEXT, S64, second_carry));
    b.binary(G_ADD, top, carry)
}

/// The hardware's reciprocal, taken a little low, estimates `2^width / divisor`. Each of Newton's steps doubles its
/// good bits, and the quotient that it then gives is at most 2 short (Rodeheffer, "Software Integer Division").
fn divide(b: &mut Builder<'_>, dividend: VReg, divisor: VReg, wants_rest: bool) -> VReg {
    let is_wide = b.bits(divisor) == 64;
    let mut inverse = if is_wide {
        let [low, high] = halves(b, divisor).map(|half| b.unary(G_UITOFP, S32, half));
        let unit = float(b, S32, TWO_TO_32);
        let rough = fma(b, high, unit, low);
        let reciprocal = b.unary(V_RCP_F32_e32, S32, rough);
        let scaled = times(b, reciprocal, f32::from_bits(0x5f7f_fffc).into());
        split_float(b, G_FPTOUI, scaled)
    } else {
        let rough = b.unary(G_UITOFP, S32, divisor);
        let reciprocal = b.unary(V_RCP_IFLAG_F32_e32, S32, rough);
        let scaled = times(b, reciprocal, f32::from_bits(0x4f7f_fffe).into());
        b.unary(G_FPTOUI, S32, scaled)
    };
    let negated = b.negate(divisor);
    for _ in 0..=u32::from(is_wide) {
        let error = b.binary(G_MUL, negated, inverse);
        let correction = b.binary(G_UMULH, inverse, error);
        inverse = b.binary(G_ADD, inverse, correction);
    }
    let mut quotient = b.binary(G_UMULH, dividend, inverse);
    let multiple = b.binary(G_MUL, quotient, divisor);
    let mut rest = b.binary(G_SUB, dividend, multiple);
    for _ in 0..2 {
        let is_short = b.compare(Predicate::UGE, rest, divisor);
        let (step, less) = (b.resize(G_ZEXT, b.ty(quotient), is_short), b.binary(G_SUB, rest, divisor));
        (quotient, rest) = (b.binary(G_ADD, quotient, step), b.select(is_short, less, rest));
    }
    if wants_rest { rest } else { quotient }
}

/// Newton's method on inputs that the hardware scales into a safe range. `vcc` says whether to scale back.
fn divide_floats(b: &mut Builder<'_>, dividend: VReg, divisor: VReg) -> VReg {
    let (ty, lanes) = (b.ty(dividend), vcc(b.function.features));
    let [scaling, reciprocal, last_step, special_cases] = match ty.bits() {
        32 => [V_DIV_SCALE_F32_e64, V_RCP_F32_e32, V_DIV_FMAS_F32_e64, V_DIV_FIXUP_F32_e64],
        _ => [V_DIV_SCALE_F64_e64, V_RCP_F64_e32, V_DIV_FMAS_F64_e64, V_DIV_FIXUP_F64_e64],
    };
    // The scaling has to find one register twice among its inputs.
    let [dividend, divisor] = [dividend, divisor].map(|it| b.unary(G_FREEZE, ty, it));
    let [below, above] = [divisor, dividend].map(|it| {
        let scaled = b.function.new_vreg(ty);
        b.emit(scaling, &operands![def(scaled), def(lanes), it, divisor, dividend]);
        scaled
    });
    let (mut inverse, one) = (b.unary(reciprocal, ty, below), float(b, ty, 1.0));
    for _ in 0..ty.bits() / 32 {
        let error = residue(b, one, below, inverse);
        inverse = fma(b, error, inverse, inverse);
    }
    let mut quotient = b.binary(G_FMUL, above, inverse);
    if ty.bits() == 32 {
        let error = residue(b, above, below, quotient);
        quotient = fma(b, error, inverse, quotient);
    }
    let error = residue(b, above, below, quotient);
    let rounded = b.ternary(last_step, ty, error, inverse, quotient);
    b.ternary(special_cases, ty, rounded, divisor, dividend)
}

/// Takes the root of a tiny number scaled up, and scales the result down again.
fn with_small_scaled(
    b: &mut Builder<'_>,
    x: VReg,
    least: f64,
    by: i64,
    root: fn(&mut Builder<'_>, VReg) -> VReg,
) -> VReg {
    let least = float(b, b.ty(x), least);
    let is_small = b.compare(Predicate::OLT, x, least);
    let [up, down] = [by, -by / 2].map(|exponent| {
        let [exponent, none] = [exponent, 0].map(|it| b.constant(S32, it));
        b.select(is_small, exponent, none)
    });
    let scaled = scale(b, x, up);
    let root = root(b, scaled);
    scale(b, root, down)
}

/// The hardware's root may be a neighbour of the right one. The signs of two residues tell which.
fn single_root(b: &mut Builder<'_>, x: VReg) -> VReg {
    with_small_scaled(b, x, 2f64.powi(-96), 32, |b, x| {
        let (rough, zero) = (b.unary(V_SQRT_F32_e32, S32, x), float(b, S32, 0.0));
        [(-1, Predicate::OLE), (1, Predicate::OGT)].into_iter().fold(rough, |best, (step, test)| {
            let neighbour = b.with_constant(G_ADD, rough, step);
            let error = residue(b, x, neighbour, rough);
            let is_better = b.compare(test, error, zero);
            b.select(is_better, neighbour, best)
        })
    })
}

/// One of Goldschmidt's steps on the root and half its reciprocal, and then two of Newton's.
fn double_root(b: &mut Builder<'_>, x: VReg) -> VReg {
    with_small_scaled(b, x, 2f64.powi(-767), 256, |b, x| {
        let (inverse, half) = (b.unary(V_RSQ_F64_e32, S64, x), float(b, S64, 0.5));
        let (root, slope) = (b.binary(G_FMUL, x, inverse), b.binary(G_FMUL, inverse, half));
        let error = residue(b, half, slope, root);
        let [mut root, slope] = [root, slope].map(|it| fma(b, it, error, it));
        for _ in 0..2 {
            let error = residue(b, x, root, root);
            root = fma(b, error, slope, root);
        }
        let [is_zero, is_infinite] = [0.0, f64::INFINITY].map(|special| {
            let special = float(b, S64, special);
            b.compare(Predicate::OEQ, x, special)
        });
        let is_own_root = b.binary(G_OR, is_zero, is_infinite);
        b.select(is_own_root, x, root)
    })
}
