//! `arm-cp-islands`: places what the code reads relative to the program counter.
//!
//! A literal comes after its load, in an *island* of data. Islands go where control never falls through, and one that
//! cannot wait for such a place gets a jump around it. A jump table reaches only forward, so any target that it cannot
//! reach gets a jump right after the table. All sizes here are the longest that instructions can have.

use minillc_ir::isa::Traits;
use minillc_ir::mir::{At, Function, Inst, Label, Liveness, LocalLabel, Mem, MemFlags, Opcode, Operand, Probability};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Align, Block, HashMap, Id, IdVec, Result, operands};
use minillc_passes::straighten;

use super::instructions::is_low;
use super::instructions::op::*;

/// The reach of a 16-bit load and of `vldr`, and that of a 32-bit load.
const NEAR: u32 = 1020;
const FAR: u32 = 4092;
/// Room for an IT block, a jump around the island, and padding.
const SLACK: u32 = 48;
/// What a table of halfwords reaches, less room for the islands on the way.
const TABLE_REACH: u32 = 120_000;
/// In a function this long, a conditional branch may yet need a jump to help it.
const LONG_FUNCTION: u32 = 900_000;

struct Literal {
    opcode: Opcode,
    value: Operand,
    /// The instruction that it is relative to.
    from: Option<Operand>,
    label: Operand,
}

#[derive(Default)]
pub struct Islands {
    /// Where each block starts if every literal is counted with its load.
    starts: IdVec<Block, u32>,
    pending: Vec<Literal>,
    pending_bytes: u32,
    /// The last place at which the pending literals are all within reach, and all within that of 16-bit loads.
    deadline: u32,
    near_deadline: u32,
    offset: u32,
    labels: usize,
    is_long: bool,
    layout: Vec<Block>,
    liveness: Liveness,
}

impl Pass for Islands {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        straighten(function);
        self.is_long = false;
        // Only a jump table needs the places of blocks, and only long code or inline assembly can make a long function.
        let is_short = function.jump_tables.is_empty()
            && 24 * (function.inst_count() + function.texts.iter().map(String::len).sum::<usize>())
                < LONG_FUNCTION as usize;
        self.is_long = !is_short && self.measure(function) > LONG_FUNCTION;
        let all = function.all_insts();
        let literals = all.filter(|&inst| function.is(inst, Traits::LATE)).count() as u64;
        if !function.jump_tables.is_empty() {
            context.stats.add("jumps for table entries", self.bring_targets_forward(function));
        }
        if literals > 0 {
            let splits = self.place_literals(function);
            context.stats.add("literals loaded", literals);
            context.stats.add("jumps around islands", splits);
            if splits > 0 {
                self.liveness.recompute(function, &context.analyses.flow(function).cfg);
            }
        }
        Ok(())
    }
}

impl Islands {
    #[inline]
    fn size(&self, function: &Function, inst: Inst) -> u32 {
        let row = function.row(inst);
        match row.is(Traits::LATE) {
            true => 10,
            false => function.size(inst) + if self.is_long && row.is(Traits::BRANCH) { 4 } else { 0 },
        }
    }

    /// Returns the size of the function.
    fn measure(&mut self, function: &Function) -> u32 {
        let mut offset = 0u32;
        self.starts.reset(function.block_count(), 0);
        for &block in &function.layout {
            self.starts[block] = offset;
            for inst in function.insts(block) {
                let row = function.row(inst);

                let jumps = if row.table_entry > 0 { 4 * function.table_targets(inst).len() as u32 } else { 0 };
                let branch = if row.is(Traits::BRANCH) { 4 } else { 0 };
                offset = offset.saturating_add(
                    self.size(function, inst) + jumps + branch + if row.is(Traits::LATE) { 8 } else { 0 },
                );
            }
        }
        offset
    }

    fn bring_targets_forward(&mut self, function: &mut Function) -> u64 {
        let (old, mut count) = (function.layout.clone(), 0);
        self.layout.clear();
        for &block in &old {
            self.layout.push(block);
            if function.last(block).is_none_or(|last| function.row(last).table_entry == 0) {
                continue;
            }
            let (start, mut jumps) = (self.starts[block], HashMap::default());
            for edge in function.succs(block).to_vec() {
                if !(start + 1..start + TABLE_REACH).contains(&self.starts[edge.to]) {
                    let jump = function.trampoline(edge.to);
                    *function.live_in_mut(jump) = *function.live_in(edge.to);
                    self.layout.push(jump);
                    jumps.insert(edge.to, jump);
                }
            }
            count += jumps.len() as u64;
            function.retarget(block, |to| jumps.get(&to).copied().unwrap_or(to));
        }
        std::mem::swap(&mut function.layout, &mut self.layout);
        straighten(function);
        count
    }

    /// Returns how many blocks had to be split.
    fn place_literals(&mut self, function: &mut Function) -> u64 {
        let (old, mut splits) = (function.layout.clone(), 0);
        self.layout.clear();
        (self.offset, self.labels) = (0, 0);
        for (index, &block) in old.iter().enumerate() {
            self.layout.push(block);
            self.offset += function[block].align.bytes() as u32 - 1;
            // After a split, each instruction moves to the new block as it is passed.
            let (mut current, mut walk, mut in_terminators) = (block, function.walk(block), false);
            while let Some(inst) = walk.next(function) {
                let is_terminator = function.is(inst, Traits::TERMINATOR);
                if !self.pending.is_empty() && !in_terminators && function[inst].condition.is_none() {
                    let rest = std::iter::successors(Some(inst), |&it| function.next(it).filter(|_| is_terminator));
                    if self.offset + rest.map(|it| self.size(function, it)).sum::<u32>() + SLACK > self.deadline {
                        current = self.split(function, block, current, inst);
                        splits += 1;
                    }
                }
                if current != block {
                    function.move_to(inst, At::End(current));
                }
                in_terminators |= is_terminator;
                let size = self.size(function, inst);
                if function.is(inst, Traits::LATE) {
                    self.load(function, inst);
                }
                self.offset += size;
            }
            if !self.pending.is_empty()
                && !function.falls_through(current)
                && !self.can_wait(function, &old[index + 1..])
            {
                self.flush(function);
            }
        }
        std::mem::swap(&mut function.layout, &mut self.layout);
        splits
    }

    /// Whether the next place that control does not fall through is near enough.
    fn can_wait(&self, function: &Function, later: &[Block]) -> bool {
        let mut offset = self.offset + SLACK;
        for &block in later {
            offset += function.insts(block).map(|inst| self.size(function, inst)).sum::<u32>();
            if offset > self.near_deadline || !function.falls_through(block) {
                return offset <= self.near_deadline;
            }
        }
        false
    }

    /// Ends `current` with a jump around an island. `next` and what follows it are still in `original`.
    fn split(&mut self, function: &mut Function, original: Block, current: Block, next: Inst) -> Block {
        let rest = function.new_block();
        *function.succs_mut(rest) = std::mem::take(function.succs_mut(current));
        function.add_edge(current, rest, Probability::ALWAYS);
        function.loc = function[next].loc;
        function.insert(if current == original { At::Before(next) } else { At::End(current) }, t2B, &operands![rest]);
        self.offset += 4;
        self.flush(function);
        self.layout.push(rest);
        rest
    }

    fn flush(&mut self, function: &mut Function) {
        let island = function.new_block();
        function[island].align = Align::of(4);
        for Literal { opcode, value, from, label } in self.pending.drain(..) {
            let operands: Vec<_> = [value].into_iter().chain(from).chain([label]).collect();
            function.insert(At::End(island), opcode, &operands);
        }
        self.layout.push(island);
        self.offset += 2 + std::mem::take(&mut self.pending_bytes);
    }

    fn new_label(&mut self) -> Operand {
        self.labels += 1;
        Label::Local(LocalLabel::new(self.labels - 1)).into()
    }

    /// Replaces a pseudo-instruction by the load of a literal.
    fn load(&mut self, function: &mut Function, pseudo: Inst) {
        let (at, result, value) = (At::Before(pseudo), function.operands(pseudo)[0], function.operands(pseudo)[1]);
        let (load, opcode, reach) = match function[pseudo].opcode {
            VLDRS_LIT => (VLDRSpci, LITERAL_32, NEAR),
            VLDRD_LIT => (VLDRDpci, LITERAL_64, NEAR),
            t2LDRLIT_ga_abs => (t2LDRpci, LITERAL_ADDRESS, FAR),
            t2LDRLIT_ga_pcrel => (t2LDRpci, LITERAL_DISTANCE, FAR),
            t2LDRLIT_tls_local => (t2LDRpci, LITERAL_THREAD, FAR),
            t2LDRLIT_tls_initial => (t2LDRpci, LITERAL_THREAD_GOT, FAR),
            t2LDRLIT_tls_dynamic => (t2LDRpci, LITERAL_THREAD_ENTRY, FAR),
            _ => (t2LDRpci, LITERAL_GOT, FAR),
        };
        if self.pending.is_empty() {
            (self.deadline, self.near_deadline) = (u32::MAX, u32::MAX);
        }
        let from = function.isa.row(opcode).reach().map(|_| self.new_label());
        let shared = self.pending.iter().find(|it| (it.opcode, it.value, it.from) == (opcode, value, from));
        let label = shared.map(|literal| literal.label).unwrap_or_else(|| {
            let label = self.new_label();
            self.deadline = self.deadline.min((self.offset + reach).saturating_sub(self.pending_bytes));
            self.near_deadline = self.near_deadline.min((self.offset + NEAR).saturating_sub(self.pending_bytes));
            self.pending_bytes += u32::from(function.isa.row(opcode).size);
            self.pending.push(Literal { opcode, value, from, label });
            label
        });
        let own = result.as_phys().map_or(result, Operand::from);
        function.loc = function[pseudo].loc;
        function.insert(at, load, &[result, label]);
        from.into_iter().for_each(|from| _ = function.insert(at, tPICADD, &[result, own, from]));
        if matches!(opcode, LITERAL_GOT | LITERAL_THREAD_GOT) {
            let inst = function.insert(at, if is_low(&own) { tLDRi } else { t2LDRi12 }, &operands![result, own, 0]);
            function[inst].mem = Mem { flags: MemFlags::INVARIANT, ..Mem::new(4, Align::of(4)) };
        }
        function.remove(pseudo);
    }
}
