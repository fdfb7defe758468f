//! The entries of a function's document other than its body.

use super::yaml::Node;
use super::{Document, Reading};
use crate::llvm::{Cursor, MAX_BYTES};
use crate::mir::print::PROPERTY_KEYS;
use crate::mir::{Properties, Slot, SlotData, SlotKind};
use crate::{Align, Block, Loc, Result, fail};

impl Reading<'_, '_> {
    pub fn header(&mut self, document: &Document) -> Result<()> {
        // The frame's description names slots, so it comes after them.
        let (late, early): (Vec<_>, Vec<_>) = document.entries.iter().partition(|entry| entry.0 == "frameInfo");
        for (key, range) in early.into_iter().chain(late) {
            let node = || Node::of_entry(self.text, range.clone());
            match &**key {
                "name" | "body" | "noPhis" => {}
                "exposesReturnsTwice" => self.function.frame.returns_twice = node()?.flag()?,
                "frameInfo" => self.frame(&node()?)?,
                "stack" | "fixedStack" => {
                    node()?.list()?.iter().try_for_each(|slot| self.slot(slot, key == "fixedStack"))?
                }
                "jumpTable" => self.jump_tables(&node()?)?,
                "registers" => {
                    for register in node()?.list()? {
                        let reg = self.numbered_vreg(register.loc, register.get("id")?.parse("a number")?)?;
                        self.set_class(register.loc, reg, register.get("class")?.text()?.as_bytes());
                    }
                }
                _ if let Some(&(_, property)) = PROPERTY_KEYS.iter().find(|known| known.0 == key) => {
                    self.function.properties.set(property, node()?.flag()?)
                }
                _ => {
                    if key == "constants" {
                        self.constants(&node()?)?;
                    }
                    let text = String::from_utf8_lossy(&self.text[range.clone()]).replace('\r', "");
                    // These pair argument registers with virtual ones, which may not outlive the next pass.
                    if !(key == "liveins" && text.contains('%') || key == "constants" && self.pool.is_empty()) {
                        let margin = &text[..text.len() - text.trim_start().len()];
                        self.function
                            .kept
                            .entries
                            .push((key.clone(), text.trim_start().replace(&format!("\n{margin}"), "\n")));
                    }
                }
            }
        }
        Ok(())
    }

    fn size(node: &Node) -> Result<u64> {
        let size = node.parse("a size")?;
        if size > MAX_BYTES { fail!(node.loc, "this is larger than the limit of {MAX_BYTES} bytes") } else { Ok(size) }
    }

    fn block_in(&mut self, node: &Node) -> Result<Block> {
        let number = node.text()?.strip_prefix("%bb.").and_then(|rest| rest.split('.').next()?.parse().ok());
        let Some(number) = number else { fail!(node.loc, "expected a block, such as `%bb.1`") };
        self.block(node.loc, number)
    }

    fn blocks_in(&mut self, points: &Node) -> Result<Vec<Block>> {
        match points.text() {
            _ if points.is_empty() => Ok(Vec::new()),
            Ok(_) => Ok(vec![self.block_in(points)?]),
            Err(_) => points.list()?.iter().map(|point| self.block_in(point.get("point")?)).collect(),
        }
    }

    fn frame(&mut self, info: &Node) -> Result<()> {
        for (key, value) in info.pairs()? {
            match key {
                "isFrameAddressTaken" => self.function.frame.address_taken = value.flag()?,
                "stackSize" => self.function.frame.size = Self::size(value)?,
                "hasCalls" => self.function.frame.has_calls = value.flag()?,
                "isCalleeSavedInfoValid" => self.function.properties.set(Properties::FRAME_LAID_OUT, value.flag()?),
                "maxCallFrameSize" if Self::size(value)? != u64::from(u32::MAX) => {
                    self.function.frame.outgoing = Self::size(value)?
                }
                "savePoint" => self.function.frame.save_points = self.blocks_in(value)?,
                "restorePoint" => self.function.frame.restore_points = self.blocks_in(value)?,
                "stackProtector" if value.is_empty() => {}
                "stackProtector" => {
                    self.function.frame.protector =
                        Some(self.slot_named(value.loc, value.text()?.trim_start_matches('%').as_bytes())?)
                }
                _ => self.function.kept.frame_entries.push(format!("{}: {}", key.escape_default(), value.to_flow())),
            }
        }
        Ok(())
    }

    fn slot(&mut self, slot: &Node, is_fixed: bool) -> Result<()> {
        let kind = if is_fixed { SlotKind::Fixed } else { SlotKind::Local };
        let (mut data, mut others) =
            (SlotData { kind, size: 0, align: Align::BYTE, offset: 0, saves: None }, String::new());
        for (key, value) in slot.pairs()? {
            match (key, value.text().unwrap_or("?")) {
                ("id", _) | ("type", "default") | ("callee-saved-register", "") => {}
                ("type", "spill-slot") if !is_fixed => data.kind = SlotKind::Spill,
                ("type", "variable-sized") if !is_fixed => data.kind = SlotKind::Dynamic,
                ("size", _) => data.size = Self::size(value)?,
                ("offset", _) => data.offset = value.parse::<i32>("an offset")?.into(),
                ("alignment", _) => data.align = Align::of(value.parse::<u32>("an alignment")?.into()),
                ("callee-saved-register", name)
                    if let Some(&reg) = self.names.registers.get(name.trim_start_matches('$').as_bytes()) =>
                {
                    data.saves = Some(reg)
                }
                _ => others += &format!(", {}: {}", key.escape_default(), value.to_flow()),
            }
        }
        let (number, id): (u32, Slot) = (slot.get("id")?.parse("a number")?, self.function.frame.slots.push(data));
        if self.slots.insert((is_fixed, number.into()), id).is_some() {
            fail!(slot.loc, "two slots have the number {number}");
        }
        let kept = &mut self.function.kept;
        kept.slots.insert(id, (number, others));
        kept.slot_numbers_used = kept.slot_numbers_used.max(number.saturating_add(1));
        Ok(())
    }

    fn jump_tables(&mut self, tables: &Node) -> Result<()> {
        for (_, kind) in tables.pairs()?.into_iter().filter(|pair| pair.0 == "kind") {
            self.function.kept.jump_table_kind = Some(kind.text()?.into());
        }
        for (_, entries) in tables.pairs()?.into_iter().filter(|pair| pair.0 == "entries") {
            for table in entries.list()? {
                let targets =
                    table.get("blocks")?.list()?.iter().map(|target| self.block_in(target)).collect::<Result<_>>()?;
                self.jump_tables.insert(table.get("id")?.parse("a number")?, self.function.jump_tables.push(targets));
            }
        }
        Ok(())
    }

    /// A constant that is not plain bytes stays empty, and cannot be emitted.
    fn constants(&mut self, constants: &Node) -> Result<()> {
        for (constant, index) in constants.list()?.iter().zip(0..) {
            if constant.get("id")?.parse::<u64>("a number")? != index {
                fail!(constant.loc, "constants must be numbered in order, from 0");
            }
            let value = constant.get("value")?.text()?.as_bytes();
            let module: &crate::llvm::Module<'_> = self.module;
            let bytes = module.read_constant(&mut Cursor::new(value, Loc(0))).map_or(Vec::new(), |constant| constant.0);
            self.pool.insert(index, self.function.pool.push(bytes));
        }
        Ok(())
    }
}
