//! Choosing the remarks that were asked for, and writing them to the log.

use std::sync::OnceLock;

use minillc_ir::mir::print::Printer;
use minillc_ir::remark::{Outcome, Remark, Subject};
use minillc_ir::{Id, Loc, put};
use regex_lite::Regex;

use crate::{Failure, Pipeline, RemarkPatterns};

pub struct RemarkLog<'a> {
    /// For each step of the pipeline, the outcomes that are logged.
    logged: Vec<Vec<Outcome>>,
    text: &'a [u8],
    line_ends: OnceLock<Vec<usize>>,
}

impl<'a> RemarkLog<'a> {
    pub fn new(patterns: &RemarkPatterns, pipeline: &Pipeline, text: &'a [u8]) -> Result<Self, Failure> {
        let mut logged = vec![Vec::new(); pipeline.steps().len()];
        for (outcome, pattern) in [(Outcome::Done, &patterns.done), (Outcome::Missed, &patterns.missed)] {
            let Some(pattern) = pattern else { continue };
            let regex = Regex::new(pattern)
                .map_err(|error| Failure::Usage(format!("`{pattern}` is not a regular expression: {error}")))?;
            let matching = pipeline.steps().iter().zip(&mut logged).filter(|(step, _)| regex.is_match(step.info.name));
            matching.for_each(|(_, outcomes)| outcomes.push(outcome));
        }
        Ok(Self { logged, text, line_ends: OnceLock::new() })
    }

    pub fn includes(&self, step: usize) -> bool {
        !self.logged[step].is_empty()
    }

    /// `versions` are the function before the step and after it.
    pub fn write(&self, step: usize, label: &str, remarks: &[Remark], versions: [Printer<'_>; 2], log: &mut Vec<u8>) {
        let [before, after] = versions;
        for Remark { outcome, subject, text } in remarks.iter().filter(|it| self.logged[step].contains(&it.outcome)) {
            let kind = if *outcome == Outcome::Done { "remark: " } else { "missed: " };
            put!(log, kind, label, " in `", after.module.name(after.function.symbol)[..], "`: ", text, "\n  bb.");
            match *subject {
                Subject::Block(block) => put!(log, block.index()),
                Subject::Inst(inst) => {
                    let version = if inst.index() < before.function.inst_capacity() { before } else { after };
                    let data = &version.function[inst];
                    put!(log, data.block().index(), ", from line ", self.line_of(data.loc), ": ");
                    version.inst(inst, log);
                }
            }
            put!(log, "\n");
        }
    }

    fn line_of(&self, loc: Loc) -> usize {
        let ends = self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', self.text).collect());
        1 + ends.partition_point(|&end| end < loc.offset())
    }
}
