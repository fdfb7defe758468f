//! `legalizer`: rewrites each generic instruction until the target's table calls it legal.
//!
//! Odd widths leave no trail of extensions and truncations behind. A *narrow* value simply stays in its register, whose
//! type is rounded up to 32 or 64 bits when the pass ends; the bits above its own are junk. Only an operation that
//! looks at those bits extends its inputs, and not even that if they are [`Known`] to be right already. A *wide*
//! value is replaced by a list of parts, and a vector by a list of lanes, unless it can stay [`whole`] or the target
//! has [`vectors`].
//!
//! Blocks are visited so that definitions come before uses. What a rewrite emits is visited in its turn, so each
//! rewrite takes only one step.

mod divide;
mod floats;
mod known;
mod library;
mod lower;
mod scalarize;
mod split;
mod table;
mod vectors;
mod whole;
mod widen;

use minillc_ir::isa::{Features, OperandKind, Traits};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, Llt, Opcode, Operand, Properties, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Error, IdVec, List, Result};

pub(crate) use table::is_legal;
pub use table::{Action, LegalRule, ROUNDING, TRANSCENDENTAL};

pub use vectors::source_of_lane;

use crate::builder::LeafCache;
use crate::{Builder, Lowering};
use known::Known;
use table::Table;

pub struct Legalizer {
    target: &'static Lowering,
    table: Table,
    leaves: LeafCache,
    values: IdVec<VReg, ValueInfo>,
    parts: Vec<VReg>,
    phis: Vec<Inst>,
    is_visited: IdVec<Block, bool>,
}

#[derive(Clone, Copy, Default)]
struct ValueInfo {
    /// The register that takes this one's place, because the instruction between them changed no bits.
    alias: Option<VReg>,
    known: Known,
    /// It is wide, and something would like it in one register.
    wanted_whole: bool,
    parts: List<VReg>,
}

/// The legalization of one function.
struct Legalization<'l> {
    builder: Builder<'l>,
    target: &'static Lowering,
    table: &'l Table,
    native: u32,
    /// Vectors of 64 and 128 bits stay whole.
    has_vector_registers: bool,
    has_vectors: bool,
    values: &'l mut IdVec<VReg, ValueInfo>,
    parts: &'l mut Vec<VReg>,
    phis: &'l mut Vec<Inst>,
    is_visited: &'l mut IdVec<Block, bool>,
}

/// What became of an instruction.
enum Step {
    /// It is legal as it now stands, and so is whatever was put before it.
    Legal,
    /// It is no longer needed, and whatever was put before it is legal.
    Gone,
    /// It is no longer needed, and whatever was put before it has yet to be visited.
    Rewritten,
    /// Likewise, and its result is now in this register.
    Became(VReg),
}

/// The width of the register, or of the library function's argument, that holds `bits` bits.
#[inline]
fn container(bits: u32) -> u32 {
    if bits <= 64 { 32 << u32::from(bits > 32) } else { bits.next_power_of_two() }
}

impl Legalizer {
    pub fn new(target: &'static Lowering) -> Self {
        let table = Table::new(target.legal_rules, Features::NONE);
        Self {
            target,
            table,
            leaves: LeafCache::default(),
            values: IdVec::default(),
            parts: Vec::new(),
            phis: Vec::new(),
            is_visited: IdVec::default(),
        }
    }
}

impl Pass for Legalizer {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        if self.table.features != function.features {
            self.table = Table::new(self.target.legal_rules, function.features);
        }
        self.leaves = LeafCache::default();
        self.values.reset(function.vregs().len(), ValueInfo::default());
        self.parts.clear();
        self.phis.clear();
        self.is_visited.reset(function.block_count(), false);
        let (flow, has_vectors) =
            (context.analyses.flow(function), function.vregs().iter().any(|data| data.ty.is_vector()));
        let mut legalization = Legalization {
            builder: Builder { at: At::End(function.entry()), function, leaves: &mut self.leaves },
            target: self.target,
            table: &self.table,
            native: self.target.native_bits,
            has_vector_registers: self.target.widest_access.is_vector(),
            has_vectors,
            values: &mut self.values,
            parts: &mut self.parts,
            phis: &mut self.phis,
            is_visited: &mut self.is_visited,
        };
        legalization.find_wanted_whole(flow.cfg.reverse_postorder());
        for &block in flow.cfg.reverse_postorder() {
            let mut cursor = legalization.builder.function.first(block);
            while let Some(inst) = cursor {
                cursor = legalization.visit(inst)?;
            }
            legalization.is_visited[block] = true;
        }
        legalization.finish();
        function.properties |= Properties::LEGALIZED;
        Ok(())
    }
}

impl Legalization<'_> {
    /// Takes one step with an instruction, and returns the next to visit.
    #[inline]
    fn visit(&mut self, inst: Inst) -> Result<Option<Inst>> {
        let function = &mut *self.builder.function;
        let (prev, next, opcode) = (function.prev(inst), function.next(inst), function[inst].opcode);
        (function.loc, self.builder.at) = (function[inst].loc, At::Before(inst));
        // Most instructions are of these kinds, and give nothing to learn.
        match opcode {
            G_BR | G_CONSTANT | G_GLOBAL_VALUE | G_FRAME_INDEX => return Ok(next),
            _ if opcode == G_BRCOND
                || opcode.index() >= ROWS.len()
                || opcode == G_PTR_ADD && self.is_plain_address(inst) =>
            {
                self.apply_aliases(inst);
                return Ok(next);
            }
            _ => {}
        }
        match self.step(inst)? {
            Step::Legal => {
                self.settle(inst);
                return Ok(next);
            }
            Step::Gone => {
                self.builder.function.remove(inst);
                return Ok(next);
            }
            Step::Rewritten => self.builder.function.remove(inst),
            Step::Became(value) => self.builder.function.replace(inst, COPY, &[def(self.reg(inst, 0)), value.into()]),
        }
        let function = &*self.builder.function;
        Ok(prev.map_or(function.first(function[inst].block()), |prev| function.next(prev)))
    }

    #[inline]
    fn step(&mut self, inst: Inst) -> Result<Step> {
        let (function, row) = (&*self.builder.function, self.builder.function.row(inst));
        let (opcode, operands) = (function[inst].opcode, function.operands(inst));
        let governing = match opcode {
            COPY if let [Some(to), Some(from)] = [0, 1].map(|index| operands[index].as_vreg()) => {
                return Ok(self.same(to, from));
            }
            G_ICMP_PAIR | G_BR | G_BRCOND | G_BRJT | G_BRINDIRECT | G_FREEZE | G_GROUP_BARRIER | G_TRAP
            | G_DEBUGTRAP | G_FENCE | G_THREAD_POINTER | G_FROM_HALF | G_TO_HALF | G_STACKSAVE | G_STACKRESTORE => {
                return Ok(Step::Legal);
            }
            G_PHI => return Ok(self.phi(inst)),
            UNKNOWN if operands.iter().filter_map(Operand::as_vreg).any(|reg| self.is_wide(reg)) => {
                return Err(Error::unsupported(function[inst].loc, "splitting a value of an unknown instruction"));
            }
            _ if !row.is(Traits::GENERIC) || row.is(Traits::REMAT) => return Ok(Step::Legal),
            _ if self.has_vectors_in(inst) => {
                let bits = self.builder.bits(self.reg(inst, 0));
                return self.scalarize(inst).ok_or_else(|| self.unsupported(inst, bits));
            }
            G_ZEXT | G_SEXT | G_ANYEXT | G_TRUNC => return Ok(self.resize(inst)),
            G_BITCAST => return Ok(self.same(self.reg(inst, 0), self.reg(inst, 1))),
            G_MERGE_VALUES | G_UNMERGE_VALUES => return self.regroup(inst),
            G_FPTOSI | G_FPTOUI | G_SITOFP | G_UITOFP | G_FPEXT | G_FPTRUNC => return self.convert(inst),
            G_ICMP | G_FCMP | G_LROUND | G_INTRINSIC_LRINT => operands.len() - 1,
            _ => 0,
        };
        let ty = function[operands[governing].vreg()].ty;
        let (bits, is_float) = (ty.bits(), row.operands[governing] == OperandKind::Float);
        let width = if is_float { bits } else { container(bits) };
        let step = match self.table.action(opcode, width) {
            _ if matches!(opcode, G_SDIV | G_UDIV | G_SREM | G_UREM)
                && let Some(step) = self.divide_by_constant(inst) =>
            {
                Some(step)
            }
            Action::Legal if width > self.native && !is_float && !self.stays_whole(inst) => {
                self.split(inst).or_else(|| self.lower(inst))
            }
            Action::Legal if bits == width && !row.is(Traits::LOAD | Traits::STORE) => Some(Step::Legal),
            Action::Legal => self.widen(inst, bits).or_else(|| self.lower(inst)),
            Action::Library if let Some(gpu) = self.target.gpu() => self.expand(gpu, inst).or_else(|| self.lower(inst)),
            Action::Library => self.call_library(inst, width),
            Action::Lower if is_float && bits == 16 => self.lower(inst).or_else(|| self.promote_half(inst)),
            Action::Lower if bits > self.native && !is_float => self.split(inst).or_else(|| self.lower(inst)),
            Action::Lower => self.lower(inst),
        };
        step.ok_or_else(|| self.unsupported(inst, bits))
    }

    #[inline]
    fn is_plain_address(&self, sum: Inst) -> bool {
        let ty = self.builder.ty(self.reg(sum, 0));
        ty.bits() == self.native && !ty.is_vector()
    }

    #[cold]
    fn unsupported(&self, inst: Inst, bits: u32) -> Error {
        let function = &*self.builder.function;
        let operation = function.row(inst).name.trim_start_matches("G_").to_lowercase();
        Error::unsupported(function[inst].loc, format_args!("the operation `{operation}` on {bits} bits"))
    }

    #[inline]
    fn opcode(&self, inst: Inst) -> Opcode {
        self.builder.function[inst].opcode
    }

    #[inline]
    fn reg(&self, inst: Inst, index: usize) -> VReg {
        self.builder.function.operand(inst, index).vreg()
    }

    #[inline]
    fn info(&mut self, reg: VReg) -> &mut ValueInfo {
        self.values.grow(self.builder.function.vregs().len(), ValueInfo::default());
        &mut self.values[reg]
    }

    #[inline]
    fn resolve(&self, reg: VReg) -> VReg {
        self.values.get(reg).and_then(|info| info.alias).unwrap_or(reg)
    }

    /// A library call is the one thing that brings a vector into a function that had none.
    #[inline]
    fn has_vectors_in(&self, inst: Inst) -> bool {
        let function = &*self.builder.function;
        (self.has_vectors || matches!(function[inst].opcode, G_BITCAST | G_BUILD_VECTOR | G_EXTRACT_VECTOR_ELT))
            && function
                .operands(inst)
                .iter()
                .filter_map(|operand| operand.as_vreg())
                .any(|reg| function[reg].ty.is_vector())
    }

    /// Whether a value is kept as a list of parts or of lanes.
    #[inline]
    fn is_wide(&self, reg: VReg) -> bool {
        let ty = self.builder.ty(reg);
        if ty.is_vector() { !self.is_native(ty) } else { ty.bits() > self.native }
    }

    /// Makes `to` another name for `from`.
    #[inline]
    fn same(&mut self, to: VReg, from: VReg) -> Step {
        if self.is_wide(to) && !self.is_whole(from) {
            let parts = self.parts_of(from);
            self.set_parts(to, &parts);
        } else {
            *self.info(to) =
                ValueInfo { alias: Some(self.resolve(from)), known: self.known(from), ..ValueInfo::default() };
        }
        Step::Gone
    }

    /// Finishes a legal instruction: learns what it can about the result, and puts aliases in place.
    #[inline]
    fn settle(&mut self, inst: Inst) {
        self.learn(inst);
        if self.opcode(inst) != G_PHI {
            self.apply_aliases(inst);
        }
    }

    #[inline]
    fn apply_aliases(&mut self, inst: Inst) {
        let is_replaced = |operand: &Operand| {
            let info = operand.as_vreg().and_then(|reg| self.values.get(reg));
            info.is_some_and(|info| info.alias.is_some() || !info.parts.is_empty())
        };
        if let Some(first) = self.builder.function.operands(inst).iter().position(is_replaced) {
            self.replace_operands(inst, first);
        }
    }

    fn replace_operands(&mut self, inst: Inst, first: usize) {
        for index in first..self.builder.function.operands(inst).len() {
            if let Some(reg) = self.builder.function.operand(inst, index).as_vreg()
                && let Some(&ValueInfo { alias, parts, .. }) = self.values.get(reg)
            {
                if let Some(alias) = alias {
                    self.builder.function.set_reg(inst, index, alias);
                } else if !parts.is_empty() {
                    self.join_operand(inst, index);
                }
            }
        }
    }

    /// A phi's inputs may not have been visited yet, so it is completed last.
    fn phi(&mut self, phi: Inst) -> Step {
        self.make_parts(self.reg(phi, 0));
        self.phis.push(phi);
        Step::Legal
    }

    /// Gives a phi's result the registers that it will be in.
    fn make_parts(&mut self, reg: VReg) {
        if self.is_wide(reg) && !self.info(reg).wanted_whole {
            let (ty, count) = (self.type_of_parts(reg), self.part_count(reg));
            let parts: Vec<_> = (0..count).map(|_| self.builder.function.new_vreg(ty)).collect();
            self.set_parts(reg, &parts);
            parts.into_iter().for_each(|lane| self.make_parts(lane));
        }
    }

    fn finish(&mut self) {
        while let Some(phi) = self.phis.pop() {
            let result = self.reg(phi, 0);
            if self.info(result).parts.is_empty() {
                self.extend_inputs(phi);
                self.apply_aliases(phi);
            } else {
                self.split_phi(phi);
            }
        }
        for reg in self.builder.function.vregs().ids() {
            if self.builder.bits(reg) == self.native && !self.has_vectors {
                continue;
            }
            let (is_wide, function) = (self.is_wide(reg), &mut *self.builder.function);
            let (ty, def) = (function[reg].ty, function.def(reg));
            if !is_wide && ty.bits() != container(ty.bits()) && ty != Llt::NONE {
                function[reg].ty = Llt::scalar(container(ty.bits()));
            } else if is_wide
                && function.uses(reg) == 0
                && let Some(leaf) = def.filter(|&def| matches!(function[def].opcode, G_CONSTANT | G_IMPLICIT_DEF))
            {
                function.remove(leaf);
            }
        }
    }
}

/// What the bits above a value must be, for a shift of it in a wider type to give the same result.
fn extension_for_shift(shift: Opcode) -> Opcode {
    match shift {
        G_SHL => G_ANYEXT,
        G_LSHR => G_ZEXT,
        _ => G_SEXT,
    }
}
