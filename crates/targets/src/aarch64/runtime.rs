//! What is done with the help of the run-time system: thread-local variables and atomic changes.

use minillc_ir::llvm::ThreadModel;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Operand, VReg, def};
use minillc_ir::operands;
use minillc_isel::{Builder, call_library};

use super::instructions::op::*;
use super::object::thread;
use super::registers::reg;

pub fn thread_local(builder: &mut Builder<'_>, label: Operand, model: ThreadModel) -> VReg {
    let (ty, own) = (builder.pointer_type(), builder.thread_pointer());
    let distance = match model {
        ThreadModel::LocalExec => {
            return [(thread::HIGH, 12), (thread::LOW, 0)].into_iter().fold(own, |base, (part, shift)| {
                let sum = builder.function.new_vreg(ty);
                builder.emit(ADDXri, &operands![def(sum), base, label.modified(part), shift]);
                sum
            });
        }
        ThreadModel::InitialExec => builder.unary(LOADgot, Llt::S64, label.modified(thread::GOT_PAGE)),
        ThreadModel::Dynamic => {
            builder.emit(THREAD_DISTANCE, &[def(reg::x(0)), label]);
            builder.unary(COPY, Llt::S64, reg::x(0))
        }
    };
    builder.binary(G_PTR_ADD, own, distance)
}

/// These helpers, of libgcc and of compiler-rt, use single instructions on a processor that has them.
pub fn atomic(builder: &mut Builder<'_>, opcode: Opcode, pointer: VReg, values: &[VReg]) -> Option<VReg> {
    let (ty, mut values) = (builder.ty(values[0]), values.to_vec());
    let name = match opcode {
        G_ATOMIC_CMPXCHG => "cas",
        _ if ty.bits() > 64 => return None,
        G_ATOMICRMW_XCHG => "swp",
        G_ATOMICRMW_ADD | G_ATOMICRMW_SUB => "ldadd",
        G_ATOMICRMW_AND => "ldclr",
        G_ATOMICRMW_OR => "ldset",
        G_ATOMICRMW_XOR => "ldeor",
        _ => return None,
    };
    match opcode {
        G_ATOMICRMW_SUB => values[0] = builder.negate(values[0]),
        G_ATOMICRMW_AND => values[0] = builder.with_constant(G_XOR, values[0], -1),
        _ => {}
    }
    let arguments: Vec<_> = values.into_iter().chain([pointer]).map(|value| (value, false)).collect();
    call_library(
        builder,
        &super::abi::LOWERING,
        &format!("__aarch64_{name}{}_acq_rel", ty.bytes()),
        &arguments,
        Some((ty, false)),
    )
}
