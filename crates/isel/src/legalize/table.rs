//! A target's statement of what it can do at which width.

use minillc_ir::mir::{Opcode, generic};

use crate::Lowering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The target's rules select it. An integer operation of a lesser width is first widened to this one.
    Legal,
    /// A function of the run-time library does it.
    Library,
    /// It is rewritten in terms of other operations, or of narrower ones. Whatever a table omits gets this.
    Lower,
}

/// What to do with some opcodes at some widths. The width of a comparison or a store is that of its input.
pub struct LegalRule {
    pub action: Action,
    pub widths: &'static [u32],
    pub opcodes: &'static [Opcode],
}

/// For each opcode, the action at 16, 32, 64 and 128 bits.
pub(super) struct Table(Vec<[Action; 4]>);

impl Table {
    pub fn new(rules: &[LegalRule]) -> Self {
        let mut table = vec![[Action::Lower; 4]; generic::ROWS.len()];
        for rule in rules {
            for opcode in rule.opcodes {
                rule.widths.iter().for_each(|width| table[opcode.index()][width.ilog2() as usize - 4] = rule.action);
            }
        }
        Self(table)
    }

    /// `width` is a power of two, at least 16.
    #[inline]
    pub fn action(&self, opcode: Opcode, width: u32) -> Action {
        self.0[opcode.index()].get(width.trailing_zeros() as usize - 4).copied().unwrap_or(Action::Lower)
    }
}

pub(crate) fn is_legal(target: &dyn Lowering, opcode: Opcode, width: u32) -> bool {
    let mut rules = target.legal_rules().iter();
    rules.any(|rule| rule.action == Action::Legal && rule.widths.contains(&width) && rule.opcodes.contains(&opcode))
}
