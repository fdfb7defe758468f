//! The forms of loads and stores.

use minillc_ir::Align;
use minillc_ir::isa::PhysReg;
use minillc_ir::mir::{Function, Inst, Opcode};
use minillc_passes::{Access, Addressing, Step};

use super::Arm;
use super::immediates::{vfp_offset, vfp_offset_bytes};
use super::instructions::op::*;

/// The table has five forms of each integer access: a positive offset, a negative one, an index, and the two steps.
const FORMS: u16 = 5;
const SIZES: [i64; 8] = [4, 1, 2, 1, 2, 4, 1, 2];

/// The form of an access that takes `offset`, and its operand.
pub fn with_offset(kind: Opcode, offset: i64) -> Option<(Opcode, i64)> {
    match (kind, offset) {
        (VLDRS | VLDRD | VSTRS | VSTRD, _) => Some((kind, vfp_offset(offset)?)),
        (_, 0..4096) => Some((kind, offset)),
        (_, -255..0) => Some((Opcode(kind.0 + 1), offset)),
        _ => None,
    }
}

impl Addressing for Arm {
    #[inline]
    fn access(function: &Function, inst: Inst) -> Option<Access> {
        let (opcode, offset) = (function[inst].opcode, function.operands(inst).get(2)?.as_imm()?);
        match opcode {
            VLDRS | VSTRS => Some(Access { kind: opcode, offset: vfp_offset_bytes(offset), bytes: 4 }),
            VLDRD | VSTRD => Some(Access { kind: opcode, offset: vfp_offset_bytes(offset), bytes: 8 }),
            _ => {
                let number = opcode.0.checked_sub(t2LDRi12.0).filter(|number| number % FORMS < 2)?;
                Some(Access {
                    kind: Opcode(opcode.0 - number % FORMS),
                    offset,
                    bytes: *SIZES.get(usize::from(number / FORMS))?,
                })
            }
        }
    }

    fn addition(function: &Function, inst: Inst) -> Option<(PhysReg, PhysReg, i64)> {
        let (opcode, operands) = (function[inst].opcode, function.operands(inst));
        let amount = match opcode {
            tMOVr => 0,
            t2ADDri | t2ADDri12 => operands[2].as_imm()?,
            t2SUBri | t2SUBri12 => -operands[2].as_imm()?,
            tADDspi | tADDrSPi => 4 * operands[2].as_imm()?,
            tSUBspi => -4 * operands[2].as_imm()?,
            _ => return None,
        };
        Some((operands[0].as_phys()?, operands[1].as_phys()?, amount))
    }

    /// Unlike a single load or store, a pair faults unless it is aligned.
    #[inline]
    fn pair(lower: Access, align: Align) -> Option<(Opcode, i64)> {
        let (_, opcode) = [(t2LDRi12, t2LDRDi8), (t2STRi12, t2STRDi8)].into_iter().find(|pair| pair.0 == lower.kind)?;
        (align.bytes() >= 4).then_some((opcode, lower.offset))
    }

    fn stepping(access: Access, step: Step, amount: i64) -> Option<Opcode> {
        let is_integer = !matches!(access.kind, VLDRS | VLDRD | VSTRS | VSTRD);
        (is_integer && amount.abs() < 256).then_some(Opcode(access.kind.0 + 3 + u16::from(step == Step::After)))
    }
}
