//! Errors that input can cause.

use std::fmt;

/// A byte offset into the input text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Loc(pub u32);

impl Loc {
    pub fn offset(self) -> usize {
        self.0 as usize
    }
}

/// Bad or unsupported input, and its place. It is boxed to keep the `Result`s of the hot paths small.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(Loc, String)>);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    pub fn new(loc: Loc, message: impl fmt::Display) -> Self {
        Self(Box::new((loc, message.to_string())))
    }

    /// Valid input that minillc cannot compile.
    #[cold]
    pub fn unsupported(loc: Loc, what: impl fmt::Display) -> Self {
        Self::new(loc, format_args!("unsupported: {what}"))
    }

    pub fn loc(&self) -> Loc {
        self.0.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] at a place, with a formatted message.
#[macro_export]
macro_rules! fail {
    ($loc:expr, $($message:tt)*) => {
        return Err($crate::Error::new($loc, format_args!($($message)*)))
    };
}

/// Returns an [`Error::unsupported`] at a place.
#[macro_export]
macro_rules! refuse {
    ($loc:expr, $($what:tt)*) => {
        return Err($crate::Error::unsupported($loc, format_args!($($what)*)))
    };
}
