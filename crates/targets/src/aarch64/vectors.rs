//! Selecting what builds a vector, takes a lane from one, or compares two. Lanes are moved in whole 128-bit registers.

use minillc_ir::isa::Class;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Opcode, Operand, Predicate, VReg, def};
use minillc_ir::{operands, sign_extend, zero_extend};
use minillc_isel::{Selector, source_of_lane};
use smallvec::SmallVec;

use super::instructions::op::*;
use super::registers::{DSUB, FPR, SSUB, class};
use super::select::{page, page_offset};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Constant(u64),
    /// It is in a floating-point or vector register, at this lane.
    Of(VReg, u32),
    Integer(VReg),
}

/// The row for lanes of so many bits, value that for bytes.
fn sized(opcode: Opcode, bits: u32) -> Opcode {
    Opcode(opcode.0 + (DUPv8i16gpr.0 - DUPv16i8gpr.0) * (bits.ilog2() as u16 - 3))
}

fn make(s: &mut Selector<'_>, class: Class, opcode: Opcode, inputs: &[Operand]) -> VReg {
    let result = s.temporary(class);
    s.emit(opcode, &mut [def(result)].iter().chain(inputs).copied().collect::<SmallVec<[Operand; 5]>>());
    result
}

fn whole(s: &mut Selector<'_>, reg: VReg) -> VReg {
    match s.bits(reg) {
        128 => reg,
        bits => make(s, class::FPR128, SUBREG_TO_REG, &operands![0, reg, if bits == 64 { DSUB } else { SSUB }]),
    }
}

/// Gives the root the low bits of a whole register.
fn finish(s: &mut Selector<'_>, value: VReg) {
    let part = [(32, SSUB), (64, DSUB)].into_iter().find(|part| part.0 == s.bits(s.result()));
    s.emit(COPY, &mut [def(s.result()), part.map_or(value.into(), |part| Operand::from(value).part(part.1))]);
}

fn lane(s: &Selector<'_>, value: VReg, bits: u32) -> Lane {
    let leaf = s.def(value).filter(|&def| matches!(s.opcode(def), G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF));
    let source = source_of_lane(s.function, value)
        .map(|(vector, index)| (vector, index, s.function[vector].ty.element().bits()));
    match (leaf, source) {
        (Some(leaf), _) => Lane::Constant(zero_extend(s.function.operands(leaf).get(1).map_or(0, Operand::imm), bits)),
        (_, Some((vector, index, own))) if own >= bits => Lane::Of(vector, index * own / bits),
        _ if s.function[value].bank == Some(FPR) => Lane::Of(value, 0),
        _ => Lane::Integer(value),
    }
}

/// The constant that is in all the lanes of a vector.
pub fn splat(s: &Selector<'_>, vector: VReg) -> Option<i64> {
    let lanes = &s.function.operands(s.def(vector).filter(|&def| s.opcode(def) == G_BUILD_VECTOR)?)[1..];
    let constant = |lane: &Operand| Some(sign_extend(s.constant(lane.vreg())?, s.function[vector].ty.element().bits()));
    constant(&lanes[0]).filter(|&first| lanes.iter().all(|lane| constant(lane) == Some(first)))
}

/// A vector of 16 bytes.
fn constant(s: &mut Selector<'_>, value: u128) -> VReg {
    let (bytes, low) = (value.to_le_bytes(), value as u8);
    let is_repeated =
        |length: usize| bytes.chunks(length).all(|lane| lane[0] == low && lane[1..].iter().all(|&it| it == 0));
    let (opcode, inputs) =
        match [(1, MOVIv16b_ns), (2, MOVIv8i16), (4, MOVIv4i32)].into_iter().find(|it| is_repeated(it.0)) {
            _ if bytes[..8] == bytes[8..] && bytes.iter().all(|byte| matches!(byte, 0 | 255)) => (
                MOVIv2d_ns,
                operands![bytes[..8].iter().rfold(0, |mask, &byte| mask << 1 | i64::from(byte & 1))].to_vec(),
            ),
            Some((_, opcode)) => (opcode, operands![i64::from(low)].to_vec()),
            None => {
                let entry = s.pool_entry(value as i128, 128);
                (LDRQui, operands![make(s, class::GPR64common, ADRP, &[page(entry)]), page_offset(entry)].to_vec())
            }
        };
    make(s, class::FPR128, opcode, &inputs)
}

pub fn build(s: &mut Selector<'_>, inst: Inst) {
    let mut bits = s.function[s.result()].ty.element().bits();
    let mut lanes: Vec<_> = s.function.operands(inst)[1..].iter().map(|it| lane(s, it.vreg(), bits)).collect();
    // Neighbours that stay neighbours move as one.
    let joined = |pair: &[Lane]| match *pair {
        [Lane::Of(low, index), high] if index % 2 == 0 && high == Lane::Of(low, index + 1) => {
            Some(Lane::Of(low, index / 2))
        }
        _ => None,
    };
    while let Some(wider) = lanes.chunks(2).map(joined).collect::<Option<_>>().filter(|_| bits < 64) {
        (lanes, bits) = (wider, 2 * bits);
    }
    let value = shuffle(s, &lanes, bits).unwrap_or_else(|| insert_each(s, &lanes, bits));
    finish(s, value);
}

/// Takes all the lanes from one or two registers at once, where that beats moving each.
fn shuffle(s: &mut Selector<'_>, lanes: &[Lane], bits: u32) -> Option<VReg> {
    let picks: Vec<_> = lanes
        .iter()
        .map(|&lane| if let Lane::Of(reg, index) = lane { Some((reg, index)) } else { None })
        .collect::<Option<_>>()?;
    let (first, per_register) = (picks[0].0, 128 / bits);
    let second = picks.iter().map(|pick| pick.0).find(|&reg| reg != first).unwrap_or(first);
    let is_even = |(&pick, index): (&(VReg, u32), u32)| {
        pick == (if 2 * index < per_register { first } else { second }, 2 * index % per_register)
    };
    if picks.len() > 1 && picks.iter().zip(0..).all(is_even) {
        let inputs = operands![whole(s, first), whole(s, second)];
        return Some(make(s, class::FPR128, sized(UZP1v16i8, bits), &inputs));
    }
    let moved = picks.iter().zip(0..).filter(|&(&pick, index)| pick != (first, index)).count();
    if moved <= 4
        || picks.iter().all(|&pick| pick == picks[0])
        || picks.iter().any(|pick| pick.0 != first && pick.0 != second)
    {
        return None;
    }
    // A byte whose index is out of range is left as it is.
    let mut inputs = |source: VReg| {
        let byte = |at: u32| {
            picks
                .get((at * 8 / bits) as usize)
                .filter(|pick| pick.0 == source)
                .map_or(255, |pick| pick.1 * bits / 8 + at % (bits / 8))
        };
        operands![whole(s, source), constant(s, u128::from_le_bytes(std::array::from_fn(|at| byte(at as u32) as u8)))]
    };
    let (own, other) = (inputs(first), (second != first).then(|| inputs(second)));
    let value = make(s, class::FPR128, TBLv16i8One, &own);
    Some(other.map_or(value, |[source, indices]| make(s, class::FPR128, TBXv16i8One, &[value.into(), source, indices])))
}

/// Starts from the constants, or from a register that has a lane in place, or from the first lane everywhere.
fn insert_each(s: &mut Selector<'_>, lanes: &[Lane], bits: u32) -> VReg {
    let numbered = || lanes.iter().copied().zip(0u32..);
    let has_constants = lanes.iter().any(|lane| matches!(lane, Lane::Constant(_)));
    let is_splat = lanes.len() > 1 && lanes.iter().all(|&lane| lane == lanes[0]);
    let base = numbered().find_map(|(lane, index)| match lane {
        Lane::Of(reg, own) if own == index && !has_constants && !is_splat => Some(reg),
        _ => None,
    });
    let mut value = match (base, lanes[0]) {
        (Some(reg), _) => whole(s, reg),
        (_, Lane::Integer(reg)) if !has_constants => make(s, class::FPR128, sized(DUPv16i8gpr, bits), &[reg.into()]),
        (_, Lane::Of(reg, index)) if !has_constants => {
            let inputs = operands![whole(s, reg), i64::from(index)];
            make(s, class::FPR128, sized(DUPv16i8lane, bits), &inputs)
        }
        _ => {
            let constant_of = |lane: &Lane| if let Lane::Constant(value) = *lane { u128::from(value) } else { 0 };
            let all =
                (0..128 / bits as usize).rfold(0, |all, index| all << bits | constant_of(&lanes[index % lanes.len()]));
            constant(s, all)
        }
    };
    for (lane, index) in numbered().filter(|&(lane, _)| has_constants || base.is_some() || lane != lanes[0]) {
        value = match lane {
            Lane::Integer(reg) => {
                make(s, class::FPR128, sized(INSvi8gpr, bits), &operands![value, i64::from(index), reg])
            }
            Lane::Of(reg, own) if (Some(reg), own) != (base, index) => {
                let inputs = operands![value, i64::from(index), whole(s, reg), i64::from(own)];
                make(s, class::FPR128, sized(INSvi8lane, bits), &inputs)
            }
            _ => value,
        };
    }
    value
}

pub fn extract(s: &mut Selector<'_>, vector: VReg, index: i64) {
    let (bits, mut value) = (s.function[vector].ty.element().bits(), whole(s, vector));
    if s.function[s.result()].bank != Some(FPR) {
        return s.emit(sized(UMOVvi8, bits), &mut operands![def(s.result()), value, index]);
    } else if index > 0 {
        value = make(s, class::FPR128, sized(DUPv16i8lane, bits), &operands![value, index]);
    }
    finish(s, value);
}

/// The opcodes are those for equal, greater and not less, and for the last two without a sign.
pub fn compare(s: &mut Selector<'_>, predicate: Predicate, [a, b]: [VReg; 2], opcodes: [Opcode; 5]) {
    let is_inverted = if predicate.is_integer() { predicate == Predicate::NE } else { predicate.holds_if_unordered() };
    let [less, equal, greater] = predicate.outcomes().map(|holds| holds != is_inverted);
    let (class, or, not) =
        if s.bits(a) == 64 { (class::FPR64, ORRv8i8, NOTv8i8) } else { (class::FPR128, ORRv16i8, NOTv16i8) };
    let order = |equal: bool| opcodes[1 + usize::from(equal) + 2 * usize::from(!predicate.is_signed())];
    let mut value = match (less, greater) {
        (false, false) => {
            make(s, class, if equal { opcodes[0] } else { order(false) }, &operands![a, if equal { b } else { a }])
        }
        (false, true) => make(s, class, order(equal), &operands![a, b]),
        (true, false) => make(s, class, order(equal), &operands![b, a]),
        (true, true) => {
            let sides = operands![
                make(s, class, order(equal), &operands![a, b]),
                make(s, class, order(false), &operands![b, a])
            ];
            make(s, class, or, &sides)
        }
    };
    if is_inverted {
        value = make(s, class, not, &[value.into()]);
    }
    s.emit(COPY, &mut operands![def(s.result()), value]);
}
