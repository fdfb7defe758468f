//! Splits one line of disassembly into a name, operands and modifiers.

use std::fmt;
use std::ops::Range;

use super::{Check, Result, unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum File {
    Scalar,
    Vector,
}

/// A run of 32-bit registers. The named scalar registers are numbered after the general ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    pub file: File,
    pub first: usize,
    pub count: usize,
}

pub const VCC: usize = 106;
pub const FLAT_SCRATCH: usize = 108;
pub const M0: usize = 110;
pub const EXEC: usize = 112;
pub const SCALARS: usize = 114;
const NAMED: [(&str, usize); 3] = [("vcc", VCC), ("flat_scratch", FLAT_SCRATCH), ("exec", EXEC)];

impl Registers {
    pub const fn scalar(first: usize, count: usize) -> Self {
        Self { file: File::Scalar, first, count }
    }

    pub fn range(self) -> Range<usize> {
        self.first..self.first + self.count
    }

    fn parse(text: &str) -> Option<Self> {
        for (name, first) in NAMED {
            match text.strip_prefix(name) {
                Some("") => return Some(Self::scalar(first, 2)),
                Some("_lo") => return Some(Self::scalar(first, 1)),
                Some("_hi") => return Some(Self::scalar(first + 1, 1)),
                _ => {}
            }
        }
        let (file, numbers) = match text.split_at_checked(1)? {
            ("m", "0") => return Some(Self::scalar(M0, 1)),
            ("s", numbers) => (File::Scalar, numbers),
            ("v", numbers) => (File::Vector, numbers),
            _ => return None,
        };
        let (first, last) = between(numbers, "[", "]").map_or(Some((numbers, numbers)), |run| run.split_once(':'))?;
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        Some(Self { file, first, count: last + 1 - first })
    }
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let letter = if self.file == File::Scalar { 's' } else { 'v' };
        match NAMED.iter().find(|named| letter == 's' && named.1 == self.first & !1) {
            Some((name, _)) => f.write_str(name),
            None if letter == 's' && self.first == M0 => f.write_str("m0"),
            None if self.count == 1 => write!(f, "{letter}{}", self.first),
            None => write!(f, "{letter}[{}:{}]", self.first, self.first + self.count - 1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Registers(Registers),
    /// `null` or `off`: reads as zero, and drops what is written.
    Nothing,
    Scc,
    Integer(i64),
    /// An inline constant, whose bits depend on the width of the operand.
    Float(f64),
    /// 32 bits, whose extension depends on the type of the operand.
    Literal(u32),
}

impl Place {
    fn parse(text: &str) -> Option<Self> {
        let text = between(text, "lit(", ")").unwrap_or(text);
        Some(match text {
            "null" | "off" => Self::Nothing,
            "scc" | "src_scc" => Self::Scc,
            "src_shared_base" => Self::Integer(super::memory::LDS_APERTURE as i64),
            "src_private_base" => Self::Integer(super::memory::SCRATCH_APERTURE as i64),
            _ if text.starts_with("0.15915494") => Self::Float(f64::from_bits(0x3fc4_5f30_6dc9_c882)),
            _ if text.starts_with("0x") => Self::Literal(u32::from_str_radix(&text[2..], 16).ok()?),
            _ if text.starts_with("-0x") => Self::Integer(-i64::from_str_radix(&text[3..], 16).ok()?),
            _ if text.contains('.') => Self::Float(text.parse().ok()?),
            _ => return text.parse().ok().map(Self::Integer).or_else(|| Registers::parse(text).map(Self::Registers)),
        })
    }

    pub fn registers(self) -> Result<Registers> {
        match self {
            Self::Registers(registers) => Ok(registers),
            _ => Err(unknown()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub place: Place,
    pub negated: bool,
    pub absolute: bool,
    pub sign_extended: bool,
    /// The upper half of a register: `v1.h`.
    pub high: bool,
}

impl Operand {
    fn parse(text: &str) -> Option<Self> {
        if let Some(place) = Place::parse(text.strip_suffix(".l").unwrap_or(text)) {
            return Some(Self { place, negated: false, absolute: false, sign_extended: false, high: false });
        }
        if let Some(inner) = text.strip_prefix('-').or(between(text, "neg(", ")")) {
            Some(Self { negated: true, ..Self::parse(inner)? })
        } else if let Some(inner) = between(text, "|", "|") {
            Some(Self { absolute: true, ..Self::parse(inner)? })
        } else if let Some(inner) = between(text, "sext(", ")") {
            Some(Self { sign_extended: true, ..Self::parse(inner)? })
        } else {
            Some(Self { high: true, ..Self::parse(text.strip_suffix(".h")?)? })
        }
    }
}

pub fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}

pub struct Statement<'a> {
    pub text: &'a str,
    /// What comes before the first underscore: `v`, `s`, `global` and so on.
    pub unit: &'a str,
    /// The rest of the mnemonic, without the suffix that names its encoding.
    pub name: &'a str,
    pub operands: Vec<Operand>,
    /// `key`, `key:value` or `key(value)`.
    modifiers: Vec<(&'a str, &'a str)>,
}

impl<'a> Statement<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut words = text.split_whitespace().map(|word| word.trim_end_matches(','));
        let (unit, name) = words.next().and_then(|mnemonic| mnemonic.split_once('_')).unwrap_or_default();
        let name = ["_e32", "_e64", "_sdwa"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
        let mut statement = Self { text, unit, name, operands: Vec::new(), modifiers: Vec::new() };
        for word in words {
            match Operand::parse(word) {
                Some(operand) => statement.operands.push(operand),
                None => {
                    statement.modifiers.push(word.trim_end_matches(')').split_once([':', '(']).unwrap_or((word, "")))
                }
            }
        }
        statement
    }

    pub fn place(&self, index: usize) -> Result<Place> {
        self.operands.get(index).map(|operand| operand.place).ok_or_else(unknown)
    }

    /// An operand that is a field of the instruction.
    pub fn immediate(&self, index: usize) -> Result<i64> {
        match self.place(index)? {
            Place::Integer(value) => Ok(value),
            Place::Literal(value) => Ok(value.into()),
            _ => Err(unknown()),
        }
    }

    pub fn modifier(&self, key: &str) -> Option<&'a str> {
        self.modifiers.iter().find(|modifier| modifier.0 == key).map(|modifier| modifier.1)
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        match Place::parse(self.modifier(key)?)? {
            Place::Integer(value) => Some(value),
            Place::Literal(value) => Some(value.into()),
            _ => None,
        }
    }

    /// One element of a modifier such as `op_sel:[0,1]`.
    pub fn flag(&self, key: &str, index: usize) -> Option<bool> {
        Some(between(self.modifier(key)?, "[", "]")?.split(',').nth(index)? == "1")
    }

    /// Refuses any other modifier, and with it any operand that was not understood.
    pub fn allow(&self, keys: &str) -> Result<()> {
        match self.modifiers.iter().find(|modifier| !has_word(keys, modifier.0)) {
            Some((key, _)) => Err(Check::Unknown.fault(format!("`{key}` is not modelled"))),
            None => Ok(()),
        }
    }
}

pub fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|each| each == word)
}
