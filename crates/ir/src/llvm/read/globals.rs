//! Reading the top-level items of a module, in the order in which they depend on one another.

use std::borrow::Cow;

use super::data::{DataWriter, Sum, evaluate};
use super::outline::{Item, ItemKind, block_address, skip_metadata};
use super::{Cursor, Name, Outline, Reader};
use crate::llvm::{
    Attributes, Chunk, Constants, Convention, DataLayout, Definition, Intrinsic, Kernel, LOCAL_SPACE, Linkage, Module,
    Node, Passing, Symbol, SymbolData, ThreadModel, Type, ValueKind, Visibility,
};
use crate::{Align, HashMap, Id, List, Loc, Result, fail, refuse};

impl<'a> Outline<'a> {
    /// Parses everything but the function bodies.
    pub fn into_module(self, data_layout: DataLayout) -> Result<Module<'a>> {
        let mut module = Module {
            text: self.text,
            source_name: self.source_name,
            data_layout,
            types: Default::default(),
            symbols: Default::default(),
            chunks: Vec::new(),
            bytes: Vec::new(),
            assembly: self.assembly,
            names: HashMap::with_capacity_and_hasher(self.items.len(), Default::default()),
            block_addresses: HashMap::default(),
            named_types: HashMap::default(),
            attribute_groups: HashMap::default(),
            metadata: self.metadata,
            flags: Vec::new(),
        };
        let mut pool = Constants::default();
        module.read_types(&self.items, &mut pool)?;
        for item in &self.items {
            module.declare(item, &mut pool)?;
        }
        module.declare_block_addresses();

        let (mut chunks, mut bytes) = (Vec::new(), Vec::new());
        let named =
            self.items.iter().filter(|item| matches!(item.kind, ItemKind::Global(_) | ItemKind::Function { .. }));
        for (index, item) in named.enumerate() {
            let mut data = std::mem::take(&mut module.symbols[Symbol::new(index)]);
            let mut reader = Reader::new(Cursor::new(module.text, item.contents), &module, &mut pool);
            match item.kind {
                ItemKind::Function { has_body, .. } => reader.function_header(&mut data, has_body)?,
                _ => reader.global(&mut data, &mut chunks, &mut bytes)?,
            }
            reader.finish(item)?;
            if data.linkage == Linkage::AvailableExternally {
                (data.linkage, data.definition) = (Linkage::External, Definition::Elsewhere);
            }
            if data.thread_local.is_some() && (data.is_function || data.linkage == Linkage::Common) {
                fail!(item.loc, "a function or a common symbol cannot be thread-local");
            } else if data.thread_local.is_some() && data.linkage == Linkage::Private {
                // Its relocations have to name it.
                data.linkage = Linkage::Internal;
            }
            module.symbols[Symbol::new(index)] = data;
            pool.clear_values();
        }
        if let Some(flags) = self.module_flags {
            module.flags = Reader::new(Cursor::new(module.text, flags), &module, &mut pool).module_flags()?;
        }
        module.resolve_aliases()?;
        module.lay_out_local_memory()?;
        (module.types, module.chunks, module.bytes) = (pool.types, chunks, bytes);
        module.mark_retained();
        Ok(module)
    }
}

impl<'a> Module<'a> {
    /// Reads each named type after those that it is made of.
    fn read_types(&mut self, items: &[Item<'a>], pool: &mut Constants) -> Result<()> {
        let mut by_name = HashMap::default();
        let mut stack = Vec::new();
        for item in items.iter().rev() {
            if let ItemKind::Type(name) = &item.kind {
                if let Some((later, _)) = by_name.insert(name, (item, false)) {
                    fail!(later.loc, "the type `%{name}` is defined twice");
                }
                stack.push((name, false));
            }
        }
        while let Some((name, members_read)) = stack.pop() {
            let (item, started) = by_name[name];
            let mut cursor = Cursor::new(&self.text[..item.end.offset()], item.contents);
            cursor.expect_word("type")?;
            if members_read {
                let mut reader = Reader::new(cursor, self, pool);
                let ty = reader.type_definition(name)?;
                reader.finish(item)?;
                self.named_types.insert(name.clone(), ty);
            } else if !started {
                by_name.insert(name, (item, true));
                stack.push((name, true));
                while let Some(distance) = memchr::memchr2(b'%', b';', cursor.rest()) {
                    cursor.advance(distance);
                    if cursor.peek() == b'%'
                        && let Some((&member, _)) = by_name.get_key_value(&cursor.name(1)?)
                    {
                        stack.push((member, false));
                    }
                }
            } else if !self.named_types.contains_key(name) {
                fail!(item.loc, "the type `%{name}` contains itself");
            }
        }
        Ok(())
    }

    fn declare(&mut self, item: &Item<'a>, pool: &mut Constants) -> Result<()> {
        match &item.kind {
            ItemKind::Global(name) | ItemKind::Function { name, .. } => {
                let text = match name {
                    Name::Number(number) => Cow::Owned(format!("__unnamed_{number}").into_bytes()),
                    Name::Text(text) => text.clone(),
                };
                let definition = match item.kind {
                    ItemKind::Function { has_body: true, .. } => {
                        Definition::Function { signature: item.contents, length: item.end.0 - item.loc.0 }
                    }
                    _ => Definition::Elsewhere,
                };
                let symbol =
                    self.symbols.push(SymbolData { name: text, loc: item.loc, definition, ..Default::default() });
                if self.names.insert(name.clone(), symbol).is_some() {
                    fail!(item.loc, "`@{name}` is defined twice");
                }
            }
            ItemKind::AttributeGroup => {
                let mut reader = Reader::new(Cursor::new(self.text, item.contents), self, pool);
                let mut attributes = Attributes::default();
                reader.cursor.expect(b'#')?;
                let number = reader.cursor.number()?;
                reader.cursor.expect(b'=')?;
                reader.cursor.expect(b'{')?;
                reader.attributes(&mut attributes)?;
                if !reader.cursor.eat(b'}') {
                    return Err(reader.cursor.expected("an attribute"));
                }
                reader.finish(item)?;
                self.attribute_groups.insert(number, attributes);
            }
            ItemKind::Type(_) => {}
        }
        Ok(())
    }

    /// Gives a symbol to each block whose address is taken anywhere, so that bodies can be read independently.
    fn declare_block_addresses(&mut self) {
        const KEYWORD: &[u8] = b"blockaddress";
        for found in memchr::memmem::find_iter(self.text, KEYWORD) {
            let mut cursor = Cursor::new(self.text, Loc((found + KEYWORD.len()) as u32));
            let Ok((function, label)) = block_address(&mut cursor) else { continue };
            let has_body = |&symbol: &Symbol| matches!(self.symbols[symbol].definition, Definition::Function { .. });
            let Some(function) = self.symbol_named(&function).filter(has_body) else { continue };
            let count = self.block_addresses.len();
            self.block_addresses.entry((function, label.clone())).or_insert_with(|| {
                let symbol = self.symbols.push(SymbolData {
                    name: Cow::Owned(format!("address.{count}").into_bytes()),
                    loc: Loc(found as u32),
                    definition: Definition::Block { function, label },
                    linkage: Linkage::Private,
                    ..Default::default()
                });
                self.symbols[function].blocks.push(symbol);
                symbol
            });
        }
    }

    /// Marks what `llvm.used` lists, and whatever shares a named section with that.
    fn mark_retained(&mut self) {
        let list = self.symbol_spelled("llvm.used").filter(|_| !self.data_layout.is_gpu);
        let Some(&Definition::Variable { contents, .. }) = list.map(|list| &self.symbols[list].definition) else { return };
        let mut sections = std::collections::HashSet::new();
        for &chunk in contents.of(&self.chunks) {
            if let Chunk::Address { symbol, .. } = chunk {
                self.symbols[symbol].is_retained = true;
                sections.extend(self.symbols[symbol].section.clone());
            }
        }
        for data in self.symbols.iter_mut() {
            data.is_retained |= data.section.as_ref().is_some_and(|name| sections.contains(name));
        }
    }

    /// Points each alias at a function or a variable, not at another alias.
    fn resolve_aliases(&mut self) -> Result<()> {
        for alias in self.symbols.ids() {
            let Definition::Alias { mut target, mut offset } = self.symbols[alias].definition else { continue };
            for _ in 0..crate::llvm::MAX_NESTING {
                if let Definition::Alias { target: next, offset: more } = self.symbols[target].definition {
                    (target, offset) = (next, offset.wrapping_add(more));
                }
            }
            if !matches!(self.symbols[target].definition, Definition::Function { .. } | Definition::Variable { .. }) {
                fail!(self.symbols[alias].loc, "an alias must lead to a definition");
            }
            if self.symbols[alias].thread_local.is_some() != self.symbols[target].thread_local.is_some() {
                fail!(self.symbols[alias].loc, "an alias must be thread-local if and only if its target is");
            }
            self.symbols[alias].definition = Definition::Alias { target, offset };
        }
        Ok(())
    }

    /// A cursor at the members of a metadata tuple, given one at the tuple or at a reference to it.
    pub(super) fn open_tuple(&self, mut cursor: Cursor<'a>) -> Result<Cursor<'a>> {
        let loc = cursor.loc();
        cursor.expect(b'!')?;
        if cursor.peek() != b'{' {
            let number = cursor.number()?;
            let Some(&Some(start)) = self.metadata.get(number as usize) else {
                fail!(loc, "`!{number}` is not defined")
            };
            cursor = Cursor::new(self.text, start);
            cursor.expect(b'!')?;
        }
        cursor.expect(b'{')?;
        Ok(cursor)
    }
}

impl<'a> Reader<'a, '_> {
    fn finish(&self, item: &Item<'_>) -> Result<()> {
        if self.cursor.loc() == item.end { Ok(()) } else { Err(self.cursor.expected("a definition or a declaration")) }
    }

    /// The words before a function's result or a variable's `global`. Returns whether they make it a declaration.
    pub(super) fn qualifiers(&mut self, data: &mut SymbolData<'a>) -> Result<bool> {
        let mut external = false;
        loop {
            let word = self.cursor.peek_word();
            match word {
                b"private" => data.linkage = Linkage::Private,
                b"internal" => data.linkage = Linkage::Internal,
                b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" => data.linkage = Linkage::Weak,
                b"common" => data.linkage = Linkage::Common,
                b"appending" => data.linkage = Linkage::Appending,
                b"available_externally" => data.linkage = Linkage::AvailableExternally,
                b"extern_weak" => (data.linkage, external) = (Linkage::ExternWeak, true),
                b"external" => external = true,
                b"hidden" => data.visibility = Visibility::Hidden,
                b"protected" => data.visibility = Visibility::Protected,
                b"dso_local" => data.dso_local = true,
                b"thread_local" => {
                    data.thread_local = Some(self.thread_model()?);
                    continue;
                }
                b"addrspace" => {
                    data.address_space = self.address_space()? * u8::from(self.module.data_layout.is_gpu);
                    continue;
                }
                b"default"
                | b"dso_preemptable"
                | b"unnamed_addr"
                | b"local_unnamed_addr"
                | b"externally_initialized" => {}
                _ => return Ok(external),
            }
            self.cursor.advance(word.len());
        }
    }

    fn thread_model(&mut self) -> Result<ThreadModel> {
        if self.module.data_layout.is_gpu {
            refuse!(self.cursor.loc(), "thread-local variables on a GPU");
        }
        self.cursor.word();
        if !self.cursor.eat(b'(') {
            return Ok(ThreadModel::Dynamic);
        }
        let start = self.cursor;
        let model = match self.cursor.word() {
            b"localdynamic" => ThreadModel::Dynamic,
            b"initialexec" => ThreadModel::InitialExec,
            b"localexec" => ThreadModel::LocalExec,
            _ => return Err(start.expected("a model of thread-local storage")),
        };
        self.cursor.expect(b')').map(|()| model)
    }

    /// Takes one of the properties that follow a variable or a function's parameters, if one is here.
    fn property(&mut self, data: &mut SymbolData<'a>) -> Result<bool> {
        let loc = self.cursor.loc();
        if self.cursor.peek() == b'!' {
            let mut after_name = self.cursor;
            let name = after_name.name(1)?;
            if after_name.peek() == b'=' {
                return Ok(false);
            }
            if let Some(kernel) = data.kernel.as_mut().filter(|_| *name.spelling() == *b"reqd_work_group_size") {
                let (mut sizes, required) = (self.module.open_tuple(after_name)?, kernel.required_size.insert([0; 3]));
                for size in required {
                    sizes.word();
                    *size = sizes.parse_word("a size")?;
                    sizes.eat(b',');
                }
            }
            match &*name.spelling() {
                b"dbg" => data.description = Node::at(&after_name),
                b"associated" | b"absolute_symbol" | b"exclude" | b"func_sanitize" | b"kcfi_type" | b"pcsections" => {
                    refuse!(loc, "the metadata `!{name}`")
                }
                _ => {}
            }
            self.cursor = after_name;
            skip_metadata(&mut self.cursor)?;
        } else if self.cursor.eat_word("align") {
            data.align = self.alignment()?;
        } else if self.cursor.eat_word("section") {
            data.section = Some(self.cursor.string()?);
        } else if self.cursor.eat_word("comdat") {
            data.comdat = Some(data.name.clone());
            if self.cursor.eat(b'(') {
                data.comdat = Some(self.cursor.name(1)?.spelling());
                self.cursor.expect(b')')?;
            }
        } else {
            return match self.cursor.peek_word() {
                b"personality" => refuse!(loc, "exception handling"),
                b"gc" => refuse!(loc, "garbage collection"),
                word @ (b"prefix" | b"prologue" | b"partition" | b"code_model" | b"sanitize_memtag") => {
                    refuse!(loc, "`{}`", word.escape_ascii())
                }
                word @ (b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit") => {
                    self.cursor.advance(word.len());
                    Ok(true)
                }
                _ => Ok(false),
            };
        }
        Ok(true)
    }

    fn global(&mut self, data: &mut SymbolData<'a>, chunks: &mut Vec<Chunk>, bytes: &mut Vec<u8>) -> Result<()> {
        let external = self.qualifiers(data)?;
        let start = self.cursor;
        match self.cursor.word() {
            b"alias" => self.alias(data)?,
            b"ifunc" => refuse!(start.loc(), "`ifunc`"),
            b"global" | b"constant" if external => {
                let ty = self.ty()?;
                (data.size, data.align) = self.types().layout(ty).map_or((0, Align::BYTE), |it| (it.size, it.align));
            }
            keyword @ (b"global" | b"constant") => {
                let (ty, layout) = self.sized_type()?;
                let (loc, value, start) = (self.cursor.loc(), self.constant(ty)?, chunks.len());
                if data.address_space == LOCAL_SPACE && self.pool.values[value].kind != ValueKind::Undefined {
                    refuse!(loc, "an initializer for a work-group's memory");
                }
                // The compiler's own lists are not emitted, so they may hold any address.
                let is_dropped = data.name.ends_with(b".used") && data.linkage == Linkage::Appending;
                let written = DataWriter { pool: self.pool, types: self.types(), chunks, bytes, start }.write(value);
                if written.is_none() && !is_dropped {
                    refuse!(loc, "an initializer that no relocation can compute");
                }
                (data.size, data.align) = (layout.size, layout.align);
                data.definition =
                    Definition::Variable { contents: List::since(start, chunks), constant: keyword == b"constant" };
            }
            _ => return Err(start.expected("`global`, `constant` or `alias`")),
        }
        while self.cursor.eat(b',') {
            if !self.property(data)? {
                return Err(self.cursor.expected("a property of the variable"));
            }
        }
        self.attributes(&mut data.attributes)?;
        data.attributes.refused.map_or(Ok(()), |it| refuse!(data.loc, "the attribute `{}`", it.escape_ascii()))
    }

    fn alias(&mut self, data: &mut SymbolData<'a>) -> Result<()> {
        let ty = self.ty()?;
        data.is_function = self.cursor.peek() == b'(';
        if data.is_function {
            self.cursor.skip_token()?;
        } else {
            data.size = self.types().size(ty);
        }
        self.cursor.expect(b',')?;
        let loc = self.cursor.loc();
        let value = if self.cursor.at_word("ptr") { self.typed_constant()? } else { self.constant(Type::PTR)? };
        let Some(Sum { symbol: Some(target), minus: None, addend }) = evaluate(self.pool, self.types(), value) else {
            fail!(loc, "an alias must name a place in a function or a variable");
        };
        data.definition = Definition::Alias { target, offset: addend };
        Ok(())
    }

    fn function_header(&mut self, data: &mut SymbolData<'a>, has_body: bool) -> Result<()> {
        while self.cursor.peek() == b'!' && self.property(data)? {}
        self.qualifiers(data)?;
        data.convention = self.calling_convention()?;
        (data.is_function, data.intrinsic) = (true, Intrinsic::named(&data.name));
        if let Definition::Function { signature, .. } = &mut data.definition {
            *signature = self.cursor.loc();
        }
        let mut passing = smallvec::SmallVec::<[Passing; 16]>::new();
        passing.push(self.passing()?);
        self.ty()?;
        self.symbol()?;
        let mut kernel = (data.convention == Convention::Kernel).then(Box::<Kernel>::default);
        self.parameters(|reader| {
            let (ty, own) = (reader.ty()?, reader.passing()?);
            passing.push(own);
            if let Some((kernel, layout)) = kernel.as_mut().zip(reader.types().layout(ty)) {
                kernel.add_parameter(ty, layout, own);
            }
            if reader.cursor.peek() == b'%' { reader.cursor.name(1).map(drop) } else { Ok(()) }
        })?;
        data.kernel = kernel;
        if passing.iter().any(|one| *one != Passing::default()) {
            data.passing = passing.into_vec();
        }
        loop {
            let before = self.cursor.loc();
            self.qualifiers(data)?;
            self.attributes(&mut data.attributes)?;
            if !self.property(data)? && self.cursor.loc() == before {
                break;
            }
        }
        if let Definition::Function { length, .. } = data.definition {
            if self.cursor.peek() != b'{' {
                return Err(self.cursor.expected("an attribute or the function's body"));
            }
            if let Some(attribute) = data.attributes.refused {
                refuse!(data.loc, "the function attribute `{}`", attribute.escape_ascii());
            }
            // What may follow the body's closing brace is checked when the body is read.
            self.cursor = Cursor::new(self.module.text, Loc(data.loc.0 + length));
        }
        if data.kernel.is_some() && has_body {
            // The hardware finds a kernel's code by its distance from a descriptor, so nothing may take its place.
            data.align = data.align.max(Align::of(256));
            data.visibility = if data.visibility == Visibility::Default && !data.is_local() {
                Visibility::Protected
            } else {
                data.visibility
            };
        }
        if has_body && matches!(data.linkage, Linkage::ExternWeak | Linkage::Common | Linkage::Appending)
            || !has_body && data.is_local()
        {
            fail!(data.loc, "this function cannot have that linkage");
        }
        Ok(())
    }

    /// A bracketed list that may end in `...`, and whether it does.
    #[inline]
    pub(super) fn parameters(&mut self, mut one: impl FnMut(&mut Self) -> Result<()>) -> Result<bool> {
        self.cursor.expect(b'(')?;
        let mut variadic = false;
        while self.cursor.peek() != b')' {
            variadic = self.cursor.eat_word("...");
            if variadic || one(self).map(|()| !self.cursor.eat(b','))? {
                break;
            }
        }
        self.cursor.expect(b')')?;
        Ok(variadic)
    }

    /// The module flags whose values are integers.
    fn module_flags(&mut self) -> Result<Vec<(Cow<'a, [u8]>, i64)>> {
        let mut list = self.module.open_tuple(self.cursor)?;
        let mut flags = Vec::new();
        while !list.eat(b'}') {
            self.cursor = self.module.open_tuple(list)?;
            skip_metadata(&mut list)?;
            list.eat(b',');
            self.typed_constant()?;
            self.cursor.expect(b',')?;
            self.cursor.expect(b'!')?;
            let name = self.cursor.string()?;
            self.cursor.expect(b',')?;
            let (loc, is_default) = (self.cursor.loc(), self.cursor.rest().starts_with(b"!\"global\""));
            let value = (self.cursor.peek() == b'i').then(|| self.typed_constant()).transpose()?;
            let number = value.and_then(|it| if let ValueKind::Int(it) = self.pool.values[it].kind { Some(it) } else { None });
            // The code models above 2 are the medium and the large one.
            if let (b"stack-protector-guard" | b"stack-protector-guard-symbol", _)
            | (b"Code Model", Some(3..))
            | (b"ptrauth-elf-got", Some(1..)) = (&*name, number)
                && !is_default
            {
                refuse!(loc, "this value of the module flag `{}`", name.escape_ascii());
            }
            flags.extend(number.map(|number| (name, number)));
        }
        Ok(flags)
    }
}
