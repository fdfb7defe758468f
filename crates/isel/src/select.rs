//! `instruction-select`: replaces generic instructions with the target's.
//!
//! Instructions are visited last to first, so a rule sees the still generic definitions of its operands and can fold
//! them in, from any block. A definition whose uses have all been folded is dead by the time it is reached.

use minillc_ir::isa::{Class, Features, Traits};
use minillc_ir::llvm::Module;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::{At, Function, Inst, Label, Llt, Mem, MemFlags, Opcode, Operand, Properties, VReg};
use minillc_ir::pass::{CodeOptions, Context, Pass, Stats};
use minillc_ir::{HashMap, IdVec, Result, refuse};

use crate::{GpuLowering, Lowering};

/// How deeply rule sets may call one another. A rule that recurses must ask [`Selector::may_recurse`].
const MAX_DEPTH: u32 = 8;

pub struct InstructionSelector {
    target: &'static Lowering,
    usage: IdVec<VReg, Usage>,
    options: SelectionOptions,
}

#[derive(Clone, Copy)]
pub struct SelectionOptions {
    /// Without this, no rule looks through a copy, whatever it says.
    pub ignores_copies: bool,
    /// Each rule that is applied is counted in the statistics, under its file and line.
    pub counts_rules: bool,
}

/// How a register was used before selection began.
#[derive(Clone, Copy)]
struct Usage {
    feeds_phi: bool,
    /// How many of its uses are not as the address of a load or a store.
    other_uses: u32,
}

/// What the compiled rules work with.
pub struct Selector<'s> {
    pub function: &'s mut Function,
    pub module: &'s Module<'s>,
    pub options: &'s CodeOptions,
    target: &'static Lowering,
    usage: &'s mut IdVec<VReg, Usage>,
    /// The instruction being replaced, where its replacement goes, and the register that that defines.
    root: Inst,
    at: At,
    result: Option<VReg>,
    depth: u32,
    pool: HashMap<(i128, u32), minillc_ir::mir::PoolEntry>,
    gpu: Option<&'static dyn GpuLowering>,
    ignores_copies: bool,
    rule_counts: Option<&'s mut Stats>,
    /// A leaf for which no rule matched.
    failed: Option<Inst>,
}

impl InstructionSelector {
    pub fn new(target: &'static Lowering, options: SelectionOptions) -> Self {
        Self { target, usage: IdVec::default(), options }
    }
}

impl Pass for InstructionSelector {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let (mut last, features) = ((None, Llt::NONE, None), function.features);
        for data in function.vregs_mut().iter_mut().filter(|data| data.class.is_none()) {
            if (data.bank, data.ty.bits()) != (last.0, last.1.bits()) {
                last =
                    (data.bank, data.ty, data.bank.and_then(|bank| (self.target.class_for)(bank, data.ty, features)));
            }
            data.class = last.2;
        }
        self.usage.clear();
        self.usage.extend(function.vregs().iter().map(|data| Usage { feeds_phi: false, other_uses: data.uses() }));
        let order = context.analyses.flow(function).loops.order();
        if let Some(root) = order.iter().find_map(|&block| function.first(block)) {
            let (module, options, target, usage) = (context.module, context.options, self.target, &mut self.usage);
            let mut selector = Selector {
                function,
                module,
                options,
                target,
                usage,
                root,
                at: At::Before(root),
                result: None,
                depth: 0,
                pool: HashMap::default(),
                gpu: target.gpu(),
                ignores_copies: self.options.ignores_copies,
                rule_counts: self.options.counts_rules.then_some(context.stats),
                failed: None,
            };
            order.iter().for_each(|&block| selector.prepare(block));
            for &block in order.iter().rev() {
                let mut walk = selector.function.walk_back(block);
                while let Some(inst) = walk.prev(selector.function) {
                    selector.visit(inst)?;
                }
            }
        }
        function.vregs_mut().iter_mut().for_each(|data| data.ty = Llt::NONE);
        function.properties |= Properties::SELECTED;
        Ok(())
    }
}

impl Selector<'_> {
    /// Notes how registers are used. It also builds each phi's constants at the end of its predecessors, since those
    /// may be selected before the phi is.
    fn prepare(&mut self, block: minillc_ir::Block) {
        let mut walk = self.function.walk(block);
        while let Some(inst) = walk.next(self.function) {
            if matches!(self.opcode(inst), G_LOAD | G_ZEXTLOAD | G_SEXTLOAD | G_STORE) {
                let address = self.reg(inst, 1);
                self.usage[address].other_uses -= 1;
            }
            if self.opcode(inst) != G_PHI {
                continue;
            }
            self.function[inst].opcode = PHI;
            self.function.loc = self.function[inst].loc;
            for index in (1..self.function.operands(inst).len()).step_by(2) {
                let (input, pred) = (self.reg(inst, index), self.operand(inst, index + 1).as_block());
                self.usage[input].feeds_phi = true;
                if let Some((leaf, pred)) = self.leaf(input).zip(pred) {
                    self.at = self.function.before_terminators(pred);
                    let built = self.build_leaf(leaf);
                    self.function.set_reg(inst, index, built);
                }
            }
        }
    }

    #[inline]
    fn visit(&mut self, inst: Inst) -> Result<()> {
        if self.function.is_dead(inst) {
            self.function.remove(inst);
            return Ok(());
        }
        (self.root, self.at, self.function.loc) = (inst, At::Before(inst), self.function[inst].loc);
        if self.opcode(inst) == G_BR {
            self.function[inst].opcode = self.function.isa.jump;
        } else if self.function.is(inst, Traits::GENERIC) {
            self.result = self.function.operands(inst).first().and_then(Operand::as_vreg);
            if (self.target.select)(self, inst) { self.function.remove(inst) } else { self.failed = Some(inst) }
        } else if self.function.is(inst, Traits::SOURCES) {
            let mut operands = smallvec::SmallVec::<[Operand; 8]>::from_slice(self.function.operands(inst));
            self.emit(self.opcode(inst), &mut operands);
            self.function.remove(inst);
        } else {
            self.build_leaves_of(inst);
        }
        if let Some(failed) = self.failed {
            let text = Printer { function: self.function, module: self.module }.describe(failed);
            refuse!(self.function[inst].loc, "no instruction can be selected for `{text}`");
        }
        Ok(())
    }

    /// Gives an instruction that is already the target's the leaves that it uses.
    fn build_leaves_of(&mut self, inst: Inst) {
        for index in 0..self.function.operands(inst).len() {
            let input = self.operand(inst, index).as_reg().filter(|operand| !operand.is_def());
            let Some(leaf) = input.and_then(|operand| self.leaf(operand.reg.virt()?)) else { continue };
            self.at = self.function.before_arguments(inst);
            let built = self.build_leaf(leaf);
            self.function.set_reg(inst, index, built);
        }
    }

    #[inline]
    fn leaf(&self, reg: VReg) -> Option<Inst> {
        self.def(reg).filter(|&def| {
            matches!(
                self.opcode(def),
                G_CONSTANT | G_FCONSTANT | G_IMPLICIT_DEF | G_GLOBAL_VALUE | G_FRAME_INDEX | G_JUMP_TABLE
            )
        })
    }

    /// Selects a leaf at the current place, into a register of its own.
    fn build_leaf(&mut self, leaf: Inst) -> VReg {
        let built = self.function.clone_vreg(self.reg(leaf, 0));
        let outer = (std::mem::replace(&mut self.root, leaf), self.result.replace(built));
        if !(self.target.select)(self, leaf) {
            self.failed = Some(leaf);
        }
        (self.root, self.result) = outer;
        built
    }

    // What patterns are compiled to.

    #[inline(always)]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.function[inst].opcode
    }

    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Operand {
        *self.function.operand(inst, index)
    }

    #[inline]
    pub fn reg(&self, inst: Inst, index: usize) -> VReg {
        self.function.operand(inst, index).vreg()
    }

    #[inline(always)]
    pub fn def(&self, reg: VReg) -> Option<Inst> {
        self.function.def(reg)
    }

    #[inline]
    pub fn class(&self, reg: VReg) -> Option<Class> {
        self.function[reg].class
    }

    /// Whether folding a register's definition into the root leaves it dead, and does not move it into a loop.
    #[inline]
    pub fn has_one_local_use(&self, reg: VReg) -> bool {
        self.function.uses(reg) == 1 && self.is_local(reg)
    }

    /// The register that `reg` is a plain, full-width copy of.
    pub fn through_copies(&self, mut reg: VReg) -> VReg {
        while let Some(copy) = self.def(reg).filter(|&def| self.ignores_copies && self.opcode(def) == COPY)
            && let Some(source) = self.operand(copy, 1).as_reg().filter(|source| source.sub.is_none())
            && let Some(source) = source.reg.virt().filter(|&source| self.bits(source) == self.bits(reg))
        {
            reg = source;
        }
        reg
    }

    // What guards may ask.

    #[inline]
    pub fn bits(&self, reg: VReg) -> i64 {
        self.function[reg].ty.bits().into()
    }

    /// 0 unless the register holds a vector.
    #[inline]
    pub fn lanes(&self, reg: VReg) -> u32 {
        self.function[reg].ty.lanes()
    }

    /// What is known of the memory that the root accesses.
    #[inline]
    pub fn mem(&self) -> Mem {
        self.function[self.root].mem
    }

    /// How many bytes the root loads or stores.
    #[inline]
    pub fn bytes(&self) -> i64 {
        self.function[self.root].mem.bytes.into()
    }

    /// What the address that the root loads or stores is aligned to.
    #[inline]
    pub fn align(&self) -> i64 {
        self.function[self.root].mem.align.bytes() as i64
    }

    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.function.features.has(features)
    }

    /// Whether the root is an atomic access that orders others.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        self.function[self.root].mem.flags.contains(MemFlags::ORDERED)
    }

    #[inline]
    pub fn constant(&self, reg: VReg) -> Option<i64> {
        crate::builder::constant_value(self.function, reg)
    }

    /// Whether `sum` is the next value of the phi `base`. Folding it into a user would keep both alive at once.
    #[inline]
    pub fn steps_phi(&self, sum: VReg, base: VReg) -> bool {
        self.usage.get(sum).is_some_and(|usage| usage.feeds_phi)
            && self.def(base).is_some_and(|def| self.opcode(def) == PHI)
    }

    /// Whether `amount` is taken from `value` shortly before the root, so that a comparison with that comes free.
    pub fn is_lessened(&self, value: VReg, amount: i64) -> bool {
        let earlier = self.function.preceding(self.root);
        (1..256).contains(&amount)
            && self.function.uses(value) > 1
            && earlier
                .take(6)
                .filter(|&inst| self.opcode(inst) == G_ADD)
                .any(|sum| self.reg(sum, 1) == value && self.constant(self.reg(sum, 2)) == Some(-amount))
    }

    /// Whether a register is defined in the root's block.
    #[inline]
    pub fn is_local(&self, reg: VReg) -> bool {
        self.def(reg).is_some_and(|def| self.function[def].block() == self.function[self.root].block())
    }

    /// Whether the root is likelier to be the last use of `first` than of `second`, so that it can take its register.
    pub fn dies_sooner(&self, first: VReg, second: VReg) -> bool {
        let is_carried = |reg: VReg| self.def(reg).is_some_and(|def| self.opcode(def) == PHI);
        let feeds_phi = self.result.and_then(|result| self.usage.get(result)).is_some_and(|usage| usage.feeds_phi);
        let rank = |reg: VReg| (feeds_phi && is_carried(reg), self.leaf(reg).is_some() || self.has_one_local_use(reg));
        rank(first) > rank(second)
    }

    /// Whether a register is used only as an address, so that folding it into each use leaves it dead.
    #[inline]
    pub fn is_only_address(&self, reg: VReg) -> bool {
        self.usage.get(reg).is_some_and(|usage| usage.other_uses == 0)
    }

    /// The base of an access: a stack slot or the stack pointer where that is what the register holds.
    #[inline]
    pub fn base(&self, base: VReg) -> Operand {
        match self.def(base).map(|def| (self.opcode(def), def)) {
            Some((G_FRAME_INDEX, def)) => self.operand(def, 1),
            Some((COPY, def)) if self.operand(def, 1).as_phys() == Some(self.function.isa.stack_pointer) => {
                self.operand(def, 1)
            }
            _ => base.into(),
        }
    }

    /// Whether code may compute a label's address from its own.
    pub fn is_near(&self, label: Operand) -> bool {
        match label {
            Operand::Address { label: Label::Symbol(symbol), .. } => {
                self.module.symbols[symbol].is_near(self.options.relocation)
            }
            Operand::Address { label: Label::External(_), .. } => false,
            _ => true,
        }
    }

    pub fn may_recurse(&self) -> bool {
        self.depth < MAX_DEPTH
    }

    // What results are compiled to.

    #[inline]
    pub fn note_rule(&mut self, place: &'static str) {
        if let Some(counts) = &mut self.rule_counts {
            count_rule(counts, place);
        }
    }

    /// The register that the root defines.
    #[inline]
    pub fn result(&self) -> VReg {
        self.result.expect("the root has a result")
    }

    /// A result of a root that has several.
    pub fn other_result(&self, index: usize) -> VReg {
        self.reg(self.root, index)
    }

    #[inline]
    pub fn temporary(&mut self, class: Class) -> VReg {
        self.function.new_vreg_in(class)
    }

    /// The label of a constant of `bits` bits in memory. A load that the same rule emits is known to read it.
    pub fn pool_entry(&mut self, value: impl Into<i128>, bits: u32) -> Operand {
        let (value, bytes) = (value.into(), bits / 8);
        self.function[self.root].mem = Mem { flags: MemFlags::INVARIANT, ..Mem::aligned(bytes) };
        let entry = self
            .pool
            .entry((value, bits))
            .or_insert_with(|| self.function.pool.push(value.to_le_bytes()[..bytes as usize].to_vec()));
        Label::Pool(*entry).into()
    }

    /// Runs one rule set from within another.
    #[inline]
    pub fn nested<T>(&mut self, rules: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        let result = rules(self);
        self.depth -= 1;
        result
    }

    pub fn emit(&mut self, mut opcode: Opcode, operands: &mut [Operand]) {
        if let Some(gpu) = self.gpu {
            gpu.fit(self, &mut opcode, operands);
        }
        for operand in operands.iter_mut() {
            if let Operand::Reg(operand) = operand
                && !operand.is_def()
                && let Some(leaf) = operand.reg.virt().and_then(|reg| self.leaf(reg))
            {
                operand.reg = self.build_leaf(leaf).into();
            }
        }
        let inst = self.function.insert(self.at, opcode, operands);
        if self.function.is(inst, Traits::LOAD | Traits::STORE) {
            self.function[inst].mem = self.function[self.root].mem;
        }
    }
}

#[cold]
#[inline(never)]
fn count_rule(counts: &mut Stats, place: &'static str) {
    counts.add(place, 1);
}
