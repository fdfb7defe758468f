//! Runs each file under `files/` by its own `RUN:` lines, which are Bash.
//!
//! In them `minillc` is the compiler, which verifies and validates each pass; `%s` is the file, and `%t` a scratch
//! name. `FileCheck` and `clang` are those of LLVM 22.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use minillc_tests::Scratch;

const PRELUDE: &str = r#"set -o pipefail
minillc() { "$MINILLC" -verify-machineinstrs -validate-each "$@"; }
FileCheck() { FileCheck-22 "$@"; }
clang() { clang-22 "$@"; }
"#;

fn check(file: &Path) -> Result<(), Failed> {
    let (text, scratch) = (fs::read_to_string(file)?, Scratch::default());
    let commands: Vec<_> =
        text.lines().filter_map(|line| line.trim_start_matches(['#', ';', '/', ' ']).strip_prefix("RUN:")).collect();
    if commands.is_empty() {
        return Err("the file has no RUN line".into());
    }
    for command in commands {
        let script = format!("{PRELUDE}{}", command.replace("%s", "\"$FILE\"").replace("%t", "scratch"));
        let mut bash = scratch.command("bash");
        let output = bash
            .args(["-c", &script])
            .env("MINILLC", env!("CARGO_BIN_EXE_minillc-under-test"))
            .env("FILE", file)
            .output()?;
        if !output.status.success() {
            return Err(format!("{command}\n{}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).expect("a folder of tests").map(|entry| entry.expect("an entry").path()).collect();
    paths.sort();
    paths
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let trials = entries(&root).into_iter().flat_map(|folder| entries(&folder)).map(|file| {
        let name = file.strip_prefix(&root).expect("a file within the folder").display().to_string();
        Trial::test(name, move || check(&file))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
