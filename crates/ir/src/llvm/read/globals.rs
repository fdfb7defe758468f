//! Reading the top-level items of a module, in the order in which they depend on one another.

use std::borrow::Cow;

use super::outline::{Item, ItemKind, block_address};
use super::{Cursor, Name, Outline, Reader};
use crate::llvm::{
    Attributes, Chunk, Constants, DataLayout, Definition, FunctionFlags, Linkage, Module, Symbol, SymbolData,
};
use crate::{HashMap, Id, Loc, Result, fail, refuse};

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
            keeps_calls_apart: false,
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
        module.protect_branches()?;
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
                self.keeps_calls_apart |= attributes.flags.contains(FunctionFlags::NO_MERGE);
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

    /// Before LLVM 19, branch protection was asked for by the module's flags alone, with the value 1.
    fn protect_branches(&mut self) -> Result<()> {
        let mut flags = FunctionFlags::empty();
        flags.set(FunctionFlags::BRANCH_TARGETS, self.flag("branch-target-enforcement") == Some(1));
        flags.set(FunctionFlags::SIGN_SAVED_RETURN, self.flag("sign-return-address") == Some(1));
        flags.set(FunctionFlags::SIGN_EVERY_RETURN, self.flag("sign-return-address-all") == Some(1));
        if let Some((function, _)) = self.functions().next()
            && self.flag("sign-return-address-with-bkey") == Some(1)
        {
            refuse!(self.symbols[function].loc, "signing return addresses with the B key");
        }
        self.symbols.iter_mut().for_each(|data| data.attributes.flags |= flags);
        Ok(())
    }

    /// Marks what `llvm.used` lists, and whatever shares a named section with that.
    fn mark_retained(&mut self) {
        let list = self.symbol_spelled("llvm.used").filter(|_| !self.data_layout.is_gpu);
        let Some(&Definition::Variable { contents, .. }) = list.map(|list| &self.symbols[list].definition) else {
            return;
        };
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
            self.symbols[alias].is_function = self.symbols[target].is_function;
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
