//! The tokens of LLVM's text formats.
//!
//! Every method that takes a token also takes the blanks and comments after it, so the cursor always rests on the
//! first byte of a token, and one byte of lookahead decides most things.

use std::borrow::Cow;

use crate::text::{LlvmName, Show};
use crate::{Error, Loc, Result, fail};

/// What follows `%` or `@`, or stands before a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    /// The name without quotes or escapes.
    pub fn spelling(&self) -> Cow<'a, [u8]> {
        match self {
            Self::Number(number) => number.to_string().into_bytes().into(),
            Self::Text(text) => text.clone(),
        }
    }
}

impl Show for Name<'_> {
    fn show(&self, out: &mut Vec<u8>) {
        match self {
            Self::Number(number) => number.show(out),
            Self::Text(text) => LlvmName(text).show(out),
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::text::to_string(self))
    }
}

/// The bytes of keywords and bare names.
static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// The bytes that start neither a blank nor a comment.
static STARTS_TOKEN: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = !matches!(byte, 0..=b' ' | b';' | b'/');
        byte += 1;
    }
    table
};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    /// Narrower than an index, so that adding to it as one needs no check.
    position: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: Loc) -> Self {
        let mut cursor = Self { text, position: at.0 };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn loc(&self) -> Loc {
        Loc(self.position)
    }

    #[inline(always)]
    fn offset(&self) -> usize {
        self.position as usize
    }

    #[inline(always)]
    fn skip(&mut self, bytes: usize) {
        self.position += bytes as u32;
    }

    #[inline]
    pub fn at_end(&self) -> bool {
        self.offset() >= self.text.len()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.offset()..).unwrap_or_default()
    }

    /// The byte `ahead` bytes on, or 0 past the end.
    #[inline]
    pub(crate) fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.offset() + ahead).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    /// Eight bytes from `ahead` bytes on, as a little-endian word, padded with zeros past the end.
    #[inline]
    pub(super) fn window(&self, ahead: usize) -> u64 {
        let start = self.offset() + ahead;
        match self.text.get(start..start + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("eight bytes")),
            None => self.last_window(ahead),
        }
    }

    #[cold]
    fn last_window(&self, ahead: usize) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|index| self.peek_at(ahead + index)))
    }

    /// Takes a token of `length` bytes.
    #[inline(always)]
    pub fn advance(&mut self, length: usize) {
        self.skip(length);
        let is_token = |byte: u8| STARTS_TOKEN[byte as usize];
        match self.text.get(self.offset()..self.offset() + 2) {
            Some(&[first, second]) if is_token(if first == b' ' { second } else { first }) => {
                self.skip(usize::from(first == b' '))
            }
            _ => self.skip_blanks(),
        }
    }

    fn skip_blanks(&mut self) {
        // Most often, the next instruction is on the next line.
        if let [b'\n', b' ', b' ', next, ..] = *self.rest()
            && STARTS_TOKEN[next as usize]
        {
            return self.skip(3);
        }
        loop {
            let spaces = (self.window(0) ^ (EACH_BYTE * u64::from(b' '))).trailing_zeros() as usize / 8;
            self.skip(spaces);
            match self.peek() {
                b' ' | b'\n' | b'\r' | b'\t' | 0x0b | 0x0c => self.skip(1),
                b';' => self.skip(memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len())),
                b'/' if self.peek_at(1) == b'*' => match memchr::memmem::find(&self.rest()[2..], b"*/") {
                    Some(length) => self.skip(length + 4),
                    None => return,
                },
                _ => return,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == punctuation;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(format_args!("`{}`", punctuation as char))) }
    }

    /// The error for finding the current token in place of `what`.
    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        let length = (1 + self.word_length(1)).min(40);
        let token = String::from_utf8_lossy(&self.rest()[..length.min(self.rest().len())]);
        match token.chars().next() {
            None => Error::new(self.loc(), format_args!("expected {what}, but the input ends")),
            Some(first) => {
                let shown = if first.is_ascii_alphanumeric() || "%@!#$-".contains(first) {
                    &token
                } else {
                    &*first.to_string()
                };
                Error::new(self.loc(), format_args!("expected {what}, found `{}`", shown.escape_debug()))
            }
        }
    }

    #[inline]
    fn word_length(&self, ahead: usize) -> usize {
        let rest = self.text.get(self.offset() + ahead..).unwrap_or_default();
        rest.iter().position(|&byte| !IN_WORD[byte as usize]).unwrap_or(rest.len())
    }

    #[inline]
    pub(super) fn ends_word(&self, ahead: usize) -> bool {
        !IN_WORD[self.peek_at(ahead) as usize]
    }

    /// The keyword, number or bare name here; empty at punctuation.
    #[inline]
    pub(crate) fn peek_word(&self) -> &'a [u8] {
        &self.rest()[..self.word_length(0)]
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub(crate) fn at_word(&self, word: &str) -> bool {
        match self.text.get(self.offset()..self.offset() + word.len() + 1) {
            Some([found @ .., next]) => found == word.as_bytes() && !IN_WORD[*next as usize],
            _ => self.rest() == word.as_bytes(),
        }
    }

    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("`{word}`"))) }
    }

    /// The value and length of a run of one to seven digits, `ahead` bytes on, that is a whole word.
    /// It looks at all the digits at once, since a loop over them would mispredict for almost every number.
    #[inline(always)]
    pub(super) fn short_number(&self, ahead: usize) -> Option<(u32, usize)> {
        let digits = self.window(ahead) ^ (EACH_BYTE * u64::from(b'0'));
        let others = (digits | digits.wrapping_add(EACH_BYTE * 0x76)) & (EACH_BYTE * 0x80);
        let length = others.trailing_zeros() as usize / 8;
        if !(1..8).contains(&length) || !self.ends_word(ahead + length) {
            return None;
        }
        let digits = digits << (64 - 8 * length);
        let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
        let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
        Some(((quads.wrapping_mul(10_000 << 32 | 1) >> 32) as u32, length))
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        match self.short_number(0) {
            Some((value, length)) => {
                self.advance(length);
                Ok(value.into())
            }
            None => self.parse_word("a number"),
        }
    }

    pub(crate) fn parse_word<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.peek_word();
        let value = std::str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        let value = value.ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(value)
    }

    /// A quoted string, with its escapes still in it.
    pub(crate) fn raw_string(&mut self) -> Result<&'a [u8]> {
        let Some(inside) = self.rest().strip_prefix(b"\"") else { return Err(self.expected("a string")) };
        let Some(length) = memchr::memchr(b'"', inside) else { fail!(self.loc(), "this string is not closed") };
        self.advance(length + 2);
        Ok(&inside[..length])
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        let raw = self.raw_string()?;
        if !raw.contains(&b'\\') {
            return Ok(Cow::Borrowed(raw));
        }
        let mut bytes = Vec::with_capacity(raw.len());
        unescape(raw, &mut bytes);
        Ok(Cow::Owned(bytes))
    }

    /// A name that starts `sigil` bytes on.
    #[inline(always)]
    pub fn name(&mut self, sigil: usize) -> Result<Name<'a>> {
        match self.short_number(sigil) {
            Some((number, length)) => {
                self.advance(sigil + length);
                Ok(Name::Number(number))
            }
            None => self.long_name(sigil),
        }
    }

    fn long_name(&mut self, sigil: usize) -> Result<Name<'a>> {
        let loc = self.loc();
        self.skip(sigil);
        let name = match self.peek_word() {
            [] if self.peek() == b'"' => self.string()?,
            word if word.iter().all(u8::is_ascii_digit) => return self.parse_word("a name").map(Name::Number),
            word => {
                self.advance(word.len());
                return Ok(Name::Text(Cow::Borrowed(word)));
            }
        };
        if name.is_empty() || name.contains(&0) {
            fail!(loc, "a name cannot be empty or hold a null byte");
        }
        Ok(Name::Text(name))
    }

    /// Whether a label's definition starts here.
    #[inline]
    pub(super) fn at_label(&self) -> bool {
        let length = match self.peek() {
            b'"' => memchr::memchr(b'"', &self.rest()[1..]).map_or(0, |inside| inside + 2),
            _ => self.word_length(0),
        };
        length > 0 && self.peek_at(length) == b':'
    }

    /// Takes one token of any kind, or a whole bracketed group.
    pub(crate) fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            b'(' => self.skip_group(b'(', b')'),
            b'[' => self.skip_group(b'[', b']'),
            b'{' => self.skip_group(b'{', b'}'),
            b'"' => self.raw_string().map(drop),
            _ if self.at_end() => Err(self.expected("more")),
            _ => {
                self.advance(self.word_length(0).max(1));
                Ok(())
            }
        }
    }

    /// Jumps from bracket to bracket. Only when it finds one does it look back to see whether that is in a comment.
    fn skip_group(&mut self, open: u8, close: u8) -> Result<()> {
        let (start, mut depth, mut bracket) = (self.loc(), 0usize, self.offset());
        loop {
            if bracket < self.offset() {
                let Some(distance) = memchr::memchr3(open, close, b'"', self.rest()) else {
                    fail!(start, "this `{}` is not closed", open as char);
                };
                bracket = self.offset() + distance;
            }
            let between = &self.text[self.offset()..bracket];
            let between = &between[..memchr::memchr(b'/', between).unwrap_or(between.len())];
            match memchr::memrchr3(b'\n', b'\r', b';', between).filter(|&last| between[last] == b';') {
                Some(comment) => self.advance(comment),
                None => {
                    self.skip(between.len());
                    let byte = self.peek();
                    depth = depth + usize::from(byte == open) - usize::from(byte == close);
                    match byte {
                        b'"' => drop(self.raw_string()?),
                        b'/' if self.peek_at(1) == b'*' => match memchr::memmem::find(&self.rest()[2..], b"*/") {
                            Some(length) => self.advance(length + 4),
                            None => fail!(self.loc(), "this comment is not closed"),
                        },
                        _ => self.advance(1),
                    }
                    if depth == 0 {
                        return Ok(());
                    }
                }
            }
        }
    }
}

/// Appends a string's bytes. `\\` is a backslash and `\XX` a byte; any other backslash stands for itself.
pub(super) fn unescape(mut raw: &[u8], out: &mut Vec<u8>) {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let Some((&first, rest)) = raw.split_first() {
        let (byte, rest) = match (first, rest) {
            (b'\\', [b'\\', rest @ ..]) => (first, rest),
            (b'\\', [high, low, after @ ..]) => {
                digit(*high).zip(digit(*low)).map_or((first, rest), |(high, low)| ((high << 4 | low) as u8, after))
            }
            _ => (first, rest),
        };
        out.push(byte);
        raw = rest;
    }
}
