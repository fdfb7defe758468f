//! The intrinsic functions that we know.

use crate::mir::Opcode;
use crate::mir::generic::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// A generic opcode applied to the first arguments. Any others are hints.
    Operation(Opcode),
    /// An operation that returns its result and whether it overflowed.
    WithOverflow(Opcode),
    /// An operation that combines the lanes of a vector, in order.
    Reduction(Opcode),
    /// Tells the optimiser something, and needs no code.
    Hint,
    /// Returns its first argument.
    Identity,
    /// Returns this constant, whatever its arguments.
    Constant(i8),
    /// Whether its argument is written as a number.
    IsConstant,
    /// The size of an object that the optimiser could not determine.
    ObjectSize,
    /// A multiplication and an addition that may be fused.
    MultiplyAdd,
    IsFloatClass,
    /// The number of the first lane that is not zero.
    FirstLane,
    /// A function of the math library that gives a second result, or both, through pointers.
    FractionAndExponent,
    FractionAndWhole,
    SineAndCosine,
    MemoryCopy,
    MemoryMove,
    MemorySet,
    /// The same two, which must not call a function.
    InlineCopy,
    InlineSet,
    ClearCache,
    SetJump,
    LongJump,
    /// Inline assembly, with the place of its template. Its constraints follow that.
    Assembly(crate::Loc),
    LoadRelative,
    VaStart,
    VaCopy,
    FrameAddress,
    ReturnAddress,
    Input(super::Input),
    /// Has a reserved name that we do not know. Calling it is an error.
    Unknown,
}

impl Intrinsic {
    /// The intrinsic of a function name, with or without the suffixes that name its types.
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        let mut name = std::str::from_utf8(name.strip_prefix(b"llvm.")?).unwrap_or("");
        let is_type = |suffix: &str| {
            suffix.starts_with(['i', 'f', 'p', 'v']) && suffix[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, suffix)| is_type(suffix)) {
            name = stem;
        }
        let operation = OPERATIONS.iter().find(|(known, _)| *known == name);
        Some(match name {
            "lifetime.start" | "lifetime.end" | "assume" | "donothing" | "sideeffect" | "va_end" | "prefetch" => {
                Self::Hint
            }
            "experimental.noalias.scope.decl" | "invariant.end" | "var.annotation" | "fake.use" => Self::Hint,
            "dbg.declare" | "dbg.value" | "dbg.label" | "dbg.assign" => Self::Hint,
            "expect" | "expect.with.probability" | "annotation" | "ptr.annotation" | "ssa.copy" => Self::Identity,
            "launder.invariant.group" | "strip.invariant.group" | "arithmetic.fence" => Self::Identity,
            "threadlocal.address" => Self::Identity,
            "invariant.start" => Self::Constant(0),
            "is.constant" => Self::IsConstant,
            "allow.runtime.check" | "allow.ubsan.check" => Self::Constant(-1),
            "objectsize" => Self::ObjectSize,
            "sadd.with.overflow" => Self::WithOverflow(G_SADDO),
            "uadd.with.overflow" => Self::WithOverflow(G_UADDO),
            "ssub.with.overflow" => Self::WithOverflow(G_SSUBO),
            "usub.with.overflow" => Self::WithOverflow(G_USUBO),
            "smul.with.overflow" => Self::WithOverflow(G_SMULO),
            "umul.with.overflow" => Self::WithOverflow(G_UMULO),
            _ if let Some(step) = name.strip_prefix("vector.reduce.") => REDUCTIONS
                .iter()
                .find(|(known, _)| *known == step)
                .map_or(Self::Unknown, |&(_, opcode)| Self::Reduction(opcode)),
            "amdgcn.s.barrier" => Self::Operation(G_GROUP_BARRIER),
            // A wave's work-items run together, and no pass reorders their accesses to one place.
            "amdgcn.wave.barrier" => Self::Hint,
            _ if let Some(name) = name.strip_prefix("amdgcn.") => super::Input::ALL
                .iter()
                .find(|input| input.1 == name)
                .map_or(Self::Unknown, |input| Self::Input(input.0)),
            "fmuladd" => Self::MultiplyAdd,
            "is.fpclass" => Self::IsFloatClass,
            "memcpy" => Self::MemoryCopy,
            "memcpy.inline" => Self::InlineCopy,
            "memset.inline" => Self::InlineSet,
            "experimental.cttz.elts" => Self::FirstLane,
            "frexp" => Self::FractionAndExponent,
            "modf" => Self::FractionAndWhole,
            "sincos" => Self::SineAndCosine,
            "clear_cache" => Self::ClearCache,
            "eh.sjlj.setjmp" => Self::SetJump,
            "eh.sjlj.longjmp" => Self::LongJump,
            "memmove" => Self::MemoryMove,
            "memset" => Self::MemorySet,
            "load.relative" => Self::LoadRelative,
            "va_start" => Self::VaStart,
            "va_copy" => Self::VaCopy,
            "frameaddress" => Self::FrameAddress,
            "returnaddress" => Self::ReturnAddress,
            _ => operation.map_or(Self::Unknown, |&(_, opcode)| Self::Operation(opcode)),
        })
    }

    /// The result and the first arguments, one letter each: `i` an integer, `f` a float, `p` a pointer, `v` void, `*`
    /// anything, `c` an integer constant, `V` a vector of the result's type, `I` one of integers, and `=` the type of
    /// the first argument. `o`, `e` and `2` are pairs of that type and `i1`, `i32` or the same again.
    pub(super) fn signature(self) -> &'static [u8] {
        match self {
            Self::Operation(G_ABS | G_CTLZ | G_CTTZ | G_CTPOP | G_BSWAP | G_BITREVERSE) => b"=i",
            Self::Operation(G_FSHL | G_FSHR) => b"=i==",
            Self::Operation(G_SCMP | G_UCMP) => b"ii=",
            Self::Operation(G_PTRMASK) => b"=pi",
            Self::Operation(G_FPOWI | G_FLDEXP) => b"=fi",
            Self::Operation(G_LROUND | G_INTRINSIC_LRINT | G_FPTOSI_SAT | G_FPTOUI_SAT) => b"if",
            Self::Operation(G_FMA) | Self::MultiplyAdd => b"=f==",
            Self::Operation(G_STACKSAVE | G_THREAD_POINTER) => b"p",
            Self::Operation(G_STACKRESTORE) | Self::VaStart | Self::LongJump => b"vp",
            Self::Operation(G_TRAP | G_DEBUGTRAP | G_GROUP_BARRIER) | Self::Hint => b"v",
            Self::Operation(opcode) => match ROWS[opcode.index()].operands {
                [crate::isa::OperandKind::Int, ..] => b"=i=",
                [_, _] => b"=f",
                _ => b"=f=",
            },
            Self::Reduction(G_FADD | G_FMUL) => b"=fV",
            Self::Reduction(G_FMINNUM | G_FMAXNUM | G_FMINIMUM | G_FMAXIMUM) => b"fV",
            Self::Reduction(_) => b"iV",
            Self::WithOverflow(_) => b"oi=",
            Self::Identity => b"=*",
            Self::Constant(_) | Self::IsConstant | Self::Input(_) | Self::Assembly(_) | Self::Unknown => b"*",
            Self::FirstLane => b"iI",
            Self::FractionAndExponent => b"ef",
            Self::FractionAndWhole | Self::SineAndCosine => b"2f",
            Self::SetJump => b"ip",
            Self::ObjectSize => b"ipc",
            Self::IsFloatClass => b"ifc",
            Self::MemoryCopy | Self::MemoryMove | Self::InlineCopy => b"vppic",
            Self::MemorySet | Self::InlineSet => b"vpiic",
            Self::LoadRelative => b"ppi",
            Self::VaCopy | Self::ClearCache => b"vpp",
            Self::FrameAddress | Self::ReturnAddress => b"pc",
        }
    }
}

#[rustfmt::skip]
const REDUCTIONS: &[(&str, Opcode)] = &[
    ("add", G_ADD), ("mul", G_MUL), ("and", G_AND), ("or", G_OR), ("xor", G_XOR),
    ("smin", G_SMIN), ("smax", G_SMAX), ("umin", G_UMIN), ("umax", G_UMAX),
    ("fadd", G_FADD), ("fmul", G_FMUL), ("fmin", G_FMINNUM), ("fmax", G_FMAXNUM),
    ("fminimum", G_FMINIMUM), ("fmaximum", G_FMAXIMUM),
];

#[rustfmt::skip]
const OPERATIONS: &[(&str, Opcode)] = &[
    ("smin", G_SMIN), ("smax", G_SMAX), ("umin", G_UMIN), ("umax", G_UMAX), ("abs", G_ABS),
    ("scmp", G_SCMP), ("ucmp", G_UCMP), ("fshl", G_FSHL), ("fshr", G_FSHR), ("ptrmask", G_PTRMASK),
    ("ctlz", G_CTLZ), ("cttz", G_CTTZ), ("ctpop", G_CTPOP), ("bswap", G_BSWAP), ("bitreverse", G_BITREVERSE),
    ("sadd.sat", G_SADDSAT), ("uadd.sat", G_UADDSAT), ("ssub.sat", G_SSUBSAT), ("usub.sat", G_USUBSAT),
    ("sshl.sat", G_SSHLSAT), ("ushl.sat", G_USHLSAT), ("fptosi.sat", G_FPTOSI_SAT), ("fptoui.sat", G_FPTOUI_SAT),
    ("minimumnum", G_FMINIMUMNUM), ("maximumnum", G_FMAXIMUMNUM), ("canonicalize", G_FCANONICALIZE),
    ("fabs", G_FABS), ("sqrt", G_FSQRT), ("fma", G_FMA), ("copysign", G_FCOPYSIGN),
    ("minnum", G_FMINNUM), ("maxnum", G_FMAXNUM), ("minimum", G_FMINIMUM), ("maximum", G_FMAXIMUM),
    ("floor", G_FFLOOR), ("ceil", G_FCEIL), ("trunc", G_INTRINSIC_TRUNC), ("rint", G_FRINT),
    ("nearbyint", G_FNEARBYINT), ("round", G_INTRINSIC_ROUND), ("roundeven", G_INTRINSIC_ROUNDEVEN),
    ("lround", G_LROUND), ("llround", G_LROUND), ("lrint", G_INTRINSIC_LRINT), ("llrint", G_INTRINSIC_LRINT),
    ("sin", G_FSIN), ("cos", G_FCOS), ("tan", G_FTAN), ("asin", G_FASIN), ("acos", G_FACOS), ("atan", G_FATAN),
    ("atan2", G_FATAN2), ("sinh", G_FSINH), ("cosh", G_FCOSH), ("tanh", G_FTANH),
    ("exp", G_FEXP), ("exp2", G_FEXP2), ("exp10", G_FEXP10), ("log", G_FLOG), ("log2", G_FLOG2), ("log10", G_FLOG10),
    ("pow", G_FPOW), ("powi", G_FPOWI), ("ldexp", G_FLDEXP),
    ("stacksave", G_STACKSAVE), ("stackrestore", G_STACKRESTORE), ("thread.pointer", G_THREAD_POINTER),
    ("trap", G_TRAP), ("ubsantrap", G_TRAP), ("debugtrap", G_DEBUGTRAP),
];
