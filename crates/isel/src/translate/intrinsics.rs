//! Calls of intrinsics.

use minillc_ir::isa::UnitSet;
use minillc_ir::llvm::{self, Call, FloatKind, Intrinsic, Passing, Type, Value, ValueKind};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, Opcode, Operand, Predicate, VReg, def};
use minillc_ir::{Align, Result, fail, refuse};
use smallvec::SmallVec;

use super::Translation;
use super::calls::Outcome;
use crate::calls::{Leaf, PLAIN, Plan, Registers, call_library, local_object};

/// How many frames up `frameaddress` and `returnaddress` may look.
const MAX_FRAME_DEPTH: i64 = 1024;

impl Translation<'_> {
    pub fn intrinsic(
        &mut self,
        inst: &llvm::Inst,
        intrinsic: Intrinsic,
        call: &Call,
        rest: &[llvm::Inst],
    ) -> Result<Outcome> {
        if intrinsic == Intrinsic::Hint {
            return Ok(Outcome::Continues);
        }
        let arguments: SmallVec<[Value; 4]> =
            call.arguments.of(&self.body.arguments).iter().map(|it| it.value).collect();
        let result_type = inst.result.map_or(Type::VOID, |result| self.body.value(result).ty);
        let ty = if inst.result.is_some() { self.llt(result_type) } else { Llt::NONE };
        let number = |index: usize| self.body.as_int(arguments[index]);
        let (mut results, cpu) = (Registers::new(), self.target.cpu());
        match intrinsic {
            Intrinsic::Assembly(template) => results = self.inline_assembly(template, call, result_type)?,
            Intrinsic::FirstLane => results.push(self.first_lane(ty, arguments[0])),
            Intrinsic::FractionAndExponent => results = self.two_results("frexp", arguments[0], Some(Llt::S32))?,
            Intrinsic::FractionAndWhole => results = self.two_results("modf", arguments[0], None)?,
            Intrinsic::SineAndCosine => results = self.two_results("sincos", arguments[0], None)?,
            Intrinsic::ClearCache if cpu.is_some() => {
                let range = [0, 1].map(|index| self.reg(arguments[index]));
                return Ok(self.call_for_intrinsic("__clear_cache", &range, call, rest));
            }
            Intrinsic::SetJump | Intrinsic::LongJump if let Some([set, jump]) = cpu.and_then(|cpu| cpu.long_jumps) => {
                results = self.long_jump(if intrinsic == Intrinsic::SetJump { set } else { jump }, arguments[0], ty);
            }
            Intrinsic::ClearCache | Intrinsic::SetJump | Intrinsic::LongJump => {
                refuse!(inst.loc, "this intrinsic on this target")
            }
            Intrinsic::MemoryCopy
            | Intrinsic::MemoryMove
            | Intrinsic::MemorySet
            | Intrinsic::InlineCopy
            | Intrinsic::InlineSet => {
                return Ok(self.memory_intrinsic(intrinsic, &arguments, call, rest));
            }
            Intrinsic::Operation(opcode) | Intrinsic::WithOverflow(opcode) => {
                let row = &ROWS[opcode.index()];
                let inputs = row.operands.len() - usize::from(row.defs);
                let mut inputs: Registers = arguments[..inputs].iter().map(|&value| self.reg(value)).collect();
                if opcode == G_FLDEXP && self.builder.ty(inputs[1]).element().bits() > 32 {
                    inputs[1] = self.builder.with_constant(G_SMIN, inputs[1], i32::MAX.into());
                    inputs[1] = self.builder.with_constant(G_SMAX, inputs[1], i32::MIN.into());
                }
                if row.defs > 0 {
                    let types = self.leaf_types(result_type).into_iter();
                    results.extend(types.map(|(leaf, _)| self.builder.function.new_vreg(self.llt(leaf))));
                }
                let operands = results.iter().map(|&reg| def(reg)).chain(inputs.iter().map(|&reg| reg.into()));
                self.builder.emit(opcode, &operands.collect::<SmallVec<[Operand; 4]>>());
            }
            Intrinsic::Reduction(opcode) => results.push(self.reduce(opcode, &arguments)),
            Intrinsic::Input(input) => results.push(self.input(input, ty)?),
            Intrinsic::Identity => results.push(self.reg(arguments[0])),
            Intrinsic::Constant(value) => results.push(self.builder.constant(ty, value.into())),
            Intrinsic::IsConstant => {
                let kind = self.body.value(arguments[0]).kind;
                let is_number = matches!(kind, ValueKind::Int(_) | ValueKind::Wide(_) | ValueKind::Zero);
                results.push(self.builder.constant(ty, is_number.into()));
            }
            Intrinsic::ObjectSize => results.push(self.builder.constant(ty, if number(1) == Some(0) { -1 } else { 0 })),
            Intrinsic::MultiplyAdd => {
                let [a, b, c] = [0, 1, 2].map(|index| self.reg(arguments[index]));
                results.push(
                    if crate::legalize::is_legal(
                        self.target,
                        self.builder.function.features,
                        G_FMA,
                        ty.element().bits(),
                    ) {
                        self.builder.ternary(G_FMA, ty, a, b, c)
                    } else {
                        let product = self.builder.binary(G_FMUL, a, b);
                        self.builder.binary(G_FADD, product, c)
                    },
                );
            }
            Intrinsic::IsFloatClass => {
                let (classes, value) = (number(1).unwrap_or(0), self.reg(arguments[0]));
                results.push(self.each_lane([value], |this, [lane]| this.is_float_class(lane, classes)));
            }
            Intrinsic::LoadRelative => {
                let [table, offset] = [0, 1].map(|index| self.reg(arguments[index]));
                let (builder, size_type) = (&mut self.builder, Llt::scalar(ty.bits()));
                let offset = builder.resize(G_SEXT, size_type, offset);
                let entry = builder.binary(G_PTR_ADD, table, offset);
                let distance = builder.load(Llt::S32, entry, Mem::new(4, Align::of(4)));
                let distance = builder.resize(G_SEXT, size_type, distance);
                results.push(builder.binary(G_PTR_ADD, table, distance));
            }
            Intrinsic::VaStart => {
                let Some(fields) = self.entry.variadic.clone() else {
                    fail!(inst.loc, "this function is not variadic")
                };
                let (list, mut offset) = (self.reg(arguments[0]), 0);
                for field in fields {
                    let (address, bytes) = (self.builder.offset(list, offset), self.builder.ty(field).bytes());
                    self.builder.store(field, address, Mem::aligned(bytes));
                    offset += i64::from(bytes);
                }
            }
            Intrinsic::VaCopy => {
                let [to, from] = [0, 1].map(|index| self.reg(arguments[index]));
                self.copy_memory(
                    to,
                    from,
                    cpu.map_or(0, |cpu| cpu.va_list_bytes),
                    Align::of(self.builder.size_type().bytes().into()),
                );
            }
            Intrinsic::FrameAddress | Intrinsic::ReturnAddress => match number(0) {
                Some(depth @ 0..=MAX_FRAME_DEPTH) => {
                    let address = self.walk_frames(intrinsic, depth);
                    let signer = cpu.filter(|_| intrinsic == Intrinsic::ReturnAddress);
                    results.push(signer.map_or(address, |cpu| (cpu.unsigned_address)(&mut self.builder, address)));
                }
                _ => refuse!(inst.loc, "looking more than {MAX_FRAME_DEPTH} frames up"),
            },
            Intrinsic::Hint | Intrinsic::Unknown => unreachable!("the reader refuses an unknown intrinsic"),
        }
        if let Some(result) = inst.result {
            self.define(result, &results);
        }
        Ok(Outcome::Continues)
    }

    fn memory_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Value],
        call: &Call,
        rest: &[llvm::Inst],
    ) -> Outcome {
        let (intrinsic, may_call) = match intrinsic {
            Intrinsic::InlineCopy => (Intrinsic::MemoryCopy, false),
            Intrinsic::InlineSet => (Intrinsic::MemorySet, false),
            _ => (intrinsic, self.target.gpu().is_none()),
        };
        let [to, mut source] = [0, 1].map(|index| self.reg(arguments[index]));
        let is_volatile = self.body.as_int(arguments[3]) != Some(0);
        let bytes =
            self.body.as_int(arguments[2]).filter(|&bytes| bytes >= 0 && !is_volatile).map(|bytes| bytes as u64);
        let align = |index: usize| call.arguments.of(&self.body.arguments)[index].passing.pointee_align;
        let (to_align, from_align) = (align(0), align(1));
        let inlined = bytes.is_some_and(|bytes| match (intrinsic, self.builder.as_constant(source)) {
            (Intrinsic::MemorySet, byte) => byte.is_some_and(|byte| self.fill_inline(to, byte as u8, bytes, to_align)),
            _ => self.copy_inline(to, source, bytes, to_align.min(from_align)),
        });
        if inlined {
            return Outcome::Continues;
        }
        if !may_call {
            let (count, from) = (self.reg(arguments[2]), (intrinsic != Intrinsic::MemorySet).then_some(from_align));
            self.memory_loop(intrinsic, [to, source, count], from.map_or(to_align, |from| from.min(to_align)));
            return Outcome::Continues;
        }
        let name = match intrinsic {
            Intrinsic::MemoryCopy => "memcpy",
            Intrinsic::MemoryMove => "memmove",
            _ => {
                source = self.builder.resize(G_ANYEXT, Llt::S32, source);
                "memset"
            }
        };
        let bytes = self.reg(arguments[2]);
        let bytes = self.builder.resize(G_ZEXT, self.builder.size_type(), bytes);
        self.call_for_intrinsic(name, &[to, source, bytes], call, rest)
    }

    /// Calls a math function whose second result, of the argument's type unless `second` says otherwise, comes through
    /// a pointer. For `sincos` both do.
    fn two_results(&mut self, name: &str, argument: Value, second: Option<Llt>) -> Result<Registers> {
        let (value, in_memory) = (self.reg(argument), 1 + usize::from(name == "sincos"));
        let (ty, builder) = (self.builder.ty(value), &mut self.builder);
        let suffix = [(32, "f"), (64, ""), (128, "l")]
            .into_iter()
            .find(|it| it.0 == ty.bits() && it.0 <= 2 * self.target.native_bits);
        let Some((_, suffix)) = suffix.filter(|_| self.target.gpu().is_none()) else {
            refuse!(builder.function.loc, "`{name}` on {} bits, on this target", ty.bits());
        };
        let mem = |ty: Llt| Mem::aligned(ty.bytes());
        let places: Vec<_> =
            (0..in_memory).map(|_| (local_object(builder, ty.bytes().into(), mem(ty).align), false)).collect();
        let first = (in_memory == 1).then_some((ty, true));
        let first = call_library(
            builder,
            self.target,
            &format!("{name}{suffix}"),
            &[&[(value, true)], &places[..]].concat(),
            first,
        );
        let ty = second.unwrap_or(ty);
        Ok(first.into_iter().chain(places.iter().map(|place| builder.load(ty, place.0, mem(ty)))).collect())
    }

    /// A long jump restores only the stack pointer and the frame pointer.
    fn long_jump(&mut self, opcode: Opcode, buffer: Value, ty: Llt) -> Registers {
        let (buffer, isa) = (self.reg(buffer), self.builder.function.isa);
        let (mut inputs, mut outputs) = (Plan::arguments(self.target, PLAIN), Plan::results(self.target, PLAIN));
        inputs.add(&[Leaf::new(self.builder.ty(buffer), false)], false, Passing::default());
        let mut lost = UnitSet::EMPTY;
        if ty != Llt::NONE {
            outputs.add(&[Leaf::new(ty, false)], false, Passing::default());
            lost = isa.classes.iter().flat_map(|class| &class.order).map(|&reg| isa.units(reg)).collect();
            lost.remove(isa.units(isa.frame_pointer));
            self.builder.function.frame.address_taken = true;
        }
        inputs.run(&mut self.builder, (opcode, &[]), &[buffer], &outputs, &isa.cover(&lost).collect::<Vec<_>>())
    }

    fn walk_frames(&mut self, intrinsic: Intrinsic, depth: i64) -> VReg {
        if let Some(own) = self.entry.return_address.filter(|_| intrinsic == Intrinsic::ReturnAddress && depth == 0) {
            return own;
        }
        let (ty, builder) = (self.builder.pointer_type(), &mut self.builder);
        let mem = Mem::aligned(ty.bytes());
        builder.function.frame.address_taken = true;
        let own = builder.unary(COPY, ty, builder.function.isa.frame_pointer);
        let frame = (0..depth).fold(own, |frame, _| builder.load(ty, frame, mem));
        if intrinsic == Intrinsic::FrameAddress {
            return frame;
        }
        // A frame record is the caller's frame pointer, and then the return address.
        let place = builder.offset(frame, ty.bytes().into());
        builder.load(ty, place, mem)
    }

    /// Without its sign, a float's class is a range of its bits read as an integer.
    fn is_float_class(&mut self, value: VReg, classes: i64) -> VReg {
        let (ty, builder) = (self.builder.ty(value), &mut self.builder);
        let (sign, fraction) = (ty.bits() - 1, FloatKind::of_bits(ty.bits()).fields().1);
        let (all_but_sign, one) = (builder.bit_range(ty, 0, sign), builder.constant(ty, 1));
        let magnitude = builder.binary(G_AND, value, all_but_sign);
        let (least_normal, infinity) =
            (builder.bit_range(ty, fraction, fraction + 1), builder.bit_range(ty, fraction, sign));
        let (least_nan, quiet_nan) = (builder.binary(G_OR, infinity, one), builder.bit_range(ty, fraction - 1, sign));
        let is_negative = builder.compare_with(Predicate::SLT, value, 0);
        // From zero upwards: where each class starts, and its bit in `classes` when negative and when positive.
        let starts = [
            (None, 5, 6),
            (Some(one), 4, 7),
            (Some(least_normal), 3, 8),
            (Some(infinity), 2, 9),
            (Some(least_nan), 0, 0),
            (Some(quiet_nan), 1, 1),
        ];
        let mut result = builder.constant(Llt::S1, 0);
        for (start, if_negative, if_positive) in starts {
            let [if_negative, if_positive] =
                [if_negative, if_positive].map(|bit| builder.constant(Llt::S1, classes >> bit));
            let wanted = if if_negative == if_positive {
                if_positive
            } else {
                builder.select(is_negative, if_negative, if_positive)
            };
            result = start.filter(|_| wanted != result).map_or(wanted, |start| {
                let reaches = builder.compare(Predicate::UGE, magnitude, start);
                builder.select(reaches, wanted, result)
            });
        }
        result
    }
}
