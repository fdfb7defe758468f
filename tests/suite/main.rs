//! The tests that are written in Rust. Those that draw random cases use fixed seeds.

mod abi;
mod command;
mod encodings;
mod gpu;
mod graphs;
mod input;
mod operations;
mod page;
mod pipelines;
mod post_ra;
mod programs;
mod reports;
mod rule_compiler;
mod rules;
mod unwind;
mod validator;
mod validator_lanes;
mod validator_mutants;
mod vectors;
