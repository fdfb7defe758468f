//! Reading constants and constant expressions.

use super::Reader;
use super::cursor::unescape;
use crate::llvm::{Compound, Symbol, Type, TypeKind, Value, ValueData, ValueKind};
use crate::mir::Opcode;
use crate::mir::generic::*;
use crate::{List, Loc, Result, fail, refuse, sign_extend};

impl Reader<'_, '_> {
    #[inline]
    pub(crate) fn add_value(&mut self, ty: Type, kind: ValueKind) -> Value {
        self.pool.values.push(ValueData { ty, kind })
    }

    #[inline]
    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.pool.values[value].ty
    }

    #[inline]
    pub fn constant(&mut self, ty: Type) -> Result<Value> {
        let kind = match self.cursor.peek() {
            b'0'..=b'9' | b'-' if ty.is_int() => self.integer(ty)?,
            b'@' if ty.is_pointer() => ValueKind::Address(self.symbol()?, 0),
            b'n' if ty.is_pointer() && self.cursor.eat_word("null") => ValueKind::Int(0),
            _ => self.nested(|reader| reader.other_constant(ty))?,
        };
        Ok(self.add_value(ty, kind))
    }

    pub(crate) fn typed_constant(&mut self) -> Result<Value> {
        let (ty, _) = self.sized_type()?;
        self.constant(ty)
    }

    #[inline]
    pub fn symbol(&mut self) -> Result<Symbol> {
        let loc = self.cursor.loc();
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("a global name"));
        }
        let name = self.cursor.name(1)?;
        let Some(symbol) = self.module.symbol_named(&name) else { fail!(loc, "`@{name}` is not declared") };
        Ok(symbol)
    }

    fn other_constant(&mut self, ty: Type) -> Result<ValueKind> {
        let start = self.cursor;
        match (self.cursor.peek(), ty.kind()) {
            (b'0'..=b'9' | b'-' | b'+', TypeKind::Float(kind)) => return self.float(kind),
            (b'u', TypeKind::Int(_)) if self.cursor.peek_at(1) == b'0' => return self.integer(ty),
            (b'[' | b'{' | b'<', TypeKind::Compound) => return self.members(ty),
            _ => {}
        }
        let word = self.cursor.word();
        let (found, kind) = match word {
            b"true" => (Type::I1, ValueKind::Int(-1)),
            b"false" => (Type::I1, ValueKind::Int(0)),
            b"undef" | b"poison" => (ty, ValueKind::Undefined),
            b"zeroinitializer" => (ty, if ty.is_compound() { ValueKind::Zero } else { ValueKind::Int(0) }),
            b"c" => (ty, self.string(start.loc(), ty)?),
            b"splat" if self.types().is_vector(ty) => (ty, self.splat(ty)?),
            b"blockaddress" => (Type::PTR, self.block_address(start.loc())?),
            b"dso_local_equivalent" | b"no_cfi" => (Type::PTR, ValueKind::Address(self.symbol()?, 0)),
            b"getelementptr" => self.constant_address()?,
            b"add" => self.constant_operation(G_ADD)?,
            b"sub" => self.constant_operation(G_SUB)?,
            b"mul" => self.constant_operation(G_MUL)?,
            b"shl" => self.constant_operation(G_SHL)?,
            b"xor" => self.constant_operation(G_XOR)?,
            b"and" => self.constant_operation(G_AND)?,
            b"or" => self.constant_operation(G_OR)?,
            b"lshr" => self.constant_operation(G_LSHR)?,
            b"ashr" => self.constant_operation(G_ASHR)?,
            b"icmp" => (Type::I1, self.constant_comparison()?),
            b"select" => self.constant_choice()?,
            b"ptrauth" => refuse!(start.loc(), "the constant expression `{}`", word.escape_ascii()),
            _ => match cast_opcode(word) {
                Some(opcode) => self.constant_cast(start.loc(), opcode)?,
                None => return Err(start.expected(format_args!("a value of the type `{}`", self.types().name(ty)))),
            },
        };
        if found == ty { Ok(kind) } else { Err(self.mismatch(start.loc(), ty, found)) }
    }

    fn string(&mut self, loc: Loc, ty: Type) -> Result<ValueKind> {
        let start = self.pool.bytes.len();
        unescape(self.cursor.raw_string()?, &mut self.pool.bytes);
        let bytes = List::since(start, &self.pool.bytes);
        if self.types().compound(ty) != Some(&Compound::Array { len: bytes.len() as u64, element: Type::int(8) }) {
            fail!(loc, "this string of {} bytes is not a `{}`", bytes.len(), self.types().name(ty));
        }
        Ok(ValueKind::String(bytes))
    }

    fn members(&mut self, ty: Type) -> Result<ValueKind> {
        let (open, close): (&[u8], &[u8]) = match self.types().compound(ty) {
            Some(Compound::Array { .. }) => (b"[", b"]"),
            Some(Compound::Vector { .. }) => (b"<", b">"),
            Some(Compound::Struct { packed: true, .. }) => (b"<{", b"}>"),
            _ => (b"{", b"}"),
        };
        open.iter().try_for_each(|&bracket| self.cursor.expect(bracket))?;
        let mut members = Vec::new();
        for index in 0..self.types().member_count(ty) {
            if index > 0 {
                self.cursor.expect(b',')?;
            }
            members.push(self.member(ty, index)?);
        }
        close.iter().try_for_each(|&bracket| self.cursor.expect(bracket))?;
        Ok(ValueKind::Members(List::append(&mut self.pool.members, members)))
    }

    fn member(&mut self, of: Type, index: u64) -> Result<Value> {
        let (loc, found) = (self.cursor.loc(), self.ty()?);
        let expected = self.types().member(of, index).map_or(Type::VOID, |member| member.0);
        if found == expected { self.constant(found) } else { Err(self.mismatch(loc, expected, found)) }
    }

    fn splat(&mut self, ty: Type) -> Result<ValueKind> {
        self.cursor.expect(b'(')?;
        let lanes = std::iter::repeat_n(self.member(ty, 0)?, self.types().member_count(ty) as usize);
        self.cursor.expect(b')')?;
        Ok(ValueKind::Members(List::append(&mut self.pool.members, lanes)))
    }

    fn block_address(&mut self, loc: Loc) -> Result<ValueKind> {
        let (function, label) = super::outline::block_address(&mut self.cursor)?;
        let symbol = self.module.symbol_named(&function).and_then(|owner| self.module.block_symbol(owner, label));
        let Some(symbol) = symbol else { fail!(loc, "`@{function}` is not a function with a body") };
        Ok(ValueKind::Address(symbol, 0))
    }

    /// The operands of an expression, in brackets. The last two are scalars of one type, which is returned too.
    fn constant_operands<const N: usize>(&mut self) -> Result<(Type, [Value; N])> {
        let (loc, mut operands) = (self.cursor.loc(), [self.pool.values.next_id(); N]);
        for (index, operand) in operands.iter_mut().enumerate() {
            self.cursor.expect(if index == 0 { b'(' } else { b',' })?;
            *operand = self.typed_constant()?;
        }
        self.cursor.expect(b')')?;
        let ty = self.type_of(operands[N - 1]);
        if !(ty.is_int() || ty.is_pointer()) || self.type_of(operands[N - 2]) != ty {
            fail!(loc, "the operands must be integers or pointers of one type");
        }
        Ok((ty, operands))
    }

    fn constant_operation(&mut self, opcode: Opcode) -> Result<(Type, ValueKind)> {
        self.skip_flags();
        let (loc, (ty, [left, right])) = (self.cursor.loc(), self.constant_operands()?);
        if !ty.is_int() {
            fail!(loc, "the operands must be integers");
        }
        Ok((ty, ValueKind::Expression(opcode, left, Some(right))))
    }

    fn constant_comparison(&mut self) -> Result<ValueKind> {
        let start = self.cursor;
        let predicate =
            crate::mir::Predicate::integer(self.cursor.word()).ok_or_else(|| start.expected("a comparison"))?;
        self.constant_operands().map(|(_, [left, right])| ValueKind::Comparison(predicate, left, right))
    }

    fn constant_choice(&mut self) -> Result<(Type, ValueKind)> {
        let (loc, (ty, operands)) = (self.cursor.loc(), self.constant_operands()?);
        match self.type_of(operands[0]) {
            Type::I1 => Ok((ty, ValueKind::Choice(operands))),
            other => Err(self.mismatch(loc, Type::I1, other)),
        }
    }

    fn constant_cast(&mut self, loc: Loc, opcode: Opcode) -> Result<(Type, ValueKind)> {
        self.cursor.expect(b'(')?;
        let value = self.typed_constant()?;
        self.cursor.expect_word("to")?;
        let to = self.ty()?;
        self.cursor.expect(b')')?;
        let ValueData { ty: from, kind } = self.pool.values[value];
        self.check_cast(loc, opcode, from, to)?;
        let (from_bits, to_bits) = (self.types().bits(from), self.types().bits(to));
        Ok(match (opcode, kind) {
            _ if from == to => (to, kind),
            (G_INTTOPTR | G_PTRTOINT | G_TRUNC, ValueKind::Int(number)) if from_bits >= to_bits => {
                (to, ValueKind::Int(sign_extend(number, to_bits)))
            }
            _ => (to, ValueKind::Expression(opcode, value, None)),
        })
    }

    pub(crate) fn check_cast(&self, loc: Loc, opcode: Opcode, from: Type, to: Type) -> Result<()> {
        let types = self.types();
        if let ((Some(lanes), from), (Some(same), to)) = (types.lanes(from), types.lanes(to))
            && lanes == same
        {
            return self.check_cast(loc, opcode, from, to);
        }
        let (ints, floats) = (from.is_int() && to.is_int(), from.is_float() && to.is_float());
        let valid = match opcode {
            G_TRUNC => ints && from.scalar_bits() > to.scalar_bits(),
            G_ZEXT | G_SEXT => ints && from.scalar_bits() < to.scalar_bits(),
            G_FPTRUNC => floats && from.scalar_bits() > to.scalar_bits(),
            G_FPEXT => floats && from.scalar_bits() < to.scalar_bits(),
            G_FPTOSI | G_FPTOUI => from.is_float() && to.is_int(),
            G_SITOFP | G_UITOFP => from.is_int() && to.is_float(),
            G_PTRTOINT => from.is_pointer() && to.is_int(),
            G_INTTOPTR => from.is_int() && to.is_pointer(),
            G_ADDRSPACE_CAST => from.is_pointer() && to.is_pointer(),
            _ if from.is_pointer() || to.is_pointer() => from == to,
            _ => types.bits(from) == types.bits(to) && types.bits(to) > 0,
        };
        if !valid {
            fail!(loc, "this cast cannot make a `{}` of a `{}`", types.name(to), types.name(from));
        }
        Ok(())
    }

    fn constant_address(&mut self) -> Result<(Type, ValueKind)> {
        self.skip_flags();
        if self.cursor.eat_word("inrange") {
            self.cursor.skip_token()?;
        }
        self.cursor.expect(b'(')?;
        let mut walk = AddressWalk::new(self.sized_type()?.0);
        self.cursor.expect(b',')?;
        let (loc, base) = (self.cursor.loc(), self.typed_constant()?);
        let ValueData { ty, kind } = self.pool.values[base];
        if !ty.is_pointer() {
            return Err(self.mismatch(loc, Type::PTR, ty));
        }
        let mut varying = None;
        while self.cursor.eat(b',') {
            self.cursor.eat_word("inrange");
            let (loc, index) = (self.cursor.loc(), self.typed_constant()?);
            match walk.step(self, loc, index)? {
                Some(1) if varying.is_none() && self.types().bits(ty) == self.type_of(index).scalar_bits() => {
                    varying = Some(index)
                }
                Some(_) => refuse!(loc, "an index that is itself an address"),
                None => {}
            }
        }
        self.cursor.expect(b')')?;
        let bits = self.types().bits(ty);
        let kind = match kind {
            ValueKind::Address(symbol, offset) => {
                ValueKind::Address(symbol, sign_extend(offset.wrapping_add(walk.offset), bits))
            }
            ValueKind::Int(number) => ValueKind::Int(sign_extend(number.wrapping_add(walk.offset), bits)),
            _ => {
                let offset = self.add_value(Type::int(bits), ValueKind::Int(sign_extend(walk.offset, bits)));
                ValueKind::Expression(G_PTR_ADD, base, Some(offset))
            }
        };
        Ok((ty, varying.map_or(kind, |index| ValueKind::Expression(G_PTR_ADD, self.add_value(ty, kind), Some(index)))))
    }

    /// Takes the flags after an opcode. They only ever permit more, so it is right to ignore them.
    #[inline]
    pub(crate) fn skip_flags(&mut self) {
        loop {
            let cursor = &mut self.cursor;
            let taken = match cursor.peek() {
                b'i' => cursor.peek_at(1) == b'n' && cursor.eat_word("inbounds"),
                b'n' if cursor.eat_word("nuw") || cursor.eat_word("nsw") || cursor.eat_word("nneg") => true,
                b'n' => {
                    cursor.peek_at(1) != b'e'
                        && ["nusw", "nnan", "ninf", "nsz"].iter().any(|flag| cursor.eat_word(flag))
                }
                b'd' => cursor.eat_word("disjoint"),
                b's' => cursor.eat_word("samesign"),
                b'e' => cursor.eat_word("exact"),
                b'a' | b'c' | b'f' | b'r' => {
                    ["fast", "contract", "arcp", "afn", "reassoc"].iter().any(|flag| cursor.eat_word(flag))
                }
                _ => false,
            };
            if !taken {
                return;
            }
        }
    }
}

#[inline]
pub fn cast_opcode(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"zext" => G_ZEXT,
        b"sext" => G_SEXT,
        b"trunc" => G_TRUNC,
        b"ptrtoint" | b"ptrtoaddr" => G_PTRTOINT,
        b"inttoptr" => G_INTTOPTR,
        b"bitcast" => G_BITCAST,
        b"addrspacecast" => G_ADDRSPACE_CAST,
        b"fptosi" => G_FPTOSI,
        b"fptoui" => G_FPTOUI,
        b"sitofp" => G_SITOFP,
        b"uitofp" => G_UITOFP,
        b"fpext" => G_FPEXT,
        b"fptrunc" => G_FPTRUNC,
        _ => return None,
    })
}

/// Follows the indices of a `getelementptr` through its type, adding up the constant ones.
pub struct AddressWalk {
    ty: Type,
    first: bool,
    pub offset: i64,
}

impl AddressWalk {
    #[inline]
    pub fn new(ty: Type) -> Self {
        Self { ty, first: true, offset: 0 }
    }

    /// Takes one index. If that is not a number, returns the size by which it is to be multiplied.
    #[inline]
    pub fn step(&mut self, reader: &Reader<'_, '_>, loc: Loc, index: Value) -> Result<Option<u64>> {
        let (types, ValueData { ty, kind }) = (reader.types(), reader.pool.values[index]);
        if !types.lanes(ty).1.is_int() {
            fail!(loc, "an index must be an integer");
        }
        if !std::mem::take(&mut self.first) {
            // A field's number may be given once for each lane.
            let field = match kind {
                ValueKind::Members(lanes) => {
                    let mut kinds = lanes.of(&reader.pool.members).iter().map(|&lane| reader.pool.values[lane].kind);
                    kinds.next().filter(|&first| kinds.all(|kind| kind == first)).unwrap_or(kind)
                }
                ValueKind::Zero => ValueKind::Int(0),
                _ => kind,
            };
            match (types.compound(self.ty), field) {
                (Some(&(Compound::Array { element, .. } | Compound::Vector { element, .. })), _) => self.ty = element,
                (Some(Compound::Struct { .. }), ValueKind::Int(field))
                    if let Some(member) = types.member(self.ty, field as u64) =>
                {
                    (self.ty, self.offset) = (member.0, self.offset.wrapping_add(member.1 as i64));
                    return Ok(None);
                }
                _ => fail!(loc, "this is not an index into `{}`", types.name(self.ty)),
            }
        }
        let scale = types.size(self.ty);
        let ValueKind::Int(number) = kind else { return Ok(Some(scale)) };
        self.offset = self.offset.wrapping_add(number.wrapping_mul(scale as i64));
        Ok(None)
    }
}
