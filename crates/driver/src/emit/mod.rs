//! Writing the output. Each function is emitted on its own thread, and the module is then put together in order.

mod assembly;
mod code;
mod dwarf;
mod ehabi;
mod elf;
mod lines;
mod object;
mod sections;
mod symbols;
mod unwind;

use gimli::write::CallFrameInstruction;
use minillc_ir::isa::Traits;
use minillc_ir::llvm::{FunctionFlags, Symbol};
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::{Function, Inst, InstFlags, generic};
use minillc_ir::{Block, Result, put, refuse};

use minillc_targets::{Description, Kernels, UnwindFormat, Usage};

use crate::manager::Plan;
pub use lines::SourceFiles;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Assembly,
    Object,
    Mir,
}

/// One function's share of the output.
pub struct Emitted {
    output: Output,
    usage: Option<Usage>,
    origin: Option<lines::Origin>,
}

#[expect(clippy::large_enum_variant, reason = "a module holds one variant only, and a box would cost an allocation")]
enum Output {
    Text(Vec<u8>),
    Code(code::Code),
}

/// What a function's code is written to.
trait Sink {
    fn block(&mut self, block: Block);
    fn inst(&mut self, inst: Inst) -> Result<()>;
    /// A change to the unwind information that holds from here on.
    fn unwind(&mut self, change: CallFrameInstruction);
    /// The line of the source that the code is from, from here on.
    fn line(&mut self, line: lines::Line);
    /// A number by which debug information can refer to this place. In an object it is the offset.
    fn mark(&mut self) -> u32;
}

#[derive(Default)]
pub struct Emitter {
    layout: minillc_passes::CodeLayout,
    walker: Walker,
}

#[derive(Default)]
struct Walker {
    unwinder: unwind::Unwinder,
    tracker: lines::Tracker,
    /// That of the last function.
    origin: Option<lines::Origin>,
}

impl Emitter {
    /// `number` tells the function's local labels from those of the others.
    pub fn function(&mut self, plan: &Plan<'_>, function: &Function, number: usize) -> Result<Emitted> {
        let (mut text, kernels) = (Vec::new(), plan.target.format.kernels);
        let usage = kernels.map(|kernels| (kernels.usage)(function, plan.module));
        match plan.format {
            Format::Mir => Printer { function, module: plan.module }.document(&mut text),
            Format::Assembly => {
                assembly::function(plan, function, number, &mut text, |sink| self.walker.walk(plan, function, sink))?
            }
            Format::Object => {
                self.layout.compute(function);
                return code::function(plan, function, &self.layout, |sink| self.walker.walk(plan, function, sink))
                    .map(|code| Emitted { output: Output::Code(code), usage, origin: self.walker.origin.take() });
            }
        }
        Ok(Emitted { output: Output::Text(text), usage, origin: self.walker.origin.take() })
    }
}

fn needs_unwind_table(plan: &Plan<'_>, function: Symbol) -> bool {
    let flags = plan.module.symbols[function].attributes.flags;
    flags.contains(FunctionFlags::UNWIND_TABLE) || !flags.contains(FunctionFlags::NO_UNWIND)
}

/// Whether DWARF describes a function's frame. Where programs unwind by other means, that is only for a debugger.
fn has_frame_table(plan: &Plan<'_>, function: Symbol) -> bool {
    match plan.target.format.unwind {
        UnwindFormat::None => false,
        _ if plan.module.symbols[function].description.is_some() => true,
        format => format == UnwindFormat::Dwarf && needs_unwind_table(plan, function),
    }
}

/// What tells the linker about all of the module's code.
fn description(plan: &Plan<'_>) -> Option<Description> {
    (plan.target.format.description)(plan.module, plan.all_features)
}

impl Walker {
    /// Gives a sink the blocks and the instructions in order, with the unwind and debug information between them.
    fn walk(&mut self, plan: &Plan<'_>, function: &Function, sink: &mut impl Sink) -> Result<()> {
        let unwinds = has_frame_table(plan, function.symbol) && self.unwinder.prepare(plan.target, function);
        let has_lines = self.tracker.start(plan, function, sink)?;
        for &block in &function.layout {
            sink.block(block);
            if unwinds {
                self.unwinder.enter(function, block, |change| sink.unwind(change));
            }
            for inst in function.insts(block) {
                let row = function.row(inst);
                if row.size > 0 && function.features.has(row.needs) || row.is(Traits::TEXT) && function.size(inst) > 0 {
                    if has_lines && !row.is(Traits::DATA) {
                        self.tracker.step(plan, function, inst, sink)?;
                    }
                    sink.inst(inst)?;
                } else if !row.is(Traits::META | Traits::TEXT) || function[inst].opcode == generic::UNKNOWN {
                    return cannot_emit(plan, function, inst);
                }
                if unwinds && function[inst].flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY) {
                    self.unwinder.step(plan.target, function, inst, |change| sink.unwind(change));
                }
            }
        }
        self.origin = has_lines.then(|| self.tracker.finish(function, sink));
        Ok(())
    }
}

#[cold]
fn cannot_emit<T>(plan: &Plan<'_>, function: &Function, inst: Inst) -> Result<T> {
    refuse!(function[inst].loc, "emitting `{}`", Printer { function, module: plan.module }.describe(inst))
}

/// The whole output, given that of each function in order.
pub fn module(plan: &Plan<'_>, functions: Vec<Emitted>) -> Result<Vec<u8>> {
    let (mut texts, mut codes, mut usages, mut origins) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for function in functions {
        usages.extend(function.usage);
        origins.push(function.origin);
        match function.output {
            Output::Text(text) => texts.push(text),
            Output::Code(code) => codes.push(code),
        }
    }
    let kernels = || {
        let format = plan.target.format.kernels;
        format.map_or(Ok(Kernels::default()), |format| (format.describe)(plan.module, plan.all_features, &usages))
    };
    match plan.format {
        Format::Assembly => assembly::module(plan, &texts, &origins, &kernels()?),
        Format::Object => object::module(plan, codes, &origins, &kernels()?),
        Format::Mir => {
            let mut out = Vec::new();
            if plan.mir.is_none_or(|file| file.ir.is_some()) {
                let ir = plan.mir.and_then(|file| file.ir.clone()).map_or(plan.text, |range| &plan.text[range]);
                let ir = ir.strip_prefix(crate::compile::BYTE_ORDER_MARK).unwrap_or(ir).trim_ascii();
                put!(&mut out, "--- |");
                for line in ir
                    .split(|&byte| byte == b'\n')
                    .map(<[u8]>::trim_ascii_end)
                    .filter(|line| !line.trim_ascii_start().starts_with(b";"))
                {
                    put!(
                        &mut out,
                        "\n  ",
                        if plan.mir.is_some() { line.strip_prefix(b"  ").unwrap_or(line) } else { line }
                    );
                }
                put!(&mut out, "\n...\n");
            }
            texts.iter().for_each(|text| out.extend_from_slice(text));
            Ok(out)
        }
    }
}
