//! Operations on values wider than a register, done on their parts.
//!
//! Every part is a whole register, lowest first. The top one has junk above the value's last bit.

use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Inst, Llt, MemFlags, Opcode, Operand, Predicate, VReg, def};
use minillc_ir::{List, Result};

use super::{Legalization, Step};
use crate::calls::Registers as Parts;

impl Legalization<'_> {
    fn part_type(&self) -> Llt {
        Llt::scalar(self.native)
    }

    /// A vector's parts are its lanes.
    pub(super) fn type_of_parts(&self, reg: VReg) -> Llt {
        if self.builder.ty(reg).is_vector() { self.builder.ty(reg).element() } else { self.part_type() }
    }

    pub(super) fn part_count(&self, reg: VReg) -> usize {
        self.builder.bits(reg).div_ceil(self.type_of_parts(reg).bits()) as usize
    }

    pub(super) fn set_parts(&mut self, reg: VReg, parts: &[VReg]) {
        let count = self.part_count(reg);
        self.info(reg).parts = List::append(self.parts, parts[..count].iter().copied());
    }

    pub(super) fn parts_of(&mut self, reg: VReg) -> Parts {
        let (known, ty) = (self.info(reg).parts, self.type_of_parts(reg));
        if !known.is_empty() {
            return known.of(self.parts).into();
        }
        let function = &*self.builder.function;
        let number = match function.def(reg).map(|def| (function[def].opcode, function.operands(def))) {
            Some((G_CONSTANT | G_FCONSTANT, [_, number])) => number.imm(),
            Some((G_IMPLICIT_DEF, _)) | None => 0,
            _ => return self.builder.unmerge(ty, self.resolve(reg)).into(),
        };
        (0..self.part_count(reg) as u32)
            .map(|index| self.builder.constant(ty, number >> (index * self.native).min(63)))
            .collect()
    }

    /// The first `count` parts of a value's `extension`, whatever its own width.
    fn extended_parts(&mut self, reg: VReg, extension: Opcode, count: usize) -> Parts {
        let (bits, ty) = (self.builder.bits(reg), self.part_type());
        let mut parts = if self.is_wide(reg) { self.parts_of(reg) } else { Parts::from_slice(&[reg]) };
        let top = parts.len() - 1;
        if top < count {
            let own = self.builder.resize(G_ANYEXT, Llt::scalar(bits - top as u32 * self.native), parts[top]);
            parts[top] = self.builder.resize(extension, ty, own);
        }
        if parts.len() < count {
            let fill = self.fill_after(parts[top], extension == G_SEXT);
            parts.resize(count, fill);
        }
        parts.truncate(count);
        parts
    }

    /// What lies above `top`: its sign, or zeros.
    fn fill_after(&mut self, top: VReg, signed: bool) -> VReg {
        if signed {
            self.builder.with_constant(G_ASHR, top, i64::from(self.native) - 1)
        } else {
            self.builder.constant(self.part_type(), 0)
        }
    }

    pub(super) fn resize_wide(&mut self, opcode: Opcode, to: VReg, from: VReg) -> Step {
        let parts = self.extended_parts(from, if opcode == G_TRUNC { G_ANYEXT } else { opcode }, self.part_count(to));
        self.result_of_parts(to, &parts)
    }

    fn result_of_parts(&mut self, result: VReg, parts: &[VReg]) -> Step {
        if !self.is_wide(result) {
            return Step::Became(self.builder.resize(G_ANYEXT, self.builder.ty(result), parts[0]));
        }
        self.set_parts(result, parts);
        Step::Rewritten
    }

    /// `G_MERGE_VALUES` and `G_UNMERGE_VALUES`.
    pub(super) fn regroup(&mut self, inst: Inst) -> Result<Step> {
        let regs: Parts = self.builder.function.operands(inst).iter().map(Operand::vreg).collect();
        let opcode = self.opcode(inst);
        let whole_parts = regs.iter().all(|&reg| self.builder.bits(reg).is_multiple_of(self.native));
        Ok(match (opcode, &regs[..]) {
            (G_MERGE_VALUES, &[whole, ref pieces @ ..]) if whole_parts => {
                let parts: Parts =
                    pieces.iter().flat_map(|&it| self.extended_parts(it, G_ANYEXT, self.part_count(it))).collect();
                self.result_of_parts(whole, &parts)
            }
            (G_UNMERGE_VALUES, &[first, .., whole]) if !self.is_wide(first) && self.is_whole(whole) => Step::Legal,
            (G_UNMERGE_VALUES, &[ref pieces @ .., whole]) if whole_parts => {
                for (&piece, parts) in pieces.iter().zip(self.parts_of(whole).chunks(self.part_count(pieces[0]))) {
                    match parts {
                        &[part] => _ = self.same(piece, part),
                        parts => self.set_parts(piece, parts),
                    }
                }
                Step::Rewritten
            }
            _ => return Err(self.unsupported(inst, self.builder.bits(regs[0]))),
        })
    }

    /// The registers that a value is in, the parts of wide lanes among them.
    fn registers_of(&mut self, reg: VReg) -> Parts {
        if !self.is_wide(reg) {
            return Parts::from_slice(&[self.resolve(reg)]);
        }
        self.parts_of(reg).into_iter().flat_map(|part| self.registers_of(part)).collect()
    }

    pub(super) fn split_phi(&mut self, phi: Inst) {
        let inputs: Vec<_> = self.builder.function.phi_inputs(phi).collect();
        let split = |(reg, pred)| {
            self.builder.at = self.builder.function.before_terminators(pred);
            (self.registers_of(reg), pred)
        };
        let inputs: Vec<_> = inputs.into_iter().map(split).collect();
        for (index, part) in self.registers_of(self.reg(phi, 0)).into_iter().enumerate() {
            let pairs = inputs.iter().flat_map(|(parts, pred)| [parts[index].into(), Operand::Block(*pred)]);
            let operands: Vec<_> = std::iter::once(def(part)).chain(pairs).collect();
            self.builder.function.insert(At::Before(phi), G_PHI, &operands);
        }
        self.builder.function.remove(phi);
    }

    /// The two parts that an instruction on pairs gives, if the target has it and the value has two parts.
    fn on_pairs(&mut self, opcode: Opcode, count: usize, inputs: &[&[VReg]]) -> Option<Parts> {
        let results: Parts = (count == 2 && self.table.is_legal(opcode, self.native))
            .then(|| (0..2).map(|_| self.builder.function.new_vreg(self.part_type())).collect())?;
        let inputs = inputs.iter().flat_map(|parts| parts.iter().map(|&part| part.into()));
        let operands: smallvec::SmallVec<[Operand; 6]> = results.iter().map(|&part| def(part)).chain(inputs).collect();
        self.builder.emit(opcode, &operands);
        Some(results)
    }

    fn is_zero(&self, part: VReg) -> bool {
        self.builder.as_constant(self.resolve(part)) == Some(0)
    }

    /// Whether the second of two parts only extends the sign of the first.
    fn is_sign_extension(&self, parts: &[VReg]) -> bool {
        let [low, high] = [parts[0], parts[1]].map(|part| self.resolve(part));
        let is_sign = |operands: &[Operand]| {
            self.resolve(operands[1].vreg()) == low
                && self.builder.as_constant(operands[2].vreg()) == Some(i64::from(self.native) - 1)
        };
        let constants = self.builder.as_constant(low).zip(self.builder.as_constant(high));
        constants.is_some_and(|(low, high)| low >> 63 == high)
            || self.builder.defined_by(high, G_ASHR).is_some_and(is_sign)
    }

    /// Does a wide operation on parts, if there is a way to.
    pub(super) fn split(&mut self, inst: Inst) -> Option<Step> {
        let (opcode, result) = (self.opcode(inst), self.reg(inst, 0));
        let count = self.part_count(result);
        let input =
            |this: &mut Self, index: usize, extension| this.extended_parts(this.reg(inst, index), extension, count);
        let parts = match opcode {
            G_LOAD | G_STORE if self.builder.function[inst].mem.flags.contains(MemFlags::ATOMIC) => return None,
            G_LOAD | G_ZEXTLOAD | G_STORE => return Some(self.split_access(inst)),
            G_ICMP => return Some(Step::Became(self.split_compare(inst))),
            G_AND | G_OR | G_XOR => {
                let pairs = self.parts_of(self.reg(inst, 1)).into_iter().zip(self.parts_of(self.reg(inst, 2)));
                pairs.map(|(left, right)| self.bitwise(opcode, left, right)).collect()
            }
            G_SELECT => {
                let (condition, pairs) = (
                    self.reg(inst, 1),
                    self.parts_of(self.reg(inst, 2)).into_iter().zip(self.parts_of(self.reg(inst, 3))),
                );
                pairs.map(|(if_true, if_false)| self.builder.select(condition, if_true, if_false)).collect()
            }
            G_ADD | G_SUB => {
                let (mut left, right) = (self.parts_of(self.reg(inst, 1)), self.parts_of(self.reg(inst, 2)));
                let pair =
                    self.on_pairs(if opcode == G_ADD { G_ADD_PAIR } else { G_SUB_PAIR }, count, &[&left, &right]);
                pair.unwrap_or_else(|| {
                    self.accumulate(opcode, &mut left, &right);
                    left
                })
            }
            G_MUL => {
                let (left, right) = (self.parts_of(self.reg(inst, 1)), self.parts_of(self.reg(inst, 2)));
                self.multiply(&left, &right)
            }
            G_SHL | G_LSHR | G_ASHR => {
                let value = input(self, 1, super::extension_for_shift(opcode));
                let amount = self.extended_parts(self.reg(inst, 2), G_ZEXT, 1)[0];
                let pair = match opcode {
                    G_SHL => G_SHL_PAIR,
                    G_LSHR => G_LSHR_PAIR,
                    _ => G_ASHR_PAIR,
                };
                let is_variable = self.builder.as_constant(self.resolve(amount)).is_none();
                let pair = is_variable.then(|| self.on_pairs(pair, count, &[&value, &[amount]])).flatten();
                pair.unwrap_or_else(|| self.shift(opcode, value, amount))
            }
            G_CTTZ
                if self.builder.bits(result) == count as u32 * self.native
                    && self.table.is_legal(opcode, self.native) =>
            {
                let highest_first: Parts = input(self, 1, G_ANYEXT).into_iter().rev().collect();
                let total = self.count_bits(opcode, &highest_first, 0);
                self.extended_parts(total, G_ZEXT, count)
            }
            G_PTRTOINT | G_INTTOPTR => return Some(self.same(result, self.reg(inst, 1))),
            G_BSWAP | G_BITREVERSE => {
                let ty = self.part_type();
                let reversed = input(self, 1, G_ANYEXT)
                    .into_iter()
                    .rev()
                    .map(|part| self.builder.unary(opcode, ty, part))
                    .collect();
                let spare = self.builder.constant(ty, (count as u32 * self.native - self.builder.bits(result)).into());
                self.shift(G_LSHR, reversed, spare)
            }
            G_CTPOP | G_CTLZ => {
                let value = input(self, 1, G_ZEXT);
                let total = self.count_bits(opcode, &value, self.builder.bits(result));
                self.extended_parts(total, G_ZEXT, count)
            }
            _ => return None,
        };
        Some(self.result_of_parts(result, &parts))
    }

    /// Wide masks are mostly parts of all zeros or all ones, which need no instruction.
    fn bitwise(&mut self, opcode: Opcode, left: VReg, right: VReg) -> VReg {
        match (opcode, self.builder.as_constant(self.resolve(left)), self.builder.as_constant(self.resolve(right))) {
            (G_AND, _, Some(-1)) | (G_OR | G_XOR, _, Some(0)) | (G_AND, Some(0), _) => left,
            (G_AND, _, Some(0)) | (G_OR | G_XOR, Some(0), _) => right,
            _ => self.builder.binary(opcode, left, right),
        }
    }

    fn split_access(&mut self, inst: Inst) -> Step {
        let (mem, value, address) = (self.builder.function[inst].mem, self.reg(inst, 0), self.reg(inst, 1));
        let (is_store, step) = (self.opcode(inst) == G_STORE, self.native / 8);
        let (count, extension) =
            (self.part_count(value), if self.builder.bits(value).is_multiple_of(8) { G_ANYEXT } else { G_ZEXT });
        let zero = self.builder.constant(self.part_type(), 0);
        let mut parts =
            if is_store { self.extended_parts(value, extension, count) } else { Parts::from_elem(zero, count) };
        for (part, offset) in parts.iter_mut().zip((0..mem.bytes.into()).step_by(step as usize)) {
            let (address, mem) = (
                self.builder.offset(address, i64::from(offset)),
                mem.part(offset, step.min(u32::from(mem.bytes) - offset)),
            );
            if is_store {
                self.builder.store(*part, address, mem)
            } else {
                *part = self.builder.load(self.part_type(), address, mem)
            }
        }
        if is_store { Step::Rewritten } else { self.result_of_parts(value, &parts) }
    }

    fn split_compare(&mut self, inst: Inst) -> VReg {
        let (predicate, count) =
            (self.builder.function.operands(inst)[1].predicate(), self.part_count(self.reg(inst, 2)));
        let [left, right] = [2, 3].map(|index| {
            self.extended_parts(self.reg(inst, index), if predicate.is_signed() { G_SEXT } else { G_ZEXT }, count)
        });
        if predicate.is_equality() {
            let differences: Parts =
                left.iter().zip(right).map(|(&left, right)| self.bitwise(G_XOR, left, right)).collect();
            let any = differences[1..]
                .iter()
                .fold(differences[0], |any, &difference| self.builder.binary(G_OR, any, difference));
            return self.builder.compare_with(predicate, any, 0);
        }
        let is_all = |this: &Self, value: i64| right.iter().all(|&part| this.builder.as_constant(part) == Some(value));
        if (predicate == Predicate::SLT && is_all(self, 0)) || (predicate == Predicate::SGT && is_all(self, -1)) {
            return self.builder.compare(predicate, left[count - 1], right[0]);
        }
        if count == 2 && self.table.is_legal(G_ICMP_PAIR, self.native) {
            let is_less = [predicate, predicate.inverse()].map(Predicate::unsigned).contains(&Predicate::ULT);
            let (predicate, left, right) =
                if is_less { (predicate, left, right) } else { (predicate.swapped(), right, left) };
            let holds = self.builder.function.new_vreg(Llt::S1);
            self.builder
                .emit(G_ICMP_PAIR, &minillc_ir::operands![def(holds), predicate, left[0], left[1], right[0], right[1]]);
            return holds;
        }
        // The highest parts that differ decide.
        (1..count).fold(self.builder.compare(predicate.unsigned(), left[0], right[0]), |below, index| {
            let here = self.builder.compare(
                if index + 1 == count { predicate } else { predicate.unsigned() },
                left[index],
                right[index],
            );
            let equal = self.builder.compare(Predicate::EQ, left[index], right[index]);
            self.builder.select(equal, below, here)
        })
    }

    /// Adds `other` to `total`, or subtracts it. A carry shows as a result that has wrapped around.
    fn accumulate(&mut self, opcode: Opcode, total: &mut [VReg], other: &[VReg]) {
        let (last, wrapped) = (total.len() - 1, if opcode == G_ADD { Predicate::ULT } else { Predicate::UGT });
        let mut carry = None;
        for (index, (part, &other)) in total.iter_mut().zip(other).enumerate() {
            let mut carry_out = None;
            for term in std::iter::once(other).chain(carry) {
                let before = std::mem::replace(part, self.builder.binary(opcode, *part, term));
                if index < last {
                    let carried = self.builder.compare(wrapped, *part, before);
                    carry_out = Some(carry_out.map_or(carried, |earlier| self.builder.binary(G_OR, earlier, carried)));
                }
            }
            carry = carry_out.map(|bit| self.builder.resize(G_ZEXT, self.part_type(), bit));
        }
    }

    fn multiply(&mut self, left: &[VReg], right: &[VReg]) -> Parts {
        let count = left.len();
        let is_signed = self.is_sign_extension(left) && self.is_sign_extension(right);
        if let Some(mut product) =
            self.on_pairs(if is_signed { G_SMUL_PAIR } else { G_UMUL_PAIR }, count, &[&left[..1], &right[..1]])
        {
            for (low, high) in [(left[0], right[1]), (right[0], left[1])] {
                if !is_signed && !self.is_zero(high) {
                    let cross = self.builder.binary(G_MUL, low, high);
                    product[1] = self.builder.binary(G_ADD, product[1], cross);
                }
            }
            return product;
        }
        let mut total: Parts = left.iter().map(|&part| self.builder.binary(G_MUL, part, right[0])).collect();
        for (index, &factor) in right.iter().enumerate() {
            for (opcode, start) in [(G_MUL, index), (G_UMULH, index + 1)] {
                if (1..count).contains(&start) && self.builder.as_constant(factor) != Some(0) {
                    let row: Parts =
                        left[..count - start].iter().map(|&part| self.builder.binary(opcode, part, factor)).collect();
                    self.accumulate(G_ADD, &mut total[start..], &row);
                }
            }
        }
        total
    }

    /// Moves whole parts, then shifts each by the rest, taking bits from its neighbour.
    fn shift(&mut self, opcode: Opcode, mut parts: Parts, amount: VReg) -> Parts {
        let (count, native, ty) = (parts.len(), i64::from(self.native), self.part_type());
        let fill = self.fill_after(parts[count - 1], opcode == G_ASHR);
        // From here on, bits move towards index 0.
        if opcode == G_SHL {
            parts.reverse();
        }
        let moved = |parts: &Parts, by: usize| -> Parts {
            (0..count).map(|index| *parts.get(index.saturating_add(by)).unwrap_or(&fill)).collect()
        };
        let rest = if let Some(amount) = self.builder.as_constant(self.resolve(amount)) {
            parts = moved(&parts, (amount as u64 / native as u64) as usize);
            (amount % native != 0).then(|| self.builder.constant(ty, amount & (native - 1)))
        } else {
            for by in (0..).map(|stage| 1 << stage).take_while(|&by| by < count) {
                let bit = self.builder.with_constant(G_AND, amount, by as i64 * native);
                let is_set = self.builder.compare_with(Predicate::NE, bit, 0);
                parts = moved(&parts, by)
                    .into_iter()
                    .zip(parts)
                    .map(|(moved, part)| self.builder.select(is_set, moved, part))
                    .collect();
            }
            Some(self.builder.with_constant(G_AND, amount, native - 1))
        };
        if let Some(rest) = rest {
            for index in 0..count {
                parts[index] = match (parts.get(index + 1), opcode) {
                    (None, _) if self.is_zero(parts[index]) => parts[index],
                    (None, _) => self.builder.binary(opcode, parts[index], rest),
                    (Some(&next), _) if self.is_zero(next) && self.is_zero(parts[index]) => next,
                    (Some(&next), _) if self.is_zero(next) => {
                        self.builder.binary(if opcode == G_SHL { G_SHL } else { G_LSHR }, parts[index], rest)
                    }
                    (Some(&lower), G_SHL) => self.builder.ternary(G_FSHL, ty, parts[index], lower, rest),
                    (Some(&higher), _) => self.builder.ternary(G_FSHR, ty, higher, parts[index], rest),
                };
            }
        }
        if opcode == G_SHL {
            parts.reverse();
        }
        parts
    }

    /// `G_CTPOP` or `G_CTLZ` of a zero-extended value of `bits` bits, or `G_CTTZ` of one whose parts are reversed.
    fn count_bits(&mut self, opcode: Opcode, parts: &[VReg], bits: u32) -> VReg {
        let (ty, native) = (self.part_type(), i64::from(self.native));
        let total = parts[1..].iter().fold(self.builder.unary(opcode, ty, parts[0]), |below, &part| {
            let here = self.builder.unary(opcode, ty, part);
            let sum = self.builder.binary(G_ADD, here, below);
            if opcode == G_CTPOP {
                return sum;
            }
            let is_zero = self.builder.compare_with(Predicate::EQ, part, 0);
            self.builder.select(is_zero, sum, here)
        });
        self.builder.with_constant(
            G_SUB,
            total,
            if opcode == G_CTLZ { parts.len() as i64 * native - i64::from(bits) } else { 0 },
        )
    }
}
