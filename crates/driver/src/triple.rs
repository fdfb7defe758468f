//! Choosing the target.

use minillc_targets::{TARGETS, Target};

/// The target of a triple, with `arch` in place of its first part. The error says what is not supported.
pub fn target_of(triple: Option<&str>, arch: Option<&str>) -> Result<&'static dyn Target, String> {
    let parts: Vec<_> = triple.unwrap_or_default().split('-').collect();
    let arch = arch.unwrap_or(parts[0]);
    let Some(&target) = TARGETS.iter().find(|target| target.names().contains(&arch)) else {
        let known: Vec<_> = TARGETS.iter().map(|target| target.names()[0]).collect();
        return Err(format!("the architecture `{arch}`; -mtriple or -march can choose {}", known.join(", ")));
    };
    target.check_system(&parts[1..]).map(|()| target)
}
