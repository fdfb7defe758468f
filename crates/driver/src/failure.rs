//! The ways in which a compilation fails, and how they are shown.

use std::fmt;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use minillc_validate::Verdict;

/// How many bytes of a long line are shown on each side of an error.
const CONTEXT: usize = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The input is bad, or uses something that is not supported.
    Input(Diagnostic),
    /// The options cannot be followed.
    Usage(String),
    /// A fault in the compiler, or in a pass that was added to it.
    Internal { function: Option<String>, stage: String, message: String },
    /// The validator could not show that a pass kept a function's meaning.
    Invalid { function: String, pass: String, verdict: Verdict, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// Both count from 1. The column counts characters.
    pub line: usize,
    pub column: usize,
    /// The line, cut short if it is long, and the byte of that at which the error is.
    excerpt: (String, usize),
}

impl Diagnostic {
    pub(crate) fn new(text: &[u8], error: &minillc_ir::Error) -> Self {
        let (before, after) = text.split_at(error.loc().offset().min(text.len()));
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        let before = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let before = before.strip_prefix(crate::compile::BYTE_ORDER_MARK).unwrap_or(before);
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let shown =
            |bytes: &[u8]| String::from_utf8_lossy(bytes).replace(|it: char| it.is_control() && it != '\t', "\u{fffd}");
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        let head =
            format!("{}{}", dots(before.len() > CONTEXT), shown(&before[before.len().saturating_sub(CONTEXT)..]));
        let excerpt = format!("{head}{}{}", shown(&after[..after.len().min(CONTEXT)]), dots(after.len() > CONTEXT));
        let column = 1 + String::from_utf8_lossy(before).chars().count();
        Self { message: error.to_string(), line, column, excerpt: (excerpt, head.len()) }
    }

    /// The message with its place in `path`, and the source line under it.
    pub fn render(&self, path: &str, colour: bool) -> String {
        let (source, at) = (&*self.excerpt.0, self.excerpt.1);
        let length = source[at..].find([' ', ',', '\t', '(']).unwrap_or(source.len() - at);
        let snippet =
            Snippet::source(source).line_start(self.line).annotation(AnnotationKind::Primary.span(at..at + length));
        let report = [Level::ERROR.primary_title(&self.message).element(snippet)];
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        format!("{path}:{}:{}: {}", self.line, self.column, renderer.render(&report))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(Diagnostic { message, line, column, .. }) => write!(f, "{line}:{column}: {message}"),
            Self::Usage(message) => f.write_str(message),
            Self::Internal { function: Some(function), stage, message } => {
                write!(f, "internal error in `{stage}`, on the function `{function}`: {message}")
            }
            Self::Internal { function: None, stage, message } => write!(f, "internal error in `{stage}`: {message}"),
            Self::Invalid { function, pass, verdict: Verdict::Different, message } => {
                write!(f, "`{pass}` changed the meaning of the function `{function}`: {message}")
            }
            Self::Invalid { function, pass, verdict: Verdict::Undecided, message } => {
                write!(f, "cannot tell whether `{pass}` kept the meaning of the function `{function}`: {message}")
            }
        }
    }
}

impl std::error::Error for Failure {}

/// Runs `work`, and turns a panic into its message.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        text.unwrap_or("a panic").to_owned()
    })
}

/// The error for a name that is none of the `known` ones, with the nearest of them if one is near.
pub(crate) fn unknown_name<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Failure {
    let nearest = known.into_iter().map(|known| (strsim::jaro(name, known), known)).max_by(|a, b| a.0.total_cmp(&b.0));
    let suggestion =
        nearest.filter(|nearest| nearest.0 > 0.7).map(|nearest| format!("; did you mean `{}`?", nearest.1));
    Failure::Usage(format!("there is no {what} `{name}`{}", suggestion.unwrap_or_default()))
}
