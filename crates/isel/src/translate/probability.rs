//! Guessing which way a branch goes when the input does not say. The heuristics are those of Ball and Larus.

use minillc_ir::graph::Loops;
use minillc_ir::llvm::{FunctionFlags, Op};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Function, Predicate, Probability};
use minillc_ir::{Block, IdVec};

use super::{BlockInfo, Translation};
use crate::builder::constant_value;

/// How much less often than any other an edge to a cold block is taken.
pub(super) const COLD_RATIO: u64 = 2048;
const LEAVES_LOOP: Probability = Probability::ratio(1, 32);
/// Two values are equal, or one is negative.
const SPECIAL_CASE: Probability = Probability::ratio(3, 8);

impl Translation<'_> {
    pub fn mark_cold_blocks(&mut self) {
        let body = self.body;
        let any_cold_call = body.calls.iter().any(|call| call.flags.contains(FunctionFlags::COLD));
        let is_cold_call =
            |op| matches!(op, Op::Call(call) if body.calls[call as usize].flags.contains(FunctionFlags::COLD));
        for &block in body.cfg.reverse_postorder().iter().rev() {
            let (insts, blocks) = (body.insts(block), &mut self.tables.blocks);
            blocks[block].cold = match body.successors(block) {
                [] => matches!(insts[insts.len() - 1].op, Op::Unreachable),
                successors => successors.iter().all(|successor| blocks[successor.block].cold),
            } || (any_cold_call && insts.iter().any(|inst| is_cold_call(inst.op)));
        }
    }
}

pub(super) fn guess(function: &mut Function, loops: &Loops, blocks: &IdVec<Block, BlockInfo>) {
    for &block in loops.order().iter().filter(|&&block| blocks[block].unweighted) {
        let targets = [0, 1].map(|index| function.succs(block)[index].to);
        let against = |unlikely: [bool; 2], chance: Probability| match unlikely {
            [true, false] => Some(chance),
            [false, true] => Some(chance.complement()),
            _ => None,
        };
        let leaves_loop = |to| loops.innermost(block).is_some_and(|inner| !loops.contains(inner, to));
        let guess = against(targets.map(|to| blocks[to].cold), Probability::ratio(1, COLD_RATIO))
            .or_else(|| against(targets.map(leaves_loop), LEAVES_LOOP))
            .or_else(|| tests_special_case(function, block).and_then(|holds| against([holds, !holds], SPECIAL_CASE)));
        if let Some(probability) = guess {
            let edges = function.succs_mut(block);
            (edges[0].probability, edges[1].probability) = (probability, probability.complement());
        }
    }
}

/// Whether the block's condition is true in a special case, or false in one; `None` if it is not about one.
fn tests_special_case(function: &Function, block: Block) -> Option<bool> {
    let branch = function.prev(function.last(block)?)?;
    let compare = function.def_by(function.operands(branch)[0].vreg(), G_ICMP)?;
    let &[_, predicate, left, right] = function.operands(compare) else { return None };
    let (left, predicate) = (left.vreg(), predicate.predicate());
    match (predicate, constant_value(function, right.vreg())) {
        // A flag is as likely to be set as not.
        (_, Some(0)) if function.def(left).is_some_and(|inst| function[inst].opcode == G_AND) => None,
        (_, right) if predicate.is_equality() && (function[left].ty.is_pointer() || matches!(right, Some(0 | -1))) => {
            Some(predicate == Predicate::EQ)
        }
        (Predicate::SLT, Some(0 | 1)) => Some(true),
        (Predicate::SGT, Some(0 | -1)) => Some(false),
        _ => None,
    }
}
