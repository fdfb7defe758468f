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

/// The parts of a variable's distance from the thread pointer, of the entry that holds that, and of a descriptor.
pub mod thread {
    use minillc_ir::mir::Modifier;

    pub const HIGH: Modifier = Modifier(6);
    pub const LOW: Modifier = Modifier(7);
    pub const GOT_PAGE: Modifier = Modifier(8);
    pub const GOT_OFFSET: Modifier = Modifier(9);
    pub const DESCRIPTOR_PAGE: Modifier = Modifier(10);
    pub const DESCRIPTOR_OFFSET: Modifier = Modifier(11);
}

pub const MODIFIER_NAMES: [&str; 12] = [
    "",
    "aarch64-page",
    "aarch64-pageoff, aarch64-nc",
    "aarch64-page, aarch64-got",
    "aarch64-pageoff, aarch64-got, aarch64-nc",
    "aarch64-got",
    "tprel-hi12",
    "tprel-lo12",
    "gottprel",
    "gottprel-lo12",
    "tlsdesc",
    "tlsdesc-lo12",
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
    pub const DESCRIPTOR: Fixup = Fixup(9);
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
    modifier_affixes: &[
        ("", ""),
        ("", ""),
        (":lo12:", ""),
        (":got:", ""),
        (":got_lo12:", ""),
        ("", ""),
        // Before a shift, llvm-mc wants the `#`.
        ("#:tprel_hi12:", ""),
        (":tprel_lo12_nc:", ""),
        (":gottprel:", ""),
        (":gottprel_lo12:", ""),
        (":tlsdesc:", ""),
        (":tlsdesc_lo12:", ""),
    ],
    immediate_prefix: "#",
    nop: &0xd503_201f_u32.to_le_bytes(),
    code_marker: Some("$x"),
    description,
    kernels: None,
};

fn relocation(fixup: Fixup, modifier: Modifier) -> Option<u32> {
    Some(match (fixup, modifier) {
        (fixup::PAGE, PAGE) => 275,                         // R_AARCH64_ADR_PREL_PG_HI21
        (fixup::ADD, PAGE_OFFSET) => 277,                   // R_AARCH64_ADD_ABS_LO12_NC
        (fixup::ACCESS1, PAGE_OFFSET) => 278,               // R_AARCH64_LDST8_ABS_LO12_NC
        (fixup::JUMP, Modifier(0)) => 282,                  // R_AARCH64_JUMP26
        (fixup::CALL, Modifier(0)) => 283,                  // R_AARCH64_CALL26
        (fixup::ACCESS2, PAGE_OFFSET) => 284,               // R_AARCH64_LDST16_ABS_LO12_NC
        (fixup::ACCESS4, PAGE_OFFSET) => 285,               // R_AARCH64_LDST32_ABS_LO12_NC
        (fixup::ACCESS8, PAGE_OFFSET) => 286,               // R_AARCH64_LDST64_ABS_LO12_NC
        (fixup::ACCESS16, PAGE_OFFSET) => 299,              // R_AARCH64_LDST128_ABS_LO12_NC
        (fixup::PAGE, GOT_PAGE) => 311,                     // R_AARCH64_ADR_GOT_PAGE
        (fixup::ACCESS8, GOT_PAGE_OFFSET) => 312,           // R_AARCH64_LD64_GOT_LO12_NC
        (fixup::PAGE, thread::GOT_PAGE) => 541,             // R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
        (fixup::ACCESS8, thread::GOT_OFFSET) => 542,        // R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
        (fixup::ADD, thread::HIGH) => 549,                  // R_AARCH64_TLSLE_ADD_TPREL_HI12
        (fixup::ADD, thread::LOW) => 551,                   // R_AARCH64_TLSLE_ADD_TPREL_LO12_NC
        (fixup::PAGE, thread::DESCRIPTOR_PAGE) => 562,      // R_AARCH64_TLSDESC_ADR_PAGE21
        (fixup::ACCESS8, thread::DESCRIPTOR_OFFSET) => 563, // R_AARCH64_TLSDESC_LD64_LO12
        (fixup::ADD, thread::DESCRIPTOR_OFFSET) => 564,     // R_AARCH64_TLSDESC_ADD_LO12
        (fixup::DESCRIPTOR, Modifier(0)) => 569,            // R_AARCH64_TLSDESC_CALL
        _ => return None,
    })
}

/// `R_AARCH64_ABS64`, `ABS32` and `ABS16`, which `PREL64`, `PREL32` and `PREL16` follow.
fn data_relocation(bytes: u8, relative: bool) -> Option<u32> {
    let rank = [8, 4, 2].iter().position(|&size| size == bytes)?;
    Some(257 + rank as u32 + 3 * u32::from(relative))
}

/// `GNU_PROPERTY_AARCH64_FEATURE_1_AND`, with a bit each for branch targets, signed returns and a guarded stack.
fn description(module: &Module<'_>, _: Features) -> Option<Description> {
    const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
    let has = |flag| u32::from(module.flag(flag).is_some_and(|value| value != 0));
    let features =
        has("branch-target-enforcement") | has("sign-return-address") << 1 | has("guarded-control-stack") << 2;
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
