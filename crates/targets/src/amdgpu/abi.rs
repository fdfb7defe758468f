//! The calling conventions of kernels, shaders and functions, and the rest of what instruction selection asks.

use minillc_ir::Align;
use minillc_ir::isa::{Bank, Class, Features, PhysReg};
use minillc_ir::llvm::{Convention, Input, Launch, PassingFlags, SymbolData};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Operand, Predicate, VReg};
use minillc_isel::{
    Assignment, Builder, CallOpcodes, Environment, GpuLowering, Group, InlineSyntax, Kind, Lowering, Piece, Place,
    Selector,
};

use super::instructions::op;
use super::processor::{self, has};
use super::registers::{CALLS, LANES, SCALAR, VECTOR, by_wave, class, reg};
use super::{Amdgpu, space};

pub const STACK_ALIGN: Align = Align::of(16);
const CONSTANT_POINTER: Llt = Llt::pointer(space::CONSTANT, 64);
const ITEMS: [Input; 3] = [Input::ItemX, Input::ItemY, Input::ItemZ];
/// A function finds the three ids of its work-item here, in ten bits each.
const PACKED_ITEMS: PhysReg = reg::v(31);

/// Where a function finds the other inputs.
const SCALAR_INPUTS: [(&[Input], PhysReg, Llt); 7] = [
    (&[Input::Dispatch], reg::pair(4), CONSTANT_POINTER),
    (&[Input::Queue], reg::pair(6), CONSTANT_POINTER),
    (&[Input::HiddenArguments], reg::pair(8), CONSTANT_POINTER),
    (&[Input::DispatchId], reg::pair(10), Llt::S64),
    (&[Input::GroupX], reg::s(12), Llt::S32),
    (&[Input::GroupY], reg::s(13), Llt::S32),
    (&[Input::GroupZ], reg::s(14), Llt::S32),
];

/// The scalar registers that the hardware fills for a kernel.
#[derive(Default)]
pub struct Preloads {
    /// Indexed by input. That of the hidden arguments has the address of all the arguments, and is always there.
    pub inputs: [Option<PhysReg>; SCALAR_INPUTS.len()],
    /// On gfx900, the first of the two that hold the base of all scratch memory.
    pub scratch_base: Option<u16>,
    pub user_count: u16,
    /// How many there are in all. With scratch memory, gfx900 adds the wave's offset in that.
    pub count: u16,
    /// How many of the work-item's ids are set.
    pub item_ids: u16,
}

impl Preloads {
    pub fn new(launch: Launch, features: Features) -> Self {
        let always = [Input::HiddenArguments, Input::GroupX, Input::ItemX];
        let needs = |input: &Input| always.contains(input) || launch.needs(*input);
        let (mut own, groups) = (Self::default(), [Input::GroupX, Input::GroupY, Input::GroupZ]);
        for input in
            [Input::Dispatch, Input::Queue, Input::HiddenArguments, Input::DispatchId].into_iter().filter(needs)
        {
            (own.inputs[input as usize], own.count) = (Some(reg::pair(own.count)), own.count + 2);
        }
        if features.has(has::GFX11) {
            // A fault of gfx1100 leaves registers unset unless at least 16 are asked for.
            own.count = own.count.max(16 - groups.into_iter().filter(needs).count() as u16);
        } else {
            (own.scratch_base, own.count) = (Some(own.count), own.count + 2);
        }
        own.user_count = own.count;
        for input in groups.into_iter().filter(needs) {
            (own.inputs[input as usize], own.count) = (Some(reg::s(own.count)), own.count + 1);
        }
        own.item_ids = ITEMS.iter().rposition(needs).map_or(0, |last| last as u16 + 1);
        own
    }
}

pub static LOWERING: Lowering = Lowering {
    native_bits: 32,
    widest_access: Llt::S32,
    offset_reach: |_| 4096,
    legal_rules: super::legal::RULES,
    has_on_vectors: |_, _| false,
    bank_selector: || Box::<super::banks::Banks>::default(),
    class_for,
    select: super::select::select,
    inline_syntax: &InlineSyntax {
        registers: |letter| match letter {
            b'r' | b'v' => Some((VECTOR, 32, u16::MAX)),
            _ => None,
        },
        admits: |_, _| false,
        alias: |_| None,
        spell: None,
    },
    // Every call is through a register, and none is a tail call.
    calls: CallOpcodes {
        direct: op::SI_CALL,
        indirect: op::SI_CALL,
        direct_with_landing: op::SI_CALL,
        indirect_with_landing: op::SI_CALL,
        direct_tail: op::SI_CALL,
        indirect_tail: op::SI_CALL,
        tail_callee: reg::pair(16),
        ret: op::S_SETPC_B64_return,
        mask: CALLS,
    },
    conventions: &[Convention::Kernel, Convention::PixelShader],
    float_piece_bits: |_| 32,
    groups_structures: false,
    assign,
    kind: Kind::Gpu(&Amdgpu),
};

fn class_for(bank: Bank, ty: Llt, features: Features) -> Option<Class> {
    let by_size = |classes: [Class; 3]| Some(classes[[32, 64, 128].iter().position(|&bits| bits == ty.bits())?]);
    match bank {
        LANES => Some(by_wave(features, class::Mask_32, class::Mask_64)),
        SCALAR => by_size([class::SReg_32, class::SReg_64, class::SReg_128]),
        _ => by_size([class::VReg_32, class::VReg_64, class::VReg_128]),
    }
}

/// `state.floats` counts vector registers, and `state.ints` a shader's scalar ones.
fn assign(state: &mut Assignment, group: &Group, pieces: &mut [Piece]) {
    let (flags, word) = (group.passing.flags, Align::of(4));
    if flags.contains(PassingFlags::BY_VALUE) {
        let bytes = word.round_up(group.passing.bytes.into());
        return pieces[0].place = state.take_stack(bytes, group.passing.align.clamp(word, STACK_ALIGN));
    }
    let is_shader = state.convention == Convention::PixelShader;
    let is_scalar = is_shader && if state.is_result { !group.float } else { flags.contains(PassingFlags::IN_REG) };
    let (next, first, count) = match is_scalar {
        true => (&mut state.ints, reg::s(0), 30),
        false => (&mut state.floats, reg::v(0), if is_shader { 136 } else { 31 + u32::from(state.is_result) }),
    };
    let start = std::mem::replace(next, *next + pieces.len() as u32);
    for (piece, number) in pieces.iter_mut().zip(start..) {
        piece.place =
            if number < count { Place::Reg(PhysReg(first.0 + number as u16)) } else { state.take_stack(4, word) };
    }
}

impl GpuLowering for Amdgpu {
    fn enter(&self, builder: &mut Builder<'_>, data: &SymbolData<'_>) -> Result<Environment, String> {
        let (features, mut environment) = (builder.function.features, Environment::default());
        let name = processor::name(features)?;
        // llc wants to be told these in MIR.
        let facts = format!(
            "machineFunctionInfo: {{ isEntryFunction: {}, stackPtrOffsetReg: '$sgpr32', frameOffsetReg: '$sgpr33' }}",
            data.convention.is_entry()
        );
        builder.function.kept.entries.push(("machineFunctionInfo".to_owned(), facts));
        if data.convention == Convention::PixelShader {
            return Ok(environment);
        } else if !features.has(has::MEMORY.with(has::HSA)) {
            return Err(format!(
                "a function for {name} and this system; only shaders do without amdhsa and gfx900 or gfx1100"
            ));
        }
        let (launch, preloads) =
            (data.attributes.launch, data.kernel.as_ref().map(|_| Preloads::new(data.attributes.launch, features)));
        for (index, (inputs, reg, ty)) in SCALAR_INPUTS.into_iter().enumerate() {
            let own =
                preloads.as_ref().map_or(launch.needs(inputs[0]).then_some(reg), |preloads| preloads.inputs[index]);
            let Some(mut value) = own.map(|own| builder.live_in(ty, own)) else { continue };
            if let Some(kernel) = data.kernel.as_ref().filter(|_| inputs[0] == Input::HiddenArguments) {
                environment.arguments = Some(value);
                value = builder.offset(value, kernel.hidden_offset() as i64);
            }
            environment.inputs[index] = Some(value);
            environment.forwarded.push((reg, value, inputs));
        }
        let count = preloads.as_ref().map_or(3, |preloads| preloads.item_ids);
        let ids = &mut environment.inputs[Input::ItemX as usize..][..count.into()];
        let packed = if preloads.is_some() && !features.has(has::GFX11) {
            (0..count).for_each(|axis| ids[usize::from(axis)] = Some(builder.live_in(Llt::S32, reg::v(axis))));
            let shifted: Vec<_> =
                ids.iter().flatten().zip(0..).map(|(&id, axis)| builder.with_constant(G_SHL, id, 10 * axis)).collect();
            shifted.into_iter().reduce(|low, high| builder.binary(G_OR, low, high))
        } else if preloads.is_some() || ITEMS.iter().any(|&input| launch.needs(input)) {
            let packed = builder.live_in(Llt::S32, if preloads.is_some() { reg::v(0) } else { PACKED_ITEMS });
            for (id, axis) in ids.iter_mut().zip(0..) {
                let shifted = builder.with_constant(G_LSHR, packed, 10 * axis);
                *id = Some(if count == 1 { packed } else { builder.with_constant(G_AND, shifted, 1023) });
            }
            Some(packed)
        } else {
            None
        };
        environment.forwarded.extend(packed.map(|packed| (PACKED_ITEMS, packed, &ITEMS[..])));
        Ok(environment)
    }

    fn return_opcode(&self, convention: Convention, has_results: bool) -> Opcode {
        match convention {
            Convention::PixelShader if has_results => op::SI_RETURN_TO_EPILOG,
            Convention::PixelShader | Convention::Kernel => op::S_ENDPGM,
            _ => op::S_SETPC_B64_return,
        }
    }

    /// Local and private memory each have a window among the flat addresses. In them, -1 stands for a null pointer.
    fn cast_address(&self, builder: &mut Builder<'_>, ty: Llt, pointer: VReg) -> Option<VReg> {
        let window = |space| match space {
            space::LOCAL => Some(reg::SHARED_BASE),
            space::PRIVATE => Some(reg::PRIVATE_BASE),
            _ => None,
        };
        let (from, is_slot) = (builder.ty(pointer), builder.defined_by(pointer, G_FRAME_INDEX).is_some());
        let is_widening = ty.address_space() == space::FLAT;
        let mut converted = if is_widening {
            let base = builder.unary(op::S_MOV_B64, Llt::S64, window(from.address_space())?);
            let high = builder.unmerge(Llt::S32, base)[1];
            builder.merge(&[pointer, high])
        } else {
            window(ty.address_space()).filter(|_| from.address_space() == space::FLAT)?;
            builder.resize(G_ANYEXT, Llt::S32, pointer)
        };
        if !is_slot {
            let is_null = builder.compare_with(Predicate::EQ, pointer, -i64::from(is_widening));
            let null = builder.constant(builder.ty(converted), -i64::from(!is_widening));
            converted = builder.select(is_null, null, converted);
        }
        Some(builder.unary(G_INTTOPTR, ty, converted))
    }

    fn expand(&self, builder: &mut Builder<'_>, opcode: Opcode, ty: Llt, inputs: &[VReg]) -> Option<VReg> {
        super::expand::expand(builder, opcode, ty, inputs)
    }

    fn fit(&self, selector: &mut Selector<'_>, opcode: &mut Opcode, operands: &mut [Operand]) {
        super::operands::fit(selector, opcode, operands);
    }
}
