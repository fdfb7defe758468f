//! `branch-relaxation`: brings every conditional branch within the range that its row gives it.
//!
//! One that falls short is turned around to skip over a jump. Then each instruction that has a shorter form, and is
//! near enough to its target, gets that form.

use minillc_ir::isa::{Isa, Traits};
use minillc_ir::mir::{Function, Inst, LocalLabel, Operand, Probability, Properties, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Align, Block, Id, IdVec, Result, fail};

use crate::branches::straighten;

/// Each round of shortening brings more targets within reach, but few after the second.
const SHORTENING_ROUNDS: usize = 2;

/// Where blocks and labels are, in bytes from the start of the function.
#[derive(Default)]
pub struct CodeLayout {
    pub starts: IdVec<Block, u32>,
    labels: IdVec<LocalLabel, Option<u32>>,
    pub size: u32,
}

impl CodeLayout {
    pub fn compute(&mut self, function: &Function) {
        self.measure(function, Align::round_up, |_, _| {});
    }

    fn measure(&mut self, function: &Function, pad: impl Fn(Align, u64) -> u64, mut visit: impl FnMut(Inst, u32)) {
        self.starts.reset(function.block_count(), 0);
        self.labels.clear();
        self.size = function.layout.iter().fold(0, |offset: u32, &block| {
            self.starts[block] = pad(function[block].align, offset.into()) as u32;
            function.insts(block).fold(self.starts[block], |offset, inst| {
                if let Some(label) = function.defined_label(inst) {
                    self.labels.grow(label.index() + 1, None);
                    self.labels[label] = Some(offset);
                }
                visit(inst, offset);
                offset.saturating_add(function.size(inst))
            })
        });
    }

    /// Where an operand points, if that is in the function's code.
    #[inline]
    pub fn place_of(&self, operand: &Operand) -> Option<u32> {
        operand.as_block().map(|block| self.starts[block]).or_else(|| *self.labels.get(operand.as_local_label()?)?)
    }
}

pub struct BranchRelaxation {
    code: CodeLayout,
    has_shorter_forms: bool,
    /// The instructions that have one, each with its place.
    candidates: Vec<(Inst, u32)>,
}

/// How far a branch reaches both ways.
fn reach(function: &Function, branch: Inst) -> u64 {
    function
        .row(branch)
        .reach()
        .map_or(u64::MAX, |(_, range)| range.start().unsigned_abs().min(range.end().unsigned_abs()))
}

impl Pass for BranchRelaxation {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        if function.properties.contains(Properties::BRANCHES_IN_RANGE) {
            return Ok(());
        }
        straighten(function);
        // No instruction, or letter of inline assembly, has more than twelve bytes, and no branch as selected reaches less than 32 KB.
        let tables: usize = function.jump_tables.iter().map(Vec::len).sum();
        let texts: usize = function.texts.iter().map(String::len).sum();
        let is_small = 12 * (function.inst_count() + texts) + 2 * tables < 1 << 15
            && function.layout.iter().all(|&block| function[block].align.bytes() <= 4);
        // Each round leaves more room for the growth that it causes, so there are few.
        for margin in std::iter::successors((!is_small).then_some(0), |margin| Some((2 * margin + 1).min(32))) {
            let relaxed = self.relax_all(function, margin)?;
            context.stats.add("branches relaxed", relaxed);
            if relaxed == 0 {
                break;
            }
        }
        for _ in 0..if self.has_shorter_forms { SHORTENING_ROUNDS } else { 0 } {
            let shortened = self.shorten_all(function);
            context.stats.add("instructions shortened", shortened);
            if shortened == 0 || self.code.size < 256 {
                break;
            }
        }
        function.properties |= Properties::BRANCHES_IN_RANGE;
        Ok(())
    }
}

impl BranchRelaxation {
    pub fn new(isa: &Isa) -> Self {
        Self {
            code: CodeLayout::default(),
            has_shorter_forms: isa.rows.iter().any(|row| row.shorter.is_some()),
            candidates: Vec::new(),
        }
    }

    /// Distances are measured with the most padding that there can be, so that they can only shrink.
    fn shorten_all(&mut self, function: &mut Function) -> u64 {
        self.candidates.clear();
        self.code.measure(
            function,
            |align, offset| offset + (align.bytes() - 1) / 2 * 2,
            |inst, offset| {
                self.candidates.extend(function.row(inst).shorter.map(|_| (inst, offset)));
            },
        );
        let mut count = 0;
        for &(inst, offset) in &self.candidates {
            let (isa, operands, longest) = (function.isa, function.operands(inst), function.size(inst));
            let fits = |&opcode: &minillc_ir::mir::Opcode| {
                let row = isa.row(opcode);
                let Some((index, range)) = row.reach() else { return false };
                let is_near = |place: u32| range.contains(&(i64::from(place) - i64::from(offset)));
                // What follows the instruction comes nearer, so the least distance that a form takes has to allow for that.
                let is_clear = |place: u32| {
                    place <= offset || i64::from(place - offset - longest) >= range.start() - i64::from(row.size)
                };
                let is_within = match function.table_targets(inst) {
                    [] => self.code.place_of(&operands[index]).is_some_and(|place| is_near(place) && is_clear(place)),
                    targets => targets.iter().all(|&target| is_near(self.code.starts[target])),
                };
                is_within && isa.illegality(opcode, operands, |_| None).is_none()
            };
            let forms = std::iter::successors(function.row(inst).shorter, |&opcode| isa.row(opcode).shorter);
            if let Some(shortest) = forms.take_while(fits).last() {
                function[inst].opcode = shortest;
                count += 1;
            }
        }
        count
    }

    /// Relaxes the branches that do not fit with `margin` sixty-fourths of their range to spare.
    fn relax_all(&mut self, function: &mut Function, margin: u64) -> Result<u64> {
        self.code.compute(function);
        let (old, mut relaxed) = (function.layout.clone(), 0);
        let mut layout = Vec::with_capacity(old.len());
        for (index, &block) in old.iter().enumerate() {
            layout.push(block);
            let next = old.get(index + 1).copied();
            let mut offset = next.map_or(self.code.size, |next| self.code.starts[next]);
            let padding = next.map_or(0, |next| function[next].align.bytes());
            let mut walk = Walk(function.last(block));
            while let Some(branch) = walk.prev(function).filter(|&inst| function.is(inst, Traits::TERMINATOR)) {
                offset -= function.size(branch);
                let Some(target) = function.branch_target(branch) else { continue };
                let (distance, reach) =
                    (u64::from(offset.abs_diff(self.code.starts[target])) + padding, reach(function, branch));
                if function.is(branch, Traits::BARRIER) {
                    if distance >= reach {
                        fail!(
                            function[branch].loc,
                            "the function is too large: this branch reaches only {reach} bytes"
                        );
                    }
                } else if distance >= reach - reach / 64 * margin {
                    layout.push(relax(function, block, branch, target, next));
                    relaxed += 1;
                    break;
                }
            }
        }
        function.layout = layout;
        Ok(relaxed)
    }
}

/// Makes `branch` reach `target` through a new block, which must come next in the layout.
fn relax(function: &mut Function, block: Block, branch: Inst, target: Block, next: Option<Block>) -> Block {
    function.loc = function[branch].loc;
    let hop = function.new_block();
    function.append_jump(hop, target);
    function.add_edge(hop, target, Probability::ALWAYS);
    *function.live_in_mut(hop) = *function.live_in(target);
    function.succs_mut(block).iter_mut().filter(|edge| edge.to == target).for_each(|edge| edge.to = hop);
    match (function.next(branch), next) {
        (None, Some(next)) => {
            (function.isa.invert_branch)(function, branch);
            function.set_branch_target(branch, next);
        }
        _ => function.set_branch_target(branch, hop),
    }
    hop
}
