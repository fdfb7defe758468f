//! Times the readers, each pass and the whole pipeline on the Lua interpreter, on one thread.

use std::num::NonZeroUsize;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use minillc::ir::Loc;
use minillc::ir::llvm::{Body, BodyReader, Outline};
use minillc::{Boundary, FileType, Instance, Language, OptLevel, Options};
use minillc_targets::TARGETS;
use minillc_tests::{LUA, compile};

fn options(level: OptLevel, file_type: FileType) -> Options {
    Options { level, file_type, threads: Some(NonZeroUsize::MIN), ..Options::default() }
}

fn readers(criterion: &mut Criterion) {
    let module = || {
        Outline::new(LUA.as_bytes(), Loc(0)).and_then(|it| it.into_module(TARGETS[0].data_layout)).expect("valid IR")
    };
    let (parsed, mut reader, mut body) = (module(), BodyReader::default(), Body::default());
    let mut group = criterion.benchmark_group("reader");
    group.throughput(Throughput::Bytes(LUA.len() as u64));
    group.bench_function("module", |bencher| bencher.iter(module));
    group.bench_function("bodies", |bencher| {
        bencher.iter(|| parsed.functions().try_for_each(|(symbol, _)| reader.read(&parsed, symbol, &mut body)))
    });

    let mut first = options(OptLevel::O2, FileType::Object);
    let mut again = Options { language: Language::Mir, ..first.clone() };
    (first.pipeline.stop, again.pipeline.run_only) =
        (Some(Boundary::After(Instance::named("regalloc"))), Some("none".into()));
    let mir = compile(*LUA, &first);
    group.throughput(Throughput::Bytes(mir.len() as u64));
    group.bench_function("MIR in and out", |bencher| bencher.iter(|| compile(&mir, &again)));
}

/// A pass can run only on what the passes before it made, so each is timed within the pipeline, by the pass manager.
fn passes(criterion: &mut Criterion) {
    let timed = Options { time_passes: true, ..options(OptLevel::O3, FileType::Object) };
    let stages = || minillc::compile(LUA.as_bytes(), &timed).expect("valid IR").report.stages;
    let mut group = criterion.benchmark_group("pass");
    for (index, stage) in stages().into_iter().enumerate().filter(|(_, stage)| stage.instructions_in > 0) {
        group.throughput(Throughput::Elements(stage.instructions_in));
        group.bench_function(&stage.name, |bencher| {
            bencher.iter_custom(|rounds| (0..rounds).map(|_| stages()[index].time).sum())
        });
    }
}

fn pipelines(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pipeline");
    group.throughput(Throughput::Bytes(LUA.len() as u64));
    for level in [OptLevel::O0, OptLevel::O2, OptLevel::O3] {
        for file_type in [FileType::Object, FileType::Assembly] {
            group.bench_function(format!("{level:?} {file_type:?}"), |bencher| {
                bencher.iter(|| compile(*LUA, &options(level, file_type)))
            });
        }
    }
}

/// Thousands of values live at once. Ten times as many must take about ten times as long.
fn pressure(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pressure");
    for count in [5_000, 50_000] {
        let calls = (0..count).map(|index| format!("%v{index} = call i32 @f(i32 0)\n"));
        let sums = (0..count).map(|index| format!("%s{} = add i32 %s{index}, %v{}\n", index + 1, index * 1237 % count));
        let ir = format!("define i32 @f(i32 %s0) {{\n{}ret i32 %s{count} }}", calls.chain(sums).collect::<String>());
        group.throughput(Throughput::Elements(count));
        group.bench_function(count.to_string(), |bencher| {
            bencher.iter(|| compile(&ir, &options(OptLevel::O2, FileType::Object)))
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(3));
    targets = readers, passes, pipelines, pressure
}
criterion_main!(benches);
