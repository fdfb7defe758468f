//! Adds a pass to the standard pipeline: one that counts the calls in each function.
//!
//! Run it with `cargo run --example custom_pass`.

use minillc::ir::isa::Traits;
use minillc::ir::mir::{Function, Properties};
use minillc::ir::pass::{Context, Pass};
use minillc::{Boundary, CustomPass, Failure, Instance, Options, PassInfo};

const MODULE: &str = "
declare void @tick()

define void @twice() {
  call void @tick()
  call void @tick()
  ret void
}";

struct CountCalls;

impl Pass for CountCalls {
    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> minillc::ir::Result<()> {
        let insts = function.all_insts();
        context.stats.add("calls", insts.filter(|&inst| function.is(inst, Traits::CALL)).count() as u64);
        Ok(())
    }
}

fn main() -> Result<(), Failure> {
    let mut options = Options { time_passes: true, verify_each: true, validate_each: true, ..Options::default() };
    options.pipeline.custom.push(CustomPass {
        info: PassInfo::new("count-calls", "Counts calls", Properties::NO_VREGS, || CountCalls),
        place: Some(Boundary::After(Instance::named("machine-cp"))),
    });
    let report = minillc::compile(MODULE.as_bytes(), &options)?.report;
    print!("{}\n{}", report.time_table(), report.stats_table());

    let own = report.stages.iter().find(|stage| stage.name == "count-calls");
    assert_eq!(own.map(|stage| stage.counts()), Some(vec![("calls", 2)]));
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Failure> {
    main()
}
