//! The first look at a module: where each top-level item starts. Bracketed text, bodies included, is jumped over.

use std::borrow::Cow;

use super::{Cursor, Name};
use crate::{Loc, Result, fail, refuse};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ItemKind<'a> {
    Type(Name<'a>),
    Global(Name<'a>),
    Function { name: Name<'a>, has_body: bool },
    AttributeGroup,
}

pub(super) struct Item<'a> {
    pub kind: ItemKind<'a>,
    pub loc: Loc,
    /// What follows the keyword or the `=`.
    pub contents: Loc,
    /// Where the next item starts.
    pub end: Loc,
}

/// A module whose target is known, and which is not yet parsed.
pub struct Outline<'a> {
    pub triple: Option<(Loc, Cow<'a, [u8]>)>,
    pub(super) text: &'a [u8],
    pub(super) items: Vec<Item<'a>>,
    pub(super) source_name: Option<Cow<'a, [u8]>>,
    pub(super) assembly: Vec<(Loc, Cow<'a, [u8]>)>,
    pub(super) metadata: Vec<Option<Loc>>,
    pub(super) module_flags: Option<Loc>,
}

impl<'a> Outline<'a> {
    pub(crate) fn check_size(text: &[u8]) -> Result<()> {
        if text.len() > i32::MAX as usize {
            fail!(Loc(0), "the input is larger than the limit of 2 GB")
        } else {
            Ok(())
        }
    }

    /// Skims `text` from `start` on.
    pub fn new(text: &'a [u8], start: Loc) -> Result<Self> {
        Self::check_size(text)?;
        if text.starts_with(b"BC\xC0\xDE") || text.starts_with(b"\xDE\xC0\x17\x0B") {
            refuse!(Loc(0), "LLVM bitcode; turn it into text with llvm-dis");
        }
        let mut outline = Self {
            triple: None,
            text,
            items: Vec::new(),
            source_name: None,
            assembly: Vec::new(),
            metadata: Vec::new(),
            module_flags: None,
        };
        let mut cursor = Cursor::new(text, start);
        while !cursor.at_end() {
            outline.item(&mut cursor)?;
        }
        Ok(outline)
    }

    fn item(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let (start, loc) = (*cursor, cursor.loc());
        let (kind, contents) = match cursor.peek() {
            sigil @ (b'%' | b'@' | b'!' | b'$' | b'^') => {
                let name = cursor.name(1)?;
                cursor.expect(b'=')?;
                let contents = cursor.loc();
                match sigil {
                    b'!' => return self.metadata(cursor, loc, &name),
                    b'$' => return comdat(cursor),
                    // A summary for link-time optimisation.
                    b'^' => return skip_to_next_item(cursor),
                    _ => skip_to_next_item(cursor)?,
                }
                (if sigil == b'%' { ItemKind::Type(name) } else { ItemKind::Global(name) }, contents)
            }
            _ => match (cursor.word(), cursor.loc()) {
                (keyword @ (b"define" | b"declare"), contents) => (function(cursor, keyword == b"define")?, contents),
                (b"attributes", contents) => (skip_to_next_item(cursor).map(|()| ItemKind::AttributeGroup)?, contents),
                (b"target", _) => return self.target(cursor),
                (b"uselistorder" | b"uselistorder_bb", _) => return skip_use_order(cursor),
                (b"source_filename", _) => {
                    cursor.expect(b'=')?;
                    self.source_name = Some(cursor.string()?);
                    return Ok(());
                }
                (b"module", _) => {
                    cursor.expect_word("asm")?;
                    self.assembly.push((loc, cursor.string()?));
                    return Ok(());
                }
                _ => return Err(start.expected("a definition or a declaration")),
            },
        };
        self.items.push(Item { kind, loc, contents, end: cursor.loc() });
        Ok(())
    }

    fn target(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let is_triple = cursor.eat_word("triple");
        if !is_triple {
            cursor.expect_word("datalayout")?;
        }
        cursor.expect(b'=')?;
        let (loc, value) = (cursor.loc(), cursor.string()?);
        if is_triple {
            self.triple = Some((loc, value)).filter(|(_, triple)| !triple.is_empty());
        } else if value.starts_with(b"E") {
            refuse!(loc, "big-endian data");
        }
        Ok(())
    }

    fn metadata(&mut self, cursor: &mut Cursor<'a>, loc: Loc, name: &Name<'_>) -> Result<()> {
        cursor.eat_word("distinct");
        match *name {
            Name::Number(number) if number as usize > self.text.len().max(1 << 20) => {
                fail!(loc, "this metadata number is larger than the limit of one for each byte of input")
            }
            Name::Number(number) => {
                self.metadata.resize(self.metadata.len().max(number as usize + 1), None);
                self.metadata[number as usize] = Some(cursor.loc());
            }
            Name::Text(ref text) if **text == *b"llvm.module.flags" => self.module_flags = Some(cursor.loc()),
            Name::Text(ref text)
                if matches!(&**text, b"llvm.dependent-libraries" | b"llvm.printf.fmts" | b"llvm.linker.options")
                    && !cursor.rest().starts_with(b"!{}") =>
            {
                refuse!(loc, "the metadata `!{name}`")
            }
            Name::Text(_) => {}
        }
        skip_metadata(cursor)
    }
}

/// Takes `!3`, `!"text"`, `!{...}` or `!DIThing(...)`.
#[inline]
pub(super) fn skip_metadata(cursor: &mut Cursor<'_>) -> Result<()> {
    if cursor.peek() == b'!'
        && let Some((_, length)) = cursor.short_number(1)
    {
        cursor.advance(1 + length);
        return Ok(());
    }
    cursor.expect(b'!')?;
    if cursor.peek().is_ascii_alphabetic() {
        cursor.word();
    }
    cursor.skip_token()
}

/// Takes what follows `uselistorder`: a value, and then a list of numbers in braces.
pub(super) fn skip_use_order(cursor: &mut Cursor<'_>) -> Result<()> {
    while !(cursor.eat(b',') && cursor.peek() == b'{') {
        cursor.skip_token()?;
    }
    cursor.skip_token()
}

fn comdat(cursor: &mut Cursor<'_>) -> Result<()> {
    cursor.expect_word("comdat")?;
    let loc = cursor.loc();
    match cursor.word() {
        b"any" => Ok(()),
        kind => refuse!(loc, "a comdat of the kind `{}`", kind.escape_ascii()),
    }
}

fn function<'a>(cursor: &mut Cursor<'a>, has_body: bool) -> Result<ItemKind<'a>> {
    while cursor.peek() != b'@' {
        if cursor.at_end() || at_item(*cursor) {
            return Err(cursor.expected("the function's name"));
        }
        cursor.skip_token()?;
    }
    let name = cursor.name(1)?;
    skip_to_next_item(cursor)?;
    Ok(ItemKind::Function { name, has_body })
}

fn skip_to_next_item(cursor: &mut Cursor<'_>) -> Result<()> {
    while !cursor.at_end() && !at_item(*cursor) {
        if matches!(cursor.peek(), b'%' | b'@' | b'!') && cursor.peek_at(1) != b'{' {
            cursor.name(1)?;
        } else {
            cursor.skip_token()?;
        }
    }
    Ok(())
}

#[inline]
fn at_item(mut cursor: Cursor<'_>) -> bool {
    match cursor.peek() {
        b'%' | b'@' | b'!' | b'$' | b'^' => {
            cursor.peek_at(1) != b'{' && cursor.name(1).is_ok() && cursor.peek() == b'='
        }
        b'd' => cursor.at_word("define") || cursor.at_word("declare"),
        b'a' => cursor.at_word("attributes"),
        b't' => cursor.eat_word("target") && cursor.peek() != b'(',
        b'u' => cursor.peek_word().starts_with(b"uselistorder"),
        b's' => cursor.at_word("source_filename"),
        b'm' => cursor.at_word("module") && !cursor.at_label(),
        _ => false,
    }
}

/// The `(@function, %label)` after `blockaddress`.
pub(super) fn block_address<'a>(cursor: &mut Cursor<'a>) -> Result<(Name<'a>, Name<'a>)> {
    let mut name_after = |before: u8, sigil: u8| {
        cursor.expect(before)?;
        if cursor.peek() == sigil { cursor.name(1) } else { Err(cursor.expected(format_args!("`{}`", sigil as char))) }
    };
    let names = (name_after(b'(', b'@')?, name_after(b',', b'%')?);
    cursor.expect(b')')?;
    Ok(names)
}
