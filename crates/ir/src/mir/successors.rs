//! The edges of a machine function, and edits to them.

use super::{At, Function, Inst, Label, Operand, generic};
use crate::isa::Traits;
use crate::{Block, operands};

/// A fraction of 2^31, as in MIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probability(pub u32);

impl Probability {
    pub const ALWAYS: Self = Self(1 << 31);
    pub const EVEN: Self = Self(1 << 30);

    pub const fn ratio(part: u64, whole: u64) -> Self {
        match ((part as u128) << 31).checked_div(whole as u128) {
            Some(fraction) => Self(fraction as u32),
            None => Self::EVEN,
        }
    }

    #[inline]
    pub fn from_fraction(fraction: f32) -> Self {
        Self((fraction * Self::ALWAYS.0 as f32) as u32).min(Self::ALWAYS)
    }

    #[inline]
    pub const fn complement(self) -> Self {
        Self(Self::ALWAYS.0.saturating_sub(self.0))
    }

    #[inline]
    pub fn fraction(self) -> f32 {
        self.0 as f32 / Self::ALWAYS.0 as f32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub probability: Probability,
}

impl Function {
    /// A block's outgoing edges. No two lead to the same block.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Edge] {
        &self[block].succs
    }

    #[inline]
    pub fn succs_mut(&mut self, block: Block) -> &mut smallvec::SmallVec<[Edge; 2]> {
        self.cfg_version += 1;
        &mut self[block].succs
    }

    #[inline]
    pub fn add_edge(&mut self, from: Block, to: Block, probability: Probability) {
        self.succs_mut(from).push(Edge { to, probability });
    }

    /// The block that a direct branch goes to.
    #[inline]
    pub fn branch_target(&self, branch: Inst) -> Option<Block> {
        self.operands(branch).iter().rev().find_map(Operand::as_block)
    }

    pub fn set_branch_target(&mut self, branch: Inst, target: Block) {
        let operand = self.operands_mut(branch).iter_mut().find(|operand| operand.as_block().is_some());
        *operand.expect("a direct branch") = Operand::Block(target);
    }

    /// Ends `block` with an unconditional branch. The edge is the caller's business.
    pub fn append_jump(&mut self, block: Block, target: Block) -> Inst {
        let selected = self.properties.contains(super::Properties::SELECTED);
        self.insert(At::End(block), if selected { self.isa.jump } else { generic::G_BR }, &operands![target])
    }

    /// Whether control can run off the end of `block`.
    #[inline]
    pub fn falls_through(&self, block: Block) -> bool {
        !self.succs(block).is_empty() && self.last(block).is_none_or(|last| !self.is(last, Traits::BARRIER))
    }

    /// Whether `block` leaves the function by a return or a tail call.
    #[inline]
    pub fn returns(&self, block: Block) -> bool {
        self.last(block).is_some_and(|last| self.is(last, Traits::RETURN))
    }

    /// Whether the edges out of `block` can be redirected: not so for a jump to a computed address.
    pub fn can_retarget(&self, block: Block) -> bool {
        let computed = |last| self.is(last, Traits::INDIRECT) && self.jump_table_of(last).is_none();
        !self.last(block).is_some_and(|last| computed(last) || self[last].opcode == generic::UNKNOWN)
    }

    /// The entries of the jump table that a branch goes through, if it does.
    pub fn table_targets(&self, branch: Inst) -> &[Block] {
        self.jump_table_of(branch).map_or(&[], |table| &self.jump_tables[table])
    }

    fn jump_table_of(&self, branch: Inst) -> Option<super::JumpTable> {
        self.operands(branch).iter().find_map(|operand| match *operand {
            Operand::Address { label: Label::JumpTable(table), .. } => Some(table),
            _ => None,
        })
    }

    /// Sends each explicit branch out of `block` to `new(target)`, and its edge with it. Phis are left alone.
    pub fn retarget(&mut self, block: Block, new: impl Fn(Block) -> Block) {
        let mut walk = self.walk_back(block);
        while let Some(branch) = walk.prev(self).filter(|&inst| self.is(inst, Traits::TERMINATOR)) {
            if let Some(target) = self.branch_target(branch) {
                self.set_branch_target(branch, new(target));
            } else if let Some(table) = self.jump_table_of(branch) {
                self.jump_tables[table].iter_mut().for_each(|target| *target = new(*target));
            }
        }
        let succs = self.succs_mut(block);
        succs.iter_mut().for_each(|edge| edge.to = new(edge.to));
        merge_parallel_edges(succs);
    }

    /// A new block, last in the layout, that only jumps to `to`.
    pub fn trampoline(&mut self, to: Block) -> Block {
        let block = self.append_block();
        self.append_jump(block, to);
        self.add_edge(block, to, Probability::ALWAYS);
        block
    }

    /// Ends every block that falls through with a jump, so that the layout can change freely.
    pub fn make_fallthroughs_explicit(&mut self) {
        for index in 1..self.layout.len() {
            let (block, next) = (self.layout[index - 1], self.layout[index]);
            if self.falls_through(block) && self.succs(block).iter().any(|edge| edge.to == next) {
                self.append_jump(block, next);
            }
        }
    }

    /// Adds up the edges out of `block` that lead to the same place.
    pub fn merge_parallel_edges(&mut self, block: Block) {
        merge_parallel_edges(self.succs_mut(block));
    }
}

fn merge_parallel_edges(edges: &mut smallvec::SmallVec<[Edge; 2]>) {
    if edges.len() > 2 {
        edges.sort_unstable_by_key(|edge| edge.to);
    }
    edges.dedup_by(|edge, kept| {
        if edge.to == kept.to {
            kept.probability =
                Probability(kept.probability.0.saturating_add(edge.probability.0)).min(Probability::ALWAYS);
        }
        edge.to == kept.to
    });
}
