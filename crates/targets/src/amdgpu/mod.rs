//! AMDGPU: gfx900 and gfx1100 by the HSA ABI, and shaders for those, gfx803 and gfx1030.
//!
//! A *wave* runs many work-items at once, one in each *lane* of its vector registers; `exec` says which lanes are
//! active. A value that is the same in all lanes can live in a scalar register, and `uniformity` finds those. Selection
//! and allocation work on the branches as one lane sees them. Right after allocation, `control_flow` turns them into
//! what the wave does: it runs the blocks in turn, and changes `exec`. `stations` plans that, for both.

mod abi;
mod banks;
mod control_flow;
mod dual;
mod expand;
mod frame;
mod hazards;
mod instructions;
mod kernels;
mod late_branches;
mod legal;
mod merge;
mod object;
mod operands;
mod pending;
mod processor;
mod registers;
mod select;
mod stack;
mod stations;
mod uniformity;
mod waits;

use std::sync::LazyLock;

use minillc_ir::Align;
use minillc_ir::isa::Isa;
use minillc_ir::llvm::DataLayout;

use crate::{Stage, Target, TargetPass};

struct Amdgpu;

static ISA: LazyLock<Isa> = LazyLock::new(registers::isa);

/// The address spaces.
mod space {
    pub const FLAT: u8 = 0;
    pub const GLOBAL: u8 = 1;
    pub const LOCAL: u8 = minillc_ir::llvm::LOCAL_SPACE;
    pub const CONSTANT: u8 = 4;
    pub const PRIVATE: u8 = 5;
}

pub static TARGET: Target = Target {
    name: "amdgcn",
    is_named: |arch| arch == "amdgcn",
    check_system,
    features: processor::features,
    isa: &ISA,
    data_layout: DataLayout {
        pointer_bits: |space| if matches!(space, 2 | space::LOCAL | space::PRIVATE | 6) { 32 } else { 64 },
        max_align: Align::of(8),
        is_gpu: true,
    },
    lowering: &abi::LOWERING,
    frames: &Amdgpu,
    format: &object::FORMAT,
    unwind_steps: |_, _, _| {},
    passes: &[
        TargetPass {
            name: "machine-cse",
            summary: "Computes a value only once in a block",
            stage: Stage::Legalized,
            optional: true,
            new: || Box::<minillc_isel::CommonSubexpressions>::default(),
        },
        TargetPass {
            name: "si-load-store-opt",
            summary: "Merges loads and stores of neighbouring words",
            stage: Stage::Legalized,
            optional: true,
            new: || Box::<merge::Merging>::default(),
        },
        TargetPass {
            name: "si-lower-control-flow",
            summary: "Turns divergent branches into changes of the mask of active lanes",
            stage: Stage::Allocated,
            optional: false,
            new: || Box::<control_flow::ControlFlow>::default(),
        },
        TargetPass {
            name: "si-late-branch-lowering",
            summary: "Drops the branches around short blocks, and brings a shader's returns to its end",
            stage: Stage::Placed,
            optional: false,
            new: || Box::new(late_branches::LateBranches),
        },
        TargetPass {
            name: "gcn-create-vopd",
            summary: "Issues two moves as one instruction on gfx11",
            stage: Stage::Placed,
            optional: true,
            new: || Box::new(dual::DualMoves),
        },
        TargetPass {
            name: "si-insert-waitcnts",
            summary: "Waits for each load before its result is used",
            stage: Stage::Placed,
            optional: false,
            new: || Box::new(waits::Waits),
        },
        TargetPass {
            name: "post-RA-hazard-rec",
            summary: "Keeps apart the instructions that the hardware does not interlock",
            stage: Stage::Placed,
            optional: false,
            new: || Box::new(hazards::Hazards),
        },
    ],
};

fn check_system(system: &[&str]) -> Result<(), String> {
    match system.get(1) {
        None | Some(&("" | "unknown" | "amdhsa" | "amdpal" | "mesa3d")) => Ok(()),
        Some(other) => Err(format!("AMDGPU for `{other}`")),
    }
}
