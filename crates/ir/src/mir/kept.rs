//! The parts of a MIR file that no pass looks at, kept so that they can be written back unchanged.

use super::{Inst, Mem, Slot, VReg};
use crate::{Block, HashMap, Loc};

/// Empty for a function that came from IR.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    /// How the file's writer lays out jump tables.
    pub jump_table_kind: Option<String>,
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
    /// Classes that the target does not describe.
    pub classes: HashMap<VReg, String>,
    /// Where a virtual register is first used in a way that no pass understands.
    pub opaque_value: Option<Loc>,
    /// Some operand is marked `killed` or `dead`. Our own passes mark none, and have to unmark what they make untrue.
    pub has_liveness_flags: bool,
    pub insts: HashMap<Inst, KeptInst>,
}

impl Kept {
    /// Whether a block has an attribute, such as `landing-pad`, that lets control enter it other than by its edges.
    #[inline]
    pub fn is_entered_otherwise(&self, block: Block) -> bool {
        self.blocks.get(&block).is_some_and(|(_, attributes)| {
            attributes.iter().any(|it| !it.starts_with('%') && !it.starts_with("ir-block"))
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeptInst {
    /// Flags such as `nofpexcept`, each followed by a space.
    pub flags: String,
    /// The name of an `UNKNOWN` instruction, and how many of its operands stand before that.
    pub name: String,
    pub results: usize,
    /// Trailing items such as `debug-location !7`.
    pub trailers: Vec<String>,
    /// What follows `::`, and what we made of that. The text is outdated once the instruction's own differs.
    pub memory: Option<(String, Mem)>,
}

impl KeptInst {
    /// The texts that bear on what the instruction does, which its place in the source does not.
    pub fn meaning(&self) -> impl Iterator<Item = &String> {
        let texts = [&self.flags, &self.name]
            .into_iter()
            .chain(&self.trailers)
            .chain(self.memory.iter().map(|memory| &memory.0));
        texts.filter(|text| !text.is_empty() && !text.starts_with("debug-location"))
    }
}
