//! AMDGPU kernels on the simulator, and llc and its assembler as second judges of the same code.

use std::sync::LazyLock;

use minillc::{Boundary, FileType, Language, OptLevel, Options};
use minillc_gpu_tests::{Case, Processor, Source, corpus, random_source};
use minillc_tests::{Scratch, assert_resumes_after_each_pass, checked, compile};

pub static CORPUS: LazyLock<Vec<Case>> =
    LazyLock::new(|| corpus().iter().map(|source| Case::new(source, "-O2")).collect());
/// They keep their variables in private memory, and call every helper.
pub static UNOPTIMISED: LazyLock<Vec<Case>> =
    LazyLock::new(|| corpus().iter().map(|source| Case::new(source, "-O0")).collect());
/// In 109, both edges of a block have moves that could go before its branch.
pub static RANDOM: LazyLock<Vec<Case>> =
    LazyLock::new(|| (100..116).map(|seed| Case::new(&random_source(seed), "-O2")).collect());

pub fn options(processor: Processor, level: OptLevel) -> Options {
    Options { triple: Some("amdgcn-amd-amdhsa".into()), cpu: Some(processor.name().into()), ..checked(level) }
}

fn each_of_corpus() -> impl Iterator<Item = (&'static str, Processor)> {
    CORPUS.iter().flat_map(|case| Processor::ALL.map(|processor| (case.ir(processor), processor)))
}

fn assert_match_host(cases: &[Case], levels: &[OptLevel]) {
    for (case, &level) in cases.iter().flat_map(|case| levels.iter().map(move |level| (case, level))) {
        for processor in Processor::ALL {
            let failures = case.check(processor, |ir, processor| compile(ir, &options(processor, level)));
            assert!(failures.is_empty(), "{level:?}: {failures:#?}");
        }
    }
}

const LEVELS: [OptLevel; 3] = [OptLevel::O0, OptLevel::O2, OptLevel::O3];

#[test]
fn kernels_match_the_host() {
    assert_match_host(&CORPUS, &LEVELS);
}

#[test]
fn kernels_that_clang_has_not_optimised_match_the_host() {
    assert_match_host(&UNOPTIMISED, &[OptLevel::O2]);
}

#[test]
fn random_kernels_match_the_host() {
    assert_match_host(&RANDOM, &LEVELS);
}

#[test]
fn kernels_with_few_registers_match_the_host() {
    for (case, processor) in CORPUS.iter().flat_map(|case| Processor::ALL.map(|processor| (case, processor))) {
        let mut options = options(processor, OptLevel::O2);
        options.pipeline.parameters.push(("regalloc", "registers", 10));
        let failures = case.check(processor, |ir, _| compile(ir, &options));
        assert!(failures.is_empty(), "{failures:#?}");
    }
}

/// The simulator has no gfx803, but gfx900 has its instructions. So this is generic MIR of the kernels of `control`, and the
/// options that select it as for gfx803.
pub fn selection_for_gfx803() -> (&'static Case, String, Options) {
    let case = CORPUS.iter().find(|case| case.source().name == "control").unwrap();
    let mut options = options(Processor::Gfx900, OptLevel::O2);
    options.pipeline.stop = Some(Boundary::After("regbankselect".parse().unwrap()));
    let generic = String::from_utf8(compile(case.ir(Processor::Gfx900), &options)).unwrap();
    (options.language, options.pipeline.stop) = (Language::Mir, None);
    options.pipeline.run_only = Some("instruction-select".into());
    (case, generic.replace("gfx900", "gfx803"), options)
}

#[test]
fn what_is_selected_for_gfx803_runs_on_gfx900() {
    let (case, generic, selection) = selection_for_gfx803();
    let selected = String::from_utf8(compile(generic, &selection)).unwrap().replace("gfx803", "gfx900");
    let object = compile(selected, &Options { language: Language::Mir, ..options(Processor::Gfx900, OptLevel::O2) });
    let failures = case.check_object(Processor::Gfx900, &object);
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn branches_may_nest_deeper_than_there_are_registers_for_masks() {
    const DEPTH: usize = 120;
    let open = |level| format!("if (in[GID + {level}] % 97 != 3) {{ out[GID * 2] += {level};\n");
    let close = |level| format!("}} out[GID * 2 + 1] = out[GID * 2 + 1] * 3 + {level};\n");
    let body: String = (0..DEPTH).map(open).chain((0..DEPTH).map(close)).collect();
    let source = Source { name: "deep".into(), text: format!("#include \"prelude.h\"\nK(deep) {{\n{body}}}\n") };
    let case = Case::new(&source, "-O0");
    for processor in Processor::ALL {
        let text =
            compile(case.ir(processor), &Options { file_type: FileType::Assembly, ..options(processor, OptLevel::O2) });
        assert!(String::from_utf8_lossy(&text).contains("v_cmp_eq_u32_e32\tvcc"), "no station needed a mark");
    }
    assert_match_host(&[case], &[OptLevel::O2]);
}

#[test]
fn assembly_gives_the_same_code_object() {
    let scratch = Scratch::default();
    for (ir, processor) in each_of_corpus() {
        let options = options(processor, OptLevel::O2);
        scratch.write("direct.o", compile(ir, &options));
        scratch.write("code.s", compile(ir, &Options { file_type: FileType::Assembly, ..options }));
        scratch.run(&format!(
            "llvm-mc-22 -triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj code.s -o assembled.o"
        ));
        let [direct, assembled] = ["direct", "assembled"].map(|name| {
            scratch.run(&format!("ld.lld-22 -shared {name}.o -o linked"));
            let header = scratch.run("llvm-readelf-22 --file-header linked");
            let identity = header.lines().filter(|line| line.contains("ABI") || line.contains("Flags"));
            let contents = scratch.run("llvm-readelf-22 --notes -x .text -x .rodata linked");
            identity.chain(contents.lines()).map(str::to_owned).collect::<Vec<_>>()
        });
        assert_eq!(direct.iter().zip(&assembled).find(|(own, other)| own != other), None);
        assert_eq!(direct.len(), assembled.len());
    }
}

#[test]
fn stopping_after_any_pass_and_starting_again_gives_the_same_object() {
    for (ir, processor) in each_of_corpus() {
        let options = Options { verify_each: false, validate_each: false, ..options(processor, OptLevel::O3) };
        assert_resumes_after_each_pass(ir, &options);
    }
}

/// How many waits and no-ops llc's pass adds to MIR that its verifier accepts.
fn added_by_llc(mir: &str, processor: Processor, pass: &str) -> usize {
    let scratch = Scratch::default();
    // On wave32, llc reads only this spelling of an implicit operand.
    scratch.write("own.mir", mir.replace("implicit $vcc_lo", "implicit $vcc").replace("-def $vcc_lo", "-def $vcc"));
    let llc = format!("llc-22 -mcpu={processor} -mattr=+enable-flat-scratch -verify-machineinstrs own.mir -o -");
    // To give its registers back early, a kernel may send a message after a no-op. The hardware does not need that.
    let [before, after] = ["none", pass].map(|pass| {
        let text = scratch.run(&format!("{llc} -run-pass={pass}"));
        text.matches("S_WAITCNT").count() + text.matches("S_NOP").count() - text.matches("S_SENDMSG").count()
    });
    after.saturating_sub(before)
}

#[test]
fn llc_finds_no_fault_and_no_wait_or_hazard_to_add() {
    for pass in ["si-insert-waitcnts", "post-RA-hazard-rec"] {
        let mut added_without_ours = [0; 2];
        for (ir, processor) in each_of_corpus() {
            let added = |stop| {
                let mut options = options(processor, OptLevel::O2);
                options.pipeline.stop = Some(stop);
                added_by_llc(&String::from_utf8_lossy(&compile(ir, &options)), processor, pass)
            };
            assert_eq!(added(Boundary::After("branch-relaxation".parse().unwrap())), 0, "{pass} on {processor}");
            if added_without_ours[processor as usize] == 0 {
                added_without_ours[processor as usize] = added(Boundary::Before(pass.parse().unwrap()));
            }
        }
        assert!(!added_without_ours.contains(&0), "llc's {pass} never adds anything");
    }
}
