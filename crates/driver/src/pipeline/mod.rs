//! Pipelines: lists of passes that can be printed, edited, cut and checked.

mod order;
mod passes;
mod text;

use std::sync::Arc;

use minillc_ir::mir::Properties;
use minillc_ir::pass::{OptLevel, Pass};
use minillc_targets::Target;

pub use passes::{PassInfo, list_passes};
pub use text::Instance;

use crate::failure::unknown_name;
use crate::{Failure, Language, Options, Selection};

/// How the pipeline differs from the standard one of the target and the level.
#[derive(Clone, Default)]
pub struct PipelineOptions {
    /// A whole pipeline in place of the standard one, as [`Pipeline`] prints it.
    pub text: Option<String>,
    /// The same, but for MIR in and MIR out.
    pub run_only: Option<String>,
    pub start: Option<Boundary>,
    /// If the pipeline stops early, the output is MIR.
    pub stop: Option<Boundary>,
    /// Optional passes to leave out: all instances, or one.
    pub disabled: Vec<Instance>,
    /// Parameters for passes that do not state them: each the pass, the parameter and its value.
    pub parameters: Vec<(&'static str, &'static str, u32)>,
    pub custom: Vec<CustomPass>,
}

/// A place between two passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Boundary {
    Before(Instance),
    After(Instance),
}

/// A pass of the user's own.
#[derive(Clone)]
pub struct CustomPass {
    pub info: PassInfo,
    /// Where it joins the standard pipeline. Without a place, it runs only where a pipeline's text names it.
    pub place: Option<Boundary>,
}

/// A pass with its parameters.
#[derive(Clone)]
pub(crate) struct Step {
    pub info: Arc<PassInfo>,
    parameters: Vec<(&'static str, u32)>,
    /// The name, with the instance's number if it is not the first.
    pub label: String,
}

impl Step {
    pub fn instantiate(&self, target: &'static Target) -> Box<dyn Pass> {
        (self.info.new)(target, &|name| {
            self.parameters.iter().find(|parameter| parameter.0 == name).map(|parameter| parameter.1)
        })
    }
}

/// The passes that each function goes through. It prints as text that [`PipelineOptions::text`] takes back.
#[derive(Clone)]
pub struct Pipeline {
    steps: Vec<Step>,
    gives_mir: bool,
    /// What must hold of a function before the first pass.
    assumes: Properties,
    /// Each function starts at the first pass that it has not been through.
    resumes: bool,
}

impl Pipeline {
    pub(crate) fn new(target: &'static Target, options: &Options) -> Result<Self, Failure> {
        let asked = &options.pipeline;
        let known: Vec<_> =
            passes::all(target).chain(asked.custom.iter().map(|custom| custom.info.clone())).map(Arc::new).collect();
        let named = |name: &str| {
            known
                .iter()
                .rfind(|info| info.name == name)
                .ok_or_else(|| unknown_name("pass", name, known.iter().map(|info| info.name)))
        };
        let given = asked.run_only.as_ref().or(asked.text.as_ref());
        let steps = text::parse(given.unwrap_or(&passes::standard(target, options.level)), named)?;
        let mut pipeline = Self {
            steps,
            gives_mir: asked.run_only.is_some() || asked.stop.is_some(),
            assumes: Properties::empty(),
            resumes: false,
        };
        for custom in asked.custom.iter().filter(|_| given.is_none()) {
            if let Some(place) = &custom.place {
                let step =
                    Step { info: named(custom.info.name)?.clone(), parameters: Vec::new(), label: String::new() };
                pipeline.steps.insert(pipeline.index_of(place, named)?, step);
            }
        }
        for selection in [&options.printing.before, &options.printing.after] {
            if let Selection::Named(names) = selection {
                names.iter().try_for_each(|name| named(name).map(drop))?;
            }
        }
        pipeline.label_and_configure(asked, options.level);

        // Boundaries count the instances of the whole pipeline, so that disabling a pass does not move them.
        let start = asked.start.as_ref().map_or(Ok(0), |start| pipeline.index_of(start, named))?;
        let stop = asked.stop.as_ref().map_or(Ok(pipeline.steps.len()), |stop| pipeline.index_of(stop, named))?;
        if start > stop {
            return Err(Failure::Usage("the pipeline would stop before it starts".to_owned()));
        }
        let mut enabled = vec![true; pipeline.steps.len()];
        for instance in &asked.disabled {
            if !named(&instance.name)?.optional {
                return Err(Failure::Usage(format!(
                    "`{}` cannot be disabled: no code can be made without it",
                    instance.name
                )));
            }
            pipeline
                .instances(&instance.name)
                .zip(1..)
                .filter(|&(_, number)| instance.number.is_none_or(|wanted| wanted == number))
                .for_each(|(index, _)| enabled[index] = false);
        }
        let enabled_in = |range: std::ops::Range<usize>| {
            range.filter(|&index| enabled[index]).map(|index| pipeline.steps[index].clone()).collect::<Vec<_>>()
        };
        let (skipped, steps) = (enabled_in(0..start), enabled_in(start..stop));

        let is_mir = options.language == Language::Mir;
        if !is_mir && (start > 0 || asked.run_only.is_some()) {
            return Err(Failure::Usage("a pipeline can start in the middle only on MIR input".to_owned()));
        }
        let is_whole = !is_mir || given.is_none();
        let before =
            is_whole.then(|| skipped.iter().fold(Properties::empty(), |properties, step| step.info.apply(properties)));
        let assumes =
            order::check(&steps, |name| known.iter().any(|info| info.name == name), before, pipeline.gives_mir)
                .map_err(Failure::Usage)?;
        let is_missing = |pass: &&minillc_targets::TargetPass| {
            !pass.optional && steps.iter().all(|step| step.info.name != pass.name)
        };
        if let Some(pass) = target.passes.iter().find(is_missing).filter(|_| !is_mir && !pipeline.gives_mir) {
            return Err(Failure::Usage(format!("there can be no output unless `{}` runs", pass.name)));
        }
        if is_mir && start == 0 && is_whole {
            return Ok(Self {
                steps,
                assumes: Properties::LEGALIZED | Properties::BANKS_SELECTED | Properties::SELECTED,
                resumes: true,
                ..pipeline
            });
        }
        Ok(Self { steps, assumes, ..pipeline })
    }

    fn label_and_configure(&mut self, asked: &PipelineOptions, level: OptLevel) {
        for index in 0..self.steps.len() {
            let name = self.steps[index].info.name;
            let number = self.instances(name).take_while(|&earlier| earlier <= index).count();
            let step = &mut self.steps[index];
            step.label = if number == 1 { name.to_owned() } else { format!("{name} #{number}") };
            let by_level = (level == OptLevel::O3).then_some(("block-placement", "tail-dup-size", 4));
            for &(pass, parameter, value) in asked.parameters.iter().chain(&by_level) {
                if pass == name && step.parameters.iter().all(|known| known.0 != parameter) {
                    step.parameters.push((parameter, value));
                }
            }
        }
    }

    fn instances(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&index| self.steps[index].info.name == name)
    }

    fn index_of<'k>(
        &self,
        boundary: &Boundary,
        named: impl Fn(&str) -> Result<&'k Arc<PassInfo>, Failure>,
    ) -> Result<usize, Failure> {
        let (Boundary::Before(instance) | Boundary::After(instance)) = boundary;
        named(&instance.name)?;
        match self.instances(&instance.name).nth(instance.number.map_or(0, |number| number - 1)) {
            Some(index) => Ok(index + usize::from(matches!(boundary, Boundary::After(_)))),
            None => Err(Failure::Usage(format!("the pipeline has no `{instance}`"))),
        }
    }

    pub(crate) fn assumes(&self) -> Properties {
        self.assumes
    }

    pub(crate) fn resumes(&self) -> bool {
        self.resumes
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Whether the output is MIR, because the pipeline does not run to its end.
    pub fn gives_mir(&self) -> bool {
        self.gives_mir
    }

    /// One line for each pass, with what it does.
    pub fn structure(&self) -> String {
        self.steps.iter().map(|step| format!("{:<24} {}\n", step.label, step.info.summary)).collect()
    }
}
