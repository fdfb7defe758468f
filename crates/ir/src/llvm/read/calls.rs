//! Reading calls, and checking those of intrinsics against what the intrinsic takes.

use smallvec::SmallVec;

use super::function::FunctionReader;
use super::outline::skip_metadata;
use super::{Cursor, Reader};
use crate::llvm::{Argument, Attributes, Call, Intrinsic, Op, Passing, PassingFlags, Type, ValueKind};
use crate::mir::generic::{G_DEBUGTRAP, G_TRAP};
use crate::{List, Loc, Result, fail, refuse};

impl Reader<'_, '_> {
    #[inline]
    pub(crate) fn check_passing(&self, loc: Loc, ty: Type, passing: Passing) -> Result<()> {
        if passing.flags.intersects(PassingFlags::BY_VALUE | PassingFlags::STRUCT_RETURN) && !ty.is_pointer() {
            fail!(loc, "`byval` and `sret` apply only to pointers");
        } else if self.module.data_layout.is_gpu && passing.align.bytes() > 16 {
            refuse!(loc, "an argument on a GPU's stack that is aligned to more than 16 bytes");
        }
        Ok(())
    }
}

impl FunctionReader<'_, '_> {
    /// `keyword` is `call`, or the word before it.
    pub fn call(&mut self, loc: Loc, keyword: &[u8]) -> Result<(Op, Type)> {
        if keyword != b"call" {
            self.reader.cursor.expect_word("call")?;
        }
        self.reader.skip_flags();
        let convention = self.reader.calling_convention()?;
        let mut result = self.reader.passing()?;
        let space = self.reader.address_space()?;
        let ty = self.result_type()?;
        let (mut declared, mut variadic) = (None, false);
        if self.reader.cursor.peek() == b'(' {
            let types = declared.insert(SmallVec::<[Type; 8]>::new());
            variadic = self.reader.parameters(|reader| reader.ty().map(|ty| types.push(ty)))?;
        }
        // An intrinsic need not be declared.
        let (at_callee, mut after_callee) = (self.reader.cursor, self.reader.cursor);
        let name = at_callee.rest().starts_with(b"@llvm.").then(|| after_callee.name(1)).transpose()?;
        let undeclared = name.filter(|name| self.reader.module.symbol_named(name).is_none());
        let mut intrinsic = undeclared.and_then(|name| Intrinsic::named(&name.spelling()));
        if after_callee.eat_word("asm") {
            // Neither changes anything here: all assembly has effects, and the stack is always aligned.
            after_callee.eat_word("sideeffect");
            after_callee.eat_word("alignstack");
            if after_callee.peek() != b'"' {
                refuse!(after_callee.loc(), "inline assembly that is `{}`", after_callee.word().escape_ascii());
            }
            intrinsic = Some(Intrinsic::Assembly(after_callee.loc()));
            after_callee.raw_string()?;
            after_callee.expect(b',')?;
            after_callee.raw_string()?;
        }
        let callee = if intrinsic.is_some() {
            self.reader.cursor = after_callee;
            self.reader.add_value(Type::PTR, ValueKind::Undefined)
        } else {
            self.value(Type::pointer(space))?
        };
        let arguments = self.arguments()?;
        let mut attributes = Attributes::default();
        self.reader.attributes(&mut attributes)?;

        let passed = || arguments.of(&self.body.arguments).iter().map(|argument| self.reader.type_of(argument.value));
        if declared.is_some_and(|types| !passed().take(if variadic { types.len() } else { usize::MAX }).eq(types)) {
            fail!(loc, "the arguments do not match the function type");
        }
        if let ValueKind::Address(symbol, 0) = self.reader.pool.values[callee].kind {
            let data = &self.reader.module.symbols[symbol];
            (intrinsic, attributes.flags) = (data.intrinsic, attributes.flags | data.attributes.flags);
            attributes.refused_in_calls = attributes.refused_in_calls.or(data.attributes.refused_in_calls);
            // What the callee declares holds even where the call does not repeat it.
            let passings = self.body.arguments[arguments.range()].iter_mut().map(|argument| &mut argument.passing);
            for (passing, &declared) in std::iter::once(&mut result).chain(passings).zip(&data.passing) {
                if passing.flags.is_empty() && passing.align == crate::Align::BYTE {
                    *passing = Passing { pointee_align: passing.pointee_align, ..declared };
                }
            }
        }
        match attributes.refused_in_calls {
            Some(b"dontcall-error") => fail!(loc, "the callee has the attribute `error`, so it must not be called"),
            // clang puts this on every call, and it matters only to traps.
            Some(b"trap-func-name") if !matches!(intrinsic, Some(Intrinsic::Operation(G_TRAP | G_DEBUGTRAP))) => {}
            Some(attribute) => refuse!(loc, "a call with the attribute `{}`", attribute.escape_ascii()),
            None => {}
        }
        if let Some(intrinsic) = intrinsic.filter(|it| !matches!(it, Intrinsic::Assembly(_))) {
            self.check_intrinsic(loc, at_callee, intrinsic, ty, arguments)?;
        }
        for argument in arguments.of(&self.body.arguments) {
            self.reader.check_passing(loc, self.reader.type_of(argument.value), argument.passing)?;
        }
        if self.reader.cursor.peek() == b'[' {
            if intrinsic != Some(Intrinsic::Hint) {
                refuse!(self.reader.cursor.loc(), "operand bundles");
            }
            self.reader.cursor.skip_token()?;
        }
        let must_be_tail = keyword == b"musttail";
        let may_be_tail = must_be_tail || keyword == b"tail";
        let flags = attributes.flags;
        self.body.calls.push(Call {
            callee,
            intrinsic,
            arguments,
            result,
            convention,
            variadic,
            may_be_tail,
            must_be_tail,
            flags,
        });
        Ok((Op::Call(self.body.calls.len() as u32 - 1), ty))
    }

    fn arguments(&mut self) -> Result<List<Argument>> {
        let start = self.body.arguments.len();
        self.reader.cursor.expect(b'(')?;
        while self.reader.cursor.peek() != b')' {
            let argument = if self.reader.cursor.eat_word("metadata") {
                self.metadata_argument()?
            } else {
                let (ty, passing) = (self.reader.value_type()?, self.reader.passing()?);
                Argument { value: self.value(ty)?, passing }
            };
            self.body.arguments.push(argument);
            if !self.reader.cursor.eat(b',') {
                break;
            }
            if self.reader.cursor.at_word("...") {
                refuse!(self.reader.cursor.loc(), "forwarding variable arguments");
            }
        }
        self.reader.cursor.expect(b')')?;
        Ok(List::since(start, &self.body.arguments))
    }

    fn metadata_argument(&mut self) -> Result<Argument> {
        if self.reader.cursor.peek() == b'!' {
            skip_metadata(&mut self.reader.cursor)?;
        } else {
            let ty = self.reader.value_type()?;
            self.unchecked_value(ty)?;
        }
        Ok(Argument { value: self.reader.add_value(Type::METADATA, ValueKind::Undefined), passing: Passing::default() })
    }

    fn check_intrinsic(
        &self,
        loc: Loc,
        callee: Cursor<'_>,
        intrinsic: Intrinsic,
        result: Type,
        arguments: List<Argument>,
    ) -> Result<()> {
        let name = || { callee }.name(1).map_or(String::new(), |name| name.to_string());
        let (types, signature) = (self.reader.types(), intrinsic.signature());
        let arguments =
            arguments.of(&self.body.arguments).iter().map(|argument| self.reader.pool.values[argument.value]);
        let count = arguments.len();
        let first = arguments.clone().next().map_or(Type::VOID, |argument| argument.ty);
        let is_lanewise = matches!(
            intrinsic,
            Intrinsic::Operation(_) | Intrinsic::Identity | Intrinsic::MultiplyAdd | Intrinsic::IsFloatClass
        );
        let takes_vectors = matches!(
            intrinsic,
            Intrinsic::Hint
                | Intrinsic::IsConstant
                | Intrinsic::Reduction(_)
                | Intrinsic::WithOverflow(_)
                | Intrinsic::FirstLane
        );
        if intrinsic == Intrinsic::Unknown || (types.is_vector(first) && !is_lanewise && !takes_vectors) {
            refuse!(loc, "the intrinsic `{}`", name());
        }
        let all =
            std::iter::once((result, false)).chain(arguments.map(|it| (it.ty, matches!(it.kind, ValueKind::Int(_)))));
        let member = |ty, index| types.member(ty, index).map(|member| member.0);
        let shape = types.lanes(if is_lanewise { result } else { member(result, 1).unwrap_or(Type::VOID) }).0;
        let lane = |ty| if types.lanes(ty).0 == shape { types.lanes(ty).1 } else { ty };
        let is_pair = |ty, second| {
            types.is_aggregate(ty) && [0, 1, 2].map(|index| member(ty, index)) == [Some(first), second, None]
        };
        let matching = signature.iter().zip(all).filter(|&(letter, (ty, is_number))| match letter {
            b'i' => lane(ty).is_int(),
            b'f' => lane(ty).is_float(),
            b'V' => types.is_vector(ty) && types.lanes(ty).1 == result,
            b'p' => ty.is_pointer(),
            b'v' => ty == Type::VOID,
            b'c' => ty.is_int() && is_number,
            b'o' => {
                is_pair(ty, member(ty, 1))
                    && member(ty, 1).map(|it| types.lanes(it)) == Some((types.lanes(first).0, Type::I1))
            }
            b'e' => is_pair(ty, Some(Type::I32)),
            b'2' => is_pair(ty, Some(first)),
            b'I' => types.is_vector(ty) && types.lanes(ty).1.is_int(),
            b'=' => ty == first,
            _ => ty != Type::VOID && (!ty.is_compound() || intrinsic == Intrinsic::Identity && types.is_vector(ty)),
        });
        let has_extra = matches!(intrinsic, Intrinsic::Reduction(_)) && count >= signature.len();
        if matching.count() != signature.len()
            || has_extra
            || types.is_vector(result) != (is_lanewise && types.is_vector(first))
        {
            fail!(loc, "the types of this call do not suit `{}`", name());
        }
        Ok(())
    }
}
