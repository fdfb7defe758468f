//! Vectors, of which an instruction reads and writes only the lanes that a mask has active.
//!
//! While the mask stays as it is, a vector is one value like any other. A change of the mask is an event that ends its
//! segment, and a goal about a vector gets back past it only if both versions have that in the same register: a copy
//! says nothing of the lanes that have just woken.
//!
//! Those lanes hold what was written under earlier masks. If the path of each lane is a path of the graph, the proof
//! finds that on the path around the later writes. Without that promise, the register must agree at every change.

use minillc_ir::mir::generic::UNKNOWN;
use minillc_ir::mir::{Function, Inst, InstFlags, Operand, Properties};

use crate::places::{Places, Words};

fn insts(function: &Function) -> impl Iterator<Item = Inst> {
    function.all_insts()
}

#[inline]
pub fn changes_mask(function: &Function, inst: Inst) -> bool {
    function.isa.exec.is_some_and(|exec| {
        let results = function.operands(inst).iter().filter(|it| it.is_def());
        let mut written = results.filter_map(Operand::as_phys).chain(function.row(inst).writes.iter().copied());
        written.any(|reg| function.isa.overlap(reg, exec.mask))
    })
}

pub fn ever_changes_mask(function: &Function) -> bool {
    function.isa.exec.is_some() && insts(function).any(|inst| changes_mask(function, inst))
}

/// Why a proof about these versions holds only for a lane on its own, if it does.
pub fn doubt(functions: [&Function; 2]) -> Option<&'static str> {
    let [own, other] = functions.map(|it| it.properties.contains(Properties::FRAME_LAID_OUT));
    match functions.into_iter().any(ever_changes_mask) {
        _ if functions.into_iter().any(Function::diverges) => {
            Some("a branch is divergent, so the lanes on one side may change the scalars of those on the other")
        }
        true if functions.iter().any(|it| !it.vregs().is_empty()) => {
            Some("the mask changes, and the inactive lanes of virtual registers have no model")
        }
        true if own != other => Some("the mask changes, so a register may be reloaded in lanes that did not store it"),
        _ => None,
    }
}

/// The vectors whose inactive lanes may be looked at, by an instruction that we do not know.
pub fn exposed(function: &Function, places: &Places) -> Words {
    let unknown = insts(function).filter(|&inst| function.isa.exec.is_some() && function[inst].opcode == UNKNOWN);
    let named = unknown.flat_map(|inst| function.operands(inst)).filter_map(Operand::as_phys);
    let mut words = Words::default();
    named.flat_map(|reg| places.physical(reg).places()).for_each(|place| words.insert(place));
    Words(words.0 & places.vectors.0)
}

/// An instruction of a prologue or an epilogue that may run in other lanes than those that entered the function.
/// They are active until the mask first changes, and again at a return.
pub fn misplaced_save(function: &Function) -> Option<Inst> {
    let find = |insts: &mut dyn Iterator<Item = Inst>, is_outermost: bool, flag: InstFlags| {
        let mut inner = insts.skip_while(|&inst| is_outermost && !changes_mask(function, inst));
        inner.find(|&inst| function[inst].flags.contains(flag))
    };
    function.layout.iter().filter(|_| function.isa.exec.is_some()).find_map(|&block| {
        find(&mut function.insts(block), block == function.entry(), InstFlags::FRAME_SETUP)
            .or_else(|| find(&mut function.insts_rev(block), function.returns(block), InstFlags::FRAME_DESTROY))
    })
}
