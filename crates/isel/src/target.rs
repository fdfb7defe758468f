//! What instruction selection needs from a target.

use minillc_ir::Align;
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

/// A function of the run-time library that takes its floats in integer registers.
#[derive(Clone, Copy)]
pub struct Helper {
    pub name: &'static str,
    /// How many results of the same type come before the one that is wanted.
    pub skipped_results: usize,
}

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

pub trait Lowering: Sync {
    /// The widest integer that one register holds.
    fn native_bits(&self) -> u32;

    /// The widest load or store, which copies of memory are made of.
    fn widest_access(&self) -> Llt;

    fn stack_align(&self) -> Align;

    /// The first offset that an access of so many bytes cannot add to its base.
    fn offset_reach(&self, _bytes: i64) -> i64 {
        4096
    }

    fn legal_rules(&self) -> &'static [LegalRule];

    /// Whether it has an operation on vectors of 64 or 128 bits, with lanes of so many bits.
    fn has_on_vectors(&self, _opcode: Opcode, _lane_bits: u32) -> bool {
        false
    }

    /// The pass that gives each value a bank.
    fn bank_selector(&self) -> Box<dyn Pass>;

    fn gpu(&self) -> Option<&'static dyn GpuLowering> {
        None
    }

    /// The class that holds a legal type in a bank.
    fn class_for(&self, bank: Bank, ty: Llt, features: Features) -> Option<Class>;

    /// Replaces a generic instruction by the target's rules. Returns whether one matched.
    fn select(&self, selector: &mut Selector<'_>, inst: Inst) -> bool;

    fn call_opcodes(&self) -> CallOpcodes;

    fn has_convention(&self, convention: Convention) -> bool;

    /// The target's own function in place of the one that libgcc calls `name`.
    fn helper(&self, _name: &str) -> Option<Helper> {
        None
    }

    /// Does an atomic access that is not legal, if there is a way, and gives what the memory held.
    fn atomic(&self, _builder: &mut Builder<'_>, _opcode: Opcode, _pointer: VReg, _values: &[VReg]) -> Option<VReg> {
        None
    }

    /// The address of the thread's own copy of a variable.
    fn thread_local(&self, _builder: &mut Builder<'_>, _label: Operand, _model: ThreadModel) -> VReg {
        unreachable!("the reader refuses thread-local variables on a GPU")
    }

    fn inline_syntax(&self) -> &'static InlineSyntax;

    /// The instructions for `__builtin_setjmp` and `__builtin_longjmp`. They take and give as a function does.
    fn long_jumps(&self) -> Option<[Opcode; 2]> {
        None
    }

    /// The widest piece of a float or a vector that is passed in one register of their own, or 0 if none is.
    fn float_piece_bits(&self, state: &Assignment) -> u32;

    /// Whether a structure of equal scalars is placed as an array of them is.
    fn groups_structures(&self) -> bool;

    /// The calling convention: gives each of a group's pieces a place.
    fn assign(&self, state: &mut Assignment, group: &Group, pieces: &mut [Piece]);

    /// Stores the argument registers that the named parameters left over.
    fn save_variadic_registers(&self, _builder: &mut Builder<'_>, _named: &Assignment) -> VariadicArea {
        VariadicArea::new()
    }

    fn va_list_bytes(&self) -> u64 {
        0
    }

    /// Where in a frame record the return address is.
    fn return_address_offset(&self) -> i64 {
        0
    }
    /// A return address without its signature.
    fn unsigned_address(&self, _builder: &mut Builder<'_>, address: VReg) -> VReg {
        address
    }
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
