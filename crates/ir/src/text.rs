//! Writing text quickly. `std::fmt` would cost more than the rest of the compiler for each instruction printed.

/// Something that can be appended to output text.
pub trait Show {
    fn show(&self, out: &mut Vec<u8>);
}

/// Appends each argument to a `Vec<u8>`.
#[macro_export]
macro_rules! put {
    ($out:expr, $($item:expr),+ $(,)?) => {{
        $($crate::text::Show::show(&$item, $out);)+
    }};
}

impl<T: Show + ?Sized> Show for &T {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        (**self).show(out);
    }
}

impl<T: Show> Show for Option<T> {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        if let Some(item) = self {
            item.show(out);
        }
    }
}

impl<A: Show, B: Show> Show for (A, B) {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        put!(out, self.0, self.1);
    }
}

impl Show for [u8] {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }
}

impl Show for str {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        self.as_bytes().show(out);
    }
}

impl Show for String {
    fn show(&self, out: &mut Vec<u8>) {
        self.as_bytes().show(out);
    }
}

macro_rules! show_integers {
    ($($integer:ty)*) => {$(
        impl Show for $integer {
            #[inline]
            fn show(&self, out: &mut Vec<u8>) {
                itoa::Buffer::new().format(*self).show(out);
            }
        }
    )*};
}
show_integers!(u8 u16 u32 u64 usize i32 i64);

/// A number in hexadecimal, with `0x`.
pub struct Hex(pub u64);

impl Show for Hex {
    fn show(&self, out: &mut Vec<u8>) {
        put!(out, "0x");
        let digits = self.0.checked_ilog2().unwrap_or(0) / 4 + 1;
        out.extend((0..digits).rev().map(|digit| b"0123456789abcdef"[(self.0 >> (4 * digit) & 15) as usize]));
    }
}

/// A name as LLVM spells it after `@` or `%`: bare if it can be, otherwise quoted with `\XX` escapes.
pub struct LlvmName<'a>(pub &'a [u8]);

impl Show for LlvmName<'_> {
    fn show(&self, out: &mut Vec<u8>) {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._".contains(byte);
        if self.0.first().is_some_and(|first| !first.is_ascii_digit()) && self.0.iter().all(plain) {
            return self.0.show(out);
        }
        out.push(b'"');
        for &byte in self.0 {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => out.push(byte),
                _ => put!(out, format!("\\{byte:02X}")),
            }
        }
        out.push(b'"');
    }
}

/// The text of an item, for a message.
pub fn to_string(item: impl Show) -> String {
    let mut out = Vec::new();
    item.show(&mut out);
    String::from_utf8_lossy(&out).into_owned()
}
