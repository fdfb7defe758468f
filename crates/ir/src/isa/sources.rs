//! Operands that may be registers or constants, as a GPU's are.

use super::{Features, Fields, Isa, OperandKind, Row, Traits};
use crate::mir::Operand;

/// The code of a source whose value follows the instruction.
const LITERAL: i64 = 255;

/// What a target with [`OperandKind::Source`] says about them.
#[derive(Clone, Copy)]
pub struct Sources {
    /// The code of a constant of so many bits, if it has one of its own.
    pub short_code: fn(i64, u16) -> Option<u8>,
    /// Why operands that each fit cannot be read together, if they cannot.
    pub conflict: fn(&Row, &[Operand], Features, IsScalar<'_>) -> Option<&'static str>,
}

/// Whether an operand is a register without lanes.
pub type IsScalar<'a> = &'a dyn Fn(&Operand) -> bool;

impl Isa {
    /// The code of a source that is not a register.
    fn source_code(&self, kind: OperandKind, operand: &Operand) -> Option<i64> {
        match (kind, *operand) {
            (OperandKind::Source(class), Operand::Imm(value)) => {
                Some((self.sources?.short_code)(value, self.class(class).bits).map_or(LITERAL, i64::from))
            }
            (OperandKind::Source(_), Operand::Address { .. }) => Some(LITERAL),
            _ => None,
        }
    }

    pub fn is_literal(&self, kind: OperandKind, operand: &Operand) -> bool {
        self.source_code(kind, operand) == Some(LITERAL)
    }

    /// Whether a literal is wider than the word that there is for it.
    pub fn is_too_wide(&self, kind: OperandKind, operand: &Operand) -> bool {
        matches!(kind, OperandKind::Source(class) if self.is_literal(kind, operand)
            && (self.class(class).bits > 32 || !(-1 << 31..1 << 32).contains(&operand.imm())))
    }

    /// An instruction's bytes, first lowest, and their number. Its constants are in `fields` as they are.
    #[inline]
    pub fn encode(&self, row: &Row, fields: &mut Fields<'_>) -> (u128, usize) {
        let mut literal = None;
        if row.is(Traits::SOURCES) {
            for ((value, operand), &kind) in fields.values.iter_mut().zip(fields.operands).zip(row.operands) {
                if let Some(code) = self.source_code(kind, operand) {
                    let own = std::mem::replace(value, code);
                    literal = literal.or((code == LITERAL).then_some(own as u32));
                }
            }
        }
        let (bits, size) = ((row.encode)(fields), usize::from(row.size));
        literal.map_or((bits, size), |literal| (bits | u128::from(literal) << (8 * size), size + 4))
    }
}
