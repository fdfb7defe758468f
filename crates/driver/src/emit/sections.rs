//! Which section each symbol goes in, and the variables that a module's output holds. Both formats follow this.

use std::borrow::Cow;

use minillc_ir::llvm::{Chunk, Definition, Linkage, Module, Symbol, SymbolData};
use minillc_ir::pass::RelocationModel;
use minillc_ir::{Align, Loc, Result, refuse};

use crate::manager::Plan;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Contents {
    Code,
    ReadOnly,
    Writable,
    /// Writable, and all zeros, so it takes no room in the file.
    Zeros,
    /// What each thread gets a copy of.
    Thread,
    ThreadZeros,
    Constructors,
    Destructors,
    Note,
    /// Not loaded.
    Marker,
    /// ARM's index of unwind entries.
    UnwindIndex,
    /// A section that only an object spells out.
    Other {
        elf_type: u32,
        is_loaded: bool,
    },
}

impl Contents {
    pub fn has_bytes(self) -> bool {
        !matches!(self, Self::Zeros | Self::ThreadZeros)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Section<'a> {
    pub name: Cow<'a, [u8]>,
    pub contents: Contents,
    /// The comdat group: of the groups with one name, the linker keeps one.
    pub group: Option<&'a [u8]>,
    /// The linker must keep it even if nothing refers to it.
    pub is_retained: bool,
}

impl<'a> Section<'a> {
    pub fn plain(name: &'a str, contents: Contents) -> Self {
        Self { name: Cow::Borrowed(name.as_bytes()), contents, group: None, is_retained: false }
    }

    fn holding(data: &'a SymbolData<'a>, name: Cow<'a, [u8]>, contents: Contents) -> Self {
        Self { name, contents, group: data.comdat.as_deref(), is_retained: data.is_retained }
    }

    /// The section `base`, or if `is_own` or the linker treats the symbol apart, one of that kind for the symbol alone.
    fn for_symbol(base: &'a str, contents: Contents, data: &'a SymbolData<'a>, is_own: bool) -> Self {
        let name = if is_own || data.comdat.is_some() || data.is_retained {
            Cow::Owned([base.as_bytes(), b".", &data.name].concat())
        } else {
            base.as_bytes().into()
        };
        Self::holding(data, name, contents)
    }

    pub fn of_code(plan: &Plan<'a>, function: Symbol) -> Self {
        let data = &plan.module.symbols[function];
        match &data.section {
            Some(name) => Self::holding(data, Cow::Borrowed(name), Contents::Code),
            None => Self::for_symbol(".text", Contents::Code, data, plan.options.function_sections),
        }
    }

    /// Where a function's jump tables and constants go.
    pub fn of_tables(plan: &Plan<'a>, function: Symbol) -> Self {
        Self::for_symbol(".rodata", Contents::ReadOnly, &plan.module.symbols[function], plan.options.function_sections)
    }

    fn of_variable(plan: &Plan<'a>, data: &'a SymbolData<'a>, chunks: &[Chunk], constant: bool) -> Self {
        let is_zero = chunks.iter().all(|chunk| match *chunk {
            Chunk::Bytes(bytes) => bytes.of(&plan.module.bytes).iter().all(|&byte| byte == 0),
            chunk => matches!(chunk, Chunk::Zeros(_)),
        });
        let is_relocated_at_load = plan.code.relocation != RelocationModel::Static
            && chunks.iter().any(|chunk| matches!(chunk, Chunk::Address { minus: None, .. }));
        let (base, contents) = match (constant, is_relocated_at_load) {
            _ if data.thread_local.is_some() && is_zero => (".tbss", Contents::ThreadZeros),
            _ if data.thread_local.is_some() => (".tdata", Contents::Thread),
            (true, false) => (".rodata", Contents::ReadOnly),
            (true, true) => (".data.rel.ro", Contents::Writable),
            (false, _) if is_zero => (".bss", Contents::Zeros),
            (false, _) => (".data", Contents::Writable),
        };
        let Some(name) = &data.section else {
            return Self::for_symbol(base, contents, data, plan.options.data_sections);
        };
        let is = |kind: &str| name.strip_prefix(kind.as_bytes()).is_some_and(|rest| rest.is_empty() || rest[0] == b'.');
        let contents = match contents {
            Contents::ThreadZeros if is(".tbss") => contents,
            Contents::Thread | Contents::ThreadZeros => Contents::Thread,
            _ if is(".text") => Contents::Code,
            _ if is(".init_array") => Contents::Constructors,
            _ if is(".fini_array") => Contents::Destructors,
            _ if is(".note") => Contents::Note,
            _ if is(".bss") && is_zero => Contents::Zeros,
            Contents::ReadOnly if !is(".data") => contents,
            _ => Contents::Writable,
        };
        Self::holding(data, Cow::Borrowed(name), contents)
    }
}

/// Data to write, with the symbol that names it if one does.
pub struct Datum<'a> {
    pub section: Section<'a>,
    pub symbol: Option<Symbol>,
    pub loc: Loc,
    pub align: Align,
    pub chunks: Cow<'a, [Chunk]>,
}

/// All the data of a module, apart from common symbols.
pub fn data<'a>(plan: &Plan<'a>) -> Result<Vec<Datum<'a>>> {
    let (module, mut all) = (plan.module, Vec::new());
    for (symbol, data) in module.symbols.entries() {
        let Definition::Variable { contents, constant } = data.definition else { continue };
        let chunks = contents.of(&module.chunks);
        let is_own = |chunk: &Chunk| matches!(*chunk, Chunk::Address { symbol, .. } if module.symbols[symbol].thread_local.is_some());
        match (&*data.name, data.linkage) {
            (b"llvm.global_ctors" | b"llvm.global_dtors", _) if module.data_layout.is_gpu && !chunks.is_empty() => {
                refuse!(data.loc, "constructors and destructors on a GPU")
            }
            (b"llvm.global_ctors", _) => {
                all.extend(function_list(plan, data, chunks, ".init_array", Contents::Constructors))
            }
            (b"llvm.global_dtors", _) => {
                all.extend(function_list(plan, data, chunks, ".fini_array", Contents::Destructors))
            }
            _ if is_for_compiler(data) => {}
            (_, Linkage::Appending) => refuse!(data.loc, "`appending` linkage, other than for LLVM's own lists"),
            (_, Linkage::Common) => {}
            _ if chunks.iter().any(is_own) => {
                refuse!(data.loc, "the address of a thread-local variable in an initializer")
            }
            _ => {
                // Two variables must not share an address.
                let chunks = if data.size == 0 { Cow::Owned(vec![Chunk::Zeros(1)]) } else { Cow::Borrowed(chunks) };
                let section = Section::of_variable(plan, data, &chunks, constant);
                all.push(Datum { section, symbol: Some(symbol), loc: data.loc, align: data.align, chunks });
            }
        }
    }
    // Variables that name one section share it, and it is writable if any of them is.
    let is_named = |datum: &Datum<'_>| datum.symbol.is_some_and(|symbol| module.symbols[symbol].section.is_some());
    let writable: std::collections::HashSet<_> = all
        .iter()
        .filter(|it| is_named(it) && it.section.contents == Contents::Writable)
        .map(|it| it.section.name.clone())
        .collect();
    all.iter_mut()
        .filter(|datum| writable.contains(&datum.section.name))
        .for_each(|datum| datum.section.contents = Contents::Writable);
    Ok(all)
}

/// Whether a symbol is known only to the compiler, and is not in the output.
pub fn is_for_compiler(data: &SymbolData<'_>) -> bool {
    data.address_space == minillc_ir::llvm::LOCAL_SPACE
        || data.name.starts_with(b"llvm.")
        || data.section.as_deref() == Some(b"llvm.metadata")
}

/// The entries of a list of constructors or destructors: each a priority, a function and perhaps a symbol whose
/// group the entry belongs to.
fn function_list<'a>(
    plan: &Plan<'a>,
    list: &SymbolData<'_>,
    chunks: &[Chunk],
    base: &str,
    contents: Contents,
) -> Vec<Datum<'a>> {
    const DEFAULT_PRIORITY: u32 = 65535;
    let word = u64::from(plan.target.isa.pointer_bits / 8);
    let (mut offset, mut priority, mut entries) = (0, 0, Vec::<Datum<'a>>::new());
    for &chunk in chunks {
        let length = chunk_length(chunk);
        match chunk {
            Chunk::Bytes(bytes) => {
                let start =
                    bytes.of(&plan.module.bytes).rchunks(word as usize).next().and_then(|field| field.first_chunk());
                priority = start.map_or(0, |&bytes| u32::from_le_bytes(bytes));
            }
            Chunk::Address { .. } if offset % (3 * word) == word => {
                let name = if priority == DEFAULT_PRIORITY { base.to_owned() } else { format!("{base}.{priority:05}") };
                let section = Section { name: name.into_bytes().into(), ..Section::plain("", contents) };
                entries.push(Datum {
                    section,
                    symbol: None,
                    loc: list.loc,
                    align: Align::of(word),
                    chunks: vec![chunk].into(),
                });
            }
            Chunk::Address { symbol, .. } => {
                let group = plan.module.symbols[symbol].comdat.as_deref();
                entries.last_mut().into_iter().for_each(|entry| entry.section.group = group);
                priority = 0;
            }
            Chunk::Zeros(_) => priority = 0,
        }
        offset += length;
    }
    entries
}

pub fn chunk_length(chunk: Chunk) -> u64 {
    match chunk {
        Chunk::Bytes(bytes) => bytes.len() as u64,
        Chunk::Zeros(count) => count,
        Chunk::Address { bytes, .. } => bytes.into(),
    }
}

/// A symbol's name as the linker knows it. A first byte of 1 only asks that the rest be left as it is.
pub fn linker_name<'a>(module: &'a Module<'_>, symbol: Symbol) -> &'a [u8] {
    let name = &module.symbols[symbol].name;
    name.strip_prefix(b"\x01").unwrap_or(name)
}
