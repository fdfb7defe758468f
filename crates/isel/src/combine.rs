//! `combiner`: rewrites legal generic instructions in ways that selection cannot.
//!
//! Selection folds an instruction into its user. A load cannot move there, since a store may lie between them, so here
//! the user is folded into the load. And what a branch has tested is known only on an edge, which selection does not see.

use minillc_ir::Result;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Function, Inst, MemFlags, Predicate, def};
use minillc_ir::pass::{Context, Pass};

use crate::builder::constant_value;

#[derive(Default)]
pub struct Combiner;

impl Pass for Combiner {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (mut merged, mut reused) = (0, 0);
        for &block in context.analyses.flow(function).cfg.reverse_postorder() {
            let mut walk = function.walk(block);
            while let Some(inst) = walk.next(function) {
                match function[inst].opcode {
                    G_SEXT | G_SEXT_INREG => merged += u64::from(extend_in_load(function, inst).is_some()),
                    G_AND => merged += u64::from(narrow_load(function, inst).is_some()),
                    G_PHI => reused += reuse_tested_values(function, inst),
                    _ => {}
                }
            }
        }
        context.stats.add("extensions and masks merged into loads", merged);
        context.stats.add("constants replaced by a value known to equal them", reused);
        Ok(())
    }
}

/// Turns a load whose only use keeps its low byte or two into a load of just those.
fn narrow_load(function: &mut Function, mask: Inst) -> Option<()> {
    let [result, input, bits] = [0, 1, 2].map(|index| function.operands(mask)[index].vreg());
    let bytes = [0xff, 0xffff].iter().position(|&low| constant_value(function, bits) == Some(low))? as u32 + 1;
    let load = function
        .def(input)
        .filter(|&load| function.uses(input) == 1 && matches!(function[load].opcode, G_LOAD | G_ZEXTLOAD))?;
    let mem = Some(function[load].mem)
        .filter(|mem| mem.is_plain() && u32::from(mem.bytes) >= bytes && function[result].ty.bits() == 32)?;
    function.remove(mask);
    function.replace(load, G_ZEXTLOAD, &[def(result), function.operands(load)[1]]);
    function[load].mem = mem.part(0, bytes);
    Some(())
}

/// Where a phi takes a constant on the edge on which a value was found equal to it, takes that value instead.
/// It is already in a register, and often in the phi's own.
fn reuse_tested_values(function: &mut Function, phi: Inst) -> u64 {
    let mut count = 0;
    for index in (1..function.operands(phi).len()).step_by(2) {
        let tested = || {
            let (input, pred) = (function.operands(phi)[index].vreg(), function.operands(phi)[index + 1].as_block()?);
            let constant = constant_value(function, input)?;
            let branch = function.prev(function.last(pred)?).filter(|&branch| function[branch].opcode == G_BRCOND)?;
            let compare = function
                .def(function.operands(branch)[0].vreg())
                .filter(|&compare| function[compare].opcode == G_ICMP)?;
            let &[_, predicate, value, other] = function.operands(compare) else { return None };
            let is_taken = function.branch_target(branch) == Some(function[phi].block());
            let is_equal = predicate.predicate() == if is_taken { Predicate::EQ } else { Predicate::NE }
                && function.succs(pred).len() == 2;
            (is_equal
                && constant_value(function, other.vreg()) == Some(constant)
                && function[value.vreg()].ty == function[input].ty)
                .then_some(value.vreg())
        };
        if let Some(value) = tested() {
            function.set_reg(phi, index, value);
            count += 1;
        }
    }
    count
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
        _ if function[result].ty.is_vector() => return None,
        G_LOAD | G_ZEXTLOAD if loaded == bits => {}
        G_SEXTLOAD if loaded <= bits => {}
        _ => return None,
    }
    widening.into_iter().chain([extension]).for_each(|inst| function.remove(inst));
    function.replace(load, G_SEXTLOAD, &[def(result), function.operands(load)[1]]);
    Some(())
}
