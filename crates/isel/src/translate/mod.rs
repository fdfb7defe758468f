//! `irtranslator`: from IR to generic machine instructions.
//!
//! Blocks are visited in reverse postorder, so a value's register is known before its uses, and an instruction that
//! changes no bits needs no code at all. An array or a structure becomes one register for each of its scalars. Phis
//! are made last, when lowering switches and conditions has settled the edges.

mod atomics;
mod branches;
mod calls;
mod gpu;
mod inline;
mod intrinsics;
mod memory;
mod probability;
mod switch;
mod values;
mod vectors;
mod wide;

use minillc_ir::llvm::{self, Body, Module, Op, Type, Types, Value};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Llt, Mem, MemFlags, Predicate, Properties, VReg};
use minillc_ir::pass::{CodeOptions, Context, Pass};
use minillc_ir::{Align, Block, IdVec, List, Result};

use crate::builder::LeafCache;
use crate::{Builder, Lowering};
use values::Mapped;

pub struct Translator {
    target: &'static Lowering,
    leaves: LeafCache,
    tables: Tables,
}

/// Memory that is reused from function to function.
#[derive(Default)]
struct Tables {
    values: IdVec<Value, Mapped>,
    /// The registers of aggregates.
    members: Vec<VReg>,
    /// Indexed by machine block. Each IR block starts in the machine block of the same number.
    blocks: IdVec<Block, BlockInfo>,
    /// For each IR block, what the phi being built takes from it.
    incoming: IdVec<Block, Option<Value>>,
}

#[derive(Clone, Copy)]
struct BlockInfo {
    /// The IR block that this is part of.
    origin: Block,
    /// Some edge leads here. A return block has none if every path to it ends in a tail call.
    entered: bool,
    /// Every path from here ends the program or calls a cold function.
    cold: bool,
    /// The probabilities of its two edges are yet to be guessed.
    unweighted: bool,
}

/// The translation of one function.
struct Translation<'t> {
    builder: Builder<'t>,
    target: &'static Lowering,
    module: &'t Module<'t>,
    body: &'t Body,
    types: Types<'t>,
    options: &'t CodeOptions,
    tables: &'t mut Tables,
    entry: calls::Entry,
    /// The IR block being translated.
    block: Block,
}

impl Translator {
    pub fn new(target: &'static Lowering) -> Self {
        Self { target, leaves: LeafCache::default(), tables: Tables::default() }
    }
}

impl Pass for Translator {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (module, body) = (context.module, context.body);
        self.leaves = LeafCache::default();
        self.tables.values.reset(body.constants.values.len(), Mapped::NotYet);
        self.tables.members.clear();
        self.tables.blocks.clear();
        for _ in 0..body.block_count() {
            let origin = function.new_block();
            self.tables.blocks.push(BlockInfo { origin, entered: false, cold: false, unweighted: false });
        }
        for &(block, symbol) in &body.addressed {
            function[block].address = Some(symbol);
        }
        function.locations.extend_from_slice(&body.locations);
        let entry = body.cfg.reverse_postorder()[0];
        function.layout.push(entry);
        function.loc = module.symbols[function.symbol].loc;
        function.properties = Properties::TRANSLATED | Properties::SSA | Properties::TRACKS_LIVENESS;

        let mut translation = Translation {
            builder: Builder { function, at: At::End(entry), leaves: &mut self.leaves },
            target: self.target,
            module,
            body,
            types: body.types(module),
            options: context.options,
            tables: &mut self.tables,
            entry: calls::Entry::default(),
            block: entry,
        };
        translation.mark_cold_blocks();
        translation.parameters()?;
        for &block in body.cfg.reverse_postorder() {
            if translation.tables.blocks[block].entered {
                translation.start_block(block);
            } else if block != entry {
                continue;
            }
            translation.basic_block(block)?;
        }
        translation.finish_frame();

        let blocks = &translation.tables.blocks;
        context.analyses.set_probabilities(translation.builder.function, |function, _, loops| {
            probability::guess(function, loops, blocks);
        });
        let flow = context.analyses.flow(translation.builder.function);
        translation.builder.function.retain_blocks(|_, block| flow.cfg.is_reachable(block));
        translation.phis(&flow.cfg);
        Ok(())
    }
}

impl Translation<'_> {
    fn start_block(&mut self, block: Block) {
        self.builder.function.layout.push(block);
        self.builder.at = At::End(block);
    }

    fn basic_block(&mut self, block: Block) -> Result<()> {
        self.block = block;
        let mut rest = self.body.insts(block);
        while let Some(inst) = rest.split_off_first() {
            self.builder.function.loc = inst.loc;
            match inst.op {
                Op::Call(call) => {
                    if self.call(inst, &self.body.calls[call as usize], rest)? == calls::Outcome::LeftFunction {
                        break;
                    }
                }
                _ => self.instruction(inst)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, inst: &llvm::Inst) -> Result<()> {
        let Some(result) = inst.result else { return self.effect(inst) };
        let ty = self.body.value(result).ty;
        if self.types.is_aggregate(ty) {
            self.aggregate_instruction(inst.op, result, ty);
            return Ok(());
        }
        let llt = self.llt(ty);
        let reg = match inst.op {
            Op::Load { pointer, flags, .. } if self.is_wide_atomic(llt, flags) => self.load_wide(llt, pointer, flags),
            Op::Load { pointer, align, flags } => {
                let (align, pointer) = (self.true_align(pointer, align), self.reg(pointer));
                self.builder.load(llt, pointer, Mem { flags, ..Mem::new(llt.bytes(), align) })
            }
            Op::Address { base, offset, indices } if llt.is_vector() => self.addresses(llt, base, offset, indices),
            Op::ExtractLane { .. } | Op::InsertLane { .. } | Op::Shuffle { .. } => self.rearrange(inst.op, llt),
            Op::Address { base, offset, indices } => self.address(base, offset, indices),
            Op::Compare(predicate @ (Predicate::TRUE | Predicate::FALSE), ..) => {
                self.builder.constant(llt, (predicate == Predicate::TRUE).into())
            }
            Op::Compare(predicate, left, right) => self.compare(predicate, left, right),
            Op::Phi(_) => self.builder.function.new_vreg(llt),
            Op::Binary(opcode @ (G_SDIV | G_UDIV | G_SREM | G_UREM), left, right)
                if llt.element().bits() > 2 * self.target.native_bits =>
            {
                let inputs = [left, right].map(|it| self.reg(it));
                self.each_lane(inputs, |this, [left, right]| this.divide_wide(opcode, left, right))
            }
            Op::Binary(opcode, left, right) => {
                let swap = self.body.as_int(left).is_some() && matches!(opcode, G_ADD | G_MUL | G_AND | G_OR | G_XOR);
                let (left, right) = (self.reg(left), self.reg(right));
                if swap { self.builder.binary(opcode, right, left) } else { self.builder.binary(opcode, left, right) }
            }
            Op::Unary(opcode, value) | Op::Cast(opcode, value) => {
                let value = self.reg(value);
                self.cast(opcode, llt, value)
            }
            Op::Select(condition, if_true, if_false) => self.select(ty, condition, if_true, if_false),
            Op::Freeze(value) => {
                let value = self.reg(value);
                self.freeze(value)
            }
            Op::Extract { aggregate, first_leaf } => self.regs(aggregate)[first_leaf as usize],
            Op::Modify { opcode, pointer, value, flags, is_near } => {
                self.modify(opcode, pointer, value, flags, is_near)
            }
            Op::Alloca { ty, count, align } => self.alloca(ty, count, align)?,
            _ => unreachable!("this has no scalar result"),
        };
        self.tables.values[result] = Mapped::One(reg);
        Ok(())
    }

    /// An instruction without a result.
    fn effect(&mut self, inst: &llvm::Inst) -> Result<()> {
        let successors = self.body.successors(self.block);
        match inst.op {
            Op::Store { value, pointer, flags, .. }
                if flags.contains(MemFlags::ATOMIC)
                    && self.is_wide_atomic(self.llt(self.body.value(value).ty), flags) =>
            {
                self.modify(G_ATOMICRMW_XCHG, pointer, value, flags, false);
            }
            Op::Store { value, pointer, align, flags } => {
                let (align, pointer) = (self.true_align(pointer, align), self.reg(pointer));
                self.store(value, pointer, align, flags);
            }
            Op::Jump => self.jump(successors[0].block),
            Op::Branch { condition, weighted } => self.branch(condition, successors, weighted),
            Op::Switch { value, weighted } => self.switch(value, successors, weighted),
            Op::IndirectJump(address) => self.indirect_jump(address, successors),
            Op::Return(value) => self.ret(value)?,
            Op::Fence(ordering, scope) => {
                _ = self.builder.emit(G_FENCE, &[(ordering as i64).into(), (scope as i64).into()])
            }
            Op::Unreachable => {}
            _ => unreachable!("this has a result"),
        }
        Ok(())
    }

    fn aggregate_instruction(&mut self, op: Op, result: Value, ty: Type) {
        let members = match op {
            Op::Load { pointer, align, flags } => {
                let pointer = self.reg(pointer);
                self.load_members(ty, pointer, align, flags)
            }
            Op::Phi(_) => {
                self.leaf_types(ty).iter().map(|&(leaf, _)| self.builder.function.new_vreg(self.llt(leaf))).collect()
            }
            Op::Select(condition, if_true, if_false) => {
                let (condition, pairs) = (self.reg(condition), self.regs(if_true).into_iter().zip(self.regs(if_false)));
                pairs.map(|(if_true, if_false)| self.builder.select(condition, if_true, if_false)).collect()
            }
            Op::Exchange { pointer, expected, value, flags } => {
                let [pointer, expected, value] = [pointer, expected, value].map(|it| self.reg(it));
                self.exchange(pointer, expected, value, flags)[..].into()
            }
            Op::Freeze(value) => self.regs(value).into_iter().map(|reg| self.freeze(reg)).collect(),
            Op::Extract { aggregate, first_leaf } => {
                self.regs(aggregate)[first_leaf as usize..][..self.types.leaf_count(ty)].into()
            }
            Op::Insert { aggregate, member, first_leaf } => {
                let (mut members, new) = (self.regs(aggregate), self.regs(member));
                members[first_leaf as usize..][..new.len()].copy_from_slice(&new);
                members
            }
            _ => unreachable!("this has no aggregate result"),
        };
        self.define(result, &members);
    }

    #[inline]
    fn cast(&mut self, opcode: minillc_ir::mir::Opcode, ty: Llt, value: VReg) -> VReg {
        match opcode {
            G_BITCAST => self.builder.bitcast(ty, value),
            G_ADDRSPACE_CAST => self.cast_address(ty, value),
            G_PTRTOINT | G_INTTOPTR if ty.is_vector() => self.builder.resize(G_ZEXT, ty, value),
            G_PTRTOINT => {
                let number = self.builder.unary(opcode, Llt::scalar(self.builder.bits(value)), value);
                self.builder.resize(G_ZEXT, ty, number)
            }
            G_INTTOPTR => {
                let number = self.builder.resize(G_ZEXT, Llt::scalar(ty.bits()), value);
                self.builder.unary(opcode, ty, number)
            }
            _ => self.builder.unary(opcode, ty, value),
        }
    }

    /// Each use of an undefined value may see different bits, so a frozen one has to be given some.
    fn freeze(&mut self, value: VReg) -> VReg {
        let cast_from = |&reg: &VReg| {
            let casts = [G_TRUNC, G_BITCAST, G_INTTOPTR, G_PTRTOINT].into_iter();
            casts.filter_map(|cast| self.builder.defined_by(reg, cast)).find_map(|operands| operands[1].as_vreg())
        };
        let mut sources = std::iter::successors(Some(value), cast_from).take(8);
        if sources.any(|source| self.builder.defined_by(source, G_IMPLICIT_DEF).is_some()) {
            self.builder.constant(self.builder.ty(value), 0)
        } else {
            value
        }
    }

    #[inline]
    fn compare(&mut self, predicate: Predicate, left: Value, right: Value) -> VReg {
        let swap = self.body.as_int(left).is_some();
        let (left, right) = (self.reg(left), self.reg(right));
        if swap {
            self.builder.compare(predicate.swapped(), right, left)
        } else {
            self.builder.compare(predicate, left, right)
        }
    }

    fn select(&mut self, ty: Type, condition: Value, if_true: Value, if_false: Value) -> VReg {
        let logical = match (self.body.as_int(if_true), self.body.as_int(if_false)) {
            (_, Some(0)) if ty == Type::I1 => Some((G_AND, if_true)),
            (Some(-1), _) if ty == Type::I1 => Some((G_OR, if_false)),
            _ => None,
        };
        let condition = self.reg(condition);
        if let Some((opcode, other)) = logical {
            let other = self.reg(other);
            return self.builder.binary(opcode, condition, other);
        }
        let (if_true, if_false) = (self.reg(if_true), self.reg(if_false));
        self.builder.select(condition, if_true, if_false)
    }

    /// The constant comes last, where a load or a store can absorb it.
    #[inline]
    fn address(&mut self, base: Value, mut offset: i64, indices: List<(Value, u64)>) -> VReg {
        let mut address = self.reg(base);
        for &(index, scale) in indices.of(&self.body.indices) {
            let mut index = self.reg(index);
            if self.target.gpu().is_some()
                && let Some((rest, constant)) = self.split_index(index)
            {
                (index, offset) = (rest, offset.wrapping_add(constant.wrapping_mul(scale as i64)));
            }
            let index = self.builder.resize(G_SEXT, Llt::scalar(self.builder.bits(address)), index);
            let scaled = if scale.is_power_of_two() {
                self.builder.with_constant(G_SHL, index, scale.trailing_zeros().into())
            } else {
                self.builder.with_constant(G_MUL, index, scale as i64)
            };
            address = self.builder.binary(G_PTR_ADD, address, scaled);
        }
        self.builder.offset(address, offset)
    }

    /// C that takes the address of a packed member claims too much alignment. Where a variable's own shows that, it wins.
    #[inline]
    fn true_align(&self, pointer: Value, stated: Align) -> Align {
        match self.body.value(pointer).kind {
            llvm::ValueKind::Address(symbol, offset) if self.module.symbols[symbol].is_defined() => {
                stated.min(self.module.symbols[symbol].align.at_offset(offset as u64))
            }
            _ => stated,
        }
    }

    fn load_members(&mut self, ty: Type, pointer: VReg, align: Align, flags: MemFlags) -> crate::calls::Registers {
        let leaves = self.leaf_types(ty);
        let load = |(leaf, offset): (Type, u64)| {
            let (llt, address) = (self.llt(leaf), self.builder.offset(pointer, offset as i64));
            self.builder.load(llt, address, Mem { flags, ..Mem::new(llt.bytes(), align.at_offset(offset)) })
        };
        leaves.into_iter().map(load).collect()
    }

    #[inline]
    fn store(&mut self, value: Value, pointer: VReg, align: Align, flags: MemFlags) {
        let ty = self.body.value(value).ty;
        if !ty.is_compound() {
            // A floating-point constant is cheaper to make in an integer register.
            let reg = match self.body.as_int(value) {
                Some(bits) => self.builder.constant(self.llt(ty), bits),
                None => self.reg(value),
            };
            return self.builder.store(reg, pointer, Mem { flags, ..Mem::new(self.builder.ty(reg).bytes(), align) });
        }
        for (reg, (_, offset)) in self.regs(value).into_iter().zip(self.leaf_types(ty)) {
            let address = self.builder.offset(pointer, offset as i64);
            self.builder.store(
                reg,
                address,
                Mem { flags, ..Mem::new(self.builder.ty(reg).bytes(), align.at_offset(offset)) },
            );
        }
    }
}
