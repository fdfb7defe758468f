//! The machine function: its blocks, registers and instructions, and the ways to read them.

mod edit;
mod walk;

pub use walk::{At, Walk, WalkAll};

use std::ops::{Index, IndexMut};

use bitflags::bitflags;
use smallvec::SmallVec;

use super::{Edge, Frame, JumpTable, Kept, Llt, Mem, Opcode, Operand, PoolEntry, TextId, VReg};
use crate::isa::{Bank, Class, Features, Isa, Row, Traits, UnitSet};
use crate::llvm::{Node, Symbol};
use crate::{Align, Block, Id, IdVec, Loc, id};

id! {
    /// A machine instruction. Handles are never reused, and their order means nothing.
    pub struct Inst;
}

bitflags! {
    /// How far a function has come. A pass states which of these it needs and which it gives.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Properties: u16 {
        /// There is machine code, not only IR.
        const TRANSLATED = 1 << 0;
        const SSA = 1 << 1;
        const LEGALIZED = 1 << 2;
        const BANKS_SELECTED = 1 << 3;
        const SELECTED = 1 << 4;
        const NO_VREGS = 1 << 5;
        /// The blocks' live-in sets can be trusted.
        const TRACKS_LIVENESS = 1 << 6;
        const FRAME_LAID_OUT = 1 << 7;
        const NO_PSEUDOS = 1 << 8;
        const BRANCHES_IN_RANGE = 1 << 9;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InstFlags: u8 {
        const FRAME_SETUP = 1 << 0;
        const FRAME_DESTROY = 1 << 1;
        /// A member of the bundle whose header comes before it.
        const IN_BUNDLE = 1 << 2;
    }
}

/// One of the condition codes of Arm's processors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Condition(std::num::NonZeroU8);

impl Condition {
    /// The code by which MIR says that there is no condition.
    pub const ALWAYS: i64 = 14;
    pub const NAMES: [&str; 16] =
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"];

    pub fn new(code: i64) -> Option<Self> {
        (code != Self::ALWAYS).then_some(Self(std::num::NonZeroU8::MIN.saturating_add(code as u8)))
    }

    pub fn code(self) -> u8 {
        self.0.get() - 1
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InstData {
    pub opcode: Opcode,
    pub flags: InstFlags,
    /// With one, the instruction does nothing unless the flags satisfy it.
    pub condition: Option<Condition>,
    pub mem: Mem,
    /// Where in the input the instruction came from.
    pub loc: Loc,
    first_operand: u32,
    operand_count: u32,
    block: Block,
    prev: Option<Inst>,
    next: Option<Inst>,
}

const _: () = assert!(size_of::<InstData>() == 32 && size_of::<VRegData>() <= 20);

impl InstData {
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    #[inline(always)]
    fn operand_range(&self) -> std::ops::Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    first: Option<Inst>,
    last: Option<Inst>,
    pub(super) succs: SmallVec<[Edge; 2]>,
    /// The symbol by which `blockaddress` names the block.
    pub address: Option<Symbol>,
    pub align: Align,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct VRegData {
    pub ty: Llt,
    pub bank: Option<Bank>,
    pub class: Option<Class>,
    def: Option<Inst>,
    uses: u32,
}

impl VRegData {
    #[inline]
    pub fn uses(&self) -> u32 {
        self.uses
    }
}

#[derive(Clone)]
pub struct Function {
    pub isa: &'static Isa,
    /// Those of `isa`, one load nearer.
    rows: &'static [Row],
    pub symbol: Symbol,
    /// Of the processor that it is compiled for.
    pub features: Features,
    pub properties: Properties,
    /// The blocks in the order of their code. The first is the entry.
    pub layout: Vec<Block>,
    pub frame: Frame,
    pub jump_tables: IdVec<JumpTable, Vec<Block>>,
    /// Constants in memory, each aligned to its size.
    pub pool: IdVec<PoolEntry, Vec<u8>>,
    pub texts: IdVec<TextId, String>,
    pub kept: Kept,
    /// The debug location of the instructions from each place of the input, in order.
    pub locations: Vec<(Loc, Node)>,
    /// The register units that hold a value at the start of each block. Blocks past its end have none.
    pub(super) live_in: IdVec<Block, UnitSet>,
    /// The place that new instructions are attributed to.
    pub loc: Loc,
    insts: IdVec<Inst, InstData>,
    /// How many of them are in a block.
    inst_count: usize,
    operands: Vec<Operand>,
    blocks: IdVec<Block, BlockData>,
    vregs: IdVec<VReg, VRegData>,
    /// Changes whenever the control-flow graph does, so that analyses know when they are stale.
    pub(super) cfg_version: u64,
}

macro_rules! index {
    ($($id:ty => $field:ident: $data:ty,)*) => {$(
        impl Index<$id> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, id: $id) -> &$data {
                &self.$field[id]
            }
        }

        impl IndexMut<$id> for Function {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$field[id]
            }
        }
    )*};
}

index! {
    Inst => insts: InstData,
    Block => blocks: BlockData,
    VReg => vregs: VRegData,
}

impl Function {
    pub fn new(isa: &'static Isa) -> Self {
        Self {
            isa,
            rows: isa.rows,
            symbol: Symbol::new(0),
            features: Features::NONE,
            properties: Properties::empty(),
            layout: Vec::new(),
            frame: Frame::default(),
            jump_tables: IdVec::default(),
            pool: IdVec::default(),
            texts: IdVec::default(),
            kept: Kept::default(),
            locations: Vec::new(),
            live_in: IdVec::default(),
            loc: Loc::default(),
            insts: IdVec::default(),
            inst_count: 0,
            operands: Vec::new(),
            blocks: IdVec::default(),
            vregs: IdVec::default(),
            cfg_version: 1,
        }
    }

    /// Empties the function to hold another, keeping its memory.
    pub fn reset(&mut self, symbol: Symbol) {
        (self.symbol, self.properties) = (symbol, Properties::empty());
        self.layout.clear();
        self.frame.clear();
        self.jump_tables.clear();
        self.pool.clear();
        self.texts.clear();
        self.kept = Kept::default();
        self.locations.clear();
        self.live_in.clear();
        self.insts.clear();
        self.inst_count = 0;
        self.operands.clear();
        self.blocks.clear();
        self.vregs.clear();
        self.cfg_version += 1;
    }

    pub fn text(&mut self, text: &str) -> TextId {
        self.texts.push(text.to_owned())
    }

    // Blocks.

    /// A block that is not yet in the layout.
    #[inline]
    pub fn new_block(&mut self) -> Block {
        self.cfg_version += 1;
        self.blocks.push(BlockData::default())
    }

    pub fn append_block(&mut self) -> Block {
        let block = self.new_block();
        self.layout.push(block);
        block
    }

    /// Deletes the blocks that fail a test, with their instructions. No branch may lead to them.
    pub fn retain_blocks(&mut self, keep: impl Fn(&Self, Block) -> bool) {
        let mut layout = std::mem::take(&mut self.layout);
        layout.retain(|&block| {
            let kept = keep(self, block);
            while let Some(inst) = self.first(block).filter(|_| !kept) {
                self.remove(inst);
            }
            kept
        });
        self.layout = layout;
    }

    #[inline]
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// The size of a table indexed by block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    // Virtual registers.

    #[inline]
    pub fn new_vreg(&mut self, ty: Llt) -> VReg {
        self.vregs.push(VRegData { ty, ..VRegData::default() })
    }

    #[inline]
    pub fn new_vreg_in(&mut self, class: Class) -> VReg {
        self.vregs.push(VRegData { class: Some(class), ..VRegData::default() })
    }

    /// A new register with the type, bank and class of `like`.
    #[inline]
    pub fn clone_vreg(&mut self, like: VReg) -> VReg {
        self.vregs.push(VRegData { def: None, uses: 0, ..self.vregs[like] })
    }

    #[inline]
    pub fn vregs(&self) -> &IdVec<VReg, VRegData> {
        &self.vregs
    }

    #[inline]
    pub fn vregs_mut(&mut self) -> &mut [VRegData] {
        &mut self.vregs
    }

    /// Drops the virtual registers once no instruction names one.
    pub fn forget_vregs(&mut self) {
        self.vregs.clear();
    }

    /// The instruction that defines a register in SSA form.
    #[inline]
    pub fn def(&self, reg: VReg) -> Option<Inst> {
        self.vregs[reg].def
    }

    /// The same, if its opcode is `opcode`.
    #[inline]
    pub fn def_by(&self, reg: VReg, opcode: Opcode) -> Option<Inst> {
        self.def(reg).filter(|&def| self[def].opcode == opcode)
    }

    /// How many operands read a register.
    #[inline]
    pub fn uses(&self, reg: VReg) -> u32 {
        self.vregs[reg].uses
    }

    // Reading instructions.

    /// The size of a table indexed by instruction.
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    pub fn inst_count(&self) -> usize {
        self.inst_count
    }

    #[inline]
    pub fn row(&self, inst: Inst) -> &'static Row {
        &self.rows[self.insts[inst].opcode.index()]
    }

    #[inline]
    pub fn defined_label(&self, inst: Inst) -> Option<super::LocalLabel> {
        let row = self.row(inst);
        row.is(Traits::LABEL).then(|| self.operands(inst)[row.operands.len() - 1].as_local_label())?
    }

    pub fn location(&self, inst: Inst) -> Option<Node> {
        self.locations.binary_search_by_key(&self[inst].loc, |it| it.0).ok().map(|index| self.locations[index].1)
    }

    /// The bytes that an instruction takes in the code.
    #[inline]
    pub fn size(&self, inst: Inst) -> u32 {
        let row = self.row(inst);
        if row.table_entry == 0 && !row.is(Traits::TEXT | Traits::SOURCES) {
            row.size.into()
        } else {
            self.varying_size(inst)
        }
    }

    #[inline(never)]
    fn varying_size(&self, inst: Inst) -> u32 {
        let row = self.row(inst);
        if row.is(Traits::TEXT) {
            return self.operands(inst)[0].imm().clamp(0, 1 << 28) as u32;
        }
        let entries = if row.table_entry == 0 { 0 } else { self.table_targets(inst).len() as u32 };
        let is_literal = |(&kind, operand)| self.isa.is_literal(kind, operand);
        let has_literal = row.is(Traits::SOURCES) && row.operands.iter().zip(self.operands(inst)).any(is_literal);
        u32::from(row.size) + 4 * u32::from(has_literal) + (entries * u32::from(row.table_entry)).next_multiple_of(2)
    }

    /// Whether the instruction's row has any of `traits`.
    #[inline]
    pub fn is(&self, inst: Inst, traits: Traits) -> bool {
        self.row(inst).is(traits)
    }

    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[data.operand_range()]
    }

    /// One of the operands that the instruction is known to have.
    #[inline(always)]
    pub fn operand(&self, inst: Inst, index: usize) -> &Operand {
        debug_assert!(index < self.operands(inst).len());
        &self.operands[self.insts[inst].first_operand as usize + index]
    }

    /// For edits that neither add nor remove a virtual register; see [`Self::set_operand`] for those that do.
    #[inline]
    pub fn operands_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let data = &self.insts[inst];
        &mut self.operands[data.operand_range()]
    }
}
