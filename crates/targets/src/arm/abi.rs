//! The procedure call standard, AAPCS with its VFP variant, and the rest of what instruction selection asks.

use minillc_ir::Align;
use minillc_ir::isa::{Bank, Class, Features};
use minillc_ir::llvm::{Convention, PassingFlags};
use minillc_ir::mir::{Llt, Mem};
use minillc_isel::{
    Assignment, BankSelector, Builder, CallOpcodes, CpuLowering, Group, Kind, Lowering, Piece, Place, VariadicArea,
};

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

pub static LOWERING: Lowering = Lowering {
    native_bits: 32,
    widest_access: Llt::S32,
    offset_reach: |_| 4096,
    legal_rules: super::legal::RULES,
    has_on_vectors: |_, _| false,
    bank_selector: || Box::new(BankSelector::new(GPR, FPR, 32)),
    class_for,
    select: super::select::select,
    inline_syntax: &super::inline::SYNTAX,
    calls: CallOpcodes {
        direct: op::tBL,
        indirect: op::tBLXr,
        direct_with_landing: op::tBL,
        indirect_with_landing: op::tBLXr,
        direct_tail: op::TCRETURNdi,
        indirect_tail: op::TCRETURNri,
        tail_callee: reg::r(12),
        ret: op::tBX_RET,
        mask: AAPCS,
    },
    conventions: &[Convention::SoftFloat],
    // A variadic function follows the base standard, even for its named arguments and its result.
    float_piece_bits: |state| if state.variadic || state.convention == Convention::SoftFloat { 0 } else { 64 },
    groups_structures: true,
    assign,
    kind: Kind::Cpu(CpuLowering {
        helpers: &HELPERS,
        atomic: super::runtime::atomic,
        thread_local: super::runtime::thread_local,
        long_jumps: Some([op::SET_JUMP, op::LONG_JUMP]),
        save_variadic_registers,
        va_list_bytes: 4,
        unsigned_address: |_, address| address,
    }),
};

fn class_for(bank: Bank, ty: Llt, _: Features) -> Option<Class> {
    match (bank, ty.bits()) {
        (GPR, 32) => Some(class::rGPR),
        (FPR, 32) => Some(class::SPR),
        (FPR, 64) => Some(class::DPR),
        _ => None,
    }
}

fn assign(state: &mut Assignment, group: &Group, pieces: &mut [Piece]) {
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
fn save_variadic_registers(builder: &mut Builder<'_>, named: &Assignment) -> VariadicArea {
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
