//! Whole programs, run under qemu against what llc-22 makes of the same IR.

use std::num::NonZeroUsize;

use minillc::{Boundary, FileType, Instance, Language, OptLevel, Options, Relocation};
use minillc_tests::{LUA, Scratch, TRIPLE, checked, clang, compile, program_path};

/// The standard pipeline with so few registers that nearly everything is spilled.
pub fn starved(level: OptLevel) -> Options {
    let mut options = checked(level);
    options.pipeline.parameters.push(("regalloc", "registers", 4));
    options
}

/// What the program prints when llc-22 compiles it. `others` are linked in too.
pub fn expected_output(scratch: &Scratch, ir: &str, others: &str) -> String {
    scratch.write("peer.ll", ir);
    scratch.run(&format!("llc-22 -mtriple={TRIPLE} -O1 -relocation-model=pic -filetype=obj peer.ll"));
    let output = scratch.execute(&format!("peer.o {others}"));
    assert!(!output.is_empty());
    output
}

fn check_every_way(ir: &str) {
    let scratch = Scratch::default();
    let expected = expected_output(&scratch, ir, "");
    let fixed = Options {
        relocation: Some(Relocation::Static),
        function_sections: true,
        data_sections: true,
        ..checked(OptLevel::O1)
    };
    let ways = [
        (checked(OptLevel::O0), ""),
        (checked(OptLevel::O2), ""),
        (starved(OptLevel::O3), ""),
        (fixed, "-static -Wl,--gc-sections"),
    ];
    for (options, link) in ways {
        scratch.write("ours.o", compile(ir, &options));
        assert_eq!(scratch.execute(&format!("ours.o {link}")), expected, "at {:?}", options.level);
    }
    scratch.write("ours.s", compile(ir, &Options { file_type: FileType::Assembly, ..checked(OptLevel::O3) }));
    for assembler in [format!("{TRIPLE}-as"), format!("llvm-mc-22 -triple={TRIPLE} -filetype=obj")] {
        scratch.run(&format!("{assembler} ours.s -o ours.o"));
        assert_eq!(scratch.execute("ours.o"), expected, "through {assembler}");
    }
}

#[test]
fn lua() {
    check_every_way(&LUA);
}

#[test]
fn c_features() {
    let hardened = ["-O2", "-fstack-protector-strong", "-mbranch-protection=standard"];
    for flags in [&["-O0"][..], &["-O2", "-g"], &hardened] {
        check_every_way(&clang(&program_path("features.c"), flags));
    }
}

#[test]
fn a_shared_library_links_and_runs() {
    let (scratch, ir) = (Scratch::default(), clang(&program_path("features.c"), &["-O2", "-fPIC"]));
    let expected = expected_output(&scratch, &ir, "");
    scratch.write("ours.o", compile(&ir, &checked(OptLevel::O2)));
    scratch.run(&format!("{TRIPLE}-gcc -shared -Wl,-z,text ours.o -o libours.so -lm"));
    assert_eq!(scratch.execute("-L. -lours -Wl,-rpath,$ORIGIN"), expected);
}

#[test]
fn the_output_does_not_depend_on_threads() {
    for file_type in [FileType::Object, FileType::Assembly] {
        let with =
            |threads| compile(&*LUA, &Options { threads: NonZeroUsize::new(threads), file_type, ..Options::default() });
        let alone = with(1);
        assert!([2, 7].into_iter().all(|threads| with(threads) == alone));
    }
}

#[test]
fn stopping_after_any_pass_and_starting_again_gives_the_same_object() {
    let hardened =
        clang(&program_path("features.c"), &["-O2", "-fstack-protector-strong", "-mbranch-protection=standard"]);
    let options = Options { verify_each: false, ..checked(OptLevel::O3) };
    for ir in [&*LUA, &hardened] {
        let whole = compile(ir, &options);
        let structure = minillc::pipeline_for(b"", &options).unwrap().structure();
        for pass in structure.lines().map(|line| line[..24].trim().parse::<Instance>().unwrap()) {
            let (mut first, mut second) = (options.clone(), Options { language: Language::Mir, ..options.clone() });
            first.pipeline.stop = Some(Boundary::After(pass.clone()));
            second.pipeline.start = Some(Boundary::After(pass.clone()));
            assert!(compile(compile(ir, &first), &second) == whole, "after {pass}");
        }
    }
}

#[test]
fn llc_takes_back_its_own_mir_after_our_passes() {
    let scratch = Scratch::default();
    let expected = expected_output(&scratch, &LUA, "");
    scratch.run("llc-22 -O2 -relocation-model=pic -stop-before=machine-cp peer.ll -o before.mir");
    let mut options = Options { language: Language::Mir, ..checked(OptLevel::O2) };
    options.pipeline.run_only = Some("machine-cp,postra-machine-sink".into());
    scratch.write("after.mir", compile(std::fs::read(scratch.path("before.mir")).unwrap(), &options));
    scratch
        .run("llc-22 -O2 -relocation-model=pic -start-after=machine-cp -verify-machineinstrs -filetype=obj after.mir");
    assert_eq!(scratch.execute("after.o"), expected);
}

/// A frame of 5 MB, and conditional branches over more than a megabyte of code.
#[test]
fn large_frames_and_far_branches() {
    let filler = "  store volatile i64 %n, ptr %low\n".repeat(270_000);
    let ir = format!(
        r#"@format = constant [9 x i8] c"%ld %ld\0A\00"
        declare i32 @printf(ptr, ...)
        define i64 @far(i64 %n) noinline {{
          %low = alloca i64
          %big = alloca [700000 x i64]
          %odd = alloca [33001 x i8]
          %top = getelementptr i64, ptr %big, i64 699999
          %unaligned = getelementptr i8, ptr %odd, i64 32001
          store volatile i64 %n, ptr %top
          store volatile i64 7, ptr %unaligned, align 1
          %bit = and i64 %n, 4
          %skip = icmp eq i64 %bit, 0
          br i1 %skip, label %end, label %long, !prof !0
        long:
          {filler}
          %again = icmp ugt i64 %n, 100
          br i1 %again, label %long, label %end
        end:
          %p = phi i64 [1, %0], [2, %long]
          %a = load volatile i64, ptr %top
          %b = load volatile i64, ptr %unaligned, align 1
          %s = add i64 %a, %b
          %r = mul i64 %s, %p
          ret i64 %r
        }}
        define i32 @main() {{
          %a = call i64 @far(i64 3)
          %b = call i64 @far(i64 5)
          call i32 (ptr, ...) @printf(ptr @format, i64 %a, i64 %b)
          ret i32 0
        }}
        !0 = !{{!"branch_weights", i32 1, i32 9}}"#
    );
    let scratch = Scratch::default();
    for level in [OptLevel::O0, OptLevel::O2] {
        let output = minillc::compile(ir.as_bytes(), &checked(level)).unwrap();
        assert!(output.report.stats_table().contains("branches relaxed"));
        scratch.write("ours.o", output.bytes);
        assert_eq!(scratch.execute("ours.o"), "10 24\n");
    }
}
