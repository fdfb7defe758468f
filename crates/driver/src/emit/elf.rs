//! The ELF container: the symbol table, the relocation sections and the headers.

use minillc_ir::llvm::{Definition, Linkage, Symbol, SymbolData, Visibility};
use minillc_ir::{HashMap, Id, IdVec};
use object::elf;
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, SymbolIndex, Writer};

use super::object::{Object, SectionId, Target};
use super::sections::{Contents, is_for_compiler, linker_name};

fn blank() -> Sym {
    Sym {
        section: None,
        st_name: 0,
        st_info: Default::default(),
        st_other: Default::default(),
        st_shndx: elf::SHN_UNDEF,
        st_value: 0,
        st_size: 0,
    }
}

struct Entry<'a> {
    name: Option<&'a [u8]>,
    symbol: Sym,
}

/// The symbol table, without its null entry. The locals come first.
struct Symbols<'a> {
    entries: Vec<Entry<'a>>,
    locals: u32,
    of_symbols: IdVec<Symbol, u32>,
    first_section: u32,
    first_external: u32,
    of_groups: Vec<u32>,
}

impl<'a> Symbols<'a> {
    fn add(
        &mut self,
        name: Option<&'a [u8]>,
        info: (elf::SymbolBind, elf::SymbolType),
        section: Option<SectionIndex>,
        symbol: Sym,
    ) -> u32 {
        let symbol =
            Sym { st_info: elf::SymbolInfo::new(info.0, info.1), section: section.map(|index| index.0), ..symbol };
        self.entries.push(Entry { name, symbol });
        self.entries.len() as u32
    }

    fn new(object: &'a Object<'a>, indices: &IdVec<SectionId, SectionIndex>, groups: &[Group<'a>]) -> Self {
        let (module, format) = (object.plan.module, object.plan.target.object_format());
        // Only a symbol can tell the linker that an address is that of Thumb code.
        let is_listed =
            |data: &SymbolData<'_>| data.linkage != Linkage::Private || (data.is_function && format.odd_functions);
        let mut table = Self {
            entries: Vec::with_capacity(module.symbols.len()),
            locals: 0,
            of_symbols: IdVec::default(),
            first_section: 0,
            first_external: 0,
            of_groups: Vec::new(),
        };
        table.of_symbols.reset(module.symbols.len(), 0);
        if let Some(name) = module.source_name.as_deref().filter(|name| !name.contains(&0)) {
            table.add(Some(name), (elf::STB_LOCAL, elf::STT_FILE), None, Sym { st_shndx: elf::SHN_ABS, ..blank() });
        }
        table.first_section = table.entries.len() as u32 + 1;
        indices.iter().for_each(|&index| _ = table.add(None, (elf::STB_LOCAL, elf::STT_SECTION), Some(index), blank()));
        for (id, data) in
            object.sections.entries().filter(|(_, data)| data.size > 0 && data.section.contents == Contents::Code)
        {
            let Some(code) = format.code_marker.filter(|_| !data.bytes.is_empty()) else { continue };
            for (&st_value, name) in std::iter::once(&0).chain(&data.turns).zip([code, "$d"].into_iter().cycle()) {
                table.add(
                    Some(name.as_bytes()),
                    (elf::STB_LOCAL, elf::STT_NOTYPE),
                    Some(indices[id]),
                    Sym { st_value, ..blank() },
                );
            }
        }
        // A group is named by the symbol of its name, or else by one made for it.
        let signature = |group: &Group<'_>| {
            module
                .symbol_spelled(group.name)
                .filter(|&it| object.places[it].is_some() && module.symbols[it].linkage != Linkage::Private)
        };
        for group in groups {
            let own = signature(group)
                .is_none()
                .then(|| table.add(Some(group.name), (elf::STB_LOCAL, elf::STT_NOTYPE), Some(group.index), blank()));
            table.of_groups.push(own.unwrap_or(0));
        }

        let mut is_referenced = IdVec::<Symbol, bool>::default();
        is_referenced.reset(module.symbols.len(), false);
        for relocation in object.sections.iter().flat_map(|data| &data.relocations) {
            if let Target::Symbol(symbol) = relocation.target {
                is_referenced[symbol] = true;
            }
        }
        for local in [true, false] {
            table.locals = table.entries.len() as u32 + 1;
            for (symbol, data) in
                module.symbols.entries().filter(|(_, data)| data.is_local() == local && is_listed(data))
            {
                if !is_referenced[symbol] && (!data.is_defined() || is_for_compiler(data)) {
                    continue;
                }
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
                let place = object.places[symbol];
                let entry = match place {
                    Some(place) => Sym {
                        st_value: place.offset | u64::from(kind == elf::STT_FUNC && format.odd_functions),
                        st_size: place.size,
                        ..blank()
                    },
                    None if data.linkage == Linkage::Common => Sym {
                        st_shndx: elf::SHN_COMMON,
                        st_value: data.align.bytes(),
                        st_size: data.size.max(1),
                        ..blank()
                    },
                    None => blank(),
                };
                let section = place.map(|place| indices[place.section]);
                table.of_symbols[symbol] =
                    table.add(Some(linker_name(module, symbol)), (bind, kind), section, Sym { st_other, ..entry });
                if let Ok(index) = object.descriptors.binary_search_by_key(&symbol, |descriptor| descriptor.0) {
                    let (_, name, place) = &object.descriptors[index];
                    let entry = Sym { st_other, st_value: place.offset, st_size: place.size, ..blank() };
                    table.add(Some(name), (bind, elf::STT_OBJECT), Some(indices[place.section]), entry);
                }
            }
        }
        table.first_external = table.entries.len() as u32 + 1;
        object
            .externals
            .iter()
            .for_each(|name| _ = table.add(Some(name.as_bytes()), (elf::STB_GLOBAL, elf::STT_NOTYPE), None, blank()));
        for (index, group) in groups.iter().enumerate() {
            table.of_groups[index] = signature(group).map_or(table.of_groups[index], |symbol| table.of_symbols[symbol]);
        }
        table
    }

    /// A private symbol is not in the table, so it is reached from the start of its section.
    fn locate(&self, object: &Object<'_>, target: Target) -> (u32, u64) {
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

struct Group<'a> {
    name: &'a [u8],
    index: SectionIndex,
    members: Vec<SectionIndex>,
}

fn header_of(contents: Contents) -> (elf::SectionType, elf::SectionFlags) {
    let writable = elf::SHF_ALLOC | elf::SHF_WRITE;
    match contents {
        Contents::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
        Contents::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
        Contents::Writable => (elf::SHT_PROGBITS, writable),
        Contents::Zeros => (elf::SHT_NOBITS, writable),
        Contents::Thread => (elf::SHT_PROGBITS, writable | elf::SHF_TLS),
        Contents::ThreadZeros => (elf::SHT_NOBITS, writable | elf::SHF_TLS),
        Contents::Constructors => (elf::SHT_INIT_ARRAY, writable),
        Contents::Destructors => (elf::SHT_FINI_ARRAY, writable),
        Contents::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
        Contents::UnwindIndex => (elf::SHT_ARM_EXIDX, elf::SHF_ALLOC | elf::SHF_LINK_ORDER),
        Contents::Other { elf_type, is_loaded } => {
            (elf::SectionType(elf_type), if is_loaded { elf::SHF_ALLOC } else { elf::SectionFlags::default() })
        }
        Contents::Marker => (elf::SHT_PROGBITS, elf::SectionFlags::default()),
    }
}

/// The writer wants everything reserved, and then written in the same order.
pub fn write(object: &Object<'_>) -> Vec<u8> {
    let (format, word) = (object.plan.target.object_format(), u64::from(object.plan.target.isa().pointer_bits / 8));
    let (is_rela, mut patches) = (!format.addends_in_place, Vec::new());
    let (prefix, relocations_type, relocation_size) =
        if is_rela { (&b".rela"[..], elf::SHT_RELA, 3 * word) } else { (&b".rel"[..], elf::SHT_REL, 2 * word) };
    let relocation_names: Vec<_> = object.sections.iter().map(|data| [prefix, &*data.section.name].concat()).collect();
    let mut file = Vec::new();
    let mut writer = Writer::new(object::Endianness::Little, word == 8, &mut file);
    writer.reserve_file_header();

    // A group's header must come before those of its members.
    let (mut groups, mut group_numbers) = (Vec::new(), HashMap::default());
    for name in object.sections.iter().filter_map(|data| data.section.group) {
        group_numbers.entry(name).or_insert_with(|| {
            groups.push(Group { name, index: writer.reserve_section_index(), members: Vec::new() });
            groups.len() - 1
        });
    }
    let (mut indices, mut reserved) = (IdVec::<SectionId, _>::default(), Vec::new());
    for (data, relocation_name) in object.sections.iter().zip(&relocation_names) {
        let (index, name) = (writer.reserve_section_index(), writer.add_section_name(&data.section.name));
        let relocations = (!data.relocations.is_empty())
            .then(|| (writer.reserve_section_index(), writer.add_section_name(relocation_name)));
        if let Some(group) = data.section.group {
            groups[group_numbers[group]].members.extend(std::iter::once(index).chain(relocations.map(|it| it.0)));
        }
        indices.push(index);
        reserved.push((
            name,
            writer.reserve(data.bytes.len() as u64, data.align.bytes().min(16)),
            relocations.map(|it| it.1),
        ));
    }
    let group_name = (!groups.is_empty()).then(|| writer.add_section_name(b".group"));
    let group_offsets: Vec<_> = groups.iter().map(|group| writer.reserve_comdat(group.members.len())).collect();
    let symbols = Symbols::new(object, &indices, &groups);
    writer.reserve_null_symbol_index();
    let reserve_symbol = |entry: &Entry<'_>| writer.reserve_symbol_index(entry.symbol.section.map(SectionIndex));
    symbols.entries.iter().map(reserve_symbol).for_each(drop);
    let names: Vec<_> = symbols
        .entries
        .iter()
        .map(|entry| entry.name.filter(|name| !name.is_empty()).map(|name| writer.add_string(name)))
        .collect();
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab().expect("names have no null byte");
    let relocation_offsets: Vec<_> =
        object.sections.iter().map(|data| writer.reserve_relocations(data.relocations.len(), is_rela)).collect();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab().expect("names have no null byte");
    writer.reserve_section_headers();

    let (flags, os_abi, abi_version) = (format.elf_identity)(object.plan.module, object.plan.all_features);
    let (e_machine, e_flags, os_abi) = (elf::Machine(format.elf_machine), elf::FileFlags(flags), elf::OsAbi(os_abi));
    let os_abi = if object.sections.iter().any(|data| data.section.is_retained) { elf::ELFOSABI_GNU } else { os_abi };
    writer
        .write_file_header(&FileHeader {
            e_type: elf::ET_REL,
            e_machine,
            e_flags,
            os_abi,
            abi_version,
            ..FileHeader::default()
        })
        .expect("a vector can grow");
    for (data, &(_, offset, _)) in object.sections.iter().zip(&reserved) {
        writer.pad_until(offset);
        writer.write(&data.bytes);
    }
    for group in &groups {
        writer.write_comdat_header();
        group.members.iter().for_each(|&member| writer.write_comdat_entry(member));
    }
    writer.write_null_symbol();
    for (entry, &name) in symbols.entries.iter().zip(&names) {
        writer.write_symbol(&Sym { st_name: writer.string_offset(name), ..entry.symbol });
    }
    writer.write_symtab_shndx();
    writer.write_strtab();
    for (data, &(_, section_at, _)) in object.sections.iter().zip(&reserved) {
        writer.write_align_relocation();
        for relocation in &data.relocations {
            let ((r_sym, start), r_type) =
                (symbols.locate(object, relocation.target), elf::RelocationType(relocation.kind));
            let r_addend = relocation.addend.wrapping_add_unsigned(start);
            writer.write_relocation(is_rela, &Rel { r_offset: relocation.offset, r_sym, r_type, r_addend });
            patches.extend((!is_rela && r_addend != 0).then_some((section_at + relocation.offset, r_addend as u32)));
        }
    }
    writer.write_shstrtab();

    writer.write_null_section_header();
    for ((group, offset), &symbol) in groups.iter().zip(group_offsets).zip(&symbols.of_groups) {
        writer.write_comdat_section_header(
            group_name.expect("there are groups"),
            symtab,
            SymbolIndex(symbol),
            offset,
            group.members.len(),
        );
    }
    for (((id, data), (name, sh_offset, relocation_name)), relocations_at) in
        object.sections.entries().zip(reserved).zip(relocation_offsets)
    {
        let (sh_type, flags) = header_of(data.section.contents);
        let grouped = data.section.group.map_or(elf::SectionFlags::default(), |_| elf::SHF_GROUP);
        let (sh_name, sh_addralign) = (writer.section_name_offset(Some(name)), data.align.bytes());
        writer.write_section_header(&SectionHeader {
            sh_name,
            sh_type,
            sh_flags: flags | grouped | if data.section.is_retained { elf::SHF_GNU_RETAIN } else { grouped },
            sh_offset,
            sh_size: data.size,
            sh_link: data.link.map_or(0, |code| indices[code].0),
            sh_addralign,
            ..Default::default()
        });
        if relocation_name.is_some() {
            writer.write_section_header(&SectionHeader {
                sh_name: writer.section_name_offset(relocation_name),
                sh_type: relocations_type,
                sh_flags: elf::SHF_INFO_LINK | grouped,
                sh_offset: relocations_at,
                sh_size: relocation_size * data.relocations.len() as u64,
                sh_link: symtab.0,
                sh_info: indices[id].0,
                sh_addralign: word,
                sh_entsize: relocation_size,
                sh_addr: 0,
            });
        }
    }
    writer.write_symtab_section_header(symbols.locals);
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    // An instruction already holds its whole addend, so these are all words of data.
    for (at, addend) in patches {
        let word = file[at as usize..].first_chunk_mut().expect("a relocation lies within its section");
        *word = u32::from_le_bytes(*word).wrapping_add(addend).to_le_bytes();
    }
    file
}
