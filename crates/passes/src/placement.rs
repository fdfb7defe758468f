//! `block-placement`: orders the blocks so that the hot edges fall through, and duplicates short tails.
//!
//! Edges are taken hottest first, and each joins the chain that ends at its source to the chain that starts at its
//! target (Pettis and Hansen). An unconditional edge counts for more than a conditional one, since only it costs an
//! instruction when it does not fall through. That is also what rotates a loop: its latch is joined to its header
//! first, which leaves the exit test at the bottom. Chains then follow the order in which loops are contiguous, and
//! cold ones go last.

use minillc_ir::graph::find_root;
use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{At, Flow, Function, Inst, Properties};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::remark::Remarks;
use minillc_ir::{Block, Id, IdVec, Result, remark};

use crate::branches::{final_jump, only_jumps, straighten};

/// What falling through is worth on a conditional edge, beside an unconditional one of the same frequency.
const CONDITIONAL_WEIGHT: f32 = 0.3;
/// A chain whose hottest block runs less often than this, for each call, is cold.
const COLD: f32 = 1.0 / 256.0;

/// A block that runs less often than this is not worth making longer.
const RARE: f32 = 0.3;

/// How many instructions a block may have and still be copied in place of a jump to it.
#[derive(Clone, Copy, Debug)]
pub struct TailDuplication {
    pub size: usize,
    /// The same for a block that ends in a computed jump. Each copy of that is predicted on its own.
    pub indirect_size: usize,
}

#[derive(Clone, Copy, Default)]
struct Node {
    next: Option<Block>,
    has_previous: bool,
    preds: u32,
    /// Where a jump to this block may go instead, because it does nothing but jump there.
    forward: Option<Block>,
    /// The frequency of the chain's hottest block, kept in its first.
    heat: f32,
    placed: bool,
}

pub struct BlockPlacement {
    duplication: TailDuplication,
    nodes: IdVec<Block, Node>,
    /// A union-find forest whose roots are the first blocks of the chains.
    chains: IdVec<Block, Block>,
    /// Each is its rank, which holds the position of its source, and its target.
    edges: Vec<(u64, Block)>,
    order: Vec<Block>,
}

impl BlockPlacement {
    pub fn new(duplication: TailDuplication) -> Self {
        Self { duplication, nodes: IdVec::default(), chains: IdVec::default(), edges: Vec::new(), order: Vec::new() }
    }
}

impl Pass for BlockPlacement {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        // A branch that we cannot read may rely on the layout.
        let is_opaque = |&block: &Block| {
            !function.succs(block).is_empty()
                && function.insts_rev(block).find(|&inst| !function.is(inst, Traits::TERMINATOR)).is_some_and(|inst| {
                    function[inst].opcode == UNKNOWN
                        && (function.branch_target(inst).is_some()
                            || function.succs(block).len() > 1 && function.next(inst).is_none())
                })
        };
        if function.layout.len() < 2 || (!function.kept.insts.is_empty() && function.layout.iter().any(is_opaque)) {
            return Ok(());
        }
        function.make_fallthroughs_explicit();
        let flow = context.analyses.flow(function);
        self.nodes.reset(function.block_count(), Node::default());
        self.skip_empty_blocks(function, flow);
        self.form_chains(function, flow);
        self.order_chains(function, flow);
        function.retain_blocks(|function, block| self.is_live(function, block));
        context.stats.add("tails duplicated", self.duplicate_tails(function, flow, context.remarks));
        function.retain_blocks(|function, block| self.nodes[block].preds > 0 || function[block].address.is_some());
        straighten(function);
        function.properties -= Properties::BRANCHES_IN_RANGE;
        Ok(())
    }
}

impl BlockPlacement {
    /// Sends branches past the blocks that only jump on, and counts the edges into each block.
    fn skip_empty_blocks(&mut self, function: &mut Function, flow: &Flow) {
        for &block in flow.loops.order()[1..].iter().rev() {
            let Some((jump, target)) = final_jump(function, block) else { continue };
            // A loop's header is never skipped, so that no cycle forms.
            if function.first(block) == Some(jump)
                && function[block].address.is_none()
                && flow.loops.headed_by(block).is_none()
            {
                self.nodes[block].forward = self.nodes[target].forward.or(Some(target));
            }
        }
        self.nodes[function.entry()].preds = 1;
        for &block in flow.loops.order() {
            if function.succs(block).iter().any(|edge| self.nodes[edge.to].forward.is_some())
                && function.can_retarget(block)
            {
                function.retarget(block, |target| self.nodes[target].forward.unwrap_or(target));
            }
            if self.is_live(function, block) {
                function.succs(block).iter().for_each(|edge| self.nodes[edge.to].preds += 1);
            }
        }
    }

    fn is_live(&self, function: &Function, block: Block) -> bool {
        self.nodes[block].preds > 0 || function[block].address.is_some() || self.nodes[block].forward.is_none()
    }

    fn form_chains(&mut self, function: &Function, flow: &Flow) {
        self.chains.clear();
        self.chains.extend((0..function.block_count()).map(Block::new));
        self.edges.clear();
        for (position, &block) in flow.loops.order().iter().enumerate() {
            self.nodes[block].heat = flow.frequency[block];
            if self.is_live(function, block) && final_jump(function, block).is_some() {
                let succs = function.succs(block);
                let weight = flow.frequency[block] * if succs.len() > 1 { CONDITIONAL_WEIGHT } else { 1.0 };
                self.edges.extend(succs.iter().map(|edge| {
                    let (lightness, skips) = (
                        !(weight * edge.probability.fraction()).to_bits(),
                        flow.loops.position(edge.to) != position + 1,
                    );
                    (u64::from(lightness) << 32 | (position as u64) << 1 | u64::from(skips), edge.to)
                }));
            }
        }
        self.edges.sort_unstable_by_key(|edge| edge.0);
        for &(rank, to) in &self.edges {
            let from = flow.loops.order()[rank as u32 as usize >> 1];
            let is_cooler = flow.frequency[to] < COLD && flow.frequency[from] >= 16.0 * COLD;
            if !is_cooler && self.nodes[from].next.is_none() && !self.nodes[to].has_previous && to != function.entry() {
                let first = find_root(&mut self.chains, from);
                if first != to {
                    (self.nodes[from].next, self.nodes[to].has_previous, self.chains[to]) = (Some(to), true, first);
                    self.nodes[first].heat = self.nodes[first].heat.max(self.nodes[to].heat);
                }
            }
        }
    }

    fn order_chains(&mut self, function: &mut Function, flow: &Flow) {
        self.order.clear();
        for least_heat in [COLD, 0.0] {
            for &block in flow.loops.order() {
                if self.nodes[block].placed || !self.is_live(function, block) {
                    continue;
                }
                let first = find_root(&mut self.chains, block);
                let mut member = Some(first).filter(|&first| self.nodes[first].heat >= least_heat);
                while let Some(block) = member {
                    self.order.push(block);
                    (self.nodes[block].placed, member) = (true, self.nodes[block].next);
                }
            }
        }
        self.order.extend(flow.loops.order().iter().filter(|&&block| !self.nodes[block].placed));
        // Unreachable blocks are kept, and so must be whatever they lead to.
        for &block in function.layout.clone().iter().filter(|&&block| !flow.cfg.is_reachable(block)) {
            function.retarget(block, |target| self.nodes[target].forward.unwrap_or(target));
            function.succs(block).iter().for_each(|edge| self.nodes[edge.to].preds += 1);
            self.nodes[block].preds += 1;
            self.order.push(block);
        }
        std::mem::swap(&mut function.layout, &mut self.order);
    }

    /// Replaces each jump that would remain with a copy of its target, if that is short.
    fn duplicate_tails(&mut self, function: &mut Function, flow: &Flow, remarks: &mut Remarks) -> u64 {
        let mut count = 0;
        for index in 0..function.layout.len() {
            let block = function.layout[index];
            let Some((jump, tail)) =
                final_jump(function, block).filter(|it| it.1 != block && function.succs(block).len() == 1)
            else {
                continue;
            };
            let Some(last) = function.last(tail).filter(|&last| function.is(last, Traits::BARRIER)) else { continue };
            let is_computed = !function.can_retarget(tail);
            let limit = match is_computed {
                _ if flow.frequency[block] < COLD && !function.is(last, Traits::RETURN) => continue,
                // Each copy has all the edges of the original, so their number is bounded too.
                true if (function.succs(tail).len() * self.nodes[tail].preds as usize) <= 1 << 16 => {
                    self.duplication.indirect_size
                }
                false if function.layout.get(index + 1) != Some(&tail) && !function.is(last, Traits::INDIRECT) => {
                    // A copy of one instruction is no longer than the jump.
                    let is_rare = flow.frequency[block] < RARE && !function.is(last, Traits::RETURN);
                    if is_rare {
                        usize::from(function.succs(tail).len() < 2).min(self.duplication.size)
                    } else {
                        self.duplication.size
                    }
                }
                _ => continue,
            };
            let is_code = |&inst: &Inst| !function.is(inst, Traits::META) && function[inst].opcode != function.isa.jump;
            // Inline assembly, or an instruction that we do not know, may define a label.
            let is_unknown = |inst: Inst| function[inst].opcode == UNKNOWN || function.is(inst, Traits::TEXT);
            let too_long =
                function.insts(tail).nth(4 * limit).is_some() || function.insts(tail).filter(is_code).count() > limit;
            let is_frame_point = function.frame.save_points.contains(&tail)
                || function.frame.restore_points.contains(&tail)
                || function.frame.restore_points.contains(&block);
            if too_long && remarks.are_wanted {
                let (tail, length) = (tail.index(), function.insts(tail).filter(is_code).count());
                remark!(
                    remarks,
                    Missed,
                    jump,
                    "bb.{tail} is too long to copy here: {length} instructions, and the limit is {limit}"
                );
            }
            if too_long
                || function.insts(tail).any(is_unknown)
                || (is_frame_point && !function.properties.contains(Properties::FRAME_LAID_OUT))
                || !only_jumps(function, block)
            {
                continue;
            }
            remark!(remarks, Done, block, "a copy of bb.{} replaces the jump to it", tail.index());
            function.remove(jump);
            let mut walk = function.walk(tail);
            while let Some(inst) = walk.next(function) {
                function.insert_clone(At::End(block), inst, |_| {});
            }
            *function.succs_mut(block) = function.succs(tail).into();
            function.succs(tail).iter().for_each(|edge| self.nodes[edge.to].preds += 1);
            self.nodes[tail].preds -= 1;
            count += 1;
        }
        count
    }
}
