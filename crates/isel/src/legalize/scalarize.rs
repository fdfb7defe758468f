//! Operations on vectors, done lane by lane.
//!
//! A vector of a type that the target has registers for stays whole. Any other is replaced by a list of its lanes.

use minillc_ir::List;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Llt, Operand, VReg, def};
use smallvec::SmallVec;

use super::{Legalization, Step};
use crate::calls::Registers as Lanes;

impl Legalization<'_> {
    /// Whether a vector register holds a type.
    #[inline]
    pub(super) fn is_native(&self, ty: Llt) -> bool {
        self.has_vector_registers && ty.lanes() > 1 && matches!(ty.bits(), 64 | 128) && ty.element().bits() >= 8
    }

    pub(super) fn lanes_of(&mut self, vector: VReg) -> Lanes {
        if self.is_wide(vector) { self.parts_of(vector) } else { self.builder.lanes(vector) }
    }

    pub(super) fn set_lanes(&mut self, vector: VReg, lanes: &[VReg]) {
        if self.is_wide(vector) {
            self.info(vector).parts = List::append(self.parts, lanes.iter().copied());
        } else {
            let built = self.builder.vector(lanes);
            self.builder.emit(COPY, &[def(vector), built.into()]);
        }
    }

    /// An instruction with a vector among its operands.
    pub(super) fn scalarize(&mut self, inst: Inst) -> Option<Step> {
        let (opcode, mem) = (self.opcode(inst), self.builder.function[inst].mem);
        let operands = SmallVec::<[Operand; 4]>::from_slice(self.builder.function.operands(inst));
        if self.has_vector_registers
            && let Some(step) = self.in_vector_registers(inst, &operands)
        {
            return Some(step);
        }
        let (first, last) = (operands[0].vreg(), operands[operands.len() - 1].as_vreg()?);
        let ty = self.builder.ty(first);
        match opcode {
            G_EXTRACT_VECTOR_ELT => {
                let index = self.builder.as_constant(last)? as usize;
                let lane = *self.parts_of(operands[1].vreg()).get(index)?;
                return Some(self.same(first, lane));
            }
            G_BUILD_VECTOR => self.set_lanes(first, &operands[1..].iter().map(Operand::vreg).collect::<Lanes>()),
            G_BITCAST => return Some(self.bitcast(first, last)),
            // Lanes that are not whole bytes are packed in memory as they would be in an integer.
            G_LOAD if !ty.element().bits().is_multiple_of(8) => {
                let packed = self.builder.load(Llt::scalar(ty.bits()), last, mem);
                return Some(Step::Became(self.builder.unary(G_BITCAST, ty, packed)));
            }
            G_STORE if !ty.element().bits().is_multiple_of(8) => {
                let packed = self.builder.unary(G_BITCAST, Llt::scalar(ty.bits()), first);
                self.builder.store(packed, last, mem);
            }
            G_LOAD | G_STORE => {
                let (bytes, stored) = (ty.element().bytes(), (opcode == G_STORE).then(|| self.parts_of(first)));
                let mut loaded = Lanes::new();
                for lane in 0..ty.lanes() {
                    let (address, mem) =
                        (self.builder.offset(last, (lane * bytes).into()), mem.part(lane * bytes, bytes));
                    match &stored {
                        Some(lanes) => self.builder.store(lanes[lane as usize], address, mem),
                        None => loaded.push(self.builder.load(ty.element(), address, mem)),
                    }
                }
                stored.is_none().then(|| self.set_lanes(first, &loaded));
            }
            _ => self.each_lane(inst, &operands)?,
        }
        Some(Step::Rewritten)
    }

    /// Repeats an instruction for each lane. A scalar operand, such as a select's condition, serves them all.
    fn each_lane(&mut self, inst: Inst, operands: &[Operand]) -> Option<()> {
        let (opcode, defs) = (self.opcode(inst), usize::from(self.builder.function.row(inst).defs));
        let count = Some(self.builder.ty(operands[..defs].first()?.vreg()).lanes()).filter(|&count| count > 0)?;
        let mut lanes_of = |(index, operand): (usize, &Operand)| {
            let vector = operand.as_vreg().filter(|&reg| self.builder.ty(reg).is_vector())?;
            let lane = self.builder.ty(vector).element();
            Some(if index < defs {
                (0..count).map(|_| self.builder.function.new_vreg(lane)).collect()
            } else {
                self.lanes_of(vector)
            })
        };
        let lanes: Vec<Option<Lanes>> = operands.iter().enumerate().map(&mut lanes_of).collect();
        for lane in 0..count as usize {
            let own = operands.iter().zip(&lanes).enumerate().map(|(index, (operand, lanes))| match lanes {
                Some(lanes) => lanes.get(lane).map(|&reg| if index < defs { def(reg) } else { reg.into() }),
                None => Some(*operand),
            });
            self.builder.emit(opcode, &own.collect::<Option<SmallVec<[Operand; 4]>>>()?);
        }
        for (result, lanes) in operands[..defs].iter().zip(&lanes) {
            self.set_lanes(result.vreg(), lanes.as_ref()?);
        }
        Some(())
    }

    /// Goes through an integer, in which the first lane is lowest.
    fn bitcast(&mut self, to: VReg, from: VReg) -> Step {
        let (to_type, from_type) = (self.builder.ty(to), self.builder.ty(from));
        if to_type == from_type {
            return self.same(to, from);
        }
        let (integer, lanes) = (Llt::scalar(to_type.bits()), from_type.is_vector().then(|| self.lanes_of(from)));
        let packed = lanes.map_or(from, |lanes| self.pack(integer, &lanes));
        if !to_type.is_vector() {
            return Step::Became(packed);
        }
        let lane = |index: u32| {
            let shifted = self.builder.with_constant(G_LSHR, packed, (index * to_type.element().bits()).into());
            self.builder.resize(G_ANYEXT, to_type.element(), shifted)
        };
        let lanes: Lanes = (0..to_type.lanes()).map(lane).collect();
        self.set_lanes(to, &lanes);
        Step::Rewritten
    }

    /// Lanes are joined within a register first, where that divides evenly, so that no step is on the whole width.
    fn pack(&mut self, integer: Llt, lanes: &[VReg]) -> VReg {
        let bits = self.builder.bits(lanes[0]);
        if integer.bits() > self.native
            && integer.bits().is_multiple_of(self.native)
            && self.native.is_multiple_of(bits)
        {
            let parts: Lanes = lanes
                .chunks((self.native / bits) as usize)
                .map(|part| self.pack(Llt::scalar(self.native), part))
                .collect();
            return self.builder.merge(&parts);
        }
        let low = self.builder.resize(G_ZEXT, integer, lanes[0]);
        lanes[1..].iter().zip(1..).fold(low, |packed, (&lane, index)| {
            let lane = self.builder.resize(G_ZEXT, integer, lane);
            let lane = self.builder.with_constant(G_SHL, lane, index * i64::from(bits));
            self.builder.binary(G_OR, packed, lane)
        })
    }
}
