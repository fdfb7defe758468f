//! `peephole-opt`: what shows only between neighbouring instructions once they are selected.
//!
//! Selection makes a comparison anew for each of its users. This pass deletes one whose flags are still there, also in
//! a block with a single way in, and lets a subtraction of the same inputs set them. It then moves the step of a
//! variable below the last use of the old value, so that both can have one register.
//!
//! ```text
//!     %d = sub %a, %b                                      %j = add %i, 1        store %x, %i
//!     cmp %a, %b         =>    %d = subs %a, %b            store %x, %i     =>   %j = add %i, 1
//! ```

use minillc_ir::isa::Traits;
use minillc_ir::mir::{Flow, Function, Inst, Operand, generic};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Result};

/// How far apart two instructions may be.
const WINDOW: usize = 12;

#[derive(Default)]
pub struct Peephole;

impl Pass for Peephole {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (flow, mut reused, mut moved) = (context.analyses.flow(function), 0, 0);
        for &block in flow.loops.order() {
            let mut cursor = function.first(block);
            while let Some(inst) = cursor {
                let is_spare = !function.row(inst).writes.is_empty() && reuse_flags(function, flow, inst).is_some();
                cursor = function.next(inst);
                if is_spare {
                    function.remove(inst);
                    reused += 1;
                }
            }
        }
        for &block in flow.loops.order().iter().filter(|&&block| flow.cfg.preds(block).len() > 1) {
            let mut walk = function.walk(block);
            while let Some(phi) = walk.next(function).filter(|&inst| function[inst].opcode == generic::PHI) {
                for index in (1..function.operands(phi).len()).step_by(2) {
                    moved += u64::from(delay_step(function, flow, phi, index).is_some());
                }
            }
        }
        context.stats.add("comparisons saved", reused);
        context.stats.add("steps moved", moved);
        Ok(())
    }
}

#[inline]
fn changes_flags(function: &Function, inst: Inst) -> bool {
    let row = function.row(inst);
    !row.writes.is_empty() || row.is(Traits::CALL | Traits::EFFECTS)
}

#[inline]
fn inputs(function: &Function, inst: Inst) -> &[Operand] {
    &function.operands(inst)[function.row(inst).defs.into()..]
}

/// Gives a comparison's work to another instruction.
fn reuse_flags(function: &mut Function, flow: &Flow, compare: Inst) -> Option<()> {
    let (isa, opcode, home) = (function.isa, function[compare].opcode, function[compare].block());
    let [plain, setting] = (isa.forms_of_comparison)(opcode)?;
    let own = inputs(function, compare);
    let is_fixed = |operand: &Operand| operand.as_reg().is_none_or(|it| it.reg.virt().is_some() != it.is_def());
    function.operands(compare).iter().all(is_fixed).then_some(())?;
    let is_like = |inst: Inst, opcode| function[inst].opcode == opcode && inputs(function, inst) == own;
    let is_plain = |inst: Inst| is_like(inst, plain) && function.operands(inst)[0].as_vreg().is_some();

    let only_pred = |block: Block| if let &[pred] = flow.cfg.preds(block) { Some(pred) } else { None };
    let before = |&inst: &Inst| function.prev(inst).or_else(|| function.last(only_pred(function[inst].block())?));
    let (mut are_read, mut source) = (false, None);
    for inst in std::iter::successors(before(&compare), before).take(WINDOW) {
        let is_local = function[inst].block() == home;
        if is_like(inst, opcode) || is_like(inst, setting) || (is_local && !are_read && is_plain(inst)) {
            source = Some(inst);
        }
        if source.is_some() || changes_flags(function, inst) {
            break;
        }
        are_read |= !function.row(inst).reads.is_empty();
    }
    let source = match source {
        Some(earlier) => earlier,
        None => {
            let later = function.following(compare).take(WINDOW).find(|&inst| is_plain(inst))?;
            function.move_to(later, function.after(compare));
            later
        }
    };
    if function[source].opcode == plain {
        function[source].opcode = setting;
    }
    let mut block = home;
    while block != function[source].block() {
        function.live_in_mut(block).insert(isa.units(isa.flags));
        block = only_pred(block)?;
    }
    Some(())
}

/// Moves the definition of a phi's input, if it only changes another value, below the last use of that value.
fn delay_step(function: &mut Function, flow: &Flow, phi: Inst, index: usize) -> Option<()> {
    let [result, new, pred] = [0, index, index + 1].map(|index| function.operands(phi)[index]);
    let (pred, new) = (pred.as_block()?, new.as_vreg()?);
    let step = function.def(new).filter(|&step| function.row(step).defs == 1 && function.is_pure(step))?;
    let (row, home) = (function.row(step), function[step].block());
    let &[old, Operand::Imm(_), ..] = inputs(function, step) else { return None };
    let old = old.as_vreg().filter(|&old| function.uses(old) > 1)?;
    let may_move = home == pred
        || (function.uses(new) == 1 && result.as_vreg() == Some(old) && flow.frequency[pred] <= flow.frequency[home]);
    if !may_move || row.is(Traits::LOAD | Traits::PHI) || !row.writes.is_empty() || !row.reads.is_empty() {
        return None;
    }
    let reads = |inst: Inst, reg| function.operands(inst).iter().any(|operand| operand.as_vreg() == Some(reg));
    let mut earlier = function.insts_rev(pred).take(2 * WINDOW);
    let last_use = earlier.find(|&inst| reads(inst, old)).filter(|&inst| !reads(inst, new))?;
    if function.uses(new) > 1 && earlier.find(|&inst| reads(inst, new)) != Some(step) {
        return None;
    }
    drop(earlier);
    let is_placed = function.is(last_use, Traits::TERMINATOR | Traits::PHI | Traits::CALL)
        || function[last_use].opcode == generic::COPY;
    (!is_placed).then(|| function.move_to(step, function.after(last_use)))
}
