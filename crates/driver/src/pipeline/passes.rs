//! Every pass that a pipeline can name: what it is for, what it needs and gives, and its standard place.

use std::sync::Arc;

use minillc_ir::mir::Properties as P;
use minillc_ir::pass::{OptLevel, Pass};
use minillc_isel::{Combiner, InstructionSelector, Legalizer, SelectionOptions, Translator};
use minillc_passes::*;
use minillc_regalloc::RegisterAllocator;
use minillc_targets::{Stage, TARGETS, Target, TargetPass};

/// Looks up one of a pass's parameters.
type Parameters<'p> = &'p dyn Fn(&str) -> Option<u32>;
type Constructor = dyn Fn(&'static Target, Parameters<'_>) -> Box<dyn Pass> + Send + Sync;

#[derive(Clone)]
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    /// What must hold of a function before the pass, and what must not yet.
    pub needs: P,
    pub too_late: P,
    /// What holds after it, and what no longer does.
    pub gives: P,
    pub takes: P,
    /// Right code can be made without it, so it may be disabled or bisected away.
    pub optional: bool,
    /// It only moves values and blocks about, so `validate_each` can check it.
    pub validated: bool,
    /// The standard pipeline of a GPU has it too.
    pub(super) suits_gpu: bool,
    /// Each parameter's name and meaning.
    pub(super) parameters: &'static [(&'static str, &'static str)],
    pub(super) new: Arc<Constructor>,
}

/// How a message says that a property holds.
const PHRASES: [(P, &str); 9] = [
    (P::TRANSLATED, "the IR is translated"),
    (P::LEGALIZED, "operations are legal"),
    (P::BANKS_SELECTED, "register banks are chosen"),
    (P::SELECTED, "instructions are selected"),
    (P::NO_VREGS, "registers are allocated"),
    (P::SSA, "the code is in SSA form"),
    (P::FRAME_LAID_OUT, "the frame is laid out"),
    (P::NO_PSEUDOS, "pseudo-instructions are expanded"),
    (P::BRANCHES_IN_RANGE, "branches are within their range"),
];

/// The first of some properties, in words, and the pass that gives it.
pub(super) fn describe(properties: P) -> Option<(&'static str, &'static str)> {
    let &(property, phrase) = PHRASES.iter().find(|(property, _)| properties.contains(*property))?;
    Some((phrase, shared().into_iter().find(|info| info.gives.contains(property))?.name))
}

impl PassInfo {
    /// An optional pass that needs `needs`. `new` is called once for each thread and each place in the pipeline.
    pub fn new<T: Pass + 'static>(
        name: &'static str,
        summary: &'static str,
        needs: P,
        new: impl Fn() -> T + Send + Sync + 'static,
    ) -> Self {
        Self::of(name, summary, needs, move |_, _| new()).validated()
    }

    fn of<T: Pass + 'static>(
        name: &'static str,
        summary: &'static str,
        needs: P,
        new: impl Fn(&'static Target, Parameters<'_>) -> T + Send + Sync + 'static,
    ) -> Self {
        let new: Arc<Constructor> = Arc::new(move |target, parameters| Box::new(new(target, parameters)));
        Self {
            name,
            summary,
            needs,
            too_late: P::empty(),
            gives: P::empty(),
            takes: P::BRANCHES_IN_RANGE,
            optional: true,
            validated: false,
            suits_gpu: true,
            parameters: &[],
            new,
        }
    }

    /// Makes this the pass that brings a function to a new stage, which it can do only once.
    fn giving(self, gives: P) -> Self {
        Self { gives, too_late: gives, optional: false, ..self }
    }

    fn before(self, too_late: P) -> Self {
        Self { too_late, ..self }
    }

    fn validated(self) -> Self {
        Self { validated: true, ..self }
    }

    fn for_cpus(self) -> Self {
        Self { suits_gpu: false, ..self }
    }

    fn with(self, parameters: &'static [(&'static str, &'static str)]) -> Self {
        Self { parameters, ..self }
    }

    pub(super) fn apply(&self, properties: P) -> P {
        (properties - self.takes) | self.gives
    }

    /// Whether a function with these properties is past the stage at which the pass runs.
    pub(crate) fn is_behind(&self, properties: P) -> bool {
        properties.intersects(self.too_late) || (self.needs.contains(P::SSA) && properties.contains(P::NO_VREGS))
    }

    /// Why the pass cannot run on a function with these properties, if it cannot.
    #[inline]
    pub(crate) fn obstacle(&self, properties: P) -> Option<String> {
        if properties.contains(self.needs) && !properties.intersects(self.too_late) {
            return None;
        }
        let name = self.name;
        match (describe(self.needs - properties), describe(self.too_late & properties)) {
            (_, Some((phrase, giver))) => Some(format!("`{name}` cannot run once {phrase}, which `{giver}` has done")),
            (Some((phrase, _)), _) if self.needs.contains(P::SSA) && properties.contains(P::NO_VREGS) => {
                Some(format!("`{name}` runs only while {phrase}, which `regalloc` ends"))
            }
            (Some((phrase, giver)), _) => Some(format!("`{name}` cannot run until {phrase}, which `{giver}` does")),
            (None, None) => Some(format!("`{name}` cannot run at this stage")),
        }
    }
}

/// The passes of every target, in the order of the standard pipeline.
fn shared() -> Vec<PassInfo> {
    let allocator = |target: &'static Target, get: Parameters<'_>| {
        RegisterAllocator::new(target.isa, get("registers").map(|limit| limit.max(4) as usize))
    };
    let placement = |_: &'static Target, get: Parameters<'_>| {
        let size = get("tail-dup-size").unwrap_or(2) as usize;
        BlockPlacement::new(TailDuplication {
            size,
            indirect_size: get("indirect-size").map_or(if size == 0 { 0 } else { 20 }, |size| size as usize),
        })
    };
    vec![
        PassInfo::of("irtranslator", "Turns IR into generic machine instructions", P::empty(), |target, _| {
            Translator::new(target.lowering)
        })
        .giving(P::TRANSLATED | P::SSA)
        .before(P::TRANSLATED),
        PassInfo::of(
            "legalizer",
            "Rewrites operations into those that the target has",
            P::TRANSLATED | P::SSA,
            |target, _| Legalizer::new(target.lowering),
        )
        .giving(P::LEGALIZED)
        .before(P::BANKS_SELECTED),
        PassInfo::of(
            "combiner",
            "Merges loads and extensions, shares far addresses, and reuses tested values",
            P::LEGALIZED | P::SSA,
            |target, _| Combiner::new(target.lowering),
        )
        .before(P::BANKS_SELECTED),
        PassInfo::of(
            "regbankselect",
            "Chooses the kind of register for each value",
            P::LEGALIZED | P::SSA,
            |target, _| (target.lowering.bank_selector)(),
        )
        .giving(P::BANKS_SELECTED),
        PassInfo::of(
            "instruction-select",
            "Replaces generic instructions by the target's rules",
            P::BANKS_SELECTED | P::SSA,
            |target, get| {
                InstructionSelector::new(
                    target.lowering,
                    SelectionOptions {
                        ignores_copies: get("ignore-copies") != Some(0),
                        counts_rules: get("count-rules") == Some(1),
                    },
                )
            },
        )
        .giving(P::SELECTED)
        .with(&[
            ("ignore-copies", "0 to keep every rule from looking through copies between banks"),
            ("count-rules", "1 to count the uses of each rule, for -stats"),
        ]),
        PassInfo::of(
            "machinelicm",
            "Hoists constants and addresses out of loops, and shares them",
            P::SELECTED | P::SSA,
            |_, _| Hoisting::default(),
        ),
        PassInfo::of(
            "peephole-opt",
            "Reuses the flags of earlier instructions, and steps a variable after its last use",
            P::SELECTED | P::SSA,
            |_, _| Peephole,
        )
        .for_cpus(),
        PassInfo {
            takes: P::SSA,
            ..PassInfo::of("regalloc", "Allocates registers", P::SELECTED | P::SSA, allocator).giving(P::NO_VREGS)
        }
        .validated()
        .with(&[("registers", "use only this many of each class, at least 4, to stress spilling")]),
        PassInfo::of(
            "machine-cp",
            "Forwards copies to their uses, and deletes those left dead",
            P::NO_VREGS,
            |_, get| CopyPropagation::new(get("target-moves").is_some_and(|on| on != 0)),
        )
        .validated()
        .with(&[("target-moves", "1 to take the target's own moves for copies, as well as COPY")]),
        PassInfo::of(
            "postra-machine-sink",
            "Sinks a copy into the one successor that needs it",
            P::NO_VREGS,
            |_, _| CopySinking::default(),
        )
        .validated(),
        PassInfo::of("shrink-wrap", "Chooses the paths on which the frame is built", P::NO_VREGS, |_, _| {
            ShrinkWrapping::default()
        })
        .before(P::FRAME_LAID_OUT)
        .validated(),
        PassInfo::of(
            "prologepilog",
            "Lays out the frame, and writes the prologue and epilogues",
            P::NO_VREGS,
            |target, _| FrameInsertion::new(target.frames),
        )
        .giving(P::FRAME_LAID_OUT)
        .validated(),
        PassInfo::of("postrapseudos", "Expands copies and pseudo-instructions", P::NO_VREGS, |target, _| {
            PseudoExpansion::new(target.isa, target.frames)
        })
        .giving(P::NO_PSEUDOS)
        .before(P::empty()),
        PassInfo::of(
            "branch-folder",
            "Merges the equal tails of blocks that go on to the same place",
            P::FRAME_LAID_OUT,
            |_, _| TailMerging::default(),
        )
        .for_cpus()
        .validated(),
        PassInfo::of(
            "block-placement",
            "Orders blocks by frequency, and duplicates short tails",
            P::NO_VREGS,
            placement,
        )
        .validated()
        .with(&[
            ("tail-dup-size", "the most instructions in a duplicated block; 2, or 4 at -O3; 0 for no duplication"),
            ("indirect-size", "the same for a block that ends in a computed jump; 20"),
        ]),
        PassInfo::of(
            "branch-relaxation",
            "Brings every branch within its range, in its shortest form",
            P::FRAME_LAID_OUT | P::NO_PSEUDOS,
            |target, _| BranchRelaxation::new(target.isa),
        )
        .giving(P::BRANCHES_IN_RANGE)
        .before(P::empty()),
    ]
}

fn of_target(pass: &TargetPass) -> PassInfo {
    let (needs, too_late) = match pass.stage {
        Stage::Legalized => (P::LEGALIZED | P::SSA, P::BANKS_SELECTED),
        Stage::Allocated => (P::NO_VREGS, P::FRAME_LAID_OUT),
        Stage::Placed => (P::FRAME_LAID_OUT | P::NO_PSEUDOS, P::empty()),
    };
    let new = pass.new;
    PassInfo { optional: pass.optional, too_late, ..PassInfo::of(pass.name, pass.summary, needs, move |_, _| new()) }
}

/// The shared passes, with the target's own among them.
pub(super) fn all(target: &Target) -> impl Iterator<Item = PassInfo> {
    shared().into_iter().flat_map(|info| {
        let stage = match info.name {
            "combiner" => Some(Stage::Legalized),
            "regalloc" => Some(Stage::Allocated),
            "block-placement" => Some(Stage::Placed),
            _ => None,
        };
        [info].into_iter().chain(target.passes.iter().filter(move |pass| Some(pass.stage) == stage).map(of_target))
    })
}

/// The text of the standard pipeline.
pub(super) fn standard(target: &Target, level: OptLevel) -> String {
    let runs = |info: &PassInfo| {
        (level > OptLevel::O0 || !info.optional) && (info.suits_gpu || target.lowering.gpu().is_none())
    };
    let texts = all(target).filter(runs).map(|info| match info.name {
        "block-placement" if level == OptLevel::O3 => "block-placement,machine-cp<target-moves>",
        name => name,
    });
    texts.collect::<Vec<_>>().join(",")
}

/// A description of every pass and its parameters.
pub fn list_passes() -> String {
    let describe = |info: PassInfo| {
        let parameters = info.parameters.iter().map(|(name, meaning)| format!("{:24}   <{name}=N>: {meaning}\n", ""));
        format!("{:<24} {}{}\n", info.name, info.summary, if info.optional { " (optional)" } else { "" })
            + &parameters.collect::<String>()
    };
    shared()
        .into_iter()
        .chain(TARGETS.into_iter().flat_map(|target| target.passes).map(of_target))
        .map(describe)
        .collect()
}
