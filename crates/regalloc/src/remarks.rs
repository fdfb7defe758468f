//! Saying which values did not keep a register, and where that costs most.

use minillc_ir::mir::{Flow, Function};
use minillc_ir::remark::Remarks;
use minillc_ir::{Id, remark};

use crate::model::{Home, Model, Occurrence};
use crate::spill::Spills;

/// Runs between assignment and rewriting. A web goes by the name that it has at its hottest instruction.
pub fn explain(model: &Model, function: &Function, flow: &Flow, spills: &Spills, remarks: &mut Remarks) {
    let frequency = |occurrence: &Occurrence| flow.frequency[model.block_at(occurrence.position)];
    let hottest = |web| model.occurrences_of(web).max_by(|a, b| frequency(a).total_cmp(&frequency(b)));
    for &web in model.defined.iter().filter(|&&web| model.parents[web] == web) {
        let value = &model.values[web];
        let is_spilled = value.needed && value.home == Home::Spilled && value.remat.is_none();
        let Some(at) = is_spilled.then(|| hottest(web)).flatten() else { continue };
        let (name, class) = (at.value.index(), function.isa.class(value.class).name);
        let why = match model.segments(web).iter().any(|&segment| !model.calls_within(segment).is_empty()) {
            true => format!("it lives across a call, and no callee-saved {class} register is free or worth saving"),
            false => format!("every {class} register holds a busier value"),
        };
        if flow.loops.innermost(model.block_at(at.position)).is_some() {
            let times = frequency(&at);
            remark!(remarks, Missed, at.inst, "%{name} is spilled in a loop, {times:.1} times for each call: {why}");
        } else {
            remark!(remarks, Done, at.inst, "%{name} is spilled: {why}");
        }
    }
    let saved = spills.saved_around_calls.iter().filter(|it| model.values[it.web].home != Home::Spilled);
    for at in saved.filter(|it| model.values[it.web].remat.is_none()).filter_map(|it| hottest(it.web)) {
        remark!(remarks, Done, at.inst, "%{} stays in a register, and is saved around calls", at.value.index());
    }
}
