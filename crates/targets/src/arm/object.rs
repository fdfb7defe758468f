//! Relocations, build attributes and assembly syntax, from "ELF for the Arm Architecture" and its addenda.

use std::fmt::Write;

use minillc_ir::Align;
use minillc_ir::isa::Features;
use minillc_ir::llvm::Module;

use super::processor::{D32, DIVIDE, FUSED_MULTIPLY_ADD, NEON, V8};
use crate::{Description, ObjectFormat, UnwindFormat};

/// Each is the number of its relocation.
pub mod fixup {
    use minillc_ir::isa::Fixup;

    pub const ABSOLUTE: Fixup = Fixup(2); // R_ARM_ABS32
    pub const RELATIVE: Fixup = Fixup(3); // R_ARM_REL32
    pub const CALL: Fixup = Fixup(10); // R_ARM_THM_CALL
    pub const JUMP: Fixup = Fixup(30); // R_ARM_THM_JUMP24
    pub const GOT: Fixup = Fixup(96); // R_ARM_GOT_PREL
    pub const THREAD_ENTRY: Fixup = Fixup(104); // R_ARM_TLS_GD32
    pub const THREAD_GOT: Fixup = Fixup(107); // R_ARM_TLS_IE32
    pub const THREAD: Fixup = Fixup(108); // R_ARM_TLS_LE32
}

pub static FORMAT: ObjectFormat = ObjectFormat {
    elf_machine: 40,
    // Version 5 of the EABI.
    elf_identity: |_, _| (0x0500_0000, 0, 0),
    addends_in_place: true,
    odd_functions: true,
    tables_in_code: true,
    unwind: UnwindFormat::Arm,
    relocation: |fixup, _| Some(fixup.0.into()),
    data_relocation: |bytes, relative| {
        (bytes == 4).then_some(if relative { fixup::RELATIVE } else { fixup::ABSOLUTE }.0.into())
    },
    modifier_affixes: &[("", "")],
    immediate_prefix: "#",
    nop: &0xbf00_u16.to_le_bytes(),
    code_marker: Some("$t"),
    description,
    kernels: None,
};

fn description(module: &Module<'_>, features: Features) -> Option<Description> {
    const SHT_ARM_ATTRIBUTES: u32 = 0x7000_0003;
    let (arch, arch_number) = if features.has(V8) { ("armv8-a", 14) } else { ("armv7-a", 10) };
    let (fpu, fpu_number) = match (features.has(FUSED_MULTIPLY_ADD), features.has(D32)) {
        (true, true) if features.has(V8.with(NEON)) => ("neon-fp-armv8", 7),
        (true, true) if features.has(NEON) => ("neon-vfpv4", 5),
        (false, true) if features.has(NEON) => ("neon", 3),
        (false, true) => ("vfpv3", 3),
        (false, false) => ("vfpv3-d16", 4),
        (true, true) => ("vfpv4", 5),
        (true, false) => ("vfpv4-d16", 6),
    };
    let flag = |name| module.flag(name).map(|value| value as u8 & 0x7f);
    let attributes = [
        (6, Some(arch_number)),
        (7, Some(b'A')), // CPU_arch_profile
        (8, Some(1)),    // ARM_ISA_use
        (9, Some(2)),    // THUMB_ISA_use: Thumb-2
        (10, Some(fpu_number)),
        (12, features.has(NEON).then_some(fpu_number / 2)), // Advanced_SIMD_arch
        (17, Some(2)),                                      // ABI_PCS_GOT_use
        (18, flag("wchar_size")),
        (20, Some(1)), // ABI_FP_denormal: IEEE
        (23, Some(3)), // ABI_FP_number_model: IEEE
        (24, Some(1)), // ABI_align_needed: 8 bytes
        (25, Some(1)), // ABI_align_preserved
        (26, flag("min_enum_size").map(|bytes| if bytes == 1 { 1 } else { 2 })),
        (28, Some(1)),                           // ABI_VFP_args
        (34, Some(1)),                           // CPU_unaligned_access
        (38, Some(1)),                           // ABI_FP_16bit_format: IEEE
        (44, features.has(DIVIDE).then_some(2)), // DIV_use
    ];
    let divide = if features.has(DIVIDE) { "\t.arch_extension\tidiv\n" } else { "" };
    let mut directives = format!("\t.syntax\tunified\n\t.arch\t{arch}\n{divide}\t.fpu\t{fpu}\n\t.thumb\n");
    let mut values = Vec::new();
    for (tag, value) in attributes.into_iter().filter_map(|(tag, value)| Some((tag, value?))) {
        let _ = writeln!(directives, "\t.eabi_attribute\t{tag}, {value}");
        values.extend([tag, value]);
    }
    // A version, one vendor's subsection, and within that the attributes of the whole file. Lengths count themselves.
    let length = |more: usize| ((values.len() + more) as u32).to_le_bytes();
    let bytes = [&b"A"[..], &length(15), b"aeabi\0\x01", &length(5), &values].concat();
    Some(Description {
        section: ".ARM.attributes",
        elf_type: SHT_ARM_ATTRIBUTES,
        is_loaded: false,
        align: Align::BYTE,
        bytes,
        directives,
    })
}
