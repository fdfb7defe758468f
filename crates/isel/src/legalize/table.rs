//! A target's statement of what it can do at which width.

use minillc_ir::isa::Features;
use minillc_ir::mir::Opcode;
use minillc_ir::mir::generic::*;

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
/// A later rule overrides an earlier one.
pub struct LegalRule {
    action: Action,
    widths: &'static [u32],
    opcodes: &'static [Opcode],
    needs: Features,
}

impl LegalRule {
    pub const fn new(action: Action, widths: &'static [u32], opcodes: &'static [Opcode]) -> Self {
        Self { action, widths, opcodes, needs: Features::NONE }
    }

    /// The rule for just the processors that have `needs`.
    pub const fn on(self, needs: Features) -> Self {
        Self { needs, ..self }
    }
}

/// The operations that no target has an instruction for, and the C library has a function for.
#[rustfmt::skip]
pub const TRANSCENDENTAL: &[Opcode] = &[
    G_FREM, G_FPOW, G_FPOWI, G_FLDEXP, G_LROUND, G_INTRINSIC_LRINT, G_FSIN, G_FCOS, G_FTAN, G_FASIN, G_FACOS,
    G_FATAN, G_FATAN2, G_FSINH, G_FCOSH, G_FTANH, G_FEXP, G_FEXP2, G_FEXP10, G_FLOG, G_FLOG2, G_FLOG10,
];

pub const ROUNDING: &[Opcode] =
    &[G_FFLOOR, G_FCEIL, G_FRINT, G_FNEARBYINT, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUND, G_INTRINSIC_ROUNDEVEN];

/// The rules for one processor.
pub(super) struct Table {
    pub features: Features,
    /// For each opcode, the action at 16, 32, 64 and 128 bits.
    actions: Vec<[Action; 4]>,
}

impl Table {
    pub fn new(rules: &[LegalRule], features: Features) -> Self {
        let mut actions = vec![[Action::Lower; 4]; ROWS.len()];
        for rule in rules.iter().filter(|rule| features.has(rule.needs)) {
            for opcode in rule.opcodes {
                rule.widths.iter().for_each(|width| actions[opcode.index()][width.ilog2() as usize - 4] = rule.action);
            }
        }
        Self { features, actions }
    }

    #[inline]
    pub fn is_legal(&self, opcode: Opcode, width: u32) -> bool {
        self.action(opcode, width) == Action::Legal
    }

    /// `width` is a power of two, at least 16.
    #[inline]
    pub fn action(&self, opcode: Opcode, width: u32) -> Action {
        self.actions[opcode.index()].get(width.trailing_zeros() as usize - 4).copied().unwrap_or(Action::Lower)
    }
}

pub(crate) fn is_legal(target: &Lowering, features: Features, opcode: Opcode, width: u32) -> bool {
    let mut rules = target.legal_rules.iter().filter(|rule| features.has(rule.needs));
    rules.any(|rule| rule.action == Action::Legal && rule.widths.contains(&width) && rule.opcodes.contains(&opcode))
}
