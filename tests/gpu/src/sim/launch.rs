//! Runs a grid: lays out memory as a runtime would, starts the waves of each work-group, and steps them.

use super::descriptor::{Descriptor, Preload};
use super::memory::{LDS_APERTURE, Memory, Region, SCRATCH_APERTURE};
use super::object::{CodeObject, LOAD_ADDRESS};
use super::syntax::FLAT_SCRATCH;
use super::wave::{State, Wave};
use super::{Check, Processor, Result};

// The buffers straddle multiples of 4 GiB, so that an address which loses its carry faults.
const OUTPUT: u64 = 0x7f20_0000_0000 - 0x200;
const INPUT: u64 = 0x7f30_0000_0000 - 0x200;
const ARGUMENTS: u64 = 0x7f40_0000_1000;
const PACKET: u64 = 0x7f50_0000_1000;
const SCRATCH: u64 = 0x7f60_0000_0000 - 0x100;

/// One call of a kernel `k(out, in, n, a)`.
#[derive(Clone)]
pub struct Launch {
    pub kernel: String,
    pub group_size: [u32; 3],
    pub groups: [u32; 3],
    /// `out` is as long, and starts as zeros.
    pub input: Vec<u32>,
    pub n: u32,
    pub a: u32,
    /// How many instructions one wave may run.
    pub step_limit: u64,
}

/// The ids of the element with this number, x running fastest.
fn coordinates(number: u32, size: [u32; 3]) -> [u32; 3] {
    [number % size[0], number / size[0] % size[1], number / size[0] / size[1]]
}

fn put(bytes: &mut [u8], at: usize, size: usize, value: impl Into<u64>) {
    bytes[at..at + size].copy_from_slice(&value.into().to_le_bytes()[..size]);
}

impl Launch {
    /// Gives what `out` holds at the end.
    pub fn run(&self, object: &CodeObject) -> Result<Vec<u32>> {
        let descriptor = object.descriptor(&self.kernel)?;
        let input: Vec<u8> = self.input.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut memory = Memory::default();
        memory.regions.push(Region { start: OUTPUT, bytes: vec![0; input.len()], writable: true });
        let constant = [(INPUT, input), (ARGUMENTS, self.arguments(&descriptor)), (PACKET, self.packet(&descriptor))];
        memory.regions.extend(constant.map(|(start, bytes)| Region { start, bytes, writable: false }));
        memory.regions.extend(object.segments.iter().cloned());
        for group in 0..self.groups.iter().product() {
            self.run_group(object, &descriptor, group, &mut memory)?;
        }
        Ok(memory.regions[0].bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect())
    }

    fn dimensions(&self) -> u32 {
        (1..3).rfind(|&axis| self.groups[axis] * self.group_size[axis] > 1).map_or(1, |axis| axis as u32 + 1)
    }

    /// The explicit arguments, then the hidden ones of code objects v5 and v6, as far as the descriptor asks for them.
    fn arguments(&self, descriptor: &Descriptor) -> Vec<u8> {
        let mut bytes = vec![0; 24 + 256];
        put(&mut bytes, 0, 8, OUTPUT);
        put(&mut bytes, 8, 8, INPUT);
        put(&mut bytes, 16, 4, self.n);
        put(&mut bytes, 20, 4, self.a);
        let hidden = &mut bytes[24..];
        for axis in 0..3 {
            put(hidden, 4 * axis, 4, self.groups[axis]);
            put(hidden, 12 + 2 * axis, 2, self.group_size[axis]);
        }
        put(hidden, 64, 2, self.dimensions());
        put(hidden, 192, 4, SCRATCH_APERTURE >> 32);
        put(hidden, 196, 4, LDS_APERTURE >> 32);
        bytes.truncate(descriptor.argument_size);
        bytes.resize(bytes.len().next_multiple_of(16), 0xa5);
        bytes
    }

    fn packet(&self, descriptor: &Descriptor) -> Vec<u8> {
        let mut bytes = vec![0; 64];
        put(&mut bytes, 2, 2, self.dimensions());
        for axis in 0..3 {
            put(&mut bytes, 4 + 2 * axis, 2, self.group_size[axis]);
            put(&mut bytes, 12 + 4 * axis, 4, self.group_size[axis] * self.groups[axis]);
        }
        put(&mut bytes, 24, 4, descriptor.scratch_size as u64);
        put(&mut bytes, 28, 4, descriptor.lds_size as u64);
        put(&mut bytes, 40, 8, ARGUMENTS);
        bytes
    }

    fn run_group(&self, object: &CodeObject, descriptor: &Descriptor, group: u32, memory: &mut Memory) -> Result<()> {
        let mut junk = fastrand::Rng::with_seed(group.into());
        let (items, lanes) = (self.group_size.iter().product::<u32>() as usize, object.processor.lanes());
        let mut waves = Vec::new();
        for number in 0..items.div_ceil(lanes) {
            let mut wave = Wave::new(object.processor, descriptor, number, &mut junk);
            wave.set_exec(u64::MAX >> (64 - lanes.min(items - number * lanes)));
            self.preload_scalars(&mut wave, descriptor, group);
            self.preload_item_ids(&mut wave, descriptor);
            waves.push((wave, self.step_limit));
        }
        let mut filled = |size| {
            let mut bytes = vec![0; size];
            junk.fill(&mut bytes);
            bytes
        };
        memory.lds = filled(descriptor.lds_size);
        memory.scratch = (0..waves.len() * lanes).map(|_| filled(descriptor.scratch_size)).collect();
        memory.unsettled.clear();
        // Each wave runs as far ahead as it can, and groups differ in which goes first: a missing barrier shows.
        if group % 2 == 1 {
            waves.reverse();
        }
        while !waves.is_empty() {
            waves.iter_mut().try_for_each(|(wave, steps)| run_to_barrier(object, wave, memory, steps))?;
            waves.retain(|(wave, _)| wave.state != State::Ended);
            memory.unsettled.clear();
            for (wave, _) in &mut waves {
                wave.state = State::Running;
                wave.stores.retain(|store| wave.counters.in_flight(store.ticket, store.queue));
                let bytes = wave.stores.iter().flat_map(|store| (0..store.size).map(|byte| store.location.plus(byte)));
                memory.unsettled.extend(bytes.map(|location| (location, wave.number)));
            }
        }
        Ok(())
    }

    fn preload_scalars(&self, wave: &mut Wave, descriptor: &Descriptor, group: u32) {
        let lanes = wave.processor.lanes();
        let wave_offset = ((wave.number + 1) * lanes * descriptor.scratch_size.max(4)) as u64;
        wave.scratch_base = descriptor.scratch_enabled.then_some(SCRATCH + wave_offset);
        let waves = self.group_size.iter().product::<u32>().div_ceil(lanes as u32);
        let mut set = |first: usize, count: usize, value: u64| {
            (first..first + count).zip([value, value >> 32]).for_each(|(at, word)| wave.scalars[at] = word as u32);
        };
        if wave.processor == Processor::Gfx1100 {
            set(FLAT_SCRATCH, 2, SCRATCH + wave_offset);
        }
        let mut next = 0;
        for preload in &descriptor.preloads {
            let value = match *preload {
                Preload::SegmentBuffer | Preload::Queue | Preload::Padding => None,
                Preload::DispatchPacket => Some(PACKET),
                Preload::Arguments => Some(ARGUMENTS),
                Preload::DispatchId => Some(0),
                Preload::FlatScratch => Some(SCRATCH),
                Preload::ScratchSize => Some(descriptor.scratch_size as u64),
                Preload::GroupId(axis) => Some(coordinates(group, self.groups)[axis].into()),
                Preload::GroupInfo => Some(u64::from(wave.number == 0) << 31 | u64::from(waves)),
                Preload::WaveOffset => Some(wave_offset),
            };
            value.into_iter().for_each(|value| set(next, preload.registers(), value));
            next += preload.registers();
        }
    }

    fn preload_item_ids(&self, wave: &mut Wave, descriptor: &Descriptor) {
        for lane in super::wave::lanes_of(wave.exec()) {
            let ids = coordinates((wave.number * wave.processor.lanes() + lane) as u32, self.group_size);
            let ids = ids.into_iter().enumerate().take(descriptor.item_ids);
            match wave.processor {
                Processor::Gfx900 => ids.for_each(|(axis, id)| wave.vectors[axis][lane] = id),
                Processor::Gfx1100 => wave.vectors[0][lane] = ids.map(|(axis, id)| id << (10 * axis)).sum(),
            }
        }
    }
}

fn run_to_barrier(object: &CodeObject, wave: &mut Wave, memory: &mut Memory, steps: &mut u64) -> Result<()> {
    let mut last = None;
    let mut run = || {
        while wave.state == State::Running {
            let address = wave.pc.wrapping_sub(LOAD_ADDRESS);
            let lost = || Check::Unknown.fault(format!("control goes to {address:#x}, where no instruction starts"));
            let line = object.lines.get(&address).ok_or_else(lost)?;
            last = Some((address, line));
            *steps = steps.checked_sub(1).ok_or_else(|| Check::StepLimit.fault("the wave reached the step limit"))?;
            wave.pc += line.size;
            line.action(object.processor)?(wave, memory)?;
        }
        Ok(())
    };
    let outcome: Result<()> = run();
    outcome.map_err(|mut fault| {
        fault.instruction = last.map(|(address, line)| (address, line.text.clone()));
        fault
    })
}
