//! The reader of LLVM IR text: a recursive-descent parser that works on bytes, with no separate lexer.

mod attributes;
mod calls;
mod constants;
mod cursor;
mod data;
mod function;
mod globals;
mod instructions;
mod numbers;
mod outline;
mod types;
mod verify;

pub use cursor::{Cursor, Name};
pub use function::BodyReader;
pub use outline::Outline;

use super::{Constants, MAX_NESTING, Module, Types};
use crate::{Result, fail};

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
