//! Branches and phis.

use minillc_ir::graph::Cfg;
use minillc_ir::llvm::{Op, Successor, Value};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Operand, Probability, VReg, def};
use minillc_ir::pass::OptLevel;
use minillc_ir::{Block, operands};

use super::values::Mapped;
use super::{BlockInfo, Translation};

/// How deep in `and` and `or` a condition is taken apart.
const MAX_SPLIT_DEPTH: u32 = 4;

impl Translation<'_> {
    /// The machine block being filled.
    #[inline]
    pub fn current(&self) -> Block {
        self.builder.function.block_at(self.builder.at)
    }

    /// Another machine block for the current IR block. It joins the layout when it is started.
    pub fn extra_block(&mut self) -> Block {
        let cold = self.tables.blocks[self.block].cold;
        self.tables.blocks.push(BlockInfo { origin: self.block, entered: false, cold, unweighted: false });
        self.builder.function.new_block()
    }

    #[inline]
    pub fn add_edge(&mut self, to: Block, probability: Probability) {
        self.builder.function.add_edge(self.current(), to, probability);
        self.tables.blocks[to].entered = true;
    }

    #[inline]
    pub fn jump(&mut self, to: Block) {
        self.builder.function.insert_known(self.builder.at, G_BR, operands![to]);
        self.add_edge(to, Probability::ALWAYS);
    }

    /// Ends the block with a two-way branch. Without a probability for `if_true`, one is guessed later.
    #[inline]
    pub fn branch_on(&mut self, condition: VReg, if_true: Block, if_false: Block, probability: Option<Probability>) {
        if if_true == if_false {
            return self.jump(if_true);
        }
        let block = self.current();
        self.tables.blocks[block].unweighted = probability.is_none();
        self.builder.function.insert_known(self.builder.at, G_BRCOND, operands![condition, if_true]);
        self.builder.function.insert_known(self.builder.at, G_BR, operands![if_false]);
        let probability = probability.unwrap_or(Probability::EVEN);
        self.add_edge(if_true, probability);
        self.add_edge(if_false, probability.complement());
    }

    pub fn branch(&mut self, condition: Value, successors: &[Successor], weighted: bool) {
        let [if_true, if_false] = [successors[0], successors[1]];
        let weights = [if_true, if_false].map(|successor| u64::from(successor.weight).max(1));
        let probability = weighted.then(|| Probability::ratio(weights[0], weights[0] + weights[1]));
        if let Some(constant) = self.body.as_int(condition) {
            // The other way may still be reached from a later block. If not, it is deleted in the end.
            successors.iter().for_each(|successor| self.tables.blocks[successor.block].entered = true);
            return self.jump(if constant == 0 { if_false } else { if_true }.block);
        }
        let condition = self.reg(condition);
        // On a GPU, a branch costs more than a condition does.
        let depth = if self.options.level == OptLevel::O0 || self.target.gpu().is_some() { 0 } else { MAX_SPLIT_DEPTH };
        self.short_circuit(condition, if_true.block, if_false.block, probability, depth);
    }

    /// Branches on each side of an `and` or an `or` in turn, which is shorter than computing both and then the result.
    fn short_circuit(
        &mut self,
        condition: VReg,
        if_true: Block,
        if_false: Block,
        probability: Option<Probability>,
        depth: u32,
    ) {
        let function = &*self.builder.function;
        let is_local = |&inst: &Inst| depth > 0 && self.tables.blocks[function[inst].block()].origin == self.block;
        let Some(inst) = function.def(condition).filter(is_local) else {
            return self.branch_on(condition, if_true, if_false, probability);
        };
        match (function[inst].opcode, function.operands(inst)) {
            (G_XOR, &[_, inner, ones]) if self.builder.as_constant(ones.vreg()) == Some(1) => {
                self.short_circuit(
                    inner.vreg(),
                    if_false,
                    if_true,
                    probability.map(Probability::complement),
                    depth - 1,
                );
            }
            (opcode @ (G_AND | G_OR), &[_, left, right]) => {
                // Each side gets half of the chance that it decides the whole.
                let is_and = opcode == G_AND;
                let for_true = |chance: f32| Probability::from_fraction(if is_and { 1.0 - chance } else { chance });
                let half = probability.map(|it| if is_and { it.complement() } else { it }.fraction() / 2.0);
                let second = self.extra_block();
                let (first_true, first_false) = if is_and { (second, if_false) } else { (if_true, second) };
                self.short_circuit(left.vreg(), first_true, first_false, half.map(for_true), depth - 1);
                self.start_block(second);
                self.short_circuit(
                    right.vreg(),
                    if_true,
                    if_false,
                    half.map(|half| for_true(half / (1.0 - half))),
                    depth - 1,
                );
            }
            _ => self.branch_on(condition, if_true, if_false, probability),
        }
    }

    pub fn indirect_jump(&mut self, address: Value, successors: &[Successor]) {
        for &Successor { block, .. } in successors {
            // No address leads to a block whose own is never taken, but a later block may.
            self.tables.blocks[block].entered = true;
            if self.builder.function[block].address.is_some() {
                self.add_edge(block, Probability::ratio(1, successors.len() as u64));
            }
        }
        let (block, address) = (self.current(), self.reg(address));
        if !self.builder.function.succs(block).is_empty() {
            self.builder.emit(G_BRINDIRECT, &operands![address]);
        }
        self.builder.function.merge_parallel_edges(block);
        // These edges cannot be split later. Where only this jump needs a block's address, they can be split now.
        let body = self.body;
        let is_computed =
            |pred: Block| matches!(body.insts(pred), [.., last] if matches!(last.op, Op::IndirectJump(_)));
        for index in 0..self.builder.function.succs(block).len() {
            let target = self.builder.function.succs(block)[index].to;
            let mut others = self.body.cfg.preds(target).iter().filter(|&&pred| pred != self.block).peekable();
            if others.peek().is_some() && !others.any(|&pred| is_computed(pred)) {
                let landing = self.extra_block();
                let function = &mut *self.builder.function;
                (function[landing].address, function.succs_mut(block)[index].to) =
                    (function[target].address.take(), landing);
                self.start_block(landing);
                self.jump(target);
            }
        }
    }

    pub fn phis(&mut self, cfg: &Cfg) {
        let (body, mut operands) = (self.body, Vec::new());
        self.tables.incoming.reset(body.block_count(), None);
        for &block in body.cfg.reverse_postorder().iter().filter(|&&block| cfg.is_reachable(block)) {
            let mut last_phi = None;
            for inst in body.insts(block) {
                let (Op::Phi(incoming), Some(result)) = (inst.op, inst.result) else { break };
                self.builder.function.loc = inst.loc;
                for &(value, pred) in incoming.of(&body.incoming) {
                    self.tables.incoming[pred] = Some(value);
                }
                for (leaf, reg) in self.regs(result).into_iter().enumerate() {
                    operands.clear();
                    operands.push(def(reg));
                    for &pred in cfg.preds(block) {
                        operands.extend([self.phi_input(pred, leaf).into(), Operand::Block(pred)]);
                    }
                    let function = &mut *self.builder.function;
                    let at = last_phi.map_or(function.start_of(block), |phi| function.after(phi));
                    last_phi = Some(function.insert(at, G_PHI, &operands));
                }
            }
        }
    }

    #[inline]
    fn phi_input(&mut self, pred: Block, leaf: usize) -> VReg {
        let value = self.tables.incoming[self.tables.blocks[pred].origin].expect("a phi has an input for each edge");
        match self.tables.values[value] {
            Mapped::One(reg) => reg,
            Mapped::Many(members) => members.of(&self.tables.members)[leaf],
            Mapped::NotYet => {
                self.builder.at = self.builder.function.before_terminators(pred);
                self.regs(value)[leaf]
            }
        }
    }
}
