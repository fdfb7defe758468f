//! Turning a number that is put together from neighbouring loads into one load, with a byte swap if it is big-endian.

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, Llt, Mem, VReg, def};
use smallvec::SmallVec;

use super::base_and_offset;
use crate::Builder;
use crate::builder::constant_value;

/// How far before the result the first load may be.
const WINDOW: usize = 48;
const MAX_DEPTH: u32 = 12;

/// A load, and where in the result its bytes end up.
#[derive(Clone, Copy)]
struct Part {
    load: Inst,
    base: VReg,
    offset: i64,
    bytes: i64,
    place: i64,
}

type Parts = SmallVec<[Part; 8]>;

/// Lists the loads that `inst` combines, shifted left by `place` bytes. None may reach past byte `end`.
fn collect(function: &Function, inst: Inst, place: i64, end: i64, depth: u32, parts: &mut Parts) -> Option<()> {
    let reg = |index: usize| function.operands(inst)[index].vreg();
    let end = end.min(place + i64::from(function[reg(0)].ty.bytes()));
    let mut input = |index: usize, place: i64| {
        let inner = function.def(reg(index)).filter(|_| function.uses(reg(index)) == 1 && depth < MAX_DEPTH)?;
        matches!(function[inner].opcode, G_OR | G_SHL | G_ZEXT | G_ZEXTLOAD | G_LOAD).then_some(())?;
        collect(function, inner, place, end, depth + 1, parts)
    };
    match function[inst].opcode {
        G_OR => input(1, place).and_then(|()| input(2, place)),
        G_SHL => input(1, place + constant_value(function, reg(2)).filter(|bits| bits & !0x38 == 0)? / 8),
        G_ZEXT => input(1, place),
        _ => {
            let ((base, offset), mem) = (base_and_offset(function, reg(1)), function[inst].mem);
            let part = Part { load: inst, base, offset, bytes: mem.bytes.into(), place };
            (mem.is_plain() && place + part.bytes <= end).then(|| parts.push(part))
        }
    }
}

/// The last of the loads, if they all lie shortly before `root` with nothing between them that may change memory.
fn last_load(function: &Function, root: Inst, parts: &Parts) -> Option<Inst> {
    let is_part = |inst: &Inst| parts.iter().any(|part| part.load == *inst);
    let earlier = function.preceding(root).take(WINDOW);
    let from_last = earlier.skip_while(|inst| !is_part(inst));
    let is_quiet = |&inst: &Inst| function.is_pure(inst);
    let mut loads = from_last.take_while(is_quiet).filter(is_part);
    loads.next().filter(|_| 1 + loads.count() == parts.len())
}

pub(super) fn merge(builder: &mut Builder<'_>, root: Inst) -> Option<()> {
    let (function, mut parts) = (&*builder.function, Parts::new());
    let result = function.operands(root)[0].vreg();
    let ty = Some(function[result].ty).filter(|ty| !ty.is_vector() && function.uses(result) > 0)?;
    collect(function, root, 0, 8, 0, &mut parts)?;
    parts.sort_unstable_by_key(|part| part.offset);
    let (first, bytes) = (parts[0], parts.iter().map(|part| part.bytes).sum::<i64>());
    let runs = |place_after: fn(&Part) -> i64| {
        parts.windows(2).all(|pair| {
            (pair[1].base, pair[1].offset.wrapping_sub(pair[0].offset), pair[1].place)
                == (first.base, pair[0].bytes, place_after(&pair[0]))
        })
    };
    let is_swapped = parts.len() as i64 == bytes && runs(|part| part.place - 1);
    if bytes.count_ones() != 1 || !(is_swapped || runs(|part| part.place + part.bytes)) {
        return None;
    }
    builder.at = At::Before(last_load(function, root, &parts)?);
    let (address, mem) = (function.operands(first.load)[1].vreg(), function[first.load].mem);
    builder.function.loc = builder.function[root].loc;
    let own = if bytes == 8 { Llt::S64 } else { Llt::S32 };
    let mut value = builder.load(own, address, Mem { bytes: bytes as u16, ..mem });
    builder.at = At::Before(root);
    if is_swapped {
        value = builder.unary(G_BSWAP, own, value);
        value = builder.with_constant(G_LSHR, value, i64::from(own.bits()) - 8 * bytes);
    }
    let value = builder.resize(G_ZEXT, ty, value);
    let value = builder.with_constant(G_SHL, value, 8 * parts.iter().map(|part| part.place).min()?);
    // The last new instruction takes over the result, and the old ones go as far as they are now unused.
    let last = builder.function.def(value)?;
    let mut unused = SmallVec::<[Inst; 16]>::from_slice(&[root]);
    while let Some(inst) = unused.pop() {
        builder.function.remove(inst);
        let function = &*builder.function;
        if !function.is(inst, Traits::LOAD) {
            let inputs = function.operands(inst)[1..].iter().filter_map(|input| function.def(input.vreg()));
            unused.extend(inputs.filter(|&input| function[input].opcode != G_CONSTANT));
        }
    }
    builder.function.set_operand(last, 0, def(result));
    Some(())
}
