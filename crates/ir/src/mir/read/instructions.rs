//! One instruction: its results, its flags, its opcode, its operands and its memory operand.

use smallvec::SmallVec;

use super::Reading;
use crate::isa::{OperandKind, Traits};
use crate::llvm::{Cursor, Node};
use crate::mir::{At, Inst, InstFlags, KeptInst, Mem, MemFlags, Opcode, Operand, RegFlags, generic, spelling};
use crate::{Align, Block, Result};

/// What may follow the operands, each with a value.
const TRAILERS: [&str; 9] = [
    "debug-location",
    "debug-instr-number",
    "pre-instr-symbol",
    "post-instr-symbol",
    "heap-alloc-marker",
    "pcsections",
    "mmra",
    "cfi-type",
    "deactivation-symbol",
];

fn at_end_of_operands(cursor: &Cursor<'_>) -> bool {
    cursor.at_end() || matches!(cursor.peek(), b'{' | b'}') || cursor.rest().starts_with(b"::")
}

impl<'a> Reading<'_, 'a> {
    /// Takes tokens up to a comma, a closing bracket or the end of the operands, and returns their text.
    pub(crate) fn skip_item(&self, cursor: &mut Cursor<'a>) -> Result<String> {
        let start = cursor.loc().offset();
        while !at_end_of_operands(cursor) && !matches!(cursor.peek(), b',' | b')') {
            if cursor.rest().starts_with(b"!{") {
                cursor.advance(1);
            }
            cursor.skip_token()?;
        }
        match self.text[start..cursor.loc().offset()].trim_ascii_end() {
            [] => Err(cursor.expected("an operand")),
            text => Ok(String::from_utf8_lossy(text).into_owned()),
        }
    }

    pub fn instruction(&mut self, cursor: &mut Cursor<'a>, block: Block) -> Result<Inst> {
        self.function.loc = cursor.loc();
        let (mut operands, mut kept, mut flags) =
            (SmallVec::<[Operand; 8]>::new(), KeptInst::default(), InstFlags::empty());
        while let Some(result) = self.register(cursor, RegFlags::DEF)? {
            operands.push(result);
            if !cursor.eat(b',') {
                cursor.expect(b'=')?;
                break;
            }
        }
        let results = operands.len();
        let name = loop {
            let start = *cursor;
            match cursor.word() {
                b"frame-setup" => flags |= InstFlags::FRAME_SETUP,
                b"frame-destroy" => flags |= InstFlags::FRAME_DESTROY,
                word if word.iter().any(u8::is_ascii_uppercase) => break word,
                word @ [b'a'..=b'z', ..] => kept.flags += &format!("{} ", word.escape_ascii()),
                _ => return Err(start.expected("an instruction")),
            }
        };
        let mut opcode = self.names.opcodes.get(name).copied().unwrap_or(generic::UNKNOWN);
        self.opcode = opcode;
        // The registers of these only describe, and are no reason to keep a value.
        let is_description = name.starts_with(b"DBG_") || opcode == generic::CFI_INSTRUCTION;
        while !at_end_of_operands(cursor) {
            let mut after_word = *cursor;
            if after_word.eat_word("debug-location")
                && let Some(node) = Node::at(&after_word)
            {
                self.function.locations.push((self.function.loc, node));
                self.skip_item(cursor)?;
            } else if TRAILERS.iter().any(|trailer| cursor.at_word(trailer)) {
                kept.trailers.push(self.skip_item(cursor)?);
            } else {
                operands.push(if is_description { self.text_operand(cursor)? } else { self.operand(cursor)? });
            }
            if !at_end_of_operands(cursor) {
                cursor.expect(b',')?;
            }
        }

        let (isa, written) = (self.function.isa, operands.clone());
        let mut namesakes =
            isa.rows.iter().zip(0..).skip(opcode.index()).take_while(|(row, _)| row.name.as_bytes() == name);
        let (named, mut condition) = (isa.row(opcode), None);
        match namesakes.find_map(|(row, number)| Some((number, spelling::interpret(isa, row, &written)?))) {
            Some((number, ours)) => (opcode, (operands, condition)) = (Opcode(number), ours),
            None => opcode = generic::UNKNOWN,
        }
        let row = isa.row(opcode);
        let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
        let is_wider_than_ours = row.is(Traits::GENERIC) && !row.is(Traits::VARIADIC) && explicit > row.operands.len();
        // Text can stand for an address that we cannot model, but not for a register or a generic constant.
        // Nor can an address stand for a base register, as in llc's loads from the constant pool.
        let is_shared = opcode.index() < generic::ROWS.len();
        let has_text = operands.iter().enumerate().any(|(index, operand)| {
            let is_address = !is_shared && !matches!(row.operands.get(index), Some(OperandKind::Reg(_)) | None);
            let is_base =
                matches!((operand, row.operands.get(index)), (Operand::Address { .. }, Some(OperandKind::Reg(_))));
            is_base || (matches!(operand, Operand::Text(_)) && !is_address && !is_description)
        });
        if opcode == generic::UNKNOWN
            || is_wider_than_ours
            || has_text
            || row.operands.iter().zip(&operands).any(|(&kind, operand)| isa.is_too_wide(kind, operand))
            || (explicit == row.operands.len() && !(row.valid)(&operands))
        {
            (opcode, kept.name) = (generic::UNKNOWN, String::from_utf8_lossy(name).into_owned());
            (kept.results, operands, condition) = (results, written, None);
            // What the row would have read holds all the same.
            for &reg in named.reads.iter().filter(|_| named.is(Traits::RETURN)) {
                if !operands.contains(&Operand::implicit_use(reg)) {
                    operands.push(Operand::implicit_use(reg));
                }
            }
        } else {
            // The row's own implicit operands need no place of their own.
            let start = operands
                .iter()
                .position(|operand| operand.as_reg().is_some_and(|reg| reg.is_implicit()))
                .unwrap_or(operands.len());
            let implied: SmallVec<[Operand; 4]> = crate::mir::print::implied_operands(self.function.isa, row).collect();
            if operands[start..].starts_with(&implied) {
                operands.drain(start..start + implied.len());
            }
        }
        let inst = self.function.insert(At::End(block), opcode, &operands);
        (self.function[inst].flags, self.function[inst].condition) = (flags, condition);
        if cursor.rest().starts_with(b"::") {
            cursor.advance(2);
            let (mut start, mut texts) = (*cursor, vec![self.skip_item(cursor)?]);
            while cursor.eat(b',') {
                texts.push(self.skip_item(cursor)?);
            }
            self.function[inst].mem = self.memory(&mut start).filter(|_| texts.len() == 1).unwrap_or(Mem::UNKNOWN);
            kept.memory = Some((texts.join(", "), self.function[inst].mem));
        }
        if kept != KeptInst::default() {
            self.function.kept.insts.insert(inst, kept);
        }
        Ok(inst)
    }

    /// What we understand of `(volatile load (s32) from %ir.p, align 2)`.
    fn memory(&self, cursor: &mut Cursor<'a>) -> Option<Mem> {
        let (mut flags, mut bytes, mut align, mut space) = (MemFlags::empty(), None, None, 0);
        cursor.expect(b'(').ok()?;
        while !cursor.eat(b')') {
            if bytes.is_none() && cursor.eat(b'(') {
                bytes = Some(self.low_level_type(cursor).ok()?.bytes());
                cursor.expect(b')').ok()?;
                continue;
            }
            match cursor.peek_word() {
                b"volatile" => flags |= MemFlags::VOLATILE,
                b"invariant" => flags |= MemFlags::INVARIANT,
                b"unordered" | b"monotonic" => flags |= MemFlags::ATOMIC,
                b"acquire" | b"release" | b"acq_rel" | b"seq_cst" => flags |= MemFlags::ATOMIC | MemFlags::ORDERED,
                [] if cursor.rest().starts_with(b"\"amdgpu-noclobber\"") => flags |= MemFlags::UNCLOBBERED,
                b"addrspace" => {
                    cursor.word();
                    space = cursor.parse_word("an address space").ok()?;
                    continue;
                }
                b"align" => {
                    cursor.word();
                    align = Some(cursor.parse_word::<u32>("an alignment").ok()?);
                    continue;
                }
                _ => {}
            }
            cursor.skip_token().ok()?;
        }
        Some(Mem { flags, ..Mem::new(bytes?, Align::of(align.or(bytes)?.into())) }.in_space(space))
    }
}
