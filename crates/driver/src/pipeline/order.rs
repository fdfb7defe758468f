//! The orders of passes that cannot work.
//!
//! Most follow from what each pass needs and gives. The table has the rest, which no property of a function shows.

use minillc_ir::mir::Properties;
use petgraph::algo::astar;
use petgraph::graphmap::DiGraphMap;

use super::Step;
use super::passes::describe;

const LANES: &str = "until then the graph does not show which blocks a wave runs";

/// The first pass must not come after the second, for the reason given. The relation is transitive.
const ORDER: [(&str, &str, &str); 19] = [
    ("si-lower-control-flow", "machine-cp", LANES),
    ("si-lower-control-flow", "postra-machine-sink", LANES),
    ("si-lower-control-flow", "block-placement", LANES),
    ("machine-cp", "si-late-branch-lowering", "without the branch around a block, its writes seem to reach every lane"),
    ("postra-machine-sink", "si-late-branch-lowering", "it relies on the branches around blocks for what is live"),
    ("block-placement", "si-late-branch-lowering", "a shader's return has to be its last instruction"),
    ("si-late-branch-lowering", "si-insert-waitcnts", "waits follow the paths that remain"),
    ("si-insert-waitcnts", "post-RA-hazard-rec", "a wait may end a hazard"),
    ("shrink-wrap", "prologepilog", "the prologue goes where shrink-wrapping has chosen"),
    ("prologepilog", "aarch64-branch-targets", "a landing pad must be the first instruction of a function"),
    ("block-placement", "aarch64-branch-targets", "a duplicated block would repeat its landing pad"),
    ("branch-folder", "aarch64-branch-targets", "a landing pad must stay at the start of its block"),
    ("branch-folder", "thumb2-reduce-size", "it might cut an IT block, or move a literal out of reach"),
    ("machine-cp", "thumb2-it", "it might delete an instruction that an IT block counts"),
    (
        "block-placement",
        "thumb2-reduce-size",
        "a 16-bit instruction may set flags that only its place shows to be dead",
    ),
    ("thumb2-reduce-size", "thumb2-it", "it merges instructions that an IT block would have counted"),
    ("arm-ldst-opt", "thumb2-reduce-size", "it knows only the 32-bit loads and stores"),
    ("thumb2-it", "arm-cp-islands", "a literal is placed by its distance"),
    ("arm-cp-islands", "branch-relaxation", "literals move branches away from their targets"),
];

const FINISHED: Properties =
    Properties::FRAME_LAID_OUT.union(Properties::NO_PSEUDOS).union(Properties::BRANCHES_IN_RANGE);

/// `before` is what holds at the start, if that is known. Unless the output is MIR, the steps must finish the code.
/// Returns what they assume at the start.
pub(super) fn check(
    steps: &[Step],
    exists: impl Fn(&str) -> bool,
    before: Option<Properties>,
    gives_mir: bool,
) -> Result<Properties, String> {
    let graph =
        DiGraphMap::<&str, &str>::from_edges(ORDER.into_iter().filter(|order| exists(order.0) && exists(order.1)));
    let constrained: Vec<_> =
        steps.iter().map(|step| step.info.name).filter(|name| graph.contains_node(name)).collect();
    for (index, &later) in constrained.iter().enumerate() {
        for &earlier in constrained[..index].iter().filter(|&&earlier| earlier != later) {
            if let Some((_, path)) = astar(&graph, later, |name| name == earlier, |_| 1, |_| 0) {
                let reasons: Vec<_> = path.windows(2).map(|pair| graph[(pair[0], pair[1])]).collect();
                return Err(format!("`{later}` must come before `{earlier}`, because {}", reasons.join(", and ")));
            }
        }
    }

    // Where the start is unknown, assume the best: whatever no step gives, and none is too late for.
    let given = steps.iter().fold(Properties::empty(), |all, step| all | step.info.gives);
    let needed = steps.iter().fold(Properties::empty(), |all, step| all | step.info.needs);
    let assumed = before.unwrap_or((needed | if gives_mir { Properties::empty() } else { FINISHED }) - given);
    let mut properties = assumed;
    for step in steps {
        if let Some(reason) = step.info.obstacle(properties) {
            return Err(reason);
        }
        properties = step.info.apply(properties);
    }
    match describe(if gives_mir {
        Properties::TRANSLATED - properties
    } else {
        (FINISHED | Properties::NO_VREGS) - properties
    }) {
        Some((phrase, giver)) if before.is_some() || !gives_mir && giver != "regalloc" => Err(format!(
            "there can be no output until {phrase}, so `{giver}` must run, after any pass that undoes that"
        )),
        _ => Ok(assumed),
    }
}
