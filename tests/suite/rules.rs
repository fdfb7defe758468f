//! Every selection rule is applied to some code that another test runs, with the options that it is run with.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use minillc::{OptLevel, Options};
use minillc_gpu_tests::Processor;
use minillc_tests::{Machine, TRIPLE, on_each_machine};

use crate::{gpu, operations, programs, vectors};

/// The file and line of each rule that compiling `ir` applies.
fn applied(ir: &str, options: &Options) -> Vec<&'static str> {
    let mut options = Options { verify_each: false, validate_each: false, ..options.clone() };
    options.pipeline.parameters.push(("instruction-select", "count-rules", 1));
    let report = minillc::compile(ir.as_bytes(), &options).unwrap().report;
    let selection = report.stages.iter().find(|stage| stage.name == "instruction-select").unwrap();
    selection.counts().into_iter().map(|(place, _)| place).collect()
}

fn assert_all_applied(target: &str, applied: HashSet<&str>) {
    let (root, mut idle) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/targets"), Vec::new());
    for entry in fs::read_dir(root.join(format!("src/{target}/rules"))).unwrap() {
        let path = entry.unwrap().path();
        let (text, name) = (fs::read_to_string(&path).unwrap(), path.strip_prefix(&root).unwrap().display());
        let rules = text.lines().map(str::trim).zip(1..).filter(|it| it.0.contains("=>") && !it.0.starts_with("//"));
        let unused = rules.filter(|(_, number)| !applied.contains(&*format!("{name}:{number}")));
        idle.extend(unused.map(|(rule, number)| format!("{name}:{number}: {rule}")));
    }
    assert!(idle.is_empty(), "no test runs these rules:\n{}", idle.join("\n"));
}

on_each_machine!(every_rule_is_run);

fn every_rule_is_run(machine: &Machine) {
    let mut all = HashSet::new();
    for functions in [operations::chains(machine), operations::idioms(), vectors::chains()] {
        all.extend(applied(&functions.concat(), &machine.checked(OptLevel::O2)));
    }
    for ir in programs::features(machine).iter().map(String::as_str).chain([machine.lua()]) {
        all.extend(programs::ways(machine).iter().flat_map(|way| applied(ir, &way.0)));
    }
    assert_all_applied(if machine.triple == TRIPLE { "aarch64" } else { "arm" }, all);
}

#[test]
fn every_rule_of_the_gpu_is_run() {
    let cases = gpu::CORPUS.iter().chain(&*gpu::UNOPTIMISED).chain(&*gpu::RANDOM);
    let each = cases.flat_map(|case| Processor::ALL.map(|processor| (case.ir(processor), processor)));
    let all = each.flat_map(|(ir, processor)| applied(ir, &gpu::options(processor, OptLevel::O2)));
    let (_, generic, selection) = gpu::selection_for_gfx803();
    assert_all_applied("amdgpu", all.chain(applied(&generic, &selection)).collect());
}
