//! The description of a processor that target-independent code works from.

mod registers;
mod row;
mod sources;
mod stack;
mod units;

pub use registers::{Bank, Class, ClassData, Mask, MaskData, PhysReg, RegData, SubReg, SubRegData};
pub use row::{AsmOperands, CopyForm, Fields, Fixup, OperandKind, Row, Spelled, Traits};
pub use sources::{IsScalar, Sources};
pub use stack::{Exec, Stack, StackEffect, Transfer};
pub use units::{UnitSet, Units};

use smallvec::SmallVec;

use crate::mir::{Function, Inst, Opcode, Operand, generic};

/// What one processor has beyond its target's least. The bits' meanings belong to the target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(pub u32);

impl Features {
    pub const NONE: Self = Self(0);

    /// Whether the processor has all of `wanted`.
    #[inline]
    pub const fn has(self, wanted: Self) -> bool {
        self.0 & wanted.0 == wanted.0
    }

    pub const fn with(self, more: Self) -> Self {
        Self(self.0 | more.0)
    }

    pub const fn without(self, less: Self) -> Self {
        Self(self.0 & !less.0)
    }
}

/// An instruction set with its registers. Each target builds one, once.
pub struct Isa {
    /// Indexed by opcode; the generic rows come first.
    pub rows: &'static [Row],
    pub regs: Vec<RegData>,
    pub classes: Vec<ClassData>,
    /// The names of the register banks.
    pub banks: &'static [&'static str],
    pub sub_regs: &'static [SubRegData],
    pub masks: Vec<MaskData>,
    /// The registers that start at each unit, widest first. See [`Isa::index_registers`].
    pub starting_at: Vec<SmallVec<[PhysReg; 8]>>,
    /// A write to a register changes whole *cells* of one unit or, if this is 1, of two: writing `w0` clears the top of `x0`.
    pub cell_shift: u8,
    /// Units that are never allocated and whose values no pass may reason about.
    pub reserved: UnitSet,
    /// Reserved units that always read the same, whatever is written to them.
    pub constant: UnitSet,
    /// The registers that a function must give back as it found them, in the order in which they are saved.
    pub callee_saved: Vec<PhysReg>,
    pub callee_saved_units: UnitSet,
    pub stack_pointer: PhysReg,
    pub frame_pointer: PhysReg,
    /// Where a function finds the address to return to.
    pub return_address: PhysReg,
    /// The register that conditions test.
    pub flags: PhysReg,
    /// The runs of registers that a function may not be given, although its classes have them.
    pub closed: fn(&Function) -> [std::ops::Range<u16>; 3],
    pub sources: Option<Sources>,
    pub pointer_bits: u16,
    /// The type of an address on the stack.
    pub stack_address: crate::mir::Llt,
    /// MIR's names for the modifiers of an address operand. Modifier 0 is "none".
    pub modifiers: &'static [&'static str],
    /// The unconditional branch.
    pub jump: Opcode,
    /// Makes a conditional branch branch in the opposite case.
    pub invert_branch: fn(&mut Function, Inst),
    /// For a comparison, the operation that it is like, in the forms that keep the flags and that set them.
    pub forms_of_comparison: fn(Opcode) -> Option<[Opcode; 2]>,
    /// Instructions with operands (register, slot, 0) that store and load a register of a class.
    pub spill_opcodes: fn(Class) -> (Opcode, Opcode),
    pub stack: Stack,
    pub exec: Option<Exec>,
}

impl Isa {
    #[inline]
    pub fn row(&self, opcode: Opcode) -> &'static Row {
        &self.rows[opcode.index()]
    }

    /// Why no processor can encode an instruction with these operands, if none can. [`Function::illegality`] adds what
    /// depends on the processor. `class_of` gives a virtual register's class.
    pub fn illegality(
        &self,
        opcode: Opcode,
        operands: &[Operand],
        class_of: impl Fn(crate::mir::VReg) -> Option<Class>,
    ) -> Option<&'static str> {
        let row = self.row(opcode);
        let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
        if explicit < row.operands.len() {
            return Some("too few operands");
        }
        if explicit > row.operands.len() && !row.is(Traits::VARIADIC) {
            return Some("too many operands");
        }
        for (index, (&kind, operand)) in row.operands.iter().zip(operands).enumerate() {
            if operand.as_reg().is_some_and(|reg| reg.is_def() != (index < row.defs as usize))
                && opcode != generic::G_UNMERGE_VALUES
            {
                return Some("a definition stands where a use belongs, or the reverse");
            }
            if !self.fits(kind, operand, &class_of) {
                return Some("an operand is outside its class or range");
            }
        }
        let phys = |index: u8| operands[index as usize].as_reg().and_then(|operand| operand.reg.phys());
        if row.tie.is_some_and(|(def, used)| phys(def) != phys(used)) {
            return Some("tied operands differ");
        }
        let regs = || operands.iter().enumerate().filter_map(|(index, operand)| Some((index, operand.as_reg()?)));
        for (index, def) in regs().filter(|&(index, reg)| reg.is_def() && row.is_early_clobber(index, reg)) {
            let Some(written) = def.reg.phys() else { continue };
            let tied = |other: usize| row.tie == Some((index as u8, other as u8));
            let others = regs().filter(|&(other, reg)| other != index && !tied(other) && !reg.is_implicit());
            if others.filter_map(|(_, other)| other.reg.phys()).any(|other| self.overlap(written, other)) {
                return Some("an early-clobber result overlaps another operand");
            }
        }
        (!(row.valid)(operands)).then_some("the operands cannot be encoded together")
    }

    fn fits(&self, kind: OperandKind, operand: &Operand, class_of: impl Fn(crate::mir::VReg) -> Option<Class>) -> bool {
        match (kind, *operand) {
            (OperandKind::Any, _) => true,
            (OperandKind::Reg(class) | OperandKind::Source(class), Operand::Reg(operand)) => {
                match (operand.reg.phys(), operand.reg.virt()) {
                    (Some(reg), _) => self.class_contains(class, reg),
                    (_, Some(reg)) => class_of(reg).is_none_or(|own| match operand.sub {
                        None => self.is_subclass(own, class),
                        Some(sub) => self.class(own).order.iter().all(|&whole| {
                            self.sub_reg(whole, sub).is_some_and(|part| self.class_contains(class, part))
                        }),
                    }),
                    // A register that we have no description of.
                    _ => true,
                }
            }
            (OperandKind::Reg(_), Operand::Slot(_)) | (OperandKind::Source(_), Operand::Slot(_) | Operand::Text(_)) => {
                true
            }
            (OperandKind::Source(_), Operand::Imm(_) | Operand::Address { .. }) => !self.is_too_wide(kind, operand),
            (OperandKind::Imm { min, max }, Operand::Imm(value)) => (min..=max).contains(&value),
            (OperandKind::Imm { .. } | OperandKind::Target { .. }, Operand::Address { .. } | Operand::Text(_)) => true,
            (OperandKind::Target { .. }, Operand::Block(_)) => true,
            (OperandKind::Value | OperandKind::Int | OperandKind::Float, Operand::Reg(_)) => true,
            (OperandKind::Predicate, Operand::Predicate(_)) => true,
            _ => false,
        }
    }
}
