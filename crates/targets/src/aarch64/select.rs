//! The selection rules as the build script compiles them, and the Rust that their guards and results call.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Label, Operand, RegFlags, RegOperand, VReg, def};
use minillc_isel::Selector;

use super::immediates::*;
use super::instructions::op::*;
use super::object::{GOT, PAGE, PAGE_OFFSET};
use super::registers::{BSUB, SUB_32, class, reg};
use super::vectors;

use crate::numbers::*;

pub use rules::select;

#[expect(unused_variables, unused_braces, unreachable_code, reason = "generated")]
#[allow(clippy::all)]
mod rules {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/aarch64_rules.rs"));
}

pub fn page(label: Operand) -> Operand {
    label.modified(PAGE)
}

pub fn page_offset(label: Operand) -> Operand {
    label.modified(PAGE_OFFSET)
}

/// Whether a shift, or an addition with a shift, multiplies by `factor`.
fn is_one_step_factor(factor: i64) -> bool {
    exact_log2(factor).is_some()
}

fn is_one_step_constant(s: &Selector<'_>, factor: VReg) -> bool {
    s.constant(factor).is_some_and(is_one_step_factor)
}

/// The low 32 bits of a register of either size.
#[inline]
fn low(s: &Selector<'_>, reg: VReg) -> Operand {
    let sub = (s.class(reg) == Some(class::GPR64common)).then_some(SUB_32);
    Operand::Reg(RegOperand { reg: reg.into(), flags: RegFlags::empty(), sub })
}

#[inline]
fn or_zero(s: &Selector<'_>, value: VReg) -> Operand {
    match s.constant(value) {
        Some(0) if s.bits(value) == 32 => reg::WZR.into(),
        Some(0) => reg::XZR.into(),
        _ => value.into(),
    }
}

/// The register from which a store takes its bytes.
#[inline]
fn stored(s: &Selector<'_>, value: VReg) -> Operand {
    match (s.constant(value), s.bytes()) {
        (Some(0), 8) => reg::XZR.into(),
        (Some(0), _) => reg::WZR.into(),
        (_, 8) => value.into(),
        _ => low(s, value),
    }
}

#[inline]
fn is_scaled(s: &Selector<'_>, offset: i64) -> bool {
    offset & (s.bytes() - 1) == 0 && (0..4096 * s.bytes()).contains(&offset)
}

/// A constant index needs a register of its own, which does not pay if one addition can take it.
fn is_worth_indexing(s: &Selector<'_>, index: VReg) -> bool {
    s.constant(index).is_none_or(|offset| !is_arithmetic(offset) && !is_arithmetic(offset.wrapping_neg()))
}

/// Whether an access can take the low bits of a symbol's address as its scaled offset.
fn is_aligned(s: &Selector<'_>, label: Operand) -> bool {
    let Operand::Address { label: Label::Symbol(symbol), offset, .. } = label else { return false };
    s.is_near(label) && s.module.symbols[symbol].align.at_offset(offset as u64).bytes() >= s.bytes() as u64
}

/// Whether a 32-bit value is sure to be selected as an instruction that writes it, not as a copy of something wider.
fn clears_upper_half(s: &Selector<'_>, value: VReg) -> bool {
    s.def(value).is_some_and(|def| match s.opcode(def) {
        G_LSHR | G_ASHR => s.def(s.reg(def, 1)).is_none_or(|source| !matches!(s.opcode(source), G_UMULH | G_SMULH)),
        G_LOAD | G_ZEXTLOAD | G_SEXTLOAD | G_CONSTANT | G_ADD | G_SUB | G_MUL | G_SDIV | G_UDIV | G_AND | G_OR
        | G_XOR => true,
        G_SHL | G_ROTR | G_SEXT_INREG | G_CTLZ | G_BSWAP | G_BITREVERSE | G_ICMP | G_FCMP | G_SELECT | G_FPTOSI
        | G_FPTOUI => true,
        _ => false,
    })
}
