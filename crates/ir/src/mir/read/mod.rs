//! The reader of LLVM's MIR text.
//!
//! A file is a stream of YAML documents: perhaps one that embeds an IR module, then one for each function. Whatever we
//! have no model of, be it a key, an opcode, a register or an operand, goes into [`Kept`](super::Kept) as text and is
//! written back as it came.

mod blocks;
mod header;
mod instructions;
mod operands;
mod yaml;

use std::ops::Range;

use super::{Function, JumpTable, Opcode, PoolEntry, Properties, Slot, VReg, generic};
use crate::isa::{Isa, PhysReg, Traits};
use crate::llvm::{Definition, Module, Name, Outline, Symbol};
use crate::{HashMap, Id, IdVec, Loc, Result, fail};

/// The lines of a stretch of text, without their ends.
fn lines(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let (mut start, end) = (range.start, range.end);
    std::iter::from_fn(move || {
        let length =
            memchr::memchr(b'\n', text.get(start..end).filter(|rest| !rest.is_empty())?).unwrap_or(end - start);
        let line = start..start + text[start..start + length].trim_ascii_end().len();
        start += length + 1;
        Some(line)
    })
}

fn is_blank(line: &[u8]) -> bool {
    matches!(line.trim_ascii_start(), [] | [b'#', ..])
}

/// One function's YAML document.
pub struct Document {
    /// Each top-level key, and the text of its entry.
    entries: Vec<(String, Range<usize>)>,
    pub loc: Loc,
    pub length: u32,
}

impl Document {
    fn new(text: &[u8], range: Range<usize>) -> Result<Option<Self>> {
        let (mut entries, mut margin) = (Vec::<(String, Range<usize>)>::new(), None);
        for line in lines(text, range.clone()).filter(|line| !is_blank(&text[line.clone()])) {
            let content = text[line.clone()].trim_ascii_start();
            let indent = line.len() - content.len();
            match entries.last_mut() {
                Some(entry) if Some(indent) > margin || content.starts_with(b"- ") => entry.1.end = line.end,
                _ => {
                    let loc = Loc((line.start + indent) as u32);
                    let Some(colon) = memchr::memchr(b':', content) else { fail!(loc, "expected a key and a colon") };
                    let key = String::from_utf8_lossy(content[..colon].trim_ascii_end()).into_owned();
                    if entries.len() > 1000 || entries.iter().any(|entry| entry.0 == key) {
                        fail!(loc, "the key `{key}` is given twice, or there are too many keys");
                    }
                    margin = Some(indent);
                    entries.push((key, line));
                }
            }
        }
        Ok(entries.first().map(|first| Loc(first.1.start as u32)).map(|loc| Self {
            entries,
            loc,
            length: range.len() as u32,
        }))
    }

    fn entry(&self, key: &str) -> Option<Range<usize>> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1.clone())
    }
}

pub struct File<'a> {
    text: &'a [u8],
    /// The embedded IR, still indented.
    pub ir: Option<Range<usize>>,
    documents: Vec<Document>,
}

impl<'a> File<'a> {
    /// Cuts `text`, from `start` on, into its documents.
    pub fn split(text: &'a [u8], start: Loc) -> Result<Self> {
        Outline::check_size(text)?;
        if let Some(end) =
            memchr::memchr2(b'\r', b'\n', text).filter(|&end| matches!(text[end..], [b'\r', next, ..] if next != b'\n'))
        {
            fail!(Loc(end as u32), "this line ends in a carriage return alone; save the file with LF or CRLF");
        }
        let mut file = Self { text, ir: None, documents: Vec::new() };
        let is_marker = |line: &Range<usize>| {
            matches!(
                &text[line.clone()],
                b"---" | b"..." | [b'-', b'-', b'-', b' ' | b'\t', ..] | [b'.', b'.', b'.', b' ' | b'\t', ..]
            )
        };
        let (mut begin, mut is_ir) = (start.offset(), false);
        for marker in
            lines(text, start.offset()..text.len()).filter(is_marker).chain(std::iter::once(text.len()..text.len()))
        {
            if !is_ir {
                file.documents.extend(Document::new(text, begin..marker.start)?);
            } else if file.ir.is_some() || !file.documents.is_empty() {
                fail!(Loc(begin as u32), "only the first document can hold IR");
            } else {
                // A comment at the margin is YAML's, and ends the IR.
                let comment = lines(text, begin..marker.start).find(|line| text[line.clone()].starts_with(b"#"));
                file.ir = Some(begin..comment.map_or(marker.start, |comment| comment.start));
            }
            (begin, is_ir) = (
                marker.end,
                text[marker.clone()].get(3..).is_some_and(|rest| rest.trim_ascii_start().starts_with(b"|")),
            );
        }
        Ok(file)
    }

    pub fn outline(&self) -> Result<Outline<'a>> {
        let ir = self.ir.clone().unwrap_or(0..0);
        Outline::new(&self.text[..ir.end], Loc(ir.start as u32))
    }

    /// Pairs each document with its function. A file without IR has its functions declared for it.
    pub fn functions(&self, module: &mut Module<'a>) -> Result<Vec<(Symbol, &Document)>> {
        let mut seen = HashMap::default();
        let functions = self.documents.iter().map(|document| {
            let Some(entry) = document.entry("name") else { fail!(document.loc, "this function has no `name`") };
            let name = yaml::Node::of_entry(self.text, entry)?.text()?.to_owned();
            let number = name.strip_prefix("__unnamed_").and_then(|digits| digits.parse().ok());
            let symbol = match module.symbol_spelled(&name).or_else(|| module.symbol_named(&Name::Number(number?))) {
                Some(symbol) if matches!(module.symbols[symbol].definition, Definition::Function { .. }) => symbol,
                None if self.ir.is_none() && !name.is_empty() && !name.contains('\0') => {
                    module.add_function(name.clone().into_bytes(), document.loc)
                }
                _ => fail!(document.loc, "the IR does not define a function `{name}`"),
            };
            if seen.insert(symbol, ()).is_some() {
                fail!(document.loc, "the function `{name}` is given twice");
            }
            Ok((symbol, document))
        });
        functions.collect()
    }
}

/// Reads functions, one after another.
pub struct MirReader {
    opcodes: HashMap<&'static [u8], Opcode>,
    registers: HashMap<&'static [u8], PhysReg>,
}

/// The reading of one function.
struct Reading<'r, 'a> {
    names: &'r MirReader,
    text: &'a [u8],
    module: &'r Module<'a>,
    function: &'r mut Function,
    /// That of the instruction being read. Some operands are numbers to us only in some instructions.
    opcode: Opcode,
    /// Numbers in the text may not exceed this, so that a huge one costs no memory.
    max_number: u64,
    /// Slots by whether they are fixed and by their number in the file.
    slots: HashMap<(bool, u64), Slot>,
    jump_tables: HashMap<u64, JumpTable>,
    pool: HashMap<u64, PoolEntry>,
    named_vregs: HashMap<&'a [u8], VReg>,
    /// Each block that is mentioned: where it first is, and whether it has been defined.
    blocks: IdVec<crate::Block, Option<(Loc, bool)>>,
}

impl MirReader {
    pub fn new(isa: &'static Isa) -> Self {
        let rows =
            isa.rows.iter().zip(0..isa.rows.len() as u16).filter(|&(_, opcode)| Opcode(opcode) != generic::UNKNOWN);
        Self {
            opcodes: rows.rev().map(|(row, opcode)| (row.name.as_bytes(), Opcode(opcode))).collect(),
            registers: isa.regs.iter().zip(0..).map(|(data, reg)| (data.name.as_bytes(), PhysReg(reg))).collect(),
        }
    }

    /// Fills an empty `function`. Of the `wanted` properties, it gets those that it has in fact, stated or not.
    pub fn read<'a>(
        &self,
        file: &File<'a>,
        document: &Document,
        module: &Module<'a>,
        function: &mut Function,
        wanted: Properties,
    ) -> Result<()> {
        let mut reading = Reading {
            names: self,
            text: file.text,
            module,
            function,
            opcode: generic::UNKNOWN,
            max_number: (1 << 16) + 4 * u64::from(document.length),
            slots: HashMap::default(),
            jump_tables: HashMap::default(),
            pool: HashMap::default(),
            named_vregs: HashMap::default(),
            blocks: IdVec::default(),
        };
        reading.function.properties = Properties::TRANSLATED;
        reading.header(document)?;
        reading.body(document)?;
        infer_properties(function, wanted);
        Ok(())
    }
}

fn infer_properties(function: &mut Function, wanted: Properties) {
    let selection = Properties::LEGALIZED | Properties::BANKS_SELECTED | Properties::SELECTED;
    let mut holding =
        selection | Properties::NO_VREGS | Properties::SSA | Properties::NO_PSEUDOS | Properties::FRAME_LAID_OUT;
    let mut defined = vec![false; function.vregs().len()];
    for inst in function.all_insts() {
        holding.remove(if function.is(inst, Traits::GENERIC) { selection } else { Properties::empty() });
        if function.row(inst).is_early_pseudo() || function[inst].opcode == generic::COPY {
            holding.remove(Properties::NO_PSEUDOS);
        }
        for operand in function.operands(inst) {
            if let super::Operand::Slot(_) = operand {
                holding.remove(Properties::FRAME_LAID_OUT);
            }
            if let Some((operand, reg)) = operand.as_reg().zip(operand.as_vreg()) {
                holding.remove(Properties::NO_VREGS);
                if operand.is_def() && (operand.sub.is_some() || std::mem::replace(&mut defined[reg.index()], true)) {
                    holding.remove(Properties::SSA);
                }
            }
        }
    }
    if function.kept.opaque_value.is_some() {
        holding.remove(Properties::NO_VREGS);
    }
    // Code with virtual registers is taken to be in SSA form if it can be, and code without them to be allocated.
    let stated = function.properties & (Properties::SSA | Properties::NO_VREGS);
    let stage = match wanted & (Properties::SSA | Properties::NO_VREGS) {
        Properties::SSA => Properties::SSA,
        Properties::NO_VREGS => Properties::NO_VREGS,
        _ if !stated.is_empty() => stated,
        _ if holding.contains(Properties::NO_VREGS) => Properties::NO_VREGS,
        _ => Properties::SSA,
    };
    let wanted = if stage == Properties::NO_VREGS { wanted | selection } else { wanted };
    function.properties =
        (function.properties - stated) | holding & (stage | (wanted - Properties::SSA - Properties::NO_VREGS));
}
