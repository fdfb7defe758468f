//! Frames, spills, and the pseudo-instructions that are expanded once registers are known.
//!
//! Each lane has a stack of its own, which grows upward. A function that makes no calls leaves the stack pointer alone.
//!
//! ```text
//!   | outgoing arguments |   s32, in a function that makes calls
//!   | locals             |
//!   | saved registers    |
//!   | incoming arguments |   s33 there, and s32 in any other
//! ```
//!
//! A scalar is spilled by way of a vector register, in every active lane.

use minillc_ir::isa::{Class, PhysReg, Traits, UnitSet};
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{At, Function, Inst, Mem, Modifier, Opcode, Operand, def};
use minillc_ir::{Align, operands, sign_extend};
use minillc_passes::{FrameLowering, FramePlan, FrameShape};

use super::abi::{Preloads, STACK_ALIGN};
use super::instructions::op::*;
use super::object::LOW;
use super::operands::short_code;
use super::processor::has;
use super::registers::{class, reg, spare_vector};
use super::{Amdgpu, ISA, space};

const REACH: i64 = 4096;

fn words(reg: PhysReg) -> impl DoubleEndedIterator<Item = PhysReg> + ExactSizeIterator {
    (0..ISA.units(reg).count).map(move |word| ISA.part(reg, word, 32).expect("a tuple is made of registers"))
}

fn add(function: &mut Function, at: At, to: PhysReg, base: PhysReg, offset: i64) {
    function.insert(at, V_MOV_B32_e32, &operands![def(to), base]);
    if offset != 0 {
        function.insert(at, V_ADD_U32_e32, &operands![def(to), offset, to]);
    }
}

/// A base and an offset that an instruction can take. It needs a vector register if it must not change `scc`.
fn within_reach(
    function: &mut Function,
    at: At,
    (base, offset): (PhysReg, i64),
    scratch: Option<PhysReg>,
) -> Option<(PhysReg, i64)> {
    if offset < REACH - 12 {
        return Some((base, offset));
    }
    add(function, at, scratch?, base, offset);
    function.insert(at, V_READFIRSTLANE_B32, &operands![def(reg::FAR), scratch?]);
    Some((reg::FAR, 0))
}

/// Stores or loads a register of either kind.
fn transfer(
    function: &mut Function,
    at: At,
    reg: PhysReg,
    is_load: bool,
    place: (PhysReg, i64),
    scratch: Option<PhysReg>,
) -> Option<()> {
    let (base, offset) = within_reach(function, at, place, scratch)?;
    let access = |function: &mut Function, reg: PhysReg, offset: i64| {
        let opcodes = match ISA.reg(reg).bits {
            32 => [SCRATCH_STORE_DWORD_SADDR, SCRATCH_LOAD_DWORD_SADDR],
            64 => [SCRATCH_STORE_DWORDX2_SADDR, SCRATCH_LOAD_DWORDX2_SADDR],
            _ => [SCRATCH_STORE_DWORDX4_SADDR, SCRATCH_LOAD_DWORDX4_SADDR],
        };
        let value = if is_load { def(reg) } else { reg.into() };
        let inst = function.insert(at, opcodes[usize::from(is_load)], &operands![value, base, offset, 0]);
        function[inst].mem = Mem::new(u32::from(ISA.reg(reg).bits / 8), Align::of(4)).in_space(space::PRIVATE);
    };
    if !function.is_scalar(&reg.into()) {
        access(function, reg, offset);
        return Some(());
    }
    for (word, offset) in words(reg).zip((offset..).step_by(4)) {
        if !is_load {
            function.insert(at, V_MOV_B32_e32, &operands![def(scratch?), word]);
        }
        access(function, scratch?, offset);
        if is_load {
            function.insert(at, V_READFIRSTLANE_B32, &operands![def(word), scratch?]);
        }
    }
    Some(())
}

fn transfer_saved(function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan, is_load: bool) {
    let mut live = *function.live_in(function.block_at(at));
    if let At::Before(ret) = at
        && is_load
    {
        live = UnitSet::EMPTY;
        function.step_back(ret, &mut live);
    }
    let scratch =
        (0..40).map(reg::v).find(|&reg| !live.overlaps(ISA.units(reg))).or(Some(spare_vector(function.features)));
    for (&reg, offset) in shape.saved.iter().zip((plan.saved_at as i64..).step_by(4)) {
        transfer(function, at, reg, is_load, (reg::SP, offset), scratch).expect("there is a scratch register");
    }
}

impl FrameLowering for Amdgpu {
    fn address_class(&self) -> Class {
        class::VReg_32
    }

    fn plan_frame(&self, shape: &mut FrameShape) -> FramePlan {
        if shape.is_entry {
            shape.saved.clear();
        } else if shape.has_calls {
            shape.saved.push(reg::FP);
        }
        let saved_at = shape.incoming.next_multiple_of(4);
        let locals_at = STACK_ALIGN.round_up(saved_at + 4 * shape.saved.len() as u64);
        FramePlan {
            base_pointer: None,
            size: locals_at + shape.locals,
            locals_at,
            saved_at,
            pointer_at: 0,
            is_far: true,
        }
    }

    fn prologue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        let size = plan.size as i64;
        if !shape.is_entry {
            transfer_saved(function, at, shape, plan, false);
            if shape.has_calls {
                function.insert(at, S_MOV_B32, &operands![def(reg::FP), reg::SP]);
                function.insert(at, S_ADD_I32, &operands![def(reg::SP), reg::SP, size]);
            }
        } else if shape.has_calls || size > 0 {
            let preloads = Preloads::new(shape.launch, function.features);
            if let Some(base) = preloads.scratch_base {
                let [low, high, wave] = [base, base + 1, preloads.count].map(reg::s);
                function.insert(at, S_ADD_U32, &operands![def(reg::FLAT_SCR_LO), low, wave]);
                function.insert(at, S_ADDC_U32, &operands![def(reg::FLAT_SCR_HI), high, 0]);
                let entry = function.entry();
                [low, high, wave].into_iter().for_each(|reg| function.live_in_mut(entry).insert(ISA.units(reg)));
            }
            function.insert(at, S_MOV_B32, &operands![def(reg::SP), if shape.has_calls { size } else { 0 }]);
            if shape.has_calls && size > 0 {
                function.insert(at, S_MOV_B32, &operands![def(reg::FP), 0]);
            }
        }
    }

    fn epilogue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan) {
        if shape.has_calls && !shape.is_entry {
            function.insert(at, S_MOV_B32, &operands![def(reg::SP), reg::FP]);
        }
        transfer_saved(function, at, shape, plan, true);
    }

    fn resolve_slot(
        &self,
        function: &mut Function,
        inst: Inst,
        index: usize,
        (_, offset): (PhysReg, i64),
        scratch: Option<PhysReg>,
    ) -> Option<()> {
        let (at, base) = (At::Before(inst), if function.frame.has_calls { reg::FP } else { reg::SP });
        let (own, row) = (function.operands(inst)[0].as_phys().filter(|_| index == 1)?, function.row(inst));
        if function[inst].opcode == V_MOV_B32_e32 && function.features.has(has::ENTRY) {
            function.operands_mut(inst)[1] = offset.into();
            return Some(());
        } else if function[inst].opcode == V_MOV_B32_e32 {
            add(function, at, own, base, offset);
        } else {
            let place = (base, offset + function.operands(inst).get(2)?.as_imm()?);
            if !row.is(Traits::PSEUDO) {
                let (base, offset) = within_reach(function, at, place, scratch)?;
                function.operands_mut(inst)[1..3].copy_from_slice(&operands![base, offset]);
                return Some(());
            }
            transfer(function, at, own, row.is(Traits::LOAD), place, scratch)?;
        }
        function.remove(inst);
        Some(())
    }

    fn expand(&self, function: &mut Function, pseudo: Inst) -> Option<()> {
        let (at, &[result, input, ..]) = (At::Before(pseudo), function.operands(pseudo)) else { return None };
        let (to, opcode) = (result.as_phys()?, function[pseudo].opcode);
        let word_move: Opcode = if function.is_scalar(&result) { S_MOV_B32 } else { V_MOV_B32_e32 };
        let sources: Vec<Operand> = match (opcode, input) {
            (S_MOV_B64_IMM_PSEUDO, Operand::Imm(value)) if short_code(value, 64).is_some() => {
                function.insert(at, S_MOV_B64, &[result, input]);
                return Some(());
            }
            (S_MOV_B64_IMM_PSEUDO | V_MOV_B64_PSEUDO, Operand::Imm(value)) => {
                operands![sign_extend(value, 32), value >> 32].into()
            }
            // Each literal is relative to its own place, and the program counter to the first addition.
            (SI_ADDRESS, Operand::Address { modifier, offset, label }) => {
                let low = if modifier == Modifier::default() { LOW } else { modifier };
                function.insert(at, S_GETPC_B64, &[result]);
                for (word, (add, part, ahead)) in words(to).zip([(S_ADD_U32, 0, 4), (S_ADDC_U32, 1, 12)]) {
                    let address = Operand::Address {
                        modifier: Modifier(low.0 + part),
                        offset: offset.checked_add(ahead)?,
                        label,
                    };
                    function.insert(at, add, &operands![def(word), word, address]);
                }
                return Some(());
            }
            (COPY, _) if word_move == V_MOV_B32_e32 || function.is_scalar(&input) => {
                let from = input.as_phys().filter(|&from| ISA.reg(from).bits == ISA.reg(to).bits)?;
                let word = |index| ISA.part(from, index, 32).map(Operand::from);
                (0..ISA.units(from).count).map(word).collect::<Option<_>>()?
            }
            _ => return None,
        };
        // Where a tuple moves up within itself, its top goes first.
        let mut moves: Vec<_> = words(to).zip(sources).collect();
        if input.as_phys().is_some_and(|from| ISA.units(from).first < ISA.units(to).first) {
            moves.reverse();
        }
        moves.into_iter().for_each(|(word, source)| _ = function.insert(at, word_move, &[def(word), source]));
        Some(())
    }
}
