//! Input that is bad, unsupported, damaged, or just saved differently.

use fastrand::Rng;
use minillc::{Boundary, Failure, Instance, Language, OptLevel, Options};
use minillc_tests::{AARCH64, checked, compile, program_path};

/// Each input has a `¦` at the place of its error.
fn assert_errors(language: Language, cases: &[(&str, &str)]) {
    for (marked, message) in cases {
        let before = marked.split_once('¦').unwrap().0;
        let place = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        match minillc::compile(marked.replace('¦', "").as_bytes(), &Options { language, ..checked(OptLevel::O2) }) {
            Err(Failure::Input(error)) => {
                assert!((error.line, error.column) == place && error.message.contains(message), "{marked}\n{error:?}")
            }
            other => panic!("{marked}\n{other:?}"),
        }
    }
}

#[test]
fn malformed_ir_is_located() {
    assert_errors(
        Language::Ir,
        &[
            ("¦nonsense", "expected a definition"),
            ("define void @f() ¦{ ret void", "is not closed"),
            ("define i32 @f(i64 %a) {\n  %b = add i32 ¦%a, 1\n  ret i32 %b }", "expected the type `i32`, found `i64`"),
            ("define i32 @f() { ret ¦i64 0 }", "expected the type `i32`"),
            ("define void @f() { %a = add i32 ¦%a, 1\n ret void }", "does not dominate"),
            (
                "define i32 @f(i1 %c) { br i1 %c, label %t, label %j\nt: %a = add i32 1, 1\n br label %j\nj: ret i32 ¦%a }",
                "does not dominate",
            ),
            (
                "define void @f(i1 %c) { br i1 %c, label %t, label %j\nt: br label %j\nj: ¦%a = phi i32 [1, %t]\n ret void }",
                "one input for each edge",
            ),
            ("define void @f() { e: ¦br label %e }", "entry block"),
            ("define void @f() { br label ¦%nowhere }", "`%nowhere` is not defined"),
            (
                "define void @f(i8 %a) { ¦switch i8 %a, label %d [i8 1, label %d i8 1, label %d]\nd: ret void }",
                "two cases",
            ),
            ("define void @f() { %a = add i32 1, 1\n¦next: ret void }", "no terminator"),
            ("define void @f(i32 %a) { ¦%b = zext i32 %a to i8\n ret void }", "this cast cannot"),
            ("define void @f() { call void ¦@g()\n ret void }", "`@g` is not declared"),
            (
                "declare i32 @llvm.ctpop.i32(i64)\ndefine void @f() { ¦call i32 @llvm.ctpop.i32(i64 1)\n ret void }",
                "do not suit",
            ),
            ("@a = global i32 0\n¦@a = global i32 1", "defined twice"),
            ("@a = global [2 x i8] ¦c\"abc\"", "string of 3 bytes"),
            ("@a = global float ¦0.1", "not exactly"),
            ("¦%t = type { %t }", "contains itself"),
            ("@a = global ¦i99999 0", "from 1 to 32768 bits"),
            ("@\"é\" = global i32 ¦oops", "expected a value"),
        ],
    );
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    assert_errors(
        Language::Ir,
        &[
            (
                "declare i32 @p(...)\ndefine void @f() ¦personality ptr @p { ret void }",
                "unsupported: exception handling",
            ),
            ("define void @f(¦<vscale x 4 x i32> %a) { ret void }", "unsupported: scalable vectors"),
            ("define ¦swiftcc void @f() { ret void }", "unsupported: the calling convention `swiftcc`"),
            ("¦define void @f() naked { ret void }", "unsupported: the function attribute `naked`"),
            (
                "declare void @llvm.novel()\ndefine void @f() { ¦call void @llvm.novel()\n ret void }",
                "unsupported: the intrinsic `llvm.novel`",
            ),
            (
                "define void @f() { call void asm \"\", ¦\"~{nowhere}\"()\n ret void }",
                "unsupported: the constraint `{nowhere}`",
            ),
            ("define i32 @f() { %a = call i32 asm \"\", ¦\"r\"()\n ret i32 %a }", "these constraints do not suit"),
            ("target datalayout = ¦\"E\"", "unsupported: big-endian"),
            ("¦@a = global i8 0 \"bss-section\"=\"b\"", "unsupported: the attribute `bss-section`"),
            ("@a = global i8 0, ¦!associated !{}", "unsupported: the metadata `!associated`"),
            ("¦!llvm.dependent-libraries = !{!0}", "unsupported: the metadata `!llvm.dependent-libraries`"),
            ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"Code Model\", ¦i32 4}", "flag `Code Model`"),
            ("!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"stack-protector-guard\", ¦!\"sysreg\"}", "flag `stack-"),
            ("define void @f() { ¦call void @llvm.trap() \"trap-func-name\"=\"t\"\n ret void }", "`trap-func-name`"),
            ("declare void @g() \"aarch64_in_za\"\ndefine void @f() { ¦call void @g()\n ret void }", "`aarch64_in_za`"),
            (
                "declare void @g() \"dontcall-error\"\ndefine void @f() { ¦call void @g()\n ret void }",
                "must not be called",
            ),
        ],
    );
}

#[test]
fn malformed_mir_is_located() {
    assert_errors(
        Language::Mir,
        &[
            ("¦body: |\n  bb.0:", "no `name`"),
            ("name: f\nselected: ¦maybe", "`true` or `false`"),
            ("name: f\nbody: |\n  bb.0:\n    B ¦%bb.7", "`%bb.7` is not defined"),
            ("name: f\nbody: |\n  bb.0:\n    $x0 = LDRXui ¦%stack.0, 0", "`%stack.0` is not defined"),
            ("name: f\nbody: |\n  bb.0:\n    ¦$x0 = ADDXri $w1, 1, 0", "outside its class"),
            ("name: f\nbody: |\n  bb.0:\n    ¦BL &g", "without a register mask"),
            ("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    ¦$x0 = COPY $x1", "$x1 holds no value"),
            ("# Old line ends.¦\rname: f\r", "this line ends in a carriage return alone"),
            ("name: f\nbody: |\n  bb.0:\n    ¦$x0 = NOVEL $x1", "unsupported: emitting"),
        ],
    );
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let text = format!("@a = global {}i8{} zeroinitializer", "[1 x ".repeat(100_000), "]".repeat(100_000));
    assert!(
        matches!(minillc::compile(text.as_bytes(), &Options::default()), Err(Failure::Input(error)) if error.message.contains("limit of 256"))
    );
}

/// One program as IR, and as MIR at three stages.
fn samples() -> Vec<(String, Options)> {
    let ir = AARCH64.clang(&program_path("features.c"), &["-O2"]);
    let as_mir = |pass: &str| {
        let (mut first, mut second) =
            (checked(OptLevel::O2), Options { language: Language::Mir, ..checked(OptLevel::O2) });
        (first.pipeline.stop, second.pipeline.start) =
            (Some(Boundary::After(Instance::named(pass))), Some(Boundary::After(Instance::named(pass))));
        (String::from_utf8(compile(&ir, &first)).unwrap(), second)
    };
    vec![as_mir("irtranslator"), as_mir("instruction-select"), as_mir("regalloc"), (ir.clone(), checked(OptLevel::O2))]
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for (text, options) in samples() {
        let comment = if options.language == Language::Mir { "# a { note \"" } else { "; a { note \"" };
        let mut variants = vec![
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.trim_end().to_owned(),
            text.replace('\n', " \n\n"),
            format!("{comment}\n{text}{comment}"),
        ];
        if options.language == Language::Ir {
            variants.extend([
                text.replace("\n  ", "\n\t"),
                text.replace("\n  ", " /* } */ ; }\n"),
                text.replace(", align", " ,align"),
            ]);
        }
        let expected = compile(&text, &options);
        variants
            .iter()
            .enumerate()
            .for_each(|(index, variant)| assert!(compile(variant, &options) == expected, "variant {index}"));
    }
}

#[test]
fn damaged_input_never_breaks_the_compiler() {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    for (text, options) in samples() {
        let words: Vec<_> = text.split_inclusive([' ', '\n', ',', '(', ')']).collect();
        let first = words.iter().position(|word| *word == "...\n").unwrap_or(0);
        for _ in 0..500 {
            let (mut damaged, at) = (words.clone(), rng.usize(first..words.len()));
            match rng.u8(..4) {
                0 => damaged.truncate(at),
                1 => damaged[at] = "",
                // A word that starts alike tends to get past the reader.
                _ => {
                    damaged[at] = (0..50)
                        .map(|_| words[rng.usize(first..words.len())])
                        .find(|word| word[..1] == words[at][..1])
                        .unwrap_or("0 ")
                }
            }
            let result = minillc::compile(damaged.concat().as_bytes(), &options);
            let near = || damaged[at.saturating_sub(30)..damaged.len().min(at + 15)].concat();
            // Damaged MIR can mislead a pass, as a return does that can no longer be read as one.
            let is_caught = options.language == Language::Mir && matches!(result, Err(Failure::Invalid { .. }));
            assert!(
                is_caught || matches!(result, Ok(_) | Err(Failure::Input(_))),
                "{}\nnear `{}`:\n{}",
                result.unwrap_err(),
                words[at],
                near()
            );
        }
    }
}
