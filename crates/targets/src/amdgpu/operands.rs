//! Which constants and scalars an instruction can read, and fitting a rule's operands to that.
//!
//! A vector instruction gets scalars and literals over the *constant bus*, which carries one value before gfx10, and
//! two since. Rules name values without regard to that. Each operand is then traced back through copies to a constant
//! or a scalar, which is used if there is room, and copied to a vector register if not.

use minillc_ir::isa::{Class, Features, IsScalar, OperandKind, Row, Traits};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Opcode, Operand, RegFlags, RegOperand, def};
use minillc_ir::{operands, sign_extend};
use minillc_isel::Selector;
use smallvec::SmallVec;

use super::ISA;
use super::instructions::op::*;
use super::instructions::{is_vector_arithmetic, unit};
use super::processor::has;
use super::registers::{VECTOR, class, reg, vcc};

/// Small integers and a few floats have codes of their own.
pub fn short_code(value: i64, bits: u16) -> Option<u8> {
    const FLOATS: [f32; 8] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];
    let value = if bits == 32 && (0..1 << 32).contains(&value) { sign_extend(value, 32) } else { value };
    let is_value = |&float: &f32| {
        value == if bits == 32 { (float.to_bits() as i32).into() } else { f64::from(float).to_bits() as i64 }
    };
    match value {
        0..=64 => Some(128 + value as u8),
        -16..0 => Some((192 - value) as u8),
        _ => FLOATS.iter().position(is_value).map(|index| 240 + index as u8),
    }
}

/// What an instruction has been given so far, besides vector registers and short constants.
struct Bus {
    read: SmallVec<[Operand; 4]>,
    room: usize,
    takes_literal: bool,
}

impl Bus {
    fn new(row: &Row, features: Features) -> Self {
        let is_wide_shift = row.operands.len() == 3 && row.operands[0] == OperandKind::Reg(class::VReg_64);
        let room = match is_vector_arithmetic(row) {
            true => {
                1 + usize::from(features.has(has::GFX10) && !is_wide_shift) - usize::from(row.reads.contains(&reg::VCC))
            }
            false => usize::MAX,
        };
        Self { read: SmallVec::new(), room, takes_literal: row.size == 4 || features.has(has::GFX10) }
    }

    /// Takes a scalar register or a literal, if it can.
    fn take(&mut self, operand: Operand) -> bool {
        let operand = operand.as_imm().map_or(operand, |value| sign_extend(value, 32).into());
        if self.read.iter().any(|known| known.same_value(&operand)) {
            return true;
        }
        let fits =
            self.read.len() < self.room && (operand.as_reg().is_some() || std::mem::take(&mut self.takes_literal));
        self.read.extend(fits.then_some(operand));
        fits
    }
}

pub fn conflict(row: &Row, operands: &[Operand], features: Features, is_scalar: IsScalar<'_>) -> Option<&'static str> {
    let policy =
        operands.get(row.operands.len().wrapping_sub(1)).filter(|_| matches!(row.unit, unit::MEMORY | unit::FLAT));
    if policy.is_some_and(|policy| policy.imm() & 4 != 0) && !features.has(has::GFX10) {
        return Some("this processor has no `dlc` bit");
    }
    let mut bus = Bus::new(row, features);
    for (index, (&kind, operand)) in row.operands.iter().zip(operands).enumerate() {
        if kind == OperandKind::Any && operand.as_phys().is_some() && !is_scalar(operand) {
            return Some("a mask of lanes must be a scalar register");
        } else if index >= row.defs.into()
            && (is_scalar(operand) || ISA.is_literal(kind, operand))
            && !bus.take(*operand)
        {
            return Some("it reads more scalars and literals than the constant bus carries");
        }
    }
    None
}

/// What an operand is a copy of: a constant, a register, or a part of one.
pub fn resolve(s: &Selector<'_>, mut operand: Operand) -> Operand {
    while let Some((RegOperand { sub, .. }, reg)) = operand.as_reg().zip(operand.as_vreg())
        && let Some(def) = s.def(reg)
    {
        let word = sub.map(|sub| sub.index());
        operand = match (s.opcode(def), word) {
            (G_IMPLICIT_DEF, _) => 0.into(),
            (G_CONSTANT, _) if s.bits(reg) == 1 => (-(s.operand(def, 1).imm() & 1)).into(),
            (G_CONSTANT | G_FCONSTANT, Some(word)) => {
                sign_extend(s.operand(def, 1).imm() >> (32 * word.min(1)), 32).into()
            }
            (G_CONSTANT | G_FCONSTANT, None) => sign_extend(s.operand(def, 1).imm(), s.bits(reg) as u32).into(),
            (G_MERGE_VALUES, Some(word)) if s.bits(s.reg(def, 1)) == 32 => s.operand(def, 1 + word),
            (COPY | G_INTTOPTR | G_PTRTOINT, _)
                if let Some(source) =
                    s.operand(def, 1).as_reg().filter(|it| it.sub.is_none() && it.reg.virt().is_some()) =>
            {
                Operand::Reg(RegOperand { reg: source.reg, flags: RegFlags::empty(), sub })
            }
            _ => break,
        };
    }
    operand
}

pub fn is_vector(s: &Selector<'_>, value: impl Into<Operand>) -> bool {
    let resolved = resolve(s, value.into());
    resolved.as_reg().is_some() && !s.function.is_scalar(&resolved)
}

/// Whether a long instruction can read all these as they are.
pub fn fit_together(s: &Selector<'_>, values: [minillc_ir::mir::VReg; 3]) -> bool {
    let mut bus = Bus::new(ISA.row(V_BFI_B32_e64), s.function.features);
    values.into_iter().all(|value| match resolve(s, value.into()) {
        Operand::Imm(constant) => short_code(constant, 32).is_some() || bus.take(constant.into()),
        register => !s.function.is_scalar(&register) || bus.take(register),
    })
}

/// A new register with a constant or a copy in it.
fn moved(s: &mut Selector<'_>, value: Operand, bits: u16, is_vector: bool) -> Operand {
    let (class, opcode) = match (is_vector, bits) {
        (true, 32) => (class::VReg_32, V_MOV_B32_e32),
        (true, 64) => (class::VReg_64, V_MOV_B64_PSEUDO),
        (true, _) => (class::VReg_128, COPY),
        (false, 32) => (class::SReg_32, S_MOV_B32),
        (false, _) => (class::SReg_64, S_MOV_B64_IMM_PSEUDO),
    };
    let result = s.temporary(class);
    s.emit(if value.as_imm().is_some() { opcode } else { COPY }, &mut operands![def(result), value]);
    result.into()
}

pub fn fit(s: &mut Selector<'_>, opcode: &mut Opcode, operands: &mut [Operand]) {
    match *opcode {
        COPY | REG_SEQUENCE => return fit_moves(s, *opcode, operands),
        V_MAD_U64_U32_e64 | V_MAD_I64_I32_e64 if s.has(has::GFX11) => opcode.0 += 1,
        V_ALIGNBIT_B32_e64 if let Operand::Imm(amount) = resolve(s, operands[3]) => operands[3] = (amount & 31).into(),
        _ if let Some(other) =
            exchanged(*opcode).filter(|_| !is_vector(s, operands[2]) && is_vector(s, operands[1])) =>
        {
            operands.swap(1, 2);
            *opcode = other;
        }
        _ => {}
    }
    let (row, mut bus) = (ISA.row(*opcode), Bus::new(ISA.row(*opcode), s.function.features));
    let inputs = || row.operands.iter().enumerate().skip(row.defs.into());
    for (index, _) in inputs().filter(|(_, kind)| **kind == OperandKind::Any) {
        // A comparison that only this reads is made right here, where `vcc` is free.
        if let Some(compare) =
            operands[index].as_vreg().filter(|&lanes| s.has_one_local_use(lanes)).and_then(|lanes| s.def(lanes))
            && matches!(s.opcode(compare), G_ICMP | G_FCMP)
        {
            super::select::compare_lanes(s, compare, false, None);
            operands[index] = vcc(s.function.features).into();
        }
        bus.take(operands[index]);
    }
    for (index, &kind) in inputs() {
        if let OperandKind::Reg(class) | OperandKind::Source(class) = kind {
            operands[index] = fit_input(s, &mut bus, (kind, class), operands[index]);
        }
    }
}

/// The opcode that takes the two inputs of a short instruction the other way round.
fn exchanged(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        V_SUB_U32_e32 => Some(V_SUBREV_U32_e32),
        V_SUB_F32_e32 => Some(V_SUBREV_F32_e32),
        _ => {
            (ISA.row(opcode).traits & (Traits::COMMUTATIVE | Traits::GENERIC) == Traits::COMMUTATIVE).then_some(opcode)
        }
    }
}

fn fit_moves(s: &mut Selector<'_>, opcode: Opcode, operands: &mut [Operand]) {
    let Some(result) = operands[0].as_vreg().and_then(|result| s.class(result)).map(|class| ISA.class(class)) else {
        return;
    };
    for input in operands[1..].iter_mut().step_by(2) {
        *input = match resolve(s, *input) {
            constant @ Operand::Imm(_) => {
                moved(s, constant, if opcode == COPY { result.bits } else { 32 }, result.bank == VECTOR)
            }
            register => register,
        };
    }
}

fn fit_input(s: &mut Selector<'_>, bus: &mut Bus, (kind, class): (OperandKind, Class), given: Operand) -> Operand {
    let (resolved, data) = (resolve(s, given), ISA.class(class));
    let takes_scalars = data.bank != VECTOR || kind == OperandKind::Source(class);
    match resolved {
        Operand::Imm(_) if kind == OperandKind::Source(class) && !ISA.is_literal(kind, &resolved) => resolved,
        Operand::Imm(_) if kind == OperandKind::Source(class) && data.bits == 32 && bus.take(resolved) => resolved,
        Operand::Imm(_) => {
            let is_scalar = takes_scalars && bus.read.len() < bus.room;
            let register = moved(s, resolved, data.bits, !is_scalar);
            bus.read.extend(is_scalar.then_some(register));
            register
        }
        _ if !s.function.is_scalar(&resolved) || (takes_scalars && bus.take(resolved)) => resolved,
        // The copy that is there may have other users.
        _ if !s.function.is_scalar(&given) && given.as_reg().is_some_and(|it| it.sub.is_none()) => given,
        _ => moved(s, resolved, data.bits, true),
    }
}
