//! Global memory, and the LDS and scratch of the running work-group.

use std::collections::HashMap;

use super::{Check, Result};

/// Where LDS and scratch appear among flat addresses.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const SCRATCH_APERTURE: u64 = 2 << 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Global,
    Lds,
    /// That of the work-item with this number in its group.
    Scratch(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub space: Space,
    pub address: u64,
}

impl Location {
    pub fn plus(self, bytes: usize) -> Self {
        Self { address: self.address.wrapping_add(bytes as u64), ..self }
    }
}

#[derive(Clone)]
pub struct Region {
    pub start: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

#[derive(Default)]
pub struct Memory {
    pub regions: Vec<Region>,
    pub lds: Vec<u8>,
    pub scratch: Vec<Vec<u8>>,
    /// The bytes whose stores were in flight at the last barrier, each with the wave that stored it.
    pub unsettled: HashMap<Location, usize>,
}

impl Memory {
    /// The bytes at a location, and whether they may be written.
    fn find(&mut self, Location { space, address }: Location, size: usize) -> Result<(&mut [u8], bool)> {
        let (bytes, start, writable) = match space {
            Space::Lds => (&mut self.lds, 0, true),
            Space::Scratch(item) => (&mut self.scratch[item], 0, true),
            Space::Global => {
                let holds = |region: &&mut Region| address.wrapping_sub(region.start) < region.bytes.len() as u64;
                let outside = || Check::Bounds.fault(format!("global address {address:#x} is in no buffer"));
                let region = self.regions.iter_mut().find(holds).ok_or_else(outside)?;
                (&mut region.bytes, region.start, region.writable)
            }
        };
        let (offset, length) = ((address - start) as usize, bytes.len());
        let beyond = || format!("{size} bytes at offset {offset:#x} of {space:?} memory, which has {length:#x}");
        let found = bytes.get_mut(offset..offset.saturating_add(size)).ok_or_else(|| Check::Bounds.fault(beyond()))?;
        Ok((found, writable))
    }

    pub fn read(&mut self, wave: usize, location: Location, into: &mut [u8]) -> Result<()> {
        if !self.unsettled.is_empty() {
            let mut writers = (0..into.len()).filter_map(|byte| self.unsettled.get(&location.plus(byte)));
            if let Some(writer) = writers.find(|writer| **writer != wave) {
                return Err(Check::Wait.fault(format!("wave {writer} did not wait for its store before the barrier")));
            }
        }
        into.copy_from_slice(self.find(location, into.len())?.0);
        Ok(())
    }

    pub fn write(&mut self, location: Location, bytes: &[u8]) -> Result<()> {
        let (found, true) = self.find(location, bytes.len())? else {
            return Err(Check::Bounds.fault(format!("global address {:#x} is read-only", location.address)));
        };
        found.copy_from_slice(bytes);
        Ok(())
    }
}
