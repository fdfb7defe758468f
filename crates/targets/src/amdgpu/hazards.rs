//! `post-RA-hazard-rec`: keeps apart the instructions that the hardware does not interlock.
//!
//! | Processor | After | Comes | Needs |
//! |---|---|---|---|
//! | Before gfx10 | A vector instruction writes a scalar register | A vector access reads it | 5 cycles |
//! | Before gfx10 | A vector instruction writes `vcc` | `v_div_fmas` | 4 cycles |
//! | Before gfx10 | A store of more than 64 bits | A vector instruction writes its data | 1 cycle |
//! | gfx900 | Accesses in a row, which a page fault would all repeat | One that changes what they read, or stores | 1 cycle |
//! | gfx11 | A transcendental instruction | One of the next 5 vector instructions reads its result | A wait for it |

use minillc_ir::isa::{OperandKind, Traits, UnitSet, Units};
use minillc_ir::mir::{Access, At, Function, Inst};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, operands};

use super::ISA;
use super::instructions::op::*;
use super::instructions::{is_vector_arithmetic, unit};
use super::pending::Pending;
use super::processor::has;
use super::registers::{FIRST_SCALAR, class, reg};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    ScalarWrite,
    StoreData,
    Transcendental,
    /// What the current run of scalar or of vector accesses reads and writes.
    RunRead(bool),
    RunWrite(bool),
}

/// No hazard lasts longer.
const LONGEST: u8 = 5;

pub struct Hazards;

impl Pass for Hazards {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (is_new, mut count) = (function.features.has(has::GFX11), 0);
        if function.features.has(has::GFX10) && !is_new {
            return Ok(());
        }
        let step = if is_new { step_gfx11 } else { step_gfx9 };
        Pending(Vec::new()).follow(function, context.analyses.flow(function), step, |function, inst, cycles| {
            if cycles > 0 {
                function.loc = function[inst].loc;
                let (opcode, operands) =
                    if is_new { (S_WAITCNT_DEPCTR, &[][..]) } else { (S_NOP, &operands![i64::from(cycles) - 1][..]) };
                function.insert(At::Before(inst), opcode, operands);
                count += 1;
            }
        });
        context.stats.add("hazards", count);
        Ok(())
    }
}

fn effects(function: &Function, inst: Inst) -> (UnitSet, UnitSet) {
    let (mut read, mut written) = (UnitSet::EMPTY, UnitSet::EMPTY);
    function.accumulate(inst, &mut read, &mut written);
    (read, written)
}

fn pass_time(pending: &mut Pending<Cause>, steps: u8) {
    pending.0.retain_mut(|event| {
        event.age += steps;
        event.age <= LONGEST && (steps == 0 || !matches!(event.kind, Cause::RunRead(_) | Cause::RunWrite(_)))
    });
}

/// Returns how many cycles must pass before the instruction.
fn step_gfx9(function: &Function, inst: Inst, pending: &mut Pending<Cause>) -> u8 {
    let row = function.row(inst);
    if row.size == 0 {
        return 0;
    }
    let (is_access, is_vector) = (matches!(row.unit, unit::MEMORY | unit::FLAT), is_vector_arithmetic(row));
    let run =
        (function.features.has(has::GFX900) && (is_access || row.unit == unit::SCALAR_MEMORY)).then_some(is_access);
    let mut cycles = 0;
    if !pending.0.is_empty() {
        let (read, written) = effects(function, inst);
        let left = |kind, units: &UnitSet, needed: u8| {
            pending.youngest(kind, units).map_or(0, |age| needed.saturating_sub(age))
        };
        // A callee or a caller may start with anything.
        let leaves = row.is(Traits::CALL) || function[inst].opcode == S_SETPC_B64_return;
        let breaks_run = |run: bool| {
            let of = |kind| pending.0.iter().filter(|it| it.kind == kind).map(|it| it.units).collect::<UnitSet>();
            let (earlier_read, earlier_written) = (of(Cause::RunRead(run)), of(Cause::RunWrite(run)));
            !earlier_written.is_empty()
                && (row.is(Traits::STORE) || !((earlier_read | read) & (earlier_written | written)).is_empty())
        };
        let needs = [
            (is_access, left(Cause::ScalarWrite, &read, 5)),
            (
                leaves,
                left(
                    Cause::ScalarWrite,
                    &(ISA.callee_saved_units | [ISA.units(reg::SP), ISA.units(reg::FP)].into_iter().collect()),
                    3,
                ),
            ),
            (
                is_vector && row.reads.contains(&reg::VCC),
                left(Cause::ScalarWrite, &[ISA.units(reg::VCC)].into_iter().collect(), 4),
            ),
            (is_vector, left(Cause::StoreData, &written, 1)),
            (run.is_some_and(breaks_run), 1),
        ];
        cycles = needs.iter().filter(|need| need.0).map(|need| need.1).max().unwrap_or(0);
        pass_time(pending, cycles);
        let (earlier_run, own) = (
            pending.0.clone(),
            if function[inst].opcode == S_NOP { function.operands(inst)[0].imm() as u8 } else { 0 },
        );
        pass_time(pending, 1 + own);
        let continues = |kind| run.is_some_and(|run| kind == Cause::RunRead(run) || kind == Cause::RunWrite(run));
        pending.0.extend(earlier_run.into_iter().filter(|event| continues(event.kind)));
    }
    function.accesses(inst, |access| match (access, run) {
        (Access::Write(units), _) if is_vector && units.first >= FIRST_SCALAR => {
            _ = pending.add(Cause::ScalarWrite, units, 0)
        }
        (Access::Write(units), Some(run)) => _ = pending.add(Cause::RunWrite(run), units, 0),
        (Access::Read(units), Some(run)) => _ = pending.add(Cause::RunRead(run), units, 0),
        _ => {}
    });
    let is_wide = |&index: &usize| row.operands[index] == OperandKind::Reg(class::VReg_128);
    let data = (row.defs.into()..row.operands.len()).find(is_wide).filter(|_| is_access);
    let data: Option<Units> = data.and_then(|index| function.operands(inst)[index].as_phys()).map(|reg| ISA.units(reg));
    data.into_iter().for_each(|units| _ = pending.add(Cause::StoreData, units, 0));
    cycles
}

/// Returns 1 if the instruction must wait for those before it.
fn step_gfx11(function: &Function, inst: Inst, pending: &mut Pending<Cause>) -> u8 {
    let (row, is_vector) = (function.row(inst), is_vector_arithmetic(function.row(inst)));
    let leaves = row.is(Traits::CALL | Traits::RETURN) && function[inst].opcode != S_ENDPGM;
    let waits = !pending.0.is_empty()
        && (leaves || is_vector && pending.youngest(Cause::Transcendental, &effects(function, inst).0).is_some());
    // A vector access waits for all vector arithmetic by itself.
    if waits || function[inst].opcode == S_WAITCNT_DEPCTR || matches!(row.unit, unit::MEMORY | unit::FLAT | unit::LOCAL)
    {
        pending.0.clear();
    }
    pass_time(pending, is_vector.into());
    let result =
        function.operands(inst).first().and_then(|it| it.as_phys()).filter(|_| row.unit == unit::TRANSCENDENTAL);
    result.into_iter().for_each(|reg| _ = pending.add(Cause::Transcendental, ISA.units(reg), 0));
    waits.into()
}
