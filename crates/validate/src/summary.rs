//! One version of a function, as a graph of segments that each say what they do and what they leave behind.

use std::ops::Range;

use minillc_ir::isa::Traits;
use minillc_ir::llvm::Symbol;
use minillc_ir::mir::{Function, Inst, JumpTable, Label, Operand, generic};
use minillc_ir::{Block, HashMap, Id, IdVec, List, id};

use crate::explain::Mismatch;
use crate::frame::{Layout, Pointers};
use crate::lanes::changes_mask;
use crate::machine::{Machine, Run};
use crate::places::{Place, Words};
use crate::value::{Term, Value};

id! {
    /// Code without a branch but at its end. The first stands for the call, and then comes the start of each block.
    pub struct Segment;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// When a branch goes to one of its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Taken,
    /// To a block operand of an instruction that we do not know: its first, its second, and so on.
    Named(usize),
    NotTaken,
    Table(JumpTable, usize),
    Address(Symbol),
    /// Nothing says when, so the block has to keep its number.
    Block(Block),
}

#[derive(Clone, Copy, Default)]
pub enum Exit {
    /// It returns, or control does not get to its end.
    #[default]
    Stop,
    Jump(Segment),
    /// Its last event chooses.
    Branch(List<(Way, Segment)>),
    /// It closes a loop that has no events, and so never ends.
    Spin,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub term: Term,
    /// When a frame is being built: the earlier version needs it here, or the later has it.
    pub framed: bool,
    /// The earlier version has taken the address of a slot by now, or the later has given up its frame.
    pub marked: bool,
}

#[derive(Clone, Default)]
pub struct SegmentData {
    pub events: Range<u32>,
    pub exit: Exit,
    /// In the order of their places.
    pub writes: List<(Place, Value)>,
    pub calls: List<(Term, Words)>,
    /// The words that are written, or lost in a call.
    pub changed: Words,
    /// How many instructions it has that are neither copies nor constants.
    pub work: u32,
    /// Whether [`Event::marked`] holds at its end.
    pub marked: bool,
    /// Its last event, if that changes the mask of active lanes.
    pub mask_change: Option<Term>,
    /// What is known at its start, once it has been reached.
    pointers: Option<Pointers>,
}

#[derive(Default)]
pub struct Summary {
    pub segments: IdVec<Segment, SegmentData>,
    pub events: Vec<Event>,
    pub writes: Vec<(Place, Value)>,
    pub calls: Vec<(Term, Words)>,
    pub ways: Vec<(Way, Segment)>,
    /// The words that any segment changes.
    pub changed: Words,
    /// An instruction with a register or a mask that the target does not describe.
    pub opaque: Option<Inst>,
    /// The blocks that have been reached and not yet run.
    queue: Vec<(Block, Segment)>,
    /// A block that is reached with the stack pointer in another place is run again, as a segment of its own.
    variants: HashMap<(Block, Pointers), Segment>,
    /// Each phi's inputs: the edge, the result, and the input.
    phi_moves: Vec<((Block, Block), Operand, Operand)>,
    /// For each block with phis, the last block that led to it, and the segment that does the phis on that edge.
    last_edge: IdVec<Block, Option<(Block, Segment)>>,
    next_in_layout: IdVec<Block, Option<Block>>,
}

impl Summary {
    pub fn clear(&mut self) {
        self.segments.clear();
        self.events.clear();
        self.writes.clear();
        self.calls.clear();
        self.ways.clear();
        self.queue.clear();
        self.variants.clear();
        self.phi_moves.clear();
        (self.changed, self.opaque) = (Words::default(), None);
    }

    /// What a place holds at the end of a segment.
    #[inline]
    pub fn at_end(&self, segment: Segment, place: Place) -> Value {
        let data = &self.segments[segment];
        if place.is_physical() && !data.changed.has(place) {
            return Value::In(place);
        }
        let writes = data.writes.of(&self.writes);
        if let Ok(index) = writes.binary_search_by_key(&place, |write| write.0) {
            return writes[index].1;
        }
        match data.calls.of(&self.calls).iter().rfind(|call| place.is_physical() && !call.1.has(place)) {
            Some(&(call, _)) => Value::Clobbered { call, place: place.0 as u16 },
            None => Value::In(place),
        }
    }

    pub fn build(
        &mut self,
        machine: &mut Machine,
        function: &Function,
        side: Side,
        layout: Option<&Layout>,
    ) -> Result<(), Mismatch> {
        self.segments.reset(1 + function.block_count(), SegmentData::default());
        self.last_edge.reset(function.block_count(), None);
        self.next_in_layout.reset(function.block_count(), None);
        function.layout.windows(2).for_each(|pair| self.next_in_layout[pair[0]] = Some(pair[1]));
        for &block in &function.layout {
            for operands in function.phis(block).map(|phi| function.operands(phi)) {
                let inputs = operands[1..].chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)));
                self.phi_moves.extend(inputs.map(|(input, pred)| ((pred, block), operands[0], input)));
            }
        }
        self.phi_moves.sort_unstable_by_key(|step| step.0);

        let mut run = Run::new(machine, self, function, side, layout);
        run.enter();
        let pointers = run.finish(Segment::new(0));
        run.summary.segments[Segment::new(0)].exit = Exit::Jump(run.reach(function.entry(), pointers)?);
        while let Some((block, segment)) = run.summary.queue.pop() {
            run.block(block, segment)?;
        }
        let is_reached = |block: Block| run.summary.segments[Segment::new(1 + block.index())].pointers.is_some();
        let mut edges = function.layout.iter().filter(|&&block| is_reached(block)).flat_map(|&it| function.succs(it));
        if let Some(edge) = edges.find(|edge| !is_reached(edge.to)) {
            return Err(
                run.unknown(function.first(edge.to), "no branch leads to this block, which may be a landing pad")
            );
        }
        self.find_spins();
        if layout.is_some() {
            self.spread_marks();
        }
        Ok(())
    }

    /// Where a segment goes, if it has no events.
    fn passes_to(&self, segment: Segment) -> Option<Segment> {
        let data = &self.segments[segment];
        if let Exit::Jump(next) = data.exit { data.events.is_empty().then_some(next) } else { None }
    }

    /// Without this, one version could go round such a loop for ever while the other waited at an event.
    fn find_spins(&mut self) {
        let mut seen_from = vec![None; self.segments.len()];
        for start in self.segments.ids() {
            let mut at = start;
            while let Some(next) = self.passes_to(at).filter(|_| seen_from[at.index()].is_none()) {
                seen_from[at.index()] = Some(start);
                if seen_from[next.index()] == Some(start) {
                    self.segments[at].exit = Exit::Spin;
                }
                at = next;
            }
        }
    }

    fn spread_marks(&mut self) {
        let mut stack: Vec<_> = self.segments.ids().filter(|&segment| self.segments[segment].marked).collect();
        let mut is_reached = vec![false; self.segments.len()];
        while let Some(segment) = stack.pop() {
            let (only, ways) = match self.segments[segment].exit {
                Exit::Jump(next) => (Some(next), List::EMPTY),
                Exit::Branch(ways) => (None, ways),
                _ => continue,
            };
            for next in only.into_iter().chain(ways.of(&self.ways).iter().map(|way| way.1)) {
                if !std::mem::replace(&mut is_reached[next.index()], true) {
                    self.segments[next].events.clone().for_each(|event| self.events[event as usize].marked = true);
                    stack.push(next);
                }
            }
        }
    }

    /// Makes a jump of each conditional branch whose ways meet before they do anything. Returns whether there was one.
    pub fn skip_idle_branches(&mut self) -> bool {
        let mut any = false;
        for segment in self.segments.ids().rev() {
            let Exit::Branch(ways) = self.segments[segment].exit else { continue };
            let &[(Way::Taken, taken), (Way::NotTaken, other)] = ways.of(&self.ways) else { continue };
            let onward = |&at: &Segment| self.passes_to(at).filter(|_| self.segments[at].writes.is_empty());
            let [taken, other] = [taken, other].map(|start| std::iter::successors(Some(start), onward).take(64).last());
            if let Some(target) = taken.filter(|_| taken == other) {
                self.segments[segment].events.end -= 1;
                (self.segments[segment].exit, any) = (Exit::Jump(target), true);
            }
        }
        self.find_spins();
        any
    }
}

impl Run<'_> {
    /// The first segment of a block, which is queued if this is the first way to it.
    fn reach(&mut self, block: Block, pointers: Pointers) -> Result<Segment, Mismatch> {
        let (summary, first) = (&mut *self.summary, Segment::new(1 + block.index()));
        let segment = match summary.segments[first].pointers {
            Some(known) if !known.follow_from(pointers) => *summary
                .variants
                .entry((block, pointers))
                .or_insert_with(|| summary.segments.push(SegmentData::default())),
            _ => first,
        };
        if summary.segments[segment].pointers.is_none() {
            summary.segments[segment].pointers = Some(pointers);
            summary.queue.push((block, segment));
        }
        if summary.variants.len() > 2 * self.function.block_count() {
            return Err(self.unknown(self.function.first(block), "the stack pointer has too many places to follow"));
        }
        Ok(segment)
    }

    /// The same for an edge, which has a segment of its own if the block has phis.
    fn edge(&mut self, from: Block, to: Block, pointers: Pointers) -> Result<Segment, Mismatch> {
        let target = self.reach(to, pointers)?;
        if self.function.phis(to).next().is_none() {
            return Ok(target);
        }
        if let Some((_, segment)) = self.summary.last_edge[to].filter(|edge| edge.0 == from) {
            return Ok(segment);
        }
        let moves = std::mem::take(&mut self.summary.phi_moves);
        let rest = &moves[moves.partition_point(|step| step.0 < (from, to))..];
        self.begin(pointers);
        self.copy_together(rest.iter().take_while(|step| step.0 == (from, to)).map(|step| (step.1, step.2)));
        let segment = self.summary.segments.push(SegmentData::default());
        self.finish(segment);
        self.summary.segments[segment].exit = Exit::Jump(target);
        (self.summary.phi_moves, self.summary.last_edge[to]) = (moves, Some((from, segment)));
        Ok(segment)
    }

    fn block(&mut self, block: Block, mut segment: Segment) -> Result<(), Mismatch> {
        let function = self.function;
        self.begin(self.summary.segments[segment].pointers.unwrap_or_default());
        for inst in function.insts(block) {
            let (row, operands) = (function.row(inst), function.operands(inst));
            if let [Operand::Block(target), ..] = *operands
                && row.traits.contains(Traits::BRANCH | Traits::BARRIER)
            {
                return self.jump(segment, block, target);
            }
            // An instruction that we do not know may branch if it names a block, or ends one that has a choice.
            let is_unknown = function[inst].opcode == generic::UNKNOWN;
            let is_computed = row.is(Traits::INDIRECT)
                || (is_unknown && function.next(inst).is_none() && !self.only_falls_through(block));
            let branches =
                is_computed || row.is(Traits::BRANCH) || (is_unknown && function.branch_target(inst).is_some());
            let wakes = self.machine.follows_masks && changes_mask(function, inst);
            self.execute(inst, branches || wakes)?;
            if wakes {
                self.summary.segments[segment].mask_change = self.summary.events.last().map(|event| event.term);
            }
            if branches {
                let pointers = self.finish(segment);
                let rest = (!row.is(Traits::BARRIER)).then(|| self.summary.segments.push(SegmentData::default()));
                self.summary.segments[segment].exit = Exit::Branch(self.ways(inst, is_computed, rest, pointers)?);
                let Some(rest) = rest else { return Ok(()) };
                segment = rest;
                self.begin(pointers);
            } else if row.is(Traits::BARRIER) {
                self.finish(segment);
                return Ok(());
            } else if wakes {
                let (pointers, rest) = (self.finish(segment), self.summary.segments.push(SegmentData::default()));
                self.summary.segments[std::mem::replace(&mut segment, rest)].exit = Exit::Jump(rest);
                self.begin(pointers);
            }
        }
        match self.summary.next_in_layout[block].filter(|&next| function.succs(block).iter().any(|it| it.to == next)) {
            Some(next) => self.jump(segment, block, next),
            None => {
                self.finish(segment);
                Ok(())
            }
        }
    }

    fn only_falls_through(&self, block: Block) -> bool {
        self.function.succs(block).iter().all(|edge| Some(edge.to) == self.summary.next_in_layout[block])
    }

    fn jump(&mut self, segment: Segment, from: Block, to: Block) -> Result<(), Mismatch> {
        let pointers = self.finish(segment);
        self.summary.segments[segment].exit = Exit::Jump(self.edge(from, to, pointers)?);
        Ok(())
    }

    /// Where a branch can go, in an order that does not depend on the layout. `rest` is what follows it in its block.
    fn ways(
        &mut self,
        branch: Inst,
        is_computed: bool,
        rest: Option<Segment>,
        pointers: Pointers,
    ) -> Result<List<(Way, Segment)>, Mismatch> {
        let (function, block, start) = (self.function, self.function[branch].block(), self.summary.ways.len());
        let named = function.operands(branch).iter().filter_map(Operand::as_block);
        let way_to = |index| if function[branch].opcode == generic::UNKNOWN { Way::Named(index) } else { Way::Taken };
        let computed = if is_computed { computed_ways(function, branch) } else { Vec::new() };
        for (way, target) in named.enumerate().map(|(index, target)| (way_to(index), target)).chain(computed) {
            let segment = self.edge(block, target, pointers)?;
            self.summary.ways.push((way, segment));
        }
        self.summary.ways.extend(rest.map(|rest| (Way::NotTaken, rest)));
        Ok(List::since(start, &self.summary.ways))
    }
}

/// Each successor of a jump through a register, by every name that the code could have got its address from.
fn computed_ways(function: &Function, branch: Inst) -> Vec<(Way, Block)> {
    let mut succs: Vec<_> = function.succs(function[branch].block()).iter().map(|edge| (edge.to, false)).collect();
    succs.sort_unstable();
    let own = function.operands(branch).iter().find_map(|operand| match *operand {
        Operand::Address { label: Label::JumpTable(table), .. } => Some(table),
        _ => None,
    });
    let mut ways = Vec::new();
    for (table, targets) in function.jump_tables.entries().filter(|it| own.is_none_or(|own| own == it.0)) {
        for (index, &target) in targets.iter().enumerate() {
            let found = succs.binary_search_by_key(&target, |succ| succ.0).map(|at| succs[at].1 = true);
            ways.extend((own.is_some() || found.is_ok()).then_some((Way::Table(table, index), target)));
        }
    }
    for (target, is_in_table) in succs.into_iter().filter(|_| own.is_none()) {
        let by_number = (!is_in_table).then_some(Way::Block(target));
        ways.extend(function[target].address.map(Way::Address).or(by_number).map(|way| (way, target)));
    }
    ways.sort_unstable();
    ways
}
