//! The constraints and the modifiers of inline assembly.

use minillc_isel::{InlineOperand, InlineSyntax};

use super::ISA;
use super::immediates::is_modified;
use super::registers::{FPR, GPR, class, reg};

pub static SYNTAX: InlineSyntax = InlineSyntax {
    registers: |letter| match letter {
        b'r' => Some((GPR, 32, u16::MAX)),
        b'l' => Some((GPR, 32, ISA.units(reg::r(8)).first)),
        b'w' => Some((FPR, 64, u16::MAX)),
        b't' => Some((FPR, 64, ISA.units(reg::d(16)).first)),
        b'x' => Some((FPR, 64, ISA.units(reg::d(8)).first)),
        _ => None,
    },
    admits: |letter, value| match letter {
        b'I' => is_modified(value),
        b'J' => (-4095..=4095).contains(&value),
        b'K' => is_modified(!value),
        b'L' => is_modified(value.wrapping_neg()),
        b'M' => (0..=32).contains(&value) || value.count_ones() == 1,
        _ => letter == b'j' && (0..=0xffff).contains(&value),
    },
    alias: |name| {
        let names = [("sb", 9), ("sl", 10), ("fp", 11), ("ip", 12), ("r13", 13), ("r14", 14), ("r15", 15)];
        names.iter().find(|known| known.0 == name).map(|known| reg::r(known.1))
    },
    spell: Some(spell),
};

fn spell(operand: &InlineOperand, modifier: Option<char>) -> Option<String> {
    let name = |reg| ISA.reg(reg).asm_name.clone();
    Some(match (operand, modifier) {
        (InlineOperand::Number(number), None) => format!("#{number}"),
        (InlineOperand::Number(number), Some('B')) => (!number).to_string(),
        (InlineOperand::Number(number), Some('L')) => (number & 0xffff).to_string(),
        (InlineOperand::Memory(base), None | Some('a' | 'A')) => format!("[{}]", name(*base)),
        (InlineOperand::Memory(base), Some('m')) => name(*base),
        (InlineOperand::Registers(regs, 128), None | Some('q')) => name(ISA.view(regs[0], class::QPR)?),
        (InlineOperand::Registers(regs, _), None | Some('P' | 'Q' | 'e')) => name(regs[0]),
        (InlineOperand::Registers(regs, _), Some('R' | 'H' | 'f')) => name(*regs.get(1)?),
        (InlineOperand::Registers(regs, _), Some('a')) => format!("[{}]", name(regs[0])),
        _ => return None,
    })
}
