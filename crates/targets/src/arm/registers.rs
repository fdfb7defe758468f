//! Registers. A unit is 32 bits: `d1` is `s2` and `s3`, and `q0` is `d0` and `d1`. From `d16` on, no half has a name.

use minillc_ir::isa::{Bank, Class, ClassData, Isa, Mask, MaskData, PhysReg, RegData, SubRegData, UnitSet, Units};

use super::instructions::{self, op};
use super::processor::D32;

pub mod reg {
    use minillc_ir::isa::PhysReg;

    pub const fn r(number: u16) -> PhysReg {
        PhysReg(number)
    }

    pub const fn s(number: u16) -> PhysReg {
        PhysReg(16 + number)
    }

    pub const fn d(number: u16) -> PhysReg {
        PhysReg(48 + number)
    }

    pub const fn q(number: u16) -> PhysReg {
        PhysReg(80 + number)
    }

    pub const BASE: PhysReg = r(6);
    pub const FP: PhysReg = r(7);
    pub const SP: PhysReg = r(13);
    pub const LR: PhysReg = r(14);
    pub const PC: PhysReg = r(15);
    pub const CPSR: PhysReg = PhysReg(96);
    pub const FPSCR_NZCV: PhysReg = PhysReg(97);
    pub const ITSTATE: PhysReg = PhysReg(98);
    pub const FPSCR_RM: PhysReg = PhysReg(99);
}

/// `rGPR` has neither the stack pointer nor the program counter, and `tGPR` only what 16-bit instructions can name.
pub mod class {
    use minillc_ir::isa::Class;

    pub const rGPR: Class = Class(0);
    pub const SPR: Class = Class(1);
    pub const DPR: Class = Class(2);
    pub const QPR: Class = Class(3);
    pub const tGPR: Class = Class(4);
    pub const GPRnopc: Class = Class(5);
    pub const GPRsp: Class = Class(6);
}

pub const GPR: Bank = Bank(0);
pub const FPR: Bank = Bank(1);
pub const AAPCS: Mask = Mask(0);

const SUB_REGS: &[SubRegData] = &[
    SubRegData { name: "ssub_0", offset: 0, bits: 32 },
    SubRegData { name: "ssub_1", offset: 1, bits: 32 },
    SubRegData { name: "dsub_0", offset: 0, bits: 64 },
    SubRegData { name: "dsub_1", offset: 2, bits: 64 },
];

fn all_registers() -> Vec<RegData> {
    let register = |name: String, first: u16, count: u16, encoding: u16, dwarf: u16| RegData {
        asm_name: name.clone(),
        name,
        bits: 32 * count,
        units: Units { first, count },
        encoding,
        dwarf,
    };
    let names = (0..13).map(|number| format!("r{number}")).chain(["sp", "lr", "pc"].map(str::to_owned));
    let mut regs: Vec<_> =
        names.zip(0..).map(|(name, number)| register(name, 64 + number, 1, number, number)).collect();
    for (letter, units, count, dwarf) in [('s', 1, 32, 64), ('d', 2, 32, 256), ('q', 4, 16, 0)] {
        regs.extend(
            (0..count)
                .map(|number| register(format!("{letter}{number}"), units * number, units, number, dwarf + number)),
        );
    }
    let special = ["cpsr", "fpscr_nzcv", "itstate", "fpscr_rm"].into_iter().zip(80..);
    regs.extend(special.map(|(name, unit)| register(name.to_owned(), unit, 1, 0, 0)));
    regs
}

fn all_classes(regs: &[RegData]) -> Vec<ClassData> {
    // The low registers come first, since only they fit 16-bit instructions.
    let general = || [3, 2, 1, 0, 12, 4, 5, 6, 7, 14, 8, 9, 10, 11].map(reg::r).to_vec();
    let class = |name, bank, order, reserved: &[PhysReg]| ClassData::new(name, bank, regs, order, reserved);
    vec![
        class("rgpr", GPR, general(), &[]),
        class("spr", FPR, (0..16).rev().chain(16..32).map(reg::s).collect(), &[]),
        class("dpr", FPR, (0..8).rev().chain(16..32).chain(8..16).map(reg::d).collect(), &[]),
        class("qpr", FPR, Vec::new(), &std::array::from_fn::<_, 16, _>(|number| reg::q(number as u16))),
        class("tgpr", GPR, (0..8).map(reg::r).collect(), &[]),
        class("gprnopc", GPR, general(), &[reg::SP]),
        class("gprsp", GPR, Vec::new(), &[reg::SP]),
        class("gpr", GPR, general(), &[reg::SP, reg::PC]),
    ]
}

pub fn isa() -> Isa {
    let regs = all_registers();
    let set = |members: &[PhysReg]| members.iter().map(|reg| regs[reg.0 as usize].units).collect::<UnitSet>();
    let callee_saved: Vec<_> = (8..16).map(reg::d).chain((4..12).chain([14]).map(reg::r)).collect();
    let (callee_saved_units, reserved) = (set(&callee_saved), set(&[reg::SP, reg::PC, reg::FPSCR_RM, reg::ITSTATE]));
    let preserved = (callee_saved_units | reserved) - set(&[reg::LR]);
    Isa {
        rows: instructions::ROWS,
        classes: all_classes(&regs),
        banks: &["gprb", "fprb"],
        sub_regs: SUB_REGS,
        masks: vec![
            MaskData { name: "csr_aapcs", preserved },
            MaskData { name: "csr_aapcs_thisreturn", preserved: preserved | set(&[reg::r(0)]) },
        ],
        starting_at: Isa::index_registers(&regs),
        cell_shift: 0,
        reserved,
        constant: UnitSet::EMPTY,
        callee_saved,
        callee_saved_units,
        stack_pointer: reg::SP,
        frame_pointer: reg::FP,
        return_address: reg::LR,
        flags: reg::CPSR,
        closed: |function| {
            let upper = if function.features.has(D32) { 0..0 } else { reg::d(16).0..reg::d(32).0 };
            [upper, reg::BASE.0..reg::BASE.0 + u16::from(function.frame.is_dynamic()), 0..0]
        },
        sources: None,
        pointer_bits: 32,
        stack_address: minillc_ir::mir::Llt::pointer(0, 32),
        modifiers: &[""],
        jump: op::t2B,
        invert_branch: instructions::invert_branch,
        forms_of_comparison: instructions::forms_of_comparison,
        spill_opcodes: |class: Class| match class {
            class::SPR => (op::VSTRS, op::VLDRS),
            class::DPR => (op::VSTRD, op::VLDRD),
            _ => (op::t2STRi12, op::t2LDRi12),
        },
        stack: super::stack::STACK,
        exec: None,
        regs,
    }
}
