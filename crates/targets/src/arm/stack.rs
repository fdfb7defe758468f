//! What instructions do to the stack, for the validator.

use minillc_ir::isa::{Stack, StackEffect, Transfer};
use minillc_ir::mir::{Function, Inst};
use minillc_passes::Addressing;

use super::Arm;
use super::abi::STACK_ALIGN;
use super::instructions::op::*;
use super::registers::reg;

pub const STACK: Stack = Stack { align: STACK_ALIGN, effect, of_lanes: None };

fn effect(function: &Function, inst: Inst) -> Option<StackEffect> {
    let (opcode, operands) = (function[inst].opcode, function.operands(inst));
    // A list follows the operands of the row.
    let list = |bytes: u32, is_push: bool| {
        let registers = function.row(inst).operands.len()..operands.iter().take_while(|it| !it.is_implicit()).count();
        let size = i64::from(bytes) * registers.len() as i64;
        let (offset, write_back) = if is_push { (-size, -size) } else { (0, size) };
        StackEffect::Transfer(Transfer { registers, bytes, base: reg::SP.into(), offset, write_back, family: opcode })
    };
    let add = |scale: i64| Some(StackEffect::Add { base: operands[1], offset: scale * operands[2].as_imm()? });
    match opcode {
        tMOVr => Some(StackEffect::Add { base: operands[1], offset: 0 }),
        t2ADDri | t2ADDri12 => add(1),
        t2SUBri | t2SUBri12 => add(-1),
        tADDspi | tADDrSPi => add(4),
        tSUBspi => add(-4),
        tPUSH | t2STMDB_UPD => Some(list(4, true)),
        tPOP | tPOP_RET | t2LDMIA_UPD | t2LDMIA_RET => Some(list(4, false)),
        VSTMDDB_UPD | VLDMDIA_UPD => Some(list(8, opcode == VSTMDDB_UPD)),
        _ => Arm::access(function, inst).map(|it| StackEffect::single(it.kind, it.bytes, operands[1], it.offset)),
    }
}
