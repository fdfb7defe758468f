//! The kernel descriptor: what a kernel asks the hardware to allocate and to preload.

use super::object::field;
use super::wave::Mode;
use super::{Check, Processor, Result};

/// A value that can be preloaded into scalar registers.
#[derive(Clone, Copy, PartialEq)]
pub enum Preload {
    SegmentBuffer,
    DispatchPacket,
    Queue,
    Arguments,
    DispatchId,
    FlatScratch,
    ScratchSize,
    /// A user register that is counted but given no meaning.
    Padding,
    GroupId(usize),
    GroupInfo,
    WaveOffset,
}

impl Preload {
    pub fn registers(self) -> usize {
        match self {
            Self::SegmentBuffer => 4,
            Self::DispatchPacket | Self::Queue | Self::Arguments | Self::DispatchId | Self::FlatScratch => 2,
            _ => 1,
        }
    }
}

/// What a kernel gets beyond its fixed frame if it says that its stack is dynamic.
const DYNAMIC_STACK: usize = 4096;

pub struct Descriptor {
    pub entry: u64,
    pub lds_size: usize,
    pub scratch_size: usize,
    pub argument_size: usize,
    pub vectors: usize,
    /// A gfx1100 wave always has them all.
    pub scalars: Option<usize>,
    pub mode: Mode,
    pub scratch_enabled: bool,
    /// From `s0` upwards.
    pub preloads: Vec<Preload>,
    /// How many of the work-item's three ids are set.
    pub item_ids: usize,
}

impl Descriptor {
    pub fn parse(bytes: &[u8], address: u64, processor: Processor) -> Result<Self> {
        use Preload::*;
        let word = |at| field(bytes, at, 4).map(|word| word as usize);
        let (first, second, properties) = (word(48)?, word(52)?, word(56)?);
        let bit = |word: usize, index: usize| word >> index & 1 == 1;
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(Check::Setup.fault(rule)) };
        let (old, scratch_enabled) = (processor == Processor::Gfx900, bit(second, 0));
        let count = |preloads: &[Preload]| preloads.iter().map(|preload| preload.registers()).sum::<usize>();

        let user = [SegmentBuffer, DispatchPacket, Queue, Arguments, DispatchId, FlatScratch, ScratchSize];
        let mut preloads: Vec<_> = (0..user.len()).filter(|&at| bit(properties, at)).map(|at| user[at]).collect();
        let (enabled, declared) = (count(&preloads), second >> 1 & 31);
        require((enabled..=16).contains(&declared), "USER_SGPR_COUNT is below what is enabled, or above 16")?;
        preloads.extend((enabled..declared).map(|_| Padding));
        preloads.extend((0..3).filter(|axis| bit(second, 7 + axis)).map(GroupId));
        preloads.extend(bit(second, 10).then_some(GroupInfo));
        preloads.extend((old && scratch_enabled).then_some(WaveOffset));
        if !old {
            let manual = preloads.contains(&SegmentBuffer) || preloads.contains(&FlatScratch);
            require(!manual, "gfx1100 has neither a private segment buffer nor flat scratch init")?;
            // A hardware bug, which llc avoids by padding the user registers.
            require(count(&preloads) >= 16, "gfx1100 needs at least 16 user and system SGPRs to be enabled")?;
        }

        let descriptor = Self {
            entry: address.wrapping_add(field(bytes, 16, 8)?),
            lds_size: word(0)?,
            scratch_size: word(4)? + if bit(properties, 11) { DYNAMIC_STACK } else { 0 },
            argument_size: word(8)?,
            vectors: ((first & 63) + 1) * if old { 4 } else { 8 },
            scalars: old.then_some(((first >> 6 & 15) + 1) * 8),
            mode: Mode((first >> 12 & 0xff) as u32 | u32::from(bit(first, 21)) << 8 | u32::from(bit(first, 23)) << 9),
            scratch_enabled,
            preloads,
            item_ids: (second >> 11 & 3).min(2) + 1,
        };
        require(bit(properties, 10) != old, "the wave size must be 64 on gfx900 and 32 on gfx1100")?;
        require(address.is_multiple_of(64), "the descriptor must be aligned to 64 bytes")?;
        require(descriptor.entry.is_multiple_of(256), "the entry point must be aligned to 256 bytes")?;
        require(descriptor.lds_size <= 1 << 16, "a work-group has at most 64 KiB of LDS")?;
        require(descriptor.scratch_size <= 1 << 18, "a work-item has at most 256 KiB of scratch")?;
        descriptor.mode.check()?;
        Ok(descriptor)
    }
}
