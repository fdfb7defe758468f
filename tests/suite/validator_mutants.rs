//! Breaks real functions at random. Whenever the program then misbehaves under qemu or on the GPU simulator, the
//! validator must have objected.
//!
//! `MUTANTS=N` tries more of them and `SEED=N` others. The counts are printed.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use minillc::ir::isa::Traits;
use minillc::ir::mir::print::Printer;
use minillc::ir::mir::{Function, Inst, Operand, Properties, verify};
use minillc::ir::pass::{Context, Pass};
use minillc::{Boundary, CustomPass, Failure, Instance, OptLevel, Options, PassInfo};
use minillc_gpu_tests::{Case, Processor, corpus};
use minillc_tests::{Machine, Scratch, checked, on_each_machine, program_path};

/// Changes one instruction of one function.
#[derive(Clone)]
struct Mutator {
    function: String,
    seed: u64,
    /// What it did, if it found something to do.
    done: Arc<Mutex<Option<String>>>,
}

impl Pass for Mutator {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> minillc::ir::Result<()> {
        if context.module.name(function.symbol) != self.function {
            return Ok(());
        }
        // The change must be well formed, or the verifier would do the validator's work. Liveness is no part of that.
        function.properties -= Properties::TRACKS_LIVENESS;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let insts: Vec<_> = function.all_insts().collect();
        let mutate = [change_register, change_register, drop_copy, swap_branch][random.usize(..4)];
        for _ in 0..200 {
            let (mut mutant, inst) = (function.clone(), insts[random.usize(..insts.len())]);
            if mutate(&mut mutant, inst, &mut random).is_some()
                && verify::verify(&mutant, context.module, context.analyses).is_ok()
            {
                let [old, new] =
                    [&*function, &mutant].map(|function| Printer { function, module: context.module }.describe(inst));
                *self.done.lock().unwrap() = Some(format!("`{old}` to `{}`", if old == new { "" } else { &new }));
                *function = mutant;
                break;
            }
        }
        Ok(())
    }
}

fn change_register(function: &mut Function, inst: Inst, random: &mut fastrand::Rng) -> Option<()> {
    let (isa, index) = (function.isa, random.choice(0..function.operands(inst).len())?);
    let old =
        Some(function.operands(inst)[index]).filter(|it| !it.is_implicit()).as_ref().and_then(Operand::as_phys)?;
    // One that the function uses anyway is likelier to hold something like the right value.
    let insts = function.all_insts();
    let used = insts.flat_map(|inst| function.operands(inst)).filter_map(Operand::as_phys);
    let others: Vec<_> = used.filter(|&reg| reg != old && isa.class_of(reg) == isa.class_of(old)).collect();
    function.set_reg(inst, index, random.choice(others)?);
    Some(())
}

fn drop_copy(function: &mut Function, inst: Inst, _: &mut fastrand::Rng) -> Option<()> {
    function.as_copy(inst, true).map(|_| function.remove(inst))
}

fn swap_branch(function: &mut Function, inst: Inst, _: &mut fastrand::Rng) -> Option<()> {
    let is_conditional = function.is(inst, Traits::BRANCH) && !function.is(inst, Traits::BARRIER);
    is_conditional.then(|| (function.isa.invert_branch)(function, inst))
}

/// What an object prints, if it runs to a clean end in good time.
fn behaviour(machine: &Machine, scratch: &Scratch, object: &[u8]) -> Option<Vec<u8>> {
    scratch.write("mutant.o", object);
    scratch.run(&format!("{}-gcc mutant.o -o mutant -lm", machine.gnu));
    let qemu = format!("qemu-{}", machine.gnu.split('-').next().expect("an architecture"));
    let script = format!("ulimit -c 0 -t 1 -f 1024; timeout 60 {qemu} -L /usr/{} mutant > printed", machine.gnu);
    let status = scratch.command("bash").args(["-c", &script]).output().expect("Bash starts").status;
    status.success().then(|| std::fs::read(scratch.path("printed")).expect("the output"))
}

on_each_machine!(a_mutant_that_misbehaves_is_rejected);

fn a_mutant_that_misbehaves_is_rejected(machine: &Machine) {
    let (scratch, ir) = (Scratch::default(), machine.clang(&program_path("features.c"), &["-O2"]));
    let options = machine.checked(OptLevel::O3);
    let expected = behaviour(machine, &scratch, &minillc_tests::compile(&ir, &options)).expect("the program runs");
    let runs_right = |object: &[u8]| behaviour(machine, &scratch, object).as_ref() == Some(&expected);
    try_mutants(&ir, options, ("regalloc", 4), runs_right);
}

#[test]
fn a_mutant_kernel_that_misbehaves_is_rejected() {
    let source = corpus().into_iter().find(|source| source.name == "calls").expect("the kernels that make calls");
    let (case, processor) = (Case::new(&source, "-O2"), Processor::ALL[0]);
    let (triple, cpu) = (Some("amdgcn-amd-amdhsa".into()), Some(processor.name().into()));
    let runs_right = |object: &[u8]| case.check_object(processor, object).is_empty();
    try_mutants(
        case.ir(processor),
        Options { triple, cpu, ..checked(OptLevel::O3) },
        ("si-lower-control-flow", 12),
        runs_right,
    );
}

/// `allocation` is the last pass of that, and a number of registers that is too few.
fn try_mutants(ir: &str, options: Options, allocation: (&str, u32), runs_right: impl Fn(&[u8]) -> bool) {
    let setting =
        |name: &str, default: u64| std::env::var(name).map_or(default, |value| value.parse().expect("a number"));
    let mut random = fastrand::Rng::with_seed(setting("SEED", 1));
    // Each function is chosen as often as it has lines.
    let bodies =
        ir.split("\ndefine ").skip(1).filter_map(|text| text.split_once("\n}")?.0.split_once('@')?.1.split_once('('));
    let functions: Vec<_> = bodies.flat_map(|(name, body)| body.lines().map(move |_| name)).collect();
    let plain = Options { verify_each: false, threads: NonZeroUsize::new(1), ..options };
    assert!(runs_right(&minillc_tests::compile(ir, &plain)));

    let (mut misbehaving, mut rejected_only, mut harmless) = (0, 0, 0);
    while misbehaving + rejected_only + harmless < setting("MUTANTS", 30) {
        let function = random.choice(&functions).expect("a function").to_string();
        let mutator = Mutator { function: function.clone(), seed: random.u64(..), done: Arc::default() };
        let (mut options, done) = (plain.clone(), mutator.done.clone());
        let place = [allocation.0, "prologepilog", "block-placement"][random.usize(..3)];
        options.pipeline.parameters.extend(random.bool().then_some(("regalloc", "registers", allocation.1)));
        options.pipeline.custom.push(CustomPass {
            info: PassInfo::new("mutate", "", Properties::NO_VREGS, move || mutator.clone()),
            place: Some(Boundary::After(Instance::named(place))),
        });
        let object = minillc::compile(ir.as_bytes(), &Options { validate_each: false, ..options.clone() });
        let (Ok(object), Some(change)) = (object, done.lock().unwrap().take()) else { continue };
        let is_rejected = match minillc::compile(ir.as_bytes(), &options) {
            Ok(_) => false,
            Err(Failure::Invalid { function: named, pass, .. }) if named == function && pass == "mutate" => true,
            Err(failure) => panic!("{change} in `{function}`: {failure}"),
        };
        match (runs_right(&object.bytes), is_rejected) {
            (false, false) => panic!("the validator accepted {change} in `{function}`, after {place}"),
            (false, true) => misbehaving += 1,
            (true, true) => rejected_only += 1,
            (true, false) => harmless += 1,
        }
    }
    println!(
        "{}: {misbehaving} misbehaved, all rejected; {rejected_only} ran right and were rejected; {harmless} were accepted",
        plain.triple.unwrap_or_default()
    );
    assert!(misbehaving > 0);
}
