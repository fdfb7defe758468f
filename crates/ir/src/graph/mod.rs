//! Control-flow graphs, dominators and loops.
//!
//! All of it takes near-linear time, none of it recurses, and each structure is recomputed in place.

mod dominators;
mod loops;

pub use dominators::Dominators;
pub use loops::{Loop, LoopData, Loops};

use crate::{Block, Id, IdVec};

const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Node {
    /// The position in depth-first preorder.
    number: u32,
    /// One past the number of the last descendant in the depth-first tree.
    end: u32,
    /// The number of the parent in that tree.
    parent: u32,
    first_pred: u32,
    pred_count: u32,
}

/// The reachable part of a control-flow graph: its predecessor lists and a depth-first traversal.
#[derive(Default)]
pub struct Cfg {
    nodes: IdVec<Block, Node>,
    preds: Vec<Block>,
    preorder: Vec<Block>,
    reverse_postorder: Vec<Block>,
    stack: Vec<(Block, usize)>,
}

impl Cfg {
    /// `edges` gives a block's outgoing edges, and `target` the block that one leads to.
    pub fn compute<'a, E: 'a>(
        &mut self,
        blocks: usize,
        entry: Block,
        edges: impl Fn(Block) -> &'a [E],
        target: impl Fn(&E) -> Block,
    ) {
        self.nodes.reset(blocks, Node { number: UNREACHED, end: 0, parent: 0, first_pred: 0, pred_count: 0 });
        self.preorder.clear();
        self.reverse_postorder.clear();
        self.nodes[entry].number = 0;
        self.preorder.push(entry);
        // Successors are visited last to first, so that reverse postorder resembles the order of the source.
        let (mut block, mut out) = (entry, edges(entry));
        loop {
            if let Some((edge, rest)) = out.split_last() {
                out = rest;
                let (succ, parent) = (target(edge), self.nodes[block].number);
                let node = &mut self.nodes[succ];
                node.pred_count += 1;
                if node.number == UNREACHED {
                    (node.number, node.parent) = (self.preorder.len() as u32, parent);
                    self.preorder.push(succ);
                    self.stack.push((block, rest.len()));
                    (block, out) = (succ, edges(succ));
                }
            } else {
                self.nodes[block].end = self.preorder.len() as u32;
                self.reverse_postorder.push(block);
                let Some((parent, left)) = self.stack.pop() else { break };
                (block, out) = (parent, &edges(parent)[..left]);
            }
        }

        let mut total = 0;
        for node in self.nodes.iter_mut() {
            total += node.pred_count;
            node.first_pred = total;
        }
        self.preds.resize(total as usize, entry);
        for &block in &self.reverse_postorder {
            for edge in edges(block) {
                let node = &mut self.nodes[target(edge)];
                node.first_pred -= 1;
                self.preds[node.first_pred as usize] = block;
            }
        }
        self.reverse_postorder.reverse();
    }

    /// The reachable predecessors, in reverse postorder, once for each edge.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block];
        &self.preds[node.first_pred as usize..][..node.pred_count as usize]
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].number != UNREACHED
    }

    #[inline]
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether `ancestor` is `block`, or above it in the depth-first tree.
    #[inline]
    fn is_ancestor(&self, ancestor: Block, block: Block) -> bool {
        let node = &self.nodes[ancestor];
        (node.number..node.end).contains(&self.nodes[block].number)
    }

    fn block_count(&self) -> usize {
        self.nodes.len()
    }
}

/// The representative of `item` in a union-find forest whose roots are their own parents.
#[inline]
pub fn find_root<K: Id + PartialEq>(parents: &mut IdVec<K, K>, mut item: K) -> K {
    while parents[item] != item {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    item
}
