//! `machinelicm`: places constants, addresses and what is computed from them alone by block frequency.
//!
//! Selection builds each such value right at its use. This pass moves it to the coldest block above the loops around
//! it, and shares it with an equal one that is already there. The IR's own invariants were hoisted by the optimiser.
//! Hoisting too much does no harm: where registers run short, the allocator recomputes the value at its uses.

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{Function, Inst, MemFlags, Opcode, Operand, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, HashMap, Id, IdVec, Result, remark};

/// A cheap value serves again within so many instructions, if no call lies between.
const NEAR: u32 = 40;

type Key = (Opcode, [Operand; 3]);

#[derive(Default)]
pub struct Hoisting {
    /// Each with the time at which it was last asked for.
    available: HashMap<Key, (VReg, u32)>,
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
        let phis = flow.loops.order().iter().flat_map(|&block| function.phis(block));
        phis.flat_map(|phi| function.phi_inputs(phi)).for_each(|(input, _)| self.feeds_phi[input] = true);
        let (mut hoisted, mut shared, mut clock) = (0, 0, 0u32);
        for &block in flow.loops.order() {
            let (mut walk, mut coldest) = (function.walk(block), None);
            while let Some(inst) = walk.next(function) {
                clock += if function.is(inst, Traits::CALL) { NEAR } else { 1 };
                let Some(key) = self.key(function, inst) else { continue };
                let (result, is_cheap) = (function.operands(inst)[0].vreg(), !function.is(inst, Traits::PSEUDO));
                let home_of = |reg: VReg| function.def(reg).map_or(block, |def| function[def].block());
                let target = *coldest.get_or_insert_with(|| flow.coldest_dominator(block, |_| true));
                let ready = key
                    .1
                    .iter()
                    .filter_map(Operand::as_vreg)
                    .all(|input| flow.dominators.dominates(home_of(input), target));
                // The allocator turns a cheap input of a phi into the phi's own move.
                let is_move = is_cheap && self.feeds_phi[result];
                let target = if ready && !is_move { target } else { block };
                let (equal, used) = self.available.entry(key).or_insert((result, clock));
                let is_near =
                    clock - std::mem::replace(used, clock) < NEAR && self.feeds_phi[*equal] == self.feeds_phi[result];
                // A cheap value is not worth a register through code that does not use it.
                let serves = |home: Block| {
                    (home == target && !is_move)
                        || ((!is_cheap || is_near)
                            && flow.dominators.dominates(home, block)
                            && flow.frequency[home] <= 4.0 * flow.frequency[block])
                };
                if *equal != result && serves(home_of(*equal)) {
                    function.replace(inst, COPY, &[def(result), (*equal).into()]);
                    shared += 1;
                } else if !is_move || *equal == result || self.feeds_phi[*equal] {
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
                self.invariant[result] = (!is_move).then_some(*equal);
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
