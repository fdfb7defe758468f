//! `regalloc`: one register allocator for every target. It takes SSA form and leaves only physical registers.
//!
//! 1. **Scan** numbers the instructions. A copy between virtual registers makes them one value. A run of copies to or
//!    from physical registers, and the phis on an edge, each become one *parallel move*.
//! 2. **Liveness** walks from each value's uses up to its definition, and gives the value a list of *segments*.
//! 3. **Coalescing** joins the two ends of a move into one *web* wherever they are never live together.
//! 4. **Assignment** gives registers to the webs that span blocks or calls, dearest first, and then to the rest in
//!    program order. A short range that finds none free evicts a less busy one. Whether a register is free is read from
//!    a bitmap of positions, 32 instructions to the word.
//! 5. **Spilling** takes the cheapest way out for a web that a call would clobber or that gets no register: a
//!    callee-saved register, saving it around each call, or a stack slot with short *pieces* in registers around its
//!    uses. A constant is recomputed instead of saved.
//! 6. **Rewriting** puts the registers in place, and orders each parallel move into copies, loads and stores.
//!
//! On a GPU, a tuple and its parts get their registers together (see `tuples`). Where lanes part ways, the blocks will
//! run in turn, so a register without lanes is kept from the first block that needs it to the last.
//!
//! For example, with `%n` coming in and going out in `x0`:
//!
//! ```text
//!     %n = COPY $x0                       web A = %n %i %j, hinted x0
//! loop:                                                                     loop:
//!     %i = PHI %n, %j                                                           sub  x0, x0, 1
//!     %j = SUB %i, 1                                                            tbz  x0, 3, next
//!     (rarely) call f                     A crosses only a cold call:           str  x0, [sp]
//!     branch to loop if %j != 0           it stays in x0, saved around it       bl   f
//!     $x0 = COPY %j                                                             ldr  x0, [sp]
//! ```

mod assign;
mod coalesce;
mod liveness;
mod model;
mod moves;
mod occupancy;
mod remarks;
mod rewrite;
mod scan;
mod spill;
mod tuples;

use minillc_ir::Result;
use minillc_ir::isa::Isa;
use minillc_ir::mir::{Function, Properties};
use minillc_ir::pass::{Context, Pass};

pub struct RegisterAllocator {
    model: model::Model,
    ranges: liveness::Ranges,
    coalescer: coalesce::Coalescer,
    assigner: assign::Assigner,
    rewriter: rewrite::Rewriter,
}

impl RegisterAllocator {
    /// With a `limit`, only that many registers of each class are handed out, which stresses spilling.
    pub fn new(isa: &'static Isa, limit: Option<usize>) -> Self {
        Self {
            model: model::Model::default(),
            ranges: liveness::Ranges::default(),
            coalescer: coalesce::Coalescer::default(),
            assigner: assign::Assigner::new(isa, limit),
            rewriter: rewrite::Rewriter::default(),
        }
    }
}

impl Pass for RegisterAllocator {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Result<()> {
        let reserves_pointer = function.frame.reserves_pointer(context.attributes(function).frame_pointer);
        let (flow, model) = (context.analyses.flow(function), &mut self.model);
        let convention = context.module.symbols[function.symbol].convention;
        model.saves_nothing = convention.is_entry() && !function.frame.has_calls;
        if function.isa.exec.is_some() {
            function.make_fallthroughs_explicit();
            tuples::simplify(function, flow);
        }
        scan::scan(model, function, flow, &self.assigner.allocatable);
        self.ranges.compute(model, flow);
        let diverges = function.diverges();
        if diverges {
            liveness::widen_scalars(model, function, flow);
        }
        // After a second return from `setjmp`, a slot must still hold the value that it held at the first.
        if !function.frame.returns_twice {
            self.coalescer.run(model, function.isa);
        }
        self.assigner.run(model, function, flow, reserves_pointer, context.stats)?;
        if context.remarks.are_wanted {
            remarks::explain(model, function, flow, &self.assigner.spills, context.remarks);
        }
        self.rewriter.run(model, function, flow, &self.assigner, context.stats);
        if diverges {
            self.rewriter.keep_order(function, flow);
        }
        function.forget_vregs();
        function.properties = (function.properties | Properties::NO_VREGS) - Properties::SSA;
        Ok(())
    }
}
