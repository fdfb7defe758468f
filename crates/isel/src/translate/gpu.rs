//! What a GPU's functions need beyond others: the inputs of a launch, a kernel's arguments, and address spaces.

use minillc_ir::llvm::{Call, Convention, FunctionFlags, Input, Intrinsic, Kernel, Op, PassingFlags, Type, ValueKind};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, MemFlags, VReg};
use minillc_ir::{Align, Error, Result, fail, refuse};

use super::Translation;
use crate::GpuLowering;
use crate::calls::{Leaf, Plan, Registers};

impl Translation<'_> {
    pub fn enter_gpu_function(&mut self, gpu: &dyn GpuLowering) -> Result<()> {
        let (body, data) = (self.body, &self.module.symbols[self.builder.function.symbol]);
        let guards =
            FunctionFlags::PROTECT_STACK | FunctionFlags::PROTECT_STACK_STRONG | FunctionFlags::PROTECT_STACK_ALWAYS;
        let has = |flag| body.parameters.of(&body.arguments).iter().any(|it| it.passing.flags.contains(flag));
        if body.variadic || data.attributes.flags.intersects(guards) {
            refuse!(data.loc, "a variadic function or a stack protector on a GPU");
        } else if data.convention == Convention::C && has(PassingFlags::IN_REG) {
            refuse!(data.loc, "`inreg` other than in a shader");
        } else if data.kernel.is_some() && (body.return_type != Type::VOID || has(PassingFlags::BY_VALUE)) {
            fail!(data.loc, "a kernel cannot have a result or a `byval` parameter");
        }
        for (index, &block) in body.cfg.reverse_postorder().iter().enumerate() {
            for inst in body.insts(block) {
                let what = match inst.op {
                    Op::IndirectJump(_) => "`indirectbr`",
                    Op::Alloca { count, .. } if index > 0 || count.is_some_and(|it| body.as_int(it).is_none()) => {
                        "a dynamic `alloca`"
                    }
                    Op::Alloca { .. }
                        if inst.result.map(|it| self.llt(body.value(it).ty))
                            != Some(self.builder.function.isa.stack_address) =>
                    {
                        "an `alloca` outside the private address space"
                    }
                    Op::Call(call) => match body.calls[call as usize].intrinsic {
                        Some(Intrinsic::FrameAddress | Intrinsic::ReturnAddress) => {
                            "the address of a frame or a return"
                        }
                        Some(Intrinsic::VaStart | Intrinsic::VaCopy) => "a variable argument list",
                        Some(Intrinsic::Operation(G_STACKSAVE | G_STACKRESTORE)) => "saving the stack pointer",
                        _ => continue,
                    },
                    _ => continue,
                };
                refuse!(inst.loc, "{what} on a GPU");
            }
        }
        self.entry.environment =
            gpu.enter(&mut self.builder, data).map_err(|what| Error::unsupported(data.loc, what))?;
        Ok(())
    }

    /// Whatever is less than a word is cut from the word around it, since only whole words are loaded as scalars.
    pub fn kernel_parameters(&mut self, kernel: &Kernel) {
        let (body, base) = (self.body, self.entry.environment.arguments.expect("a kernel has its arguments"));
        for (parameter, place) in body.parameters.of(&body.arguments).iter().zip(&kernel.parameters) {
            if place.is_by_reference {
                let address = self.builder.offset(base, place.offset as i64);
                self.define(parameter.value, &[address]);
                continue;
            }
            let mut regs = Registers::new();
            for (leaf, offset) in self.leaf_types(body.value(parameter.value).ty) {
                let (ty, offset, builder) = (self.llt(leaf), place.offset + offset, &mut self.builder);
                let (start, skipped) = (offset & !3, 8 * (offset & 3) as u32);
                let words = Llt::scalar((skipped + ty.bits()).next_multiple_of(32));
                let mem = Mem { flags: MemFlags::INVARIANT, ..Mem::new(words.bytes(), Align::of(16).at_offset(start)) };
                let address = builder.offset(base, start as i64);
                if words.bits() == ty.bits() && ty.element().bits() >= 32 {
                    regs.push(builder.load(ty, address, mem));
                    continue;
                }
                let loaded = builder.load(words, address, mem);
                let shifted = builder.with_constant(G_LSHR, loaded, skipped.into());
                let bits = builder.resize(G_ANYEXT, Llt::scalar(ty.bits()), shifted);
                regs.push(if ty.is_pointer() {
                    builder.unary(G_INTTOPTR, ty, bits)
                } else {
                    builder.bitcast(ty, bits)
                });
            }
            self.define(parameter.value, &regs);
        }
    }

    /// Lanes of 16 bits go two to a register, and lanes of less go one to a register.
    pub fn gpu_leaf(&self, ty: Type) -> Leaf {
        let leaf = Leaf::new(self.llt(ty), self.types.lanes(ty).1.is_float());
        match (leaf.ty.lanes(), leaf.ty.element().bits()) {
            (lanes @ 1..1024, bits @ ..32) if bits != 16 => {
                Leaf { passed: Llt::vector(lanes as u16, Llt::S32), ..leaf }
            }
            _ => leaf,
        }
    }

    /// Returns the callee's address, and adds the inputs that it needs to a plan.
    pub fn gpu_callee(&mut self, call: &Call, plan: &mut Plan) -> Result<VReg> {
        let callee = match self.body.value(call.callee).kind {
            ValueKind::Address(symbol, 0) if !call.variadic => &self.module.symbols[symbol],
            _ => refuse!(self.builder.function.loc, "an indirect or variadic call on a GPU"),
        };
        let is_in_reg = |it: &minillc_ir::llvm::Argument| it.passing.flags.contains(PassingFlags::IN_REG);
        if callee.convention.is_entry() || call.convention.is_entry() {
            fail!(self.builder.function.loc, "a kernel or a shader cannot be called");
        } else if call.arguments.of(&self.body.arguments).iter().any(is_in_reg) {
            refuse!(self.builder.function.loc, "`inreg` other than in a shader");
        }
        let needed = self.entry.environment.forwarded.iter();
        let needed = needed.filter(|(.., inputs)| inputs.iter().any(|&input| callee.attributes.launch.needs(input)));
        plan.hidden.extend(needed.map(|&(reg, value, _)| (reg, value)));
        Ok(self.reg(call.callee))
    }

    pub fn input(&mut self, input: Input, ty: Llt) -> Result<VReg> {
        let (name, loc) = (Input::ALL[input as usize].1, self.builder.function.loc);
        match self.entry.environment.inputs[input as usize] {
            Some(value) if self.builder.ty(value) == ty => Ok(value),
            Some(_) => fail!(loc, "the types of this call do not suit `llvm.amdgcn.{name}`"),
            None => fail!(loc, "this function's target, convention or attributes give it no `llvm.amdgcn.{name}`"),
        }
    }

    pub fn cast_address(&mut self, ty: Llt, pointer: VReg) -> VReg {
        if ty.is_vector() {
            // The lanes of pointers are plain integers, so their spaces are not known here.
            return if ty == self.builder.ty(pointer) {
                pointer
            } else {
                self.builder.unary(G_ADDRSPACE_CAST, ty, pointer)
            };
        } else if ty.bits() == self.builder.bits(pointer) {
            return self.builder.unary(G_INTTOPTR, ty, pointer);
        }
        let converted = self.target.gpu().and_then(|gpu| gpu.cast_address(&mut self.builder, ty, pointer));
        converted.unwrap_or_else(|| self.builder.unary(G_ADDRSPACE_CAST, ty, pointer))
    }

    /// Takes an index such as `16 * i | 3` apart into `16 * i` and 3, so that neighbouring accesses share one base.
    pub fn split_index(&mut self, index: VReg) -> Option<(VReg, i64)> {
        let builder = &mut self.builder;
        let extension =
            [G_ZEXT, G_SEXT].into_iter().find_map(|it| Some((it, builder.defined_by(index, it)?[1].vreg())));
        let &[_, rest, constant] = builder.defined_by(extension.map_or(index, |it| it.1), G_OR)? else { return None };
        let (rest, constant) = (rest.vreg(), builder.as_constant(constant.vreg())?);
        let zeros = builder.as_constant(builder.defined_by(rest, G_SHL)?[2].vreg())?;
        (constant >= 0 && i64::from(constant.checked_ilog2()?) < zeros)
            .then(|| (extension.map_or(rest, |it| builder.unary(it.0, builder.ty(index), rest)), constant))
    }
}
