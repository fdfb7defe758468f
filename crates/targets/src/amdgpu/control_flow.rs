//! `si-lower-control-flow`: makes the wave run the blocks in turn, with the right lanes active in each.
//!
//! Each station gets a *gate*, a block that wakes its lanes, or passes on to the next open station if it has none.
//! Every path that one lane can take remains a path of the graph, so the later passes need no other notion of liveness.
//!
//! ```text
//!     branch to b if c                 saved = exec; exec &= ~c; branch to gate if exec == 0
//! a:  ...                      =>  a:  ...
//! b:  ...                          gate: exec = saved
//!                                  b:  ...
//! ```

use minillc_ir::isa::{PhysReg, Traits, UnitSet};
use minillc_ir::mir::generic::IMPLICIT_DEF;
use minillc_ir::mir::{At, Edge, Function, Inst, Liveness, Opcode, Operand, Probability, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Block, Result, operands, refuse};

use super::ISA;
use super::instructions::op::*;
use super::processor::{has, vector_registers};
use super::registers::{self, CALLS, by_wave, class, reg};
use super::stations::{Kind, Stations};

/// How a station knows its lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Record {
    /// They are all that entered its region, which are saved there.
    Saved(PhysReg),
    /// They are added to a mask as they are parked.
    Gathered(PhysReg),
    /// No register was left for a mask, so each has the station's number in a vector register.
    Marked,
    /// All that is left to do is to end the wave.
    Needless,
}

#[derive(Clone, Default)]
struct Plan {
    /// The first stop of its region, which can be entered nowhere else, and the furthest stop that the region leads to.
    start: usize,
    furthest: usize,
    record: Option<Record>,
    /// Some edge brings lanes to it without parking them.
    is_entered: bool,
    /// The stations whose regions start here.
    prepares: Vec<usize>,
    gate: Option<Block>,
    block: Option<Block>,
}

#[derive(Default)]
pub struct ControlFlow {
    stations: Stations,
    plans: Vec<Plan>,
    liveness: Liveness,
}

fn divergent_branch(function: &Function, block: Block) -> Option<Inst> {
    function.insts_rev(block).take(2).find(|&inst| function.is(inst, Traits::DIVERGENT))
}

impl Pass for ControlFlow {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        if !function.diverges() {
            return Ok(());
        }
        function.make_fallthroughs_explicit();
        if context.analyses.flow(function).loops.all().iter().any(|inner| inner.has_side_entry) {
            refuse!(
                context.module.symbols[function.symbol].loc,
                "a divergent branch in a function with a loop that has two entries"
            );
        }
        self.stations.lay_out(function, &function.layout);
        while self.stations.sweep(|_, block| divergent_branch(function, block).is_some()) {}
        self.find_regions();
        let marks = self.choose_records(function);
        Lowering { function, stations: &self.stations, plans: &mut self.plans, marks }.run()?;
        let flow = context.analyses.flow(function);
        function.retain_blocks(|_, block| flow.cfg.is_reachable(block));
        self.liveness.recompute(function, &flow.cfg);
        revive_after_calls(function);
        context.stats.add("stations", self.plans.iter().filter(|plan| plan.record.is_some()).count() as u64);
        context.stats.add(
            "stations without a mask",
            self.plans.iter().filter(|plan| plan.record == Some(Record::Marked)).count() as u64,
        );
        Ok(())
    }
}

impl ControlFlow {
    fn find_regions(&mut self) {
        let stops = &self.stations.stops;
        self.plans.clear();
        self.plans.extend((0..stops.len()).map(|start| Plan { start, ..Plan::default() }));
        // For each stop, its region as the stops after it see it: that of a loop's end is the whole loop.
        let mut outer: Vec<(usize, usize)> = Vec::with_capacity(stops.len());
        for (index, stop) in stops.iter().enumerate() {
            let enclose = |mut start: usize| {
                let (mut at, mut furthest) = (index.saturating_sub(1), 0);
                loop {
                    furthest = stops[at].targets.iter().copied().fold(furthest, usize::max);
                    if at <= start {
                        return (start, furthest);
                    }
                    (start, furthest, at) = (start.min(outer[at].0), furthest.max(outer[at].1), outer[at].0);
                }
            };
            let start = self.plans[index].start.min(stop.opens_at.unwrap_or(index)).min(index.saturating_sub(1));
            let own = enclose(start);
            (self.plans[index].start, self.plans[index].furthest) = own;
            outer.push(if let Kind::Repeat(_) = stop.kind { enclose(stop.top) } else { own });
            for &target in &stop.targets {
                let plan = &mut self.plans[target];
                (plan.start, plan.is_entered) = (plan.start.min(index), plan.is_entered || !stop.parks(target));
            }
        }
    }

    /// Masks go in registers that the function has no other use for. If marks are needed, returns their register and
    /// the one for the lanes that entered the function.
    fn choose_records(&mut self, function: &Function) -> Option<(PhysReg, PhysReg)> {
        let mut used = *function.live_in(function.entry());
        for inst in function.all_insts() {
            let mut written = UnitSet::EMPTY;
            function.accumulate(inst, &mut used, &mut written);
            used |= written;
        }
        let order = &ISA.class(by_wave(function.features, class::Mask_32, class::Mask_64)).order;
        let mut free: Vec<_> = order.iter().copied().filter(|&reg| !used.overlaps(ISA.units(reg))).collect();
        // The last are the best: the low ones, and in a function those that it need not save.
        let costs =
            |reg: PhysReg| !function.features.has(has::ENTRY) && ISA.callee_saved_units.overlaps(ISA.units(reg));
        free.sort_by_key(|&reg| std::cmp::Reverse((costs(reg), reg)));
        let (all_lanes, mut has_marks) = ((!free.is_empty()).then(|| free.remove(0)), false);
        for station in (0..self.plans.len()).filter(|&index| self.stations.stops[index].opens_at.is_some()).rev() {
            let start = self.plans[station].start;
            self.plans[start].prepares.push(station);
        }
        for index in 0..self.plans.len() {
            if let Some(Record::Saved(mask) | Record::Gathered(mask)) = self.plans[index].record {
                free.push(mask);
            }
            for station in self.plans[index].prepares.clone() {
                let stop = &self.stations.stops[station];
                let ends_wave = match stop.kind {
                    Kind::Block(block) => function.first(block).is_some_and(|first| function[first].opcode == S_ENDPGM),
                    kind => {
                        kind == Kind::Exit
                            && function
                                .layout
                                .iter()
                                .filter_map(|&it| function.last(it))
                                .all(|last| !function.is(last, Traits::RETURN) || function[last].opcode == S_ENDPGM)
                    }
                };
                let record = match (!ends_wave || stop.skip.is_some()).then(|| free.pop()) {
                    None => Record::Needless,
                    Some(Some(mask)) if self.plans[station].furthest <= station => Record::Saved(mask),
                    Some(mask) => mask.map_or(Record::Marked, Record::Gathered),
                };
                (self.plans[station].record, has_marks) = (Some(record), has_marks || record == Record::Marked);
            }
        }
        all_lanes.filter(|_| has_marks).map(|all| (reg::v(vector_registers(function.features) - 1), all))
    }
}

struct Lowering<'l> {
    function: &'l mut Function,
    stations: &'l Stations,
    plans: &'l mut [Plan],
    marks: Option<(PhysReg, PhysReg)>,
}

impl Lowering<'_> {
    fn run(&mut self) -> Result<()> {
        let (function, stops) = (&mut *self.function, &self.stations.stops);
        let is_return = |inst: &Inst| function.is(*inst, Traits::RETURN);
        let (entry, ret) =
            (function.entry(), function.layout.iter().filter_map(|&block| function.last(block)).find(is_return));
        let needs_marks = self.plans.iter().any(|plan| plan.record == Some(Record::Marked));
        if needs_marks && self.marks.is_none() {
            refuse!(function.loc, "a divergent branch in a function that leaves no scalar register for masks");
        }
        for (plan, stop) in self.plans.iter_mut().zip(stops) {
            plan.gate = plan.record.map(|_| function.new_block());
            plan.block = Some(if let Kind::Block(block) = stop.kind { block } else { function.new_block() });
        }
        function.layout.clear();
        if let Some((marker, all)) = self.marks {
            let at = self.function.start_of(entry);
            self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(all), self.exec()]);
            self.function.insert(at, V_MOV_B32_e32, &operands![def(marker), 0]);
        }
        for (index, stop) in stops.iter().enumerate() {
            let block = self.block(index);
            if let Some(gate) = self.plans[index].gate {
                self.function.layout.push(gate);
                self.gate(index, gate);
            }
            self.function.layout.push(block);
            match stop.kind {
                Kind::Block(_) => self.leave(index, block)?,
                Kind::Enter(header) | Kind::Repeat(header) => {
                    self.prepare(index, At::End(block), None);
                    self.jump(block, header);
                }
                Kind::Exit => {
                    ret.into_iter().for_each(|ret| _ = self.function.insert_clone(At::End(block), ret, |_| {}))
                }
            }
        }
        Ok(())
    }

    fn exec(&self) -> PhysReg {
        registers::exec(self.function.features)
    }

    fn block(&self, stop: usize) -> Block {
        self.plans[stop].block.expect("every stop has a block")
    }

    /// Where edges to a stop lead.
    fn front(&self, stop: usize) -> Block {
        self.plans[stop].gate.unwrap_or(self.block(stop))
    }

    fn on_masks(&mut self, at: At, narrow: Opcode, wide: Opcode, operands: &[Operand]) {
        self.function.insert(at, by_wave(self.function.features, narrow, wide), operands);
    }

    fn jump(&mut self, from: Block, to: Block) {
        self.function.append_jump(from, to);
        *self.function.succs_mut(from) = [Edge { to, probability: Probability::ALWAYS }][..].into();
    }

    /// Goes on to `to`, or to the station `otherwise` if no lane is active.
    fn jump_unless_empty(&mut self, from: Block, to: Block, otherwise: Option<usize>) {
        let otherwise = otherwise.map(|station| self.front(station)).filter(|&gate| gate != to);
        otherwise.into_iter().for_each(|gate| _ = self.function.insert(At::End(from), S_CBRANCH_EXECZ, &[gate.into()]));
        self.jump(from, to);
        if let Some(gate) = otherwise {
            let rarely = Probability::ratio(1, 8);
            self.function.succs_mut(from)[0].probability = rarely.complement();
            self.function.add_edge(from, gate, rarely);
        }
    }

    fn mark(&mut self, at: At, number: usize) {
        let (marker, _) = self.marks.expect("marks have their register");
        self.function.insert(at, V_MOV_B32_e32, &operands![def(marker), number as i64]);
    }

    /// Lanes that come straight to a gate are active, and otherwise none is, wherever that matters.
    fn gate(&mut self, station: usize, gate: Block) {
        let (at, exec, plan) = (At::End(gate), self.exec(), &self.plans[station]);
        let (record, vcc) = (plan.record, registers::vcc(self.function.features));
        match (record, self.marks) {
            (Some(Record::Gathered(mask)), _) if plan.is_entered => {
                self.on_masks(at, S_OR_B32, S_OR_B64, &operands![def(exec), exec, mask])
            }
            (Some(Record::Saved(mask) | Record::Gathered(mask)), _) => {
                self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(exec), mask])
            }
            (Some(Record::Marked), Some((marker, all))) => {
                if plan.is_entered {
                    self.mark(at, station);
                }
                self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(exec), all]);
                self.function.insert(at, V_CMP_EQ_U32_e32, &operands![station as i64, marker]);
                self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(exec), vcc]);
                self.mark(at, 0);
            }
            _ => {}
        }
        let may_be_empty = !matches!(record, Some(Record::Saved(_)));
        self.jump_unless_empty(gate, self.block(station), self.stations.stops[station].skip.filter(|_| may_be_empty));
    }

    /// Sets up the masks of the regions that start at a stop, apart from those of `but`.
    fn prepare(&mut self, stop: usize, at: At, but: Option<[Option<usize>; 2]>) {
        for station in self.plans[stop].prepares.clone() {
            match self.plans[station].record.filter(|_| but.is_none_or(|but| !but.contains(&Some(station)))) {
                Some(Record::Saved(mask)) => {
                    self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(mask), self.exec()])
                }
                Some(Record::Gathered(mask)) => self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(mask), 0]),
                _ => {}
            }
        }
    }

    /// Ends `block` by parking all active lanes and going to the next open station.
    fn park(&mut self, block: Block, station: usize, next: usize) {
        let (at, exec) = (At::End(block), self.exec());
        match self.plans[station].record {
            Some(Record::Gathered(mask)) => self.on_masks(at, S_OR_B32, S_OR_B64, &operands![def(mask), mask, exec]),
            Some(Record::Marked) => self.mark(at, station),
            _ => {}
        }
        if self.plans[next].is_entered && matches!(self.plans[next].record, Some(Record::Gathered(_) | Record::Marked))
        {
            self.on_masks(at, S_MOV_B32, S_MOV_B64, &operands![def(exec), 0]);
        }
        self.jump(block, self.front(next));
    }

    fn leave(&mut self, index: usize, block: Block) -> Result<()> {
        let (stop, last) = (&self.stations.stops[index], self.function.last(block));
        self.function.loc = last.map_or(self.function.loc, |last| self.function[last].loc);
        let branch = divergent_branch(self.function, block);
        if let Some(branch) = branch.filter(|_| stop.is_divergent) {
            self.diverge(index, block, branch);
            return Ok(());
        }
        branch.into_iter().for_each(|branch| self.function.remove(branch));
        self.prepare(index, self.function.before_terminators(block), None);
        match (&stop.targets[..], stop.limit) {
            (&[only], Some(limit)) if stop.parks(only) || self.function.succs(block).is_empty() => {
                let is_scalar_result = |it: &Operand| it.is_implicit() && self.function.is_scalar(it);
                if last.is_some_and(|last| self.function.operands(last).iter().any(is_scalar_result)) {
                    refuse!(self.function.loc, "several returns of scalar results behind a divergent branch");
                }
                while let Some(last) =
                    self.function.last(block).filter(|&last| self.function.is(last, Traits::TERMINATOR))
                {
                    self.function.remove(last);
                }
                if stop.parks(only) { self.park(block, only, limit) } else { self.jump(block, self.front(only)) }
            }
            _ => {
                let mut moved = Vec::new();
                for edge in self.function.succs(block).to_vec() {
                    let target = self.stations.target(index, edge.to);
                    let parking = stop.limit.filter(|_| stop.parks(target)).map(|limit| {
                        let parking = self.function.append_block();
                        self.park(parking, target, limit);
                        parking
                    });
                    moved.push((edge.to, parking.unwrap_or(self.front(target))));
                }
                self.function.retarget(block, |old| moved.iter().find(|it| it.0 == old).map_or(old, |it| it.1));
            }
        }
        Ok(())
    }

    /// Parks the lanes bound for the further target, and goes on with the others.
    fn diverge(&mut self, index: usize, block: Block, branch: Inst) {
        let (stop, exec, at) = (&self.stations.stops[index], self.exec(), At::End(block));
        let (near, far, lanes) = (stop.targets[0], stop.targets[1], self.function.operands(branch)[0]);
        let takes_near =
            self.function.branch_target(branch).is_some_and(|taken| self.stations.target(index, taken) == near);
        while let Some(last) = self.function.last(block).filter(|&last| self.function.is(last, Traits::TERMINATOR)) {
            self.function.remove(last);
        }
        let [and, and_not] = [(S_AND_B32, S_AND_B64), (S_ANDN2_B32, S_ANDN2_B64)];
        let (keep_near, keep_far) = if takes_near { (and, and_not) } else { (and_not, and) };
        let (prepares, record) = (&self.plans[index].prepares, self.plans[far].record);
        let gathered = if let Some(Record::Gathered(mask)) = record { Some(mask) } else { None };
        let first_gathering = gathered.filter(|_| prepares.contains(&far));
        let saved = |&station: &usize| {
            if let Some(Record::Saved(mask)) = self.plans[station].record { Some((station, mask)) } else { None }
        };
        let fused = prepares
            .iter()
            .find_map(saved)
            .filter(|_| takes_near && gathered == first_gathering && record != Some(Record::Marked));
        self.prepare(index, at, Some([fused.map(|it| it.0), first_gathering.map(|_| far)]));
        if let Some((_, before)) = fused {
            self.on_masks(at, S_AND_SAVEEXEC_B32, S_AND_SAVEEXEC_B64, &[def(before), lanes]);
            gathered
                .into_iter()
                .for_each(|mask| self.on_masks(at, S_XOR_B32, S_XOR_B64, &operands![def(mask), before, exec]));
        } else if let Some(mask) = gathered {
            let leaving = first_gathering.unwrap_or(registers::vcc(self.function.features));
            self.on_masks(at, keep_far.0, keep_far.1, &operands![def(leaving), exec, lanes]);
            if leaving != mask {
                self.on_masks(at, S_OR_B32, S_OR_B64, &operands![def(mask), mask, leaving]);
            }
            self.on_masks(at, S_ANDN2_B32, S_ANDN2_B64, &operands![def(exec), exec, leaving]);
        } else {
            // All the lanes are marked, and then those that go on are unmarked.
            (record == Some(Record::Marked)).then(|| self.mark(at, far));
            self.on_masks(at, keep_near.0, keep_near.1, &operands![def(exec), exec, lanes]);
            (record == Some(Record::Marked)).then(|| self.mark(at, 0));
        }
        match stop.limit {
            Some(limit) if stop.parks(near) => self.park(block, near, limit),
            limit => self.jump_unless_empty(block, self.front(near), Some(limit.map_or(far, |limit| limit.min(far)))),
        }
    }
}

/// A call leaves the lanes that are not active alone, so what those hold in a register outlives it.
fn revive_after_calls(function: &mut Function) {
    for index in 0..if function.frame.has_calls { function.layout.len() } else { 0 } {
        let block = function.layout[index];
        let (mut live, mut walk) = (function.listed_live_out(block), function.walk_back(block));
        while let Some(inst) = walk.prev(function) {
            if function.is(inst, Traits::CALL) {
                let mut lost = live - *ISA.preserved(CALLS) - ISA.reserved;
                let results = function.operands(inst).iter().filter(|it| it.is_def());
                results
                    .filter_map(Operand::as_phys)
                    .chain([reg::SGPR30_SGPR31])
                    .for_each(|reg| lost.remove(ISA.units(reg)));
                ISA.cover(&lost).for_each(|reg| _ = function.insert(function.after(inst), IMPLICIT_DEF, &[def(reg)]));
            }
            function.step_back(inst, &mut live);
        }
    }
}
