//! The instruction table as the build script compiles it, and the facts about instructions that are not in their rows.

use minillc_ir::isa::{CopyForm, OperandKind, Row, Spelled, Traits};
use minillc_ir::mir::{Function, Inst, Opcode, Operand, generic};
use minillc_ir::put;
use minillc_ir::text::{Hex, Show};

use super::immediates::logical_mask;
use super::object::fixup;
use super::registers::{class, reg};
use crate::numbers::{cond, differ, float};

#[expect(dead_code, reason = "some rows serve only MIR input")]
pub mod op {
    use minillc_ir::mir::Opcode;
    include!(concat!(env!("OUT_DIR"), "/aarch64_opcodes.rs"));
}

pub use rows::ROWS;

#[expect(unused_variables, unused_braces, unused_parens, reason = "generated")]
#[allow(clippy::all)]
mod rows {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/aarch64_rows.rs"));
}

// What the table's assembly column calls.

/// A shift of a register: its kind times 64, plus its amount.
fn shift(shift: i64) -> impl Show {
    (shift != 0).then(|| ([", lsl #", ", lsr #", ", asr #", ", ror #"][shift as usize >> 6 & 3], shift & 63))
}

/// An extension of a register: its kind times 8, plus a left shift.
fn extend(extension: i64) -> impl Show {
    let name =
        [", uxtb", ", uxth", ", uxtw", ", uxtx", ", sxtb", ", sxth", ", sxtw", ", sxtx"][extension as usize >> 3 & 7];
    (name, (extension & 7 != 0).then_some((" #", extension & 7)))
}

/// How a load or a store extends and scales its index register.
fn index(is_wide: bool, signed: i64, scaled: i64, log2_size: i64) -> impl Show {
    let name = [[", uxtw", ", sxtw"], [if scaled == 0 { "" } else { ", lsl" }, ", sxtx"]][usize::from(is_wide)]
        [signed as usize & 1];
    (name, (scaled != 0).then_some((" #", log2_size)))
}

fn mask(encoded: i64, bits: i64) -> Hex {
    Hex(logical_mask(encoded, bits).unwrap_or(0))
}

fn one_register(number: u16) -> impl Show {
    ("{ v", (number, ".16b }"))
}

/// Each bit stands for a byte.
fn byte_mask(encoded: i64) -> Hex {
    Hex((0..8).fold(0, |mask, byte| mask | ((encoded as u64 >> byte & 1) * 0xff) << (8 * byte)))
}

pub fn invert_branch(function: &mut Function, branch: Inst) {
    use op::*;
    let opcode = function[branch].opcode;
    let pairs = [(CBZW, CBNZW), (CBZX, CBNZX), (TBZW, TBNZW), (TBZX, TBNZX)];
    match pairs.iter().find(|pair| pair.0 == opcode || pair.1 == opcode) {
        Some(&(zero, nonzero)) => function[branch].opcode = if opcode == zero { nonzero } else { zero },
        None => function.operands_mut(branch)[0] = Operand::Imm(function.operands(branch)[0].imm() ^ 1),
    }
}

pub fn forms_of_comparison(compare: Opcode) -> Option<[Opcode; 2]> {
    use op::*;
    #[rustfmt::skip]
    const FORMS: [[Opcode; 2]; 14] = [
        [SUBWri, SUBSWri], [SUBXri, SUBSXri], [SUBWrr, SUBSWrr], [SUBXrr, SUBSXrr], [ADDWri, ADDSWri],
        [ADDXri, ADDSXri], [SUBWrs, SUBSWrs], [SUBXrs, SUBSXrs], [SUBWrx, SUBSWrx], [SUBXrx, SUBSXrx],
        [ANDWri, ANDSWri], [ANDXri, ANDSXri], [ANDWrr, ANDSWrr], [ANDXrr, ANDSXrr],
    ];
    FORMS.into_iter().find(|forms| forms[1] == compare)
}
