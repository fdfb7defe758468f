//! One row describes an instruction completely. Printing, encoding, verifying and copy recognition derive from it.

use bitflags::bitflags;

use super::{Class, Features, PhysReg};
use crate::mir::{Opcode, Operand, RegFlags, RegOperand};

bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const LOAD = 1 << 0;
        const STORE = 1 << 1;
        const CALL = 1 << 2;
        const RETURN = 1 << 3;
        /// Has a block operand or, with `INDIRECT`, jumps through a register.
        const BRANCH = 1 << 4;
        const INDIRECT = 1 << 5;
        /// Only other terminators may follow it in its block.
        const TERMINATOR = 1 << 6;
        /// Control never reaches the next instruction.
        const BARRIER = 1 << 7;
        /// Does something that its operands do not show, so it is neither moved nor deleted.
        const EFFECTS = 1 << 8;
        /// Without virtual register inputs, its result is the same wherever it stands.
        const REMAT = 1 << 9;
        /// Stands for several instructions, and is expanded after register allocation.
        const PSEUDO = 1 << 10;
        /// Produces no code.
        const META = 1 << 11;
        /// Must be replaced by instruction selection.
        const GENERIC = 1 << 12;
        const COMMUTATIVE = 1 << 13;
        /// Takes more operands than its row lists.
        const VARIADIC = 1 << 14;
        /// The first result is written before all inputs are read.
        const EARLY_CLOBBER = 1 << 15;
        const PHI = 1 << 16;
        /// A pseudo-instruction that one of the target's own last passes expands.
        const LATE = 1 << 17;
        /// Its last operand is a local label, which it defines.
        const LABEL = 1 << 18;
        /// Data among the code.
        const DATA = 1 << 19;
        /// Some of its operands are `Source`s.
        const SOURCES = 1 << 20;
        /// A branch that each lane takes or not on its own.
        const DIVERGENT = 1 << 21;
        /// Inline assembly, whose first operand bounds its size.
        const TEXT = 1 << 22;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register of a class or, until the frame is laid out, a stack slot in place of a base register.
    Reg(Class),
    /// A register of a class, or a constant. One that has no short code follows the instruction as a *literal*.
    Source(Class),
    /// A number, or an address that a relocation fills in.
    Imm {
        min: i64,
        max: i64,
    },
    /// A block or an address, at a distance in this range from the start of the instruction.
    Target {
        min: i32,
        max: i32,
    },
    /// A generic instruction's register, in any bank.
    Value,
    /// A generic instruction's register that is used as an integer or a pointer.
    Int,
    /// A generic instruction's register that is used as a floating-point number.
    Float,
    Predicate,
    Any,
}

/// What an instruction is encoded from.
#[derive(Default)]
pub struct Fields<'a> {
    pub operands: &'a [Operand],
    /// For each of the row's operands: a register's number, a number, or the distance to a target.
    pub values: [i64; 8],
    /// The instruction's distance from the start of its function.
    pub offset: i64,
    pub features: Features,
}

/// An operand that LLVM's MIR spells, and that needs no place among ours.
#[derive(Clone, Copy, Debug)]
pub enum Spelled {
    /// The instruction's condition, as two operands: its code and the flags.
    Condition,
    /// The row is only for instructions with this operand.
    Fixed(Operand),
}

/// How an address operand is relocated. Its values belong to the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup(pub u8);

/// The operands with which an instruction is a plain copy into its first one.
#[derive(Clone, Copy, Debug)]
pub struct CopyForm {
    /// The operands that hold the source. A vector move may name it twice.
    pub src: &'static [u8],
    /// The other operands, and the value that each must have.
    pub fixed: &'static [(u8, Operand)],
}

/// What a row's `print` function writes to.
pub trait AsmOperands {
    fn out(&mut self) -> &mut Vec<u8>;
    /// Writes a register, a number or a label.
    fn operand(&mut self, operand: &Operand);
    /// The number by which a register is encoded.
    fn number(&self, operand: &Operand) -> u16;
    /// The instruction's condition code, if it has one.
    fn condition(&self) -> Option<u8>;
    fn features(&self) -> Features;
}

#[derive(Clone, Copy)]
pub struct Row {
    /// The name in MIR. Rows that share one are next to each other, and differ in what is `spelled`.
    pub name: &'static str,
    /// The explicit operands. The first `defs` of them are results.
    pub operands: &'static [OperandKind],
    pub defs: u8,
    /// MIR's further operands, each with the number of ours that come before it.
    pub spelled: &'static [(u8, Spelled)],
    /// A result and an input that must be the same register.
    pub tie: Option<(u8, u8)>,
    pub traits: Traits,
    /// What a processor must have to run it.
    pub needs: Features,
    /// The part of the processor that runs it. Its values belong to the target.
    pub unit: u8,
    /// Registers read and written without an operand. They hold whether or not a MIR file spells them out.
    pub reads: &'static [PhysReg],
    pub writes: &'static [PhysReg],
    pub copy: Option<CopyForm>,
    /// Conditions on the operands beyond their kinds.
    pub valid: fn(&[Operand]) -> bool,
    /// In bytes. It is 0 for a row that cannot be emitted.
    pub size: u8,
    /// The bytes, first lowest.
    pub encode: fn(&Fields<'_>) -> u128,
    /// If not 0, its jump table follows it, in entries of so many bytes that count pairs of bytes from its start.
    pub table_entry: u8,
    /// A shorter instruction with the same operands, and less reach.
    pub shorter: Option<Opcode>,
    pub fixup: Option<Fixup>,
    pub print: fn(&[Operand], &mut dyn AsmOperands),
}

impl Row {
    /// A row with no operands and no encoding, for others to start from.
    pub const BLANK: Self = Self {
        name: "",
        operands: &[],
        defs: 0,
        spelled: &[],
        tie: None,
        traits: Traits::empty(),
        needs: Features::NONE,
        unit: 0,
        reads: &[],
        writes: &[],
        copy: None,
        valid: |_| true,
        size: 0,
        encode: |_| 0,
        table_entry: 0,
        shorter: None,
        fixup: None,
        print: |_, _| {},
    };

    /// Whether the row has any of `traits`.
    #[inline]
    pub fn is(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    #[inline]
    pub fn is_early_clobber(&self, index: usize, def: RegOperand) -> bool {
        def.flags.contains(RegFlags::EARLY_CLOBBER) || (index == 0 && self.is(Traits::EARLY_CLOBBER))
    }

    /// Whether an instruction with so many operands may write a register that is not among the row's results.
    #[inline]
    pub fn may_write_past_results(&self, operands: usize) -> bool {
        self.is(Traits::CALL | Traits::VARIADIC) || operands > self.operands.len()
    }

    /// Whether `postrapseudos` has to replace it.
    #[inline]
    pub fn is_early_pseudo(&self) -> bool {
        self.traits & (Traits::PSEUDO | Traits::LATE) == Traits::PSEUDO
    }

    /// The index of the operand that is a target, and the distances that it can be at.
    #[inline]
    pub fn reach(&self) -> Option<(usize, std::ops::RangeInclusive<i64>)> {
        self.operands.iter().enumerate().find_map(|(index, kind)| match *kind {
            OperandKind::Target { min, max } => Some((index, min.into()..=max.into())),
            _ => None,
        })
    }
}
