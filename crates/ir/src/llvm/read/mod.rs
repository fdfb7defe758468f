//! The reader of LLVM IR text: a recursive-descent parser that works on bytes, with no separate lexer.

mod accesses;
mod attributes;
mod calls;
mod constants;
mod cursor;
mod data;
mod function;
mod globals;
mod instructions;
mod items;
mod numbers;
mod outline;
mod types;
mod verify;

pub use cursor::{Cursor, Name};
pub use function::BodyReader;
pub use outline::Outline;

use super::{Chunk, Constants, MAX_NESTING, Module, Types};
use crate::{Result, fail};

impl<'a> Module<'a> {
    /// Reads a type and a constant without addresses, as MIR embeds them. Returns the constant's bytes and its width.
    pub(crate) fn read_constant(&self, cursor: &mut Cursor<'a>) -> Result<(Vec<u8>, u32)> {
        let (loc, mut pool, mut chunks, mut pooled) = (cursor.loc(), Constants::default(), Vec::new(), Vec::new());
        let mut reader = Reader::new(*cursor, self, &mut pool);
        let value = reader.typed_constant()?;
        let (types, ty, mut bytes) = (reader.types(), reader.type_of(value), Vec::new());
        let mut writer =
            data::DataWriter { pool: reader.pool, types, chunks: &mut chunks, bytes: &mut pooled, start: 0 };
        if types.bits(ty) == 0 || writer.write(value).is_none() {
            fail!(loc, "this must be a number or a vector of numbers");
        }
        for chunk in chunks {
            match chunk {
                Chunk::Bytes(run) => bytes.extend_from_slice(run.of(&pooled)),
                Chunk::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
                Chunk::Address { .. } => fail!(loc, "this must be a number or a vector of numbers"),
            }
        }
        *cursor = reader.cursor;
        Ok((bytes, types.bits(ty)))
    }
}

/// Reads types, attributes and constants, which look the same at the top level and in a body.
struct Reader<'a, 'm> {
    cursor: Cursor<'a>,
    module: &'m Module<'a>,
    pool: &'m mut Constants,
    depth: u32,
}

impl<'a, 'm> Reader<'a, 'm> {
    fn new(cursor: Cursor<'a>, module: &'m Module<'a>, pool: &'m mut Constants) -> Self {
        Self { cursor, module, pool, depth: 0 }
    }

    #[inline]
    fn types(&self) -> Types<'_> {
        Types { shared: &self.module.types, local: &self.pool.types, data_layout: &self.module.data_layout }
    }

    /// Runs a step that may recurse, within the nesting limit.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            fail!(self.cursor.loc(), "this nests deeper than the limit of {MAX_NESTING}");
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }
}
