//! What instructions do to the stack, for the validator.

use minillc_ir::isa::{Stack, StackEffect, Traits};
use minillc_ir::mir::{Function, Inst, MemFlags, Operand};

use super::abi::STACK_ALIGN;
use super::instructions::op::*;
use super::registers::reg;

pub const STACK: Stack = Stack { align: STACK_ALIGN, effect, of_lanes: Some(reg::FLAT_SCR) };

fn effect(function: &Function, inst: Inst) -> Option<StackEffect> {
    let (opcode, operands) = (function[inst].opcode, function.operands(inst));
    let add = |base: usize, offset: usize| {
        Some(StackEffect::Add { base: operands[base], offset: operands[offset].as_imm()? })
    };
    let bytes = match opcode {
        S_MOV_B32 | V_MOV_B32_e32 => return Some(StackEffect::Add { base: operands[1], offset: 0 }),
        S_ADD_I32 => return add(1, 2),
        V_ADD_U32_e32 => return add(2, 1),
        V_READFIRSTLANE_B32 => return Some(StackEffect::FirstLane),
        S_ENDPGM | SI_RETURN_TO_EPILOG => return Some(StackEffect::End),
        SCRATCH_LOAD_UBYTE_SADDR | SCRATCH_LOAD_SBYTE_SADDR | SCRATCH_STORE_BYTE_SADDR => 1,
        SCRATCH_LOAD_USHORT_SADDR | SCRATCH_LOAD_SSHORT_SADDR | SCRATCH_STORE_SHORT_SADDR => 2,
        SCRATCH_LOAD_DWORD_SADDR | SCRATCH_STORE_DWORD_SADDR => 4,
        SCRATCH_LOAD_DWORDX2_SADDR | SCRATCH_STORE_DWORDX2_SADDR => 8,
        SCRATCH_LOAD_DWORDX4_SADDR | SCRATCH_STORE_DWORDX4_SADDR => 16,
        SI_SPILL_S32_SAVE | SI_SPILL_S32_RESTORE | SI_SPILL_V32_SAVE | SI_SPILL_V32_RESTORE => 4,
        SI_SPILL_S64_SAVE | SI_SPILL_S64_RESTORE | SI_SPILL_V64_SAVE | SI_SPILL_V64_RESTORE => 8,
        SI_SPILL_S128_SAVE | SI_SPILL_S128_RESTORE | SI_SPILL_V128_SAVE | SI_SPILL_V128_RESTORE => 16,
        _ => return None,
    };
    let family = match bytes {
        ..4 => opcode,
        _ if function.is(inst, Traits::LOAD) => SCRATCH_LOAD_DWORD_SADDR,
        _ => SCRATCH_STORE_DWORD_SADDR,
    };
    // The cache policy of a volatile access follows from its memory operand.
    let is_volatile = function[inst].mem.flags.contains(MemFlags::VOLATILE);
    let has_policy = operands.get(3).and_then(Operand::as_imm).is_some_and(|policy| policy != 0 && !is_volatile);
    Some(StackEffect::single(family, bytes, operands[1], operands[2].as_imm().filter(|_| !has_policy)?))
}
