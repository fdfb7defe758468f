//! What instructions do to the stack, for the validator.

use minillc_ir::isa::{Stack, StackEffect};
use minillc_ir::mir::{Function, Inst};

use super::abi::STACK_ALIGN;
use super::instructions::op::*;

pub const STACK: Stack = Stack { align: STACK_ALIGN, effect };

fn effect(function: &Function, inst: Inst) -> Option<StackEffect> {
    let (opcode, operands) = (function[inst].opcode, function.operands(inst));
    let bytes = match opcode {
        SI_SPILL_S32_SAVE | SI_SPILL_S32_RESTORE | SI_SPILL_V32_SAVE | SI_SPILL_V32_RESTORE => 4,
        SI_SPILL_S64_SAVE | SI_SPILL_S64_RESTORE | SI_SPILL_V64_SAVE | SI_SPILL_V64_RESTORE => 8,
        SI_SPILL_S128_SAVE | SI_SPILL_S128_RESTORE | SI_SPILL_V128_SAVE | SI_SPILL_V128_RESTORE => 16,
        _ => return None,
    };
    Some(StackEffect::single(opcode, bytes, operands[1], operands[2].as_imm()?))
}
