//! The ELF container. After the file's header come the groups, the sections, their relocations, the symbols and the names.

use minillc_ir::{HashMap, Id};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader};
use object::{LittleEndian, elf};

use super::object::{Object, SectionId};
use super::sections::Contents;
use super::symbols::{Names, Symbols};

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

struct File {
    bytes: Vec<u8>,
    headers: Vec<SectionHeader>,
    names: Names,
}

impl File {
    /// Adds a section whose contents `fill` writes. Without any, it keeps the size that its header has.
    fn add(&mut self, name: &[&[u8]], header: SectionHeader, fill: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len().next_multiple_of(header.sh_addralign.min(16) as usize);
        self.bytes.resize(start, 0);
        fill(&mut self.bytes);
        let sh_size = header.sh_size.max((self.bytes.len() - start) as u64);
        self.headers.push(SectionHeader { sh_name: self.names.add(name), sh_offset: start as u64, sh_size, ..header });
    }
}

pub fn write(object: &Object<'_>) -> Vec<u8> {
    let (format, is_64) = (object.plan.target.format, object.plan.target.isa.pointer_bits == 64);
    let (encoder, is_rela) =
        (Encoder::new(LittleEndian, is_64, elf::Machine(format.elf_machine)), !format.addends_in_place);
    let relocated = || object.sections.entries().filter(|(_, data)| !data.relocations.is_empty());

    // Each group has a name and the numbers of its members, counted from that of the first section.
    let (mut groups, mut by_name) = (Vec::new(), HashMap::default());
    for ((_, data), number) in object.sections.entries().chain(relocated()).zip(0u32..) {
        if let Some(name) = data.section.group {
            let group = *by_name.entry(name).or_insert(groups.len());
            groups.extend((group == groups.len()).then(|| (name, Vec::new())));
            groups[group].1.push(number);
        }
    }
    let first = groups.len() as u32 + 1;
    let index = |section: SectionId| first + section.index() as u32;
    let symtab = first + (object.sections.len() + relocated().count()) as u32;

    // A symbol's own field cannot hold the numbers of very many sections.
    let has_many = symtab >= elf::SHN_LORESERVE.into();
    let (strtab, mut names) = (symtab + 1 + u32::from(has_many), Names(vec![0]));
    let symbols = Symbols::new(object, encoder, &mut names, groups.iter().map(|group| group.0));
    let size = object.sections.iter().map(|data| data.bytes.len() + 24 * data.relocations.len() + 256).sum::<usize>();
    let mut file = File { bytes: Vec::with_capacity(size + 2 * symbols.table.len()), headers: Vec::new(), names };
    file.bytes.resize(encoder.file_header_size() as usize, 0);
    for ((_, members), &sh_info) in groups.iter().zip(&symbols.signatures) {
        let words = std::iter::once(elf::GRP_COMDAT.0).chain(members.iter().map(|member| first + member));
        let header = SectionHeader { sh_link: symtab, sh_info, ..encoder.comdat_section_header() };
        file.add(&[b".group"], header, |bytes| bytes.extend(words.flat_map(u32::to_le_bytes)));
    }
    let flag = |flag: elf::SectionFlags, is_set: bool| if is_set { flag } else { elf::SectionFlags::default() };
    for data in object.sections.iter() {
        let (section, (sh_type, flags)) = (&data.section, header_of(data.section.contents));
        let header = SectionHeader {
            sh_type,
            sh_flags: flags
                | flag(elf::SHF_GROUP, section.group.is_some())
                | flag(elf::SHF_GNU_RETAIN, section.is_retained),
            sh_size: data.size,
            sh_link: data.link.map_or(0, index),
            sh_addralign: data.align.bytes(),
            ..SectionHeader::default()
        };
        file.add(&[&section.name], header, |bytes| bytes.extend_from_slice(&data.bytes));
    }
    for (id, data) in relocated() {
        let sh_flags = elf::SHF_INFO_LINK | flag(elf::SHF_GROUP, data.section.group.is_some());
        let header = SectionHeader {
            sh_flags,
            sh_link: symtab,
            sh_info: index(id),
            ..encoder.relocation_section_header(is_rela)
        };
        let contents = file.headers[index(id) as usize - 1].sh_offset;
        file.add(&[if is_rela { b".rela" } else { b".rel" }, &data.section.name], header, |bytes| {
            for relocation in &data.relocations {
                let (r_sym, start) = symbols.locate(object, relocation.target);
                let (r_offset, r_addend) = (relocation.offset, relocation.addend.wrapping_add_unsigned(start));
                encoder.relocation(
                    bytes,
                    is_rela,
                    &Rel { r_offset, r_sym, r_type: elf::RelocationType(relocation.kind), r_addend },
                );
                // An instruction already holds its whole addend, so this is a word of data.
                if !is_rela && r_addend != 0 {
                    let word =
                        bytes[(contents + r_offset) as usize..].first_chunk_mut().expect("it is within its section");
                    *word = u32::from_le_bytes(*word).wrapping_add(r_addend as u32).to_le_bytes();
                }
            }
        });
    }
    file.add(&[b".symtab"], encoder.symtab_section_header(strtab, symbols.locals), |bytes| {
        bytes.extend(&symbols.table)
    });

    if has_many {
        let words = symbols.sections.iter().flat_map(|section| section.to_le_bytes());
        file.add(&[b".symtab_shndx"], encoder.symtab_shndx_section_header(symtab), |bytes| bytes.extend(words));
    }
    // The table of names comes last, and holds its own.
    let names = [&file.names.0[..], b".strtab\0"].concat();
    file.add(&[b".strtab"], encoder.strtab_section_header(), |bytes| bytes.extend(names));

    let File { mut bytes, headers, .. } = file;
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    let (e_shoff, section_num) = (bytes.len() as u64, headers.len() as u32 + 1);
    let layout = FileHeaderLayout { e_shoff, section_num, shstrtab_index: strtab, ..FileHeaderLayout::default() };
    encoder.null_section_header(&mut bytes, &layout);
    headers.iter().for_each(|header| encoder.section_header(&mut bytes, header));
    let mut start = Vec::new();
    encoder.file_header(&mut start, &file_header(object), &layout).expect("there are sections");
    bytes[..start.len()].copy_from_slice(&start);
    bytes
}

fn file_header(object: &Object<'_>) -> FileHeader {
    let format = object.plan.target.format;
    let (flags, os_abi, abi_version) = (format.elf_identity)(object.plan.module, object.plan.all_features);
    let retains = object.sections.iter().any(|data| data.section.is_retained);
    FileHeader {
        os_abi: if retains { elf::ELFOSABI_GNU } else { elf::OsAbi(os_abi) },
        abi_version,
        e_type: elf::ET_REL,
        e_machine: elf::Machine(format.elf_machine),
        e_entry: 0,
        e_flags: elf::FileFlags(flags),
    }
}
