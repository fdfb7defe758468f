//! Registers. Each has two units: `w0` is the low one of `x0`, and `b0` to `d0` are the low one of `q0`.

use minillc_ir::isa::{
    Bank, Class, ClassData, Isa, Mask, MaskData, PhysReg, RegData, SubReg, SubRegData, UnitSet, Units,
};

use super::instructions::{self, op};

pub mod reg {
    use minillc_ir::isa::PhysReg;

    pub const fn w(number: u16) -> PhysReg {
        PhysReg(number)
    }

    pub const fn x(number: u16) -> PhysReg {
        PhysReg(33 + number)
    }

    /// The floating-point or vector register of a width.
    pub const fn v(bits: u32, number: u16) -> PhysReg {
        PhysReg(66 + 32 * (bits.ilog2() as u16 - 3) + number)
    }

    pub const X0: PhysReg = x(0);
    pub const X1: PhysReg = x(1);
    pub const WZR: PhysReg = w(31);
    pub const WSP: PhysReg = w(32);
    pub const FP: PhysReg = x(29);
    pub const LR: PhysReg = x(30);
    pub const XZR: PhysReg = x(31);
    pub const SP: PhysReg = x(32);
    pub const NZCV: PhysReg = PhysReg(226);
    pub const FPCR: PhysReg = PhysReg(227);
}

/// The `common` classes have neither the zero register nor the stack pointer, so they suit every operand.
pub mod class {
    use minillc_ir::isa::Class;

    pub const GPR32common: Class = Class(0);
    pub const GPR64common: Class = Class(1);
    pub const FPR8: Class = Class(2);
    pub const FPR16: Class = Class(3);
    pub const FPR32: Class = Class(4);
    pub const FPR64: Class = Class(5);
    pub const FPR128: Class = Class(6);
    pub const GPR32: Class = Class(7);
    pub const GPR64: Class = Class(8);
    pub const GPR32sp: Class = Class(9);
    pub const GPR64sp: Class = Class(10);
}

pub const GPR: Bank = Bank(0);
pub const FPR: Bank = Bank(1);
pub const SUB_32: SubReg = SubReg::new(0);
pub const BSUB: SubReg = SubReg::new(1);
pub const SSUB: SubReg = SubReg::new(3);
pub const DSUB: SubReg = SubReg::new(4);
pub const AAPCS: Mask = Mask(0);

const SUB_REGS: &[SubRegData] = &[
    SubRegData { name: "sub_32", offset: 0, bits: 32 },
    SubRegData { name: "bsub", offset: 0, bits: 8 },
    SubRegData { name: "hsub", offset: 0, bits: 16 },
    SubRegData { name: "ssub", offset: 0, bits: 32 },
    SubRegData { name: "dsub", offset: 0, bits: 64 },
];

fn all_registers() -> Vec<RegData> {
    let register = |asm_name: String, bits: u16, first: u16, count: u16, encoding: u16, dwarf: u16| {
        let name = match &*asm_name {
            "x29" => "fp",
            "x30" => "lr",
            name => name,
        };
        RegData { name: name.to_owned(), asm_name, bits, units: Units { first, count }, encoding, dwarf }
    };
    let mut regs = Vec::with_capacity(229);
    for (letter, stack_pointer, count) in [('w', "wsp", 1), ('x', "sp", 2)] {
        regs.extend(
            (0..31).map(|number| register(format!("{letter}{number}"), 32 * count, 2 * number, count, number, number)),
        );
        regs.push(register(format!("{letter}zr"), 32 * count, 128, count, 31, 31));
        regs.push(register(stack_pointer.to_owned(), 32 * count, 62, count, 31, 31));
    }
    for (letter, bits) in [('b', 8), ('h', 16), ('s', 32), ('d', 64), ('q', 128)] {
        let count = if bits == 128 { 2 } else { 1 };
        regs.extend(
            (0..32)
                .map(|number| register(format!("{letter}{number}"), bits, 64 + 2 * number, count, number, 64 + number)),
        );
    }
    regs.extend(
        [("nzcv", 130), ("fpcr", 132), ("fpsr", 134)].map(|(name, unit)| register(name.to_owned(), 32, unit, 2, 0, 0)),
    );
    regs
}

fn all_classes(regs: &[RegData]) -> Vec<ClassData> {
    // Argument registers come late, and from the last down, so that they stay free for the values hinted at them.
    // The link register is never allocated: a large frame relies on it for a scratch register.
    let general = |name, view: fn(u16) -> PhysReg, more: &[PhysReg]| {
        let order = (8..=18).chain((0..8).rev()).chain(19..=29).map(view).collect();
        ClassData::new(name, GPR, regs, order, &[more, &[view(30)]].concat())
    };
    let float = |name, bits| {
        let order = (16..32).chain((0..8).rev()).chain(8..16).map(|number| reg::v(bits, number)).collect();
        ClassData::new(name, FPR, regs, order, &[])
    };
    vec![
        general("gpr32common", reg::w, &[]),
        general("gpr64common", reg::x, &[]),
        float("fpr8", 8),
        float("fpr16", 16),
        float("fpr32", 32),
        float("fpr64", 64),
        float("fpr128", 128),
        general("gpr32", reg::w, &[reg::WZR]),
        general("gpr64", reg::x, &[reg::XZR]),
        general("gpr32sp", reg::w, &[reg::WSP]),
        general("gpr64sp", reg::x, &[reg::SP]),
        general("gpr32all", reg::w, &[reg::WZR, reg::WSP]),
        general("gpr64all", reg::x, &[reg::XZR, reg::SP]),
    ]
}

pub fn isa() -> Isa {
    let regs = all_registers();
    let set = |members: &[PhysReg]| members.iter().map(|reg| regs[reg.0 as usize].units).collect::<UnitSet>();
    let callee_saved: Vec<_> =
        [29, 30].into_iter().chain(19..=28).map(reg::x).chain((8..16).map(|number| reg::v(64, number))).collect();
    let (callee_saved_units, reserved) = (set(&callee_saved), set(&[reg::SP, reg::XZR, reg::FPCR]));
    let preserved = (callee_saved_units | reserved) - set(&[reg::LR]);
    Isa {
        rows: instructions::ROWS,
        classes: all_classes(&regs),
        banks: &["gpr", "fpr"],
        sub_regs: SUB_REGS,
        masks: vec![
            MaskData { name: "csr_aarch64_aapcs", preserved },
            MaskData { name: "csr_aarch64_aapcs_thisreturn", preserved: preserved | set(&[reg::x(0)]) },
        ],
        starting_at: Isa::index_registers(&regs),
        cell_shift: 1,
        reserved,
        constant: set(&[reg::XZR]),
        callee_saved,
        callee_saved_units,
        stack_pointer: reg::SP,
        frame_pointer: reg::FP,
        return_address: reg::LR,
        flags: reg::NZCV,
        closed: |_| Default::default(),
        sources: None,
        pointer_bits: 64,
        stack_address: minillc_ir::mir::Llt::pointer(0, 64),
        modifiers: &super::object::MODIFIER_NAMES,
        jump: op::B,
        invert_branch: instructions::invert_branch,
        forms_of_comparison: instructions::forms_of_comparison,
        spill_opcodes,
        stack: super::stack::STACK,
        exec: None,
        regs,
    }
}

fn spill_opcodes(class: Class) -> (minillc_ir::mir::Opcode, minillc_ir::mir::Opcode) {
    match class {
        class::FPR8 => (op::STRBui, op::LDRBui),
        class::FPR16 => (op::STRHui, op::LDRHui),
        class::FPR32 => (op::STRSui, op::LDRSui),
        class::FPR64 => (op::STRDui, op::LDRDui),
        class::FPR128 => (op::STRQui, op::LDRQui),
        _ if super::ISA.class(class).bits == 32 => (op::STRWui, op::LDRWui),
        _ => (op::STRXui, op::LDRXui),
    }
}
