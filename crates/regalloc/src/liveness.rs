//! Live ranges. Each value is followed from its uses up to its definition, so the work is the size of the result.

use minillc_ir::mir::{Flow, Function, VReg};
use minillc_ir::{Block, IdVec, List};

use crate::model::{Demand, Model, Position, Segment};

#[derive(Default)]
pub struct Ranges {
    /// For each block, the last value found live into it, and how far that reaches.
    reach: IdVec<Block, (Option<VReg>, Position)>,
    live_in: Vec<Block>,
    /// For each value its last demand, and for each demand the one before, as indices plus one.
    last_demand: IdVec<VReg, u32>,
    earlier_demand: Vec<u32>,
}

impl Ranges {
    pub fn compute(&mut self, model: &mut Model, flow: &Flow) {
        self.reach.reset(model.blocks.len(), (None, 0));
        self.last_demand.reset(model.values.len(), 0);
        self.earlier_demand.clear();
        let links = model
            .demands
            .iter()
            .zip(1..)
            .map(|(demand, number)| std::mem::replace(&mut self.last_demand[demand.value], number));
        self.earlier_demand.extend(links);
        for index in 0..model.defined.len() {
            let (value, first) = (model.defined[index], model.segments.len());
            if self.last_demand[value] == 0 {
                model.segments.push(model.values[value].local);
            } else {
                self.follow(model, flow, value);
            }
            model.values[value].segments = List::since(first, &model.segments);
        }
    }

    fn follow(&mut self, model: &mut Model, flow: &Flow, value: VReg) {
        let local = model.values[value].local;
        let home = model.block_at(local.start);
        self.reach[home] = (Some(value), local.end);
        self.live_in.clear();
        let mut number = self.last_demand[value] as usize;
        while number > 0 {
            let Demand { block, end, .. } = model.demands[number - 1];
            self.extend(value, block, end);
            number = self.earlier_demand[number - 1] as usize;
        }
        let mut next = 0;
        while let Some(&block) = self.live_in.get(next) {
            for &pred in flow.cfg.preds(block) {
                self.extend(value, pred, model.blocks[pred].end);
            }
            next += 1;
        }

        // A segment starts at the definition, and at each block that the value does not run into from the one before.
        let runs_to = |block: Block, end: Position| self.reach[block] == (Some(value), end);
        let starts = self.live_in.iter().map(|&block| model.blocks[block].start);
        for start in std::iter::once(local.start).chain(starts) {
            let block_at = |position: Position| model.points[position as usize / 2].block;
            if start != local.start && runs_to(block_at(start - 1), start) {
                continue;
            }
            let mut end = self.reach[block_at(start)].1;
            while let (Some(live), further) = self.reach[block_at(end)]
                && live == value
                && further > end
            {
                end = further;
            }
            model.segments.push(Segment { start, end });
        }
    }

    #[inline]
    fn extend(&mut self, value: VReg, block: Block, end: Position) {
        let reach = &mut self.reach[block];
        if reach.0 == Some(value) {
            reach.1 = reach.1.max(end);
        } else {
            *reach = (Some(value), end);
            self.live_in.push(block);
        }
    }
}

/// Makes each value without lanes live all the way from its first position to its last.
pub fn widen_scalars(model: &mut Model, function: &Function, flow: &Flow) {
    for index in 0..model.defined.len() {
        let value = model.defined[index];
        if !model.values[value].global || !function.is_scalar(&value.into()) {
            continue;
        }
        let joined = |a: Segment, b: &Segment| Segment { start: a.start.min(b.start), end: a.end.max(b.end) };
        let mut hull = model.segments(value).iter().fold(model.segments(value)[0], joined);
        // Only a shared constant can outlive a loop that some lanes leave early, and later rounds must leave it alone.
        if model.values[value].remat.is_some() {
            let last = model.block_at(hull.end - 1);
            let around = flow.loops.around(model.block_at(hull.start));
            let left = around.take_while(|&inner| !flow.loops.contains(inner, last)).last();
            hull.start = left.map_or(hull.start, |left| model.blocks[flow.loops.all()[left].header].start);
        }
        model.values[value].segments = List::append(&mut model.segments, [hull]);
        // It now crosses calls in lanes that never defined it, so those cannot rely on a store at its definition.
        model.values[value].defined_once = false;
    }
}
