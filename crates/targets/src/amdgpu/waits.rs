//! `si-insert-waitcnts`: waits for each load before its register is read or written.
//!
//! The hardware counts the accesses in flight: `vmcnt` those to global and private memory, and `lgkmcnt` the scalar and
//! the local ones. gfx11 counts stores apart, in `vscnt`. Most accesses complete in order, so one is done when no more
//! are in flight than were started after it. Scalar and flat ones do not, and for those the count must reach 0.

use minillc_ir::isa::{Features, Traits, UnitSet, Units};
use minillc_ir::mir::{At, Function, Inst, Operand};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, operands};

use super::ISA;
use super::instructions::op::*;
use super::instructions::unit;
use super::pending::Pending;
use super::processor::has;

/// How many accesses may still be in flight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counts {
    pub memory: u8,
    pub others: u8,
}

impl Counts {
    /// Those that wait for nothing.
    pub fn most(features: Features) -> Self {
        Self { memory: 63, others: if features.has(has::GFX10) { 63 } else { 15 } }
    }

    /// The operand of `s_waitcnt`, whose third count is for exports.
    pub fn encode(self, features: Features) -> i64 {
        let (memory, others) = (i64::from(self.memory), i64::from(self.others));
        if features.has(has::GFX11) {
            memory << 10 | others << 4 | 7
        } else {
            memory >> 4 << 14 | others << 8 | 7 << 4 | memory & 15
        }
    }

    pub fn decode(features: Features, encoded: i64) -> Self {
        let (memory, others) = match features.has(has::GFX11) {
            true => (encoded >> 10, encoded >> 4),
            false => (encoded >> 14 << 4 | encoded & 15, encoded >> 8),
        };
        Self { memory: memory as u8 & 63, others: others as u8 & Self::most(features).others }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flight {
    Memory,
    Other,
    /// Something that may complete out of turn is in that count.
    MemoryDisorder,
    OtherDisorder,
    Store,
}

/// What has to come before an instruction.
struct Needed {
    counts: Counts,
    stores: bool,
}

pub struct Waits;

impl Pass for Waits {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (features, entry, mut waits) = (function.features, function.entry(), 0);
        let mut pending = Pending(Vec::new());
        // A caller waits for nothing, and its callee for everything but stores.
        if !features.has(has::ENTRY) {
            if !function
                .first(entry)
                .is_some_and(|first| function[first].opcode == S_WAITCNT && function.operands(first)[0].imm() == 0)
            {
                function.insert(function.start_of(entry), S_WAITCNT, &operands![0]);
            }
            pending.add(Flight::Store, Units::default(), 0);
        }
        pending.follow(function, context.analyses.flow(function), step, |function, inst, needed| {
            function.loc = function[inst].loc;
            if needed.counts != Counts::most(features) {
                // Two waits in a row are one.
                let earlier = function.prev(inst).filter(|&prev| function[prev].opcode == S_WAITCNT);
                let own =
                    earlier.map_or(needed.counts, |prev| Counts::decode(features, function.operands(prev)[0].imm()));
                let both = Counts {
                    memory: own.memory.min(needed.counts.memory),
                    others: own.others.min(needed.counts.others),
                };
                earlier.into_iter().for_each(|prev| function.remove(prev));
                function.insert(At::Before(inst), S_WAITCNT, &operands![both.encode(features)]);
                waits += u64::from(earlier.is_none());
            }
            if needed.stores {
                function.insert(At::Before(inst), S_WAITCNT_VSCNT, &operands![0]);
                waits += 1;
            }
            if matches!(function[inst].opcode, S_WAITCNT_soft | S_WAITCNT_VSCNT_soft) {
                function.remove(inst);
            }
        });
        context.stats.add("waits", waits);
        Ok(())
    }
}

fn step(function: &Function, inst: Inst, pending: &mut Pending<Flight>) -> Needed {
    let (features, row, opcode) = (function.features, function.row(inst), function[inst].opcode);
    let (most, stated) = (Counts::most(features), function.operands(inst).first().map_or(0, Operand::imm));
    let (mut counts, mut stores) = (most, false);
    match opcode {
        _ if pending.0.is_empty() => {}
        S_WAITCNT => finish(pending, Counts::decode(features, stated), most),
        S_WAITCNT_VSCNT | S_WAITCNT_VSCNT_soft => {
            stores = opcode == S_WAITCNT_VSCNT_soft && pending.has(Flight::Store);
            pending.0.retain(|event| event.kind != Flight::Store || stated > 0 && !stores);
        }
        _ if opcode == S_WAITCNT_soft || opcode == S_SETPC_B64_return => {
            let asked = Counts::decode(features, if opcode == S_WAITCNT_soft { stated } else { 0 });
            counts.memory = if pending.has(Flight::Memory) { asked.memory } else { most.memory };
            counts.others = if pending.has(Flight::Other) { asked.others } else { most.others };
        }
        _ if !row.is(Traits::META) => {
            let (mut touched, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
            if row.is(Traits::CALL) {
                function.operands(inst)[0].as_phys().into_iter().for_each(|callee| touched.insert(ISA.units(callee)));
                touched.insert(ISA.units(ISA.return_address));
            } else {
                function.accumulate(inst, &mut touched, &mut written);
            }
            let count =
                |kind, disorder| Some(pending.youngest(kind, &(touched | written))? * u8::from(!pending.has(disorder)));
            counts.memory = count(Flight::Memory, Flight::MemoryDisorder).unwrap_or(most.memory);
            counts.others = count(Flight::Other, Flight::OtherDisorder).unwrap_or(most.others);
        }
        _ => {}
    }
    if counts != most {
        finish(pending, counts, most);
    }
    start(function, inst, pending, most);
    Needed { counts, stores }
}

/// Forgets what a wait shows to be done.
fn finish(pending: &mut Pending<Flight>, counts: Counts, most: Counts) {
    for (kind, disorder, count, most) in [
        (Flight::Memory, Flight::MemoryDisorder, counts.memory, most.memory),
        (Flight::Other, Flight::OtherDisorder, counts.others, most.others),
    ] {
        if count == 0 || (count < most && !pending.has(disorder)) {
            pending.0.retain(|event| (event.kind != kind || event.age < count) && event.kind != disorder);
        }
    }
}

fn start(function: &Function, inst: Inst, pending: &mut Pending<Flight>, most: Counts) {
    let row = function.row(inst);
    let result =
        function.operands(inst)[..row.defs.into()].first().and_then(Operand::as_phys).map(|reg| ISA.units(reg));
    let memory = if result.is_none() && function.features.has(has::GFX10) { Flight::Store } else { Flight::Memory };
    let kinds: &[Flight] = match row.unit {
        _ if row.is(Traits::CALL) => {
            pending.0.clear();
            &[Flight::Store]
        }
        unit::MEMORY => &[memory],
        unit::FLAT if memory == Flight::Store => &[memory, Flight::Other, Flight::OtherDisorder],
        unit::FLAT => &[memory, Flight::MemoryDisorder, Flight::Other, Flight::OtherDisorder],
        unit::LOCAL => &[Flight::Other],
        unit::SCALAR_MEMORY => &[Flight::Other, Flight::OtherDisorder],
        _ => &[],
    };
    for &kind in kinds {
        let is_counted = matches!(kind, Flight::Memory | Flight::Other);
        let oldest = if kind == Flight::Memory { most.memory } else { most.others } - 1;
        pending.0.iter_mut().filter(|it| is_counted && it.kind == kind).for_each(|it| it.age = oldest.min(it.age + 1));
        pending.add(kind, result.filter(|_| is_counted).unwrap_or_default(), 0);
    }
}
