//! Putting a module's code and data into sections, and resolving what can be resolved before linking.

use gimli::write::{Address, CommonInformationEntry, DebugFrame, EhFrame, FrameDescriptionEntry, FrameTable};
use gimli::write::{CallFrameInstruction, RelocationTarget};
use minillc_ir::llvm::{Chunk, Definition, Linkage, Symbol};
use minillc_ir::{Align, HashMap, Id, IdVec, Loc, Result, fail, id, refuse};

use minillc_targets::{Description, Kernels, UnwindFormat};

use super::code::{Code, Referent};
use super::dwarf::Written;
use super::ehabi::Entry;
use super::lines::Origin;
use super::sections::{self, Contents, Datum, Section};
use crate::manager::Plan;

/// The most bytes that a section with contents may have.
const MAX_SECTION: u64 = 1 << 31;

id! {
    pub struct SectionId;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Symbol(Symbol),
    /// An index into [`Object::externals`].
    External(u32),
    Section(SectionId),
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub target: Target,
    pub addend: i64,
}

pub struct SectionData<'a> {
    pub section: Section<'a>,
    pub align: Align,
    pub size: u64,
    /// Empty for a section of zeros.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Where its code turns to data, and where back to code, by turns.
    pub turns: Vec<u64>,
    /// The code that an unwind index is about.
    pub link: Option<SectionId>,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
}

pub struct Object<'a> {
    pub plan: &'a Plan<'a>,
    pub sections: IdVec<SectionId, SectionData<'a>>,
    pub places: IdVec<Symbol, Option<Place>>,
    /// The run-time library's symbols that the module does not declare.
    pub externals: Vec<String>,
    /// Each kernel, with the place of its descriptor.
    pub descriptors: Vec<(Symbol, Place)>,
    by_name: HashMap<Section<'a>, SectionId>,
}

/// `symbol - minus + addend`, in `bytes` bytes at a place.
struct DataAddress {
    loc: Loc,
    at: Place,
    symbol: Symbol,
    minus: Option<Symbol>,
    addend: i64,
}

pub(super) fn module<'a>(
    plan: &'a Plan<'a>,
    mut functions: Vec<Code>,
    origins: &[Option<Origin>],
    kernels: &Kernels,
) -> Result<Vec<u8>> {
    let module = plan.module;
    if let Some((loc, _)) = module.assembly.iter().find(|(_, text)| !text.trim_ascii().is_empty()) {
        refuse!(*loc, "module-level assembly in an object; use -filetype=asm");
    }
    let mut object = Object {
        plan,
        sections: IdVec::default(),
        places: IdVec::default(),
        externals: Vec::new(),
        descriptors: Vec::new(),
        by_name: HashMap::default(),
    };
    object.places.reset(module.symbols.len(), None);
    let text = object.section(Section::plain(".text", Contents::Code));
    object.sections[text].bytes.reserve(functions.iter().map(|code| code.bytes.len()).sum());
    object.sections[text].relocations.reserve(functions.iter().map(|code| code.references.len()).sum());

    let mut frames = Frames::default();
    for code in &mut functions {
        let place = object.add_function(code);
        code.arm_unwind.iter().for_each(|entry| object.add_arm_unwind(place, entry));
        if let Some(changes) = code.unwind.take() {
            frames.add(plan, code.symbol, place.size, changes);
        }
    }
    let mut addresses = Vec::new();
    for datum in sections::data(plan)? {
        object.add_datum(datum, &mut addresses)?;
    }
    for (symbol, data) in module.symbols.entries() {
        if let Definition::Alias { target, offset } = data.definition {
            let Some(place) = object.places[target] else {
                fail!(data.loc, "an alias must lead to something in a section")
            };
            let size = if data.is_function { place.size } else { data.size };
            object.places[symbol] = Some(Place { offset: place.offset.wrapping_add_signed(offset), size, ..place });
        }
    }
    addresses.iter().try_for_each(|address| object.resolve(address))?;
    frames.write(&mut object);
    let described =
        origins.iter().zip(&functions).filter_map(|(origin, code)| Some((origin.as_ref()?, &code.lines[..])));
    for (name, section) in super::dwarf::sections(plan, &described.collect::<Vec<_>>())? {
        object.add_dwarf(Section::plain(name, Contents::Marker), Align::BYTE, section);
    }
    object.add_kernels(kernels);
    if let Some(Description { section, elf_type, is_loaded, align, bytes, .. }) = super::description(plan) {
        object.append(Section::plain(section, Contents::Other { elf_type, is_loaded }), align, &bytes);
    }
    object.section(Section::plain(".note.GNU-stack", Contents::Marker));
    Ok(super::elf::write(&object))
}

impl<'a> Object<'a> {
    fn section(&mut self, section: Section<'a>) -> SectionId {
        *self.by_name.entry(section).or_insert_with_key(|section| {
            self.sections.push(SectionData {
                section: section.clone(),
                align: Align::BYTE,
                size: 0,
                bytes: Vec::new(),
                relocations: Vec::new(),
                turns: Vec::new(),
                link: None,
            })
        })
    }

    fn append(&mut self, section: Section<'a>, align: Align, bytes: &[u8]) -> Place {
        let section = self.section(section);
        let data = &mut self.sections[section];
        let offset = align.round_up(data.size);
        if data.section.contents.has_bytes() {
            let filler = if data.section.contents == Contents::Code { self.plan.target.format.nop } else { &[0] };
            data.bytes.extend((data.size..offset).map(|at| filler[at as usize % filler.len()]));
            data.bytes.extend_from_slice(bytes);
        }
        (data.align, data.size) = (data.align.max(align), offset + bytes.len() as u64);
        Place { section, offset, size: bytes.len() as u64 }
    }

    fn add_function(&mut self, code: &Code) -> Place {
        let place = self.append(Section::of_code(self.plan, code.symbol), code.align, &code.bytes);
        self.places[code.symbol] = Some(place);
        let turns = &mut self.sections[place.section].turns;
        turns.extend((turns.len() % 2 == 1).then_some(place.offset));
        turns.extend(code.turns.iter().map(|&offset| place.offset + u64::from(offset)));
        for &(label, offset) in &code.labels {
            self.places[label] = Some(Place { offset: place.offset + u64::from(offset), size: 0, ..place });
        }
        let tables = if code.tables.is_empty() {
            place
        } else {
            self.append(Section::of_tables(self.plan, code.symbol), code.tables_align, &code.tables)
        };
        for &(offset, target) in &code.entries {
            let (offset, addend) = (tables.offset + u64::from(offset), (place.offset + u64::from(target)) as i64);
            let relocation =
                Relocation { offset, kind: self.relative_word(), target: Target::Section(place.section), addend };
            self.sections[tables.section].relocations.push(relocation);
        }
        for reference in &code.references {
            let (target, start) = match reference.referent {
                Referent::Symbol(symbol) => (Target::Symbol(symbol), 0),
                Referent::External(index) => (self.external(&code.externals[index as usize]), 0),
                Referent::Tables => (Target::Section(tables.section), tables.offset as i64),
            };
            let (offset, addend) = (place.offset + u64::from(reference.offset), start + i64::from(reference.addend));
            self.sections[place.section].relocations.push(Relocation { offset, kind: reference.kind, target, addend });
        }
        place
    }

    fn add_arm_unwind(&mut self, code: Place, entry: &Entry) {
        const R_ARM_NONE: u32 = 0;
        const R_ARM_PREL31: u32 = 42;
        let text = self.sections[code.section].section.clone();
        let suffix = if *text.name == *b".text" { b"" } else { &*text.name };
        let beside =
            |name: &str, contents| Section { name: [name.as_bytes(), suffix].concat().into(), contents, ..text };
        let (words, routine) = entry.words();
        let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let apart =
            (words.len() > 1).then(|| self.append(beside(".ARM.extab", Contents::ReadOnly), Align::of(4), &bytes));
        let second = if apart.is_some() { &[0; 4] } else { &bytes[..] };
        let index = self.append(beside(".ARM.exidx", Contents::UnwindIndex), Align::of(4), &[&[0; 4], second].concat());
        // The linker has to bring in the routine that reads the entry.
        let routine = routine.map(|number| self.external(&format!("__aeabi_unwind_cpp_pr{number}")));
        let data = &mut self.sections[index.section];
        data.link = Some(code.section);
        data.relocations.extend(routine.map(|target| Relocation {
            offset: index.offset,
            kind: R_ARM_NONE,
            target,
            addend: 0,
        }));
        for (place, offset) in std::iter::once(code).chain(apart).zip([index.offset, index.offset + 4]) {
            data.relocations.push(Relocation {
                offset,
                kind: R_ARM_PREL31,
                target: Target::Section(place.section),
                addend: place.offset as i64,
            });
        }
    }

    fn add_kernels(&mut self, kernels: &Kernels) {
        /// Where in a descriptor the distance from it to the code is.
        const DISTANCE: u64 = 16;
        for &(kernel, ref bytes) in &kernels.descriptors {
            let place = self.append(Section::plain(".rodata", Contents::ReadOnly), Align::of(64), bytes);
            self.sections[place.section].relocations.push(Relocation {
                offset: place.offset + DISTANCE,
                kind: (self.plan.target.format.data_relocation)(8, true).expect("a GPU has 64-bit distances"),
                target: Target::Symbol(kernel),
                addend: DISTANCE as i64,
            });
            self.descriptors.push((kernel, place));
        }
        self.descriptors.sort_by_key(|descriptor| descriptor.0);
        for (name, contents, bytes) in
            [(".text", Contents::Code, &kernels.code_end), (".note", Contents::Note, &kernels.note)]
        {
            if !bytes.is_empty() {
                self.append(Section::plain(name, contents), Align::of(4), bytes);
            }
        }
    }

    fn add_dwarf(&mut self, section: Section<'a>, align: Align, Written(bytes, relocations): Written) {
        let place = self.append(section, align, bytes.slice());
        for relocation in relocations {
            let (section, start) = match relocation.target {
                RelocationTarget::Symbol(function) => {
                    self.places[Symbol::new(function)].map(|code| (code.section, code.offset)).expect("code")
                }
                RelocationTarget::Section(other) => (self.section(Section::plain(other.name(), Contents::Marker)), 0),
            };
            let kind = (self.plan.target.format.data_relocation)(relocation.size, relocation.eh_pe.is_some());
            self.sections[place.section].relocations.push(Relocation {
                offset: place.offset + relocation.offset as u64,
                kind: kind.expect("every target relocates words and pointers"),
                target: Target::Section(section),
                addend: relocation.addend + start as i64,
            });
        }
    }

    fn relative_word(&self) -> u32 {
        (self.plan.target.format.data_relocation)(4, true).expect("every target has a relative word")
    }

    fn external(&mut self, name: &str) -> Target {
        let known = self.externals.iter().position(|known| known == name).map(|index| Target::External(index as u32));
        // A private symbol's name means nothing to the linker.
        let is_public = |&symbol: &Symbol| self.plan.module.symbols[symbol].linkage != Linkage::Private;
        let declared = || self.plan.module.symbol_spelled(name).filter(is_public).map(Target::Symbol);
        known.or_else(declared).unwrap_or_else(|| {
            self.externals.push(name.to_owned());
            Target::External(self.externals.len() as u32 - 1)
        })
    }

    fn add_datum(&mut self, datum: Datum<'a>, addresses: &mut Vec<DataAddress>) -> Result<()> {
        let (module, has_bytes) = (self.plan.module, datum.section.contents.has_bytes());
        let length: u64 = datum.chunks.iter().map(|&chunk| sections::chunk_length(chunk)).sum();
        let section = self.section(datum.section.clone());
        if has_bytes && datum.align.round_up(self.sections[section].size) + length > MAX_SECTION {
            fail!(datum.loc, "this makes its section larger than the limit of {MAX_SECTION} bytes");
        }
        if has_bytes && self.sections[section].bytes.try_reserve((length + datum.align.bytes()) as usize).is_err() {
            fail!(datum.loc, "there is not enough memory for this");
        }
        let place = self.append(datum.section, datum.align, &[]);
        if let Some(symbol) = datum.symbol {
            self.places[symbol] = Some(Place { size: module.symbols[symbol].size, ..place });
        }
        let data = &mut self.sections[section];
        data.size = data.size.saturating_add(length);
        data.turns.extend(
            (data.section.contents == Contents::Code && data.turns.len().is_multiple_of(2)).then_some(place.offset),
        );
        for &chunk in datum.chunks.iter().filter(|_| has_bytes) {
            let at = Place { section, offset: data.bytes.len() as u64, size: sections::chunk_length(chunk) };
            match chunk {
                Chunk::Bytes(bytes) => data.bytes.extend_from_slice(bytes.of(&module.bytes)),
                Chunk::Address { symbol, minus, addend, .. } => {
                    addresses.push(DataAddress { loc: datum.loc, at, symbol, minus, addend })
                }
                Chunk::Zeros(_) => {}
            }
            data.bytes.resize((at.offset + at.size) as usize, 0);
        }
        Ok(())
    }

    /// A symbol's place, as its address tells it. That of Thumb code is odd.
    pub fn address(&self, symbol: Symbol) -> Option<Place> {
        let is_odd = self.plan.module.symbols[symbol].is_function && self.plan.target.format.odd_functions;
        self.places[symbol].map(|place| Place { offset: place.offset | u64::from(is_odd), ..place })
    }

    /// A difference is a number if both symbols are in one section, and relative if the second is in this one.
    fn resolve(&mut self, &DataAddress { loc, at, symbol, minus, mut addend }: &DataAddress) -> Result<()> {
        let (from, to) = (minus.map(|minus| self.address(minus)), self.address(symbol));
        let data = &mut self.sections[at.section];
        match (from, to) {
            (None, _) => {}
            (Some(Some(minus)), Some(plus)) if plus.section == minus.section => {
                let value = plus.offset.wrapping_sub(minus.offset).wrapping_add_signed(addend).to_le_bytes();
                data.bytes[at.offset as usize..][..at.size as usize].copy_from_slice(&value[..at.size as usize]);
                return Ok(());
            }
            (Some(Some(minus)), _) if minus.section == at.section => {
                addend = addend.wrapping_add(at.offset.wrapping_sub(minus.offset) as i64)
            }
            _ => refuse!(loc, "the distance between two symbols of other sections"),
        }
        let Some(kind) = (self.plan.target.format.data_relocation)(at.size as u8, minus.is_some()) else {
            refuse!(loc, "an address of {} bytes", at.size);
        };
        data.relocations.push(Relocation { offset: at.offset, kind, target: Target::Symbol(symbol), addend });
        Ok(())
    }
}

/// The `.eh_frame` section, or `.debug_frame` where that is not how programs unwind.
#[derive(Default)]
struct Frames {
    table: FrameTable,
    common: Option<gimli::write::CieId>,
}

impl Frames {
    fn add(&mut self, plan: &Plan<'_>, function: Symbol, size: u64, changes: Vec<(u32, CallFrameInstruction)>) {
        let common = *self.common.get_or_insert_with(|| {
            let (isa, format) = (plan.target.isa, plan.target.format);
            let number = |reg| gimli::Register(isa.reg(reg).dwarf);
            let encoding = gimli::Encoding {
                format: gimli::Format::Dwarf32,
                version: 1,
                address_size: (isa.pointer_bits / 8) as u8,
            };
            let mut common =
                CommonInformationEntry::new(encoding, format.nop.len() as u8, -4, number(isa.return_address));
            if format.unwind == UnwindFormat::Dwarf {
                common.fde_address_encoding = gimli::DW_EH_PE_pcrel | gimli::DW_EH_PE_sdata4;
            }
            common.add_instruction(CallFrameInstruction::Cfa(number(isa.stack_pointer), 0));
            self.table.add_cie(common)
        });
        let mut entry =
            FrameDescriptionEntry::new(Address::Symbol { symbol: function.index(), addend: 0 }, size as u32);
        changes.into_iter().for_each(|(offset, change)| entry.add_instruction(offset, change));
        self.table.add_fde(common, entry);
    }

    fn write(self, object: &mut Object<'_>) {
        if self.common.is_none() {
            return;
        }
        const FACTORS: &str = "offsets are multiples of their factors";
        if object.plan.target.format.unwind == UnwindFormat::Dwarf {
            let mut section = EhFrame(Written::default());
            self.table.write_eh_frame(&mut section).expect(FACTORS);
            object.add_dwarf(Section::plain(".eh_frame", Contents::ReadOnly), Align::of(8), section.0);
        } else {
            let mut section = DebugFrame(Written::default());
            self.table.write_debug_frame(&mut section).expect(FACTORS);
            object.add_dwarf(Section::plain(".debug_frame", Contents::Marker), Align::of(4), section.0);
        }
    }
}
