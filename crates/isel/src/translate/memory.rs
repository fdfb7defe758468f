//! Stack objects, and copying and filling memory.

use minillc_ir::llvm::{FunctionFlags, Intrinsic, MAX_BYTES, Type, Value};
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Mem, Predicate, Probability, SlotKind, VReg, def};
use minillc_ir::{Align, Result, fail, operands};
use smallvec::SmallVec;

use super::Translation;
use crate::calls::{call_library, local_object};

/// A copy or a fill that takes more stores than this is left to the library.
const MAX_INLINE_STORES: u64 = 8;

/// The accesses that cover a block of memory: each a type and an offset.
type Accesses = SmallVec<[(Llt, u32); 8]>;

impl Translation<'_> {
    pub fn alloca(&mut self, ty: Type, count: Option<Value>, align: Align) -> Result<VReg> {
        let size = self.types.size(ty);
        let fixed_count = count.map_or(Some(1), |count| {
            Some(minillc_ir::zero_extend(self.body.as_int(count)?, self.body.value(count).ty.scalar_bits()))
        });
        if let Some(count) = fixed_count.filter(|_| self.block == self.builder.function.entry()) {
            if size.saturating_mul(count) > MAX_BYTES {
                fail!(self.builder.function.loc, "this object is larger than the limit of {MAX_BYTES} bytes");
            }
            return Ok(local_object(&mut self.builder, size * count, align));
        }

        // The outgoing arguments stay at the bottom of the stack, so the new object goes just above them.
        let (size_type, pointer) = (self.builder.size_type(), self.builder.pointer_type());
        let count = match count {
            Some(count) => self.reg(count),
            None => self.builder.constant(size_type, 1),
        };
        let builder = &mut self.builder;
        if self.entry.past_outgoing.is_empty() {
            builder.function.frame.add(SlotKind::Dynamic, 0, Align::BYTE);
        }
        let outgoing = builder.constant(size_type, 0);
        let count = builder.resize(G_ZEXT, size_type, count);
        let bytes = builder.with_constant(G_MUL, count, size as i64);
        let bottom = builder.function.new_vreg(pointer);
        builder.emit(G_STACKSAVE, &[def(bottom)]);
        let bottom = builder.unary(G_PTRTOINT, size_type, bottom);
        let top = builder.binary(G_ADD, bottom, outgoing);
        let start = builder.binary(G_SUB, top, bytes);
        let start = builder.with_constant(G_AND, start, -(align.max(builder.stack_align()).bytes() as i64));
        let bottom = builder.binary(G_SUB, start, outgoing);
        self.entry.past_outgoing.extend([top, bottom].into_iter().filter_map(|reg| builder.function.def(reg)));
        let bottom = builder.unary(G_INTTOPTR, pointer, bottom);
        builder.emit(G_STACKRESTORE, &operands![bottom]);
        Ok(builder.unary(G_INTTOPTR, pointer, start))
    }

    /// Covers `bytes` bytes with accesses of at most `widest`. The last may overlap the one before it.
    fn cover(&self, bytes: u64, mut widest: Llt) -> Option<Accesses> {
        let flags = self.module.symbols[self.builder.function.symbol].attributes.flags;
        if flags.contains(FunctionFlags::NO_IMPLICIT_FLOAT) {
            widest = Llt::scalar(self.target.native_bits);
        }
        // A GPU merges four of these into one.
        if bytes > MAX_INLINE_STORES * u64::from(widest.bytes()) * if self.target.gpu().is_some() { 4 } else { 1 } {
            return None;
        }
        let (bytes, mut offset, mut accesses) = (bytes as u32, 0, Accesses::new());
        while offset < bytes {
            let size = (bytes - offset).next_power_of_two().min(widest.bytes()).min(1 << bytes.ilog2());
            accesses
                .push((if size == widest.bytes() { widest } else { Llt::scalar(8 * size) }, offset.min(bytes - size)));
            offset += size;
        }
        Some(accesses)
    }

    /// Copies a known number of bytes without a call, if they are few. The two places may overlap.
    pub fn copy_inline(&mut self, to: VReg, from: VReg, bytes: u64, align: Align) -> bool {
        let Some(accesses) = self.cover(bytes, self.target.widest_access) else { return false };
        let mem = |ty: Llt, offset: u32| Mem::new(ty.bytes(), align.at_offset(offset.into()));
        let load = |&(ty, offset): &(Llt, u32)| {
            let address = self.builder.offset(from, offset.into());
            self.builder.load(ty, address, mem(ty, offset))
        };
        let values: SmallVec<[VReg; 8]> = accesses.iter().map(load).collect();
        for ((ty, offset), value) in accesses.into_iter().zip(values) {
            let address = self.builder.offset(to, offset.into());
            self.builder.store(value, address, mem(ty, offset));
        }
        true
    }

    pub fn copy_memory(&mut self, to: VReg, from: VReg, bytes: u64, align: Align) {
        if !self.copy_inline(to, from, bytes, align) {
            let bytes = self.builder.constant(self.builder.size_type(), bytes as i64);
            if self.target.gpu().is_some() {
                return self.memory_loop(Intrinsic::MemoryCopy, [to, from, bytes], align);
            }
            call_library(&mut self.builder, self.target, "memcpy", &[(to, false), (from, false), (bytes, false)], None);
        }
    }

    /// Copies, moves or fills memory where there is no library to call.
    pub fn memory_loop(&mut self, intrinsic: Intrinsic, [to, source, bytes]: [VReg; 3], align: Align) {
        let (known, size_type) = (self.builder.as_constant(bytes), self.builder.size_type());
        let (step, after) = (if known.is_some_and(|bytes| bytes % 4 == 0) { 4 } else { 1 }, self.extra_block());
        let (ty, mem) = (Llt::scalar(8 * step), Mem::new(step, align.min(Align::of(step.into()))));
        let bytes = self.builder.resize(G_ZEXT, size_type, bytes);
        if known.is_none_or(|bytes| bytes == 0) {
            let (is_empty, start) = (self.builder.compare_with(Predicate::EQ, bytes, 0), self.extra_block());
            self.branch_on(is_empty, after, start, None);
            self.start_block(start);
        }
        let filler = (intrinsic == Intrinsic::MemorySet).then(|| {
            let byte = self.builder.resize(G_ZEXT, ty, source);
            self.builder.with_constant(G_MUL, byte, 0x0101_0101)
        });
        let goes_back = (intrinsic == Intrinsic::MemoryMove).then(|| {
            let [to, from] = [to, source].map(|pointer| self.cast_address(self.builder.pointer_type(), pointer));
            self.builder.compare(Predicate::UGT, to, from)
        });
        let zero = self.builder.constant(size_type, 0);
        self.repeat([zero], Probability::ratio(31, 32), |this, [done]| {
            let builder = &mut this.builder;
            let next = builder.with_constant(G_ADD, done, step.into());
            let offset = goes_back.map_or(done, |goes_back| {
                let from_end = builder.binary(G_SUB, bytes, next);
                builder.select(goes_back, from_end, done)
            });
            let at = |builder: &mut crate::Builder<'_>, pointer: VReg| {
                let offset = builder.resize(G_ZEXT, Llt::scalar(builder.bits(pointer)), offset);
                builder.binary(G_PTR_ADD, pointer, offset)
            };
            let value = filler.unwrap_or_else(|| {
                let address = at(builder, source);
                builder.load(ty, address, mem)
            });
            let address = at(builder, to);
            builder.store(value, address, mem);
            ([next], builder.compare(Predicate::EQ, next, bytes))
        });
        self.jump(after);
        self.start_block(after);
    }

    /// Fills a known number of bytes with a known byte without a call, if they are few.
    pub fn fill_inline(&mut self, to: VReg, byte: u8, bytes: u64, align: Align) -> bool {
        let (native, pattern) = (Llt::scalar(self.target.native_bits), i64::from_le_bytes([byte; 8]));
        let Some(accesses) = self.cover(bytes, if bytes > 32 { self.target.widest_access } else { native }) else {
            return false;
        };
        let mut vector = None;
        for (ty, offset) in accesses {
            let value = if ty.is_vector() {
                *vector.get_or_insert_with(|| self.builder.constant(ty, pattern))
            } else {
                self.builder.constant(ty, pattern)
            };
            let address = self.builder.offset(to, offset.into());
            self.builder.store(value, address, Mem::new(ty.bytes(), align.at_offset(offset.into())));
        }
        true
    }
}
