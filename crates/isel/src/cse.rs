//! `machine-cse`: computes a generic value only once in a block.
//!
//! Optimised IR has few repeats, but splitting values and addresses into words makes new ones.

use std::collections::hash_map::Entry;

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::G_PHI;
use minillc_ir::mir::{Function, Inst, Llt, Opcode, Operand, VReg};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{HashMap, IdVec, Result};
use smallvec::SmallVec;

/// An opcode, the type of its first result, and its inputs.
type Computation = (Opcode, Llt, SmallVec<[Operand; 3]>);

#[derive(Default)]
pub struct CommonSubexpressions {
    computed: HashMap<Computation, Inst>,
    /// For each result of a repeat, that of the first instruction.
    earlier: IdVec<VReg, Option<VReg>>,
}

impl Pass for CommonSubexpressions {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (blocks, before) = (context.analyses.flow(function).cfg.reverse_postorder(), function.inst_count());
        self.earlier.reset(function.vregs().len(), None);
        let mut phis = Vec::new();
        for &block in blocks {
            // Clearing a table takes as long as it has ever been large.
            self.computed.clear();
            self.computed.shrink_to(256);
            let mut walk = function.walk(block);
            while let Some(inst) = walk.next(function) {
                if function[inst].opcode == G_PHI { phis.push(inst) } else { self.visit(function, inst) }
            }
        }
        phis.into_iter().for_each(|phi| self.use_earlier(function, phi));
        context.stats.add("repeats removed", (before - function.inst_count()) as u64);
        Ok(())
    }
}

impl CommonSubexpressions {
    fn use_earlier(&self, function: &mut Function, inst: Inst) {
        for index in 0..function.operands(inst).len() {
            if let Some(earlier) = function.operands(inst)[index].as_vreg().and_then(|reg| self.earlier[reg]) {
                function.set_reg(inst, index, earlier);
            }
        }
    }

    fn visit(&mut self, function: &mut Function, inst: Inst) {
        self.use_earlier(function, inst);
        let operands = function.operands(inst);
        let defs = operands.iter().take_while(|it| it.is_def()).count();
        let is_impure = function.is(inst, Traits::LOAD | Traits::STORE | Traits::EFFECTS);
        if defs == 0 || is_impure || !function.is(inst, Traits::GENERIC) {
            return;
        }
        match self.computed.entry((function[inst].opcode, function[operands[0].vreg()].ty, operands[defs..].into())) {
            Entry::Vacant(entry) => _ = entry.insert(inst),
            Entry::Occupied(first) => {
                for (own, first) in operands[..defs].iter().zip(function.operands(*first.get())) {
                    self.earlier[own.vreg()] = Some(first.vreg());
                }
                function.remove(inst);
            }
        }
    }
}
