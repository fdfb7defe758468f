//! The value of one YAML entry, as a tree whose scalars stay text.

use std::ops::Range;

use saphyr_parser::{Event, Parser};

use crate::{Error, Loc, Result, fail};

const MAX_DEPTH: usize = 16;

pub struct Node {
    pub loc: Loc,
    value: Value,
}

enum Value {
    Scalar(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

impl Node {
    /// The value of the `key: value` in `range`.
    pub(crate) fn of_entry(text: &[u8], range: Range<usize>) -> Result<Self> {
        let start = Loc(range.start as u32);
        let source = std::str::from_utf8(&text[range]).map_err(|_| Error::new(start, "this entry is not UTF-8"))?;
        let place = |index: usize| Loc(start.0 + index.min(source.len()) as u32);
        let mut open = vec![Self { loc: start, value: Value::List(Vec::new()) }];
        for event in Parser::new_from_str(source) {
            let (event, span) = event.map_err(|error| Error::new(place(error.marker().index()), error.info()))?;
            let loc = place(span.start.index());
            let finished = match event {
                Event::Scalar(scalar, ..) => Some(Self { loc, value: Value::Scalar(scalar.into_owned()) }),
                Event::SequenceEnd | Event::MappingEnd => open.pop(),
                Event::Alias(_) => fail!(loc, "MIR has no YAML aliases"),
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() > MAX_DEPTH => {
                    fail!(loc, "this nests deeper than the limit of {MAX_DEPTH}")
                }
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    open.push(Self {
                        loc,
                        value: if let Event::MappingStart(..) = event {
                            Value::Map(Vec::new())
                        } else {
                            Value::List(Vec::new())
                        },
                    });
                    None
                }
                _ => None,
            };
            if let (Some(node), Some(Value::List(members) | Value::Map(members))) =
                (finished, open.last_mut().map(|parent| &mut parent.value))
            {
                members.push(node);
            }
        }
        let last_member = |node: Self| {
            if let Value::List(mut members) | Value::Map(mut members) = node.value { members.pop() } else { None }
        };
        open.pop().and_then(last_member).and_then(last_member).ok_or_else(|| Error::new(start, "expected `key: value`"))
    }

    pub fn text(&self) -> Result<&str> {
        let Value::Scalar(text) = &self.value else { fail!(self.loc, "expected a single value") };
        Ok(text)
    }

    pub fn parse<T: std::str::FromStr>(&self, what: &str) -> Result<T> {
        self.text()?.parse().map_err(|_| Error::new(self.loc, format_args!("expected {what}")))
    }

    pub fn flag(&self) -> Result<bool> {
        self.parse("`true` or `false`")
    }

    pub fn is_empty(&self) -> bool {
        matches!(&self.value, Value::Scalar(text) if matches!(&**text, "" | "~"))
    }

    pub fn list(&self) -> Result<&[Self]> {
        match &self.value {
            Value::List(items) => Ok(items),
            _ if self.is_empty() => Ok(&[]),
            _ => fail!(self.loc, "expected a list"),
        }
    }

    pub fn pairs(&self) -> Result<Vec<(&str, &Self)>> {
        match &self.value {
            Value::Map(members) => members.chunks_exact(2).map(|pair| Ok((pair[0].text()?, &pair[1]))).collect(),
            _ if self.is_empty() => Ok(Vec::new()),
            _ => fail!(self.loc, "expected keys and values"),
        }
    }

    pub fn get(&self, key: &str) -> Result<&Self> {
        let found = self.pairs()?.into_iter().find(|pair| pair.0 == key);
        found.map(|pair| pair.1).ok_or_else(|| Error::new(self.loc, format_args!("the key `{key}` is missing")))
    }

    /// The node on one line, as YAML.
    pub(crate) fn to_flow(&self) -> String {
        let joined = |items: Vec<String>| items.join(", ");
        match &self.value {
            Value::Scalar(text) => crate::text::to_string(crate::mir::print::Scalar(text.as_bytes())),
            Value::List(items) => format!("[ {} ]", joined(items.iter().map(Self::to_flow).collect())),
            Value::Map(members) => format!(
                "{{ {} }}",
                joined(
                    members
                        .chunks_exact(2)
                        .map(|pair| format!("{}: {}", pair[0].to_flow(), pair[1].to_flow()))
                        .collect()
                )
            ),
        }
    }
}
