//! Going through a function's instructions, and the places between them.

use super::{Function, Inst};
use crate::Block;
use crate::isa::Traits;
use crate::mir::{VReg, generic};

/// A place for a new instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    Before(Inst),
    End(Block),
}

impl Function {
    #[inline]
    pub fn first(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first
    }

    #[inline]
    pub fn last(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next
    }

    #[inline]
    pub fn prev(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].prev
    }

    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> {
        let mut walk = self.walk(block);
        std::iter::from_fn(move || walk.next(self))
    }

    #[inline]
    pub fn insts_rev(&self, block: Block) -> impl Iterator<Item = Inst> {
        let mut walk = self.walk_back(block);
        std::iter::from_fn(move || walk.prev(self))
    }

    /// Those of all blocks, in the order of the layout.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        self.layout.iter().flat_map(|&block| self.insts(block))
    }

    /// Those before an instruction in its block, nearest first.
    #[inline]
    pub fn preceding(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.prev(inst), |&inst| self.prev(inst))
    }

    #[inline]
    pub fn following(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        std::iter::successors(self.next(inst), |&inst| self.next(inst))
    }

    /// Last to first.
    #[inline]
    pub fn terminators(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts_rev(block).take_while(|&inst| self.is(inst, Traits::TERMINATOR))
    }

    #[inline]
    pub fn walk_all(&self) -> WalkAll {
        WalkAll { within: Walk(None), next_block: 0 }
    }

    #[inline]
    pub fn walk(&self, block: Block) -> Walk {
        Walk(self.first(block))
    }

    #[inline]
    pub fn walk_back(&self, block: Block) -> Walk {
        Walk(self.last(block))
    }

    #[inline]
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts(block).take_while(|&inst| matches!(self[inst].opcode, generic::PHI | generic::G_PHI))
    }

    /// A phi's inputs, each with the predecessor that it comes from.
    #[inline]
    pub fn phi_inputs(&self, phi: Inst) -> impl Iterator<Item = (VReg, Block)> {
        self.operands(phi)[1..].chunks_exact(2).filter_map(|pair| Some((pair[0].as_vreg()?, pair[1].as_block()?)))
    }

    #[inline]
    fn before_or_end(&self, inst: Option<Inst>, block: Block) -> At {
        inst.map_or(At::End(block), At::Before)
    }

    #[inline]
    pub fn start_of(&self, block: Block) -> At {
        self.before_or_end(self.first(block), block)
    }

    #[inline]
    pub fn after(&self, inst: Inst) -> At {
        self.before_or_end(self.next(inst), self[inst].block)
    }

    #[inline]
    pub fn before_terminators(&self, block: Block) -> At {
        self.before_or_end(self.terminators(block).last(), block)
    }

    /// Just before an instruction, but not among the copies into a call's registers, which must stay together.
    pub fn before_arguments(&self, inst: Inst) -> At {
        let fills_register =
            |&copy: &Inst| self[copy].opcode == generic::COPY && self.operand(copy, 0).as_phys().is_some();
        At::Before(self.preceding(inst).take_while(fills_register).last().unwrap_or(inst))
    }

    #[inline]
    pub fn block_at(&self, at: At) -> Block {
        match at {
            At::Before(inst) => self[inst].block,
            At::End(block) => block,
        }
    }
}

/// A cursor over a block that does not borrow the function. The instruction it has just given may be edited or
/// removed, and what is inserted next to that one is not visited.
pub struct Walk(pub Option<Inst>);

impl Walk {
    #[inline]
    pub fn next(&mut self, function: &Function) -> Option<Inst> {
        let inst = self.0?;
        self.0 = function.next(inst);
        Some(inst)
    }

    #[inline]
    pub fn prev(&mut self, function: &Function) -> Option<Inst> {
        let inst = self.0?;
        self.0 = function.prev(inst);
        Some(inst)
    }
}

/// The same over each block of the layout in turn.
pub struct WalkAll {
    within: Walk,
    next_block: usize,
}

impl WalkAll {
    #[inline]
    pub fn next(&mut self, function: &Function) -> Option<Inst> {
        while self.within.0.is_none() {
            self.within = function.walk(*function.layout.get(self.next_block)?);
            self.next_block += 1;
        }
        self.within.next(function)
    }
}
