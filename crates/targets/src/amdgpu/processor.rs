//! What a function may use, from its processor, its system and the size of its work-groups.

use minillc_ir::isa::Features;

use crate::Processor;

pub mod has {
    use minillc_ir::isa::Features;

    pub const ANY: Features = Features::NONE;
    /// That generation or a later one. From gfx10 on, a wave has 32 lanes rather than 64.
    pub const GFX9: Features = Features(1 << 0);
    pub const GFX10: Features = Features(1 << 1);
    pub const GFX11: Features = Features(1 << 2);
    pub const GFX900: Features = Features(1 << 3);
    /// We know its memory instructions.
    pub const MEMORY: Features = Features(1 << 4);
    pub const HSA: Features = Features(1 << 5);
    pub const PAL: Features = Features(1 << 6);
    pub const MESA: Features = Features(1 << 10);
    /// The function is a kernel or a shader.
    pub const ENTRY: Features = Features(1 << 7);
    /// A whole work-group fits with so many vector registers for each wave.
    pub const VGPRS_128: Features = Features(1 << 8);
    pub const VGPRS_256: Features = Features(1 << 9);
}

/// The processors that code is made for, with their numbers in ELF, which the features keep in their top byte.
const COMPILED: [(&str, u32, Features); 4] = [
    ("gfx803", 0x2a, Features::NONE),
    ("gfx900", 0x2c, has::GFX900.with(has::MEMORY)),
    ("gfx1030", 0x36, Features::NONE),
    ("gfx1100", 0x41, has::MEMORY),
];

pub fn elf_number(features: Features) -> u32 {
    features.0 >> 24
}

/// The name of the processor, if code is made for it.
pub fn name(features: Features) -> Result<&'static str, String> {
    let known = COMPILED.iter().find(|known| known.1 == elf_number(features));
    known.map(|known| known.0).ok_or_else(|| {
        "code for this processor or wave size; -mcpu can choose gfx900 or gfx1100, or for shaders gfx803 or gfx1030"
            .into()
    })
}

pub fn vector_registers(features: Features) -> u16 {
    64 << u32::from(features.has(has::VGPRS_128)) << u32::from(features.has(has::VGPRS_256))
}

pub fn features(processor: &Processor<'_>) -> Result<Features, String> {
    let cpu = String::from_utf8_lossy(processor.cpu.unwrap_or_default());
    // The last two digits of a name are its version within the generation.
    let digits = cpu.strip_prefix("gfx").filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
    let generation = match digits.and_then(|digits| digits.get(..digits.len().checked_sub(2)?)?.parse().ok()) {
        Some(generation @ 7..=11) => generation,
        None if matches!(&*cpu, "" | "generic" | "generic-hsa") => 7,
        _ => return Err(format!("the processor `{cpu}`")),
    };
    let mut own = COMPILED.iter().find(|known| known.0 == cpu).map(|known| known.2.with(Features(known.1 << 24)));
    for change in processor.changes() {
        match (change, generation) {
            (b"+wavefrontsize64" | b"-wavefrontsize32", 10..) | (b"+wavefrontsize32", ..10) => own = None,
            (b"+cumode" | b"+tgsplit" | b"+xnack" | b"-xnack" | b"-unaligned-access-mode" | b"+precise-memory", _) => {
                return Err(format!("the target feature `{}`", change.escape_ascii()));
            }
            _ => {}
        }
    }
    // The waves of a group share the registers of four SIMDs: 256 each on gfx900, and 1,536 on gfx1100, in blocks of 24.
    let group_size = if processor.max_group_size == 0 { 1024 } else { processor.max_group_size };
    let is_shader = processor.convention == minillc_ir::llvm::Convention::PixelShader;
    let conditions = [
        (generation >= 9, has::GFX9),
        (generation >= 10, has::GFX10),
        (generation >= 11, has::GFX11),
        (processor.system.contains("amdhsa"), has::HSA),
        (processor.system.contains("amdpal"), has::PAL),
        (processor.system.contains("mesa3d"), has::MESA),
        (processor.convention.is_entry(), has::ENTRY),
        (is_shader || generation >= 10 || group_size <= 512, has::VGPRS_128),
        (is_shader || group_size <= if generation >= 10 { 640 } else { 256 }, has::VGPRS_256),
    ];
    Ok(conditions.iter().filter(|it| it.0).fold(own.unwrap_or_default(), |all, it| all.with(it.1)))
}
