//! Reading types.

use super::{Name, Reader};
use crate::llvm::{Compound, FloatKind, Layout, MAX_BITS, MAX_SCALARS, Type};
use crate::{Align, Error, Loc, Result, fail, refuse};

impl<'a> Reader<'a, '_> {
    #[inline(always)]
    pub fn ty(&mut self) -> Result<Type> {
        let (ty, length) = match (self.cursor.window(0) as u32).to_le_bytes() {
            [b'p', b't', b'r', b' ' | b','] if self.cursor.peek_at(4) > b' ' && self.cursor.peek_at(4) != b'a' => {
                (Type::PTR, 3)
            }
            [b'i', b'3', b'2', b' ' | b','] => (Type::I32, 3),
            [b'i', b'6', b'4', b' ' | b','] => (Type::I64, 3),
            [b'i', b'8', b' ' | b',', _] => (Type::int(8), 2),
            [b'i', b'1', b' ', _] => (Type::I1, 2),
            _ => return self.any_type(),
        };
        self.cursor.advance(length);
        Ok(ty)
    }

    fn any_type(&mut self) -> Result<Type> {
        let loc = self.cursor.loc();
        let mut ty = match self.cursor.peek() {
            b'%' => {
                let name = self.cursor.name(1)?;
                let Some(&ty) = self.module.named_types.get(&name) else {
                    fail!(loc, "the type `%{name}` is not defined")
                };
                ty
            }
            b'[' | b'<' | b'{' => self.nested(|reader| reader.compound_type(None))?,
            _ => self.word_type()?,
        };
        // Pointers were once spelled with the type that they point to.
        while self.cursor.eat(b'*') {
            ty = Type::PTR;
        }
        Ok(ty)
    }

    fn word_type(&mut self) -> Result<Type> {
        let (loc, word) = (self.cursor.loc(), self.cursor.peek_word());
        let ty = match word {
            b"void" => Type::VOID,
            b"half" => Type::float(FloatKind::Half),
            b"float" => Type::float(FloatKind::Single),
            b"double" => Type::float(FloatKind::Double),
            b"fp128" => Type::float(FloatKind::Quad),
            b"metadata" => Type::METADATA,
            b"ptr" => {
                self.cursor.advance(word.len());
                return self.address_space().map(Type::pointer);
            }
            b"bfloat" | b"x86_fp80" | b"ppc_fp128" | b"x86_amx" | b"token" | b"target" | b"label" => {
                refuse!(loc, "the type `{}`", word.escape_ascii())
            }
            [b'i', digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
                match self.cursor.short_number(1) {
                    Some((bits @ 1.., _)) if u64::from(bits) <= MAX_BITS => Type::int(bits),
                    _ => fail!(loc, "an integer type must have from 1 to {MAX_BITS} bits"),
                }
            }
            _ => return Err(self.cursor.expected("a type")),
        };
        self.cursor.advance(word.len());
        Ok(ty)
    }

    /// An optional `addrspace(N)`.
    pub fn address_space(&mut self) -> Result<u8> {
        if !self.cursor.eat_word("addrspace") {
            return Ok(0);
        }
        self.cursor.expect(b'(')?;
        let space = self.cursor.parse_word("an address space below 256")?;
        if self.module.data_layout.is_gpu && (7..=9).contains(&space) {
            refuse!(self.cursor.loc(), "a pointer to a buffer, in the address space {space}");
        }
        self.cursor.expect(b')')?;
        Ok(space)
    }

    /// What follows `%name = type`.
    pub(crate) fn type_definition(&mut self, name: &Name<'a>) -> Result<Type> {
        let (loc, name) = (self.cursor.loc(), name.to_string().into_bytes());
        match self.cursor.peek() {
            _ if self.cursor.eat_word("opaque") => self.intern(loc, Compound::Opaque { name }),
            b'{' | b'<' => self.compound_type(Some(name)),
            _ => self.ty(),
        }
    }

    fn compound_type(&mut self, name: Option<Vec<u8>>) -> Result<Type> {
        let loc = self.cursor.loc();
        let angled = self.cursor.eat(b'<');
        let compound = if self.cursor.eat(b'{') {
            let mut fields = Vec::new();
            while !self.cursor.eat(b'}') {
                if !fields.is_empty() {
                    self.cursor.expect(b',')?;
                }
                fields.push(self.member_type()?);
            }
            Compound::Struct { fields, packed: angled, name }
        } else if angled {
            if self.cursor.at_word("vscale") {
                refuse!(loc, "scalable vectors");
            }
            let (len, element) = self.length_and_element()?;
            let ty = self.with_lanes(Some(len), element)?;
            return self.cursor.expect(b'>').map(|()| ty);
        } else {
            self.cursor.expect(b'[')?;
            let (len, element) = self.length_and_element()?;
            self.cursor.expect(b']')?;
            Compound::Array { len, element }
        };
        if angled {
            self.cursor.expect(b'>')?;
        }
        self.intern(loc, compound)
    }

    fn length_and_element(&mut self) -> Result<(u64, Type)> {
        let len = self.cursor.number()?;
        self.cursor.expect_word("x")?;
        Ok((len, self.member_type()?))
    }

    fn member_type(&mut self) -> Result<Type> {
        let (loc, ty) = (self.cursor.loc(), self.ty()?);
        if ty == Type::VOID || ty == Type::METADATA {
            fail!(loc, "`{}` cannot be a member of another type", self.types().name(ty));
        }
        Ok(ty)
    }

    /// A vector of so many elements, or with no number, just the element.
    #[inline]
    pub(crate) fn with_lanes(&mut self, lanes: Option<u64>, element: Type) -> Result<Type> {
        let Some(len) = lanes else { return Ok(element) };
        if element.is_compound() || !(1..=MAX_BITS / u64::from(self.types().bits(element))).contains(&len) {
            fail!(self.cursor.loc(), "a vector must hold at least one scalar, and at most {MAX_BITS} bits");
        }
        self.intern(self.cursor.loc(), Compound::Vector { len, element })
    }

    pub(crate) fn intern(&mut self, loc: Loc, compound: Compound) -> Result<Type> {
        let interned = self.pool.types.intern(&self.module.types, &self.module.data_layout, compound);
        interned.map_err(|reason| Error::new(loc, reason))
    }

    /// A type that has a size.
    #[inline(always)]
    pub(crate) fn sized_type(&mut self) -> Result<(Type, Layout)> {
        let (loc, ty) = (self.cursor.loc(), self.ty()?);
        let Some(layout) = self.types().layout(ty) else {
            fail!(loc, "the type `{}` has no size", self.types().name(ty))
        };
        Ok((ty, layout))
    }

    /// A type whose values can be held in registers.
    #[inline(always)]
    pub(crate) fn value_type(&mut self) -> Result<Type> {
        let (loc, ty) = (self.cursor.loc(), self.ty()?);
        if !(ty.is_int() || ty.is_pointer()) {
            self.check_value_type(loc, ty)?;
        }
        Ok(ty)
    }

    fn check_value_type(&self, loc: Loc, ty: Type) -> Result<()> {
        match self.types().layout(ty) {
            None => fail!(loc, "a value cannot have the type `{}`", self.types().name(ty)),
            Some(layout) if layout.leaves > MAX_SCALARS => {
                fail!(loc, "a value of this type has more than the limit of {MAX_SCALARS} scalars")
            }
            Some(_) => Ok(()),
        }
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let (loc, bytes) = (self.cursor.loc(), self.cursor.number()?);
        if !bytes.is_power_of_two() || bytes > 1 << 32 {
            fail!(loc, "an alignment must be a power of two, at most 2^32");
        }
        Ok(Align::of(bytes))
    }

    #[cold]
    pub fn mismatch(&self, loc: Loc, expected: Type, found: Type) -> Error {
        let types = self.types();
        Error::new(loc, format_args!("expected the type `{}`, found `{}`", types.name(expected), types.name(found)))
    }
}
