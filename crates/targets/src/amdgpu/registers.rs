//! Registers. A unit is 32 bits, and a tuple is a run of units. No vector tuple crosses a multiple of 64.

use minillc_ir::isa::{
    Bank, Class, ClassData, Exec, Features, Isa, Mask, MaskData, PhysReg, RegData, Sources, SubReg, SubRegData,
    UnitSet, Units,
};
use minillc_ir::mir::{Function, Llt, Opcode};

use super::instructions::{self, op};
use super::processor::{has, vector_registers};
use super::{object, operands, space};

pub mod reg {
    use minillc_ir::isa::PhysReg;

    pub const fn s(number: u16) -> PhysReg {
        PhysReg(number)
    }

    /// Two scalar registers, from an even one.
    pub const fn pair(first: u16) -> PhysReg {
        PhysReg(106 + first / 2)
    }

    pub const fn v(number: u16) -> PhysReg {
        PhysReg(173 + number)
    }

    pub const SGPR30_SGPR31: PhysReg = pair(30);
    pub const SP: PhysReg = s(32);
    pub const FP: PhysReg = s(33);
    /// Holds the address of a slot that is out of an instruction's reach.
    pub const FAR: PhysReg = s(95);
    pub const VCC_LO: PhysReg = PhysReg(159);
    pub const VCC: PhysReg = PhysReg(161);
    pub const EXEC_LO: PhysReg = PhysReg(162);
    pub const EXEC: PhysReg = PhysReg(164);
    pub const FLAT_SCR_LO: PhysReg = PhysReg(165);
    pub const FLAT_SCR_HI: PhysReg = PhysReg(166);
    pub const FLAT_SCR: PhysReg = PhysReg(167);
    pub const SHARED_BASE: PhysReg = PhysReg(168);
    pub const PRIVATE_BASE: PhysReg = PhysReg(169);
    pub const SGPR_NULL: PhysReg = PhysReg(170);
    pub const MODE: PhysReg = PhysReg(171);
    pub const SCC: PhysReg = PhysReg(172);
}

/// The `VS` classes have both kinds of register. A mask has a bit for each lane.
pub mod class {
    use minillc_ir::isa::Class;

    pub const VReg_32: Class = Class(0);
    pub const VReg_64: Class = Class(1);
    pub const VReg_128: Class = Class(2);
    pub const SReg_32: Class = Class(3);
    pub const SReg_64: Class = Class(4);
    pub const SReg_128: Class = Class(5);
    pub const Mask_32: Class = Class(6);
    pub const Mask_64: Class = Class(7);
    pub const VS_32: Class = Class(8);
    pub const VS_64: Class = Class(9);
}

pub const SCALAR: Bank = Bank(0);
pub const VECTOR: Bank = Bank(1);
pub const LANES: Bank = Bank(2);
pub const CALLS: Mask = Mask(0);
pub const SUB0: SubReg = SubReg::new(0);
pub const SUB1: SubReg = SubReg::new(1);

/// The unit of `s0`. Those of the vector registers come before it.
pub const FIRST_SCALAR: u16 = 256;
/// How many scalar registers every processor has.
pub const SCALARS: u16 = 102;

const SUB_REGS: &[SubRegData] = &[
    SubRegData { name: "sub0", offset: 0, bits: 32 },
    SubRegData { name: "sub1", offset: 1, bits: 32 },
    SubRegData { name: "sub2", offset: 2, bits: 32 },
    SubRegData { name: "sub3", offset: 3, bits: 32 },
];

/// The 32-bit thing on a processor whose waves have 32 lanes, and otherwise the 64-bit one.
pub fn by_wave<T>(features: Features, narrow: T, wide: T) -> T {
    if features.has(has::GFX10) { narrow } else { wide }
}

pub fn vcc(features: Features) -> PhysReg {
    by_wave(features, reg::VCC_LO, reg::VCC)
}

pub fn exec(features: Features) -> PhysReg {
    by_wave(features, reg::EXEC_LO, reg::EXEC)
}

fn all_registers() -> Vec<RegData> {
    let tuple = |letter: char, number: u16, count: u16| {
        let (first, encoding) = if letter == 'v' { (number, 256 + number) } else { (FIRST_SCALAR + number, number) };
        let name = (number + 1..number + count)
            .fold(format!("{letter}gpr{number}"), |name, next| format!("{name}_{letter}gpr{next}"));
        let asm_name =
            if count == 1 { format!("{letter}{number}") } else { format!("{letter}[{number}:{}]", number + count - 1) };
        RegData { name, asm_name, bits: 32 * count, units: Units { first, count }, encoding, dwarf: 0 }
    };
    let scalars = |count: u16| (0..106 / count).map(move |index| tuple('s', count * index, count));
    let vectors =
        |count: u16| (0..256).filter(move |number| number % 64 + count <= 64).map(move |it| tuple('v', it, count));
    #[rustfmt::skip]
    let special = [
        ("vcc_lo", 106, 1, 106), ("vcc_hi", 107, 1, 107), ("vcc", 106, 2, 106),
        ("exec_lo", 108, 1, 126), ("exec_hi", 109, 1, 127), ("exec", 108, 2, 126),
        ("flat_scr_lo", 110, 1, 102), ("flat_scr_hi", 111, 1, 103), ("flat_scr", 110, 2, 102),
        ("src_shared_base", 112, 2, 235), ("src_private_base", 114, 2, 237),
        ("sgpr_null", 116, 1, 124), ("mode", 117, 1, 0), ("scc", 118, 1, 0),
    ];
    let special = special.map(|(name, unit, count, encoding): (&str, u16, u16, u16)| RegData {
        name: name.to_owned(),
        asm_name: name.replace("scr", "scratch").replace("sgpr_", ""),
        bits: 32 * count,
        units: Units { first: FIRST_SCALAR + unit, count },
        encoding,
        dwarf: 0,
    });
    scalars(1)
        .chain(scalars(2))
        .chain(special)
        .chain([1, 2, 4].into_iter().flat_map(vectors))
        .chain(scalars(4))
        .collect()
}

fn all_classes(regs: &[RegData], reserved: &UnitSet) -> Vec<ClassData> {
    let members = |bits: u16, is_vector: bool| {
        let is_member = move |reg: &PhysReg| {
            let data = &regs[usize::from(reg.0)];
            data.bits == bits
                && (data.units.first < FIRST_SCALAR) == is_vector
                && !(reg::SGPR_NULL..=reg::SCC).contains(reg)
        };
        (0..regs.len() as u16).map(PhysReg).filter(is_member)
    };
    let class = |name, bank, bits| {
        let (order, others): (Vec<_>, Vec<_>) = members(bits, bank == VECTOR).partition(|reg| {
            let units = regs[usize::from(reg.0)].units;
            let is_kept =
                [reg::SGPR30_SGPR31, reg::FAR].iter().any(|kept| regs[usize::from(kept.0)].units.overlaps(units));
            !reserved.overlaps(units) && !is_kept && units.range().end <= usize::from(FIRST_SCALAR + SCALARS)
        });
        ClassData::new(name, bank, regs, order, &others)
    };
    let either = |name, bits| {
        ClassData::new(
            name,
            VECTOR,
            regs,
            Vec::new(),
            &members(bits, true).chain(members(bits, false)).collect::<Vec<_>>(),
        )
    };
    vec![
        class("vgpr_32", VECTOR, 32),
        class("vreg_64", VECTOR, 64),
        class("vreg_128", VECTOR, 128),
        class("sreg_32", SCALAR, 32),
        class("sreg_64", SCALAR, 64),
        class("sgpr_128", SCALAR, 128),
        class("sreg_32_xm0_xexec", LANES, 32),
        class("sreg_64_xexec", LANES, 64),
        either("vs_32", 32),
        either("vs_64", 64),
    ]
}

pub fn isa() -> Isa {
    let regs = all_registers();
    let set = |members: &[PhysReg]| members.iter().map(|reg| regs[usize::from(reg.0)].units).collect::<UnitSet>();
    let scalars = [30..32, 34..40, 48..56, 64..72, 80..88, 96..106].into_iter().flatten().map(reg::s);
    let callee_saved: Vec<_> = scalars.chain((40..256).filter(|number| number % 16 >= 8).map(reg::v)).collect();
    let fixed =
        [reg::SP, reg::FP, reg::EXEC, reg::FLAT_SCR, reg::SHARED_BASE, reg::PRIVATE_BASE, reg::SGPR_NULL, reg::MODE];
    // `vcc` holds a value only within the few instructions that one rule or one branch becomes.
    let (callee_saved_units, reserved) = (set(&callee_saved), set(&fixed) | set(&[reg::VCC]));
    let preserved = (callee_saved_units | set(&fixed)) - set(&[reg::SGPR30_SGPR31]);
    Isa {
        rows: instructions::ROWS,
        classes: all_classes(&regs, &reserved),
        banks: &["sgpr", "vgpr", "vcc"],
        sub_regs: SUB_REGS,
        masks: vec![MaskData { name: "csr_amdgpu", preserved }],
        starting_at: Isa::index_registers(&regs),
        cell_shift: 0,
        reserved,
        constant: set(&[reg::SGPR_NULL]),
        callee_saved,
        callee_saved_units,
        stack_pointer: reg::SP,
        frame_pointer: reg::FP,
        return_address: reg::SGPR30_SGPR31,
        flags: reg::SCC,
        closed,
        sources: Some(Sources { short_code: operands::short_code, conflict: operands::conflict }),
        stack: super::stack::STACK,
        exec: Some(Exec { mask: reg::EXEC, bank: VECTOR }),
        pointer_bits: 64,
        stack_address: Llt::pointer(space::PRIVATE, 32),
        modifiers: &object::MODIFIER_NAMES,
        jump: op::S_BRANCH,
        invert_branch: instructions::invert_branch,
        forms_of_comparison: |_| None,
        spill_opcodes,
        regs,
    }
}

/// The last vector register that a function need not save.
pub fn spare_vector(features: Features) -> PhysReg {
    reg::v(vector_registers(features) - 9)
}

/// Those that a work-group has no room for; one through which scalars are spilled; and where lanes part ways, a few
/// for their masks and one for those that no mask is left for.
fn closed(function: &Function) -> [std::ops::Range<u16>; 3] {
    let (end, kept) = (reg::v(vector_registers(function.features)).0, u16::from(function.diverges()));
    let spare = spare_vector(function.features).0;
    [end - kept..reg::v(256).0, spare..spare + 1, SCALARS - 6 * kept..SCALARS]
}

fn spill_opcodes(class: Class) -> (Opcode, Opcode) {
    match class {
        class::VReg_32 => (op::SI_SPILL_V32_SAVE, op::SI_SPILL_V32_RESTORE),
        class::VReg_64 => (op::SI_SPILL_V64_SAVE, op::SI_SPILL_V64_RESTORE),
        class::VReg_128 => (op::SI_SPILL_V128_SAVE, op::SI_SPILL_V128_RESTORE),
        class::SReg_32 | class::Mask_32 => (op::SI_SPILL_S32_SAVE, op::SI_SPILL_S32_RESTORE),
        class::SReg_128 => (op::SI_SPILL_S128_SAVE, op::SI_SPILL_S128_RESTORE),
        _ => (op::SI_SPILL_S64_SAVE, op::SI_SPILL_S64_RESTORE),
    }
}
