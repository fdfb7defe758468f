//! Lines, comments and `for` blocks.
//!
//! ```text
//! for R N in W 32, X 64
//!   ADD<R>rr ... GPR<N> ...
//! end
//! ```

use super::{RuleError, Source};

#[derive(Clone)]
pub struct Line {
    /// `file:line`.
    pub place: String,
    pub text: String,
}

impl Line {
    pub fn error(&self, message: impl std::fmt::Display) -> RuleError {
        RuleError(format!("{}: {message}\n    {}", self.place, self.text))
    }
}

/// The entries of some files, with each `for` block written out.
pub fn lines(sources: &[Source<'_>]) -> Result<Vec<Line>, RuleError> {
    let mut expanded = Vec::new();
    for source in sources {
        let mut open: Vec<(Line, usize)> = Vec::new();
        let mut numbered = source.text.lines().map(str::trim).enumerate();
        while let Some((index, text)) = numbered.next() {
            let mut line = Line { place: format!("{}:{}", source.path, index + 1), text: text.to_owned() };
            if text.starts_with("for ") {
                while (line.text.ends_with(',') || line.text.ends_with(" in"))
                    && let Some((_, more)) = numbered.next()
                {
                    line.text = format!("{} {more}", line.text);
                }
                open.push((line, expanded.len()));
            } else if text == "end" {
                let (header, start) = open.pop().ok_or_else(|| line.error("this `end` has no `for`"))?;
                let body = expanded.split_off(start);
                repeat(&header, &body, &mut expanded)?;
            } else if !text.is_empty() && !text.starts_with("//") {
                expanded.push(line);
            }
        }
        if let Some((header, _)) = open.pop() {
            return Err(header.error("this `for` has no `end`"));
        }
    }
    Ok(expanded)
}

fn repeat(header: &Line, body: &[Line], out: &mut Vec<Line>) -> Result<(), RuleError> {
    let (names, rounds) =
        header.text["for ".len()..].split_once(" in ").ok_or_else(|| header.error("expected `in`"))?;
    let names: Vec<_> = names.split_whitespace().collect();
    for round in rounds.split(", ") {
        let values: Vec<_> = round.split_whitespace().map(|value| if value == "''" { "" } else { value }).collect();
        if values.len() != names.len() {
            return Err(header.error(format_args!("`{}` does not give {} values", round.trim(), names.len())));
        }
        out.extend(body.iter().map(|line| {
            let text = names
                .iter()
                .zip(&values)
                .fold(line.text.clone(), |text, (name, value)| text.replace(&format!("<{name}>"), value));
            Line { text, place: line.place.clone() }
        }));
    }
    Ok(())
}

/// Splits at each `separator` that is outside all brackets.
pub fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        depth == 0 && character == separator
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

/// Whether a Rust expression uses the variable `name`.
pub fn mentions(expression: &str, name: &str) -> bool {
    let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    expression.match_indices(name).any(|(start, _)| {
        let (before, after) = (&expression[..start], &expression[start + name.len()..]);
        let is_member = before.ends_with('$') || (before.ends_with('.') && !before.ends_with(".."));
        !before.ends_with(in_word) && !is_member && !after.starts_with(in_word) && !after.starts_with('(')
    })
}

/// A Rust expression in which each `$name` is a physical register.
pub fn with_registers(expression: &str) -> String {
    let mut parts = expression.split('$');
    parts
        .next()
        .map(str::to_owned)
        .into_iter()
        .chain(parts.map(|part| {
            let (name, rest) =
                part.split_at(part.find(|it: char| !it.is_ascii_alphanumeric() && it != '_').unwrap_or(part.len()));
            format!("reg::{}{rest}", name.to_uppercase())
        }))
        .collect()
}
