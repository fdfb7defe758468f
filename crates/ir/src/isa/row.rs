//! One row describes an instruction completely. Printing, encoding, verifying and copy recognition derive from it.

use bitflags::bitflags;

use super::{Class, PhysReg};
use crate::mir::{Operand, RegFlags, RegOperand};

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
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register of a class or, until the frame is laid out, a stack slot in place of a base register.
    Reg(Class),
    /// A number, or an address that a relocation fills in.
    Imm {
        min: i64,
        max: i64,
    },
    /// A block or an address, encoded as a signed distance in bytes that fits `bits` bits.
    Target {
        bits: u8,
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

/// Bits `from..from + width` of an operand go to bits `to..to + width` of the instruction.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub operand: u8,
    pub from: u8,
    pub width: u8,
    pub to: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// In bytes.
    pub size: u8,
    pub fixed: u64,
    pub fields: &'static [Field],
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
}

#[derive(Clone, Copy)]
pub struct Row {
    /// The name in MIR.
    pub name: &'static str,
    /// The explicit operands. The first `defs` of them are results.
    pub operands: &'static [OperandKind],
    pub defs: u8,
    /// A result and an input that must be the same register.
    pub tie: Option<(u8, u8)>,
    pub traits: Traits,
    /// Registers read and written without an operand. They hold whether or not a MIR file spells them out.
    pub reads: &'static [PhysReg],
    pub writes: &'static [PhysReg],
    pub copy: Option<CopyForm>,
    /// Conditions on the operands beyond their kinds.
    pub valid: fn(&[Operand]) -> bool,
    pub encoding: Encoding,
    pub fixup: Option<Fixup>,
    pub print: fn(&[Operand], &mut dyn AsmOperands),
}

impl Row {
    /// A row with no operands and no encoding, for others to start from.
    pub const BLANK: Self = Self {
        name: "",
        operands: &[],
        defs: 0,
        tie: None,
        traits: Traits::empty(),
        reads: &[],
        writes: &[],
        copy: None,
        valid: |_| true,
        encoding: Encoding { size: 0, fixed: 0, fields: &[] },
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

    /// The instruction's bits, given the number that each operand stands for.
    #[inline]
    pub fn encode(&self, mut value: impl FnMut(usize) -> i64) -> u64 {
        self.encoding.fields.iter().fold(self.encoding.fixed, |bits, field| {
            bits | ((value(field.operand as usize) >> field.from) as u64 & ((1 << field.width) - 1)) << field.to
        })
    }
}
