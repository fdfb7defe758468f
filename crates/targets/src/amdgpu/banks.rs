//! `regbankselect`: puts each value in the scalar registers, in the vector registers, or in a mask of lanes.
//!
//! `uniformity` decides. Where a user wants another bank, a scalar is copied, a mask becomes 0 or 1 by a `G_SELECT`,
//! and a number becomes a mask by a `G_TRUNC`. A `G_ZEXT` makes a scalar of a mask that is the same in all active lanes.

use minillc_ir::isa::{Bank, OperandKind, Traits};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Flow, Function, Inst, Llt, Mem, MemFlags, Opcode, Operand, Properties, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Align, Block, IdVec, Result, refuse};
use smallvec::SmallVec;

use super::instructions::op::{SI_ADDRESS, V_READFIRSTLANE_B32};
use super::object::GOT_LOW;
use super::processor::has;
use super::registers::{LANES, SCALAR, VECTOR};
use super::space;
use super::uniformity::{Nature, Uniformity, inputs};

#[derive(Default)]
pub struct Banks {
    uniformity: Uniformity,
    /// For each value and bank, the last conversion that was made.
    converted: IdVec<VReg, [Option<VReg>; 3]>,
    /// For each value that leaves a loop, the copy that lanes keep as they leave.
    kept: IdVec<VReg, Option<VReg>>,
}

impl Pass for Banks {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (flow, data) = (context.analyses.flow(function), &context.module.symbols[function.symbol]);
        self.uniformity.compute(function, flow.loops.order(), data.convention);
        let diverges = self.uniformity.stations.stops.iter().any(|stop| stop.is_divergent);
        if diverges && flow.loops.all().iter().any(|inner| inner.has_side_entry) {
            refuse!(data.loc, "a divergent branch in a function with a loop that has two entries");
        }
        for (data, &nature) in function.vregs_mut().iter_mut().zip(self.uniformity.natures.iter()) {
            if nature.contains(Nature::VECTOR | Nature::BOOLEAN) {
                (data.bank, data.ty) = (Some(LANES), Llt::S1);
            } else {
                data.bank = Some(if nature.contains(Nature::VECTOR) { VECTOR } else { SCALAR });
            }
        }
        self.converted.reset(function.vregs().len(), [None; 3]);
        self.kept.reset(function.vregs().len(), None);
        let before = function.inst_count();
        let insts: Vec<_> = flow.loops.order().iter().flat_map(|&block| function.insts(block)).collect();
        for inst in insts {
            function.loc = function[inst].loc;
            check_memory(function, inst, data.convention.is_entry() && data.kernel.is_none())?;
            for (index, reg, user) in inputs(function, inst).collect::<SmallVec<[_; 4]>>() {
                let converted = self.input(function, context.module, flow, (inst, index), reg, user);
                function.set_reg(inst, index, converted);
            }
        }
        context.stats.add("conversions between banks", (function.inst_count() - before) as u64);
        function.properties |= Properties::BANKS_SELECTED;
        Ok(())
    }
}

fn check_memory(function: &Function, inst: Inst, is_shader: bool) -> Result<()> {
    let (row, mem, loc) = (function.row(inst), function[inst].mem, function[inst].loc);
    let uses_memory = row.is(Traits::LOAD | Traits::STORE) || matches!(function[inst].opcode, G_FENCE | G_FRAME_INDEX);
    if (uses_memory || row.is(Traits::CALL)) && (is_shader || !function.features.has(has::MEMORY)) {
        refuse!(loc, "memory or a call in a shader, or on this processor");
    } else if row.is(Traits::LOAD | Traits::STORE) && matches!(mem.space(), 2 | 6..) {
        refuse!(loc, "an address space other than 0, 1, 3, 4 and 5");
    } else if row.is(Traits::STORE) && mem.space() == space::CONSTANT {
        refuse!(loc, "a store to the constant address space");
    } else if row.is(Traits::EFFECTS) && row.is(Traits::STORE) && (mem.bytes < 4 || mem.space() == space::PRIVATE) {
        refuse!(loc, "an atomic change to private memory, or to less than 4 bytes");
    }
    Ok(())
}

/// The bank that an instruction wants an input in, if it cares.
fn wanted(function: &Function, inst: Inst, index: usize) -> Option<Bank> {
    let (row, first) = (function.row(inst), function.operands(inst)[0]);
    let result = first.as_vreg().and_then(|reg| function[reg].bank);
    match (function[inst].opcode, row.operands.get(index)) {
        (COPY, _) if first.as_phys().is_some() => Some(if function.is_scalar(&first) { SCALAR } else { VECTOR }),
        (G_SELECT, _) if index == 1 && result == Some(VECTOR) => Some(LANES),
        (G_ICMP | G_FCMP, _) if result == Some(LANES) => Some(VECTOR),
        (_, Some(&(OperandKind::Reg(class) | OperandKind::Source(class)))) => Some(function.isa.class(class).bank),
        _ if row.is(Traits::STORE) => Some(VECTOR),
        _ => result.filter(|_| row.defs > 0),
    }
}

fn insert(function: &mut Function, at: At, opcode: Opcode, (bank, ty): (Bank, Llt), inputs: &[Operand]) -> VReg {
    let result = function.new_vreg(ty);
    function[result].bank = Some(bank);
    function.insert(at, opcode, &[&[def(result)], inputs].concat());
    result
}

impl Banks {
    fn input(
        &mut self,
        function: &mut Function,
        module: &minillc_ir::llvm::Module<'_>,
        flow: &Flow,
        (inst, index): (Inst, usize),
        mut reg: VReg,
        user: Block,
    ) -> VReg {
        let (opcode, mut is_divergent) =
            (function[inst].opcode, self.uniformity.natures[reg].contains(Nature::DIVERGENT));
        let at = if opcode == G_PHI { function.before_terminators(user) } else { function.before_arguments(inst) };
        if self.uniformity.is_out_of_step(function, reg, user) {
            (reg, is_divergent) = (self.keep(function, reg), true);
        } else if let Some(leaf) = function.def_by(reg, G_GLOBAL_VALUE) {
            let at = if flow.loops.innermost(user).is_some() { At::Before(leaf) } else { at };
            reg = self.once(function, reg, SCALAR, at, |function| address(function, module, leaf, at));
        }
        if opcode == G_BRCOND && function[reg].bank != Some(SCALAR) {
            let lanes = self.convert(function, reg, LANES, at);
            return if is_divergent {
                lanes
            } else {
                insert(function, at, G_ZEXT, (SCALAR, Llt::S32), &[lanes.into()])
            };
        }
        match wanted(function, inst, index) {
            // What is made at the end of a block cannot serve the rest of it.
            Some(bank) if opcode == G_PHI => convert(function, reg, bank, at),
            Some(bank) => self.convert(function, reg, bank, at),
            None => reg,
        }
    }

    /// Each round writes the copy only in the lanes that are still in the loop.
    fn keep(&mut self, function: &mut Function, reg: VReg) -> VReg {
        *self.kept[reg].get_or_insert_with(|| {
            let home = function.def(reg).expect("it is defined in a loop");
            let mut at = function.after(home);
            // It goes after the phis, or after the copies out of a call's registers.
            while let At::Before(next) = at
                && (function[next].opcode == G_PHI
                    || function[next].opcode == COPY && function.operands(next)[1].as_phys().is_some())
            {
                at = function.after(next);
            }
            let vector = convert(function, reg, VECTOR, at);
            insert(function, at, G_FREEZE, (VECTOR, function[vector].ty), &[vector.into()])
        })
    }

    fn convert(&mut self, function: &mut Function, reg: VReg, bank: Bank, at: At) -> VReg {
        if function[reg].bank == Some(bank) {
            reg
        } else {
            self.once(function, reg, bank, at, |function| convert(function, reg, bank, at))
        }
    }

    /// Reuses what was made earlier in the same block.
    fn once(
        &mut self,
        function: &mut Function,
        reg: VReg,
        bank: Bank,
        at: At,
        make: impl FnOnce(&mut Function) -> VReg,
    ) -> VReg {
        self.converted.grow(function.vregs().len(), [None; 3]);
        let is_here =
            |&known: &VReg| function.def(known).is_some_and(|def| function[def].block() == function.block_at(at));
        let is_at_end = matches!(at, At::Before(inst) if function.is(inst, Traits::TERMINATOR));
        let made = self.converted[reg][usize::from(bank.0)].filter(is_here).unwrap_or_else(|| make(function));
        self.converted[reg][usize::from(bank.0)] = (!is_at_end).then_some(made);
        made
    }
}

fn convert(function: &mut Function, reg: VReg, bank: Bank, at: At) -> VReg {
    let (own, ty) = (function[reg].bank, function[reg].ty);
    let leaf =
        function.def(reg).filter(|&def| matches!(function[def].opcode, G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF));
    let constant = leaf.map(|leaf| function.operands(leaf).get(1).map_or(0, Operand::imm));
    match (own, bank) {
        _ if own == Some(bank) => reg,
        (_, LANES) if let Some(value) = constant => {
            insert(function, at, G_CONSTANT, (LANES, Llt::S1), &[(value & 1).into()])
        }
        (_, LANES) => insert(function, at, G_TRUNC, (LANES, Llt::S1), &[reg.into()]),
        _ if let Some(leaf) = leaf => {
            let operands = function.operands(leaf)[1..].to_vec();
            insert(function, at, function[leaf].opcode, (bank, ty), &operands)
        }
        (Some(LANES), _) => {
            let [one, zero] = [1, 0].map(|value| insert(function, at, G_CONSTANT, (VECTOR, Llt::S32), &[value.into()]));
            let number = insert(function, at, G_SELECT, (VECTOR, Llt::S32), &[reg.into(), one.into(), zero.into()]);
            convert(function, number, bank, at)
        }
        (_, SCALAR) => insert(function, at, V_READFIRSTLANE_B32, (SCALAR, ty), &[reg.into()]),
        _ => insert(function, at, COPY, (bank, ty), &[reg.into()]),
    }
}

/// An address changes `scc`, so it cannot be a leaf, which selection would build in the middle of a rule.
fn address(function: &mut Function, module: &minillc_ir::llvm::Module<'_>, leaf: Inst, at: At) -> VReg {
    let (label, place) = (function.operands(leaf)[1], (SCALAR, function[function.operands(leaf)[0].vreg()].ty));
    let is_near = |symbol| module.symbols[symbol].is_near(minillc_ir::pass::RelocationModel::Pic);
    if matches!(label, Operand::Address { label: minillc_ir::mir::Label::Symbol(symbol), .. } if is_near(symbol)) {
        return insert(function, at, SI_ADDRESS, place, &[label]);
    }
    let entry = insert(function, at, SI_ADDRESS, place, &[label.modified(GOT_LOW)]);
    let address = insert(function, at, G_LOAD, place, &[entry.into()]);
    let load = function.def(address).expect("it was just defined");
    function[load].mem = Mem { flags: MemFlags::INVARIANT, ..Mem::new(8, Align::of(8)) }.in_space(space::CONSTANT);
    address
}
