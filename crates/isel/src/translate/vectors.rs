//! The instructions that rearrange or combine the lanes of vectors.

use minillc_ir::llvm::{Op, Value, ValueKind};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Predicate, VReg};
use minillc_ir::{List, zero_extend};

use super::Translation;
use crate::calls::Registers;

impl Translation<'_> {
    fn lanes(&mut self, vector: Value) -> Registers {
        let vector = self.reg(vector);
        self.builder.lanes(vector)
    }

    /// Applies `step` to scalars, or to each lane of vectors.
    pub fn each_lane<const N: usize>(
        &mut self,
        inputs: [VReg; N],
        mut step: impl FnMut(&mut Self, [VReg; N]) -> VReg,
    ) -> VReg {
        if !self.builder.ty(inputs[0]).is_vector() {
            return step(self, inputs);
        }
        let lanes = inputs.map(|input| self.builder.lanes(input));
        let results: Registers =
            (0..lanes[0].len()).map(|lane| step(self, std::array::from_fn(|it| lanes[it][lane]))).collect();
        self.builder.vector(&results)
    }

    /// The number of the first lane that is not zero, or else the number of lanes.
    pub fn first_lane(&mut self, ty: Llt, vector: Value) -> VReg {
        let lanes = self.lanes(vector);
        lanes.iter().enumerate().rfold(self.builder.constant(ty, lanes.len() as i64), |later, (index, &lane)| {
            let (is_set, index) =
                (self.builder.compare_with(Predicate::NE, lane, 0), self.builder.constant(ty, index as i64));
            self.builder.select(is_set, index, later)
        })
    }

    /// `if_equal` if `index` is `lane`, and else `otherwise`.
    fn choose_lane(&mut self, index: VReg, lane: usize, if_equal: VReg, otherwise: VReg) -> VReg {
        let bits = self.builder.bits(index);
        match self.builder.as_constant(index).map(|index| zero_extend(index, bits) == lane as u64) {
            _ if zero_extend(lane as i64, bits) != lane as u64 => otherwise,
            Some(is_equal) => [otherwise, if_equal][usize::from(is_equal)],
            None => {
                let is_equal = self.builder.compare_with(Predicate::EQ, index, lane as i64);
                self.builder.select(is_equal, if_equal, otherwise)
            }
        }
    }

    pub fn rearrange(&mut self, op: Op, ty: Llt) -> VReg {
        let lanes: Registers = match op {
            Op::ExtractLane { vector, index } => {
                let (lanes, index) = (self.lanes(vector), self.reg(index));
                let lane =
                    (1..lanes.len()).fold(lanes[0], |chosen, lane| self.choose_lane(index, lane, lanes[lane], chosen));
                return if ty.is_pointer() { self.builder.unary(G_INTTOPTR, ty, lane) } else { lane };
            }
            Op::InsertLane { vector, element, index } => {
                let (lanes, element, index) = (self.lanes(vector), self.reg(element), self.reg(index));
                lanes.into_iter().enumerate().map(|(lane, old)| self.choose_lane(index, lane, element, old)).collect()
            }
            Op::Shuffle { first, second, mask } => {
                let (sources, body) = ([self.lanes(first), self.lanes(second)].concat(), self.body);
                let picks = if let ValueKind::Members(picks) = body.value(mask).kind {
                    picks.of(&body.constants.members)
                } else {
                    &[]
                };
                let pick = |lane: u32| picks.get(lane as usize).and_then(|&pick| body.as_int(pick)).unwrap_or(0);
                (0..ty.lanes()).map(|lane| sources[pick(lane) as usize]).collect()
            }
            _ => unreachable!("this does not rearrange lanes"),
        };
        self.builder.vector(&lanes)
    }

    /// Combines the lanes of the last argument in order, after the first argument if that is another.
    pub fn reduce(&mut self, opcode: Opcode, arguments: &[Value]) -> VReg {
        let mut terms: Registers = arguments[..arguments.len() - 1].iter().map(|&start| self.reg(start)).collect();
        terms.extend(self.lanes(arguments[arguments.len() - 1]));
        // Where the order does not matter, the two halves are combined first, as vectors.
        while arguments.len() == 1 && terms.len() > 2 && terms.len().is_power_of_two() {
            let [low, high] =
                [0, 1].map(|half| self.builder.vector(&terms[half * terms.len() / 2..][..terms.len() / 2]));
            let both = self.builder.binary(opcode, low, high);
            terms = self.builder.lanes(both);
        }
        terms[1..].iter().fold(terms[0], |total, &term| self.builder.binary(opcode, total, term))
    }

    /// A `getelementptr` with a vector for its base or for an index. The lanes of pointers are plain integers.
    pub fn addresses(&mut self, ty: Llt, base: Value, offset: i64, indices: List<(Value, u64)>) -> VReg {
        let terms = indices.of(&self.body.indices).iter().copied().chain([(base, 1)]);
        terms.fold(self.builder.constant(ty, offset), |total, (term, scale)| {
            let term = self.reg(term);
            let term = if self.builder.ty(term).is_vector() {
                term
            } else {
                self.builder.vector(&vec![term; ty.lanes() as usize])
            };
            let term = self.builder.resize(G_SEXT, ty, term);
            let term = if scale == 1 { term } else { self.builder.with_constant(G_MUL, term, scale as i64) };
            self.builder.binary(G_ADD, total, term)
        })
    }
}
