//! A wave-level simulator of gfx900 and gfx1100.
//!
//! It reads instructions from the text of `llvm-objdump`, so it shares no encoding with a compiler. Each is decoded into
//! a closure when it is first reached. An instruction takes effect at once; what the hardware would do later, such as
//! delivering a load, is tracked on the side, and code that could tell the difference faults.

mod access;
mod control;
mod counters;
mod descriptor;
mod float;
mod launch;
mod memory;
mod number;
mod object;
mod operations;
mod scalar;
mod syntax;
mod vector;
mod wave;

use std::fmt;

pub use launch::Launch;
pub use object::CodeObject;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    Gfx900,
    Gfx1100,
}

impl Processor {
    pub const ALL: [Self; 2] = [Self::Gfx900, Self::Gfx1100];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx900 => "gfx900",
            Self::Gfx1100 => "gfx1100",
        }
    }

    fn lanes(self) -> usize {
        match self {
            Self::Gfx900 => 64,
            Self::Gfx1100 => 32,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The checks that the simulator makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// A register or a stored value was used before its `s_waitcnt`.
    Wait,
    RegisterCount,
    Bounds,
    Alignment,
    /// An instruction, an operand or a mode that is not modelled, or a jump to where no instruction starts.
    Unknown,
    Trap,
    StepLimit,
    /// The code object, its descriptor or the set-up of scratch is wrong.
    Setup,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub check: Check,
    pub detail: String,
    /// The address, as `llvm-objdump` shows it, and the text of the instruction.
    pub instruction: Option<(u64, String)>,
}

impl Check {
    fn fault(self, detail: impl Into<String>) -> Box<Fault> {
        Box::new(Fault { check: self, detail: detail.into(), instruction: None })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((address, text)) = &self.instruction {
            write!(f, "at {address:#x} `{text}`: ")?;
        }
        f.write_str(&self.detail)
    }
}

pub type Result<T> = std::result::Result<T, Box<Fault>>;

/// A decoded instruction.
type Action = Box<dyn Fn(&mut wave::Wave, &mut memory::Memory) -> Result<()>>;

fn action(run: impl Fn(&mut wave::Wave, &mut memory::Memory) -> Result<()> + 'static) -> Result<Action> {
    Ok(Box::new(run))
}

fn unknown() -> Box<Fault> {
    Check::Unknown.fault("unknown instruction")
}

fn decode(text: &str, processor: Processor) -> Result<Action> {
    if let Some((first, second)) = text.split_once(" :: ") {
        return vector::decode_pair(&syntax::Statement::parse(first), &syntax::Statement::parse(second), processor);
    }
    let statement = syntax::Statement::parse(text);
    match statement.unit {
        "v" => vector::decode(&statement, processor),
        "s" if statement.name.starts_with("load_") => access::decode_scalar_load(&statement),
        "s" => control::decode(&statement, processor).unwrap_or_else(|| scalar::decode(&statement)),
        "global" | "scratch" | "flat" | "ds" => access::decode(&statement, processor),
        // Memory is coherent here, so there is no cache to invalidate.
        "buffer" if matches!(statement.name, "gl0_inv" | "gl1_inv" | "wbinvl1" | "wbinvl1_vol") => {
            action(|_, _| Ok(()))
        }
        _ => Err(unknown()),
    }
}
