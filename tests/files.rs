//! Runs each file under `files/` by its own `RUN:` lines, which are Bash.
//!
//! In them `minillc` is the compiler, which verifies and validates each pass; `%s` is the file, and `%t` a scratch
//! name. `FileCheck` and `clang` are those of LLVM 22. `compile_and_run CLANG_FLAGS FLAGS [LINKED]` runs a C file on
//! both processors, from assembly and from an object. `machine arm` chooses the tools for `run`.

use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use minillc_tests::Scratch;

const PRELUDE: &str = r#"set -o pipefail
minillc() { "$MINILLC" -verify-machineinstrs -validate-each "$@"; }
FileCheck() { FileCheck-22 "$@"; }
clang() { clang-22 "$@"; }
machine() {
  triple=aarch64-linux-gnu gnu=aarch64-linux-gnu qemu=qemu-$1
  if [[ $1 == arm ]]; then triple=thumbv7a-linux-gnueabihf gnu=arm-linux-gnueabihf; fi
}
run() { $gnu-gcc "$@" -o program -lm && $qemu -L /usr/$gnu ./program; }
compile_and_run() {
  for name in aarch64 arm; do
    machine $name
    clang --target=$triple $1 -S -emit-llvm "$FILE" -o own.ll && minillc $2 own.ll -o own.s && run own.s $3 || return
    if [[ $2 != *-filetype=asm* ]]; then minillc $2 -filetype=obj own.ll && run own.o $3 || return; fi
  done
}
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
