//! Frames, and the pseudo-instructions that are expanded once they are laid out.
//!
//! ```text
//!   | incoming arguments |
//!   | argument registers |   of a variadic function, or the start of a structure
//!   | r4 to r7, lr       |   r7 points at its own place, with lr above it
//!   | r8 to r11          |   pushed with the others, unless there is a frame pointer
//!   | d8 to d15          |
//!   | locals             |
//!   | outgoing arguments |   sp, and r6 if there are dynamic allocas
//! ```

use minillc_ir::isa::{Class, PhysReg};
use minillc_ir::mir::{At, Condition, Function, Inst, Mem, Operand, RegFlags, def};
use minillc_ir::{Align, operands};
use minillc_passes::{Addressing, FrameLowering, FramePlan, FrameShape};
use smallvec::SmallVec;

use super::abi::STACK_ALIGN;
use super::addressing::with_offset;
use super::immediates::is_modified;
use super::instructions::listed;
use super::instructions::op::*;
use super::registers::{class, reg};
use super::{Arm, ISA};
use crate::UnwindStep;

/// `to = from + offset`. The stack pointer can only be set by a move, or by adding to itself.
fn add_offset(function: &mut Function, at: At, to: PhysReg, mut from: PhysReg, offset: i64) {
    let ([any, small], mut left) = (if offset < 0 { [t2SUBri, t2SUBri12] } else { [t2ADDri, t2ADDri12] }, offset.abs());
    if left == 0 && from != to {
        function.insert(at, tMOVr, &[def(to), from.into()]);
    }
    while left > 0 {
        let part = if left < 4096 { left } else { left & 0xff << (left.ilog2() - 7) };
        function.insert(at, if is_modified(part) { any } else { small }, &[def(to), from.into(), part.into()]);
        (from, left) = (to, left - part);
    }
}

fn is_float(reg: PhysReg) -> bool {
    reg > reg::PC
}

fn bytes_of(regs: &[PhysReg]) -> u64 {
    regs.iter().map(|&reg| u64::from(ISA.reg(reg).bits / 8)).sum()
}

/// The saved registers as the lists that each instruction moves, lowest first.
fn lists(shape: &FrameShape) -> impl DoubleEndedIterator<Item = &[PhysReg]> {
    shape.saved.chunk_by(|&a, &b| is_float(a) == is_float(b) && a < b)
}

fn transfer(function: &mut Function, at: At, regs: &[PhysReg], pop: bool, flags: RegFlags) {
    let is_narrow = regs.iter().all(|&reg| reg <= reg::r(7) || (reg == reg::LR && !pop));
    let opcodes = match is_narrow {
        true => [tPUSH, tPOP],
        false if is_float(regs[0]) => [VSTMDDB_UPD, VLDMDIA_UPD],
        false => [t2STMDB_UPD, t2LDMIA_UPD],
    };
    let pointer = [def(reg::SP), reg::SP.into()].into_iter().filter(|_| !is_narrow);
    let operands: SmallVec<[Operand; 12]> =
        pointer.chain(regs.iter().map(|&reg| if pop { def(reg) } else { Operand::reg(reg, flags) })).collect();
    let inst = function.insert(at, opcodes[usize::from(pop)], &operands);
    function[inst].mem = Mem::new(bytes_of(regs) as u32, Align::of(4));
}

impl FrameLowering for Arm {
    fn address_class(&self) -> Class {
        class::rGPR
    }

    fn plan_frame(&self, shape: &mut FrameShape) -> FramePlan {
        let (floats, mut ints): (Vec<_>, Vec<_>) = shape.saved.iter().partition(|&&reg| is_float(reg));
        let add = |ints: &mut Vec<PhysReg>, numbers: &[u16]| {
            ints.extend(numbers.iter().map(|&number| reg::r(number)).find(|reg| !ints.contains(reg)))
        };
        let is_high = |reg: &PhysReg| (reg::r(8)..reg::SP).contains(reg);
        // Below the frame pointer, an access reaches only 255 bytes.
        let base_pointer = (shape.is_dynamic && !ints.contains(&reg::BASE)).then_some(reg::BASE);
        ints.extend(base_pointer);
        if shape.has_pointer {
            add(&mut ints, &[7]);
            add(&mut ints, &[14]);
        }
        // A 32-bit push or pop takes at least two registers.
        if shape.has_pointer && ints.iter().filter(|reg| is_high(reg)).count() == 1 {
            add(&mut ints, &[8, 9]);
        } else if matches!(ints[..], [only] if only > reg::r(7)) {
            add(&mut ints, &[4]);
        }
        // One more register is the cheapest padding where the stack pointer would not move otherwise.
        let below = shape.locals + shape.outgoing;
        let is_aligned = shape.has_calls || shape.is_dynamic || below > 0;
        if is_aligned && below == 0 && !ints.is_empty() && !(shape.argument_area + bytes_of(&ints)).is_multiple_of(8) {
            add(&mut ints, if shape.has_pointer { &[4, 5, 6] } else { &[4, 5, 6, 7, 8, 9, 10, 11] });
        }
        ints.sort_by_key(|reg| (shape.has_pointer && !is_high(reg), *reg));
        let floats = floats.first().zip(floats.last()).into_iter().flat_map(|(first, last)| first.0..=last.0);
        shape.saved = floats.map(PhysReg).chain(ints).collect();

        let above = bytes_of(&shape.saved) + shape.argument_area;
        let size = below + if is_aligned { STACK_ALIGN.round_up(above) } else { above };
        let is_far = size + shape.incoming > if shape.is_dynamic && base_pointer.is_none() { 255 } else { 1020 };
        let pointer_at = (size - shape.argument_area).saturating_sub(8);
        FramePlan { size, locals_at: shape.outgoing, saved_at: size - above, pointer_at, base_pointer, is_far }
    }

    fn prologue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        add_offset(function, at, reg::SP, reg::SP, -(shape.argument_area as i64));
        for regs in lists(shape).rev() {
            transfer(function, at, regs, false, RegFlags::empty());
            if shape.has_pointer && regs.contains(&reg::FP) {
                add_offset(function, at, reg::FP, reg::SP, bytes_of(regs) as i64 - 8);
            }
        }
        add_offset(function, at, reg::SP, reg::SP, -(plan.saved_at as i64));
        plan.base_pointer.into_iter().for_each(|base| add_offset(function, at, base, reg::SP, 0));
    }

    fn epilogue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        if shape.is_dynamic {
            add_offset(function, at, reg::FP, reg::FP, plan.saved_at as i64 - plan.pointer_at as i64);
            add_offset(function, at, reg::SP, reg::FP, 0);
        } else {
            add_offset(function, at, reg::SP, reg::SP, plan.saved_at as i64);
        }
        lists(shape).for_each(|regs| transfer(function, at, regs, true, RegFlags::empty()));
        add_offset(function, at, reg::SP, reg::SP, shape.argument_area as i64);
    }

    fn resolve_slot(
        &self,
        function: &mut Function,
        inst: Inst,
        index: usize,
        (base, offset): (PhysReg, i64),
        scratch: Option<PhysReg>,
    ) -> Option<()> {
        let (opcode, operands, at) = (function[inst].opcode, function.operands(inst), At::Before(inst));
        let own = operands.first()?.as_phys().filter(|_| index == 1)?;
        if opcode == t2ADDri {
            add_offset(function, at, own, base, offset + operands[2].as_imm()?);
            function.remove(inst);
            return Some(());
        }
        let access = Self::access(function, inst)?;
        let (opcode, offset) = (access.kind, offset + access.offset);
        let (base, (opcode, operand)) = match with_offset(opcode, offset) {
            Some(form) => (base, form),
            None => {
                // With no register free, one is borrowed for the moment.
                let spare = scratch.unwrap_or(reg::r((own == reg::r(0)).into()));
                if scratch.is_none() {
                    transfer(function, at, &[spare], false, RegFlags::UNDEF);
                    transfer(function, function.after(inst), &[spare], true, RegFlags::empty());
                }
                let offset = offset + if scratch.is_none() && base == reg::SP { 4 } else { 0 };
                let near =
                    [offset & 0xfff, offset & 0x3fc].into_iter().find(|&near| with_offset(opcode, near).is_some())?;
                add_offset(function, at, spare, base, offset - near);
                (spare, with_offset(opcode, near)?)
            }
        };
        function[inst].opcode = opcode;
        function.operands_mut(inst)[1..3].copy_from_slice(&operands![base, operand]);
        Some(())
    }

    fn expand(&self, function: &mut Function, pseudo: Inst) -> Option<()> {
        let (at, operands) = (At::Before(pseudo), &function.operands(pseudo)[..function.row(pseudo).operands.len()]);
        let opcode = match function[pseudo].opcode {
            t2MOVi32imm => {
                let (result, value) = (operands[0], operands[1].as_imm()?);
                function.insert(at, t2MOVi16, &operands![result, value & 0xffff]);
                function.insert(at, t2MOVTi16, &operands![result, result.as_phys()?, value >> 16 & 0xffff]);
                return Some(());
            }
            t2MOVCCr => tMOVr,
            t2MOVCCi => t2MOVi,
            t2MVNCCi => t2MVNi,
            t2MOVCCi16 => t2MOVi16,
            t2ADDCCri => t2ADDri,
            t2SUBCCri => t2SUBri,
            t2RSBCCri => t2RSBri,
            t2ORRCCri => t2ORRri,
            VMOVScc => VMOVS,
            VMOVDcc => VMOVD,
            _ => return None,
        };
        let [result, _, inputs @ .., condition] = operands else { return None };
        let (operands, condition) = ([&[*result], inputs].concat(), Condition::new(condition.imm()));
        let inst = function.insert(at, opcode, &operands);
        function[inst].condition = condition;
        Some(())
    }
}

pub fn unwind_steps(function: &Function, inst: Inst, step: &mut dyn FnMut(UnwindStep)) {
    if let Some((to, from, offset)) = Arm::addition(function, inst) {
        return if to != reg::BASE {
            step(UnwindStep::Move { to, from, offset })
        };
    }
    let regs: SmallVec<[PhysReg; 12]> = listed(function.operands(inst)).collect();
    let moved = |offset: i64| UnwindStep::Move { to: reg::SP, from: reg::SP, offset };
    if matches!(function[inst].opcode, tPUSH | t2STMDB_UPD | VSTMDDB_UPD) {
        step(moved(-(bytes_of(&regs) as i64)));
        (0..regs.len()).for_each(|index| step(UnwindStep::Save(regs[index], bytes_of(&regs[..index]) as i64)));
    } else {
        step(moved(bytes_of(&regs) as i64));
        regs.iter().for_each(|&reg| step(UnwindStep::Restore(reg)));
    }
}
