//! Global instruction selection: from IR to a target's instructions, in passes over whole functions.
//!
//! 1. [`Translator`] turns IR into generic machine instructions, and lowers calls and switches.
//! 2. [`Legalizer`] rewrites each operation into ones that the target's table calls legal.
//! 3. [`Combiner`] merges instructions in ways that selection, which replaces one at a time, cannot.
//! 4. [`BankSelector`] decides which values live in floating-point registers.
//! 5. [`InstructionSelector`] replaces generic instructions with the target's, by the target's rules.
//!
//! A target plugs in through [`Lowering`]. Its rules and its instruction table are text files, which its build script
//! turns into Rust with [`rules`].
//!
//! Constants and addresses are *leaves*: they have no inputs, so they are listed once at the top of the entry block,
//! and cost nothing there. Most end up as immediates. Selection builds each of the others right where it is used.

mod banks;
mod builder;
mod calls;
mod combine;
mod cse;
mod legalize;
pub mod rules;
mod select;
mod target;
mod translate;

pub use banks::BankSelector;
pub use builder::Builder;
pub use calls::{Assignment, Group, Piece, Place, call_library};
pub use combine::Combiner;
pub use cse::CommonSubexpressions;
pub use legalize::{Action, LegalRule, Legalizer, ROUNDING, TRANSCENDENTAL, source_of_lane};
pub use select::{InstructionSelector, SelectionOptions, Selector};
pub use target::{
    CallOpcodes, CpuLowering, Environment, GpuLowering, InlineOperand, InlineSyntax, Kind, Lowering, VariadicArea,
};
pub use translate::Translator;
