//! Operands. One that we have no model of becomes text.

use std::ops::Range;

use super::Reading;
use super::blocks::number_and_name;
use crate::isa::{Bank, Class, Mask, SubReg};
use crate::llvm::{Cursor, MAX_BITS};
use crate::mir::print::REG_FLAGS;
use crate::mir::{Label, Llt, Modifier, Operand, Predicate, Reg, RegFlags, RegOperand, Slot, VReg, generic};
use crate::{Id, Loc, Result, fail, sign_extend};

/// What follows `%` in an operand that is not a virtual register.
const NOT_REGISTERS: [&[u8]; 9] =
    [b"bb.", b"label.", b"stack.", b"fixed-stack.", b"const.", b"jump-table.", b"subreg.", b"ir.", b"ir-block."];

impl<'a> Reading<'_, 'a> {
    pub(crate) fn numbered_vreg(&mut self, loc: Loc, number: u64) -> Result<VReg> {
        if number > self.max_number {
            fail!(loc, "this number is too large for so small a function");
        }
        while self.function.vregs().len() <= number as usize {
            self.function.new_vreg(Llt::NONE);
        }
        Ok(VReg::new(number as usize))
    }

    /// Numbered registers keep their numbers, so those with names must come after them all.
    pub(crate) fn reserve_numbered_vregs(&mut self, body: Range<usize>) -> Result<()> {
        let text = &self.text[..body.end];
        let numbers = memchr::memchr_iter(b'%', &text[body.clone()])
            .filter_map(|at| number_and_name(Cursor::new(text, Loc((body.start + at + 1) as u32)).peek_word()));
        let highest = numbers.map(|(number, _)| number).filter(|&number| number <= self.max_number).max();
        highest.map_or(Ok(()), |number| self.numbered_vreg(Loc(0), number).map(drop))
    }

    pub(crate) fn set_class(&mut self, loc: Loc, reg: VReg, name: &[u8]) {
        let isa = self.function.isa;
        if let Some(class) = isa.classes.iter().position(|class| class.name.as_bytes() == name) {
            (self.function[reg].class, self.function[reg].bank) =
                (Some(Class(class as u8)), Some(isa.classes[class].bank));
        } else if let Some(bank) = isa.banks.iter().position(|bank| bank.as_bytes() == name) {
            self.function[reg].bank = Some(Bank(bank as u8));
        } else if name != b"_" {
            self.function.kept.classes.insert(reg, String::from_utf8_lossy(name).into_owned());
            self.function.kept.opaque_value.get_or_insert(loc);
        }
    }

    pub(crate) fn low_level_type(&self, cursor: &mut Cursor<'a>) -> Result<Llt> {
        let start = *cursor;
        let lanes = if cursor.eat(b'<') { Some(cursor.number()?) } else { None };
        lanes.map_or(Ok(()), |_| cursor.expect_word("x"))?;
        let element =
            match cursor.word().split_first().and_then(|(&kind, digits)| Some((kind, number_and_name(digits)?.0))) {
                Some((b's', bits @ 1..=MAX_BITS)) => Llt::scalar(bits as u32),
                Some((b'p', space @ ..256)) => {
                    Llt::pointer(space as u8, (self.module.data_layout.pointer_bits)(space as u8))
                }
                _ => return Err(start.expected("a type, such as `s32`")),
            };
        match lanes {
            None => Ok(element),
            Some(lanes) if (1..=MAX_BITS / u64::from(element.bits())).contains(&lanes) => {
                cursor.expect(b'>').map(|()| Llt::vector(lanes as u16, element))
            }
            Some(_) => fail!(start.loc(), "a vector must hold at least one scalar, and at most {MAX_BITS} bits"),
        }
    }

    pub(crate) fn text_operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Operand> {
        let text = self.skip_item(cursor)?;
        Ok(Operand::Text(self.function.texts.push(text)))
    }

    /// A register with its flags, if one is here.
    pub fn register(&mut self, cursor: &mut Cursor<'a>, mut flags: RegFlags) -> Result<Option<Operand>> {
        let start = *cursor;
        loop {
            flags |= match cursor.peek_word() {
                b"implicit" => RegFlags::IMPLICIT,
                b"implicit-def" => RegFlags::IMPLICIT | RegFlags::DEF,
                b"def" => RegFlags::DEF,
                b"debug-use" => RegFlags::UNDEF,
                word if let Some(flag) = REG_FLAGS.iter().find(|flag| flag.0.as_bytes() == word) => flag.1,
                _ => break,
            };
            cursor.word();
        }
        self.function.kept.has_liveness_flags |= flags.intersects(RegFlags::KILL | RegFlags::DEAD);
        let loc = cursor.loc();
        let is_virtual =
            cursor.peek() == b'%' && !NOT_REGISTERS.iter().any(|prefix| cursor.rest()[1..].starts_with(prefix));
        let (reg, sub) = match cursor.peek_word() {
            [] if is_virtual => {
                cursor.advance(1);
                let word = cursor.word();
                let (name, sub) = word.split_at(memchr::memchr(b'.', word).unwrap_or(word.len()));
                let reg = match number_and_name(name) {
                    Some((number, _)) => self.numbered_vreg(loc, number)?,
                    None if name.is_empty() => fail!(loc, "a register needs a name or a number"),
                    None => *self.named_vregs.entry(name).or_insert_with(|| self.function.new_vreg(Llt::NONE)),
                };
                if cursor.peek() == b':' && cursor.peek_at(1) != b':' {
                    cursor.advance(1);
                    self.set_class(loc, reg, cursor.word());
                }
                (reg.into(), sub.strip_prefix(b"."))
            }
            word @ ([b'$', ..] | b"_") => {
                cursor.word();
                (
                    match self.names.registers.get(&word[1..]) {
                        Some(&reg) => reg.into(),
                        None if matches!(word, b"$noreg" | b"_") => Reg::NONE,
                        None => Reg::opaque(self.function.text(&String::from_utf8_lossy(&word[1..]))),
                    },
                    None,
                )
            }
            _ if loc == start.loc() => return Ok(None),
            _ => return Err(cursor.expected("a register")),
        };
        if cursor.peek() == b'(' {
            let mut inside = *cursor;
            inside.advance(1);
            match reg.virt() {
                Some(reg) if !inside.at_word("tied-def") => self.function[reg].ty = self.low_level_type(&mut inside)?,
                // Where no row says so, a tie is kept by never renaming.
                _ => flags.remove(RegFlags::RENAMABLE),
            }
            cursor.skip_token()?;
        }
        let known = |name: &[u8]| self.function.isa.sub_regs.iter().position(|sub| sub.name.as_bytes() == name);
        Ok(Some(match sub.map(known) {
            Some(None) => {
                self.function.kept.opaque_value.get_or_insert(loc);
                let text =
                    String::from_utf8_lossy(self.text[start.loc().offset()..cursor.loc().offset()].trim_ascii_end())
                        .into_owned();
                Operand::Text(self.function.texts.push(text))
            }
            sub => Operand::Reg(RegOperand { reg, flags, sub: sub.flatten().map(|index| SubReg::new(index as u8)) }),
        }))
    }

    pub(crate) fn slot_named(&self, loc: Loc, name: &[u8]) -> Result<Slot> {
        let (is_fixed, rest) = name.strip_prefix(b"fixed-").map_or((false, name), |rest| (true, rest));
        let slot = rest
            .strip_prefix(b"stack.")
            .and_then(number_and_name)
            .and_then(|(number, _)| self.slots.get(&(is_fixed, number)));
        let Some(&slot) = slot else { fail!(loc, "`%{}` is not defined", name.escape_ascii()) };
        Ok(slot)
    }

    pub fn operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Operand> {
        if let Some(register) = self.register(cursor, RegFlags::empty())? {
            return Ok(register);
        }
        let start = *cursor;
        if let Some(operand) = self.modelled_operand(cursor)? {
            return Ok(operand);
        }
        *cursor = start;
        let is_mask = cursor.rest().starts_with(b"csr_") || cursor.at_word("CustomRegMask");
        self.text_operand(cursor).map(|operand| {
            if let (Operand::Text(text), true) = (operand, is_mask) { Operand::OpaqueMask(text) } else { operand }
        })
    }

    fn modelled_operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<Operand>> {
        let (isa, loc, mut modifier) = (self.function.isa, cursor.loc(), Modifier::default());
        if cursor.eat_word("target-flags") {
            let flags = cursor.rest();
            cursor.skip_token()?;
            let is_spelled = |name: &&str| {
                flags
                    .get(1..)
                    .and_then(|rest| rest.strip_prefix(name.as_bytes()))
                    .is_some_and(|rest| rest.starts_with(b")"))
            };
            let Some(index) = isa.modifiers.iter().position(is_spelled) else { return Ok(None) };
            modifier = Modifier(index as u8);
        }
        let label = match (cursor.peek(), cursor.peek_word()) {
            (b'@', _) => Label::Symbol(self.symbol(cursor)?),
            (b'&', _) => Label::External(self.function.text(&String::from_utf8_lossy(&cursor.name(1)?.spelling()))),
            (_, b"blockaddress") => {
                cursor.word();
                cursor.expect(b'(')?;
                let function = self.symbol(cursor)?;
                cursor.expect(b',')?;
                let Some(symbol) = self.block_address(function, cursor) else { return Ok(None) };
                cursor.expect(b')')?;
                Label::Symbol(symbol)
            }
            (b'%', _) => {
                cursor.advance(1);
                let word = cursor.word();
                let (kind, rest) = word.split_at(memchr::memchr(b'.', word).map_or(0, |dot| dot + 1));
                let number = number_and_name(rest).map(|(number, _)| number);
                let label = match (kind, number) {
                    (b"bb.", Some(number)) => return Ok(Some(self.block(loc, number)?.into())),
                    (b"stack." | b"fixed-stack.", _) => return Ok(Some(self.slot_named(loc, word)?.into())),
                    (b"subreg.", _) => {
                        return Ok(isa
                            .sub_regs
                            .iter()
                            .position(|sub| sub.name.as_bytes() == rest)
                            .filter(|_| matches!(self.opcode, generic::SUBREG_TO_REG | generic::REG_SEQUENCE))
                            .map(|index| Operand::Imm(index as i64)));
                    }
                    (b"const.", Some(number)) => self.pool.get(&number).copied().map(Label::Pool),
                    (b"jump-table.", Some(number)) => self.jump_tables.get(&number).copied().map(Label::JumpTable),
                    (b"label.", Some(number)) if number <= self.max_number => {
                        Some(Label::Local(Id::new(number as usize)))
                    }
                    (b"ir." | b"ir-block.", _) => return Ok(None),
                    _ => None,
                };
                let Some(label) = label else { fail!(loc, "`%{}` is not defined", word.escape_ascii()) };
                label
            }
            _ if modifier != Modifier::default() => return Ok(None),
            _ => return self.plain_operand(cursor),
        };
        let sign = if cursor.eat(b'+') { 1 } else { -i64::from(cursor.eat(b'-')) };
        let offset = if sign == 0 { 0 } else { sign * cursor.parse_word::<i64>("an offset")?.max(-i64::MAX) };
        Ok(i32::try_from(offset).ok().map(|offset| Operand::Address { modifier, offset, label }))
    }

    fn symbol(&self, cursor: &mut Cursor<'a>) -> Result<crate::llvm::Symbol> {
        let (loc, name) = (cursor.loc(), cursor.name(1)?);
        let Some(symbol) = self.module.symbol_named(&name) else { fail!(loc, "`@{name}` is not declared") };
        Ok(symbol)
    }

    fn plain_operand(&mut self, cursor: &mut Cursor<'a>) -> Result<Option<Operand>> {
        Ok(match cursor.peek_word() {
            [b'0'..=b'9' | b'-', ..] => Some(Operand::Imm(cursor.parse_word::<i128>("a number")? as i64)),
            [b'i', b'0'..=b'9', ..] | b"half" | b"float" | b"double"
                if matches!(self.opcode, generic::G_CONSTANT | generic::G_FCONSTANT) =>
            {
                let (bytes, bits) = self.module.read_constant(cursor)?;
                let value = bytes.iter().take(8).rev().fold(0, |value, &byte| value << 8 | i64::from(byte));
                let is_small = bytes
                    .iter()
                    .skip(8)
                    .take((bits as usize / 8).saturating_sub(8))
                    .all(|&byte| byte == (value >> 63) as u8);
                is_small.then_some(Operand::Imm(if bits == 1 { value } else { sign_extend(value, bits) }))
            }
            kind @ (b"intpred" | b"floatpred") => {
                cursor.word();
                cursor.expect(b'(')?;
                let (start, name) = (*cursor, cursor.word());
                let predicate = if kind == b"intpred" { Predicate::integer(name) } else { Predicate::float(name) };
                cursor.expect(b')')?;
                Some(predicate.ok_or_else(|| start.expected("a comparison"))?.into())
            }
            name => {
                cursor.word();
                self.function
                    .isa
                    .masks
                    .iter()
                    .position(|mask| mask.name.as_bytes() == name)
                    .map(|mask| Operand::Mask(Mask(mask as u8)))
            }
        })
    }
}
