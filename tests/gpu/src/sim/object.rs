//! Loads a linked code object: its segments, relocations, symbols and disassembly.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::descriptor::Descriptor;
use super::memory::Region;
use super::{Action, Check, Processor, Result};

/// Just below a multiple of 4 GiB, so that an address which loses its carry is likely to be noticed.
pub const LOAD_ADDRESS: u64 = 0x7f10_0000_0000 - 0x2000;

const PT_LOAD: u64 = 1;
const SHT_RELA: u64 = 4;
const SHT_DYNSYM: u64 = 11;
const R_AMDGPU_ABS64: u64 = 3;
const R_AMDGPU_RELATIVE64: u64 = 13;

pub struct Line {
    pub text: String,
    pub size: u64,
    action: OnceCell<Action>,
}

impl Line {
    pub(super) fn action(&self, processor: Processor) -> Result<&Action> {
        if let Some(action) = self.action.get() {
            return Ok(action);
        }
        let action = super::decode(&self.text, processor)?;
        Ok(self.action.get_or_init(|| action))
    }
}

pub struct CodeObject {
    pub(super) processor: Processor,
    pub(super) segments: Vec<Region>,
    /// By their address in the file.
    pub(super) lines: HashMap<u64, Line>,
    symbols: HashMap<String, u64>,
}

fn slice(bytes: &[u8], at: u64, size: u64) -> Result<&[u8]> {
    let found = bytes.get(at as usize..at.saturating_add(size) as usize);
    found.ok_or_else(|| Check::Setup.fault("the code object is cut short"))
}

/// A little-endian field.
pub fn field(bytes: &[u8], at: u64, size: u64) -> Result<u64> {
    Ok(slice(bytes, at, size)?.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte)))
}

impl CodeObject {
    /// Takes the output of `ld.lld -shared`, and what `llvm-objdump -d` prints for it.
    pub fn load(elf: &[u8], disassembly: &str) -> Result<Self> {
        let processor = match field(elf, 48, 1)? {
            0x2c => Processor::Gfx900,
            0x41 => Processor::Gfx1100,
            other => return Err(Check::Setup.fault(format!("the ELF header names the unknown processor {other:#x}"))),
        };
        let lines = disassembly.lines().filter_map(parse_line).collect();
        let mut object = Self { processor, segments: Vec::new(), lines, symbols: HashMap::new() };
        for header in slice(elf, field(elf, 32, 8)?, 56 * field(elf, 56, 2)?)?.chunks(56) {
            if field(header, 0, 4)? == PT_LOAD {
                let (start, writable) = (LOAD_ADDRESS + field(header, 16, 8)?, field(header, 4, 4)? & 2 != 0);
                let mut bytes = slice(elf, field(header, 8, 8)?, field(header, 32, 8)?)?.to_vec();
                // A load may be widened as far as its alignment allows.
                bytes.resize(((start + field(header, 40, 8)?).next_multiple_of(16) - start) as usize, 0);
                object.segments.push(Region { start, bytes, writable });
            }
        }
        let sections = slice(elf, field(elf, 40, 8)?, 64 * field(elf, 60, 2)?)?;
        let contents = |header: &[u8]| slice(elf, field(header, 24, 8)?, field(header, 32, 8)?);
        for header in sections.chunks(64) {
            let linked = || contents(slice(sections, 64 * field(header, 40, 4)?, 64)?);
            match field(header, 4, 4)? {
                SHT_DYNSYM => object.read_symbols(contents(header)?, linked()?)?,
                SHT_RELA => object.relocate(contents(header)?, linked()?)?,
                _ => {}
            }
        }
        Ok(object)
    }

    pub fn processor(&self) -> Processor {
        self.processor
    }

    fn read_symbols(&mut self, symbols: &[u8], names: &[u8]) -> Result<()> {
        for symbol in symbols.chunks(24) {
            let name = names.iter().skip(field(symbol, 0, 4)? as usize).take_while(|byte| **byte != 0);
            self.symbols.insert(name.map(|byte| char::from(*byte)).collect(), LOAD_ADDRESS + field(symbol, 8, 8)?);
        }
        Ok(())
    }

    fn relocate(&mut self, relocations: &[u8], symbols: &[u8]) -> Result<()> {
        for entry in relocations.chunks(24) {
            let symbol = slice(symbols, 24 * field(entry, 12, 4)?, 24)?;
            let target = match field(entry, 8, 4)? {
                R_AMDGPU_RELATIVE64 => 0,
                R_AMDGPU_ABS64 if field(symbol, 6, 2)? != 0 => field(symbol, 8, 8)?,
                kind => return Err(Check::Setup.fault(format!("a relocation of type {kind} cannot be resolved"))),
            };
            let value = (LOAD_ADDRESS + target).wrapping_add(field(entry, 16, 8)?);
            let (segment, range) = self.find(LOAD_ADDRESS + field(entry, 0, 8)?, 8)?;
            self.segments[segment].bytes[range].copy_from_slice(&value.to_le_bytes());
        }
        Ok(())
    }

    fn find(&self, address: u64, size: usize) -> Result<(usize, std::ops::Range<usize>)> {
        let found = self.segments.iter().enumerate().find_map(|(index, segment)| {
            let offset = address.checked_sub(segment.start)? as usize;
            (offset + size <= segment.bytes.len()).then_some((index, offset..offset + size))
        });
        found.ok_or_else(|| Check::Setup.fault(format!("{:#x} is in no segment", address - LOAD_ADDRESS)))
    }

    pub(super) fn descriptor(&self, kernel: &str) -> Result<Descriptor> {
        let symbol = format!("{kernel}.kd");
        let address = *self.symbols.get(&symbol).ok_or_else(|| Check::Setup.fault(format!("no symbol {symbol}")))?;
        let (segment, range) = self.find(address, 64)?;
        Descriptor::parse(&self.segments[segment].bytes[range], address, self.processor)
    }
}

/// A line is the instruction, then a comment with its address and its words.
fn parse_line(line: &str) -> Option<(u64, Line)> {
    let (text, comment) = line.strip_prefix('\t')?.split_once("// ")?;
    let (address, words) = comment.split_once(": ")?;
    let words = words.split(' ').take_while(|word| u32::from_str_radix(word, 16).is_ok()).count();
    let line = Line { text: text.trim().to_owned(), size: 4 * words as u64, action: OnceCell::new() };
    Some((u64::from_str_radix(address, 16).ok()?, line))
}
