//! What is known about a memory access.

use bitflags::bitflags;

use crate::Align;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct MemFlags: u8 {
        const VOLATILE = 1 << 0;
        /// The memory holds the same value throughout the function.
        const INVARIANT = 1 << 1;
        /// It happens as a whole or not at all.
        const ATOMIC = 1 << 2;
        /// An atomic access that also orders the others. It is treated as sequentially consistent.
        const ORDERED = 1 << 3;
        /// Nothing has written the memory since the GPU's kernel began.
        const UNCLOBBERED = 1 << 4;
        /// The number of the address space, or 7 for any higher one.
        const SPACE = 7 << 5;
    }
}

/// An instruction's memory operand. A size of 0 means that nothing is known, and the access may be volatile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mem {
    pub bytes: u16,
    pub align: Align,
    pub flags: MemFlags,
}

impl Mem {
    pub const UNKNOWN: Self = Self::new(0, Align::BYTE);

    pub const fn new(bytes: u32, align: Align) -> Self {
        Self { bytes: bytes as u16, align, flags: MemFlags::empty() }
    }

    /// An access that is aligned to its size.
    pub const fn aligned(bytes: u32) -> Self {
        Self::new(bytes, Align::of(bytes as u64))
    }

    #[inline]
    pub fn space(self) -> u8 {
        self.flags.bits() >> 5
    }

    #[inline]
    pub fn in_space(self, space: u8) -> Self {
        Self { flags: self.flags | MemFlags::from_bits_retain(space.min(7) << 5), ..self }
    }

    /// `bytes` bytes of this access, from `offset` on.
    pub fn part(self, offset: u32, bytes: u32) -> Self {
        Self { bytes: bytes as u16, align: self.align.at_offset(offset.into()), ..self }
    }

    /// Whether the access may be merged, moved or dropped.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.bytes != 0 && !self.flags.intersects(MemFlags::VOLATILE | MemFlags::ATOMIC)
    }
}

/// What a fence orders, numbered as in MIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed = 2,
    Acquire = 4,
    Release = 5,
    Both = 7,
}

/// Whom it orders that for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One thread, or one wave of a GPU.
    Thread = 0,
    System = 1,
    WorkGroup = 2,
}
