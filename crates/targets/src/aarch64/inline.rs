//! The constraints and the modifiers of inline assembly.

use minillc_isel::{InlineOperand, InlineSyntax};

use super::ISA;
use super::immediates::{is_arithmetic, logical, move_steps};
use super::registers::{FPR, GPR, class, reg};

pub static SYNTAX: InlineSyntax = InlineSyntax {
    registers: |letter| match letter {
        b'r' => Some((GPR, 64, u16::MAX)),
        b'w' => Some((FPR, 128, u16::MAX)),
        b'x' => Some((FPR, 128, ISA.units(reg::v(128, 16)).first)),
        b'y' => Some((FPR, 128, ISA.units(reg::v(128, 8)).first)),
        _ => None,
    },
    admits: |letter, value| match letter {
        b'I' => is_arithmetic(value),
        b'J' => is_arithmetic(value.wrapping_neg()),
        b'K' => logical(value, 32).is_some(),
        b'L' => logical(value, 64).is_some(),
        b'M' => move_steps(value, 32).len() == 1,
        b'N' => move_steps(value, 64).len() == 1,
        _ => b"zZ".contains(&letter) && value == 0,
    },
    alias: |name| match (name.get(..1)?, name[1..].parse().ok()?) {
        ("r", number @ ..31) => Some(reg::x(number)),
        ("v", number @ ..32) => Some(reg::v(128, number)),
        _ => None,
    },
    spell: Some(spell),
};

fn spell(operand: &InlineOperand, modifier: Option<char>) -> Option<String> {
    let name = |reg| &ISA.reg(reg).asm_name;
    Some(match (operand, modifier) {
        (InlineOperand::Number(0), Some(size @ ('w' | 'x'))) => format!("{size}zr"),
        (InlineOperand::Number(number), None | Some('w' | 'x')) => number.to_string(),
        (InlineOperand::Memory(base), None | Some('a')) => format!("[{}]", name(*base)),
        (InlineOperand::Registers(regs, _), _) => match (ISA.view(regs[0], class::FPR128), modifier) {
            (Some(whole), None | Some('b' | 'h' | 's' | 'd' | 'q')) => {
                format!("{}{}", modifier.unwrap_or('v'), ISA.reg(whole).encoding)
            }
            (None, None | Some('x')) => name(regs[0]).clone(),
            (None, Some('w')) => name(ISA.part(regs[0], 0, 32)?).clone(),
            (None, Some('H')) => name(*regs.get(1)?).clone(),
            (None, Some('a')) => format!("[{}]", name(regs[0])),
            _ => return None,
        },
        _ => return None,
    })
}
