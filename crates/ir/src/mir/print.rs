//! Writing a machine function as LLVM's MIR text.

use super::{
    Condition, Function, Inst, InstFlags, Label, Llt, MemFlags, Operand, Properties, Reg, RegFlags, RegOperand, Slot,
    SlotKind, generic,
};
use crate::isa::{Isa, PhysReg, Row, Spelled, Traits};
use crate::llvm::{Definition, Module, Name, Symbol};
use crate::text::{LlvmName, Show};
use crate::{Block, Id, put, zero_extend};

/// The YAML keys that state a function's properties.
pub(super) const PROPERTY_KEYS: [(&str, Properties); 6] = [
    ("legalized", Properties::LEGALIZED),
    ("regBankSelected", Properties::BANKS_SELECTED),
    ("selected", Properties::SELECTED),
    ("tracksRegLiveness", Properties::TRACKS_LIVENESS),
    ("isSSA", Properties::SSA),
    ("noVRegs", Properties::NO_VREGS),
];

pub(super) const REG_FLAGS: [(&str, RegFlags); 6] = [
    ("internal", RegFlags::INTERNAL),
    ("dead", RegFlags::DEAD),
    ("killed", RegFlags::KILL),
    ("undef", RegFlags::UNDEF),
    ("early-clobber", RegFlags::EARLY_CLOBBER),
    ("renamable", RegFlags::RENAMABLE),
];

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub function: &'a Function,
    pub module: &'a Module<'a>,
}

impl Show for Block {
    fn show(&self, out: &mut Vec<u8>) {
        put!(out, "%bb.", self.index());
    }
}

/// A YAML string that stays text whatever it holds.
pub(super) struct Scalar<'a>(pub &'a [u8]);

impl Show for Scalar<'_> {
    fn show(&self, out: &mut Vec<u8>) {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
        if self.0.last().is_some_and(u8::is_ascii_alphanumeric) && self.0.iter().all(plain) {
            return self.0.show(out);
        }
        out.push(b'"');
        for character in String::from_utf8_lossy(self.0).chars() {
            match character {
                '"' | '\\' => put!(out, format!("\\{character}")),
                _ if character.is_control() => put!(out, format!("\\u{:04x}", u32::from(character))),
                _ => put!(out, character.to_string()),
            }
        }
        out.push(b'"');
    }
}

/// The implicit operands that LLVM wants spelled out, although the row has them.
pub(super) fn implied_operands(isa: &Isa, row: &Row) -> impl Iterator<Item = Operand> {
    let reads = row.reads.iter().filter(|&&reg| !row.is(Traits::RETURN) || reg != isa.return_address);
    let is_spelled =
        |operand: Operand| row.spelled.iter().any(|it| matches!(it.1, Spelled::Fixed(fixed) if fixed == operand));
    let writes =
        row.writes.iter().filter(move |&&reg| !is_spelled(super::def(reg))).map(|&reg| Operand::implicit_def(reg));
    writes.chain(reads.filter(move |&&reg| !is_spelled(reg.into())).map(|&reg| Operand::implicit_use(reg)))
}

/// Writes `items` with commas between them.
fn list<T>(out: &mut Vec<u8>, items: impl IntoIterator<Item = T>, mut show: impl FnMut(&mut Vec<u8>, T)) {
    for (index, item) in items.into_iter().enumerate() {
        put!(out, (index > 0).then_some(", "));
        show(out, item);
    }
}

impl Printer<'_> {
    /// The function's whole YAML document.
    pub fn document(&self, out: &mut Vec<u8>) {
        let function = self.function;
        let kept = |key: &str| function.kept.entries.iter().any(|(known, _)| known == key);
        put!(out, "---\nname:            ", Scalar(&self.module.symbols[function.symbol].name), "\n");
        for (key, property) in PROPERTY_KEYS {
            put!(out, key, if function.properties.contains(property) { ": true\n" } else { ": false\n" });
        }
        function.kept.entries.iter().for_each(|(_, text)| put!(out, text, "\n"));
        self.frame(out);
        if !function.pool.is_empty() && !kept("constants") {
            put!(out, "constants:\n");
            for (entry, bytes) in function.pool.entries() {
                let value = bytes.iter().rev().fold(0u128, |value, &byte| value << 8 | u128::from(byte));
                put!(out, "  - { id: ", entry.index(), ", value: i", 8 * bytes.len(), " ", value.to_string());
                put!(out, ", alignment: ", bytes.len(), " }\n");
            }
        }
        if !function.jump_tables.is_empty() {
            let kind = function.kept.jump_table_kind.as_deref().unwrap_or("label-difference32");
            put!(out, "jumpTable:\n  kind:            ", Scalar(kind.as_bytes()), "\n  entries:\n");
            for (table, targets) in function.jump_tables.entries() {
                put!(out, "    - id:              ", table.index(), "\n      blocks:          [ ");
                list(out, targets, |out, target| put!(out, "'", target, "'"));
                put!(out, " ]\n");
            }
        }
        put!(out, "body:             |\n");
        self.body(out);
        put!(out, "...\n");
    }

    fn frame(&self, out: &mut Vec<u8>) {
        let (function, frame) = (self.function, &self.function.frame);
        let flag = |value: bool| if value { "true\n" } else { "false\n" };
        put!(out, "exposesReturnsTwice: ", flag(frame.returns_twice), "frameInfo:\n");
        put!(out, "  isFrameAddressTaken: ", flag(frame.address_taken), "  stackSize:       ", frame.size, "\n");
        put!(out, "  hasCalls:        ", flag(frame.has_calls));
        let is_kept = |key: &str| function.kept.frame_entries.iter().any(|entry| entry.starts_with(key));
        put!(out, (!is_kept("adjustsStack")).then_some(("  adjustsStack:    ", flag(frame.has_calls))));
        if !is_kept("maxCallFrameSize") {
            put!(out, "  maxCallFrameSize: ", frame.outgoing, "\n");
        }
        put!(out, "  isCalleeSavedInfoValid: ", flag(function.properties.contains(Properties::FRAME_LAID_OUT)));
        put!(out, frame.protector.map(|slot| ("  stackProtector:  '%stack.", (self.slot_number(slot), "'\n"))));
        for (key, points) in [("savePoint", &frame.save_points), ("restorePoint", &frame.restore_points)] {
            put!(out, (!points.is_empty()).then_some(("  ", (key, ":\n"))));
            points.iter().for_each(|point| put!(out, "    - point:           '", point, "'\n"));
        }
        function.kept.frame_entries.iter().for_each(|entry| put!(out, "  ", entry, "\n"));
        for (key, fixed) in [("fixedStack:", true), ("stack:", false)] {
            let mut slots =
                frame.slots.entries().filter(|(_, data)| (data.kind == SlotKind::Fixed) == fixed).peekable();
            put!(out, key, if slots.peek().is_some() { "\n" } else { " []\n" });
            for (slot, data) in slots {
                put!(out, "  - { id: ", self.slot_number(slot));
                match data.kind {
                    SlotKind::Spill => put!(out, ", type: spill-slot, size: ", data.size),
                    SlotKind::Dynamic => put!(out, ", type: variable-sized"),
                    SlotKind::Fixed | SlotKind::Local => put!(out, ", size: ", data.size),
                }
                put!(out, ", offset: ", data.offset, ", alignment: ", data.align.bytes());
                if let Some(reg) = data.saves {
                    put!(out, ", callee-saved-register: '$", function.isa.reg(reg).name, "'");
                }
                put!(out, function.kept.slots.get(&slot).map(|kept| &kept.1), " }\n");
            }
        }
    }

    /// Slots that a file numbered keep their numbers, since text that we keep may mention them.
    fn slot_number(&self, slot: Slot) -> usize {
        let kept = &self.function.kept.slots;
        match kept.get(&slot) {
            Some(&(number, _)) => number as usize,
            None if kept.is_empty() => slot.index(),
            None => slot.index() + self.function.kept.slot_numbers_used as usize,
        }
    }

    pub fn body(&self, out: &mut Vec<u8>) {
        for (index, &block) in self.function.layout.iter().enumerate() {
            put!(out, (index > 0).then_some("  \n"));
            self.block_header(block, out);
            let in_bundle = |inst: Inst| self.function[inst].flags.contains(InstFlags::IN_BUNDLE);
            for inst in self.function.insts(block) {
                put!(out, if in_bundle(inst) { "      " } else { "    " });
                self.inst(inst, out);
                put!(
                    out,
                    match (in_bundle(inst), self.function.next(inst).is_some_and(in_bundle)) {
                        (false, true) => " {\n",
                        (true, false) => "\n    }\n",
                        _ => "\n",
                    }
                );
            }
        }
    }

    fn block_header(&self, block: Block, out: &mut Vec<u8>) {
        let (function, data) = (self.function, &self.function[block]);
        let (name, mut attributes) = function.kept.blocks.get(&block).cloned().unwrap_or_default();
        if let Some(Definition::Block { label, .. }) =
            data.address.map(|symbol| &self.module.symbols[symbol].definition)
        {
            attributes.push(format!("ir-block-address-taken %ir-block.{label}"));
        }
        if data.align.bytes() > 1 {
            attributes.push(format!("align {}", data.align.bytes()));
        }
        put!(
            out,
            "  bb.",
            block.index(),
            name,
            (!attributes.is_empty()).then(|| format!(" ({})", attributes.join(", "))),
            ":\n"
        );
        let start = out.len();
        // Without this line, a reader would guess that a block which does not end in a barrier falls through.
        let ends_open = function.last(block).is_none_or(|last| !function.is(last, Traits::BARRIER));
        if !function.succs(block).is_empty() || (ends_open && function.layout.last() != Some(&block)) {
            put!(out, "    successors: ");
            list(out, function.succs(block), |out, edge| put!(out, edge.to, format!("({:#010x})", edge.probability.0)));
            put!(out, "\n");
        }
        let known = function.isa.cover(function.live_in(block)).map(|reg| &function.isa.reg(reg).name);
        let mut live_in = known.chain(function.kept.live_ins.get(&block).into_iter().flatten()).peekable();
        if live_in.peek().is_some() {
            put!(out, "    liveins: ");
            list(out, live_in, |out, name| put!(out, "$", name));
            put!(out, "\n");
        }
        let has_header = out.len() > start;
        put!(out, has_header.then_some("  \n"));
    }

    /// One instruction, for a message.
    pub fn describe(&self, inst: Inst) -> String {
        let mut out = Vec::new();
        self.inst(inst, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    pub fn inst(&self, inst: Inst, out: &mut Vec<u8>) {
        let function = self.function;
        let (data, row, kept) = (&function[inst], function.row(inst), function.kept.insts.get(&inst));
        let operands = super::spelling::spell(function, inst);
        let defs = operands
            .iter()
            .take_while(|operand| operand.as_reg().is_some_and(|reg| reg.is_def() && !reg.is_implicit()));
        let def_count = defs.count().max(kept.map_or(0, |kept| kept.results));
        list(out, operands[..def_count].iter().enumerate(), |out, (index, &result)| match result {
            Operand::Reg(mut def) => {
                def.flags.set(RegFlags::EARLY_CLOBBER, row.is_early_clobber(index, def));
                self.register(def, true, out);
            }
            text => self.operand(inst, index, text, out),
        });
        put!(out, (def_count > 0).then_some(" = "));
        put!(out, data.flags.contains(InstFlags::FRAME_SETUP).then_some("frame-setup "));
        put!(out, data.flags.contains(InstFlags::FRAME_DESTROY).then_some("frame-destroy "));
        put!(
            out,
            kept.map(|kept| &kept.flags),
            kept.filter(|_| data.opcode == generic::UNKNOWN).map_or(row.name, |kept| &kept.name)
        );

        let explicit =
            operands.iter().take_while(|operand| !operand.as_reg().is_some_and(RegOperand::is_implicit)).count();
        let is_spelled = |wanted: &Operand| {
            let is_def = |operand: &Operand| operand.is_def();
            operands[explicit..].iter().any(|operand| operand.same_value(wanted) && is_def(operand) == is_def(wanted))
        };
        let of_row = implied_operands(function.isa, row).filter(|operand| !is_spelled(operand));
        let all = operands[..explicit].iter().copied().chain(of_row).chain(operands[explicit..].iter().copied());
        let mut separator = " ";
        for (index, operand) in all.enumerate().skip(def_count) {
            put!(out, std::mem::replace(&mut separator, ", "));
            self.operand(inst, index, operand, out);
            let is_condition = |code: i64| {
                operands.get(index + 1).and_then(Operand::as_reg).is_some_and(|next| {
                    !next.is_def()
                        && !next.is_implicit()
                        && next.reg == if code == Condition::ALWAYS { Reg::NONE } else { function.isa.flags.into() }
                })
            };
            let name = operand
                .as_imm()
                .filter(|&code| is_condition(code))
                .and_then(|code| Condition::NAMES.get(code as usize));
            put!(out, name.map(|name| (" /* CC::", (name, " */"))));
        }
        for trailer in kept.iter().flat_map(|kept| &kept.trailers) {
            put!(out, std::mem::replace(&mut separator, ", "), trailer);
        }
        put!(out, function.location(inst).map(|node| (separator, ("debug-location !", node.0))));

        let written = kept.and_then(|kept| kept.memory.as_ref()).filter(|_| data.opcode != generic::COPY);
        if let Some((memory, _)) = written.filter(|written| written.1 == data.mem) {
            put!(out, " :: ", memory);
        } else if data.mem.bytes > 0 {
            let mem = data.mem;
            put!(out, " :: (", mem.flags.contains(MemFlags::VOLATILE).then_some("volatile "));
            put!(out, mem.flags.contains(MemFlags::INVARIANT).then_some("invariant "));
            put!(out, mem.flags.contains(MemFlags::UNCLOBBERED).then_some("\"amdgpu-noclobber\" "));
            put!(out, row.is(Traits::LOAD).then_some("load "), row.is(Traits::STORE).then_some("store "));
            let ordering = if mem.flags.contains(MemFlags::ORDERED) { "seq_cst " } else { "monotonic " };
            put!(
                out,
                mem.flags.contains(MemFlags::ATOMIC).then_some(ordering),
                "(",
                Llt::scalar(8 * u32::from(mem.bytes)),
                ")"
            );
            put!(out, (mem.align.bytes() != u64::from(mem.bytes)).then_some((", align ", mem.align.bytes())));
            put!(out, (mem.space() != 0).then_some((", addrspace ", mem.space())), ")");
        }
    }

    fn operand(&self, inst: Inst, index: usize, operand: Operand, out: &mut Vec<u8>) {
        let (function, isa) = (self.function, self.function.isa);
        let result_bits = || function.operands(inst)[0].as_vreg().map_or(64, |reg| function[reg].ty.bits());
        match (function[inst].opcode, operand) {
            (_, Operand::Reg(reg)) => self.register(reg, false, out),
            (generic::G_CONSTANT, Operand::Imm(value)) if result_bits() == 1 => {
                put!(out, if value & 1 == 1 { "i1 true" } else { "i1 false" });
            }
            (generic::G_CONSTANT, Operand::Imm(value)) => put!(out, "i", result_bits(), " ", value),
            (generic::G_FCONSTANT, Operand::Imm(bits)) if result_bits() == 32 => {
                put!(out, format!("float {:#018X}", widen_single(bits as u32)));
            }
            (generic::G_FCONSTANT, Operand::Imm(bits)) if result_bits() == 16 => {
                put!(out, format!("half 0xH{:04X}", zero_extend(bits, 16)));
            }
            (generic::G_FCONSTANT, Operand::Imm(bits)) => put!(out, format!("double {bits:#018X}")),
            (generic::SUBREG_TO_REG | generic::REG_SEQUENCE, Operand::Imm(sub))
                if index >= 2
                    && let Some(sub) = isa.sub_regs.get(sub as usize) =>
            {
                put!(out, "%subreg.", sub.name);
            }
            (_, Operand::Imm(value)) => put!(out, value),
            (_, Operand::Block(block)) => put!(out, block),
            (_, Operand::Slot(slot)) => {
                let fixed = function.frame.slots[slot].kind == SlotKind::Fixed;
                put!(out, if fixed { "%fixed-stack." } else { "%stack." }, self.slot_number(slot));
            }
            (_, Operand::Address { modifier, offset, label }) => {
                put!(out, (modifier.0 > 0).then(|| ("target-flags(", (isa.modifiers[modifier.0 as usize], ") "))));
                match label {
                    Label::Symbol(symbol) => self.symbol(symbol, out),
                    Label::External(name) => put!(out, "&", LlvmName(function.texts[name].as_bytes())),
                    Label::JumpTable(table) => put!(out, "%jump-table.", table.index()),
                    Label::Pool(entry) => put!(out, "%const.", entry.index()),
                    Label::Local(label) => put!(out, "%label.", label.index()),
                }
                put!(out, (offset != 0).then_some((if offset < 0 { " - " } else { " + " }, offset.unsigned_abs())));
            }
            (_, Operand::Mask(mask)) => put!(out, isa.masks[mask.0 as usize].name),
            (_, Operand::Predicate(predicate)) => {
                put!(out, if predicate.is_integer() { "intpred(" } else { "floatpred(" }, predicate.name(), ")");
            }
            (_, Operand::Text(text) | Operand::OpaqueMask(text)) => put!(out, function.texts[text]),
        }
    }

    fn symbol(&self, symbol: Symbol, out: &mut Vec<u8>) {
        let data = &self.module.symbols[symbol];
        if let Definition::Block { function, label } = &data.definition {
            put!(out, "blockaddress(");
            self.symbol(*function, out);
            return put!(out, ", %ir-block.", label, ")");
        }
        let number =
            data.name.strip_prefix(b"__unnamed_").and_then(|digits| std::str::from_utf8(digits).ok()?.parse().ok());
        match number.filter(|&number| self.module.symbol_named(&Name::Number(number)) == Some(symbol)) {
            Some(number) => put!(out, "@", number),
            None => put!(out, "@", LlvmName(&data.name)),
        }
    }

    fn register(&self, operand: RegOperand, leading: bool, out: &mut Vec<u8>) {
        let (function, isa) = (self.function, self.function.isa);
        put!(
            out,
            match (operand.is_implicit(), operand.is_def()) {
                (true, true) => "implicit-def ",
                (true, false) => "implicit ",
                (false, true) if !leading => "def ",
                _ => "",
            }
        );
        REG_FLAGS.iter().filter(|(_, flag)| operand.flags.contains(*flag)).for_each(|(name, _)| put!(out, name, " "));
        let Some(reg) = operand.reg.virt() else { return put!(out, "$", self.physical_name(operand.reg)) };
        put!(out, "%", reg.index(), operand.sub.map(|sub| (".", isa.sub_regs[sub.index()].name)));
        if operand.is_def() || function.def(reg).is_none() {
            let data = &function[reg];
            let class =
                data.class.map(|class| isa.class(class).name).or(function.kept.classes.get(&reg).map(String::as_str));
            put!(out, ":", class.or(data.bank.map(|bank| isa.banks[bank.0 as usize])).unwrap_or("_"));
            put!(out, (data.ty != Llt::NONE).then_some(("(", (data.ty, ")"))));
        }
    }

    fn physical_name(&self, reg: Reg) -> &str {
        let known = reg.phys().map(|reg: PhysReg| &self.function.isa.reg(reg).name);
        known.or(reg.opaque_name().map(|name| &self.function.texts[name])).map_or("noreg", |name| name)
    }
}

/// The double with a float's value. Unlike a conversion, it leaves a signalling NaN as it is.
fn widen_single(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if value.is_nan() {
        u64::from(bits >> 31) << 63 | 0x7ff << 52 | u64::from(bits & 0x7f_ffff) << 29
    } else {
        f64::from(value).to_bits()
    }
}
