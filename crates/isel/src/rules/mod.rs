//! The compiler of a target's description: its instruction table and its selection rules. Build scripts call it.
//!
//! `docs/rules.md` defines both languages. Both are made of one-line entries, and share the `for` blocks of
//! `source`. The result is Rust, in which each line names the entry that it came from, so that a mistake in a guard
//! is traced as easily as one that this compiler finds itself.

mod pattern;
mod source;
mod table;
mod tree;

use std::fmt;

/// A file of a description.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

/// A mistake in a description, with its file and line.
#[derive(Debug, PartialEq, Eq)]
pub struct RuleError(String);

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for RuleError {}

/// The Rust for a target.
pub struct Generated {
    /// A constant for each opcode.
    pub opcodes: String,
    /// `ROWS`, the table of all rows.
    pub rows: String,
    /// `select`, and a function for each named set of rules.
    pub rules: String,
}

pub fn compile(tables: &[Source<'_>], rules: &[Source<'_>]) -> Result<Generated, RuleError> {
    let table = table::Table::parse(&source::lines(tables)?)?;
    let rules = tree::compile(&source::lines(rules)?, &table)?;
    Ok(Generated { opcodes: table.opcodes(), rows: table.rows(), rules })
}
