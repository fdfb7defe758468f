//! The procedure call standard, AAPCS64, and the rest of what instruction selection asks of the target.

use minillc_ir::Align;
use minillc_ir::isa::{Bank, Class, Features};
use minillc_ir::llvm::PassingFlags;
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{Llt, Mem, Operand, SlotKind, VReg, def};
use minillc_isel::{
    Assignment, BankSelector, Builder, CallOpcodes, CpuLowering, Group, Kind, Lowering, Piece, Place, VariadicArea,
};

use super::instructions::op;
use super::registers::{AAPCS, FPR, GPR, class, reg};

/// Of each kind.
const ARGUMENT_REGISTERS: u32 = 8;
const VECTOR: Llt = Llt::vector(2, Llt::S64);
pub const STACK_ALIGN: Align = Align::of(16);

pub static LOWERING: Lowering = Lowering {
    native_bits: 64,
    widest_access: VECTOR,
    offset_reach: |bytes| 4096 * bytes,
    legal_rules: super::legal::RULES,
    has_on_vectors: super::legal::has_on_vectors,
    bank_selector: || Box::new(BankSelector::new(GPR, FPR, 64)),
    class_for,
    select: super::select::select,
    inline_syntax: &super::inline::SYNTAX,
    calls: CallOpcodes {
        direct: op::BL,
        indirect: op::BLR,
        direct_with_landing: op::BL_LANDING,
        indirect_with_landing: op::BLR_LANDING,
        direct_tail: op::TCRETURNdi,
        indirect_tail: op::TCRETURNri,
        // Where branch targets are enforced, only x16 and x17 may jump to the start of a function.
        tail_callee: reg::x(16),
        ret: op::RET_ReallyLR,
        mask: AAPCS,
    },
    conventions: &[],
    float_piece_bits: |_| 128,
    groups_structures: false,
    assign,
    kind: Kind::Cpu(CpuLowering {
        helpers: &[],
        atomic: super::runtime::atomic,
        thread_local: super::runtime::thread_local,
        long_jumps: None,
        save_variadic_registers,
        va_list_bytes: 32,
        unsigned_address,
    }),
};

fn class_for(bank: Bank, ty: Llt, _: Features) -> Option<Class> {
    Some(match (bank, ty.bits()) {
        (GPR, 32) => class::GPR32common,
        (GPR, 64) => class::GPR64common,
        (FPR, 32) => class::FPR32,
        (FPR, 64) => class::FPR64,
        (FPR, 128) => class::FPR128,
        _ => return None,
    })
}

fn assign(state: &mut Assignment, group: &Group, pieces: &mut [Piece]) {
    let (flags, word) = (group.passing.flags, Align::of(8));
    if flags.contains(PassingFlags::BY_VALUE) {
        let bytes = word.round_up(group.passing.bytes.into());
        return pieces[0].place = state.take_stack(bytes, group.passing.align.clamp(word, STACK_ALIGN));
    }
    if flags.intersects(PassingFlags::STRUCT_RETURN | PassingFlags::NEST) {
        return pieces[0].place = Place::Reg(reg::x(if flags.contains(PassingFlags::NEST) { 15 } else { 8 }));
    }
    // A group goes wholly in registers or wholly on the stack, and after that no register of its kind is used.
    let next = if group.float { &mut state.floats } else { &mut state.ints };
    let is_paired = !group.float && group.align >= STACK_ALIGN && !state.is_result;
    let first = if is_paired { next.next_multiple_of(2) } else { *next };
    let end = first + pieces.len() as u32;
    *next = end.min(ARGUMENT_REGISTERS);
    let mut align =
        if group.passing.align > Align::BYTE { group.passing.align } else { group.align }.clamp(word, STACK_ALIGN);
    for (piece, number) in pieces.iter_mut().zip(first as u16..) {
        let bytes = u64::from(piece.ty.bytes()).next_power_of_two();
        piece.place = match piece.ty.bits() {
            _ if end > ARGUMENT_REGISTERS => state.take_stack(bytes, std::mem::take(&mut align)),
            bits if group.float => Place::Reg(reg::v(bits.max(32), number)),
            ..=32 => Place::Reg(reg::w(number)),
            _ => Place::Reg(reg::x(number)),
        };
    }
    state.stack = word.round_up(state.stack);
}

/// A `va_list` has the next argument on the stack, the ends of the two save areas, and negative offsets into those.
fn save_variadic_registers(builder: &mut Builder<'_>, named: &Assignment) -> VariadicArea {
    let ints = (named.ints..ARGUMENT_REGISTERS)
        .map(|number| builder.live_in(Llt::S64, reg::x(number as u16)))
        .collect::<Vec<_>>();
    let floats =
        (named.floats..ARGUMENT_REGISTERS).map(|number| builder.live_in(VECTOR, reg::v(128, number as u16))).collect();
    let stack = builder.function.frame.add_fixed(named.stack as i64, 0);
    let [(int_top, int_offset), (float_top, float_offset)] =
        [(ints, 8), (floats, 16)].map(|(values, bytes): (Vec<_>, u32)| {
            let (align, size) = (Align::of(bytes.into()), i64::from(bytes) * values.len() as i64);
            let area = builder.function.frame.add(SlotKind::Local, size as u64, align);
            let area = builder.slot_address(area);
            for (value, offset) in values.into_iter().zip((0..).step_by(bytes as usize)) {
                let address = builder.offset(area, offset);
                builder.store(value, address, Mem::new(bytes, align));
            }
            (builder.offset(area, size), builder.constant(Llt::S32, -size))
        });
    [builder.slot_address(stack), int_top, float_top, int_offset, float_offset].into()
}

/// Any caller may have signed its own, whatever this function does.
fn unsigned_address(builder: &mut Builder<'_>, address: VReg) -> VReg {
    builder.emit(COPY, &[def(reg::LR), address.into()]);
    builder.emit(op::XPACLRI, &[Operand::implicit_def(reg::LR), Operand::implicit_use(reg::LR)]);
    builder.unary(COPY, builder.ty(address), reg::LR)
}
