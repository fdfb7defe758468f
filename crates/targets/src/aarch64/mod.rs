//! AArch64: ARMv8-A with floating point and Advanced SIMD, little-endian, by AAPCS64 and the ELF ABI.

mod abi;
mod addressing;
mod branch_targets;
mod frame;
mod immediates;
mod inline;
mod instructions;
mod legal;
mod object;
mod registers;
mod runtime;
mod select;
mod stack;
mod vectors;

use std::sync::LazyLock;

use minillc_ir::Align;
use minillc_ir::isa::{Features, Isa};
use minillc_ir::llvm::DataLayout;

use crate::{Processor, Stage, Target, TargetPass};

struct AArch64;

static ISA: LazyLock<Isa> = LazyLock::new(registers::isa);

pub static TARGET: Target = Target {
    name: "aarch64",
    is_named: |arch| matches!(arch, "aarch64" | "arm64"),
    check_system,
    features,
    isa: &ISA,
    data_layout: DataLayout { pointer_bits: |_| 64, max_align: Align::of(16), is_gpu: false },
    lowering: &abi::LOWERING,
    frames: &AArch64,
    format: &object::FORMAT,
    unwind_steps: frame::unwind_steps,
    passes: &[
        TargetPass {
            name: "aarch64-ldst-opt",
            summary: "Pairs loads and stores, and merges the steps of pointers into them",
            stage: Stage::Placed,
            optional: true,
            new: || Box::new(minillc_passes::AccessMerging(AArch64)),
        },
        TargetPass {
            name: "aarch64-branch-targets",
            summary: "Marks where indirect branches may land, in functions that enforce that",
            stage: Stage::Placed,
            optional: false,
            new: || Box::new(branch_targets::BranchTargets),
        },
    ],
};

fn check_system(system: &[&str]) -> Result<(), String> {
    // These change the calling convention or the object format, or keep x18 for themselves.
    let others = [
        "apple", "darwin", "macos", "ios", "windows", "win32", "mingw", "uefi", "android", "fuchsia", "ohos", "macho",
        "coff",
    ];
    match system.iter().find(|part| {
        others.iter().any(|other| part.starts_with(other)) || part.ends_with("ilp32") || part.starts_with("pauth")
    }) {
        Some(part) => Err(format!("AArch64 for `{part}`")),
        None => Ok(()),
    }
}

fn features(processor: &Processor<'_>) -> Result<Features, String> {
    let changes_code = |feature: &&[u8]| {
        matches!(*feature, b"-fp-armv8" | b"-neon" | b"+strict-align" | b"+execute-only")
            || [&b"+reserve-"[..], b"+call-saved-", b"+harden-sls", b"+tpidr", b"+tagged-globals", b"+fix-cortex-a53"]
                .iter()
                .any(|prefix| feature.starts_with(prefix))
    };
    match processor.changes().find(changes_code) {
        Some(feature) => Err(format!("the target feature `{}`", feature.escape_ascii())),
        None => Ok(Features::NONE),
    }
}
