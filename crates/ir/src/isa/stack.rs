//! The little that the validator has to know of what instructions mean. To it, all other opcodes are just names.

use std::ops::Range;

use super::{Bank, PhysReg};
use crate::Align;
use crate::mir::{Function, Inst, Opcode, Operand};

/// How a target uses its stack.
#[derive(Clone, Copy)]
pub struct Stack {
    /// Of the stack pointer at a call.
    pub align: Align,
    /// Describes the instructions that spill, that build frames, and that may name a slot or stand for one that did.
    pub effect: fn(&Function, Inst) -> Option<StackEffect>,
    /// If each lane has a stack of its own, the register that says where they all lie. Such a stack grows upward, from
    /// 0 in a kernel. Only a call changes what is above its pointer, and a wide access is the same as one to each word.
    pub of_lanes: Option<PhysReg>,
}

#[derive(Clone, Debug)]
pub enum StackEffect {
    /// Sets operand 0 to `base + offset`. A base that is a number is an address only where the stack starts at 0.
    Add {
        base: Operand,
        offset: i64,
    },
    Transfer(Transfer),
    /// Signs the return address with the stack pointer.
    Sign,
    /// Undoes that, if the stack pointer is the same.
    Authenticate,
    /// Sets operand 0 to what the first active lane of operand 1 holds, as the reload of a scalar does.
    FirstLane,
    /// Ends a kernel or a shader, which has no caller to give anything back to.
    End,
}

/// A load or a store of registers that lie one after another from `base + offset` up.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// The operands that are the registers. If the instruction also returns, the last one gets the address for that.
    pub registers: Range<usize>,
    /// What each takes in memory.
    pub bytes: u32,
    /// A register or a slot.
    pub base: Operand,
    pub offset: i64,
    /// What is then added to the base.
    pub write_back: i64,
    /// The same for all opcodes that differ only in how they form the address.
    pub family: Opcode,
}

impl StackEffect {
    /// A load or a store of operand 0 that leaves its base alone.
    pub fn single(family: Opcode, bytes: i64, base: Operand, offset: i64) -> Self {
        Self::Transfer(Transfer { registers: 0..1, bytes: bytes as u32, base, offset, write_back: 0, family })
    }
}

/// A processor whose vector instructions act only in some of their lanes.
#[derive(Clone, Copy, Debug)]
pub struct Exec {
    /// Has a bit for each active lane. An instruction that reads it leaves the other lanes of its results alone.
    pub mask: PhysReg,
    /// The registers that have lanes.
    pub bank: Bank,
}
