//! What an instruction does to physical registers, from its operands and its row together.

use super::{Function, Inst, Operand, RegFlags, generic};
use crate::isa::{PhysReg, Traits, UnitSet, Units};

/// One of an instruction's effects on registers.
#[derive(Clone, Copy)]
pub enum Access<'a> {
    Read(Units),
    Write(Units),
    /// A call: every unit outside this set is lost.
    Preserve(&'a UnitSet),
    /// The instruction names a register or a mask that we know nothing of, so it may read or change any unit.
    Unknown,
}

/// The two sides of a copy between physical registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyOperands {
    pub dst: PhysReg,
    pub src: PhysReg,
    /// The index of the source among the operands. The destination is operand 0.
    pub src_index: usize,
}

impl Function {
    /// Calls `visit` with each effect, in no particular order.
    #[inline(always)]
    pub fn accesses(&self, inst: Inst, mut visit: impl FnMut(Access<'static>)) {
        let (isa, row) = (self.isa, self.row(inst));
        for operand in self.operands(inst) {
            match *operand {
                Operand::Reg(operand) => match operand.reg.phys() {
                    Some(reg) if operand.is_def() => visit(Access::Write(isa.written_units(reg))),
                    Some(reg) if operand.reads() => visit(Access::Read(isa.units(reg))),
                    None if operand.reg.opaque_name().is_some() => visit(Access::Unknown),
                    _ => {}
                },
                Operand::OpaqueMask(_) => visit(Access::Unknown),
                Operand::Mask(mask) => visit(Access::Preserve(isa.preserved(mask))),
                _ => {}
            }
        }
        row.reads.iter().for_each(|&reg| visit(Access::Read(isa.units(reg))));
        row.writes.iter().for_each(|&reg| visit(Access::Write(isa.written_units(reg))));
        if self[inst].opcode == generic::COPY
            && let Some(mask) = self.operands(inst)[0].as_phys().and_then(|reg| isa.mask_of_lanes(reg))
        {
            visit(Access::Read(mask));
        }
        // What a conditional instruction writes may keep its old value.
        if self[inst].condition.is_some() {
            let results = self.operands(inst).iter().filter(|operand| operand.is_def());
            for reg in results.filter_map(Operand::as_phys).chain([isa.flags]) {
                visit(Access::Read(isa.units(reg)));
            }
        }
    }

    /// Adds the units that an instruction reads to one set, and those that it may change to another.
    #[inline]
    pub fn accumulate(&self, inst: Inst, read: &mut UnitSet, written: &mut UnitSet) {
        self.accesses(inst, |access| match access {
            Access::Read(units) => read.insert(units),
            Access::Write(units) => written.insert(units),
            Access::Preserve(preserved) => *written |= UnitSet::ALL - *preserved,
            Access::Unknown => (*read, *written) = (UnitSet::ALL, UnitSet::ALL),
        });
    }

    /// The registers of a `COPY`, or with `target_moves` of any instruction whose row says that it is one.
    /// Implicit operands are the caller's to check.
    #[inline(always)]
    pub fn as_copy(&self, inst: Inst, target_moves: bool) -> Option<CopyOperands> {
        let may_be = self[inst].opcode == generic::COPY || (target_moves && self.row(inst).copy.is_some());
        if may_be { self.copy_operands(inst) } else { None }
    }

    fn copy_operands(&self, inst: Inst) -> Option<CopyOperands> {
        let src_index = if self[inst].opcode == generic::COPY {
            1
        } else {
            let (form, operands) =
                (self[inst].condition.is_none().then(|| self.row(inst).copy.as_ref())??, self.operands(inst));
            let source = &operands[form.src[0] as usize];
            let mut fixed = form.fixed.iter().map(|(index, value)| (*index, value));
            let mut sources = form.src.iter().map(|&index| (index, source));
            let holds = |(index, value): (u8, &Operand)| operands[index as usize].same_value(value);
            (fixed.all(holds) && sources.all(holds)).then_some(form.src[0] as usize)?
        };
        let operands = self.operands(inst);
        Some(CopyOperands { dst: operands[0].as_phys()?, src: operands[src_index].as_phys()?, src_index })
    }

    /// Why an instruction of this function cannot have these operands, if it cannot. Whoever substitutes an operand
    /// asks this about the whole result, and so does the verifier.
    pub fn illegality(&self, opcode: super::Opcode, operands: &[Operand]) -> Option<&'static str> {
        let (isa, row) = (self.isa, self.isa.row(opcode));
        isa.illegality(opcode, operands, |reg| self[reg].class).or_else(|| {
            let sources = isa.sources.filter(|_| row.is(Traits::SOURCES))?;
            (sources.conflict)(row, operands, self.features, &|operand| self.is_scalar(operand))
        })
    }

    /// Whether an operand is a register without lanes.
    pub fn is_scalar(&self, operand: &Operand) -> bool {
        let bank = |reg: super::VReg| self[reg].class.map(|class| self.isa.class(class).bank).or(self[reg].bank);
        match (operand.as_phys(), operand.as_vreg()) {
            (Some(reg), _) => self.isa.mask_of_lanes(reg).is_none(),
            (_, Some(reg)) => bank(reg).is_some_and(|bank| self.isa.exec.is_none_or(|exec| exec.bank != bank)),
            _ => false,
        }
    }

    /// Whether lanes can go separate ways, so that blocks will run in turn rather than as their branches say.
    pub fn diverges(&self) -> bool {
        let ends = |&block| self.terminators(block);
        self.isa.exec.is_some() && self.layout.iter().flat_map(ends).any(|inst| self.is(inst, Traits::DIVERGENT))
    }

    /// Whether the instruction can be deleted when nothing reads its results.
    #[inline]
    pub fn is_pure(&self, inst: Inst) -> bool {
        let row = self.row(inst);
        !row.is(Traits::STORE | Traits::CALL | Traits::TERMINATOR | Traits::EFFECTS)
            && (!row.is(Traits::LOAD) || self[inst].mem.is_plain())
    }

    /// Whether an instruction in SSA form only defines virtual registers that nothing reads.
    #[inline]
    pub fn is_dead(&self, inst: Inst) -> bool {
        let is_unused = |operand: &Operand| operand.as_vreg().is_some_and(|reg| self.uses(reg) == 0);
        let row = self.row(inst);
        row.defs > 0
            && (0..row.defs.into()).all(|index| is_unused(self.operand(inst, index)))
            && self.is_pure(inst)
            && (row.writes.is_empty() && self[inst].opcode != generic::G_UNMERGE_VALUES || self.is_dead_unmerge(inst))
    }

    fn is_dead_unmerge(&self, inst: Inst) -> bool {
        let is_unused = |part: &Operand| self.uses(part.vreg()) == 0;
        self[inst].opcode == generic::G_UNMERGE_VALUES && self.operands(inst).iter().rev().skip(1).all(is_unused)
    }

    /// Whether an instruction in SSA form defines one register, to a value that a clone could compute anywhere.
    #[inline]
    pub fn is_rematerializable(&self, inst: Inst) -> bool {
        let is_fixed = |operand: &Operand| match operand.as_reg() {
            Some(operand) => operand.reg.phys().is_some_and(|reg| self.isa.constant.overlaps(self.isa.units(reg))),
            None => true,
        };
        self.is(inst, Traits::REMAT)
            && self.row(inst).writes.is_empty()
            && matches!(self.operands(inst), [def, rest @ ..] if def.as_vreg().is_some() && rest.iter().all(is_fixed))
    }

    /// Drops `killed` and `dead` from the operands that overlap `units`, and returns whether any was killed.
    pub fn clear_kills(&mut self, inst: Inst, units: &UnitSet) -> bool {
        let (isa, mut any) = (self.isa, false);
        for operand in self.operands_mut(inst) {
            if let Operand::Reg(operand) = operand
                && operand.reg.phys().is_some_and(|reg| units.overlaps(isa.units(reg)))
            {
                any |= operand.flags.contains(RegFlags::KILL);
                operand.flags.remove(RegFlags::KILL | RegFlags::DEAD);
            }
        }
        any
    }
}
