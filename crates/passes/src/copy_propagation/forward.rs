//! Forwarding sources to uses, and deleting copies that change nothing.
//!
//! A block starts with the facts that hold at the end of all its predecessors. A loop's header gets those that hold
//! on entry and that nothing in the loop disturbs, so one pass is enough. Few facts are kept, so the time is linear.

use minillc_ir::graph::Loop;
use minillc_ir::isa::{PhysReg, Traits, UnitSet, Units};
use minillc_ir::mir::generic::COPY;
use minillc_ir::mir::{Access, CopyOperands, Flow, Function, Inst, Properties, RegFlags};
use minillc_ir::pass::Stats;
use minillc_ir::remark::Remarks;
use minillc_ir::{Block, IdVec, List, remark};

use super::{KnownCopy, known_copy, substitute};

const MAX_FACTS: usize = 16;

/// `dst` holds what `src` does.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fact {
    dst: PhysReg,
    src: PhysReg,
    dst_units: Units,
    /// Empty for a constant register, which no write changes.
    src_units: Units,
    /// The mask of the lanes in which the copy was made. Empty for a register without lanes.
    mask_units: Units,
    is_renamable: bool,
    /// The copy was one of the target's moves, and so cleared the rest of the destination's cells.
    cleared_rest: bool,
    /// The copy was in an earlier block.
    is_inherited: bool,
}

impl Fact {
    /// A write to any of these ends it.
    #[inline]
    fn units(&self) -> [Units; 3] {
        [self.dst_units, self.src_units, self.mask_units]
    }
}

#[derive(Default)]
pub struct Forward {
    facts: Vec<Fact>,
    /// The units that the facts are about, and perhaps more.
    involved: UnitSet,
    pool: Vec<Fact>,
    at_end: IdVec<Block, Option<List<Fact>>>,
    /// The units that each loop may change. It is filled when first needed.
    loop_writes: IdVec<Loop, UnitSet>,
    /// The blocks in which a use was changed, or a copy may be dead or may merge with the definition of its source.
    pub is_changed: IdVec<Block, bool>,
    /// The block of each copy.
    pub with_copies: Vec<Block>,
    /// What the block's copies have written, and nothing has read yet.
    unread: UnitSet,
    /// The units that are now read later than they were.
    extended: UnitSet,
    stack: Vec<Block>,
    /// A use within a loop was given the source of a copy in another block.
    pub reached_loop: bool,
    forwarded: u64,
}

impl Forward {
    pub fn run(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        target_moves: bool,
        stats: &mut Stats,
        remarks: &mut Remarks,
    ) {
        self.pool.clear();
        self.with_copies.clear();
        self.loop_writes.clear();
        self.at_end.reset(function.block_count(), None);
        self.is_changed.reset(function.block_count(), false);
        (self.extended, self.reached_loop, self.forwarded) = (UnitSet::EMPTY, false, 0);
        let mut redundant = 0;
        for &block in flow.loops.order() {
            self.inherit(function, flow, block);
            let mut walk = function.walk(block);
            while let Some(inst) = walk.next(function) {
                let mut copy = known_copy(function, inst, target_moves);
                if !self.facts.is_empty() {
                    if copy.is_some_and(|copy| self.changes_nothing(function, flow, inst, copy)) {
                        remark!(remarks, Done, inst, "a copy is deleted, since it changes nothing");
                        function.remove(inst);
                        redundant += 1;
                        continue;
                    }
                    let before = self.forwarded;
                    self.forward_uses(function, flow, inst, remarks);
                    if self.forwarded != before {
                        copy = known_copy(function, inst, target_moves);
                    }
                }
                if !self.facts.is_empty() || !self.unread.is_empty() {
                    self.is_changed[block] |= self.forget_overwritten(function, inst);
                }
                if let Some(copy) = copy {
                    self.is_changed[block] |= follows_definition(function, inst, copy.registers);
                    self.unread.insert(function.isa.units(copy.registers.dst));
                    self.with_copies.push(block);
                    self.learn(function, inst, copy);
                }
            }
            if !self.unread.is_empty() {
                self.is_changed[block] |= !(std::mem::take(&mut self.unread) - function.live_out(block)).is_empty();
            }
            self.at_end[block] = Some(List::append(&mut self.pool, self.facts.iter().copied()));
        }
        // Only MIR from elsewhere has kill flags.
        if function.kept.has_liveness_flags && !self.extended.is_empty() {
            let mut walk = function.walk_all();
            while let Some(inst) = walk.next(function) {
                function.clear_kills(inst, &self.extended);
            }
        }
        stats.add("uses forwarded", self.forwarded);
        stats.add("repeated or undone copies deleted", redundant);
    }

    fn inherit(&mut self, function: &Function, flow: &Flow, block: Block) {
        self.facts.clear();
        let is_ordinary = !function.kept.is_entered_otherwise(block);
        let mut visited = flow.cfg.preds(block).iter().filter_map(|&pred| self.at_end[pred]);
        let Some(first) = visited.next().filter(|first| !first.is_empty() && is_ordinary && block != function.entry())
        else {
            return;
        };
        let inherited = |fact: &Fact| Fact { is_inherited: true, ..*fact };
        self.facts.extend(first.of(&self.pool).iter().map(inherited));
        visited
            .for_each(|other| self.facts.retain(|fact| other.of(&self.pool).iter().any(|it| inherited(it) == *fact)));
        if !self.facts.is_empty() && flow.cfg.preds(block).iter().any(|&pred| self.at_end[pred].is_none()) {
            let headed = flow.loops.headed_by(block).filter(|&inner| !flow.loops.all()[inner].has_side_entry);
            let is_within = |inner: &Loop| {
                flow.cfg
                    .preds(block)
                    .iter()
                    .all(|&pred| self.at_end[pred].is_some() || flow.loops.contains(*inner, pred))
            };
            let written = headed.filter(is_within).map_or(UnitSet::ALL, |inner| self.writes_of(function, flow, inner));
            self.facts.retain(|fact| !fact.units().into_iter().any(|units| written.overlaps(units)));
        }
        self.involved = self.facts.iter().flat_map(Fact::units).collect();
    }

    fn writes_of(&mut self, function: &Function, flow: &Flow, wanted: Loop) -> UnitSet {
        if self.loop_writes.is_empty() {
            self.loop_writes.reset(flow.loops.all().len(), UnitSet::EMPTY);
            for (block, inner) in
                flow.loops.order().iter().filter_map(|&block| Some((block, flow.loops.innermost(block)?)))
            {
                function
                    .insts(block)
                    .for_each(|inst| function.accumulate(inst, &mut UnitSet::default(), &mut self.loop_writes[inner]));
            }
            for (inner, outer) in flow.loops.all().entries().filter_map(|(inner, data)| Some((inner, data.parent?))) {
                self.loop_writes[outer] = self.loop_writes[outer] | self.loop_writes[inner];
            }
        }
        self.loop_writes[wanted]
    }

    /// Makes `units` live from where a fact arose down to `block`, which is the one being visited.
    fn note_later_read(&mut self, function: &mut Function, flow: &Flow, block: Block, units: Units, fact: Fact) {
        self.extended.insert(units);
        self.is_changed[block] = true;
        if !fact.is_inherited
            || function.isa.reserved.overlaps(units)
            || !function.properties.contains(Properties::TRACKS_LIVENESS)
        {
            return;
        }
        self.reached_loop |= flow.loops.innermost(block).is_some();
        self.stack.push(block);
        while let Some(block) = self.stack.pop() {
            if !function.live_in(block).contains(units) {
                function.live_in_mut(block).insert(units);
                // A block that is not yet finished is in a loop that leaves the fact alone.
                let passes_on = |pred: &&Block| {
                    self.at_end[**pred]
                        .is_none_or(|facts| facts.of(&self.pool).iter().any(|it| it.dst == fact.dst && it.is_inherited))
                };
                self.stack.extend(flow.cfg.preds(block).iter().filter(passes_on));
            }
        }
    }

    /// Whether the destination already holds all that a copy would put there.
    fn changes_nothing(&mut self, function: &mut Function, flow: &Flow, inst: Inst, copy: KnownCopy) -> bool {
        let (isa, dst, src) = (function.isa, copy.registers.dst, copy.registers.src);
        let clears_rest = function[inst].opcode != COPY && isa.units(dst) != isa.written_units(dst);
        let is_enough = |fact: &&Fact| match (fact.dst, fact.src) {
            known if known == (dst, src) => fact.cleared_rest || !clears_rest,
            known => known == (src, dst) && !clears_rest,
        };
        let Some(&fact) = self.facts.iter().find(is_enough).filter(|_| copy.is_plain) else { return false };
        self.note_later_read(function, flow, function[inst].block(), isa.units(dst), fact);
        true
    }

    #[inline]
    fn forward_uses(&mut self, function: &mut Function, flow: &Flow, inst: Inst, remarks: &mut Remarks) {
        let (isa, row) = (function.isa, function.row(inst));
        // The operands past those of the row are never changed, but they may be what keeps a copy.
        let end = if remarks.are_wanted { function.operands(inst).len() } else { row.operands.len() };
        for index in row.defs.into()..end {
            let Some(operand) = function.operand(inst, index).as_reg().filter(|it| it.reads()) else {
                continue;
            };
            let Some(used) =
                operand.reg.phys().map(|reg| isa.reg(reg)).filter(|used| self.involved.overlaps(used.units))
            else {
                continue;
            };
            let Some(&fact) = self
                .facts
                .iter()
                .find(|fact| isa.units(fact.dst).contains(used.units) && used.bits <= isa.reg(fact.dst).bits)
            else {
                continue;
            };
            // The use may be of a part of the destination, which the source may not have.
            let source = isa.part(fact.src, used.units.first - fact.dst_units.first, used.bits);
            let forwarded = source
                .ok_or("that has no such part")
                .and_then(|source| substitute(function, inst, index, source, fact.is_renamable).map(|()| source));
            match forwarded {
                Ok(source) => {
                    remark!(remarks, Done, inst, "a use of ${} now reads ${}", used.name, isa.reg(source).name);
                    self.note_later_read(function, flow, function[inst].block(), isa.units(source), fact);
                    self.forwarded += 1;
                }
                Err(why) => {
                    remark!(remarks, Missed, inst, "${} stays a copy of ${}: {why}", used.name, isa.reg(fact.src).name)
                }
            }
        }
    }

    /// Returns whether the instruction overwrites the result of a copy that nothing has read.
    #[inline]
    fn forget_overwritten(&mut self, function: &Function, inst: Inst) -> bool {
        let (mut is_suspect, mut kept) = (false, &UnitSet::ALL);
        function.accesses(inst, |access| match access {
            Access::Read(units) => self.unread.remove(units),
            Access::Write(units) => {
                is_suspect |= self.unread.overlaps(units);
                if self.involved.overlaps(units) {
                    self.facts.retain(|fact| !fact.units().into_iter().any(|own| units.overlaps(own)));
                    self.involved.remove(units);
                }
            }
            Access::Preserve(preserved) => {
                kept = preserved;
                self.facts.retain(|fact| kept.contains(function.isa.units(fact.dst)) && kept.contains(fact.src_units));
            }
            Access::Unknown => self.facts.clear(),
        });
        is_suspect || (function.is(inst, Traits::CALL) && !(self.unread - *kept).is_empty())
    }

    fn learn(&mut self, function: &Function, inst: Inst, copy: KnownCopy) {
        let (isa, dst, src) = (function.isa, copy.registers.dst, copy.registers.src);
        if isa.written_units(dst).overlaps(isa.units(src)) {
            return;
        }
        if self.facts.len() == MAX_FACTS {
            self.facts.remove(0);
        }
        let (dst_units, src_units) = (
            isa.written_units(dst),
            if isa.constant.overlaps(isa.units(src)) { Units::default() } else { isa.units(src) },
        );
        let is_renamable = function.operands(inst)[copy.registers.src_index]
            .as_reg()
            .is_some_and(|it| it.flags.contains(RegFlags::RENAMABLE));
        let mask_units = isa.mask_of_lanes(dst).unwrap_or_default();
        self.involved.insert(mask_units);
        self.facts.push(Fact {
            mask_units,
            dst,
            src,
            dst_units,
            src_units,
            is_renamable,
            cleared_rest: function[inst].opcode != COPY,
            is_inherited: false,
        });
        self.involved.insert(dst_units);
        self.involved.insert(src_units);
    }
}

/// Whether a copy is to its own source, or that was defined shortly before by something other than a call.
fn follows_definition(function: &Function, copy: Inst, registers: CopyOperands) -> bool {
    let earlier = function.preceding(copy).take(32);
    let defines =
        |inst: Inst| function.row(inst).defs == 1 && function.operand(inst, 0).as_phys() == Some(registers.src);
    registers.dst == registers.src || earlier.take_while(|&inst| !function.is(inst, Traits::CALL)).any(defines)
}
