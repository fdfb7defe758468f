//! `regbankselect`: puts each value in the integer or the floating-point registers.
//!
//! Most instructions say which their result is. Loads, phis and selects do not. Those that exchange values form a
//! group, and each group goes where most of its neighbours are. A copy is inserted wherever a user disagrees.

use minillc_ir::graph::find_root;
use minillc_ir::isa::{Bank, OperandKind};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, MemFlags, Properties, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{IdVec, Result};

use crate::Lowering;

pub struct BankSelector {
    int: Bank,
    float: Bank,
    group: IdVec<VReg, VReg>,
    /// For each group, how many more of its neighbours are floats than integers.
    votes: IdVec<VReg, i32>,
}

impl BankSelector {
    pub fn new(target: &dyn Lowering) -> Self {
        let (int, float) = target.banks();
        Self { int, float, group: IdVec::default(), votes: IdVec::default() }
    }

    /// The bank that an operand must be in, whatever the others are in.
    fn required(&self, function: &Function, inst: Inst, index: usize) -> Option<Bank> {
        let (operands, data) = (function.operands(inst), &function[inst]);
        let own = &function[operands[index].as_vreg()?];
        match function.row(inst).operands.get(index) {
            _ if own.ty.is_vector() => Some(self.float),
            Some(OperandKind::Int) => Some(self.int),
            Some(OperandKind::Float) => Some(self.float),
            Some(&OperandKind::Reg(class)) => Some(function.isa.class(class).bank),
            _ if own.ty.is_pointer() || (data.opcode == G_STORE && u32::from(data.mem.bytes) < own.ty.bytes()) => {
                Some(self.int)
            }
            _ if data.mem.flags.contains(MemFlags::ORDERED) => Some(self.int),
            _ if data.opcode == COPY => {
                Some(function.isa.class(function.isa.class_of(operands[1 - index].as_phys()?)?).bank)
            }
            _ => None,
        }
    }

    fn mentions_floats(&self, function: &Function) -> bool {
        let is_float =
            |reg| function.isa.class_of(reg).is_some_and(|class| function.isa.class(class).bank == self.float);
        function.layout.iter().flat_map(|&block| function.insts(block)).any(|inst| match function[inst].opcode {
            COPY => function.operands(inst).iter().filter_map(|operand| operand.as_phys()).any(is_float),
            opcode => MENTIONS_FLOATS.get(opcode.index()) == Some(&true),
        })
    }

    fn choose(&mut self, function: &mut Function) {
        let insts = || function.layout.iter().flat_map(|&block| function.insts(block));
        let banks: IdVec<VReg, Option<Bank>> = function
            .vregs()
            .entries()
            .map(|(reg, data)| {
                let def = function.def(reg).filter(|&def| function.operands(def)[0].as_vreg() == Some(reg));
                data.bank.or(def.map_or(Some(self.int), |def| self.required(function, def, 0)))
            })
            .collect();
        self.group = function.vregs().ids().collect();
        self.votes.reset(banks.len(), 0);
        for inst in insts() {
            for (index, operand) in function.operands(inst).iter().enumerate() {
                let Some(reg) = operand.as_vreg() else { continue };
                let partner = follows_result(function, inst, index);
                let (free, other) = match (banks[reg], partner.map(|result| (result, banks[result]))) {
                    (None, Some((result, None))) => {
                        let (root, other) = (find_root(&mut self.group, result), find_root(&mut self.group, reg));
                        if root != other {
                            (self.group[other], self.votes[root]) = (root, self.votes[root] + self.votes[other]);
                        }
                        continue;
                    }
                    (None, Some((_, bank))) => (reg, bank),
                    (None, None) => (reg, self.required(function, inst, index)),
                    (bank, Some((result, None))) => (result, bank),
                    _ => continue,
                };
                let root = find_root(&mut self.group, free);
                self.votes[root] += other.map_or(0, |bank| if bank == self.float { 1 } else { -1 });
            }
        }
        for (reg, bank) in banks.entries() {
            let root = find_root(&mut self.group, reg);
            function[reg].bank = bank.or(Some(if self.votes[root] > 0 { self.float } else { self.int }));
        }
    }

    fn repair(&self, function: &mut Function, inst: Inst) -> u64 {
        let mut copies = 0;
        for index in function.row(inst).defs.into()..function.operands(inst).len() {
            let Some(reg) = function.operands(inst)[index].as_vreg() else { continue };
            let wanted = follows_result(function, inst, index)
                .map_or(self.required(function, inst, index), |result| function[result].bank);
            if wanted.is_some() && wanted != function[reg].bank {
                let pred = function
                    .operands(inst)
                    .get(index + 1)
                    .and_then(|next| next.as_block())
                    .filter(|_| function[inst].opcode == G_PHI);
                let (at, moved) =
                    (pred.map_or(At::Before(inst), |pred| function.before_terminators(pred)), function.clone_vreg(reg));
                (function[moved].bank, function.loc) = (wanted, function[inst].loc);
                function.insert(at, COPY, &[def(moved), reg.into()]);
                function.set_reg(inst, index, moved);
                copies += 1;
            }
        }
        copies
    }
}

/// For each generic opcode, whether it has a floating-point operand.
static MENTIONS_FLOATS: [bool; ROWS.len()] = {
    let (mut table, mut opcode) = ([false; ROWS.len()], 0);
    while opcode < ROWS.len() {
        table[opcode] = matches!(
            ROWS[opcode].operands,
            [OperandKind::Float, ..] | [.., OperandKind::Float] | [_, OperandKind::Float, _]
        );
        opcode += 1;
    }
    table
};

/// The result of a phi or a select, if operand `index` is one of the values that it chooses from.
fn follows_result(function: &Function, inst: Inst, index: usize) -> Option<VReg> {
    matches!((function[inst].opcode, index), (G_PHI, 1..) | (G_SELECT, 2..)).then(|| function.operands(inst)[0].vreg())
}

impl Pass for BankSelector {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        if self.mentions_floats(function) {
            self.choose(function);
            for index in 0..function.layout.len() {
                let mut walk = function.walk(function.layout[index]);
                while let Some(inst) = walk.next(function) {
                    context.stats.add("copies between banks", self.repair(function, inst));
                }
            }
        } else {
            function
                .vregs_mut()
                .iter_mut()
                .for_each(|data| data.bank = Some(if data.ty.is_vector() { self.float } else { self.int }));
        }
        function.properties |= Properties::BANKS_SELECTED;
        Ok(())
    }
}
