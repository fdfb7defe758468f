//! Reading integer and floating-point literals.

use super::Reader;
use crate::llvm::{FloatKind, Type, ValueKind};
use crate::{List, Result, fail, sign_extend};

impl Reader<'_, '_> {
    /// A literal of an integer type. Like LLVM, it keeps the bits that fit.
    #[inline]
    pub fn integer(&mut self, ty: Type) -> Result<ValueKind> {
        let negative = self.cursor.peek() == b'-';
        let Some((magnitude, length)) = self.cursor.short_number(negative.into()) else { return self.long_integer(ty) };
        self.cursor.advance(usize::from(negative) + length);
        let value = if negative { -i64::from(magnitude) } else { magnitude.into() };
        Ok(ValueKind::Int(sign_extend(value, ty.scalar_bits())))
    }

    fn long_integer(&mut self, ty: Type) -> Result<ValueKind> {
        let (word, bits) = (self.cursor.peek_word(), ty.scalar_bits());
        let (digits, radix) = match word {
            [b'u', b'0', b'x', digits @ ..] => (digits, 16),
            [b'-', digits @ ..] | digits => (digits, 10),
        };
        let mut words = smallvec::SmallVec::<[u64; 2]>::from_elem(0, bits.div_ceil(64) as usize);
        let negative = word.starts_with(b"-");
        if digits.is_empty() || digits.len() > 20_000 {
            return Err(self.cursor.expected("an integer"));
        }
        for &digit in digits {
            let digit = char::from(digit).to_digit(radix).ok_or_else(|| self.cursor.expected("an integer"))?;
            let mut carry = if negative { -i128::from(digit) } else { digit.into() };
            for word in &mut words {
                carry += i128::from(*word) * i128::from(radix);
                (*word, carry) = (carry as u64, carry >> 64);
            }
        }
        self.cursor.advance(word.len());
        let top = words.len() - 1;
        words[top] = sign_extend(words[top] as i64, bits - 64 * top as u32) as u64;
        Ok(self.wide(&words))
    }

    fn wide(&mut self, words: &[u64]) -> ValueKind {
        let low = words[0] as i64;
        if words[1..].iter().all(|&word| word as i64 == low >> 63) {
            return ValueKind::Int(low);
        }
        ValueKind::Wide(List::append(&mut self.pool.words, words.iter().copied()))
    }

    pub fn float(&mut self, kind: FloatKind) -> Result<ValueKind> {
        let (loc, rest) = (self.cursor.loc(), self.cursor.rest());
        let length = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let literal = std::str::from_utf8(&rest[..length]).expect("ASCII");
        let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
        let value = match (kind, literal.strip_prefix("0x")) {
            (FloatKind::Half, Some(digits)) if digits.starts_with('H') => {
                hex(&digits[1..]).filter(|bits| bits >> 16 == 0)
            }
            // The low word is written first.
            (FloatKind::Quad, Some(digits)) if digits.len() == 33 && digits.starts_with('L') => {
                hex(&digits[1..]).map(|bits| bits.rotate_left(64))
            }
            (_, digits) => {
                let double = match digits {
                    Some(digits) => u64::from_str_radix(digits, 16).ok(),
                    None => literal.parse::<f64>().ok().filter(|_| literal.contains('.')).map(f64::to_bits),
                };
                let Some(double) = double else { return Err(self.cursor.expected("a floating-point number")) };
                convert_double(double, kind)
            }
        };
        let Some(bits) = value else {
            fail!(loc, "`{literal}` is not exactly a `{}`", self.types().name(Type::float(kind)));
        };
        self.cursor.advance(length);
        Ok(match kind {
            FloatKind::Quad => self.wide(&[bits as u64, (bits >> 64) as u64]),
            _ => ValueKind::Int(sign_extend(bits as i64, kind as u32)),
        })
    }
}

/// The bits of a double's value in another format, if it has that value exactly. NaNs keep their payload.
fn convert_double(double: u64, kind: FloatKind) -> Option<u128> {
    let (exponent_bits, fraction_bits) = kind.fields();
    let (all_ones, bias) = ((1i32 << exponent_bits) - 1, (1i32 << (exponent_bits - 1)) - 1);
    // The significand's leading one is kept at bit 112, where the widest format has it.
    let (field, fraction) = ((double >> 52 & 0x7ff) as i32, u128::from(double & ((1 << 52) - 1)) << 60);
    let (exponent, significand) = match field {
        0x7ff => (all_ones, fraction),
        0 if fraction == 0 => (0, 0),
        0 => (bias - 1022 - (fraction.leading_zeros() as i32 - 15), fraction << (fraction.leading_zeros() - 15)),
        _ => (bias + field - 1023, fraction | 1 << 112),
    };
    let shift = 112 - fraction_bits + if significand >> 112 == 1 { (1 - exponent).max(0) as u32 } else { 0 };
    if (exponent >= all_ones && field != 0x7ff) || significand.trailing_zeros() < shift || shift >= 128 {
        return None;
    }
    let fraction = significand >> shift & ((1 << fraction_bits) - 1);
    Some(u128::from(double >> 63) << (kind as u32 - 1) | (exponent.max(0) as u128) << fraction_bits | fraction)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_convert_only_when_exact() {
        for value in [0.0, -0.0, 1.5, f32::MAX, f32::MIN_POSITIVE, 1e-40, -1e-45, f32::INFINITY] {
            assert_eq!(convert_double(f64::from(value).to_bits(), FloatKind::Single), Some(value.to_bits().into()));
        }
        for value in [0.1, 1e39, 1e-50, 5e-324] {
            assert_eq!(convert_double(f64::to_bits(value), FloatKind::Single), None);
            assert_eq!(convert_double(f64::to_bits(value), FloatKind::Double), Some(value.to_bits().into()));
        }
        assert_eq!(convert_double(1f64.to_bits(), FloatKind::Half), Some(0x3c00));
        assert_eq!(convert_double(1f64.to_bits(), FloatKind::Quad), Some(0x3fff << 112));
    }
}
