//! Register units: the smallest pieces of register storage that the compiler tells apart.
//!
//! Two registers overlap exactly when they share a unit, which covers `w0` in `x0`, the halves of a vector register,
//! and register tuples alike.

use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

/// A run of consecutive units. A register is one such run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units {
    pub first: u16,
    pub count: u16,
}

impl Units {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.first < other.first + other.count && other.first < self.first + self.count
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.first <= other.first && other.first + other.count <= self.first + self.count
    }

    /// The run as bits of a word of a [`UnitSet`]. Targets number their units so that no register straddles words.
    #[inline]
    fn word_and_bits(self) -> (usize, u64) {
        (self.first as usize / 64, ((1 << self.count) - 1) << (self.first % 64))
    }
}

const WORDS: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnitSet([u64; WORDS]);

impl UnitSet {
    pub const CAPACITY: usize = 64 * WORDS;
    pub const EMPTY: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u64::MAX; WORDS]);

    #[inline]
    pub fn insert(&mut self, units: Units) {
        let (word, bits) = units.word_and_bits();
        self.0[word] |= bits;
    }

    #[inline]
    pub fn insert_if(&mut self, units: Units, condition: bool) {
        let (word, bits) = units.word_and_bits();
        self.0[word] |= bits & u64::from(condition).wrapping_neg();
    }

    /// Inserts those of `units` that are in `filter`.
    #[inline]
    pub fn insert_those_in(&mut self, units: Units, filter: &Self) {
        let (word, bits) = units.word_and_bits();
        self.0[word] |= bits & filter.0[word];
    }

    #[inline]
    pub fn remove(&mut self, units: Units) {
        let (word, bits) = units.word_and_bits();
        self.0[word] &= !bits;
    }

    #[inline]
    pub fn overlaps(&self, units: Units) -> bool {
        let (word, bits) = units.word_and_bits();
        self.0[word] & bits != 0
    }

    #[inline]
    pub fn contains(&self, units: Units) -> bool {
        let (word, bits) = units.word_and_bits();
        self.0[word] & bits == bits
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + use<> {
        let (mut words, mut index) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(index)? == 0 {
                index += 1;
            }
            let bit = words[index].trailing_zeros() as usize;
            words[index] &= words[index] - 1;
            Some(64 * index + bit)
        })
    }

    /// Both units of each aligned pair that the set has one of.
    #[inline]
    pub(super) fn fill_pairs(self) -> Self {
        Self(self.0.map(|word| ((word | word >> 1) & 0x5555_5555_5555_5555) * 3))
    }

    #[inline]
    fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|word| combine(self.0[word], other.0[word])))
    }
}

impl FromIterator<Units> for UnitSet {
    fn from_iter<I: IntoIterator<Item = Units>>(runs: I) -> Self {
        let mut set = Self::EMPTY;
        runs.into_iter().for_each(|units| set.insert(units));
        set
    }
}

impl BitOr for UnitSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.zip(other, |a, b| a | b)
    }
}

impl BitOrAssign for UnitSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl BitAnd for UnitSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.zip(other, |a, b| a & b)
    }
}

impl Sub for UnitSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a & !b)
    }
}
