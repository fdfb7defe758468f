//! What a pass says, in plain words, of what it did and of what it could not do.

#[doc(hidden)]
pub use tracing::debug as log;

use crate::Block;
use crate::mir::Inst;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Missed,
}

/// What a remark is about. An instruction is shown as the pass found it, so it may be one that the pass deletes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Inst(Inst),
    Block(Block),
}

impl From<Inst> for Subject {
    fn from(inst: Inst) -> Self {
        Self::Inst(inst)
    }
}

impl From<Block> for Subject {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub outcome: Outcome,
    pub subject: Subject,
    pub text: String,
}

/// The remarks of one pass on one function. [`remark!`](crate::remark!) adds one.
#[derive(Default)]
pub struct Remarks {
    /// Whether anyone will read them. A pass may ask before it does work only to explain itself.
    pub are_wanted: bool,
    pub list: Vec<Remark>,
}

/// Makes a remark, as in `remark!(context.remarks, Missed, inst, "it needs {count} registers")`, and logs it for
/// `RUST_LOG`. The text is built only if someone will read it.
#[macro_export]
macro_rules! remark {
    ($remarks:expr, $outcome:ident, $subject:expr, $($text:tt)+) => {{
        $crate::remark::log!($($text)+);
        if $remarks.are_wanted {
            let (outcome, subject) = ($crate::remark::Outcome::$outcome, $subject.into());
            $remarks.list.push($crate::remark::Remark { outcome, subject, text: format!($($text)+) });
        }
    }};
}
