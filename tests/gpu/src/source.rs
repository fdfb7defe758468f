//! OpenCL C sources, and the IR that clang makes of them.

use crate::Processor;
use crate::tools::Folder;

/// What a source gets for `#include "prelude.h"`.
pub const PRELUDE: &str = include_str!("../kernels/prelude.h");

/// A file of kernels `k(out, in, n, a)`, each with a required work-group size. With `-DHOST` it must be plain C.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
}

pub fn corpus() -> Vec<Source> {
    let files = [
        ("calls", include_str!("../kernels/calls.cl")),
        ("control", include_str!("../kernels/control.cl")),
        ("floats", include_str!("../kernels/floats.cl")),
        ("idioms", include_str!("../kernels/idioms.cl")),
        ("integers", include_str!("../kernels/integers.cl")),
        ("memory", include_str!("../kernels/memory.cl")),
        ("pressure", include_str!("../kernels/pressure.cl")),
    ];
    files.map(|(name, text)| Source { name: name.into(), text: text.into() }).into()
}

/// Flags that make the host and the GPU mean the same by a source.
pub(crate) const COMMON_FLAGS: &str = "-w -ffp-contract=off -fno-strict-aliasing";

impl Source {
    /// A folder that holds the source as `source.cl`.
    pub(crate) fn unpack(&self) -> Folder {
        let folder = Folder::new();
        folder.write("prelude.h", PRELUDE);
        folder.write("source.cl", &self.text);
        folder
    }

    pub(crate) fn ir(&self, processor: Processor, flags: &str) -> String {
        let language = "-cl-std=CL2.0 -cl-fp32-correctly-rounded-divide-sqrt -nogpulib --target=amdgcn-amd-amdhsa";
        let line = format!("clang-22 {language} -mcpu={processor} {COMMON_FLAGS} {flags} -S -emit-llvm source.cl -o -");
        let ir = self.unpack().run(&line).unwrap_or_else(|error| panic!("{}: {error}", self.name));
        String::from_utf8_lossy(&ir).into_owned()
    }
}

/// The name and the required work-group size of each kernel in a module.
pub(crate) fn kernels(ir: &str) -> Vec<(String, [u32; 3])> {
    let kernel = |line: &str| {
        let name = line.split_once('@')?.1.split_once('(')?.0;
        let node = line.split_once("!reqd_work_group_size ")?.1.split(' ').next()?;
        let sizes = ir.split_once(&format!("\n{node} = !{{"))?.1.split_once('}')?.0;
        let sizes: Vec<u32> = sizes.split(", ").filter_map(|size| size.strip_prefix("i32 ")?.parse().ok()).collect();
        Some((name.to_owned(), sizes.try_into().ok()?))
    };
    let definitions = ir.lines().filter(|line| line.starts_with("define ") && line.contains(" amdgpu_kernel "));
    definitions.map(|line| kernel(line).unwrap_or_else(|| panic!("no required work-group size: {line}"))).collect()
}
