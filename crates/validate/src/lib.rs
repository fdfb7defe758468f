//! Proves that two versions of a machine function do the same, without a solver.
//!
//! Opcodes are uninterpreted: two results are equal if the same opcode made them of equal inputs. Only copies, spills
//! and the building of frames have a meaning. Neither kill flags nor live-in lists are looked at.
//!
//! 1. **Summarise.** Each version is cut into *segments* of straight code, and each segment is run on symbols. Every
//!    32-bit word of a register or a spill slot is a *place* that holds a value. What is left is a list of *events*
//!    (loads, stores, calls, branches, returns), and what the segment leaves in each place, both in terms of what the
//!    places held at its start.
//! 2. **Align.** The versions are walked side by side from their entries. They must meet the same events in the same
//!    order, but either may jump on its own, which allows for split edges and duplicated tails. Each stretch over
//!    which neither changes its segment is a *pair*.
//! 3. **Prove.** Two events that meet must have equal inputs. Each such *goal* is taken apart as far as its pair
//!    allows, and the rest is handed back to every pair that leads there. A goal that comes round a loop to where it has
//!    been holds by induction. One that ends in two different values is the fault.
//!
//! So only values that matter are looked at, and each over the stretch where it is live. For example:
//!
//! ```text
//!     before                     after
//! A:  %n = COPY $x0          A:  STR $x0, %stack.0
//! B:  %i = PHI %n, %j        B:  $x8 = LDR %stack.0
//!     %j = SUB %i, 1             $x8 = SUB $x8, 1
//!                                STR $x8, %stack.0
//!     CBNZ %j, B                 CBNZ $x8, B
//! ```
//!
//! The branches ask for `SUB(%i, 1) = SUB(%stack.0, 1)`, and so for `%i = %stack.0` at the start of B. From A that is
//! `$x0 = $x0`, which is true at the entry. From B it is the branches' own goal again, and nothing is left to show.
//! Without the second store it would be `SUB(%i, 1) = %stack.0` in B, and from A `SUB($x0, 1) = $x0`: the fault.

mod align;
mod execute;
mod explain;
mod frame;
mod lanes;
mod machine;
mod moves;
mod places;
mod prove;
mod shape;
mod summary;
mod value;

use minillc_ir::Loc;
use minillc_ir::isa::Isa;
use minillc_ir::mir::Properties;
use minillc_ir::mir::print::Printer;

use crate::explain::Mismatch;
use crate::frame::Layout;
use crate::summary::{Side, Summary};

/// A function, with the module that its symbols belong to. It must be well formed, but for its liveness.
pub type Version<'a> = Printer<'a>;

/// Why two versions were not shown to be the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub verdict: Verdict,
    /// Where the instruction at fault in the later version came from.
    pub loc: Option<Loc>,
    /// Names that instruction, what was expected there, and what arrives.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The versions use something that has no model here.
    Undecided,
    /// They differ on some path, for some meaning of the opcodes.
    Different,
}

/// Compares functions of one target, and keeps its buffers from one to the next.
pub struct Validator {
    machine: machine::Machine,
    before: Summary,
    after: Summary,
    product: align::Product,
    prover: prove::Prover,
}

impl Validator {
    pub fn new(isa: &'static Isa) -> Self {
        Self {
            machine: machine::Machine::new(isa),
            before: Summary::default(),
            after: Summary::default(),
            product: align::Product::new(isa),
            prover: prove::Prover::default(),
        }
    }

    /// Succeeds if `after` does all that `before` does, and nothing else. Where `before` leaves a value undefined,
    /// any will do.
    pub fn compare(&mut self, before: Version<'_>, after: Version<'_>) -> Result<(), Fault> {
        self.compare_across_pass(before, after)?;
        let versions = [before, after];
        if before.function.isa.exec.is_none() || shape::is_untouched(versions) {
            return Ok(());
        }
        let functions = versions.map(|it| it.function);
        let doubt = lanes::doubt(functions).map_or(Ok(()), |reason| Err(Mismatch::Unknown(None, reason)));
        let (summaries, exposed) = ([&self.before, &self.after], lanes::exposed(after.function, &self.machine.places));
        let result =
            doubt.and_then(|()| self.prover.run(versions, summaries, &self.product, &mut self.machine, Some(exposed)));
        result.map_err(|mismatch| Fault { verdict: Verdict::Undecided, ..self.fault(versions, mismatch) })
    }

    /// The same, but on a processor with lanes it trusts what a pipeline promises of its masks: that the path of each
    /// lane is a path of the graph, and that the lanes which entered a function are those which leave it.
    pub fn compare_across_pass(&mut self, before: Version<'_>, after: Version<'_>) -> Result<(), Fault> {
        let versions = [before, after];
        if shape::is_untouched(versions) {
            return Ok(());
        }
        self.machine.follows_masks =
            before.function.isa.exec.is_some() && versions.iter().all(|it| it.function.vregs().is_empty());
        let mut result = self.summarise(versions).and_then(|()| self.check(versions));
        // A branch whose two ways meet at once may have been dropped.
        if result.is_err() && self.before.skip_idle_branches() | self.after.skip_idle_branches() {
            result = self.check(versions).or(result);
        }
        result.map_err(|mismatch| self.fault(versions, mismatch))
    }

    fn fault(&self, versions: [Version<'_>; 2], mismatch: Mismatch) -> Fault {
        explain::Explainer { versions, summaries: [&self.before, &self.after], machine: &self.machine }.fault(mismatch)
    }

    fn summarise(&mut self, [before, after]: [Version<'_>; 2]) -> Result<(), Mismatch> {
        self.machine.terms.clear();
        self.before.clear();
        self.after.clear();
        let layout = match [before, after].map(|it| it.function.properties.contains(Properties::FRAME_LAID_OUT)) {
            [false, true] => Some(Layout::new(before, after.function)?),
            [true, false] => return Err(Mismatch::Unknown(None, "only the earlier version has its frame laid out")),
            _ => None,
        };
        let layout = layout.as_ref();
        let summarised = self
            .after
            .build(&mut self.machine, after.function, Side::After, layout)
            .and_then(|()| self.before.build(&mut self.machine, before.function, Side::Before, layout));
        summarised.inspect_err(|_| [&mut self.before, &mut self.after].into_iter().for_each(Summary::clear))
    }

    fn check(&mut self, versions: [Version<'_>; 2]) -> Result<(), Mismatch> {
        let summaries = [&self.before, &self.after];
        self.product.align(versions, summaries, &self.machine.terms)?;
        self.prover.run(versions, summaries, &self.product, &mut self.machine, None)
    }
}
