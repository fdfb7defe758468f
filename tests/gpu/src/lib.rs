//! Checks a compiler's AMDGPU code without a GPU.
//!
//! A [`Source`] is OpenCL C, from the [`corpus`] or from [`random_source`]. A [`Case`] holds the IR that clang makes of
//! it, and what each of its kernels computes when the same C runs on the host. [`Case::check`] hands the IR to a
//! compiler, links the object, runs it on the simulator in [`sim`], and compares.
//!
//! ```ignore
//! for source in corpus() {
//!     let case = Case::new(&source, "-O2");
//!     for processor in Processor::ALL {
//!         let failures = case.check(processor, |ir, processor| compile(ir, processor.name()));
//!         assert!(failures.is_empty(), "{failures:#?}");
//!     }
//! }
//! ```
//!
//! Nothing here depends on minillc, so the compiler and its judge cannot share a mistake.

mod case;
mod host;
mod random;
pub mod sim;
mod source;
mod tools;

pub use case::{Case, Failure, Symptom};
pub use random::random_source;
pub use sim::Processor;
pub use source::{PRELUDE, Source, corpus};
pub use tools::{compile_with, link};
