//! The pass manager: the one loop that runs, times, prints, explains, verifies, validates and bisects every pass.

use std::time::Instant;

use minillc_ir::isa::Features;
use minillc_ir::llvm::{Body, BodyReader, Module, Symbol};
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::read::{Document, File, MirReader};
use minillc_ir::mir::{Analyses, Function, Properties, verify};
use minillc_ir::pass::{CodeOptions, Context, Pass};
use minillc_ir::remark::{Remark, Remarks};
use minillc_ir::{Error, IdVec, put};
use minillc_targets::Target;
use minillc_validate::{Fault, Validator, Version};

use crate::emit::{Emitted, Emitter, Format};
use crate::failure::catch_panic;
use crate::pipeline::Step;
use crate::remarks::RemarkLog;
use crate::report::{EMIT, EXPLAIN, READ_FUNCTION, VALIDATE, VERIFY};
use crate::{Diagnostic, Failure, Options, Pipeline, Report, page};

/// What all threads share.
pub struct Plan<'a> {
    pub text: &'a [u8],
    pub mir: Option<&'a File<'a>>,
    pub target: &'static Target,
    /// Those of each function's processor.
    pub features: IdVec<Symbol, Features>,
    /// Those that any function has.
    pub all_features: Features,
    pub module: &'a Module<'a>,
    pub pipeline: &'a Pipeline,
    pub options: &'a Options,
    pub source_files: crate::emit::SourceFiles,
    pub remarks: RemarkLog<'a>,
    /// The positions of the functions whose code goes in the HTML report.
    pub on_page: Vec<usize>,
    pub code: CodeOptions,
    pub format: Format,
    pub start: Instant,
}

pub struct Job<'a> {
    /// The function's position among those of the input.
    pub index: usize,
    pub symbol: Symbol,
    /// Of its text.
    pub length: u32,
    pub document: Option<&'a Document>,
}

/// One thread's passes and buffers.
pub struct Worker<'a> {
    plan: &'a Plan<'a>,
    passes: Vec<Box<dyn Pass>>,
    reader: BodyReader<'a>,
    mir_reader: Option<MirReader>,
    body: Body,
    function: Function,
    analyses: Analyses,
    /// Only with `validate_each`.
    validator: Option<Validator>,
    emitter: Emitter,
    report: Report,
    thread: usize,
    /// When the stage that is running began.
    clock: Instant,
    stage: &'a str,
    log: Vec<u8>,
}

/// Why a function was not compiled.
enum Stop {
    Input(Error),
    /// A pass left bad code.
    Broken(Error),
    /// A pass left code that may not do the same.
    Invalid(Fault),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Input(error)
    }
}

impl<'a> Worker<'a> {
    pub fn new(plan: &'a Plan<'a>, thread: usize) -> Self {
        Self {
            plan,
            clock: Instant::now(),
            passes: plan.pipeline.steps().iter().map(|step| step.instantiate(plan.target)).collect(),
            reader: BodyReader::default(),
            mir_reader: plan.mir.map(|_| MirReader::new(plan.target.isa)),
            body: Body::default(),
            function: Function::new(plan.target.isa),
            analyses: Analyses::default(),
            validator: plan.options.validate_each.then(|| Validator::new(plan.target.isa)),
            emitter: Emitter::default(),
            report: Report::new(plan.pipeline, plan.options.is_timed()),
            thread,
            stage: READ_FUNCTION,
            log: Vec::new(),
        }
    }

    pub fn into_report(self) -> Report {
        self.report
    }

    /// Takes a function from text to output. Also returns what it logged.
    pub fn compile(&mut self, job: &Job<'_>) -> (Result<Emitted, Failure>, Vec<u8>) {
        let module = self.plan.module;
        let _span = tracing::debug_span!("function", name = %module.name(job.symbol)).entered();
        let result = catch_panic(|| self.run(job));
        let internal = |message| Failure::Internal {
            function: Some(module.name(job.symbol).into()),
            stage: self.stage.to_owned(),
            message,
        };
        let result = result.map_err(internal).and_then(|result| {
            result.map_err(|stop| match stop {
                Stop::Input(error) => Failure::Input(Diagnostic::new(self.plan.text, &error)),
                Stop::Broken(error) => internal(error.to_string()),
                Stop::Invalid(Fault { verdict, message, .. }) => Failure::Invalid {
                    function: module.name(job.symbol).into(),
                    pass: self.stage.to_owned(),
                    verdict,
                    message,
                },
            })
        });
        (result, std::mem::take(&mut self.log))
    }

    fn run(&mut self, job: &Job<'_>) -> Result<Emitted, Stop> {
        let plan = self.plan;
        let data = &plan.module.symbols[job.symbol];
        self.stage = READ_FUNCTION;

        self.function.reset(job.symbol);
        self.function.features = plan.features[job.symbol];
        match (&self.mir_reader, plan.mir.zip(job.document)) {
            (Some(reader), Some((file, document))) => {
                reader.read(file, document, plan.module, &mut self.function, plan.pipeline.assumes())?;
                verify::verify(&self.function, plan.module, &mut self.analyses)?;
            }
            _ => self.reader.read(plan.module, job.symbol, &mut self.body)?,
        }
        self.finish_stage(self.report.row(READ_FUNCTION), job, Some(0));
        self.snapshot(job, &[]);

        let optional = plan.pipeline.steps().iter().filter(|step| step.info.optional).count();
        let mut bisect_number = (job.index * optional) as u64;
        for (index, step) in plan.pipeline.steps().iter().enumerate() {
            if let Some(limit) = plan.options.bisect_limit.filter(|_| step.info.optional) {
                bisect_number += 1;
                let verdict = if bisect_number > limit { "NOT running" } else { "running" };
                put!(
                    &mut self.log,
                    "BISECT: ",
                    verdict,
                    " pass (",
                    bisect_number,
                    ") ",
                    step.label,
                    " on function (",
                    data.name[..],
                    ")\n"
                );
                if bisect_number > limit {
                    continue;
                }
            }
            if !(plan.pipeline.resumes() && step.info.is_behind(self.function.properties)) {
                self.run_pass(index, step, job)?;
            }
        }

        // MIR can be wrong in ways that show only once it has been through the passes.
        if plan.mir.is_some() && plan.format != Format::Mir {
            verify::verify(&self.function, plan.module, &mut self.analyses)?;
        }
        self.stage = EMIT;
        let (size, emitted) = (self.size(), self.emitter.function(plan, &self.function, job.index)?);
        self.finish_stage(self.report.row(EMIT), job, Some(size));
        Ok(emitted)
    }

    fn run_pass(&mut self, index: usize, step: &'a Step, job: &Job<'_>) -> Result<(), Stop> {
        let (plan, printing, size) = (self.plan, &self.plan.options.printing, self.size());
        let _span = tracing::debug_span!("pass", name = step.label).entered();
        self.stage = &step.label;
        if let Some(reason) = step.info.obstacle(self.function.properties) {
            return Err(Error::new(
                plan.module.symbols[job.symbol].loc,
                format_args!("this function is not ready: {reason}"),
            )
            .into());
        }
        if let Some(loc) = self.function.kept.opaque_value {
            return Err(Error::unsupported(
                loc,
                "running a pass on a register class or a sub-register that the target does not describe",
            )
            .into());
        }
        let is_shown = printing.functions.is_none() || printing.includes(&plan.module.name(job.symbol));
        if is_shown && printing.before.includes(step.info.name) {
            self.dump("Before");
        }
        let before = (is_shown && printing.changes).then(|| self.listing());
        let is_validated = self.validator.is_some()
            && step.info.validated
            && self.function.properties.contains(Properties::TRANSLATED);
        let is_logged = is_shown && plan.remarks.includes(index);
        let mut remarks = Remarks { are_wanted: is_logged || plan.on_page.contains(&job.index), list: Vec::new() };
        let earlier = (is_validated || is_logged).then(|| Box::new(self.function.clone()));
        if earlier.is_some() {
            self.finish_stage(self.report.row(if is_validated { VALIDATE } else { EXPLAIN }), job, None);
        }

        let row = self.report.pass_row(index);
        let (stats, analyses) = (self.report.stats_mut(row), &mut self.analyses);
        let mut context = Context {
            module: plan.module,
            body: &self.body,
            options: &plan.code,
            analyses,
            stats,
            remarks: &mut remarks,
        };
        self.passes[index].run(&mut self.function, &mut context)?;
        self.finish_stage(row, job, Some(size));

        if let Some(earlier) = earlier.as_deref().filter(|_| is_logged) {
            let versions = [earlier, &self.function].map(|function| Printer { function, module: plan.module });
            plan.remarks.write(index, &step.label, &remarks.list, versions, &mut self.log);
            self.finish_stage(self.report.row(EXPLAIN), job, None);
        }
        self.snapshot(job, &remarks.list);
        if is_shown && printing.after.includes(step.info.name) {
            self.dump("After");
        }
        if let Some((before, after)) =
            before.map(|before| (before, self.listing())).filter(|(before, after)| before != after)
        {
            put!(
                &mut self.log,
                "# *** Changes by ",
                step.label,
                " on ",
                plan.module.symbols[job.symbol].name[..],
                " ***\n"
            );
            put!(&mut self.log, similar::TextDiff::from_lines(&before, &after).unified_diff().to_string());
        }
        if plan.options.verify_each {
            verify::verify(&self.function, plan.module, &mut self.analyses).map_err(Stop::Broken)?;
            self.finish_stage(self.report.row(VERIFY), job, None);
        }
        if let Some((validator, earlier)) = self.validator.as_mut().zip(earlier).filter(|_| is_validated) {
            let [before, after] = [&*earlier, &self.function].map(|function| Version { function, module: plan.module });
            validator.compare_across_pass(before, after).map_err(Stop::Invalid)?;
            self.finish_stage(self.report.row(VALIDATE), job, None);
        }
        Ok(())
    }

    /// Keeps the function's present form, if it goes in the HTML report.
    fn snapshot(&mut self, job: &Job<'_>, remarks: &[Remark]) {
        if self.plan.on_page.contains(&job.index) {
            let code = Printer { function: &self.function, module: self.plan.module };
            page::record(&mut self.report.snapshots, job.index, self.stage, code, remarks);
            self.finish_stage(self.report.row(EXPLAIN), job, None);
        }
    }

    /// The number of instructions in the function's present form.
    fn size(&self) -> usize {
        if self.function.properties.contains(Properties::TRANSLATED) {
            self.function.inst_count()
        } else {
            self.body.inst_count()
        }
    }

    /// Charges all the time since the last stage ended to this one, so that the rows leave none out. A stage that
    /// only watches has no sizes.
    #[inline]
    fn finish_stage(&mut self, row: usize, job: &Job<'_>, size_before: Option<usize>) {
        if self.plan.options.is_timed() {
            let began = std::mem::replace(&mut self.clock, Instant::now());
            let span = began - self.plan.start..self.clock - self.plan.start;
            self.report.record(
                row,
                self.thread,
                job.index,
                span,
                size_before.map_or([0; 2], |size| [size, self.size()]),
            );
        }
    }

    fn listing(&self) -> String {
        let mut text = Vec::new();
        Printer { function: &self.function, module: self.plan.module }.body(&mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    fn dump(&mut self, when: &str) {
        if self.function.properties.contains(Properties::TRANSLATED) {
            put!(&mut self.log, "# *** IR Dump ", when, " ", self.stage, " ***\n");
            Printer { function: &self.function, module: self.plan.module }.document(&mut self.log);
        }
    }
}
