//! `si-load-store-opt`: merges generic loads or stores of neighbouring words into one of two or four.
//!
//! A merged load stands where the first of its parts did, and a merged store where the last did.

use minillc_ir::isa::Traits;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{At, Function, Inst, Llt, Mem, Operand, VReg, def};
use minillc_ir::pass::{Context, Pass};
use minillc_ir::{Result, operands};

use super::space;

/// How many groups are open at once, and how many accesses one has.
const MAX_GROUPS: usize = 8;
const MAX_ACCESSES: usize = 64;

#[derive(Clone, Copy)]
struct Access {
    inst: Inst,
    offset: i64,
    bytes: i64,
}

/// Accesses of one kind through one base, in order, which nothing between them depends on.
struct Group {
    base: VReg,
    is_store: bool,
    mem: Mem,
    accesses: Vec<Access>,
}

#[derive(Default)]
pub struct Merging {
    groups: Vec<Group>,
}

impl Pass for Merging {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let mut merged = 0;
        for index in 0..function.layout.len() {
            let mut walk = function.walk(function.layout[index]);
            while let Some(inst) = walk.next(function) {
                if function.is(inst, Traits::LOAD | Traits::STORE | Traits::CALL | Traits::EFFECTS)
                    && !function.is_dead(inst)
                {
                    merged += self.visit(function, inst);
                }
            }
            merged += self.groups.drain(..).map(|group| group.merge(function)).sum::<u64>();
        }
        context.stats.add("accesses merged", merged);
        Ok(())
    }
}

impl Merging {
    fn visit(&mut self, function: &mut Function, inst: Inst) -> u64 {
        let (mem, is_store, is_plain) =
            (function[inst].mem, function.is(inst, Traits::STORE), function[inst].mem.is_plain());
        let is_words = is_plain
            && matches!(function[inst].opcode, G_LOAD | G_STORE)
            && mem.align.bytes() >= 4
            && function[function.operands(inst)[0].vreg()].ty.bytes() == u32::from(mem.bytes);
        let place = is_words.then(|| base_and_offset(function, function.operands(inst)[1].vreg()));
        let access = place.map(|(_, offset)| Access { inst, offset, bytes: mem.bytes.into() });
        let is_own = |group: &Group| {
            Some(group.base) == place.map(|it| it.0) && group.is_store == is_store && group.mem.flags == mem.flags
        };
        let is_crowded = self.groups.len() == MAX_GROUPS;
        let ends = |group: &mut Group| {
            let spaces = [group.mem.space(), mem.space()];
            let may_alias =
                (spaces[0] == spaces[1] || spaces.contains(&space::FLAT)) && !spaces.contains(&space::CONSTANT);
            let is_apart = |own: Access| {
                group
                    .accesses
                    .iter()
                    .all(|it| it.offset + it.bytes <= own.offset || own.offset + own.bytes <= it.offset)
            };
            let conflicts =
                (is_store || group.is_store) && may_alias && !(is_own(group) && access.is_some_and(is_apart));
            !is_plain || conflicts || is_crowded || group.accesses.len() == MAX_ACCESSES
        };
        let ended: Vec<_> = self.groups.extract_if(.., ends).collect();
        if let Some(((base, _), access)) = place.zip(access) {
            match self.groups.iter_mut().find(|group| is_own(group)) {
                Some(group) => group.accesses.push(access),
                None => self.groups.push(Group { base, is_store, mem, accesses: vec![access] }),
            }
        }
        ended.into_iter().map(|group| group.merge(function)).sum()
    }
}

fn base_and_offset(function: &Function, mut base: VReg) -> (VReg, i64) {
    let (defined_by, mut offset) = (|reg, opcode| function.def_by(reg, opcode), 0);
    for _ in 0..4 {
        let Some(&[_, inner, step]) = defined_by(base, G_PTR_ADD).map(|sum| function.operands(sum)) else { break };
        let Some(step) =
            defined_by(step.vreg(), G_CONSTANT).and_then(|it| i32::try_from(function.operands(it)[1].imm()).ok())
        else {
            break;
        };
        (base, offset) = (inner.vreg(), offset + i64::from(step));
    }
    (base, offset)
}

impl Group {
    /// Returns how many accesses were merged away.
    fn merge(self, function: &mut Function) -> u64 {
        let mut sorted: Vec<_> = self.accesses.iter().copied().enumerate().collect();
        sorted.sort_by_key(|(_, access)| access.offset);
        let (mut rest, mut count) = (&sorted[..], 0);
        while let [(_, first), ..] = rest {
            let align = function[first.inst].mem.align.bytes() as i64;
            let adjacent =
                1 + rest.windows(2).take(3).take_while(|it| it[0].1.offset + it[0].1.bytes == it[1].1.offset).count();
            let bytes = |length: usize| rest[..length].iter().map(|it| it.1.bytes).sum::<i64>();
            let fits = |&length: &usize| {
                matches!(bytes(length), 8 | 16) && (self.mem.space() != space::LOCAL || align >= bytes(length))
            };
            let run = rest.split_off(..(2..=adjacent).rfind(fits).unwrap_or(1)).unwrap_or_default();
            if run.len() > 1 {
                self.replace(function, run);
                count += run.len() as u64 - 1;
            }
        }
        count
    }

    /// Each access of the run comes with its place in the block's order.
    fn replace(&self, function: &mut Function, run: &[(usize, Access)]) {
        let order = run.iter().map(|it| it.0);
        let place = self.accesses[if self.is_store { order.max() } else { order.min() }.unwrap_or(0)].inst;
        let (at, first, bytes) = (At::Before(place), run[0].1, run.iter().map(|it| it.1.bytes as u32).sum());
        function.loc = function[place].loc;
        let (mut address, whole) = (self.base, function.new_vreg(Llt::scalar(8 * bytes)));
        if first.offset != 0 {
            let (offset, ty) = (function.new_vreg(Llt::scalar(function[address].ty.bits())), function[address].ty);
            address = function.new_vreg(ty);
            function.insert(at, G_CONSTANT, &operands![def(offset), first.offset]);
            function.insert(at, G_PTR_ADD, &operands![def(address), self.base, offset]);
        }
        let (mut words, mut pairs) = (Vec::new(), Vec::new());
        for (_, access) in run {
            let value = function.operands(access.inst)[0].vreg();
            if access.bytes == 4 {
                words.push(value);
            } else {
                let halves = [0, 1].map(|_| function.new_vreg(Llt::S32));
                words.extend(halves);
                pairs.push((value, halves));
            }
        }
        let regroup = |function: &mut Function, whole: VReg, parts: &[VReg], joins: bool| {
            let parts = parts.iter().map(|&part| if joins { Operand::from(part) } else { def(part) });
            let operands: Vec<_> = if joins {
                [def(whole)].into_iter().chain(parts).collect()
            } else {
                parts.chain([whole.into()]).collect()
            };
            function.insert(at, if joins { G_MERGE_VALUES } else { G_UNMERGE_VALUES }, &operands);
        };
        let access = if self.is_store {
            pairs.iter().for_each(|(value, halves)| regroup(function, *value, halves, false));
            regroup(function, whole, &words, true);
            function.insert(at, G_STORE, &operands![whole, address])
        } else {
            let load = function.insert(at, G_LOAD, &operands![def(whole), address]);
            regroup(function, whole, &words, false);
            pairs.iter().for_each(|(value, halves)| regroup(function, *value, halves, true));
            load
        };
        function[access].mem = function[first.inst].mem.part(0, bytes);
        run.iter().for_each(|(_, access)| function.remove(access.inst));
    }
}
