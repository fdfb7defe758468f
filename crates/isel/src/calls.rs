//! Passing arguments and results, for any calling convention.
//!
//! An argument is cut into *pieces* that each fit a register. The target gives every piece a place, and the code here
//! moves values between virtual registers and those places. The copies to or from physical registers always form one
//! unbroken run, which the register allocator performs as a single parallel move.

use minillc_ir::isa::PhysReg;
use minillc_ir::llvm::{Convention, MAX_BITS, Passing, PassingFlags};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, Opcode, Operand, SlotKind, VReg, def};
use minillc_ir::{Align, operands};
use smallvec::SmallVec;

use crate::{Builder, Lowering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Reg(PhysReg),
    /// An offset from the stack pointer at the call.
    Stack(u64),
    /// Memory passed by value starts in `count` consecutive registers. Any more of it is at the bottom of the stack.
    Split {
        first: PhysReg,
        count: u16,
    },
}

impl Place {
    fn registers(self) -> impl Iterator<Item = PhysReg> {
        match self {
            Self::Reg(reg) => reg.0..reg.0 + 1,
            Self::Stack(_) => 0..0,
            Self::Split { first, count } => first.0..first.0 + count,
        }
        .map(PhysReg)
    }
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
    pub align: Align,
    pub passing: Passing,
}

/// What a convention has handed out so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assignment {
    pub is_result: bool,
    pub convention: Convention,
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
    /// The type in which it travels. A vector's lanes may be wider there, and more.
    pub passed: Llt,
    pub float: bool,
    pub align: Align,
}

impl Leaf {
    /// A vector on a processor: in a power of two of lanes that fill at least 64 bits. Narrow integers are widened
    /// for that. The standards leave small vectors open, and LLVM gives the lanes of a few an integer register each.
    /// There is no leaf if it gets too wide.
    pub fn vector(ty: Llt, has_floats: bool, native_bits: u32) -> Option<Self> {
        if ty == Llt::vector(3, Llt::scalar(8))
            || (ty.lanes(), native_bits, has_floats) == (1, 32, false) && ty.bits() <= 32
        {
            return Some(Self {
                passed: Llt::vector(ty.lanes() as u16, Llt::scalar(native_bits)),
                ..Self::new(ty, false)
            });
        }
        let (lanes, bits) = (ty.lanes().next_power_of_two(), ty.element().bits().next_power_of_two().max(8));
        let bits = if has_floats || lanes == 1 { bits } else { bits.max(64 / lanes) };
        let lanes = Some(lanes.max(64 / bits)).filter(|lanes| u64::from(lanes * bits) <= MAX_BITS)?;
        Some(Self { ty, ..Self::new(Llt::vector(lanes as u16, Llt::scalar(bits)), true) })
    }

    pub fn new(ty: Llt, float: bool) -> Self {
        Self { ty, passed: ty, float, align: Align::of(ty.bytes().into()) }
    }
}

/// A calling convention, and whether the function is variadic.
pub(crate) type Signature = (Convention, bool);

pub(crate) const PLAIN: Signature = (Convention::C, false);

pub(crate) type Registers = SmallVec<[VReg; 8]>;

/// The places of all the arguments of a call, or of all its results.
pub(crate) struct Plan {
    target: &'static Lowering,
    pub state: Assignment,
    /// The callee may come back by an indirect branch, which needs a marked place to land.
    pub needs_landing: bool,
    /// Further registers that the callee expects.
    pub hidden: SmallVec<[(PhysReg, VReg); 2]>,
    /// Each leaf, with how it is passed and how many of the pieces are its own.
    leaves: SmallVec<[(Leaf, Passing, u16); 8]>,
    pieces: SmallVec<[Piece; 8]>,
}

impl Plan {
    #[inline]
    pub fn arguments(target: &'static Lowering, (convention, variadic): Signature) -> Self {
        Self {
            target,
            state: Assignment { convention, variadic, ..Assignment::default() },
            needs_landing: false,
            hidden: SmallVec::new(),
            leaves: SmallVec::new(),
            pieces: SmallVec::new(),
        }
    }

    #[inline]
    pub fn results(target: &'static Lowering, signature: Signature) -> Self {
        let mut plan = Self::arguments(target, signature);
        plan.state.is_result = true;
        plan
    }

    /// Adds one argument.
    pub fn add(&mut self, leaves: &[Leaf], is_array: bool, passing: Passing) {
        // Vectors of one size are alike, whatever their lanes.
        let size = |leaf: &Leaf| (leaf.float && leaf.passed.is_vector()).then_some(leaf.passed.bits());
        let is_alike = |leaf: &Leaf| *leaf == leaves[0] || size(leaf).is_some() && size(leaf) == size(&leaves[0]);
        let is_array = is_array && leaves.iter().all(is_alike);
        for group in leaves.chunks(if is_array { leaves.len().max(1) } else { 1 }) {
            let float_bits = if group[0].float { (self.target.float_piece_bits)(&self.state) } else { 0 };
            let (first, piece_bits) =
                (self.pieces.len(), if float_bits > 0 { float_bits } else { self.target.native_bits });
            for leaf in group {
                let count = leaf.passed.bits().div_ceil(piece_bits);
                let ty = if count > 1 { Llt::scalar(piece_bits) } else { leaf.passed };
                self.leaves.push((*leaf, passing, count as u16));
                (0..count).for_each(|_| self.pieces.push(Piece { ty, place: Place::Stack(0) }));
            }
            let group = Group { float: float_bits > 0, align: group[0].align, passing };
            (self.target.assign)(&mut self.state, &group, &mut self.pieces[first..]);
        }
    }

    /// Adds a value that goes in these registers.
    pub(crate) fn add_in(&mut self, ty: Llt, regs: &[PhysReg], piece_bits: u32) {
        self.leaves.push((Leaf::new(ty, false), Passing::default(), regs.len() as u16));
        let ty = if regs.len() > 1 { Llt::scalar(piece_bits) } else { ty };
        self.pieces.extend(regs.iter().map(|&reg| Piece { ty, place: Place::Reg(reg) }));
    }

    /// Emits an instruction that takes these values and gives those results, and changes the `clobbered` registers.
    #[inline]
    pub fn run(
        &self,
        builder: &mut Builder<'_>,
        (opcode, explicit): (Opcode, &[Operand]),
        values: &[VReg],
        results: &Plan,
        clobbered: &[PhysReg],
    ) -> Registers {
        let mut operands = SmallVec::from_slice(explicit);
        self.send(builder, values, false, &mut operands);
        let written = results.pieces.iter().flat_map(|piece| piece.place.registers());
        operands.extend(written.chain(clobbered.iter().copied()).map(Operand::implicit_def));
        builder.emit(opcode, &operands);
        results.receive(builder)
    }

    /// Whether the pieces are where another plan's are, as far as both go.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        self.pieces.iter().zip(&other.pieces).all(|(a, b)| a.place == b.place)
    }

    /// Whether a tail call has no room for some argument: memory that is passed by value, or one in the callee's register.
    pub(crate) fn hinders_tail_call(&self, callee: Operand) -> bool {
        let taken = callee.as_reg().map(|_| Place::Reg(self.target.calls.tail_callee));
        self.leaves.iter().any(|leaf| leaf.1.flags.contains(PassingFlags::BY_VALUE))
            || self.pieces.iter().any(|piece| Some(piece.place) == taken)
    }

    fn each_leaf(&self) -> impl Iterator<Item = (Leaf, Passing, &[Piece])> {
        let mut rest = &self.pieces[..];
        self.leaves
            .iter()
            .map(move |&(ty, passing, count)| (ty, passing, rest.split_off(..count as usize).unwrap_or_default()))
    }

    /// Takes the values from their places. They are the function's own parameters unless this is a plan of results.
    pub(crate) fn receive(&self, builder: &mut Builder<'_>) -> Registers {
        let mut copies = Registers::new();
        for piece in &self.pieces {
            for reg in piece.place.registers() {
                let ty = register_type(builder, piece.ty, reg);
                copies.push(if self.state.is_result { builder.unary(COPY, ty, reg) } else { builder.live_in(ty, reg) });
            }
        }
        let mut copies = copies.into_iter();
        let mut receive_piece = |builder: &mut Builder<'_>, piece: &Piece, passing: Passing| match piece.place {
            Place::Reg(_) => match copies.next().expect("a copy for each register") {
                copy if builder.bits(copy) == piece.ty.bits() => builder.bitcast(piece.ty, copy),
                copy => {
                    let bits = builder.bitcast(Llt::scalar(builder.bits(copy)), copy);
                    let bits = builder.resize(G_ANYEXT, Llt::scalar(piece.ty.bits()), bits);
                    builder.bitcast(piece.ty, bits)
                }
            },
            Place::Split { count, .. } => {
                // The registers go just below the rest, so that the object is in one piece again.
                let (word, align) = (piece.ty.bytes(), builder.stack_align());
                let frame = &mut builder.function.frame;
                let (stored, bytes) = (u64::from(word * u32::from(count)), u64::from(passing.bytes));
                let slot = if stored < bytes {
                    frame.add_fixed(-(stored as i64), bytes)
                } else {
                    frame.add(SlotKind::Local, stored, align)
                };
                let address = builder.slot_address(slot);
                for (copy, index) in copies.by_ref().take(count.into()).zip(0..) {
                    let place = builder.offset(address, index * i64::from(word));
                    builder.store(copy, place, Mem::aligned(word));
                }
                address
            }
            Place::Stack(offset) => {
                let by_value = passing.flags.contains(PassingFlags::BY_VALUE);
                let bytes = if by_value { passing.bytes } else { piece.ty.bytes() };
                let slot = builder.function.frame.add_fixed(offset as i64, bytes.into());
                let (address, align) = (builder.slot_address(slot), builder.function.frame.slots[slot].align);
                if by_value { address } else { builder.load(piece.ty, address, Mem::new(bytes, align)) }
            }
        };
        let values = self.each_leaf().map(|(Leaf { ty: own, passed: ty, .. }, passing, pieces)| {
            let value = match pieces {
                [piece] => receive_piece(builder, piece, passing),
                _ => {
                    let parts: Registers = pieces.iter().map(|piece| receive_piece(builder, piece, passing)).collect();
                    let whole = builder.merge(&parts);
                    let whole = builder.resize(G_ANYEXT, Llt::scalar(ty.bits()), whole);
                    if ty.is_pointer() { builder.unary(G_INTTOPTR, ty, whole) } else { builder.bitcast(ty, whole) }
                }
            };
            if own == ty { value } else { reshape(builder, own, value) }
        });
        values.collect()
    }

    /// Puts the values in their places, and adds the registers among those to `operands` as implicit uses.
    /// For a tail call, the stack places are the function's own. Memory passed by value is the caller's to copy.
    fn send(&self, builder: &mut Builder<'_>, values: &[VReg], tail: bool, operands: &mut SmallVec<[Operand; 12]>) {
        let mut copies = SmallVec::<[(PhysReg, VReg); 8]>::from_slice(&self.hidden);
        for ((Leaf { ty: own, passed: ty, .. }, passing, pieces), &value) in self.each_leaf().zip(values) {
            let value = if own == ty { value } else { reshape(builder, ty, value) };
            if let Place::Split { .. } = pieces[0].place {
                for (reg, offset) in pieces[0].place.registers().zip((0..).step_by(ty.bytes() as usize)) {
                    let (address, mem) = (builder.offset(value, offset.into()), Mem::new(0, passing.align));
                    copies.push((
                        reg,
                        builder.load(
                            builder.size_type(),
                            address,
                            mem.part(offset, ty.bytes().min(passing.bytes - offset)),
                        ),
                    ));
                }
            }
            let extension = match passing.flags {
                flags if flags.contains(PassingFlags::BY_VALUE) => continue,
                flags if flags.contains(PassingFlags::SIGN_EXTEND) => G_SEXT,
                // The procedure call standards want a boolean as a whole byte.
                flags if flags.contains(PassingFlags::ZERO_EXTEND) || ty == Llt::S1 => G_ZEXT,
                _ => G_ANYEXT,
            };
            let mut parts = Vec::new();
            if let [first, _, ..] = pieces {
                let value = builder.bitcast(Llt::scalar(ty.bits()), value);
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
                            ty => {
                                let bits = builder.bitcast(Llt::scalar(piece.ty.bits()), part);
                                let bits = builder.resize(extension, Llt::scalar(ty.bits()), bits);
                                builder.bitcast(ty, bits)
                            }
                        },
                    )),
                    Place::Split { .. } => {}
                    Place::Stack(offset) => {
                        let widened = extension != G_ANYEXT && !passing.flags.is_empty() && piece.ty.bits() < 32;
                        let part = if widened { builder.resize(extension, Llt::S32, part) } else { part };
                        let bytes = builder.ty(part).bytes();
                        let address = stack_address(builder, offset, bytes, tail);
                        builder.store(part, address, Mem::new(bytes, builder.stack_align().at_offset(offset)));
                    }
                }
            }
        }
        for (reg, value) in copies {
            builder.emit(COPY, &[def(reg), value.into()]);
            operands.push(Operand::implicit_use(reg));
        }
    }

    /// For each argument that is memory passed by value: its index among the leaves, the offset of what goes on the
    /// stack, how many bytes of it go in registers, and its description.
    pub(crate) fn memory_arguments(&self) -> impl Iterator<Item = (usize, u64, u32, Passing)> {
        self.each_leaf().enumerate().filter_map(|(index, (_, passing, pieces))| match pieces[0].place {
            Place::Stack(offset) if passing.flags.contains(PassingFlags::BY_VALUE) => Some((index, offset, 0, passing)),
            Place::Split { count, .. } => {
                Some((index, 0, u32::from(count) * pieces[0].ty.bytes(), passing)).filter(|it| it.2 < passing.bytes)
            }
            _ => None,
        })
    }

    /// Calls `callee`, a label or a register, with these arguments.
    pub fn call(&self, builder: &mut Builder<'_>, callee: Operand, values: &[VReg], results: &Plan) -> Registers {
        let opcodes = self.target.calls;
        let opcode = match (callee.as_reg(), self.needs_landing) {
            (None, false) => opcodes.direct,
            (None, true) => opcodes.direct_with_landing,
            (Some(_), false) => opcodes.indirect,
            (Some(_), true) => opcodes.indirect_with_landing,
        };
        let (outgoing, frame) = (builder.stack_align().round_up(self.state.stack), &mut builder.function.frame);
        (frame.has_calls, frame.outgoing) = (true, frame.outgoing.max(outgoing));
        self.run(builder, (opcode, &[callee, Operand::Mask(opcodes.mask)]), values, results, &[])
    }

    pub(crate) fn tail_call(&self, builder: &mut Builder<'_>, callee: Operand, values: &[VReg]) {
        let opcodes = self.target.calls;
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
        let opcode = self.target.gpu().map(|gpu| gpu.return_opcode(self.state.convention, !values.is_empty()));
        builder.emit(opcode.unwrap_or(self.target.calls.ret), &operands);
    }
}

/// A vector with the same first lanes in another type.
fn reshape(builder: &mut Builder<'_>, ty: Llt, vector: VReg) -> VReg {
    let mut lanes: Registers =
        builder.lanes(vector).into_iter().map(|it| builder.resize(G_ANYEXT, ty.element(), it)).collect();
    lanes.resize(ty.lanes() as usize, lanes[0]);
    builder.vector(&lanes)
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
    let bottom = builder.unary(COPY, builder.function.isa.stack_address, builder.function.isa.stack_pointer);
    builder.offset(bottom, offset as i64)
}

/// Calls a function of the run-time library. Each argument, and the result, says whether it is a float.
pub fn call_library(
    builder: &mut Builder<'_>,
    target: &'static Lowering,
    name: &str,
    arguments: &[(VReg, bool)],
    result: Option<(Llt, bool)>,
) -> Option<VReg> {
    let helper = target.cpu().and_then(|cpu| cpu.helpers.iter().find(|helper| helper.0 == name));
    let (name, skipped) = helper.map_or((name, 0), |&(_, own, skipped)| (own, skipped));
    let signature = if helper.is_some() { (Convention::SoftFloat, false) } else { PLAIN };
    let (mut plan, mut results) = (Plan::arguments(target, signature), Plan::results(target, signature));
    for &(value, float) in arguments {
        let passing = Passing { flags: PassingFlags::ZERO_EXTEND, ..Passing::default() };
        plan.add(&[Leaf::new(builder.ty(value), float)], false, passing);
    }
    for (ty, float) in result.into_iter().cycle().take(1 + skipped) {
        results.add(&[Leaf::new(ty, float)], false, Passing::default());
    }
    let (callee, values) = (builder.external(name), arguments.iter().map(|argument| argument.0).collect::<Registers>());
    plan.call(builder, callee, &values, &results).last().copied()
}

/// A stack object, and its address. One that is aligned beyond the stack gets room to spare, so that no frame ever
/// has to be realigned.
pub(crate) fn local_object(builder: &mut Builder<'_>, size: u64, align: Align) -> VReg {
    let spare = align.bytes().saturating_sub(builder.stack_align().bytes());
    let slot =
        builder.function.frame.add(SlotKind::Local, size.max(1) + spare, align.min(builder.function.isa.stack.align));
    let address = builder.slot_address(slot);
    if spare == 0 {
        return address;
    }
    let (highest, mask) = (
        builder.offset(address, spare as i64),
        builder.constant(Llt::scalar(builder.bits(address)), -(align.bytes() as i64)),
    );
    builder.binary(G_PTRMASK, highest, mask)
}
