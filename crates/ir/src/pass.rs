//! What a pass is, and what the pass manager gives it.

use crate::Result;
use crate::llvm::{Attributes, Body, Module};
use crate::mir::{Analyses, Function};
use crate::remark::Remarks;

/// A transformation of one machine function.
///
/// Each thread has its own instance of each pass in a pipeline, so a pass keeps its scratch buffers in `self`.
pub trait Pass {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()>;
}

impl Pass for Box<dyn Pass> {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        (**self).run(function, context)
    }
}

pub struct Context<'a> {
    pub module: &'a Module<'a>,
    /// The IR of the function. It is empty when the function was read as MIR.
    pub body: &'a Body,
    pub options: &'a CodeOptions,
    pub analyses: &'a mut Analyses,
    pub stats: &'a mut Stats,
    pub remarks: &'a mut Remarks,
}

impl<'a> Context<'a> {
    pub fn attributes(&self, function: &Function) -> &'a Attributes<'a> {
        &self.module.symbols[function.symbol].attributes
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum OptLevel {
    O0,
    O1,
    #[default]
    O2,
    O3,
}

/// What code may assume about where it and other symbols end up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationModel {
    /// An executable at a fixed address.
    Static,
    /// A position-independent executable.
    Pie,
    /// Position-independent code that may become part of a shared library.
    Pic,
}

/// The choices that affect the code of every function.
#[derive(Clone, Copy, Debug)]
pub struct CodeOptions {
    pub level: OptLevel,
    pub relocation: RelocationModel,
}

/// Counts of what one pass did, by description.
#[derive(Clone, Debug, Default)]
pub struct Stats(Vec<(&'static str, u64)>);

impl Stats {
    #[inline]
    pub fn add(&mut self, what: &'static str, count: u64) {
        if count > 0 {
            match self.0.iter_mut().find(|(known, _)| *known == what) {
                Some((_, total)) => *total += count,
                None => self.0.push((what, count)),
            }
        }
    }

    pub fn counts(&self) -> &[(&'static str, u64)] {
        &self.0
    }
}
