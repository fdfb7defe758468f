//! The selection rules as the build script compiles them, and the Rust that their guards and results call.

use minillc_ir::isa::{PhysReg, SubReg};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, MemFlags, Opcode, Operand, Ordering, Predicate, Scope, VReg, def};
use minillc_ir::operands;
use minillc_isel::Selector;

use super::instructions::op::*;
use super::operands::{fit_together, is_vector, resolve};
use super::processor::has::*;
use super::registers::{self, SUB0, SUB1, class, reg};
use super::space;
use super::waits::Counts;
use crate::numbers::*;

#[expect(unused_variables, unused_braces, unreachable_code, reason = "generated")]
#[allow(clippy::all)]
mod rules {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/amdgpu_rules.rs"));
}

/// An access that orders others gets a fence on each side, and a volatile one that others can see is waited for.
pub fn select(s: &mut Selector<'_>, inst: Inst) -> bool {
    let (mem, is_store) = (s.mem(), s.opcode(inst) == G_STORE);
    if mem.flags.contains(MemFlags::ORDERED) {
        fence(s, Ordering::Release as i64, Scope::System as i64);
    }
    let is_selected = rules::select(s, inst);
    if mem.flags.contains(MemFlags::ORDERED) && !is_store {
        fence(s, Ordering::Acquire as i64, Scope::System as i64);
    } else if mem.flags.contains(MemFlags::VOLATILE)
        && matches!(mem.space(), space::FLAT | space::GLOBAL | space::PRIVATE)
    {
        fence(s, Ordering::Release as i64, Scope::System as i64);
    }
    is_selected
}

/// On gfx900 a work-group shares its vector cache. On gfx1100 it may span two of the first level.
fn fence(s: &mut Selector<'_>, ordering: i64, scope: i64) {
    let (features, is_group) = (s.function.features, scope == Scope::WorkGroup as i64);
    if scope == Scope::Thread as i64 {
        // This waits for nothing, but no access is moved across it.
        return s.emit(S_WAITCNT_soft, &mut operands![Counts::most(features).encode(features)]);
    }
    let memory = if is_group && !s.has(GFX11) { Counts::most(features).memory } else { 0 };
    s.emit(S_WAITCNT_soft, &mut operands![Counts { memory, others: 0 }.encode(features)]);
    if s.has(GFX11) {
        s.emit(S_WAITCNT_VSCNT_soft, &mut operands![0]);
    }
    let invalidations: &[Opcode] = match (s.has(GFX11), is_group) {
        _ if ordering == Ordering::Release as i64 => &[],
        (true, true) => &[BUFFER_GL0_INV],
        (true, false) => &[BUFFER_GL1_INV, BUFFER_GL0_INV],
        (false, true) => &[],
        (false, false) => &[BUFFER_WBINVL1_VOL],
    };
    invalidations.iter().for_each(|&opcode| s.emit(opcode, &mut []));
}

/// The bits that make an access that others may see pass the caches: `glc` is 1, and `dlc` is 4.
fn policy(s: &Selector<'_>, is_load: bool) -> i64 {
    let flags = s.mem().flags;
    i64::from(is_load && flags.intersects(MemFlags::VOLATILE | MemFlags::ATOMIC))
        | i64::from(flags.contains(MemFlags::VOLATILE) && s.has(GFX11)) << 2
}

fn is_in(s: &Selector<'_>, space: u8) -> bool {
    s.mem().space() == space || (space, s.mem().space()) == (space::GLOBAL, space::CONSTANT)
}

/// Whether a register is a stack slot's address or the stack pointer.
fn is_frame(s: &Selector<'_>, base: VReg) -> bool {
    s.base(base).as_vreg().is_none()
}

/// Whether a register is a parameter, which points into its object. A sum may start outside one, and the hardware
/// judges flat and private addresses before it adds their offsets.
fn is_parameter(s: &Selector<'_>, base: VReg) -> bool {
    s.def(base).is_some_and(|def| matches!(s.opcode(def), COPY | G_INTTOPTR))
}

fn vcc(s: &Selector<'_>) -> PhysReg {
    registers::vcc(s.function.features)
}

fn low(value: VReg) -> Operand {
    Operand::from(value).part(SUB0)
}

fn high(value: VReg) -> Operand {
    Operand::from(value).part(SUB1)
}

fn is_mask(s: &Selector<'_>, value: VReg) -> bool {
    s.bits(value) == 1
}

fn is_unused(s: &Selector<'_>) -> bool {
    s.function.uses(s.result()) == 0
}

/// Gives each part that is used a copy of its word.
fn unmerge(s: &mut Selector<'_>, inst: Inst) {
    let count = s.function.operands(inst).len() - 1;
    for (index, part) in (0..count).map(|index| (index, s.reg(inst, index))).collect::<Vec<_>>() {
        if s.function.uses(part) > 0 {
            s.emit(COPY, &mut [def(part), s.operand(inst, count).part(SubReg::new(index as u8))]);
        }
    }
}

fn merge(s: &mut Selector<'_>, result: VReg, parts: &[Operand]) {
    let pairs = parts.iter().zip(0..).flat_map(|(&part, index)| [part, SubReg::new(index).into()]);
    s.emit(REG_SEQUENCE, &mut [def(result)].into_iter().chain(pairs).collect::<Vec<_>>());
}

/// One tuple with two values in it.
fn joined(s: &mut Selector<'_>, first: VReg, second: VReg) -> VReg {
    let (class, words) = match s.bits(first) {
        32 => (class::VReg_64, operands![first, second].to_vec()),
        _ => (class::VReg_128, vec![low(first), high(first), low(second), high(second)]),
    };
    let both = s.temporary(class);
    merge(s, both, &words);
    both
}

/// Defines the root one word at a time. `emit` gets a word's register, and a way to take that word of an input.
fn by_words(s: &mut Selector<'_>, mut emit: impl FnMut(&mut Selector<'_>, VReg, fn(VReg) -> Operand)) {
    if s.bits(s.result()) == 32 {
        return emit(s, s.result(), Operand::from);
    }
    let words = [low, high].map(|word| {
        let result = s.temporary(class::VReg_32);
        emit(s, result, word);
        result.into()
    });
    merge(s, s.result(), &words);
}

fn bitwise(s: &mut Selector<'_>, opcode: Opcode, inputs: &[VReg]) {
    by_words(s, |s, result, word| {
        s.emit(opcode, &mut [def(result)].into_iter().chain(inputs.iter().copied().map(word)).collect::<Vec<_>>());
    });
}

/// Where two inputs differ the third decides. With a vector among the two, neither step reads two scalars.
fn majority(s: &mut Selector<'_>, mut inputs: [VReg; 3]) {
    inputs.sort_by_key(|&input| is_vector(s, input));
    let [third, other, vector] = inputs;
    by_words(s, |s, result, word| {
        let differ = s.temporary(class::VReg_32);
        s.emit(V_XOR_B32_e32, &mut [def(differ), word(other), word(vector)]);
        s.emit(V_BFI_B32_e64, &mut [def(result), differ.into(), word(third), word(vector)]);
    });
}

/// The factors, and whether they are signed, if two words are the whole of a product that has no other use.
fn product(s: &Selector<'_>, low: VReg, high: VReg) -> Option<(VReg, VReg, bool)> {
    let [low, high] = [low, high].map(|word| resolve(s, word.into()).as_vreg());
    let multiply = s.def(low?).filter(|&def| matches!(s.opcode(def), G_UMUL_PAIR | G_SMUL_PAIR))?;
    let is_whole = (Some(s.reg(multiply, 0)), Some(s.reg(multiply, 1))) == (low, high) && is_vector(s, low?);
    (is_whole && s.function.uses(low?) == 1 && s.function.uses(high?) == 1)
        .then(|| (s.reg(multiply, 2), s.reg(multiply, 3), s.opcode(multiply) == G_SMUL_PAIR))
}

fn multiply_add(
    s: &mut Selector<'_>,
    result: VReg,
    (a, b, is_signed): (VReg, impl Into<Operand>, bool),
    addend: impl Into<Operand>,
) {
    let opcode = if is_signed { V_MAD_I64_I32_e64 } else { V_MAD_U64_U32_e64 };
    s.emit(opcode, &mut operands![def(result), def(vcc(s)), a, b.into(), addend.into()]);
}

/// The same, into the two results of the root, from an addend in two words.
fn multiply_add_words(s: &mut Selector<'_>, factors: (VReg, VReg, bool), addend: [Operand; 2]) {
    let (sum, mut whole) = (s.temporary(class::VReg_64), Operand::Imm(0));
    if addend.map(|word| resolve(s, word)) != [whole; 2] {
        let pair = s.temporary(class::VReg_64);
        merge(s, pair, &addend);
        whole = pair.into();
    }
    multiply_add(s, sum, factors, whole);
    for (index, word) in [low(sum), high(sum)].into_iter().enumerate() {
        s.emit(COPY, &mut [def(s.other_result(index)), word]);
    }
}

/// A comparison's place among those of its type in the table.
fn rank(predicate: Predicate) -> u16 {
    let [less, equal, greater] = predicate.outcomes().map(u16::from);
    less + 2 * equal + 4 * greater + 8 * u16::from(!predicate.is_integer() && predicate.holds_if_unordered()) - 1
}

fn compare_scalars(s: &mut Selector<'_>, predicate: Predicate, a: VReg, b: VReg) {
    let opcode = match s.bits(a) {
        64 => S_CMP_EQ_U64.0 + u16::from(predicate == NE),
        _ => if predicate.is_signed() { S_CMP_LT_I32 } else { S_CMP_LT_U32 }.0 + rank(predicate),
    };
    s.emit(Opcode(opcode), &mut operands![a, b]);
}

/// Makes a generic comparison, or its opposite, into `result` or else into `vcc`.
pub fn compare_lanes(s: &mut Selector<'_>, compare: Inst, is_inverted: bool, result: Option<VReg>) {
    let (own, a, b) = (s.operand(compare, 1).predicate(), s.reg(compare, 2), s.reg(compare, 3));
    let own = if is_inverted { own.inverse() } else { own };
    let (predicate, a, b) = if is_vector(s, b) { (own, a, b) } else { (own.swapped(), b, a) };
    let firsts = match (predicate.is_integer(), predicate.is_signed()) {
        (true, true) => [V_CMP_LT_I32_e32, V_CMP_LT_I64_e32],
        (true, false) => [V_CMP_LT_U32_e32, V_CMP_LT_U64_e32],
        (false, _) => [V_CMP_LT_F32_e32, V_CMP_LT_F64_e32],
    };
    let short = firsts[usize::from(s.bits(a) == 64)].0 + 2 * rank(predicate);
    match result {
        None if is_vector(s, b) => s.emit(Opcode(short), &mut operands![a, b]),
        _ => s.emit(Opcode(short + 1), &mut operands![result.map_or(def(vcc(s)), def), a, b]),
    }
}
