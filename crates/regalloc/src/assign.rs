//! Choosing a register for each web.

use std::ops::Range;

use minillc_ir::isa::{Class, Isa, PhysReg, Traits, UnitSet, Units};
use minillc_ir::mir::{Flow, Function, VReg};
use minillc_ir::pass::Stats;
use minillc_ir::{Id, List, Result, fail};

use crate::model::{Home, Model, SIZE_COST, Segment};
use crate::moves::Scratch;
use crate::occupancy::{Occupancy, words};
use crate::spill::Spills;
use crate::tuples::{Clusters, Member};

/// A range of more positions than this is placed by its weight, and never evicts: finding a victim would take too long.
const LONG: u32 = 512;

#[derive(Clone, Copy)]
struct Candidate {
    reg: PhysReg,
    units: Units,
    first_cell: u16,
    cell_count: u16,
}

impl Candidate {
    fn new(isa: &Isa, reg: PhysReg) -> Self {
        let cells = isa.cells(reg);
        Self { reg, units: isa.units(reg), first_cell: cells.start as u16, cell_count: cells.len() as u16 }
    }

    #[inline(always)]
    fn cells(self) -> Range<usize> {
        self.first_cell.into()..(self.first_cell + self.cell_count).into()
    }
}

/// A class's allocation order, cut in two.
struct Order {
    caller_saved: Vec<Candidate>,
    callee_saved: Vec<Candidate>,
}

pub struct Assigner {
    isa: &'static Isa,
    orders: Vec<Order>,
    /// The orders that are not in use: on a GPU, there are also those for a function that saves nothing.
    other_orders: Vec<Order>,
    saves_nothing: bool,
    clusters: Clusters,
    pub allocatable: UnitSet,
    cell_count: usize,
    pub occupancy: Occupancy,
    /// The units that have been given out. The function has to save those that are callee-saved.
    saved: UnitSet,
    cells_in_use: Vec<(u16, Units)>,
    pub spills: Spills,
    global: Vec<(u32, VReg)>,
    local: Vec<VReg>,
    /// For each word of positions, the webs with a register there and their bits. It is built at the first eviction.
    tenants: Vec<Vec<(VReg, u64)>>,
}

impl Assigner {
    pub fn new(isa: &'static Isa, limit: Option<usize>) -> Self {
        let orders = isa.classes.iter().map(|class| {
            let all = class.order.iter().map(|&reg| Candidate::new(isa, reg));
            let (mut callee_saved, mut caller_saved): (Vec<_>, Vec<_>) =
                all.partition(|it| isa.callee_saved_units.overlaps(it.units));
            callee_saved.truncate(limit.map_or(usize::MAX, |limit| limit / 4));
            caller_saved.truncate(limit.map_or(usize::MAX, |limit| limit - callee_saved.len()));
            Order { caller_saved, callee_saved }
        });
        let uncut = isa.classes.iter().filter(|_| isa.exec.is_some()).map(|class| Order {
            caller_saved: class
                .order
                .iter()
                .take(limit.unwrap_or(usize::MAX))
                .map(|&reg| Candidate::new(isa, reg))
                .collect(),
            callee_saved: Vec::new(),
        });
        let allocatable: UnitSet =
            isa.classes.iter().flat_map(|class| &class.order).map(|&reg| isa.written_units(reg)).collect();
        Self {
            isa,
            orders: orders.collect(),
            other_orders: uncut.collect(),
            saves_nothing: false,
            clusters: Clusters::default(),
            allocatable,
            cell_count: allocatable.iter().last().map_or(0, |unit| (unit >> isa.cell_shift) + 1),
            occupancy: Occupancy::default(),
            saved: UnitSet::EMPTY,
            cells_in_use: Vec::new(),
            spills: Spills::default(),
            global: Vec::new(),
            local: Vec::new(),
            tenants: Vec::new(),
        }
    }

    pub fn run(
        &mut self,
        model: &mut Model,
        function: &mut Function,
        flow: &Flow,
        reserves_pointer: bool,
        stats: &mut Stats,
    ) -> Result<()> {
        let positions = 2 * model.points.len();
        self.occupancy.reset(self.cell_count, positions);
        self.saved = UnitSet::EMPTY;
        self.spills.clear();
        self.tenants.clear();
        if !self.other_orders.is_empty()
            && std::mem::replace(&mut self.saves_nothing, model.saves_nothing) != model.saves_nothing
        {
            std::mem::swap(&mut self.orders, &mut self.other_orders);
        }
        self.clusters.form(model, self.isa);
        let closed = (self.isa.closed)(function)
            .into_iter()
            .flatten()
            .map(PhysReg)
            .chain(reserves_pointer.then_some(self.isa.frame_pointer));
        model.fixed.extend(closed.map(|reg| (reg, Segment { start: 0, end: positions as u32 })));
        // A call has the return address saved in any case.
        if !model.calls.is_empty() {
            self.saved.insert_those_in(self.isa.units(self.isa.return_address), &self.allocatable);
        }
        for &(reg, segment) in &model.fixed {
            self.occupancy.take(self.isa.cells(reg), &[segment]);
        }

        self.global.clear();
        self.local.clear();
        for &web in &model.defined {
            let value = &mut model.values[web];
            if model.parents[web] != web {
                continue;
            } else if !value.needed {
                value.home = Home::Spilled;
            } else if let &mut crate::model::Value { global: false, local, .. } = value
                && local.end - local.start <= LONG
                && model.calls_within(local).is_empty()
            {
                self.local.push(web);
            } else {
                // Of two that cost the same, the shorter leaves more room for others.
                let length: u32 = model.segments(web).iter().map(|it| it.end - it.start).sum();
                let priority = spill_cost(model, function, flow, web).max(0.0) / (length as f32 + 200.0).sqrt().sqrt();
                self.global.push((!priority.to_bits(), web));
            }
        }
        self.global.sort_unstable();
        for index in 0..self.global.len() {
            if !self.place_cluster(model, self.global[index].1) {
                self.place_global(model, function, flow, self.global[index].1);
            }
        }
        // Spilling adds its pieces to the end of this list.
        let mut next = 0;
        while let Some(&web) = self.local.get(next) {
            if !self.place_cluster(model, web) {
                self.place_local(model, function, flow, web, stats)?;
            }
            next += 1;
        }
        self.cells_in_use.clear();
        let shift = self.isa.cell_shift;
        let cells = self.saved.iter().map(|unit| unit as u16 >> shift);
        self.cells_in_use.extend(cells.map(|cell| (cell, Units { first: cell << shift, count: 1 << shift })));
        self.cells_in_use.dedup();
        stats.add("values spilled", self.spills.count);
        Ok(())
    }

    /// The units of the registers that hold a value at a position.
    pub fn taken_at(&self, position: u32) -> UnitSet {
        let (column, mut units) = (self.occupancy.column(position as usize / 64), UnitSet::EMPTY);
        for &(cell, own) in &self.cells_in_use {
            units.insert_if(own, column[cell as usize] >> (position % 64) & 1 == 1);
        }
        units
    }

    /// Offers the registers that are free over `segments`, for a moment's use.
    pub fn scratch(&self, segments: &[Segment]) -> impl Scratch {
        |class: Class, accept: &dyn Fn(PhysReg) -> bool| {
            let order = &self.orders[class.0 as usize];
            let mut all = order.caller_saved.iter().chain(&order.callee_saved);
            all.find(|it| self.occupancy.is_free(it.cells(), segments) && accept(it.reg)).map(|it| it.reg)
        }
    }

    #[inline]
    fn first_free(
        &self,
        candidates: &[Candidate],
        segments: &[Segment],
        allowed: impl Fn(Units) -> bool,
    ) -> Option<PhysReg> {
        // Most registers are ruled out by the first word alone.
        let (word, bits) = words(segments[0]).next()?;
        let column = self.occupancy.column(word);
        let is_free = |it: &&Candidate| {
            column[it.first_cell as usize] & bits == 0
                && allowed(it.units)
                && self.occupancy.is_free(it.cells(), segments)
        };
        candidates.iter().find(is_free).map(|candidate| candidate.reg)
    }

    /// The hinted register, or else any that costs nothing to use.
    #[inline]
    fn free_of_charge(&self, model: &Model, web: VReg, segments: &[Segment]) -> Option<PhysReg> {
        let (value, isa) = (&model.values[web], self.isa);
        let order = &self.orders[value.class.0 as usize];
        let hinted = value.hint.and_then(|hint| isa.view(hint, value.class));
        hinted
            .filter(|&reg| self.occupancy.is_free(isa.cells(reg), segments))
            .or_else(|| self.first_free(&order.caller_saved, segments, |_| true))
            .or_else(|| self.first_free(&order.callee_saved, segments, |units| self.saved.overlaps(units)))
    }

    #[inline]
    fn give(&mut self, model: &mut Model, web: VReg, reg: PhysReg) {
        model.values[web].home = Home::Reg(reg);
        self.saved.insert(self.isa.units(reg));
        self.occupancy.take(self.isa.cells(reg), model.segments(web));
        if !self.tenants.is_empty() {
            self.enter_tenant(model, web);
        }
    }

    fn enter_tenant(&mut self, model: &Model, web: VReg) {
        for (word, bits) in model.segments(web).iter().flat_map(|&segment| words(segment)) {
            self.tenants[word].push((web, bits));
        }
    }

    /// Gives registers to a web's whole cluster, if they are free. Returns whether the web has been dealt with.
    #[inline]
    fn place_cluster(&mut self, model: &mut Model, web: VReg) -> bool {
        let (isa, members) = (self.isa, self.clusters.of(web));
        if members.is_empty() || members.iter().any(|member| model.values[member.0].home != Home::Undecided) {
            return model.values[web].home != Home::Undecided;
        }
        let reg_at = |first: u16, &(member, cell): &Member| {
            let (class, segments) = (model.values[member].class, model.segments(member));
            let reg =
                isa.starting_at.get(usize::from(first) + cell as usize)?.first().and_then(|&it| isa.view(it, class))?;
            let crosses_calls = || segments.iter().any(|&segment| !model.calls_within(segment).is_empty());
            (self.allocatable.contains(isa.units(reg))
                && self.occupancy.is_free(isa.cells(reg), segments)
                && (model.preserved.contains(isa.units(reg)) || !crosses_calls()))
            .then_some(reg)
        };
        let widest =
            members.iter().map(|member| model.values[member.0].class).max_by_key(|&class| isa.class(class).bits);
        let order = &self.orders[widest.map_or(0, |class| class.0.into())];
        let hinted = members.iter().filter_map(|it| isa.units(model.values[it.0].hint?).first.checked_sub(it.1 as u16));
        let mut firsts = hinted.chain(order.caller_saved.iter().chain(&order.callee_saved).map(|it| it.units.first));
        let Some(first) = firsts.find(|&first| members.iter().all(|member| reg_at(first, member).is_some())) else {
            return false;
        };
        let regs: Vec<_> = members.iter().filter_map(|member| Some((member.0, reg_at(first, member)?))).collect();
        regs.into_iter().for_each(|(member, reg)| self.give(model, member, reg));
        true
    }

    fn place_global(&mut self, model: &mut Model, function: &mut Function, flow: &Flow, web: VReg) {
        let (value, spill_cost) = (model.values[web], spill_cost(model, function, flow, web));
        let (mut call_count, mut call_frequency) = (0, 0.0);
        for calls in
            model.segments(web).iter().map(|&segment| model.calls_within(segment)).filter(|calls| !calls.is_empty())
        {
            let before = calls.start.checked_sub(1).map_or(0.0, |call| model.calls[call].running_frequency);
            call_count += calls.len();
            call_frequency += (model.calls[calls.end - 1].running_frequency - before) as f32;
        }
        let (callee_saved, segments) = (&self.orders[value.class.0 as usize].callee_saved, model.segments(web));
        let survives = |units| call_count == 0 || model.preserved.contains(units);
        let free = match call_count {
            _ if value.remat.is_some() && spill_cost < 0.0 => None,
            0 => self.free_of_charge(model, web, segments),
            _ => self.first_free(callee_saved, segments, |units| self.saved.overlaps(units) && survives(units)),
        };
        if let Some(reg) = free {
            return self.give(model, web, reg);
        }

        // A new callee-saved register costs half of a paired store and load, wherever the prologue ends up.
        let unsaved = self.first_free(callee_saved, segments, |units| !self.saved.overlaps(units) && survives(units));
        let saving_cost = unsaved.map_or(f32::INFINITY, |_| value.peak.max(call_frequency).min(1.0));
        let def_frequency = flow.frequency[model.block_at(value.local.start)];
        let stores_at_def = value.defined_once && def_frequency <= call_frequency;
        let stores = if value.remat.is_some() {
            0.0
        } else if stores_at_def {
            def_frequency
        } else {
            call_frequency
        };
        let around_cost = call_frequency + stores + SIZE_COST * 2.0 * call_count as f32;
        if call_count > 0 && around_cost < spill_cost.min(saving_cost + SIZE_COST) {
            let outside_calls = without_calls(model, web);
            if let Some(reg) = self.free_of_charge(model, web, outside_calls.of(&model.segments)) {
                tracing::debug!("%{} is saved around {call_count} calls", web.index());
                self.spills.save_around_calls(web, value.segments, stores_at_def);
                model.values[web].segments = outside_calls;
                return self.give(model, web, reg);
            }
        }
        match unsaved {
            Some(reg) if saving_cost + SIZE_COST < spill_cost => self.give(model, web, reg),
            _ => self.spills.spill(model, web, flow, &mut self.local),
        }
    }

    #[inline]
    fn place_local(
        &mut self,
        model: &mut Model,
        function: &Function,
        flow: &Flow,
        web: VReg,
        stats: &mut Stats,
    ) -> Result<()> {
        let (segments, class) = (model.segments(web), model.values[web].class);
        let any = || self.first_free(&self.orders[class.0 as usize].callee_saved, segments, |_| true);
        match self.free_of_charge(model, web, segments).or_else(any) {
            Some(reg) => self.give(model, web, reg),
            None => {
                let evicted = self.evict_for(model, flow, web);
                stats.add("evictions", evicted.into());
                if !evicted && model.values[web].weight == f32::INFINITY {
                    fail!(function[self.spills.first_inst(web)].loc, "this needs more registers than there are");
                } else if !evicted {
                    self.spills.spill(model, web, flow, &mut self.local);
                }
            }
        }
        Ok(())
    }

    /// Takes the register whose tenants are least busy, if they are all less busy than `web`.
    #[cold]
    fn evict_for(&mut self, model: &mut Model, flow: &Flow, web: VReg) -> bool {
        if self.tenants.is_empty() {
            self.tenants.resize((2 * model.points.len()).div_ceil(64), Vec::new());
            for tenant in model.values.ids().filter(|&it| matches!(model.values[it].home, Home::Reg(_))) {
                self.enter_tenant(model, tenant);
            }
        }
        let (isa, segment) = (self.isa, model.segments(web)[0]);
        let density = |model: &Model, web: VReg| {
            // The length is estimated, so that this does not take as long as the web is large.
            let segments = model.segments(web);
            model.values[web].weight
                / (segments.len() as f32 * (segments[0].end - segments[0].start) as f32 + 16.0).sqrt()
        };
        let mut tenants = Vec::new();
        for (word, bits) in words(segment) {
            self.tenants[word].retain(|tenant| model.values[tenant.0].home != Home::Spilled);
            let overlapping = self.tenants[word].iter().filter(|tenant| tenant.1 & bits != 0);
            tenants.extend(overlapping.filter_map(|&(tenant, own)| match model.values[tenant].home {
                Home::Reg(reg) => Some((tenant, reg, word, own)),
                _ => None,
            }));
        }
        let tenants_of = |reg: PhysReg| tenants.iter().filter(move |tenant| isa.overlap(tenant.1, reg));
        // What is taken but has no tenant is a physical register in use as such.
        let is_fixed = |candidate: &Candidate| {
            candidate.cells().any(|cell| {
                words(segment).any(|(word, bits)| {
                    let here = tenants.iter().filter(|tenant| tenant.2 == word && isa.cells(tenant.1).contains(&cell));
                    here.fold(self.occupancy.column(word)[cell] & bits, |left, tenant| left & !tenant.3) != 0
                })
            })
        };
        let order = &self.orders[model.values[web].class.0 as usize];
        let costs = order.caller_saved.iter().chain(&order.callee_saved).filter(|candidate| !is_fixed(candidate));
        let costs =
            costs.map(|it| (tenants_of(it.reg).map(|tenant| density(model, tenant.0)).fold(0.0, f32::max), it.reg));
        let Some((_, reg)) = costs.filter(|cost| cost.0 < density(model, web)).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return false;
        };
        for &(victim, held, ..) in tenants_of(reg) {
            if model.values[victim].home != Home::Spilled {
                self.occupancy.release(isa.cells(held), model.segments(victim));
                self.spills.spill(model, victim, flow, &mut self.local);
                // It may have shared its register with the rest of its cluster.
                for &(other, _) in self.clusters.of(victim) {
                    if let Home::Reg(reg) = model.values[other].home {
                        self.occupancy.take(isa.cells(reg), model.segments(other));
                    }
                }
            }
        }
        self.give(model, web, reg);
        true
    }
}

/// What it costs to give a web no register. Recomputing a value at its uses also saves computing it where it is now.
fn spill_cost(model: &Model, function: &Function, flow: &Flow, web: VReg) -> f32 {
    let value = &model.values[web];
    value.remat.map_or(value.weight, |inst| {
        let (own, length) =
            (flow.frequency[function[inst].block()], if function.is(inst, Traits::PSEUDO) { 2.0 } else { 1.0 });
        (value.weight - 2.0 * (own + SIZE_COST)) * length
    })
}

/// A web's segments, less the holes of the calls that it crosses.
fn without_calls(model: &mut Model, web: VReg) -> List<Segment> {
    let first = model.segments.len();
    for index in model.values[web].segments.range() {
        let mut rest = model.segments[index];
        for call in model.calls_within(rest) {
            let hole = model.calls[call].hole;
            model.segments.push(Segment { start: rest.start, end: hole.start });
            rest.start = hole.end;
        }
        model.segments.extend((rest.start < rest.end).then_some(rest));
    }
    List::since(first, &model.segments)
}
