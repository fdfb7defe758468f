//! The procedure call standard, AAPCS64, and the rest of what instruction selection asks of the target.

use minillc_ir::Align;
use minillc_ir::isa::{Bank, Class, Features};
use minillc_ir::llvm::{Convention, PassingFlags, ThreadModel};
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{Inst, Llt, Mem, Opcode, Operand, SlotKind, VReg, def};
use minillc_ir::pass::Pass;
use minillc_isel::{
    Assignment, BankSelector, Builder, CallOpcodes, Group, InlineSyntax, LegalRule, Lowering, Piece, Place, Selector,
    VariadicArea,
};

use super::AArch64;
use super::instructions::op;
use super::registers::{AAPCS, FPR, GPR, class, reg};

/// Of each kind.
const ARGUMENT_REGISTERS: u32 = 8;
const VECTOR: Llt = Llt::vector(2, Llt::S64);
pub const STACK_ALIGN: Align = Align::of(16);

impl Lowering for AArch64 {
    fn native_bits(&self) -> u32 {
        64
    }

    fn offset_reach(&self, bytes: i64) -> i64 {
        4096 * bytes
    }

    fn widest_access(&self) -> Llt {
        VECTOR
    }

    fn stack_align(&self) -> Align {
        STACK_ALIGN
    }

    fn legal_rules(&self) -> &'static [LegalRule] {
        super::legal::RULES
    }

    fn has_on_vectors(&self, opcode: Opcode, lane_bits: u32) -> bool {
        super::legal::has_on_vectors(opcode, lane_bits)
    }

    fn bank_selector(&self) -> Box<dyn Pass> {
        Box::new(BankSelector::new(GPR, FPR, 64))
    }

    fn class_for(&self, bank: Bank, ty: Llt, _: Features) -> Option<Class> {
        Some(match (bank, ty.bits()) {
            (GPR, 32) => class::GPR32common,
            (GPR, 64) => class::GPR64common,
            (FPR, 32) => class::FPR32,
            (FPR, 64) => class::FPR64,
            (FPR, 128) => class::FPR128,
            _ => return None,
        })
    }

    fn select(&self, selector: &mut Selector<'_>, inst: Inst) -> bool {
        super::select::select(selector, inst)
    }

    fn call_opcodes(&self) -> CallOpcodes {
        CallOpcodes {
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
        }
    }

    fn has_convention(&self, _: Convention) -> bool {
        false
    }

    fn float_piece_bits(&self, _: &Assignment) -> u32 {
        128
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

    fn groups_structures(&self) -> bool {
        false
    }

    fn assign(&self, state: &mut Assignment, group: &Group, pieces: &mut [Piece]) {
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
    fn save_variadic_registers(&self, builder: &mut Builder<'_>, named: &Assignment) -> VariadicArea {
        let ints = (named.ints..ARGUMENT_REGISTERS)
            .map(|number| builder.live_in(Llt::S64, reg::x(number as u16)))
            .collect::<Vec<_>>();
        let floats = (named.floats..ARGUMENT_REGISTERS)
            .map(|number| builder.live_in(VECTOR, reg::v(128, number as u16)))
            .collect();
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

    fn va_list_bytes(&self) -> u64 {
        32
    }

    fn return_address_offset(&self) -> i64 {
        8
    }

    /// Any caller may have signed its own, whatever this function does.
    fn unsigned_address(&self, builder: &mut Builder<'_>, address: VReg) -> VReg {
        builder.emit(COPY, &[def(reg::LR), address.into()]);
        builder.emit(op::XPACLRI, &[Operand::implicit_def(reg::LR), Operand::implicit_use(reg::LR)]);
        builder.unary(COPY, builder.ty(address), reg::LR)
    }
}
