//! `thumb2-it`: puts an `it` before each run of up to four instructions with one condition or its opposite.

use minillc_ir::mir::{At, Function, Inst, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, operands};

use super::instructions::op::t2IT;

pub struct ItBlocks;

impl Pass for ItBlocks {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let mut count = 0;
        let mut walk = function.walk_all();
        while let Some(inst) = walk.next(function) {
            let covered = match function[inst].condition {
                Some(condition) => {
                    count += 1;
                    open_block(function, inst, condition.code()) - 1
                }
                None if function[inst].opcode == t2IT => 4 - function.operands(inst)[1].imm().trailing_zeros(),
                None => 0,
            };
            (0..covered).for_each(|_| _ = walk.next(function));
        }
        context.stats.add("IT blocks", count);
        Ok(())
    }
}

/// Returns how many instructions the block has.
fn open_block(function: &mut Function, first: Inst, code: u8) -> u32 {
    let (mut walk, mut mask, mut length) = (Walk(Some(first)), 0, 0);
    while let Some(inst) = walk.next(function).filter(|_| length < 4)
        && let Some(opposite @ 0..2) = function[inst].condition.map(|own| own.code() ^ code)
    {
        (mask, length) = (mask << 1 | i64::from(opposite), length + 1);
        if !function.row(inst).writes.is_empty() {
            break;
        }
    }
    function.loc = function[first].loc;
    function.insert(At::Before(first), t2IT, &operands![i64::from(code), (mask << 1 | 1) << (4 - length)]);
    length
}
