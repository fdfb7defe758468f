//! Floating point in three formats, carried in `f64`, and the operations that take more than a line.

use super::number::{Inputs, Type};

const QUIET: u64 = 1 << 51;

/// The widths of the exponent and the fraction.
fn layout(format: Type) -> (u32, u32) {
    match format.bits {
        16 => (5, 10),
        32 => (8, 23),
        _ => (11, 52),
    }
}

fn bias(format: Type) -> i32 {
    (1 << (layout(format).0 - 1)) - 1
}

fn biased_exponent(raw: u64, format: Type) -> i32 {
    ((raw & (format.sign() - 1)) >> layout(format).1) as i32
}

fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

fn least_normal(format: Type) -> f64 {
    power(1 - bias(format))
}

/// Exact, and a signalling NaN stays one.
pub fn widen(raw: u64, format: Type) -> f64 {
    if format.bits == 64 {
        return f64::from_bits(raw);
    }
    let (width, exponent) = (layout(format).1, biased_exponent(raw, format));
    let fraction = raw & ((1 << width) - 1);
    let magnitude = match exponent {
        0 => (fraction as f64 * power(1 - bias(format) - width as i32)).to_bits(),
        _ if exponent > 2 * bias(format) => 0x7ff << 52 | fraction << (52 - width),
        _ => power(exponent - bias(format)).to_bits() | fraction << (52 - width),
    };
    f64::from_bits(magnitude | u64::from(raw & format.sign() != 0) << 63)
}

/// Rounds to nearest even, and quiets a NaN.
pub fn narrow(value: f64, format: Type) -> u64 {
    match format.bits {
        64 => value.to_bits() | if value.is_nan() { QUIET } else { 0 },
        32 => u64::from((value as f32).to_bits()) | if value.is_nan() { 1 << 22 } else { 0 },
        _ if value.is_nan() => 0x7e00,
        _ => {
            let exponent = (frexp(value.abs().max(least_normal(format))).1 - 1).min(16);
            let units = (value.abs() * power(10 - exponent)).round_ties_even().min(1e9) as u64;
            let magnitude = if value.is_infinite() { 0x7c00 } else { (((exponent + 14) as u64) << 10) + units };
            magnitude.min(0x7c00) | u64::from(value.is_sign_negative()) << 15
        }
    }
}

/// Turns a denormal into the zero of its sign.
pub fn flush(raw: u64, format: Type) -> u64 {
    if biased_exponent(raw, format) == 0 { raw & format.sign() } else { raw }
}

pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_normal() { 0 } else { 64 };
    let bits = (value * power(lift)).to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), (bits >> 52 & 0x7ff) as i32 - 1022 - lift)
}

pub fn ldexp(value: f64, by: i128) -> f64 {
    let (fraction, exponent) = frexp(value);
    // The first product is exact, so only the second rounds.
    let exponent = (i128::from(exponent) + by).clamp(-2000, 2000) as i32;
    fraction * power(exponent / 2) * power(exponent - exponent / 2)
}

/// A fused multiply-add whose result can be rounded to `format` without rounding twice.
pub fn fma(x: f64, y: f64, z: f64, format: Type) -> f64 {
    if format.bits == 64 {
        return x.mul_add(y, z);
    }
    // The product is exact. An inexact sum is made odd, so that it cannot pass for a tie.
    let (product, sum) = (x * y, x * y + z);
    let error = (product - (sum - (sum - product))) + (z - (sum - product));
    if sum.is_finite() && sum.to_bits() & 1 == 0 { nudge(sum, error) } else { sum }
}

fn nudge(value: f64, direction: f64) -> f64 {
    match direction {
        0.0 => value,
        ..0.0 => value.next_down(),
        _ => value.next_up(),
    }
}

/// `v_mad` rounds its product, and flushes it.
pub fn mad(v: &Inputs) -> f64 {
    let format = v.types[0];
    widen(flush(narrow(v.x() * v.y(), format), format), format) + v.z()
}

fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

pub fn min(v: &Inputs, x: f64, y: f64) -> f64 {
    if let Some(nan) = [x, y].into_iter().find(|value| v.ieee && is_signalling(*value)) {
        return f64::from_bits(nan.to_bits() | QUIET);
    }
    match (x.is_nan(), y.is_nan()) {
        (_, true) => x,
        (true, _) => y,
        _ => std::cmp::min_by(x, y, f64::total_cmp),
    }
}

pub fn max(v: &Inputs, x: f64, y: f64) -> f64 {
    -min(v, -x, -y)
}

pub fn median(v: &Inputs) -> f64 {
    let (x, y, z) = (v.x(), v.y(), v.z());
    let least = min(v, x, y);
    if x.is_nan() || y.is_nan() || z.is_nan() { min(v, least, z) } else { max(v, least, min(v, max(v, x, y), z)) }
}

/// The bit of `v_cmp_class`'s mask that the first source falls under.
pub fn class(v: &Inputs) -> u32 {
    let x = v.x();
    if x.is_nan() {
        return (!is_signalling(x)).into();
    }
    let size = u32::from(x != 0.0) + u32::from(x.abs() >= least_normal(v.types[0])) + u32::from(x.is_infinite());
    if x.is_sign_negative() { 5 - size } else { 6 + size }
}

/// What an approximate instruction may give for `exact`, so that code which needs more has to refine it. In f32 that
/// is either neighbour, by a bit of the input. In f64 it is the top 24 bits of the fraction.
pub fn approximate(v: &Inputs, exact: f64) -> f64 {
    let format = v.types[0];
    let nearest = widen(narrow(exact, format), format);
    match format.bits {
        64 if exact.is_normal() => f64::from_bits(exact.to_bits() & !0 << 28),
        32 if (nearest as f32).is_normal() && nearest != exact && v.raw[0].count_ones() % 4 == 1 => {
            (if nearest < exact { (nearest as f32).next_up() } else { (nearest as f32).next_down() }).into()
        }
        _ => exact,
    }
}

/// The power of two by which division moves its operands away from the ends of the range.
fn division_shift(format: Type) -> i32 {
    if format.bits == 64 { 128 } else { 64 }
}

/// `v_div_scale`: the scaled first source, and whether the quotient will have to be scaled back.
pub fn div_scale(v: &Inputs) -> (f64, bool) {
    let (format, value, denominator, numerator) = (v.types[0], v.x(), v.y(), v.z());
    let (shift, tiny) = (division_shift(format), least_normal(format));
    let (gap, small) = if format.bits == 64 { (768, 53) } else { (96, 23) };
    let exponent = |index: usize| biased_exponent(v.raw[index], format);
    let only = |which: f64, by: i32| (if value == which { value * power(by) } else { value }, true);
    let (huge_denominator, tiny_quotient) = (denominator.abs() > 1.0 / tiny, (numerator / denominator).abs() < tiny);
    if numerator == 0.0 || denominator == 0.0 {
        (f64::NAN, false)
    } else if exponent(2) - exponent(1) >= gap {
        only(denominator, shift)
    } else if exponent(1) == 0 {
        (value * power(shift), false)
    } else if huge_denominator && tiny_quotient {
        only(denominator, -shift)
    } else if huge_denominator {
        (value * power(-shift), false)
    } else if tiny_quotient {
        only(numerator, shift)
    } else {
        (if exponent(2) <= small { value * power(shift) } else { value }, false)
    }
}

/// `v_div_fmas`: a multiply-add that undoes `div_scale`, with one rounding. The size of the quotient so far, in the
/// third source, tells which way it was scaled.
pub fn div_fmas(v: &Inputs) -> f64 {
    let (format, shift) = (v.types[0], division_shift(v.types[0]));
    let sum = fma(v.x(), v.y(), v.z(), format);
    if !v.flag {
        return sum;
    }
    if v.z().abs() >= 1.0 {
        return sum * power(shift);
    }
    // An f64 sum is rounded already. If that put it midway between two denormals, what was lost decides.
    let is_tie = format.bits == 64 && (sum - sum * power(-shift) * power(shift)).abs() == power(shift - 1075);
    (if is_tie { nudge(sum, v.x().mul_add(v.y(), v.z() - sum)) } else { sum }) * power(-shift)
}

/// `v_div_fixup`: the special cases of a division, and its sign.
pub fn div_fixup(v: &Inputs) -> f64 {
    let (format, quotient, denominator, numerator) = (v.types[0], v.x(), v.y(), v.z());
    let gap = biased_exponent(v.raw[2], format) - biased_exponent(v.raw[1], format);
    if [numerator, denominator].iter().any(|value| *value == 0.0 || !value.is_finite()) {
        return numerator / denominator;
    }
    let magnitude = match quotient.is_finite() {
        _ if gap < -bias(format) - layout(format).1 as i32 => 0.0,
        true => quotient.abs(),
        false => f64::INFINITY,
    };
    magnitude * numerator.signum() * denominator.signum()
}
