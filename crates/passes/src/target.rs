//! What the passes after register allocation need from a target.

use minillc_ir::isa::{Class, PhysReg};
use minillc_ir::llvm::FunctionFlags;
use minillc_ir::mir::{At, Function, Inst};

/// What a frame must hold.
#[derive(Clone, Debug)]
pub struct FrameShape {
    /// The callee-saved registers to save, in the order of the target's list.
    pub saved: smallvec::SmallVec<[PhysReg; 20]>,
    /// The sizes of the local objects together and of the outgoing arguments. Both keep the stack aligned.
    pub locals: u64,
    pub outgoing: u64,
    /// How far into the caller's frame the function looks.
    pub incoming: u64,
    /// The bytes at the top of the frame that hold arguments which came in registers, next to those on the stack.
    pub argument_area: u64,
    pub has_calls: bool,
    pub has_pointer: bool,
    pub is_dynamic: bool,
    /// The function has no caller.
    pub is_entry: bool,
    pub launch: minillc_ir::llvm::Launch,
    pub flags: FunctionFlags,
}

/// Where a target puts it. Offsets count up from the stack pointer after the prologue, or where the stack grows upward,
/// from that at entry.
#[derive(Clone, Copy, Debug)]
pub struct FramePlan {
    pub size: u64,
    pub locals_at: u64,
    /// The saved registers lie here in order, each as large as it is.
    pub saved_at: u64,
    /// Where the frame pointer points.
    pub pointer_at: u64,
    /// A register that keeps the stack pointer as the prologue left it.
    pub base_pointer: Option<PhysReg>,
    /// Some slot may be out of an instruction's reach, so a scratch register may be asked for.
    pub is_far: bool,
}

pub trait FrameLowering: Sync {
    /// The class from which scratch registers for addresses are taken.
    fn address_class(&self) -> Class;

    /// May add to the registers to save, or reorder them.
    fn plan_frame(&self, shape: &mut FrameShape) -> FramePlan;

    fn prologue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan);

    fn epilogue(&self, function: &mut Function, at: At, shape: &FrameShape, plan: &FramePlan);

    /// Makes an instruction use `base + offset` where its operand `index` names a slot.
    /// Returns `None` if that takes a scratch register and there is none.
    fn resolve_slot(
        &self,
        function: &mut Function,
        inst: Inst,
        index: usize,
        base: (PhysReg, i64),
        scratch: Option<PhysReg>,
    ) -> Option<()>;

    /// Inserts before a pseudo-instruction the instructions that it stands for. Returns `None` if it cannot.
    fn expand(&self, function: &mut Function, pseudo: Inst) -> Option<()>;
}
