//! One compilation: read the module, share its functions among threads, and put the output together.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use minillc_ir::isa::Features;
use minillc_ir::llvm::{Definition, Module, Outline, Symbol, SymbolData};
use minillc_ir::mir::read::File;
use minillc_ir::pass::{CodeOptions, RelocationModel};
use minillc_ir::{Error, IdVec, Loc};

use crate::emit::{self, Emitted, Format};
use crate::failure::catch_panic;
use crate::manager::{Job, Plan, Worker};
use crate::remarks::RemarkLog;
use crate::report::{READ_MODULE, WRITE_OUTPUT};
use crate::triple::Architecture;
use crate::{Diagnostic, Failure, FileType, Language, Options, Pipeline, Relocation, Report, page};

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// A thread takes about as long to start as this much text takes to compile.
const BYTES_PER_THREAD: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// What the options for printing, remarks and bisecting asked for.
    pub log: Vec<u8>,
    pub report: Report,
}

/// Compiles a module.
pub fn compile(text: &[u8], options: &Options) -> Result<Output, Failure> {
    let mut log = Vec::new();
    let compiled = compile_logged(text, options, &mut log);
    compiled.map(|(bytes, report)| Output { bytes, log, report })
}

/// The pipeline that [`compile`] would run. `text` is read only for its target triple.
pub fn pipeline_for(text: &[u8], options: &Options) -> Result<Pipeline, Failure> {
    let (outline, _) = outline(text, options)?;
    Pipeline::new(choose_target(&outline, text, options)?.target, options)
}

/// Like [`compile`], but the log is kept even if the compilation fails.
pub fn compile_logged(text: &[u8], options: &Options, log: &mut Vec<u8>) -> Result<(Vec<u8>, Report), Failure> {
    let mut stage = READ_MODULE;
    let compiled = catch_panic(|| run(text, options, log, &mut stage));
    compiled.unwrap_or_else(|message| Err(Failure::Internal { function: None, stage: stage.to_owned(), message }))
}

pub(crate) fn located(text: &[u8]) -> impl Fn(Error) -> Failure {
    |error| Failure::Input(Diagnostic::new(text, &error))
}

pub(crate) fn outline<'a>(text: &'a [u8], options: &Options) -> Result<(Outline<'a>, Option<File<'a>>), Failure> {
    let start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let outlined = match options.language {
        Language::Ir => Outline::new(text, Loc(start as u32)).map(|outline| (outline, None)),
        Language::Mir => File::split(text, Loc(start as u32)).and_then(|file| Ok((file.outline()?, Some(file)))),
    };
    outlined.map_err(located(text))
}

pub(crate) fn choose_target(outline: &Outline<'_>, text: &[u8], options: &Options) -> Result<Architecture, Failure> {
    let own = outline.triple.as_ref().map(|(loc, triple)| (*loc, String::from_utf8_lossy(triple)));
    match (&options.triple, &options.arch, &own) {
        (None, None, Some((loc, own))) => {
            Architecture::of(Some(own), None).map_err(|what| located(text)(Error::unsupported(*loc, what)))
        }
        (triple, arch, own) => Architecture::of(triple.as_deref().or(own.as_ref().map(|own| &*own.1)), arch.as_deref())
            .map_err(unsupported_option),
    }
}

fn unsupported_option(what: String) -> Failure {
    Failure::Usage(format!("unsupported: {what}"))
}

/// The features of each function's processor. Most functions share their attributes with the one before.
fn features_of_functions(
    architecture: &Architecture,
    module: &Module<'_>,
    options: &Options,
) -> Result<IdVec<Symbol, Features>, Failure> {
    let mut last = None;
    let features = module.symbols.iter().map(|data| {
        let key = (data.attributes.cpu, data.attributes.features, data.convention, data.attributes.launch);
        match last {
            _ if !matches!(data.definition, Definition::Function { .. }) => Ok(Features::NONE),
            Some((known, features)) if known == key => Ok(features),
            _ => match architecture.features(options, data) {
                Ok(features) => Ok(last.insert((key, features)).1),
                Err(what) if architecture.features(options, &SymbolData::default()) == Err(what.clone()) => {
                    Err(unsupported_option(what))
                }
                Err(what) => Err(located(module.text)(Error::unsupported(data.loc, what))),
            },
        }
    });
    features.collect()
}

fn relocation_model(module: &Module<'_>, asked: Option<Relocation>) -> RelocationModel {
    let is_set = |flag| module.flag(flag).is_some_and(|level| level != 0);
    match asked {
        Some(Relocation::Static) => RelocationModel::Static,
        _ if is_set("PIE Level") => RelocationModel::Pie,
        None if !is_set("PIC Level") => RelocationModel::Static,
        _ => RelocationModel::Pic,
    }
}

fn run(
    text: &[u8],
    options: &Options,
    log: &mut Vec<u8>,
    stage: &mut &'static str,
) -> Result<(Vec<u8>, Report), Failure> {
    let start = Instant::now();
    let (outline, mir) = outline(text, options)?;
    let architecture = choose_target(&outline, text, options)?;
    let target = architecture.target;
    let pipeline = Pipeline::new(target, options)?;
    let mut module = outline.into_module(target.data_layout).map_err(located(text))?;
    let jobs: Vec<_> = match &mir {
        None => module
            .functions()
            .zip(0..)
            .map(|((symbol, length), index)| Job { index, symbol, length, document: None })
            .collect(),
        Some(file) => {
            let functions = file.functions(&mut module).map_err(located(text))?.into_iter().zip(0..);
            functions
                .map(|((symbol, document), index)| Job {
                    index,
                    symbol,
                    length: document.length,
                    document: Some(document),
                })
                .collect()
        }
    };
    let format = match options.file_type {
        _ if pipeline.gives_mir() => Format::Mir,
        FileType::Assembly => Format::Assembly,
        FileType::Object | FileType::Null => Format::Object,
    };
    let code = CodeOptions {
        level: options.level,
        relocation: if target.lowering.gpu().is_some() {
            RelocationModel::Pic
        } else {
            relocation_model(&module, options.relocation)
        },
    };
    if format != Format::Mir && jobs.len() < module.functions().count() {
        let (missing, _) = module
            .functions()
            .find(|function| jobs.iter().all(|job| job.symbol != function.0))
            .expect("a function without a job");
        return Err(located(text)(Error::new(
            module.symbols[missing].loc,
            "the file has no machine code for this function",
        )));
    }
    let features = features_of_functions(&architecture, &module, options)?;
    let all_features = match jobs.is_empty() {
        true => architecture.features(options, &SymbolData::default()).map_err(unsupported_option)?,
        false => features.iter().copied().fold(Features::NONE, Features::with),
    };
    let plan = Plan {
        features,
        all_features,
        source_files: emit::SourceFiles::new(&module).map_err(located(text))?,
        on_page: page::choose_functions(options, &module, &jobs),
        remarks: RemarkLog::new(&options.remarks, &pipeline, text)?,
        text,
        mir: mir.as_ref(),
        target,
        module: &module,
        pipeline: &pipeline,
        options,
        code,
        format,
        start,
    };
    let mut report = Report::new(&pipeline, options.is_timed());
    if options.is_timed() {
        report.function_names = jobs.iter().map(|job| module.name(job.symbol).into()).collect();
    }
    report.record_serial(READ_MODULE, start, start);

    let functions = compile_functions(&plan, jobs, &mut report, log)?;

    *stage = WRITE_OUTPUT;
    let writing = Instant::now();
    let bytes = emit::module(&plan, functions).map_err(located(text))?;
    report.record_serial(WRITE_OUTPUT, start, writing);
    report.html = options.html_report.then(|| page::render(&plan, &report));
    Ok((if options.file_type == FileType::Null { Vec::new() } else { bytes }, report))
}

/// Each thread takes the longest function that is left. The results, and the first failure, go by the input's order.
fn compile_functions(
    plan: &Plan<'_>,
    mut jobs: Vec<Job<'_>>,
    report: &mut Report,
    log: &mut Vec<u8>,
) -> Result<Vec<Emitted>, Failure> {
    let worth_starting = jobs.len().min(plan.text.len() / BYTES_PER_THREAD);
    let wanted = || plan.options.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = if worth_starting > 1 { worth_starting.min(wanted()) } else { 1 };
    if threads > 1 {
        jobs.sort_by_key(|job| !job.length);
    }
    let (next, first_failed) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
    let work = |thread: usize| {
        // Once it has seen a large block freed, glibc keeps that much, and no longer asks the kernel page by page.
        (0..2).for_each(|_| drop(std::hint::black_box(Vec::<u8>::with_capacity(plan.text.len().min(8 << 20)))));
        let (mut worker, mut results) = (Worker::new(plan, thread), Vec::new());
        while let Some(job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            if job.index < first_failed.load(Ordering::Relaxed) {
                let (result, log) = worker.compile(job);
                if result.is_err() {
                    first_failed.fetch_min(job.index, Ordering::Relaxed);
                    // A panic may have left its buffers in any state.
                    worker = Worker::new(plan, thread);
                }
                results.push((job.index, result, log));
            }
        }
        (results, worker.into_report())
    };
    // The caller's thread is one of them.
    let (sender, shares) = std::sync::mpsc::channel();
    let share = |thread: usize| _ = sender.send(work(thread));
    match (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads - 1).build()) {
        Some(Ok(pool)) => pool.in_place_scope(|scope| {
            scope.spawn_broadcast(|_, context| share(context.index() + 1));
            share(0);
        }),
        _ => share(0),
    }

    let mut results = Vec::with_capacity(jobs.len());
    for (share, thread_report) in shares.try_iter() {
        results.extend(share);
        report.absorb(thread_report);
    }
    results.sort_unstable_by_key(|result| result.0);
    let outputs = results.into_iter().map(|(_, result, own_log)| {
        log.extend(own_log);
        result
    });
    outputs.collect()
}
