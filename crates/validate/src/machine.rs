//! The state in which one segment is run: what each place holds.

use minillc_ir::isa::{Isa, PhysReg};
use minillc_ir::mir::{Function, Inst, Operand, Properties, RegFlags, RegOperand};
use minillc_ir::{HashMap, List};

use crate::explain::Mismatch;
use crate::frame::{Layout, Pointers};
use crate::moves::find_spill_slots;
use crate::places::{Place, Places, Span, Words};
use crate::summary::{Segment, Side, Summary};
use crate::value::{Term, Terms, Value};

/// The time of a value that its place holds wherever it is read.
const ALWAYS: u32 = u32::MAX;

/// What running needs from one function to the next.
pub struct Machine {
    pub places: Places,
    pub terms: Terms,
    /// A change of the mask of active lanes is an event. Spill slots have lanes too, so they are then plain memory.
    pub follows_masks: bool,
    /// What was last written to each place, and when. The clock ticks at each segment and each call.
    held: Vec<(u32, Value)>,
    /// The places that this segment has written.
    touched: Vec<Place>,
    /// When each of its calls was.
    call_times: Vec<u32>,
    /// The inputs of the instruction in hand.
    pub inputs: Vec<Value>,
}

impl Machine {
    pub fn new(isa: &'static Isa) -> Self {
        let (terms, follows_masks, held, touched, call_times, inputs) = Default::default();
        Self { places: Places::new(isa), terms, follows_masks, held, touched, call_times, inputs }
    }
}

/// The summarising of one version.
pub struct Run<'a> {
    pub machine: &'a mut Machine,
    pub summary: &'a mut Summary,
    pub function: &'a Function,
    pub side: Side,
    /// Only if the later version has a frame that the earlier has not.
    pub layout: Option<&'a Layout>,
    /// The words of the frame that hold saved registers, by their offset.
    pub saved: HashMap<i32, Place>,
    pub is_dynamic: bool,
    /// See [`crate::summary::Event::marked`].
    pub marked: bool,
    clock: u32,
    /// When the segment began, and what the summary held then.
    began: u32,
    first_event: usize,
    first_call: usize,
    changed: Words,
    pub work: u32,
}

impl<'a> Run<'a> {
    pub fn new(
        machine: &'a mut Machine,
        summary: &'a mut Summary,
        function: &'a Function,
        side: Side,
        layout: Option<&'a Layout>,
    ) -> Self {
        machine.places.start(function);
        if !function.properties.contains(Properties::FRAME_LAID_OUT) && layout.is_none() && !machine.follows_masks {
            find_spill_slots(&mut machine.places, function);
        }
        machine.held.clear();
        machine.held.resize(machine.places.count as usize, (0, Value::Undefined));
        machine.places.constant.iter().for_each(|place| machine.held[place.0 as usize] = (ALWAYS, Value::Zero));
        let (saved, marked, clock, began, first_event, first_call, changed, work) = Default::default();
        let is_dynamic = function.frame.is_dynamic();
        Self {
            machine,
            summary,
            function,
            side,
            layout,
            saved,
            is_dynamic,
            marked,
            clock,
            began,
            first_event,
            first_call,
            changed,
            work,
        }
    }

    pub fn unknown(&self, inst: Option<Inst>, reason: &'static str) -> Mismatch {
        Mismatch::Unknown(inst.map(|inst| (self.side, inst)), reason)
    }

    pub fn physical(&self, reg: PhysReg) -> Span {
        self.machine.places.physical(reg)
    }

    pub fn span(&self, operand: Operand) -> Span {
        operand.as_reg().map_or(Span::default(), |operand| self.machine.places.span(operand))
    }

    pub fn new_place(&mut self) -> Place {
        self.machine.held.push((0, Value::Undefined));
        self.machine.places.add(1)
    }

    /// Starts the segment that stands for the call.
    pub fn enter(&mut self) {
        self.begin(Pointers::default());
        let (target, register) = (self.machine.places.return_target, self.physical(self.function.isa.return_address));
        target.places().zip(register.places()).for_each(|(to, from)| self.set(to, Value::Entry(from)));
        self.enter_frame();
    }

    pub fn is_entering(&self) -> bool {
        self.began == 1
    }

    pub fn begin(&mut self, pointers: Pointers) {
        self.clock += 1;
        (self.began, self.first_event, self.first_call) =
            (self.clock, self.summary.events.len(), self.summary.calls.len());
        (self.changed, self.work, self.marked) = (Words::default(), 0, false);
        self.machine.touched.clear();
        self.machine.call_times.clear();
        self.assume(pointers);
    }

    /// Records what the segment has done, and returns what is known at its end.
    pub fn finish(&mut self, segment: Segment) -> Pointers {
        self.machine.touched.sort_unstable();
        let first_write = self.summary.writes.len();
        for index in 0..self.machine.touched.len() {
            let place = self.machine.touched[index];
            self.summary.writes.push((place, self.get(place)));
        }
        let summary = &mut *self.summary;
        let data = &mut summary.segments[segment];
        data.events = self.first_event as u32..summary.events.len() as u32;
        (data.writes, data.calls) =
            (List::since(first_write, &summary.writes), List::since(self.first_call, &summary.calls));
        (data.changed, data.work, data.marked) = (self.changed, self.work, self.marked);
        summary.changed.0 |= self.changed.0;
        self.pointers()
    }

    #[inline]
    pub fn get(&self, place: Place) -> Value {
        let (time, value) = self.machine.held[place.0 as usize];
        if time < self.clock && self.began < self.clock && place.is_physical() {
            let calls = self.summary.calls[self.first_call..].iter().zip(&self.machine.call_times).rev();
            let mut later = calls.take_while(|&(_, &called)| called > time);
            if let Some((&(call, _), _)) =
                later.find(|(call, _)| !call.1.has(place)).filter(|_| self.changed.has(place))
            {
                return Value::Clobbered { call, place: place.0 as u16 };
            }
        }
        if time >= self.began { value } else { Value::In(place) }
    }

    #[inline]
    pub fn set(&mut self, place: Place, value: Value) {
        let held = &mut self.machine.held[place.0 as usize];
        if held.0 != ALWAYS {
            if held.0 < self.began {
                self.machine.touched.push(place);
            }
            if place.is_physical() {
                self.changed.insert(place);
            }
            *held = (self.clock, value);
        }
    }

    /// Adds a register's words to the inputs.
    #[inline]
    pub fn read(&mut self, span: Span) {
        span.places().for_each(|place| self.machine.inputs.push(self.get(place)));
    }

    /// The later version gets what the register holds, whatever it claims to need.
    #[inline]
    pub fn read_operand(&mut self, operand: RegOperand) {
        let span = self.machine.places.span(operand);
        if operand.flags.contains(RegFlags::UNDEF) && self.side == Side::Before {
            self.machine.inputs.extend(span.places().map(|_| Value::Undefined));
        } else {
            self.read(span);
        }
    }

    /// Gives each word that writing `operand` changes a value, by its index.
    #[inline]
    pub fn write(&mut self, operand: RegOperand, value_of: impl Fn(&Self, u32) -> Value) {
        let (function, span) = (self.function, self.machine.places.span(operand));
        let is_new = operand.reg.virt().is_some() && function.properties.contains(Properties::SSA);
        for word in 0..span.written.into() {
            let (place, value) = (span.word(word), value_of(self, word));
            // A constant that is made anew at each use then need not be followed back to its definition each time.
            if is_new && self.side == Side::Before && self.machine.terms.is_constant(value) {
                self.machine.held[place.0 as usize] = (ALWAYS, value);
            } else {
                self.set(place, value);
            }
        }
    }

    /// Writes some of the inputs, and `rest` where they run out.
    pub fn write_inputs(&mut self, operand: RegOperand, words: std::ops::Range<usize>, rest: Value) {
        let value_of = |run: &Self, word: u32| run.machine.inputs[words.clone()].get(word as usize).copied();
        self.write(operand, |run, word| value_of(run, word).unwrap_or(rest));
    }

    /// Loses every register that a call does not preserve.
    pub fn clobber(&mut self, call: Term, preserved: Words) {
        self.clock += 1;
        // It hides an earlier call with the same mask, so a segment lists no more calls than there are masks.
        if let Some(index) = self.summary.calls[self.first_call..].iter().position(|it| it.1.0 == preserved.0) {
            self.summary.calls.remove(self.first_call + index);
            self.machine.call_times.remove(index);
        }
        self.summary.calls.push((call, preserved));
        self.machine.call_times.push(self.clock);
        self.changed.0 |= self.machine.places.all.0 - preserved.0;
    }
}
