//! Loads, stores and atomics.

use super::counters::{Counter, Queue};
use super::memory::{LDS_APERTURE, Location, Memory, SCRATCH_APERTURE, Space};
use super::number::{Kind, Type};
use super::syntax::{FLAT_SCRATCH, Place, Registers, Statement, has_word};
use super::wave::{Store, Wave, lanes_of};
use super::{Action, Check, Processor, Result, action, unknown};

#[derive(Clone, Copy, PartialEq)]
enum Segment {
    Global,
    Scratch,
    Flat,
    Lds,
}

/// The new value of a cell, from the old one and up to two of data.
type Update = fn(i128, i128, i128) -> i128;

const ATOMICS: &[(&str, Update)] = &[
    ("add", |old, data, _| old + data),
    ("sub", |old, data, _| old - data),
    ("rsub", |old, data, _| data - old),
    ("and", |old, data, _| old & data),
    ("or", |old, data, _| old | data),
    ("xor", |old, data, _| old ^ data),
    ("min smin umin", |old, data, _| old.min(data)),
    ("max smax umax", |old, data, _| old.max(data)),
    ("inc", |old, data, _| if old >= data { 0 } else { old + 1 }),
    ("dec", |old, data, _| if old == 0 || old > data { data } else { old - 1 }),
    ("swap wrxchg storexchg", |_, data, _| data),
    ("cmpswap cmpstore", |old, new, expected| if old == expected { new } else { old }),
    ("cmpst", |old, expected, new| if old == expected { new } else { old }),
];

#[derive(Clone, Copy)]
enum Effect {
    Load,
    Store,
    Atomic(Update),
}

/// The type of what is moved, in either processor's spelling.
fn element(word: &str) -> Option<Type> {
    let ty = Type::parse(match word {
        "byte" | "ubyte" => "u8",
        "sbyte" => "i8",
        "short" | "ushort" => "u16",
        "sshort" => "i16",
        "dword" => "u32",
        "dwordx2" | "x2" => "u64",
        "dwordx3" => "u96",
        "dwordx4" => "u128",
        "dwordx8" => "u256",
        "dwordx16" => "u512",
        _ => word,
    });
    ty.filter(|ty| ty.kind != Kind::Float)
}

struct Access {
    segment: Segment,
    effect: Effect,
    element: Type,
    /// For the `d16` forms, where in the register the value lies.
    half: Option<u32>,
    destination: Option<Registers>,
    address: Place,
    base: Place,
    data: Vec<Registers>,
    /// One for each element: `ds_read2` and its kin move two.
    offsets: Vec<i64>,
    queues: Vec<Queue>,
}

pub fn decode(statement: &Statement, processor: Processor) -> Result<Action> {
    statement.allow("offset offset0 offset1 glc slc dlc")?;
    let segment = match statement.unit {
        "global" => Segment::Global,
        "scratch" => Segment::Scratch,
        "flat" => Segment::Flat,
        _ => Segment::Lds,
    };
    let mut words = statement.name.trim_start_matches("atomic_").split('_');
    let verb = words.next().unwrap_or_default();
    let (mut stride, mut half, mut returns) = (None, None, statement.modifier("glc").is_some());
    let mut ty = Type::U32;
    for word in words {
        match word {
            "2addr" => stride = Some(1),
            "stride64" => stride = Some(64),
            "d16" => half = Some(0),
            "hi" => half = Some(16),
            "rtn" => returns = true,
            _ => ty = element(word).ok_or_else(unknown)?,
        }
    }
    match verb {
        "read2" | "write2" => stride = Some(1),
        "read2st64" | "write2st64" => stride = Some(64),
        "smin" | "smax" => ty.kind = Kind::Signed,
        _ => {}
    }
    let (effect, returns) = match verb {
        "load" | "read" | "read2" | "read2st64" => (Effect::Load, true),
        "store" | "write" | "write2" | "write2st64" => (Effect::Store, false),
        _ if stride.is_some() => return Err(unknown()),
        _ => (Effect::Atomic(ATOMICS.iter().find(|row| has_word(row.0, verb)).ok_or_else(unknown)?.1), returns),
    };

    let mut places = statement.operands.iter().map(|operand| operand.place);
    let destination = if returns { Some(places.next().ok_or_else(unknown)?.registers()?) } else { None };
    let address = places.next().ok_or_else(unknown)?;
    let base = if matches!(segment, Segment::Global | Segment::Scratch) { places.next_back() } else { None };
    let data = places.map(Place::registers).collect::<Result<_>>()?;
    let offset = |key| statement.number(key).unwrap_or(0);
    let offsets = match stride {
        Some(stride) => ["offset0", "offset1"].map(|key| offset(key) * stride * i64::from(ty.bits / 8)).into(),
        None => vec![offset("offset")],
    };
    let vector = if returns || processor == Processor::Gfx900 { Counter::Vm } else { Counter::Vs };
    let queues = match (segment, processor) {
        (Segment::Lds, _) => vec![Queue::InOrder(Counter::Lgkm)],
        (Segment::Flat, Processor::Gfx900) => vec![Queue::AnyOrder(vector), Queue::AnyOrder(Counter::Lgkm)],
        (Segment::Flat, Processor::Gfx1100) => vec![Queue::InOrder(vector), Queue::InOrder(Counter::Lgkm)],
        _ => vec![Queue::InOrder(vector)],
    };
    let base = base.unwrap_or(Place::Nothing);
    let access = Access { segment, effect, element: ty, half, destination, address, base, data, offsets, queues };
    action(move |wave, memory| access.run(wave, memory))
}

impl Access {
    fn locate(&self, wave: &Wave, lane: usize, sum: u64, offset: i64) -> Result<Location> {
        let (scratch, address) =
            (Space::Scratch(wave.number * wave.processor.lanes() + lane), sum.wrapping_add_signed(offset));
        // A flat access chooses its space before the offset is added.
        let (space, address) = match (self.segment, sum >> 32 << 32) {
            (Segment::Lds, _) | (Segment::Flat, LDS_APERTURE) => (Space::Lds, address & 0xffff_ffff),
            (Segment::Scratch, _) => (scratch, address),
            (Segment::Flat, SCRATCH_APERTURE) => (scratch, address - SCRATCH_APERTURE),
            _ => (Space::Global, address),
        };
        if space == scratch && wave.scratch_base != Some(wave.pair(FLAT_SCRATCH)) {
            return Err(Check::Setup.fault("scratch is not enabled, or FLAT_SCRATCH does not hold this wave's base"));
        }
        Ok(Location { space, address })
    }

    fn run(&self, wave: &mut Wave, memory: &mut Memory) -> Result<()> {
        let (addresses, base) = (wave.read_lanes(self.address, Type::U64)?, wave.read(self.base, Type::U64)?);
        self.data.iter().try_for_each(|data| wave.claim(*data))?;
        let ticket = match self.destination {
            Some(destination) => {
                wave.check_declared(destination)?;
                wave.counters.load(&self.queues, destination)?
            }
            None => wave.counters.issue(&self.queues),
        };
        let size = self.element.bits as usize / 8;
        let words = size.div_ceil(4);
        for lane in lanes_of(wave.exec()) {
            let registers = self.data.iter().flat_map(|data| data.range()).rev();
            let data = registers.fold(0u128, |data, register| data << 32 | u128::from(wave.vectors[register][lane]));
            for (index, &offset) in self.offsets.iter().enumerate() {
                let location = self.locate(wave, lane, addresses[lane].wrapping_add(base), offset)?;
                let mut bytes = [0; 16];
                if !matches!(self.effect, Effect::Store) {
                    memory.read(wave.number, location, &mut bytes[..size])?;
                }
                let old = u128::from_le_bytes(bytes);
                let new = match self.effect {
                    Effect::Load => None,
                    Effect::Store => Some(data >> (32 * words * index) >> self.half.unwrap_or(0)),
                    Effect::Atomic(_) if !location.address.is_multiple_of(size as u64) => {
                        return Err(Check::Alignment.fault(format!("an atomic at {:#x}", location.address)));
                    }
                    Effect::Atomic(update) => {
                        let value = |raw: u128| self.element.extend(raw as u64);
                        Some(update(value(old), value(data), value(data >> self.element.bits)) as u128)
                    }
                };
                if let Some(new) = new {
                    memory.write(location, &new.to_le_bytes()[..size])?;
                    let queue = self.visibility(location.space, wave.processor);
                    wave.stores.extend(queue.map(|queue| Store { location, size, ticket, queue }));
                }
                if let Some(destination) = self.destination {
                    self.deliver(&mut wave.vectors[destination.first + index * words..][..words], lane, old);
                }
            }
        }
        Ok(())
    }

    /// The queue to wait on before another wave of the group may read what was stored. The waves of a gfx900 group
    /// share a cache that takes their global accesses in order.
    fn visibility(&self, space: Space, processor: Processor) -> Option<Queue> {
        match (space, processor) {
            (Space::Lds, _) => self.queues.last().copied(),
            (Space::Global, Processor::Gfx1100) => self.queues.first().copied(),
            _ => None,
        }
    }

    fn deliver(&self, registers: &mut [[u32; 64]], lane: usize, value: u128) {
        let value = if self.element.bits < 32 { self.element.extend(value as u64) as u128 } else { value };
        for (index, register) in registers.iter_mut().enumerate() {
            let word = (value >> (32 * index)) as u32;
            register[lane] = self.half.map_or(word, |at| register[lane] & !(0xffff << at) | (word & 0xffff) << at);
        }
    }
}

pub fn decode_scalar_load(statement: &Statement) -> Result<Action> {
    statement.allow("offset glc dlc")?;
    let (destination, base) = (statement.place(0)?.registers()?, statement.place(1)?);
    let (offset, extra) = (statement.place(2)?, statement.number("offset").unwrap_or(0));
    action(move |wave, memory| {
        let address =
            wave.read(base, Type::U64)?.wrapping_add(wave.read(offset, Type::U64)?).wrapping_add_signed(extra);
        if address % 4 != 0 {
            return Err(Check::Alignment.fault(format!("a scalar load ignores the low bits of {address:#x}")));
        }
        wave.check_declared(destination)?;
        wave.counters.load(&[Queue::AnyOrder(Counter::Lgkm)], destination)?;
        for (index, register) in destination.range().enumerate() {
            let mut word = [0; 4];
            memory.read(wave.number, Location { space: Space::Global, address }.plus(4 * index), &mut word)?;
            wave.scalars[register] = u32::from_le_bytes(word);
        }
        Ok(())
    })
}
