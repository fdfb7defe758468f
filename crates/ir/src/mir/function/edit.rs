//! The edits of instructions, which keep a function's lists and its SSA bookkeeping right.

use smallvec::SmallVec;

use super::{At, Function, Inst, InstData, InstFlags, VRegData};
use crate::mir::{Mem, Opcode, Operand, Reg, RegOperand, VReg};
use crate::{Block, IdVec};

impl Function {
    pub fn insert(&mut self, at: At, opcode: Opcode, operands: &[Operand]) -> Inst {
        let inst = self.link_new(at, opcode, operands.len());
        self.operands.extend(operands.iter().map(|operand| {
            note_operand(&mut self.vregs, inst, operand);
            *operand
        }));
        inst
    }

    /// The same for a hot place, where the kinds of the operands are known.
    #[inline(always)]
    pub fn insert_known<const N: usize>(&mut self, at: At, opcode: Opcode, operands: [Operand; N]) -> Inst {
        let inst = self.link_new(at, opcode, N);
        operands.iter().for_each(|operand| note_operand(&mut self.vregs, inst, operand));
        self.operands.extend(operands);
        inst
    }

    /// An instruction whose operands are the next `count` in the pool.
    #[inline]
    fn link_new(&mut self, at: At, opcode: Opcode, count: usize) -> Inst {
        let inst = self.insts.next_id();
        let (block, prev, next) = self.link_neighbours(inst, at);
        self.insts.push(InstData {
            opcode,
            flags: InstFlags::empty(),
            condition: None,
            mem: Mem::UNKNOWN,
            loc: self.loc,
            first_operand: self.operands.len() as u32,
            operand_count: count as u32,
            block,
            prev,
            next,
        });
        self.inst_count += 1;
        inst
    }

    /// Inserts a copy of `original`, which need no longer be in a block. `edit` may change the operands first.
    pub fn insert_clone(&mut self, at: At, original: Inst, edit: impl FnOnce(&mut [Operand])) -> Inst {
        let mut operands = SmallVec::<[Operand; 8]>::from_slice(self.operands(original));
        edit(&mut operands);
        let InstData { opcode, flags, condition, mem, loc, .. } = self[original];
        let inst = self.insert(at, opcode, &operands);
        self[inst] = InstData { flags, condition, mem, loc, ..self[inst] };
        if let Some(kept) = self.kept.insts.get(&original) {
            self.kept.insts.insert(inst, kept.clone());
        }
        inst
    }

    /// Takes an instruction out of its block. Its opcode and operands can still be read.
    #[inline]
    pub fn remove(&mut self, inst: Inst) {
        self.inst_count -= 1;
        self.unlink(inst);
        self.release_operands(inst);
    }

    /// Gives an instruction another opcode and other operands.
    #[inline]
    pub fn replace(&mut self, inst: Inst, opcode: Opcode, operands: &[Operand]) {
        self.release_operands(inst);
        let data = &mut self.insts[inst];
        if operands.len() > data.operand_count as usize {
            data.first_operand = self.operands.len() as u32;
            self.operands.extend_from_slice(operands);
        } else {
            self.operands[data.first_operand as usize..][..operands.len()].copy_from_slice(operands);
        }
        (data.opcode, data.operand_count) = (opcode, operands.len() as u32);
        operands.iter().for_each(|operand| note_operand(&mut self.vregs, inst, operand));
    }

    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, operand: Operand) {
        let old = std::mem::replace(&mut self.operands_mut(inst)[index], operand);
        release_operand(&mut self.vregs, &old);
        note_operand(&mut self.vregs, inst, &operand);
    }

    /// Changes an operand's register and keeps its flags.
    #[inline]
    pub fn set_reg(&mut self, inst: Inst, index: usize, reg: impl Into<Reg>) {
        let old = self.operands(inst)[index].as_reg().expect("a register operand");
        self.set_operand(inst, index, Operand::Reg(RegOperand { reg: reg.into(), ..old }));
    }

    #[inline]
    pub fn move_to(&mut self, inst: Inst, at: At) {
        if at != At::Before(inst) {
            self.unlink(inst);
            let (block, prev, next) = self.link_neighbours(inst, at);
            self[inst] = InstData { block, prev, next, ..self[inst] };
        }
    }

    #[inline(always)]
    fn release_operands(&mut self, inst: Inst) {
        let data = &self.insts[inst];
        let operands = &self.operands[data.operand_range()];
        operands.iter().for_each(|operand| release_operand(&mut self.vregs, operand));
    }

    /// Points the neighbours of a place at `inst`, and returns its block and those neighbours.
    #[inline]
    fn link_neighbours(&mut self, inst: Inst, at: At) -> (Block, Option<Inst>, Option<Inst>) {
        let (block, prev, next) = match at {
            At::Before(next) => (self.insts[next].block, self.insts[next].prev.replace(inst), Some(next)),
            At::End(block) => (block, self.blocks[block].last.replace(inst), None),
        };
        *prev.map_or(&mut self.blocks[block].first, |prev| &mut self.insts[prev].next) = Some(inst);
        (block, prev, next)
    }

    #[inline]
    fn unlink(&mut self, inst: Inst) {
        let InstData { block, prev, next, .. } = self.insts[inst];
        *prev.map_or(&mut self.blocks[block].first, |prev| &mut self.insts[prev].next) = next;
        *next.map_or(&mut self.blocks[block].last, |next| &mut self.insts[next].prev) = prev;
    }
}

#[inline(always)]
fn note_operand(vregs: &mut IdVec<VReg, VRegData>, inst: Inst, operand: &Operand) {
    if let Operand::Reg(operand) = operand
        && let Some(reg) = operand.reg.virt()
    {
        if operand.is_def() {
            vregs[reg].def = Some(inst);
        } else {
            vregs[reg].uses += 1;
        }
    }
}

#[inline]
fn release_operand(vregs: &mut IdVec<VReg, VRegData>, operand: &Operand) {
    if let Operand::Reg(operand) = operand
        && !operand.is_def()
        && let Some(reg) = operand.reg.virt()
    {
        vregs[reg].uses -= 1;
    }
}
