//! What the allocator knows about a function.
//!
//! Each instruction has two positions: it reads at an even one and writes at the odd one after. A block starts with a
//! pair of its own, at which its phis are defined.

use minillc_ir::graph::find_root;
use minillc_ir::isa::{Class, PhysReg, UnitSet};
use minillc_ir::mir::{Inst, Slot, VReg};
use minillc_ir::{Block, IdVec, List, id};

pub type Position = u32;

/// What one more instruction costs even if it never runs, in runs of the function's entry.
pub const SIZE_COST: f32 = 0.04;

/// The positions from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segment {
    pub start: Position,
    pub end: Position,
}

id! {
    pub struct OccurrenceId;
    pub struct MoveId;
}

/// A mention of a value by an instruction, or by a move that is not on an edge.
#[derive(Clone, Copy)]
pub struct Occurrence {
    pub value: VReg,
    pub position: Position,
    /// For a move, the anchor of its group.
    pub inst: Inst,
    pub role: Role,
    /// The value's previous occurrence.
    pub earlier: Option<OccurrenceId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read(u32),
    Write(u32),
    MoveSource(MoveId),
    MoveDestination(MoveId),
}

impl Role {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write(_) | Self::MoveDestination(_))
    }
}

/// Where a web lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Undecided,
    Reg(PhysReg),
    /// In its slot, or nowhere if it can be recomputed.
    Spilled,
}

/// A virtual register. The root of a web stands for the whole web.
#[derive(Clone, Copy)]
pub struct Value {
    pub class: Class,
    pub home: Home,
    /// Something needs the value, or its definition cannot be deleted.
    pub needed: bool,
    /// It is live in more than one block.
    pub global: bool,
    /// Its only definition is one occurrence.
    pub defined_once: bool,
    /// From its definition to its last use in the same block.
    pub local: Segment,
    pub segments: List<Segment>,
    pub last_occurrence: Option<OccurrenceId>,
    /// The web's next member.
    pub next_member: Option<VReg>,
    /// The summed frequency of its occurrences: what it costs to keep in memory.
    pub weight: f32,
    /// The frequency of its hottest occurrence outside the entry block.
    pub peak: f32,
    /// The physical register that it is most often moved to or from, and how often.
    pub hint: Option<PhysReg>,
    pub hint_weight: f32,
    /// The instruction that defines it, if a clone of that can stand in for a reload.
    pub remat: Option<Inst>,
    pub slot: Option<Slot>,
}

impl Value {
    pub fn new(class: Class) -> Self {
        Self {
            class,
            home: Home::Undecided,
            needed: false,
            global: false,
            defined_once: true,
            local: Segment::default(),
            segments: List::EMPTY,
            last_occurrence: None,
            next_member: None,
            weight: 0.0,
            peak: 0.0,
            hint: None,
            hint_weight: 0.0,
            remat: None,
            slot: None,
        }
    }

    #[inline]
    pub fn suggest(&mut self, reg: Option<PhysReg>, weight: f32) {
        if reg == self.hint {
            self.hint_weight += weight;
        } else if weight > self.hint_weight {
            (self.hint, self.hint_weight) = (reg, weight);
        }
    }
}

/// One end of a move.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Value(VReg),
    Reg(PhysReg),
    /// As a source, the result of a clone of this instruction.
    Remat(Inst),
}

#[derive(Clone, Copy)]
pub struct Move {
    pub from: End,
    pub to: End,
}

/// Moves that happen at once, in the place of the instruction `anchor`.
#[derive(Clone, Copy)]
pub struct Group {
    pub anchor: Inst,
    pub position: Position,
    pub moves: List<Move>,
}

/// A phi's input.
#[derive(Clone, Copy)]
pub struct EdgeMove {
    pub pred: Block,
    pub succ: Block,
    pub from: End,
    pub to: VReg,
}

/// Two values that a move connects, and how often it runs.
#[derive(Clone, Copy)]
pub struct Affinity {
    pub values: [VReg; 2],
    pub weight: f32,
}

/// A call with the moves of its arguments and results.
#[derive(Clone, Copy)]
pub struct Call {
    pub first: Inst,
    pub last: Inst,
    /// Where a value that is saved before `first` and restored after `last` needs no register.
    pub hole: Segment,
    /// The summed frequency of this call and all before it.
    pub running_frequency: f64,
}

/// A value is needed in `block` up to `end`.
#[derive(Clone, Copy)]
pub struct Demand {
    pub value: VReg,
    pub block: Block,
    pub end: Position,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub block: Block,
    pub calls_before: u32,
}

#[derive(Default)]
pub struct Model {
    pub values: IdVec<VReg, Value>,
    /// A union-find forest of copies and webs.
    pub parents: IdVec<VReg, VReg>,
    /// The values in the order of their definitions.
    pub defined: Vec<VReg>,
    pub occurrences: IdVec<OccurrenceId, Occurrence>,
    pub segments: Vec<Segment>,
    pub blocks: IdVec<Block, Segment>,
    /// One for each pair of positions, and one past the end.
    pub points: Vec<Point>,
    /// Uses outside the block of the definition.
    pub demands: Vec<Demand>,
    pub moves: Vec<Move>,
    pub groups: Vec<Group>,
    pub phis: Vec<Inst>,
    pub edge_moves: Vec<EdgeMove>,
    pub affinities: Vec<Affinity>,
    /// The moves into and out of tuples, and how often each runs.
    pub links: Vec<(crate::tuples::Link, f32)>,
    /// The instructions that stand for those.
    pub tuple_moves: Vec<(Inst, Position)>,
    /// The function has no caller and no callee, so all registers are alike.
    pub saves_nothing: bool,
    pub calls: Vec<Call>,
    /// The units that every call preserves.
    pub preserved: UnitSet,
    /// Where physical registers are in use as such.
    pub fixed: Vec<(PhysReg, Segment)>,
}

impl Model {
    #[inline]
    pub fn root(&mut self, reg: VReg) -> VReg {
        find_root(&mut self.parents, reg)
    }

    #[inline]
    pub fn segments(&self, web: VReg) -> &[Segment] {
        self.values[web].segments.of(&self.segments)
    }

    #[inline]
    pub fn block_at(&self, position: Position) -> Block {
        self.points[position as usize / 2].block
    }

    /// The indices of the calls that a segment is live across.
    #[inline]
    pub fn calls_within(&self, segment: Segment) -> std::ops::Range<usize> {
        let before = |position: Position| self.points[position as usize / 2].calls_before as usize;
        before(segment.start)..before(segment.end)
    }

    /// All the occurrences of a web, in no particular order.
    pub fn occurrences_of(&self, web: VReg) -> impl Iterator<Item = Occurrence> {
        let members = std::iter::successors(Some(web), |&member| self.values[member].next_member);
        let chain = |member: VReg| {
            std::iter::successors(self.values[member].last_occurrence, |&id| self.occurrences[id].earlier)
        };
        members.flat_map(chain).map(|id| self.occurrences[id])
    }
}
