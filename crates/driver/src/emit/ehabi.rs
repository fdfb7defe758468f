//! ARM's unwind tables, from the "Exception Handling ABI for the Arm Architecture".
//!
//! A function has one list of instructions, which undoes its whole prologue. It holds at every call, since no call is
//! made outside the frame.

use minillc_ir::mir::Function;
use minillc_targets::UnwindFormat;

use super::needs_unwind_table;
use super::unwind::State;
use crate::manager::Plan;

/// DWARF's number for `d0`.
const FIRST_DOUBLE: u16 = 256;
const FINISH: u8 = 0xb0;

pub enum Entry {
    CannotUnwind,
    Instructions(Vec<u8>),
}

impl Entry {
    pub fn of(plan: &Plan<'_>, function: &Function) -> Option<Self> {
        if plan.target.format.unwind != UnwindFormat::Arm {
            return None;
        } else if !needs_unwind_table(plan, function.symbol) {
            return Some(Self::CannotUnwind);
        }
        let (isa, mut state, mut bytes) = (function.isa, State::of_body(plan.target, function), Vec::new());
        let mut position = -state.pointer.unwrap_or(state.depth);
        bytes.extend(state.pointer.map(|_| 0x90 | isa.reg(isa.frame_pointer).dwarf as u8));
        state.saved.sort_by_key(|saved| saved.1);
        let saved: Vec<_> = state.saved.iter().map(|&(reg, offset)| (isa.reg(reg).dwarf, i64::from(offset))).collect();
        let size = |number: u16| if number >= FIRST_DOUBLE { 8 } else { 4 };
        for run in saved.chunk_by(|a, b| a.0 < b.0 && size(a.0) == size(b.0) && a.1 + size(a.0) == b.1) {
            let (first, offset) = run[0];
            advance(&mut bytes, offset - position);
            position = offset + size(first) * run.len() as i64;
            match first.checked_sub(FIRST_DOUBLE) {
                Some(number) => bytes.extend([0xc9, (number << 4) as u8 | (run.len() - 1) as u8]),
                None => bytes.extend(run.iter().fold(0x8000u16, |mask, saved| mask | 1 << (saved.0 - 4)).to_be_bytes()),
            }
        }
        advance(&mut bytes, -position);
        Some(Self::Instructions(bytes))
    }

    /// The entry in the compact model, and the number of the personality routine that reads it. A single word goes in
    /// the index itself.
    pub fn words(&self) -> (Vec<u32>, Option<u8>) {
        let Self::Instructions(instructions) = self else { return (vec![1], None) };
        let is_long = instructions.len() > 3;
        let mut bytes = if is_long { vec![0x81, (instructions.len() - 2).div_ceil(4) as u8] } else { vec![0x80] };
        bytes.extend(instructions);
        bytes.resize(bytes.len().next_multiple_of(4), FINISH);
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word));
        // A long entry ends with an empty list of handlers.
        (words.chain(is_long.then_some(0)).collect(), Some(is_long.into()))
    }
}

/// Adds to the virtual stack pointer.
fn advance(bytes: &mut Vec<u8>, mut distance: i64) {
    if distance > 0x200 {
        bytes.push(0xb2);
        bytes.extend(gimli::leb128::write::Leb128::unsigned((distance as u64 - 0x204) / 4).bytes());
        return;
    }
    while distance != 0 {
        let step = distance.clamp(-0x100, 0x100);
        bytes.push(u8::from(step < 0) << 6 | (step.unsigned_abs() / 4 - 1) as u8);
        distance -= step;
    }
}
