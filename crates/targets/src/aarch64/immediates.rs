//! The numbers that fit in instructions, in the forms in which MIR keeps them.

use minillc_ir::zero_extend;
use smallvec::SmallVec;

/// Whether an addition can take `value`: twelve bits, perhaps shifted left by twelve.
#[inline]
pub fn is_arithmetic(value: i64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

#[inline]
pub fn arithmetic_shift(value: i64) -> i64 {
    if value > 0xfff { 12 } else { 0 }
}

#[inline]
pub fn arithmetic_bits(value: i64) -> i64 {
    value >> arithmetic_shift(value)
}

/// The `N:immr:imms` of a logical instruction's mask: a rotated run of ones, repeated to fill the register.
pub fn logical(value: i64, bits: i64) -> Option<i64> {
    let value = if bits == 32 { zero_extend(value, 32) * 0x1_0000_0001 } else { value as u64 };
    if value == 0 || value == u64::MAX {
        return None;
    }
    let size = [2, 4, 8, 16, 32].into_iter().find(|&size| value.rotate_left(size) == value).unwrap_or(64);
    // Clearing the trailing ones finds the start of a run that does not wrap around.
    let start = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let run = value.rotate_right(start);
    let ones = run.trailing_ones();
    (zero_extend(run as i64, size) == zero_extend(-1, ones)).then(|| {
        i64::from(size == 64) << 12
            | i64::from(start.wrapping_neg() % size) << 6
            | i64::from(!(2 * size - 1) & 0x3f | (ones - 1))
    })
}

/// The mask that [`logical`] encodes.
pub fn logical_mask(encoded: i64, bits: i64) -> Option<u64> {
    let size = 1 << ((encoded >> 6 & 0x40) | (!encoded & 0x3f)).checked_ilog2().filter(|&log| log > 0)?;
    let (ones, rotation) = ((encoded as u32 & (size - 1)) + 1, (encoded >> 6 & 0x3f) as u32);
    let repeated = (0..64).step_by(size as usize).fold(0, |mask, at| mask | zero_extend(-1, ones) << at);
    (ones < size && rotation < size && i64::from(size) <= bits)
        .then(|| zero_extend(repeated.rotate_right(rotation) as i64, bits as u32))
}

/// One instruction of those that build a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveStep {
    /// Sixteen bits at a shift, among zeros.
    Zeros(i64, i64),
    /// The complement of that.
    Ones(i64, i64),
    Mask(i64),
    /// Replaces sixteen bits.
    Keep(i64, i64),
}

/// The fewest instructions that build `value`.
pub fn move_steps(value: i64, bits: i64) -> SmallVec<[MoveStep; 4]> {
    let shifts = || (0..bits).step_by(16);
    let differing = |start: i64| shifts().filter(move |shift| (value ^ start) >> shift & 0xffff != 0);
    let filler = if differing(-1).count() < differing(0).count() { -1 } else { 0 };
    let (shift, length) = (differing(filler).next().unwrap_or(0), differing(filler).count());
    let (chunk, lane) = ((value ^ filler) >> shift & 0xffff, 0xffff << shift);
    let mut best = (
        if filler == 0 { MoveStep::Zeros(chunk, shift) } else { MoveStep::Ones(chunk, shift) },
        value & lane | filler & !lane,
    );
    if length > 1 {
        // A mask may be the value, or all but one chunk of it.
        let chunks = shifts().map(|from| value >> from & 0xffff).chain([0, 0xffff]);
        let near = shifts()
            .filter(|_| length > 2)
            .flat_map(|at| chunks.clone().map(move |chunk| value & !(0xffff << at) | chunk << at));
        if let Some((encoded, mask)) =
            std::iter::once(value).chain(near).find_map(|mask| Some((logical(mask, bits)?, mask)))
        {
            best = (MoveStep::Mask(encoded), mask);
        }
    }
    std::iter::once(best.0)
        .chain(differing(best.1).map(|shift| MoveStep::Keep(value >> shift & 0xffff, shift)))
        .collect()
}

/// The shift at which `value` has its only nonzero chunk of sixteen bits.
#[inline]
pub fn chunk_shift(value: i64, bits: i64) -> Option<i64> {
    let value = zero_extend(value, bits as u32);
    let shift = value.trailing_zeros() & 0x30;
    (value >> shift >> 16 == 0).then_some(shift.into())
}

/// Flags, as `NZCV`, under which a condition holds.
pub fn flags_satisfying(condition: i64) -> i64 {
    [4, 0, 2, 0, 8, 0, 1, 0, 2, 0, 0, 8, 0, 4, 0, 0][condition as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mask_encodes_to_itself() {
        for (bits, expected) in [(32, 1302), (64, 5334)] {
            let masks: Vec<_> =
                (0..1 << 13).filter_map(|encoded| Some((encoded, logical_mask(encoded, bits)?))).collect();
            assert_eq!(masks.len(), expected);
            for (encoded, mask) in masks {
                assert_eq!(logical(mask as i64, bits), Some(encoded));
            }
        }
        assert_eq!([0, -1, 5, 0x0f0e].map(|value| logical(value, 32)), [None; 4]);
    }

    #[test]
    fn move_steps_build_their_value() {
        let chunks = [0, 0xffff, 0x5555, 0x00ff, 0x1234];
        for index in 0..625 {
            let value = (0..4).fold(0, |value, at| value | chunks[index / 5usize.pow(at) % 5] << (16 * at));
            let built = move_steps(value, 64).iter().fold(0, |built, &step| match step {
                MoveStep::Zeros(chunk, shift) => chunk << shift,
                MoveStep::Ones(chunk, shift) => !(chunk << shift),
                MoveStep::Mask(encoded) => logical_mask(encoded, 64).unwrap() as i64,
                MoveStep::Keep(chunk, shift) => built & !(0xffff << shift) | chunk << shift,
            });
            assert_eq!(built, value);
        }
    }
}
