//! `machinelicm`: places constants, addresses and what is computed from them alone by block frequency.
//!
//! Selection builds each such value right at its use. This pass moves it to the coldest block above the loops around
//! it, and shares it with an equal one that is already there. The IR's own invariants were hoisted by the optimiser.
//! Hoisting too much does no harm: where registers run short, the allocator recomputes the value at its uses.

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{Flow, Function, Inst, MemFlags, Opcode, Operand, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, HashMap, Id, IdVec, Result, remark};

type Key = (Opcode, [Operand; 3]);

#[derive(Default)]
pub struct Hoisting {
    available: HashMap<Key, VReg>,
    /// For each value that depends on nothing but constants, the register that it is shared in.
    invariant: IdVec<VReg, Option<VReg>>,
    feeds_phi: IdVec<VReg, bool>,
}

impl Pass for Hoisting {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let flow = context.analyses.with_dominators(function);
        if self.available.capacity() > 4 * function.inst_capacity() {
            self.available = HashMap::default();
        }
        self.available.clear();
        self.invariant.reset(function.vregs().len(), None);
        self.feeds_phi.reset(function.vregs().len(), false);
        for phi in flow.loops.order().iter().flat_map(|&block| function.phis(block)) {
            function.phi_inputs(phi).for_each(|(input, _)| self.feeds_phi[input] = true);
        }
        let (mut hoisted, mut shared) = (0, 0);
        for &block in flow.loops.order() {
            let (mut walk, mut coldest) = (function.walk(block), None);
            while let Some(inst) = walk.next(function) {
                let Some(key) = self.key(function, inst) else { continue };
                let (result, is_cheap) = (function.operands(inst)[0].vreg(), !function.is(inst, Traits::PSEUDO));
                // The allocator turns this into the phi's own move.
                if is_cheap && self.feeds_phi[result] {
                    continue;
                }
                let home_of = |reg: VReg| function.def(reg).map_or(block, |def| function[def].block());
                let target = *coldest.get_or_insert_with(|| coldest_dominator(flow, block));
                let ready = key
                    .1
                    .iter()
                    .filter_map(Operand::as_vreg)
                    .all(|input| flow.dominators.dominates(home_of(input), target));
                let target = if ready { target } else { block };
                // A cheap value is not worth a register through code that does not use it.
                let serves = |home: Block| {
                    home == target
                        || (!is_cheap
                            && flow.dominators.dominates(home, block)
                            && flow.frequency[home] <= 4.0 * flow.frequency[block])
                };
                let equal = self.available.entry(key).or_insert(result);
                if *equal != result && serves(home_of(*equal)) {
                    function.replace(inst, COPY, &[def(result), (*equal).into()]);
                    shared += 1;
                } else {
                    *equal = result;
                    if target != block {
                        for (index, input) in
                            key.1.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_vreg()?)))
                        {
                            function.set_reg(inst, index + 1, input);
                        }
                        remark!(
                            context.remarks,
                            Done,
                            inst,
                            "a constant value moves out of its loop, to bb.{}",
                            target.index()
                        );
                        function.move_to(inst, function.before_terminators(target));
                        hoisted += 1;
                    }
                }
                self.invariant[result] = Some(*equal);
            }
        }
        context.stats.add("values hoisted out of loops", hoisted);
        context.stats.add("values shared", shared);
        Ok(())
    }
}

impl Hoisting {
    /// What an instruction computes, if that is the same wherever it stands.
    #[inline]
    fn key(&self, function: &Function, inst: Inst) -> Option<Key> {
        let is_constant_load = function[inst].mem.flags.contains(MemFlags::INVARIANT);
        if !is_constant_load && (!function.is_rematerializable(inst) || function.is(inst, Traits::META)) {
            return None;
        }
        let (mut inputs, [result, operands @ ..]) = ([Operand::Imm(0); 3], function.operands(inst)) else {
            return None;
        };
        for (input, operand) in inputs.get_mut(..operands.len())?.iter_mut().zip(operands) {
            *input = operand.as_vreg().map_or(Some(*operand), |reg| self.invariant[reg].map(Operand::from))?;
        }
        result.as_vreg().map(|_| (function[inst].opcode, inputs))
    }
}

/// `block`, or the block just above one of the loops around it: whichever runs least often.
fn coldest_dominator(flow: &Flow, block: Block) -> Block {
    let loops = std::iter::successors(flow.loops.innermost(block), |&inner| flow.loops.all()[inner].parent);
    let above = loops.take(8).filter_map(|inner| flow.dominators.idom(flow.loops.all()[inner].header));
    let candidates = above.filter(|&candidate| flow.dominators.dominates(candidate, block));
    candidates.fold(
        block,
        |best, candidate| if 1.5 * flow.frequency[candidate] < flow.frequency[best] { candidate } else { best },
    )
}
