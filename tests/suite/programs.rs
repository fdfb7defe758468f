//! Whole programs, run under qemu against what llc-22 makes of the same IR.

use std::num::NonZeroUsize;

use minillc::{FileType, Language, OptLevel, Options, Relocation};
use minillc_tests::{
    AARCH64, LUA, Machine, Scratch, TRIPLE, assert_resumes_after_each_pass, compile, on_each_machine, program_path,
};

/// The standard pipeline with so few registers that nearly everything is spilled.
pub fn starved(machine: &Machine, level: OptLevel) -> Options {
    let mut options = machine.checked(level);
    options.pipeline.parameters.push(("regalloc", "registers", 4));
    options
}

/// What the program prints when llc-22 compiles it. `others` are linked in too.
pub fn expected_output(machine: &Machine, scratch: &Scratch, ir: &str, others: &str) -> String {
    scratch.write("peer.ll", ir);
    scratch.run(&format!("llc-22 -mtriple={} -O1 -relocation-model=pic -filetype=obj peer.ll", machine.triple));
    let output = machine.execute(scratch, &format!("peer.o {others}"));
    assert!(!output.is_empty());
    output
}

/// The options with which each program is run, and the linker's flags for them.
pub fn ways(machine: &Machine) -> [(Options, &'static str); 4] {
    let fixed = Options {
        relocation: Some(Relocation::Static),
        function_sections: true,
        data_sections: true,
        ..machine.checked(OptLevel::O1)
    };
    [
        (machine.checked(OptLevel::O0), ""),
        (machine.checked(OptLevel::O2), ""),
        (starved(machine, OptLevel::O3), ""),
        (fixed, "-static -Wl,--gc-sections"),
    ]
}

fn check_every_way(machine: &Machine, ir: &str) {
    let scratch = Scratch::default();
    let expected = expected_output(machine, &scratch, ir, "");
    for (options, link) in ways(machine) {
        scratch.write("ours.o", compile(ir, &options));
        assert_eq!(machine.execute(&scratch, &format!("ours.o {link}")), expected, "at {:?}", options.level);
    }
    scratch.write("ours.s", compile(ir, &Options { file_type: FileType::Assembly, ..machine.checked(OptLevel::O3) }));
    for assembler in machine.assemblers() {
        scratch.run(&format!("{assembler} ours.s -o ours.o"));
        assert_eq!(machine.execute(&scratch, "ours.o"), expected, "through {assembler}");
    }
}

fn hardened(machine: &Machine) -> &'static [&'static str] {
    if machine.triple == TRIPLE {
        &["-O2", "-fstack-protector-strong", "-mbranch-protection=standard"]
    } else {
        &["-O2", "-fstack-protector-strong", "-mcpu=cortex-a15"]
    }
}

on_each_machine!(lua);

fn lua(machine: &Machine) {
    check_every_way(machine, machine.lua());
}

on_each_machine!(c_features);

fn c_features(machine: &Machine) {
    features(machine).iter().for_each(|ir| check_every_way(machine, ir));
}

pub fn features(machine: &Machine) -> [String; 3] {
    [&["-O0"][..], &["-O2", "-g"], hardened(machine)].map(|flags| machine.clang(&program_path("features.c"), flags))
}

on_each_machine!(a_shared_library_links_and_runs);

fn a_shared_library_links_and_runs(machine: &Machine) {
    let (scratch, ir) = (Scratch::default(), machine.clang(&program_path("features.c"), &["-O2", "-fPIC"]));
    let expected = expected_output(machine, &scratch, &ir, "");
    scratch.write("ours.o", compile(&ir, &machine.checked(OptLevel::O2)));
    scratch.run(&format!("{}-gcc -shared -Wl,-z,text ours.o -o libours.so -lm", machine.gnu));
    assert_eq!(machine.execute(&scratch, "-L. -lours -Wl,-rpath,$ORIGIN"), expected);
}

on_each_machine!(the_output_does_not_depend_on_threads);

fn the_output_does_not_depend_on_threads(machine: &Machine) {
    for file_type in [FileType::Object, FileType::Assembly] {
        let with = |threads| {
            compile(
                machine.lua(),
                &Options { threads: NonZeroUsize::new(threads), file_type, ..machine.checked(OptLevel::O2) },
            )
        };
        let alone = with(1);
        assert!([2, 7].into_iter().all(|threads| with(threads) == alone));
    }
}

on_each_machine!(stopping_after_any_pass_and_starting_again_gives_the_same_object);

fn stopping_after_any_pass_and_starting_again_gives_the_same_object(machine: &Machine) {
    let hardened = machine.clang(&program_path("features.c"), hardened(machine));
    let options = Options { verify_each: false, ..machine.checked(OptLevel::O3) };
    for ir in [machine.lua(), &hardened] {
        assert_resumes_after_each_pass(ir, &options);
    }
}

#[test]
fn llc_takes_back_its_own_mir_after_our_passes() {
    let (machine, scratch) = (&AARCH64, Scratch::default());
    let expected = expected_output(machine, &scratch, &LUA, "");
    scratch.run("llc-22 -O2 -relocation-model=pic -stop-before=machine-cp peer.ll -o before.mir");
    let mut options = Options { language: Language::Mir, ..machine.checked(OptLevel::O2) };
    options.pipeline.run_only = Some("machine-cp,postra-machine-sink".into());
    scratch.write("after.mir", compile(std::fs::read(scratch.path("before.mir")).unwrap(), &options));
    scratch
        .run("llc-22 -O2 -relocation-model=pic -start-after=machine-cp -verify-machineinstrs -filetype=obj after.mir");
    assert_eq!(machine.execute(&scratch, "after.o"), expected);
}

on_each_machine!(large_frames_and_far_branches);

/// A frame of 5 MB, and conditional branches over more than a megabyte of code.
fn large_frames_and_far_branches(machine: &Machine) {
    let filler = "  store volatile i64 %n, ptr %low\n  store volatile double 0.1, ptr @scale\n".repeat(135_000);
    let ir = format!(
        r#"@format = constant [11 x i8] c"%lld %lld\0A\00"
        @scale = global double 0.0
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
        let output = minillc::compile(ir.as_bytes(), &machine.checked(level)).unwrap();
        assert!(output.report.stats_table().contains("branches relaxed"));
        scratch.write("ours.o", output.bytes);
        assert_eq!(machine.execute(&scratch, "ours.o"), "10 24\n");
    }
}
