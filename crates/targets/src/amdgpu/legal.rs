//! What AMDGPU does in one instruction or a few, and what `expand` does in place of a library. The rest is lowered.

use minillc_ir::mir::generic::*;
use minillc_isel::{Action, LegalRule};

#[rustfmt::skip]
pub const RULES: &[LegalRule] = &[
    LegalRule::new(Action::Legal, &[32], &[
        G_ADD, G_SUB, G_MUL, G_SMULH, G_UMULH, G_SMIN, G_SMAX, G_UMIN, G_UMAX, G_ABS, G_ROTR, G_FSHR, G_CTLZ, G_CTTZ,
        G_CTPOP, G_BSWAP, G_BITREVERSE, G_SEXT_INREG, G_SELECT, G_ZEXTLOAD, G_SEXTLOAD, G_ADD_PAIR, G_SUB_PAIR,
        G_UMUL_PAIR, G_SMUL_PAIR,
    ]),
    LegalRule::new(Action::Legal, &[32, 64], &[
        G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ICMP, G_PTR_ADD, G_PTRTOINT, G_INTTOPTR, G_LOAD, G_STORE,
        G_FADD, G_FSUB, G_FMUL, G_FMA, G_FNEG, G_FABS, G_FCMP, G_FMINNUM, G_FMAXNUM, G_FPEXT, G_FPTRUNC, G_FPTOSI,
        G_FPTOUI, G_SITOFP, G_UITOFP, G_FFLOOR, G_FCEIL, G_FRINT, G_FNEARBYINT, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN,
        G_ATOMIC_CMPXCHG, G_ATOMICRMW_XCHG, G_ATOMICRMW_ADD, G_ATOMICRMW_SUB, G_ATOMICRMW_AND, G_ATOMICRMW_OR,
        G_ATOMICRMW_XOR, G_ATOMICRMW_MAX, G_ATOMICRMW_MIN, G_ATOMICRMW_UMAX, G_ATOMICRMW_UMIN,
    ]),
    LegalRule::new(Action::Library, &[32, 64], &[
        G_SDIV, G_UDIV, G_SREM, G_UREM, G_FDIV, G_FSQRT, G_FLDEXP, G_INTRINSIC_ROUND,
    ]),
    LegalRule::new(Action::Library, &[64], &[G_UMULH]),
];
