//! Reading one instruction, and checking its types.

use super::Cursor;
use super::constants::{AddressWalk, cast_opcode};
use super::function::FunctionReader;
use super::outline::skip_metadata;
use crate::llvm::{Node, Op, Successor, Type, Value, ValueKind};
use crate::mir::generic::*;
use crate::mir::{MemFlags, Opcode, Predicate};
use crate::{List, Loc, Result, fail, refuse};

/// An operation, and the type of its result.
pub type Read = Result<(Op, Type)>;

impl<'a> FunctionReader<'a, '_> {
    #[inline]
    pub fn instruction(&mut self, loc: Loc) -> Read {
        // One look at the first byte settles most instructions, with no loop to find the keyword's end.
        let cursor = &mut self.reader.cursor;
        let (mut op, ty) = match cursor.peek() {
            b'b' if cursor.eat_word("br") => self.branch(),
            b'l' if cursor.eat_word("load") => self.load(loc),
            b'g' if cursor.eat_word("getelementptr") => self.address(),
            b'i' if cursor.eat_word("icmp") => self.compare(Predicate::integer),
            b's' if cursor.eat_word("store") => self.store(loc),
            b'p' if cursor.eat_word("phi") => self.phi(),
            _ => self.rarer_instruction(loc),
        }?;
        while self.reader.cursor.eat(b',') {
            self.attachment(loc, &mut op)?;
        }
        Ok((op, ty))
    }

    fn rarer_instruction(&mut self, loc: Loc) -> Read {
        let start = self.reader.cursor;
        match self.reader.cursor.word() {
            word @ (b"call" | b"tail" | b"musttail" | b"notail") => self.call(loc, word),
            b"add" => self.binary(G_ADD, Type::is_int),
            b"sub" => self.binary(G_SUB, Type::is_int),
            b"mul" => self.binary(G_MUL, Type::is_int),
            b"and" => self.binary(G_AND, Type::is_int),
            b"or" => self.binary(G_OR, Type::is_int),
            b"xor" => self.binary(G_XOR, Type::is_int),
            b"shl" => self.binary(G_SHL, Type::is_int),
            b"lshr" => self.binary(G_LSHR, Type::is_int),
            b"ashr" => self.binary(G_ASHR, Type::is_int),
            b"sdiv" => self.binary(G_SDIV, Type::is_int),
            b"udiv" => self.binary(G_UDIV, Type::is_int),
            b"srem" => self.binary(G_SREM, Type::is_int),
            b"urem" => self.binary(G_UREM, Type::is_int),
            b"fadd" => self.binary(G_FADD, Type::is_float),
            b"fsub" => self.binary(G_FSUB, Type::is_float),
            b"fmul" => self.binary(G_FMUL, Type::is_float),
            b"fdiv" => self.binary(G_FDIV, Type::is_float),
            b"frem" => self.binary(G_FREM, Type::is_float),
            b"fneg" => self.operand_where(Type::is_float).map(|(ty, value)| (Op::Unary(G_FNEG, value), ty)),
            b"fcmp" => self.compare(Predicate::float),
            b"select" => self.select(),
            b"freeze" => self.typed_value().map(|(ty, value)| (Op::Freeze(value), ty)),
            b"alloca" => self.alloca(),
            b"extractvalue" => self.extract(),
            b"insertvalue" => self.insert(),
            b"ret" => self.ret(),
            b"switch" => self.switch(),
            b"indirectbr" => self.indirect_jump(),
            b"unreachable" => Ok((Op::Unreachable, Type::VOID)),
            word if let Some(opcode) = cast_opcode(word) => self.cast(loc, opcode),
            b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad"
            | b"cleanupret" => refuse!(loc, "exception handling"),
            b"extractelement" => self.lane(false),
            b"insertelement" => self.lane(true),
            b"shufflevector" => self.shuffle(),
            b"fence" => self.ordering().map(|(ordering, scope)| (Op::Fence(ordering, scope), Type::VOID)),
            b"atomicrmw" => self.modify(loc),
            b"cmpxchg" => self.exchange(loc),
            word @ (b"va_arg" | b"callbr") => {
                refuse!(loc, "the instruction `{}`", word.escape_ascii())
            }
            _ if start.at_label() || start.peek() == b'}' => fail!(loc, "the block before this has no terminator"),
            _ => Err(start.expected("an instruction")),
        }
    }

    /// `!name !node`. Only locations, branch weights and what a GPU may assume of memory matter to us.
    #[inline]
    fn attachment(&mut self, loc: Loc, op: &mut Op) -> Result<()> {
        let cursor = &mut self.reader.cursor;
        if cursor.eat_word("!tbaa") {
            return skip_metadata(cursor);
        }
        cursor.expect(b'!')?;
        if cursor.eat_word("dbg") {
            self.body.locations.extend(Node::at(cursor).map(|node| (loc, node)));
        } else {
            match (cursor.word(), op) {
                (b"prof", Op::Branch { weighted, .. } | Op::Switch { weighted, .. }) => {
                    let node = self.reader.module.open_tuple(*cursor)?;
                    *weighted = self.branch_weights(node)?;
                }
                (b"amdgpu.no.fine.grained.memory", Op::Modify { is_near, .. }) => *is_near = true,
                (b"amdgpu.noclobber", Op::Load { flags, .. }) => *flags |= MemFlags::UNCLOBBERED,
                _ => {}
            }
        }
        skip_metadata(&mut self.reader.cursor)
    }

    fn branch_weights(&mut self, mut node: Cursor<'a>) -> Result<bool> {
        let loc = node.loc();
        if !node.eat(b'!') || node.raw_string()? != b"branch_weights" {
            return Ok(false);
        }
        let mut successors = self.body.successors[self.first_successor..].iter_mut();
        while node.eat(b',') {
            if node.peek() == b'!' {
                skip_metadata(&mut node)?;
                continue;
            }
            node.word();
            let Some(successor) = successors.next() else { fail!(loc, "there are more weights than successors") };
            successor.weight = node.parse_word::<i64>("a weight")? as u32;
        }
        if successors.next().is_some() {
            fail!(loc, "there are fewer weights than successors");
        }
        Ok(true)
    }

    /// Whether a comma and something other than metadata follow. If so, takes the comma.
    #[inline]
    pub(crate) fn more_operands(&mut self) -> bool {
        if self.reader.cursor.peek() != b',' {
            return false;
        }
        let mut ahead = self.reader.cursor;
        ahead.advance(1);
        if ahead.peek() != b'!' {
            self.reader.cursor = ahead;
        }
        ahead.peek() != b'!'
    }

    /// Flags, then a typed value whose type, or that of its lanes, must be `allowed`.
    #[inline]
    fn operand_where(&mut self, allowed: impl Fn(Type) -> bool) -> Result<(Type, Value)> {
        self.reader.skip_flags();
        let (loc, ty) = (self.reader.cursor.loc(), self.reader.ty()?);
        if !allowed(ty) && !allowed(self.reader.types().lanes(ty).1) {
            return Err(self.wrong_operand(loc, ty));
        }
        Ok((ty, self.value(ty)?))
    }

    #[cold]
    pub(crate) fn wrong_operand(&self, loc: Loc, ty: Type) -> crate::Error {
        crate::Error::new(loc, format_args!("this operand cannot have the type `{}`", self.reader.types().name(ty)))
    }

    /// A typed value whose type must be `expected`.
    #[inline]
    pub(crate) fn operand_of(&mut self, expected: Type) -> Result<Value> {
        let (loc, ty) = (self.reader.cursor.loc(), self.reader.ty()?);
        if ty == expected { self.value(ty) } else { Err(self.reader.mismatch(loc, expected, ty)) }
    }

    #[inline]
    pub fn pointer(&mut self) -> Result<(Type, Value)> {
        let (loc, ty) = (self.reader.cursor.loc(), self.reader.ty()?);
        if ty.is_pointer() { Ok((ty, self.value(ty)?)) } else { Err(self.wrong_operand(loc, ty)) }
    }

    fn integer(&mut self) -> Result<(Type, Value)> {
        let (loc, ty) = (self.reader.cursor.loc(), self.reader.ty()?);
        if ty.is_int() { Ok((ty, self.value(ty)?)) } else { Err(self.wrong_operand(loc, ty)) }
    }

    /// A vector and a comma: its type, its value, the number of its lanes and their type.
    fn vector(&mut self) -> Result<(Type, Value, u64, Type)> {
        let (loc, (ty, vector)) = (self.reader.cursor.loc(), self.typed_value()?);
        let (Some(lanes), element) = self.reader.types().lanes(ty) else { return Err(self.wrong_operand(loc, ty)) };
        self.reader.cursor.expect(b',').map(|()| (ty, vector, lanes, element))
    }

    /// `insertelement` or `extractelement`.
    fn lane(&mut self, inserts: bool) -> Read {
        let (ty, vector, _, element_type) = self.vector()?;
        if !inserts {
            return Ok((Op::ExtractLane { vector, index: self.integer()?.1 }, element_type));
        }
        let element = self.operand_of(element_type)?;
        self.reader.cursor.expect(b',')?;
        Ok((Op::InsertLane { vector, element, index: self.integer()?.1 }, ty))
    }

    fn shuffle(&mut self) -> Read {
        let (ty, first, count, element) = self.vector()?;
        let second = self.operand_of(ty)?;
        self.reader.cursor.expect(b',')?;
        let (loc, mask) = (self.reader.cursor.loc(), self.reader.typed_constant()?);
        let (pool, (lanes, index_type)) = (&self.reader.pool, self.reader.types().lanes(self.reader.type_of(mask)));
        let is_valid = |pick: &Value| match pool.values[*pick].kind {
            ValueKind::Int(lane) => (lane as u64) < 2 * count,
            kind => matches!(kind, ValueKind::Undefined | ValueKind::Zero),
        };
        let picks =
            if let ValueKind::Members(picks) = pool.values[mask].kind { picks.of(&pool.members) } else { &[mask] };
        if lanes.is_none() || index_type != Type::I32 || !picks.iter().all(is_valid) {
            fail!(loc, "a mask must be a vector of `i32` numbers below {}", 2 * count);
        }
        Ok((Op::Shuffle { first, second, mask }, self.reader.with_lanes(lanes, element)?))
    }

    fn binary(&mut self, opcode: Opcode, allowed: impl Fn(Type) -> bool) -> Read {
        let (ty, left) = self.operand_where(allowed)?;
        self.reader.cursor.expect(b',')?;
        Ok((Op::Binary(opcode, left, self.value(ty)?), ty))
    }

    fn compare(&mut self, named: impl Fn(&[u8]) -> Option<Predicate>) -> Read {
        self.reader.skip_flags();
        let start = self.reader.cursor;
        let predicate = named(self.reader.cursor.word()).ok_or_else(|| start.expected("a comparison"))?;
        let integer = predicate.is_integer();
        let (ty, left) =
            self.operand_where(|ty| if integer { ty.is_int() || ty.is_pointer() } else { ty.is_float() })?;
        self.reader.cursor.expect(b',')?;
        let lanes = self.reader.types().lanes(ty).0;
        Ok((Op::Compare(predicate, left, self.value(ty)?), self.reader.with_lanes(lanes, Type::I1)?))
    }

    fn cast(&mut self, loc: Loc, opcode: Opcode) -> Read {
        self.reader.skip_flags();
        let (from, value) = self.typed_value()?;
        self.reader.cursor.expect_word("to")?;
        let to = self.reader.ty()?;
        self.reader.check_cast(loc, opcode, from, to)?;
        Ok((Op::Cast(opcode, value), to))
    }

    fn select(&mut self) -> Read {
        let (loc, (choices, condition)) = (self.reader.cursor.loc(), self.operand_where(|ty| ty == Type::I1)?);
        self.reader.cursor.expect(b',')?;
        let (ty, if_true) = self.typed_value()?;
        self.reader.cursor.expect(b',')?;
        if choices != Type::I1 && self.reader.types().lanes(choices).0 != self.reader.types().lanes(ty).0 {
            return Err(self.wrong_operand(loc, choices));
        }
        Ok((Op::Select(condition, if_true, self.operand_of(ty)?), ty))
    }

    fn alloca(&mut self) -> Read {
        let (ty, layout) = self.reader.sized_type()?;
        let (mut count, mut align, mut space) = (None, layout.align, 0);
        while self.more_operands() {
            match self.reader.cursor.peek_word() {
                b"align" => align = self.reader.cursor.expect_word("align").and_then(|()| self.reader.alignment())?,
                b"addrspace" => space = self.reader.address_space()?,
                _ => count = Some(self.integer()?.1),
            }
        }
        Ok((Op::Alloca { ty, count, align }, Type::pointer(space)))
    }

    fn address(&mut self) -> Read {
        self.reader.cursor.eat_word("inbounds");
        self.reader.cursor.eat_word("nuw");
        self.reader.skip_flags();
        let mut walk = AddressWalk::new(self.reader.sized_type()?.0);
        self.reader.cursor.expect(b',')?;
        let ((ty, base), start) = (self.operand_where(Type::is_pointer)?, self.body.indices.len());
        let (mut lanes, pointer) = self.reader.types().lanes(ty);
        while self.more_operands() {
            let (loc, (ty, index)) = (self.reader.cursor.loc(), self.typed_value()?);
            if let (Some(own), _) = self.reader.types().lanes(ty)
                && *lanes.get_or_insert(own) != own
            {
                return Err(self.wrong_operand(loc, ty));
            }
            if let Some(scale @ 1..) = walk.step(&self.reader, loc, index)? {
                self.body.indices.push((index, scale));
            }
        }
        Ok((
            Op::Address { base, offset: walk.offset, indices: List::since(start, &self.body.indices) },
            self.reader.with_lanes(lanes, pointer)?,
        ))
    }

    /// The indices of `extractvalue` or `insertvalue`: the member's type and its first leaf.
    fn member_path(&mut self, mut ty: Type) -> Result<(Type, u32)> {
        let mut first_leaf = 0;
        self.reader.cursor.expect(b',')?;
        loop {
            let (loc, index, types) = (self.reader.cursor.loc(), self.reader.cursor.number()?, self.reader.types());
            let Some((member, _, leaves)) = types.member(ty, index).filter(|_| types.is_aggregate(ty)) else {
                fail!(loc, "this is not an index into `{}`", types.name(ty));
            };
            (ty, first_leaf) = (member, first_leaf + leaves as u32);
            if !self.more_operands() {
                return Ok((ty, first_leaf));
            }
        }
    }

    fn extract(&mut self) -> Read {
        let (ty, aggregate) = self.typed_value()?;
        let (member, first_leaf) = self.member_path(ty)?;
        Ok((Op::Extract { aggregate, first_leaf }, member))
    }

    fn insert(&mut self) -> Read {
        let (ty, aggregate) = self.typed_value()?;
        self.reader.cursor.expect(b',')?;
        let (loc, (found, member)) = (self.reader.cursor.loc(), self.typed_value()?);
        let (expected, first_leaf) = self.member_path(ty)?;
        if found != expected {
            return Err(self.reader.mismatch(loc, expected, found));
        }
        Ok((Op::Insert { aggregate, member, first_leaf }, ty))
    }

    fn phi(&mut self) -> Read {
        self.reader.skip_flags();
        let (ty, start) = (self.reader.value_type()?, self.body.incoming.len());
        while self.reader.cursor.eat(b'[') {
            let value = self.unchecked_value(ty)?;
            self.reader.cursor.expect(b',')?;
            let block = self.block_reference()?;
            self.reader.cursor.expect(b']')?;
            self.body.incoming.push((value, block));
            if !self.more_operands() {
                break;
            }
        }
        Ok((Op::Phi(List::since(start, &self.body.incoming)), ty))
    }

    fn ret(&mut self) -> Read {
        let (loc, expected) = (self.reader.cursor.loc(), self.body.return_type);
        let value = match self.result_type()? {
            found if found != expected => return Err(self.reader.mismatch(loc, expected, found)),
            Type::VOID => None,
            ty => Some(self.value(ty)?),
        };
        Ok((Op::Return(value), Type::VOID))
    }

    #[inline]
    fn successor(&mut self, case: Option<Value>) -> Result<()> {
        self.reader.cursor.expect_word("label")?;
        let block = self.block_reference()?;
        self.body.successors.push(Successor { block, case, weight: 0 });
        Ok(())
    }

    fn branch(&mut self) -> Read {
        if self.reader.cursor.peek() == b'l' {
            return self.successor(None).map(|()| (Op::Jump, Type::VOID));
        }
        let condition = self.operand_of(Type::I1)?;
        for _ in 0..2 {
            self.reader.cursor.expect(b',')?;
            self.successor(None)?;
        }
        Ok((Op::Branch { condition, weighted: false }, Type::VOID))
    }

    fn switch(&mut self) -> Read {
        let (ty, value) = self.integer()?;
        self.reader.cursor.expect(b',')?;
        self.successor(None)?;
        self.reader.cursor.expect(b'[')?;
        while !self.reader.cursor.eat(b']') {
            let (loc, case) = (self.reader.cursor.loc(), self.operand_of(ty)?);
            if !matches!(self.reader.pool.values[case].kind, ValueKind::Int(_) | ValueKind::Wide(_)) {
                fail!(loc, "a case must be a number");
            }
            self.reader.cursor.expect(b',')?;
            self.successor(Some(case))?;
        }
        Ok((Op::Switch { value, weighted: false }, Type::VOID))
    }

    fn indirect_jump(&mut self) -> Read {
        let (_, address) = self.pointer()?;
        self.reader.cursor.expect(b',')?;
        self.reader.cursor.expect(b'[')?;
        while self.reader.cursor.peek() != b']' && self.successor(None).map(|()| self.reader.cursor.eat(b','))? {}
        self.reader.cursor.expect(b']')?;
        Ok((Op::IndirectJump(address), Type::VOID))
    }
}
