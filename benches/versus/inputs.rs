//! The modules that both compilers are given. They are made once, and kept in Cargo's target folder.

use std::fs;
use std::path::{Path, PathBuf};

use minillc_gpu_tests::{Case, Processor, corpus};
use minillc_tests::{LUA_PROGRAM, Machine, Program, Scratch};

pub const PROGRAMS: [Program; 6] = [
    LUA_PROGRAM,
    Program {
        name: "SQLite",
        package: "libsqlite3-sys",
        folder: "sqlite3",
        takes: |file| file == "sqlite3.c",
        flags: "-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION",
        workload: "benches/programs/sqlite.c",
    },
    Program {
        name: "zlib",
        package: "libz-sys",
        folder: "src/zlib",
        takes: |_| true,
        flags: "-DHAVE_UNISTD_H",
        workload: "benches/programs/zlib.c",
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        folder: "bzip2-1.0.8",
        takes: |file| {
            !matches!(file, "bzip2.c" | "bzip2recover.c" | "dlltest.c" | "mk251.c" | "spewG.c" | "unzcrash.c")
        },
        flags: "",
        workload: "benches/programs/bzip2.c",
    },
    Program {
        name: "LZ4",
        package: "lz4-sys",
        folder: "liblz4/lib",
        takes: |_| true,
        flags: "",
        workload: "benches/programs/lz4.c",
    },
    Program {
        name: "PCRE2",
        package: "pcre2-sys",
        folder: "upstream/src",
        takes: |file| !file.contains("_jit_") && file != "pcre2_ucptables.c",
        flags: "-iwithprefixbefore ../include -DPCRE2_CODE_UNIT_WIDTH=8 -DHAVE_CONFIG_H -DSUPPORT_PCRE2_8 -DSUPPORT_UNICODE",
        workload: "benches/programs/pcre2.c",
    },
];

/// How clang makes the IR.
#[derive(Clone, Copy, Debug)]
pub enum Flavour {
    Scalar,
    Vectorised,
    Debug,
}

pub struct Inputs(pub PathBuf);

impl Inputs {
    fn cached(&self, name: &str, make: impl FnOnce() -> String) -> PathBuf {
        let path = self.0.join(name);
        if !path.exists() {
            fs::write(&path, make()).expect("the target folder can be written");
        }
        path
    }

    pub fn program(&self, program: &Program, machine: &Machine, flavour: Flavour) -> PathBuf {
        let flags = match flavour {
            Flavour::Scalar => "-O2 -fno-vectorize -fno-slp-vectorize",
            Flavour::Vectorised => "-O2",
            Flavour::Debug => "-O2 -g",
        };
        self.cached(&format!("{}-{}-{flavour:?}.ll", program.name, machine.gnu), || machine.module(program, flags))
    }

    pub fn one_line(&self) -> PathBuf {
        self.cached("one.ll", || "target triple = \"aarch64\"\ndefine i32 @same(i32 %n) { ret i32 %n }\n".to_owned())
    }

    /// The test kernels, so many times over under other names, as one module. The copies share their tables.
    pub fn kernels(&self, processor: Processor, copies: usize) -> PathBuf {
        self.cached(&format!("kernels-{processor}-{copies}.ll"), || {
            let (scratch, mut line) = (Scratch::default(), "llvm-link-22 -S /dev/null".to_owned());
            for case in corpus().iter().map(|source| Case::new(source, "-O2")) {
                for name in (0..copies).map(|copy| format!("{}{copy}", case.source().name)) {
                    scratch.write(
                        &name,
                        case.ir(processor).replace("amdgpu_kernel void @", &format!("amdgpu_kernel void @{name}_")),
                    );
                    line += &format!(" --override={name}");
                }
            }
            scratch.run(&line)
        })
    }
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}
