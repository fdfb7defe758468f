//! Walking the two versions side by side, to find which of their events meet.

use std::ops::Range;

use minillc_ir::isa::{Isa, Traits};
use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{At, Function, Inst};
use minillc_ir::{HashMap, Id, IdVec, List, id};

use crate::Version;
use crate::explain::Mismatch;
use crate::shape::{same_instruction, same_operation, same_symbol};
use crate::summary::{Event, Exit, Segment, Summary, Way};
use crate::value::{Operation, Terms};

/// No pass makes so many copies of each block, so more pairs than this mean that the versions have lost each other.
const PAIRS_PER_SEGMENT: usize = 16;

id! {
    /// A stretch over which each version stays in one segment.
    pub struct Pair;
    pub struct Step;
}

/// A segment, and the next of its version's events.
type Position = (Segment, u32);

#[derive(Clone, Copy)]
pub struct PairData {
    pub start: [Position; 2],
    /// How many events meet here.
    pub events: u32,
    first_step: Option<Step>,
}

impl PairData {
    pub fn events(&self, version: usize) -> Range<usize> {
        self.start[version].1 as usize..(self.start[version].1 + self.events) as usize
    }
}

/// A way into a pair.
#[derive(Clone, Copy)]
pub struct StepData {
    pub from: Pair,
    /// Which versions leave their segment.
    pub moves: [bool; 2],
    next: Option<Step>,
}

pub struct Product {
    /// The first is where both versions are called.
    pub pairs: IdVec<Pair, PairData>,
    steps: IdVec<Step, StepData>,
    known: HashMap<[Position; 2], Pair>,
    /// Where a branch is inverted.
    scratch: Function,
}

/// The versions, and what they were summarised to.
#[derive(Clone, Copy)]
struct Sides<'a> {
    versions: [Version<'a>; 2],
    summaries: [&'a Summary; 2],
    terms: &'a Terms,
}

impl Sides<'_> {
    fn event(&self, version: usize, index: u32) -> Event {
        self.summaries[version].events[index as usize]
    }

    fn operation(&self, version: usize, index: u32) -> Operation {
        self.terms[self.event(version, index).term].operation
    }

    fn start(&self, version: usize, segment: Segment) -> Position {
        (segment, self.summaries[version].segments[segment].events.start)
    }
}

impl Product {
    pub fn new(isa: &'static Isa) -> Self {
        Self {
            pairs: IdVec::default(),
            steps: IdVec::default(),
            known: HashMap::default(),
            scratch: Function::new(isa),
        }
    }

    pub fn steps_into(&self, pair: Pair) -> impl Iterator<Item = &StepData> {
        let first = self.pairs[pair].first_step.map(|step| &self.steps[step]);
        std::iter::successors(first, |step| step.next.map(|next| &self.steps[next]))
    }

    pub fn align(
        &mut self,
        versions: [Version<'_>; 2],
        summaries: [&Summary; 2],
        terms: &Terms,
    ) -> Result<(), Mismatch> {
        let (sides, segments) =
            (Sides { versions, summaries, terms }, summaries[0].segments.len() + summaries[1].segments.len());
        self.pairs.clear();
        self.steps.clear();
        self.known.clear();
        self.known.shrink_to(segments);
        self.pairs.push(PairData { start: [(Segment::new(0), 0); 2], events: 0, first_step: None });
        // Breadth first, so that the fault that is found is the one nearest the entry.
        let mut next = 0;
        while next < self.pairs.len() {
            self.visit(sides, Pair::new(next))?;
            next += 1;
            if next > PAIRS_PER_SEGMENT * segments {
                return Err(Mismatch::Unknown(None, "the blocks of the two versions do not line up"));
            }
        }
        Ok(())
    }

    fn step(&mut self, from: Pair, moves: [bool; 2], start: [Position; 2]) {
        let pair = *self
            .known
            .entry(start)
            .or_insert_with(|| self.pairs.push(PairData { start, events: 0, first_step: None }));
        let next = self.pairs[pair].first_step;
        self.pairs[pair].first_step = Some(self.steps.push(StepData { from, moves, next }));
    }

    fn visit(&mut self, sides: Sides<'_>, pair: Pair) -> Result<(), Mismatch> {
        let start = self.pairs[pair].start;
        let segments = [0, 1].map(|version| &sides.summaries[version].segments[start[version].0]);
        let count = (segments[0].events.end - start[0].1).min(segments[1].events.end - start[1].1);
        self.pairs[pair].events = count;
        let mut is_inverted = false;
        for (a, b) in (start[0].1..).zip(start[1].1..).take(count as usize) {
            is_inverted = self.meet(sides, a, b)?;
        }
        let end = start.map(|(segment, event)| (segment, event + count));
        let waiting = [0, 1].map(|version| (end[version].1 < segments[version].events.end).then_some(end[version].1));
        let onward = [0, 1].map(|version| match segments[version].exit {
            Exit::Jump(next) if waiting[version].is_none() => Some(sides.start(version, next)),
            _ => None,
        });
        let inst = |version: usize, event: Option<u32>| sides.operation(version, event?).inst();
        match (onward, segments.map(|segment| segment.exit)) {
            // The one that has done less is behind, perhaps in a block on an edge. Any choice is sound, but with this
            // one each instruction is in a pair with its counterpart.
            ([Some(a), Some(b)], _) if segments[0].work == segments[1].work || segments[0].mask_change.is_some() => {
                self.step(pair, [true, true], [a, b])
            }
            ([Some(a), b], _) if b.is_none() || segments[0].work < segments[1].work => {
                self.step(pair, [true, false], [a, end[1]]);
            }
            ([_, Some(b)], _) => self.step(pair, [false, true], [end[0], b]),
            _ if waiting != [None; 2] => return Err(Mismatch::Events([inst(0, waiting[0]), inst(1, waiting[1])])),
            (_, [Exit::Stop, Exit::Stop] | [Exit::Spin, Exit::Spin]) => {}
            (_, [Exit::Branch(a), Exit::Branch(b)]) if self.branch(sides, pair, [a, b], is_inverted) => {}
            _ => return Err(Mismatch::Ways(inst(1, (count > 0).then(|| end[1].1 - 1)))),
        }
        Ok(())
    }

    /// Checks that two events are of the same kind. Returns whether they are branches on opposite conditions.
    fn meet(&mut self, sides: Sides<'_>, a: u32, b: u32) -> Result<bool, Mismatch> {
        let (own, other) = (sides.event(0, a), sides.event(1, b));
        let operations = [sides.operation(0, a), sides.operation(1, b)];
        let insts = operations.map(|operation| operation.inst().expect("an event is an instruction"));
        let is_same = same_operation(sides.versions, operations[0], operations[1]);
        let is_complete = sides.terms.inputs(own.term).len() == sides.terms.inputs(other.term).len();
        if !is_complete || !(is_same || self.is_inverse(sides.versions, insts)) {
            return Err(Mismatch::Events(insts.map(Some)));
        }
        let before = sides.versions[0].function;
        let is_access =
            || before.is(insts[0], Traits::LOAD | Traits::STORE | Traits::CALL) && !before.is(insts[0], Traits::RETURN);
        match own.framed || (own.marked && is_access()) {
            true if !other.framed => Err(Mismatch::Frame(Some(insts[1]), "it may use a slot, and there is no frame")),
            true if other.marked => {
                Err(Mismatch::Frame(Some(insts[1]), "it may use a slot of a frame that was given up"))
            }
            _ => Ok(!is_same),
        }
    }

    fn is_inverse(&mut self, [before, after]: [Version<'_>; 2], [a, b]: [Inst; 2]) -> bool {
        let (function, operands) = (after.function, after.function.operands(b));
        let is_conditional =
            function.row(b).traits & (Traits::BRANCH | Traits::BARRIER | Traits::GENERIC) == Traits::BRANCH;
        let is_simple =
            |it: &minillc_ir::mir::Operand| it.as_phys().is_some() || it.as_imm().is_some() || it.as_block().is_some();
        if !is_conditional || function[b].opcode == UNKNOWN || !operands.iter().all(is_simple) {
            return false;
        }
        self.scratch.reset(function.symbol);
        let block = self.scratch.append_block();
        let inverse = self.scratch.insert(At::End(block), function[b].opcode, operands);
        (function.isa.invert_branch)(&mut self.scratch, inverse);
        same_instruction([before, Version { function: &self.scratch, ..after }], a, inverse)
    }

    /// Follows each way out of two branches, if they have the same ways.
    fn branch(&mut self, sides: Sides<'_>, pair: Pair, ways: [List<(Way, Segment)>; 2], is_inverted: bool) -> bool {
        let [own, other] = [0, 1].map(|version| ways[version].of(&sides.summaries[version].ways));
        let is_same = |(a, b): (&(Way, Segment), &(Way, Segment))| match (a.0, b.0) {
            (Way::Address(a), Way::Address(b)) => same_symbol(sides.versions, a, b),
            (a, b) => a == b,
        };
        if own.len() != other.len() || !own.iter().zip(other).all(is_same) || (is_inverted && own.len() != 2) {
            return false;
        }
        for (index, way) in own.iter().enumerate() {
            let target = other[index ^ usize::from(is_inverted)].1;
            self.step(pair, [true, true], [sides.start(0, way.1), sides.start(1, target)]);
        }
        true
    }
}
