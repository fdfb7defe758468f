//! What AArch64 does in one instruction, and what it leaves to the libraries. The rest is lowered.

use minillc_ir::mir::generic::*;
use minillc_isel::{Action, LegalRule};

#[rustfmt::skip]
pub const RULES: &[LegalRule] = &[
    LegalRule { action: Action::Legal, widths: &[32, 64], opcodes: &[
        G_ADD, G_SUB, G_MUL, G_SDIV, G_UDIV, G_SMULH, G_UMULH, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ROTR,
        G_CTLZ, G_CTPOP, G_BSWAP, G_BITREVERSE, G_SEXT_INREG, G_ICMP, G_SELECT, G_PTR_ADD, G_PTRTOINT, G_INTTOPTR,
        G_LOAD, G_ZEXTLOAD, G_SEXTLOAD, G_STORE,
        G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FMA, G_FNEG, G_FABS, G_FSQRT, G_FCMP,
        G_FMINNUM, G_FMAXNUM, G_FMINIMUM, G_FMAXIMUM, G_FFLOOR, G_FCEIL, G_FRINT, G_FNEARBYINT,
        G_INTRINSIC_TRUNC, G_INTRINSIC_ROUND, G_INTRINSIC_ROUNDEVEN,
        G_FPEXT, G_FPTRUNC, G_FPTOSI, G_FPTOUI, G_SITOFP, G_UITOFP,
    ] },
    LegalRule { action: Action::Library, widths: &[128], opcodes: &[
        G_SDIV, G_UDIV, G_SREM, G_UREM,
        G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FMA, G_FSQRT, G_FCMP, G_FMINNUM, G_FMAXNUM,
        G_FFLOOR, G_FCEIL, G_FRINT, G_FNEARBYINT, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUND, G_INTRINSIC_ROUNDEVEN,
    ] },
    LegalRule { action: Action::Library, widths: &[32, 64, 128], opcodes: &[
        G_FREM, G_FPOW, G_FPOWI, G_FLDEXP, G_LROUND, G_INTRINSIC_LRINT,
        G_FSIN, G_FCOS, G_FTAN, G_FASIN, G_FACOS, G_FATAN, G_FATAN2, G_FSINH, G_FCOSH, G_FTANH,
        G_FEXP, G_FEXP2, G_FEXP10, G_FLOG, G_FLOG2, G_FLOG10,
    ] },
];
