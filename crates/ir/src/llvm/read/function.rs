//! Reading a function's body: its names, its blocks, and the shape of each block.

use super::verify::Verifier;
use super::{Cursor, Name, Reader};
use crate::llvm::body::BlockData;
use crate::llvm::{Argument, Body, Constants, Definition, Inst, Module, Op, Symbol, Type, Value, ValueKind};
use crate::{Block, HashMap, Id, List, Loc, Result, fail};

/// What a local name stands for. Values and blocks share one space of names.
#[derive(Clone, Copy, Default)]
enum Local {
    #[default]
    Unused,
    Value(Value),
    Block(Block),
}

/// Reads and verifies bodies, one after another, reusing its memory.
#[derive(Default)]
pub struct BodyReader<'a> {
    numbered: Vec<Local>,
    named: HashMap<Name<'a>, Local>,
    verifier: Verifier,
}

pub(super) struct FunctionReader<'a, 'm> {
    pub reader: Reader<'a, 'm>,
    pub body: &'m mut Body,
    verifier: &'m mut Verifier,
    numbered: &'m mut Vec<Local>,
    named: &'m mut HashMap<Name<'a>, Local>,
    /// Numbers above this go to the hash map, so that a huge one costs no memory.
    dense_limit: u32,
    /// The number that the next unnamed value or block gets.
    next_number: u32,
    /// How many values and blocks are used but not yet defined.
    undefined: u32,
    pub block: Block,
    /// Where the current block's successors start in the body's pool.
    pub first_successor: usize,
}

impl<'a> BodyReader<'a> {
    /// Replaces `body` with that of a function which has one.
    pub fn read(&mut self, module: &Module<'a>, function: Symbol, body: &mut Body) -> Result<()> {
        let data = &module.symbols[function];
        let Definition::Function { signature, length } = data.definition else { fail!(data.loc, "this has no body") };
        body.clear();
        self.numbered.clear();
        // Clearing a map takes as long as it is large, which would tax every function after a huge one.
        if self.named.capacity() > length as usize {
            self.named = HashMap::default();
        }
        self.named.clear();
        self.verifier.clear();
        let mut constants: Constants = std::mem::take(&mut body.constants);
        let mut reader = FunctionReader {
            reader: Reader::new(Cursor::new(module.text, signature), module, &mut constants),
            body,
            verifier: &mut self.verifier,
            numbered: &mut self.numbered,
            named: &mut self.named,
            dense_limit: length,
            next_number: 0,
            undefined: 0,
            block: Block::new(0),
            first_successor: 0,
        };
        let read = reader.function(function, Loc(data.loc.0 + length));
        body.constants = constants;
        read.and_then(|()| self.verifier.verify(module, body))
    }
}

impl<'a> FunctionReader<'a, '_> {
    fn function(&mut self, function: Symbol, end: Loc) -> Result<()> {
        self.signature()?;
        while self.reader.cursor.peek() != b'{' {
            if self.reader.cursor.eat(b'!') && self.reader.cursor.peek() != b'{' {
                continue;
            }
            self.reader.cursor.skip_token()?;
        }
        self.reader.cursor.advance(1);
        self.basic_block()?;
        while !self.reader.cursor.eat(b'}') {
            if self.reader.cursor.at_word("uselistorder") && !self.reader.cursor.at_label() {
                super::outline::skip_use_order(&mut self.reader.cursor)?;
            } else {
                self.basic_block()?;
            }
        }
        if self.reader.cursor.loc() != end {
            return Err(self.reader.cursor.expected("a definition or a declaration"));
        }
        if self.undefined > 0 {
            let values = self.reader.pool.values.iter();
            let values =
                values.filter_map(|value| if let ValueKind::Forward(loc) = value.kind { Some(loc) } else { None });
            let blocks = self.body.blocks.iter().filter(|block| block.insts.is_empty()).map(|block| block.loc);
            let loc = values.chain(blocks).min().expect("something is undefined");
            fail!(loc, "`%{}` is not defined", Cursor::new(self.reader.module.text, loc).name(1)?);
        }
        let module = self.reader.module;
        for &symbol in &module.symbols[function].blocks {
            let Definition::Block { label, .. } = &module.symbols[symbol].definition else { continue };
            match self.local_or_insert(label.clone(), Local::Unused) {
                Local::Block(block) if block.index() > 0 => self.body.addressed.push((block, symbol)),
                _ => fail!(module.symbols[symbol].loc, "`%{label}` is not a block whose address can be taken"),
            }
        }
        Ok(())
    }

    fn signature(&mut self) -> Result<()> {
        self.body.result = self.reader.passing()?;
        self.body.return_type = self.result_type()?;
        self.reader.symbol()?;
        let mut parameters = smallvec::SmallVec::<[_; 8]>::new();
        self.body.variadic = self.reader.parameters(|reader| {
            let (ty, passing, loc) = (reader.value_type()?, reader.passing()?, reader.cursor.loc());
            reader.check_passing(loc, ty, passing)?;
            let name = if reader.cursor.peek() == b'%' { Some(reader.cursor.name(1)?) } else { None };
            parameters.push((ty, passing, loc, name));
            Ok(())
        })?;
        for (ty, passing, loc, name) in parameters {
            let value = self.define(loc, name, ty)?;
            self.body.arguments.push(Argument { value, passing });
        }
        self.body.parameters = List::since(0, &self.body.arguments);
        Ok(())
    }

    #[inline]
    pub fn result_type(&mut self) -> Result<Type> {
        if self.reader.cursor.eat_word("void") { Ok(Type::VOID) } else { self.reader.value_type() }
    }

    fn basic_block(&mut self) -> Result<()> {
        let loc = self.reader.cursor.loc();
        let mut label = None;
        if self.reader.cursor.at_label() {
            label = Some(self.reader.cursor.name(0)?);
            self.reader.cursor.advance(1);
        }
        let name = self.claim_name(loc, label)?;
        self.block = self.block_named(loc, name)?;
        if !self.body.blocks[self.block].insts.is_empty() {
            fail!(loc, "this label is defined twice");
        }
        self.undefined -= 1;

        let first_inst = self.body.insts.len();
        self.first_successor = self.body.successors.len();
        let mut phis_allowed = true;
        loop {
            let loc = self.reader.cursor.loc();
            let name = match self.reader.cursor.peek() {
                b'%' => {
                    let name = self.reader.cursor.name(1)?;
                    self.reader.cursor.expect(b'=')?;
                    Some(name)
                }
                b'#' => {
                    self.skip_debug_record()?;
                    continue;
                }
                _ => None,
            };
            let (op, ty) = self.instruction(loc)?;
            let result = match name {
                Some(_) if ty == Type::VOID => fail!(loc, "this instruction has no result to name"),
                None if ty == Type::VOID => None,
                name => Some(self.define(loc, name, ty)?),
            };
            self.body.insts.push(Inst { op, result, loc });
            match op {
                Op::Phi(_) if !phis_allowed => fail!(loc, "a phi must come before the other instructions of its block"),
                Op::Phi(_) => {}
                Op::Return(_)
                | Op::Jump
                | Op::Branch { .. }
                | Op::Switch { .. }
                | Op::IndirectJump(_)
                | Op::Unreachable => break,
                _ => phis_allowed = false,
            }
        }
        let data = &mut self.body.blocks[self.block];
        data.insts = List::since(first_inst, &self.body.insts);
        data.successors = List::since(self.first_successor, &self.body.successors);
        Ok(())
    }

    fn skip_debug_record(&mut self) -> Result<()> {
        let cursor = &mut self.reader.cursor;
        if !cursor.rest().starts_with(b"#dbg_") {
            return Err(cursor.expected("an instruction"));
        }
        cursor.name(1)?;
        if cursor.peek() == b'(' { cursor.skip_token() } else { cursor.expect(b'(') }
    }

    /// What a name stood for. If that is nothing, it stands for `new` from now on.
    #[inline(always)]
    fn local_or_insert(&mut self, name: Name<'a>, new: Local) -> Local {
        let entry = match name {
            Name::Number(number) if number <= self.dense_limit => {
                if number as usize >= self.numbered.len() {
                    self.numbered.resize(number as usize + 64, Local::Unused);
                }
                &mut self.numbered[number as usize]
            }
            name => self.named.entry(name).or_default(),
        };
        if let Local::Unused = entry { std::mem::replace(entry, new) } else { *entry }
    }

    /// The name of a definition: the one written, or else the next number.
    #[inline(always)]
    fn claim_name(&mut self, loc: Loc, name: Option<Name<'a>>) -> Result<Name<'a>> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number {
                fail!(loc, "numbers must increase: this one should be at least {}", self.next_number);
            }
            self.next_number = number.saturating_add(1);
        }
        Ok(name)
    }

    #[inline(always)]
    fn define(&mut self, loc: Loc, name: Option<Name<'a>>, ty: Type) -> Result<Value> {
        let (kind, next) = (ValueKind::Local(self.block), self.reader.pool.values.next_id());
        let name = self.claim_name(loc, name)?;
        match self.local_or_insert(name, Local::Value(next)) {
            Local::Unused => Ok(self.reader.add_value(ty, kind)),
            Local::Value(value) if let ValueKind::Forward(used) = self.reader.pool.values[value].kind => {
                if self.reader.type_of(value) != ty {
                    return Err(self.reader.mismatch(used, self.reader.type_of(value), ty));
                }
                self.reader.pool.values[value].kind = kind;
                self.undefined -= 1;
                Ok(value)
            }
            _ => fail!(loc, "this name is already in use"),
        }
    }

    #[inline]
    fn block_named(&mut self, loc: Loc, name: Name<'a>) -> Result<Block> {
        let next = self.body.blocks.next_id();
        match self.local_or_insert(name, Local::Block(next)) {
            Local::Block(block) => Ok(block),
            Local::Value(_) => fail!(loc, "this name is a value, not a block"),
            Local::Unused => {
                self.undefined += 1;
                Ok(self.body.blocks.push(BlockData { loc, ..BlockData::default() }))
            }
        }
    }

    /// A reference to a block, `%name`.
    #[inline]
    pub(crate) fn block_reference(&mut self) -> Result<Block> {
        let loc = self.reader.cursor.loc();
        if self.reader.cursor.peek() != b'%' {
            return Err(self.reader.cursor.expected("the name of a block"));
        }
        let name = self.reader.cursor.name(1)?;
        self.block_named(loc, name)
    }

    /// A value of a known type, whose definition is not checked to dominate this place.
    #[inline(always)]
    pub(crate) fn unchecked_value(&mut self, ty: Type) -> Result<Value> {
        if self.reader.cursor.peek() != b'%' {
            return self.reader.constant(ty);
        }
        if let Some((number, length)) = self.reader.cursor.short_number(1)
            && let Some(&Local::Value(value)) = self.numbered.get(number as usize)
            && self.reader.type_of(value) == ty
        {
            self.reader.cursor.advance(1 + length);
            return Ok(value);
        }
        self.other_local(ty)
    }

    /// One that has a name, is not yet defined, or is wrong.
    fn other_local(&mut self, ty: Type) -> Result<Value> {
        let (loc, next) = (self.reader.cursor.loc(), self.reader.pool.values.next_id());
        let name = self.reader.cursor.name(1)?;
        match self.local_or_insert(name, Local::Value(next)) {
            Local::Value(value) if self.reader.type_of(value) == ty => Ok(value),
            Local::Value(value) => Err(self.reader.mismatch(loc, ty, self.reader.type_of(value))),
            Local::Block(_) => fail!(loc, "this name is a block, not a value"),
            Local::Unused => {
                self.undefined += 1;
                Ok(self.reader.add_value(ty, ValueKind::Forward(loc)))
            }
        }
    }

    #[inline]
    pub fn value(&mut self, ty: Type) -> Result<Value> {
        let (loc, value) = (self.reader.cursor.loc(), self.unchecked_value(ty)?);
        match self.reader.pool.values[value].kind {
            ValueKind::Local(block) if block == self.block || block.index() == 0 => {}
            ValueKind::Local(_) | ValueKind::Forward(_) => self.verifier.note_use(value, self.block, loc),
            _ => {}
        }
        Ok(value)
    }

    #[inline]
    pub(crate) fn typed_value(&mut self) -> Result<(Type, Value)> {
        let ty = self.reader.value_type()?;
        Ok((ty, self.value(ty)?))
    }
}
