//! `shrink-wrap`: builds the frame only on the paths that need it.
//!
//! The *region* that has a frame is the blocks that need one, with every block on a path from one of those to another.
//! No path enters it twice, and no loop crosses its border. Each edge into it gets a prologue and each edge out of it
//! an epilogue; edges that end in the same block share one. A second candidate starts at the nearest block that
//! dominates the first, and so has a single prologue. The one that saves most, by frequency and by size, is taken.
//!
//! A block that needs the frame only because it copies into callee-saved registers does not count as needing it. If it
//! ends up outside the region, its copies move onto the edges that lead in.

use minillc_ir::isa::{Traits, UnitSet};
use minillc_ir::llvm::FunctionFlags;
use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{Flow, Function, Inst, Operand, Properties};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::remark::Remarks;
use minillc_ir::{Block, IdVec, Result, remark};

use crate::sink::{Obstacles, move_copy};

/// What one more prologue or epilogue costs in code size, beside running a whole frame on every call.
const COPY_COST: f32 = 0.03;
/// The same for a jump that runs on every call.
const JUMP_COST: f32 = 0.15;

/// No block defers copies once there are this many, since they are searched for each block on the border.
const MAX_DEFERRED: usize = 32;

const STAYS: &str = "the frame stays in the entry block";

#[derive(Clone, Copy, Default)]
struct Node {
    needs_frame: bool,
    /// The last instruction that needs it by itself.
    culprit: Option<Inst>,
    /// The address of a slot may be in a register here.
    after_escape: bool,
    touches_memory: bool,
    after_need: bool,
    before_need: bool,
    inside: bool,
    /// The block through which edges that cross the border reach this one.
    gate: Option<Block>,
}

/// A copy into a callee-saved register that can go to the end of its block, with the units it reads and writes.
type Deferred = (Block, Inst, (UnitSet, UnitSet));

#[derive(Default)]
pub struct ShrinkWrapping {
    nodes: IdVec<Block, Node>,
    /// Each block's copies are last to first.
    deferred: Vec<Deferred>,
    stack: Vec<Block>,
}

impl Pass for ShrinkWrapping {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (frame, entry) = (&function.frame, function.entry());
        if function.layout.len() < 2 || !frame.save_points.is_empty() {
            return Ok(());
        }
        let pins = [
            (frame.is_dynamic(), "has a dynamic alloca"),
            (function.isa.exec.is_some(), "saves only the active lanes, and the same must be active at the restore"),
            (frame.returns_twice, "calls something that returns twice"),
            (frame.address_taken, "reads its frame pointer"),
            (context.attributes(function).flags.contains(FunctionFlags::SIGN_EVERY_RETURN), "signs every return"),
        ];
        if let Some((_, why)) = pins.iter().find(|pin| pin.0) {
            remark!(context.remarks, Missed, entry, "{STAYS}: the function {why}");
            return Ok(());
        }
        self.nodes.reset(function.block_count(), Node::default());
        self.deferred.clear();
        self.survey(function, entry);
        if self.nodes[entry].needs_frame {
            self.blame(function, entry, "", context.remarks);
            return Ok(());
        }
        let flow = context.analyses.flow(function);
        flow.loops.order()[1..].iter().for_each(|&block| self.survey(function, block));
        self.spread(function, flow, |node| node.after_escape, |node| &mut node.after_escape, true);
        self.nodes.iter_mut().for_each(|node| node.needs_frame |= node.after_escape && node.touches_memory);
        for &(block, _, (_, written)) in &self.deferred {
            let users = function.succs(block).iter().filter(|edge| !(*function.live_in(edge.to) & written).is_empty());
            users.for_each(|edge| self.nodes[edge.to].needs_frame = true);
        }

        let Some((mut gain, prologues)) = self.find_region(function, flow) else {
            if !self.nodes[entry].inside && self.nodes[entry].before_need {
                remark!(
                    context.remarks,
                    Missed,
                    entry,
                    "{STAYS}: a computed jump has no room for a prologue or an epilogue"
                );
            } else if let Some(&first) = flow.loops.order().iter().find(|&&block| self.nodes[block].needs_frame) {
                self.blame(function, first, "every path needs it, and ", context.remarks);
            }
            return Ok(());
        };
        if prologues > 1 {
            let flow = context.analyses.with_dominators(function);
            let inside = flow.loops.order().iter().copied().filter(|&block| self.nodes[block].inside);
            let top = inside.reduce(|top, block| flow.dominators.common(top, block)).unwrap_or(entry);
            let needed = std::mem::replace(&mut self.nodes[top].needs_frame, true);
            match self.find_region(function, flow).filter(|single| single.0 >= gain) {
                Some(single) => gain = single.0,
                None => {
                    self.nodes[top].needs_frame = needed;
                    self.find_region(function, flow);
                }
            }
        }
        if gain <= 0.0 {
            remark!(context.remarks, Missed, entry, "{STAYS}: too few calls would do without it");
            return Ok(());
        }
        context.stats.add("copies sunk", self.commit(function, context.analyses.flow(function)));
        context.stats.add("frames moved", 1);
        for &block in &function.frame.save_points {
            remark!(context.remarks, Done, block, "the frame is built here, and not on the paths that do without it");
        }
        Ok(())
    }
}

impl ShrinkWrapping {
    /// Names what makes a block need the frame.
    fn blame(&self, function: &Function, block: Block, lead: &str, remarks: &mut Remarks) {
        if !remarks.are_wanted {
            return;
        }
        // A call is most often why the block has callee-saved registers too.
        let call = function.insts(block).find(|&it| function.is(it, Traits::CALL) && !function.is(it, Traits::RETURN));
        let Some(inst) = call.or(self.nodes[block].culprit) else {
            return remark!(
                remarks,
                Missed,
                block,
                "{STAYS}: {lead}this block may use a slot or a callee-saved register"
            );
        };
        let why = match () {
            _ if function.is(inst, Traits::CALL) => "is a call",
            _ if function[inst].opcode == UNKNOWN => "is unknown, and may use the stack",
            _ if function.operands(inst).iter().any(|operand| matches!(operand, Operand::Slot(_))) => "uses a slot",
            _ => "uses a callee-saved register or the stack pointer",
        };
        remark!(remarks, Missed, inst, "{STAYS}: {lead}this instruction {why}");
    }

    fn survey(&mut self, function: &Function, block: Block) {
        let (isa, node, earlier) = (function.isa, &mut self.nodes[block], self.deferred.len());
        let mut of_frame = isa.callee_saved_units;
        of_frame.insert(isa.units(isa.stack_pointer));
        let can_defer = function.properties.contains(Properties::TRACKS_LIVENESS)
            && function.succs(block).len() == 2
            && earlier < MAX_DEFERRED;
        let mut obstacles = Obstacles::default();
        for inst in function.insts_rev(block) {
            let (row, operands) = (function.row(inst), function.operands(inst));
            let has_slot = operands.iter().any(|operand| matches!(operand, Operand::Slot(_)));
            node.after_escape |= has_slot && !row.is(Traits::LOAD | Traits::STORE);
            node.touches_memory |= row.is(Traits::LOAD | Traits::STORE);
            if node.needs_frame {
                continue;
            }
            let is_frames = |operand: &Operand| {
                let is_opaque = operand.as_reg().is_some_and(|it| it.reg.opaque_name().is_some());
                is_opaque || operand.as_phys().is_some_and(|reg| of_frame.overlaps(isa.units(reg)))
            };
            // A return runs after the epilogue in any case.
            let uses_frame = !row.is(Traits::RETURN)
                && (has_slot
                    || row.is(Traits::CALL)
                    || function[inst].opcode == UNKNOWN
                    || operands.iter().any(is_frames)
                    || row.writes.iter().chain(row.reads).any(|&reg| is_frames(&reg.into())));
            match obstacles
                .let_pass(function, inst)
                .filter(|(read, _)| uses_frame && can_defer && (*read & of_frame).is_empty())
            {
                Some(units) => self.deferred.push((block, inst, units)),
                None if uses_frame => (node.needs_frame, node.culprit) = (true, Some(inst)),
                None if can_defer => obstacles.add(function, inst),
                None => {}
            }
        }
        if node.needs_frame {
            self.deferred.truncate(earlier);
        }
    }

    /// Sets a mark on every block that a block with `is_source` leads to, or with `forwards` false, is led to by.
    fn spread(
        &mut self,
        function: &Function,
        flow: &Flow,
        is_source: impl Fn(&Node) -> bool,
        mark: impl Fn(&mut Node) -> &mut bool,
        forwards: bool,
    ) {
        self.stack.extend(flow.loops.order().iter().filter(|&&block| is_source(&self.nodes[block])));
        self.stack.iter().for_each(|&block| *mark(&mut self.nodes[block]) = true);
        while let Some(block) = self.stack.pop() {
            let mut visit = |next: Block| {
                if !std::mem::replace(mark(&mut self.nodes[next]), true) {
                    self.stack.push(next);
                }
            };
            if forwards {
                function.succs(block).iter().for_each(|edge| visit(edge.to))
            } else {
                flow.cfg.preds(block).iter().for_each(|&pred| visit(pred))
            }
        }
    }

    /// Marks the region. Returns what it gains, in frames for each call, and how many prologues it has.
    fn find_region(&mut self, function: &Function, flow: &Flow) -> Option<(f32, usize)> {
        self.nodes.iter_mut().for_each(|node| (node.after_need, node.before_need) = (false, false));
        self.spread(function, flow, |node| node.needs_frame, |node| &mut node.after_need, true);
        self.spread(function, flow, |node| node.needs_frame, |node| &mut node.before_need, false);
        // A block that can only lead into the region, or only be reached from it, joins it for free.
        for &block in flow.loops.order().iter().rev() {
            let (node, succs) = (self.nodes[block], function.succs(block));
            self.nodes[block].inside = node.before_need
                && (node.after_need
                    || succs.iter().all(|edge| {
                        self.nodes[edge.to].inside && flow.loops.position(edge.to) > flow.loops.position(block)
                    }));
        }
        if self.nodes[function.entry()].inside || !self.nodes[function.entry()].before_need {
            return None;
        }
        let (mut gain, mut prologues) = (1.0 + 2.0 * COPY_COST, 0);
        for &block in &flow.loops.order()[1..] {
            let (preds, was_inside) = (flow.cfg.preds(block), self.nodes[block].inside);
            self.nodes[block].inside = was_inside || preds.iter().all(|&pred| self.nodes[pred].inside);
        }
        for &block in flow.loops.order() {
            let (inside, preds) = (self.nodes[block].inside, flow.cfg.preds(block));
            let crossing = || preds.iter().copied().filter(|&pred| self.nodes[pred].inside != inside);
            gain -= if inside && function.returns(block) { COPY_COST } else { 0.0 };
            if crossing().next().is_none() {
                continue;
            }
            let share = |pred: Block| match function.succs(pred) {
                edges @ ([_] | [_, _]) => {
                    edges.iter().filter(|edge| edge.to == block).map(|edge| edge.probability.fraction()).sum()
                }
                edges => 1.0 / edges.len() as f32,
            };
            let frequency: f32 = crossing().map(|pred| flow.frequency[pred] * share(pred)).sum();
            let needs_gate =
                crossing().count() < preds.len() || self.deferred.iter().any(|copy| preds.contains(&copy.0));
            if needs_gate && !crossing().all(|pred| function.can_retarget(pred)) {
                return None;
            }
            prologues += usize::from(inside);
            gain -= COPY_COST + frequency * if inside { 1.0 } else { JUMP_COST };
        }
        Some((gain - 2.0 * COPY_COST, prologues))
    }

    /// Records where the prologues and the epilogues go, adding blocks for them. Returns how many copies moved.
    fn commit(&mut self, function: &mut Function, flow: &Flow) -> u64 {
        function.make_fallthroughs_explicit();
        let gate = |function: &mut Function, to: Block, is_entry: bool| {
            let gate = function.trampoline(to);
            *function.live_in_mut(gate) = *function.live_in(to);
            if is_entry { &mut function.frame.save_points } else { &mut function.frame.restore_points }.push(gate);
            gate
        };
        // An edge that takes copies needs a place of its own.
        self.deferred.retain(|copy| !self.nodes[copy.0].inside);
        let mut private = Vec::new();
        for copies in self.deferred.chunk_by(|a, b| a.0 == b.0) {
            let block = copies[0].0;
            for edge in function.succs(block).to_vec().into_iter().filter(|edge| self.nodes[edge.to].inside) {
                let place = if flow.cfg.preds(edge.to).len() == 1 { edge.to } else { gate(function, edge.to, true) };
                function.retarget(block, |to| if to == edge.to { place } else { to });
                private.extend((place != edge.to).then_some((block, edge.to)));
                for &(_, copy, units) in copies {
                    if !(*function.live_in(place) & units.1).is_empty() {
                        let clone = function.insert_clone(function.after(copy), copy, |_| {});
                        move_copy(function, clone, place, units);
                    }
                }
            }
            copies.iter().for_each(|copy| function.remove(copy.1));
        }

        for &block in flow.loops.order() {
            let (inside, preds) = (self.nodes[block].inside, flow.cfg.preds(block));
            let mut crossing =
                preds.iter().filter(|&&pred| self.nodes[pred].inside != inside && !private.contains(&(pred, block)));
            if inside && function.returns(block) {
                function.frame.restore_points.push(block);
            }
            match (crossing.next(), crossing.count()) {
                (None, _) => {}
                (_, others) if inside && others + 1 == preds.len() => function.frame.save_points.push(block),
                (Some(&pred), 0)
                    if !inside && function.succs(pred).len() == 1 && crate::branches::only_jumps(function, pred) =>
                {
                    function.frame.restore_points.push(pred)
                }
                _ => self.nodes[block].gate = Some(gate(function, block, inside)),
            }
        }
        for &block in flow.loops.order() {
            let gate_of = |to: Block| {
                self.nodes.get(to).and_then(|node| node.gate.filter(|_| node.inside != self.nodes[block].inside))
            };
            if function.succs(block).iter().any(|edge| gate_of(edge.to).is_some()) {
                function.retarget(block, |to| gate_of(to).unwrap_or(to));
            }
        }
        self.deferred.len() as u64
    }
}
