//! The outside tools. One that is missing is a failure.

use std::fs;
use std::process::Command;

use crate::Processor;
use crate::sim::CodeObject;

/// A temporary folder that commands run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).expect("a file can be written");
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        fs::read(self.path(name)).map_err(|error| format!("{name}: {error}"))
    }

    /// Runs a line of words in the folder, and gives what it prints.
    pub fn run(&self, line: &str) -> Result<Vec<u8>, String> {
        output(command(line).current_dir(self.0.path()))
    }
}

fn command(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words);
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let program = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("{program} did not start: {error}"));
    if !output.status.success() {
        return Err(format!("{program}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(output.stdout)
}

/// Runs `LINE -mcpu=PROCESSOR -filetype=obj in.ll -o out.o`, and gives the object or the compiler's complaint.
pub fn compile_with(line: &str, ir: &str, processor: Processor) -> Result<Vec<u8>, String> {
    let folder = Folder::new();
    folder.write("in.ll", ir);
    let files = [&folder.path("in.ll"), "-o", &folder.path("out.o")];
    output(command(line).arg(format!("-mcpu={processor}")).arg("-filetype=obj").args(files))?;
    folder.read("out.o")
}

/// Links a relocatable object, and loads the result.
pub fn link(object: &[u8]) -> Result<CodeObject, String> {
    let folder = Folder::new();
    folder.write("in.o", object);
    folder.run("ld.lld-22 -shared --no-undefined --threads=1 in.o -o out.so")?;
    let disassembly = folder.run("llvm-objdump-22 -d out.so")?;
    CodeObject::load(&folder.read("out.so")?, &String::from_utf8_lossy(&disassembly)).map_err(|fault| fault.to_string())
}
