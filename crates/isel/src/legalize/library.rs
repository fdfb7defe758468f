//! Conversions, and the operations that the run-time libraries (libgcc or compiler-rt, and libm) do for us.

use minillc_ir::Result;
use minillc_ir::isa::OperandKind;
use minillc_ir::mir::generic::*;
use minillc_ir::mir::{Inst, Llt, Opcode, Predicate, VReg};

use super::{Legalization, Step, container};
use crate::calls::call_library;

/// The letter by which libgcc's names tell a width.
fn mode(bits: u32) -> Option<&'static str> {
    [(16, "h"), (32, "s"), (64, "d"), (128, "t")].iter().find(|mode| mode.0 == bits).map(|mode| mode.1)
}

#[rustfmt::skip]
const MATH: &[(Opcode, &str)] = &[
    (G_FREM, "fmod"), (G_FMA, "fma"), (G_FSQRT, "sqrt"), (G_FMINNUM, "fmin"), (G_FMAXNUM, "fmax"),
    (G_FFLOOR, "floor"), (G_FCEIL, "ceil"), (G_FRINT, "rint"), (G_FNEARBYINT, "nearbyint"),
    (G_INTRINSIC_TRUNC, "trunc"), (G_INTRINSIC_ROUND, "round"), (G_INTRINSIC_ROUNDEVEN, "roundeven"),
    (G_LROUND, "llround"), (G_INTRINSIC_LRINT, "llrint"), (G_FPOW, "pow"), (G_FLDEXP, "ldexp"),
    (G_FSIN, "sin"), (G_FCOS, "cos"), (G_FTAN, "tan"), (G_FASIN, "asin"), (G_FACOS, "acos"), (G_FATAN, "atan"),
    (G_FATAN2, "atan2"), (G_FSINH, "sinh"), (G_FCOSH, "cosh"), (G_FTANH, "tanh"),
    (G_FEXP, "exp"), (G_FEXP2, "exp2"), (G_FEXP10, "exp10"), (G_FLOG, "log"), (G_FLOG2, "log2"), (G_FLOG10, "log10"),
];

fn function_name(opcode: Opcode, width: u32) -> Option<String> {
    let mode = mode(width).filter(|_| width > 16)?;
    Some(match opcode {
        G_SDIV => format!("__div{mode}i3"),
        G_UDIV => format!("__udiv{mode}i3"),
        G_SREM => format!("__mod{mode}i3"),
        G_UREM => format!("__umod{mode}i3"),
        G_FADD => format!("__add{mode}f3"),
        G_FSUB => format!("__sub{mode}f3"),
        G_FMUL => format!("__mul{mode}f3"),
        G_FDIV => format!("__div{mode}f3"),
        G_FPOWI => format!("__powi{mode}f2"),
        _ => {
            format!("{}{}", MATH.iter().find(|known| known.0 == opcode)?.1, ["f", "", "l"][width.ilog2() as usize - 5])
        }
    })
}

impl Legalization<'_> {
    fn call(&mut self, name: &str, arguments: &[(VReg, bool)], result: (Llt, bool)) -> VReg {
        call_library(&mut self.builder, self.target, name, arguments, Some(result)).expect("a result was asked for")
    }

    pub(super) fn call_library(&mut self, inst: Inst, width: u32) -> Option<Step> {
        let (opcode, row) = (self.opcode(inst), self.builder.function.row(inst));
        if opcode == G_FCMP {
            let predicate = self.builder.function.operands(inst)[1].predicate();
            return self.compare_floats(predicate, self.reg(inst, 2), self.reg(inst, 3)).map(Step::Became);
        }
        let name = function_name(opcode, width)?;
        let is_float = |index: usize| row.operands[index] == OperandKind::Float;
        // Integers go to and from the library at the width that its functions have.
        let (int, extension) = match opcode {
            G_FPOWI | G_FLDEXP => (Llt::S32, G_SEXT),
            G_LROUND | G_INTRINSIC_LRINT => (Llt::S64, G_SEXT),
            _ => (Llt::scalar(width), if matches!(opcode, G_SDIV | G_SREM) { G_SEXT } else { G_ZEXT }),
        };
        let argument = |index: usize| match self.reg(inst, index) {
            value if is_float(index) => (value, true),
            value => (self.builder.resize(extension, int, value), false),
        };
        let arguments: Vec<_> = (1..row.operands.len()).map(argument).collect();
        let ty = self.builder.ty(self.reg(inst, 0));
        let result = self.call(&name, &arguments, (if is_float(0) { ty } else { int }, is_float(0)));
        Some(Step::Became(self.builder.resize(extension, ty, result)))
    }

    /// Lets a GPU do in line what a library would.
    pub(super) fn expand(&mut self, gpu: &dyn crate::GpuLowering, inst: Inst) -> Option<Step> {
        let (opcode, kinds) = (self.opcode(inst), self.builder.function.row(inst).operands);
        let extension = if matches!(opcode, G_SDIV | G_SREM | G_SMULH | G_SITOFP | G_FLDEXP) { G_SEXT } else { G_ZEXT };
        let full = |this: &Self, index: usize| match this.builder.bits(this.reg(inst, index)) {
            bits if kinds[index] == OperandKind::Float => Llt::scalar(bits),
            bits => Llt::scalar(container(bits)),
        };
        let (own, ty) = (self.builder.ty(self.reg(inst, 0)), full(self, 0));
        (own == ty || !matches!(opcode, G_UMULH | G_SMULH)).then_some(())?;
        let input = |index: usize| self.builder.resize(extension, full(self, index), self.reg(inst, index));
        let inputs: Vec<_> = (1..kinds.len()).map(input).collect();
        let result = gpu.expand(&mut self.builder, opcode, ty, &inputs)?;
        Some(Step::Became(self.builder.resize(G_ANYEXT, own, result)))
    }

    /// Computes with halves as floats, which are wide enough that rounding twice does no harm. For a fused
    /// multiply-add, it takes doubles.
    pub(super) fn promote_half(&mut self, inst: Inst) -> Option<Step> {
        let (opcode, kinds) = (self.opcode(inst), self.builder.function.row(inst).operands);
        let (own, wide) = (self.builder.ty(self.reg(inst, 0)), if opcode == G_FMA { Llt::S64 } else { Llt::S32 });
        let mut operands = self.builder.function.operands(inst).to_vec();
        for index in (1..kinds.len()).filter(|&index| kinds[index] == OperandKind::Float) {
            operands[index] = self.builder.unary(G_FPEXT, wide, operands[index]).into();
        }
        let is_float = kinds[0] == OperandKind::Float;
        let result = self.builder.function.new_vreg(if is_float { wide } else { own });
        operands[0] = minillc_ir::mir::def(result);
        self.builder.emit(opcode, &operands);
        Some(Step::Became(if is_float { self.builder.unary(G_FPTRUNC, own, result) } else { result }))
    }

    /// Each function returns a number that compares with zero as its inputs do, and fails its own test for a NaN.
    fn compare_floats(&mut self, predicate: Predicate, left: VReg, right: VReg) -> Option<VReg> {
        let (stem, test) = match predicate {
            Predicate::OEQ => ("eq", Predicate::EQ),
            Predicate::OGT => ("gt", Predicate::SGT),
            Predicate::OGE => ("ge", Predicate::SGE),
            Predicate::OLT => ("lt", Predicate::SLT),
            Predicate::OLE => ("le", Predicate::SLE),
            Predicate::UNO => ("unord", Predicate::NE),
            Predicate::UEQ => {
                let (equal, unordered) = (
                    self.compare_floats(Predicate::OEQ, left, right)?,
                    self.compare_floats(Predicate::UNO, left, right)?,
                );
                return Some(self.builder.binary(G_OR, equal, unordered));
            }
            Predicate::FALSE => return Some(self.builder.constant(Llt::S1, 0)),
            _ => {
                let opposite = self.compare_floats(predicate.inverse(), left, right)?;
                return Some(self.builder.with_constant(G_XOR, opposite, 1));
            }
        };
        let name = format!("__{stem}{}f2", mode(self.builder.bits(left))?);
        let order = self.call(&name, &[(left, true), (right, true)], (Llt::S32, false));
        Some(self.builder.compare_with(test, order, 0))
    }

    /// A conversion between an integer and a float, or between two floats. It is legal if it is at both widths.
    pub(super) fn convert(&mut self, inst: Inst) -> Result<Step> {
        let (opcode, row) = (self.opcode(inst), self.builder.function.row(inst));
        let is_float = [0, 1].map(|index| row.operands[index] == OperandKind::Float);
        let bits = [0, 1].map(|index| self.builder.bits(self.reg(inst, index)));
        let widths = [0, 1].map(|index| if is_float[index] { bits[index] } else { container(bits[index]) });
        let extension = if opcode == G_SITOFP { G_SEXT } else { G_ZEXT };
        let fits = |index: usize| is_float[index] || widths[index] <= self.native;
        if (0..2).all(|index| fits(index) && self.table.is_legal(opcode, widths[index])) {
            if !is_float[1] {
                self.extend_operand(inst, 1, extension);
            }
            return Ok(Step::Legal);
        }
        // A half goes by way of a float, unless it is the result of rounding a wider one.
        let (input, ty) = (self.reg(inst, 1), self.builder.ty(self.reg(inst, 0)));
        if is_float[1] && bits[1] == 16 && (opcode, bits[0]) != (G_FPEXT, 32) {
            let float = self.builder.unary(G_FPEXT, Llt::S32, input);
            return Ok(Step::Became(self.builder.unary(opcode, ty, float)));
        } else if !is_float[1] && bits[0] == 16 {
            let float = self.builder.unary(opcode, Llt::S32, input);
            return Ok(Step::Became(self.builder.unary(G_FPTRUNC, ty, float)));
        } else if !is_float[0] && bits[0] > 2 * self.native {
            return Ok(Step::Became(super::floats::to_wide(&mut self.builder, ty, input)));
        } else if !is_float[1] && bits[1] > 2 * self.native {
            return Ok(Step::Became(super::floats::from_wide(&mut self.builder, opcode, ty, input, 2 * self.native)));
        } else if let Some((half, other)) =
            [(G_TO_HALF, 0), (G_FROM_HALF, 1)].into_iter().find(|it| is_float[it.1] && bits[it.1] == 16)
            && self.table.is_legal(half, bits[1 - other])
        {
            self.builder.function[inst].opcode = half;
            return Ok(Step::Legal);
        } else if let Some(gpu) = self.target.gpu() {
            return self.expand(gpu, inst).ok_or_else(|| self.unsupported(inst, bits[0].max(bits[1])));
        }
        let [Some(to), Some(from)] = widths.map(mode) else {
            return Err(self.unsupported(inst, if mode(widths[0]).is_none() { bits[0] } else { bits[1] }));
        };
        let name = match opcode {
            G_FPTOSI => format!("__fix{from}f{to}i"),
            G_FPTOUI => format!("__fixuns{from}f{to}i"),
            G_SITOFP => format!("__float{from}i{to}f"),
            G_UITOFP => format!("__floatun{from}i{to}f"),
            G_FPEXT => format!("__extend{from}f{to}f2"),
            _ => format!("__trunc{from}f{to}f2"),
        };
        let input = self.builder.resize(extension, Llt::scalar(widths[1]), self.reg(inst, 1));
        let result = self.call(&name, &[(input, is_float[1])], (Llt::scalar(widths[0]), is_float[0]));
        Ok(Step::Became(self.builder.resize(G_ANYEXT, Llt::scalar(bits[0]), result)))
    }
}
