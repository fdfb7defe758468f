//! The selection rules as the build script compiles them, and the Rust that their guards and results call.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Operand, VReg, def};
use minillc_ir::pass::RelocationModel;
use minillc_isel::Selector;

use super::immediates::*;
use super::instructions::op::*;
use super::registers::{class, reg};
use crate::numbers::*;

pub use rules::select;

#[expect(unused_variables, unused_braces, unreachable_code, reason = "generated")]
#[allow(clippy::all)]
mod rules {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/arm_rules.rs"));
}

fn is_static(s: &Selector<'_>) -> bool {
    s.options.relocation == RelocationModel::Static
}

/// The negation of a 32-bit number.
fn minus(value: i64) -> i64 {
    (value as i32).wrapping_neg().into()
}

/// The width of a mask of low bits within 32.
fn low_mask(mask: i64) -> Option<i64> {
    low_ones(mask & 0xffff_ffff).filter(|&width| width < 32)
}

/// Whether one shift, or one addition or subtraction with a shift, multiplies by a register's constant.
fn is_one_step_factor(s: &Selector<'_>, factor: VReg) -> bool {
    s.constant(factor).is_some_and(|factor| exact_log2(factor).is_some())
}

/// A constant index needs a register of its own, which does not pay if one addition can take it.
fn is_worth_indexing(s: &Selector<'_>, index: VReg) -> bool {
    s.constant(index).is_none_or(|offset| !is_modified(offset) && !is_modified(minus(offset)) && offset.abs() >= 4096)
}
