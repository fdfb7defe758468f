//! The processors that minillc compiles for.
//!
//! A target is a folder with its registers, its instruction table (`table/`), its selection rules (`rules/`), its
//! calling convention, its frames, and what object files need to know of it. The build script compiles the table and
//! the rules. Everything else in minillc sees a target only as a [`Target`].

#![expect(non_upper_case_globals, reason = "opcodes and classes are spelled as LLVM spells them")]

mod aarch64;
mod amdgpu;
mod arm;
mod numbers;

use std::sync::LazyLock;

use minillc_ir::Align;
use minillc_ir::isa::{Features, Fixup, Isa, PhysReg};
use minillc_ir::llvm::{Convention, DataLayout, Module, Symbol};
use minillc_ir::mir::{Function, Inst, Modifier};
use minillc_ir::pass::Pass;
use minillc_isel::Lowering;
use minillc_passes::FrameLowering;

/// Every target.
pub static TARGETS: [&Target; 3] = [&aarch64::TARGET, &arm::TARGET, &amdgpu::TARGET];

pub struct Target {
    pub name: &'static str,
    /// Whether `-march` or the first part of a triple chooses it.
    pub is_named: fn(&str) -> bool,
    /// Refuses a system or an environment, from the rest of a triple, whose ABI it does not follow.
    pub check_system: fn(&[&str]) -> Result<(), String>,
    /// What a processor has. It is refused if it lacks something that the code takes for granted.
    pub features: fn(&Processor<'_>) -> Result<Features, String>,
    pub isa: &'static LazyLock<Isa>,
    pub data_layout: DataLayout,
    pub lowering: &'static Lowering,
    pub frames: &'static dyn FrameLowering,
    pub format: &'static ObjectFormat,
    /// What an instruction of a prologue or an epilogue does to the frame.
    pub unwind_steps: fn(&Function, Inst, &mut dyn FnMut(UnwindStep)),
    /// The passes of its own, in order.
    pub passes: &'static [TargetPass],
}

/// A processor, as the triple, the options and a function's attributes describe it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Processor<'a> {
    /// The first part of the triple.
    pub arch: &'a str,
    /// The rest of it.
    pub system: &'a str,
    pub convention: Convention,
    /// The most work-items in a GPU's group, or 0 if that is not stated.
    pub max_group_size: u16,
    pub cpu: Option<&'a [u8]>,
    /// Lists such as `+crc,-sve`. The second overrides the first.
    pub changes: [&'a [u8]; 2],
}

impl Processor<'_> {
    fn changes(&self) -> impl Iterator<Item = &[u8]> {
        self.changes.iter().flat_map(|list| list.split(|&byte| byte == b',')).filter(|change| !change.is_empty())
    }
}

/// Where in the pipeline a target's pass runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Just before banks are chosen.
    Legalized,
    /// Just after registers are.
    Allocated,
    /// Once the blocks are placed.
    Placed,
}

pub struct TargetPass {
    pub name: &'static str,
    pub summary: &'static str,
    pub stage: Stage,
    /// It only improves the code, so -O0 does without it.
    pub optional: bool,
    pub new: fn() -> Box<dyn Pass>,
}

/// What assembly and ELF objects need to know of a target.
pub struct ObjectFormat {
    pub elf_machine: u16,
    /// The header's flags, ABI and version of that.
    pub elf_identity: fn(&Module<'_>, Features) -> (u32, u8, u8),
    /// A relocation's addend is in the place that it changes.
    pub addends_in_place: bool,
    /// Thumb code: a function's address is odd.
    pub odd_functions: bool,
    /// Jump tables follow their branches, and are not data.
    pub tables_in_code: bool,
    pub unwind: UnwindFormat,
    /// The relocation for an instruction's address operand.
    pub relocation: fn(Fixup, Modifier) -> Option<u32>,
    /// The relocation for an address of so many bytes in data; relative to its own place, or not.
    pub data_relocation: fn(u8, bool) -> Option<u32>,
    /// What assembly writes before and after a label, for each modifier.
    pub modifier_affixes: &'static [(&'static str, &'static str)],
    pub immediate_prefix: &'static str,
    /// An instruction that does nothing, to pad with. Its length is the alignment of all code.
    pub nop: &'static [u8],
    /// The local symbol that marks the start of code in a section. `$d` then marks that of data among it.
    pub code_marker: Option<&'static str>,
    /// What tells the linker about all of a module's code, given the features that its functions may use.
    pub description: fn(&Module<'_>, Features) -> Option<Description>,
    pub kernels: Option<KernelFormat>,
}

/// How a GPU's kernels are described to whatever launches them.
#[derive(Clone, Copy)]
pub struct KernelFormat {
    pub usage: fn(&Function, &Module<'_>) -> Usage,
    pub describe: fn(&Module<'_>, Features, &[Usage]) -> minillc_ir::Result<Kernels>,
}

/// What one function takes of a GPU, apart from what its callees do.
pub struct Usage {
    function: Symbol,
    features: Features,
    vector_registers: u16,
    scalar_registers: u16,
    stack_bytes: u64,
    callees: Vec<Symbol>,
}

#[derive(Default)]
pub struct Kernels {
    /// The directives that start an assembly file, and those that end it.
    pub head: String,
    pub tail: String,
    /// For an object: each kernel's descriptor, the note with their metadata, and what follows all code.
    pub descriptors: Vec<(Symbol, [u8; 64])>,
    pub note: Vec<u8>,
    pub code_end: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindFormat {
    None,
    /// `.eh_frame`
    Dwarf,
    /// `.ARM.exidx`
    Arm,
}

/// A section, and the directives that start an assembly file to the same effect.
pub struct Description {
    pub section: &'static str,
    pub elf_type: u32,
    pub is_loaded: bool,
    pub align: Align,
    pub bytes: Vec<u8>,
    pub directives: String,
}

/// One change to a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindStep {
    /// `to = from + offset`, where each is the stack pointer or the frame pointer.
    Move {
        to: PhysReg,
        from: PhysReg,
        offset: i64,
    },
    /// The caller's value of a register is now at an offset from the stack pointer.
    Save(PhysReg, i64),
    Restore(PhysReg),
    /// The return address is signed, or no longer is.
    ToggleSigned,
}
