//! Physical registers, their classes and banks, sub-register indices and call masks.

use std::num::NonZeroU8;
use std::ops::Range;

use super::{Isa, UnitSet, Units};

/// An index into [`Isa::regs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PhysReg(pub u16);

/// An index into [`Isa::classes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Class(pub u8);

/// An index into [`Isa::banks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bank(pub u8);

/// An index into [`Isa::masks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mask(pub u8);

/// An index into [`Isa::sub_regs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubReg(NonZeroU8);

impl SubReg {
    pub const fn new(index: u8) -> Self {
        Self(NonZeroU8::MIN.saturating_add(index))
    }

    pub const fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

pub struct RegData {
    /// The name in MIR, without `$`.
    pub name: String,
    pub asm_name: String,
    pub bits: u16,
    pub units: Units,
    pub encoding: u16,
    pub dwarf: u16,
}

pub struct ClassData {
    pub name: &'static str,
    pub bank: Bank,
    pub bits: u16,
    /// The members that may be allocated, best first.
    pub order: Vec<PhysReg>,
    /// The member that starts at each unit.
    at_unit: Vec<Option<PhysReg>>,
}

impl ClassData {
    /// A class whose allocatable members are `order`, and which also admits the `reserved` ones.
    pub fn new(name: &'static str, bank: Bank, regs: &[RegData], order: Vec<PhysReg>, reserved: &[PhysReg]) -> Self {
        let (mut at_unit, mut bits) = (vec![None; UnitSet::CAPACITY], 0);
        for &reg in order.iter().chain(reserved) {
            let data = &regs[reg.0 as usize];
            (at_unit[data.units.first as usize], bits) = (Some(reg), data.bits);
        }
        Self { name, bank, bits, order, at_unit }
    }

    pub fn members(&self) -> impl Iterator<Item = PhysReg> {
        self.at_unit.iter().flatten().copied()
    }
}

pub struct SubRegData {
    pub name: &'static str,
    /// How many units into the whole register the part starts.
    pub offset: u16,
    pub bits: u16,
}

/// What survives a call.
pub struct MaskData {
    pub name: &'static str,
    pub preserved: UnitSet,
}

impl Isa {
    /// The table for [`Isa::starting_at`].
    pub fn index_registers(regs: &[RegData]) -> Vec<smallvec::SmallVec<[PhysReg; 8]>> {
        let mut table = vec![smallvec::SmallVec::new(); UnitSet::CAPACITY];
        for (data, reg) in regs.iter().zip(0..) {
            assert!(data.units.first % 64 + data.units.count <= 64, "{} straddles two words of a set", data.name);
            let list: &mut smallvec::SmallVec<_> = &mut table[data.units.first as usize];
            let wider = list.partition_point(|other: &PhysReg| regs[other.0 as usize].bits > data.bits);
            list.insert(wider, PhysReg(reg));
        }
        table
    }

    #[inline]
    pub fn reg(&self, reg: PhysReg) -> &RegData {
        &self.regs[reg.0 as usize]
    }

    #[inline]
    pub fn class(&self, class: Class) -> &ClassData {
        &self.classes[class.0 as usize]
    }

    #[inline]
    pub fn preserved(&self, mask: Mask) -> &UnitSet {
        &self.masks[mask.0 as usize].preserved
    }

    /// The units that hold a register's value.
    #[inline]
    pub fn units(&self, reg: PhysReg) -> Units {
        self.reg(reg).units
    }

    /// The units that change when a register is written: its whole cells.
    #[inline]
    pub fn written_units(&self, reg: PhysReg) -> Units {
        let (Units { first, count }, partial) = (self.units(reg), (1 << self.cell_shift) - 1);
        Units { first, count: (count + partial) & !partial }
    }

    #[inline]
    pub fn cells(&self, reg: PhysReg) -> Range<usize> {
        let units = self.written_units(reg).range();
        units.start >> self.cell_shift..units.end >> self.cell_shift
    }

    /// The units of every cell that `set` has a part of.
    #[inline]
    pub fn whole_cells(&self, set: &UnitSet) -> UnitSet {
        if self.cell_shift == 0 { *set } else { set.fill_pairs() }
    }

    #[inline]
    pub fn overlap(&self, a: PhysReg, b: PhysReg) -> bool {
        self.units(a).overlaps(self.units(b))
    }

    /// The member of `class` that starts where `reg` does: `w3` for `x3` and the 32-bit class.
    #[inline]
    pub fn view(&self, reg: PhysReg, class: Class) -> Option<PhysReg> {
        self.class(class).at_unit[self.units(reg).first as usize]
    }

    #[inline]
    pub fn class_contains(&self, class: Class, reg: PhysReg) -> bool {
        self.view(reg, class) == Some(reg)
    }

    pub fn is_subclass(&self, inner: Class, outer: Class) -> bool {
        // A virtual register only ever gets an allocatable member.
        inner == outer || self.class(inner).order.iter().all(|&reg| self.class_contains(outer, reg))
    }

    /// The register of `bits` bits that starts `offset` units into `reg`.
    #[inline]
    pub fn part(&self, reg: PhysReg, offset: u16, bits: u16) -> Option<PhysReg> {
        let candidates = self.starting_at.get((self.units(reg).first + offset) as usize)?;
        candidates.iter().copied().find(|&part| self.reg(part).bits == bits)
    }

    pub fn sub_reg(&self, reg: PhysReg, sub: SubReg) -> Option<PhysReg> {
        let data = &self.sub_regs[sub.index()];
        self.part(reg, data.offset, data.bits)
    }

    /// If `reg` has lanes, the units of the mask that says in which of them a write takes effect.
    #[inline]
    pub fn mask_of_lanes(&self, reg: PhysReg) -> Option<Units> {
        let exec = self.exec?;
        self.class_of(reg).filter(|&class| self.class(class).bank == exec.bank).map(|_| self.units(exec.mask))
    }

    /// The first class that has `reg`.
    pub fn class_of(&self, reg: PhysReg) -> Option<Class> {
        (0..self.classes.len() as u8).map(Class).find(|&class| self.class_contains(class, reg))
    }

    /// The fewest registers that cover `set`.
    pub fn cover(&self, set: &UnitSet) -> impl Iterator<Item = PhysReg> {
        let mut covered = 0;
        set.iter().filter_map(move |unit| {
            if unit < covered {
                return None;
            }
            // A unit that starts no register, such as an upper half alone, needs the register around it.
            let exact = self.starting_at[unit].iter().find(|&&reg| set.contains(self.units(reg)));
            let reg = *exact.or_else(|| self.starting_at[..=unit].iter().rev().find_map(|regs| regs.first()))?;
            covered = self.units(reg).range().end;
            Some(reg)
        })
    }
}
