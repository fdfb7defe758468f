//! The types that mnemonics name, and the values that an operation computes with.
//!
//! Every integer is widened to `i128` and every float to `f64`, so one formula serves all widths, and a carry, an
//! overflow or a saturation can be read from the exact result.

use super::float;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

impl Type {
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: Kind::Unsigned, bits: 64 };
    pub const F16: Self = Self { kind: Kind::Float, bits: 16 };
    pub const F32: Self = Self { kind: Kind::Float, bits: 32 };

    pub fn parse(word: &str) -> Option<Self> {
        let (letter, bits) = word.split_at_checked(1)?;
        let kind = match letter {
            "b" | "u" => Kind::Unsigned,
            "i" => Kind::Signed,
            "f" => Kind::Float,
            _ => return None,
        };
        Some(Self { kind, bits: bits.parse().ok()? })
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub fn extend(self, raw: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.kind == Kind::Signed { ((raw << spare) as i64 >> spare).into() } else { (raw & self.mask()).into() }
    }

    pub fn saturate(self, value: i128) -> i128 {
        let least = if self.kind == Kind::Signed { -i128::from(self.sign()) } else { 0 };
        value.clamp(least, least + i128::from(self.mask()))
    }
}

/// A mnemonic such as `mad_u64_u32`, taken apart. With one type, it is that of both the result and the sources.
pub struct Mnemonic<'a> {
    pub stem: &'a str,
    pub result: Type,
    pub source: Type,
}

impl<'a> Mnemonic<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let split = |name: &'a str| name.rsplit_once('_').and_then(|(stem, last)| Some((stem, Type::parse(last)?)));
        let (stem, source) = split(name)?;
        let (stem, result) = split(stem).unwrap_or((stem, source));
        Some(Self { stem, result, source })
    }

    /// The types of the sources. A signature has a letter for each: `s` is the source type, `r` that of the result, and
    /// `u` and `i` are a count or an exponent, which stays 32 bits wide in a 64-bit operation.
    pub fn types(&self, signature: &str) -> [Type; 3] {
        let bits = self.source.bits.min(32);
        std::array::from_fn(|index| match signature.as_bytes().get(index) {
            Some(b'r') => self.result,
            Some(b'u') => Type { kind: Kind::Unsigned, bits },
            Some(b'i') => Type { kind: Kind::Signed, bits },
            _ => self.source,
        })
    }
}

/// The sources of an operation in one lane: `a`, `b` and `c` as integers, or `x`, `y` and `z` as floats.
pub struct Inputs {
    pub raw: [u64; 3],
    pub types: [Type; 3],
    /// SCC, or this lane's bit of a mask.
    pub flag: bool,
    pub lane: usize,
    pub ieee: bool,
}

impl Inputs {
    pub fn a(&self) -> i128 {
        self.types[0].extend(self.raw[0])
    }

    pub fn b(&self) -> i128 {
        self.types[1].extend(self.raw[1])
    }

    pub fn c(&self) -> i128 {
        self.types[2].extend(self.raw[2])
    }

    pub fn x(&self) -> f64 {
        float::widen(self.raw[0], self.types[0])
    }

    pub fn y(&self) -> f64 {
        float::widen(self.raw[1], self.types[1])
    }

    pub fn z(&self) -> f64 {
        float::widen(self.raw[2], self.types[2])
    }

    pub fn carry(&self) -> i128 {
        self.flag.into()
    }

    pub fn bits(&self) -> u32 {
        self.types[0].bits
    }

    /// A shift amount or a bit number, of which the hardware reads only the low bits.
    pub fn amount(&self, index: usize) -> u32 {
        self.raw[index] as u32 & (self.bits() - 1)
    }

    /// A field of the first source, extended as its type says.
    pub fn field(&self, offset: u32, width: u32) -> i128 {
        if width == 0 { 0 } else { Type { bits: width.min(64), ..self.types[0] }.extend((self.a() >> offset) as u64) }
    }

    pub fn reversed(&self) -> i128 {
        (self.raw[0].reverse_bits() >> (64 - self.bits())).into()
    }

    /// How many bits at the top are zeros or, in a signed type, copies of the sign; -1 if all are.
    pub fn leading(&self) -> i128 {
        let value = if self.a() < 0 { !self.a() } else { self.a() };
        if value == 0 { -1 } else { (value.leading_zeros() + self.bits() - 128).into() }
    }

    /// Whether the first two sources stand in a relation that a compare's mnemonic names.
    pub fn relation(&self, relation: Relation) -> bool {
        let order = match self.types[0].kind {
            Kind::Float => self.x().partial_cmp(&self.y()),
            _ => Some(self.a().cmp(&self.b())),
        };
        relation.0 >> order.map_or(3, |order| order as i8 + 1) & 1 == 1
    }
}

/// A set of outcomes, a bit each for less, equal, greater and unordered.
#[derive(Clone, Copy)]
pub struct Relation(u8);

impl Relation {
    pub fn parse(word: &str) -> Option<Self> {
        let sets = "f lt eq le gt lg ge o u nge nlg ngt nle neq nlt t";
        let word = match word {
            "ne" => "lg",
            "tru" => "t",
            _ => word,
        };
        sets.split(' ').position(|each| each == word).map(|set| Self(set as u8))
    }
}

pub fn ones(count: u32) -> i128 {
    (1 << count) - 1
}

/// The number of the lowest set bit, or -1.
pub fn lowest(value: i128) -> i128 {
    if value == 0 { -1 } else { value.trailing_zeros().into() }
}
