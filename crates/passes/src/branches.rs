//! The branches at the end of a block, and fitting them to the layout.

use minillc_ir::Block;
use minillc_ir::isa::Traits;
use minillc_ir::mir::{Function, Inst};

/// A block's last instruction, if that is an unconditional branch, with its target.
#[inline(always)]
pub fn final_jump(function: &Function, block: Block) -> Option<(Inst, Block)> {
    let jump = function.last(block).filter(|&last| function[last].opcode == function.isa.jump)?;
    Some((jump, function.operand(jump, 0).as_block()?))
}

/// `inst`, if it is a conditional branch, with its target.
#[inline]
pub fn conditional(function: &Function, inst: Option<Inst>) -> Option<(Inst, Block)> {
    let branch =
        inst.filter(|&inst| function.row(inst).traits & (Traits::BRANCH | Traits::BARRIER) == Traits::BRANCH)?;
    Some((branch, function.branch_target(branch)?))
}

/// Whether a block's only terminator is an unconditional branch.
pub fn only_jumps(function: &Function, block: Block) -> bool {
    final_jump(function, block)
        .is_some_and(|(jump, _)| function.prev(jump).is_none_or(|prev| !function.is(prev, Traits::TERMINATOR)))
}

/// Drops each jump to the next block, turning a condition around where that makes one.
/// Where a jump has to stay, it gets the less likely way.
pub fn straighten(function: &mut Function) {
    for index in 0..function.layout.len() {
        let (block, next) = (function.layout[index], function.layout.get(index + 1).copied());
        let Some((jump, mut target)) = final_jump(function, block) else { continue };
        if let Some((branch, taken)) = conditional(function, function.prev(jump)) {
            let probability =
                |to: Block| function.succs(block).iter().find(|edge| edge.to == to).map(|edge| edge.probability);
            if taken == target {
                function.remove(branch);
            } else if Some(taken) == next || (Some(target) != next && probability(target) > probability(taken)) {
                (function.isa.invert_branch)(function, branch);
                function.set_branch_target(branch, target);
                function.set_branch_target(jump, taken);
                target = taken;
            }
        }
        if Some(target) == next {
            function.remove(jump);
        }
    }
}
