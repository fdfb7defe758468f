//! Parameters, calls and returns, and the stack guard that is checked on the way out.

use minillc_ir::llvm::{
    self, Call, Compound, Convention, FunctionFlags, Intrinsic, Linkage, Op, Passing, PassingFlags, Type, Value,
    ValueKind,
};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Label, Mem, MemFlags, Operand, Predicate, Probability, SlotKind, VReg};
use minillc_ir::pass::OptLevel;
use minillc_ir::{Align, Block, Result, fail, refuse};
use smallvec::SmallVec;

use super::Translation;
use crate::calls::{Leaf, PLAIN, Plan, Registers, Signature, call_library, local_object, stack_address};
use crate::{Environment, VariadicArea};

/// What the function's entry found out.
#[derive(Default)]
pub(super) struct Entry {
    /// The bytes of named arguments that came on the stack.
    stack_bytes: u64,
    /// Where to store a result that does not fit in registers.
    result_address: Option<VReg>,
    pub variadic: Option<VariadicArea>,
    pub return_address: Option<VReg>,
    /// The instructions that add or subtract the size of the outgoing arguments, which is known only in the end.
    pub past_outgoing: Vec<Inst>,
    /// Nothing in the function stands against tail calls.
    tail_calls: bool,
    guard_failure: Option<Block>,
    pub environment: Environment,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Continues,
    /// It was a tail call, so the rest of the block is not needed.
    LeftFunction,
}

const RESULT_ADDRESS: Passing =
    Passing { flags: PassingFlags::STRUCT_RETURN, pointee_align: Align::BYTE, align: Align::BYTE, bytes: 0 };

impl Translation<'_> {
    #[inline]
    fn plan_value(&self, plan: &mut Plan, ty: Type, passing: Passing) -> Result<()> {
        let leaf = |ty: Type| Leaf::new(self.llt(ty), !ty.is_int() && !ty.is_pointer());
        if !ty.is_compound() {
            if ty != Type::VOID {
                plan.add(&[leaf(ty)], false, passing);
            }
            return Ok(());
        }
        let types = self.leaf_types(ty);
        if self.target.gpu().is_some() {
            types.iter().for_each(|&(ty, _)| plan.add(&[self.gpu_leaf(ty)], false, passing));
            return Ok(());
        }
        let own = types.iter().map(|&(ty, _)| match self.types.lanes(ty) {
            (Some(_), lane) => Leaf::vector(self.llt(ty), lane.is_float(), self.target.native_bits),
            _ => Some(leaf(ty)),
        });
        let Some(leaves): Option<SmallVec<[Leaf; 4]>> = own.collect() else {
            refuse!(self.builder.function.loc, "passing a `{}`", self.types.name(ty));
        };
        let is_array = matches!(self.types.compound(ty), Some(Compound::Array { .. }));
        plan.add(&leaves, is_array || (self.target.groups_structures && leaves.iter().all(|leaf| leaf.float)), passing);
        Ok(())
    }

    fn plan_result_address(&self, plan: &mut Plan) {
        plan.add(&[Leaf::new(self.builder.function.isa.stack_address, false)], false, RESULT_ADDRESS);
    }

    /// The places of a result. There are none if it has to be returned in memory, which the flag tells.
    #[inline]
    fn plan_result(&self, ty: Type, passing: Passing, signature: Signature) -> Result<(Plan, bool)> {
        if signature.0 != Convention::C && !self.target.conventions.contains(&signature.0) {
            refuse!(self.builder.function.loc, "the calling convention `{}`", signature.0.name());
        }
        let mut plan = Plan::results(self.target, signature);
        self.plan_value(&mut plan, ty, passing)?;
        Ok(if plan.state.stack > 0 { (Plan::results(self.target, signature), true) } else { (plan, false) })
    }

    fn own_signature(&self) -> Signature {
        (self.module.symbols[self.builder.function.symbol].convention, self.body.variadic)
    }

    fn own_results(&self) -> Result<(Plan, bool)> {
        self.plan_result(self.body.return_type, self.body.result, self.own_signature())
    }

    fn own_flags(&self) -> FunctionFlags {
        self.module.symbols[self.builder.function.symbol].attributes.flags
    }

    pub fn parameters(&mut self) -> Result<()> {
        let (body, parameters) = (self.body, self.body.parameters.of(&self.body.arguments));
        if let Some(gpu) = self.target.gpu() {
            self.enter_gpu_function(gpu)?;
            if let Some(kernel) = &self.module.symbols[self.builder.function.symbol].kernel {
                self.kernel_parameters(kernel);
                return Ok(());
            }
        }
        let mut plan = Plan::arguments(self.target, self.own_signature());
        let (_, in_memory) = self.own_results()?;
        if in_memory {
            self.plan_result_address(&mut plan);
        }
        for parameter in parameters {
            self.plan_value(&mut plan, body.value(parameter.value).ty, parameter.passing)?;
        }
        let uses = |intrinsic| body.calls.iter().any(|call| call.intrinsic == Some(intrinsic));
        // A prologue that signs the address changes its register, so it is then read from the frame.
        if uses(Intrinsic::ReturnAddress) && !self.own_flags().contains(FunctionFlags::SIGN_SAVED_RETURN) {
            self.entry.return_address =
                Some(self.builder.live_in(self.builder.pointer_type(), self.builder.function.isa.return_address));
        }
        let received = plan.receive(&mut self.builder);
        if let Some(cpu) = self.target.cpu().filter(|_| body.variadic && uses(Intrinsic::VaStart)) {
            self.entry.variadic = Some((cpu.save_variadic_registers)(&mut self.builder, &plan.state));
        }
        let mut rest = &received[..];
        self.entry.result_address = if in_memory { rest.split_off_first().copied() } else { None };
        for parameter in parameters {
            let count = self.types.leaf_count(body.value(parameter.value).ty);
            self.define(parameter.value, rest.split_off(..count).unwrap_or_default());
        }
        self.entry.stack_bytes = plan.state.stack;
        self.guard_stack();
        let frame = &mut self.builder.function.frame;
        frame.returns_twice = body.calls.iter().any(|call| {
            call.flags.contains(FunctionFlags::RETURNS_TWICE) || call.intrinsic == Some(Intrinsic::SetJump)
        });
        // A callee may be given a `va_list`, or an argument that came in memory, whose start lies in this frame.
        self.entry.tail_calls = !frame.returns_twice
            && self.target.gpu().is_none()
            && self.entry.variadic.is_none()
            && frame.slots.iter().all(|slot| slot.kind != minillc_ir::mir::SlotKind::Fixed || slot.offset >= 0)
            && frame.protector.is_none()
            && self.options.level > OptLevel::O0
            && !self.own_flags().contains(FunctionFlags::NO_TAIL_CALLS);
        Ok(())
    }

    pub fn ret(&mut self, value: Option<Value>) -> Result<()> {
        let (plan, _) = self.own_results()?;
        let mut values = Registers::new();
        match (value, self.entry.result_address) {
            (Some(value), Some(address)) => self.store(value, address, Align::BYTE, MemFlags::empty()),
            (Some(value), None) => self.push_regs(value, &mut values),
            (None, _) => {}
        }
        self.check_guard();
        plan.ret(&mut self.builder, &values);
        Ok(())
    }

    /// `rest` is what follows the call in its block.
    pub fn call(&mut self, inst: &llvm::Inst, call: &Call, rest: &[llvm::Inst]) -> Result<Outcome> {
        if let Some(intrinsic) = call.intrinsic {
            return self.intrinsic(inst, intrinsic, call, rest);
        }
        let ty = inst.result.map_or(Type::VOID, |result| self.body.value(result).ty);
        let (results, in_memory) = self.plan_result(ty, call.result, (call.convention, call.variadic))?;
        let (mut plan, mut values) = (Plan::arguments(self.target, (call.convention, call.variadic)), Registers::new());
        if let Some(layout) = self.types.layout(ty).filter(|_| in_memory) {
            self.plan_result_address(&mut plan);
            values.push(local_object(&mut self.builder, layout.size, layout.align));
        }
        for argument in call.arguments.of(&self.body.arguments) {
            self.plan_value(&mut plan, self.body.value(argument.value).ty, argument.passing)?;
            self.push_regs(argument.value, &mut values);
        }
        // A linker may turn a call of a missing weak function into nothing, which a jump would not survive.
        let (callee, may_vanish) = match self.body.value(call.callee).kind {
            _ if self.target.gpu().is_some() => (self.gpu_callee(call, &mut plan)?.into(), true),
            ValueKind::Address(symbol, 0) if self.module.symbols[symbol].thread_local.is_none() => {
                (Label::Symbol(symbol).into(), self.module.symbols[symbol].linkage == Linkage::ExternWeak)
            }
            _ => (self.reg(call.callee).into(), false),
        };

        let fits =
            !in_memory && !may_vanish && plan.state.stack <= self.entry.stack_bytes && !plan.hinders_tail_call(callee);
        if fits && self.is_tail_position(call, inst.result, rest) && results.agrees_with(&self.own_results()?.0) {
            self.check_guard();
            plan.tail_call(&mut self.builder, callee, &values);
            return Ok(Outcome::LeftFunction);
        } else if call.must_be_tail {
            fail!(inst.loc, "this `musttail` call cannot be made a tail call");
        }
        for (index, offset, skipped, passing) in plan.memory_arguments() {
            let copy = stack_address(&mut self.builder, offset, passing.bytes, false);
            let (source, align) =
                (self.builder.offset(values[index], skipped.into()), passing.align.at_offset(skipped.into()));
            self.copy_memory(copy, source, (passing.bytes - skipped).into(), align.min(self.builder.stack_align()));
        }
        plan.needs_landing = call.flags.contains(FunctionFlags::RETURNS_TWICE)
            && self.own_flags().contains(FunctionFlags::BRANCH_TARGETS);
        let mut received = plan.call(&mut self.builder, callee, &values, &results);
        if in_memory {
            received = self.load_members(ty, values[0], Align::BYTE, MemFlags::empty());
        }
        if let Some(result) = inst.result {
            self.define(result, &received);
        }
        Ok(Outcome::Continues)
    }

    /// Calls a library function for an intrinsic that has no result.
    pub(crate) fn call_for_intrinsic(
        &mut self,
        name: &str,
        values: &[VReg],
        call: &Call,
        rest: &[llvm::Inst],
    ) -> Outcome {
        let (mut plan, callee) = (Plan::arguments(self.target, PLAIN), self.builder.external(name));
        values
            .iter()
            .for_each(|&value| plan.add(&[Leaf::new(self.builder.ty(value), false)], false, Passing::default()));
        if self.is_tail_position(call, None, rest) {
            plan.tail_call(&mut self.builder, callee, values);
            return Outcome::LeftFunction;
        }
        plan.call(&mut self.builder, callee, values, &Plan::results(self.target, PLAIN));
        Outcome::Continues
    }

    /// Whether the function does nothing after a call but return its result, here or in the next block.
    fn is_tail_position(&self, call: &Call, result: Option<Value>, rest: &[llvm::Inst]) -> bool {
        let body = self.body;
        if !(call.must_be_tail || call.may_be_tail && self.entry.tail_calls) {
            return false;
        }
        let is_work = |inst: &&llvm::Inst| match inst.op {
            Op::Call(call) => body.calls[call as usize].intrinsic != Some(Intrinsic::Hint),
            op => !matches!(op, Op::Phi(_)),
        };
        let next_op = |insts: &[llvm::Inst]| insts.iter().take(16).find(is_work).map(|inst| inst.op);
        let returned = match next_op(rest) {
            Some(Op::Return(returned)) => returned,
            Some(Op::Jump) => {
                let next = body.insts(body.successors(self.block)[0].block);
                let Some(Op::Return(returned)) = next_op(next) else { return false };
                match next.iter().find(|inst| returned.is_some() && inst.result == returned).map(|inst| inst.op) {
                    // The bound keeps a phi with very many inputs from being searched once for each.
                    Some(Op::Phi(incoming)) if incoming.len() <= 256 => {
                        incoming.of(&body.incoming).iter().find(|input| input.1 == self.block).map(|input| input.0)
                    }
                    _ => returned,
                }
            }
            _ => return false,
        };
        let extension = |passing: Passing| passing.flags & (PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND);
        returned.is_none() || (returned == result && extension(call.result).contains(extension(body.result)))
    }

    fn guard_stack(&mut self) {
        let (flags, body) = (self.own_flags(), self.body);
        let any_object = |wanted: &dyn Fn(Type, bool) -> bool| {
            let mut insts = body.cfg.reverse_postorder().iter().flat_map(|&block| body.insts(block));
            insts.any(|inst| matches!(inst.op, Op::Alloca { ty, count, .. } if wanted(ty, count.is_some())))
        };
        // Guarding more frames than the attribute asks for is safe, and spares an escape analysis.
        let guarded = flags.contains(FunctionFlags::PROTECT_STACK_ALWAYS)
            || (flags.contains(FunctionFlags::PROTECT_STACK_STRONG) && any_object(&|_, _| true))
            || (flags.contains(FunctionFlags::PROTECT_STACK)
                && any_object(&|ty, is_array| is_array || ty.is_compound()));
        if guarded {
            let (secret, mem) = self.guard_value();
            let slot = self.builder.function.frame.add(SlotKind::Local, mem.bytes.into(), mem.align);
            self.builder.function.frame.protector = Some(slot);
            let address = self.builder.slot_address(slot);
            self.builder.store(secret, address, mem);
        }
    }

    fn guard_value(&mut self) -> (VReg, Mem) {
        let (ty, label): (_, Operand) = (self.builder.size_type(), self.builder.external("__stack_chk_guard"));
        let mem = Mem { flags: MemFlags::VOLATILE, ..Mem::aligned(ty.bytes()) };
        let address = self.builder.unshared_leaf(G_GLOBAL_VALUE, self.builder.pointer_type(), Some(label));
        (self.builder.load(ty, address, mem), mem)
    }

    fn check_guard(&mut self) {
        let Some(slot) = self.builder.function.frame.protector else { return };
        let ((secret, mem), address) = (self.guard_value(), self.builder.slot_address(slot));
        let found = self.builder.load(self.builder.ty(secret), address, mem);
        let intact = self.builder.compare(Predicate::EQ, found, secret);
        let failure = self.entry.guard_failure.unwrap_or_else(|| self.extra_block());
        let exit = self.extra_block();
        self.entry.guard_failure = Some(failure);
        self.branch_on(intact, exit, failure, Some(Probability::ratio(1, 1 << 20).complement()));
        self.start_block(exit);
    }

    pub(crate) fn finish_frame(&mut self) {
        if let Some(failure) = self.entry.guard_failure {
            self.start_block(failure);
            call_library(&mut self.builder, self.target, "__stack_chk_fail", &[], None);
        }
        for step in std::mem::take(&mut self.entry.past_outgoing) {
            let size = self.builder.function.frame.outgoing as i64;
            let (constant, function) =
                (self.builder.constant(self.builder.size_type(), size), &mut *self.builder.function);
            match *function.operands(step) {
                [result, input, _] if size == 0 => function.replace(step, COPY, &[result, input]),
                _ => function.set_reg(step, 2, constant),
            }
        }
    }
}
