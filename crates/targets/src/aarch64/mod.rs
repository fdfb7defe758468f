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
use minillc_ir::mir::{Function, Inst};

use crate::{ObjectFormat, Processor, Stage, Target, TargetPass, UnwindStep};

pub struct AArch64;

static ISA: LazyLock<Isa> = LazyLock::new(registers::isa);

impl Target for AArch64 {
    fn name(&self) -> &'static str {
        "aarch64"
    }

    fn is_named(&self, arch: &str) -> bool {
        matches!(arch, "aarch64" | "arm64")
    }

    fn check_system(&self, system: &[&str]) -> Result<(), String> {
        // These change the calling convention or the object format, or keep x18 for themselves.
        let others = [
            "apple", "darwin", "macos", "ios", "windows", "win32", "mingw", "uefi", "android", "fuchsia", "ohos",
            "macho", "coff",
        ];
        match system.iter().find(|part| {
            others.iter().any(|other| part.starts_with(other)) || part.ends_with("ilp32") || part.starts_with("pauth")
        }) {
            Some(part) => Err(format!("AArch64 for `{part}`")),
            None => Ok(()),
        }
    }

    fn features(&self, processor: &Processor<'_>) -> Result<Features, String> {
        let changes_code = |feature: &&[u8]| {
            matches!(*feature, b"-fp-armv8" | b"-neon" | b"+strict-align" | b"+execute-only")
                || [
                    &b"+reserve-"[..],
                    b"+call-saved-",
                    b"+harden-sls",
                    b"+tpidr",
                    b"+tagged-globals",
                    b"+fix-cortex-a53",
                ]
                .iter()
                .any(|prefix| feature.starts_with(prefix))
        };
        match processor.changes().find(changes_code) {
            Some(feature) => Err(format!("the target feature `{}`", feature.escape_ascii())),
            None => Ok(Features::NONE),
        }
    }

    fn isa(&self) -> &'static Isa {
        &ISA
    }

    fn data_layout(&self) -> DataLayout {
        DataLayout { pointer_bits: |_| 64, max_align: Align::of(16), is_gpu: false }
    }

    fn passes(&self) -> &'static [TargetPass] {
        &[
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
        ]
    }

    fn object_format(&self) -> &'static ObjectFormat {
        &object::FORMAT
    }

    fn unwind_steps(&self, function: &Function, inst: Inst, step: &mut dyn FnMut(UnwindStep)) {
        frame::unwind_steps(function, inst, step);
    }
}
