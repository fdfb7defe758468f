//! Relocations and assembly syntax, from "ELF for the Arm 64-bit Architecture".

use minillc_ir::Align;
use minillc_ir::isa::{Features, Fixup};
use minillc_ir::llvm::Module;
use minillc_ir::mir::Modifier;

use crate::{Description, ObjectFormat, UnwindFormat};

pub const PAGE: Modifier = Modifier(1);
pub const PAGE_OFFSET: Modifier = Modifier(2);
pub const GOT_PAGE: Modifier = Modifier(3);
pub const GOT_PAGE_OFFSET: Modifier = Modifier(4);
pub const GOT: Modifier = Modifier(5);

pub const MODIFIER_NAMES: [&str; 6] = [
    "",
    "aarch64-page",
    "aarch64-pageoff, aarch64-nc",
    "aarch64-page, aarch64-got",
    "aarch64-pageoff, aarch64-got, aarch64-nc",
    "aarch64-got",
];

pub mod fixup {
    use minillc_ir::isa::Fixup;

    pub const JUMP: Fixup = Fixup(0);
    pub const CALL: Fixup = Fixup(1);
    pub const PAGE: Fixup = Fixup(2);
    pub const ADD: Fixup = Fixup(3);
    pub const ACCESS1: Fixup = Fixup(4);
    pub const ACCESS2: Fixup = Fixup(5);
    pub const ACCESS4: Fixup = Fixup(6);
    pub const ACCESS8: Fixup = Fixup(7);
    pub const ACCESS16: Fixup = Fixup(8);
}

pub static FORMAT: ObjectFormat = ObjectFormat {
    elf_machine: 183,
    elf_identity: |_, _| (0, 0, 0),
    addends_in_place: false,
    odd_functions: false,
    tables_in_code: false,
    unwind: UnwindFormat::Dwarf,
    relocation,
    data_relocation,
    modifier_affixes: &[("", ""), ("", ""), (":lo12:", ""), (":got:", ""), (":got_lo12:", ""), ("", "")],
    immediate_prefix: "#",
    nop: &0xd503_201f_u32.to_le_bytes(),
    code_marker: Some("$x"),
    description,
    kernels: None,
};

fn relocation(fixup: Fixup, modifier: Modifier) -> Option<u32> {
    Some(match (fixup, modifier) {
        (fixup::PAGE, PAGE) => 275,               // R_AARCH64_ADR_PREL_PG_HI21
        (fixup::ADD, PAGE_OFFSET) => 277,         // R_AARCH64_ADD_ABS_LO12_NC
        (fixup::ACCESS1, PAGE_OFFSET) => 278,     // R_AARCH64_LDST8_ABS_LO12_NC
        (fixup::JUMP, Modifier(0)) => 282,        // R_AARCH64_JUMP26
        (fixup::CALL, Modifier(0)) => 283,        // R_AARCH64_CALL26
        (fixup::ACCESS2, PAGE_OFFSET) => 284,     // R_AARCH64_LDST16_ABS_LO12_NC
        (fixup::ACCESS4, PAGE_OFFSET) => 285,     // R_AARCH64_LDST32_ABS_LO12_NC
        (fixup::ACCESS8, PAGE_OFFSET) => 286,     // R_AARCH64_LDST64_ABS_LO12_NC
        (fixup::ACCESS16, PAGE_OFFSET) => 299,    // R_AARCH64_LDST128_ABS_LO12_NC
        (fixup::PAGE, GOT_PAGE) => 311,           // R_AARCH64_ADR_GOT_PAGE
        (fixup::ACCESS8, GOT_PAGE_OFFSET) => 312, // R_AARCH64_LD64_GOT_LO12_NC
        _ => return None,
    })
}

/// `R_AARCH64_ABS64`, `ABS32` and `ABS16`, which `PREL64`, `PREL32` and `PREL16` follow.
fn data_relocation(bytes: u8, relative: bool) -> Option<u32> {
    let rank = [8, 4, 2].iter().position(|&size| size == bytes)?;
    Some(257 + rank as u32 + 3 * u32::from(relative))
}

/// `GNU_PROPERTY_AARCH64_FEATURE_1_AND`, with a bit each for branch targets and signed returns.
fn description(module: &Module<'_>, _: Features) -> Option<Description> {
    const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
    let has = |flag| u32::from(module.flag(flag).is_some_and(|value| value != 0));
    let features = has("branch-target-enforcement") | has("sign-return-address") << 1;
    let words = [4, 16, NT_GNU_PROPERTY_TYPE_0, u32::from_le_bytes(*b"GNU\0"), 0xc000_0000, 4, features, 0];
    (features != 0).then(|| Description {
        section: ".note.gnu.property",
        elf_type: 7,
        is_loaded: true,
        align: Align::of(8),
        bytes: words.map(u32::to_le_bytes).concat(),
        directives: format!(
            "\t.section\t.note.gnu.property,\"a\",%note\n\t.p2align\t3\n\t.4byte\t{}\n",
            words.map(|word| word.to_string()).join(", ")
        ),
    })
}
