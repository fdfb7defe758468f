//! The instructions that only move values between places: copies, phis, spills and reloads.

use minillc_ir::Id;
use minillc_ir::isa::{StackEffect, SubReg, Transfer};
use minillc_ir::mir::generic::{COPY, REG_SEQUENCE, SUBREG_TO_REG};
use minillc_ir::mir::{Function, Inst, Operand, Properties, RegOperand, SlotKind};

use crate::machine::Run;
use crate::places::{Place, Places, WORD_BITS, WORD_BYTES};
use crate::shape::significant_operands;
use crate::value::{Operation, Value};

/// No larger slot is taken for a register's home.
const MAX_SPILL_BYTES: u64 = 256;

impl Run<'_> {
    /// Does the phis of one edge, each a result and an input.
    pub fn copy_together(&mut self, moves: impl Iterator<Item = (Operand, Operand)> + Clone) {
        self.machine.inputs.clear();
        moves.clone().filter_map(|step| step.1.as_reg()).for_each(|input| self.read_operand(input));
        let mut inputs = 0..0;
        for (result, input) in moves {
            inputs = inputs.end..inputs.end + self.span(input).words() as usize;
            let span = self.span(result);
            for word in 0..span.written.into() {
                let value = self.machine.inputs[inputs.clone()].get(word as usize).copied();
                self.set(span.word(word), value.unwrap_or(Value::Undefined));
            }
        }
    }

    /// Runs an instruction if all that it does is to move a value between registers.
    pub fn copy(&mut self, inst: Inst) -> bool {
        let (function, row) = (self.function, self.function.row(inst));
        let (opcode, operands) = (function[inst].opcode, function.operands(inst));
        let source = match (opcode, &row.copy) {
            (COPY, _) => operands[1],
            (REG_SEQUENCE, _) => return self.build_tuple(operands).is_some(),
            (SUBREG_TO_REG, _) => operands[2],
            (_, Some(form)) => {
                let source = operands[form.src[0] as usize];
                let mut wanted = form.fixed.iter().copied().chain(form.src.iter().map(|&index| (index, source)));
                if !wanted.all(|(index, value)| self.holds_the_same(operands[index as usize], value)) {
                    return false;
                }
                source
            }
            _ => return false,
        };
        let (Some(to), Some(from)) = (operands[0].as_reg(), source.as_reg()) else { return false };
        let (to_span, from_span) = (self.span(operands[0]), self.span(source));
        let mut others = significant_operands(function, inst).skip(row.operands.len());
        if to_span.bits == 0 || from_span.bits == 0 || others.any(|it| it.as_reg().is_none_or(RegOperand::is_def)) {
            return false;
        }
        if from_span.is_vector && !to_span.is_vector {
            return false;
        }
        self.read_operand(from);
        // What an instruction left above a value stays there while it only changes its virtual register.
        let is_virtual = to.reg.virt().is_some() && from.reg.virt().is_some();
        let is_renamed = is_virtual && from.sub.is_none() && to_span.written == from_span.written;
        if is_renamed && (opcode == SUBREG_TO_REG || (opcode == COPY && to_span.bits == from_span.bits)) {
            for word in from_span.words()..from_span.written.into() {
                self.machine.inputs.push(self.get(from_span.word(word)));
            }
        } else {
            self.machine.inputs.truncate(to_span.words() as usize);
        }
        if let (Some(_), bits @ ..32) = (to.reg.phys(), to_span.bits) {
            self.machine.inputs[0] = self.machine.terms.apply(Operation::Low(bits), &self.machine.inputs[..1]);
        }
        if opcode == SUBREG_TO_REG
            && self.part(operands[3]).is_none_or(|sub| function.isa.sub_regs[sub.index()].offset != 0)
        {
            self.machine.inputs.clear();
            return false;
        }
        // A `COPY` may come to nothing, so it promises nothing of the rest of its register unless it says so.
        let is_wider =
            |it: &Operand| it.as_reg().is_some_and(|it| it.is_def() && self.span(Operand::Reg(it)).bits > to_span.bits);
        let is_cleared = opcode != COPY || (to.reg != from.reg && operands[2..].iter().any(is_wider));
        let (count, rest) = (self.machine.inputs.len(), if is_cleared { Value::Zero } else { Value::Undefined });
        self.write_inputs(to, 0..count, rest);
        true
    }

    /// Copies each source to its part of a new register.
    fn build_tuple(&mut self, operands: &[Operand]) -> Option<()> {
        let is_ssa = self.function.properties.contains(Properties::SSA);
        let whole = operands[0].as_reg().filter(|whole| is_ssa && whole.reg.virt().is_some())?;
        let step = |run: &Self, pair: &[Operand]| {
            let (from, to) = (pair[0].as_reg()?, RegOperand { sub: Some(run.part(*pair.get(1)?)?), ..whole });
            let [source, part] = [from, to].map(|it| run.machine.places.span(it));
            let fits = source.bits == part.bits && part.words() == part.written.into();
            (fits && (part.is_vector || !source.is_vector)).then_some((from, to))
        };
        operands[1..].chunks(2).try_for_each(|pair| step(self, pair).map(drop))?;
        for pair in operands[1..].chunks(2) {
            let (from, to) = step(self, pair)?;
            self.machine.inputs.clear();
            self.read_operand(from);
            self.write_inputs(to, 0..self.machine.inputs.len(), Value::Undefined);
        }
        Some(())
    }

    /// The sub-register that an index names.
    fn part(&self, index: Operand) -> Option<SubReg> {
        let index = u8::try_from(index.as_imm()?).ok()?;
        (usize::from(index) < self.function.isa.sub_regs.len()).then(|| SubReg::new(index))
    }

    fn holds_the_same(&self, a: Operand, b: Operand) -> bool {
        let (first, second) = (self.span(a), self.span(b));
        let is_equal = |(a, b)| self.get(a) == self.get(b) && self.get(a) != Value::Undefined;
        a.same_value(&b)
            || (first.bits != 0 && first.bits == second.bits && first.places().zip(second.places()).all(is_equal))
    }

    /// Runs an instruction if it moves registers to or from a slot that has places.
    pub fn spill(&mut self, inst: Inst) -> bool {
        let (function, operands) = (self.function, self.function.operands(inst));
        let has_places = |operand: &Operand| match *operand {
            Operand::Slot(slot) => self.machine.places.slots[slot],
            _ => None,
        };
        let Some(first) = operands.iter().find_map(has_places) else { return false };
        let transfer = whole_transfer(&self.machine.places, function, inst).expect("every access to the slot is one");
        self.transfer(inst, &transfer, |_, offset| Place(first.0 + (offset / WORD_BYTES) as u32));
        true
    }

    /// Moves the registers of a transfer to or from the places at their offsets from its base.
    pub fn transfer(&mut self, inst: Inst, transfer: &Transfer, mut place_at: impl FnMut(&mut Self, i64) -> Place) {
        let mut offsets = (transfer.offset..).step_by(WORD_BYTES as usize);
        for operand in self.function.operands(inst)[transfer.registers.clone()].iter().filter_map(Operand::as_reg) {
            let span = self.machine.places.span(operand);
            self.machine.inputs.clear();
            for (own, offset) in span.places().zip(&mut offsets) {
                let place = place_at(self, offset);
                if operand.is_def() {
                    self.machine.inputs.push(self.get(place));
                } else {
                    self.set(place, self.get(own));
                }
            }
            if operand.is_def() {
                self.write_inputs(operand, 0..span.words() as usize, Value::Zero);
            }
        }
    }
}

/// What an instruction does to memory, if it is sure to move whole words of registers.
pub fn whole_transfer(places: &Places, function: &Function, inst: Inst) -> Option<Transfer> {
    let StackEffect::Transfer(transfer) = (function.isa.stack.effect)(function, inst)? else { return None };
    let bits = |operand: &Operand| operand.as_reg().map_or(0, |reg| u32::from(places.span(reg).bits));
    let is_whole = |operand: &Operand| bits(operand) == 8 * transfer.bytes && bits(operand) % WORD_BITS == 0;
    let is_aligned = transfer.offset % WORD_BYTES == 0 && function[inst].condition.is_none();
    (is_aligned && function.operands(inst)[transfer.registers.clone()].iter().all(is_whole)).then_some(transfer)
}

/// Gives places to the spill slots that only have whole registers stored and loaded. The others are plain memory.
pub fn find_spill_slots(places: &mut Places, function: &Function) {
    let slots = &function.frame.slots;
    let mut any = false;
    for (slot, data) in slots.entries().filter(|(_, data)| data.kind == SlotKind::Spill && data.size <= MAX_SPILL_BYTES)
    {
        (places.slots[slot], any) = (Some(places.add(data.size.div_ceil(WORD_BYTES as u64) as u32)), true);
    }
    let blocks = if any { &function.layout[..] } else { &[] };
    // A scalar does not get a vector back, but only its first lane.
    let mut kinds = vec![[false; 2]; if function.isa.exec.is_some() { slots.len() } else { 0 }];
    for inst in blocks.iter().flat_map(|&block| function.insts(block)) {
        for &operand in function.operands(inst) {
            let Operand::Slot(slot) = operand else { continue };
            let is_within = |it: Transfer| {
                let end = it.offset + i64::from(it.bytes) * it.registers.len() as i64;
                it.base == operand && it.write_back == 0 && it.offset >= 0 && end <= slots[slot].size as i64
            };
            if let Some((kinds, own)) = kinds.get_mut(slot.index()).zip(function.operands(inst)[0].as_reg()) {
                kinds[usize::from(own.is_def())] |= places.span(own).is_vector != own.is_def();
            }
            let is_mixed = kinds.get(slot.index()) == Some(&[true; 2]);
            if places.slots[slot].is_some()
                && (is_mixed || !whole_transfer(places, function, inst).is_some_and(is_within))
            {
                places.slots[slot] = None;
            }
        }
    }
}
