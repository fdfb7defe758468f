//! `aarch64-branch-targets`: puts a `bti` wherever an indirect branch may land.

use minillc_ir::llvm::FunctionFlags;
use minillc_ir::mir::Function;
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, operands};

use super::instructions::op::{HINT, PACIASP};

const BTI_CALL: i64 = 34;
const BTI_JUMP: i64 = 36;

pub struct BranchTargets;

impl Pass for BranchTargets {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        if !context.attributes(function).flags.contains(FunctionFlags::BRANCH_TARGETS) {
            return Ok(());
        }
        let addressed = function.layout.iter().filter(|&&block| function[block].address.is_some());
        let mut landings: Vec<_> =
            function.jump_tables.iter().flatten().chain(addressed).map(|&block| (block, BTI_JUMP)).collect();
        landings.sort_unstable();
        landings.dedup();
        // Even a local function needs one, since a linker may reach it through a veneer. Signing counts as one.
        if !function.first(function.entry()).is_some_and(|first| function[first].opcode == PACIASP) {
            landings.push((function.entry(), BTI_CALL));
        }
        context.stats.add("landing pads", landings.len() as u64);
        for (block, kind) in landings {
            function.insert(function.start_of(block), HINT, &operands![kind]);
        }
        Ok(())
    }
}
