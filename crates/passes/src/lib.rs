//! Machine passes that know no target. What they need of one comes from its `Isa` and its [`FrameLowering`].
//!
//! | Pass | What it does |
//! |---|---|
//! | [`Hoisting`] | Moves constants and addresses out of loops, and shares them. |
//! | [`Peephole`] | Reuses the flags, and steps a variable after its last use. |
//! | [`CopyPropagation`] | Forwards copies to their uses, and deletes those left dead. |
//! | [`CopySinking`] | Sinks a copy into the one successor that needs it. |
//! | [`ShrinkWrapping`] | Chooses the paths on which the frame is built. |
//! | [`FrameInsertion`] | Lays out the frame, and writes the prologue and the epilogues. |
//! | [`PseudoExpansion`] | Replaces copies and pseudo-instructions with real ones. |
//! | [`TailMerging`] | Merges the equal tails of blocks. |
//! | [`BlockPlacement`] | Orders the blocks, and duplicates short tails. |
//! | [`AccessMerging`] | Pairs loads and stores, and merges the steps of pointers into them. |
//! | [`BranchRelaxation`] | Brings every branch within its range. |

mod branches;
mod copy_propagation;
mod frame;
mod hoist;
mod merge_accesses;
mod merge_tails;
mod peephole;
mod placement;
mod pseudos;
mod relax;
mod shrink_wrap;
mod sink;
mod target;

pub use branches::straighten;
pub use copy_propagation::CopyPropagation;
pub use frame::FrameInsertion;
pub use hoist::Hoisting;
pub use merge_accesses::{Access, AccessMerging, Addressing, Step};
pub use merge_tails::TailMerging;
pub use peephole::Peephole;
pub use placement::{BlockPlacement, TailDuplication};
pub use pseudos::PseudoExpansion;
pub use relax::{BranchRelaxation, CodeLayout};
pub use shrink_wrap::ShrinkWrapping;
pub use sink::CopySinking;
pub use target::{FrameLowering, FramePlan, FrameShape};
