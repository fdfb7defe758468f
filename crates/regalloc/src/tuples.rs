//! Tuples of registers. Building one and taking one apart are parallel moves, which vanish if the parts already lie
//! where the whole does. So a tuple and its parts form a *cluster*, whose members get their registers together.

use minillc_ir::IdVec;
use minillc_ir::isa::{Isa, SubReg};
use minillc_ir::mir::generic::{COPY, KILL, REG_SEQUENCE};
use minillc_ir::mir::{Flow, Function, Inst, Operand, VReg};

use crate::model::Model;
use crate::occupancy::Occupancy;

const MAX_MEMBERS: usize = 24;
const MAX_CELLS: usize = 4;

/// `part` is a copy of the cells of `whole` from `offset` on, or the reverse.
#[derive(Clone, Copy)]
pub struct Link {
    pub whole: VReg,
    pub part: VReg,
    pub offset: i32,
    /// The part is made from the whole.
    pub is_split: bool,
}

/// Reads each part of a built tuple from what it was built of, and drops the tuples that this leaves unused.
/// Then joins each run of copies out of one tuple into a `KILL`, with all its results before all its sources.
pub fn simplify(function: &mut Function, flow: &Flow) {
    for &block in flow.loops.order() {
        let mut walk = function.walk(block);
        while let Some(inst) = walk.next(function) {
            for index in 0..function.operands(inst).len() {
                if let Some(source) = built_from(function, function.operands(inst)[index]) {
                    function.set_operand(inst, index, source);
                }
            }
        }
    }
    for &block in flow.loops.order().iter().rev() {
        let (mut walk, mut later) = (function.walk_back(block), None::<Inst>);
        while let Some(inst) = walk.prev(function) {
            if function.is_dead(inst) {
                function.remove(inst);
                continue;
            }
            let (COPY, &[result, source]) = (function[inst].opcode, function.operands(inst)) else {
                later = None;
                continue;
            };
            let is_split = result.as_vreg().is_some() && source.as_reg().is_some_and(|it| it.sub.is_some());
            let same_whole =
                |&later: &Inst| function.operands(later).last().and_then(Operand::as_vreg) == source.as_vreg();
            let run = later.filter(|_| is_split).filter(same_whole);
            let others = run.map_or(Vec::new(), |run| function.operands(run).to_vec());
            let (results, sources) = others.split_at(others.len() / 2);
            if is_split {
                run.into_iter().for_each(|run| function.remove(run));
                function.replace(inst, KILL, &[&[result], results, &[source], sources].concat());
            }
            later = is_split.then_some(inst);
        }
    }
}

fn built_from(function: &Function, operand: Operand) -> Option<Operand> {
    let (sub, mut whole) = (operand.as_reg()?.sub?, operand.as_vreg()?);
    let plain_source = |inst: Inst| function.operands(inst)[1].as_reg().filter(|it| it.sub.is_none())?.reg.virt();
    while let Some(source) = function.def_by(whole, COPY).and_then(plain_source) {
        whole = source;
    }
    let built = function.def_by(whole, REG_SEQUENCE)?;
    let source = function.operands(built)[1..].chunks_exact(2).find(|pair| pair[1] == sub.into())?[0];
    (function.is_scalar(&source) == function.is_scalar(&operand)).then_some(source)
}

/// The moves that an instruction stands for: each the index of a result, the part of it, and the index of a source.
pub fn moves(function: &Function, inst: Inst) -> impl Iterator<Item = (usize, Option<SubReg>, usize)> {
    let (operands, builds) = (function.operands(inst), function[inst].opcode == REG_SEQUENCE);
    (0..operands.len() / 2).map(move |index| match builds {
        true => (0, Some(SubReg::new(operands[2 * index + 2].imm() as u8)), 2 * index + 1),
        false => (index, None, operands.len() / 2 + index),
    })
}

pub fn links(function: &Function, inst: Inst) -> impl Iterator<Item = Link> {
    let offset = |sub: Option<SubReg>| sub.map_or(0, |sub| i32::from(function.isa.sub_regs[sub.index()].offset));
    moves(function, inst).filter_map(move |(to, part, from)| {
        let (to, from) = (function.operands(inst)[to], function.operands(inst)[from]);
        (function.is_scalar(&to) == function.is_scalar(&from)).then_some(())?;
        match (part, from.as_reg()?.sub) {
            (None, sub) => {
                Some(Link { whole: from.as_vreg()?, part: to.as_vreg()?, offset: offset(sub), is_split: true })
            }
            (_, None) => {
                Some(Link { whole: to.as_vreg()?, part: from.as_vreg()?, offset: offset(part), is_split: false })
            }
            _ => None,
        }
    })
}

/// A web, and the cell of its cluster at which it starts.
pub type Member = (VReg, i32);

#[derive(Default)]
pub struct Clusters {
    members: Vec<Vec<Member>>,
    of_web: IdVec<VReg, Option<u32>>,
    /// For each cell of a value, the cell that it is a copy of. Copies of one cell can share a register.
    origins: IdVec<VReg, [(VReg, u8); MAX_CELLS]>,
    painted: Occupancy,
}

impl Clusters {
    /// The cluster that a web is in, if any.
    #[inline]
    pub fn of(&self, web: VReg) -> &[Member] {
        self.of_web.get(web).copied().flatten().map_or(&[], |index| &self.members[index as usize])
    }

    pub fn form(&mut self, model: &mut Model, isa: &Isa) {
        self.members.clear();
        self.of_web.clear();
        if model.links.is_empty() {
            return;
        }
        self.of_web.reset(model.values.len(), None);
        self.origins = model.values.ids().map(|value| std::array::from_fn(|cell| (value, cell as u8))).collect();
        self.painted.reset(1, 2 * model.points.len());
        let mut links = std::mem::take(&mut model.links);
        for (link, _) in &mut links {
            (link.whole, link.part) = (model.root(link.whole), model.root(link.part));
            // A web that a phi or a tie has joined holds different values at different times.
            if [link.whole, link.part].iter().all(|&web| model.values[web].next_member.is_none()) {
                for cell in 0..cells(model, isa, link.part) as usize {
                    let ends = [(link.whole, cell + link.offset as usize), (link.part, cell)];
                    let [from, to] = if link.is_split { ends } else { [ends[1], ends[0]] };
                    self.origins[to.0][to.1] = self.origins[from.0][from.1];
                }
            }
        }
        links.sort_by_key(|(_, weight)| !weight.to_bits());
        links.iter().for_each(|&(link, _)| self.join(model, isa, link));
        model.links = links;
    }

    fn join(&mut self, model: &Model, isa: &Isa, Link { whole, part, offset, .. }: Link) {
        let placed = |web: VReg, at: i32| -> Vec<Member> {
            let own = self.of(web).iter().find(|member| member.0 == web).map_or(0, |member| member.1);
            let others = self.of(web).iter().filter(|member| member.0 != web);
            [(web, at)].into_iter().chain(others.map(|&(other, cell)| (other, cell - own + at))).collect()
        };
        let (first, second) = (placed(whole, 0), placed(part, offset));
        let (all, width) = ([&first[..], &second[..]].concat(), |member: &Member| cells(model, isa, member.0));
        let (start, end) = all.iter().fold((0, 0), |(start, end), it| (it.1.min(start), (it.1 + width(it)).max(end)));
        // A cluster takes no more registers than its widest member, and each member must be able to start where it lies.
        let lowest = all.iter().find(|&member| width(member) == end - start).map(|widest| model.values[widest.0].class);
        let can_start = |&(web, cell): &Member| {
            let first = lowest.and_then(|class| isa.class(class).order.first());
            first
                .and_then(|&first| isa.part(first, (cell - start) as u16, isa.class(model.values[web].class).bits))
                .is_some()
        };
        let is_new = first.iter().all(|member| member.0 != part) && all.len() <= MAX_MEMBERS;
        if !is_new || !all.iter().all(can_start) {
            return;
        }
        if first.iter().all(|a| second.iter().all(|b| self.can_share(model, isa, *a, *b))) {
            all.iter().for_each(|member| self.of_web[member.0] = Some(self.members.len() as u32));
            self.members.push(all.into_iter().map(|(web, cell)| (web, cell - start)).collect());
        }
    }

    fn can_share(&mut self, model: &Model, isa: &Isa, a: Member, b: Member) -> bool {
        let mut common = a.1.max(b.1)..(a.1 + cells(model, isa, a.0)).min(b.1 + cells(model, isa, b.0));
        if common.all(|cell| self.origins[a.0][(cell - a.1) as usize] == self.origins[b.0][(cell - b.1) as usize]) {
            return true;
        }
        self.painted.take(0..1, model.segments(a.0));
        let is_apart = self.painted.is_free(0..1, model.segments(b.0));
        self.painted.release(0..1, model.segments(a.0));
        is_apart
    }
}

fn cells(model: &Model, isa: &Isa, web: VReg) -> i32 {
    i32::from(isa.class(model.values[web].class).bits / 32)
}
