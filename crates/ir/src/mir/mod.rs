//! Machine IR: one representation from generic opcodes to final code, spelled as LLVM spells it.
//!
//! A [`Function`] keeps its instructions in an arena, linked into blocks, and their operands in one pool. While the
//! function is in SSA form it also keeps each virtual register's definition and number of uses up to date.

mod effects;
mod flow;
mod frame;
mod function;
pub mod generic;
mod kept;
mod liveness;
mod llt;
mod memory;
mod operand;
pub mod print;
pub mod read;
mod spelling;
mod successors;
pub mod verify;

pub use effects::{Access, CopyOperands};
pub use flow::{Analyses, Flow};
pub use frame::{Frame, Slot, SlotData, SlotKind};
pub use function::{
    At, BlockData, Condition, Function, Inst, InstData, InstFlags, Properties, VRegData, Walk, WalkAll,
};
pub use kept::{Kept, KeptInst};
pub use liveness::Liveness;
pub use llt::Llt;
pub use memory::{Mem, MemFlags, Ordering, Scope};
pub use operand::{
    JumpTable, Label, LocalLabel, Modifier, Operand, PoolEntry, Predicate, Reg, RegFlags, RegOperand, TextId, VReg, def,
};
pub use successors::{Edge, Probability};

/// An index into [`crate::isa::Isa::rows`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}
