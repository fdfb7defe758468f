//! The command: its spellings, its files and its exit statuses.

use std::fs;
use std::path::Path;

use minillc_tests::Scratch;

const GOOD: &str = "define i32 @f(i32 %a) {\n  %b = add i32 %a, 5\n  ret i32 %b\n}\n";

pub struct Run {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

pub fn minillc_in(scratch: &Scratch, options: &str, input: &str) -> Run {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_minillc-under-test"));
    let done = command
        .args(options.split_whitespace())
        .stdin(fs::File::open(scratch.write("stdin", input)).unwrap())
        .output()
        .unwrap();
    let [output, errors] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    Run { status: done.status.code().expect("no signal ends it"), output, errors }
}

pub fn minillc(options: &str, input: &str) -> Run {
    minillc_in(&Scratch::default(), options, input)
}

#[test]
fn options_have_llcs_spellings() {
    let expected = minillc("", GOOD).output;
    assert!(expected.contains("add\tw0, w0, #5"));
    let spellings = [
        "-O2 -mtriple=aarch64-linux-gnu -filetype=asm -o -",
        "--O2 --mtriple aarch64-unknown-linux-gnu --filetype asm --o=- -",
        "-O=3 -march arm64 -mcpu=generic -mattr=+neon,-sve -threads 2 -o=-",
        "-O 1 -march=aarch64 -mtriple=x86_64-linux-gnu -relocation-model pic -x=ir -verify-machineinstrs=true",
    ];
    spellings.into_iter().for_each(|options| assert_eq!(minillc(options, GOOD).output, expected, "{options}"));
}

#[test]
fn the_output_is_named_after_the_input() {
    let scratch = Scratch::default();
    for (input, options, output) in
        [("a.ll", "", "a.s"), ("a.ll", "-filetype=obj", "a.o"), ("b.c.ll", "", "b.c.s"), ("c.txt", "", "c.txt.s")]
    {
        scratch.write(input, GOOD);
        assert_eq!(minillc_in(&scratch, &format!("{options} {input}"), "").status, 0);
        assert!(scratch.path(output).exists(), "{output}");
    }
    scratch.write("d.ll", GOOD);
    assert_eq!(minillc_in(&scratch, "-filetype=null d.ll", "").status, 0);
    assert!(!scratch.path("d.o").exists() && !scratch.path("d.s").exists());
    assert_eq!(minillc_in(&scratch, "d.ll -o /dev/null", "").status, 0);
}

#[test]
fn bad_input_exits_1_with_its_place_and_leaves_files_alone() {
    let scratch = Scratch::default();
    scratch.write("bad.ll", GOOD.replace("%a, 5", "%missing, 5"));
    scratch.write("old.s", "old");
    for options in ["bad.ll", "bad.ll -o old.s"] {
        let run = minillc_in(&scratch, options, "");
        assert_eq!(run.status, 1);
        assert!(run.errors.starts_with("bad.ll:2:16: error: `%missing` is not defined"), "{}", run.errors);
        assert!(run.errors.contains("  %b = add i32 %missing, 5\n"), "{}", run.errors);
    }
    assert!(!scratch.path("bad.s").exists());
    assert_eq!(fs::read_to_string(scratch.path("old.s")).unwrap(), "old");
    for options in ["absent.ll", "-o absent/out.s", "-o /dev/full"] {
        assert_eq!(minillc_in(&scratch, options, GOOD).status, 1, "{options}");
    }
}

#[test]
fn a_usage_error_exits_2() {
    for options in [
        "-no-such-option",
        "-O4",
        "-filetype=exe",
        "-mtriple=x86_64-linux-gnu",
        "-mtriple=arm64-apple-macos",
        "-threads=0",
        "-mattr=-neon",
        "a.ll b.ll",
    ] {
        let run = minillc(options, GOOD);
        assert!(run.status == 2 && run.output.is_empty() && run.errors.contains("error"), "{options}");
    }
    assert!(minillc("-help", "").output.contains("filetype") && minillc("-version", "").status == 0);
}

#[test]
fn the_readmes_example_runs() {
    let (scratch, example) = (Scratch::default(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/collatz.ll"));
    assert_eq!(minillc_in(&scratch, "-filetype=obj -o collatz.o", &fs::read_to_string(example).unwrap()).status, 0);
    assert_eq!(minillc_tests::AARCH64.execute(&scratch, "collatz.o"), "27 takes 111 steps\n");
}

#[test]
fn completions_know_the_options() {
    assert!(minillc("-completions=bash", "").output.contains("--validate-each"));
    assert_eq!(minillc("-completions=nonesuch", "").status, 2);
}
