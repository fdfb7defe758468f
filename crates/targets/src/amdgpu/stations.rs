//! Where lanes wait while a wave runs other blocks.
//!
//! The wave goes through the blocks in one order, in which each loop is contiguous. When lanes part ways, those bound
//! for the later block are *parked* there, which makes it a *station*. From then until the wave reaches it, the station
//! is *open*, and no jump may pass it: lanes that want to go further are parked too. So all the lanes that need a block
//! in one round of a loop run it together, and branches that jump over no open station stay as they are.
//!
//! A loop has a stop of its own before its header and after its last block, and the function has one at its end.

use std::collections::BTreeSet;

use minillc_ir::mir::Function;
use minillc_ir::{Block, IdVec};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Block(Block),
    /// The way into the loop with this header, and the way back to its top.
    Enter(Block),
    Repeat(Block),
    Exit,
}

pub struct Stop {
    pub kind: Kind,
    /// The stops that its edges lead to, nearest first. The edge from `Repeat` to its header is not among them.
    pub targets: SmallVec<[usize; 2]>,
    /// The `Repeat` of the innermost loop around it. For a `Repeat`, that of the next loop out.
    within: Option<usize>,
    /// The `Enter` of a `Repeat`.
    pub top: usize,
    pub is_divergent: bool,
    /// If it is a station, the first stop after which lanes may be waiting for it.
    pub opens_at: Option<usize>,
    /// The next station that is open when it is reached, and the next that is open when it is left.
    pub skip: Option<usize>,
    pub limit: Option<usize>,
    /// It is a `Repeat`, and some lanes may leave its loop while others go on.
    is_left_unevenly: bool,
}

impl Stop {
    /// Whether the lanes that take one of its edges have to wait.
    pub fn parks(&self, target: usize) -> bool {
        (self.is_divergent && target != self.targets[0]) || self.limit.is_some_and(|limit| limit < target)
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    own: usize,
    /// For a header.
    repeat: Option<usize>,
}

#[derive(Default)]
pub struct Stations {
    pub stops: Vec<Stop>,
    places: IdVec<Block, Place>,
    /// For each block, the last stop of the innermost loop around it that is left unevenly.
    uneven_until: IdVec<Block, usize>,
}

impl Stations {
    /// Lists the stops for blocks in this order. None is a station yet.
    pub fn lay_out(&mut self, function: &Function, order: &[Block]) {
        self.places.reset(function.block_count(), Place::default());
        order.iter().zip(0..).for_each(|(&block, own)| self.places[block].own = own);
        // For each header, the position of its loop's last block.
        let mut ends = vec![None; order.len()];
        for (position, &block) in order.iter().enumerate().rev() {
            let behind = function.succs(block).iter().map(|edge| self.places[edge.to].own).filter(|&to| to <= position);
            behind.for_each(|header| ends[header] = ends[header].max(Some(position)));
            let mut inner = position + 1;
            while let Some(end) = ends[position].filter(|&end| inner <= end) {
                inner = ends[inner].unwrap_or(inner) + 1;
                ends[position] = Some(end.max(inner - 1));
            }
        }
        self.stops.clear();
        let mut open = Vec::new();
        for (position, &block) in order.iter().enumerate() {
            if let Some(end) = ends[position] {
                open.push((end, block, self.add(Kind::Enter(block))));
            }
            self.places[block].own = self.add(Kind::Block(block));
            while let Some((_, header, top)) = open.pop_if(|inner| inner.0 == position) {
                let repeat = self.add(Kind::Repeat(header));
                (self.stops[repeat].top, self.places[header].repeat) = (top, Some(repeat));
            }
        }
        let (exit, mut within) = (self.add(Kind::Exit), None);
        for index in (0..exit).rev() {
            self.stops[index].within = within;
            match self.stops[index].kind {
                Kind::Repeat(_) => within = Some(index),
                Kind::Enter(_) => {
                    within = within.and_then(|repeat| self.stops[repeat].within);
                    (self.stops[index].within, self.stops[index].targets) = (within, [index + 1][..].into());
                }
                Kind::Block(block) if function.succs(block).is_empty() => self.stops[index].targets.push(exit),
                Kind::Block(block) => {
                    self.stops[index].targets =
                        function.succs(block).iter().map(|edge| self.target(index, edge.to)).collect();
                    self.stops[index].targets.sort_unstable();
                }
                Kind::Exit => {}
            }
        }
        self.uneven_until.reset(function.block_count(), usize::MAX);
    }

    fn add(&mut self, kind: Kind) -> usize {
        self.stops.push(Stop {
            kind,
            targets: SmallVec::new(),
            within: None,
            top: 0,
            is_divergent: false,
            opens_at: None,
            skip: None,
            limit: None,
            is_left_unevenly: false,
        });
        self.stops.len() - 1
    }

    /// The stop that an edge leads to.
    pub fn target(&self, from: usize, to: Block) -> usize {
        match self.places[to] {
            Place { own, repeat: Some(repeat) } => {
                if own <= from {
                    repeat
                } else {
                    own - 1
                }
            }
            Place { own, .. } => own,
        }
    }

    /// Whether lanes may reach a block by different edges at one time.
    pub fn joins_lanes(&self, block: Block) -> bool {
        let Place { own, repeat } = self.places[block];
        repeat.map_or([own; 2], |repeat| [own - 1, repeat]).iter().any(|&stop| self.stops[stop].opens_at.is_some())
    }

    /// Whether the lanes in `user` may each have last run `home` in a different round of a loop.
    pub fn are_out_of_step(&self, home: Block, user: Block) -> bool {
        self.places[user].own > self.uneven_until[home]
    }

    /// Goes through the blocks once, asking of each whether its branch is divergent. Returns whether something was
    /// found that bears on blocks already passed, so that it has to be done again.
    pub fn sweep(&mut self, mut is_divergent: impl FnMut(&Self, Block) -> bool) -> bool {
        let mut opening: Vec<_> =
            self.stops.iter().zip(0..).filter_map(|(stop, it)| Some((stop.opens_at?, it))).collect();
        opening.sort_unstable_by(|a, b| b.cmp(a));
        let (mut open, mut again, mut uneven) = (BTreeSet::<usize>::new(), false, Vec::new());
        for index in 0..self.stops.len() {
            open.remove(&index);
            self.stops[index].skip = open.first().copied();
            match self.stops[index].kind {
                Kind::Enter(header) => {
                    while let Some((at, station)) = opening.pop_if(|it| it.0 <= index) {
                        open.extend((at == index).then_some(station));
                    }
                    uneven.extend(self.places[header].repeat.filter(|&repeat| self.stops[repeat].is_left_unevenly));
                    continue;
                }
                Kind::Repeat(_) => _ = uneven.pop_if(|repeat| *repeat == index),
                Kind::Block(block) => {
                    self.uneven_until[block] = uneven.last().copied().unwrap_or(usize::MAX);
                    self.stops[index].is_divergent = is_divergent(self, block) && self.stops[index].targets.len() > 1;
                }
                Kind::Exit => {}
            }
            self.stops[index].limit = open.first().copied();
            for target in self.stops[index].targets.clone() {
                if self.stops[index].parks(target) {
                    open.insert(target);
                    again |= self.park(index, target);
                }
            }
        }
        again
    }

    /// Lanes that leave a loop wait through all its later rounds, so their station is open from the top of the loop.
    fn park(&mut self, from: usize, station: usize) -> bool {
        let Stop { mut within, is_divergent, limit, .. } = self.stops[from];
        let (mut start, mut is_new) = (from, false);
        while let Some(repeat) = within.filter(|&repeat| repeat < station) {
            let left = &mut self.stops[repeat];
            if is_divergent || limit.is_some_and(|limit| limit <= repeat) {
                is_new |= !std::mem::replace(&mut left.is_left_unevenly, true);
            }
            (start, within) = (left.top, left.within);
        }
        let stop = &mut self.stops[station];
        let is_earlier = stop.opens_at.is_none_or(|known| start < known);
        if is_earlier {
            stop.opens_at = Some(start);
        }
        is_new || (is_earlier && (start < from || matches!(stop.kind, Kind::Repeat(_))))
    }
}
