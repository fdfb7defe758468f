//! `postra-machine-sink`: moves a copy into the one successor that needs its result.
//!
//! The other paths then do without it. If its destination is callee-saved, they may do without a frame too. Blocks are
//! visited before their successors, so a copy goes on sinking for as long as it can.

use minillc_ir::isa::{Traits, UnitSet};
use minillc_ir::mir::{Function, Inst, Liveness, Operand, Properties, RegFlags, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Id, Result, remark};

const PINNED: &str = "its registers are fixed, or are used later in the block";

#[derive(Default)]
pub struct CopySinking {
    liveness: Liveness,
}

/// What the instructions from some point to the end of a block do, so that a copy can be moved past them.
#[derive(Default)]
pub(crate) struct Obstacles {
    read: UnitSet,
    written: UnitSet,
}

impl Obstacles {
    #[inline]
    pub fn add(&mut self, function: &Function, inst: Inst) {
        function.accumulate(inst, &mut self.read, &mut self.written);
    }

    /// If `inst` is a copy that can go to the end of its block, the units that it reads and that it writes.
    #[inline]
    pub fn let_pass(&self, function: &Function, inst: Inst) -> Option<(UnitSet, UnitSet)> {
        let (isa, _) = (function.isa, function.as_copy(inst, false)?);
        let is_renamable = function.operands(inst)[0].as_reg()?.flags.contains(RegFlags::RENAMABLE);
        let (mut read, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
        function.accumulate(inst, &mut read, &mut written);
        read = read - isa.constant;
        let pinned = isa.reserved - isa.exec.iter().map(|exec| isa.units(exec.mask)).collect();
        if !(written & isa.reserved).is_empty() {
            return None;
        }
        let conflicts = (written & (self.read | self.written)) | (read & self.written) | (read & pinned);
        (is_renamable && function[inst].flags.is_empty() && conflicts.is_empty()).then_some((read, written))
    }
}

/// Moves a copy from the end of its block to the start of `to`, and keeps that block's live-in list right.
pub(crate) fn move_copy(function: &mut Function, copy: Inst, to: Block, (read, written): (UnitSet, UnitSet)) {
    // If the source died further down, it now dies at the copy.
    let (mut walk, mut was_killed) = (Walk(function.next(copy).filter(|_| function.kept.has_liveness_flags)), false);
    while let Some(later) = walk.next(function) {
        was_killed |= function.clear_kills(later, &read);
    }
    if let Operand::Reg(source) = &mut function.operands_mut(copy)[1] {
        source.flags.set(RegFlags::KILL, was_killed || source.flags.contains(RegFlags::KILL));
    }
    function.move_to(copy, function.start_of(to));
    *function.live_in_mut(to) = (*function.live_in(to) - written) | (read - function.isa.reserved);
}

impl Pass for CopySinking {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (flow, properties, mut sunk) = (context.analyses.flow(function), function.properties, 0);
        if !properties.contains(Properties::TRACKS_LIVENESS) {
            self.liveness.recompute(function, &flow.cfg);
        }
        // With a register that we cannot place among the others, no list can be trusted.
        let blocks = if function.kept.live_ins.is_empty() { flow.loops.order() } else { &[] };
        for &block in blocks {
            let is_private = |function: &Function, to: Block| {
                flow.cfg.preds(to).len() == 1 && to != function.entry() && !function.kept.is_entered_otherwise(to)
            };
            if !function.succs(block).iter().any(|edge| is_private(function, edge.to))
                || function.succs(block).len() > 64
            {
                continue;
            }
            // Nothing moves past a call, so only the copies after the last one matter.
            let tail = function.insts_rev(block).take_while(|&inst| !function.is(inst, Traits::CALL));
            let Some(first_copy) = tail.filter(|&inst| function.as_copy(inst, false).is_some()).last() else {
                continue;
            };
            let (mut obstacles, mut walk) = (Obstacles::default(), function.walk_back(block));
            while let Some(inst) = walk.prev(function) {
                let sinks_to = obstacles.let_pass(function, inst).ok_or(PINNED).and_then(|(read, written)| {
                    let mut needing =
                        function.succs(block).iter().filter(|edge| !(*function.live_in(edge.to) & written).is_empty());
                    match (needing.next(), needing.next()) {
                        _ if written.overlaps(function.isa.units(function.isa.return_address)) => Err(PINNED),
                        (None, _) => Err("no successor needs it"),
                        (_, Some(_)) => Err("more than one successor needs it"),
                        (Some(only), _) if is_private(function, only.to) => Ok((only.to, (read, written))),
                        _ => Err("the successor that needs it has another way in"),
                    }
                });
                match sinks_to {
                    Ok((to, units)) => {
                        remark!(
                            context.remarks,
                            Done,
                            inst,
                            "a copy sinks to bb.{}, the only way that needs it",
                            to.index()
                        );
                        move_copy(function, inst, to, units);
                        sunk += 1;
                    }
                    Err(why) => {
                        if context.remarks.are_wanted && function.as_copy(inst, false).is_some() {
                            remark!(context.remarks, Missed, inst, "a copy stays in bb.{}: {why}", block.index());
                        }
                        obstacles.add(function, inst);
                    }
                }
                if inst == first_copy {
                    break;
                }
            }
        }
        function.properties = properties;
        context.stats.add("copies sunk", sunk);
        Ok(())
    }
}
