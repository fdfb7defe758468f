//! What AArch64 does in one instruction, and what it leaves to the libraries. The rest is lowered.

use minillc_ir::mir::Opcode;
use minillc_ir::mir::generic::*;
use minillc_isel::{Action, LegalRule, ROUNDING, TRANSCENDENTAL};

#[rustfmt::skip]
pub const RULES: &[LegalRule] = &[
    LegalRule::new(Action::Legal, &[32, 64], &[
        G_ADD, G_SUB, G_MUL, G_SDIV, G_UDIV, G_SMULH, G_UMULH, G_AND, G_OR, G_XOR, G_SHL, G_LSHR, G_ASHR, G_ROTR,
        G_CTLZ, G_CTPOP, G_BSWAP, G_BITREVERSE, G_SEXT_INREG, G_ICMP, G_SELECT, G_PTR_ADD, G_PTRTOINT, G_INTTOPTR,
        G_LOAD, G_ZEXTLOAD, G_SEXTLOAD, G_STORE,
        G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FMA, G_FNEG, G_FABS, G_FSQRT, G_FCMP, G_FMINNUM, G_FMAXNUM, G_FMINIMUM,
        G_FMAXIMUM, G_FPEXT, G_FPTRUNC, G_FPTOSI, G_FPTOUI, G_SITOFP, G_UITOFP,
    ]),
    LegalRule::new(Action::Legal, &[32, 64], ROUNDING),
    LegalRule::new(Action::Legal, &[32, 64], &[G_FROM_HALF, G_TO_HALF]),
    LegalRule::new(Action::Library, &[128], &[
        G_SDIV, G_UDIV, G_SREM, G_UREM, G_FADD, G_FSUB, G_FMUL, G_FDIV, G_FMA, G_FSQRT, G_FCMP, G_FMINNUM, G_FMAXNUM,
    ]),
    LegalRule::new(Action::Library, &[128], ROUNDING),
    LegalRule::new(Action::Library, &[32, 64, 128], TRANSCENDENTAL),
];

pub fn has_on_vectors(opcode: Opcode, lane_bits: u32) -> bool {
    match opcode {
        G_ADD | G_SUB | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_ABS | G_ICMP | G_SELECT | G_ZEXT
        | G_SEXT => true,
        G_SADDSAT | G_UADDSAT | G_SSUBSAT | G_USUBSAT => true,
        G_MUL | G_SMIN | G_SMAX | G_UMIN | G_UMAX => lane_bits < 64,
        G_FADD | G_FSUB | G_FMUL | G_FDIV | G_FMA | G_FNEG | G_FABS | G_FSQRT | G_FMINNUM | G_FMAXNUM | G_FCMP => {
            lane_bits >= 32
        }
        G_SITOFP | G_UITOFP | G_FPTOSI | G_FPTOUI => lane_bits >= 32,
        _ => false,
    }
}
