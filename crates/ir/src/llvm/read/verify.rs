//! The checks that need a whole body: dominance, phis against predecessors, and switch cases.
//!
//! Types are checked as each instruction is read.

use super::Cursor;
use crate::graph::Dominators;
use crate::llvm::{Body, Module, Op, Value, ValueKind};
use crate::{Block, Id, IdVec, Loc, Result, fail};

#[derive(Default)]
pub(super) struct Verifier {
    /// Uses that do not follow their definition within one block.
    uses: Vec<(Value, Block, Loc)>,
    dominators: Dominators,
    /// For each block, the last phi that listed it and the value that it gave.
    listed: IdVec<Block, Option<(Loc, Value)>>,
    cases: Vec<i64>,
}

impl Verifier {
    pub fn clear(&mut self) {
        self.uses.clear();
    }

    #[inline]
    pub(crate) fn note_use(&mut self, value: Value, block: Block, loc: Loc) {
        self.uses.push((value, block, loc));
    }

    pub fn verify(&mut self, module: &Module<'_>, body: &mut Body) -> Result<()> {
        let entry = Block::new(0);
        let (blocks, successors) = (&body.blocks, &body.successors);
        body.cfg.compute(blocks.len(), entry, |block| blocks[block].successors.of(successors), |edge| edge.block);
        if let Some(&pred) = body.cfg.preds(entry).first() {
            fail!(body.insts(pred).last().expect("a terminator").loc, "nothing may branch to the entry block");
        }
        self.dominators.compute(&body.cfg);
        for &(value, block, loc) in &self.uses {
            let ValueKind::Local(home) = body.value(value).kind else { continue };
            if body.cfg.is_reachable(block) && (home == block || !self.dominators.dominates(home, block)) {
                let name = Cursor::new(module.text, loc).name(1)?;
                fail!(loc, "the definition of `%{name}` does not dominate this use");
            }
        }
        self.listed.reset(body.block_count(), None);
        for &block in body.cfg.reverse_postorder() {
            let insts = body.insts(block);
            for inst in insts {
                let Op::Phi(incoming) = inst.op else { break };
                self.phi(body, block, inst.loc, incoming.of(&body.incoming))?;
            }
            if let [.., last] = insts
                && let Op::Switch { .. } = last.op
            {
                self.cases.clear();
                self.cases.extend(body.successors(block).iter().filter_map(|edge| body.as_int(edge.case?)));
                self.cases.sort_unstable();
                if let Some(pair) = self.cases.windows(2).find(|pair| pair[0] == pair[1]) {
                    fail!(last.loc, "this switch has two cases for {}", pair[0]);
                }
            }
        }
        Ok(())
    }

    fn phi(&mut self, body: &Body, block: Block, loc: Loc, incoming: &[(Value, Block)]) -> Result<()> {
        let mut reachable = 0;
        for &(value, pred) in incoming.iter().filter(|&&(_, pred)| body.cfg.is_reachable(pred)) {
            reachable += 1;
            let kind = body.value(value).kind;
            if matches!(kind, ValueKind::Local(home) if !self.dominators.dominates(home, pred)) {
                fail!(loc, "the definition of an input of this phi does not dominate the edge that it comes by");
            }
            if let Some((phi, other)) = self.listed[pred].replace((loc, value))
                && phi == loc
                && other != value
                && matches!(kind, ValueKind::Local(_) | ValueKind::Int(_) | ValueKind::Address(..))
                && (body.value(other).kind != kind || matches!(kind, ValueKind::Local(_)))
            {
                fail!(loc, "this phi has two different inputs for one block");
            }
        }
        let preds = body.cfg.preds(block);
        if preds.is_empty()
            || reachable != preds.len()
            || preds.iter().any(|&pred| self.listed[pred].is_none_or(|(phi, _)| phi != loc))
        {
            fail!(loc, "a phi must have one input for each edge into its block");
        }
        Ok(())
    }
}
