//! `combiner`: rewrites legal generic instructions in ways that selection cannot.
//!
//! Selection folds an instruction into its user. A load cannot move there, since a store may lie between them, so here
//! the user is folded into the load. And what a branch has tested is known only on an edge, which selection does not see.
//! Nor does it see several accesses at once, as joining [`bytes`] and sharing the base of far offsets need.

mod bytes;

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Analyses, At, Function, Inst, MemFlags, Predicate, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Result};

use crate::builder::{LeafCache, constant_value};
use crate::{Builder, Lowering};

/// Every load and store takes an offset below this.
const PAGE: i64 = 4096;

pub struct Combiner {
    target: &'static Lowering,
    unions: Vec<Inst>,
    /// The accesses whose offsets are out of reach, each after its base and the page of its offset.
    far: Vec<((VReg, i64), Inst)>,
}

impl Combiner {
    pub fn new(target: &'static Lowering) -> Self {
        Self { target, unions: Vec::new(), far: Vec::new() }
    }
}

impl Pass for Combiner {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (mut merged, mut reused, is_cpu) = (0, 0, self.target.gpu().is_none());
        self.far.clear();
        for &block in context.analyses.flow(function).cfg.reverse_postorder() {
            let mut walk = function.walk(block);
            while let Some(inst) = walk.next(function) {
                match function[inst].opcode {
                    G_SEXT | G_SEXT_INREG => merged += u64::from(extend_in_load(function, inst).is_some()),
                    G_AND => merged += u64::from(narrow_load(function, inst).is_some()),
                    G_PHI => reused += reuse_tested_values(function, inst),
                    G_OR if is_cpu => self.unions.push(inst),
                    G_LOAD | G_ZEXTLOAD | G_STORE if is_cpu => {
                        let (base, offset) = base_and_offset(function, function.operand(inst, 1).vreg());
                        if offset >= PAGE && offset >= (self.target.offset_reach)(function[inst].mem.bytes.into()) {
                            self.far.push(((base, offset & -PAGE), inst));
                        }
                    }
                    _ => {}
                }
            }
        }
        context.stats.add("extensions and masks merged into loads", merged);
        context.stats.add("constants replaced by a value known to equal them", reused);
        if !(self.far.is_empty() && self.unions.is_empty()) {
            let mut builder = Builder { at: At::End(function.entry()), function, leaves: &mut LeafCache::default() };
            self.far.sort_by_key(|access| access.0);
            let pages = self.far.chunk_by(|a, b| a.0 == b.0);
            let shared = pages.filter_map(|accesses| share_page(&mut builder, context.analyses, accesses));
            context.stats.add("bases made for far offsets", shared.count() as u64);
            // The outermost union comes last, and takes the most loads.
            let joined = self.unions.drain(..).rev().filter_map(|union| bytes::merge(&mut builder, union));
            context.stats.add("runs of loads joined", joined.count() as u64);
        }
        Ok(())
    }
}

#[inline]
fn base_and_offset(function: &Function, address: VReg) -> (VReg, i64) {
    let sum = function.def_by(address, G_PTR_ADD).map(|sum| function.operands(sum));
    sum.and_then(|sum| Some((sum[1].vreg(), constant_value(function, sum[2].vreg())?))).unwrap_or((address, 0))
}

/// Gives accesses to one far page of an object a base of their own, in the block that dominates them.
fn share_page(builder: &mut Builder<'_>, analyses: &mut Analyses, accesses: &[((VReg, i64), Inst)]) -> Option<()> {
    let (function, ((base, page), first)) = (&*builder.function, accesses[0]);
    let (home, flow) =
        (function.def(base).filter(|&it| function[it].opcode != G_FRAME_INDEX)?, analyses.with_dominators(function));
    let blocks = accesses.iter().map(|access| function[access.1].block());
    let top = blocks.reduce(|top: Block, block| flow.dominators.common(top, block))?;
    let top = flow.coldest_dominator(top, |block| flow.dominators.dominates(function[home].block(), block));
    builder.at = if function[first].block() == top { At::Before(first) } else { function.before_terminators(top) };
    builder.function.loc = builder.function[first].loc;
    let anchor = builder.with_constant(G_PTR_ADD, base, page);
    for &(_, access) in accesses {
        let offset = base_and_offset(builder.function, builder.function.operand(access, 1).vreg()).1 - page;
        builder.at = At::Before(access);
        let address = builder.offset(anchor, offset);
        builder.function.set_reg(access, 1, address);
    }
    Some(())
}

/// Turns a load whose only use keeps its low byte or two into a load of just those.
fn narrow_load(function: &mut Function, mask: Inst) -> Option<()> {
    let [result, input, bits] = [0, 1, 2].map(|index| function.operand(mask, index).vreg());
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
            let (input, pred) = (function.operand(phi, index).vreg(), function.operands(phi)[index + 1].as_block()?);
            let constant = constant_value(function, input)?;
            let branch = function.prev(function.last(pred)?).filter(|&branch| function[branch].opcode == G_BRCOND)?;
            let compare = function.def_by(function.operand(branch, 0).vreg(), G_ICMP)?;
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
        let input = function.operand(inst, 1).vreg();
        function.def(input).filter(|_| function.uses(input) == 1)
    };
    let (result, input) = (function.operand(extension, 0).vreg(), function.operand(extension, 1).vreg());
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
