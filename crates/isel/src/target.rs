//! What instruction selection needs from a target.

use minillc_ir::isa::{Bank, Class, Features, Mask, PhysReg};
use minillc_ir::llvm::{Convention, Input, SymbolData, ThreadModel};
use minillc_ir::mir::{Inst, Llt, Opcode, Operand, VReg};
use minillc_ir::pass::Pass;

use crate::{Assignment, Builder, Group, LegalRule, Piece, Selector};

/// The instructions that call and return. Each takes the callee, if any, as its only explicit operand.
#[derive(Clone, Copy)]
pub struct CallOpcodes {
    pub direct: Opcode,
    pub indirect: Opcode,
    /// The same two for a callee that may come back by an indirect branch, where branch targets are enforced.
    pub direct_with_landing: Opcode,
    pub indirect_with_landing: Opcode,
    /// The tail calls have a second operand, which is 0.
    pub direct_tail: Opcode,
    pub indirect_tail: Opcode,
    /// Holds the callee of an indirect tail call, out of the epilogue's way.
    pub tail_callee: PhysReg,
    pub ret: Opcode,
    pub mask: Mask,
}

/// What a variadic function's entry leaves for `va_start`: the values with which a `va_list` is filled, in order.
pub type VariadicArea = smallvec::SmallVec<[VReg; 5]>;

/// What an operand of inline assembly has become.
pub enum InlineOperand {
    /// The registers that hold a value of so many bits, lowest first.
    Registers(Vec<PhysReg>, u32),
    /// The register that holds the address.
    Memory(PhysReg),
    Number(i64),
    Symbol(String),
}

/// The letters of inline assembly's constraints and modifiers.
pub struct InlineSyntax {
    /// The bank that a letter asks for, the widest register of it, and the first unit that is out of bounds.
    pub registers: fn(u8) -> Option<(Bank, u32, u16)>,
    /// Whether a letter is one for constants that takes this one.
    pub admits: fn(u8, i64) -> bool,
    /// The register that a constraint names in braces, if not by its name in assembly.
    pub alias: fn(&str) -> Option<PhysReg>,
    /// An operand's text, given its modifier. Without this, only an empty template is taken.
    pub spell: Option<SpellOperand>,
}

pub type SpellOperand = fn(&InlineOperand, Option<char>) -> Option<String>;

pub struct Lowering {
    /// The widest integer that one register holds.
    pub native_bits: u32,
    /// The widest load or store, which copies of memory are made of.
    pub widest_access: Llt,
    /// The first offset that an access of so many bytes cannot add to its base.
    pub offset_reach: fn(i64) -> i64,
    pub legal_rules: &'static [LegalRule],
    /// Whether it has an operation on vectors of 64 or 128 bits, with lanes of so many bits.
    pub has_on_vectors: fn(Opcode, u32) -> bool,
    /// The pass that gives each value a bank.
    pub bank_selector: fn() -> Box<dyn Pass>,
    /// The class that holds a legal type in a bank.
    pub class_for: fn(Bank, Llt, Features) -> Option<Class>,
    /// Replaces a generic instruction by the target's rules. Returns whether one matched.
    pub select: fn(&mut Selector<'_>, Inst) -> bool,
    pub inline_syntax: &'static InlineSyntax,
    pub calls: CallOpcodes,
    /// Those that it has besides C's.
    pub conventions: &'static [Convention],
    /// The widest piece of a float or a vector that is passed in one register of their own, or 0 if none is.
    pub float_piece_bits: fn(&Assignment) -> u32,
    /// Whether a structure of equal scalars is placed as an array of them is.
    pub groups_structures: bool,
    /// The calling convention: gives each of a group's pieces a place.
    pub assign: fn(&mut Assignment, &Group, &mut [Piece]),
    pub kind: Kind,
}

pub enum Kind {
    Cpu(CpuLowering),
    Gpu(&'static dyn GpuLowering),
}

impl Lowering {
    #[inline]
    pub fn gpu(&self) -> Option<&'static dyn GpuLowering> {
        if let Kind::Gpu(gpu) = self.kind { Some(gpu) } else { None }
    }

    pub(crate) fn cpu(&self) -> Option<&CpuLowering> {
        if let Kind::Cpu(cpu) = &self.kind { Some(cpu) } else { None }
    }
}

/// Does an atomic access, given its opcode, its address and its values, and gives what the memory held.
pub type Atomic = fn(&mut Builder<'_>, Opcode, VReg, &[VReg]) -> Option<VReg>;

/// What a CPU adds: a run-time library, variadic functions, threads, and frames that can be walked.
pub struct CpuLowering {
    /// Its own functions in place of libgcc's, which take floats in integer registers. Each has libgcc's name, its
    /// own, and how many results of the same type come before the one that is wanted.
    pub helpers: &'static [(&'static str, &'static str, usize)],
    /// For an access that is not legal, if there is a way.
    pub atomic: Atomic,
    /// The address of the thread's own copy of a variable.
    pub thread_local: fn(&mut Builder<'_>, Operand, ThreadModel) -> VReg,
    /// The instructions for `__builtin_setjmp` and `__builtin_longjmp`. They take and give as a function does.
    pub long_jumps: Option<[Opcode; 2]>,
    /// Stores the argument registers that the named parameters left over.
    pub save_variadic_registers: fn(&mut Builder<'_>, &Assignment) -> VariadicArea,
    pub va_list_bytes: u64,
    /// A return address without its signature.
    pub unsigned_address: fn(&mut Builder<'_>, VReg) -> VReg,
}

/// What a GPU's function finds in registers besides its parameters.
#[derive(Default)]
pub struct Environment {
    /// The address of a kernel's arguments.
    pub arguments: Option<VReg>,
    /// Indexed by [`Input`].
    pub inputs: [Option<VReg>; Input::ALL.len()],
    /// What each call hands on: the register, its value, and the inputs for which a callee needs it.
    pub forwarded: Vec<(PhysReg, VReg, &'static [Input])>,
}

/// What a GPU adds. It has no run-time library, no jump tables, no tail calls and no variadic functions.
pub trait GpuLowering: Sync {
    /// Starts a function. The error says what is not supported.
    fn enter(&self, builder: &mut Builder<'_>, data: &SymbolData<'_>) -> Result<Environment, String>;

    fn return_opcode(&self, convention: Convention, has_results: bool) -> Opcode;

    /// Converts a pointer to an address space with pointers of another size.
    fn cast_address(&self, builder: &mut Builder<'_>, ty: Llt, pointer: VReg) -> Option<VReg>;

    /// Computes what another target's library would. The inputs fill their registers.
    fn expand(&self, builder: &mut Builder<'_>, opcode: Opcode, ty: Llt, inputs: &[VReg]) -> Option<VReg>;

    /// Makes the operands of an instruction that is being selected legal together, and as cheap as they can be.
    fn fit(&self, selector: &mut Selector<'_>, opcode: &mut Opcode, operands: &mut [Operand]);
}
