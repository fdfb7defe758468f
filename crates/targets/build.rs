//! Compiles each target's instruction table and selection rules to Rust.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use minillc_isel::rules::{Source, compile};

const TARGETS: [&str; 3] = ["aarch64", "amdgpu", "arm"];

/// The path and the text of each file in a folder, by name.
fn read_folder(folder: &str) -> std::io::Result<Vec<(String, String)>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "table" || extension == "rules"));
    paths.sort();
    paths.iter().map(|path| Ok((path.display().to_string(), fs::read_to_string(path)?))).collect()
}

fn sources(files: &[(String, String)]) -> Vec<Source<'_>> {
    files.iter().map(|(path, text)| Source { path, text }).collect()
}

fn generate(target: &str, out: &Path) -> Result<(), Box<dyn Error>> {
    let (table, rules) = (read_folder(&format!("src/{target}/table"))?, read_folder(&format!("src/{target}/rules"))?);
    let generated = compile(&sources(&table), &sources(&rules))?;
    for (name, code) in [("opcodes", generated.opcodes), ("rows", generated.rows), ("rules", generated.rules)] {
        fs::write(out.join(format!("{target}_{name}.rs")), code)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    match TARGETS.iter().try_for_each(|target| generate(target, &out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
