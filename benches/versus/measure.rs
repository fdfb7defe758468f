//! One measurement of both compilers on one module.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use minillc_gpu_tests::Processor;
use minillc_tests::{Machine, Scratch, run};

use crate::inputs::in_repository;

/// The compilers take turns so many times, and the middle ratio counts.
const TURNS: usize = 3;
/// Each of our passes beside the name under which llc times its own.
pub const PASSES: [(&str, &str); 6] = [
    ("machine-cp", "Machine Copy Propagation Pass"),
    ("postra-machine-sink", "PostRA Machine Sink"),
    ("shrink-wrap", "Shrink Wrapping analysis"),
    ("prologepilog", "Prologue/Epilogue Insertion & Frame Finalization"),
    ("branch-folder", "Control Flow Optimizer"),
    ("block-placement", "Branch Probability Basic Block Placement"),
];

#[derive(Clone, Copy)]
pub enum Compiler {
    Ours,
    Llc,
}

const BOTH: [Compiler; 2] = [Compiler::Ours, Compiler::Llc];

pub struct Bench {
    minillc: PathBuf,
    scratch: Scratch,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// What a command writes to standard output and to standard error.
fn both_outputs(command: &mut Command) -> [String; 2] {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

impl Bench {
    pub fn new(minillc: PathBuf) -> Self {
        let scratch = Scratch::default();
        run(scratch
            .command("cc")
            .args(["-shared", "-fPIC", "-o", "count.so"])
            .arg(in_repository("benches/programs/count.c")));
        Self { minillc, scratch }
    }

    /// `wrapper` is the command that starts the compiler. The output is the file `out`.
    fn command(&self, wrapper: &str, compiler: Compiler, flags: &str, module: &Path) -> Command {
        let _ = fs::remove_file(self.scratch.path("out"));
        let mut words = wrapper.split(' ');
        let mut command = self.scratch.command(words.next().expect("a program"));
        let program = if let Compiler::Ours = compiler { &self.minillc } else { Path::new("llc-22") };
        command
            .args(words)
            .arg(program)
            .args(flags.split(' '))
            .args(["-relocation-model=pic", "-o", "out"])
            .arg(module);
        command
    }

    /// The time of the whole process on the first `cores`. A short run is repeated, and the middle one counts.
    fn seconds(&self, compiler: Compiler, cores: usize, flags: &str, module: &Path) -> f64 {
        let mut times = Vec::new();
        while times.iter().sum::<f64>() < 0.6 {
            let (mut command, start) =
                (self.command(&format!("taskset -c 0-{}", cores - 1), compiler, flags, module), Instant::now());
            run(&mut command);
            times.push(start.elapsed().as_secs_f64());
        }
        median(times)
    }

    /// How many times as long the second way to compile takes as the first.
    pub fn slowdown(&self, ways: [(Compiler, usize, &str); 2], module: &Path) -> f64 {
        let turn = |_| ways.map(|(compiler, cores, flags)| self.seconds(compiler, cores, flags, module));
        median((0..TURNS).map(turn).map(|[first, second]| second / first).collect())
    }

    pub fn speedup(&self, flags: &str, module: &Path) -> f64 {
        self.slowdown(BOTH.map(|compiler| (compiler, 1, flags)), module)
    }

    /// The MIR that llc has before `machine-cp`.
    pub fn mir_of_llc(&self, module: &Path) -> PathBuf {
        run(&mut self.command("env", Compiler::Llc, "-O2 -stop-before=machine-cp", module));
        self.scratch.write("llc.mir", fs::read(self.scratch.path("out")).expect("llc wrote MIR"))
    }

    pub fn peak_megabytes(&self, compiler: Compiler, module: &Path) -> f64 {
        let [_, kilobytes] = both_outputs(&mut self.command("time -f %M", compiler, "-O2 -filetype=obj", module));
        kilobytes.trim().parse::<f64>().expect("a number") / 1024.0
    }

    /// For each of [`PASSES`], how many times as long llc's takes.
    pub fn pass_speedups(&self, module: &Path) -> [f64; PASSES.len()] {
        let [ours, llc] = BOTH.map(|compiler| {
            both_outputs(&mut self.command("taskset -c 0", compiler, "-O2 -filetype=obj -time-passes", module))[1]
                .clone()
        });
        let number = |word: Option<&str>| word.and_then(|word| word.parse::<f64>().ok()).expect("a time");
        PASSES.map(|(own, theirs)| {
            let own = ours.lines().find(|line| line.ends_with(&format!(" {own}"))).expect("our pass ran");
            let theirs = llc.lines().find(|line| line.ends_with(theirs)).expect("llc's pass ran");
            // llc's last column is the elapsed time in seconds, with its share in brackets.
            let elapsed = theirs.rsplit_once('(').and_then(|(times, _)| times.split_whitespace().last());
            1000.0 * number(elapsed) / number(own.split_whitespace().next())
        })
    }

    /// Our executed instructions and bytes of code over llc's. Both programs must print the same.
    pub fn code(&self, machine: &Machine, module: &Path) -> [f64; 2] {
        let [ours, llc] = BOTH.map(|compiler| {
            run(&mut self.command("env", compiler, "-O2 -filetype=obj", module));
            self.scratch.run(&format!("{}-gcc out -o program -lm", machine.gnu));
            let arguments = ["-L", &format!("/usr/{}", machine.gnu), "-plugin", "./count.so", "program"];
            let [printed, count] = both_outputs(self.scratch.command(machine.qemu).args(arguments));
            let sections = self.scratch.run("llvm-size-22 -A out");
            (printed, count.parse::<f64>().expect("a count"), sum_after(&sections, ".text "))
        });
        assert_eq!(ours.0, llc.0, "{} is miscompiled", module.display());
        [ours.1 / llc.1, ours.2 / llc.2]
    }

    /// Our GPU instructions and VGPRs over llc's, each summed over a module.
    pub fn gpu_code(&self, processor: Processor, module: &Path) -> [f64; 2] {
        let [ours, llc] = BOTH.map(|compiler| {
            run(&mut self.command("env", compiler, &format!("-O2 -filetype=obj -mcpu={processor}"), module));
            let code = self.scratch.run("llvm-objdump-22 -d out");
            let is_work =
                |line: &&str| line.starts_with('\t') && !line.contains("s_nop 0 ") && !line.contains("s_code_end");
            let notes = self.scratch.run("llvm-readelf-22 --notes out");
            [code.lines().filter(is_work).count() as f64, sum_after(&notes, ".vgpr_count:")]
        });
        [0, 1].map(|index| ours[index] / llc[index])
    }
}

/// The sum of the numbers that follow `key` at the start of a line.
fn sum_after(text: &str, key: &str) -> f64 {
    let values = text.lines().filter_map(|line| line.trim_start().strip_prefix(key)?.split_whitespace().next());
    values.map(|value| value.parse::<f64>().expect("a number")).sum()
}
