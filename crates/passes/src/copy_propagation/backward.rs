//! Deleting dead copies, and moving definitions into the destinations of their only uses.

use minillc_ir::isa::{Traits, UnitSet};
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{CopyOperands, Flow, Function, Inst, Properties, RegFlags};
use minillc_ir::pass::Stats;
use minillc_ir::remark::Remarks;
use minillc_ir::{Block, IdVec, remark};
use smallvec::SmallVec;

use super::{known_copy, substitute};

/// The copies below that are the last use of their source, and whose registers nothing between has touched.
type Waiting = SmallVec<[(Inst, CopyOperands); MAX_WAITING]>;
const MAX_WAITING: usize = 8;

/// Blocks go after their successors, so that a register which dies in one is known to be dead in the one before.
pub fn run(
    function: &mut Function,
    flow: &Flow,
    target_moves: bool,
    is_changed: &mut IdVec<Block, bool>,
    stats: &mut Stats,
    remarks: &mut Remarks,
) {
    let (isa, mut dead, mut moved) = (function.isa, 0, 0);
    let is_renamable = |function: &Function, inst, index: usize| {
        function.operands(inst)[index].as_reg().is_some_and(|it| it.flags.contains(RegFlags::RENAMABLE))
    };
    for &block in flow.loops.order().iter().rev() {
        if !is_changed[block] {
            continue;
        }
        let (mut live, mut waiting, mut walk) = (function.live_out(block), Waiting::new(), function.walk_back(block));
        if function.succs(block).iter().any(|edge| function.kept.live_ins.contains_key(&edge.to)) {
            live = UnitSet::ALL;
        }
        while let Some(inst) = walk.prev(function) {
            if !waiting.is_empty()
                && let Some((copy, registers)) = definition_for(function, inst, &waiting)
            {
                let (dst, src) = (&isa.reg(registers.dst).name, &isa.reg(registers.src).name);
                match substitute(function, inst, 0, registers.dst, is_renamable(function, copy, 0)) {
                    Ok(()) => {
                        remark!(remarks, Done, inst, "this now defines ${dst}, which saves a copy from ${src}");
                        function.remove(copy);
                        live.remove(isa.units(registers.src));
                        live.insert(isa.units(registers.dst));
                        moved += 1;
                    }
                    Err(why) => remark!(remarks, Missed, inst, "the result is still copied to ${dst}: {why}"),
                }
            }
            let copy = known_copy(function, inst, target_moves);
            if let Some(copy) = copy.filter(|copy| {
                copy.is_plain
                    || function.operands(inst).iter().all(|it| it.as_phys().is_none_or(|reg| isa.cells(reg).len() == 1))
            }) {
                let CopyOperands { dst, src, .. } = copy.registers;
                // A move of a register to itself still clears the rest of it.
                let mut changed: UnitSet = [isa.written_units(dst)].into_iter().collect();
                if dst == src && copy.is_plain {
                    changed.remove(if function[inst].opcode == COPY { isa.written_units(dst) } else { isa.units(dst) });
                }
                if (changed & live).is_empty() {
                    remark!(remarks, Done, inst, "a copy is deleted, since nothing reads ${}", isa.reg(dst).name);
                    function.remove(inst);
                    dead += 1;
                    continue;
                }
            }
            if !waiting.is_empty() {
                let mut touched = UnitSet::EMPTY;
                let mut written = UnitSet::EMPTY;
                function.accumulate(inst, &mut touched, &mut written);
                touched |= written;
                waiting.retain(|(_, it)| {
                    !touched.overlaps(isa.written_units(it.dst))
                        && !touched.overlaps(isa.written_units(it.src))
                        && !isa.mask_of_lanes(it.dst).is_some_and(|mask| written.overlaps(mask))
                });
            }
            if let Some(copy) = copy.filter(|copy| copy.is_plain && waiting.len() < MAX_WAITING)
                && !live.overlaps(isa.written_units(copy.registers.src))
                && is_renamable(function, inst, copy.registers.src_index)
            {
                waiting.push((inst, copy.registers));
            }
            function.step_back(inst, &mut live);
        }
        // A register that is live in part stays listed whole, so that only a real change sends us to the blocks before.
        let shrunk = isa.whole_cells(&live);
        if function.properties.contains(Properties::TRACKS_LIVENESS)
            && block != function.entry()
            && !(*function.live_in(block) - shrunk).is_empty()
        {
            *function.live_in_mut(block) = *function.live_in(block) & shrunk;
            flow.cfg.preds(block).iter().for_each(|&pred| is_changed[pred] = true);
        }
    }
    stats.add("dead copies deleted", dead);
    stats.add("definitions moved into a copy's destination", moved);
}

/// The waiting copy whose source is the only register that `inst` defines, apart from those of its row.
fn definition_for(function: &Function, inst: Inst, waiting: &Waiting) -> Option<(Inst, CopyOperands)> {
    let (row, operands) = (function.row(inst), function.operands(inst));
    let result = operands.first()?.as_phys().filter(|_| row.defs == 1 && !row.is(Traits::META | Traits::CALL))?;
    let &(copy, registers) = waiting.iter().find(|(_, registers)| registers.src == result)?;
    let others = operands[1..].iter().filter(|operand| operand.is_def());
    let mut written = others.map(|operand| operand.as_phys()).chain(row.writes.iter().copied().map(Some));
    // What a move of the target's clears, a `COPY` in its place might not.
    let keeps_effect = function[inst].opcode != COPY || function[copy].opcode == COPY;
    (keeps_effect && written.all(|reg| reg.is_some_and(|reg| !function.isa.overlap(reg, registers.dst))))
        .then_some((copy, registers))
}
