//! Measures a release build beside llc-22, prints the tables of `docs/performance.md`, and draws its chart.

mod chart;
mod inputs;
mod measure;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use indicatif::{ProgressBar, ProgressStyle};
use minillc_gpu_tests::Processor;
use minillc_tests::{AARCH64, ARM, Machine, metadata};

use chart::Panel;
use inputs::{Flavour, Inputs, PROGRAMS, in_repository};
use measure::{Bench, Compiler, PASSES};

const OBJECT: &str = "-O2 -filetype=obj";
/// The rows of compile speed, and those of code. The first two of each are in the chart.
static SPEEDS: [(&str, &Machine, Flavour, &str); 5] = [
    ("AArch64", &AARCH64, Flavour::Scalar, OBJECT),
    ("ARM", &ARM, Flavour::Scalar, OBJECT),
    ("AArch64, to assembly", &AARCH64, Flavour::Scalar, "-O2 -filetype=asm"),
    ("AArch64, with `-g`", &AARCH64, Flavour::Debug, OBJECT),
    ("AArch64, both at `-O0`", &AARCH64, Flavour::Scalar, "-O0 -filetype=obj"),
];
static CODES: [(&str, &Machine, Flavour); 3] = [
    ("AArch64", &AARCH64, Flavour::Scalar),
    ("ARM", &ARM, Flavour::Scalar),
    ("AArch64, vectorised", &AARCH64, Flavour::Vectorised),
];
/// So many copies of the test kernels make a module of several hundred.
const KERNEL_COPIES: usize = 8;

type Row = [f64; PROGRAMS.len()];

fn table(title: &str, rows: impl Iterator<Item = (String, Row)>, digits: usize) -> String {
    let names = PROGRAMS.map(|program| program.name).join(" | ");
    let row = |(name, values): (String, Row)| {
        let mean = values.iter().product::<f64>().powf(1.0 / values.len() as f64);
        format!("| {name} | {} | **{mean:.digits$}** |\n", values.map(|value| format!("{value:.digits$}")).join(" | "))
    };
    format!(
        "| {title} | {names} | Mean |\n|{}\n{}",
        "---|".repeat(PROGRAMS.len() + 2),
        rows.map(row).collect::<String>()
    )
}

/// The measures that are not taken on every program.
fn others(bench: &Bench, inputs: &Inputs) -> String {
    let [sqlite, zlib] = [1, 2].map(|index| inputs.program(&PROGRAMS[index], &AARCH64, Flavour::Scalar));
    let ours = |cores, flags| (Compiler::Ours, cores, flags);
    let cost = |option| bench.slowdown([ours(1, OBJECT), (Compiler::Ours, 1, &format!("{OBJECT} {option}"))], &sqlite);
    let [memory, theirs] = [Compiler::Ours, Compiler::Llc].map(|compiler| bench.peak_megabytes(compiler, &sqlite));
    let mut rows = vec![
        format!(
            "SQLite, speed on two cores over one | {:.2}x",
            bench.slowdown([ours(2, OBJECT), ours(1, OBJECT)], &sqlite)
        ),
        format!("SQLite, peak memory | {memory:.0} MB (llc: {theirs:.0} MB)"),
        format!("A one-line function, speed | {:.1}x", bench.speedup(OBJECT, &inputs.one_line())),
        format!(
            "llc's MIR of zlib, read and written, speed | {:.1}x",
            bench.speedup("-run-pass=none", &bench.mir_of_llc(&zlib))
        ),
    ];
    for option in ["-time-passes", "-report=page.html", "-validate-each"] {
        rows.push(format!("SQLite, our time with `{option}` over that without | {:.2}x", cost(option)));
    }
    for ((pass, _), speedup) in PASSES.iter().zip(bench.pass_speedups(&sqlite)) {
        rows.push(format!("SQLite, speed of `{pass}` over llc's same pass | {speedup:.1}x"));
    }
    for processor in Processor::ALL {
        let (many, once) = (inputs.kernels(processor, KERNEL_COPIES), inputs.kernels(processor, 1));
        let count = fs::read_to_string(&many).expect("a module").matches(" amdgpu_kernel ").count();
        let [instructions, registers] = bench.gpu_code(processor, &once);
        rows.push(format!(
            "{processor}, speed on {count} kernels | {:.1}x",
            bench.speedup(&format!("{OBJECT} -mcpu={processor}"), &many)
        ));
        rows.push(format!("{processor}, instructions and VGPRs | {instructions:.2}x and {registers:.2}x"));
    }
    format!("| Measure | Result |\n|---|---|\n{}", rows.iter().map(|row| format!("| {row} |\n")).collect::<String>())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if !Command::new(env!("CARGO")).args(["build", "--release", "-p", "minillc"]).status()?.success() {
        return Err("the compiler did not build".into());
    }
    let target = PathBuf::from(metadata(&[])["target_directory"].as_str().ok_or("Cargo names its target folder")?);
    let (bench, inputs) = (Bench::new(target.join("release/minillc")), Inputs(target.join("versus")));
    fs::create_dir_all(&inputs.0)?;

    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {msg}")?;
    let bar = ProgressBar::new(((SPEEDS.len() + CODES.len()) * PROGRAMS.len() + 1) as u64).with_style(style);
    let each = |row: &str, machine, flavour, measure: &dyn Fn(&Path) -> [f64; 2]| {
        PROGRAMS.each_ref().map(|program| {
            bar.set_message(format!("{row}: {}", program.name));
            let values = measure(&inputs.program(program, machine, flavour));
            bar.inc(1);
            values
        })
    };
    bar.set_message("the other measures");
    let others = others(&bench, &inputs);
    bar.inc(1);
    let codes = CODES.map(|(row, machine, flavour)| each(row, machine, flavour, &|module| bench.code(machine, module)));
    let [executed, sizes] = [0, 1].map(|index| codes.map(|row| row.map(|values| values[index])));
    let speeds = SPEEDS.map(|(row, machine, flavour, flags)| {
        each(row, machine, flavour, &|module| [bench.speedup(flags, module); 2]).map(|[it, _]| it)
    });
    bar.finish_and_clear();

    let named =
        |suffix: &'static str, rows: [Row; 3]| CODES.iter().map(move |row| format!("{}, {suffix}", row.0)).zip(rows);
    println!("{}", table("Times as fast", SPEEDS.iter().map(|row| row.0.to_owned()).zip(speeds), 1));
    println!("{}\n{others}", table("Over llc's", named("executed", executed).chain(named("size", sizes)), 3));
    let panels = [("Compile speed", &speeds[..]), ("Instructions executed", &executed), ("Code size", &sizes)];
    let panels = panels.map(|(title, rows)| Panel { title, series: [&rows[0], &rows[1]] });
    Ok(fs::write(in_repository("docs/performance.svg"), chart::svg(&PROGRAMS.map(|program| program.name), &panels)?)?)
}
