//! The pipeline of each level, what each toggle does to it, and the orders that are refused.

use crate::command::minillc;

const SELECT: &str =
    "irtranslator,legalizer,combiner,regbankselect,instruction-select,machinelicm,peephole-opt,regalloc";
const LEAST: &str = "irtranslator,legalizer,regbankselect,instruction-select,regalloc,prologepilog,postrapseudos";
const FINISH: &str = "aarch64-ldst-opt,aarch64-branch-targets,branch-relaxation";

fn pipeline(options: &str) -> String {
    let run = minillc(&format!("-mtriple=aarch64 -print-pipeline {options}"), "");
    assert_eq!(run.status, 0, "{}", run.errors);
    run.output.trim().to_owned()
}

fn refusal(options: &str) -> String {
    // The input is bad too, but the pipeline is judged before any function is read.
    let run = minillc(
        options,
        if options.contains("mir") { "name: f\nbody: |\n  nonsense" } else { "define void @f() { nonsense }" },
    );
    assert_eq!((run.status, &*run.output), (2, ""), "{}", run.errors);
    run.errors
}

#[test]
fn each_level_has_its_pipeline() {
    let middle = "machine-cp,postra-machine-sink,shrink-wrap,prologepilog,postrapseudos,branch-folder,block-placement";
    assert_eq!(pipeline("-O0"), format!("{LEAST},aarch64-branch-targets,branch-relaxation"));
    for level in ["-O1", "-O2", "", "-global-isel"] {
        assert_eq!(pipeline(level), format!("{SELECT},{middle},{FINISH}"));
    }
    assert_eq!(pipeline("-O3"), format!("{SELECT},{middle}<tail-dup-size=4>,machine-cp<target-moves=1>,{FINISH}"));

    let (arm, needed) = (
        |level: &str| pipeline(&format!("-mtriple=armv7-linux-gnueabihf {level}")),
        "thumb2-it,arm-cp-islands,branch-relaxation",
    );
    assert_eq!(arm("-O0"), format!("{LEAST},{needed}"));
    for level in ["-O1", "-O2", "-O3"] {
        assert_eq!(arm(level), pipeline(level).replace(FINISH, &format!("arm-ldst-opt,thumb2-reduce-size,{needed}")));
    }

    let gpu = |level: &str| pipeline(&format!("-mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 {level}"));
    let masked = |passes: &str| passes.replace("regalloc", "regalloc,si-lower-control-flow");
    let (late, last) = ("si-late-branch-lowering", "si-insert-waitcnts,post-RA-hazard-rec,branch-relaxation");
    assert_eq!(gpu("-O0"), format!("{},{late},{last}", masked(LEAST)));
    for level in ["-O1", "-O2", "-O3"] {
        let passes = masked(&pipeline(level))
            .replace("peephole-opt,", "")
            .replace("branch-folder,", "")
            .replace("combiner", "combiner,machine-cse,si-load-store-opt");
        assert_eq!(gpu(level), passes.replace(FINISH, &format!("{late},gcn-create-vopd,{last}")));
    }
}

#[test]
fn each_toggle_has_its_effect() {
    const LATE: &str = "machine-cp<target-moves=1>,";
    let edits: [(&str, &[(&str, &str)]); 17] = [
        ("-disable-peephole", &[("peephole-opt,", "")]),
        ("-disable-branch-fold", &[("branch-folder,", "")]),
        ("-disable-copyprop", &[(LATE, ""), ("machine-cp,", "")]),
        ("-disable-pass=machine-cp", &[(LATE, ""), ("machine-cp,", "")]),
        ("-aarch64-enable-copy-propagation=false", &[(LATE, "")]),
        ("-aarch64-enable-copy-propagation=true", &[]),
        ("-enable-late-copyprop=false", &[(LATE, "")]),
        ("-disable-pass=machine-cp#1,combiner", &[("machine-cp,", ""), ("combiner,", "")]),
        ("-mcp-use-is-copy-instr", &[("machine-cp,", LATE)]),
        ("-disable-postra-machine-sink", &[("postra-machine-sink,", "")]),
        ("-enable-shrink-wrap=false", &[("shrink-wrap,", "")]),
        ("-enable-shrink-wrap", &[]),
        ("-disable-block-placement", &[("block-placement<tail-dup-size=4>,", "")]),
        ("-disable-block-placement=0", &[]),
        ("-disable-tail-duplicate", &[("size=4", "size=0")]),
        ("-tail-dup-size 7", &[("size=4", "size=7")]),
        ("--tail-dup-placement-threshold=1", &[("size=4", "size=1")]),
    ];
    for (toggle, replacements) in edits {
        let expected = replacements.iter().fold(pipeline("-O3"), |text, (old, new)| text.replace(old, new));
        assert_eq!(pipeline(&format!("-O3 {toggle}")), expected, "{toggle}");
    }
}

#[test]
fn boundaries_count_instances() {
    assert_eq!(pipeline("-O3 -stop-before=machine-cp"), SELECT);
    assert_eq!(pipeline("-O3 -x mir -start-after=machine-cp,1"), FINISH);
    assert_eq!(pipeline("-O3 -x mir -start-before=machine-cp,0 -stop-after=machine-cp"), "machine-cp");
    assert_eq!(
        pipeline("-O3 -x mir -start-before=machine-cp#2 -stop-before=aarch64-ldst-opt"),
        "machine-cp<target-moves=1>"
    );
}

#[test]
fn a_printed_pipeline_can_be_edited_and_taken_back() {
    let text = pipeline("-O3");
    assert_eq!(pipeline(&format!("-pipeline={text}")), text);
    let edited = text.replace(
        "machine-cp,postra-machine-sink",
        "postra-machine-sink,machine-cp,block-placement<tail-dup-size=9>,machine-cp",
    );
    let run = minillc(
        &format!("-pipeline={edited} -debug-pass=Structure -verify-machineinstrs -validate-each"),
        "define void @f() { ret void }",
    );
    assert!(
        run.output.contains("\tret\n")
            && run.errors.contains("machine-cp #3 ")
            && run.errors.contains("block-placement #2 "),
        "{}",
        run.errors
    );
}

#[test]
fn an_order_that_cannot_work_is_refused_with_its_reason() {
    let refused = [
        (
            ("legalizer,combiner,regbankselect", "regbankselect,legalizer"),
            "`regbankselect` cannot run until operations are legal, which `legalizer` does",
        ),
        (
            ("regalloc,machine-cp", "machine-cp,regalloc"),
            "`machine-cp` cannot run until registers are allocated, which `regalloc` does",
        ),
        (
            ("machinelicm,peephole-opt,regalloc", "regalloc,machinelicm"),
            "`machinelicm` runs only while the code is in SSA form, which `regalloc` ends",
        ),
        (("combiner,regbankselect", "regbankselect,combiner"), "`combiner` cannot run once register banks are chosen"),
        (("prologepilog", "prologepilog,prologepilog"), "`prologepilog` cannot run once the frame is laid out"),
        (
            ("shrink-wrap,prologepilog", "prologepilog,shrink-wrap"),
            "`shrink-wrap` must come before `prologepilog`, because the prologue goes where",
        ),
        (
            ("branch-targets", "branch-targets,block-placement"),
            "`block-placement` must come before `aarch64-branch-targets`, because a duplicated",
        ),
        (
            ("branch-relaxation", "branch-relaxation,machine-cp"),
            "no output until branches are within their range, so `branch-relaxation` must run",
        ),
        (("postrapseudos,", ""), "cannot run until pseudo-instructions are expanded, which `postrapseudos` does"),
        (("irtranslator,", ""), "`legalizer` cannot run until the IR is translated"),
    ];
    for ((old, new), reason) in refused {
        let errors = refusal(&format!("-pipeline={}", pipeline("").replace(old, new)));
        assert!(errors.contains(reason), "{errors}");
    }
    assert!(
        refusal("-x mir -run-pass=aarch64-branch-targets,shrink-wrap").contains("has chosen, and a landing pad must")
    );
}

#[test]
fn a_mistaken_request_is_refused() {
    let refused = [
        ("-x mir -run-pass=machine-cpp", "there is no pass `machine-cpp`; did you mean `machine-cp`?"),
        ("-print-after=shrinkwrap", "did you mean `shrink-wrap`?"),
        ("-x mir -passes=block-placement<tail-size=1>", "did you mean `tail-dup-size`?"),
        ("-disable-pass=regalloc", "`regalloc` cannot be disabled"),
        ("-stop-after=machine-cp,1", "the pipeline has no `machine-cp #2`"),
        ("-x mir -start-after=regalloc -stop-before=legalizer", "would stop before it starts"),
        ("-start-after=regalloc", "only on MIR input"),
    ];
    for (options, reason) in refused {
        assert!(refusal(options).contains(reason), "{options}");
    }
}

#[test]
fn every_pass_is_listed() {
    let listed = minillc("-list-passes", "").output;
    assert!(pipeline("-O2").split(',').all(|name| listed.lines().any(|line| line.starts_with(&format!("{name} ")))));
}
