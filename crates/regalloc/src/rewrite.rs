//! Putting the decisions into the code.

use minillc_ir::isa::PhysReg;
use minillc_ir::mir::generic::IMPLICIT_DEF;
use minillc_ir::mir::{At, Flow, Function, Operand, RegFlags, VReg, Walk};
use minillc_ir::pass::Stats;
use minillc_ir::{Block, Id};

use crate::assign::Assigner;
use crate::model::{Call, EdgeMove, End, Home, Model, Occurrence, Role, Segment};
use crate::moves::{Location, ParallelMove, emit};
use crate::spill::{SavedAroundCalls, Spills};

#[derive(Default)]
pub struct Rewriter {
    parallel: ParallelMove,
    /// The edges out of one block that were split: the old target, and the new block.
    split: Vec<(Block, Block)>,
    /// The registers of pieces, where they stand in for the source or the destination of a move.
    move_ends: Vec<[Option<PhysReg>; 2]>,
    /// Each block that was made for an edge, and the block that the edge left.
    made: Vec<(Block, Block)>,
    /// The last block that took the moves of an edge before its branch.
    hoisted_in: Option<Block>,
}

/// A value's own view of the register of its web.
#[inline]
fn view(function: &Function, value: VReg, reg: PhysReg) -> PhysReg {
    function[value]
        .class
        .and_then(|class| function.isa.view(reg, class))
        .expect("a web's register has a view for each member")
}

/// Where a web is when it is not in a register.
fn storage(model: &mut Model, function: &mut Function, web: VReg) -> Location {
    let value = &mut model.values[web];
    match value.remat {
        Some(inst) => Location::Remat(inst),
        None => {
            Location::Slot(*value.slot.get_or_insert_with(|| Location::new_slot(function, value.class)), value.class)
        }
    }
}

#[inline]
fn locate(model: &mut Model, function: &mut Function, end: End, piece: Option<PhysReg>) -> Location {
    match end {
        End::Reg(reg) => Location::Reg(reg, RegFlags::empty()),
        End::Remat(inst) => Location::Remat(inst),
        End::Value(value) => {
            let web = model.root(value);
            match piece.map_or(model.values[web].home, Home::Reg) {
                Home::Reg(reg) => Location::chosen(view(function, value, reg)),
                _ => storage(model, function, web),
            }
        }
    }
}

impl Rewriter {
    pub fn run(
        &mut self,
        model: &mut Model,
        function: &mut Function,
        flow: &Flow,
        assigner: &Assigner,
        stats: &mut Stats,
    ) {
        for &block in &flow.loops.order()[1..] {
            let (mut live, listed) = (assigner.taken_at(model.blocks[block].start), function.live_in(block));
            live.insert_those_in(function.isa.units(function.isa.flags), listed);
            *function.live_in_mut(block) = live;
        }
        self.made.clear();
        self.hoisted_in = None;
        self.move_ends.clear();
        self.move_ends.resize(model.moves.len(), [None; 2]);
        self.pieces(model, function, &assigner.spills);
        assigner.spills.saved_around_calls.iter().for_each(|&saved| save_around_calls(model, function, saved));

        let mut count = 0;
        for index in 0..model.groups.len() {
            let group = model.groups[index];
            for index in group.moves.range() {
                let ([from, to], step) = (self.move_ends[index], model.moves[index]);
                self.parallel.add(locate(model, function, step.to, to), locate(model, function, step.from, from));
            }
            count += self.parallel.pending.len();
            function.loc = function[group.anchor].loc;
            let during = [Segment { start: group.position, end: group.position + 2 }];
            self.parallel.emit(function, At::Before(group.anchor), assigner.scratch(&during));
            function.remove(group.anchor);
        }
        count += self.edges(model, function, flow, assigner);
        stats.add("moves left", count as u64);

        // Clones have been made by now, so the instructions that they were made from can be changed or deleted.
        for id in model.occurrences.ids() {
            let occurrence = model.occurrences[id];
            let web = model.root(occurrence.value);
            match model.values[web].home {
                Home::Reg(reg) => set_register(function, occurrence, reg),
                _ if occurrence.role.writes() && model.values[web].remat.is_some() => function.remove(occurrence.inst),
                _ => {}
            }
        }
        self.tuple_moves(model, function, assigner);
    }

    /// Lays the blocks out in the order for which scalar values were kept.
    pub fn keep_order(&self, function: &mut Function, flow: &Flow) {
        let own = flow.loops.order().iter().map(|&block| (block, block));
        let mut blocks: Vec<_> = own.chain(self.made.iter().copied()).collect();
        blocks.sort_by_key(|&(_, place)| flow.loops.position(place));
        function.layout = blocks.into_iter().map(|(block, _)| block).collect();
    }

    /// Replaces the instructions that build tuples and take them apart, now that they have their registers.
    fn tuple_moves(&mut self, model: &Model, function: &mut Function, assigner: &Assigner) {
        for &(inst, start) in &model.tuple_moves {
            for (to, part, from) in crate::tuples::moves(function, inst) {
                let [to, from] = [to, from].map(|index| function.operands(inst)[index].as_phys().expect("a register"));
                let to = part.map_or(Some(to), |sub| function.isa.sub_reg(to, sub)).expect("a part of the register");
                self.parallel.add(Location::chosen(to), Location::chosen(from));
            }
            function.loc = function[inst].loc;
            self.parallel.emit(function, At::Before(inst), assigner.scratch(&[Segment { start, end: start + 2 }]));
            function.remove(inst);
        }
    }

    fn pieces(&mut self, model: &mut Model, function: &mut Function, spills: &Spills) {
        for (piece, reg) in spills.placed(&model.values).collect::<Vec<_>>() {
            let (memory, occurrences) =
                (storage(model, function, piece.web), piece.occurrences.of(&spills.occurrences));
            function.loc = function[occurrences[0].inst].loc;
            if !occurrences[0].role.writes() {
                emit(function, At::Before(occurrences[0].inst), Location::chosen(reg), memory);
            }
            for &occurrence in occurrences {
                match occurrence.role {
                    Role::MoveSource(id) => self.move_ends[id.index()][0] = Some(reg),
                    Role::MoveDestination(id) => self.move_ends[id.index()][1] = Some(reg),
                    _ => set_register(function, occurrence, reg),
                }
            }
            if let Some(last) = occurrences.iter().rfind(|it| it.role.writes()) {
                emit(function, function.after(last.inst), memory, Location::chosen(reg));
            }
        }
    }

    /// Emits the moves of phis, and returns how many there were.
    fn edges(&mut self, model: &mut Model, function: &mut Function, flow: &Flow, assigner: &Assigner) -> usize {
        let (mut moves, mut count) = (std::mem::take(&mut model.edge_moves), 0);
        moves.retain_mut(|step| {
            let End::Value(input) = step.from else { return true };
            let (from, to) = (model.root(input), model.root(step.to));
            // Whatever the destination holds will do for an undefined value, so long as it holds something.
            let Some(undefined) = model.values[from].remat.filter(|&inst| function[inst].opcode == IMPLICIT_DEF) else { return from != to };
            let end = model.blocks[step.pred].end;
            step.from = End::Remat(undefined);
            matches!(model.values[to].home, Home::Reg(reg) if assigner.occupancy.is_free(function.isa.cells(reg), &[Segment { start: end - 1, end }]))
        });
        moves.sort_by_key(|step| (step.pred, step.succ));
        for of_block in moves.chunk_by(|a, b| a.pred == b.pred) {
            let pred = of_block[0].pred;
            self.split.clear();
            for of_edge in of_block.chunk_by(|a, b| a.succ == b.succ) {
                for &EdgeMove { from, to, .. } in of_edge {
                    self.parallel
                        .add(locate(model, function, End::Value(to), None), locate(model, function, from, None));
                }
                if !self.parallel.pending.is_empty() {
                    count += self.parallel.pending.len();
                    let (succ, end) = (of_edge[0].succ, model.blocks[pred].end);
                    let start = model.blocks[succ].start;
                    let ends = [Segment { start: end - 1, end }, Segment { start, end: start + 1 }];
                    let at = self.place_on_edge(function, flow, assigner, (pred, succ), end);
                    self.parallel.emit(function, at, assigner.scratch(&ends));
                    let block = function.block_at(at);
                    if block != pred {
                        let last = if let At::Before(next) = at { function.prev(next) } else { function.last(block) };
                        let (mut live, mut moves) = (*function.live_in(succ), Walk(last));
                        while let Some(step) = moves.prev(function) {
                            function.step_back(step, &mut live);
                        }
                        *function.live_in_mut(block) = live - function.isa.reserved;
                    }
                }
            }
            if !self.split.is_empty() {
                let split = &self.split;
                function.retarget(pred, |old| {
                    split.binary_search_by_key(&old, |it| it.0).map_or(old, |index| split[index].1)
                });
            }
        }
        model.edge_moves = moves;
        count
    }

    /// Where the pending moves of an edge go. `end` is the position at which its first block ends.
    fn place_on_edge(
        &mut self,
        function: &mut Function,
        flow: &Flow,
        assigner: &Assigner,
        (pred, succ): (Block, Block),
        end: u32,
    ) -> At {
        let terminators = || function.terminators(pred);
        let only_jumps = terminators().all(|inst| function[inst].opcode == function.isa.jump);
        // Moves for the likelier way out can go before the branch if they overwrite nothing that is still needed.
        // On a GPU those for either way can, but only for one: the other's might overwrite them.
        let branching = [Segment { start: end - 2 * terminators().count().max(1) as u32, end }];
        let is_likely = matches!(function.succs(pred), [a, b] if if a.to == succ { a.probability >= b.probability } else { b.probability > a.probability });
        let is_harmless = |step: &(Location, Location)| matches!(step.0, Location::Reg(reg, _) if assigner.occupancy.is_free(function.isa.cells(reg), &branching));
        if only_jumps {
            function.before_terminators(pred)
        } else if flow.cfg.preds(succ).len() == 1 {
            function.start_of(succ)
        } else if (is_likely || function.isa.exec.is_some())
            && self.parallel.pending.iter().all(is_harmless)
            && self.hoisted_in.replace(pred) != Some(pred)
        {
            function.before_terminators(pred)
        } else {
            let block = function.trampoline(succ);
            self.split.push((succ, block));
            self.made.push((block, pred));
            function.start_of(block)
        }
    }
}

#[inline]
fn set_register(function: &mut Function, occurrence: Occurrence, reg: PhysReg) {
    let (Role::Read(index) | Role::Write(index)) = occurrence.role else { return };
    let (isa, whole) = (function.isa, view(function, occurrence.value, reg));
    if let Operand::Reg(operand) = &mut function.operands_mut(occurrence.inst)[index as usize] {
        operand.reg = operand
            .sub
            .take()
            .map_or(Some(whole), |sub| isa.sub_reg(whole, sub))
            .expect("a part of the register")
            .into();
        operand.flags |= RegFlags::RENAMABLE;
    }
}

fn save_around_calls(model: &mut Model, function: &mut Function, saved: SavedAroundCalls) {
    // It may have been evicted since.
    let Home::Reg(reg) = model.values[saved.web].home else { return };
    let (memory, reg) = (storage(model, function, saved.web), Location::chosen(reg));
    let needs_stores = matches!(memory, Location::Slot(..));
    if needs_stores
        && saved.stores_at_def
        && let Some(def) = model.occurrences_of(saved.web).find(|it| it.role.writes())
    {
        emit(function, function.after(def.inst), memory, reg);
    }
    let mut positions: Vec<_> = model.occurrences_of(saved.web).map(|occurrence| occurrence.position).collect();
    positions.sort_unstable();
    // Between two calls with no use in between, it can stay in memory.
    let stays = |a: &Call, b: &Call| {
        let before = |position| positions.partition_point(|&it| it < position);
        model.block_at(a.hole.start) == model.block_at(b.hole.start) && before(a.hole.start) == before(b.hole.start)
    };
    for &segment in saved.segments.of(&model.segments) {
        for calls in model.calls[model.calls_within(segment)].chunk_by(stays) {
            function.loc = function[calls[0].first].loc;
            if needs_stores && !saved.stores_at_def {
                emit(function, At::Before(calls[0].first), memory, reg);
            }
            emit(function, function.after(calls[calls.len() - 1].last), reg, memory);
        }
    }
}
