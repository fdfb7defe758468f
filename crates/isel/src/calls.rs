//! Passing arguments and results, for any calling convention.
//!
//! An argument is cut into *pieces* that each fit a register. The target gives every piece a place, and the code here
//! moves values between virtual registers and those places. The copies to or from physical registers always form one
//! unbroken run, which the register allocator performs as a single parallel move.

use minillc_ir::isa::PhysReg;
use minillc_ir::llvm::{Passing, PassingFlags};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, Operand, SlotKind, VReg, def};
use minillc_ir::{Align, operands};
use smallvec::SmallVec;

use crate::{Builder, Lowering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(PhysReg),
    /// An offset from the stack pointer at the call.
    Stack(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub ty: Llt,
    pub place: Place,
}

/// Pieces that a convention places together: one scalar, or a whole array of them.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// The pieces are floating-point numbers or vectors.
    pub float: bool,
    pub is_array: bool,
    pub align: Align,
    pub passing: Passing,
}

/// What a convention has handed out so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assignment {
    pub is_result: bool,
    pub variadic: bool,
    pub ints: u32,
    pub floats: u32,
    pub stack: u64,
}

impl Assignment {
    pub fn take_stack(&mut self, bytes: u64, align: Align) -> Place {
        let offset = align.round_up(self.stack);
        self.stack = offset + bytes;
        Place::Stack(offset)
    }
}

/// A scalar or a vector within an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub ty: Llt,
    pub float: bool,
    pub align: Align,
}

impl Leaf {
    pub fn new(ty: Llt, float: bool) -> Self {
        Self { ty, float, align: Align::of(ty.bytes().into()) }
    }
}

pub(crate) type Registers = SmallVec<[VReg; 8]>;

/// The places of all the arguments of a call, or of all its results.
pub(crate) struct Plan {
    target: &'static dyn Lowering,
    pub state: Assignment,
    /// The callee may come back by an indirect branch, which needs a marked place to land.
    pub needs_landing: bool,
    /// Each leaf, with how it is passed and how many of the pieces are its own.
    leaves: SmallVec<[(Llt, Passing, u16); 8]>,
    pieces: SmallVec<[Piece; 8]>,
}

impl Plan {
    #[inline]
    pub fn arguments(target: &'static dyn Lowering, variadic: bool) -> Self {
        Self {
            target,
            state: Assignment { variadic, ..Assignment::default() },
            needs_landing: false,
            leaves: SmallVec::new(),
            pieces: SmallVec::new(),
        }
    }

    #[inline]
    pub fn results(target: &'static dyn Lowering, variadic: bool) -> Self {
        let mut plan = Self::arguments(target, variadic);
        plan.state.is_result = true;
        plan
    }

    /// Adds one argument.
    pub fn add(&mut self, leaves: &[Leaf], is_array: bool, passing: Passing) {
        let is_array = is_array && leaves.iter().all(|leaf| *leaf == leaves[0]);
        for group in leaves.chunks(if is_array { leaves.len().max(1) } else { 1 }) {
            let (first, native) = (self.pieces.len(), self.target.native_bits());
            for leaf in group {
                let count = if leaf.float { 1 } else { leaf.ty.bits().div_ceil(native) };
                let ty = if count > 1 { Llt::scalar(native) } else { leaf.ty };
                self.leaves.push((leaf.ty, passing, count as u16));
                (0..count).for_each(|_| self.pieces.push(Piece { ty, place: Place::Stack(0) }));
            }
            let group = Group { float: group[0].float, is_array, align: group[0].align, passing };
            self.target.assign(&mut self.state, &group, &mut self.pieces[first..]);
        }
    }

    pub fn passes_memory(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.1.flags.contains(PassingFlags::BY_VALUE))
    }

    fn each_leaf(&self) -> impl Iterator<Item = (Llt, Passing, &[Piece])> {
        let mut rest = &self.pieces[..];
        self.leaves
            .iter()
            .map(move |&(ty, passing, count)| (ty, passing, rest.split_off(..count as usize).unwrap_or_default()))
    }

    /// Takes the values from their places. They are the function's own parameters unless this is a plan of results.
    pub fn receive(&self, builder: &mut Builder<'_>) -> Registers {
        let mut copies = Registers::new();
        for piece in &self.pieces {
            if let Place::Reg(reg) = piece.place {
                let ty = register_type(builder, piece.ty, reg);
                copies.push(if self.state.is_result { builder.unary(COPY, ty, reg) } else { builder.live_in(ty, reg) });
            }
        }
        let mut copies = copies.into_iter();
        let mut receive_piece = |builder: &mut Builder<'_>, piece: &Piece, passing: Passing| match piece.place {
            Place::Reg(_) => match copies.next().expect("a copy for each register") {
                copy if builder.bits(copy) == piece.ty.bits() => builder.bitcast(piece.ty, copy),
                copy => builder.resize(G_ANYEXT, piece.ty, copy),
            },
            Place::Stack(offset) => {
                let by_value = passing.flags.contains(PassingFlags::BY_VALUE);
                let bytes = if by_value { passing.bytes } else { piece.ty.bytes() };
                let slot = builder.function.frame.add_fixed(offset as i64, bytes.into());
                let (address, align) = (builder.slot_address(slot), builder.function.frame.slots[slot].align);
                if by_value { address } else { builder.load(piece.ty, address, Mem::new(bytes, align)) }
            }
        };
        let values = self.each_leaf().map(|(ty, passing, pieces)| match pieces {
            [piece] => receive_piece(builder, piece, passing),
            _ => {
                let parts: Registers = pieces.iter().map(|piece| receive_piece(builder, piece, passing)).collect();
                let whole = builder.merge(&parts);
                builder.resize(G_ANYEXT, ty, whole)
            }
        });
        values.collect()
    }

    /// Puts the values in their places, and adds the registers among those to `operands` as implicit uses.
    /// For a tail call, the stack places are the function's own. Memory passed by value is the caller's to copy.
    fn send(&self, builder: &mut Builder<'_>, values: &[VReg], tail: bool, operands: &mut SmallVec<[Operand; 12]>) {
        let mut copies = SmallVec::<[(PhysReg, VReg); 8]>::new();
        for ((ty, passing, pieces), &value) in self.each_leaf().zip(values) {
            let extension = match passing.flags {
                flags if flags.contains(PassingFlags::BY_VALUE) => continue,
                flags if flags.contains(PassingFlags::SIGN_EXTEND) => G_SEXT,
                // The procedure call standards want a boolean as a whole byte.
                flags if flags.contains(PassingFlags::ZERO_EXTEND) || ty == Llt::S1 => G_ZEXT,
                _ => G_ANYEXT,
            };
            let mut parts = Vec::new();
            if let [first, _, ..] = pieces {
                let whole = builder.resize(extension, Llt::scalar(first.ty.bits() * pieces.len() as u32), value);
                parts = builder.unmerge(first.ty, whole);
            }
            for (piece, &part) in
                pieces.iter().zip(if parts.is_empty() { std::slice::from_ref(&value) } else { &parts })
            {
                match piece.place {
                    Place::Reg(reg) => copies.push((
                        reg,
                        match register_type(builder, piece.ty, reg) {
                            ty if ty.bits() == piece.ty.bits() => builder.bitcast(ty, part),
                            ty => builder.resize(extension, ty, part),
                        },
                    )),
                    Place::Stack(offset) => {
                        let widened = extension != G_ANYEXT && !passing.flags.is_empty() && piece.ty.bits() < 32;
                        let part = if widened { builder.resize(extension, Llt::S32, part) } else { part };
                        let bytes = builder.ty(part).bytes();
                        let address = stack_address(builder, offset, bytes, tail);
                        builder.store(part, address, Mem::new(bytes, self.target.stack_align().at_offset(offset)));
                    }
                }
            }
        }
        for (reg, value) in copies {
            builder.emit(COPY, &[def(reg), value.into()]);
            operands.push(Operand::implicit_use(reg));
        }
    }

    /// For each argument that is memory passed by value: its index among the leaves, its offset, and its description.
    pub fn memory_arguments(&self) -> impl Iterator<Item = (usize, u64, Passing)> {
        self.each_leaf().enumerate().filter_map(|(index, (_, passing, pieces))| match pieces[0].place {
            Place::Stack(offset) if passing.flags.contains(PassingFlags::BY_VALUE) => Some((index, offset, passing)),
            _ => None,
        })
    }

    /// Calls `callee`, a label or a register, with these arguments.
    pub fn call(&self, builder: &mut Builder<'_>, callee: Operand, values: &[VReg], results: &Plan) -> Registers {
        let opcodes = self.target.call_opcodes();
        let mut operands = SmallVec::new();
        operands.extend([callee, Operand::Mask(opcodes.mask)]);
        self.send(builder, values, false, &mut operands);
        for piece in &results.pieces {
            if let Place::Reg(reg) = piece.place {
                operands.push(Operand::implicit_def(reg));
            }
        }
        let opcode = match (callee.as_reg(), self.needs_landing) {
            (None, false) => opcodes.direct,
            (None, true) => opcodes.direct_with_landing,
            (Some(_), false) => opcodes.indirect,
            (Some(_), true) => opcodes.indirect_with_landing,
        };
        builder.emit(opcode, &operands);
        let frame = &mut builder.function.frame;
        frame.has_calls = true;
        frame.outgoing = frame.outgoing.max(self.target.stack_align().round_up(self.state.stack));
        results.receive(builder)
    }

    pub fn tail_call(&self, builder: &mut Builder<'_>, callee: Operand, values: &[VReg]) {
        let opcodes = self.target.call_opcodes();
        let mut operands = SmallVec::from_slice(&operands![callee, 0]);
        self.send(builder, values, true, &mut operands);
        if callee.as_reg().is_some() {
            builder.emit(COPY, &[def(opcodes.tail_callee), callee]);
            operands[0] = opcodes.tail_callee.into();
        }
        builder.emit(if callee.as_reg().is_some() { opcodes.indirect_tail } else { opcodes.direct_tail }, &operands);
    }

    /// Returns these results.
    pub fn ret(&self, builder: &mut Builder<'_>, values: &[VReg]) {
        let mut operands = SmallVec::new();
        self.send(builder, values, false, &mut operands);
        builder.emit(self.target.call_opcodes().ret, &operands);
    }
}

/// The type in which a piece is copied to or from `reg`.
fn register_type(builder: &Builder<'_>, piece: Llt, reg: PhysReg) -> Llt {
    match u32::from(builder.function.isa.reg(reg).bits) {
        128 => Llt::vector(2, Llt::S64),
        bits if bits == piece.bits() && !piece.is_vector() => piece,
        bits => Llt::scalar(bits),
    }
}

/// The address of an outgoing argument.
pub(crate) fn stack_address(builder: &mut Builder<'_>, offset: u64, bytes: u32, tail: bool) -> VReg {
    if tail {
        let slot = builder.function.frame.add_fixed(offset as i64, bytes.into());
        return builder.slot_address(slot);
    }
    let bottom = builder.unary(COPY, builder.pointer_type(), builder.function.isa.stack_pointer);
    builder.offset(bottom, offset as i64)
}

/// Calls a function of the run-time library. Each argument, and the result, says whether it is a float.
pub(crate) fn call_library(
    builder: &mut Builder<'_>,
    target: &'static dyn Lowering,
    name: &str,
    arguments: &[(VReg, bool)],
    result: Option<(Llt, bool)>,
) -> Option<VReg> {
    let (mut plan, mut results) = (Plan::arguments(target, false), Plan::results(target, false));
    for &(value, float) in arguments {
        plan.add(&[Leaf::new(builder.ty(value), float)], false, Passing::default());
    }
    if let Some((ty, float)) = result {
        results.add(&[Leaf::new(ty, float)], false, Passing::default());
    }
    let (callee, values) = (builder.external(name), arguments.iter().map(|argument| argument.0).collect::<Registers>());
    plan.call(builder, callee, &values, &results).first().copied()
}

/// A stack object, and its address. One that is aligned beyond the stack gets room to spare, so that no frame ever
/// has to be realigned.
pub(crate) fn local_object(builder: &mut Builder<'_>, target: &dyn Lowering, size: u64, align: Align) -> VReg {
    let spare = align.bytes().saturating_sub(target.stack_align().bytes());
    let slot = builder.function.frame.add(SlotKind::Local, size.max(1) + spare, align.min(target.stack_align()));
    let address = builder.slot_address(slot);
    if spare == 0 {
        return address;
    }
    let (highest, mask) =
        (builder.offset(address, spare as i64), builder.constant(builder.size_type(), -(align.bytes() as i64)));
    builder.binary(G_PTRMASK, highest, mask)
}
