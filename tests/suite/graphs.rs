//! Dominators and loops on random graphs, against their definitions.

use fastrand::Rng;
use minillc::ir::graph::{Cfg, Dominators, Loops};
use minillc::ir::{Block, Id};

/// The blocks that can be reached from `from` without passing `avoided`.
fn reachable(succs: &[Vec<Block>], from: usize, avoided: Option<usize>) -> Vec<bool> {
    let (mut seen, mut stack) = (vec![false; succs.len()], vec![from]);
    while let Some(block) = stack.pop() {
        if Some(block) != avoided && !std::mem::replace(&mut seen[block], true) {
            stack.extend(succs[block].iter().map(|succ| succ.index()));
        }
    }
    seen
}

#[test]
fn dominators_and_loops_meet_their_definitions() {
    let (mut rng, mut cfg, mut dominators, mut loops) =
        (Rng::with_seed(1), Cfg::default(), Dominators::default(), Loops::default());
    for _ in 0..3000 {
        let count = rng.usize(2..16);
        let succs: Vec<Vec<_>> =
            (0..count).map(|_| (0..rng.u8(..4)).map(|_| Block::new(rng.usize(1..count))).collect()).collect();
        cfg.compute(count, Block::new(0), |block| &succs[block.index()], |&to| to);
        dominators.compute(&cfg);
        loops.compute(&cfg);
        assert_eq!(loops.order().len(), reachable(&succs, 0, None).iter().filter(|&&seen| seen).count());
        for &a in loops.order() {
            let without = reachable(&succs, 0, Some(a.index()));
            for &b in loops.order() {
                assert_eq!(dominators.dominates(a, b), !without[b.index()], "{succs:?}");
                assert!(!dominators.dominates(a, b) || loops.position(a) <= loops.position(b), "{succs:?}");
            }
        }
        for (id, data) in loops.all().entries() {
            for &block in loops.blocks(id) {
                assert!(reachable(&succs, block.index(), None)[data.header.index()], "{succs:?}");
                assert!(data.has_side_entry || dominators.dominates(data.header, block), "{succs:?}");
            }
        }
    }
}
