//! An object's symbol table.

use minillc_ir::llvm::{Definition, Linkage, Symbol, SymbolData, Visibility};
use minillc_ir::{Id, IdVec};
use object::write::elf::{Encoder, Sym};
use object::{LittleEndian, elf};

use super::object::{Object, Place, Target};
use super::sections::{Contents, is_for_compiler, linker_name};

/// The string table, of both symbols and sections.
pub struct Names(pub Vec<u8>);

impl Names {
    pub fn add(&mut self, parts: &[&[u8]]) -> u32 {
        let start = self.0.len() as u32;
        parts.iter().chain(&[&b"\0"[..]]).for_each(|part| self.0.extend_from_slice(part));
        start
    }
}

/// The entries are the null one, the file, the sections, the other local symbols, and then the rest.
pub struct Symbols {
    encoder: Encoder<LittleEndian>,
    pub table: Vec<u8>,
    /// For each entry, the number of its section if that is too large for the entry itself.
    pub sections: Vec<u32>,
    pub locals: u32,
    /// For each group, the entry that names it.
    pub signatures: Vec<u32>,
    of_symbols: IdVec<Symbol, u32>,
    first_section: u32,
    first_external: u32,
}

fn entry(st_name: u32, bind: elf::SymbolBind, kind: elf::SymbolType) -> Sym {
    let (st_info, st_other) = (elf::SymbolInfo::new(bind, kind), elf::SymbolOther::default());
    Sym { section: None, st_name, st_info, st_other, st_shndx: elf::SHN_UNDEF, st_value: 0, st_size: 0 }
}

/// The entry of one of the module's symbols, apart from its place.
fn describe(st_name: u32, data: &SymbolData<'_>) -> Sym {
    let bind = match data.linkage {
        Linkage::Internal | Linkage::Private => elf::STB_LOCAL,
        Linkage::Weak | Linkage::ExternWeak => elf::STB_WEAK,
        _ => elf::STB_GLOBAL,
    };
    let kind = match data.definition {
        _ if data.thread_local.is_some() => elf::STT_TLS,
        Definition::Elsewhere => elf::STT_NOTYPE,
        _ if data.is_function => elf::STT_FUNC,
        _ => elf::STT_OBJECT,
    };
    let st_other = elf::SymbolOther::default().with_visibility(match data.visibility {
        Visibility::Default => elf::STV_DEFAULT,
        Visibility::Hidden => elf::STV_HIDDEN,
        Visibility::Protected => elf::STV_PROTECTED,
    });
    let own = Sym { st_other, ..entry(st_name, bind, kind) };
    match data.linkage {
        Linkage::Common => {
            Sym { st_shndx: elf::SHN_COMMON, st_value: data.align.bytes(), st_size: data.size.max(1), ..own }
        }
        _ => own,
    }
}

impl Symbols {
    /// In the file, the sections come after the `groups`.
    pub fn new<'a>(
        object: &Object<'_>,
        encoder: Encoder<LittleEndian>,
        names: &mut Names,
        groups: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
    ) -> Self {
        let (module, format, first) = (object.plan.module, object.plan.target.format, groups.len() as u32 + 1);
        let placed = |place: Place, entry: Sym| Sym {
            section: Some(first + place.section.index() as u32),
            st_value: place.offset,
            st_size: place.size,
            ..entry
        };
        let (table, sections, locals, signatures, of_symbols, first_section, first_external) = Default::default();
        let mut this = Self { encoder, table, sections, locals, signatures, of_symbols, first_section, first_external };
        this.of_symbols.reset(module.symbols.len(), 0);
        this.add(entry(0, elf::STB_LOCAL, elf::STT_NOTYPE));
        if let Some(name) = &module.source_name {
            this.add(Sym { st_shndx: elf::SHN_ABS, ..entry(names.add(&[name]), elf::STB_LOCAL, elf::STT_FILE) });
        }
        this.first_section = this.sections.len() as u32;
        for section in object.sections.ids() {
            this.add(placed(Place { section, offset: 0, size: 0 }, entry(0, elf::STB_LOCAL, elf::STT_SECTION)));
        }
        let markers = format.code_marker.map(|code| [code, "$d"].map(|name| names.add(&[name.as_bytes()])));
        for (section, data) in
            object.sections.entries().filter(|(_, data)| data.size > 0 && data.section.contents == Contents::Code)
        {
            for (&offset, &name) in std::iter::once(&0).chain(&data.turns).zip(markers.iter().flatten().cycle()) {
                this.add(placed(Place { section, offset, size: 0 }, entry(name, elf::STB_LOCAL, elf::STT_NOTYPE)));
            }
        }
        // A group is named by the symbol of its name, or else by one made for it.
        let is_public =
            |&symbol: &Symbol| object.places[symbol].is_some() && module.symbols[symbol].linkage != Linkage::Private;
        let signature = |name: &[u8]| module.symbol_spelled(name).filter(is_public);
        for (name, number) in groups.clone().zip(1..) {
            let own = || Sym { section: Some(number), ..entry(names.add(&[name]), elf::STB_LOCAL, elf::STT_NOTYPE) };
            let index = signature(name).is_none().then(own).map_or(0, |own| this.add(own));
            this.signatures.push(index);
        }
        // Only a symbol can tell the linker that an address is that of Thumb code, so a private function has one.
        let is_listed =
            |data: &SymbolData<'_>| data.linkage != Linkage::Private || (data.is_function && format.odd_functions);
        let mut is_needed: IdVec<Symbol, bool> =
            module.symbols.iter().map(|data| data.is_defined() && !is_for_compiler(data)).collect();
        for relocation in object.sections.iter().flat_map(|data| &data.relocations) {
            if let Target::Symbol(symbol) = relocation.target {
                is_needed[symbol] = true;
            }
        }
        for local in [true, false] {
            this.locals = this.sections.len() as u32;
            for (symbol, data) in module
                .symbols
                .entries()
                .filter(|&(it, data)| data.is_local() == local && is_listed(data) && is_needed[it])
            {
                let (name, own) = (linker_name(module, symbol), describe(0, data));
                let named = Sym { st_name: names.add(&[name]), ..own };
                this.of_symbols[symbol] =
                    this.add(object.address(symbol).map_or(named.clone(), |place| placed(place, named)));
                if let Ok(index) = object.descriptors.binary_search_by_key(&symbol, |descriptor| descriptor.0) {
                    let entry = entry(names.add(&[name, b".kd"]), own.st_info.st_bind(), elf::STT_OBJECT);
                    this.add(placed(object.descriptors[index].1, Sym { st_other: own.st_other, ..entry }));
                }
            }
        }
        this.first_external = this.sections.len() as u32;
        for name in &object.externals {
            this.add(entry(names.add(&[name.as_bytes()]), elf::STB_GLOBAL, elf::STT_NOTYPE));
        }
        for (index, name) in this.signatures.iter_mut().zip(groups) {
            *index = signature(name).map_or(*index, |symbol| this.of_symbols[symbol]);
        }
        this
    }

    fn add(&mut self, entry: Sym) -> u32 {
        self.sections.push(self.encoder.symbol(&mut self.table, &entry).unwrap_or(0));
        self.sections.len() as u32 - 1
    }

    /// The entry for a relocation, and what to add to it. A private symbol is reached from the start of its section.
    pub fn locate(&self, object: &Object<'_>, target: Target) -> (u32, u64) {
        match target {
            Target::Section(section) => (self.first_section + section.index() as u32, 0),
            Target::External(index) => (self.first_external + index, 0),
            Target::Symbol(symbol) => match object.places[symbol].filter(|_| self.of_symbols[symbol] == 0) {
                Some(place) => (self.first_section + place.section.index() as u32, place.offset),
                None => (self.of_symbols[symbol], 0),
            },
        }
    }
}
