//! The numbers that fit in instructions, in the forms in which MIR keeps them.

/// The twelve bits of a "modified immediate": a byte repeated in one of four patterns, or eight bits anywhere.
#[inline]
pub fn modified(value: i64) -> Option<i64> {
    let value = value as u32;
    if value < 256 {
        return Some(value.into());
    }
    let rotation = value.leading_zeros() + 8;
    if value.rotate_left(rotation) < 256 {
        return Some((rotation << 7 | value.rotate_left(rotation) & 0x7f).into());
    }
    let byte = (value | value >> 8) & 0xff;
    let pattern = [0x0001_0001, 0x0100_0100, 0x0101_0101].iter().position(|&places| byte * places == value)?;
    Some((pattern as i64 + 1) << 8 | i64::from(byte))
}

#[inline]
pub fn is_modified(value: i64) -> bool {
    modified(value).is_some()
}

/// Two modified immediates without a common bit that make up `value`.
pub fn two_parts(value: i64) -> Option<(i64, i64)> {
    let low = value & 0xff << value.trailing_zeros().min(24);
    is_modified(value ^ low).then_some((low, value ^ low))
}

/// The shift of a register is its amount times 8, plus one of these.
pub const ASR: i64 = 1;
pub const LSL: i64 = 2;
pub const LSR: i64 = 3;
pub const ROR: i64 = 4;

/// How VFP loads and stores keep an offset: in words, with 256 added if it is negative.
pub fn vfp_offset(offset: i64) -> Option<i64> {
    (offset % 4 == 0 && (-1020..=1020).contains(&offset)).then(|| (i64::from(offset < 0) << 8) | (offset.abs() / 4))
}

pub fn vfp_offset_bytes(operand: i64) -> i64 {
    (operand & 255) * if operand < 256 { 4 } else { -4 }
}

#[cfg(test)]
mod tests {
    use super::modified;

    #[test]
    fn every_modified_immediate_encodes_to_itself() {
        for encoded in (0..4096).filter(|encoded| !(256..1024).contains(encoded) || encoded & 255 != 0) {
            let value = match encoded >> 8 {
                pattern @ 0..4 => (encoded & 255) * [1, 0x0001_0001, 0x0100_0100, 0x0101_0101][pattern as usize],
                _ => (encoded & 127 | 128u32).rotate_right(encoded >> 7),
            };
            assert_eq!(modified(value.into()), Some(encoded.into()));
        }
        assert_eq!([0x101, 0x8000_0001, 0x0102_0102].map(modified), [None; 3]);
    }
}
