//! The parts of a MIR file that no pass looks at, kept so that they can be written back unchanged.

use super::{Inst, Slot};
use crate::{Block, HashMap};

/// Empty for a function that came from IR.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    /// Whole top-level entries of the function's YAML document, each with its key.
    pub entries: Vec<(String, String)>,
    /// `key: value` pairs of `frameInfo`.
    pub frame_entries: Vec<String>,
    /// Each slot's number in the file, and its further `, key: value` pairs.
    pub slots: HashMap<Slot, (u32, String)>,
    /// One more than the highest of those numbers.
    pub slot_numbers_used: u32,
    /// What follows a block's number, as in `.entry`, and its attributes.
    pub blocks: HashMap<Block, (String, Vec<String>)>,
    /// Live-in registers that the target does not describe.
    pub live_ins: HashMap<Block, Vec<String>>,
    pub insts: HashMap<Inst, KeptInst>,
}

#[derive(Clone, Debug, Default)]
pub struct KeptInst {
    /// Flags such as `nofpexcept`, each followed by a space.
    pub flags: String,
    /// The name of an `UNKNOWN` instruction.
    pub name: String,
    /// Trailing items such as `debug-location !7`.
    pub trailers: Vec<String>,
    /// What follows `::`.
    pub memory: Option<String>,
}
