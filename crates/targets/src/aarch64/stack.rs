//! What instructions do to the stack, for the validator.

use minillc_ir::isa::{Stack, StackEffect, Transfer};
use minillc_ir::mir::{Function, Inst};
use minillc_passes::Addressing;

use super::AArch64;
use super::abi::STACK_ALIGN;
use super::instructions::op::*;

pub const STACK: Stack = Stack { align: STACK_ALIGN, effect, of_lanes: None };

/// When an instruction adds its offset to its base for good.
#[derive(PartialEq)]
enum Update {
    Never,
    Before,
    After,
}

fn effect(function: &Function, inst: Inst) -> Option<StackEffect> {
    let (opcode, operands) = (function[inst].opcode, function.operands(inst));
    let transfer = |count: usize, scale: i64, update: Update| {
        let first = usize::from(update != Update::Never);
        let offset = operands[first + count + 1].as_imm()? * scale;
        Some(StackEffect::Transfer(Transfer {
            registers: first..first + count,
            bytes: 8,
            base: operands[first + count],
            offset: if update == Update::After { 0 } else { offset },
            write_back: if update == Update::Never { 0 } else { offset },
            family: opcode,
        }))
    };
    match opcode {
        ADDXri | SUBXri => {
            let amount = operands[2].as_imm()? << operands[3].as_imm()?;
            Some(StackEffect::Add { base: operands[1], offset: if opcode == ADDXri { amount } else { -amount } })
        }
        PACIASP => Some(StackEffect::Sign),
        AUTIASP => Some(StackEffect::Authenticate),
        STPXi | STPDi | LDPXi | LDPDi => transfer(2, 8, Update::Never),
        STPXpre | STPDpre => transfer(2, 8, Update::Before),
        LDPXpost | LDPDpost => transfer(2, 8, Update::After),
        STRXpre | STRDpre => transfer(1, 1, Update::Before),
        LDRXpost | LDRDpost => transfer(1, 1, Update::After),
        _ => AArch64::access(function, inst).map(|it| StackEffect::single(it.kind, it.bytes, operands[1], it.offset)),
    }
}
