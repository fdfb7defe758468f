//! Watching the passes: times, counts, listings, logs and bisection; and passes of a user's own.

use std::num::NonZeroUsize;

use minillc::ir::mir::{Function, Properties};
use minillc::ir::pass::{Context, Pass};
use minillc::{Boundary, CustomPass, Failure, Instance, OptLevel, Options, PassInfo, RemarkPatterns};
use minillc_tests::{LUA, Scratch, checked};
use serde_json::Value;

use crate::command::{minillc, minillc_in};

const TWO: &str = "declare void @h(i64)
define i64 @\"f\\22<\"(i64 %a) { ret i64 %a }
define i64 @g(i64 %a) {\n  call void @h(i64 %a)\n  ret i64 %a\n}";

#[test]
fn the_rows_account_for_every_instruction_on_any_number_of_threads() {
    let reports = [1, 3].map(|threads| {
        let options = Options {
            time_passes: true,
            threads: NonZeroUsize::new(threads),
            level: OptLevel::O3,
            ..Options::default()
        };
        minillc::compile(LUA.as_bytes(), &options).unwrap().report
    });
    let counts = |report: &minillc::Report| {
        report
            .stages
            .iter()
            .map(|it| (it.name.clone(), it.instructions_in, it.instructions_out, it.counts()))
            .collect::<Vec<_>>()
    };
    assert_eq!(counts(&reports[0]), counts(&reports[1]));
    assert_eq!([reports[0].threads, reports[1].threads], [1, 3]);
    let passes: Vec<_> = reports[0].stages.iter().filter(|stage| stage.instructions_out > 0).collect();
    assert!(
        passes.windows(2).all(|pair| pair[0].instructions_out == pair[1].instructions_in && !pair[1].time.is_zero())
    );
    assert!(
        ["read function", "machine-cp", "machine-cp #2", "emit function"]
            .iter()
            .all(|&name| passes.iter().any(|stage| stage.name == name))
    );
    assert!(reports[0].total() <= reports[0].elapsed);
}

#[test]
fn times_come_as_a_table_as_json_and_as_a_trace() {
    let scratch = Scratch::default();
    let run = minillc_in(
        &scratch,
        "-O3 -filetype=null -time-passes -stats -time-passes-json=a.json -time-trace-file=b.json",
        TWO,
    );
    assert!(
        run.errors.contains("  machine-cp #2\n")
            && run.errors.contains("100.0%")
            && run.errors.contains("- registers saved"),
        "{}",
        run.errors
    );
    let [report, trace] = ["a.json", "b.json"]
        .map(|name| serde_json::from_slice::<Value>(&std::fs::read(scratch.path(name)).unwrap()).unwrap());
    let seconds: f64 =
        report["stages"].as_array().unwrap().iter().map(|stage| stage["seconds"].as_f64().unwrap()).sum();
    assert!(report["version"] == 1 && (seconds - report["total_seconds"].as_f64().unwrap()).abs() < 1e-9);
    assert!(
        trace["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .any(|event| event["name"] == "regalloc" && event["args"]["function"] == "f\"<")
    );
}

#[test]
fn listings_show_the_chosen_passes_and_functions() {
    let headings = |options: &str| {
        minillc(&format!("-filetype=null {options}"), TWO)
            .errors
            .lines()
            .filter(|line| line.starts_with("# ***"))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        headings("-print-before=regalloc -print-after=machine-cp -filter-print-funcs=g"),
        ["# *** IR Dump Before regalloc ***", "# *** IR Dump After machine-cp ***"]
    );
    assert_eq!([headings("-O0 -print-after-all").len(), headings("-O0 -print-before-all").len()], [18, 16]);
    let changes = minillc("-filetype=null -print-changed=diff -filter-print-funcs=g", TWO).errors;
    assert!(
        changes.contains("Changes by machine-cp on g ***\n@@")
            && changes.contains("\n-    $x0 = COPY renamable $x19\n"),
        "{changes}"
    );
    assert!(!changes.contains("Changes by combiner"));
}

#[test]
fn bisection_counts_optional_passes_over_all_functions() {
    let run = minillc("-opt-bisect-limit=11 -stop-after=block-placement", TWO);
    let lines: Vec<_> = run.errors.lines().collect();
    assert_eq!(
        lines[10..12],
        [
            "BISECT: running pass (11) peephole-opt on function (g)",
            "BISECT: NOT running pass (12) machine-cp on function (g)"
        ]
    );
    assert!(run.output.len() > minillc("-opt-bisect-limit=12 -stop-after=block-placement", TWO).output.len());
}

#[test]
fn the_log_shows_decisions_with_their_function_and_pass() {
    let scratch = Scratch::default();
    let mut command = scratch.command(env!("CARGO_BIN_EXE_minillc-under-test"));
    let logged = command
        .env("RUST_LOG", "minillc_passes=debug")
        .arg("-filetype=null")
        .arg(scratch.write("a.ll", TWO))
        .output()
        .unwrap()
        .stderr;
    let logged = String::from_utf8(logged).unwrap();
    assert!(
        logged
            .lines()
            .any(|line| line.contains("name=g") && line.contains("machine-cp") && line.contains("changes nothing")),
        "{logged}"
    );
}

#[test]
fn explaining_does_not_change_the_code() {
    let plain = Options { level: OptLevel::O3, ..Options::default() };
    let remarks = RemarkPatterns { done: Some(".".into()), missed: Some(".".into()) };
    let [quiet, explained] = [plain.clone(), Options { remarks, html_report: true, ..plain }]
        .map(|options| minillc::compile(LUA.as_bytes(), &options).unwrap());
    assert!(quiet.bytes == explained.bytes && quiet.log.is_empty());
    let log = String::from_utf8(explained.log).unwrap();
    for pass in ["regalloc", "machine-cp", "machine-cp #2", "postra-machine-sink", "shrink-wrap", "block-placement"] {
        assert!(["remark", "missed"].iter().all(|kind| log.contains(&format!("{kind}: {pass} in `"))), "{pass}");
    }
}

type Edit = fn(&mut Function);

struct Faulty(Edit);

impl Pass for Faulty {
    fn run(&mut self, function: &mut Function, _: &mut Context<'_>) -> minillc::ir::Result<()> {
        (self.0)(function);
        Ok(())
    }
}

#[test]
fn a_fault_in_a_pass_names_the_pass_and_the_function() {
    let faults: [(Edit, &str); 2] = [
        (|function| assert!(!function.frame.has_calls, "a call"), "a call"),
        (
            |function| {
                function
                    .first(function.entry())
                    .filter(|_| function.frame.has_calls)
                    .into_iter()
                    .for_each(|inst| function.remove(inst))
            },
            "$x19 holds no value",
        ),
    ];
    for (fault, reason) in faults {
        let (mut options, info) =
            (checked(OptLevel::O2), PassInfo::new("mine", "", Properties::NO_VREGS, move || Faulty(fault)));
        options.pipeline.custom.push(CustomPass { info, place: Some(Boundary::After(Instance::named("regalloc"))) });
        let Err(Failure::Internal { function, stage, message }) = minillc::compile(TWO.as_bytes(), &options) else {
            panic!("no internal error")
        };
        assert!(function.as_deref() == Some("g") && stage == "mine" && message.contains(reason), "{message}");
    }
}
