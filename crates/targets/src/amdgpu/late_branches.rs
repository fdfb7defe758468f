//! `si-late-branch-lowering`: the last changes to branches, which the passes before must not see.
//!
//! A short block does nothing when no lane is active, so running it is cheaper than a branch around it. And a shader
//! with results returns by running off its end.

use minillc_ir::isa::Traits;
use minillc_ir::mir::{At, Function, Inst, Probability};
use minillc_ir::pass::{Context, OptLevel, Pass};
use minillc_ir::{Block, Result};

use super::instructions::op::*;
use super::instructions::unit;

/// The most instructions that are run for nothing.
const SHORT: usize = 10;

pub struct LateBranches;

impl Pass for LateBranches {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        minillc_passes::straighten(function);
        let mut dropped = 0;
        for index in 0..if context.options.level > OptLevel::O0 { function.layout.len() } else { 0 } {
            let block = function.layout[index];
            if let Some(skip) =
                function.last(block).filter(|&last| is_needless_skip(function, last, &function.layout[index + 1..]))
            {
                function.remove(skip);
                let next = function.layout[index + 1];
                function.succs_mut(block).clear();
                function.add_edge(block, next, Probability::ALWAYS);
                dropped += 1;
            }
        }
        context.stats.add("branches dropped", dropped);
        let is_epilog = |inst: &Inst| function[*inst].opcode == SI_RETURN_TO_EPILOG;
        let early: Vec<_> =
            function.layout.iter().rev().skip(1).filter_map(|&block| function.last(block)).filter(is_epilog).collect();
        if let Some(&first) = early.first() {
            let last = function.layout.last().and_then(|&block| function.last(block)).filter(is_epilog);
            let end = function.append_block();
            function.insert_clone(At::End(end), first, |_| {});
            for ret in early.into_iter().chain(last) {
                let block = function[ret].block();
                function.remove(ret);
                function.append_jump(block, end);
                function.add_edge(block, end, Probability::ALWAYS);
            }
            minillc_ir::mir::Liveness::default().recompute(function, &context.analyses.flow(function).cfg);
        }
        Ok(())
    }
}

/// Scalar loads might go astray and reading a lane gives junk, and a wait for an access would stall for nothing.
fn is_needless_skip(function: &Function, skip: Inst, following: &[Block]) -> bool {
    let Some(length) = following.iter().take(3).position(|&block| Some(block) == function.branch_target(skip)) else {
        return false;
    };
    let is_harmless = |inst: Inst| {
        let row = function.row(inst);
        matches!(row.unit, 0 | unit::VECTOR | unit::TRANSCENDENTAL)
            && !row.is(Traits::EFFECTS | Traits::CALL | Traits::TERMINATOR)
            && function[inst].opcode != V_READFIRSTLANE_B32
            && function
                .operands(inst)
                .first()
                .and_then(|it| it.as_phys())
                .is_none_or(|reg| !function.isa.overlap(reg, super::registers::reg::EXEC))
    };
    let mut skipped = following[..length].iter().flat_map(|&block| function.insts(block));
    function[skip].opcode == S_CBRANCH_EXECZ
        && following[..length].iter().all(|&block| function.falls_through(block))
        && skipped.by_ref().take(SHORT).all(is_harmless)
        && skipped.next().is_none()
}
