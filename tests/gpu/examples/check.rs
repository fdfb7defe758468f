//! Checks a compiler with llc's command line on the corpus, on given files, or on random kernels.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{fs, io};

use clap::Parser;
use minillc_gpu_tests::{Case, PRELUDE, Processor, Source, compile_with, corpus, random_source};

/// Runs a compiler's AMDGPU code on the simulator, and reports each kernel that faults or differs from the host.
#[derive(Parser)]
struct Arguments {
    /// The compiler and its flags. `-mcpu=CPU -filetype=obj in.ll -o out.o` is added.
    #[arg(long)]
    compiler: String,
    /// gfx900 or gfx1100 [default: both]
    #[arg(long, value_parser = processor)]
    cpu: Vec<Processor>,
    /// OpenCL C files to check instead of the corpus.
    #[arg(long, num_args = 1..)]
    file: Vec<PathBuf>,
    /// How many random kernels to check instead of the corpus.
    #[arg(long, default_value_t = 0)]
    random: u64,
    /// The seed of the first random kernel. The others follow it.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The flags with which clang makes the IR.
    #[arg(long, default_value = "-O2", allow_hyphen_values = true)]
    clang: String,
    /// A folder for the source, the IR and the object of whatever fails.
    #[arg(long)]
    keep: Option<PathBuf>,
}

fn processor(name: &str) -> Result<Processor, &'static str> {
    Processor::ALL.into_iter().find(|processor| processor.name() == name).ok_or("expected gfx900 or gfx1100")
}

fn read(path: &PathBuf) -> io::Result<Source> {
    let text = fs::read_to_string(path).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    Ok(Source { name: path.file_stem().unwrap_or_default().display().to_string(), text })
}

fn keep(folder: &Path, case: &Case, processor: Processor, object: Option<&[u8]>) -> io::Result<()> {
    let Source { name, text } = case.source();
    fs::create_dir_all(folder)?;
    fs::write(folder.join("prelude.h"), PRELUDE)?;
    fs::write(folder.join(format!("{name}.cl")), text)?;
    fs::write(folder.join(format!("{name}.{processor}.ll")), case.ir(processor))?;
    object.map_or(Ok(()), |object| fs::write(folder.join(format!("{name}.{processor}.o")), object))
}

/// Gives whether everything passed.
fn check(arguments: &Arguments) -> io::Result<bool> {
    let mut sources = arguments.file.iter().map(read).collect::<io::Result<Vec<_>>>()?;
    sources.extend((0..arguments.random).map(|index| random_source(arguments.seed.wrapping_add(index))));
    if sources.is_empty() {
        sources = corpus();
    }
    let processors = if arguments.cpu.is_empty() { &Processor::ALL[..] } else { &arguments.cpu };
    let mut failed = 0;
    for case in sources.iter().map(|source| Case::new(source, &arguments.clang)) {
        for &processor in processors {
            let object = compile_with(&arguments.compiler, case.ir(processor), processor);
            let reports = match &object {
                Ok(object) => case.check_object(processor, object).iter().map(ToString::to_string).collect(),
                Err(complaint) => vec![format!("{} on {processor}: {complaint}", case.source().name)],
            };
            if !reports.is_empty() {
                failed += 1;
                println!("{}", reports.join("\n"));
                arguments.keep.iter().try_for_each(|folder| keep(folder, &case, processor, object.as_deref().ok()))?;
            }
        }
    }
    println!("{failed} of {} compilations failed", sources.len() * processors.len());
    Ok(failed == 0)
}

fn main() -> ExitCode {
    let passed = check(&Arguments::parse()).inspect_err(|error| eprintln!("error: {error}"));
    if passed.unwrap_or(false) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
