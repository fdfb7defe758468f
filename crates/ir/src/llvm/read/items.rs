//! The syntax of a variable, an alias, a function's header and the module's flags.

use std::borrow::Cow;

use super::data::{DataWriter, Sum, evaluate};
use super::outline::{Item, skip_metadata};
use super::{Cursor, Reader};
use crate::llvm::{
    Chunk, Convention, Definition, Intrinsic, Kernel, LOCAL_SPACE, Linkage, Node, Passing, SymbolData, ThreadModel,
    Type, ValueKind, Visibility,
};
use crate::{Align, List, Loc, Result, fail, refuse};

/// More than any input can ask for.
const UNSTATED: Align = Align::of(1 << 63);

impl<'a> Reader<'a, '_> {
    pub(super) fn finish(&self, item: &Item<'_>) -> Result<()> {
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
                | b"dllexport"
                | b"dllimport"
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
                b"kernel_arg_base_type" | b"kernel_arg_type_qual" => {
                    let mut words = self.module.open_tuple(after_name)?;
                    while words.eat(b'!') {
                        let word = words.raw_string()?;
                        let is_image = word.starts_with(b"image") && word.ends_with(b"_t") && word[5].is_ascii_digit();
                        if is_image || matches!(word, b"sampler_t" | b"queue_t" | b"pipe") {
                            refuse!(loc, "a kernel's argument of the kind `{}`", word.escape_ascii());
                        }
                        words.eat(b',');
                    }
                }
                b"dbg" => data.description = Node::at(&after_name),
                // It records where a compiler has put the variable, and we choose that afresh.
                b"absolute_symbol" if data.address_space == LOCAL_SPACE => {}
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

    pub(super) fn global(
        &mut self,
        data: &mut SymbolData<'a>,
        chunks: &mut Vec<Chunk>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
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
        let own_align = std::mem::replace(&mut data.align, UNSTATED);
        while self.cursor.eat(b',') {
            if !self.property(data)? {
                return Err(self.cursor.expected("a property of the variable"));
            }
        }
        if data.align == UNSTATED {
            // The optimiser counts on the alignment that LLVM prefers, which is never more than this.
            let is_free = data.section.is_none() && data.is_defined() && data.address_space != LOCAL_SPACE;
            data.align =
                if is_free { own_align.max(Align::of(if data.size < 16 { 8 } else { 16 })) } else { own_align };
        }
        self.attributes(&mut data.attributes)?;
        data.attributes.refused.map_or(Ok(()), |it| refuse!(data.loc, "the attribute `{}`", it.escape_ascii()))
    }

    pub(super) fn alias(&mut self, data: &mut SymbolData<'a>) -> Result<()> {
        let ty = self.ty()?;
        if self.cursor.peek() == b'(' {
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

    pub(super) fn function_header(&mut self, data: &mut SymbolData<'a>, has_body: bool) -> Result<()> {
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
    pub(super) fn module_flags(&mut self) -> Result<Vec<(Cow<'a, [u8]>, i64)>> {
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
            let number =
                value.and_then(|it| if let ValueKind::Int(it) = self.pool.values[it].kind { Some(it) } else { None });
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
