//! Debug information. Its nodes stay in the text, and are parsed when a line table asks for one.

use std::borrow::Cow;

use super::{Cursor, Module};
use crate::{Loc, Result, fail};

/// The number of a metadata node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub u32);

impl Node {
    /// The node that `!12` names, if such a reference is here.
    #[inline]
    pub(crate) fn at(cursor: &Cursor<'_>) -> Option<Self> {
        let is_numbered = cursor.peek() == b'!' && cursor.peek_at(1).is_ascii_digit();
        match is_numbered.then(|| { *cursor }.name(1))? {
            Ok(super::Name::Number(number)) => Some(Self(number)),
            _ => None,
        }
    }
}

/// The fields of a location, a scope, a file or a unit that line tables need.
#[derive(Default)]
pub struct DebugNode<'a> {
    /// Such as `DILocation`.
    pub kind: &'a [u8],
    /// That of a function or a file, or a unit's producer.
    pub name: Cow<'a, [u8]>,
    pub linkage_name: Cow<'a, [u8]>,
    pub directory: Cow<'a, [u8]>,
    pub language: &'a [u8],
    /// It is a unit whose locations are only for the optimiser.
    pub is_silent: bool,
    pub line: u32,
    pub column: u32,
    /// Where a function's body starts.
    pub scope_line: u32,
    pub scope: Option<Node>,
    pub file: Option<Node>,
    pub unit: Option<Node>,
    pub inlined_at: Option<Node>,
}

impl<'a> Module<'a> {
    /// `user` is the place that names the node.
    pub fn debug_node(&self, Node(number): Node, user: Loc) -> Result<DebugNode<'a>> {
        let Some(&Some(start)) = self.metadata.get(number as usize) else { fail!(user, "`!{number}` is not defined") };
        let mut cursor = Cursor::new(self.text, start);
        cursor.expect(b'!')?;
        let mut node = DebugNode { kind: cursor.word(), ..DebugNode::default() };
        cursor.expect(b'(')?;
        while !cursor.eat(b')') {
            let field = cursor.word();
            cursor.expect(b':')?;
            match field {
                b"line" => node.line = cursor.number()? as u32,
                b"column" => node.column = cursor.number()? as u32,
                b"scopeLine" => node.scope_line = cursor.number()? as u32,
                b"scope" => node.scope = Node::at(&cursor),
                b"file" => node.file = Node::at(&cursor),
                b"unit" => node.unit = Node::at(&cursor),
                b"inlinedAt" => node.inlined_at = Node::at(&cursor),
                b"name" | b"filename" | b"producer" => node.name = cursor.string()?,
                b"linkageName" => node.linkage_name = cursor.string()?,
                b"directory" => node.directory = cursor.string()?,
                b"language" => node.language = cursor.word(),
                b"emissionKind" => node.is_silent = cursor.word() == b"NoDebug",
                _ => {}
            }
            while cursor.peek() != b')' && !cursor.eat(b',') {
                cursor.skip_token()?;
            }
        }
        Ok(node)
    }

    /// The nodes that describe source files.
    pub fn debug_files(&self) -> impl Iterator<Item = Node> {
        let is_file = |start: &Option<Loc>| start.is_some_and(|it| self.text[it.offset()..].starts_with(b"!DIFile"));
        self.metadata.iter().zip(0..).filter(move |(start, _)| is_file(start)).map(|(_, number)| Node(number))
    }
}
