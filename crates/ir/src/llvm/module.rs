//! A module: its symbols and data, and where the rest can be found in its text.

use std::borrow::Cow;

use super::{Attributes, Convention, DataLayout, Intrinsic, Name, Passing, Type, TypeTable};
use crate::pass::RelocationModel;
use crate::{Align, HashMap, IdVec, List, Loc, id};

id! {
    /// A function, a variable, an alias, or a block whose address is taken.
    pub struct Symbol;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    /// Local, and left out of the symbol table.
    Private,
    Internal,
    /// `weak`, `linkonce` and their `_odr` forms: another definition may take this one's place.
    Weak,
    Common,
    /// A declaration whose address is null if nothing defines it.
    ExternWeak,
    /// A list such as `llvm.global_ctors`.
    Appending,
    /// Defined elsewhere; the body given here is not emitted.
    AvailableExternally,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// How code finds a thread's own copy of a variable. Each is faster than the one before, and assumes more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadModel {
    /// It asks the dynamic linker.
    Dynamic,
    /// It loads the distance from the thread pointer, which is fixed once the program starts.
    InitialExec,
    /// The linker knows that distance.
    LocalExec,
}

/// A piece of a variable's initial contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chunk {
    /// A run of [`Module::bytes`].
    Bytes(List<u8>),
    Zeros(u64),
    /// The address of `symbol`, less that of `minus`, plus `addend`.
    Address {
        bytes: u8,
        symbol: Symbol,
        minus: Option<Symbol>,
        addend: i64,
    },
}

#[derive(Clone, Debug, Default)]
pub enum Definition<'a> {
    /// The symbol is declared, and defined in some other module.
    #[default]
    Elsewhere,
    /// `signature` is where the return type starts, and `length` is that of the whole text.
    Function {
        signature: Loc,
        length: u32,
    },
    Variable {
        contents: List<Chunk>,
        constant: bool,
    },
    Alias {
        target: Symbol,
        offset: i64,
    },
    Block {
        function: Symbol,
        label: Name<'a>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct SymbolData<'a> {
    pub name: Cow<'a, [u8]>,
    pub loc: Loc,
    pub definition: Definition<'a>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub thread_local: Option<ThreadModel>,
    pub is_function: bool,
    /// The linker must keep it even if nothing refers to it.
    pub is_retained: bool,
    /// Other than 0 only on a GPU.
    pub address_space: u8,
    /// A variable's address in a work-group's memory, or how much of that memory a function can reach.
    pub local_memory: u32,
    pub kernel: Option<Box<super::Kernel>>,
    /// The size of a variable, or 0 if it is not known.
    pub size: u64,
    pub align: Align,
    pub section: Option<Cow<'a, [u8]>>,
    pub comdat: Option<Cow<'a, [u8]>>,
    pub convention: Convention,
    pub attributes: Attributes<'a>,
    pub intrinsic: Option<Intrinsic>,
    /// What describes it in the debug information.
    pub description: Option<super::Node>,
    /// How a function takes its result and then its parameters; empty if there is nothing to say about any.
    pub passing: Vec<Passing>,
    /// The blocks of a function whose addresses are taken.
    pub blocks: Vec<Symbol>,
}

impl SymbolData<'_> {
    pub fn is_local(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self.definition, Definition::Elsewhere)
    }

    /// Whether code may compute the symbol's address from its own, with no help from the dynamic linker.
    #[inline]
    pub fn is_near(&self, model: RelocationModel) -> bool {
        self.linkage != Linkage::ExternWeak
            && (self.is_local()
                || self.visibility != Visibility::Default
                || match model {
                    RelocationModel::Static => self.dso_local || self.is_defined(),
                    RelocationModel::Pie => self.dso_local,
                    // In a shared library the linker refuses a direct reference to a symbol that it exports.
                    RelocationModel::Pic => false,
                })
    }
}

pub struct Module<'a> {
    pub text: &'a [u8],
    pub source_name: Option<Cow<'a, [u8]>>,
    pub data_layout: DataLayout,
    pub types: TypeTable,
    pub symbols: IdVec<Symbol, SymbolData<'a>>,
    pub chunks: Vec<Chunk>,
    pub bytes: Vec<u8>,
    /// Module-level inline assembly, with its place.
    pub assembly: Vec<(Loc, Cow<'a, [u8]>)>,
    /// Some group of attributes has `nomerge`.
    pub keeps_calls_apart: bool,
    pub(super) names: HashMap<Name<'a>, Symbol>,
    pub(super) block_addresses: HashMap<(Symbol, Name<'a>), Symbol>,
    pub(super) named_types: HashMap<Name<'a>, Type>,
    pub(super) attribute_groups: HashMap<u64, Attributes<'a>>,
    /// Where each numbered metadata node starts.
    pub(super) metadata: Vec<Option<Loc>>,
    pub(super) flags: Vec<(Cow<'a, [u8]>, i64)>,
}

impl<'a> Module<'a> {
    pub(crate) fn symbol_named(&self, name: &Name<'a>) -> Option<Symbol> {
        self.names.get(name).copied()
    }

    pub fn symbol_spelled(&self, name: impl AsRef<[u8]>) -> Option<Symbol> {
        let names: &HashMap<Name<'_>, Symbol> = &self.names;
        names.get(&Name::Text(Cow::Borrowed(name.as_ref()))).copied()
    }

    /// The symbol of a block whose address is taken.
    pub(crate) fn block_symbol(&self, function: Symbol, label: Name<'a>) -> Option<Symbol> {
        self.block_addresses.get(&(function, label)).copied()
    }

    /// Declares a function that has machine code but no IR.
    pub fn add_function(&mut self, name: Vec<u8>, loc: Loc) -> Symbol {
        let definition = Definition::Function { signature: loc, length: 0 };
        let symbol = self.symbols.push(SymbolData {
            name: name.clone().into(),
            loc,
            definition,
            is_function: true,
            ..Default::default()
        });
        self.names.insert(Name::Text(name.into()), symbol);
        symbol
    }

    /// The value of an integer module flag such as `PIC Level`.
    pub fn flag(&self, name: &str) -> Option<i64> {
        self.flags.iter().find(|(known, _)| **known == *name.as_bytes()).map(|&(_, value)| value)
    }

    /// The functions that have a body, in order, each with the length of its text.
    pub fn functions(&self) -> impl Iterator<Item = (Symbol, u32)> {
        self.symbols.entries().filter_map(|(symbol, data)| match data.definition {
            Definition::Function { length, .. } => Some((symbol, length)),
            _ => None,
        })
    }

    /// A symbol's name, for a message.
    pub fn name(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.symbols[symbol].name)
    }
}
