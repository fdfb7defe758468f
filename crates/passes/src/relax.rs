//! `branch-relaxation`: brings every conditional branch within the range that its row gives it.
//!
//! One that falls short is turned around to skip over a jump.

use minillc_ir::isa::{OperandKind, Traits};
use minillc_ir::mir::{Function, Inst, Probability, Properties, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, IdVec, Result, fail};

use crate::branches::straighten;

/// Where each block starts, in bytes from the start of the function.
#[derive(Default)]
pub struct CodeLayout {
    pub starts: IdVec<Block, u32>,
    pub size: u32,
}

impl CodeLayout {
    pub fn compute(&mut self, function: &Function) {
        self.starts.reset(function.block_count(), 0);
        self.size = function.layout.iter().fold(0, |offset: u32, &block| {
            self.starts[block] = function[block].align.round_up(offset.into()) as u32;
            function
                .insts(block)
                .fold(self.starts[block], |offset, inst| offset.saturating_add(function.row(inst).encoding.size.into()))
        });
    }
}

#[derive(Default)]
pub struct BranchRelaxation {
    code: CodeLayout,
}

/// How far a branch reaches either way.
fn reach(function: &Function, branch: Inst) -> u64 {
    let bits = function
        .row(branch)
        .operands
        .iter()
        .find_map(|kind| if let OperandKind::Target { bits } = kind { Some(*bits) } else { None });
    1 << (bits.unwrap_or(63) - 1)
}

impl Pass for BranchRelaxation {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        straighten(function);
        // No instruction has more than eight bytes, and no branch reaches less than 32 KB.
        let is_small = 8 * function.inst_count() < 1 << 15
            && function.layout.iter().all(|&block| function[block].align.bytes() == 1);
        // Each round leaves more room for the growth that it causes, so there are few.
        for margin in std::iter::successors((!is_small).then_some(0), |margin| Some((2 * margin + 1).min(32))) {
            let relaxed = self.relax_all(function, margin)?;
            context.stats.add("branches relaxed", relaxed);
            if relaxed == 0 {
                break;
            }
        }
        function.properties |= Properties::BRANCHES_IN_RANGE;
        Ok(())
    }
}

impl BranchRelaxation {
    /// Relaxes the branches that do not fit with `margin` sixty-fourths of their range to spare.
    fn relax_all(&mut self, function: &mut Function, margin: u64) -> Result<u64> {
        self.code.compute(function);
        let (old, mut relaxed) = (function.layout.clone(), 0);
        let mut layout = Vec::with_capacity(old.len());
        for (index, &block) in old.iter().enumerate() {
            layout.push(block);
            let next = old.get(index + 1).copied();
            let mut offset = next.map_or(self.code.size, |next| self.code.starts[next]);
            let padding = next.map_or(0, |next| function[next].align.bytes());
            let mut walk = Walk(function.last(block));
            while let Some(branch) = walk.prev(function).filter(|&inst| function.is(inst, Traits::TERMINATOR)) {
                offset -= u32::from(function.row(branch).encoding.size);
                let Some(target) = function.branch_target(branch) else { continue };
                let (distance, reach) =
                    (u64::from(offset.abs_diff(self.code.starts[target])) + padding, reach(function, branch));
                if function.is(branch, Traits::BARRIER) {
                    if distance >= reach {
                        fail!(
                            function[branch].loc,
                            "the function is too large: this branch reaches only {reach} bytes"
                        );
                    }
                } else if distance >= reach - reach / 64 * margin {
                    layout.push(relax(function, block, branch, target, next));
                    relaxed += 1;
                    break;
                }
            }
        }
        function.layout = layout;
        Ok(relaxed)
    }
}

/// Makes `branch` reach `target` through a new block, which must come next in the layout.
fn relax(function: &mut Function, block: Block, branch: Inst, target: Block, next: Option<Block>) -> Block {
    function.loc = function[branch].loc;
    let hop = function.new_block();
    function.append_jump(hop, target);
    function.add_edge(hop, target, Probability::ALWAYS);
    *function.live_in_mut(hop) = *function.live_in(target);
    function.succs_mut(block).iter_mut().filter(|edge| edge.to == target).for_each(|edge| edge.to = hop);
    match (function.next(branch), next) {
        (None, Some(next)) => {
            (function.isa.invert_branch)(function, branch);
            function.set_branch_target(branch, next);
        }
        _ => function.set_branch_target(branch, hop),
    }
    hop
}
