//! The HTML report. This side only gathers facts, as JSON; `page.js` compares the listings and draws them.

use std::cmp::Reverse;
use std::time::Duration;

use minillc_ir::llvm::Module;
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::{Analyses, InstFlags, Properties};
use minillc_ir::remark::{Outcome, Remark, Subject};
use minillc_ir::{Block, Id};
use serde_json::{Value, json};

use crate::manager::{Job, Plan};
use crate::{Options, Report};

/// Without a filter, the page shows this many functions: the longest of those with no more than so much text.
const SHOWN: usize = 5;
const MAX_SHOWN_BYTES: u32 = 20_000;
const SLOWEST: usize = 10;

/// A function as one stage left it.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The function's position in the input.
    function: usize,
    stage: String,
    /// None if the stage changed nothing.
    blocks: Option<Vec<Value>>,
    remarks: Vec<Value>,
}

/// The positions of the functions whose code is shown.
pub fn choose_functions(options: &Options, module: &Module<'_>, jobs: &[Job<'_>]) -> Vec<usize> {
    let mut chosen: Vec<_> = jobs.iter().filter(|_| options.html_report).collect();
    if options.printing.functions.is_some() {
        chosen.retain(|job| options.printing.includes(&module.name(job.symbol)));
    } else {
        // If all are too long, the shortest will have to do.
        let limit = chosen.iter().map(|job| job.length).min().unwrap_or(0).max(MAX_SHOWN_BYTES);
        chosen.retain(|job| job.length <= limit);
        chosen.sort_by_key(|job| Reverse(job.length));
        chosen.truncate(SHOWN);
    }
    chosen.iter().map(|job| job.index).collect()
}

/// Adds a function's present form to `snapshots`, in which each function's own come in a run.
pub fn record(snapshots: &mut Vec<Snapshot>, function: usize, stage: &str, code: Printer<'_>, remarks: &[Remark]) {
    if !code.function.properties.contains(Properties::TRANSLATED) {
        return;
    }
    let blocks = describe_blocks(code);
    let last = snapshots.iter().rev().take_while(|it| it.function == function).find_map(|it| it.blocks.as_ref());
    let blocks = (last != Some(&blocks)).then_some(blocks);
    let remarks = remarks.iter().map(|Remark { outcome, subject, text }| {
        let (block, inst) = match *subject {
            Subject::Inst(inst) => (code.function[inst].block(), Some(inst.index())),
            Subject::Block(block) => (block, None),
        };
        json!({ "missed": *outcome == Outcome::Missed, "block": block.index(), "inst": inst, "text": text })
    });
    snapshots.push(Snapshot { function, stage: stage.to_owned(), blocks, remarks: remarks.collect() });
}

fn describe_blocks(code: Printer<'_>) -> Vec<Value> {
    // The passes' own cache is left alone, so that looking at them cannot change what they do.
    let (function, mut analyses) = (code.function, Analyses::default());
    let (flow, is_planned) = (analyses.flow(function), !function.properties.contains(Properties::FRAME_LAID_OUT));
    let describe = |&block: &Block| {
        let has = |flag: InstFlags, points: &[Block]| {
            (is_planned && points.contains(&block)) || function.insts(block).any(|it| function[it].flags.contains(flag))
        };
        let succs = function.succs(block).iter().map(|edge| (edge.to.index(), edge.probability.fraction()));
        json!({
            "id": block.index(),
            "frequency": flow.frequency[block],
            "prologue": has(InstFlags::FRAME_SETUP, &function.frame.save_points),
            "epilogue": has(InstFlags::FRAME_DESTROY, &function.frame.restore_points),
            "succs": succs.collect::<Vec<_>>(),
            "insts": function.insts(block).map(|inst| (inst.index(), code.describe(inst))).collect::<Vec<_>>(),
        })
    };
    function.layout.iter().map(describe).collect()
}

pub fn render(plan: &Plan<'_>, report: &Report) -> String {
    let mut times: Vec<(usize, Duration)> = report.function_times().into_iter().enumerate().collect();
    times.sort_by_key(|it| Reverse(it.1));
    let slowest = times.iter().take(SLOWEST).map(|&(index, time)| (&report.function_names[index], time.as_secs_f64()));
    let functions = plan.on_page.iter().map(|&index| {
        let own = report.snapshots.iter().filter(|it| it.function == index);
        let stages = own.map(|it| json!({ "name": it.stage, "blocks": it.blocks, "remarks": it.remarks }));
        json!({ "name": report.function_names[index], "stages": stages.collect::<Vec<_>>() })
    });
    let registers = plan.target.isa.regs.iter().map(|reg| (&reg.name, reg.units.first, reg.units.count));
    let choice = match plan.options.printing.functions {
        Some(_) => "These are the functions that -filter-print-funcs names.".to_owned(),
        None => format!(
            "These are the {SHOWN} longest functions of up to {} kB of text. -filter-print-funcs=F,G shows others.",
            MAX_SHOWN_BYTES / 1000
        ),
    };
    let data = json!({
        "times": report.to_value(),
        "function_count": report.function_names.len(),
        "slowest": slowest.collect::<Vec<_>>(),
        "choice": choice,
        "functions": functions.collect::<Vec<_>>(),
        "registers": registers.collect::<Vec<_>>(),
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = concat!(include_str!("graph.js"), include_str!("page.js")),
        // Without a `<`, no name from the input can end the element that holds the data.
        data = data.to_string().replace('<', "\\u003c"),
    )
}
