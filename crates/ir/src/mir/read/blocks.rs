//! The lines of a function's body, and its blocks.

use super::{Document, Reading, is_blank, lines};
use crate::isa::Traits;
use crate::llvm::Cursor;
use crate::mir::{InstFlags, Probability};
use crate::{Align, Block, Id, Loc, Result, fail};

/// An entry of `successors:`. Its weight is a probability if all of the block's are.
struct Successor {
    to: Block,
    weight: u32,
    is_fraction: bool,
}

/// The length of a line without its comment.
fn code_length(line: &[u8]) -> usize {
    let mut is_quoted = false;
    let comment = memchr::memchr2_iter(b'"', b';', line).find(|&at| {
        is_quoted ^= line[at] == b'"';
        line[at] == b';' && !is_quoted
    });
    comment.unwrap_or(line.len())
}

/// The number in a word such as `3` or `3.entry`, and the rest.
pub(super) fn number_and_name(word: &[u8]) -> Option<(u64, &[u8])> {
    let (digits, name) = word.split_at(memchr::memchr(b'.', word).unwrap_or(word.len()));
    Some((std::str::from_utf8(digits).ok()?.parse().ok()?, name))
}

impl<'a> Reading<'_, 'a> {
    pub fn block(&mut self, loc: Loc, number: u64) -> Result<Block> {
        if number > self.max_number {
            fail!(loc, "this number is too large for so small a function");
        }
        while self.function.block_count() <= number as usize {
            self.function.new_block();
            self.blocks.push(None);
        }
        let block = Block::new(number as usize);
        self.blocks[block].get_or_insert((loc, false));
        Ok(block)
    }

    pub fn body(&mut self, document: &Document) -> Result<()> {
        let (text, range) = (self.text, document.entry("body").unwrap_or(0..0));
        self.reserve_numbered_vregs(range.clone())?;
        let (mut current, mut in_bundle, mut listed) = (None, None, Vec::new());
        for line in lines(text, range).skip(1).filter(|line| !is_blank(&text[line.clone()])) {
            let mut cursor =
                Cursor::new(&text[..line.start + code_length(&text[line.clone()])], Loc(line.start as u32));
            let loc = cursor.loc();
            match current {
                _ if cursor.at_end() => {}
                _ if cursor.rest().starts_with(b"bb.") && in_bundle.is_none() => {
                    current = Some(self.block_header(&mut cursor)?);
                    listed.push(None);
                }
                None => return Err(cursor.expected("a block, such as `bb.0:`")),
                Some(_)
                    if cursor.eat_word("successors")
                        && let Some(own) = listed.last_mut() =>
                {
                    self.successors(&mut cursor, own.get_or_insert_default())?
                }
                Some(block) if cursor.eat_word("liveins") => self.live_ins(&mut cursor, block)?,
                Some(_) if cursor.peek() == b'}' => {}
                Some(block) => {
                    let inst = self.instruction(&mut cursor, block)?;
                    self.function[inst].flags.set(InstFlags::IN_BUNDLE, in_bundle.is_some());
                    if in_bundle.is_none() && cursor.eat(b'{') {
                        in_bundle = Some(loc);
                    }
                }
            }
            if in_bundle.is_some() && cursor.eat(b'}') {
                in_bundle = None;
            }
            if !cursor.at_end() {
                return Err(cursor.expected("the end of the line"));
            }
        }
        if let Some(loc) = in_bundle {
            fail!(loc, "this bundle is not closed");
        }
        if let Some((block, (loc, _))) =
            self.blocks.entries().find_map(|(block, seen)| Some((block, seen.filter(|seen| !seen.1)?)))
        {
            fail!(loc, "`%bb.{}` is not defined", block.index());
        }
        if self.function.layout.is_empty() {
            self.function.append_block();
        }
        for (index, successors) in listed.into_iter().enumerate() {
            match successors {
                Some(successors) => self.add_edges(self.function.layout[index], &successors),
                None => self.guess_successors(index),
            }
        }
        Ok(())
    }

    fn block_header(&mut self, cursor: &mut Cursor<'a>) -> Result<Block> {
        let start = *cursor;
        let (number, name) =
            number_and_name(&cursor.word()["bb.".len()..]).ok_or_else(|| start.expected("a block's number"))?;
        let (block, mut attributes) = (self.block(start.loc(), number)?, Vec::new());
        if self.blocks[block].replace((start.loc(), true)).is_some_and(|seen| seen.1) {
            fail!(start.loc(), "`bb.{number}` is defined twice");
        }
        self.function.layout.push(block);
        let is_bracketed = cursor.eat(b'(');
        while is_bracketed && !cursor.eat(b')') {
            let mut attribute = *cursor;
            let text = self.skip_item(cursor)?;
            if attribute.eat_word("align") {
                self.function[block].align = Align::of(attribute.parse_word::<u16>("an alignment below 65536")?.into());
            } else if attribute.eat_word("ir-block-address-taken")
                && let Some(symbol) = self.block_address(self.function.symbol, &mut attribute)
            {
                self.function[block].address = Some(symbol);
            } else {
                attributes.push(text);
            }
            cursor.eat(b',');
        }
        cursor.expect(b':')?;
        if !name.is_empty() || !attributes.is_empty() {
            self.function.kept.blocks.insert(block, (String::from_utf8_lossy(name).into_owned(), attributes));
        }
        Ok(block)
    }

    /// The symbol of `%ir-block.name` in a function.
    pub(crate) fn block_address(
        &self,
        function: crate::llvm::Symbol,
        cursor: &mut Cursor<'a>,
    ) -> Option<crate::llvm::Symbol> {
        const PREFIX: &[u8] = b"%ir-block.";
        let name = cursor.rest().starts_with(PREFIX).then(|| cursor.name(PREFIX.len()))?.ok()?;
        self.module.block_symbol(function, name)
    }

    fn successors(&mut self, cursor: &mut Cursor<'a>, listed: &mut Vec<Successor>) -> Result<()> {
        cursor.expect(b':')?;

        while !cursor.at_end() {
            let loc = cursor.loc();
            let Some(to) = self.operand(cursor)?.as_block() else { fail!(loc, "expected a block") };
            let (mut weight, mut is_fraction) = (1, false);
            if cursor.eat(b'(') {
                let hex = cursor
                    .peek_word()
                    .strip_prefix(b"0x")
                    .and_then(|digits| u32::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok());
                is_fraction = hex.is_some_and(|fraction| fraction <= Probability::ALWAYS.0);
                weight = if let Some(hex) = hex {
                    cursor.skip_token().map(|()| hex)?
                } else {
                    cursor.parse_word("a weight")?
                };
                cursor.expect(b')')?;
            }
            listed.push(Successor { to, weight, is_fraction });
            cursor.eat(b',');
        }
        Ok(())
    }

    fn add_edges(&mut self, block: Block, listed: &[Successor]) {
        let total = match listed.iter().all(|it| it.is_fraction) {
            true => Probability::ALWAYS.0.into(),
            false => listed.iter().map(|it| u64::from(it.weight)).sum(),
        };
        listed.iter().for_each(|it| self.function.add_edge(block, it.to, Probability::ratio(it.weight.into(), total)));
    }

    fn live_ins(&mut self, cursor: &mut Cursor<'a>, block: Block) -> Result<()> {
        cursor.expect(b':')?;
        while !cursor.at_end() {
            if cursor.peek() != b'$' {
                return Err(cursor.expected("a physical register"));
            }
            let (name, isa) = (&cursor.peek_word()[1..], self.function.isa);
            let text = self.skip_item(cursor)?;
            match self.names.registers.get(name) {
                Some(&reg) => self.function.live_in_mut(block).insert(isa.units(reg)),
                None => self.function.kept.live_ins.entry(block).or_default().push(text[1..].to_owned()),
            }
            cursor.eat(b',');
        }
        Ok(())
    }

    /// The blocks that its instructions name, and the next if it can run off its end.
    fn guess_successors(&mut self, index: usize) {
        let function = &mut *self.function;
        let block = function.layout[index];
        let named = function
            .insts(block)
            .filter(|&inst| !function.is(inst, Traits::PHI))
            .filter_map(|inst| function.branch_target(inst));
        let next = function
            .layout
            .get(index + 1)
            .filter(|_| function.last(block).is_none_or(|last| !function.is(last, Traits::BARRIER)));
        let targets: Vec<_> = named.chain(next.copied()).collect();
        targets.iter().for_each(|&to| function.add_edge(block, to, Probability::ratio(1, targets.len() as u64)));
        function.merge_parallel_edges(block);
    }
}
