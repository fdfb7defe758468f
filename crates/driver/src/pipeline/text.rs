//! A pipeline as text: `regalloc,machine-cp<target-moves>,block-placement<tail-dup-size=4>`.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::{PassInfo, Pipeline, Step};
use crate::Failure;
use crate::failure::unknown_name;

/// A pass by name, and perhaps one of its instances, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    pub name: String,
    pub number: Option<usize>,
}

impl Instance {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), number: None }
    }
}

/// Reads `name`, `name#2` as reports write it, or llc's `name,1`, which counts from 0.
impl FromStr for Instance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some(at) = text.find([',', '#']) else { return Ok(Self::named(text)) };
        let number = text[at + 1..]
            .parse::<u16>()
            .ok()
            .map(|number| usize::from(number) + usize::from(text[at..].starts_with(',')));
        match number {
            Some(number @ 1..) => Ok(Self { name: text[..at].trim_end().to_owned(), number: Some(number) }),
            _ => Err(format!("`{}` is not the number of an instance", &text[at + 1..])),
        }
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.number.map_or(Ok(()), |number| write!(f, " #{number}"))
    }
}

pub(super) fn parse<'k>(
    text: &str,
    named: impl Fn(&str) -> Result<&'k Arc<PassInfo>, Failure>,
) -> Result<Vec<Step>, Failure> {
    let steps = text.split(',').map(str::trim).filter(|&step| !step.is_empty() && step != "none").map(|step| {
        let (name, parameters) = match step.split_once('<') {
            Some((name, rest)) => (
                name,
                rest.strip_suffix('>').ok_or_else(|| {
                    Failure::Usage(format!("`{step}` lacks its `>`; parameters are separated by `;`"))
                })?,
            ),
            None => (step, ""),
        };
        let info = named(name.trim())?;
        let parameters =
            parameters.split(';').map(str::trim).filter(|parameter| !parameter.is_empty()).map(|parameter| {
                let (key, value) = parameter.split_once('=').unwrap_or((parameter, "1"));
                let keys = || info.parameters.iter().map(|parameter| parameter.0);
                let key = keys()
                    .find(|&known| known == key)
                    .ok_or_else(|| unknown_name(&format!("parameter of `{name}` called"), key, keys()))?;
                Ok((key, value.parse().map_err(|_| Failure::Usage(format!("`{key}` takes a number, not `{value}`")))?))
            });
        Ok(Step { info: info.clone(), parameters: parameters.collect::<Result<_, _>>()?, label: String::new() })
    });
    steps.collect()
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps.iter().map(|step| {
            let parameters: Vec<_> = step.parameters.iter().map(|(key, value)| format!("{key}={value}")).collect();
            if parameters.is_empty() {
                step.info.name.to_owned()
            } else {
                format!("{}<{}>", step.info.name, parameters.join(";"))
            }
        });
        f.write_str(&steps.collect::<Vec<_>>().join(","))
    }
}
