//! `prologepilog`: lays out the frame, writes the prologue and the epilogues, and turns slots into addresses.

use minillc_ir::isa::{PhysReg, Traits, UnitSet};
use minillc_ir::mir::{At, Function, Inst, InstFlags, Liveness, Operand, Properties, Slot, SlotKind, Walk};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Align, Block, IdVec, Result, fail, refuse};

use crate::{FrameLowering, FramePlan, FrameShape};

/// The largest frame, in bytes.
const MAX_FRAME: u64 = 0x7fff_0000;

pub struct FrameInsertion {
    target: &'static dyn FrameLowering,
    /// The instructions that name a slot, in the order of the layout.
    users: Vec<Inst>,
    uses: IdVec<Slot, u32>,
    locals: Vec<Slot>,
    liveness: Liveness,
}

impl FrameInsertion {
    pub fn new(target: &'static dyn FrameLowering) -> Self {
        Self { target, users: Vec::new(), uses: IdVec::default(), locals: Vec::new(), liveness: Liveness::default() }
    }
}

impl Pass for FrameInsertion {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (isa, attributes, loc) =
            (function.isa, context.attributes(function), context.module.symbols[function.symbol].loc);
        let changed = self.survey(function)?;
        let (locals, frame) = (self.lay_out_locals(function), &function.frame);
        if locals.saturating_add(frame.outgoing) > MAX_FRAME {
            fail!(loc, "this function's frame is larger than the limit of {MAX_FRAME} bytes");
        }
        let fixed = frame.slots.iter().filter(|slot| slot.kind == SlotKind::Fixed);
        let mut shape = FrameShape {
            saved: isa.callee_saved.iter().copied().filter(|&reg| changed.overlaps(isa.units(reg))).collect(),
            locals,
            outgoing: isa.stack.align.round_up(frame.outgoing),
            argument_area: fixed.clone().map(|slot| slot.offset.min(0).unsigned_abs()).max().unwrap_or(0),
            has_calls: frame.has_calls,
            incoming: fixed.map(|slot| slot.offset.unsigned_abs() + slot.size).max().unwrap_or(0),
            has_pointer: frame.needs_pointer(attributes.frame_pointer),

            is_dynamic: frame.is_dynamic(),
            is_entry: context.module.symbols[function.symbol].convention.is_entry(),
            launch: attributes.launch,
            flags: attributes.flags,
        };
        let plan = self.target.plan_frame(&mut shape);
        self.record(function, &shape, &plan);
        function.loc = loc;
        self.insert_code(function, &shape, &plan);
        for base in plan.base_pointer.iter().map(|&base| isa.units(base)) {
            function.layout.clone()[1..].iter().for_each(|&block| function.live_in_mut(block).insert(base));
        }
        function.properties |= Properties::FRAME_LAID_OUT;
        if plan.is_far && !function.properties.contains(Properties::TRACKS_LIVENESS) {
            self.liveness.recompute(function, &context.analyses.flow(function).cfg);
        }
        self.resolve_slots(function, &shape, &plan)?;
        context.stats.add("bytes of frames", plan.size);
        context.stats.add("registers saved", shape.saved.len() as u64);
        Ok(())
    }
}

impl FrameInsertion {
    /// Finds the slots in use, and returns the units that the function changes.
    fn survey(&mut self, function: &mut Function) -> Result<UnitSet> {
        let (isa, mut changed, mut has_calls) = (function.isa, UnitSet::EMPTY, false);
        self.users.clear();
        self.uses.reset(function.frame.slots.len(), 0);
        function.all_insts().try_for_each(|inst| {
            let (row, operands) = (function.row(inst), function.operands(inst));
            if row.may_write_past_results(operands.len()) {
                has_calls |= row.traits & (Traits::CALL | Traits::RETURN) == Traits::CALL;
                function.accumulate(inst, &mut UnitSet::default(), &mut changed);
            } else {
                operands[..row.defs.into()].iter().for_each(|result| match result.as_phys() {
                    Some(reg) => changed.insert(isa.written_units(reg)),
                    None => changed = UnitSet::ALL,
                });
                row.writes.iter().for_each(|&reg| changed.insert(isa.units(reg)));
            }
            if !self.uses.is_empty()
                && let Some((_, slot)) = slot_operand(operands)
            {
                if function[inst].opcode == minillc_ir::mir::generic::UNKNOWN {
                    refuse!(function[inst].loc, "a stack slot in an instruction that the target does not describe");
                }
                self.uses[slot] += 1;
                self.users.push(inst);
            }
            Ok(())
        })?;
        function.frame.has_calls = has_calls;
        Ok(changed)
    }

    /// Gives each local an offset among the locals, and returns their size. Small ones come first, to be within reach.
    fn lay_out_locals(&mut self, function: &mut Function) -> u64 {
        let (frame, align) = (&mut function.frame, function.isa.stack.align);
        self.locals.clear();
        self.locals
            .extend(frame.slots.ids().filter(|&slot| self.uses[slot] > 0 && frame.slots[slot].kind != SlotKind::Fixed));
        // Slots that were made together are often used together, so their order holds unless reach is short.
        let is_crowded = self.locals.len() > 64;
        self.locals.sort_by_key(|&slot| {
            (
                Some(slot) == frame.protector,
                frame.slots[slot].kind != SlotKind::Spill,
                frame.slots[slot].size,
                if is_crowded { !self.uses[slot] } else { 0 },
            )
        });
        let end = self.locals.iter().fold(0, |end: u64, &slot| {
            let data = &mut frame.slots[slot];
            // An access wider than the object's own alignment can then still use a scaled offset.
            let offset = data.align.max(Align::of(data.size.clamp(1, 8))).round_up(end);
            data.offset = offset as i64;
            (offset + data.size).min(2 * MAX_FRAME)
        });
        align.round_up(end)
    }

    /// Makes offsets count from the stack pointer at entry, and lists the saved registers, as MIR does.
    fn record(&self, function: &mut Function, shape: &FrameShape, plan: &FramePlan) {
        let (depth, frame) = (depth(function, plan), &mut function.frame);
        frame.size = plan.size;
        self.locals.iter().for_each(|&slot| frame.slots[slot].offset += plan.locals_at as i64 - depth);
        let mut offset = plan.saved_at as i64 - depth;
        for &reg in &shape.saved {
            let bytes = u64::from(function.isa.reg(reg).bits / 8);
            let slot = frame.add(SlotKind::Spill, bytes, Align::of(bytes));
            (frame.slots[slot].offset, frame.slots[slot].saves) = (offset, Some(reg));
            offset += bytes as i64;
        }
    }

    fn insert_code(&self, function: &mut Function, shape: &FrameShape, plan: &FramePlan) {
        let (mut saves, mut restores) = (function.frame.save_points.clone(), function.frame.restore_points.clone());
        if saves.is_empty() {
            saves.push(function.entry());
            restores.extend(function.layout.iter().filter(|&&block| function.returns(block)));
        }
        for block in restores {
            let at = function.before_terminators(block);
            flagged(function, block, at, InstFlags::FRAME_DESTROY, |function| {
                self.target.epilogue(function, at, shape, plan)
            });
        }
        for block in saves {
            let (at, isa) = (function.start_of(block), function.isa);
            flagged(function, block, at, InstFlags::FRAME_SETUP, |function| {
                self.target.prologue(function, at, shape, plan)
            });
            shape.saved.iter().for_each(|&reg| function.live_in_mut(block).insert(isa.units(reg)));
        }
    }

    fn resolve_slots(&self, function: &mut Function, shape: &FrameShape, plan: &FramePlan) -> Result<()> {
        let isa = function.isa;
        let (base, base_at) = match plan.base_pointer {
            None if shape.is_dynamic => (isa.frame_pointer, plan.pointer_at),
            base => (base.unwrap_or(isa.stack_pointer), 0),
        };
        // A scratch register is any that is dead and that the caller will not miss.
        let is_saved = |reg: &PhysReg| !isa.callee_saved_units.overlaps(isa.units(*reg));
        let spare =
            shape.saved.iter().copied().filter(|&reg| reg != base && (reg != isa.frame_pointer || !shape.has_pointer));
        let class = isa.class(self.target.address_class());
        let candidates = class
            .order
            .iter()
            .copied()
            .filter(is_saved)
            .chain(spare.filter(|&reg| isa.class_contains(self.target.address_class(), reg)));
        let (mut live, mut walk, mut current) = (UnitSet::ALL, Walk(None), None);
        for &inst in self.users.iter().rev() {
            let Some((index, slot)) =
                slot_operand(function.operands(inst)).filter(|_| !function.is(inst, Traits::META))
            else {
                continue;
            };
            if plan.is_far {
                let block = function[inst].block();
                if current.replace(block) != Some(block) {
                    (live, walk) = (function.listed_live_out(block), function.walk_back(block));
                }
                while let Some(later) = walk.prev(function) {
                    function.step_back(later, &mut live);
                    if later == inst {
                        break;
                    }
                }
            }
            let scratch = plan.is_far.then(|| candidates.clone().find(|&reg| !live.overlaps(isa.units(reg)))).flatten();
            let offset = function.frame.slots[slot].offset + depth(function, plan) - base_at as i64;
            function.loc = function[inst].loc;
            if self.target.resolve_slot(function, inst, index, (base, offset), scratch).is_none() {
                fail!(function[inst].loc, "this stack slot is out of the instruction's reach");
            }
        }
        Ok(())
    }
}

/// How far below the stack pointer at entry a plan's offsets start.
fn depth(function: &Function, plan: &FramePlan) -> i64 {
    if function.isa.stack.of_lanes.is_some() { 0 } else { plan.size as i64 }
}

/// An instruction names at most one slot.
#[inline]
fn slot_operand(operands: &[Operand]) -> Option<(usize, Slot)> {
    operands
        .iter()
        .enumerate()
        .find_map(|(index, operand)| if let Operand::Slot(slot) = *operand { Some((index, slot)) } else { None })
}

/// Gives `flag` to the instructions that `insert` puts at `at`.
fn flagged(function: &mut Function, block: Block, at: At, flag: InstFlags, insert: impl FnOnce(&mut Function)) {
    let last_before =
        |function: &Function| if let At::Before(inst) = at { function.prev(inst) } else { function.last(block) };
    let old = last_before(function);
    insert(function);
    let mut walk = Walk(last_before(function));
    while let Some(inst) = walk.prev(function).filter(|&inst| Some(inst) != old) {
        function[inst].flags |= flag;
    }
}
