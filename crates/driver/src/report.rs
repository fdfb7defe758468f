//! Where the time went, and what each pass did.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use minillc_ir::pass::Stats;
use serde_json::json;

use crate::Pipeline;
use crate::page::Snapshot;

pub(crate) const READ_MODULE: &str = "read module";
pub(crate) const READ_FUNCTION: &str = "read function";
pub(crate) const EMIT: &str = "emit function";
pub(crate) const VERIFY: &str = "verify";
pub(crate) const VALIDATE: &str = "validate";
pub(crate) const EXPLAIN: &str = "explain";
pub(crate) const WRITE_OUTPUT: &str = "write output";

/// The stages that only watch the others. They have a row only if they run.
const WATCHERS: [&str; 3] = [VERIFY, VALIDATE, EXPLAIN];

/// The version of the JSON report. A later one may add keys, and changes this number if it does more.
const JSON_VERSION: u32 = 1;

/// One instance of a pass, or one of the steps of reading and writing, summed over all functions and threads.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// A pass's name, with ` #2` after it for its second instance.
    pub name: String,
    pub time: Duration,
    pub instructions_in: u64,
    pub instructions_out: u64,
    stats: Stats,
}

impl Stage {
    /// Counts of what the pass did, by description.
    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        let mut counts = self.stats.counts().to_vec();
        counts.sort_unstable();
        counts
    }
}

#[derive(Clone, Debug)]
struct Event {
    row: u32,
    thread: u32,
    function: Option<u32>,
    span: Range<Duration>,
}

/// Times and instruction counts are zero unless `time_passes` was asked for.
#[derive(Clone, Debug)]
pub struct Report {
    pub stages: Vec<Stage>,
    /// From start to end. With several threads, the stages add up to more.
    pub elapsed: Duration,
    pub threads: usize,
    /// One page that needs no other file, if `html_report` was asked for.
    pub html: Option<String>,
    pub(crate) function_names: Vec<String>,
    pub(crate) snapshots: Vec<Snapshot>,
    events: Option<Vec<Event>>,
}

impl Report {
    pub(crate) fn new(pipeline: &Pipeline, timed: bool) -> Self {
        let passes = pipeline.steps().iter().map(|step| &*step.label);
        let names = [READ_MODULE, READ_FUNCTION].into_iter().chain(passes).chain(WATCHERS).chain([EMIT, WRITE_OUTPUT]);
        let stages = names.map(|name| Stage { name: name.to_owned(), ..Stage::default() }).collect();
        let (elapsed, threads, html, function_names, snapshots) = Default::default();
        Self { stages, elapsed, threads, html, function_names, snapshots, events: timed.then(Vec::new) }
    }

    /// The row of one of the stages that are not passes.
    #[inline]
    pub(crate) fn row(&self, name: &'static str) -> usize {
        let from_end = |rank: usize| self.stages.len() - rank;
        match name {
            READ_MODULE => 0,
            READ_FUNCTION => 1,
            VERIFY => from_end(5),
            VALIDATE => from_end(4),
            EXPLAIN => from_end(3),
            EMIT => from_end(2),
            _ => from_end(1),
        }
    }

    pub(crate) fn pass_row(&self, step: usize) -> usize {
        step + 2
    }

    pub(crate) fn stats_mut(&mut self, row: usize) -> &mut Stats {
        &mut self.stages[row].stats
    }

    pub(crate) fn record(
        &mut self,
        row: usize,
        thread: usize,
        function: usize,
        span: Range<Duration>,
        sizes: [usize; 2],
    ) {
        let stage = &mut self.stages[row];
        stage.time += span.end - span.start;
        stage.instructions_in += sizes[0] as u64;
        stage.instructions_out += sizes[1] as u64;
        let event = Event { row: row as u32, thread: thread as u32, function: Some(function as u32), span };
        self.events.iter_mut().for_each(|events| events.push(event.clone()));
    }

    /// Records a stage that has run alone from `began` until now.
    pub(crate) fn record_serial(&mut self, name: &'static str, start: Instant, began: Instant) {
        let row = self.row(name);
        if let Some(events) = &mut self.events {
            self.elapsed = start.elapsed();
            self.stages[row].time = self.elapsed - (began - start);
            events.push(Event { row: row as u32, thread: 0, function: None, span: began - start..self.elapsed });
        }
    }

    /// Adds what one thread recorded.
    pub(crate) fn absorb(&mut self, other: Self) {
        self.threads += 1;
        self.snapshots.extend(other.snapshots);
        for (own, other) in self.stages.iter_mut().zip(other.stages) {
            own.time += other.time;
            own.instructions_in += other.instructions_in;
            own.instructions_out += other.instructions_out;
            other.stats.counts().iter().for_each(|&(what, count)| own.stats.add(what, count));
        }
        if let Some((own, other)) = self.events.as_mut().zip(other.events) {
            own.extend(other);
        }
    }

    /// The time of all stages on all threads.
    pub fn total(&self) -> Duration {
        self.stages.iter().map(|stage| stage.time).sum()
    }

    /// The time of each function, without that of the stages that only watch.
    pub(crate) fn function_times(&self) -> Vec<Duration> {
        let mut times = vec![Duration::ZERO; self.function_names.len()];
        for Event { row, function, span, .. } in self.events.iter().flatten() {
            if let Some(function) = function.filter(|_| !WATCHERS.contains(&&*self.stages[*row as usize].name)) {
                times[function as usize] += span.end - span.start;
            }
        }
        times
    }

    fn stages_that_ran(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(|stage| !WATCHERS.contains(&&*stage.name) || !stage.time.is_zero())
    }

    pub fn time_table(&self) -> String {
        let (total, millis) = (self.total(), |time: Duration| time.as_secs_f64() * 1e3);
        let mut table = format!("{:>10} {:>7} {:>10} {:>10}  stage\n", "ms", "share", "in", "out");
        for Stage { name, time, instructions_in, instructions_out, .. } in self.stages_that_ran() {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            let [before, after] = [instructions_in, instructions_out]
                .map(|&count| if count == 0 { "-".to_owned() } else { count.to_string() });
            let _ = writeln!(table, "{:10.3} {share:6.1}% {before:>10} {after:>10}  {name}", millis(*time));
        }
        let _ =
            writeln!(table, "{:10.3} {:6.1}% {:21}  total, on {} thread(s)", millis(total), 100.0, "", self.threads);
        table + &format!("{:10.3} {:29}  elapsed\n", millis(self.elapsed), "")
    }

    pub fn stats_table(&self) -> String {
        let lines = |stage: &Stage| {
            stage
                .counts()
                .into_iter()
                .map(|(what, count)| format!("{count:>10} {:<22} - {what}\n", stage.name))
                .collect::<String>()
        };
        self.stages.iter().map(lines).collect()
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", self.to_value())
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        let stages = self.stages_that_ran().map(|stage| {
            let counts: serde_json::Map<_, _> =
                stage.counts().into_iter().map(|(what, count)| (what.to_owned(), count.into())).collect();
            json!({
                "name": stage.name,
                "seconds": stage.time.as_secs_f64(),
                "instructions_in": stage.instructions_in,
                "instructions_out": stage.instructions_out,
                "counts": counts,
            })
        });
        json!({
            "version": JSON_VERSION,
            "threads": self.threads,
            "elapsed_seconds": self.elapsed.as_secs_f64(),
            "total_seconds": self.total().as_secs_f64(),
            "stages": stages.collect::<Vec<_>>(),
        })
    }

    /// One event for each stage of each function, in the format that Chrome's and Perfetto's viewers read.
    pub fn to_chrome_trace(&self) -> String {
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        let events = self.events.iter().flatten().map(|Event { row, thread, function, span }| {
            let (name, function) = (&self.stages[*row as usize].name, function.and_then(|index| self.function_names.get(index as usize)));
            let (start, length) = (micros(span.start), micros(span.end - span.start));
            json!({ "name": name, "ph": "X", "pid": 1, "tid": thread, "ts": start, "dur": length, "args": { "function": function } }).to_string()
        });
        format!("{{\"traceEvents\": [\n{}\n]}}\n", events.collect::<Vec<_>>().join(",\n"))
    }
}
