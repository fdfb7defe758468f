//! Operands of machine instructions.

use std::num::NonZeroU32;

use bitflags::bitflags;

use super::Slot;
use crate::isa::{Mask, PhysReg, SubReg};
use crate::llvm::Symbol;
use crate::{Block, Id, id};

id! {
    /// A virtual register.
    pub struct VReg;
    pub struct JumpTable;
    /// A constant in the function's read-only pool.
    pub struct PoolEntry;
    /// A place in the code that an instruction defines.
    pub struct LocalLabel;
    /// A string that the function owns: an external symbol's name, or MIR that is kept as it was written.
    pub struct TextId;
}

/// A physical or virtual register, no register, or a physical register known only by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(u32);

impl Reg {
    const OPAQUE: u32 = 1 << 16;
    /// Virtual registers follow it.
    pub const NONE: Self = Self(1 << 31);

    pub const fn physical(reg: PhysReg) -> Self {
        Self(reg.0 as u32)
    }

    /// A register that the target does not describe. It may overlap any other.
    pub fn opaque(name: TextId) -> Self {
        Self(Self::OPAQUE + name.index() as u32)
    }

    #[inline]
    pub fn phys(self) -> Option<PhysReg> {
        (self.0 < Self::OPAQUE).then_some(PhysReg(self.0 as u16))
    }

    #[inline]
    pub fn virt(self) -> Option<VReg> {
        (self.0 > Self::NONE.0).then(|| VReg(NonZeroU32::new(self.0 - Self::NONE.0).expect("a positive difference")))
    }

    #[inline]
    pub fn opaque_name(self) -> Option<TextId> {
        (Self::OPAQUE..Self::NONE.0).contains(&self.0).then(|| TextId::new((self.0 - Self::OPAQUE) as usize))
    }
}

impl From<PhysReg> for Reg {
    #[inline]
    fn from(reg: PhysReg) -> Self {
        Self::physical(reg)
    }
}

impl From<VReg> for Reg {
    #[inline]
    fn from(reg: VReg) -> Self {
        Self(Self::NONE.0 | reg.0.get())
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u8 {
        const DEF = 1 << 0;
        const IMPLICIT = 1 << 1;
        const DEAD = 1 << 2;
        const KILL = 1 << 3;
        /// The value read does not matter.
        const UNDEF = 1 << 4;
        const EARLY_CLOBBER = 1 << 5;
        /// Any register of the operand's class would do, so a pass may substitute another.
        const RENAMABLE = 1 << 6;
        /// Reads a value defined within the same bundle.
        const INTERNAL = 1 << 7;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    pub reg: Reg,
    pub flags: RegFlags,
    pub sub: Option<SubReg>,
}

impl RegOperand {
    #[inline]
    pub fn is_def(self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    #[inline]
    pub fn is_implicit(self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    /// Whether the operand needs the register to hold a value.
    #[inline]
    pub fn reads(self) -> bool {
        !self.flags.intersects(RegFlags::DEF | RegFlags::UNDEF)
    }
}

/// Something whose address the assembler or the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Symbol(Symbol),
    /// A run-time library function that the module need not declare.
    External(TextId),
    JumpTable(JumpTable),
    Pool(PoolEntry),
    Local(LocalLabel),
}

/// Which part of an address an operand wants: an index into [`crate::isa::Isa::modifiers`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifier(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Operand {
    Reg(RegOperand),
    /// A number. `G_FCONSTANT` keeps its bits here.
    Imm(i64),
    Block(Block),
    Slot(Slot),
    Address {
        modifier: Modifier,
        offset: i32,
        label: Label,
    },
    Mask(Mask),
    Predicate(Predicate),
    /// An operand that we keep as it was written.
    Text(TextId),
    /// A mask that the target does not describe. It may preserve nothing.
    OpaqueMask(TextId),
}

const _: () = assert!(size_of::<Operand>() == 16);

/// An operand that defines `reg`.
#[inline]
pub fn def(reg: impl Into<Reg>) -> Operand {
    Operand::reg(reg, RegFlags::DEF)
}

impl Operand {
    #[inline]
    pub fn reg(reg: impl Into<Reg>, flags: RegFlags) -> Self {
        Self::Reg(RegOperand { reg: reg.into(), flags, sub: None })
    }

    pub const fn physical(reg: PhysReg) -> Self {
        Self::constant(Reg::physical(reg), RegFlags::empty())
    }

    /// An operand that the table of instructions can spell.
    pub const fn constant(reg: Reg, flags: RegFlags) -> Self {
        Self::Reg(RegOperand { reg, flags, sub: None })
    }

    pub fn implicit_use(reg: PhysReg) -> Self {
        Self::reg(reg, RegFlags::IMPLICIT)
    }

    pub fn implicit_def(reg: PhysReg) -> Self {
        Self::reg(reg, RegFlags::IMPLICIT | RegFlags::DEF)
    }

    #[inline]
    pub fn as_reg(&self) -> Option<RegOperand> {
        if let Self::Reg(operand) = *self { Some(operand) } else { None }
    }

    #[inline]
    pub fn as_vreg(&self) -> Option<VReg> {
        self.as_reg()?.reg.virt()
    }

    #[inline]
    pub fn as_phys(&self) -> Option<PhysReg> {
        self.as_reg()?.reg.phys()
    }

    #[inline]
    pub fn as_imm(&self) -> Option<i64> {
        if let Self::Imm(value) = *self { Some(value) } else { None }
    }

    #[inline]
    pub fn as_block(&self) -> Option<Block> {
        if let Self::Block(block) = *self { Some(block) } else { None }
    }

    #[inline]
    pub fn as_local_label(&self) -> Option<LocalLabel> {
        if let Self::Address { label: Label::Local(label), .. } = *self { Some(label) } else { None }
    }

    /// The virtual register that the instruction's row says is here.
    #[inline]
    pub fn vreg(&self) -> VReg {
        self.as_vreg().expect("a virtual register operand")
    }

    /// The number here, or 0 for an address that is yet to be relocated.
    #[inline]
    pub fn imm(&self) -> i64 {
        self.as_imm().unwrap_or(0)
    }

    #[inline]
    pub fn predicate(&self) -> Predicate {
        let Self::Predicate(predicate) = *self else { unreachable!("a predicate operand") };
        predicate
    }

    #[inline]
    pub fn is_def(&self) -> bool {
        self.as_reg().is_some_and(RegOperand::is_def)
    }

    /// Whether this follows the operands that the instruction's row lists.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        matches!(self, Self::Mask(_) | Self::OpaqueMask(_)) || self.as_reg().is_some_and(RegOperand::is_implicit)
    }

    /// Equality that ignores register flags.
    #[inline]
    pub fn same_value(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Reg(a), Self::Reg(b)) => a.reg == b.reg && a.sub == b.sub,
            _ => self == other,
        }
    }

    /// A part of this register.
    pub fn part(self, sub: SubReg) -> Self {
        self.as_reg().map_or(self, |whole| Self::Reg(RegOperand { sub: Some(sub), ..whole }))
    }

    /// This address with another modifier.
    pub fn modified(self, modifier: Modifier) -> Self {
        match self {
            Self::Address { offset, label, .. } => Self::Address { modifier, offset, label },
            other => other,
        }
    }
}

macro_rules! operand_from {
    ($($value:ident: $from:ty => $operand:expr,)*) => {$(
        impl From<$from> for Operand {
            #[inline]
            fn from($value: $from) -> Self {
                $operand
            }
        }
    )*};
}

operand_from! {
    reg: VReg => Self::reg(reg, RegFlags::empty()),
    reg: PhysReg => Self::physical(reg),
    reg: Reg => Self::reg(reg, RegFlags::empty()),
    value: i64 => Self::Imm(value),
    block: Block => Self::Block(block),
    slot: Slot => Self::Slot(slot),
    label: Label => Self::Address { modifier: Modifier(0), offset: 0, label },
    predicate: Predicate => Self::Predicate(predicate),
    sub: SubReg => Self::Imm(sub.index() as i64),
}

/// An array of operands from anything that converts to one.
#[macro_export]
macro_rules! operands {
    ($($operand:expr),* $(,)?) => {
        [$($crate::mir::Operand::from($operand)),*]
    };
}

/// A comparison: the set of outcomes for which it holds, and how it reads its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate(u8);

impl Predicate {
    const EQUAL: u8 = 1;
    const GREATER: u8 = 2;
    const LESS: u8 = 4;
    const UNORDERED: u8 = 8;
    const INTEGER: u8 = 16;
    const SIGNED: u8 = 32;

    pub const EQ: Self = Self(Self::INTEGER | Self::EQUAL);
    pub const NE: Self = Self(Self::INTEGER | Self::GREATER | Self::LESS);
    pub const UGT: Self = Self(Self::INTEGER | Self::GREATER);
    pub const UGE: Self = Self(Self::UGT.0 | Self::EQUAL);
    pub const ULT: Self = Self(Self::INTEGER | Self::LESS);
    pub const ULE: Self = Self(Self::ULT.0 | Self::EQUAL);
    pub const SGT: Self = Self(Self::UGT.0 | Self::SIGNED);
    pub const SGE: Self = Self(Self::UGE.0 | Self::SIGNED);
    pub const SLT: Self = Self(Self::ULT.0 | Self::SIGNED);
    pub const SLE: Self = Self(Self::ULE.0 | Self::SIGNED);

    pub const FALSE: Self = Self(0);
    pub const OEQ: Self = Self(1);
    pub const OGT: Self = Self(2);
    pub const OGE: Self = Self(3);
    pub const OLT: Self = Self(4);
    pub const OLE: Self = Self(5);
    pub const ONE: Self = Self(6);
    pub const UNO: Self = Self(8);
    pub const UEQ: Self = Self(9);
    pub const TRUE: Self = Self(15);

    const FLOAT_NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];

    #[inline]
    pub fn integer(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"eq" => Self::EQ,
            b"ne" => Self::NE,
            b"ugt" => Self::UGT,
            b"uge" => Self::UGE,
            b"ult" => Self::ULT,
            b"ule" => Self::ULE,
            b"sgt" => Self::SGT,
            b"sge" => Self::SGE,
            b"slt" => Self::SLT,
            b"sle" => Self::SLE,
            _ => return None,
        })
    }

    pub fn float(name: &[u8]) -> Option<Self> {
        Self::FLOAT_NAMES.iter().position(|known| known.as_bytes() == name).map(|outcomes| Self(outcomes as u8))
    }

    pub fn name(self) -> &'static str {
        let outcomes = self.0 as usize & 7;
        match (self.is_integer(), self.is_signed()) {
            (false, _) => Self::FLOAT_NAMES[self.0 as usize],
            (true, false) => ["", "eq", "ugt", "uge", "ult", "ule", "ne"][outcomes],
            (true, true) => ["", "", "sgt", "sge", "slt", "sle"][outcomes],
        }
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        self.0 & Self::INTEGER != 0
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        self.0 & Self::SIGNED != 0
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        self == Self::EQ || self == Self::NE
    }

    /// Whether it holds when the first input is less, when they are equal, and when the first is greater.
    pub fn outcomes(self) -> [bool; 3] {
        [Self::LESS, Self::EQUAL, Self::GREATER].map(|outcome| self.0 & outcome != 0)
    }

    /// Whether a floating-point comparison holds when an input is a NaN.
    pub fn holds_if_unordered(self) -> bool {
        self.0 & Self::UNORDERED != 0
    }

    /// The comparison that holds exactly when this one does not.
    #[inline]
    pub fn inverse(self) -> Self {
        Self(self.0 ^ if self.is_integer() { 7 } else { 15 })
    }

    /// The same comparison with its inputs exchanged.
    #[inline]
    pub fn swapped(self) -> Self {
        Self(self.0 & !(Self::GREATER | Self::LESS) | (self.0 & Self::GREATER) << 1 | (self.0 & Self::LESS) >> 1)
    }

    pub fn unsigned(self) -> Self {
        Self(self.0 & !Self::SIGNED)
    }
}
