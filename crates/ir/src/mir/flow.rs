//! Control-flow analyses of a machine function, computed on demand and kept until its edges change.

use super::Function;
use crate::graph::{Cfg, Dominators, Loop, Loops};
use crate::{Block, IdVec};

/// No loop is thought to repeat more often than this.
const MAX_TRIPS: f32 = 4096.0;
/// Frequencies stay within this factor of the entry's, so that sums of them stay finite and nonzero.
const RANGE: f32 = 1e12;

/// Predecessors, loops and block frequencies.
#[derive(Default)]
pub struct Flow {
    pub cfg: Cfg,
    pub loops: Loops,
    /// How often each block runs for each call of the function.
    pub frequency: IdVec<Block, f32>,
    /// Valid only if asked for through [`Analyses::with_dominators`].
    pub dominators: Dominators,
}

impl Flow {
    /// `block`, or an `allowed` block just above one of the loops around it: whichever runs least often.
    pub fn coldest_dominator(&self, block: Block, allowed: impl Fn(Block) -> bool) -> Block {
        let loops = self.loops.around(block);
        let above = loops.take(8).filter_map(|inner| self.dominators.idom(self.loops.all()[inner].header));
        let candidates = above.filter(|&candidate| self.dominators.dominates(candidate, block) && allowed(candidate));
        candidates
            .fold(block, |best, other| if 1.5 * self.frequency[other] < self.frequency[best] { other } else { best })
    }
}

/// A cache of the analyses of the function that a thread is working on.
#[derive(Default)]
pub struct Analyses {
    flow: Flow,
    flow_version: u64,
    dominators_version: u64,
    /// For each loop, how often its header runs for each run of the header around it.
    scale: IdVec<Loop, f32>,
    /// The loops being visited, each with the mass that has returned to its header and its first entry in `exits`.
    open: Vec<(Loop, f32, usize)>,
    exits: Vec<(Block, f32)>,
}

impl Analyses {
    pub fn flow(&mut self, function: &Function) -> &Flow {
        if self.flow_version != function.cfg_version {
            self.flow_version = function.cfg_version;
            let Flow { cfg, loops, .. } = &mut self.flow;
            cfg.compute(function.block_count(), function.entry(), |block| function.succs(block), |edge| edge.to);
            loops.compute(cfg);
            self.estimate_frequencies(function);
        }
        &self.flow
    }

    pub fn with_dominators(&mut self, function: &Function) -> &Flow {
        self.flow(function);
        if self.dominators_version != function.cfg_version {
            self.dominators_version = function.cfg_version;
            self.flow.dominators.compute(&self.flow.cfg);
        }
        &self.flow
    }

    /// Lets `edit` change the probabilities of edges, but not their ends, with the loops at hand.
    pub fn set_probabilities(&mut self, function: &mut Function, edit: impl FnOnce(&mut Function, &Cfg, &Loops)) {
        let Flow { cfg, loops, .. } = &mut self.flow;
        cfg.compute(function.block_count(), function.entry(), |block| function.succs(block), |edge| edge.to);
        loops.compute(cfg);
        edit(function, cfg, loops);
        self.flow_version = function.cfg_version;
        self.estimate_frequencies(function);
    }

    /// Pushes a unit of mass through the blocks in order. Within a loop, mass is relative to one run of the header;
    /// when the loop ends, what came back gives its trip count, which scales what left it.
    fn estimate_frequencies(&mut self, function: &Function) {
        let Flow { loops, frequency: mass, .. } = &mut self.flow;
        mass.reset(function.block_count(), 0.0);
        self.scale.reset(loops.all().len(), 1.0);
        mass[function.entry()] = 1.0;
        for (position, &block) in loops.order().iter().enumerate() {
            if let Some(entered) = loops.headed_by(block) {
                self.scale[entered] = std::mem::replace(&mut mass[block], 1.0);
                self.open.push((entered, 0.0, self.exits.len()));
            }
            let own = mass[block];
            let mut sent = self.exits.len();
            self.exits.extend(function.succs(block).iter().map(|edge| (edge.to, own * edge.probability.fraction())));
            loop {
                // Deliver what stays within the innermost open loop, and keep the rest as its exits.
                let mut kept = sent;
                for index in sent..self.exits.len() {
                    let (to, amount) = self.exits[index];
                    match self.open.last_mut() {
                        Some((inner, back, _)) if loops.all()[*inner].header == to => *back += amount,
                        Some((inner, ..)) if !loops.contains(*inner, to) => {
                            self.exits[kept] = (to, amount);
                            kept += 1;
                        }
                        // Mass that enters a loop from the side counts as entering at its header.
                        _ if loops.position(to) > position => {
                            let within = self.open.last().map(|open| open.0);
                            let entered = loops.around(to).take_while(|&inner| Some(inner) != within).last();
                            mass[entered.map_or(to, |entered| loops.all()[entered].header)] += amount;
                        }
                        _ => {}
                    }
                }
                self.exits.truncate(kept);
                let ended = self.open.pop_if(|open| loops.all()[open.0].end as usize == position + 1);
                let Some((ended, back, first_exit)) = ended else { break };
                self.scale[ended] /= (1.0 - back).max(1.0 / MAX_TRIPS);
                self.exits[first_exit..].iter_mut().for_each(|exit| exit.1 *= self.scale[ended]);
                sent = first_exit;
            }
        }
        for inner in loops.all().ids().rev() {
            if let Some(outer) = loops.all()[inner].parent {
                self.scale[inner] = (self.scale[inner] * self.scale[outer]).min(RANGE);
            }
        }
        for &block in loops.order() {
            let scale = loops.innermost(block).map_or(1.0, |inner| self.scale[inner]);
            mass[block] = (mass[block] * scale).clamp(1.0 / RANGE, RANGE);
        }
    }
}
