//! Inline assembly. It is treated as a call whose convention is made up on the spot: each operand gets a physical
//! register here, so the template can be finished at once, and no later pass needs to know about constraints.

use minillc_ir::isa::{PhysReg, UnitSet};
use minillc_ir::llvm::{Argument, Call, Cursor, Linkage, Type, ValueKind};
use minillc_ir::mir::generic::INLINE_TEXT;
use minillc_ir::mir::{Llt, Mem, Operand};
use minillc_ir::{Align, Error, Loc, Result, fail, refuse};

use super::Translation;
use crate::InlineOperand;
use crate::calls::{PLAIN, Plan, Registers};

const MAX_CONSTRAINTS: usize = 256;
/// The most bytes in one statement: an instruction in an IT block of its own, or a `.quad`.
const STATEMENT_BYTES: usize = 8;

struct Constraint<'t> {
    is_output: bool,
    /// The output is written before all inputs are read.
    is_early: bool,
    /// The argument is the operand's address.
    is_indirect: bool,
    /// Letters, a register in braces, or the number of the output whose registers this input shares.
    choices: &'t str,
}

impl<'t> Constraint<'t> {
    fn new(text: &'t str) -> Self {
        let (marks, choices) = text.split_at(text.find(|mark| !"=&*%".contains(mark)).unwrap_or(text.len()));
        let choices = choices.split('|').next().unwrap_or(choices);
        Self {
            is_output: marks.contains('='),
            is_early: marks.contains('&'),
            is_indirect: marks.contains('*'),
            choices,
        }
    }

    fn named(&self) -> Option<&'t str> {
        self.choices.strip_prefix('{')?.strip_suffix('}')
    }

    /// A constraint of several letters, which starts with `^` or `@`, is always one for memory.
    fn letters(&self) -> impl Iterator<Item = u8> {
        self.choices.bytes().take_while(|letter| !b"{^@".contains(letter))
    }

    fn takes_memory(&self) -> bool {
        self.is_indirect && self.named().is_none() && self.choices.contains(['m', 'o', 'Q', 'U', 'V', 'X'])
    }
}

/// The registers that are taken when the assembly starts, and those that are when it ends.
struct Taken {
    before: UnitSet,
    after: UnitSet,
}

impl Translation<'_> {
    /// `start` is the place of the template, and `ty` the type of the result.
    pub fn inline_assembly(&mut self, start: Loc, call: &Call, ty: Type) -> Result<Registers> {
        let (mut cursor, isa) = (Cursor::new(self.module.text, start), self.builder.function.isa);
        let template = String::from_utf8_lossy(&cursor.string()?).into_owned();
        cursor.expect(b',')?;
        let (loc, list) = (cursor.loc(), String::from_utf8_lossy(&cursor.string()?).into_owned());
        let (clobbers, constraints): (Vec<_>, Vec<_>) = list.split_terminator(',').partition(|it| it.starts_with('~'));
        let constraints: Vec<_> = constraints.into_iter().map(Constraint::new).collect();
        if constraints.len() + clobbers.len() > MAX_CONSTRAINTS {
            fail!(loc, "there are more constraints than the limit of {MAX_CONSTRAINTS}");
        }
        let mut clobbered = vec![isa.flags];
        for name in
            clobbers.iter().map(|it| it.trim_matches(['~', '{', '}'])).filter(|it| !["memory", "cc"].contains(it))
        {
            clobbered.extend(Some(self.register_named(loc, name)?).filter(|&it| !isa.reserved.overlaps(isa.units(it))));
        }
        let mut named: UnitSet = clobbered.iter().chain([&isa.frame_pointer]).map(|&reg| isa.units(reg)).collect();
        for name in constraints.iter().filter_map(Constraint::named) {
            named.insert(isa.written_units(self.register_named(loc, name)?));
        }

        let (mut taken, mut operands) = (Taken { before: named, after: named }, Vec::new());
        let (mut inputs, mut outputs) = (Plan::arguments(self.target, PLAIN), Plan::results(self.target, PLAIN));
        let (mut values, mut places) = (Registers::new(), Vec::new());
        let mut results = if ty == Type::VOID { Default::default() } else { self.leaf_types(ty) }.into_iter();
        let mut arguments = call.arguments.of(&self.body.arguments).iter();
        let mismatch = || Error::new(loc, "these constraints do not suit the arguments and the result");
        for (number, constraint) in constraints.iter().enumerate() {
            let is_tied = constraints.iter().any(|input| input.choices.parse() == Ok(number));
            let argument = match constraint.is_output && !constraint.is_indirect {
                true => None,
                false => Some(arguments.next().filter(|it| self.suits(constraint, it)).ok_or_else(mismatch)?),
            };
            if let Some(constant) = argument.and_then(|argument| self.as_constant_operand(constraint, argument)) {
                operands.push(constant);
                continue;
            }
            let mut value = argument.map(|argument| self.reg(argument.value));
            if let Some(address) = value.filter(|_| constraint.takes_memory() && !is_tied) {
                let (regs, bits) = self.take(loc, &Constraint::new("&r"), self.builder.ty(address), &mut taken)?;
                inputs.add_in(self.builder.ty(address), &regs, bits);
                values.push(address);
                operands.push(InlineOperand::Memory(regs[0]));
                continue;
            }
            let own = match argument {
                Some(argument) if constraint.is_indirect => Llt::scalar(8 * argument.passing.bytes.min(64)),
                Some(argument) => self.llt(self.body.value(argument.value).ty),
                None => self.llt(results.next().ok_or_else(mismatch)?.0),
            };
            let (regs, bits) =
                match constraint.choices.parse::<usize>().map(|it| (constraints.get(it), operands.get(it))) {
                    Ok((Some(Constraint { is_output: true, .. }), Some(InlineOperand::Registers(regs, _)))) => {
                        let bits = u32::from(isa.reg(regs[0]).bits);
                        (regs.get(..own.bits().div_ceil(bits) as usize).ok_or_else(mismatch)?.to_vec(), bits)
                    }
                    _ => self.take(
                        loc,
                        &Constraint { is_early: constraint.is_early || is_tied, ..*constraint },
                        own,
                        &mut taken,
                    )?,
                };
            if regs.is_empty() {
                return Err(mismatch());
            } else if constraint.is_output {
                outputs.add_in(own, &regs, bits);
                places.push(value);
            } else {
                if let Some(address) = value.filter(|_| constraint.is_indirect) {
                    value = Some(self.builder.load(own, address, Mem::new(own.bytes(), Align::BYTE)));
                }
                inputs.add_in(own, &regs, bits);
                values.extend(value);
            }
            operands.push(InlineOperand::Registers(regs, own.bits()));
        }
        if results.next().is_some() || arguments.next().is_some() {
            return Err(mismatch());
        }

        let text = self.fill_template(start, template.trim(), &operands)?;
        let statements = text.split_terminator(['\n', ';']).count();
        let mut explicit = vec![Operand::Imm((STATEMENT_BYTES * statements) as i64)];
        explicit.extend((!text.is_empty()).then(|| self.builder.external(&text)));
        let received = inputs.run(&mut self.builder, (INLINE_TEXT, &explicit), &values, &outputs, &clobbered);
        let store = |(value, place)| match place {
            Some(address) => {
                self.builder.store(value, address, Mem::new(self.builder.ty(value).bytes(), Align::BYTE));
                None
            }
            None => Some(value),
        };
        Ok(received.into_iter().zip(places).filter_map(store).collect())
    }

    fn suits(&self, constraint: &Constraint<'_>, argument: &Argument) -> bool {
        let ty = self.body.value(argument.value).ty;
        if constraint.is_indirect { ty.is_pointer() } else { ty != Type::METADATA && !self.types.is_aggregate(ty) }
    }

    fn register_named(&self, loc: Loc, name: &str) -> Result<PhysReg> {
        let known = self.builder.function.isa.regs.iter().position(|reg| reg.asm_name == name || reg.name == name);
        let reg = known.map(|index| PhysReg(index as u16)).or_else(|| (self.target.inline_syntax.alias)(name));
        reg.ok_or_else(|| Error::unsupported(loc, format_args!("the constraint `{{{}}}`", name.escape_debug())))
    }

    fn as_constant_operand(&self, constraint: &Constraint<'_>, argument: &Argument) -> Option<InlineOperand> {
        let (syntax, value) = (self.target.inline_syntax, self.body.value(argument.value));
        let has = |letters: &[u8]| constraint.letters().any(|letter| letters.contains(&letter));
        match value.kind {
            _ if constraint.is_indirect => None,
            ValueKind::Int(number) if !value.ty.is_float() => {
                let number = if value.ty == Type::I1 { number & 1 } else { number };
                (has(b"inX") || constraint.letters().any(|it| (syntax.admits)(it, number)))
                    .then_some(InlineOperand::Number(number))
            }
            ValueKind::Address(symbol, offset) if has(b"isS") && !has(b"r") => {
                let data = Some(&self.module.symbols[symbol]).filter(|data| data.linkage != Linkage::Private)?;
                let is_plain = data.name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
                let offset = if offset == 0 { String::new() } else { format!("{offset:+}") };
                is_plain.then(|| InlineOperand::Symbol(format!("{}{offset}", self.module.name(symbol))))
            }
            _ => None,
        }
    }

    /// Chooses the registers of an operand, and says how many bits each has. An input shares one with an output only
    /// if there is no other.
    fn take(&self, loc: Loc, constraint: &Constraint<'_>, ty: Llt, taken: &mut Taken) -> Result<(Vec<PhysReg>, u32)> {
        let (function, isa, syntax) = (&*self.builder.function, self.builder.function.isa, self.target.inline_syntax);
        let named = constraint.named().map(|name| self.register_named(loc, name)).transpose()?;
        let general = |letter| if b"Xp".contains(&letter) { b'r' } else { letter };
        let kind = match named.and_then(|reg| isa.class_of(reg)) {
            Some(class) => (b'a'..=b'z').filter_map(syntax.registers).find(|it| it.0 == isa.class(class).bank),
            None => constraint.letters().map(general).find_map(syntax.registers),
        };
        let unmet = || {
            Error::unsupported(
                loc,
                format_args!("the constraint `{}` on this operand", constraint.choices.escape_debug()),
            )
        };
        let (bank, widest, bound) = kind.ok_or_else(unmet)?;
        // An integer register is always used whole, so that an input and an output of two sizes can share it.
        let bits =
            if widest == self.target.native_bits { widest } else { ty.bits().next_power_of_two().clamp(32, widest) };
        let (class, count) = (
            (self.target.class_for)(bank, Llt::scalar(bits), function.features).ok_or_else(unmet)?,
            ty.bits().div_ceil(bits) as u16,
        );
        let (order, closed) = (&isa.class(class).order, (isa.closed)(function));
        let run = |first: PhysReg| (first.0..first.0 + count).map(PhysReg);
        if let Some(reg) = named {
            let first = isa.view(reg, class).unwrap_or(reg);
            let fits = u32::from(isa.reg(first).bits) == bits && run(first).skip(1).all(|reg| order.contains(&reg));
            run(first).filter(|_| fits).for_each(|reg| {
                [&mut taken.before, &mut taken.after].into_iter().for_each(|set| set.insert(isa.units(reg)))
            });
            return fits.then(|| (run(first).collect(), bits)).ok_or_else(unmet);
        }
        let free_of = |set: UnitSet| {
            let is_free = |reg: PhysReg| {
                order.contains(&reg)
                    && isa.units(reg).first < bound
                    && !set.overlaps(isa.units(reg))
                    && !closed.iter().any(|it| it.contains(&reg.0))
            };
            order.iter().copied().find(|&first| {
                isa.reg(first).encoding.is_multiple_of(count.next_power_of_two()) && run(first).all(is_free)
            })
        };
        let shared = || {
            (!constraint.is_early).then(|| free_of(if constraint.is_output { taken.after } else { taken.before }))?
        };
        let Some(first) = free_of(taken.before | taken.after).or_else(shared) else {
            fail!(loc, "this assembly needs more registers than there are");
        };
        let units: UnitSet = run(first).map(|reg| isa.written_units(reg)).collect();
        taken.after |= if constraint.is_output || constraint.is_early { units } else { UnitSet::EMPTY };
        taken.before |= if !constraint.is_output || constraint.is_early { units } else { UnitSet::EMPTY };
        Ok((run(first).collect(), bits))
    }

    /// Replaces `$1`, `${1:w}`, `${:uid}` and `$$`.
    fn fill_template(&self, loc: Loc, mut rest: &str, operands: &[InlineOperand]) -> Result<String> {
        let Some(spell) = self.target.inline_syntax.spell else {
            return if rest.is_empty() {
                Ok(String::new())
            } else {
                refuse!(loc, "inline assembly that is not empty, on this target")
            };
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            let digits = after.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(after.len());
            let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
            let dollar = after.strip_prefix('$').map(|after| ("$", after));
            let (reference, after) = braced.or(dollar).unwrap_or(after.split_at(digits));
            let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
            let operand =
                number.parse().ok().and_then(|number: usize| operands.get(number)).filter(|_| modifier.len() < 2);
            let spelled = match (operand, modifier) {
                _ if reference == "$" => Some("$".to_owned()),
                _ if reference == ":uid" => Some(loc.0.to_string()),
                (Some(InlineOperand::Symbol(name)), "" | "c" | "a") => Some(name.clone()),
                (Some(InlineOperand::Number(number)), "c") => Some(number.to_string()),
                (Some(InlineOperand::Number(number)), "n") => Some(number.wrapping_neg().to_string()),
                _ => operand.and_then(|operand| spell(operand, modifier.chars().next())),
            };
            let Some(spelled) = spelled else {
                refuse!(loc, "the operand `${{{}}}` in this template", reference.escape_debug())
            };
            text.extend([before, &spelled]);
            rest = after;
        }
        Ok(text + rest)
    }
}
