//! What ARM does in one instruction or a few, and what it leaves to the libraries. The rest is lowered.

use minillc_ir::mir::generic::*;
use minillc_isel::{Action, LegalRule, ROUNDING, TRANSCENDENTAL};

use super::processor::{DIVIDE, FUSED_MULTIPLY_ADD};

#[rustfmt::skip]
pub const RULES: &[LegalRule] = &[
    LegalRule::new(Action::Legal, &[32], &[
        G_ADD, G_SUB, G_MUL, G_SMULH, G_UMULH, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ROTR, G_CTLZ, G_BSWAP,
        G_BITREVERSE, G_SEXT_INREG, G_ICMP, G_PTR_ADD, G_PTRTOINT, G_INTTOPTR, G_ZEXTLOAD, G_SEXTLOAD,
        G_ADD_PAIR, G_SUB_PAIR, G_UMUL_PAIR, G_SMUL_PAIR, G_SHL_PAIR, G_LSHR_PAIR, G_ASHR_PAIR, G_ICMP_PAIR,
    ]),
    LegalRule::new(Action::Legal, &[32, 64], &[
        G_LOAD, G_STORE, G_SELECT, G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FNEG, G_FABS, G_FSQRT, G_FCMP,
        G_FPEXT, G_FPTRUNC, G_FPTOSI, G_FPTOUI, G_SITOFP, G_UITOFP,
    ]),
    LegalRule::new(Action::Library, &[32, 64], &[G_SDIV, G_UDIV, G_SREM, G_UREM, G_FMA, G_FMINNUM, G_FMAXNUM]),
    LegalRule::new(Action::Library, &[32, 64], ROUNDING),
    LegalRule::new(Action::Library, &[32, 64], TRANSCENDENTAL),
    LegalRule::new(Action::Legal, &[32], &[G_SDIV, G_UDIV]).on(DIVIDE),
    LegalRule::new(Action::Lower, &[32], &[G_SREM, G_UREM]).on(DIVIDE),
    LegalRule::new(Action::Legal, &[32, 64], &[G_FMA]).on(FUSED_MULTIPLY_ADD),
];
