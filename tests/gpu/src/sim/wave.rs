//! The state of one wave, and checked access to its registers.

use super::counters::{Counters, Queue, Ticket};
use super::descriptor::Descriptor;
use super::memory::Location;
use super::number::{Kind, Type};
use super::syntax::{EXEC, FLAT_SCRATCH, File, Place, Registers, SCALARS, VCC};
use super::{Check, Processor, Result, float, unknown};

/// A value of up to 64 bits in each lane.
pub type Lanes = [u64; 64];

pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    (0..64 - mask.leading_zeros() as usize).filter(move |lane| mask >> lane & 1 == 1)
}

/// The MODE register.
#[derive(Clone, Copy)]
pub struct Mode(pub u32);

impl Mode {
    fn denormals(self, format: Type) -> u32 {
        self.0 >> if format.bits == 32 { 4 } else { 6 }
    }

    pub fn reads_denormals(self, format: Type) -> bool {
        self.denormals(format) & 1 != 0
    }

    pub fn writes_denormals(self, format: Type) -> bool {
        self.denormals(format) & 2 != 0
    }

    pub fn clamps_nan(self) -> bool {
        self.0 & 1 << 8 != 0
    }

    pub fn ieee(self) -> bool {
        self.0 & 1 << 9 != 0
    }

    pub fn check(self) -> Result<()> {
        if self.0 & 15 == 0 { Ok(()) } else { Err(Check::Unknown.fault("only rounding to nearest even is modelled")) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    AtBarrier,
    Ended,
}

/// A store that other waves cannot count on until its ticket retires.
pub struct Store {
    pub location: Location,
    pub size: usize,
    pub ticket: Ticket,
    pub queue: Queue,
}

pub struct Wave {
    pub processor: Processor,
    /// Its number within the work-group.
    pub number: usize,
    pub state: State,
    /// While an instruction runs, the address of the next.
    pub pc: u64,
    pub scalars: [u32; SCALARS],
    pub vectors: Vec<[u32; 64]>,
    pub scc: bool,
    pub mode: Mode,
    /// The operands that `s_set_gpr_idx_on` made relative: three sources and the destination.
    pub indexed: u8,
    pub counters: Counters,
    pub stores: Vec<Store>,
    /// What FLAT_SCRATCH must hold for scratch to be reached, if the descriptor enables scratch.
    pub scratch_base: Option<u64>,
    declared_scalars: Option<usize>,
    /// How many scalar registers were used from the bottom of the allocation, and how many named ones from its top.
    used_scalars: (usize, usize),
}

impl Wave {
    /// A wave whose registers hold junk.
    pub fn new(processor: Processor, descriptor: &Descriptor, number: usize, junk: &mut fastrand::Rng) -> Self {
        Self {
            processor,
            number,
            state: State::Running,
            pc: descriptor.entry,
            scalars: std::array::from_fn(|_| junk.u32(..)),
            vectors: (0..descriptor.vectors).map(|_| std::array::from_fn(|_| junk.u32(..))).collect(),
            scc: junk.bool(),
            mode: descriptor.mode,
            indexed: 0,
            counters: Counters::new(descriptor.vectors),
            stores: Vec::new(),
            scratch_base: None,
            declared_scalars: descriptor.scalars,
            used_scalars: (0, 0),
        }
    }

    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC) & u64::MAX >> (64 - self.processor.lanes())
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.scalars[EXEC..EXEC + 2].copy_from_slice(&[mask as u32, (mask >> 32) as u32]);
    }

    /// Checks that the registers are among those that the descriptor declares.
    pub fn check_declared(&mut self, registers: Registers) -> Result<()> {
        let end = registers.range().end;
        let (used, declared) = match registers.file {
            File::Vector => (end, self.vectors.len()),
            File::Scalar if end > SCALARS => (end, VCC),
            File::Scalar => {
                // On gfx900 the top of the allocation holds VCC, below it XNACK_MASK, and below that FLAT_SCRATCH.
                let (general, named) = &mut self.used_scalars;
                match registers.first & !1 {
                    ..VCC => *general = end.max(*general),
                    VCC => *named = 2.max(*named),
                    FLAT_SCRATCH => *named = 6,
                    _ => {}
                }
                (*general + *named, self.declared_scalars.unwrap_or(usize::MAX))
            }
        };
        if used > declared {
            let detail = format!("with {registers} the wave uses {used} registers of that kind, and has {declared}");
            return Err(Check::RegisterCount.fault(detail));
        }
        Ok(())
    }

    /// Checks that the registers may be read or written now.
    pub fn claim(&mut self, registers: Registers) -> Result<()> {
        self.check_declared(registers)?;
        self.counters.check(registers)
    }

    /// Reads an operand that is the same in all lanes.
    pub fn read(&mut self, place: Place, ty: Type) -> Result<u64> {
        Ok(match place {
            Place::Registers(registers) if registers.file == File::Scalar => {
                self.claim(registers)?;
                if registers.count == 1 { self.scalars[registers.first].into() } else { self.pair(registers.first) }
            }
            Place::Registers(_) => return Err(unknown()),
            Place::Nothing => 0,
            Place::Scc => self.scc.into(),
            Place::Integer(value) => value as u64,
            Place::Float(value) if ty.bits == 64 || ty == Type::F16 => float::narrow(value, ty),
            Place::Float(value) => float::narrow(value, Type::F32),
            Place::Literal(value) => match (ty.kind, ty.bits) {
                (Kind::Float, 64) => u64::from(value) << 32,
                (Kind::Signed, 64) => value as i32 as u64,
                _ => value.into(),
            },
        })
    }

    pub fn write(&mut self, place: Place, value: u64) -> Result<()> {
        if place != Place::Nothing {
            let registers = place.registers()?;
            self.claim(registers)?;
            registers.range().zip([value, value >> 32]).for_each(|(at, word)| self.scalars[at] = word as u32);
        }
        Ok(())
    }

    pub fn read_lanes(&mut self, place: Place, ty: Type) -> Result<Lanes> {
        let Place::Registers(registers @ Registers { file: File::Vector, .. }) = place else {
            return Ok([self.read(place, ty)?; 64]);
        };
        self.claim(registers)?;
        let mut values = [0; 64];
        for (register, shift) in self.vectors[registers.range()].iter().zip([0, 32]) {
            values.iter_mut().zip(register).for_each(|(value, word)| *value |= u64::from(*word) << shift);
        }
        Ok(values)
    }

    /// Writes the active lanes.
    pub fn write_lanes(&mut self, registers: Registers, values: &Lanes) -> Result<()> {
        self.claim(registers)?;
        let exec = self.exec();
        for (register, shift) in self.vectors[registers.range()].iter_mut().zip([0, 32]) {
            lanes_of(exec).for_each(|lane| register[lane] = (values[lane] >> shift) as u32);
        }
        Ok(())
    }
}
