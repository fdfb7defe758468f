//! The instruction table as the build script compiles it, and the facts about instructions that are not in their rows.

use minillc_ir::isa::{AsmOperands, CopyForm, Features, Fields, OperandKind, Row, Spelled, Traits};
use minillc_ir::mir::{Function, Inst, Opcode, Operand, Reg, RegFlags, generic};
use minillc_ir::put;
use minillc_ir::text::Show;

use super::dual::use_other_banks;
use super::processor::has;
use super::registers::{by_wave, class, reg};
use super::waits::Counts;
use crate::numbers::differ;

#[expect(dead_code, reason = "some rows are reached by their place in the table")]
pub mod op {
    use minillc_ir::mir::Opcode;

    include!(concat!(env!("OUT_DIR"), "/amdgpu_opcodes.rs"));
}

pub use rows::ROWS;

#[expect(unused_variables, unused_braces, reason = "generated")]
#[allow(clippy::all)]
mod rows {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/amdgpu_rows.rs"));
}

/// The parts of the processor. Scalar arithmetic and branches have 0.
pub mod unit {
    pub const VECTOR: u8 = 1;
    pub const TRANSCENDENTAL: u8 = 2;
    pub const SCALAR_MEMORY: u8 = 3;
    /// Global and private memory.
    pub const MEMORY: u8 = 4;
    pub const FLAT: u8 = 5;
    pub const LOCAL: u8 = 6;
}

pub fn is_vector_arithmetic(row: &Row) -> bool {
    matches!(row.unit, unit::VECTOR | unit::TRANSCENDENTAL)
}

pub fn invert_branch(function: &mut Function, branch: Inst) {
    let first = op::S_CBRANCH_SCC0.0;
    function[branch].opcode = Opcode(first + ((function[branch].opcode.0 - first) ^ 1));
}

// What the table's assembly column calls.

fn since(p: &dyn AsmOperands, generation: Features, old: &'static str, new: &'static str) -> &'static str {
    if p.features().has(generation) { new } else { old }
}

fn name(p: &dyn AsmOperands, names: &'static str) -> &'static str {
    names.split_once('/').map_or(names, |(old, new)| since(p, has::GFX11, old, new))
}

fn vcc(p: &dyn AsmOperands) -> &'static str {
    by_wave(p.features(), "vcc_lo", "vcc")
}

/// gfx11 names the half of a vector register that a 16-bit operand is.
fn low_half(p: &dyn AsmOperands, operand: &Operand) -> &'static str {
    if operand.as_phys().is_some() && p.number(operand) >= 256 { since(p, has::GFX11, "", ".l") } else { "" }
}

fn open(modifier: i64) -> &'static str {
    ["", "neg(", "abs(", "neg(abs("][modifier as usize & 3]
}

fn close(modifier: i64) -> &'static str {
    &"))"[..modifier.count_ones() as usize]
}

fn offset(offset: i64) -> impl Show {
    (offset != 0).then_some((" offset:", offset))
}

fn policy(bits: i64) -> impl Show {
    ((bits & 1 != 0).then_some(" glc"), ((bits & 2 != 0).then_some(" slc"), (bits & 4 != 0).then_some(" dlc")))
}

fn counts(p: &dyn AsmOperands, encoded: i64) -> String {
    let (features, counts) = (p.features(), Counts::decode(p.features(), encoded));
    let most = Counts::most(features);
    let named = [("vmcnt", counts.memory, most.memory), ("lgkmcnt", counts.others, most.others)];
    let named: Vec<_> =
        named.iter().filter(|it| it.1 < it.2).map(|(name, count, _)| format!("{name}({count})")).collect();
    match encoded {
        0 => "vmcnt(0) expcnt(0) lgkmcnt(0)".to_owned(),
        _ if named.is_empty() || counts.encode(features) != encoded => encoded.to_string(),
        _ => named.join(" "),
    }
}

// What its encoding column calls.

fn op(fields: &Fields<'_>, gfx9: i64, gfx10: i64, gfx11: i64) -> i64 {
    if fields.features.has(has::GFX11) { gfx11 } else { by_wave(fields.features, gfx10, gfx9) }
}

/// The upper half of a long vector instruction's first word.
fn vop3(fields: &Fields<'_>, gfx9: i64, gfx10: i64, gfx11: i64) -> i64 {
    by_wave(fields.features, 0b110101, 0b110100) << 10 | op(fields, gfx9, gfx10, gfx11)
}

/// A mask that is written. Only the null register's number differs between processors.
fn lanes(fields: &Fields<'_>, number: i64) -> i64 {
    if number == 124 { op(fields, 124, 125, 124) } else { number }
}

/// The scalar base of a global or a private access that has none, and that of a flat one.
fn off(fields: &Fields<'_>) -> i64 {
    op(fields, 0x7f, 0, 0x7c)
}

fn no_base(fields: &Fields<'_>) -> i64 {
    op(fields, 0, 0, 0x7c)
}

/// The first word of a flat, private or global access, which are segments 0, 1 and 2.
fn access(fields: &Fields<'_>, segment: i64, gfx9: i64, gfx11: i64, offset: i64, policy: i64) -> i64 {
    let old = gfx9 << 18 | (policy & 3) << 16 | segment << 14;
    let new = gfx11 << 18 | segment << 16 | (policy & 3) << 14 | (policy >> 2) << 13;
    0b110111 << 26 | op(fields, old, 0, new) | offset & 0x1fff
}

fn local(fields: &Fields<'_>, gfx9: i64, gfx11: i64, offset: i64) -> i64 {
    0b110110 << 26 | op(fields, gfx9 << 17, 0, gfx11 << 18) | offset
}

/// The fixed bits of a scalar load.
fn scalar_load(fields: &Fields<'_>, gfx9: i64, gfx11: i64) -> i64 {
    op(fields, 0b110000 << 26 | gfx9 << 18 | 1 << 17, 0, 0x7c << 57 | 0b111101 << 26 | gfx11 << 18)
}
