//! Branches, calls, waits, and the instructions that set a wave's modes.

use super::counters::Counter;
use super::number::Type;
use super::syntax::{M0, Place, Registers, Statement, VCC, between};
use super::wave::{State, Wave};
use super::{Action, Check, Processor, Result, action, unknown};

/// Gives `None` for a scalar instruction of another kind.
pub fn decode(statement: &Statement, processor: Processor) -> Option<Result<Action>> {
    let vcc = Place::Registers(Registers::scalar(VCC, processor.lanes() / 32));
    Some(match statement.name {
        // These only affect timing or caches, or stand between instructions whose hazards are not modelled.
        "nop"
        | "clause"
        | "delay_alu"
        | "waitcnt_depctr"
        | "waitcnt_expcnt"
        | "sleep"
        | "setprio"
        | "inst_prefetch"
        | "set_inst_prefetch_distance"
        | "dcache_inv"
        | "dcache_inv_vol"
        | "dcache_wb"
        | "gl1_inv"
        | "icache_inv" => action(|_, _| Ok(())),
        "sendmsg" if statement.text.contains("MSG_DEALLOC_VGPRS") => action(|wave, _| {
            wave.vectors.clear();
            Ok(())
        }),
        "endpgm" => enter(State::Ended),
        "barrier" => enter(State::AtBarrier),
        "trap" => action(|_, _| Err(Check::Trap.fault("the kernel trapped"))),
        "branch" => branch(statement, |_| Ok(true)),
        "cbranch_scc0" => branch(statement, |wave| Ok(!wave.scc)),
        "cbranch_scc1" => branch(statement, |wave| Ok(wave.scc)),
        "cbranch_execz" => branch(statement, |wave| Ok(wave.exec() == 0)),
        "cbranch_execnz" => branch(statement, |wave| Ok(wave.exec() != 0)),
        "cbranch_vccz" => branch(statement, move |wave| Ok(wave.read(vcc, Type::U64)? == 0)),
        "cbranch_vccnz" => branch(statement, move |wave| Ok(wave.read(vcc, Type::U64)? != 0)),
        "getpc_b64" | "setpc_b64" | "swappc_b64" | "call_b64" => call(statement),
        "waitcnt" | "waitcnt_vscnt" | "waitcnt_vmcnt" | "waitcnt_lgkmcnt" => wait(statement),
        "denorm_mode" | "round_mode" | "setreg_b32" | "setreg_imm32_b32" | "getreg_b32" => mode(statement),
        "set_gpr_idx_on" | "set_gpr_idx_off" => index_mode(statement),
        _ => return None,
    })
}

fn enter(state: State) -> Result<Action> {
    action(move |wave, _| {
        wave.state = state;
        Ok(())
    })
}

fn displacement(statement: &Statement, index: usize) -> Result<i64> {
    Ok(i64::from(statement.immediate(index)? as i16) * 4)
}

fn branch(statement: &Statement, taken: impl Fn(&mut Wave) -> Result<bool> + 'static) -> Result<Action> {
    let displacement = displacement(statement, 0)?;
    action(move |wave, _| {
        if taken(wave)? {
            wave.pc = wave.pc.wrapping_add_signed(displacement);
        }
        Ok(())
    })
}

fn call(statement: &Statement) -> Result<Action> {
    let (link, target, displacement) = match statement.name {
        "getpc_b64" => (statement.place(0)?, None, 0),
        "setpc_b64" => (Place::Nothing, Some(statement.place(0)?), 0),
        "swappc_b64" => (statement.place(0)?, Some(statement.place(1)?), 0),
        _ => (statement.place(0)?, None, displacement(statement, 1)?),
    };
    action(move |wave, _| {
        let next = wave.pc;
        wave.pc = target.map_or(Ok(next.wrapping_add_signed(displacement)), |place| wave.read(place, Type::U64))?;
        wave.write(link, next)
    })
}

fn wait(statement: &Statement) -> Result<Action> {
    statement.allow("vmcnt lgkmcnt expcnt")?;
    let mut limits = Vec::new();
    for (name, counter) in [("vmcnt", Counter::Vm), ("lgkmcnt", Counter::Lgkm), ("vscnt", Counter::Vs)] {
        let limit = match statement.name.ends_with(name) {
            true if statement.place(0)? == Place::Nothing => Some(statement.immediate(1)?),
            true => return Err(unknown()),
            false => statement.number(name),
        };
        limits.extend(limit.map(|limit| (counter, limit as u32)));
    }
    action(move |wave, _| {
        limits.iter().for_each(|&(counter, limit)| wave.counters.wait(counter, limit));
        Ok(())
    })
}

/// Reads or writes a field of the MODE register.
fn mode(statement: &Statement) -> Result<Action> {
    let named = statement.text.split_once("hwreg(HW_REG_MODE").and_then(|(_, rest)| rest.split_once(')'));
    let (offset, width, place) = match (statement.name, named) {
        ("round_mode", _) => (0, 4, statement.place(0)?),
        ("denorm_mode", _) => (4, 4, statement.place(0)?),
        (_, Some((field, rest))) => {
            let numbers: Vec<u32> = field.split(", ").filter_map(|number| number.parse().ok()).collect();
            let (offset, width) = if let [offset, width] = numbers[..] { (offset, width) } else { (0, 32) };
            let place =
                if rest.is_empty() { statement.place(0) } else { Statement::parse(&format!("_{rest}")).place(0) };
            (offset, width, place?)
        }
        _ => return Err(unknown()),
    };
    let (mask, reads) = (u32::MAX >> (32 - width) << offset, statement.name == "getreg_b32");
    action(move |wave, _| {
        if reads {
            return wave.write(place, ((wave.mode.0 & mask) >> offset).into());
        }
        wave.mode.0 = wave.mode.0 & !mask | (wave.read(place, Type::U32)? as u32) << offset & mask;
        wave.mode.check()
    })
}

/// gfx900's way of indexing registers at run time.
fn index_mode(statement: &Statement) -> Result<Action> {
    let index = statement.place(0).ok();
    let list = statement.text.rsplit(' ').next().and_then(|last| between(last, "gpr_idx(", ")")).unwrap_or_default();
    let operands = ["SRC0", "SRC1", "SRC2", "DST"].iter().enumerate();
    let indexed: u8 = operands.map(|(bit, name)| u8::from(list.contains(name)) << bit).sum();
    action(move |wave, _| {
        if let Some(index) = index {
            let index = wave.read(index, Type::U32)? as u32 & 0xff;
            wave.scalars[M0] = wave.scalars[M0] & !0xf0ff | u32::from(indexed) << 12 | index;
        }
        wave.indexed = indexed;
        Ok(())
    })
}
