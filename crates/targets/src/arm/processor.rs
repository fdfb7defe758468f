//! What a processor has beyond ARMv7-A with VFPv3-D16, from its architecture, its name and its list of features.

use minillc_ir::isa::Features;

use crate::Processor;

pub const DIVIDE: Features = Features(1);
/// The registers `d16` to `d31`.
pub const D32: Features = Features(2);
pub const FUSED_MULTIPLY_ADD: Features = Features(4);
/// These matter only to the assembler of inline assembly.
pub const NEON: Features = Features(8);
pub const V8: Features = Features(16);

const VFP4: Features = D32.with(FUSED_MULTIPLY_ADD);
const ALL: Features = VFP4.with(DIVIDE);

/// `version` is what follows `arm` or `thumb`.
fn of_architecture(version: &str) -> Option<Features> {
    match version {
        "" | "v7" | "v7a" | "v7-a" | "v7l" | "v7hl" => Some(Features::NONE),
        "v7ve" | "v7s" | "v7k" => Some(DIVIDE),
        "v8" | "v8l" | "v9" => Some(ALL.with(V8)),
        _ => {
            ((version.starts_with("v8") || version.starts_with("v9")) && version.ends_with('a')).then_some(ALL.with(V8))
        }
    }
}

fn of_cpu(name: &str) -> Option<Features> {
    let is_recent = ["cortex-a", "cortex-x", "neoverse-", "exynos-m"].iter().any(|family| name.starts_with(family));
    match name {
        "" | "generic" => Some(Features::NONE),
        "cortex-a8" | "cortex-a9" => Some(D32),
        "cortex-a5" => Some(VFP4),
        "krait" | "kryo" | "swift" | "cyclone" => Some(ALL),
        _ => is_recent.then_some(ALL),
    }
}

pub fn features(processor: &Processor<'_>) -> Result<Features, String> {
    const NEEDED: &str = "the code needs Thumb-2 and VFPv3 on a little-endian ARMv7-A or later";
    let version = |arch: &str| of_architecture(arch.trim_start_matches("arm").trim_start_matches("thumb"));
    let (arch, cpu) = (processor.arch, String::from_utf8_lossy(processor.cpu.unwrap_or_default()));
    let base = version(arch).ok_or_else(|| format!("the architecture `{arch}`: {NEEDED}"))?;
    let mut features = base.with(of_cpu(&cpu).ok_or_else(|| format!("the processor `{cpu}`: {NEEDED}"))?);
    for change in processor.changes().map(String::from_utf8_lossy) {
        let refused = || format!("the target feature `{change}`");
        features = match &*change {
            "+hwdiv" => features.with(DIVIDE),
            "-hwdiv" => features.without(DIVIDE),
            "+d32" | "+vfp3" => features.with(D32),
            "+neon" => features.with(D32).with(NEON),
            "-neon" => features.without(NEON),
            "-d32" => features.without(D32).without(NEON),
            "+vfp4" | "+fp-armv8" => features.with(VFP4),
            "+vfp4d16" | "+fp-armv8d16" => features.with(FUSED_MULTIPLY_ADD),
            "-vfp4d16" | "-vfp4d16sp" | "-fp16" => features.without(FUSED_MULTIPLY_ADD),
            "-vfp4" if features.has(D32) => features.without(FUSED_MULTIPLY_ADD),
            "+soft-float"
            | "+mclass"
            | "+strict-align"
            | "+execute-only"
            | "+reserve-r9"
            | "+long-calls"
            | "+no-movt"
            | "+aapcs-frame-chain"
            | "+big-endian-instructions"
            | "-thumb2"
            | "-dsp"
            | "-fpregs"
            | "-fp64"
            | "-vfp2"
            | "-vfp2sp"
            | "-vfp3d16"
            | "-vfp3d16sp" => return Err(refused()),
            "+read-tp-tpidrurw" | "+read-tp-tpidrprw" => return Err(refused()),
            name if name.starts_with("+harden-sls") => return Err(refused()),
            name if name.starts_with("+armv") => features.with(version(&name[1..]).ok_or_else(refused)?),
            _ => features,
        };
    }
    Ok(features)
}
