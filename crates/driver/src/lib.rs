//! A small, fast compiler back end: LLVM IR or MIR text in; assembly, an ELF object or MIR out.
//!
//! [`compile`] is the interface, with [`compare`] for two MIR files. Neither keeps global state, so any number of
//! threads may call them at once.
//!
//! ```
//! let text = "define i32 @twice(i32 %n) {\n  %r = add i32 %n, %n\n  ret i32 %r\n}";
//! let options = minillc::Options { triple: Some("aarch64-linux-gnu".into()), ..Default::default() };
//! let output = minillc::compile(text.as_bytes(), &options)?;
//! assert!(String::from_utf8_lossy(&output.bytes).contains("add\tw0, w0, w0"));
//! # Ok::<(), minillc::Failure>(())
//! ```
//!
//! The module is skimmed once. Each function then goes from text to bytes on its own, through the passes of a
//! [`Pipeline`], on whichever thread is free; the pieces are put together in their order in the input.

mod compare;
mod compile;
mod emit;
mod failure;
mod manager;
mod options;
mod page;
mod pipeline;
mod remarks;
mod report;
mod triple;

pub use compare::{Comparison, Input, Judgement, compare};
pub use compile::{Output, compile, compile_logged, pipeline_for};
pub use failure::{Diagnostic, Failure};
pub use minillc_ir as ir;
pub use minillc_ir::pass::OptLevel;
pub use minillc_validate::Verdict;
pub use options::{FileType, Language, Options, Printing, Relocation, RemarkPatterns, Selection};
pub use pipeline::{Boundary, CustomPass, Instance, PassInfo, Pipeline, PipelineOptions, list_passes};
pub use report::{Report, Stage};
