//! Running one instruction on symbols: what it reads, what it writes, and whether it is an event.

use minillc_ir::isa::{PhysReg, StackEffect, Traits};
use minillc_ir::mir::generic::{IMPLICIT_DEF, UNKNOWN};
use minillc_ir::mir::{Function, Inst, Operand, Properties, RegFlags, RegOperand, def};

use crate::explain::Mismatch;
use crate::machine::Run;
use crate::shape::significant_operands;
use crate::summary::Event;
use crate::value::{Operation, Term, Value};

impl Run<'_> {
    /// Runs an instruction. One that `is_last` becomes the segment's last event.
    pub fn execute(&mut self, inst: Inst, is_last: bool) -> Result<(), Mismatch> {
        let (function, row) = (self.function, self.function.row(inst));
        let (opcode, operands) = (function[inst].opcode, function.operands(inst));
        self.machine.inputs.clear();
        if row.is(Traits::META | Traits::PHI) && !row.is(Traits::RETURN) && !is_last {
            if let Some(result) = operands.first().and_then(Operand::as_reg).filter(|_| opcode == IMPLICIT_DEF) {
                self.write(result, |_, _| Value::Undefined);
            }
            return Ok(());
        }
        let is_done = match self.layout {
            _ if is_last || function[inst].condition.is_some() => false,
            Some(layout) => self.frame_instruction(layout, inst)? || self.copy(inst),
            None => self.copy(inst) || self.spill(inst),
        };
        if !is_done {
            self.operation(inst, is_last);
        }
        self.note_return_target(inst);
        self.layout.into_iter().for_each(|layout| self.note_stack_pointer(layout));
        Ok(())
    }

    /// Before there is a frame, the allocator's values pass through the return address's register, and calls change
    /// it; the epilogue will undo both. Any other write to it says where to return.
    fn note_return_target(&mut self, inst: Inst) {
        let (function, register) = (self.function, self.function.isa.return_address);
        if let Some(result) = function.operands(inst).first().and_then(Operand::as_reg)
            && result.reg == register.into()
            && !function.is(inst, Traits::CALL)
            && result.flags & (RegFlags::DEF | RegFlags::RENAMABLE | RegFlags::IMPLICIT) == RegFlags::DEF
        {
            let places = self.machine.places.return_target.places().zip(self.physical(register).places());
            places.for_each(|(to, from)| self.set(to, self.get(from)));
        }
    }

    /// Runs an instruction whose opcode means nothing here.
    pub fn operation(&mut self, inst: Inst, is_last: bool) {
        let (function, isa, row) = (self.function, self.function.isa, self.function.row(inst));
        let (is_unknown, is_conditional) = (function[inst].opcode == UNKNOWN, may_be_conditional(function, inst));
        let by_lane = isa.exec.is_some_and(|exec| {
            let is_mask = |operand: &Operand| operand.is_implicit() && operand.as_phys() == Some(exec.mask);
            row.reads.contains(&exec.mask) || function.operands(inst).iter().any(is_mask)
        });
        // Nothing says what is read where a jump out of the function arrives.
        let jumps_out = row.is(Traits::BRANCH) && function.succs(function[inst].block()).is_empty();
        let (mut preserved, mut is_opaque, mut only_vectors) = (None, jumps_out, by_lane && row.writes.is_empty());
        for operand in significant_operands(function, inst) {
            match operand {
                Operand::Reg(reg) if reg.reg.opaque_name().is_some() => is_opaque = true,
                // llc calls the address of a return undefined, though control goes there.
                Operand::Reg(reg)
                    if !reg.is_def() && !reg.is_implicit() && row.is(Traits::RETURN) && self.layout.is_none() =>
                {
                    self.read(self.span(operand))
                }
                Operand::Reg(reg) if !reg.is_def() => self.read_operand(reg),
                Operand::Reg(_) if is_conditional => self.read(self.span(operand)),
                Operand::Reg(_) => only_vectors &= self.span(operand).is_vector,
                Operand::Mask(mask) => preserved = Some(self.machine.places.preserved[mask.0 as usize]),
                Operand::OpaqueMask(_) => is_opaque = true,
                _ => {}
            }
        }
        let is_effect = row.is(Traits::STORE | Traits::CALL | Traits::TERMINATOR | Traits::EFFECTS)
            || (row.is(Traits::LOAD) && !row.is(Traits::REMAT))
            || preserved.is_some()
            || is_opaque;
        // What a lane computes does not depend on which others are active.
        let mask = isa.exec.map(|exec| exec.mask).filter(|_| by_lane);
        let is_input = |&reg: &PhysReg| Some(reg) != mask && !(row.is(Traits::RETURN) && reg == isa.return_address);
        let tested = row.writes.iter().copied().chain([isa.flags]).filter(|_| is_conditional);
        let further = tested.chain(mask.filter(|_| is_effect || !only_vectors));
        for reg in row.reads.iter().copied().filter(is_input).chain(further) {
            // A tail call gets the stack pointer of the entry, which leaving the function sees to.
            if !(row.is(Traits::RETURN) && reg == isa.stack_pointer) {
                self.read(self.physical(reg));
            }
        }
        if is_opaque {
            self.summary.opaque = Some(inst);
            self.machine.places.all.iter().for_each(|place| self.machine.inputs.push(self.get(place)));
            preserved = Some(self.machine.places.reserved);
        }
        let leaves = may_leave(function, inst);
        if leaves && !matches!((isa.stack.effect)(function, inst), Some(StackEffect::End)) {
            self.read_at_exit(inst);
        }
        // Whoever gets control relies on the reserved registers, such as the rounding mode.
        if preserved.is_some() || (leaves && self.layout.is_none()) {
            let pointer = self.layout.map(|_| self.physical(isa.frame_pointer).word(0));
            let modes = self.machine.places.modes.iter().filter(|&place| Some(place) != pointer);
            modes.for_each(|place| self.machine.inputs.push(self.get(place)));
        }
        let term = if is_effect || is_last {
            let is_plain_return = self.layout.is_some() && row.is(Traits::RETURN) && !row.is(Traits::CALL);
            self.event(if is_plain_return { Operation::Return(inst) } else { Operation::Event(inst) })
        } else {
            let term = self.machine.terms.add(Operation::Pure(inst), &self.machine.inputs);
            self.work += u32::from(!self.machine.terms[term].is_constant);
            term
        };
        preserved.into_iter().for_each(|preserved| self.clobber(term, preserved));
        let listed = row.writes.iter().map(|&reg| def(reg));
        let is_exact = !is_unknown && !is_conditional && !row.is(Traits::CALL);
        self.write_results(term, significant_operands(function, inst).chain(listed), is_exact);
    }

    /// With `is_exact`, the instruction is known to clear what its results leave of their registers.
    pub fn write_results(&mut self, term: Term, operands: impl Iterator<Item = Operand>, is_exact: bool) {
        let results = operands.filter_map(|operand| operand.as_reg().filter(|reg| reg.is_def()));
        for (result, first) in results.zip((0..).step_by(64)) {
            let words = if is_exact { self.machine.places.span(result).words() } else { u32::MAX };
            let value_of =
                |word| if word < words { Value::Result { term, word: (first + word) as u16 } } else { Value::Zero };
            self.write(result, |_, word| value_of(word));
        }
    }

    /// Adds to the inputs what the caller relies on besides the results: where control goes, and what is given back.
    fn read_at_exit(&mut self, inst: Inst) {
        let (function, isa) = (self.function, self.function.isa);
        if self.layout.is_some() {
            return self.read_restored(self.physical(isa.return_address));
        }
        if !function.properties.contains(Properties::FRAME_LAID_OUT) {
            self.read(self.machine.places.return_target);
            return self.read(self.physical(isa.stack_pointer));
        }
        // An instruction that restores some registers itself has no use for what they held.
        let is_restored =
            |reg: PhysReg| function.operands(inst).iter().any(|it| it.as_phys() == Some(reg) && it.is_def());
        let uses_register = function[inst].opcode == UNKNOWN || function.row(inst).reads.contains(&isa.return_address);
        let saved: Vec<_> = self.machine.places.given_back.iter().copied().filter(|&reg| !is_restored(reg)).collect();
        for reg in saved.into_iter().chain(uses_register.then_some(isa.return_address)).chain([isa.stack_pointer]) {
            self.read(self.physical(reg));
        }
    }

    /// Makes an event of the inputs.
    pub fn event(&mut self, operation: Operation) -> Term {
        let (function, inst) = (self.function, operation.inst().expect("an event is an instruction"));
        let is_access =
            function.is(inst, Traits::LOAD | Traits::STORE | Traits::CALL) && !function.is(inst, Traits::RETURN);
        // Memory may be in the frame, so it matters where the stack pointer is. While a frame of a fixed size is being
        // built, `framed` says that instead, or on a lane's stack the pointer at each call.
        let is_call_above = function.isa.stack.of_lanes.is_some() && function.is(inst, Traits::CALL);
        if is_access && (self.layout.is_none() || self.is_dynamic || is_call_above) {
            self.machine.inputs.push(self.get(self.physical(function.isa.stack_pointer).word(0)));
        }
        let term = self.machine.terms.add_event(operation, &self.machine.inputs, self.summary.events.len() as u32 + 1);
        let framed = self.layout.is_some_and(|layout| self.is_framed(layout, operation));
        self.summary.events.push(Event { term, framed, marked: self.marked });
        self.work += 1;
        term
    }
}

/// An instruction that we do not know may have a condition if it names the flags among its own operands.
fn may_be_conditional(function: &Function, inst: Inst) -> bool {
    let is_flags = |it: RegOperand| it.reg == function.isa.flags.into() && !it.is_def() && !it.is_implicit();
    let names_flags = || function.operands(inst).iter().filter_map(Operand::as_reg).any(is_flags);
    function[inst].condition.is_some() || (function[inst].opcode == UNKNOWN && names_flags())
}

/// Whether control may leave the function here. An instruction that we do not know may be a return.
fn may_leave(function: &Function, inst: Inst) -> bool {
    let reads_address = |operand: RegOperand| {
        operand.is_implicit() && operand.reads() && operand.reg == function.isa.return_address.into()
    };
    // A conditional load of the program counter is the one return that need not end its block.
    let sets_reserved = |operand: RegOperand| {
        let is_reserved = |reg| function.isa.reserved.overlaps(function.isa.units(reg));
        operand.is_def() && operand.reg.phys().is_some_and(is_reserved) && may_be_conditional(function, inst)
    };
    let is_last = || function.next(inst).is_none() && function.succs(function[inst].block()).is_empty();
    let may_return = || {
        is_last()
            || function
                .operands(inst)
                .iter()
                .filter_map(Operand::as_reg)
                .any(|it| reads_address(it) || sets_reserved(it))
    };
    function.is(inst, Traits::RETURN) || (function[inst].opcode == UNKNOWN && may_return())
}
