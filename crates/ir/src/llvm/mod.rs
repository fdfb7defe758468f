//! LLVM IR, and the reader of its text.
//!
//! Reading has three stages. [`Outline`] finds where each top-level item starts, without parsing it. [`Module`] parses
//! everything but the function bodies, in whatever order they depend on each other. [`BodyReader`] then parses and
//! verifies one body at a time against the finished, shared module.

mod attributes;
mod body;
mod debug;
mod gpu;
mod intrinsics;
mod module;
mod read;
mod types;

pub use attributes::{Attributes, Convention, FramePointer, FunctionFlags, Passing, PassingFlags};
pub use body::{Argument, Body, Call, Constants, Inst, Op, Successor, Value, ValueData, ValueKind};
pub use debug::{DebugNode, Node};
pub use gpu::{Input, Kernel, KernelParameter, LOCAL_SPACE, Launch};
pub use intrinsics::Intrinsic;
pub use module::{Chunk, Definition, Linkage, Module, Symbol, SymbolData, ThreadModel, Visibility};
pub use read::{BodyReader, Cursor, Name, Outline};
pub use types::{Compound, DataLayout, FloatKind, Layout, Type, TypeKind, TypeTable, Types};

/// How deeply types and constants may nest.
pub const MAX_NESTING: u32 = 256;
/// The widest integer or vector, in bits.
pub const MAX_BITS: u64 = 32_768;
/// The most scalars in an array or a structure that is used as a value, not only in memory.
pub const MAX_SCALARS: u64 = 65_536;
/// The largest type, in bytes.
pub const MAX_BYTES: u64 = 1 << 48;
