//! Between our operands and those that LLVM's MIR spells.
//!
//! Nearly every ARM instruction has a condition and an optional flags result in MIR, and AMDGPU's have modifiers. As
//! operands they would double the work of every pass, so a row lists them apart.

use smallvec::SmallVec;

use super::{Condition, Function, Inst, Operand, Reg};
use crate::isa::{Isa, Row, Spelled, Traits};

pub(super) type Operands = SmallVec<[Operand; 8]>;

/// An instruction's operands as MIR has them.
pub(super) fn spell(function: &Function, inst: Inst) -> Operands {
    let mut operands = Operands::from_slice(function.operands(inst));
    for &(index, spelled) in function.row(inst).spelled.iter().rev() {
        let index = operands.len().min(index.into());
        match (spelled, function[inst].condition) {
            (Spelled::Fixed(operand), _) => operands.insert(index, operand),
            (Spelled::Condition, None) => operands.insert_many(index, [Condition::ALWAYS.into(), Reg::NONE.into()]),
            (Spelled::Condition, Some(condition)) => {
                operands.insert_many(index, [i64::from(condition.code()).into(), function.isa.flags.into()]);
            }
        }
    }
    operands
}

/// Our operands and the condition, if MIR's operands are those of `row`.
pub(super) fn interpret(isa: &Isa, row: &Row, written: &[Operand]) -> Option<(Operands, Option<Condition>)> {
    let (mut operands, mut condition) = (Operands::from_slice(written), None);
    for &(index, spelled) in row.spelled {
        let mut take = || (usize::from(index) < operands.len()).then(|| operands.remove(index.into()));
        match spelled {
            Spelled::Fixed(operand) => take().filter(|it| it.same_value(&operand)).map(drop)?,
            Spelled::Condition => {
                condition = Condition::new(take()?.as_imm().filter(|code| (0..=Condition::ALWAYS).contains(code))?);
                take().filter(|flags| condition.is_none() || flags.as_phys() == Some(isa.flags))?;
            }
        }
    }
    // No pass expects control to leave by an instruction that may do nothing.
    (condition.is_none() || !row.is(Traits::TERMINATOR | Traits::CALL)).then_some((operands, condition))
}
