//! Operations rewritten in terms of simpler ones, at any width.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Llt, Opcode, Predicate, VReg, def};
use minillc_ir::zero_extend;

use super::{Legalization, Step, container, floats};
use crate::Builder;

impl Legalization<'_> {
    pub(super) fn lower(&mut self, inst: Inst) -> Option<Step> {
        let (opcode, result) = (self.opcode(inst), self.reg(inst, 0));
        let regs: smallvec::SmallVec<[VReg; 4]> =
            self.builder.function.operands(inst).iter().filter_map(|it| it.as_vreg()).collect();
        let (ty, bits) = (self.builder.ty(result), self.builder.bits(result));
        let rotates = bits == container(bits) && self.table.is_legal(G_ROTR, bits);
        let builder = &mut self.builder;
        Some(Step::Became(match (opcode, &regs[1..]) {
            (G_SMIN, &[a, b]) => choose(builder, Predicate::SLT, a, b),
            (G_SMAX, &[a, b]) => choose(builder, Predicate::SGT, a, b),
            (G_UMIN, &[a, b]) => choose(builder, Predicate::ULT, a, b),
            (G_UMAX, &[a, b]) => choose(builder, Predicate::UGT, a, b),
            (G_ABS, &[a]) => {
                let (is_negative, negated) = (builder.compare_with(Predicate::SLT, a, 0), builder.negate(a));
                builder.select(is_negative, negated, a)
            }
            (G_SCMP | G_UCMP, &[a, b]) => {
                let greater = if opcode == G_SCMP { Predicate::SGT } else { Predicate::UGT };
                let [above, below] = [greater, greater.swapped()].map(|predicate| {
                    let holds = builder.compare(predicate, a, b);
                    builder.resize(G_ZEXT, ty, holds)
                });
                builder.binary(G_SUB, above, below)
            }
            (G_SREM | G_UREM, &[a, b]) if bits <= 128 => {
                let quotient = builder.binary(if opcode == G_SREM { G_SDIV } else { G_UDIV }, a, b);
                let multiple = builder.binary(G_MUL, quotient, b);
                builder.binary(G_SUB, a, multiple)
            }
            (G_SMULH | G_UMULH, &[a, b]) if bits <= 1 << 14 => {
                let [a, b] = [a, b].map(|it| {
                    builder.resize(if opcode == G_SMULH { G_SEXT } else { G_ZEXT }, Llt::scalar(2 * bits), it)
                });
                let product = builder.binary(G_MUL, a, b);
                let high = builder.with_constant(G_LSHR, product, bits.into());
                builder.resize(G_ANYEXT, ty, high)
            }
            (G_FSHL | G_FSHR, &[a, b, by]) if a == b && rotates => {
                let by = match builder.as_constant(by) {
                    Some(by) => builder
                        .constant(ty, if opcode == G_FSHL { by.wrapping_neg() } else { by } & i64::from(bits - 1)),
                    None if opcode == G_FSHL => builder.negate(by),
                    None => by,
                };
                builder.binary(G_ROTR, a, by)
            }
            (G_FSHL | G_FSHR, &[high, low, by]) => funnel_shift(builder, opcode == G_FSHL, high, low, by),
            (G_CTTZ, &[a]) => {
                let reversed = builder.unary(G_BITREVERSE, ty, a);
                builder.unary(G_CTLZ, ty, reversed)
            }
            (G_CTPOP, &[a]) if bits <= 64 => count_ones(builder, a),
            (G_FMINIMUM | G_FMAXIMUM, &[a, b]) => {
                // Equal inputs may be zeros of two signs, and the sum of unordered ones is a NaN.
                let (order, signs) =
                    if opcode == G_FMINIMUM { (Predicate::OLT, G_OR) } else { (Predicate::OGT, G_AND) };
                [(Predicate::OEQ, signs), (Predicate::UNO, G_FADD)].into_iter().fold(
                    choose(builder, order, a, b),
                    |chosen, (case, opcode)| {
                        let (holds, value) = (builder.compare(case, a, b), builder.binary(opcode, a, b));
                        builder.select(holds, value, chosen)
                    },
                )
            }
            (G_FMINIMUMNUM | G_FMAXIMUMNUM, &[a, b]) => {
                let [a, b] = [(a, b), (b, a)].map(|(own, other)| {
                    let is_nan = builder.compare(Predicate::UNO, own, own);
                    builder.select(is_nan, other, own)
                });
                builder.binary(if opcode == G_FMINIMUMNUM { G_FMINIMUM } else { G_FMAXIMUM }, a, b)
            }
            (G_FCANONICALIZE, &[a]) => {
                let zero = builder.constant(Llt::S32, 0);
                let one = floats::power_of_two(builder, ty, zero);
                builder.binary(G_FMUL, a, one)
            }
            (G_FPTOSI_SAT | G_FPTOUI_SAT, &[a]) => floats::to_saturated(builder, opcode == G_FPTOSI_SAT, ty, a),
            (G_SSHLSAT | G_USHLSAT, &[a, by]) => {
                let value = builder.binary(G_SHL, a, by);
                let back = builder.binary(if opcode == G_SSHLSAT { G_ASHR } else { G_LSHR }, value, by);
                let limit = if opcode == G_SSHLSAT { signed_limit(builder, a) } else { builder.constant(ty, -1) };
                let overflowed = builder.compare(Predicate::NE, back, a);
                builder.select(overflowed, limit, value)
            }
            (G_PTRMASK, &[pointer, mask]) => {
                let (number, mask) = (
                    builder.unary(G_PTRTOINT, Llt::scalar(bits), pointer),
                    builder.resize(G_ZEXT, Llt::scalar(bits), mask),
                );
                let masked = builder.binary(G_AND, number, mask);
                builder.unary(G_INTTOPTR, ty, masked)
            }
            (G_SADDO | G_UADDO | G_SSUBO | G_USUBO | G_SMULO | G_UMULO, &[overflow, a, b]) => {
                let (value, overflowed) = with_overflow(builder, opcode, a, b);
                builder.emit(COPY, &[def(overflow), overflowed.into()]);
                value
            }
            (G_UADDSAT | G_USUBSAT, &[a, b]) => {
                let (value, overflowed) =
                    with_overflow(builder, if opcode == G_UADDSAT { G_UADDO } else { G_USUBO }, a, b);
                let limit = builder.constant(ty, if opcode == G_UADDSAT { -1 } else { 0 });
                builder.select(overflowed, limit, value)
            }
            (G_SADDSAT | G_SSUBSAT, &[a, b]) => {
                let (value, overflowed) =
                    with_overflow(builder, if opcode == G_SADDSAT { G_SADDO } else { G_SSUBO }, a, b);
                let limit = signed_limit(builder, a);
                builder.select(overflowed, limit, value)
            }
            (G_FNEG, &[a]) => {
                let sign = builder.bit_range(ty, bits - 1, bits);
                builder.binary(G_XOR, a, sign)
            }
            (G_FABS | G_FCOPYSIGN, &[a, ref sign_source @ ..]) => {
                let all_but_sign = builder.bit_range(ty, 0, bits - 1);
                sign_source.iter().fold(builder.binary(G_AND, a, all_but_sign), |magnitude, &source| {
                    let sign = builder.bit_range(ty, bits - 1, bits);
                    let sign = builder.binary(G_AND, source, sign);
                    builder.binary(G_OR, magnitude, sign)
                })
            }
            _ => return None,
        }))
    }
}

/// The least number of a value's type if the value is negative, and otherwise the greatest.
fn signed_limit(builder: &mut Builder<'_>, value: VReg) -> VReg {
    let (ty, top) = (builder.ty(value), builder.bits(value) - 1);
    let (sign, greatest) = (builder.with_constant(G_ASHR, value, top.into()), builder.bit_range(ty, 0, top));
    builder.binary(G_XOR, sign, greatest)
}

fn choose(builder: &mut Builder<'_>, predicate: Predicate, a: VReg, b: VReg) -> VReg {
    let holds = builder.compare(predicate, a, b);
    builder.select(holds, a, b)
}

/// Sums neighbouring fields of one, two and four bits, and then the bytes by a multiplication.
fn count_ones(builder: &mut Builder<'_>, value: VReg) -> VReg {
    let (ty, width) = (builder.ty(value), container(builder.bits(value)));
    let value = builder.resize(G_ZEXT, Llt::scalar(width), value);
    let bytes = [(1, 0x55), (2, 0x33), (4, 0x0f)].into_iter().fold(value, |value, (shift, mask)| {
        let (high, mask) = (builder.with_constant(G_LSHR, value, shift), i64::from_le_bytes([mask; 8]));
        let [low, high] = [value, high].map(|field| builder.with_constant(G_AND, field, mask));
        builder.binary(G_ADD, low, high)
    });
    let sums = builder.with_constant(G_MUL, bytes, i64::from_le_bytes([1; 8]));
    let total = builder.with_constant(G_LSHR, sums, (width - 8).into());
    builder.resize(G_ZEXT, ty, total)
}

fn with_overflow(builder: &mut Builder<'_>, opcode: Opcode, a: VReg, b: VReg) -> (VReg, VReg) {
    let plain = match opcode {
        G_SADDO | G_UADDO => G_ADD,
        G_SSUBO | G_USUBO => G_SUB,
        _ => G_MUL,
    };
    let value = builder.binary(plain, a, b);
    let overflowed = match opcode {
        G_UADDO => builder.compare(Predicate::ULT, value, a),
        G_USUBO => builder.compare(Predicate::ULT, a, b),
        G_SADDO | G_SSUBO => {
            // The sign changed although the inputs pulled the same way.
            let (changed, other) =
                (builder.binary(G_XOR, value, a), builder.binary(G_XOR, if opcode == G_SADDO { value } else { a }, b));
            let both = builder.binary(G_AND, changed, other);
            builder.compare_with(Predicate::SLT, both, 0)
        }
        G_UMULO => {
            let high = builder.binary(G_UMULH, a, b);
            builder.compare_with(Predicate::NE, high, 0)
        }
        _ => {
            let (high, sign) =
                (builder.binary(G_SMULH, a, b), builder.with_constant(G_ASHR, value, (builder.bits(a) - 1).into()));
            builder.compare(Predicate::NE, high, sign)
        }
    };
    (value, overflowed)
}

/// A number modulo its own width. A wide one is reduced 16 bits at a time, since nothing can divide it here.
fn modulo_width(builder: &mut Builder<'_>, value: VReg) -> VReg {
    let (ty, bits) = (builder.ty(value), i64::from(builder.bits(value)));
    if bits <= 64 {
        return builder.with_constant(G_UREM, value, bits);
    } else if bits.count_ones() == 1 {
        return builder.with_constant(G_AND, value, bits - 1);
    }
    let rest = (0..(bits + 15) / 16).rfold(builder.constant(Llt::S32, 0), |rest, digit| {
        let (rest, digit) = (builder.with_constant(G_SHL, rest, 16), builder.with_constant(G_LSHR, value, 16 * digit));
        let digit = builder.resize(G_ZEXT, Llt::S32, digit);
        let digit = builder.with_constant(G_AND, digit, 0xffff);
        let both = builder.binary(G_OR, rest, digit);
        builder.with_constant(G_UREM, both, bits)
    });
    builder.resize(G_ZEXT, ty, rest)
}

/// Shifts `high:low` by `by` modulo the width, and keeps the half that it moves towards.
fn funnel_shift(builder: &mut Builder<'_>, left: bool, high: VReg, low: VReg, by: VReg) -> VReg {
    let bits = builder.bits(high);
    let ((kept, towards), (other, away)) =
        if left { ((high, G_SHL), (low, G_LSHR)) } else { ((low, G_LSHR), (high, G_SHL)) };
    let constant = builder
        .as_constant(by)
        .filter(|&by| by >= 0 || bits <= 64)
        .map(|by| (zero_extend(by, bits) % u64::from(bits)) as i64);
    let (kept, other) = match constant {
        _ if bits == 1 => return kept,
        Some(0) => return kept,
        Some(by) if builder.as_constant(kept) == Some(0) => {
            return builder.with_constant(away, other, i64::from(bits) - by);
        }
        Some(by) => {
            (builder.with_constant(towards, kept, by), builder.with_constant(away, other, i64::from(bits) - by))
        }
        None => {
            // In two steps, so that neither is by the whole width.
            let (by, most) = (modulo_width(builder, by), builder.constant(builder.ty(by), (bits - 1).into()));
            let (rest, other) = (builder.binary(G_SUB, most, by), builder.with_constant(away, other, 1));
            (builder.binary(towards, kept, by), builder.binary(away, other, rest))
        }
    };
    builder.binary(G_OR, kept, other)
}
