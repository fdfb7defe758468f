//! A function's stack objects, and the facts about its frame that passes hand to one another.

use crate::isa::PhysReg;
use crate::llvm::FramePointer;
use crate::{Align, Block, IdVec, id};

id! {
    /// A stack object.
    pub struct Slot;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// Part of the caller's frame, at an offset that the calling convention fixes.
    Fixed,
    Local,
    /// Holds a register. Its address never escapes.
    Spill,
    /// Stands for the memory that dynamic allocas take.
    Dynamic,
}

#[derive(Clone, Copy, Debug)]
pub struct SlotData {
    pub kind: SlotKind,
    pub size: u64,
    pub align: Align,
    /// From the stack pointer at entry. Only fixed slots have one before the frame is laid out.
    pub offset: i64,
    /// The callee-saved register that the prologue puts here.
    pub saves: Option<PhysReg>,
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub slots: IdVec<Slot, SlotData>,
    /// The bytes at the bottom of the frame in which calls get their stack arguments.
    pub outgoing: u64,
    /// The whole frame, once it is laid out.
    pub size: u64,
    pub has_calls: bool,
    /// The function calls something like `setjmp`.
    pub returns_twice: bool,
    /// The function reads its frame pointer, so it must have one.
    pub address_taken: bool,
    /// The slot of the stack guard, which goes above the other locals.
    pub protector: Option<Slot>,
    /// The blocks that start with the prologue. With none, the entry does, and each return has an epilogue.
    pub save_points: Vec<Block>,
    /// With save points, the blocks that end with the epilogue.
    pub restore_points: Vec<Block>,
}

impl Frame {
    pub fn add(&mut self, kind: SlotKind, size: u64, align: Align) -> Slot {
        self.slots.push(SlotData { kind, size, align, offset: 0, saves: None })
    }

    pub fn add_fixed(&mut self, offset: i64, size: u64) -> Slot {
        let align = Align::of(8).at_offset(offset as u64);
        self.slots.push(SlotData { kind: SlotKind::Fixed, size, align, offset, saves: None })
    }

    /// Whether the stack pointer moves after the prologue.
    pub fn is_dynamic(&self) -> bool {
        self.slots.iter().any(|slot| slot.kind == SlotKind::Dynamic)
    }

    /// Whether the prologue must set up a frame pointer.
    pub fn needs_pointer(&self, policy: FramePointer) -> bool {
        policy == FramePointer::All
            || (policy >= FramePointer::NonLeaf && self.has_calls)
            || self.address_taken
            || self.is_dynamic()
    }

    /// Whether the frame pointer's register is closed to other values.
    pub fn reserves_pointer(&self, policy: FramePointer) -> bool {
        matches!(policy, FramePointer::Reserved | FramePointer::NonLeafReserved) || self.needs_pointer(policy)
    }

    pub(super) fn clear(&mut self) {
        self.slots.clear();
        *self = Self { slots: std::mem::take(&mut self.slots), ..Self::default() };
    }
}
