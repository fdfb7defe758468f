//! Follows what is still under way in the hardware along every path. Waits and hazards are both found so.

use minillc_ir::isa::Units;
use minillc_ir::mir::{Flow, Function, Inst};
use minillc_ir::{Block, IdVec};

/// Something that an earlier instruction started. The younger it is, the more it asks of later ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Event<K> {
    pub kind: K,
    /// Empty if it concerns no register.
    pub units: Units,
    pub age: u8,
}

#[derive(Clone)]
pub struct Pending<K>(pub Vec<Event<K>>);

impl<K: Copy + Eq> Pending<K> {
    /// Returns whether that is news.
    pub fn add(&mut self, kind: K, units: Units, age: u8) -> bool {
        match self.0.iter_mut().find(|known| (known.kind, known.units) == (kind, units)) {
            Some(known) if known.age <= age => false,
            Some(known) => {
                known.age = age;
                true
            }
            None => {
                self.0.push(Event { kind, units, age });
                true
            }
        }
    }

    pub fn has(&self, kind: K) -> bool {
        self.0.iter().any(|event| event.kind == kind)
    }

    /// The age of the youngest event of a kind that concerns any of `units`.
    pub fn youngest(&self, kind: K, units: &minillc_ir::isa::UnitSet) -> Option<u8> {
        self.0.iter().filter(|event| event.kind == kind && units.overlaps(event.units)).map(|event| event.age).min()
    }

    /// Calls `step` with each instruction and what may be pending before it, until that is settled. Then it does so
    /// once more, and hands each result to `apply`.
    pub fn follow<T>(
        self,
        function: &mut Function,
        flow: &Flow,
        step: impl Fn(&Function, Inst, &mut Self) -> T,
        mut apply: impl FnMut(&mut Function, Inst, T),
    ) {
        let mut at_start = IdVec::<Block, (Self, bool)>::default();
        at_start.reset(function.block_count(), (Self(Vec::new()), true));
        at_start[function.entry()].0 = self;
        // Without loops, one round both settles and applies.
        let mut is_settled = flow.loops.all().is_empty();
        loop {
            let (is_last, mut has_changed) = (is_settled, false);
            for &block in flow.loops.order() {
                if !std::mem::take(&mut at_start[block].1) && !is_last {
                    continue;
                }
                let (mut pending, mut walk) = (at_start[block].0.clone(), function.walk(block));
                while let Some(inst) = walk.next(function) {
                    let needed = step(function, inst, &mut pending);
                    if is_last {
                        apply(function, inst, needed);
                    }
                }
                for edge in function.succs(block) {
                    let (known, is_stale) = &mut at_start[edge.to];
                    pending.0.iter().for_each(|it| *is_stale |= known.add(it.kind, it.units, it.age));
                    has_changed |= *is_stale && flow.loops.position(edge.to) <= flow.loops.position(block);
                }
            }
            if is_last {
                return;
            }
            is_settled = !has_changed;
        }
    }
}
