//! `combiner`: merges legal generic instructions where the result has to stand in the place of the earlier one.
//!
//! Selection folds an instruction into its user, which a load cannot be: a store may lie between them.

use minillc_ir::Result;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Function, Inst, MemFlags, def};
use minillc_ir::pass::{Context, Pass};

#[derive(Default)]
pub struct Combiner;

impl Pass for Combiner {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let mut extending = 0;
        for &block in context.analyses.flow(function).cfg.reverse_postorder() {
            let mut walk = function.walk(block);
            while let Some(inst) = walk.next(function) {
                if matches!(function[inst].opcode, G_SEXT | G_SEXT_INREG) {
                    extending += u64::from(extend_in_load(function, inst).is_some());
                }
            }
        }
        context.stats.add("sign extensions merged into loads", extending);
        Ok(())
    }
}

/// Turns a load whose only use is a sign extension into a sign-extending load.
fn extend_in_load(function: &mut Function, extension: Inst) -> Option<()> {
    let only_source = |inst: Inst| {
        let input = function.operands(inst)[1].vreg();
        function.def(input).filter(|_| function.uses(input) == 1)
    };
    let (result, input) = (function.operands(extension)[0].vreg(), function.operands(extension)[1].vreg());
    let bits = function.operands(extension).get(2).map_or(function[input].ty.bits(), |bits| bits.imm() as u32);
    let widening = only_source(extension).filter(|&inst| function[inst].opcode == G_ANYEXT);
    let load = only_source(widening.unwrap_or(extension))
        .filter(|&load| !function[load].mem.flags.contains(MemFlags::ORDERED))?;
    let loaded = 8 * u32::from(function[load].mem.bytes);
    match function[load].opcode {
        G_LOAD | G_ZEXTLOAD if loaded == bits => {}
        G_SEXTLOAD if loaded <= bits => {}
        _ => return None,
    }
    widening.into_iter().chain([extension]).for_each(|inst| function.remove(inst));
    function.replace(load, G_SEXTLOAD, &[def(result), function.operands(load)[1]]);
    Some(())
}
