//! Unwind information, derived from the instructions of prologues and epilogues.
//!
//! No directives travel through the passes. The state of the frame is followed along the edges of the final code, and
//! whatever differs between one instruction and the next in the layout is written out. So it is right at every
//! instruction, wherever the blocks were moved or copied.

use gimli::Register;
use gimli::write::CallFrameInstruction;
use minillc_ir::isa::{Isa, PhysReg};
use minillc_ir::mir::{Function, Inst, InstFlags};
use minillc_ir::{Block, IdVec};
use minillc_targets::{Target, UnwindStep};

/// Distances are from the canonical frame address (CFA), the stack pointer at entry.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct State {
    /// How far below it the stack pointer is, and the frame pointer if that is set up.
    pub depth: i64,
    pub pointer: Option<i64>,
    pub saved: smallvec::SmallVec<[(PhysReg, i32); 12]>,
    signed: bool,
}

impl State {
    /// That after a prologue. They are all alike.
    pub fn of_body(target: &Target, function: &Function) -> Self {
        let is_setup = |inst: &Inst| function[*inst].flags.contains(InstFlags::FRAME_SETUP);
        let mut state = Self::default();
        if let Some(&block) = function.layout.iter().find(|&&block| function.insts(block).any(|inst| is_setup(&inst))) {
            function.insts(block).filter(is_setup).for_each(|inst| state.apply(target, function, inst));
        }
        state
    }

    fn apply(&mut self, target: &Target, function: &Function, inst: Inst) {
        let frame_pointer = function.isa.frame_pointer;
        (target.unwind_steps)(function, inst, &mut |step| match step {
            UnwindStep::Move { to, from, offset } => {
                let depth = self.pointer.filter(|_| from == frame_pointer).unwrap_or(self.depth) - offset;
                if to == frame_pointer { self.pointer = Some(depth) } else { self.depth = depth }
            }
            UnwindStep::Save(reg, offset) => self.saved.push((reg, (offset - self.depth) as i32)),
            UnwindStep::Restore(reg) => {
                self.saved.retain(|saved| saved.0 != reg);
                self.pointer = self.pointer.filter(|_| reg != frame_pointer);
            }
            UnwindStep::ToggleSigned => self.signed = !self.signed,
        });
    }

    fn changes_to(&self, new: &Self, isa: &Isa, mut emit: impl FnMut(CallFrameInstruction)) {
        let number = |reg: PhysReg| Register(isa.reg(reg).dwarf);
        let cfa = |state: &Self| {
            state.pointer.map_or((isa.stack_pointer, state.depth as i32), |depth| (isa.frame_pointer, depth as i32))
        };
        match (cfa(self), cfa(new)) {
            (old, new) if old == new => {}
            ((old, _), (reg, offset)) if old == reg => emit(CallFrameInstruction::CfaOffset(offset)),
            (_, (reg, offset)) => emit(CallFrameInstruction::Cfa(number(reg), offset)),
        }
        for &(reg, _) in self.saved.iter().filter(|saved| !new.saved.contains(saved)) {
            emit(CallFrameInstruction::Restore(number(reg)));
        }
        for &(reg, offset) in new.saved.iter().filter(|saved| !self.saved.contains(saved)) {
            emit(CallFrameInstruction::Offset(number(reg), offset));
        }
        if self.signed != new.signed {
            emit(CallFrameInstruction::NegateRaState);
        }
    }
}

#[derive(Default)]
pub struct Unwinder {
    states: Vec<State>,
    /// For each reachable block, the index of the state in which it is entered.
    at_entry: IdVec<Block, Option<u32>>,
    stack: Vec<Block>,
    current: State,
    /// The index of a state that `current` is known to equal.
    current_index: Option<u32>,
}

impl Unwinder {
    /// Finds the state at the start of each block. Returns whether the function has a frame at all.
    pub(super) fn prepare(&mut self, target: &Target, function: &Function) -> bool {
        self.states.clear();
        self.states.push(State::default());
        (self.current, self.current_index) = (State::default(), Some(0));
        self.at_entry.reset(function.block_count(), None);
        self.at_entry[function.entry()] = Some(0);
        self.stack.push(function.entry());
        let mut has_frame = false;
        while let Some(block) = self.stack.pop() {
            let mut index = self.at_entry[block].unwrap_or(0);
            let mut changing = function
                .insts(block)
                .filter(|&inst| function[inst].flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY))
                .peekable();
            if changing.peek().is_some() {
                let mut state = self.states[index as usize].clone();
                changing.for_each(|inst| state.apply(target, function, inst));
                (has_frame, index) = (true, self.states.len() as u32);
                self.states.push(state);
            }
            for edge in function.succs(block) {
                if self.at_entry[edge.to].is_none() {
                    self.at_entry[edge.to] = Some(index);
                    self.stack.push(edge.to);
                }
            }
        }
        has_frame
    }

    #[inline]
    pub(super) fn enter(&mut self, function: &Function, block: Block, emit: impl FnMut(CallFrameInstruction)) {
        if let Some(index) = self.at_entry[block].filter(|&index| Some(index) != self.current_index) {
            self.current.changes_to(&self.states[index as usize], function.isa, emit);
            (self.current, self.current_index) = (self.states[index as usize].clone(), Some(index));
        }
    }

    pub(super) fn step(
        &mut self,
        target: &Target,
        function: &Function,
        inst: Inst,
        emit: impl FnMut(CallFrameInstruction),
    ) {
        let before = self.current.clone();
        self.current.apply(target, function, inst);
        before.changes_to(&self.current, function.isa, emit);
        self.current_index = None;
    }
}
