//! Showing that the events that meet have equal inputs, by taking each goal back to where its values were made.

use minillc_ir::isa::UnitSet;
use minillc_ir::{HashMap, Id, IdVec};

use crate::Version;
use crate::align::{Pair, Product, StepData};
use crate::explain::Mismatch;
use crate::machine::Machine;
use crate::places::Words;
use crate::shape::same_operation;
use crate::summary::Summary;
use crate::value::{Operation, Term, Terms, Value};

/// How many steps may go into rebuilding terms, for each term of the two versions. In a loop they could grow for ever.
const REBUILDS_PER_TERM: usize = 64;

/// An input of two events that meet.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    pub events: [Term; 2],
    pub input: u32,
}

/// Two values that must be equal, each in terms of the start of its segment in the pair.
#[derive(Clone, Copy)]
struct Goal {
    pair: Pair,
    values: [Value; 2],
    /// Lost where goals are carried as sets.
    origin: Option<Origin>,
}

/// The words of registers that must hold the same in both versions at the start of a pair. After register allocation
/// nearly all goals are such, and most segments let most of them pass, so they are carried as sets.
#[derive(Clone, Copy, Default)]
struct Agreeing {
    asked: Words,
    waiting: Words,
}

#[derive(Default)]
pub struct Prover {
    goals: Vec<Goal>,
    /// The goals that have been handed back from the start of a pair, and those about two terms.
    seen: HashMap<(Pair, Value, Value), ()>,
    /// For each term of the earlier version, the first that it was compared with. Most are compared with no other.
    partners: IdVec<Term, Option<(Pair, Term)>>,
    agreeing: IdVec<Pair, Agreeing>,
    /// The pairs that have words waiting.
    pending: Vec<Pair>,
}

struct Proof<'a> {
    prover: &'a mut Prover,
    versions: [Version<'a>; 2],
    summaries: [&'a Summary; 2],
    product: &'a Product,
    terms: &'a mut Terms,
    vectors: Words,
    exposed: Option<Words>,
    uses_sets: bool,
    rebuilds: usize,
}

impl Prover {
    /// With `exposed`, those vectors and all that are live at a change of the mask must agree at every change.
    pub fn run(
        &mut self,
        versions: [Version<'_>; 2],
        summaries: [&Summary; 2],
        product: &Product,
        machine: &mut Machine,
        exposed: Option<Words>,
    ) -> Result<(), Mismatch> {
        let mut proof = Proof {
            prover: self,
            versions,
            summaries,
            product,
            terms: &mut machine.terms,
            vectors: machine.places.vectors,
            exposed,
            uses_sets: true,
            rebuilds: 0,
        };
        proof.run().map_err(|mismatch| {
            // Once more, the slow way, to learn which instruction wanted the value.
            (proof.uses_sets, proof.rebuilds) = (false, 0);
            proof.run().err().unwrap_or(mismatch)
        })
    }
}

impl Proof<'_> {
    fn run(&mut self) -> Result<(), Mismatch> {
        let (prover, size) = (&mut *self.prover, self.terms.len());
        prover.goals.clear();
        prover.pending.clear();
        prover.seen.clear();
        prover.seen.shrink_to(8 * size);
        prover.partners.reset(size, None);
        prover.agreeing.reset(self.product.pairs.len(), Agreeing::default());
        let limit = REBUILDS_PER_TERM * (size + self.product.pairs.len());
        for (pair, data) in self.product.pairs.entries() {
            for (a, b) in data.events(0).zip(data.events(1)) {
                let events = [self.summaries[0].events[a].term, self.summaries[1].events[b].term];
                for input in 0..self.terms.inputs(events[0]).len() {
                    let values = [self.terms.inputs(events[0])[input], self.terms.inputs(events[1])[input]];
                    self.prove(Goal { pair, values, origin: Some(Origin { events, input: input as u32 }) }, limit)?;
                }
            }
        }
        loop {
            while let Some(pair) = self.prover.pending.pop() {
                self.hand_back_words(pair, limit)?;
            }
            let Some(exposed) = self.exposed else { return Ok(()) };
            let wakes = |&pair: &Pair| self.product.steps_into(pair).any(|step| self.mask_changes(step).is_some());
            let woken: Vec<_> = self.product.pairs.ids().filter(wakes).collect();
            let asked = woken.iter().fold(exposed.0, |asked, &pair| asked | self.prover.agreeing[pair].asked.0);
            woken.into_iter().for_each(|pair| self.ask(pair, asked & self.vectors.0));
            if self.prover.pending.is_empty() {
                return Ok(());
            }
        }
    }

    /// The events with which the versions change the mask on a step.
    #[inline]
    fn mask_changes(&self, step: &StepData) -> Option<[Term; 2]> {
        let start = self.product.pairs[step.from].start;
        let change = |version: usize| self.summaries[version].segments[start[version].0].mask_change;
        (step.moves == [true; 2]).then(|| Some([change(0)?, change(1)?]))?
    }

    #[inline]
    fn prove(&mut self, goal: Goal, limit: usize) -> Result<(), Mismatch> {
        self.examine(goal)?;
        while let Some(goal) = self.prover.goals.pop() {
            self.examine(goal)?;
            if self.rebuilds > limit {
                return Err(Mismatch::Unknown(None, "the two versions compute a value too far apart to follow"));
            }
        }
        Ok(())
    }

    /// Asks that some words agree at the start of a pair.
    #[inline]
    fn ask(&mut self, pair: Pair, words: UnitSet) {
        let agreeing = &mut self.prover.agreeing[pair];
        let new = words - agreeing.asked.0;
        if !new.is_empty() {
            if agreeing.waiting.0.is_empty() {
                self.prover.pending.push(pair);
            }
            agreeing.asked.0 |= new;
            agreeing.waiting.0 |= new;
        }
    }

    fn hand_back_words(&mut self, pair: Pair, limit: usize) -> Result<(), Mismatch> {
        let words = std::mem::take(&mut self.prover.agreeing[pair].waiting).0;
        for step in self.product.steps_into(pair) {
            let start = self.product.pairs[step.from].start;
            let changed = |version: usize| match step.moves[version] {
                true => self.summaries[version].segments[start[version].0].changed.0,
                false => UnitSet::EMPTY,
            };
            let changed = changed(0) | changed(1);
            self.ask(step.from, words - changed);
            for place in Words(words & changed).iter() {
                let values = self.carry(step, [Value::In(place); 2]);
                self.prove(Goal { pair: step.from, values, origin: None }, limit)?;
            }
        }
        Ok(())
    }

    /// Two values at the start of a pair, as they are at the end of one that leads to it.
    #[inline]
    fn carry(&mut self, step: &StepData, values: [Value; 2]) -> [Value; 2] {
        let (start, moves) = (self.product.pairs[step.from].start, step.moves);
        let changes = self.mask_changes(step).filter(|_| values[0] != values[1]);
        let mut carried = values;
        for version in 0..2 {
            let earlier = |place| match changes {
                Some(changes) if self.vectors.has(place) => Value::Woken(changes[version]),
                _ => self.summaries[version].at_end(start[version].0, place),
            };
            match values[version] {
                Value::In(place) if moves[version] => carried[version] = earlier(place),
                value @ Value::Result { .. } if moves[version] => {
                    carried[version] = self.terms.carry(value, earlier, &mut self.rebuilds);
                }
                _ => {}
            }
        }
        // The earlier one may yet turn out to be undefined, and if not it is worth knowing what it is.
        if let (Some(changes), Value::In(place), Value::Woken(_)) = (changes, values[0], carried[0]) {
            return [self.summaries[0].at_end(start[0].0, place), Value::Woken(changes[1])];
        }
        carried
    }

    /// A value, without its place if that is sure to hold what it did at the entry.
    #[inline]
    fn settled(&self, pair: Pair, version: usize, value: Value) -> Value {
        let Value::In(place) = value else { return value };
        match (place.is_physical(), pair.index() == 0) {
            (true, is_entry) if is_entry || !self.summaries[version].changed.has(place) => Value::Entry(place),
            (false, true) => Value::Undefined,
            _ => value,
        }
    }

    #[inline]
    fn examine(&mut self, goal: Goal) -> Result<(), Mismatch> {
        let Goal { pair, values, .. } = goal;
        if let [Value::In(a), Value::In(b)] = values
            && a == b
            && a.is_physical()
            && self.uses_sets
        {
            if !self.prover.agreeing[pair].asked.has(a) {
                let mut words = Words::default();
                words.insert(a);
                self.ask(pair, words.0);
            }
            return Ok(());
        }
        let values = [self.settled(pair, 0, values[0]), self.settled(pair, 1, values[1])];
        let is_equal = match values {
            [Value::Undefined, _] => true,
            [Value::In(_), _] | [_, Value::In(_)] => self.hand_back(Goal { values, ..goal }),
            [Value::Result { .. }, _] | [_, Value::Result { .. }] => self.take_apart(Goal { values, ..goal }),
            [Value::Clobbered { call: a, place }, Value::Clobbered { call: b, place: other }] => {
                place == other && self.do_meet(pair, [a, b])
            }
            [Value::Later(_) | Value::Woken(_), _] => false,
            [a, b] => a == b,
        };
        if is_equal { Ok(()) } else { Err(Mismatch::Values(goal.origin, values)) }
    }

    /// Whether two events are the same one, in the two versions.
    fn do_meet(&self, pair: Pair, events: [Term; 2]) -> bool {
        let data = &self.product.pairs[pair];
        let index = |version: usize| self.terms[events[version]].age.checked_sub(data.start[version].1 + 1);
        index(0) == index(1) && index(0).is_some_and(|index| index < data.events)
    }

    /// Makes a goal one of each pair that leads to its own.
    fn hand_back(&mut self, mut goal: Goal) -> bool {
        for version in 0..2 {
            if let Value::Result { term, .. } | Value::Clobbered { call: term, .. } = goal.values[version]
                && self.terms[term].age > self.product.pairs[goal.pair].start[version].1
            {
                // The other may yet turn out to be undefined, and if not it is worth knowing what it is.
                goal.values[version] = Value::Later(term);
            }
        }
        if self.prover.seen.insert((goal.pair, goal.values[0], goal.values[1]), ()).is_none() {
            for step in self.product.steps_into(goal.pair) {
                let values = self.carry(step, goal.values);
                self.prover.goals.push(Goal { pair: step.from, values, ..goal });
            }
        }
        true
    }

    /// Replaces a goal about a result with goals about its inputs, if that can be done.
    fn take_apart(&mut self, goal: Goal) -> bool {
        if let [Value::Result { term: a, word }, Value::Result { term: b, word: other }] = goal.values {
            match (self.terms[a].operation, self.terms[b].operation) {
                (Operation::Event(_) | Operation::Access(..), Operation::Event(_) | Operation::Access(..)) => {
                    return word == other && self.do_meet(goal.pair, [a, b]);
                }
                (own, theirs) if word == other && std::mem::discriminant(&own) == std::mem::discriminant(&theirs) => {
                    return self.is_compared(goal.pair, a, b) || self.compare_inputs(goal, a, b);
                }
                _ => {}
            }
        }
        let [a, b] = goal.values;
        let values = match (a, b) {
            (_, Value::Result { term, .. }) if let Operation::Authenticated(at) = self.terms[term].operation => {
                let signed = self.terms.inputs(term)[0];
                [self.terms.apply(Operation::Signed(at), &[a]), signed]
            }
            // What equals a scalar in every lane does so in the first.
            (Value::Entry(place), _)
                if let Some(&[vector, ..]) = self.terms.made_by(Operation::FirstLane, b)
                    && !self.vectors.has(place) =>
            {
                [a, vector]
            }
            _ => return false,
        };
        self.prover.goals.push(Goal { values, ..goal });
        true
    }

    /// Whether two terms have been compared in this pair. From now on they have.
    fn is_compared(&mut self, pair: Pair, a: Term, b: Term) -> bool {
        self.prover.partners.grow(self.terms.len(), None);
        match self.prover.partners[a] {
            None => self.prover.partners[a].replace((pair, b)).is_some(),
            Some(known) if known == (pair, b) => true,
            Some(_) => self.prover.seen.insert((pair, Value::Later(a), Value::Later(b)), ()).is_some(),
        }
    }

    fn compare_inputs(&mut self, goal: Goal, a: Term, b: Term) -> bool {
        let (own, other) = (self.terms.inputs(a), self.terms.inputs(b));
        self.prover.goals.extend(own.iter().zip(other).rev().map(|(&a, &b)| Goal { values: [a, b], ..goal }));
        own.len() == other.len() && same_operation(self.versions, self.terms[a].operation, self.terms[b].operation)
    }
}
