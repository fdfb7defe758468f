//! Which values may differ between lanes, and which need vector registers all the same.
//!
//! A value is *divergent* if it comes from a work-item's own registers or memory, from a divergent value, from a phi
//! where parked lanes join, or from a loop that lanes leave in different rounds. A uniform one is still *vector* if
//! only the vector unit can compute it, or if it comes from a vector value.

use bitflags::bitflags;
use minillc_ir::isa::{OperandKind, Traits};
use minillc_ir::llvm::Convention;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Function, Inst, Mem, MemFlags, Operand, VReg};
use minillc_ir::{Block, IdVec};

use super::instructions::is_vector_arithmetic;
use super::processor::has;
use super::space;
use super::stations::Stations;

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Nature: u8 {
        const VECTOR = 1;
        const DIVERGENT = 2 | 1;
        /// It is a comparison, or logic on comparisons.
        const BOOLEAN = 4;
    }
}

#[derive(Default)]
pub struct Uniformity {
    pub stations: Stations,
    pub natures: IdVec<VReg, Nature>,
}

/// Each register that an instruction reads: the operand's index, and the block in which it is read.
pub fn inputs(function: &Function, inst: Inst) -> impl Iterator<Item = (usize, VReg, Block)> {
    let (operands, is_phi) = (function.operands(inst), function[inst].opcode == G_PHI);
    operands.iter().enumerate().filter_map(move |(index, operand)| {
        let reg = operand.as_reg().filter(|operand| !operand.is_def())?.reg.virt()?;
        Some((index, reg, if is_phi { operands[index + 1].as_block()? } else { function[inst].block() }))
    })
}

/// The condition of a block's branch.
pub fn condition(function: &Function, block: Block) -> Option<VReg> {
    let branch = function.insts_rev(block).take(2).find(|&inst| function[inst].opcode == G_BRCOND)?;
    function.operands(branch)[0].as_vreg()
}

impl Uniformity {
    pub fn compute(&mut self, function: &Function, order: &[Block], convention: Convention) {
        self.stations.lay_out(function, order);
        self.natures.reset(function.vregs().len(), Nature::empty());
        let (mut again, natures) = (true, &mut self.natures);
        while again {
            let mut has_changed = false;
            again = self.stations.sweep(|stations, block| {
                for inst in function.insts(block) {
                    let nature = nature(function, stations, natures, inst, convention);
                    let results = function.operands(inst).iter().filter(|it| it.is_def());
                    for result in results.filter_map(Operand::as_vreg) {
                        has_changed |= std::mem::replace(&mut natures[result], nature) != nature;
                    }
                }
                condition(function, block)
                    .is_some_and(|reg| seen(function, stations, natures, reg, block).contains(Nature::DIVERGENT))
            });
            // Only a loop brings a change back to blocks that have been passed.
            again |= has_changed && self.stations.stops.len() > order.len() + 1;
        }
    }

    pub fn is_out_of_step(&self, function: &Function, reg: VReg, user: Block) -> bool {
        function.def(reg).is_some_and(|def| self.stations.are_out_of_step(function[def].block(), user))
    }
}

/// The nature of a value as a block sees it.
fn seen(function: &Function, stations: &Stations, natures: &IdVec<VReg, Nature>, reg: VReg, user: Block) -> Nature {
    let is_out_of_step = function.def(reg).is_some_and(|def| stations.are_out_of_step(function[def].block(), user));
    if is_out_of_step { Nature::DIVERGENT } else { natures[reg] }
}

fn nature(
    function: &Function,
    stations: &Stations,
    natures: &IdVec<VReg, Nature>,
    inst: Inst,
    convention: Convention,
) -> Nature {
    let (data, row, operands) = (&function[inst], function.row(inst), function.operands(inst));
    let (mut any, mut is_logic) = (Nature::empty(), matches!(data.opcode, G_AND | G_OR | G_XOR));
    for (_, reg, user) in inputs(function, inst) {
        let own = seen(function, stations, natures, reg, user);
        let is_bit = || {
            function.def(reg).is_some_and(|def| {
                function[def].opcode == G_CONSTANT && matches!(function.operands(def)[1].imm(), 0 | 1)
            })
        };
        is_logic = is_logic && (own.contains(Nature::BOOLEAN) || is_bit());
        any |= own;
    }
    let vector_if = |holds: bool| if holds { Nature::VECTOR } else { Nature::empty() };
    let own = match data.opcode {
        _ if is_logic => return any,
        COPY if operands[1].as_phys().is_some() && !function.is_scalar(&operands[1]) => Nature::DIVERGENT,
        G_PHI if stations.joins_lanes(data.block()) => Nature::DIVERGENT,
        _ if row.is(Traits::STORE) => Nature::DIVERGENT,
        // One address of private memory is another place in each lane, and a flat one may be private.
        _ if row.is(Traits::LOAD) && matches!(data.mem.space(), space::FLAT | space::PRIVATE) => Nature::DIVERGENT,
        _ if row.is(Traits::LOAD) => vector_if(!suits_scalar_load(data.mem, convention)),
        G_ICMP => {
            let is_wide = function[operands[2].vreg()].ty.bits() > 32;
            Nature::BOOLEAN | vector_if(is_wide && !operands[1].predicate().is_equality())
        }
        G_FCMP => Nature::BOOLEAN | Nature::VECTOR,
        G_UMULH | G_SMULH | G_UMUL_PAIR | G_SMUL_PAIR => vector_if(!function.features.has(has::GFX9)),
        G_FRAME_INDEX | G_FREEZE | G_BSWAP => Nature::VECTOR,
        G_FCONSTANT => Nature::empty(),
        _ => vector_if(is_vector_arithmetic(row) || row.operands.contains(&OperandKind::Float)),
    };
    (any - Nature::BOOLEAN) | own
}

/// Scalar loads go through a cache that stores do not update, and read only whole, aligned words.
fn suits_scalar_load(mem: Mem, convention: Convention) -> bool {
    let is_unwritten = convention == Convention::Kernel && mem.flags.contains(MemFlags::UNCLOBBERED);
    mem.is_plain()
        && mem.align.bytes() >= 4
        && (mem.space() == space::CONSTANT || mem.space() == space::GLOBAL && is_unwritten)
}
