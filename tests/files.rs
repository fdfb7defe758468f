//! Runs each file under `files/` and `examples/` by the Bash commands in its comments.
//!
//! A command follows `$`, and goes on in the next line after a `\`. It must succeed, and print exactly the lines after it
//! that start with `>`. With `UPDATE` set in the environment, those lines are rewritten instead.
//! `prelude.sh` defines what the commands may call.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use minillc_tests::Scratch;

/// The marker of a line that is a comment, and what follows that.
fn comment(line: &str) -> Option<(&str, &str)> {
    line.trim_start().split_once(' ').filter(|(marker, _)| matches!(*marker, ";" | "#" | "//"))
}

fn check(file: &Path, examples: &Path) -> Result<(), Failed> {
    let (text, scratch, name) = (fs::read_to_string(file)?, Scratch::default(), file.file_name().ok_or("no file")?);
    std::os::unix::fs::symlink(examples, scratch.path("examples"))?;
    fs::copy(file, scratch.path(&name.to_string_lossy()))?;
    let (mut fresh, mut command, mut commands) = (String::new(), String::new(), 0);
    for line in text.lines().filter(|line| !comment(line).is_some_and(|(_, rest)| rest.starts_with('>'))) {
        writeln!(fresh, "{line}")?;
        let Some((marker, rest)) = comment(line) else { continue };
        let Some(part) = rest.strip_prefix("$ ").or((!command.is_empty()).then_some(rest)) else { continue };
        writeln!(command, "{part}")?;
        if part.ends_with('\\') {
            continue;
        }
        let mut bash = scratch.command("bash");
        bash.args(["-c", &[include_str!("prelude.sh"), &command].concat()]);
        let output = bash.env("MINILLC", env!("CARGO_BIN_EXE_minillc-under-test")).env("FILE", name).output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            return Err(format!("{command}{}\n{printed}", output.status).into());
        }
        for line in printed.lines() {
            writeln!(fresh, "{}", format!("{marker} > {line}").trim_end())?;
        }
        command.clear();
        commands += 1;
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
