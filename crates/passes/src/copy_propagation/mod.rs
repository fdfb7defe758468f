//! `machine-cp`: copy propagation on physical registers.
//!
//! Going [`forward`], a use of a copy's destination is given the source instead, and a copy that repeats or undoes an
//! earlier one is deleted. Going [`backward`], with liveness, a copy whose result is not needed is deleted, and a
//! definition whose only use is a copy is made to write the copy's destination. Each is one pass over the blocks.
//!
//! ```text
//!     x9 = COPY x1                                     x8 = ADD x0, 1
//!     branch ...           =>    branch ...            x0 = COPY x8       =>    x0 = ADD x0, 1
//!     store x9                   store x1
//! ```
//!
//! Everything is tracked by register unit. Touching any unit of either side of a copy ends all that is known of it.

mod backward;
mod forward;

use minillc_ir::isa::{PhysReg, Units};
use minillc_ir::mir::generic::{COPY, UNKNOWN};
use minillc_ir::mir::{CopyOperands, Function, Inst, Liveness, Operand, RegFlags, RegOperand};
use minillc_ir::pass::{Context, Pass};

pub struct CopyPropagation {
    /// Whether the target's own moves count as copies, besides `COPY`.
    target_moves: bool,
    forward: forward::Forward,
    liveness: Liveness,
}

impl CopyPropagation {
    pub fn new(target_moves: bool) -> Self {
        Self { target_moves, forward: forward::Forward::default(), liveness: Liveness::default() }
    }
}

impl Pass for CopyPropagation {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> minillc_ir::Result<()> {
        let flow = context.analyses.flow(function);
        self.forward.run(function, flow, self.target_moves, context.stats, context.remarks);
        // Around a loop, a register's liveness holds itself up, so going backward once would not end it.
        if self.forward.reached_loop {
            self.liveness.recompute(function, &flow.cfg);
            self.forward.with_copies.iter().for_each(|&block| self.forward.is_changed[block] = true);
        }
        backward::run(function, flow, self.target_moves, &mut self.forward.is_changed, context.stats, context.remarks);
        Ok(())
    }
}

/// A copy that this pass may reason about.
#[derive(Clone, Copy)]
struct KnownCopy {
    registers: CopyOperands,
    /// It has no implicit operands, so giving the destination its value is all that it does.
    is_plain: bool,
}

#[inline(always)]
fn known_copy(function: &Function, inst: Inst, target_moves: bool) -> Option<KnownCopy> {
    examine_copy(function, inst, function.as_copy(inst, target_moves)?)
}

fn examine_copy(function: &Function, inst: Inst, registers: CopyOperands) -> Option<KnownCopy> {
    let isa = function.isa;
    let (operands, CopyOperands { dst, src, .. }) = (function.operands(inst), registers);
    // A copy into lanes reads their mask, whether or not it says so.
    let is_mask = |reg: PhysReg| isa.mask_of_lanes(dst) == Some(isa.units(reg));
    let is_other = |operand: &&Operand| !operand.as_phys().is_some_and(is_mask) || operand.is_def();
    let mut implicit = operands[function.row(inst).operands.len()..].iter().filter(is_other);
    // An implicit operand may only say more about the two registers, such as that the whole of one is written.
    let is_about = |reg: PhysReg, operand: RegOperand| {
        isa.units(reg).contains(isa.units(if operand.is_def() { dst } else { src }))
    };
    let is_harmless = |operand: &Operand| {
        operand.as_phys().zip(operand.as_reg()).is_some_and(|(reg, operand)| is_about(reg, operand))
    };
    let is_volatile = |units: Units| isa.reserved.overlaps(units) && !isa.constant.overlaps(units);
    let is_usable = function[inst].flags.is_empty()
        && !isa.reserved.overlaps(isa.units(dst))
        && !is_volatile(isa.units(src))
        && isa.reg(dst).bits == isa.reg(src).bits
        && function.row(inst).reads.iter().copied().all(is_mask)
        && operands[registers.src_index].as_reg().is_some_and(RegOperand::reads)
        && implicit.clone().all(is_harmless);
    is_usable.then_some(KnownCopy { registers, is_plain: implicit.next().is_none() })
}

/// Puts `new` in place of a renamable operand, if the instruction is then still legal as a whole. If not, says why.
fn substitute(
    function: &mut Function,
    inst: Inst,
    index: usize,
    new: PhysReg,
    is_renamable: bool,
) -> Result<(), &'static str> {
    let (isa, data, operands) = (function.isa, &function[inst], function.operands(inst));
    let Some((old, old_reg)) = operands[index].as_reg().zip(operands[index].as_phys()) else {
        return Err("it is no register");
    };
    let is_implied = |operand: &Operand| {
        operand.is_implicit()
            && operand.as_phys().is_some_and(|reg| isa.overlap(reg, old_reg))
            && operand.as_reg().is_some_and(|it| it.is_def() == old.is_def())
    };
    let is_tied = function.row(inst).tie.is_some_and(|tie| index == tie.0.into() || index == tie.1.into());
    match () {
        _ if old.is_implicit() => return Err("the calling convention or the opcode fixes the register"),
        _ if !old.flags.contains(RegFlags::RENAMABLE) => return Err("the operand is not renamable"),
        _ if data.opcode == UNKNOWN || index >= function.row(inst).operands.len() => {
            return Err("the target does not say which registers the operand may be");
        }
        _ if is_tied => return Err("the operand is tied to another"),
        _ if old.is_def() && data.condition.is_some() => return Err("the instruction is conditional"),
        _ if !data.flags.is_empty() => return Err("the instruction belongs to a bundle or to the frame"),
        _ if operands.iter().any(is_implied) => return Err("an implicit operand overlaps it"),
        _ => {}
    }
    let mut flags = old.flags - RegFlags::KILL - RegFlags::DEAD;
    flags.set(RegFlags::RENAMABLE, is_renamable);
    let mut changed = smallvec::SmallVec::<[Operand; 8]>::from_slice(operands);
    changed[index] = Operand::reg(new, flags);
    let illegality = match data.opcode {
        // No move is made dearer by sending it between banks, or impossible by naming a special register.
        COPY => {
            let bank = |reg: PhysReg| isa.class_of(reg).map(|class| isa.class(class).bank);
            let other = operands[1 - index]
                .as_phys()
                .filter(|&other| !isa.reserved.overlaps(isa.units(other)) || !isa.reserved.overlaps(isa.units(new)));
            let is_cheap = |other| bank(new).is_some() && (bank(new) == bank(other) || bank(new) == bank(old_reg));
            (!other.is_some_and(is_cheap)).then_some("the copy would cross banks, or name a special register")
        }
        opcode => function.illegality(opcode, &changed),
    };
    if illegality.is_none() {
        function.operands_mut(inst)[index] = changed[index];
    }
    illegality.map_or(Ok(()), Err)
}
