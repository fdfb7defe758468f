//! ARM: Thumb-2 for ARMv7-A with VFPv3, little-endian, by AAPCS-VFP and the ELF ABI.
//!
//! Selection makes only 32-bit instructions, so any register suits any operand. The 16-bit forms, the IT blocks and
//! the literals come last, once registers and places are known.

mod abi;
mod addressing;
mod frame;
mod immediates;
mod inline;
mod instructions;
mod islands;
mod it_blocks;
mod legal;
mod narrow;
mod object;
mod processor;
mod registers;
mod runtime;
mod select;
mod stack;

use std::sync::LazyLock;

use minillc_ir::Align;
use minillc_ir::isa::Isa;
use minillc_ir::llvm::DataLayout;

use crate::{Stage, Target, TargetPass};

struct Arm;

static ISA: LazyLock<Isa> = LazyLock::new(registers::isa);

pub static TARGET: Target = Target {
    name: "arm",
    is_named: |arch| (arch.starts_with("arm") && !arch.starts_with("arm64")) || arch.starts_with("thumb"),
    check_system,
    features: processor::features,
    isa: &ISA,
    data_layout: DataLayout { pointer_bits: |_| 32, max_align: Align::of(8), is_gpu: false },
    lowering: &abi::LOWERING,
    frames: &Arm,
    format: &object::FORMAT,
    unwind_steps: frame::unwind_steps,
    passes: &[
        TargetPass {
            name: "arm-ldst-opt",
            summary: "Pairs loads and stores, and merges the steps of pointers into them",
            stage: Stage::Placed,
            optional: true,
            new: || Box::new(minillc_passes::AccessMerging(Arm)),
        },
        TargetPass {
            name: "thumb2-reduce-size",
            summary: "Uses 16-bit instructions, and the flags that they set",
            stage: Stage::Placed,
            optional: true,
            new: || Box::new(narrow::Narrowing),
        },
        TargetPass {
            name: "thumb2-it",
            summary: "Puts conditional instructions in IT blocks",
            stage: Stage::Placed,
            optional: false,
            new: || Box::new(it_blocks::ItBlocks),
        },
        TargetPass {
            name: "arm-cp-islands",
            summary: "Places literals and jump tables among the code, within their reach",
            stage: Stage::Placed,
            optional: false,
            new: || Box::<islands::Islands>::default(),
        },
    ],
};

fn check_system(system: &[&str]) -> Result<(), String> {
    match system.last() {
        None | Some(&("gnueabihf" | "gnueabihft64" | "musleabihf" | "eabihf")) => Ok(()),
        Some(last) => Err(format!("ARM for `{last}`, which has soft floats or another ABI; use gnueabihf")),
    }
}
