//! The instruction table: `NAME | results = inputs | assembly | encoding | attributes`.

use std::fmt::Write;

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic;

use super::RuleError;
use super::source::{Line, is_name, mentions, with_registers};

pub struct Table {
    entries: Vec<Entry>,
}

struct Entry {
    line: Line,
    name: String,
    operands: Vec<Slot>,
    defs: usize,
    /// The fields of the row, as Rust, apart from its printer.
    fields: String,
    /// The assembly takes a condition after its mnemonic.
    is_predicable: bool,
    /// The printer's Rust for each alias, and for the plain syntax.
    aliases: String,
    syntax: String,
}

struct Slot {
    name: String,
    /// The `OperandKind`, as Rust.
    kind: String,
    is_register: bool,
    /// How many bits the encoding takes of it when it does not say.
    width: u32,
}

#[derive(Clone, Copy, Default)]
struct Settings {
    register_width: u32,
    /// An encoding is a series of little-endian words of so many bits, if it is not one word.
    word_width: Option<u32>,
}

type Parsed<T> = Result<T, String>;

impl Table {
    pub fn parse(lines: &[Line]) -> Result<Self, RuleError> {
        let (mut table, mut settings) = (Self { entries: Vec::new() }, Settings::default());
        for line in lines {
            let read = if let Some(width) = line.text.strip_prefix("register-width ") {
                number(width).map(|width| settings.register_width = width)
            } else if let Some(width) = line.text.strip_prefix("word-width ") {
                number(width).map(|width| settings.word_width = Some(width))
            } else if let Some(alias) = line.text.strip_prefix("alias ") {
                table
                    .entries
                    .last_mut()
                    .ok_or("an alias must follow a row".to_owned())
                    .and_then(|entry| entry.alias(alias))
            } else {
                Entry::parse(line, settings).and_then(|entry| match table.shape(&entry.name) {
                    Some(_) => Err(format!("`{}` is defined twice", entry.name)),
                    None => {
                        table.entries.push(entry);
                        Ok(())
                    }
                })
            };
            read.map_err(|message| line.error(message))?;
        }
        Ok(table)
    }

    /// How many results and how many inputs an instruction has.
    pub fn shape(&self, name: &str) -> Option<(usize, usize)> {
        let own = self.entries.iter().find(|entry| entry.name == name).map(|entry| (entry.defs, entry.operands.len()));
        let shared =
            || generic::ROWS.iter().find(|row| row.name == name).map(|row| (row.defs.into(), row.operands.len()));
        own.or_else(shared).map(|(defs, all)| (defs, all - defs))
    }

    pub fn opcodes(&self) -> String {
        let numbered = self.entries.iter().zip(generic::ROWS.len()..);
        numbered.map(|(entry, number)| format!("pub const {}: Opcode = Opcode({number});\n", entry.name)).collect()
    }

    pub fn rows(&self) -> String {
        let mut out = "pub static ROWS: &[Row] = &[\n".to_owned();
        out.extend((0..generic::ROWS.len()).map(|index| format!("generic::ROWS[{index}],\n")));
        out.extend(self.entries.iter().map(|Entry { line, fields, aliases, syntax, .. }| {
            format!(
                "/* {} */ Row {{ {fields} print: |o, p| {{ {aliases} {{ {syntax} }} }}, ..Row::BLANK }},\n",
                line.place
            )
        }));
        out + "];\n"
    }
}

fn number(text: &str) -> Parsed<u32> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a number"))
}

impl Slot {
    fn parse(text: &str, register_width: u32) -> Parsed<Self> {
        let (name, ty) = text.split_once(':').ok_or(format!("`{text}` has no type"))?;
        let sized =
            |prefix| ty.strip_prefix(prefix).and_then(|bits| number(bits).ok()).filter(|bits| (1..=64).contains(bits));
        let signed = |bits: u32| (i64::MIN >> (64 - bits), i64::MAX >> (64 - bits));
        let range = |text: &str| {
            text.split_once("..=").and_then(|(min, max)| min.parse::<i64>().ok().zip(max.parse::<i64>().ok()))
        };
        let kind_of = |kind: &str, (min, max): (i64, i64)| format!("{kind} {{ min: {min}, max: {max} }}");
        let (kind, width) = match (sized("u"), sized("s"), sized("pc")) {
            (Some(bits), ..) => (kind_of("Imm", (0, i64::MAX >> (63 - bits.min(63)))), bits),
            (_, Some(bits), _) => (kind_of("Imm", signed(bits)), bits),
            (.., Some(bits)) => (kind_of("Target", signed(bits.min(32))), bits),
            _ if let Some(range) = range(ty) => (kind_of("Imm", range), 0),
            _ if let Some(range) = ty.strip_prefix("pc").and_then(range) => (kind_of("Target", range), 0),
            _ if let Some(class) = ty.strip_prefix('~') => (format!("Source(class::{class})"), 9),
            _ if ty == "any" => ("Any".to_owned(), 0),
            _ => (format!("Reg(class::{ty})"), register_width),
        };
        Ok(Self {
            name: name.to_owned(),
            is_register: kind.starts_with("Reg"),
            kind: format!("OperandKind::{kind}"),
            width,
        })
    }
}

impl Entry {
    fn parse(line: &Line, settings: Settings) -> Parsed<Self> {
        let padded = format!("{} ", line.text);
        let mut columns = padded.splitn(5, "| ").map(str::trim);
        let [name, words, syntax, encoding, attributes] = std::array::from_fn(|_| columns.next().unwrap_or(""));
        let (name, in_mir) = name.split_once(" as ").unwrap_or((name, name));
        if !is_name(name) {
            return Err(format!("`{name}` is not a name"));
        }
        let (mut operands, mut defs, mut spelled) = (Vec::new(), 0, String::new());
        for word in words.split_whitespace() {
            let register = |name: &str| {
                if name == "$noreg" {
                    "Reg::NONE".to_owned()
                } else {
                    format!("Reg::physical({})", with_registers(name))
                }
            };
            let unkept = match word.as_bytes() {
                b"=" => {
                    defs = operands.len();
                    continue;
                }
                b"?" => "Condition".to_owned(),
                [b'$', ..] => format!("Fixed(Operand::constant({}, RegFlags::empty()))", register(word)),
                [b'_', b'$', ..] => format!("Fixed(Operand::constant({}, RegFlags::UNDEF))", register(&word[1..])),
                [b'=', b'$', ..] => format!("Fixed(Operand::constant({}, RegFlags::DEF))", register(&word[1..])),
                [b'0'..=b'9', ..] => format!("Fixed(Operand::Imm({word}))"),
                _ => {
                    operands.push(Slot::parse(word, settings.register_width)?);
                    continue;
                }
            };
            let _ = write!(spelled, "({}, Spelled::{unkept}), ", operands.len());
        }
        let kinds: Vec<_> = operands.iter().map(|operand| &*operand.kind).collect();
        let fields =
            format!("name: {in_mir:?}, operands: &[{}], defs: {defs}, spelled: &[{spelled}], ", kinds.join(", "));
        let (aliases, is_predicable) = (String::new(), spelled.contains("Condition"));
        let mut entry = Self {
            line: line.clone(),
            name: name.to_owned(),
            operands,
            defs,
            fields,
            is_predicable,
            aliases,
            syntax: String::new(),
        };
        entry.syntax = entry.printer(syntax)?;
        entry.fields += &entry.encoding(encoding, settings)?;
        entry.fields += &entry.attributes(attributes)?;
        Ok(entry)
    }

    fn index(&self, name: &str) -> Parsed<usize> {
        self.operands.iter().position(|operand| operand.name == name).ok_or(format!("there is no operand `{name}`"))
    }

    /// A Rust expression in which each operand's name stands for its value, or a register's for its number.
    fn evaluate(&self, expression: &str) -> String {
        let used = self.operands.iter().enumerate().filter(|(_, operand)| mentions(expression, &operand.name));
        let bindings = used.map(|(index, Slot { name, is_register, .. })| match is_register {
            true => format!("let {name} = p.number(&o[{index}]); "),
            false => format!("let {name} = o[{index}].imm(); "),
        });
        format!("{{ {}{expression} }}", bindings.collect::<String>())
    }

    fn alias(&mut self, text: &str) -> Parsed<()> {
        let (condition, syntax) = text.rsplit_once(" | ").ok_or("expected `alias condition | assembly`")?;
        self.aliases += &format!("if {} {{ {} }} else ", self.evaluate(condition.trim()), self.printer(syntax.trim())?);
        Ok(())
    }

    /// `{name}` is an operand, `{name*8}` one that is kept divided by 8, and any other `{...}` a Rust expression.
    fn printer(&self, syntax: &str) -> Parsed<String> {
        let (mut syntax, mut out) = (syntax.replacen(' ', "\t", 1), String::new());
        if self.is_predicable {
            syntax.insert_str(
                syntax.find(['.', '\t']).unwrap_or(syntax.len()),
                "{p.condition().map(|it| cond(it.into()))}",
            );
        }
        let mut rest = &*syntax;
        while !rest.is_empty() {
            let (text, after) = rest.split_once('{').unwrap_or((rest, "}"));
            let (hole, after) = after.split_once('}').ok_or("a `{` is not closed")?;
            let (name, scale) = hole.split_once('*').unwrap_or((hole, "1"));
            if !text.is_empty() {
                let _ = write!(out, "put!(p.out(), {text:?}); ");
            }
            let _ = match (self.index(name), scale) {
                _ if hole.is_empty() => Ok(()),
                (Ok(index), "1") => write!(out, "p.operand(&o[{index}]); "),
                (Ok(index), _) => {
                    write!(out, "p.operand(&o[{index}].as_imm().map_or(o[{index}], |it| Operand::Imm(it * {scale}))); ")
                }
                (Err(message), _) if is_name(hole) => return Err(message),
                (Err(_), _) => write!(out, "let it = {}; put!(p.out(), it); ", self.evaluate(&hole.replace('\t', " "))),
            };
            rest = after;
        }
        Ok(out)
    }

    /// From the highest bit down: binary digits, or a name or `{expression}` with perhaps `[high:low]` or `[bit]`.
    fn encoding(&self, text: &str, settings: Settings) -> Parsed<String> {
        let (mut fixed, mut position, mut fields) = (0u128, 0, String::new());
        for token in text.split_whitespace().rev() {
            if let Ok(bits) = u128::from_str_radix(token, 2) {
                fixed |= bits.checked_shl(position).unwrap_or(0);
                position += token.len() as u32;
                continue;
            }
            let sliced = token.strip_suffix(']').and_then(|token| token.rsplit_once('['));
            let (source, slice) = sliced.map_or((token, None), |(source, slice)| (source, Some(slice)));
            let own_width = if source.starts_with('{') { 1 } else { self.operands[self.index(source)?].width };
            let (high, low) = match slice.map(|slice| slice.split_once(':').unwrap_or((slice, slice))) {
                Some((high, low)) => (number(high)? + 1, number(low)?),
                None => (own_width, 0),
            };
            let width = high
                .checked_sub(low)
                .filter(|width| (1..=64).contains(width))
                .ok_or(format!("`{token}` has no bits"))?;
            let _ = write!(
                fields,
                " | u128::from((i64::from({source}) >> {low}) as u64 & {:#x}) << {position}",
                u64::MAX >> (64 - width)
            );
            position += width;
        }
        if position % 16 != 0 || position > 128 {
            return Err(format!("the encoding has {position} bits"));
        }
        let used = self.operands.iter().enumerate().filter(|(_, operand)| mentions(text, &operand.name));
        let bindings: String =
            used.map(|(index, operand)| format!("let {} = fields.values[{index}]; ", operand.name)).collect();
        let width = settings.word_width.filter(|&width| width < position).unwrap_or(position.max(1));
        let word = |index: u32| {
            format!(
                " | (bits >> {} & {:#x}) << {}",
                position - width * (index + 1),
                u128::MAX >> (128 - width),
                width * index
            )
        };
        let words: String = (0..position / width).map(word).collect();
        Ok(format!(
            "size: {}, encode: |fields| {{ {bindings}let bits = {fixed:#x}u128{fields}; 0{words} }}, ",
            position / 8
        ))
    }

    fn attributes(&self, text: &str) -> Parsed<String> {
        let (words, condition) =
            text.split_once("if ").map_or((text, None), |(words, condition)| (words, Some(condition)));
        let mut out = condition.map_or(String::new(), |condition| format!("valid: |o| {}, ", self.evaluate(condition)));
        let mut traits = Traits::empty();
        traits.set(Traits::SOURCES, self.operands.iter().any(|operand| operand.kind.contains("Source")));
        for word in words.split_whitespace() {
            let Some((key, values)) = word.split_once('=') else {
                traits |= Traits::from_name(&word.to_uppercase()).ok_or(format!("`{word}` is not an attribute"))?;
                continue;
            };
            let _ = match (key, values.split_once(',')) {
                ("reads" | "writes", _) => write!(out, "{key}: &[{}], ", with_registers(values)),
                ("shorter", _) => write!(out, "shorter: Some(op::{values}), "),
                ("needs", _) => write!(out, "needs: has::{values}, "),
                ("unit", _) => write!(out, "unit: unit::{values}, "),
                ("table", _) => write!(out, "table_entry: {values}, "),
                ("fixup", _) => write!(out, "fixup: Some(fixup::{values}), "),
                ("tie", Some((def, used))) => write!(out, "tie: Some(({}, {})), ", self.index(def)?, self.index(used)?),
                ("copy", _) => write!(out, "copy: Some({}), ", self.copy_form(values)?),
                _ => return Err(format!("`{word}` is not an attribute")),
            };
        }
        if traits.intersects(Traits::BRANCH | Traits::RETURN) {
            traits |= Traits::TERMINATOR;
        }
        Ok(out + &format!("traits: Traits::from_bits_retain({:#x}), ", traits.bits()))
    }

    /// `source` or `operand:value`, for every operand but the result.
    fn copy_form(&self, text: &str) -> Parsed<String> {
        let (mut sources, mut fixed) = (String::new(), String::new());
        for item in text.split(',') {
            let _ = match item.split_once(':') {
                None => write!(sources, "{}, ", self.index(item)?),
                Some((name, reg)) if reg.starts_with('$') => {
                    write!(fixed, "({}, Operand::physical({})), ", self.index(name)?, with_registers(reg))
                }
                Some((name, value)) => write!(fixed, "({}, Operand::Imm({value})), ", self.index(name)?),
            };
        }
        if text.split(',').count() + 1 != self.operands.len() {
            return Err("a copy must account for every operand".to_owned());
        }
        Ok(format!("CopyForm {{ src: &[{sources}], fixed: &[{fixed}] }}"))
    }
}
