//! Relocations, the ELF header and assembly syntax, from the "User Guide for AMDGPU Backend".

use minillc_ir::isa::Features;
use minillc_ir::llvm::Module;
use minillc_ir::mir::Modifier;

use super::kernels;
use super::processor::{elf_number, has};
use crate::{KernelFormat, ObjectFormat, UnwindFormat};

/// The low word of a distance, and of that to an entry of the global offset table. Each high word comes next.
pub const LOW: Modifier = Modifier(1);
pub const GOT_LOW: Modifier = Modifier(3);
pub const MODIFIER_NAMES: [&str; 5] =
    ["", "amdgpu-rel32-lo", "amdgpu-rel32-hi", "amdgpu-gotprel32-lo", "amdgpu-gotprel32-hi"];

pub static FORMAT: ObjectFormat = ObjectFormat {
    elf_machine: 224,
    elf_identity,
    addends_in_place: false,
    odd_functions: false,
    tables_in_code: false,
    unwind: UnwindFormat::None,
    // R_AMDGPU_REL32_LO and HI, and GOTPCREL32_LO and HI.
    relocation: |_, modifier| [None, Some(10), Some(11), Some(8), Some(9)][usize::from(modifier.0)],
    // R_AMDGPU_ABS64, REL64, ABS32 and REL32.
    data_relocation: |bytes, relative| match bytes {
        8 => Some(if relative { 5 } else { 3 }),
        4 => Some(if relative { 4 } else { 6 }),
        _ => None,
    },
    modifier_affixes: &[("", ""), ("", "@rel32@lo"), ("", "@rel32@hi"), ("", "@gotpcrel32@lo"), ("", "@gotpcrel32@hi")],
    immediate_prefix: "",
    nop: &0xbf80_0000_u32.to_le_bytes(),
    code_marker: None,
    description: |_, _| None,
    kernels: Some(KernelFormat { usage: kernels::usage, describe: kernels::describe }),
};

/// The version of the code object, which is 6 unless the module says otherwise.
pub fn version(module: &Module<'_>) -> i64 {
    module.flag("amdhsa_code_object_version").map_or(6, |version| version / 100)
}

fn elf_identity(module: &Module<'_>, features: Features) -> (u32, u8, u8) {
    // The code for gfx900 runs whether or not accesses are repeated after page faults (XNACK).
    let flags = elf_number(features) | u32::from(features.has(has::GFX900)) << 8;
    match features.has(has::HSA) {
        true => (flags, 64, (version(module) - 2) as u8),
        false if features.has(has::MESA) => (flags, 66, 0),
        false => (flags, if features.has(has::PAL) { 65 } else { 0 }, 0),
    }
}
