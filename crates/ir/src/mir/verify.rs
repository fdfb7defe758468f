//! The machine verifier: whether a function has the form that its properties promise.

use super::print::Printer;
use super::{
    Access, Analyses, Flow, Function, Inst, InstFlags, Label, Llt, Operand, Properties, RegFlags, VReg, generic,
};
use crate::isa::{OperandKind, Traits, UnitSet};
use crate::llvm::Module;
use crate::text::to_string;
use crate::{Block, Error, Id, IdVec, Result};

/// Checks a function. The error is placed at the instruction at fault, and quotes it.
pub fn verify(function: &Function, module: &Module<'_>, analyses: &mut Analyses) -> Result<()> {
    let mut verifier = Verifier { function, module, placed: IdVec::default(), listed: IdVec::default() };
    verifier.placed.reset(function.block_count(), false);
    verifier.listed.reset(function.block_count(), None);
    for &block in &function.layout {
        if std::mem::replace(&mut verifier.placed[block], true) {
            return Err(verifier.block_fault(block, "it is in the layout twice"));
        }
    }
    for (index, &block) in function.layout.iter().enumerate() {
        verifier.edges(block, function.layout.get(index + 1).copied())?;
        for inst in function.insts(block) {
            verifier.form(inst).map_err(|reason| verifier.fault(inst, reason))?;
        }
    }
    let flow = analyses.with_dominators(function);
    if function.properties.contains(Properties::SSA) && function.kept.opaque_value.is_none() {
        verifier.ssa(flow)?;
    }
    if function.properties.contains(Properties::TRACKS_LIVENESS) {
        flow.cfg.reverse_postorder().iter().try_for_each(|&block| verifier.liveness(block))?;
    }
    Ok(())
}

struct Verifier<'a> {
    function: &'a Function,
    module: &'a Module<'a>,
    placed: IdVec<Block, bool>,
    /// For each block, the last block that was seen to have it as a successor.
    listed: IdVec<Block, Option<Block>>,
}

impl Verifier<'_> {
    fn fault(&self, inst: Inst, reason: impl std::fmt::Display) -> Error {
        let text = Printer { function: self.function, module: self.module }.describe(inst);
        let data = &self.function[inst];
        Error::new(data.loc, format_args!("bad machine code in bb.{}: {reason}: `{text}`", data.block().index()))
    }

    fn block_fault(&self, block: Block, reason: impl std::fmt::Display) -> Error {
        let function = self.function;
        let loc = function.first(block).map_or(self.module.symbols[function.symbol].loc, |inst| function[inst].loc);
        Error::new(loc, format_args!("bad machine code in bb.{}: {reason}", block.index()))
    }

    /// The successors must be the places that the terminators can reach.
    fn edges(&mut self, block: Block, next: Option<Block>) -> Result<()> {
        let function = self.function;
        for edge in function.succs(block) {
            if !self.placed[edge.to] || self.listed[edge.to].replace(block) == Some(block) {
                return Err(self.block_fault(block, "a successor is missing from the function, or listed twice"));
            }
        }
        let (mut reached, mut computed) = (smallvec::SmallVec::<[Block; 4]>::new(), false);
        for inst in function.insts(block).filter(|&inst| !function.is(inst, Traits::PHI)) {
            computed |= function.is(inst, Traits::INDIRECT) || function[inst].opcode == generic::UNKNOWN;
            if let Some(target) = function.branch_target(inst).filter(|_| function.is(inst, Traits::BRANCH)) {
                if self.listed[target] != Some(block) {
                    return Err(self.fault(inst, "the target is not a successor"));
                }
                reached.push(target);
            }
        }
        if !computed && function.falls_through(block) {
            match next.filter(|&next| self.listed[next] == Some(block)) {
                Some(next) => reached.push(next),
                None => return Err(self.block_fault(block, "it falls through to a block that is not a successor")),
            }
        }
        if !computed && function.succs(block).iter().any(|edge| !reached.contains(&edge.to)) {
            return Err(self.block_fault(block, "no branch leads to one of its successors"));
        }
        Ok(())
    }

    fn form(&self, inst: Inst) -> std::result::Result<(), &'static str> {
        let function = self.function;
        let (row, operands, has) = (function.row(inst), function.operands(inst), |it| function.properties.contains(it));
        let require = |holds: bool, reason| if holds { Ok(()) } else { Err(reason) };
        if let Some(reason) = function.illegality(function[inst].opcode, operands) {
            return Err(reason);
        }
        if let Some(prev) = function.prev(inst) {
            require(
                !row.is(Traits::PHI) || function.is(prev, Traits::PHI),
                "a phi follows another kind of instruction",
            )?;
            let may_follow = row.is(Traits::TERMINATOR | Traits::META) || function[inst].opcode == generic::UNKNOWN;
            require(may_follow || !function.is(prev, Traits::TERMINATOR), "this follows a terminator")?;
        } else {
            require(!function[inst].flags.contains(InstFlags::IN_BUNDLE), "a bundle has no header")?;
        }
        require(!row.is(Traits::PHI) || has(Properties::SSA), "a phi outside SSA form")?;
        require(!row.is(Traits::GENERIC) || !has(Properties::SELECTED), "a generic instruction after selection")?;
        let is_pseudo = row.is_early_pseudo() || function[inst].opcode == generic::COPY;
        require(!is_pseudo || !has(Properties::NO_PSEUDOS), "a pseudo-instruction after their expansion")?;
        let has_mask = operands.iter().any(|operand| matches!(operand, Operand::Mask(_) | Operand::OpaqueMask(_)));
        require(!row.is(Traits::CALL) || row.is(Traits::RETURN) || has_mask, "a call without a register mask")?;
        let has_slot = operands.iter().any(|operand| matches!(operand, Operand::Slot(_)));
        require(
            !has_slot || !has(Properties::FRAME_LAID_OUT) || row.is(Traits::META),
            "a stack slot after the frame is laid out",
        )?;
        for reg in operands.iter().filter_map(Operand::as_vreg) {
            let data = &function[reg];
            require(!has(Properties::NO_VREGS), "a virtual register after register allocation")?;
            if function.kept.classes.contains_key(&reg) {
                continue;
            }
            require(!has(Properties::SELECTED) || data.class.is_some(), "a register without a class")?;
            require(
                !has(Properties::BANKS_SELECTED) || data.class.is_some() || data.bank.is_some(),
                "a register without a bank",
            )?;
            require(!row.is(Traits::GENERIC) || data.ty != Llt::NONE, "a generic register without a type")?;
        }
        if row.is(Traits::PHI) {
            let pairs = operands[1..].chunks(2).all(|pair| matches!(pair, [Operand::Reg(_), Operand::Block(_)]));
            require(
                pairs && operands.iter().all(|it| it.as_reg().is_none() || it.as_vreg().is_some()),
                "a malformed phi",
            )?;
        }
        if row.is(Traits::GENERIC) {
            let is_register = |kind| matches!(kind, OperandKind::Value | OperandKind::Int | OperandKind::Float);
            let mut registers = row.operands.iter().zip(operands).filter(|&(&kind, _)| is_register(kind));
            require(
                registers.all(|(_, operand)| operand.as_vreg().is_some()),
                "a physical register in a generic instruction",
            )?;
            let names_its_kind = match (function[inst].opcode, operands.get(1)) {
                (generic::G_FRAME_INDEX, it) => matches!(it, Some(Operand::Slot(_))),
                (generic::G_GLOBAL_VALUE, it) => matches!(it, Some(Operand::Address { .. })),
                (generic::G_JUMP_TABLE | generic::G_BRJT, it) => {
                    matches!(it, Some(Operand::Address { label: Label::JumpTable(_), .. }))
                }
                _ => true,
            };
            require(names_its_kind, "this needs a slot, a symbol or a jump table, as its name says")?;
            require(self.types_agree(inst), "the operands' types do not agree")?;
        }
        Ok(())
    }

    fn types_agree(&self, inst: Inst) -> bool {
        use generic::*;
        let function = self.function;
        let bits = function.operands(inst).iter().filter_map(Operand::as_vreg).map(|reg| function[reg].ty.bits());
        let bits: smallvec::SmallVec<[u32; 4]> = bits.collect();
        let is_address = |index: usize| {
            bits[index] == function.isa.pointer_bits.into()
                || function[function.operands(inst)[index].vreg()].ty.is_pointer()
        };
        let same = |bits: &[u32]| bits.iter().all(|&width| width == bits[0]);
        match function[inst].opcode {
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SDIV | G_UDIV | G_SREM | G_UREM | G_PTR_ADD | G_PHI
            | G_FADD | G_FSUB | G_FMUL | G_FDIV | G_BITCAST | G_SEXT_INREG => same(&bits),
            G_SHL | G_LSHR | G_ASHR => same(&bits[..2]),
            G_ICMP | G_FCMP => same(&bits[1..]),
            G_BUILD_VECTOR => {
                let ty = function[function.operands(inst)[0].vreg()].ty;
                same(&bits[1..])
                    && bits.len() - 1 == ty.lanes() as usize
                    && (ty.element().bits()..=ty.element().bits().max(32)).contains(&bits[1])
            }
            G_SELECT => {
                same(&[bits[0], bits[2], bits[3]])
                    && (bits[1] <= 32 || function[function.operands(inst)[1].vreg()].ty.is_vector())
            }
            G_BRCOND => bits[0] <= 32,
            G_BRINDIRECT | G_STACKSAVE | G_STACKRESTORE => is_address(0),
            G_ZEXT | G_SEXT | G_ANYEXT | G_FPEXT => bits[0] > bits[1],
            G_TRUNC | G_FPTRUNC => bits[0] < bits[1],
            G_LOAD | G_ZEXTLOAD | G_SEXTLOAD | G_STORE => {
                (1..=bits[0].div_ceil(8)).contains(&function[inst].mem.bytes.into()) && is_address(1)
            }
            _ => true,
        }
    }

    /// Each virtual register has one definition, which dominates its uses.
    fn ssa(&self, flow: &Flow) -> Result<()> {
        let function = self.function;
        let mut defined = IdVec::<VReg, Option<Block>>::default();
        defined.reset(function.vregs().len(), None);
        let available = |defined: &IdVec<VReg, Option<Block>>, operand: &Operand, block| {
            let read = operand.as_reg().filter(|operand| operand.reads()).and_then(|operand| operand.reg.virt());
            read.is_none_or(|reg| defined[reg].is_some_and(|home| flow.dominators.dominates(home, block)))
        };
        for &block in flow.cfg.reverse_postorder() {
            for inst in function.insts(block) {
                let operands = function.operands(inst);
                if !function.is(inst, Traits::PHI)
                    && !operands.iter().all(|operand| available(&defined, operand, block))
                {
                    return Err(self.fault(inst, "a register is used where its definition does not dominate"));
                }
                for reg in operands.iter().filter_map(|operand| operand.as_reg().filter(|it| it.is_def())?.reg.virt()) {
                    if defined[reg].replace(block).is_some() || function.def(reg) != Some(inst) {
                        return Err(self.fault(inst, "a register is defined twice"));
                    }
                }
            }
        }
        for &block in flow.cfg.reverse_postorder() {
            let mut preds = flow.cfg.preds(block).to_vec();
            preds.sort_unstable();
            for phi in function.phis(block) {
                let inputs = function.phi_inputs(phi).filter(|&(_, pred)| flow.cfg.is_reachable(pred));
                let mut inputs: Vec<_> = inputs.map(|(reg, pred)| (pred, reg)).collect();
                inputs.sort_unstable();
                if !inputs.iter().map(|input| input.0).eq(preds.iter().copied()) {
                    return Err(self.fault(phi, "the phi does not have one input for each predecessor"));
                }
                if !inputs.iter().all(|&(pred, reg)| available(&defined, &reg.into(), pred)) {
                    return Err(self.fault(phi, "an input's definition does not dominate its edge"));
                }
            }
        }
        Ok(())
    }

    /// Each physical register that is read holds a value, at least in part.
    fn liveness(&self, block: Block) -> Result<()> {
        let (function, isa) = (self.function, self.function.isa);
        let mut live = *function.live_in(block);
        // The caller's registers can be read even where no list says so.
        let always =
            isa.reserved | [isa.frame_pointer, isa.return_address].map(|reg| isa.units(reg)).into_iter().collect();
        let given = always | isa.callee_saved_units;
        for inst in function
            .insts(block)
            .filter(|&inst| !function.is(inst, Traits::META) || function[inst].opcode != generic::BUNDLE)
        {
            let regs =
                || function.operands(inst).iter().filter_map(|operand| Some((operand.as_reg()?, operand.as_phys()?)));
            let reads = regs().filter(|(operand, _)| operand.reads() && !function.is(inst, Traits::META));
            for (operand, reg) in reads {
                let is_excused = operand.is_implicit() || function[inst].flags.contains(InstFlags::FRAME_SETUP);
                if !(live | if is_excused { given } else { always }).overlaps(isa.units(reg)) {
                    return Err(self.fault(inst, format_args!("${} holds no value here", isa.reg(reg).name)));
                }
            }
            if !function[inst].flags.contains(InstFlags::IN_BUNDLE) {
                regs()
                    .filter(|(operand, _)| operand.flags.contains(RegFlags::KILL))
                    .for_each(|(_, reg)| live.remove(isa.units(reg)));
            }
            let mut written = UnitSet::EMPTY;
            function.accesses(inst, |access| match access {
                Access::Write(units) => written.insert(units),
                Access::Preserve(preserved) => live = live & *preserved,
                Access::Unknown => written = UnitSet::ALL,
                Access::Read(_) => {}
            });
            live |= written;
        }
        for edge in function.succs(block) {
            let needed = *function.live_in(edge.to) - given;
            if let Some(reg) = isa.cover(&needed).find(|&reg| !live.overlaps(isa.units(reg))) {
                let (name, succ) = (&isa.reg(reg).name, to_string(edge.to));
                return Err(
                    self.block_fault(block, format_args!("${name} is live into {succ}, but holds no value here"))
                );
            }
        }
        Ok(())
    }
}
