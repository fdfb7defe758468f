//! Merges two loads or stores of neighbouring memory into one, and the step of a pointer into an access through it.
//!
//! ```text
//!     ldr x1, [x0]                                     ldrb w1, [x0]
//!     ldr x2, [x0, 8]    =>    ldp x1, x2, [x0]        add x0, x0, 1    =>    ldrb w1, [x0], 1
//! ```
//!
//! The two may be a few instructions apart, if one of them can move to the other.

use minillc_ir::isa::{PhysReg, Traits, UnitSet};
use minillc_ir::mir::{Function, Inst, Mem, Opcode, Operand, Walk, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Align, Result};
use smallvec::SmallVec;

/// How far apart two instructions may be.
const WINDOW: usize = 8;

/// A load or a store with the operands (register, base, offset).
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Access {
    /// One opcode for all its forms.
    pub kind: Opcode,
    pub offset: i64,
    pub bytes: i64,
}

/// When an access adds to its base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Before,
    After,
}

/// What the pass needs from a target.
pub trait Addressing {
    fn access(function: &Function, inst: Inst) -> Option<Access>;

    /// If an instruction adds a constant to a register: its result, its input and the constant.
    fn addition(function: &Function, inst: Inst) -> Option<(PhysReg, PhysReg, i64)>;

    /// The instruction with the operands (register, register, base, offset) for an access and the one above it.
    fn pair(lower: Access, align: Align) -> Option<(Opcode, i64)>;

    /// The instruction that also adds `amount` to its base, which is its last operand.
    fn stepping(access: Access, step: Step, amount: i64) -> Option<Opcode>;
}

pub struct AccessMerging<T>(pub T);

impl<T: Addressing> Pass for AccessMerging<T> {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        // Moving an instruction would make kill flags untrue, and only MIR from elsewhere has them.
        if function.kept.has_liveness_flags {
            return Ok(());
        }
        let (mut pairs, mut additions) = (0, SmallVec::<[(Inst, PhysReg, i64); 32]>::new());
        for index in 0..function.layout.len() {
            let mut cursor = function.first(function.layout[index]);
            while let Some(inst) = cursor {
                let before = function.prev(inst);
                cursor = function.next(inst);
                if let Some((base, access)) = plain_access::<T>(function, inst) {
                    if pair::<T>(function, inst, base, access).is_some() {
                        pairs += 1;
                        cursor = before.map_or(function.first(function.layout[index]), |before| function.next(before));
                    }
                } else if let Some((to, from, amount)) = T::addition(function, inst)
                    && to == from
                    && to != function.isa.stack_pointer
                    && is_ordinary(function, inst)
                {
                    additions.push((inst, to, amount));
                }
            }
        }
        let steps = additions.into_iter().filter_map(|(inst, base, amount)| step::<T>(function, inst, base, amount));
        let steps = steps.count() as u64;
        context.stats.add("accesses paired", pairs);
        context.stats.add("pointer steps merged", steps);
        Ok(())
    }
}

#[inline]
fn is_ordinary(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    data.flags.is_empty()
        && data.condition.is_none()
        && function.operands(inst).len() == function.row(inst).operands.len()
}

#[inline(always)]
fn plain_access<T: Addressing>(function: &Function, inst: Inst) -> Option<(PhysReg, Access)> {
    let access = function[inst].mem.is_plain().then(|| T::access(function, inst))??;
    Some((function.operands(inst)[1].as_phys().filter(|_| is_ordinary(function, inst))?, access))
}

/// The instructions that follow `inst`, or precede it, as far as anything can move.
#[inline]
fn nearby(function: &Function, inst: Inst, forward: bool) -> impl Iterator<Item = Inst> {
    let mut walk = Walk(Some(inst));
    let all = std::iter::from_fn(move || if forward { walk.next(function) } else { walk.prev(function) });
    all.skip(1)
        .take(WINDOW)
        .take_while(|&other| !function.is(other, Traits::CALL | Traits::EFFECTS | Traits::TERMINATOR))
}

/// Whether `moved` can change places with each instruction between `first` and `last`.
fn can_cross<T: Addressing>(function: &Function, moved: Inst, first: Inst, last: Inst) -> bool {
    let effects = |inst: Inst| {
        let (mut read, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
        function.accumulate(inst, &mut read, &mut written);
        (read, written)
    };
    let ((read, written), own) = (effects(moved), plain_access::<T>(function, moved));
    nearby(function, first, true).take_while(|&other| other != last).all(|other| {
        let (other_read, other_written) = effects(other);
        let conflicting = if function.is(moved, Traits::STORE) { Traits::LOAD | Traits::STORE } else { Traits::STORE };
        let is_apart = |(base, own): (PhysReg, Access)| {
            plain_access::<T>(function, other).is_some_and(|(its_base, its)| {
                base == its_base && (own.offset + own.bytes <= its.offset || its.offset + its.bytes <= own.offset)
            })
        };
        ((written & (other_read | other_written)) | (read & other_written)).is_empty()
            && own.is_none_or(|own| !function.is(other, conflicting) || is_apart(own))
    })
}

#[inline]
fn pair<T: Addressing>(function: &mut Function, first: Inst, base: PhysReg, access: Access) -> Option<()> {
    T::pair(Access { offset: 0, ..access }, function[first].mem.align)?;
    // The two forms of an access are next to each other in the table.
    let is_alike = |&second: &Inst| function[second].opcode.0.abs_diff(access.kind.0) < 2;
    let (second, other) = nearby(function, first, true).filter(is_alike).find_map(|second| {
        let (its_base, other) = plain_access::<T>(function, second)?;
        (its_base == base && other.kind == access.kind && other.offset.abs_diff(access.offset) == access.bytes as u64)
            .then_some((second, other))
    })?;
    let ([low, high], lower) =
        if access.offset < other.offset { ([first, second], access) } else { ([second, first], other) };
    let mem = Mem::new(2 * access.bytes as u32, function[low].mem.align);
    let (opcode, offset) = T::pair(lower, mem.align)?;
    let operands = [function.operands(low)[0], function.operands(high)[0], base.into(), offset.into()];
    let changes_base =
        function.is(first, Traits::LOAD) && function.isa.overlap(function.operands(first)[0].as_phys()?, base);
    if changes_base || function.isa.illegality(opcode, &operands, |_| None).is_some() {
        return None;
    }
    let (kept, moved) = [(first, second), (second, first)]
        .into_iter()
        .find(|&(_, moved)| can_cross::<T>(function, moved, first, second))?;
    function.replace(kept, opcode, &operands);
    function[kept].mem = mem;
    function.remove(moved);
    Some(())
}

/// Merges `addition`, which adds `amount` to `base`, into the access before it or after it.
fn step<T: Addressing>(function: &mut Function, addition: Inst, base: PhysReg, amount: i64) -> Option<()> {
    let isa = function.isa;
    let mentions_base = |&other: &Inst| {
        let (row, own) = (function.row(other), function.operands(other).iter().filter_map(Operand::as_phys));
        own.chain(row.reads.iter().chain(row.writes).copied()).any(|reg| isa.overlap(reg, base))
    };
    let (inst, value, opcode) = [false, true].into_iter().find_map(|forward| {
        let inst = nearby(function, addition, forward).find(mentions_base)?;
        let (_, access) = plain_access::<T>(function, inst).filter(|access| access.0 == base)?;
        let value =
            Some(function.operands(inst)[0]).filter(|it| it.as_phys().is_some_and(|reg| !isa.overlap(reg, base)))?;
        // The offset from what the base is before the addition.
        let step = match access.offset + if forward { amount } else { 0 } {
            0 => Step::After,
            offset if offset == amount => Step::Before,
            _ => return None,
        };
        Some((inst, value, T::stepping(access, step, amount)?))
    })?;
    let mut operands = [def(base), value, base.into(), amount.into()];
    if isa.row(opcode).tie.is_some_and(|(result, _)| result == 1) {
        operands.swap(0, 1);
    }
    function.replace(inst, opcode, &operands);
    function.remove(addition);
    Some(())
}
