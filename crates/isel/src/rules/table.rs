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

type Parsed<T> = Result<T, String>;

impl Table {
    pub fn parse(lines: &[Line]) -> Result<Self, RuleError> {
        let (mut table, mut register_width) = (Self { entries: Vec::new() }, 0);
        for line in lines {
            let read = if let Some(width) = line.text.strip_prefix("register-width ") {
                number(width).map(|width| register_width = width)
            } else if let Some(alias) = line.text.strip_prefix("alias ") {
                table
                    .entries
                    .last_mut()
                    .ok_or("an alias must follow a row".to_owned())
                    .and_then(|entry| entry.alias(alias))
            } else {
                Entry::parse(line, register_width).and_then(|entry| match table.shape(&entry.name) {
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
        let (kind, width) = match (sized("u"), sized("s"), sized("pc")) {
            (Some(bits), ..) => (format!("Imm {{ min: 0, max: {} }}", i64::MAX >> (63 - bits.min(63))), bits),
            (_, Some(bits), _) => {
                (format!("Imm {{ min: {}, max: {} }}", i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)), bits)
            }
            (.., Some(bits)) => (format!("Target {{ bits: {bits} }}"), bits),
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
    fn parse(line: &Line, register_width: u32) -> Parsed<Self> {
        let padded = format!("{} ", line.text);
        let mut columns = padded.splitn(5, "| ").map(str::trim);
        let [name, operands, syntax, encoding, attributes] = std::array::from_fn(|_| columns.next().unwrap_or(""));
        if !is_name(name) {
            return Err(format!("`{name}` is not a name"));
        }
        let defs = operands.split_once('=').map_or(0, |(results, _)| results.split_whitespace().count());
        let operands =
            operands.split_whitespace().filter(|&word| word != "=").map(|word| Slot::parse(word, register_width));
        let operands: Vec<_> = operands.collect::<Parsed<_>>()?;
        let kinds: Vec<_> = operands.iter().map(|operand| &*operand.kind).collect();
        let fields = format!("name: {name:?}, operands: &[{}], defs: {defs}, ", kinds.join(", "));
        let mut entry = Self {
            line: line.clone(),
            name: name.to_owned(),
            operands,
            defs,
            fields,
            aliases: String::new(),
            syntax: String::new(),
        };
        entry.syntax = entry.printer(syntax)?;
        entry.fields += &entry.encoding(encoding)?;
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
        let (syntax, mut out) = (syntax.replacen(' ', "\t", 1), String::new());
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

    /// From the highest bit down: binary digits, `name`, `name[high:low]` or `name[bit]`.
    fn encoding(&self, text: &str) -> Parsed<String> {
        let (mut fixed, mut position, mut fields) = (0u64, 0, String::new());
        for token in text.split_whitespace().rev() {
            if let Ok(bits) = u64::from_str_radix(token, 2) {
                fixed |= bits.checked_shl(position).unwrap_or(0);
                position += token.len() as u32;
                continue;
            }
            let (name, slice) =
                token.trim_end_matches(']').split_once('[').map_or((token, None), |(name, slice)| (name, Some(slice)));
            let operand = self.index(name)?;
            let (high, low) = match slice.map(|slice| slice.split_once(':').unwrap_or((slice, slice))) {
                Some((high, low)) => (number(high)? + 1, number(low)?),
                None => (self.operands[operand].width, 0),
            };
            let width = high.checked_sub(low).ok_or(format!("`{token}` is backwards"))?;
            let _ = write!(fields, "Field {{ operand: {operand}, from: {low}, width: {width}, to: {position} }}, ");
            position += width;
        }
        if ![0, 16, 32, 64].contains(&position) {
            return Err(format!("the encoding has {position} bits"));
        }
        Ok(format!("encoding: Encoding {{ size: {}, fixed: {fixed:#x}, fields: &[{fields}] }}, ", position / 8))
    }

    fn attributes(&self, text: &str) -> Parsed<String> {
        let (words, condition) =
            text.split_once("if ").map_or((text, None), |(words, condition)| (words, Some(condition)));
        let mut out = condition.map_or(String::new(), |condition| format!("valid: |o| {}, ", self.evaluate(condition)));
        let mut traits = Traits::empty();
        for word in words.split_whitespace() {
            let Some((key, values)) = word.split_once('=') else {
                traits |= Traits::from_name(&word.to_uppercase()).ok_or(format!("`{word}` is not an attribute"))?;
                continue;
            };
            let _ = match (key, values.split_once(',')) {
                ("reads" | "writes", _) => write!(out, "{key}: &[{}], ", with_registers(values)),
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
