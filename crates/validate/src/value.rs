//! Symbolic values, and the terms that they are the results of.

use minillc_ir::mir::{Inst, Opcode};
use minillc_ir::{HashMap, IdVec, List, id};

use crate::places::Place;

id! {
    /// An operation with its inputs.
    pub struct Term;
}

/// What one word holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// Nothing may rely on it. In the earlier version, any value will do in its place.
    Undefined,
    Zero,
    /// What a place held at the start of the segment.
    In(Place),
    /// What a register held when the function was called.
    Entry(Place),
    /// A word of the address that is so many bytes from the stack pointer at the entry.
    Frame {
        offset: i32,
        word: u16,
    },
    Result {
        term: Term,
        word: u16,
    },
    /// What a call happened to leave in a word of a register.
    Clobbered {
        call: Term,
        place: u16,
    },
    /// Made of an event that a proof has gone back past. Nothing older can equal it.
    Later(Term),
    /// A vector, from before this change of the mask, that the other version does not have in the same register.
    Woken(Term),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// An instruction whose results depend on its inputs alone.
    Pure(Inst),
    /// An instruction that has to happen, and in its order.
    Event(Inst),
    /// The same for a load or a store whose last inputs are its address, however it forms that.
    Access(Inst, Opcode),
    /// A return, as it is compared across the building of a frame.
    Return(Inst),
    /// So many low bits of a word.
    Low(u16),
    /// A return address, signed with the stack pointer at an offset, or with that undone.
    Signed(i32),
    Authenticated(i32),
    /// Of a vector and a mask: what the first active lane holds.
    FirstLane,
}

impl Operation {
    pub fn inst(self) -> Option<Inst> {
        match self {
            Self::Pure(inst) | Self::Event(inst) | Self::Access(inst, _) | Self::Return(inst) => Some(inst),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct TermData {
    pub operation: Operation,
    pub inputs: List<Value>,
    /// How many of its version's events there are up to the last that it is made of.
    pub age: u32,
    /// It is made of no event and no place, so it is the same anywhere.
    pub is_constant: bool,
}

/// The terms of both versions.
#[derive(Default)]
pub struct Terms {
    terms: IdVec<Term, TermData>,
    pool: Vec<Value>,
    /// The terms that were made by carrying others back, so that going round a loop gives the same one again.
    carried: HashMap<(Operation, Vec<Value>), Term>,
}

impl std::ops::Index<Term> for Terms {
    type Output = TermData;

    fn index(&self, term: Term) -> &TermData {
        &self.terms[term]
    }
}

impl Terms {
    pub fn clear(&mut self) {
        self.terms.clear();
        self.pool.clear();
        self.carried = HashMap::default();
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    pub fn inputs(&self, term: Term) -> &[Value] {
        self.terms[term].inputs.of(&self.pool)
    }

    pub fn age(&self, value: Value) -> u32 {
        match value {
            Value::Result { term, .. } | Value::Clobbered { call: term, .. } => self.terms[term].age,
            _ => 0,
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        match value {
            Value::In(_) | Value::Clobbered { .. } => false,
            Value::Result { term, .. } => self.terms[term].is_constant,
            _ => true,
        }
    }

    /// The inputs of `value`, if it is a result of `operation`.
    pub fn made_by(&self, operation: Operation, value: Value) -> Option<&[Value]> {
        let Value::Result { term, .. } = value else { return None };
        (self.terms[term].operation == operation).then(|| self.inputs(term))
    }

    pub fn add(&mut self, operation: Operation, inputs: &[Value]) -> Term {
        let age = inputs.iter().map(|&input| self.age(input)).max().unwrap_or(0);
        let is_constant = inputs.iter().all(|&input| self.is_constant(input));
        self.push(TermData { operation, inputs: List::EMPTY, age, is_constant }, inputs)
    }

    pub fn add_event(&mut self, operation: Operation, inputs: &[Value], age: u32) -> Term {
        self.push(TermData { operation, inputs: List::EMPTY, age, is_constant: false }, inputs)
    }

    fn push(&mut self, data: TermData, inputs: &[Value]) -> Term {
        let inputs = List::append(&mut self.pool, inputs.iter().copied());
        self.terms.push(TermData { inputs, ..data })
    }

    /// The result of one of the operations on single words.
    pub fn apply(&mut self, operation: Operation, inputs: &[Value]) -> Value {
        self.simplified(operation, inputs)
            .unwrap_or_else(|| Value::Result { term: self.add(operation, inputs), word: 0 })
    }

    fn simplified(&self, operation: Operation, inputs: &[Value]) -> Option<Value> {
        match (operation, inputs) {
            (Operation::Low(_), &[value @ (Value::Undefined | Value::Zero), ..]) => Some(value),
            (Operation::FirstLane, &[value @ Value::Frame { .. }, ..]) => Some(value),
            (Operation::Low(_), &[value]) => self.made_by(operation, value).map(|_| value),
            _ => None,
        }
    }

    /// `value`, with `earlier(place)` for what each place held. It adds the steps that it took to `done`.
    pub fn carry(&mut self, value: Value, earlier: impl Fn(Place) -> Value, done: &mut usize) -> Value {
        let Value::Result { term: root, .. } = value else {
            return if let Value::In(place) = value { earlier(place) } else { value };
        };
        if self.terms[root].is_constant {
            return value;
        }
        let mut results = HashMap::<Term, Result<Term, Value>>::default();
        let lookup = |terms: &Self, results: &HashMap<_, _>, value: Value| match value {
            Value::In(place) => Ok(earlier(place)),
            Value::Result { term, word } if !terms[term].is_constant => match results.get(&term) {
                Some(&Ok(term)) => Ok(Value::Result { term, word }),
                Some(&Err(simpler)) => Ok(simpler),
                None => Err(term),
            },
            _ => Ok(value),
        };
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            *done += 1;
            match self.inputs(term).iter().map(|&input| lookup(self, &results, input)).collect::<Result<Vec<_>, _>>() {
                Err(input) => stack.push(input),
                Ok(inputs) => {
                    results.insert(term, self.remake(term, inputs));
                    stack.pop();
                }
            }
        }
        lookup(self, &results, value).expect("the root was visited")
    }

    /// A term with other inputs, or the value that it then comes down to.
    fn remake(&mut self, term: Term, inputs: Vec<Value>) -> Result<Term, Value> {
        let key = (self.terms[term].operation, inputs);
        if key.1 == self.inputs(term) {
            return Ok(term);
        }
        if let Some(simpler) = self.simplified(key.0, &key.1) {
            return Err(simpler);
        }
        let term = self.carried.get(&key).copied().unwrap_or_else(|| self.add(key.0, &key.1));
        self.carried.insert(key, term);
        Ok(term)
    }
}
