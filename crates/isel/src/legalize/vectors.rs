//! Operations in vector registers.
//!
//! A vector that does not fit a register is still only a list of lanes. An operation on it is done in *chunks*: each
//! is built from some of the lanes, and its result is taken apart again. That costs nothing, since a vector that is built
//! from all the lanes of another is that vector. A lane may be wider in its chunk than it is by type. So the `i1` lanes
//! of a comparison stay in a *mask*, whose lanes are all ones or all zeros.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Function, Inst, Llt, Opcode, Operand, VReg, def};
use smallvec::SmallVec;

use super::{Legalization, Step};
use crate::calls::Registers as Lanes;

/// The vector that the low bits of a value were taken from, and the number of their lane.
pub fn source_of_lane(function: &Function, mut value: VReg) -> Option<(VReg, u32)> {
    loop {
        let def = function.def(value)?;
        match (function[def].opcode, function.operands(def)) {
            (G_EXTRACT_VECTOR_ELT, [_, vector, index]) => {
                let index = crate::builder::constant_value(function, index.vreg())?;
                return Some((
                    vector.vreg(),
                    u32::try_from(index).ok().filter(|&it| it < function[vector.vreg()].ty.lanes())?,
                ));
            }
            (G_TRUNC | G_ANYEXT, [_, input]) => value = input.vreg(),
            _ => return None,
        }
    }
}

impl Legalization<'_> {
    /// Takes a step with an instruction that has a vector among its operands, unless it is to be done lane by lane.
    pub(super) fn in_vector_registers(&mut self, inst: Inst, operands: &[Operand]) -> Option<Step> {
        let (opcode, first) = (self.opcode(inst), operands[0].vreg());
        let types: SmallVec<[Llt; 4]> =
            operands.iter().filter_map(Operand::as_vreg).take(4).map(|it| self.builder.ty(it)).collect();
        let (ty, input) = (types[0], *types.get(1)?);
        match opcode {
            G_LOAD | G_STORE if self.is_native(ty) => Some(Step::Legal),
            G_LOAD | G_STORE => self.access_in_chunks(inst, first),
            G_BUILD_VECTOR => self.is_native(ty).then(|| self.build(first, &operands[1..])),
            G_EXTRACT_VECTOR_ELT => self.is_native(input).then(|| self.extract(inst)),
            G_BITCAST => self.bitcast_in_chunks(first, operands[1].vreg()),
            G_SEXT_INREG if self.is_native(ty) => {
                let (value, spare) = (operands[1].vreg(), i64::from(ty.element().bits()) - operands[2].imm());
                let raised = (!self.is_mask(value, 4)).then(|| self.builder.with_constant(G_SHL, value, spare));
                Some(Step::Became(raised.map_or(value, |raised| self.builder.with_constant(G_ASHR, raised, spare))))
            }
            G_ZEXT | G_SEXT if self.is_native(input) && ty.bits() == 128 && input.bits() == 64 => Some(Step::Legal),
            G_ZEXT | G_SEXT if input.bits() >= 64 && ty.bits() > 2 * input.bits() && input.element().bits() >= 8 => {
                let doubled = Llt::vector(ty.lanes() as u16, Llt::scalar(2 * input.element().bits()));
                let doubled = self.builder.unary(opcode, doubled, operands[1]);
                Some(Step::Became(self.builder.unary(opcode, ty, doubled)))
            }
            _ if self.is_native(ty) && types.iter().all(|&it| it == ty) => {
                (self.target.has_on_vectors)(opcode, ty.element().bits()).then_some(Step::Legal)
            }
            _ => self.in_chunks(opcode, operands, &types),
        }
    }

    fn source(&self, lane: VReg) -> Option<(VReg, u32)> {
        source_of_lane(self.builder.function, self.resolve(lane))
    }

    fn build(&mut self, result: VReg, lanes: &[Operand]) -> Step {
        let whole =
            self.source(lanes[0].vreg()).map(|it| it.0).filter(|&it| self.builder.ty(it) == self.builder.ty(result));
        match whole.filter(|&whole| {
            lanes.iter().zip(0..).all(|(lane, index)| self.source(lane.vreg()) == Some((whole, index)))
        }) {
            Some(whole) => self.same(result, whole),
            None => Step::Legal,
        }
    }

    fn extract(&mut self, inst: Inst) -> Step {
        let (lane, vector, index) =
            (self.reg(inst, 0), self.resolve(self.reg(inst, 1)), self.builder.as_constant(self.reg(inst, 2)));
        let built = self
            .builder
            .defined_by(vector, G_BUILD_VECTOR)
            .zip(index)
            .and_then(|(parts, index)| parts[1..].get(index as usize));
        match built.map(Operand::vreg) {
            Some(part) => self.same(lane, part),
            None if self.builder.defined_by(vector, G_IMPLICIT_DEF).is_some() => {
                Step::Became(self.builder.constant(self.builder.ty(lane), 0))
            }
            None => Step::Legal,
        }
    }

    fn is_mask(&self, vector: VReg, depth: u32) -> bool {
        let (function, bits) = (&*self.builder.function, self.builder.ty(vector).element().bits());
        let Some(def) = function.def(self.resolve(vector)).filter(|_| depth > 0) else { return false };
        let mut inputs = function.operands(def)[1..].iter().filter_map(Operand::as_vreg);
        match function[def].opcode {
            G_ICMP | G_FCMP => true,
            G_AND | G_OR | G_XOR => inputs.all(|input| self.is_mask(input, depth - 1)),
            G_BUILD_VECTOR => inputs.all(|lane| match self.source(lane) {
                Some((source, _)) => self.builder.ty(source).element().bits() >= bits && self.is_mask(source, 1),
                None => matches!(self.builder.as_constant(lane), Some(0 | -1)),
            }),
            _ => false,
        }
    }

    /// The type of the chunks of so many lanes of so many bits, if they divide into such.
    fn chunk_type(&self, lanes: u32, bits: u32) -> Option<Llt> {
        let ty = (bits <= 64).then(|| Llt::vector(lanes.min(128 / bits) as u16, Llt::scalar(bits)))?;
        (self.is_native(ty) && lanes.is_multiple_of(ty.lanes())).then_some(ty)
    }

    /// Builds a chunk from lanes that may be narrower, with junk above them.
    fn chunk(&mut self, ty: Llt, lanes: &[VReg]) -> VReg {
        let widen = |&lane: &VReg| {
            let is_constant = self.builder.as_constant(self.resolve(lane)).is_some();
            self.builder.resize(if is_constant { G_SEXT } else { G_ANYEXT }, ty.element(), lane)
        };
        let lanes: Lanes = lanes.iter().map(widen).collect();
        self.builder.vector(&lanes)
    }

    fn in_chunks(&mut self, opcode: Opcode, operands: &[Operand], types: &[Llt]) -> Option<Step> {
        let (result, count) = (operands[0].vreg(), Some(types[0].lanes()).filter(|&count| count > 0)?);
        let (own, input) = (types[0].element().bits(), types[types.len() - 1].element().bits());
        let bits = match opcode {
            G_AND | G_OR | G_XOR if own == 1 => {
                let first = self.parts_of(operands[1].vreg())[0];
                self.builder.ty(self.source(first)?.0).element().bits()
            }
            G_ICMP | G_FCMP => input,
            G_ZEXT | G_SEXT | G_SELECT => own,
            _ => Some(own).filter(|_| types.iter().all(|&ty| ty == types[0]))?,
        };
        let ty = self.chunk_type(count, bits).filter(|_| (self.target.has_on_vectors)(opcode, bits))?;
        let lanes_of = |operand: &Operand| match operand.as_vreg() {
            Some(reg) if self.builder.ty(reg).is_vector() => self.lanes_of(reg),
            Some(condition) => Lanes::from_elem(self.builder.resize(G_SEXT, ty.element(), condition), count as usize),
            None => Lanes::new(),
        };
        let (inputs, mut results) = (operands[1..].iter().map(lanes_of).collect::<Vec<_>>(), Lanes::new());
        for start in (0..count as usize).step_by(ty.lanes() as usize) {
            let range = start..start + ty.lanes() as usize;
            let chunk = if matches!(opcode, G_ZEXT | G_SEXT) {
                self.extend_chunk(opcode, ty, &inputs[0][range], input)
            } else {
                let mut own: SmallVec<[Operand; 4]> = operands.into();
                for (operand, lanes) in own[1..].iter_mut().zip(&inputs).filter(|(_, lanes)| !lanes.is_empty()) {
                    *operand = self.chunk(ty, &lanes[range.clone()]).into();
                }
                if opcode == G_SELECT && types[1].is_vector() {
                    own[1] = self.builder.binary(G_SEXT_INREG, own[1].vreg(), 1).into();
                }
                own[0] = def(self.builder.function.new_vreg(ty));
                self.builder.emit(opcode, &own);
                own[0].vreg()
            };
            results.extend(
                self.builder.lanes(chunk).into_iter().map(|lane| self.builder.resize(G_ANYEXT, Llt::scalar(own), lane)),
            );
        }
        self.set_lanes(result, &results);
        Some(Step::Rewritten)
    }

    fn extend_chunk(&mut self, opcode: Opcode, ty: Llt, lanes: &[VReg], bits: u32) -> VReg {
        let narrow = Llt::vector(ty.lanes() as u16, Llt::scalar(bits));
        if self.is_native(narrow) {
            let input = self.chunk(narrow, lanes);
            return self.builder.unary(opcode, ty, input);
        }
        let input = self.chunk(ty, lanes);
        match opcode {
            G_SEXT => self.builder.binary(G_SEXT_INREG, input, i64::from(bits)),
            _ => self.builder.with_constant(G_AND, input, minillc_ir::zero_extend(-1, bits) as i64),
        }
    }

    fn access_in_chunks(&mut self, inst: Inst, vector: VReg) -> Option<Step> {
        let (whole, address, data) = (self.builder.ty(vector), self.reg(inst, 1), self.builder.function[inst]);
        let (ty, mut loaded) = (self.chunk_type(whole.lanes(), whole.element().bits())?, Lanes::new());
        let stored = (data.opcode == G_STORE).then(|| self.parts_of(vector));
        for index in 0..whole.lanes() / ty.lanes() {
            let (address, mem) = (
                self.builder.offset(address, (index * ty.bytes()).into()),
                data.mem.part(index * ty.bytes(), ty.bytes()),
            );
            if let Some(lanes) = &stored {
                let chunk = self.chunk(ty, &lanes[(index * ty.lanes()) as usize..][..ty.lanes() as usize]);
                self.builder.store(chunk, address, mem);
            } else {
                let chunk = self.builder.load(ty, address, mem);
                loaded.extend(self.builder.lanes(chunk));
            }
        }
        stored.is_none().then(|| self.set_lanes(vector, &loaded));
        Some(Step::Rewritten)
    }

    fn bitcast_in_chunks(&mut self, to: VReg, from: VReg) -> Option<Step> {
        const PAIR: Llt = Llt::vector(2, Llt::S64);
        let types = [to, from].map(|it| self.builder.ty(it));
        if !self.is_wide(to) && !self.is_wide(from) {
            return Some(if types[0] == types[1] { self.same(to, from) } else { Step::Legal });
        } else if types.iter().any(|&ty| self.is_native(ty)) && types[0].bits() == 128 && !types.contains(&PAIR) {
            let pair = self.builder.unary(G_BITCAST, PAIR, from);
            return Some(Step::Became(self.builder.unary(G_BITCAST, types[0], pair)));
        }
        let [Some(ty), Some(own)] = types.map(|ty| self.chunk_type(ty.lanes(), ty.element().bits())) else {
            return None;
        };
        let mut results = Lanes::new();
        for lanes in self.lanes_of(from).chunks(own.lanes() as usize) {
            let chunk = self.chunk(own, lanes);
            let chunk = self.builder.bitcast(ty, chunk);
            results.extend(self.builder.lanes(chunk));
        }
        self.set_lanes(to, &results);
        Some(Step::Rewritten)
    }
}
