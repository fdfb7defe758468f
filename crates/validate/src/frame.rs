//! Comparing a function that has slots with one that has a frame.
//!
//! The later version's offsets are taken as a claim, and checked: no two slots overlap. Both versions are then run with
//! addresses as distances from the stack pointer at the entry, so that a slot meets the address that replaced it.
//! What the prologue and the epilogue store and load is no event. It goes to places, which must lie apart from the
//! slots, and which are lost once the stack pointer is above them.
//!
//! A lane's stack grows upward, and only calls disturb it. It is enough that each has the pointer above the frame.

use std::cell::Cell;
use std::ops::Range;

use minillc_ir::isa::{PhysReg, StackEffect, Traits, Transfer};
use minillc_ir::mir::{Function, Inst, InstFlags, Operand, RegOperand, Slot, SlotKind, def};
use minillc_ir::{Id, IdVec};

use crate::Version;
use crate::explain::Mismatch;
use crate::lanes;
use crate::machine::Run;
use crate::moves::whole_transfer;
use crate::places::{Place, Span, WORD_BYTES};
use crate::shape::significant_operands;
use crate::summary::Side;
use crate::value::{Operation, Value};

/// Where the stack pointer, the frame pointer and the base pointer are, if that is known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Pointers([Option<i32>; 3]);

impl Pointers {
    pub fn follow_from(self, other: Self) -> bool {
        self.0.iter().zip(other.0).all(|(&own, other)| own.is_none() || own == other)
    }
}

pub struct Layout {
    /// Of the earlier version's slots that are in use.
    offsets: IdVec<Slot, i64>,
    /// The memory that those slots and the outgoing arguments take, in order and apart.
    taken: Vec<Range<i64>>,
    /// Where the stack pointer is while there is a frame.
    bottom: i32,
    is_upward: bool,
    /// The stack starts at 0, so an address may be a plain number.
    is_absolute: bool,
    /// Where the prologue puts the frame pointer.
    pointer: Cell<Option<i32>>,
    /// The register in which the prologue keeps `bottom`, for a stack pointer that is going to move.
    base: Cell<Option<PhysReg>>,
    /// The stack pointer after the last instruction that was run.
    last_seen: Cell<Option<i32>>,
}

/// What a slot is called in MIR. The numbers of the slots that a pass adds to such a function come after all others.
pub fn slot_name(function: &Function, slot: Slot) -> (bool, usize) {
    let kept = &function.kept;
    let number = kept.slots.get(&slot).map_or(slot.index() + kept.slot_numbers_used as usize, |it| it.0 as usize);
    (function.frame.slots[slot].kind == SlotKind::Fixed, number)
}

impl Layout {
    pub fn new(Version { function: before, module }: Version<'_>, after: &Function) -> Result<Self, Mismatch> {
        if let Some(inst) = lanes::misplaced_save(after).filter(|_| lanes::ever_changes_mask(after)) {
            return Err(Mismatch::Unknown(Some((Side::After, inst)), "other lanes may be active than at the entry"));
        }
        let is_upward = before.isa.stack.of_lanes.is_some();
        let (slots, size, align) = (&before.frame.slots, after.frame.size, before.isa.stack.align);
        let extent = i32::try_from(size).map_err(|_| Mismatch::Unknown(None, "the frame is too large"))?;
        let bottom = if is_upward { extent } else { -extent };
        let mut placed: Vec<_> =
            after.frame.slots.entries().map(|(slot, data)| (slot_name(after, slot), data)).collect();
        placed.sort_unstable_by_key(|slot| slot.0);
        let (mut offsets, mut is_used, mut has_calls) = (IdVec::default(), vec![false; slots.len()], false);
        offsets.reset(slots.len(), 0);
        for inst in before.all_insts() {
            has_calls |= before.is(inst, Traits::CALL) && !before.is(inst, Traits::RETURN);
            for operand in if slots.is_empty() { &[] } else { before.operands(inst) } {
                if let Operand::Slot(slot) = *operand {
                    is_used[slot.index()] = true;
                }
            }
        }
        // Fixed slots may overlap each other, so they count as one that reaches into the caller's frame.
        let (mut taken, mut fixed) = (Vec::new(), 0..0);
        for (slot, data) in slots.entries().filter(|it| is_used[it.0.index()]) {
            if data.kind == SlotKind::Fixed {
                offsets[slot] = data.offset;
                fixed = data.offset.min(fixed.start)..data.offset.saturating_add_unsigned(data.size).max(fixed.end);
                continue;
            }
            let found = placed.binary_search_by_key(&slot_name(before, slot), |slot| slot.0);
            let offset = found.map(|at| placed[at].1.offset).map_err(|_| Mismatch::Frame(None, "a slot is missing"))?;
            if offset < bottom.min(0).into() || offset % data.align.min(align).bytes() as i64 != 0 {
                return Err(Mismatch::Frame(None, "a slot is outside the frame, or is not aligned"));
            }
            offsets[slot] = offset;
            taken.push(offset..offset + data.size as i64);
        }
        taken.extend(match i64::from(bottom) {
            top if is_upward => [i64::MIN..fixed.end, top..i64::MAX],
            bottom => [bottom..bottom + before.frame.outgoing as i64, fixed.start..i64::MAX],
        });
        taken.retain(|range| !range.is_empty());
        taken.sort_unstable_by_key(|range| range.start);
        if taken.windows(2).any(|pair| pair[0].end > pair[1].start) {
            return Err(Mismatch::Frame(None, "a slot overlaps another, or the arguments"));
        }
        if has_calls && align.round_up(size) != size {
            return Err(Mismatch::Frame(None, "the frame leaves the stack pointer unaligned for calls"));
        }
        let (bottom, (pointer, base, last_seen)) =
            (if is_upward && !has_calls { 0 } else { bottom }, Default::default());
        let is_absolute = is_upward && module.symbols[before.symbol].convention.is_entry();
        Ok(Self { offsets, taken, bottom, is_upward, is_absolute, pointer, base, last_seen })
    }

    fn is_free(&self, bytes: Range<i64>) -> bool {
        self.taken[self.taken.partition_point(|range| range.end <= bytes.start)].start >= bytes.end
    }

    /// Whether a stack pointer here protects every slot.
    fn is_covered_by(&self, pointer: i32) -> bool {
        i64::from(pointer) <= self.taken[0].start
    }
}

impl Run<'_> {
    /// The address in a register, if it is one in the frame.
    fn address_in(&self, span: Span) -> Option<i32> {
        let Value::Frame { offset, .. } = self.get(span.places().next()?) else { return None };
        let is_whole = span.places().zip(0..).all(|(place, word)| self.get(place) == Value::Frame { offset, word });
        (is_whole && u32::from(span.bits) == self.function.isa.stack_address.bits()).then_some(offset)
    }

    fn stack_pointer(&self) -> Option<i32> {
        self.address_in(self.physical(self.function.isa.stack_pointer))
    }

    fn set_address(&mut self, register: RegOperand, offset: i32) {
        self.write(register, |_, word| Value::Frame { offset, word: word as u16 });
    }

    fn set_pointer(&mut self, register: PhysReg, offset: Option<i32>) {
        def(register)
            .as_reg()
            .zip(offset)
            .into_iter()
            .for_each(|(register, offset)| self.set_address(register, offset));
    }

    /// To the earlier version, the stack pointer and the frame pointer are those that a prologue will give it.
    pub fn enter_frame(&mut self) {
        let (Some(layout), isa) = (self.layout, self.function.isa) else { return };
        let is_before = self.side == Side::Before;
        let pointer = if is_before { Some(layout.bottom) } else { (!layout.is_absolute).then_some(0) };
        self.set_pointer(isa.stack_pointer, pointer);
        // A kernel's prologue says where the stacks are.
        if let Some(base) = isa.stack.of_lanes.filter(|_| is_before && layout.is_absolute) {
            self.physical(base).places().for_each(|place| self.set(place, Value::Undefined));
        }
        let reads_pointer = is_before && self.function.frame.address_taken;
        self.set_pointer(isa.frame_pointer, layout.pointer.get().filter(|_| reads_pointer));
    }

    pub fn pointers(&self) -> Pointers {
        let (Some(layout), isa) = (self.layout, self.function.isa) else { return Pointers::default() };
        // A prologue in the entry block has to find the stack pointer, even if it is going to move by unknown amounts.
        let is_fixed = !self.is_dynamic || self.is_entering();
        let pointer = self.address_in(self.physical(isa.frame_pointer)).filter(|&it| Some(it) == layout.pointer.get());
        let is_frame_pointer = self.side == Side::After || self.function.frame.address_taken;
        let base = layout.base.get().filter(|_| self.side == Side::After);
        let base = base.and_then(|base| self.address_in(self.physical(base))).filter(|&it| it == layout.bottom);
        Pointers([self.stack_pointer().filter(|_| is_fixed), pointer.filter(|_| is_frame_pointer), base])
    }

    pub fn assume(&mut self, Pointers([stack, frame, base]): Pointers) {
        let (Some(layout), isa) = (self.layout, self.function.isa) else { return };
        self.set_pointer(isa.stack_pointer, stack);
        self.set_pointer(isa.frame_pointer, frame);
        layout.base.get().into_iter().for_each(|register| self.set_pointer(register, base));
        layout.last_seen.set(stack);
    }

    /// Forgets what the stack pointer has just been raised above.
    pub fn note_stack_pointer(&mut self, layout: &Layout) {
        let now = if self.side == Side::After { self.stack_pointer() } else { return };
        let old = layout.last_seen.replace(now);
        if old != now && !layout.is_upward {
            // Where it moves by an unknown amount, the earlier version does the same, within the frame.
            let top = now.unwrap_or(if self.is_dynamic { layout.bottom } else { i32::MAX });
            let lost: Vec<_> = self.saved.iter().filter(|it| *it.0 < top).map(|it| *it.1).collect();
            lost.into_iter().for_each(|place| self.set(place, Value::Undefined));
            self.marked |= old.is_none_or(|old| layout.is_covered_by(old)) && !layout.is_covered_by(top);
        }
    }

    /// See [`crate::summary::Event::framed`]. The event's inputs are in hand.
    pub fn is_framed(&self, layout: &Layout, operation: Operation) -> bool {
        let is_local = |input: &Value| matches!(input, Value::Frame { offset: ..0, .. });
        match self.side {
            Side::Before => matches!(operation, Operation::Access(..)) && self.machine.inputs.iter().any(is_local),
            Side::After if layout.is_upward => true,
            Side::After => self.stack_pointer().map_or(self.is_dynamic, |pointer| layout.is_covered_by(pointer)),
        }
    }

    /// Adds to the inputs the address to return to, the callee-saved registers and the stack pointer: for the earlier
    /// version, as they were at the entry.
    pub fn read_restored(&mut self, target: Span) {
        let isa = self.function.isa;
        let saved = self.machine.places.given_back.iter().map(|&reg| self.physical(reg));
        let (spans, pointer): (Vec<_>, _) = (saved.collect(), self.physical(isa.stack_pointer));
        if self.side == Side::After {
            return [target].into_iter().chain(spans).chain([pointer]).for_each(|span| self.read(span));
        }
        let entry =
            [self.physical(isa.return_address)].into_iter().chain(spans).flat_map(Span::places).map(Value::Entry);
        self.machine
            .inputs
            .extend(entry.chain((0..pointer.words() as u16).map(|word| Value::Frame { offset: 0, word })));
    }

    /// The distance from the stack pointer at the entry to `base + offset`, if that is known.
    fn address(&self, layout: &Layout, base: Operand, offset: i64) -> Option<i32> {
        let base = match base {
            Operand::Slot(slot) => layout.offsets[slot],
            Operand::Imm(address) if layout.is_absolute => address,
            _ => self.address_in(self.span(base))?.into(),
        };
        base.checked_add(offset)?.try_into().ok()
    }

    /// Runs an instruction if it computes or uses an address in the frame, or signs the return address.
    pub fn frame_instruction(&mut self, layout: &Layout, inst: Inst) -> Result<bool, Mismatch> {
        let (function, isa, operands) = (self.function, self.function.isa, self.function.operands(inst));
        let has_slot = operands.iter().any(|operand| matches!(operand, Operand::Slot(_)));
        if has_slot && self.side == Side::After {
            return Err(Mismatch::Frame(Some(inst), "a slot is left in a function that has a frame"));
        }
        let is_setup = function[inst].flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY);
        match (isa.stack.effect)(function, inst) {
            Some(StackEffect::Add { base, offset })
                if let Some((result, offset)) = operands[0].as_reg().zip(self.address(layout, base, offset)) =>
            {
                if !function.row(inst).writes.is_empty() {
                    self.operation(inst, false);
                }
                self.set_address(result, offset);
                self.marked |= has_slot && offset < 0;
                match operands[0].as_phys().filter(|_| function[inst].flags.contains(InstFlags::FRAME_SETUP)) {
                    Some(reg) if reg == isa.frame_pointer => layout.pointer.set(Some(offset)),
                    Some(reg) if reg != isa.stack_pointer && self.is_dynamic => layout.base.set(Some(reg)),
                    _ => {}
                }
            }
            Some(StackEffect::Transfer(transfer)) if let Some(base) = self.address(layout, transfer.base, 0) => {
                let pushes = transfer.write_back != 0 && transfer.base.as_phys() == Some(isa.stack_pointer);
                match self.address(layout, transfer.base, transfer.offset) {
                    Some(_) if self.side == Side::After && (is_setup || pushes) => self.save(layout, inst, base)?,
                    Some(offset) if transfer.write_back == 0 => self.access(inst, &transfer, offset),
                    _ if has_slot => return Err(self.unknown(Some(inst), "this use of a slot has no model")),
                    _ => return Ok(false),
                }
            }
            Some(StackEffect::Transfer(Transfer { base, write_back: ..0, .. }))
                if self.side == Side::After && base.as_phys() == Some(isa.stack_pointer) =>
            {
                return Err(self.unknown(Some(inst), "a register is pushed where the stack pointer is not known"));
            }
            Some(effect @ (StackEffect::Sign | StackEffect::Authenticate)) if let Some(at) = self.stack_pointer() => {
                let operation =
                    if let StackEffect::Sign = effect { Operation::Signed(at) } else { Operation::Authenticated(at) };
                for place in self.physical(isa.return_address).places() {
                    let value = self.machine.terms.apply(operation, &[self.get(place)]);
                    self.set(place, value);
                }
            }
            Some(StackEffect::FirstLane)
                if let [Operand::Reg(result), Operand::Reg(source), ..] = *operands
                    && self.span(operands[0]).bits != 0
                    && self.span(operands[1]).bits != 0 =>
            {
                let value = self.first_lane(self.get(self.machine.places.span(source).word(0)));
                self.write(result, |_, _| value);
            }
            _ if has_slot => return Err(self.unknown(Some(inst), "this use of a slot has no model")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Runs a load or a store of the function's own, at a known place in the frame.
    fn access(&mut self, inst: Inst, transfer: &Transfer, offset: i32) {
        let registers = &self.function.operands(inst)[transfer.registers.clone()];
        if let (Some(base), &[Operand::Reg(register)]) = (self.function.isa.stack.of_lanes, registers) {
            return self.access_words(Operation::Access(inst, transfer.family), register, base, offset);
        }
        let stored = registers.iter().filter_map(Operand::as_reg).filter(|register| !register.is_def());
        stored.for_each(|register| self.read_operand(register));
        self.machine.inputs.push(Value::Frame { offset, word: 0 });
        let term = self.event(Operation::Access(inst, transfer.family));
        self.write_results(term, registers.iter().copied(), true);
    }

    /// The same on a lane's stack, where a scalar goes by way of a vector register, one word at a time.
    fn access_words(&mut self, operation: Operation, register: RegOperand, base: PhysReg, offset: i32) {
        let (span, mask) = (self.machine.places.span(register), self.function.isa.exec.map(|exec| exec.mask));
        for (place, offset) in span.places().zip((offset..).step_by(WORD_BYTES as usize)) {
            self.machine.inputs.clear();
            self.machine.inputs.extend((!register.is_def()).then_some(self.get(place)));
            mask.into_iter().chain([base]).for_each(|reg| self.read(self.physical(reg)));
            self.machine.inputs.push(Value::Frame { offset, word: 0 });
            let loaded = Value::Result { term: self.event(operation), word: 0 };
            if register.is_def() {
                let value = if span.is_vector { loaded } else { self.first_lane(loaded) };
                self.set(place, value);
            }
        }
    }

    fn first_lane(&mut self, vector: Value) -> Value {
        self.machine.inputs.splice(.., [vector]);
        self.function.isa.exec.into_iter().for_each(|exec| self.read(self.physical(exec.mask)));
        self.machine.terms.apply(Operation::FirstLane, &self.machine.inputs)
    }

    /// Runs an instruction that saves or restores registers, whose base is at `base`.
    fn save(&mut self, layout: &Layout, inst: Inst, base: i32) -> Result<(), Mismatch> {
        let (function, fault) = (self.function, |reason| Err(Mismatch::Frame(Some(inst), reason)));
        let Some(transfer) =
            whole_transfer(&self.machine.places, function, inst).filter(|_| base % WORD_BYTES as i32 == 0)
        else {
            return Err(self.unknown(Some(inst), "only whole, aligned words can be followed through a frame"));
        };
        let (start, moved) = (i64::from(base) + transfer.offset, (i64::from(base) + transfer.write_back) as i32);
        if !layout.is_free(start..start + i64::from(transfer.bytes) * transfer.registers.len() as i64) {
            return fault("it saves or restores registers where a slot or an argument is");
        }
        let pushed = Some(moved).filter(|_| transfer.base.as_phys() == Some(function.isa.stack_pointer));
        let lowest = self.stack_pointer().or(self.is_dynamic.then_some(layout.bottom)).into_iter().chain(pushed).min();
        if !layout.is_upward && lowest.is_none_or(|lowest| start < lowest.into()) {
            return fault("it saves or restores registers below the stack pointer");
        }
        self.transfer(inst, &transfer, |run, offset| run.saved_word(base + offset as i32));
        if transfer.write_back != 0 {
            transfer.base.as_phys().into_iter().for_each(|register| self.set_pointer(register, Some(moved)));
        }
        if function.is(inst, Traits::RETURN) {
            self.machine.inputs.clear();
            let results =
                significant_operands(function, inst).filter(Operand::is_implicit).filter_map(|it| it.as_reg());
            results.filter(|result| !result.is_def()).for_each(|result| self.read_operand(result));
            self.read_restored(self.span(function.operands(inst)[transfer.registers.end - 1]));
            self.event(Operation::Return(inst));
        }
        Ok(())
    }

    fn saved_word(&mut self, offset: i32) -> Place {
        let place = self.saved.get(&offset).copied().unwrap_or_else(|| self.new_place());
        self.saved.insert(offset, place);
        place
    }
}
