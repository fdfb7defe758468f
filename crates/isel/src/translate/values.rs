//! The registers of IR values, constants included.

use minillc_ir::List;
use minillc_ir::llvm::{Symbol, ThreadModel, Type, TypeKind, Value, ValueData, ValueKind};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Label, Llt, Modifier, Operand, VReg};
use minillc_ir::pass::RelocationModel;
use smallvec::SmallVec;

use super::Translation;
use crate::calls::Registers;

#[derive(Clone, Copy)]
pub(super) enum Mapped {
    NotYet,
    One(VReg),
    Many(List<VReg>),
}

impl Translation<'_> {
    #[inline]
    pub fn llt(&self, ty: Type) -> Llt {
        match ty.kind() {
            TypeKind::Int(bits) => Llt::scalar(bits),
            TypeKind::Pointer(0) => self.builder.pointer_type(),
            TypeKind::Pointer(space) => Llt::pointer(space, self.types.bits(ty)),
            _ => match self.types.lanes(ty) {
                (Some(lanes), element) => Llt::vector(lanes as u16, Llt::scalar(self.types.bits(element))),
                _ => Llt::scalar(self.types.bits(ty)),
            },
        }
    }

    /// The scalars and vectors of a type, each with its offset.
    pub fn leaf_types(&self, ty: Type) -> SmallVec<[(Type, u64); 4]> {
        let mut leaves = SmallVec::new();
        self.types.for_each_leaf(ty, 0, &mut |leaf, offset| leaves.push((leaf, offset)));
        leaves
    }

    pub fn define(&mut self, value: Value, regs: &[VReg]) {
        self.tables.values[value] = match regs {
            &[reg] => Mapped::One(reg),
            _ => Mapped::Many(List::append(&mut self.tables.members, regs.iter().copied())),
        };
    }

    /// The register of a scalar or a vector. The code of a constant expression goes where the builder stands.
    #[inline]
    pub fn reg(&mut self, value: Value) -> VReg {
        match self.tables.values[value] {
            Mapped::One(reg) => reg,
            _ => self.constant(value),
        }
    }

    pub fn regs(&mut self, value: Value) -> Registers {
        let mut regs = Registers::new();
        self.push_regs(value, &mut regs);
        regs
    }

    #[inline]
    pub fn push_regs(&mut self, value: Value, regs: &mut Registers) {
        let (ValueData { ty, kind }, pool) = (*self.body.value(value), &self.body.constants);
        match (self.tables.values[value], kind) {
            (Mapped::One(reg), _) => regs.push(reg),
            (Mapped::Many(members), _) => regs.extend_from_slice(members.of(&self.tables.members)),
            _ if !self.types.is_aggregate(ty) => regs.push(self.constant(value)),
            (_, ValueKind::Members(members)) => {
                members.of(&pool.members).iter().for_each(|&it| self.push_regs(it, regs))
            }
            (_, ValueKind::String(bytes)) => {
                regs.extend(
                    bytes.of(&pool.bytes).iter().map(|&byte| self.builder.constant(Llt::scalar(8), byte.into())),
                );
            }
            _ => {
                for (leaf, _) in self.leaf_types(ty) {
                    let llt = self.llt(leaf);
                    regs.push(if kind == ValueKind::Zero {
                        self.builder.constant(llt, 0)
                    } else {
                        self.builder.undefined(llt)
                    });
                }
            }
        }
    }

    fn constant(&mut self, value: Value) -> VReg {
        let (ValueData { ty, kind }, pool) = (*self.body.value(value), &self.body.constants);
        let llt = self.llt(ty);
        match kind {
            ValueKind::Int(bits) if ty.is_float() && matches!(llt.bits(), 32 | 64) => {
                self.builder.leaf(G_FCONSTANT, llt, bits.into())
            }
            ValueKind::Int(number) => self.builder.constant(llt, number),
            ValueKind::Address(symbol, offset) => self.symbol_address(llt, symbol, offset),
            ValueKind::Zero => self.builder.constant(llt, 0),
            ValueKind::Undefined => self.builder.undefined(llt),
            ValueKind::Wide(words) => self.builder.wide_constant(llt, words.of(&pool.words)),
            ValueKind::Members(lanes) => {
                let lanes: Registers = lanes.of(&pool.members).iter().map(|&lane| self.constant(lane)).collect();
                let lanes: Registers = lanes.into_iter().map(|lane| self.freeze(lane)).collect();
                self.builder.vector(&lanes)
            }
            ValueKind::Expression(opcode, left, right) => {
                match (self.constant(left), right.map(|it| self.constant(it))) {
                    (left, Some(right)) => self.builder.binary(opcode, left, right),
                    (value, None) => self.cast(opcode, llt, value),
                }
            }
            ValueKind::Comparison(predicate, left, right) => self.compare(predicate, left, right),
            ValueKind::Choice([condition, if_true, if_false]) => self.select(ty, condition, if_true, if_false),
            ValueKind::Local(_) | ValueKind::Forward(_) | ValueKind::String(_) => {
                unreachable!("a definition dominates its uses")
            }
        }
    }

    fn symbol_address(&mut self, ty: Llt, symbol: Symbol, offset: i64) -> VReg {
        let data = &self.module.symbols[symbol];
        if data.address_space == minillc_ir::llvm::LOCAL_SPACE {
            return self.builder.constant(ty, offset.wrapping_add(data.local_memory.into()));
        }
        if let Some((asked, cpu)) = data.thread_local.zip(self.target.cpu()) {
            let enough = match self.options.relocation {
                RelocationModel::Pic => ThreadModel::Dynamic,
                model if data.is_near(model) => ThreadModel::LocalExec,
                _ => ThreadModel::InitialExec,
            };
            let address = (cpu.thread_local)(&mut self.builder, Label::Symbol(symbol).into(), enough.max(asked));
            return self.builder.offset(address, offset);
        }
        // Only an offset within the object is sure to stay in the range of a relocation.
        let folds = data.is_near(self.options.relocation) && (0..=data.size.min(1 << 20) as i64).contains(&offset);
        let (folded, rest) = if folds { (offset as i32, 0) } else { (0, offset) };
        let address = Operand::Address { modifier: Modifier::default(), offset: folded, label: Label::Symbol(symbol) };
        let address = self.builder.leaf(G_GLOBAL_VALUE, ty, address);
        self.builder.offset(address, rest)
    }
}
