//! The one pass over the code: numbers it, and records each value's occurrences and each move.

use minillc_ir::isa::{Class, Isa, PhysReg, Traits, UnitSet};
use minillc_ir::mir::generic::{COPY, IMPLICIT_DEF, KILL, PHI, REG_SEQUENCE, SUBREG_TO_REG};
use minillc_ir::mir::{At, Flow, Function, Inst, Operand, RegOperand, SlotKind, VReg, def};
use minillc_ir::{Align, Block, Id, List, operands};

use crate::model::*;

struct Scan<'s> {
    model: &'s mut Model,
    isa: &'static Isa,
    entry: Block,
    allocatable: &'s UnitSet,
    block: Block,
    frequency: f32,
    /// Where the current instruction reads.
    position: Position,
    /// Whether the group of moves that is still open goes to physical registers or comes from them.
    open_group: Option<Direction>,
    /// Where each cell was last written as a physical register.
    last_written: [Position; UnitSet::CAPACITY],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    ToRegisters,
    FromRegisters,
}

pub fn scan(model: &mut Model, function: &mut Function, flow: &Flow, allocatable: &UnitSet) {
    demote_unsplittable_phis(function, flow);
    model.values.clear();
    model.parents.clear();
    model.values.extend(function.vregs().iter().map(|data| Value::new(data.class.unwrap_or(Class(0)))));
    model.parents.extend(function.vregs().ids());
    model.blocks.reset(function.block_count(), Segment::default());
    model.occurrences.clear();
    model.defined.clear();
    model.segments.clear();
    model.points.clear();
    model.demands.clear();
    model.moves.clear();
    model.groups.clear();
    model.edge_moves.clear();
    model.affinities.clear();
    model.links.clear();
    model.tuple_moves.clear();
    model.calls.clear();
    model.fixed.clear();
    model.preserved = UnitSet::ALL;

    let (block, last_written) = (function.entry(), [0; UnitSet::CAPACITY]);
    let mut scan = Scan {
        model,
        isa: function.isa,
        entry: block,
        allocatable,
        block,
        frequency: 1.0,
        position: 0,
        open_group: None,
        last_written,
    };
    for &block in flow.loops.order() {
        (scan.block, scan.frequency) = (block, flow.frequency[block]);
        scan.advance();
        scan.model.blocks[block].start = scan.position;
        let mut walk = function.walk(block);
        while let Some(inst) = walk.next(function) {
            scan.instruction(function, inst);
        }
        scan.model.blocks[block].end = scan.position + 2;
    }
    scan.advance();
    scan.phi_inputs(function, flow);
    // Code that cannot run was not scanned, and cannot keep its virtual registers.
    function.retain_blocks(|_, block| flow.cfg.is_reachable(block));
}

/// There is no place for moves on an edge from a computed jump to a join, so such a phi's value goes through memory.
fn demote_unsplittable_phis(function: &mut Function, flow: &Flow) {
    for &block in flow.loops.order() {
        let preds = flow.cfg.preds(block);
        if function[block].address.is_none() || preds.len() < 2 || preds.iter().all(|&pred| function.can_retarget(pred))
        {
            continue;
        }
        for phi in function.phis(block).collect::<Vec<_>>() {
            let result = function.operands(phi)[0].vreg();
            let class = function[result].class.expect("a class, after selection");
            let (bytes, (store, load)) =
                (u64::from(function.isa.class(class).bits / 8), (function.isa.spill_opcodes)(class));
            let slot = function.frame.add(SlotKind::Spill, bytes, Align::of(bytes));
            for (input, pred) in function.phi_inputs(phi).collect::<Vec<_>>() {
                function.insert(function.before_terminators(pred), store, &operands![input, slot, 0]);
            }
            function.replace(phi, load, &[def(result), slot.into(), 0.into()]);
        }
    }
}

impl Scan<'_> {
    /// Moves on to a new pair of positions.
    #[inline]
    fn advance(&mut self) {
        (self.position, self.open_group) = (2 * self.model.points.len() as Position, None);
        self.model.points.push(Point { block: self.block, calls_before: self.model.calls.len() as u32 });
    }

    #[inline]
    fn instruction(&mut self, function: &mut Function, inst: Inst) {
        let opcode = function[inst].opcode;
        match opcode {
            PHI => return self.phi(function, inst),
            COPY | SUBREG_TO_REG if self.copy(function, inst) => return,
            REG_SEQUENCE | KILL if self.isa.exec.is_some() && function.operands(inst).len() > 1 => {
                self.model.links.extend(crate::tuples::links(function, inst).map(|link| (link, self.frequency)));
                self.model.tuple_moves.push((inst, 2 * self.model.points.len() as Position));
            }
            _ => {}
        }
        let row = function.row(inst);
        if let Some((result, input)) = row.tie {
            self.tie(function, inst, result.into(), input.into());
        }
        let arguments =
            (self.open_group == Some(Direction::ToRegisters)).then(|| self.model.groups[self.model.groups.len() - 1]);
        self.advance();
        let (mut reads_values, mut has_mask) = (false, false);
        // Inputs first, since a physical register may be both read and written.
        let operands = function.operands(inst);
        for (index, operand) in operands.iter().enumerate() {
            match *operand {
                Operand::Reg(operand) if operand.is_def() => {}
                Operand::Reg(operand) if let Some(reg) = operand.reg.virt() => {
                    self.read(reg, inst, Role::Read(index as u32));
                    reads_values = true;
                }
                Operand::Reg(operand) => operand.reg.phys().into_iter().for_each(|reg| self.read_fixed(reg)),
                Operand::Mask(mask) => {
                    (self.model.preserved, has_mask) = (self.model.preserved & *self.isa.preserved(mask), true)
                }
                Operand::OpaqueMask(_) => (self.model.preserved, has_mask) = (UnitSet::EMPTY, true),
                _ => {}
            }
        }
        let results = if row.may_write_past_results(operands.len()) { operands } else { &operands[..row.defs.into()] };
        for (index, operand) in results.iter().enumerate() {
            let Some(operand) = operand.as_reg().filter(|operand| operand.is_def()) else {
                continue;
            };
            let position = self.position + u32::from(!row.is_early_clobber(index, operand));
            if let Some(reg) = operand.reg.virt() {
                self.write(reg, inst, Role::Write(index as u32), position);
                let remat = !reads_values && function.is_rematerializable(inst);
                (self.model.values[reg].remat, self.model.values[reg].needed) = (remat.then_some(inst), !remat);
            }
            operand.reg.phys().into_iter().for_each(|reg| self.write_fixed(reg, position));
        }
        row.writes.iter().for_each(|&reg| self.write_fixed(reg, self.position + 1));
        if has_mask {
            // A callee held in a virtual register is still needed after the arguments are in place.
            let (first, position) =
                arguments.filter(|_| !reads_values).map_or((inst, self.position), |it| (it.anchor, it.position));
            let running_frequency =
                self.model.calls.last().map_or(0.0, |call| call.running_frequency) + f64::from(self.frequency);
            self.model.calls.push(Call {
                first,
                last: inst,
                hole: Segment { start: position + 1, end: self.position + 2 },
                running_frequency,
            });
        }
    }

    fn phi(&mut self, function: &mut Function, phi: Inst) {
        let result = function.operands(phi)[0].vreg();
        if function.uses(result) > 0 {
            let local = Segment { start: self.position, end: self.position + 2 };
            self.model.values[result] =
                Value { local, needed: true, global: true, defined_once: false, ..self.model.values[result] };
            self.model.defined.push(result);
            let moves = function.phi_inputs(phi).map(|(input, pred)| EdgeMove {
                pred,
                succ: self.block,
                from: End::Value(input),
                to: result,
            });
            self.model.edge_moves.extend(moves);
        }
        self.model.phis.push(phi);
    }

    /// Takes a copy out of the code, if it can be an alias or a move.
    #[inline]
    fn copy(&mut self, function: &mut Function, inst: Inst) -> bool {
        let (isa, is_plain) = (self.isa, function[inst].opcode == COPY);
        let operands = function.operands(inst);
        let (Some(to), Some(from)) = (operands[0].as_reg(), operands[if is_plain { 1 } else { 2 }].as_reg()) else {
            return false;
        };
        let movable = |operand: RegOperand| {
            operand.reg.phys().filter(|&reg| is_plain && self.allocatable.overlaps(isa.units(reg)))
        };
        let (direction, step) = match (to.reg.virt(), from.reg.virt()) {
            (Some(to), Some(source)) if from.sub.is_none_or(|sub| isa.sub_regs[sub.index()].offset == 0) => {
                return self.alias(function, inst, to, source);
            }
            (None, Some(value))
                if from.sub.is_none()
                    && let Some(reg) = movable(to) =>
            {
                (Direction::ToRegisters, (value, reg))
            }
            (Some(value), None) if let Some(reg) = movable(from) => (Direction::FromRegisters, (value, reg)),
            _ => return false,
        };
        if self.open_group == Some(direction) {
            function.remove(inst);
        } else {
            self.open_group(inst, Some(direction));
        }
        let (value, reg) = step;
        let (anchor, id) = (self.model.groups[self.model.groups.len() - 1].anchor, MoveId::new(self.model.moves.len()));
        let root = self.model.root(value);
        if direction == Direction::FromRegisters {
            self.read_fixed(reg);
            self.write(value, anchor, Role::MoveDestination(id), self.position + 1);
            self.model.values[value].needed = true;
            self.add_move(End::Reg(reg), End::Value(value));
        } else {
            self.write_fixed(reg, self.position + 1);
            // The instruction that makes the value cannot make it in another bank.
            if isa.view(reg, self.model.values[root].class).is_none() {
                self.model.values[root].remat = None;
            }
            if let Some(remat) = self.cheap_remat(function, root) {
                self.add_move(End::Remat(remat), End::Reg(reg));
                return true;
            }
            self.read(value, anchor, Role::MoveSource(id));
            self.add_move(End::Value(value), End::Reg(reg));
        }
        self.model.values[root].suggest(Some(reg), self.frequency);
        true
    }

    /// The definition of a value, if doing it again here costs no more than a move from it.
    fn cheap_remat(&self, function: &Function, root: VReg) -> Option<Inst> {
        let only_here = |inst: Inst| function[inst].block() == self.block && function.uses(root) <= 1;
        self.model.values[root].remat.filter(|&inst| !function.is(inst, Traits::PSEUDO) || only_here(inst))
    }

    fn open_group(&mut self, anchor: Inst, direction: Option<Direction>) {
        self.advance();
        self.open_group = direction;
        self.model.groups.push(Group {
            anchor,
            position: self.position,
            moves: List::since(self.model.moves.len(), &self.model.moves),
        });
        if direction == Some(Direction::FromRegisters)
            && let Some(call) = self.model.calls.last_mut().filter(|call| call.hole.end == self.position)
        {
            (call.last, call.hole.end) = (anchor, self.position + 1);
        }
    }

    fn add_move(&mut self, from: End, to: End) {
        self.model.moves.push(Move { from, to });
        let group = self.model.groups.last_mut().expect("an open group");
        group.moves = List::since(group.moves.range().start, &self.model.moves);
    }

    /// In SSA form both sides of a copy hold the same bits for good, so they can share a register, however long each lives.
    fn alias(&mut self, function: &mut Function, copy: Inst, to: VReg, from: VReg) -> bool {
        let (isa, root) = (self.isa, self.model.root(from));
        let Some(class) =
            crate::coalesce::common_class(isa, self.model.values[to].class, self.model.values[root].class)
        else {
            return false;
        };
        (self.model.parents[to], self.model.values[root].class) = (root, class);
        function.remove(copy);
        true
    }

    /// Moves a tied input into the result's register just before the instruction, which then reads it there.
    fn tie(&mut self, function: &mut Function, inst: Inst, result_index: usize, input_index: usize) {
        let [Some(result), Some(input)] =
            [result_index, input_index].map(|index| function.operands(inst)[index].as_vreg())
        else {
            return;
        };
        let anchor = function.insert(At::Before(inst), IMPLICIT_DEF, &[]);
        self.open_group(anchor, None);
        let id = MoveId::new(self.model.moves.len());
        self.read(input, anchor, Role::MoveSource(id));
        self.write(result, anchor, Role::MoveDestination(id), self.position + 1);
        self.add_move(End::Value(input), End::Value(result));
        self.model.affinities.push(Affinity { values: [input, result], weight: self.frequency });
        function.set_reg(inst, input_index, result);
    }

    #[inline(always)]
    fn occur(&mut self, root: VReg, reg: VReg, inst: Inst, role: Role, position: Position) -> &mut Value {
        let value = &mut self.model.values[root];
        let id = self.model.occurrences.push(Occurrence {
            value: reg,
            position,
            inst,
            role,
            earlier: value.last_occurrence,
        });
        (value.last_occurrence, value.weight) = (Some(id), value.weight + self.frequency + SIZE_COST);
        if self.block != self.entry && self.frequency > value.peak {
            value.peak = self.frequency;
        }
        value
    }

    #[inline(always)]
    fn read(&mut self, reg: VReg, inst: Inst, role: Role) {
        let (root, end, block_start) = (self.model.root(reg), self.position + 1, self.model.blocks[self.block].start);
        let value = self.occur(root, reg, inst, role, self.position);
        value.needed = true;
        if value.local.start >= block_start {
            value.local.end = end;
        } else {
            value.global = true;
            self.model.demands.push(Demand { value: root, block: self.block, end });
        }
    }

    #[inline(always)]
    fn write(&mut self, reg: VReg, inst: Inst, role: Role, position: Position) {
        let is_first = self.model.values[reg].last_occurrence.is_none();
        let value = self.occur(reg, reg, inst, role, position);
        value.local.end = (position | 1) + 1;
        value.defined_once = is_first;
        if is_first {
            value.local.start = position;
            self.model.defined.push(reg);
        }
    }

    fn read_fixed(&mut self, reg: PhysReg) {
        if self.allocatable.overlaps(self.isa.units(reg)) {
            let written = self.isa.cells(reg).map(|cell| self.last_written[cell]).min().unwrap_or(0);
            self.model.fixed.push((
                reg,
                Segment { start: written.max(self.model.blocks[self.block].start), end: self.position + 1 },
            ));
        }
    }

    #[inline]
    fn write_fixed(&mut self, reg: PhysReg, position: Position) {
        if self.allocatable.overlaps(self.isa.units(reg)) {
            self.last_written[self.isa.cells(reg)].fill(position);
            self.model.fixed.push((reg, Segment { start: position, end: (position | 1) + 1 }));
        }
    }

    /// A phi's input is needed to the end of the predecessor, unless it is better made on the edge itself.
    fn phi_inputs(&mut self, function: &mut Function, flow: &Flow) {
        self.model.phis.drain(..).for_each(|phi| function.remove(phi));
        self.model.edge_moves.retain(|step| flow.cfg.is_reachable(step.pred));
        for index in 0..self.model.edge_moves.len() {
            let EdgeMove { pred, succ, from: End::Value(input), to } = self.model.edge_moves[index] else { continue };
            let (root, succs) = (self.model.root(input), function.succs(pred));
            let share = match succs {
                [first, second] => if first.to == succ { first } else { second }.probability.fraction(),
                _ => 1.0 / succs.len() as f32,
            };
            let is_critical = succs.len() > 1 && flow.cfg.preds(succ).len() > 1;
            self.block = pred;
            // A block of its own for the edge costs a jump, so a constant for a likely edge stays where it is.
            if let Some(remat) = self.cheap_remat(function, root)
                && function[remat].opcode != IMPLICIT_DEF
                && (!is_critical || share < 0.55 || (function[remat].block() != pred && input == root))
            {
                self.model.edge_moves[index].from = End::Remat(remat);
                continue;
            }
            let value = &mut self.model.values[root];
            (value.needed, value.global) = (true, true);
            self.model.demands.push(Demand { value: root, block: pred, end: self.model.blocks[pred].end });
            let weight = flow.frequency[pred] * share * if is_critical { 2.0 } else { 1.0 };
            self.model.affinities.push(Affinity { values: [input, to], weight });
        }
    }
}
