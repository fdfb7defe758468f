//! `regbankselect`: puts each value in the integer or the floating-point registers.
//!
//! Most instructions say which their result is. Loads, phis and selects do not. Those that exchange values form a
//! group, which is floating-point if a neighbour is. A copy is inserted wherever a user disagrees.

use minillc_ir::graph::find_root;
use minillc_ir::isa::{Bank, OperandKind, UnitSet};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, Llt, MemFlags, Operand, Properties, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{IdVec, Result};

pub struct BankSelector {
    int: Bank,
    float: Bank,
    native_bits: u32,
    /// Those of the floating-point bank, once a function has been seen.
    float_units: UnitSet,
    group: IdVec<VReg, VReg>,
    /// For each group, whether some neighbour is a float.
    is_drawn: IdVec<VReg, bool>,
    /// The instructions that ask for floating-point registers, and the phis and selects.
    seeds: Vec<Inst>,
    choices: Vec<Inst>,
}

impl BankSelector {
    /// `native_bits` is the width of an integer register.
    pub fn new(int: Bank, float: Bank, native_bits: u32) -> Self {
        Self {
            int,
            float,
            native_bits,
            float_units: UnitSet::EMPTY,
            group: IdVec::default(),
            is_drawn: IdVec::default(),
            seeds: Vec::new(),
            choices: Vec::new(),
        }
    }

    /// Whether no integer register holds a type.
    #[inline]
    fn is_too_wide(&self, ty: Llt) -> bool {
        ty.is_vector() || ty.bits() > self.native_bits
    }

    /// The bank that an operand must be in, whatever the others are in.
    fn required(&self, function: &Function, inst: Inst, index: usize) -> Option<Bank> {
        let (operands, data) = (function.operands(inst), &function[inst]);
        let own = &function[operands[index].as_vreg()?];
        match function.row(inst).operands.get(index) {
            _ if self.is_too_wide(own.ty) => Some(self.float),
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

    /// Whether an instruction asks for a floating-point register by itself.
    #[inline]
    fn mentions_floats(&self, function: &Function, inst: Inst) -> bool {
        let is_float = |reg| self.float_units.overlaps(function.isa.units(reg));
        match function[inst].opcode {
            COPY => function.operands(inst).iter().filter_map(|operand| operand.as_phys()).any(is_float),
            opcode => MENTIONS_FLOATS.get(opcode.index()) == Some(&true),
        }
    }

    /// Whether a register may go in either bank, as far as its definition is concerned.
    fn is_free(&self, function: &Function, reg: VReg) -> bool {
        function.def(reg).is_some_and(|def| {
            function.operands(def)[0].as_vreg() == Some(reg) && self.required(function, def, 0).is_none()
        })
    }

    /// Moves to the floating-point bank what the `seeds` define there, and the groups that they draw there.
    fn choose(&mut self, function: &mut Function) {
        self.group.clear();
        self.group.extend(function.vregs().ids());
        self.is_drawn.reset(self.group.len(), false);
        for &inst in &self.seeds {
            for index in 0..function.operands(inst).len() {
                if let Some(reg) = function.operands(inst)[index]
                    .as_vreg()
                    .filter(|_| self.required(function, inst, index) == Some(self.float))
                {
                    self.is_drawn[reg] |= function.def(reg) == Some(inst) || self.is_free(function, reg);
                }
            }
        }
        for &inst in &self.choices {
            let result = function.operands(inst)[0].vreg();
            for index in (1..function.operands(inst).len())
                .filter(|&index| !function[result].ty.is_pointer() && follows_result(function, inst, index).is_some())
            {
                let Some(input) = function.operands(inst)[index].as_vreg() else { continue };
                let (root, other) = (find_root(&mut self.group, result), find_root(&mut self.group, input));
                self.is_drawn[root] |= self.is_drawn[other];
                if self.is_free(function, input) {
                    self.group[other] = root;
                }
            }
        }
        for reg in function.vregs().ids() {
            if self.is_drawn[find_root(&mut self.group, reg)] {
                function[reg].bank = Some(self.float);
            }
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
        if self.float_units.is_empty() {
            let classes = function.isa.classes.iter().filter(|class| class.bank == self.float);
            self.float_units = classes.flat_map(|class| class.members()).map(|reg| function.isa.units(reg)).collect();
        }
        for data in function.vregs_mut() {
            data.bank = data.bank.or(Some(if self.is_too_wide(data.ty) { self.float } else { self.int }));
        }
        let (mut seeds, mut choices) = (std::mem::take(&mut self.seeds), std::mem::take(&mut self.choices));
        seeds.clear();
        choices.clear();
        function.all_insts().for_each(|inst| {
            if matches!(function[inst].opcode, G_PHI | G_SELECT) {
                choices.push(inst);
            } else if self.mentions_floats(function, inst) {
                seeds.push(inst);
            }
        });
        (self.seeds, self.choices) = (seeds, choices);
        if !self.seeds.is_empty() {
            self.choose(function);
            let mut walk = function.walk_all();
            while let Some(inst) = walk.next(function) {
                let is_float =
                    |operand: &Operand| operand.as_vreg().is_some_and(|reg| function[reg].bank == Some(self.float));
                if function[inst].opcode != COPY
                    && (self.mentions_floats(function, inst) || function.operands(inst).iter().any(is_float))
                {
                    context.stats.add("copies between banks", self.repair(function, inst));
                }
            }
        }
        function.properties |= Properties::BANKS_SELECTED;
        Ok(())
    }
}
