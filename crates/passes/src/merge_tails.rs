//! `branch-folder`: of the blocks that end alike and go on to the same place, only one keeps that ending.
//!
//! ```text
//!     a: mov w8, 1           b: mov w8, 2                a: mov w8, 1           b: mov w8, 2
//!        str w8, [x0]           str w8, [x0]      =>     t: str w8, [x0]           b t
//!        b next                 b next                      b next
//! ```
//!
//! Blocks are grouped by their successor and their last instruction. In a group the hottest block comes first, and each
//! of the others jumps into the earlier one with which it shares most.

use std::hash::{Hash, Hasher};

use minillc_ir::isa::Traits;
use minillc_ir::mir::{At, Function, Inst, Label, Operand, Probability, Properties, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Result, remark};

use crate::branches::{final_jump, only_jumps};

/// With how many earlier blocks of its group a block is compared.
const MAX_TRIED: usize = 8;
/// A shorter tail is merged only if it is a whole block, since `block-placement` would copy it back.
const MIN_LENGTH: u64 = 3;

#[derive(Default)]
pub struct TailMerging {
    /// The key of each block's group, its place in that, and the block.
    ends: Vec<(u64, u64, Block)>,
    /// The blocks of the current group that still have their own endings.
    kept: Vec<Block>,
}

impl Pass for TailMerging {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let is_described = function.kept.insts.values().all(|kept| kept.name.is_empty())
            && !function.kept.has_liveness_flags
            && function.isa.exec.is_none();
        if function.layout.len() < 3 || !is_described || context.module.keeps_calls_apart {
            return Ok(());
        }
        function.make_fallthroughs_explicit();
        let (flow, mut saved) = (context.analyses.flow(function), 0);
        self.ends.clear();
        for (&block, position) in flow.loops.order().iter().zip(0..).skip(1) {
            if let Some(last) = last_work(function, block) {
                let mut hasher = minillc_ir::Hasher::default();
                (function.succs(block).first().map(|edge| edge.to), function[last].opcode).hash(&mut hasher);
                function
                    .operands(last)
                    .iter()
                    .take(3)
                    .filter_map(|it| it.as_phys().map(|reg| reg.0.into()).or(it.as_imm()))
                    .for_each(|it: i64| it.hash(&mut hasher));
                self.ends.push((hasher.finish(), u64::from(!flow.frequency[block].to_bits()) << 32 | position, block));
            }
        }
        self.ends.sort_unstable_by_key(|end| (end.0, end.1));
        for group in self.ends.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1) {
            self.kept.clear();
            for &(.., block) in group {
                let tried = self.kept.iter().enumerate().rev().take(MAX_TRIED);
                let shared = tried.filter_map(|(index, &kept)| Some((common_tail(function, block, kept)?, index)));

                let best = shared.max_by_key(|(tail, _)| tail.length).filter(|(tail, _)| {
                    let is_whole = function.prev(tail.starts[0]).is_none();
                    is_whole || (tail.length >= MIN_LENGTH && !function.returns(block))
                });
                let Some((Tail { starts: [own, other], length }, index)) = best else {
                    self.kept.push(block);
                    continue;
                };
                let tail = split_before(function, other);
                self.kept[index] = tail;
                remark!(context.remarks, Done, block, "{length} instructions are left to a block that ends alike");
                let mut walk = Walk(Some(own));
                while let Some(inst) = walk.next(function) {
                    function.remove(inst);
                }
                function.succs_mut(block).clear();
                function.append_jump(block, tail);
                function.add_edge(block, tail, Probability::ALWAYS);
                saved += length;
            }
        }
        context.stats.add("instructions merged away", saved);
        Ok(())
    }
}

/// The last instruction that is not a jump, in a block that has no choice of where to go.
#[inline]
fn last_work(function: &Function, block: Block) -> Option<Inst> {
    match function.succs(block) {
        [] => function.last(block).filter(|&last| function.is(last, Traits::CALL | Traits::RETURN)),
        [_] if only_jumps(function, block) => function.prev(final_jump(function, block)?.0),
        _ => None,
    }
}

struct Tail {
    /// Its first instruction in each of the two blocks.
    starts: [Inst; 2],
    length: u64,
}

fn common_tail(function: &Function, a: Block, b: Block) -> Option<Tail> {
    let back = |block| std::iter::successors(last_work(function, block), |&inst| function.prev(inst));
    let kept = |inst: Inst| function.kept.insts.get(&inst).into_iter().flat_map(|kept| kept.meaning());
    let is_same = |&(a, b): &(Inst, Inst)| {
        let facts = |inst: Inst| {
            (
                function[inst].opcode,
                function[inst].flags,
                function[inst].condition,
                function[inst].mem,
                function.operands(inst).len(),
            )
        };
        facts(a) == facts(b)
            && !function.is(a, Traits::TEXT | Traits::LABEL)
            && kept(a).eq(kept(b))
            && function.operands(a).iter().zip(function.operands(b)).all(|(a, b)| is_same_operand(function, *a, *b))
    };
    let [goes_to, other] = [a, b].map(|block| function.succs(block).first().map(|edge| edge.to));
    let ((a, b), length) = back(a).zip(back(b)).take_while(|pair| goes_to == other && is_same(pair)).zip(1..).last()?;
    Some(Tail { starts: [a, b], length })
}

fn is_same_operand(function: &Function, a: Operand, b: Operand) -> bool {
    match (a, b) {
        (Operand::Reg(own), Operand::Reg(other)) => a.same_value(&b) && own.reads() == other.reads(),
        (
            Operand::Address { label: Label::External(name), .. },
            Operand::Address { label: Label::External(other), modifier, offset },
        ) => {
            function.texts[name] == function.texts[other]
                && a == Operand::Address { label: Label::External(name), modifier, offset }
        }
        _ => a == b,
    }
}

/// The block that starts with `first`. What came before that in its block jumps there.
fn split_before(function: &mut Function, first: Inst) -> Block {
    let (head, mut tail) = (function[first].block(), function[first].block());
    if function.prev(first).is_some() || function[head].address.is_some() {
        tail = function.append_block();
        let mut walk = Walk(Some(first));
        while let Some(inst) = walk.next(function) {
            function.move_to(inst, At::End(tail));
        }
        *function.succs_mut(tail) = std::mem::take(function.succs_mut(head));
        function.append_jump(head, tail);
        function.add_edge(head, tail, Probability::ALWAYS);
    }
    // An old list may name more than the tail needs, and than its new predecessors have.
    if function.properties.contains(Properties::TRACKS_LIVENESS) {
        let mut live = function.listed_live_out(tail);
        function.insts_rev(tail).for_each(|inst| function.step_back(inst, &mut live));
        *function.live_in_mut(tail) = live - function.isa.reserved;
    }
    tail
}
