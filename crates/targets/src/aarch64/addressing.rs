//! The forms of loads and stores.

use minillc_ir::Align;
use minillc_ir::isa::PhysReg;
use minillc_ir::mir::{Function, Inst, Opcode};
use minillc_passes::{Access, Addressing, Step};

use super::AArch64;
use super::instructions::op::*;

/// The table has six forms of each access: a scaled offset, an unscaled one, the two steps, and two with an index.
const FORMS: u16 = 6;
const SIZES: [i64; 23] = [1, 2, 4, 8, 1, 1, 2, 2, 4, 1, 2, 4, 8, 16, 1, 2, 4, 8, 1, 2, 4, 8, 16];

/// The form of an access that takes `offset`, and its operand.
pub fn with_offset(access: Access, offset: i64) -> Option<(Opcode, i64)> {
    if offset % access.bytes == 0 && (0..4096).contains(&(offset / access.bytes)) {
        return Some((access.kind, offset / access.bytes));
    }
    (-256..256).contains(&offset).then_some((Opcode(access.kind.0 + 1), offset))
}

impl Addressing for AArch64 {
    #[inline]
    fn access(function: &Function, inst: Inst) -> Option<Access> {
        let opcode = function[inst].opcode;
        let number = opcode.0.checked_sub(LDRBBui.0).filter(|number| number % FORMS < 2)?;
        let (kind, bytes) = (Opcode(opcode.0 - number % FORMS), *SIZES.get(usize::from(number / FORMS))?);
        Some(Access {
            kind,
            offset: function.operands(inst)[2].as_imm()? * if opcode == kind { bytes } else { 1 },
            bytes,
        })
    }

    fn addition(function: &Function, inst: Inst) -> Option<(PhysReg, PhysReg, i64)> {
        let (opcode @ (ADDXri | SUBXri), [to, from, amount, shift, ..]) =
            (function[inst].opcode, function.operands(inst))
        else {
            return None;
        };
        Some((
            to.as_phys()?,
            from.as_phys()?,
            (amount.as_imm()? << shift.imm()) * if opcode == SUBXri { -1 } else { 1 },
        ))
    }

    #[inline]
    fn pair(lower: Access, _: Align) -> Option<(Opcode, i64)> {
        let opcode = match lower.kind {
            LDRWui => LDPWi,
            LDRXui => LDPXi,
            LDRSWui => LDPSWi,
            LDRSui => LDPSi,
            LDRDui => LDPDi,
            LDRQui => LDPQi,
            STRWui => STPWi,
            STRXui => STPXi,
            STRSui => STPSi,
            STRDui => STPDi,
            STRQui => STPQi,
            _ => return None,
        };
        (lower.offset % lower.bytes == 0).then_some((opcode, lower.offset / lower.bytes))
    }

    fn stepping(access: Access, step: Step, amount: i64) -> Option<Opcode> {
        (-256..256).contains(&amount).then_some(Opcode(access.kind.0 + 2 + u16::from(step == Step::After)))
    }
}
