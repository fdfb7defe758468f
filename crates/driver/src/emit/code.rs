//! A function as machine code, with its tables and what the linker has to fill in.

use gimli::write::CallFrameInstruction;
use minillc_ir::isa::{Fields, OperandKind, Traits};
use minillc_ir::llvm::Symbol;
use minillc_ir::mir::{Function, Inst, Label, Operand};
use minillc_ir::{Align, Block, Id, Result, refuse};
use minillc_passes::CodeLayout;

use super::ehabi::Entry;
use super::lines::Line;
use super::{Sink, cannot_emit, has_frame_table};
use crate::manager::Plan;

#[derive(Clone, Copy)]
pub enum Referent {
    Symbol(Symbol),
    /// An index into [`Code::externals`].
    External(u32),
    /// The start of the function's tables.
    Tables,
}

#[derive(Clone, Copy)]
pub struct Reference {
    pub offset: u32,
    pub kind: u32,
    pub referent: Referent,
    pub addend: i32,
}

pub struct Code {
    pub symbol: Symbol,
    pub align: Align,
    pub bytes: Vec<u8>,
    pub references: Vec<Reference>,
    pub externals: Vec<String>,
    /// Where the blocks whose addresses are taken start.
    pub labels: Vec<(Symbol, u32)>,
    /// The constants, and then the jump tables.
    pub tables: Vec<u8>,
    pub tables_align: Align,
    /// For each entry of a jump table: where it is, and the offset in the code whose distance from it is wanted.
    pub entries: Vec<(u32, u32)>,
    /// Where code turns to data, and where back to code, by turns.
    pub turns: Vec<u32>,
    pub unwind: Option<Vec<(u32, CallFrameInstruction)>>,
    pub arm_unwind: Option<Entry>,
    pub lines: Vec<(u32, Line)>,
}

pub(super) fn alignment(plan: &Plan<'_>, function: &Function) -> Align {
    let least = plan.module.symbols[function.symbol].align.max(Align::of(plan.target.format.nop.len() as u64));
    function.layout.iter().map(|&block| function[block].align).fold(least, Align::max)
}

/// The labels of blocks that can never run and were deleted. Data may still mention them.
pub(super) fn lost_labels(plan: &Plan<'_>, function: &Function) -> impl Iterator<Item = Symbol> {
    let all = &plan.module.symbols[function.symbol].blocks;
    let mut kept: Vec<_> =
        function.layout.iter().take_while(|_| !all.is_empty()).filter_map(|&block| function[block].address).collect();
    kept.sort_unstable();
    all.iter().copied().filter(move |label| kept.binary_search(label).is_err())
}

pub struct Encoder<'a> {
    plan: &'a Plan<'a>,
    function: &'a Function,
    layout: &'a CodeLayout,
    /// Where in the tables each constant, and then each jump table, starts.
    table_starts: Vec<u32>,
    code: Code,
}

impl Encoder<'_> {
    #[inline]
    fn encode(&mut self, inst: Inst) -> Option<()> {
        let (function, here) = (self.function, self.code.bytes.len() as i64);
        let (row, operands) = (function.row(inst), function.operands(inst));
        let mut fields = Fields { operands, values: [0; 8], offset: here, features: function.features };
        for ((value, operand), kind) in fields.values.iter_mut().zip(operands).zip(row.operands) {
            *value = match (*operand, *kind) {
                (Operand::Reg(operand), _) => function.isa.reg(operand.reg.phys()?).encoding.into(),
                (Operand::Imm(value), _) => value,
                (_, OperandKind::Target { min, max }) if let Some(place) = self.layout.place_of(operand) => {
                    Some(i64::from(place) - here).filter(|distance| (min.into()..=max.into()).contains(distance))?
                }
                (Operand::Address { label: Label::Local(_) | Label::JumpTable(_), .. }, OperandKind::Any) => 0,
                _ if row.table_entry > 0 => 0,
                _ => self.refer(inst, *operand)?,
            };
        }
        self.turn(row.is(Traits::DATA));
        let (bits, size) = function.isa.encode(row, &mut fields);
        self.code.bytes.extend_from_slice(&bits.to_le_bytes());
        self.code.bytes.truncate(here as usize + size);
        if row.table_entry > 0 { self.table(inst) } else { Some(()) }
    }

    /// Notes where code turns to data, or back.
    #[inline]
    fn turn(&mut self, is_data: bool) {
        if is_data != (self.code.turns.len() % 2 == 1) {
            self.code.turns.push(self.code.bytes.len() as u32);
        }
    }

    fn table(&mut self, branch: Inst) -> Option<()> {
        let (start, bytes) = (self.code.bytes.len() as u32, self.function.row(branch).table_entry);
        self.turn(true);
        for &target in self.function.table_targets(branch) {
            let entry =
                Some(self.layout.starts[target].checked_sub(start)? / 2).filter(|entry| entry >> (8 * bytes) == 0)?;
            self.code.bytes.extend_from_slice(&entry.to_le_bytes()[..bytes.into()]);
        }
        self.code.bytes.resize(self.code.bytes.len().next_multiple_of(2), 0);
        Some(())
    }

    /// Leaves an address to the linker. Returns what the instruction is to hold of it.
    fn refer(&mut self, inst: Inst, operand: Operand) -> Option<i64> {
        let format = self.plan.target.format;
        let Operand::Address { modifier, offset, label } = operand else { return None };
        // The address in a source is the literal after the instruction.
        let row = self.function.row(inst);
        let (fixup, skipped) =
            if row.is(Traits::SOURCES) { (minillc_ir::isa::Fixup(0), row.size) } else { (row.fixup?, 0) };
        let kind = (format.relocation)(fixup, modifier)?;
        let (referent, start) = match label {
            Label::Symbol(symbol) => (Referent::Symbol(symbol), 0),
            Label::External(name) => (Referent::External(name.index() as u32), 0),
            Label::Pool(entry) if self.function.pool[entry].is_empty() => return None,
            Label::Pool(entry) => (Referent::Tables, self.table_starts[entry.index()]),
            Label::JumpTable(table) => {
                (Referent::Tables, *self.table_starts.get(self.function.pool.len() + table.index())?)
            }
            Label::Local(_) => return None,
        };
        let held = if format.addends_in_place { offset } else { 0 };
        self.code.references.push(Reference {
            offset: self.code.bytes.len() as u32 + u32::from(skipped),
            kind,
            referent,
            addend: (offset - held).checked_add(start as i32)?,
        });
        Some(held.into())
    }
}

impl Sink for Encoder<'_> {
    #[inline]
    fn block(&mut self, block: Block) {
        while self.code.bytes.len() < self.layout.starts[block] as usize {
            self.code.bytes.extend_from_slice(self.plan.target.format.nop);
        }
        self.code.labels.extend(self.function[block].address.map(|symbol| (symbol, self.layout.starts[block])));
    }

    #[inline]
    fn inst(&mut self, inst: Inst) -> Result<()> {
        if self.function.is(inst, Traits::TEXT) {
            refuse!(self.function[inst].loc, "inline assembly in an object; use -filetype=asm");
        }
        self.encode(inst).map_or_else(|| cannot_emit(self.plan, self.function, inst), Ok)
    }

    fn line(&mut self, line: Line) {
        self.code.lines.push((self.code.bytes.len() as u32, line));
    }

    fn mark(&mut self) -> u32 {
        self.code.bytes.len() as u32
    }

    fn unwind(&mut self, change: CallFrameInstruction) {
        if let Some(changes) = &mut self.code.unwind {
            changes.push((self.code.bytes.len() as u32, change));
        }
    }
}

pub(super) fn function<'a>(
    plan: &'a Plan<'a>,
    function: &'a Function,
    layout: &'a CodeLayout,
    walk: impl FnOnce(&mut Encoder<'a>) -> Result<()>,
) -> Result<Code> {
    let mut code = Code {
        symbol: function.symbol,
        align: alignment(plan, function),
        bytes: Vec::with_capacity(layout.size as usize + 16),
        references: Vec::with_capacity(function.inst_count() / 8),
        externals: function.texts.to_vec(),
        labels: lost_labels(plan, function).map(|label| (label, 0)).collect(),
        tables: Vec::new(),
        tables_align: Align::BYTE,
        entries: Vec::new(),
        turns: Vec::new(),
        unwind: has_frame_table(plan, function.symbol).then(Vec::new),
        arm_unwind: Entry::of(plan, function),
        lines: Vec::new(),
    };
    let mut table_starts = Vec::new();
    let mut reserve = |code: &mut Code, bytes: usize, align: Align| {
        let start = align.round_up(code.tables.len() as u64) as usize;
        code.tables.resize(start + bytes, 0);
        code.tables_align = code.tables_align.max(align);
        table_starts.push(start as u32);
        start
    };
    for bytes in function.pool.iter() {
        let start = reserve(&mut code, bytes.len(), Align::of(bytes.len() as u64));
        code.tables[start..].copy_from_slice(bytes);
    }
    for targets in function.jump_tables.iter().filter(|_| !plan.target.format.tables_in_code) {
        // An entry is the target's distance from the table, which is its distance from the entry plus the entry's own.
        let start = reserve(&mut code, 4 * targets.len(), Align::of(4)) as u32;
        code.entries.extend(
            targets
                .iter()
                .zip((0..).step_by(4))
                .map(|(&target, offset)| (start + offset, layout.starts[target] + offset)),
        );
    }
    let mut encoder = Encoder { plan, function, layout, table_starts, code };
    walk(&mut encoder)?;
    Ok(encoder.code)
}
