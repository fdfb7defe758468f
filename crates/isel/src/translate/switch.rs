//! Lowering `switch` to jump tables, bit tests and comparisons.
//!
//! The cases are sorted and merged into ranges. A run of ranges becomes a few bit tests if it has few targets, a jump
//! table if it is dense, or a chain of comparisons if it is short. Any other is cut in two at a wide gap.

use minillc_ir::llvm::{FunctionFlags, Op, Successor, Value};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Label, Llt, Predicate, Probability, VReg};
use minillc_ir::{Block, operands, zero_extend};

use super::Translation;
use super::probability::COLD_RATIO;

const MIN_TABLE_RANGES: usize = 8;
/// A table may have this many entries for each range in it.
const MAX_TABLE_SPARSENESS: u64 = 10;
/// With a jump for each entry after it, a table this long is still within the reach of its 16-bit entries.
const MAX_TABLE: u64 = 1 << 14;
const MAX_CHAIN: usize = 3;

#[derive(Clone, Copy)]
struct Range {
    low: i64,
    high: i64,
    target: Block,
    weight: u64,
}

/// A decision that is still to be made: the value is in `min..=max`, and goes to `default` unless a range has it.
#[derive(Clone, Copy)]
struct Decision<'r> {
    value: VReg,
    ranges: &'r [Range],
    min: i64,
    max: i64,
    /// `None` where that cannot happen.
    default: Option<Block>,
    default_weight: u64,
}

impl Decision<'_> {
    fn weight(&self) -> u64 {
        self.default_weight + self.ranges.iter().map(|range| range.weight).sum::<u64>()
    }

    fn bounds(&self) -> (i64, i64) {
        (self.ranges[0].low, self.ranges[self.ranges.len() - 1].high)
    }
}

impl Translation<'_> {
    pub fn switch(&mut self, value: Value, successors: &[Successor], weighted: bool) {
        let (value, default) = (self.reg(value), successors[0].block);
        let bits = self.builder.bits(value);
        if bits > 64 || successors.len() == 1 {
            return self.compare_each(value, successors);
        }
        let weight = |successor: &Successor| match self.tables.blocks[successor.block].cold {
            _ if weighted => u64::from(successor.weight).max(1),
            true => 1,
            false => COLD_RATIO,
        };
        let widened = bits != 32 && bits != 64;
        let range = |successor: &Successor| {
            let number = self.body.as_int(successor.case?)?;
            let number = if widened { zero_extend(number, bits) as i64 } else { number };
            Some(Range { low: number, high: number, target: successor.block, weight: weight(successor) })
        };
        let mut ranges: Vec<_> = successors.iter().filter_map(range).collect();
        ranges.sort_unstable_by_key(|range| range.low);
        ranges.dedup_by(|next, kept| {
            let joins = next.target == kept.target && next.low - 1 == kept.high;
            if joins {
                (kept.high, kept.weight) = (next.high, kept.weight + next.weight);
            }
            joins
        });
        let (min, max) =
            if widened { (0, zero_extend(-1, bits) as i64) } else { (-1 << (bits - 1), i64::MAX >> (64 - bits)) };
        let reachable = !matches!(self.body.insts(default)[0].op, Op::Unreachable);
        let default_weight = if reachable { weight(&successors[0]) } else { 0 };
        let value = self.builder.resize(G_ZEXT, if bits <= 32 { Llt::S32 } else { Llt::S64 }, value);
        self.decide(Decision {
            value,
            ranges: &ranges,
            min,
            max,
            default: reachable.then_some(default),
            default_weight,
        });
    }

    fn compare_each(&mut self, value: VReg, successors: &[Successor]) {
        for successor in successors {
            let Some(case) = successor.case else { continue };
            let (case, next) = (self.reg(case), self.extra_block());
            let matches = self.builder.compare(Predicate::EQ, value, case);
            self.branch_on(matches, successor.block, next, None);
            self.start_block(next);
        }
        self.jump(successors[0].block);
    }

    /// Each cut leaves at most three quarters of the ranges on either side, so the recursion is shallow.
    fn decide(&mut self, decision: Decision<'_>) {
        let (ranges, (low, high)) = (decision.ranges, decision.bounds());
        let span = high.abs_diff(low);
        if span < self.target.native_bits.into()
            && let Some(masks) = bit_masks(ranges)
        {
            return self.bit_tests(decision, masks);
        }
        let tables_allowed =
            !self.module.symbols[self.builder.function.symbol].attributes.flags.contains(FunctionFlags::NO_JUMP_TABLES);
        if tables_allowed
            && self.target.gpu().is_none()
            && ranges.len() >= MIN_TABLE_RANGES
            && span < MAX_TABLE.min(MAX_TABLE_SPARSENESS * ranges.len() as u64)
        {
            return self.jump_table(decision);
        }
        if ranges.len() <= MAX_CHAIN {
            return self.chain(decision);
        }
        let gap = |cut: &usize| {
            (ranges[*cut].low.abs_diff(ranges[cut - 1].high).ilog2() / 3, !cut.abs_diff(ranges.len() / 2))
        };
        let cut = (ranges.len().div_ceil(4)..=ranges.len() * 3 / 4).max_by_key(gap).expect("more than one range");
        let (pivot, default_weight) = (ranges[cut].low, decision.default_weight / 2);
        let below = Decision { ranges: &ranges[..cut], max: pivot - 1, default_weight, ..decision };
        let above = Decision { ranges: &ranges[cut..], min: pivot, default_weight, ..decision };
        let (below_block, above_block) = (self.extra_block(), self.extra_block());
        let is_below = self.builder.compare_with(Predicate::SLT, decision.value, pivot);
        self.branch_on(is_below, below_block, above_block, Some(Probability::ratio(below.weight(), decision.weight())));
        for (block, half) in [(below_block, below), (above_block, above)] {
            self.start_block(block);
            self.decide(half);
        }
    }

    /// Branches to the target of each test that holds, likeliest first, and last to the default.
    fn test_in_turn<T>(
        &mut self,
        mut tests: Vec<(T, Block, u64)>,
        default: Option<(Block, u64)>,
        mut emit: impl FnMut(&mut Self, T) -> VReg,
    ) {
        tests.sort_by_key(|test| !test.2);
        let mut left = tests.iter().map(|test| test.2).sum::<u64>() + default.map_or(0, |default| default.1);
        let last = default.map(|default| default.0).or_else(|| tests.pop().map(|test| test.1)).expect("a target");
        let mut tests = tests.into_iter().peekable();
        if tests.peek().is_none() {
            self.jump(last);
        }
        while let Some((test, target, weight)) = tests.next() {
            let (holds, next) = (emit(self, test), if tests.peek().is_some() { self.extra_block() } else { last });
            self.branch_on(holds, target, next, Some(Probability::ratio(weight, left)));
            left -= weight;
            if next != last {
                self.start_block(next);
            }
        }
    }

    fn chain(&mut self, decision: Decision<'_>) {
        let Decision { value, min, max, .. } = decision;
        let covered: u64 =
            decision.ranges.iter().fold(0, |sum, range| sum.saturating_add(range.high.abs_diff(range.low) + 1));
        let default =
            decision.default.filter(|_| covered <= max.abs_diff(min)).map(|block| (block, decision.default_weight));
        let tests = decision.ranges.iter().map(|range| ((range.low, range.high), range.target, range.weight)).collect();
        self.test_in_turn(tests, default, |this, (low, high)| match () {
            () if low == high => this.builder.compare_with(Predicate::EQ, value, low),
            () if low == min => this.builder.compare_with(Predicate::SLE, value, high),
            () if high == max => this.builder.compare_with(Predicate::SGE, value, low),
            () => {
                let index = this.builder.with_constant(G_ADD, value, low.wrapping_neg());
                this.builder.compare_with(Predicate::ULE, index, high.wrapping_sub(low))
            }
        });
    }

    /// Sends values outside `base..=high` to the default. Returns `value - base`, and the weight
    /// that the default keeps within the bounds.
    fn bounded_index(&mut self, decision: &Decision<'_>, base: i64) -> (VReg, u64) {
        let (high, mut inside_weight) = (decision.bounds().1, decision.default_weight);
        let index = self.builder.with_constant(G_ADD, decision.value, base.wrapping_neg());
        if let Some(default) = decision.default.filter(|_| decision.min < base || high < decision.max) {
            inside_weight /= 2;
            let (outside, inside) =
                (self.builder.compare_with(Predicate::UGT, index, high.wrapping_sub(base)), self.extra_block());
            self.branch_on(outside, default, inside, Some(Probability::ratio(inside_weight, decision.weight())));
            self.start_block(inside);
        }
        (index, inside_weight)
    }

    fn bit_tests(&mut self, decision: Decision<'_>, masks: Vec<(u64, Block, u64)>) {
        let (low, high) = decision.bounds();
        let base = if low >= 0 && high < self.target.native_bits.into() { 0 } else { low };
        let (index, default_weight) = self.bounded_index(&decision, base);
        let ty = if high.abs_diff(base) < 32 { Llt::S32 } else { Llt::S64 };
        let index = self.builder.resize(G_ZEXT, ty, index);
        self.test_in_turn(masks, decision.default.map(|block| (block, default_weight)), |this, mask| {
            let mask = this.builder.constant(ty, (mask << (low - base)) as i64);
            let shifted = this.builder.binary(G_LSHR, mask, index);
            this.builder.resize(G_ZEXT, Llt::S1, shifted)
        });
    }

    fn jump_table(&mut self, decision: Decision<'_>) {
        let (low, high) = decision.bounds();
        // A few more entries are cheaper than a subtraction.
        let base = if (0..8).contains(&low) { 0 } else { low };
        let (index, default_weight) = self.bounded_index(&decision, base);
        let index = self.builder.resize(G_ZEXT, self.builder.size_type(), index);
        let filler = decision.default.unwrap_or(decision.ranges[0].target);
        let mut entries = vec![filler; high.abs_diff(base) as usize + 1];
        let total = decision.weight() - decision.default_weight + default_weight;
        for range in decision.ranges {
            entries[range.low.abs_diff(base) as usize..=range.high.abs_diff(base) as usize].fill(range.target);
            self.add_edge(range.target, Probability::ratio(range.weight, total));
        }
        if entries.contains(&filler) {
            self.add_edge(filler, Probability::ratio(default_weight, total));
        }
        self.builder.function.merge_parallel_edges(self.current());
        let table = Label::JumpTable(self.builder.function.jump_tables.push(entries));
        let address = self.builder.unshared_leaf(G_JUMP_TABLE, self.builder.pointer_type(), Some(table.into()));
        self.builder.emit(G_BRJT, &operands![address, table, index]);
    }
}

/// For each target, the values that lead to it as bits from the lowest case on, if testing those beats comparing.
fn bit_masks(ranges: &[Range]) -> Option<Vec<(u64, Block, u64)>> {
    let mut masks: Vec<(u64, Block, u64)> = Vec::new();
    for range in ranges {
        let bits = zero_extend(-1, (range.high - range.low + 1) as u32) << (range.low - ranges[0].low);
        match masks.iter_mut().find(|mask| mask.1 == range.target) {
            Some(mask) => *mask = (mask.0 | bits, mask.1, mask.2 + range.weight),
            None => masks.push((bits, range.target, range.weight)),
        }
    }
    (masks.len() <= 2 && ranges.len() > 2 * masks.len()).then_some(masks)
}
