//! Whether two instructions are the same but for the registers that they were given.

use minillc_ir::Block;
use minillc_ir::isa::Traits;
use minillc_ir::llvm::{Definition, Symbol};
use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{Function, Inst, Label, Operand, PoolEntry, Properties, RegFlags, RegOperand, SlotData};

use crate::Version;
use crate::frame::slot_name;
use crate::value::Operation;

/// An instruction's operands, without the implicit ones that say nothing new.
#[inline]
pub fn significant_operands(function: &Function, inst: Inst) -> impl Iterator<Item = Operand> {
    let says_something = move |operand: &Operand| match *operand {
        Operand::Reg(operand) if operand.is_implicit() => !is_redundant(function, inst, operand),
        _ => true,
    };
    function.operands(inst).iter().copied().filter(says_something)
}

fn is_redundant(function: &Function, inst: Inst, operand: RegOperand) -> bool {
    let (isa, row) = (function.isa, function.row(inst));
    let Some(reg) = operand.reg.phys() else { return false };
    let is_mask = !operand.is_def() && isa.exec.is_some_and(|exec| exec.mask == reg);
    let is_given_back = row.is(Traits::RETURN) && (reg == isa.return_address || reg == isa.stack_pointer);
    // On a plain instruction, one that overlaps an explicit operand only tells liveness about the rest of the register.
    let is_plain = !row.is(Traits::CALL | Traits::TERMINATOR) && function[inst].opcode != UNKNOWN;
    let mut explicit = function.operands(inst).iter().filter(|it| !it.is_implicit()).filter_map(Operand::as_phys);
    (if operand.is_def() { row.writes } else { row.reads }).contains(&reg)
        || is_mask
        || is_given_back
        || (is_plain && explicit.any(|other| isa.overlap(reg, other)))
}

/// Whether a pass has left a function as it was, which most passes do to most functions.
pub fn is_untouched(versions: [Version<'_>; 2]) -> bool {
    let (before, after) = (versions[0].function, versions[1].function);
    let same_code = |a: Inst, b: Inst| {
        let data =
            |function: &Function, inst: Inst| (function[inst].opcode, function[inst].condition, function[inst].mem);
        data(before, a) == data(after, b) && before.operands(a) == after.operands(b)
    };
    let same_block = |&block: &Block| {
        let mut others = after.insts(block);
        before.insts(block).all(|a| others.next().is_some_and(|b| same_code(a, b)))
            && others.next().is_none()
            && (before.succs(block), before[block].address) == (after.succs(block), after[block].address)
    };
    let slot = |data: &SlotData| (data.kind, data.size, data.align, data.offset);
    std::ptr::eq(versions[0].module, versions[1].module)
        && (before.inst_count(), &before.layout) == (after.inst_count(), &after.layout)
        && !(before.properties ^ after.properties).contains(Properties::FRAME_LAID_OUT)
        && before.vregs().is_empty()
        && before.layout.iter().all(same_block)
        && before.frame.slots.iter().map(slot).eq(after.frame.slots.iter().map(slot))
        && (&*before.jump_tables, &*before.pool, &*before.texts) == (&*after.jump_tables, &*after.pool, &*after.texts)
        && before.kept.insts == after.kept.insts
}

pub fn same_operation(versions: [Version<'_>; 2], before: Operation, after: Operation) -> bool {
    match (before, after) {
        (Operation::Pure(a), Operation::Pure(b)) | (Operation::Event(a), Operation::Event(b)) => {
            same_instruction(versions, a, b)
        }
        (Operation::Access(_, a), Operation::Access(_, b)) => a == b,
        (Operation::Return(a), Operation::Return(b)) => {
            let results = |version: usize, inst: Inst| {
                let operands = significant_operands(versions[version].function, inst).filter_map(|it| it.as_reg());
                operands.filter(|it| it.is_implicit() && !it.is_def()).map(|it| it.reg.phys())
            };
            results(0, a).eq(results(1, b))
        }
        _ => before.inst().is_none() && before == after,
    }
}

pub fn same_instruction(versions: [Version<'_>; 2], a: Inst, b: Inst) -> bool {
    let (before, after) = (versions[0].function, versions[1].function);
    let name = |function: &'_ Function, inst: Inst| function.kept.insts.get(&inst).map(|kept| kept.name.clone());
    // An instruction that we do not know, such as inline assembly, may need the very registers that it names.
    // It may also look at the inactive lanes of a vector, which no copy has.
    let has_lanes = |it: RegOperand| before.isa.exec.is_some() && !before.is_scalar(&Operand::Reg(it));
    let keeps_registers = || {
        let is_fixed =
            |it: RegOperand| it.reg.phys().is_some() && (!it.flags.contains(RegFlags::RENAMABLE) || has_lanes(it));
        let mut pairs = before.operands(a).iter().zip(after.operands(b));
        pairs.all(|(a, b)| a.is_implicit() || !a.as_reg().is_some_and(is_fixed) || a.same_value(b))
    };
    let is_alike = before[a].opcode == after[b].opcode
        && before[a].condition == after[b].condition
        && (before[a].opcode != UNKNOWN || (name(before, a) == name(after, b) && keeps_registers()))
        && (!before.is(a, Traits::GENERIC) || before[a].mem == after[b].mem);
    let (mut own, mut other) = (significant_operands(before, a), significant_operands(after, b));
    is_alike && own.all(|a| other.next().is_some_and(|b| same_operand(versions, a, b))) && other.next().is_none()
}

#[inline]
fn same_operand(versions: [Version<'_>; 2], a: Operand, b: Operand) -> bool {
    let (before, after) = (versions[0].function, versions[1].function);
    match (a, b) {
        (Operand::Reg(a), Operand::Reg(b)) => {
            let is_same = match (a.reg.opaque_name(), b.reg.opaque_name()) {
                (Some(a), Some(b)) => before.texts[a] == after.texts[b],
                (Some(_), None) | (None, Some(_)) => false,
                // Nothing else tells a callee or a caller where to look.
                _ if a.is_implicit() && a.reg.virt().or(b.reg.virt()).is_none() => a.reg == b.reg,
                _ if let Some((a, b)) = a.reg.virt().zip(b.reg.virt())
                    && before[a].class.is_none() =>
                {
                    before[a].ty == after[b].ty
                }
                _ => bits(before, a) == bits(after, b),
            };
            is_same && a.is_def() == b.is_def()
        }
        // Where a branch leads is for the alignment to compare.
        (Operand::Block(_), Operand::Block(_)) => true,
        (Operand::Slot(a), Operand::Slot(b)) => {
            let (own, other) = (&before.frame.slots[a], &after.frame.slots[b]);
            slot_name(before, a) == slot_name(after, b)
                && (own.size, own.offset) == (other.size, other.offset)
                && own.align <= other.align
        }
        (Operand::Text(a), Operand::Text(b)) | (Operand::OpaqueMask(a), Operand::OpaqueMask(b)) => {
            before.texts[a] == after.texts[b]
        }
        (Operand::Address { modifier, offset, label }, Operand::Address { modifier: other, offset: at, label: to }) => {
            (modifier, offset) == (other, at) && same_label(versions, label, to)
        }
        _ => a == b,
    }
}

fn bits(function: &Function, operand: RegOperand) -> u32 {
    let isa = function.isa;
    match (operand.sub, operand.reg.phys(), operand.reg.virt()) {
        (Some(sub), ..) => isa.sub_regs[sub.index()].bits.into(),
        (_, Some(reg), _) => isa.reg(reg).bits.into(),
        (_, _, Some(reg)) => function[reg].class.map_or(function[reg].ty.bits(), |class| isa.class(class).bits.into()),
        _ => 0,
    }
}

fn same_label(versions: [Version<'_>; 2], a: Label, b: Label) -> bool {
    let (before, after) = (versions[0].function, versions[1].function);
    match (a, b) {
        (Label::Symbol(a), Label::Symbol(b)) => same_symbol(versions, a, b),
        (Label::External(a), Label::External(b)) => before.texts[a] == after.texts[b],
        (Label::Pool(a), Label::Pool(b)) => same_constant(before, after, a, b),
        _ => a == b,
    }
}

/// A constant that could not be read as bytes is known only by the text of the whole pool.
fn same_constant(before: &Function, after: &Function, a: PoolEntry, b: PoolEntry) -> bool {
    let text = |function: &Function| function.kept.entries.iter().find(|entry| entry.0 == "constants").cloned();
    before.pool[a] == after.pool[b] && (!before.pool[a].is_empty() || (a == b && text(before) == text(after)))
}

pub fn same_symbol([before, after]: [Version<'_>; 2], a: Symbol, b: Symbol) -> bool {
    if std::ptr::eq(before.module, after.module) {
        return a == b;
    }
    let (own, other) = (&before.module.symbols, &after.module.symbols);
    match (&own[a].definition, &other[b].definition) {
        (Definition::Block { function: a, label }, Definition::Block { function: b, label: other_label }) => {
            own[*a].name == other[*b].name && label == other_label
        }
        _ => own[a].name == other[b].name,
    }
}
