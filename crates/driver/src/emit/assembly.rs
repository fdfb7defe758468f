//! Assembly text, in the syntax that both GNU `as` and `llvm-mc` accept.

use gimli::write::{CallFrameInstruction, RelocationTarget};
use minillc_ir::isa::{AsmOperands, Features, Traits};
use minillc_ir::llvm::{Chunk, Definition, Linkage, Module, Symbol, Visibility};
use minillc_ir::mir::{Condition, Function, Inst, Label, Operand};
use minillc_ir::text::{Hex, Show};
use minillc_ir::{Align, Block, Id, Result, put, refuse};

use super::ehabi::Entry;
use super::lines::{Line, Origin};
use super::sections::{self, Contents, Section, is_for_compiler, linker_name};
use super::{Sink, cannot_emit, has_frame_table};
use crate::manager::Plan;

/// Bytes in double quotes, with escapes.
struct Quoted<'a>(&'a [u8]);

impl Show for Quoted<'_> {
    fn show(&self, out: &mut Vec<u8>) {
        out.push(b'"');
        for &byte in self.0 {
            match byte {
                b'"' | b'\\' => out.extend([b'\\', byte]),
                b' '..=b'~' => out.push(byte),
                _ => out.extend([b'\\', b'0' + (byte >> 6), b'0' + (byte >> 3 & 7), b'0' + (byte & 7)]),
            }
        }
        out.push(b'"');
    }
}

/// The name of a symbol or a section, in quotes unless it is a plain word.
struct Word<'a>(&'a [u8]);

impl Word<'_> {
    /// Assemblers do not agree on escapes within a name, so these have no spelling.
    fn is_writable(&self) -> bool {
        !self.0.iter().any(|byte| byte.is_ascii_control() || b"\"\\".contains(byte))
    }
}

impl Show for Word<'_> {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        let is_plain = self.0.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
        let quote = (!is_plain
            || !matches!(self.0, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] | [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_', ..]))
        .then_some("\"");
        put!(out, quote, self.0, quote);
    }
}

struct Name<'a>(&'a Module<'a>, Symbol);

impl Show for Name<'_> {
    #[inline]
    fn show(&self, out: &mut Vec<u8>) {
        match self.0.symbols[self.1].linkage {
            // A private symbol needs no name of its own, so it cannot clash with our labels.
            Linkage::Private => put!(out, ".Lp", self.1.index()),
            _ => Word(linker_name(self.0, self.1)).show(out),
        }
    }
}

struct Addend(i64);

impl Show for Addend {
    fn show(&self, out: &mut Vec<u8>) {
        put!(out, (self.0 != 0).then_some(((self.0 > 0).then_some("+"), self.0)));
    }
}

impl Show for Section<'_> {
    fn show(&self, out: &mut Vec<u8>) {
        let (flags, kind) = match self.contents {
            Contents::Code if *self.name == *b".text" && self.group.is_none() => return put!(out, "\t.text\n"),
            Contents::Code => ("ax", "progbits"),
            Contents::ReadOnly => ("a", "progbits"),
            Contents::Writable => ("aw", "progbits"),
            Contents::Zeros => ("aw", "nobits"),
            Contents::Thread => ("awT", "progbits"),
            Contents::ThreadZeros => ("awT", "nobits"),
            Contents::Constructors => ("aw", "init_array"),
            Contents::Destructors => ("aw", "fini_array"),
            Contents::Note => ("a", "note"),
            Contents::Marker | Contents::Other { .. } | Contents::UnwindIndex => ("", "progbits"),
        };
        put!(
            out,
            "\t.section\t",
            Word(&self.name),
            ",\"",
            flags,
            (self.group.map(|_| "G"), self.is_retained.then_some("R")),
            "\",%",
            kind
        );
        put!(out, self.group.map(|group| (",", (Word(group), ",comdat"))), "\n");
    }
}

fn align(out: &mut Vec<u8>, align: Align) {
    put!(out, (align > Align::BYTE).then_some(("\t.p2align\t", (align.log2(), "\n"))));
}

/// The directives that give a symbol its binding, its visibility and, if it is defined, its type.
fn declare(out: &mut Vec<u8>, module: &Module<'_>, symbol: Symbol) {
    let (data, name) = (&module.symbols[symbol], Name(module, symbol));
    let binding = match data.linkage {
        Linkage::Private => return,
        Linkage::Weak | Linkage::ExternWeak => Some("\t.weak\t"),
        Linkage::External if data.is_defined() => Some("\t.globl\t"),
        _ => None,
    };
    let visibility = match data.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some("\t.hidden\t"),
        Visibility::Protected => Some("\t.protected\t"),
    };
    [binding, visibility].into_iter().flatten().for_each(|directive| put!(out, directive, name, "\n"));
    if data.is_defined() {
        put!(out, "\t.type\t", name, if data.is_function { ",%function\n" } else { ",%object\n" });
    }
}

pub struct FunctionText<'a> {
    plan: &'a Plan<'a>,
    function: &'a Function,
    number: usize,
    out: &'a mut Vec<u8>,
    /// An operand had no spelling.
    failed: bool,
    /// That of the instruction being written.
    condition: Option<Condition>,
    marks: u32,
}

impl FunctionText<'_> {
    fn local(&self, kind: &'static str, index: usize) -> impl Show + use<> {
        (kind, (self.number, ("_", index)))
    }
}

impl AsmOperands for FunctionText<'_> {
    fn out(&mut self) -> &mut Vec<u8> {
        self.out
    }

    fn operand(&mut self, operand: &Operand) {
        let format = self.plan.target.format;
        match *operand {
            Operand::Reg(_) if let Some(reg) = operand.as_phys() => put!(self.out, self.function.isa.reg(reg).asm_name),
            Operand::Imm(value) => put!(self.out, format.immediate_prefix, value),
            Operand::Block(block) => self.local(".LBB", block.index()).show(self.out),
            Operand::Address { modifier, offset, label } => {
                let (prefix, suffix) = format.modifier_affixes[modifier.0 as usize];
                put!(self.out, prefix);
                match label {
                    Label::Symbol(symbol) => put!(self.out, Name(self.plan.module, symbol)),
                    Label::External(name) => {
                        let name = Word(self.function.texts[name].as_bytes());
                        self.failed |= !name.is_writable();
                        put!(self.out, name);
                    }
                    Label::Local(label) => self.local(".Ltmp", label.index()).show(self.out),
                    Label::JumpTable(table) => self.local(".LJTI", table.index()).show(self.out),
                    Label::Pool(entry) if self.function.pool[entry].is_empty() => self.failed = true,
                    Label::Pool(entry) => self.local(".LCPI", entry.index()).show(self.out),
                }
                put!(self.out, suffix, Addend(offset.into()));
            }
            _ => self.failed = true,
        }
    }

    fn condition(&self) -> Option<u8> {
        self.condition.map(Condition::code)
    }

    fn features(&self) -> Features {
        self.function.features
    }

    fn number(&self, operand: &Operand) -> u16 {
        operand.as_phys().map_or(0, |reg| self.function.isa.reg(reg).encoding)
    }
}

impl Sink for FunctionText<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.function[block];
        align(self.out, data.align);
        put!(self.out, data.address.map(|symbol| (Name(self.plan.module, symbol), ":\n")));
        (self.local(".LBB", block.index()), ":\n").show(self.out);
    }

    #[inline]
    fn inst(&mut self, inst: Inst) -> Result<()> {
        let (function, row) = (self.function, self.function.row(inst));
        function.defined_label(inst).map(|label| (self.local(".Ltmp", label.index()), ":\n")).show(self.out);
        self.out.push(b'\t');
        self.condition = function[inst].condition;
        match function.operands(inst) {
            [_, Operand::Address { label: Label::External(text), .. }, ..] if row.is(Traits::TEXT) => {
                put!(self.out, function.texts[*text])
            }
            operands => (row.print)(operands, self),
        }
        self.out.push(b'\n');
        if row.table_entry > 0 {
            let start = self.local(".LJTI", function[inst].block().index());
            put!(self.out, start, ":\n");
            for target in function.table_targets(inst) {
                let target = self.local(".LBB", target.index());
                put!(
                    self.out,
                    if row.table_entry == 1 { "\t.byte\t(" } else { "\t.short\t(" },
                    target,
                    "-",
                    start,
                    ")/2\n"
                );
            }
            align(self.out, Align::of(2));
        }
        if self.failed { cannot_emit(self.plan, self.function, inst) } else { Ok(()) }
    }

    fn line(&mut self, Line { file, line, column }: Line) {
        put!(self.out, "\t.loc\t", file, " ", line, " ", column, "\n");
    }

    fn mark(&mut self) -> u32 {
        self.marks += 1;
        put!(self.out, ".Ld", self.function.symbol.index(), "_", self.marks, ":\n");
        self.marks
    }

    fn unwind(&mut self, change: CallFrameInstruction) {
        match change {
            CallFrameInstruction::Cfa(reg, offset) => put!(self.out, "\t.cfi_def_cfa ", reg.0, ", ", offset, "\n"),
            CallFrameInstruction::CfaOffset(offset) => put!(self.out, "\t.cfi_def_cfa_offset ", offset, "\n"),
            CallFrameInstruction::Offset(reg, offset) => put!(self.out, "\t.cfi_offset ", reg.0, ", ", offset, "\n"),
            CallFrameInstruction::Restore(reg) => put!(self.out, "\t.cfi_restore ", reg.0, "\n"),
            CallFrameInstruction::NegateRaState => put!(self.out, "\t.cfi_negate_ra_state\n"),
            _ => unreachable!("the unwinder makes no other change"),
        }
    }
}

pub(super) fn function<'a>(
    plan: &'a Plan<'a>,
    function: &'a Function,
    number: usize,
    out: &'a mut Vec<u8>,
    walk: impl FnOnce(&mut FunctionText<'a>) -> Result<()>,
) -> Result<()> {
    let (module, symbol, unwinds) = (plan.module, function.symbol, has_frame_table(plan, function.symbol));
    let (format, arm_unwind) = (plan.target.format, Entry::of(plan, function));
    out.reserve(32 * function.inst_count() + 256);
    put!(out, Section::of_code(plan, symbol));
    declare(out, module, symbol);
    align(out, super::code::alignment(plan, function));
    put!(out, format.odd_functions.then_some("\t.thumb_func\n"), Name(module, symbol), ":\n");
    put!(out, arm_unwind.as_ref().map(|_| "\t.fnstart\n"), unwinds.then_some("\t.cfi_startproc\n"));
    super::code::lost_labels(plan, function).for_each(|label| put!(out, Name(module, label), ":\n"));
    let mut text = FunctionText { plan, function, number, out, failed: false, condition: None, marks: 0 };
    walk(&mut text)?;
    match arm_unwind {
        Some(Entry::CannotUnwind) => put!(text.out, "\t.cantunwind\n\t.fnend\n"),
        Some(Entry::Instructions(bytes)) => {
            put!(text.out, (!bytes.is_empty()).then_some("\t.unwind_raw\t0"));
            bytes.iter().for_each(|&byte| put!(text.out, ", ", Hex(byte.into())));
            put!(text.out, "\n\t.fnend\n");
        }
        None => {}
    }
    put!(
        text.out,
        unwinds.then_some("\t.cfi_endproc\n"),
        "\t.size\t",
        Name(module, symbol),
        ", .-",
        Name(module, symbol),
        "\n"
    );

    if !function.pool.is_empty() || !(function.jump_tables.is_empty() || format.tables_in_code) {
        put!(text.out, Section::of_tables(plan, symbol));
    }
    for (entry, bytes) in function.pool.entries() {
        let label = text.local(".LCPI", entry.index());
        align(text.out, Align::of(bytes.len() as u64));
        put!(text.out, label, ":\n\t.ascii\t", Quoted(bytes), "\n");
    }
    for (table, targets) in function.jump_tables.entries().filter(|_| !format.tables_in_code) {
        let label = text.local(".LJTI", table.index());
        put!(text.out, "\t.p2align\t2\n", label, ":\n");
        targets.iter().for_each(|target| {
            ("\t.4byte\t", (text.local(".LBB", target.index()), ("-", (&label, "\n")))).show(text.out)
        });
    }
    Ok(())
}

pub(super) fn module(
    plan: &Plan<'_>,
    functions: &[Vec<u8>],
    origins: &[Option<Origin>],
    kernels: &minillc_targets::Kernels,
) -> Result<Vec<u8>> {
    let module = plan.module;
    for (symbol, data) in module.symbols.entries() {
        let own = (data.linkage != Linkage::Private).then(|| linker_name(module, symbol));
        if !own
            .into_iter()
            .chain(data.section.as_deref())
            .chain(data.comdat.as_deref())
            .all(|name| Word(name).is_writable())
        {
            refuse!(data.loc, "a name with a quote, a backslash or a control character in assembly; use -filetype=obj");
        }
    }
    let mut text = Vec::with_capacity(
        functions.iter().map(Vec::len).sum::<usize>() + 4 * module.bytes.len() + 128 * module.symbols.len(),
    );
    let out = &mut text;
    put!(out, module.source_name.as_ref().map(|name| ("\t.file\t", (Quoted(name), "\n"))));
    put!(out, super::description(plan).map(|description| description.directives), kernels.head, "\t.text\n");
    for (path, number) in plan.source_files.paths.iter().zip(1u32..) {
        let only_for_debugger = number == 1 && plan.target.format.unwind == minillc_targets::UnwindFormat::Arm;
        put!(
            out,
            only_for_debugger.then_some("\t.cfi_sections\t.debug_frame\n"),
            "\t.file\t",
            number,
            " ",
            Quoted(path),
            "\n"
        );
    }
    module.assembly.iter().for_each(|(_, line)| put!(out, line[..], "\n"));
    functions.iter().for_each(|function| out.extend_from_slice(function));

    let (all, mut current) = (sections::data(plan)?, None);
    for datum in &all {
        if current.replace(&datum.section) != Some(&datum.section) {
            put!(out, datum.section);
        }
        datum.symbol.into_iter().for_each(|symbol| declare(out, module, symbol));
        align(out, datum.align);
        put!(out, datum.symbol.map(|symbol| (Name(module, symbol), ":\n")));
        for &chunk in &*datum.chunks {
            match chunk {
                Chunk::Bytes(bytes) if datum.section.contents.has_bytes() => {
                    put!(out, "\t.ascii\t", Quoted(bytes.of(&module.bytes)), "\n")
                }
                Chunk::Bytes(_) | Chunk::Zeros(_) => put!(out, "\t.zero\t", sections::chunk_length(chunk), "\n"),
                Chunk::Address { bytes, symbol, minus, addend } => {
                    put!(
                        out,
                        "\t.",
                        bytes,
                        "byte\t",
                        Name(module, symbol),
                        minus.map(|minus| ("-", Name(module, minus))),
                        Addend(addend),
                        "\n"
                    );
                }
            }
        }
        put!(
            out,
            datum
                .symbol
                .map(|symbol| ("\t.size\t", (Name(module, symbol), (", ", (module.symbols[symbol].size, "\n")))))
        );
    }
    for (symbol, data) in module.symbols.entries().filter(|(_, data)| !is_for_compiler(data)) {
        let name = Name(module, symbol);
        match data.definition {
            Definition::Elsewhere => declare(out, module, symbol),
            Definition::Variable { .. } if data.linkage == Linkage::Common => {
                declare(out, module, symbol);
                put!(out, "\t.comm\t", name, ",", data.size.max(1), ",", data.align.bytes(), "\n");
            }
            Definition::Alias { target, offset } => {
                declare(out, module, symbol);
                put!(out, "\t.set\t", name, ", ", Name(module, target), Addend(offset), "\n");
                put!(out, (!data.is_function).then_some(("\t.size\t", (name, (", ", (data.size, "\n"))))));
            }
            _ => {}
        }
    }
    debug_sections(plan, origins, out)?;
    put!(out, kernels.tail, Section::plain(".note.GNU-stack", Contents::Marker));
    Ok(text)
}

/// The assembler makes the line table, from the `.loc` directives.
fn debug_sections(plan: &Plan<'_>, origins: &[Option<Origin>], out: &mut Vec<u8>) -> Result<()> {
    let described: Vec<_> = origins.iter().flatten().map(|origin| (origin, &[][..])).collect();
    for (name, mut section) in super::dwarf::sections(plan, &described)? {
        put!(out, Section::plain(name, Contents::Marker), ".L", name, ":\n");
        if name == gimli::SectionId::DebugLine.name() {
            continue;
        }
        let (bytes, mut done) = (section.0.slice(), 0);
        section.1.sort_by_key(|relocation| relocation.offset);
        for relocation in &section.1 {
            put!(out, "\t.ascii\t", Quoted(&bytes[done..relocation.offset]), "\n\t.", relocation.size, "byte\t");
            match relocation.target {
                RelocationTarget::Symbol(function) => put!(out, ".Ld", function, "_", relocation.addend, "\n"),
                RelocationTarget::Section(other) => put!(out, ".L", other.name(), Addend(relocation.addend), "\n"),
            }
            done = relocation.offset + usize::from(relocation.size);
        }
        put!(out, "\t.ascii\t", Quoted(&bytes[done..]), "\n");
    }
    Ok(())
}
