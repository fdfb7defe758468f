//! The two program representations of minillc, and what every pass shares.
//!
//! - [`llvm`] reads LLVM IR text. A module is skimmed once; each function body is then parsed and verified on its
//!   own, so bodies can be compiled in parallel while they are hot in the cache.
//! - [`mir`] is the machine IR. One set of structures holds a function from generic opcodes to final code.
//! - [`isa`] holds the types that describe a processor: its registers as sets of units, and one row for each
//!   instruction.
//! - [`graph`] has the control-flow algorithms that both representations use.
//! - [`pass`] is the interface between a pass and the pass manager, and [`mod@remark`] is how a pass explains itself.
//!
//! Everything is a typed 32-bit handle into a flat vector. The large structures have a `clear` or `compute` method,
//! so that a thread can reuse their memory from function to function.

mod error;
pub mod graph;
mod id;
pub mod isa;
pub mod llvm;
pub mod mir;
pub mod pass;
pub mod remark;
pub mod text;

pub use error::{Error, Loc, Result};
pub use id::{Id, IdVec, List};

/// The hash map of the whole project. `fxhash` is unmaintained (RUSTSEC-2025-0057), so it is named only here.
pub type HashMap<K, V> = fxhash::FxHashMap<K, V>;
pub type Hasher = fxhash::FxHasher;

id! {
    /// A basic block of an IR body or of a machine function.
    pub struct Block;
}

/// An alignment in bytes: a power of two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const BYTE: Self = Self(0);

    /// The smallest alignment of at least `bytes`.
    pub const fn of(bytes: u64) -> Self {
        Self(bytes.next_power_of_two().trailing_zeros() as u8)
    }

    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    pub const fn log2(self) -> u8 {
        self.0
    }

    pub const fn round_up(self, size: u64) -> u64 {
        (size + self.bytes() - 1) & !(self.bytes() - 1)
    }

    /// What is left of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        self.min(Self(offset.trailing_zeros() as u8))
    }
}

/// The low `bits` bits of `value`, sign-extended.
#[inline]
pub const fn sign_extend(value: i64, bits: u32) -> i64 {
    if bits >= 64 { value } else { value << (64 - bits) >> (64 - bits) }
}

/// The low `bits` bits of `value`.
#[inline]
pub const fn zero_extend(value: i64, bits: u32) -> u64 {
    if bits >= 64 { value as u64 } else { value as u64 & ((1 << bits) - 1) }
}
