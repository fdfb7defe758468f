//! What is done with the help of the run-time system: thread-local variables and atomic changes.

use minillc_ir::llvm::ThreadModel;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Llt, Opcode, Operand, VReg, def};
use minillc_ir::operands;
use minillc_isel::{Builder, call_library};

use super::instructions::op::*;

pub fn thread_local(builder: &mut Builder<'_>, label: Operand, model: ThreadModel) -> VReg {
    let ty = builder.pointer_type();
    if model == ThreadModel::Dynamic {
        let entry = builder.unary(t2LDRLIT_tls_dynamic, ty, label);
        return call_library(builder, &super::abi::LOWERING, "__tls_get_addr", &[(entry, false)], Some((ty, false)))
            .expect("a result");
    }
    let opcode = if model == ThreadModel::LocalExec { t2LDRLIT_tls_local } else { t2LDRLIT_tls_initial };
    let (own, distance) = (builder.thread_pointer(), builder.unary(opcode, Llt::S32, label));
    builder.binary(G_PTR_ADD, own, distance)
}

/// libgcc has a function for each change. A load cannot be one, since its memory may be read-only.
pub fn atomic(builder: &mut Builder<'_>, opcode: Opcode, pointer: VReg, values: &[VReg]) -> Option<VReg> {
    let ty = Some(builder.ty(values[0])).filter(|ty| ty.bits() <= 64)?;
    let name = match opcode {
        G_LOAD => {
            let words = [0, 1].map(|_| builder.function.new_vreg(Llt::S32));
            builder.emit(t2LDREXD, &operands![def(words[0]), def(words[1]), pointer]);
            builder.emit(t2DMB, &operands![0b1011]);
            return Some(builder.merge(&words));
        }
        G_ATOMIC_CMPXCHG => "val_compare_and_swap",
        G_ATOMICRMW_ADD => "fetch_and_add",
        G_ATOMICRMW_SUB => "fetch_and_sub",
        G_ATOMICRMW_AND => "fetch_and_and",
        G_ATOMICRMW_OR => "fetch_and_or",
        G_ATOMICRMW_XOR => "fetch_and_xor",
        _ => return None,
    };
    let arguments: Vec<_> = [pointer].iter().chain(values).map(|&value| (value, false)).collect();
    call_library(
        builder,
        &super::abi::LOWERING,
        &format!("__sync_{name}_{}", ty.bytes()),
        &arguments,
        Some((ty, false)),
    )
}
