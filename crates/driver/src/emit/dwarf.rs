//! The DWARF sections that describe a module's functions. Both formats have one unit of version 4.

use gimli::write::{
    Address, AttributeValue as Value, DwarfUnit, EndianVec, LineProgram, LineString, Range, RangeList, RelocateWriter,
    Relocation, Sections, UnitEntryId,
};
use minillc_ir::llvm::{DebugNode, Node};
use minillc_ir::{HashMap, Result};

use super::Format;
use super::lines::{Line, Origin};
use crate::manager::Plan;

/// A section's bytes, and its relocations.
#[derive(Clone)]
pub struct Written(pub EndianVec<gimli::LittleEndian>, pub Vec<Relocation>);

impl Default for Written {
    fn default() -> Self {
        Self(EndianVec::new(gimli::LittleEndian), Vec::new())
    }
}

impl RelocateWriter for Written {
    type Writer = EndianVec<gimli::LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

/// A name as DWARF can hold it: not empty, and with no null byte.
pub fn string(name: &[u8]) -> Vec<u8> {
    Some(name.split(|&byte| byte == 0).next().unwrap_or(name)).filter(|name| !name.is_empty()).unwrap_or(b"?").to_vec()
}

/// A function, and in an object the offset at which each of its lines starts.
pub type Described<'a> = (&'a Origin, &'a [(u32, Line)]);

/// In a relocation, a function's index among the symbols stands for its code, and the addend is a mark in that.
pub fn sections(plan: &Plan<'_>, functions: &[Described<'_>]) -> Result<Vec<(&'static str, Written)>> {
    let Some((first, _)) = functions.first() else { return Ok(Vec::new()) };
    let (module, address_size) = (plan.module, (plan.target.isa.pointer_bits / 8) as u8);
    let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: 4, address_size };
    let node = |node: Option<Node>, origin: &Origin| {
        node.map_or(Ok(DebugNode::default()), |node| module.debug_node(node, module.symbols[origin.function].loc))
    };
    let own = node(node(Some(first.spans[0].subprogram), first)?.unit, first)?;
    let (main, text) = (node(own.file, first)?, |name: &[u8]| LineString::String(string(name)));
    let mut lines =
        LineProgram::new(encoding, gimli::LineEncoding::default(), text(&main.directory), None, text(&main.name), None);
    let files: Vec<_> = plan
        .source_files
        .paths
        .iter()
        .map(|path| lines.add_file(text(path), lines.default_directory(), None))
        .collect();
    let file = |number: u32| files[number as usize - 1];

    let (mut dwarf, mut ranges, mut inlined) = (DwarfUnit::new(encoding), Vec::new(), HashMap::default());
    let (root, unit) = (dwarf.unit.root(), &mut dwarf.unit);
    for &(origin, rows) in functions {
        let address =
            |mark: u32| Address::Symbol { symbol: minillc_ir::Id::index(origin.function), addend: mark.into() };
        let describe = |unit: &mut gimli::write::Unit, subprogram: Node| -> Result<UnitEntryId> {
            let (data, id) = (node(Some(subprogram), origin)?, unit.add(root, gimli::DW_TAG_subprogram));
            let entry = unit.get_mut(id);
            entry.set(gimli::DW_AT_name, Value::String(string(&data.name)));
            if !data.linkage_name.is_empty() {
                entry.set(gimli::DW_AT_linkage_name, Value::String(string(&data.linkage_name)));
            }
            entry.set(gimli::DW_AT_decl_file, Value::FileIndex(Some(file(plan.source_files.number(data.file)))));
            entry.set(gimli::DW_AT_decl_line, Value::Udata(data.line.into()));
            Ok(id)
        };
        let mut entries = Vec::with_capacity(origin.spans.len());
        for span in &origin.spans {
            let id = match span.call {
                None => describe(unit, span.subprogram)?,
                Some((outer, line)) => {
                    let callee =
                        inlined.get(&span.subprogram).copied().map_or_else(|| describe(unit, span.subprogram), Ok)?;
                    if inlined.insert(span.subprogram, callee).is_none() {
                        unit.get_mut(callee).set(gimli::DW_AT_inline, Value::Inline(gimli::DW_INL_inlined));
                    }
                    let id = unit.add(entries[outer], gimli::DW_TAG_inlined_subroutine);
                    let entry = unit.get_mut(id);
                    entry.set(gimli::DW_AT_abstract_origin, Value::UnitRef(callee));
                    entry.set(gimli::DW_AT_call_file, Value::FileIndex(Some(file(line.file))));
                    entry.set(gimli::DW_AT_call_line, Value::Udata(line.line.into()));
                    id
                }
            };
            let end = match plan.format {
                Format::Object => Value::Udata((span.end - span.start).into()),
                _ => Value::Address(address(span.end)),
            };
            unit.get_mut(id).set(gimli::DW_AT_low_pc, Value::Address(address(span.start)));
            unit.get_mut(id).set(gimli::DW_AT_high_pc, end);
            entries.push(id);
        }
        let (start, end) = (origin.spans[0].start, origin.spans[0].end);
        ranges.extend((start != end).then(|| Range::StartEnd { begin: address(start), end: address(end) }));
        if !rows.is_empty() {
            lines.begin_sequence(Some(address(start)));
            for &(offset, line) in rows {
                let row = lines.row();
                (row.address_offset, row.file, row.line, row.column) =
                    (offset.into(), file(line.file), line.line.into(), line.column.into());
                lines.generate_row();
            }
            lines.end_sequence(end.into());
        }
    }

    let ranges = unit.ranges.add(RangeList(ranges));
    let language = (1..0x30).map(gimli::DwLang).find(|it| it.static_string().map(str::as_bytes) == Some(own.language));
    let entry = unit.get_mut(root);
    entry.set(gimli::DW_AT_producer, Value::String(string(&own.name)));
    entry.set(gimli::DW_AT_language, Value::Language(language.unwrap_or(gimli::DW_LANG_C11)));
    entry.set(gimli::DW_AT_name, Value::String(string(&main.name)));
    entry.set(gimli::DW_AT_comp_dir, Value::String(string(&main.directory)));
    entry.set(gimli::DW_AT_low_pc, Value::Address(Address::Constant(0)));
    entry.set(gimli::DW_AT_ranges, Value::RangeListRef(ranges));
    unit.line_program = lines;
    let (mut sections, mut written) = (Sections::new(Written::default()), Vec::new());
    dwarf.write(&mut sections).expect("every reference is to an entry of the unit");
    let Ok(()) = sections.for_each_mut(|id, section| {
        written.extend((!section.0.slice().is_empty()).then(|| (id.name(), std::mem::take(section))));
        Ok::<_, std::convert::Infallible>(())
    });
    Ok(written)
}
