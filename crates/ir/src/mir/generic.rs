//! The opcodes that every target has: generic operations, and the pseudo-instructions of the compiler itself.

use super::Opcode;
use crate::isa::OperandKind::{Any, Float, Int, Predicate, Value};
use crate::isa::{OperandKind, Row, Traits};

const IMM: OperandKind = OperandKind::Imm { min: i64::MIN, max: i64::MAX };
const BLOCK: OperandKind = OperandKind::Target { min: i32::MIN, max: i32::MAX };

/// Each line is `names: results = inputs, traits`.
macro_rules! rows {
    ($($($name:ident)+: $defs:tt = $uses:tt $traits:tt;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "LLVM's spelling")]
        enum Number { $($($name,)+)* }
        $($(pub const $name: Opcode = Opcode(Number::$name as u16);)+)*
        pub const ROWS: &[Row] = &[$($(rows!(@row $name $defs $uses $traits),)+)*];
    };
    (@row $name:ident [$($def:expr),*] [$($used:expr),*] [$($trait:ident)*]) => {
        Row {
            name: stringify!($name),
            operands: &[$($def,)* $($used),*],
            defs: <[OperandKind]>::len(&[$($def),*]) as u8,
            traits: if matches!(stringify!($name).as_bytes(), [b'G', b'_', ..]) { Traits::GENERIC } else { Traits::empty() }
                $(.union(Traits::$trait))*,
            ..Row::BLANK
        }
    };
}

rows! {
    COPY: [Value] = [Value] [];
    PHI G_PHI: [Value] = [] [PHI VARIADIC];
    IMPLICIT_DEF: [Value] = [] [META REMAT];
    // The input as the given part of a wider register whose other bits are already zero.
    SUBREG_TO_REG: [Value] = [IMM, Value, IMM] [];
    // A tuple, from each of its parts and the place of that part.
    REG_SEQUENCE: [Value] = [Value, IMM, Value, IMM] [VARIADIC];
    KILL BUNDLE: [] = [] [META VARIADIC];
    CFI_INSTRUCTION: [] = [] [META VARIADIC EFFECTS];
    DBG_VALUE DBG_VALUE_LIST DBG_INSTR_REF DBG_PHI DBG_LABEL: [] = [] [META VARIADIC];
    // An instruction that the target does not describe. Its name is kept beside the function.
    UNKNOWN: [] = [] [VARIADIC EFFECTS LOAD STORE];

    // Our own: inline assembly. It has the most bytes that it can take and, unless that is 0, its finished text.
    INLINE_TEXT: [] = [IMM] [VARIADIC EFFECTS LOAD STORE TEXT];

    // Leaves. They have no inputs, and selection builds each anew where it is used.
    G_IMPLICIT_DEF: [Value] = [] [REMAT];
    G_CONSTANT: [Int] = [IMM] [REMAT];
    G_FCONSTANT: [Float] = [IMM] [REMAT];
    G_FRAME_INDEX G_GLOBAL_VALUE G_JUMP_TABLE: [Int] = [Any] [REMAT];

    G_ADD G_MUL G_AND G_OR G_XOR G_SMULH G_UMULH G_SMIN G_SMAX G_UMIN G_UMAX G_SADDSAT G_UADDSAT:
        [Int] = [Int, Int] [COMMUTATIVE];
    G_SUB G_SDIV G_UDIV G_SREM G_UREM G_SHL G_LSHR G_ASHR G_ROTR G_PTR_ADD G_PTRMASK G_SSUBSAT G_USUBSAT G_SCMP G_UCMP
        G_SSHLSAT G_USHLSAT: [Int] = [Int, Int] [];
    G_FSHL G_FSHR: [Int] = [Int, Int, Int] [];
    G_ABS G_CTLZ G_CTTZ G_CTPOP G_BSWAP G_BITREVERSE: [Int] = [Int] [];
    G_SADDO G_UADDO G_SSUBO G_USUBO G_SMULO G_UMULO: [Int, Int] = [Int, Int] [];
    G_TRUNC G_ZEXT G_SEXT G_ANYEXT G_PTRTOINT G_INTTOPTR: [Int] = [Int] [];
    G_SEXT_INREG: [Int] = [Int, IMM] [];
    // Rules do not look through `G_FREEZE`. The translator leaves no `G_ADDRSPACE_CAST`.
    G_BITCAST G_FREEZE G_ADDRSPACE_CAST: [Value] = [Value] [];
    G_MERGE_VALUES: [Value] = [Int, Int] [VARIADIC];
    G_UNMERGE_VALUES: [Int, Int] = [Value] [VARIADIC];
    // Our own, for values in two registers. Each such value is two operands, the low part first.
    G_ADD_PAIR G_SUB_PAIR: [Int, Int] = [Int, Int, Int, Int] [];
    G_UMUL_PAIR G_SMUL_PAIR: [Int, Int] = [Int, Int] [];
    G_SHL_PAIR G_LSHR_PAIR G_ASHR_PAIR: [Int, Int] = [Int, Int, Int] [];
    // The predicate is "less than" or its opposite.
    G_ICMP_PAIR: [Int] = [Predicate, Int, Int, Int, Int] [];
    // A narrow lane is in the low bits of its register.
    G_BUILD_VECTOR: [Float] = [Value, Value] [VARIADIC];
    G_EXTRACT_VECTOR_ELT: [Value] = [Float, Int] [];
    // Once legal, a comparison of vectors sets all the bits of a lane, and a select of them goes bit by bit.
    G_ICMP: [Int] = [Predicate, Int, Int] [];
    G_SELECT: [Value] = [Int, Value, Value] [];

    G_FADD G_FMUL G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM G_FMINIMUMNUM G_FMAXIMUMNUM:
        [Float] = [Float, Float] [COMMUTATIVE];
    G_FSUB G_FDIV G_FREM G_FCOPYSIGN G_FPOW: [Float] = [Float, Float] [];
    G_FMA: [Float] = [Float, Float, Float] [];
    G_FNEG G_FABS G_FSQRT G_FFLOOR G_FCEIL G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC G_INTRINSIC_ROUND
        G_INTRINSIC_ROUNDEVEN G_FPEXT G_FPTRUNC G_FCANONICALIZE
        G_FSIN G_FCOS G_FTAN G_FASIN G_FACOS G_FATAN G_FSINH G_FCOSH G_FTANH
        G_FEXP G_FEXP2 G_FEXP10 G_FLOG G_FLOG2 G_FLOG10: [Float] = [Float] [];
    // Our own: a half is in the low bits of a 32-bit register.
    G_FROM_HALF G_TO_HALF: [Float] = [Float] [];
    G_FATAN2: [Float] = [Float, Float] [];
    G_FPOWI G_FLDEXP: [Float] = [Float, Int] [];
    G_FPTOSI G_FPTOUI G_FPTOSI_SAT G_FPTOUI_SAT G_LROUND G_INTRINSIC_LRINT: [Int] = [Float] [];
    G_SITOFP G_UITOFP: [Float] = [Int] [];
    G_FCMP: [Int] = [Predicate, Float, Float] [];

    G_LOAD: [Value] = [Int] [LOAD];
    G_ZEXTLOAD G_SEXTLOAD: [Int] = [Int] [LOAD];
    // Stores as many low bytes of the value as its memory operand says.
    G_STORE: [] = [Value, Int] [STORE];
    // Each takes an address first, and gives what the memory held.
    G_ATOMICRMW_XCHG G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_OR G_ATOMICRMW_XOR G_ATOMICRMW_MAX
    G_ATOMICRMW_MIN G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN G_ATOMICRMW_NAND G_ATOMICRMW_FADD G_ATOMICRMW_FSUB G_ATOMICRMW_FMAX
    G_ATOMICRMW_FMIN: [Int] = [Int, Int] [LOAD STORE EFFECTS];
    G_ATOMIC_CMPXCHG: [Int] = [Int, Int, Int] [LOAD STORE EFFECTS];
    G_THREAD_POINTER: [Int] = [] [];
    G_STACKSAVE: [Int] = [] [EFFECTS];
    G_STACKRESTORE: [] = [Int] [EFFECTS];

    G_BR: [] = [BLOCK] [TERMINATOR BRANCH BARRIER];
    // Like `G_SELECT`, it tests the lowest bit of its condition.
    G_BRCOND: [] = [Int, BLOCK] [TERMINATOR BRANCH];
    G_BRINDIRECT: [] = [Int] [TERMINATOR BRANCH INDIRECT BARRIER];
    G_BRJT: [] = [Int, Any, Int] [TERMINATOR BRANCH INDIRECT BARRIER];
    // Our own `G_GROUP_BARRIER` waits for the rest of a GPU's work-group.
    G_TRAP G_DEBUGTRAP G_GROUP_BARRIER: [] = [] [EFFECTS];
    // Takes an `Ordering` and a `Scope`.
    G_FENCE: [] = [IMM, IMM] [EFFECTS];
}
