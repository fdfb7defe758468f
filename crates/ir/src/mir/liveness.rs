//! Which physical register units hold a value that is still needed.

use super::{Access, Function, Inst, Properties};
use crate::graph::Cfg;
use crate::isa::{Traits, UnitSet};
use crate::{Block, IdVec};

impl Function {
    /// The block's live-in list as it stands, trusted or not.
    #[inline]
    pub fn live_in(&self, block: Block) -> &UnitSet {
        self.live_in.get(block).unwrap_or(&UnitSet::EMPTY)
    }

    #[inline]
    pub fn live_in_mut(&mut self, block: Block) -> &mut UnitSet {
        self.live_in.grow(self.block_count(), UnitSet::EMPTY);
        &mut self.live_in[block]
    }

    /// The units that may be needed after `block`. Where liveness is not tracked, that is all of them.
    /// MIR's lists leave out the return address, so it always counts as needed.
    #[inline]
    pub fn live_out(&self, block: Block) -> UnitSet {
        let mut live = self.listed_live_out(block);
        live.insert(self.isa.units(self.isa.return_address));
        live
    }

    /// The same by the lists alone.
    #[inline]
    pub fn listed_live_out(&self, block: Block) -> UnitSet {
        match self.succs(block) {
            [] => self.live_at_exit(),
            _ if !self.properties.contains(Properties::TRACKS_LIVENESS) => UnitSet::ALL,
            succs => succs.iter().fold(UnitSet::EMPTY, |live, edge| live | *self.live_in(edge.to)),
        }
    }

    /// Once there is an epilogue, the caller needs what it restores.
    fn live_at_exit(&self) -> UnitSet {
        if self.properties.contains(Properties::FRAME_LAID_OUT) { self.isa.callee_saved_units } else { UnitSet::EMPTY }
    }

    /// Turns the units live after an instruction into those live before it.
    #[inline]
    pub fn step_back(&self, inst: Inst, live: &mut UnitSet) {
        let mut read = UnitSet::EMPTY;
        self.accesses(inst, |access| match access {
            Access::Read(units) => read.insert(units),
            Access::Write(units) => live.remove(units),
            Access::Preserve(preserved) => *live = *live & *preserved,
            Access::Unknown => read = UnitSet::ALL,
        });
        *live |= read;
    }
}

/// Computes the live-in sets of a function from its code.
#[derive(Default)]
pub struct Liveness {
    /// For each block, the units that it does not overwrite.
    passes_through: IdVec<Block, UnitSet>,
    stale: IdVec<Block, bool>,
    worklist: Vec<Block>,
}

impl Liveness {
    pub fn recompute(&mut self, function: &mut Function, cfg: &Cfg) {
        let (count, has_epilogue) = (function.block_count(), function.properties.contains(Properties::FRAME_LAID_OUT));
        function.properties |= Properties::TRACKS_LIVENESS;
        function.live_in.reset(count, UnitSet::EMPTY);
        self.passes_through.grow(count, UnitSet::EMPTY);
        self.stale.reset(count, true);
        for &block in cfg.reverse_postorder().iter().rev() {
            let (mut needed, mut kept) = (UnitSet::EMPTY, UnitSet::ALL - function.isa.reserved);
            for inst in function.insts(block) {
                // Until there is an epilogue, nothing gives the return address back after a call.
                if !has_epilogue && function.is(inst, Traits::RETURN) {
                    kept.remove(function.isa.units(function.isa.return_address));
                }
                let before = kept;
                function.accesses(inst, |access| match access {
                    Access::Read(units) => needed.insert_those_in(units, &before),
                    Access::Write(units) => kept.remove(units),
                    Access::Preserve(preserved) => kept = kept & *preserved,
                    Access::Unknown => needed |= before,
                });
            }
            self.passes_through[block] = kept;
            self.update(function, cfg, block, needed);
        }
        let mut next = 0;
        while let Some(&block) = self.worklist.get(next) {
            self.update(function, cfg, block, UnitSet::EMPTY);
            next += 1;
        }
        self.worklist.clear();
    }

    #[inline]
    fn update(&mut self, function: &mut Function, cfg: &Cfg, block: Block, needed: UnitSet) {
        self.stale[block] = false;
        let live = needed | function.listed_live_out(block) & self.passes_through[block];
        if !(live - function.live_in[block]).is_empty() {
            function.live_in[block] |= live;
            for &pred in cfg.preds(block) {
                if !std::mem::replace(&mut self.stale[pred], true) {
                    self.worklist.push(pred);
                }
            }
        }
    }
}
