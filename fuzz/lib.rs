//! What both fuzzers do with an input.

use minillc::{Failure, FileType, Language, OptLevel, Options};

/// Any input may be refused, but none may cause an internal error. Its length chooses the options.
pub fn check(text: &[u8], language: Language) {
    let options = Options {
        language,
        level: [OptLevel::O3, OptLevel::O0, OptLevel::O2][text.len() % 3],
        file_type: [FileType::Object, FileType::Assembly][text.len() % 2],
        ..Options::default()
    };
    if let Err(failure @ Failure::Internal { .. }) = minillc::compile(text, &options) {
        panic!("{failure}");
    }
}
