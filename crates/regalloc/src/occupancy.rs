//! Bitmaps over positions.

use std::cell::Cell;
use std::ops::Range;

use crate::model::Segment;

/// From this many positions on, a search starts where the last one ended.
const LONG: u32 = 4096;

/// The words that a segment touches, each with the segment's bits in it.
#[inline(always)]
pub fn words(segment: Segment) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (segment.start as usize / 64, (segment.end as usize - 1) / 64);
    let (head, tail) = (u64::MAX << (segment.start % 64), u64::MAX >> (63 - (segment.end - 1) % 64));
    (first..last + 1).map(move |word| {
        (word, if word == first { head } else { u64::MAX } & if word == last { tail } else { u64::MAX })
    })
}

/// For each of some rows, the positions at which it is taken. The rows' words for one stretch of code lie together.
#[derive(Default)]
pub struct Occupancy {
    bits: Vec<u64>,
    rows: usize,
    /// For each row, the word at which it last refused a long segment. The next is likely to fail there too, and
    /// walking up to that word each time would be quadratic.
    obstacles: Vec<Cell<usize>>,
}

impl Occupancy {
    pub fn reset(&mut self, rows: usize, positions: usize) {
        self.rows = rows;
        self.obstacles.resize(rows, Cell::new(0));
        self.bits.clear();
        self.bits.resize(rows * positions.div_ceil(64), 0);
    }

    #[inline(always)]
    pub fn is_free(&self, rows: Range<usize>, segments: &[Segment]) -> bool {
        rows.into_iter().all(|row| {
            segments.iter().all(|&segment| match segment.end - segment.start {
                ..LONG => self.first_taken(row, segment).is_none(),
                _ => self.is_free_for_long(row, segment),
            })
        })
    }

    #[inline(always)]
    fn first_taken(&self, row: usize, segment: Segment) -> Option<usize> {
        words(segment).find(|&(word, bits)| self.bits[word * self.rows + row] & bits != 0).map(|(word, _)| word)
    }

    #[inline(never)]
    fn is_free_for_long(&self, row: usize, segment: Segment) -> bool {
        let (obstacle, whole_words) =
            (&self.obstacles[row], segment.start.div_ceil(64) as usize..segment.end as usize / 64);
        let is_blocked = whole_words.contains(&obstacle.get()) && self.column(obstacle.get())[row] != 0;
        !is_blocked && self.first_taken(row, segment).map(|word| obstacle.set(word)).is_none()
    }

    /// The word of every row for one stretch of code.
    #[inline(always)]
    pub fn column(&self, word: usize) -> &[u64] {
        &self.bits[word * self.rows..][..self.rows]
    }

    #[inline(always)]
    pub fn take(&mut self, rows: Range<usize>, segments: &[Segment]) {
        self.update(rows, segments, |word, bits| *word |= bits);
    }

    #[inline(always)]
    pub fn release(&mut self, rows: Range<usize>, segments: &[Segment]) {
        self.update(rows, segments, |word, bits| *word &= !bits);
    }

    #[inline(always)]
    fn update(&mut self, rows: Range<usize>, segments: &[Segment], change: impl Fn(&mut u64, u64)) {
        for row in rows {
            for &segment in segments {
                words(segment).for_each(|(word, bits)| change(&mut self.bits[word * self.rows + row], bits));
            }
        }
    }
}
