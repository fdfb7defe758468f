//! Writing the output. Each function is emitted on its own thread, and the module is then put together in order.

mod assembly;
mod code;
mod ehabi;
mod elf;
mod object;
mod sections;
mod unwind;

use gimli::write::CallFrameInstruction;
use minillc_ir::isa::Traits;
use minillc_ir::llvm::{FunctionFlags, Symbol};
use minillc_ir::mir::print::Printer;
use minillc_ir::mir::{Function, Inst, InstFlags, generic};
use minillc_ir::{Block, Result, put, refuse};

use minillc_targets::{Description, Kernels, UnwindFormat, Usage};

use crate::manager::Plan;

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
}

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
}

#[derive(Default)]
pub struct Emitter {
    layout: minillc_passes::CodeLayout,
    unwinder: unwind::Unwinder,
}

impl Emitter {
    /// `number` tells the function's local labels from those of the others.
    pub fn function(&mut self, plan: &Plan<'_>, function: &Function, number: usize) -> Result<Emitted> {
        let (mut text, kernels) = (Vec::new(), plan.target.object_format().kernels);
        let usage = kernels.map(|kernels| (kernels.usage)(function, plan.module));
        match plan.format {
            Format::Mir => Printer { function, module: plan.module }.document(&mut text),
            Format::Assembly => {
                assembly::function(plan, function, number, &mut text, |sink| self.unwinder.walk(plan, function, sink))?
            }
            Format::Object => {
                self.layout.compute(function);
                return code::function(plan, function, &self.layout, |sink| self.unwinder.walk(plan, function, sink))
                    .map(|code| Emitted { output: Output::Code(code), usage });
            }
        }
        Ok(Emitted { output: Output::Text(text), usage })
    }
}

fn needs_unwind_table(plan: &Plan<'_>, function: Symbol) -> bool {
    let flags = plan.module.symbols[function].attributes.flags;
    flags.contains(FunctionFlags::UNWIND_TABLE) || !flags.contains(FunctionFlags::NO_UNWIND)
}

fn has_eh_frame(plan: &Plan<'_>, function: Symbol) -> bool {
    plan.target.object_format().unwind == UnwindFormat::Dwarf && needs_unwind_table(plan, function)
}

/// What tells the linker about all of the module's code.
fn description(plan: &Plan<'_>) -> Option<Description> {
    (plan.target.object_format().description)(plan.module, plan.all_features)
}

impl unwind::Unwinder {
    /// Gives a sink the blocks and the instructions in order, with the unwind information between them.
    fn walk(&mut self, plan: &Plan<'_>, function: &Function, sink: &mut impl Sink) -> Result<()> {
        let unwinds = has_eh_frame(plan, function.symbol) && self.prepare(plan.target, function);
        for &block in &function.layout {
            sink.block(block);
            if unwinds {
                self.enter(function, block, |change| sink.unwind(change));
            }
            for inst in function.insts(block) {
                let row = function.row(inst);
                if row.size > 0 && function.features.has(row.needs) {
                    sink.inst(inst)?;
                } else if !row.is(Traits::META) || function[inst].opcode == generic::UNKNOWN {
                    return cannot_emit(plan, function, inst);
                }
                if unwinds && function[inst].flags.intersects(InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY) {
                    self.step(plan.target, function, inst, |change| sink.unwind(change));
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn cannot_emit<T>(plan: &Plan<'_>, function: &Function, inst: Inst) -> Result<T> {
    refuse!(function[inst].loc, "emitting `{}`", Printer { function, module: plan.module }.describe(inst))
}

/// The whole output, given that of each function in order.
pub fn module(plan: &Plan<'_>, functions: Vec<Emitted>) -> Result<Vec<u8>> {
    let (mut texts, mut codes, mut usages) = (Vec::new(), Vec::new(), Vec::new());
    for function in functions {
        usages.extend(function.usage);
        match function.output {
            Output::Text(text) => texts.push(text),
            Output::Code(code) => codes.push(code),
        }
    }
    let kernels = || {
        let format = plan.target.object_format().kernels;
        format.map_or(Ok(Kernels::default()), |format| (format.describe)(plan.module, plan.all_features, &usages))
    };
    match plan.format {
        Format::Assembly => assembly::module(plan, &texts, &kernels()?),
        Format::Object => object::module(plan, codes, &kernels()?),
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
