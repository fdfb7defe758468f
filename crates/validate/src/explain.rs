//! Putting a failed proof into words, and telling a difference from a limit of the model.

use minillc_ir::Id;
use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{Inst, Operand};

use crate::machine::Machine;
use crate::places::{Place, WORD_BITS};
use crate::prove::Origin;
use crate::summary::{Side, Summary};
use crate::value::{Operation, Term, Value};
use crate::{Fault, Verdict, Version};

/// How a comparison fails. Of two things, the first is the earlier version's; one alone is the later's.
#[derive(Clone, Copy, Debug)]
pub enum Mismatch {
    /// The versions come to different events, or only one comes to any.
    Events([Option<Inst>; 2]),
    /// They go on in different ways.
    Ways(Option<Inst>),
    Values(Option<Origin>, [Value; 2]),
    Frame(Option<Inst>, &'static str),
    Unknown(Option<(Side, Inst)>, &'static str),
}

pub struct Explainer<'a> {
    pub versions: [Version<'a>; 2],
    pub summaries: [&'a Summary; 2],
    pub machine: &'a Machine,
}

impl Explainer<'_> {
    pub fn fault(&self, mismatch: Mismatch) -> Fault {
        let (at, message, is_certain) = match mismatch {
            Mismatch::Events(insts) => {
                let [expected, found] = [0, 1].map(|version| match insts[version] {
                    Some(inst) => self.quote(version, inst),
                    None => "nothing more".to_owned(),
                });
                let message = format!("the next effect is another\n  expected: {expected}\n  found:    {found}");
                (insts[1], message, !self.may_be_harmless(insts))
            }
            Mismatch::Ways(inst) => {
                let is_known = inst.is_none_or(|inst| self.versions[1].function[inst].opcode != UNKNOWN);
                (inst, "control does not go on in the same ways".to_owned(), is_known)
            }
            Mismatch::Values(origin, values) => {
                let at = origin.and_then(|origin| self.machine.terms[origin.events[1]].operation.inst());
                let [expected, arrives] = [0, 1].map(|version| self.describe(version, values[version]));
                let what = origin.and_then(|origin| self.given_back(origin));
                let what = what.unwrap_or_else(|| "an input is made of another value".to_owned());
                let is_certain = values.iter().all(|&value| self.is_understood(value));
                (at, format!("{what}\n  expected: {expected}\n  arrives:  {arrives}"), is_certain)
            }
            Mismatch::Frame(inst, reason) => (inst, reason.to_owned(), true),
            Mismatch::Unknown(Some((Side::Before, inst)), reason) => {
                (None, format!("{reason}: {} of the earlier version", self.quote(0, inst)), false)
            }
            Mismatch::Unknown(at, reason) => (at.map(|at| at.1), reason.to_owned(), false),
        };
        let mut message = at.map_or(String::new(), |inst| format!("at {}: ", self.quote(1, inst))) + &message;
        let opaque = (0..2).find_map(|version| Some(self.quote(version, self.summaries[version].opaque?)));
        opaque.iter().for_each(|inst| message += &format!("\n  {inst} may read or change any register"));
        let verdict = if is_certain && opaque.is_none() { Verdict::Different } else { Verdict::Undecided };
        Fault { verdict, loc: at.map(|inst| self.versions[1].function[inst].loc), message }
    }

    fn quote(&self, version: usize, inst: Inst) -> String {
        let version = self.versions[version];
        format!("`{}` in bb.{}", version.describe(inst), version.function[inst].block().index())
    }

    /// Whether two different events could do the same, or be in another order without harm.
    fn may_be_harmless(&self, insts: [Option<Inst>; 2]) -> bool {
        let rows = [0, 1].map(|version| insts[version].map(|inst| self.versions[version].function.row(inst)));
        let differ = rows[0].map(|row| row.name) != rows[1].map(|row| row.name);
        let is_doubtful = |version: usize, inst: Inst| {
            let function = self.versions[version].function;
            let is_load = function.row(inst).traits & (Traits::LOAD | Traits::STORE | Traits::EFFECTS) == Traits::LOAD;
            function[inst].opcode == UNKNOWN || (differ && is_load && !function.is(inst, Traits::TERMINATOR))
        };
        (0..2).any(|version| insts[version].is_some_and(|inst| is_doubtful(version, inst)))
    }

    fn is_understood(&self, value: Value) -> bool {
        !matches!(value, Value::Result { term, .. } if matches!(self.machine.terms[term].operation, Operation::Low(_)))
    }

    /// Says which register a return fails to give back, if that is what the input is.
    fn given_back(&self, origin: Origin) -> Option<String> {
        let (terms, function) = (&self.machine.terms, self.versions[0].function);
        let inst = terms[origin.events[0]].operation.inst().filter(|&inst| function.is(inst, Traits::RETURN))?;
        let results = function.operands(inst).iter().filter(|it| it.as_reg().is_some_and(|it| !it.is_def()));
        let words = results.filter_map(Operand::as_phys).map(|reg| self.machine.places.physical(reg).words());
        (origin.input >= words.sum()).then(|| "the caller does not get its registers or control back".to_owned())
    }

    fn describe(&self, version: usize, value: Value) -> String {
        match value {
            Value::Undefined => "an undefined value".to_owned(),
            Value::Zero => "zero".to_owned(),
            Value::In(place) => format!("an older value of {}", self.register(place)),
            Value::Entry(place) => format!("what {} held at the entry", self.register(place)),
            Value::Frame { offset, .. } => format!("the stack pointer of the entry {offset:+}"),
            Value::Clobbered { call, place } => {
                format!("what {} left in {}", self.term(version, call), self.register(Place(place.into())))
            }
            Value::Woken(change) => format!("another value in the lanes that {} may wake", self.term(version, change)),
            Value::Result { term, word } if word % 64 != 0 => {
                format!("word {} of the result of {}", word % 64, self.term(version, term))
            }
            Value::Result { term, .. } | Value::Later(term) => {
                let lead = if self.machine.terms[term].operation.inst().is_some() { "the result of " } else { "" };
                format!("{lead}{}", self.term(version, term))
            }
        }
    }

    fn term(&self, version: usize, term: Term) -> String {
        match self.machine.terms[term].operation {
            Operation::Pure(inst) | Operation::Event(inst) | Operation::Access(inst, _) | Operation::Return(inst) => {
                self.quote(version, inst)
            }
            Operation::Low(bits) => format!("a copy of {bits} bits"),
            Operation::Signed(at) => format!("a return address signed with the stack pointer at {at:+}"),
            Operation::Authenticated(at) => format!("a return address checked with the stack pointer at {at:+}"),
            Operation::FirstLane => "the first active lane of a vector".to_owned(),
        }
    }

    fn register(&self, place: Place) -> String {
        let isa = self.versions[0].function.isa;
        match self.machine.places.register_of(place) {
            Some((reg, 0)) => format!("${}", isa.reg(reg).name),
            Some((reg, word)) => format!("${} from bit {}", isa.reg(reg).name, word * WORD_BITS),
            None => "a register".to_owned(),
        }
    }
}
