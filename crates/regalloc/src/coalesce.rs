//! Joining the two ends of moves into webs, so that the moves vanish.
//!
//! One web grows at a time, along its hottest moves first. Its range is painted on a bitmap, so trying a neighbour
//! costs only as much as that neighbour's own range. A first round takes only the moves that are the hottest, or nearly,
//! at both their ends, so that a cold move never takes a value that a hot one needs.

use minillc_ir::isa::{Class, Isa};
use minillc_ir::mir::VReg;
use minillc_ir::{IdVec, List};

use crate::model::{Affinity, Model, Value};
use crate::occupancy::Occupancy;

/// The class of a register that serves values of both classes: the wider, if they are views of the same cells.
#[inline]
pub fn common_class(isa: &Isa, a: Class, b: Class) -> Option<Class> {
    if a == b {
        return Some(a);
    }
    let (wide, narrow) = if isa.class(a).bits >= isa.class(b).bits { (a, b) } else { (b, a) };
    let (wide_order, narrow_order) = (&isa.class(wide).order, &isa.class(narrow).order);
    let ends = [wide_order.first(), wide_order.last()];
    let same_cells =
        ends.into_iter().flatten().all(|&reg| isa.view(reg, narrow).is_some_and(|it| isa.cells(it) == isa.cells(reg)));
    (same_cells
        && wide_order.len() <= narrow_order.len()
        && (isa.class(a).bits != isa.class(b).bits || isa.is_subclass(wide, narrow)))
    .then_some(wide)
}

#[derive(Clone, Copy, Default)]
struct Node {
    hottest: f32,
    /// Its hottest link in this round, as an index plus one.
    first_link: u32,
    /// The last web that tried to take it in this round.
    tried_by: Option<VReg>,
    /// It is part of a web that has been grown in this round.
    finished: bool,
}

#[derive(Default)]
pub struct Coalescer {
    nodes: IdVec<VReg, Node>,
    /// A neighbour, and the node's next link.
    links: Vec<(VReg, u32)>,
    members: Vec<VReg>,
    painted: Occupancy,
}

impl Coalescer {
    pub fn run(&mut self, model: &mut Model, isa: &Isa) {
        if model.affinities.is_empty() {
            return;
        }
        let mut affinities = std::mem::take(&mut model.affinities);
        affinities.sort_by_key(|affinity| !affinity.weight.to_bits());
        self.nodes.reset(model.values.len(), Node::default());
        self.painted.reset(1, 2 * model.points.len());
        for affinity in affinities.iter_mut().rev() {
            affinity.values = affinity.values.map(|value| model.root(value));
            affinity.values.iter().for_each(|&value| self.nodes[value].hottest = affinity.weight);
        }
        for threshold in [0.25, 0.0] {
            self.links.clear();
            let is_hot = |nodes: &IdVec<VReg, Node>, it: &Affinity| {
                it.values.iter().all(|&value| it.weight >= threshold * nodes[value].hottest)
            };
            for affinity in affinities.iter().rev() {
                if is_hot(&self.nodes, affinity) {
                    for (from, to) in [(0, 1), (1, 0)] {
                        let node = &mut self.nodes[affinity.values[from]];
                        self.links.push((affinity.values[to], node.first_link));
                        node.first_link = self.links.len() as u32;
                    }
                }
            }
            for affinity in &affinities {
                if !self.nodes[affinity.values[1]].finished && is_hot(&self.nodes, affinity) {
                    self.grow(model, isa, affinity.values[1]);
                }
            }
            affinities.retain_mut(|affinity| {
                affinity.values = affinity.values.map(|value| model.root(value));
                affinity.values.iter().for_each(|&value| self.nodes[value] = Node::default());
                affinity.values[0] != affinity.values[1]
            });
        }
        // The moves that remain turn into loads or stores if an end is spilled.
        for affinity in &affinities {
            affinity.values.iter().for_each(|&value| model.values[value].weight += affinity.weight / 2.0);
        }
        model.affinities = affinities;
    }

    fn grow(&mut self, model: &mut Model, isa: &Isa, web: VReg) {
        self.members.clear();
        self.members.push(web);
        self.nodes[web].finished = true;
        self.painted.take(0..1, model.segments(web));
        let mut next = 0;
        while let Some(&member) = self.members.get(next) {
            let mut link = self.nodes[member].first_link as usize;
            while link > 0 {
                let (neighbour, following) = self.links[link - 1];
                let node = &mut self.nodes[neighbour];
                if !node.finished
                    && node.tried_by.replace(web) != Some(web)
                    && let Some(class) = common_class(isa, model.values[web].class, model.values[neighbour].class)
                    && self.painted.is_free(0..1, model.segments(neighbour))
                {
                    (node.finished, model.values[web].class) = (true, class);
                    self.painted.take(0..1, model.segments(neighbour));
                    self.members.push(neighbour);
                }
                link = following as usize;
            }
            next += 1;
        }
        if self.members.len() > 1 {
            self.join(model, web);
        }
        self.painted.release(0..1, model.segments(web));
    }

    fn join(&mut self, model: &mut Model, web: VReg) {
        let first = model.segments.len();
        model.segments.extend_from_within(model.values[web].segments.range());
        for &member in &self.members[1..] {
            let (other, own) = (model.values[member], model.values[web]);
            model.segments.extend_from_within(other.segments.range());
            let last = std::iter::successors(Some(member), |&it| model.values[it].next_member).last().unwrap_or(member);
            (model.parents[member], model.values[last].next_member) = (web, own.next_member);
            let (weight, peak, global) = (own.weight + other.weight, own.peak.max(other.peak), true);
            model.values[web] =
                Value { weight, peak, global, next_member: Some(member), remat: None, defined_once: false, ..own };
            model.values[web].suggest(other.hint, other.hint_weight);
        }
        model.values[web].segments = List::since(first, &model.segments);
    }
}
