//! The procedure call standard, AAPCS with its VFP variant, and the rest of what instruction selection asks.

use minillc_ir::Align;
use minillc_ir::isa::{Bank, Class, Features};
use minillc_ir::llvm::{Convention, PassingFlags, ThreadModel};
use minillc_ir::mir::{Inst, Llt, Mem, Opcode, Operand, VReg};
use minillc_ir::pass::Pass;
use minillc_isel::{
    Assignment, BankSelector, Builder, CallOpcodes, Group, Helper, InlineSyntax, LegalRule, Lowering, Piece, Place,
    Selector, VariadicArea,
};

use super::Arm;
use super::instructions::op;
use super::registers::{AAPCS, FPR, GPR, class, reg};

const CORE_REGISTERS: u32 = 4;
/// `s0` to `s15`.
const FLOAT_REGISTERS: u32 = 16;
const WORD: Align = Align::of(4);
pub const STACK_ALIGN: Align = Align::of(8);

/// The run-time ABI's helpers: libgcc's name, ours, and how many results come before the one that is wanted.
#[rustfmt::skip]
const HELPERS: [(&str, &str, usize); 19] = [
    ("__divsi3", "__aeabi_idiv", 0), ("__udivsi3", "__aeabi_uidiv", 0),
    ("__modsi3", "__aeabi_idivmod", 1), ("__umodsi3", "__aeabi_uidivmod", 1),
    ("__divdi3", "__aeabi_ldivmod", 0), ("__udivdi3", "__aeabi_uldivmod", 0),
    ("__moddi3", "__aeabi_ldivmod", 1), ("__umoddi3", "__aeabi_uldivmod", 1),
    ("__fixsfdi", "__aeabi_f2lz", 0), ("__fixunssfdi", "__aeabi_f2ulz", 0),
    ("__fixdfdi", "__aeabi_d2lz", 0), ("__fixunsdfdi", "__aeabi_d2ulz", 0),
    ("__floatdisf", "__aeabi_l2f", 0), ("__floatundisf", "__aeabi_ul2f", 0),
    ("__extendhfsf2", "__gnu_h2f_ieee", 0), ("__truncsfhf2", "__gnu_f2h_ieee", 0), ("__truncdfhf2", "__gnu_d2h_ieee", 0),
    ("__floatdidf", "__aeabi_l2d", 0), ("__floatundidf", "__aeabi_ul2d", 0),
];

/// Takes core registers for `words` words, and returns the first and how many. There are fewer than asked only if the
/// rest can start the stack.
fn take_core(state: &mut Assignment, words: u32, align: Align) -> (u16, u16) {
    let first = state.ints.next_multiple_of(if align > WORD && !state.is_result { 2 } else { 1 }).min(CORE_REGISTERS);
    state.ints = (first + words).min(CORE_REGISTERS);
    (first as u16, if first + words <= CORE_REGISTERS || state.stack == 0 { (state.ints - first) as u16 } else { 0 })
}

/// `state.floats` has a bit for each `s` register in use. A group takes the lowest run that is free, so that it may
/// fill a gap that an earlier one left. Once one has gone on the stack, so do all.
fn assign_floats(state: &mut Assignment, group: &Group, pieces: &mut [Piece], stack_align: Align) {
    let (each, step) = (pieces[0].ty.bits().div_ceil(32), (group.align.bytes() as u32 / 4).clamp(1, 4));
    let length = each * pieces.len() as u32;
    if length > if group.align.bytes() > 16 { step } else { 4 * step } {
        // More than four members are no homogeneous aggregate, and nor is a vector of more than 16 bytes.
        return pieces
            .chunks_mut((step / each) as usize)
            .for_each(|member| assign_floats(state, group, member, stack_align));
    }
    let run = |first: u32| ((1 << length) - 1) << first;
    let first = (0..=FLOAT_REGISTERS - length).step_by(step as usize).find(|&first| state.floats & run(first) == 0);
    state.floats |= first.map_or(u32::MAX, run);
    for (piece, index) in pieces.iter_mut().zip(0..) {
        piece.place = match first {
            Some(first) if each == 1 => Place::Reg(reg::s(first as u16 + index)),
            Some(first) => Place::Reg(reg::d(first as u16 / 2 + index)),
            None => state.take_stack(4 * u64::from(each), if index == 0 { stack_align } else { WORD }),
        };
    }
}

impl Lowering for Arm {
    fn native_bits(&self) -> u32 {
        32
    }

    fn widest_access(&self) -> Llt {
        Llt::S32
    }

    fn stack_align(&self) -> Align {
        STACK_ALIGN
    }

    fn legal_rules(&self) -> &'static [LegalRule] {
        super::legal::RULES
    }

    fn bank_selector(&self) -> Box<dyn Pass> {
        Box::new(BankSelector::new(GPR, FPR, 32))
    }

    fn class_for(&self, bank: Bank, ty: Llt, _: Features) -> Option<Class> {
        match (bank, ty.bits()) {
            (GPR, 32) => Some(class::rGPR),
            (FPR, 32) => Some(class::SPR),
            (FPR, 64) => Some(class::DPR),
            _ => None,
        }
    }

    fn select(&self, selector: &mut Selector<'_>, inst: Inst) -> bool {
        super::select::select(selector, inst)
    }

    fn call_opcodes(&self) -> CallOpcodes {
        CallOpcodes {
            direct: op::tBL,
            indirect: op::tBLXr,
            direct_with_landing: op::tBL,
            indirect_with_landing: op::tBLXr,
            direct_tail: op::TCRETURNdi,
            indirect_tail: op::TCRETURNri,
            tail_callee: reg::r(12),
            ret: op::tBX_RET,
            mask: AAPCS,
        }
    }

    fn has_convention(&self, convention: Convention) -> bool {
        convention == Convention::SoftFloat
    }

    fn helper(&self, name: &str) -> Option<Helper> {
        HELPERS
            .iter()
            .find(|helper| helper.0 == name)
            .map(|&(_, name, skipped_results)| Helper { name, skipped_results })
    }

    /// A variadic function follows the base standard, even for its named arguments and its result.
    fn float_piece_bits(&self, state: &Assignment) -> u32 {
        if state.variadic || state.convention == Convention::SoftFloat { 0 } else { 64 }
    }

    fn atomic(&self, builder: &mut Builder<'_>, opcode: Opcode, pointer: VReg, values: &[VReg]) -> Option<VReg> {
        super::runtime::atomic(builder, opcode, pointer, values)
    }

    fn thread_local(&self, builder: &mut Builder<'_>, label: Operand, model: ThreadModel) -> VReg {
        super::runtime::thread_local(builder, label, model)
    }

    fn inline_syntax(&self) -> &'static InlineSyntax {
        &super::inline::SYNTAX
    }

    fn long_jumps(&self) -> Option<[Opcode; 2]> {
        Some([op::SET_JUMP, op::LONG_JUMP])
    }

    fn groups_structures(&self) -> bool {
        true
    }

    fn assign(&self, state: &mut Assignment, group: &Group, pieces: &mut [Piece]) {
        let (flags, own_align) =
            (group.passing.flags, if group.passing.align > Align::BYTE { group.passing.align } else { group.align });
        let mut align = own_align.clamp(WORD, STACK_ALIGN);
        if flags.contains(PassingFlags::NEST) {
            pieces[0].place = Place::Reg(reg::r(12));
        } else if flags.contains(PassingFlags::BY_VALUE) {
            let words = group.passing.bytes.div_ceil(4);
            let (first, count) = take_core(state, words, align);
            let rest = state.take_stack(4 * u64::from(words - u32::from(count)), if count == 0 { align } else { WORD });
            pieces[0].place = if count == 0 { rest } else { Place::Split { first: reg::r(first), count } };
        } else if group.float {
            assign_floats(state, group, pieces, align);
        } else {
            let (first, count) = take_core(state, pieces.len() as u32, align);
            for (piece, index) in pieces.iter_mut().zip(0u32..) {
                piece.place = if index < count.into() {
                    Place::Reg(reg::r(first + index as u16))
                } else {
                    state.take_stack(4, align)
                };
                align = WORD;
            }
        }
    }

    /// The registers go just below the arguments on the stack, so a `va_list` is one pointer.
    fn save_variadic_registers(&self, builder: &mut Builder<'_>, named: &Assignment) -> VariadicArea {
        let values: Vec<_> =
            (named.ints..CORE_REGISTERS).map(|number| builder.live_in(Llt::S32, reg::r(number as u16))).collect();
        let bytes = 4 * values.len() as i64;
        let area = builder.function.frame.add_fixed(named.stack as i64 - bytes, bytes as u64);
        let area = builder.slot_address(area);
        for (value, offset) in values.into_iter().zip((0..).step_by(4)) {
            let address = builder.offset(area, offset);
            builder.store(value, address, Mem::new(4, WORD));
        }
        VariadicArea::from_slice(&[area])
    }

    fn va_list_bytes(&self) -> u64 {
        4
    }

    fn return_address_offset(&self) -> i64 {
        4
    }
}
