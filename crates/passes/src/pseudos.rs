//! `postrapseudos`: replaces copies and pseudo-instructions with instructions that exist.

use minillc_ir::isa::{CopyForm, Isa, OperandKind};
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::{Function, Inst, Opcode, Operand, Properties, generic};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, refuse};
use smallvec::SmallVec;

use crate::FrameLowering;

pub struct PseudoExpansion {
    target: &'static dyn FrameLowering,
    /// The rows that can be a copy, in the table's order.
    moves: Vec<(Opcode, CopyForm)>,
}

impl PseudoExpansion {
    pub fn new(isa: &Isa, target: &'static dyn FrameLowering) -> Self {
        Self {
            target,
            moves: isa.rows.iter().zip(0..).filter_map(|(row, opcode)| Some((Opcode(opcode), row.copy?))).collect(),
        }
    }

    fn expand_copy(&self, function: &mut Function, copy: Inst) -> Option<()> {
        let (isa, registers) = (function.isa, function.as_copy(copy, false)?);
        let [to, from, implicit @ ..] = function.operands(copy) else { return None };
        if registers.dst == registers.src {
            if implicit.is_empty() {
                function.remove(copy)
            } else {
                function[copy].opcode = generic::KILL
            }
            return Some(());
        }
        let admits = |opcode, index: u8, reg| matches!(isa.row(opcode).operands[index as usize], OperandKind::Reg(class) | OperandKind::Source(class) if isa.class_contains(class, reg));
        let &(opcode, form) = self
            .moves
            .iter()
            .find(|(opcode, form)| admits(*opcode, 0, registers.dst) && admits(*opcode, form.src[0], registers.src))?;
        let mut operands = SmallVec::<[Operand; 6]>::from_elem(*from, isa.row(opcode).operands.len());
        operands[0] = *to;
        form.fixed.iter().for_each(|&(index, value)| operands[index as usize] = value);
        operands.extend_from_slice(implicit);
        function.replace(copy, opcode, &operands);
        Some(())
    }
}

impl Pass for PseudoExpansion {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let mut walk = function.walk_all();
        while let Some(inst) = walk.next(function) {
            let expanded = if function[inst].opcode == COPY {
                function.loc = function[inst].loc;
                self.expand_copy(function, inst)
                    .or_else(|| self.target.expand(function, inst).map(|()| function.remove(inst)))
            } else if function.row(inst).is_early_pseudo() {
                function.loc = function[inst].loc;
                self.target.expand(function, inst).map(|()| function.remove(inst))
            } else {
                continue;
            };
            if expanded.is_none() {
                refuse!(
                    function[inst].loc,
                    "expanding `{}`",
                    Printer { function, module: context.module }.describe(inst)
                );
            }
        }
        function.properties |= Properties::NO_PSEUDOS;
        Ok(())
    }
}
