//! `thumb2-reduce-size`: gives instructions their 16-bit forms, and merges those that one can stand for.
//!
//! Most 16-bit forms set the flags, so each block is walked backward with what is needed of those. That also shows
//! where a comparison with zero only repeats what the instruction before it can tell.

use minillc_ir::Result;
use minillc_ir::isa::Traits;
use minillc_ir::mir::{Function, Inst, InstFlags, Opcode, Operand, def, generic};
use minillc_ir::pass::{Context, Pass};
use smallvec::SmallVec;

use super::instructions::op::*;
use super::instructions::{is_low, is_sp, listed, setting_flags};
use super::registers::reg;
use crate::numbers::cc;

pub struct Narrowing;

/// Which flags later instructions read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needed {
    None,
    SignAndZero,
    All,
}

type Operands = SmallVec<[Operand; 3]>;

impl Pass for Narrowing {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (mut narrowed, mut merged) = (0, 0);
        for index in 0..function.layout.len() {
            let block = function.layout[index];
            let mut needed = if function.live_out(block).overlaps(function.isa.units(reg::CPSR)) {
                Needed::All
            } else {
                Needed::None
            };
            let mut cursor = function.last(block);
            while let Some(inst) = cursor {
                let merges = match function[inst].opcode {
                    t2CMPri => reuse_flags(function, inst, needed),
                    t2Bcc => (needed == Needed::None).then(|| compare_and_branch(function, inst)).flatten(),
                    tBX_RET => pop_into_pc(function, inst),
                    _ => None,
                };
                cursor = function.prev(merges.unwrap_or(inst));
                let inst = merges.unwrap_or(inst);
                merged += u64::from(merges.is_some());
                narrowed += u64::from(
                    !function.is(inst, Traits::TERMINATOR | Traits::CALL) && narrow(function, inst, needed).is_some(),
                );
                needed = before(function, inst, needed);
            }
        }
        context.stats.add("instructions narrowed", narrowed);
        context.stats.add("instructions merged", merged);
        Ok(())
    }
}

#[inline]
fn before(function: &Function, inst: Inst, after: Needed) -> Needed {
    let (data, row) = (&function[inst], function.row(inst));
    let of_code = |code: i64| if matches!(code & !1, cc::EQ | cc::MI) { Needed::SignAndZero } else { Needed::All };
    match data.condition {
        Some(condition) => after.max(of_code(condition.code().into())),
        None if data.opcode == t2Bcc => after.max(of_code(function.operands(inst)[1].imm())),
        None if data.opcode == generic::UNKNOWN || row.reads.contains(&reg::CPSR) => Needed::All,
        None if row.writes.contains(&reg::CPSR) || row.is(Traits::CALL) => Needed::None,
        None => after,
    }
}

/// The instruction before a comparison with zero, if it gives the value compared and can set the flags itself.
fn flag_source(function: &Function, compare: Inst) -> Option<(Inst, Opcode)> {
    let (&[value, Operand::Imm(0)], None) = (function.operands(compare), function[compare].condition) else {
        return None;
    };
    let is_source = |&prev: &Inst| {
        function[prev].condition.is_none()
            && function.operands(prev).first().is_some_and(|result| result.same_value(&value))
    };
    let source = function.prev(compare).filter(is_source)?;
    Some((source, setting_flags(function[source].opcode)?))
}

fn reuse_flags(function: &mut Function, compare: Inst, needed: Needed) -> Option<Inst> {
    let (source, opcode) = flag_source(function, compare).filter(|_| needed == Needed::SignAndZero)?;
    function[source].opcode = opcode;
    function.remove(compare);
    Some(source)
}

fn compare_and_branch(function: &mut Function, branch: Inst) -> Option<Inst> {
    let &[target, Operand::Imm(code @ (cc::EQ | cc::NE))] = function.operands(branch) else { return None };
    let compare =
        function.prev(branch).filter(|&prev| function[prev].opcode == t2CMPri && function[prev].condition.is_none())?;
    let &[value, Operand::Imm(0)] = function.operands(compare) else { return None };
    (is_low(&value) && flag_source(function, compare).is_none()).then(|| {
        function.remove(compare);
        function.replace(branch, if code == cc::EQ { t2CBZ } else { t2CBNZ }, &[value, target]);
        branch
    })
}

fn pop_into_pc(function: &mut Function, ret: Inst) -> Option<Inst> {
    let pop = function
        .prev(ret)
        .filter(|&prev| function[prev].opcode == t2LDMIA_UPD && function[prev].condition.is_none())?;
    let mut regs: SmallVec<[_; 12]> = listed(function.operands(pop)).collect();
    regs.pop().filter(|&last| last == reg::LR)?;
    let is_narrow = regs.iter().all(|&reg| reg <= reg::r(7));
    let pointer = function.operands(pop)[..2].iter().copied().filter(|_| !is_narrow);
    let operands: Vec<_> = pointer
        .chain(regs.into_iter().chain([reg::PC]).map(def))
        .chain(function.operands(ret).iter().copied())
        .collect();
    function.replace(pop, if is_narrow { tPOP_RET } else { t2LDMIA_RET }, &operands);
    function[pop].flags |= InstFlags::FRAME_DESTROY;
    function.remove(ret);
    Some(pop)
}

#[inline]
fn narrow(function: &mut Function, inst: Inst, needed: Needed) -> Option<()> {
    let (data, operands) = (&function[inst], function.operands(inst));
    // A form that sets the flags has the same 16-bit form as the row before it.
    let sets_flags = setting_flags(Opcode(data.opcode.0.checked_sub(1)?)).is_some();
    let plain = Opcode(data.opcode.0 - u16::from(sets_flags));
    let may_change_flags = if data.condition.is_some() { !sets_flags } else { sets_flags || needed == Needed::None };
    let all_low = operands.iter().all(|operand| is_low(operand) || operand.as_imm().is_some());
    let (opcode, operands) =
        (!sets_flags).then(|| keeping_flags(plain, operands, all_low)).flatten().or_else(|| {
            let (opcode, operands) = (may_change_flags && all_low).then(|| changing_flags(plain, operands))??;
            Some((if data.condition.is_some() { opcode } else { setting_flags(opcode)? }, operands))
        })?;
    function.replace(inst, opcode, &operands);
    Some(())
}

/// The input that is not the result, if the other one is. With `commutes` that may be the first.
fn other_input(&[d, n, m]: &[Operand; 3], commutes: bool) -> Option<[Operand; 3]> {
    (d.same_value(&n).then_some([d, n, m])).or((commutes && d.same_value(&m)).then_some([d, m, n]))
}

/// A 16-bit form that does to the flags what the instruction does.
#[inline]
fn keeping_flags(opcode: Opcode, operands: &[Operand], all_low: bool) -> Option<(Opcode, Operands)> {
    let with = |opcode: Opcode, operands: &[Operand]| Some((opcode, Operands::from_slice(operands)));
    let scaled = |opcode: Opcode, unit: i64, count: i64| {
        let offset = operands[2].as_imm().filter(|offset| offset % unit == 0 && (0..count * unit).contains(offset))?;
        with(opcode, &[operands[0], operands[1], Operand::Imm(offset / unit)])
    };
    match (opcode, operands) {
        (t2LDRi12, [t, n, _]) if is_low(t) && is_sp(n) => scaled(tLDRspi, 4, 256),
        (t2STRi12, [t, n, _]) if is_low(t) && is_sp(n) => scaled(tSTRspi, 4, 256),
        (t2ADDri, [d, n, _]) if is_low(d) && is_sp(n) => scaled(tADDrSPi, 4, 256),
        (t2ADDri, [d, ..]) if is_sp(d) => scaled(tADDspi, 4, 128),
        (t2SUBri, [d, ..]) if is_sp(d) => scaled(tSUBspi, 4, 128),
        (t2ADDrr, &[d, n, m]) if !is_sp(&n) => with(tADDhirr, &other_input(&[d, n, m], true)?),
        (t2CMPrr, [n, _]) if !is_sp(n) => with(if all_low { tCMPr } else { tCMPhir }, operands),
        _ if !all_low => None,
        (t2LDRi12, [_, _, _]) => scaled(tLDRi, 4, 32),
        (t2STRi12, [_, _, _]) => scaled(tSTRi, 4, 32),
        (t2LDRHi12, [_, _, _]) => scaled(tLDRHi, 2, 32),
        (t2STRHi12, [_, _, _]) => scaled(tSTRHi, 2, 32),
        (t2LDRBi12, [_, _, _]) => scaled(tLDRBi, 1, 32),
        (t2STRBi12, [_, _, _]) => scaled(tSTRBi, 1, 32),
        (t2CMPri, [_, Operand::Imm(0..256)]) => with(tCMPi8, operands),
        (t2TSTrr, [_, _]) => with(tTST, operands),
        (t2CMNzrr, [_, _]) => with(tCMNz, operands),
        (t2REV, [_, _]) => with(tREV, operands),
        (t2REV16, [_, _]) => with(tREV16, operands),
        // These have a last operand, a shift or a rotation, that the short form lacks.
        (_, [rest @ .., Operand::Imm(0)]) => {
            #[rustfmt::skip]
            let forms = [
                (t2LDRs, tLDRr), (t2LDRBs, tLDRBr), (t2LDRHs, tLDRHr), (t2LDRSBs, tLDRSB), (t2LDRSHs, tLDRSH),
                (t2STRs, tSTRr), (t2STRBs, tSTRBr), (t2STRHs, tSTRHr),
                (t2UXTB, tUXTB), (t2UXTH, tUXTH), (t2SXTB, tSXTB), (t2SXTH, tSXTH),
            ];
            with(forms.iter().find(|form| form.0 == opcode)?.1, rest)
        }
        _ => None,
    }
}

/// For low registers, a 16-bit form as it is within an IT block. Outside one, it sets the flags.
#[inline]
fn changing_flags(opcode: Opcode, operands: &[Operand]) -> Option<(Opcode, Operands)> {
    let with = |opcode: Opcode, operands: &[Operand]| Some((opcode, Operands::from_slice(operands)));
    let tied = |opcode: Opcode, commutes: bool| with(opcode, &other_input(operands.try_into().ok()?, commutes)?);
    match (opcode, operands) {
        (t2MOVi, [_, Operand::Imm(0..256)]) => with(tMOVi8, operands),
        (t2ADDri | t2SUBri, [d, n, Operand::Imm(0..256)]) if d.same_value(n) => {
            with(if opcode == t2ADDri { tADDi8 } else { tSUBi8 }, operands)
        }
        (t2ADDri | t2SUBri, [_, _, Operand::Imm(1..8)]) => {
            with(if opcode == t2ADDri { tADDi3 } else { tSUBi3 }, operands)
        }
        (t2RSBri, &[d, n, Operand::Imm(0)]) => with(tRSB, &[d, n]),
        (t2MVNr, [_, _]) => with(tMVN, operands),
        (t2ADDrr, [_, _, _]) => with(tADDrr, operands),
        (t2SUBrr, [_, _, _]) => with(tSUBrr, operands),
        (t2LSLri, [_, _, _]) => with(tLSLri, operands),
        (t2LSRri, [_, _, _]) => with(tLSRri, operands),
        (t2ASRri, [_, _, _]) => with(tASRri, operands),
        (t2MUL, _) => {
            tied(tMUL, true).map(|(opcode, operands)| (opcode, [operands[0], operands[2], operands[1]].into()))
        }
        (t2ANDrr, _) => tied(tAND, true),
        (t2ORRrr, _) => tied(tORR, true),
        (t2EORrr, _) => tied(tEOR, true),
        (t2ADCrr, _) => tied(tADC, true),
        (t2SBCrr, _) => tied(tSBC, false),
        (t2BICrr, _) => tied(tBIC, false),
        (t2LSLrr, _) => tied(tLSLrr, false),
        (t2LSRrr, _) => tied(tLSRrr, false),
        (t2ASRrr, _) => tied(tASRrr, false),
        (t2RORrr, _) => tied(tROR, false),
        _ => None,
    }
}
