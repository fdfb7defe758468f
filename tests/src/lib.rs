//! Running the outside tools that the tests and the benchmarks rely on. A tool that is missing is a failure.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

use minillc::{Boundary, FileType, Instance, Language, OptLevel, Options};

pub const TRIPLE: &str = "aarch64-linux-gnu";

/// A processor that programs run on, under qemu.
pub struct Machine {
    pub triple: &'static str,
    /// What the names of the GNU tools start with.
    pub gnu: &'static str,
    pub qemu: &'static str,
    lua: OnceLock<String>,
}

pub static AARCH64: Machine = Machine { triple: TRIPLE, gnu: TRIPLE, qemu: "qemu-aarch64", lua: OnceLock::new() };
pub static ARM: Machine =
    Machine { triple: "thumbv7a-linux-gnueabihf", gnu: "arm-linux-gnueabihf", qemu: "qemu-arm", lua: OnceLock::new() };

/// Makes a module of tests from a function of a [`Machine`], with a test for each.
#[macro_export]
macro_rules! on_each_machine {
    ($($test:ident),+) => {$(
        mod $test {
            #[test]
            fn aarch64() {
                super::$test(&$crate::AARCH64);
            }

            #[test]
            fn arm() {
                super::$test(&$crate::ARM);
            }
        }
    )+};
}

/// Runs a command to a clean end, and returns what it printed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?} did not start: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The options that most tests want: an object, with every pass verified and validated.
pub fn checked(level: OptLevel) -> Options {
    Options {
        triple: Some(TRIPLE.into()),
        level,
        file_type: FileType::Object,
        verify_each: true,
        validate_each: true,
        ..Options::default()
    }
}

pub fn compile(text: impl AsRef<[u8]>, options: &Options) -> Vec<u8> {
    minillc::compile(text.as_ref(), options).unwrap_or_else(|failure| panic!("{failure}")).bytes
}

/// Stopping after any pass and starting again from the MIR must give what one run gives.
pub fn assert_resumes_after_each_pass(ir: &str, options: &Options) {
    let (whole, pipeline) = (compile(ir, options), minillc::pipeline_for(b"", options).expect("a pipeline"));
    for pass in pipeline.structure().lines().map(|line| line[..24].trim().parse::<Instance>().expect("a pass")) {
        let (mut first, mut second) = (options.clone(), Options { language: Language::Mir, ..options.clone() });
        first.pipeline.stop = Some(Boundary::After(pass.clone()));
        second.pipeline.start = Some(Boundary::After(pass.clone()));
        assert!(compile(compile(ir, &first), &second) == whole, "after {pass}");
    }
}

/// A folder of its own for one test.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Scratch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), bytes).expect("a file can be written");
        self.path(name)
    }

    /// A command that runs in the folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// Runs a command line in the folder. Its words are separated by spaces.
    pub fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        run(self.command(words.next().expect("a program")).args(words))
    }
}

pub fn program_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("programs").join(name)
}

/// [`Machine::lua`] for AArch64.
pub static LUA: LazyLock<&str> = LazyLock::new(|| AARCH64.lua());

impl Machine {
    pub fn checked(&self, level: OptLevel) -> Options {
        Options { triple: Some(self.triple.into()), ..checked(level) }
    }

    /// Links the files, with the linker's flags among them, and returns what the program prints.
    pub fn execute(&self, scratch: &Scratch, inputs: &str) -> String {
        scratch.run(&format!("{}-gcc {inputs} -o program -lm", self.gnu));
        scratch.run(&format!("timeout 120 {} -L /usr/{} program", self.qemu, self.gnu))
    }

    /// The commands of the two assemblers.
    pub fn assemblers(&self) -> [String; 2] {
        [format!("{}-as", self.gnu), format!("llvm-mc-22 -triple={} -filetype=obj", self.triple)]
    }

    /// The IR that clang makes of a C file.
    pub fn clang(&self, source: &Path, flags: &[&str]) -> String {
        let fixed = ["-mthumb", "-w", "-S", "-emit-llvm", "-o", "-"];
        let fixed = &fixed[usize::from(self.triple == TRIPLE)..];
        run(Command::new("clang-22").arg(format!("--target={}", self.triple)).args(flags).args(fixed).arg(source))
    }

    /// [`LUA_PROGRAM`] as clang optimises it.
    pub fn lua(&self) -> &str {
        self.lua.get_or_init(|| self.module(&LUA_PROGRAM, "-O2"))
    }

    /// A program and its workload as one module. `flags` are clang's.
    pub fn module(&self, program: &Program, flags: &str) -> String {
        let (root, scratch) = (program.root(), Scratch::default());
        let entries = fs::read_dir(&root).expect("the crate has the source").map(|it| it.expect("an entry").path());
        let is_taken = |path: &PathBuf| {
            path.extension() == Some("c".as_ref())
                && path.file_name().and_then(OsStr::to_str).is_some_and(program.takes)
        };
        let mut sources: Vec<_> = entries.filter(is_taken).collect();
        sources.sort();
        sources.push(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(program.workload));
        // The paths in `__FILE__` would otherwise differ from one machine to the next.
        let root = root.display();
        let places = [format!("-I{root}"), format!("-iprefix{root}/"), format!("-ffile-prefix-map={root}=.")];
        let flags: Vec<_> =
            places.iter().map(String::as_str).chain(flags.split(' ')).chain(program.flags.split_whitespace()).collect();
        let parts = sources
            .iter()
            .enumerate()
            .map(|(index, source)| scratch.write(&format!("{index}.ll"), self.clang(source, &flags)));
        run(Command::new("llvm-link-22").arg("-S").args(parts))
    }
}

/// A real C program, whose source a crate ships.
pub struct Program {
    pub name: &'static str,
    pub package: &'static str,
    /// Where in the package the C files are, and which of them are compiled, by their names.
    pub folder: &'static str,
    pub takes: fn(&str) -> bool,
    pub flags: &'static str,
    /// The file with `main`, from the root of this workspace.
    pub workload: &'static str,
}

pub const LUA_PROGRAM: Program = Program {
    name: "Lua",
    package: "lua-src",
    folder: "lua-5.4.9",
    takes: |_| true,
    flags: "-DLUA_USE_POSIX -Dluai_makeseed(L)=0 -Dl_randomizePivot()=0",
    workload: "tests/programs/lua.c",
};

impl Program {
    fn root(&self) -> PathBuf {
        let features = if self.package == LUA_PROGRAM.package { &[][..] } else { &["--all-features"] };
        let metadata = metadata(features);
        let package = metadata["packages"].as_array().into_iter().flatten().find(|it| it["name"] == self.package);
        let manifest = package.and_then(|package| package["manifest_path"].as_str()).expect("it is a dependency");
        Path::new(manifest).with_file_name(self.folder)
    }
}

/// What Cargo knows of the workspace. It downloads the packages that it lists.
pub fn metadata(flags: &[&str]) -> serde_json::Value {
    let cargo = ["metadata", "--format-version=1", "--filter-platform=host-tuple", "--locked"];
    let text = run(Command::new(env!("CARGO")).args(cargo).args(flags).current_dir(env!("CARGO_MANIFEST_DIR")));
    serde_json::from_str(&text).expect("Cargo prints JSON")
}
