//! llc's code must give the host's results on the simulator.

use std::sync::LazyLock;

use minillc_gpu_tests::{Case, Processor, compile_with, corpus, random_source};

pub const LLC: &str = "llc-22 -mattr=+enable-flat-scratch";

static CORPUS: LazyLock<Vec<Case>> = LazyLock::new(|| corpus().iter().map(|source| Case::new(source, "-O2")).collect());

/// `miscompiled` names the kernels that llc gets wrong. They have to fail, so that the list stays true.
fn calibrate(cases: &[Case], processor: Processor, flags: &str, miscompiled: &[&str]) {
    let llc = |ir: &str, processor| compile_with(&format!("{LLC} {flags}"), ir, processor).unwrap();
    let failures: Vec<_> = cases.iter().flat_map(|case| case.check(processor, llc)).collect();
    assert!(failures.iter().map(|failure| &failure.name).eq(miscompiled), "{flags}: {failures:#?}");
}

#[test]
fn unoptimised() {
    calibrate(&CORPUS, Processor::Gfx900, "-O0", &[]);
    // Before a 32-bit byte swap, llc copies only the low half of the operand, with v_mov_b16.
    calibrate(&CORPUS, Processor::Gfx1100, "-O0", &["integers/wide"]);
}

#[test]
fn optimised() {
    Processor::ALL.into_iter().for_each(|processor| calibrate(&CORPUS, processor, "-O2", &[]));
}

/// gfx1100 is made to keep 16-bit values in whole registers here, for the other spelling of those instructions.
#[test]
fn aggressive() {
    Processor::ALL.into_iter().for_each(|processor| calibrate(&CORPUS, processor, "-O3 -mattr=-real-true16", &[]));
}

#[test]
fn global_isel() {
    // llc keeps a phi of uniform values in an SGPR although a divergent branch chooses between them.
    let miscompiled = ["control/early_exits", "memory/private_arrays"];
    for processor in Processor::ALL {
        calibrate(&CORPUS, processor, "-O2 -global-isel -mattr=-real-true16", &miscompiled);
    }
}

#[test]
fn random_kernels() {
    let cases: Vec<_> = (1..=8).map(|seed| Case::new(&random_source(seed), "-O2")).collect();
    Processor::ALL.into_iter().for_each(|processor| calibrate(&cases, processor, "-O2", &[]));
}
