//! The instruction table as the build script compiles it, and the facts about instructions that are not in their rows.

use std::sync::LazyLock;

use minillc_ir::isa::{CopyForm, Fields, OperandKind, PhysReg, Row, Spelled, Traits};
use minillc_ir::mir::{Function, Inst, Opcode, Operand, Reg, RegFlags, generic};
use minillc_ir::put;
use minillc_ir::text::Show;

use super::ISA;
use super::immediates::{is_modified, modified, vfp_offset_bytes};
use super::object::fixup;
use super::registers::{class, reg};
use crate::numbers::{cond, differ, float};

#[expect(dead_code, reason = "some rows serve only MIR input")]
pub mod op {
    use minillc_ir::mir::Opcode;

    include!(concat!(env!("OUT_DIR"), "/arm_opcodes.rs"));
}

pub use rows::ROWS;

#[expect(unused_variables, unused_braces, reason = "generated")]
#[allow(clippy::all)]
mod rows {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/arm_rows.rs"));
}

// What the table's assembly and encoding columns call.

fn shift(shift: i64) -> impl Show {
    (["", ", asr #", ", lsl #", ", lsr #", ", ror #"][shift as usize & 7], shift >> 3)
}

fn rotation(bytes: i64) -> impl Show {
    (bytes != 0).then_some((", ror #", 8 * bytes))
}

#[inline]
pub fn is_low(operand: &Operand) -> bool {
    operand.as_phys().is_some_and(|reg| reg <= reg::r(7))
}

pub fn is_sp(operand: &Operand) -> bool {
    operand.as_phys() == Some(reg::SP)
}

fn is_shift(shift: i64) -> bool {
    (1..=4).contains(&(shift & 7)) && shift >= 8
}

fn shift_type(shift: i64) -> i64 {
    [0, 2, 0, 1, 3, 0, 0, 0][shift as usize & 7]
}

fn imm12(value: i64) -> i64 {
    modified(value).unwrap_or(0)
}

/// Bit `bit` of a long branch's distance as the encoding has it: 1 where it equals the sign.
fn jump_bit(distance: i64, bit: u32) -> i64 {
    !((distance - 4) >> bit ^ (distance - 4) >> 63)
}

/// The distance to a literal from the program counter, which is rounded down to a word for this.
fn from_pc(fields: &Fields<'_>, distance: i64) -> i64 {
    distance - 4 + (fields.offset & 2)
}

/// The registers that a push or a pop moves. They follow the row's own operands, which are all the stack pointer.
pub fn listed(operands: &[Operand]) -> impl Iterator<Item = PhysReg> + Clone {
    operands.iter().filter(|operand| !operand.is_implicit()).filter_map(Operand::as_phys).filter(|&reg| reg != reg::SP)
}

fn mask(operands: &[Operand]) -> i64 {
    listed(operands).fold(0, |mask, reg| mask | 1 << ISA.reg(reg).encoding)
}

fn list(operands: &[Operand]) -> String {
    let names: Vec<_> = listed(operands).map(|reg| &*ISA.reg(reg).asm_name).collect();
    format!("{{{}}}", names.join(", "))
}

/// Whether a list has at least `least` registers, all within `allowed`.
fn is_list(operands: &[Operand], allowed: i64, least: u32) -> bool {
    listed(operands).all(|reg| reg <= reg::PC) && mask(operands) & !allowed == 0 && mask(operands).count_ones() >= least
}

fn is_run_of_doubles(operands: &[Operand]) -> bool {
    let run = mask(operands) >> mask(operands).trailing_zeros().min(32);
    listed(operands).all(|reg| ISA.class_contains(class::DPR, reg))
        && (1..1 << 16).contains(&run)
        && run & (run + 1) == 0
}

/// The letters of an IT block after its first instruction. In `mask`, each has a bit for "else", and a last 1 follows.
fn pattern(mask: i64) -> String {
    (mask.trailing_zeros() + 1..4).rev().map(|bit| if mask >> bit & 1 == 1 { 'e' } else { 't' }).collect()
}

fn it_mask(condition: i64, mask: i64) -> i64 {
    mask ^ (-(condition & 1) & -2 << mask.trailing_zeros())
}

pub fn invert_branch(function: &mut Function, branch: Inst) {
    use op::*;
    let opcode = function[branch].opcode;
    match [(t2CBZ, t2CBNZ), (tCBZ_NEAR, tCBNZ_NEAR), (tCBZ, tCBNZ)]
        .iter()
        .find(|pair| pair.0 == opcode || pair.1 == opcode)
    {
        Some(&(zero, nonzero)) => function[branch].opcode = if opcode == zero { nonzero } else { zero },
        None => function.operands_mut(branch)[1] = Operand::Imm(function.operands(branch)[1].imm() ^ 1),
    }
}

/// The form of an instruction that sets the flags, which the table lists right after it.
#[inline]
pub fn setting_flags(opcode: Opcode) -> Option<Opcode> {
    static HAS_FORM: LazyLock<Vec<bool>> = LazyLock::new(|| {
        ROWS.windows(2)
            .map(|rows| !rows[1].writes.is_empty() && rows[0].writes.is_empty() && rows[0].name == rows[1].name)
            .collect()
    });
    (*HAS_FORM.get(opcode.index())?).then_some(Opcode(opcode.0 + 1))
}

pub fn forms_of_comparison(compare: Opcode) -> Option<[Opcode; 2]> {
    use op::*;
    let plain = match compare {
        t2CMPri => t2SUBri,
        t2CMPrr => t2SUBrr,
        t2CMPrs => t2SUBrs,
        t2CMNri => t2ADDri,
        t2TSTri => t2ANDri,
        t2TSTrr => t2ANDrr,
        _ => return None,
    };
    Some([plain, Opcode(plain.0 + 1)])
}
