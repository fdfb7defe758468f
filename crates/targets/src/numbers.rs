//! What the targets' rules and tables ask about numbers, and the conditions and small floats that Arm's two share.

use minillc_ir::mir::{Condition, Operand, Predicate};
use minillc_ir::zero_extend;

pub const EQ: Predicate = Predicate::EQ;
pub const NE: Predicate = Predicate::NE;
pub const ULT: Predicate = Predicate::ULT;
pub const UGT: Predicate = Predicate::UGT;
pub const SLT: Predicate = Predicate::SLT;
pub const SGT: Predicate = Predicate::SGT;
pub const ONE: Predicate = Predicate::ONE;
pub const UEQ: Predicate = Predicate::UEQ;

pub fn exact_log2(value: i64) -> Option<i64> {
    (value > 0 && value.count_ones() == 1).then(|| value.ilog2().into())
}

pub fn single_bit(value: i64, bits: u32) -> Option<i64> {
    (zero_extend(value, bits).count_ones() == 1).then(|| value.trailing_zeros().into())
}

/// The width of a mask of low bits.
pub fn low_ones(mask: i64) -> Option<i64> {
    exact_log2(mask.wrapping_add(1)).filter(|&width| width > 0)
}

/// The eight bits by which a move takes a float: a sign, three of exponent and four of fraction.
pub fn small_float(bits: i64, width: i64) -> Option<i64> {
    let (fraction_bits, bias) = if width == 32 { (23, 127) } else { (52, 1023) };
    let exponent = (zero_extend(bits, width as u32 - 1) >> fraction_bits) as i64 - bias;
    (bits.trailing_zeros() >= fraction_bits - 4 && (-3..=4).contains(&exponent))
        .then(|| (bits >> (width - 1) & 1) << 7 | ((exponent - 1) & 7) << 4 | bits >> (fraction_bits - 4) & 15)
}

pub fn small_float_value(encoded: i64) -> f64 {
    let magnitude = (16 + (encoded & 15)) as f64 * 2f64.powi(minillc_ir::sign_extend(encoded >> 4, 3) as i32 - 3);
    if encoded >> 7 == 0 { magnitude } else { -magnitude }
}

/// Condition codes. Each one's opposite differs in its lowest bit.
pub mod cc {
    pub const EQ: i64 = 0;
    pub const NE: i64 = 1;
    pub const HS: i64 = 2;
    pub const MI: i64 = 4;
    pub const VS: i64 = 6;
    pub const HI: i64 = 8;
    pub const GE: i64 = 10;
    pub const GT: i64 = 12;
}

/// The condition that holds after a comparison for which `predicate` does. `one` and `ueq` have none.
#[inline]
pub fn condition(predicate: Predicate) -> i64 {
    let direct = |predicate| match predicate {
        Predicate::EQ | Predicate::OEQ => Some(cc::EQ),
        Predicate::UGE => Some(cc::HS),
        Predicate::UGT => Some(cc::HI),
        Predicate::SGE | Predicate::OGE => Some(cc::GE),
        Predicate::SGT | Predicate::OGT => Some(cc::GT),
        Predicate::OLT => Some(cc::MI),
        Predicate::OLE => Some(cc::HI ^ 1),
        Predicate::UNO => Some(cc::VS),
        _ => None,
    };
    direct(predicate).unwrap_or_else(|| direct(predicate.inverse()).expect("a predicate with one condition") ^ 1)
}

pub fn cond(code: i64) -> &'static str {
    Condition::NAMES[code as usize & 15]
}

pub fn float(encoded: i64) -> String {
    format!("{:?}", small_float_value(encoded))
}

pub fn differ(a: &Operand, b: &Operand) -> bool {
    !a.same_value(b)
}

/// The neighbouring constant with which a strict comparison can be made a loose one.
pub fn loose_bound(predicate: Predicate, bound: i64) -> Option<i64> {
    match predicate.unsigned() {
        Predicate::ULT => bound.checked_sub(1),
        Predicate::UGT if bound >= 0 => bound.checked_add(1),
        _ => None,
    }
}

/// Whether a value is two bytes from memory, with zeros above them.
pub fn is_loaded_half(s: &minillc_isel::Selector<'_>, value: minillc_ir::mir::VReg) -> bool {
    s.def(value)
        .is_some_and(|load| s.opcode(load) == minillc_ir::mir::generic::G_ZEXTLOAD && s.function[load].mem.bytes == 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_floats_encode_to_themselves() {
        for encoded in 0..256 {
            let value = small_float_value(encoded);
            assert_eq!(small_float(value.to_bits() as i64, 64), Some(encoded));
            assert_eq!(small_float((value as f32).to_bits() as i32 as i64, 32), Some(encoded));
        }
    }
}
