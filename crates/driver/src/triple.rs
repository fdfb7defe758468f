//! Choosing the target and the processor.

use minillc_ir::isa::Features;
use minillc_ir::llvm::SymbolData;
use minillc_targets::{Processor, TARGETS, Target};

use crate::Options;

/// A target, with the name that chose it, which may tell the version of the architecture.
pub struct Architecture {
    pub target: &'static Target,
    name: String,
    system: String,
}

impl Architecture {
    /// That of a triple, with `arch` in place of its first part. The error says what is not supported.
    /// With neither it is the first target, which serves where llc would take the host.
    pub fn of(triple: Option<&str>, arch: Option<&str>) -> Result<Self, String> {
        let parts: Vec<_> = triple.unwrap_or(TARGETS[0].name).split('-').collect();
        let named = |name: &str| TARGETS.into_iter().find(|target| (target.is_named)(name));
        let name = arch.unwrap_or(parts[0]);
        let Some(target) = named(name) else {
            let known = TARGETS.map(|target| target.name);
            return Err(format!("the architecture `{name}`; -mtriple or -march can choose {}", known.join(", ")));
        };
        let name = if (target.is_named)(parts[0]) { parts[0] } else { name }.to_owned();
        (target.check_system)(&parts[1..]).map(|()| Self { target, name, system: parts[1..].join("-") })
    }

    /// As in llc, a function's own processor wins over the options', and the options' features over its own.
    pub fn features(&self, options: &Options, function: &SymbolData<'_>) -> Result<Features, String> {
        let attributes = &function.attributes;
        (self.target.features)(&Processor {
            arch: &self.name,
            system: &self.system,
            convention: function.convention,
            max_group_size: attributes.launch.max_group_size,
            cpu: attributes.cpu.or(options.cpu.as_deref().map(str::as_bytes)),
            changes: [attributes.features.unwrap_or_default(), options.features.as_deref().unwrap_or("").as_bytes()],
        })
    }
}
