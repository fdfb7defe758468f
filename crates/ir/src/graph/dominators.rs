//! The dominator tree, by the Semi-NCA algorithm (Georgiadis, Tarjan and Werneck).

use super::Cfg;
use crate::{Block, IdVec};

#[derive(Clone, Copy, Default)]
struct Node {
    idom: Option<Block>,
    /// The subtree occupies `first..first + size` in a preorder of the dominator tree. Unreachable blocks have size 0.
    first: u32,
    size: u32,
}

/// Working state for one block. All fields are depth-first numbers.
#[derive(Clone, Copy)]
struct Work {
    ancestor: u32,
    /// The least semidominator on the path up to `ancestor`.
    least: u32,
    semi: u32,
    idom: u32,
    size: u32,
    next_child: u32,
}

#[derive(Default)]
pub struct Dominators {
    nodes: IdVec<Block, Node>,
    work: Vec<Work>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn compute(&mut self, cfg: &Cfg) {
        let count = cfg.preorder.len();
        self.work.clear();
        self.work.extend(cfg.preorder.iter().zip(0..).map(|(&block, number)| {
            let parent = cfg.nodes[block].parent;
            Work { ancestor: parent, least: number, semi: parent, idom: parent, size: 1, next_child: 1 }
        }));
        for number in (1..count).rev() {
            let mut semi = self.work[number].semi;
            if let preds @ [_, _, ..] = cfg.preds(cfg.preorder[number]) {
                for &pred in preds {
                    semi = semi.min(self.least_semi(cfg.nodes[pred].number, number as u32));
                }
            }
            (self.work[number].semi, self.work[number].least) = (semi, semi);
        }
        for number in 1..count {
            let Work { semi, mut idom, .. } = self.work[number];
            while idom > semi {
                idom = self.work[idom as usize].idom;
            }
            self.work[number].idom = idom;
        }

        for number in (1..count).rev() {
            let Work { idom, size, .. } = self.work[number];
            self.work[idom as usize].size += size;
        }
        self.nodes.reset(cfg.block_count(), Node::default());
        self.nodes[cfg.preorder[0]].size = count as u32;
        for number in 1..count {
            let Work { idom, size, .. } = self.work[number];
            let first = self.work[idom as usize].next_child;
            self.work[idom as usize].next_child += size;
            self.work[number].next_child = first + 1;
            self.nodes[cfg.preorder[number]] = Node { idom: Some(cfg.preorder[idom as usize]), first, size };
        }
    }

    /// The least semidominator among `node` and its ancestors numbered above `current`, compressing the path.
    #[inline]
    fn least_semi(&mut self, node: u32, current: u32) -> u32 {
        if node <= current {
            return node;
        }
        let mut top = node;
        while self.work[top as usize].ancestor > current {
            self.path.push(top);
            top = self.work[top as usize].ancestor;
        }
        let Work { ancestor, mut least, .. } = self.work[top as usize];
        while let Some(below) = self.path.pop() {
            let work = &mut self.work[below as usize];
            least = least.min(work.least);
            (work.ancestor, work.least) = (ancestor, least);
        }
        least
    }

    #[inline]
    pub(crate) fn idom(&self, block: Block) -> Option<Block> {
        self.nodes[block].idom
    }

    /// Whether every path to the reachable `block` passes through `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let node = &self.nodes[dominator];
        self.nodes[block].first.wrapping_sub(node.first) < node.size
    }

    /// The nearest block that dominates both. It climbs from `a`, so fold a set into that argument.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.idom(a).expect("the entry dominates every reachable block");
        }
        a
    }
}
