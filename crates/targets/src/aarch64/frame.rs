//! Frames, and the pseudo-instructions that are expanded once they are laid out.
//!
//! The saved registers start with the frame record, `x29` and `x30`. In a small frame without outgoing arguments they
//! lie at the bottom, so that the store of the first pair allocates everything. In any other they lie at the top,
//! unless it has dynamic allocas: its locals are then found from `x29`, and positive offsets reach further.
//!
//! ```text
//!   small                       other
//!   | incoming arguments |      | incoming arguments |
//!   | locals             |      | saved registers    | <- x29
//!   | saved registers    | sp   | locals             |
//!                               | outgoing arguments | sp
//! ```

use minillc_ir::isa::{Class, PhysReg, Traits};
use minillc_ir::llvm::FunctionFlags;
use minillc_ir::mir::{At, Function, Inst, InstFlags, Mem, MemFlags, Operand, def};
use minillc_ir::{Align, operands};
use minillc_passes::{Addressing, FrameLowering, FramePlan, FrameShape};

use super::abi::STACK_ALIGN;
use super::addressing::with_offset;
use super::immediates::{MoveStep, move_steps};
use super::instructions::op::*;
use super::object::{GOT_PAGE, GOT_PAGE_OFFSET, thread};
use super::registers::{class, reg};
use super::{AArch64, ISA};
use crate::UnwindStep;

/// `to = from + offset`.
fn add_offset(function: &mut Function, at: At, to: PhysReg, mut from: PhysReg, offset: i64) {
    let (opcode, mut left) = (if offset < 0 { SUBXri } else { ADDXri }, offset.abs());
    while left > 0 || from != to {
        let (part, shift) = if left > 0xfff { ((left >> 12).min(0xfff), 12) } else { (left, 0) };
        function.insert(at, opcode, &[def(to), from.into(), part.into(), shift.into()]);
        (from, left) = (to, left - (part << shift));
    }
}

fn is_float(reg: PhysReg) -> bool {
    ISA.class_contains(class::FPR64, reg)
}

/// The saved registers as the one or two that each instruction moves, with their offset in words.
fn transfers(shape: &FrameShape) -> smallvec::SmallVec<[(&[PhysReg], i64); 10]> {
    let pairs = shape.saved.chunk_by(|&a, &b| is_float(a) == is_float(b)).flat_map(|kind| kind.chunks(2));
    pairs.scan(0, |offset, regs| Some((regs, std::mem::replace(offset, *offset + regs.len() as i64)))).collect()
}

/// Stores or loads saved registers `words` above the stack pointer. With a `bump`, it moves the stack pointer instead.
fn transfer(function: &mut Function, at: At, regs: &[PhysReg], load: bool, words: i64, bump: i64) {
    let table = match (regs.len(), is_float(regs[0])) {
        (2, false) => [[STPXi, STPXpre], [LDPXi, LDPXpost]],
        (2, true) => [[STPDi, STPDpre], [LDPDi, LDPDpost]],
        (_, false) => [[STRXui, STRXpre], [LDRXui, LDRXpost]],
        (_, true) => [[STRDui, STRDpre], [LDRDui, LDRDpost]],
    };
    let offset = if bump == 0 {
        words
    } else if regs.len() == 2 {
        bump / 8
    } else {
        bump
    };
    let values = regs.iter().map(|&reg| if load { def(reg) } else { reg.into() });
    let operands: smallvec::SmallVec<[Operand; 5]> =
        (bump != 0).then(|| def(reg::SP)).into_iter().chain(values).chain(operands![reg::SP, offset]).collect();
    let inst = function.insert(at, table[usize::from(load)][usize::from(bump != 0)], &operands);
    function[inst].mem = Mem::new(8 * regs.len() as u32, Align::of(8));
}

/// How far the stack pointer moves on its own, and then with the first store, to reach the saved registers.
fn steps_to_record(shape: &FrameShape, plan: &FramePlan) -> (i64, i64) {
    let distance = (plan.size - plan.saved_at) as i64;
    let apart = if distance < 512 { 0 } else { shape.locals as i64 };
    (apart, distance - apart)
}

fn signs_return(shape: &FrameShape) -> bool {
    let is_saved = shape.saved.contains(&reg::LR) && shape.flags.contains(FunctionFlags::SIGN_SAVED_RETURN);
    is_saved || shape.flags.contains(FunctionFlags::SIGN_EVERY_RETURN)
}

impl FrameLowering for AArch64 {
    fn address_class(&self) -> Class {
        class::GPR64common
    }

    fn plan_frame(&self, shape: &mut FrameShape) -> FramePlan {
        let is_far = shape.locals + shape.outgoing + shape.incoming + 8 * shape.saved.len() as u64 + 32 > 256;
        let required: &[PhysReg] = if shape.has_pointer { &[reg::FP, reg::LR] } else { &[reg::LR][..is_far.into()] };
        shape.saved.retain(|reg| !required.contains(reg));
        shape.saved.insert_from_slice(0, required);
        let saved = STACK_ALIGN.round_up(8 * shape.saved.len() as u64);
        let size = saved + shape.locals + shape.outgoing;
        let reach = transfers(shape).first().map_or(0, |(regs, _)| 256 * regs.len() as u64);
        let (locals_at, saved_at) = match shape.is_dynamic || (shape.outgoing == 0 && size < reach) {
            true => (shape.outgoing + saved, shape.outgoing),
            false => (shape.outgoing, size - saved),
        };
        FramePlan { size, locals_at, saved_at, pointer_at: saved_at, base_pointer: None, is_far }
    }

    fn prologue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        if signs_return(shape) {
            function.insert(at, PACIASP, &[]);
        }
        let (apart, bump) = steps_to_record(shape, plan);
        add_offset(function, at, reg::SP, reg::SP, -apart);
        for (regs, words) in transfers(shape) {
            transfer(function, at, regs, false, words, if words == 0 { -bump } else { 0 });
        }
        if shape.has_pointer {
            add_offset(function, at, reg::FP, reg::SP, 0);
        }
        add_offset(function, at, reg::SP, reg::SP, -(plan.saved_at as i64));
    }

    fn epilogue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        let (base, offset) = if shape.is_dynamic { (reg::FP, 0) } else { (reg::SP, plan.saved_at as i64) };
        add_offset(function, at, reg::SP, base, offset);
        let (apart, bump) = steps_to_record(shape, plan);
        for (regs, words) in transfers(shape).into_iter().rev() {
            transfer(function, at, regs, true, words, if words == 0 { bump } else { 0 });
        }
        add_offset(function, at, reg::SP, reg::SP, apart);
        if signs_return(shape) {
            function.insert(at, AUTIASP, &[]);
        }
    }

    fn resolve_slot(
        &self,
        function: &mut Function,
        inst: Inst,
        index: usize,
        (base, offset): (PhysReg, i64),
        scratch: Option<PhysReg>,
    ) -> Option<()> {
        let operands = function.operands(inst);
        if function[inst].opcode == ADDXri {
            let own = operands.get(index + 1)?.as_imm()? << operands[3].imm();
            add_offset(function, At::Before(inst), operands[0].as_phys()?, base, offset + own);
            function.remove(inst);
            return Some(());
        }
        let access = Self::access(function, inst).filter(|_| index == 1)?;
        let offset = offset + access.offset;
        let (base, (opcode, operand)) = match with_offset(access, offset) {
            Some(form) => (base, form),
            None => {
                let near = if offset > 0 && with_offset(access, offset & 0xfff).is_some() { offset & 0xfff } else { 0 };
                add_offset(function, At::Before(inst), scratch?, base, offset - near);
                (scratch?, with_offset(access, near)?)
            }
        };
        function[inst].opcode = opcode;
        function.operands_mut(inst)[index..][..2].copy_from_slice(&operands![base, operand]);
        Some(())
    }

    fn expand(&self, function: &mut Function, pseudo: Inst) -> Option<()> {
        let (at, opcode, &[result, first, ref rest @ ..]) =
            (At::Before(pseudo), function[pseudo].opcode, function.operands(pseudo))
        else {
            return None;
        };
        let (own, second) = (Operand::from(result.as_phys()?), rest.first().copied());
        match opcode {
            MOVi32imm | MOVi64imm => {
                let (bits, zero, [zeros, ones, mask, keep]) = if opcode == MOVi32imm {
                    (32, reg::WZR, [MOVZWi, MOVNWi, ORRWri, MOVKWi])
                } else {
                    (64, reg::XZR, [MOVZXi, MOVNXi, ORRXri, MOVKXi])
                };
                for step in move_steps(first.as_imm()?, bits) {
                    match step {
                        MoveStep::Zeros(chunk, shift) => function.insert(at, zeros, &operands![result, chunk, shift]),
                        MoveStep::Ones(chunk, shift) => function.insert(at, ones, &operands![result, chunk, shift]),
                        MoveStep::Mask(encoded) => function.insert(at, mask, &operands![result, zero, encoded]),
                        MoveStep::Keep(chunk, shift) => {
                            function.insert(at, keep, &operands![result, own, chunk, shift])
                        }
                    };
                }
            }
            LOADgot => {
                // The linker may turn those of a thread-local variable into two moves, so they keep to one register.
                let (result, page, offset) = match first == first.modified(thread::GOT_PAGE) {
                    true => (def(result.as_phys()?), thread::GOT_PAGE, thread::GOT_OFFSET),
                    false => (result, GOT_PAGE, GOT_PAGE_OFFSET),
                };
                function.insert(at, ADRP, &[result, first.modified(page)]);
                let load = function.insert(at, LDRXui, &[result, own, first.modified(offset)]);
                function[load].mem = Mem { flags: MemFlags::INVARIANT, ..Mem::new(8, Align::of(8)) };
            }
            THREAD_DISTANCE => {
                let offset = first.modified(thread::DESCRIPTOR_OFFSET);
                function.insert(at, ADRP, &[result, first.modified(thread::DESCRIPTOR_PAGE)]);
                function.insert(at, LDRXui, &[def(reg::x(1)), own, offset]);
                function.insert(at, ADDXri, &operands![result, own, offset, 0]);
                function.insert(at, DESCRIPTOR_CALL, &[first]);
            }
            minillc_ir::mir::generic::COPY => return None,
            _ => {
                function.insert(at, ADRP, &[result, first]);
                function.insert(at, ADDXri, &operands![result, own, second?, 0]);
            }
        }
        Some(())
    }
}

pub fn unwind_steps(function: &Function, inst: Inst, step: &mut dyn FnMut(UnwindStep)) {
    let (opcode, row) = (function[inst].opcode, function.row(inst));
    let operands = &function.operands(inst)[..row.operands.len()];
    match (opcode, operands) {
        (PACIASP | AUTIASP, _) => step(UnwindStep::ToggleSigned),
        _ if let Some((to, from, offset)) = AArch64::addition(function, inst) => {
            step(UnwindStep::Move { to, from, offset })
        }
        (_, [values @ .., _, offset]) if row.is(Traits::LOAD | Traits::STORE) => {
            let (bumps, is_store) = (row.tie.is_some(), function[inst].flags.contains(InstFlags::FRAME_SETUP));
            let values = &values[bumps.into()..];
            let offset = offset.imm() * if bumps && values.len() == 1 { 1 } else { 8 };
            if bumps {
                step(UnwindStep::Move { to: reg::SP, from: reg::SP, offset });
            }
            for (reg, at) in values.iter().filter_map(Operand::as_phys).zip([0, 8]) {
                step(if is_store {
                    UnwindStep::Save(reg, at + if bumps { 0 } else { offset })
                } else {
                    UnwindStep::Restore(reg)
                });
            }
        }
        _ => {}
    }
}
