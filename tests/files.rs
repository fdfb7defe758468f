//! Runs each file under `files/` and `examples/` by the Bash commands in its comments.
//!
//! A command after `RUN:` must succeed. One after `$` must print the lines after it that start with `>`; with `UPDATE`
//! set in the environment, those lines are rewritten instead.
//!
//! In the commands `minillc` is the compiler, which verifies and validates each pass; `%s` is the file, and `%t` a scratch
//! name. `FileCheck` and `clang` are those of LLVM 22. `compile_and_run CLANG_FLAGS FLAGS [LINKED]` runs a C file on
//! both processors, from assembly and from an object. `machine arm` chooses the tools for `run`.
//! `code FLAGS` prints the file's assembly without its directives.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use minillc_tests::Scratch;

const PRELUDE: &str = r#"set -o pipefail
minillc() { "$MINILLC" -verify-machineinstrs -validate-each "$@"; }
code() { minillc "$@" "$FILE" -o - | grep -Ev '^\s+\.|^\.Lfunc|_0:$|^$'; }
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

/// The marker of a line that is a comment, and what follows that.
fn comment(line: &str) -> Option<(&str, &str)> {
    line.trim_start().split_once(' ').filter(|(marker, _)| matches!(*marker, ";" | "#" | "//"))
}

fn check(file: &Path, examples: &Path) -> Result<(), Failed> {
    let (text, scratch) = (fs::read_to_string(file)?, Scratch::default());
    std::os::unix::fs::symlink(examples, scratch.path("examples"))?;
    let (mut fresh, mut commands) = (String::new(), 0);
    let mut bash = |command: &str| {
        let script = format!("exec 2>&1\n{PRELUDE}{}", command.replace("%s", "\"$FILE\"").replace("%t", "scratch"));
        let mut bash = scratch.command("bash");
        commands += 1;
        bash.args(["-c", &script]).env("MINILLC", env!("CARGO_BIN_EXE_minillc-under-test")).env("FILE", file).output()
    };
    for line in text.lines().filter(|line| !comment(line).is_some_and(|(_, rest)| rest.starts_with('>'))) {
        writeln!(fresh, "{line}")?;
        let Some((marker, rest)) = comment(line) else { continue };
        let Some(command) = rest.strip_prefix("RUN:").or(rest.strip_prefix("$ ")) else { continue };
        let output = bash(command)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            return Err(format!("{command}\n{}\n{printed}", output.status).into());
        }
        for line in printed.lines().filter(|_| rest.starts_with('$')) {
            writeln!(fresh, "{}", format!("{marker} > {line}").trim_end())?;
        }
    }
    match commands {
        0 => Err("the file has no command".into()),
        _ if fresh == text => Ok(()),
        _ if std::env::var_os("UPDATE").is_some() => Ok(fs::write(file, fresh)?),
        _ => Err(similar::TextDiff::from_lines(&text, &fresh).unified_diff().to_string().into()),
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).expect("a folder of tests").map(|entry| entry.expect("an entry").path()).collect();
    paths.sort();
    paths
}

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let examples = root.with_file_name("examples");
    let folders = entries(&root.join("files")).into_iter().chain([examples.clone()]);
    let trials = folders.flat_map(|folder| entries(&folder)).map(|file| {
        let name: PathBuf = file.iter().skip(file.iter().count() - 2).collect();
        let examples = examples.clone();
        Trial::test(name.display().to_string(), move || check(&file, &examples))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}
