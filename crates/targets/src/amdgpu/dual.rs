//! `gcn-create-vopd`: on gfx11, issues two neighbouring moves as one instruction.

use minillc_ir::Result;
use minillc_ir::mir::{Function, Inst, Operand};
use minillc_ir::pass::{Context, Pass};

use super::ISA;
use super::instructions::op::{V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx11 as DUAL_MOVE, V_MOV_B32_e32};
use super::processor::has;
use super::registers::FIRST_SCALAR;

pub struct DualMoves;

impl Pass for DualMoves {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let before = function.inst_count();
        for index in 0..if function.features.has(has::GFX11) { function.layout.len() } else { 0 } {
            let mut walk = function.walk(function.layout[index]);
            while let Some(second) = walk.next(function) {
                if let Some(first) = function.prev(second)
                    && let Some(operands) = paired(function, first, second)
                {
                    function.remove(first);
                    function.replace(second, DUAL_MOVE, &operands);
                }
            }
        }
        context.stats.add("moves paired", (before - function.inst_count()) as u64);
        Ok(())
    }
}

fn paired(function: &Function, first: Inst, second: Inst) -> Option<[Operand; 4]> {
    let is_move = |&inst: &Inst| function[inst].opcode == V_MOV_B32_e32;
    let [first, second] = [first, second].map(|inst| Some(inst).filter(is_move).map(|inst| function.operands(inst)));
    let (&[d, a], &[e, b]) = (first?, second?) else { return None };
    let both = [d, e, a, b];
    let conflict =
        super::operands::conflict(ISA.row(DUAL_MOVE), &both, function.features, &|it| function.is_scalar(it));
    (use_other_banks(&both) && conflict.is_none() && !d.same_value(&b)).then_some(both)
}

/// The results go to an even and an odd register, and the inputs come from two of the four banks.
pub fn use_other_banks(operands: &[Operand]) -> bool {
    let number = |operand: &Operand| Some(ISA.units(operand.as_phys()?).first).filter(|&unit| unit < FIRST_SCALAR);
    operands.chunks(2).zip([2, 4]).all(|(pair, banks)| {
        number(&pair[0]).zip(number(&pair[1])).is_none_or(|(own, other)| own % banks != other % banks)
    })
}
