//! The loop forest, and a block order in which every loop is contiguous.
//!
//! A loop is a header with those of its depth-first descendants that reach it again. That is the natural loop when
//! the graph is reducible. Otherwise a loop may have side entries, and its header need not dominate its body.

use super::{Cfg, find_root};
use crate::{Block, IdVec, id};

id! {
    /// Inner loops have smaller handles than the loops around them.
    pub struct Loop;
}

#[derive(Clone, Copy)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// The loop's blocks are `order[start..end]`, with the header first.
    pub start: u32,
    pub end: u32,
    /// It, or a loop within it, can be entered elsewhere than at its header.
    pub has_side_entry: bool,
}

#[derive(Clone, Copy)]
struct Place {
    innermost: Option<Loop>,
    position: u32,
}

#[derive(Default)]
pub struct Loops {
    loops: IdVec<Loop, LoopData>,
    places: IdVec<Block, Place>,
    order: Vec<Block>,
    outermost: IdVec<Loop, Loop>,
    sizes: IdVec<Loop, u32>,
    stack: Vec<Block>,
}

impl Loops {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.loops.clear();
        self.outermost.clear();
        self.sizes.clear();
        self.places.reset(cfg.block_count(), Place { innermost: None, position: u32::MAX });
        for &header in cfg.preorder.iter().rev() {
            for &pred in cfg.preds(header) {
                if cfg.is_ancestor(header, pred) {
                    self.stack.push(pred);
                }
            }
            if !self.stack.is_empty() {
                self.collect_body(cfg, header);
            }
        }
        self.place_blocks(cfg);
    }

    /// Walks back from the latches on the stack. An inner loop is absorbed whole and left through its header.
    fn collect_body(&mut self, cfg: &Cfg, header: Block) {
        let this = self.loops.push(LoopData { header, parent: None, start: 0, end: 0, has_side_entry: false });
        self.outermost.push(this);
        self.places[header].innermost = Some(this);
        let mut size = 1;
        while let Some(mut block) = self.stack.pop() {
            if let Some(inner) = self.places[block].innermost {
                let inner = find_root(&mut self.outermost, inner);
                if inner == this {
                    continue;
                }
                (self.outermost[inner], self.loops[inner].parent) = (this, Some(this));
                self.loops[this].has_side_entry |= self.loops[inner].has_side_entry;
                size += self.sizes[inner];
                block = self.loops[inner].header;
            } else {
                self.places[block].innermost = Some(this);
                size += 1;
            }
            for &pred in cfg.preds(block) {
                if cfg.is_ancestor(header, pred) {
                    self.stack.push(pred)
                } else {
                    self.loops[this].has_side_entry = true
                }
            }
        }
        self.sizes.push(size);
    }

    /// Reverse postorder, except that a header reserves room for its whole loop.
    fn place_blocks(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.extend_from_slice(cfg.reverse_postorder());
        let mut outside = 0;
        for &block in cfg.reverse_postorder() {
            let innermost = self.places[block].innermost;
            let headed = innermost.filter(|&inner| self.loops[inner].header == block);
            let (within, size) = headed.map_or((innermost, 1), |inner| (self.loops[inner].parent, self.sizes[inner]));
            let cursor = within.map_or(&mut outside, |within| &mut self.loops[within].end);
            let position = *cursor;
            *cursor += size;
            if let Some(inner) = headed {
                (self.loops[inner].start, self.loops[inner].end) = (position, position + 1);
            }
            self.places[block].position = position;
            self.order[position as usize] = block;
        }
    }

    /// The reachable blocks. Each comes after its dominators, and each loop is contiguous.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The index of a reachable block in [`Self::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.places[block].position as usize
    }

    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.places[block].innermost
    }

    /// The loops that a block is in, innermost first.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.innermost(block), |&inner| self.loops[inner].parent)
    }

    /// The loop whose header `block` is.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost(block).filter(|&inner| self.loops[inner].header == block)
    }

    #[inline]
    pub fn contains(&self, within: Loop, block: Block) -> bool {
        (self.loops[within].start..self.loops[within].end).contains(&self.places[block].position)
    }

    #[inline]
    pub fn all(&self) -> &IdVec<Loop, LoopData> {
        &self.loops
    }

    pub fn blocks(&self, of: Loop) -> &[Block] {
        &self.order[self.loops[of].start as usize..self.loops[of].end as usize]
    }
}
