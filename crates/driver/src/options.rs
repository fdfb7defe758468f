//! What a compilation is asked to do.

use std::num::NonZeroUsize;

use crate::{OptLevel, PipelineOptions};

#[derive(Clone, Default)]
pub struct Options {
    /// Takes the place of the module's own target triple.
    pub triple: Option<String>,
    /// Takes the place of the triple's first part.
    pub arch: Option<String>,
    /// The processor of the functions that do not name one.
    pub cpu: Option<String>,
    /// Target features for every function, as in `+crc,-sve`.
    pub features: Option<String>,
    pub language: Language,
    pub level: OptLevel,
    /// By default, the module's `PIC Level` flag decides.
    pub relocation: Option<Relocation>,
    /// Ignored if the pipeline stops early: the output is then MIR.
    pub file_type: FileType,
    /// Gives each function, or each variable, a section of its own.
    pub function_sections: bool,
    pub data_sections: bool,
    /// By default, as many as there are processors. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    pub pipeline: PipelineOptions,
    /// Runs only this many optional passes, counted over all functions in order.
    pub bisect_limit: Option<u64>,
    /// Checks the machine code after each pass.
    pub verify_each: bool,
    /// Proves that each pass that the validator covers has kept the function's meaning.
    pub validate_each: bool,
    pub printing: Printing,
    pub remarks: RemarkPatterns,
    /// Fills in the times of the report.
    pub time_passes: bool,
    /// Does that too, and fills in [`Report::html`](crate::Report::html).
    pub html_report: bool,
}

impl Options {
    pub(crate) fn is_timed(&self) -> bool {
        self.time_passes || self.html_report
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Ir,
    Mir,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileType {
    #[default]
    Assembly,
    Object,
    /// Does all the work of an object, and gives no bytes.
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relocation {
    Static,
    Pic,
}

/// Which functions are written to the log as MIR, and when.
#[derive(Clone, Debug, Default)]
pub struct Printing {
    pub before: Selection,
    pub after: Selection,
    /// Shows what each pass changed, as a diff.
    pub changes: bool,
    /// The names of the functions. They also limit the remarks, and choose the code for the HTML report.
    pub functions: Option<Vec<String>>,
}

impl Printing {
    pub(crate) fn includes(&self, function: &str) -> bool {
        self.functions.as_ref().is_none_or(|names| names.iter().any(|name| name == function))
    }
}

/// Regular expressions for the names of the passes whose remarks go to the log.
#[derive(Clone, Debug, Default)]
pub struct RemarkPatterns {
    /// For what they did.
    pub done: Option<String>,
    /// For what they could not do.
    pub missed: Option<String>,
}

/// Some of the passes, by name.
#[derive(Clone, Debug, Default)]
pub enum Selection {
    #[default]
    None,
    All,
    Named(Vec<String>),
}

impl Selection {
    pub(crate) fn includes(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Named(names) => names.iter().any(|known| known == name),
        }
    }
}
