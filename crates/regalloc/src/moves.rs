//! Ordering a parallel move into instructions. Phis, arguments and results all come through here.

use minillc_ir::isa::{Class, Isa, PhysReg, UnitSet};
use minillc_ir::mir::generic::{COPY, IMPLICIT_DEF};
use minillc_ir::mir::{At, Function, Inst, Mem, Operand, RegFlags, Slot, SlotKind};
use minillc_ir::{Align, Id};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// A register, and whether the allocator chose it.
    Reg(PhysReg, RegFlags),
    /// A slot that holds a whole register of this class.
    Slot(Slot, Class),
    /// The result of a clone of this instruction.
    Remat(Inst),
}

impl Location {
    pub fn chosen(reg: PhysReg) -> Self {
        Self::Reg(reg, RegFlags::RENAMABLE)
    }

    pub fn new_slot(function: &mut Function, class: Class) -> Slot {
        let bytes = u64::from(function.isa.class(class).bits / 8);
        function.frame.add(SlotKind::Spill, bytes, Align::of(bytes))
    }

    #[inline]
    pub fn is_same(self, other: Self) -> bool {
        match (self, other) {
            (Self::Reg(a, _), Self::Reg(b, _)) => a == b,
            _ => self == other,
        }
    }

    /// Numbers for the storage that this is, shared with whatever overlaps it.
    fn keys(self, isa: &Isa) -> std::ops::Range<usize> {
        match self {
            Self::Reg(reg, _) => isa.cells(reg),
            Self::Slot(slot, _) => UnitSet::CAPACITY + slot.index()..UnitSet::CAPACITY + slot.index() + 1,
            Self::Remat(_) => 0..0,
        }
    }
}

/// Emits one move. At least one end must be a register.
pub fn emit(function: &mut Function, at: At, to: Location, from: Location) {
    let isa = function.isa;
    let access = |function: &mut Function, reg: PhysReg, flags: RegFlags, slot: Slot, class: Class| {
        // A register of another bank is as wide as the value, which lies at the start of the slot.
        let (reg, class) = isa.view(reg, class).map_or((reg, isa.class_of(reg).unwrap_or(class)), |view| (view, class));
        let ((store, load), bytes) = ((isa.spill_opcodes)(class), u32::from(isa.class(class).bits / 8));
        let inst = function.insert(
            at,
            if flags.contains(RegFlags::DEF) { load } else { store },
            &[Operand::reg(reg, flags), slot.into(), 0.into()],
        );
        function[inst].mem = Mem::aligned(bytes);
    };
    match (to, from) {
        (Location::Reg(to, flags), Location::Reg(from, from_flags)) => {
            // A value set aside from a slot is as wide as the slot.
            let from = isa.class_of(to).and_then(|class| isa.view(from, class)).unwrap_or(from);
            function.insert(at, COPY, &[Operand::reg(to, flags | RegFlags::DEF), Operand::reg(from, from_flags)]);
        }
        (Location::Reg(to, flags), Location::Slot(slot, class)) => {
            access(function, to, flags | RegFlags::DEF, slot, class)
        }
        (Location::Slot(slot, class), Location::Reg(from, flags)) => access(function, from, flags, slot, class),
        (Location::Reg(to, flags), Location::Remat(original)) => {
            // The original may have its register already.
            let result = function.operands(original)[0];
            let class = result.as_phys().map_or_else(|| function[result.vreg()].class, |reg| isa.class_of(reg));
            let view = class.and_then(|class| isa.view(to, class)).expect("a value is remade in its own bank");
            function.insert_clone(at, original, |operands| operands[0] = Operand::reg(view, flags | RegFlags::DEF));
        }
        _ => unreachable!("a move needs a register"),
    }
}

/// Offers a register of a class that passes a test, that no move touches and that nothing needs.
pub trait Scratch: Fn(Class, &dyn Fn(PhysReg) -> bool) -> Option<PhysReg> {}

impl<F: Fn(Class, &dyn Fn(PhysReg) -> bool) -> Option<PhysReg>> Scratch for F {}

#[derive(Default)]
pub struct ParallelMove {
    /// Each a destination and a source. No two have the same destination.
    pub pending: Vec<(Location, Location)>,
    /// For each key, how many pending moves read it.
    readers: Vec<u32>,
    /// The registers that pending moves write.
    awaited: UnitSet,
}

impl ParallelMove {
    #[inline]
    pub fn add(&mut self, to: Location, from: Location) {
        if !to.is_same(from) {
            self.pending.push((to, from));
        }
    }

    /// Emits the pending moves.
    pub fn emit(&mut self, function: &mut Function, at: At, scratch: impl Scratch) {
        let (isa, mut pending) = (function.isa, std::mem::take(&mut self.pending));
        for &(to, from) in &pending {
            self.count_reader(isa, from, 1);
            if let Location::Reg(reg, _) = to {
                self.awaited.insert(isa.written_units(reg));
            }
        }
        while !pending.is_empty() {
            let before = pending.len();
            pending.retain(|&(to, from)| {
                let own = |key: usize| u32::from(from.keys(isa).contains(&key));
                let blocked = to.keys(isa).any(|key| self.readers.get(key).is_some_and(|&readers| readers > own(key)));
                if !blocked {
                    self.count_reader(isa, from, -1);
                    self.emit_any(function, at, to, from, &scratch);
                    if let Location::Reg(reg, _) = to {
                        self.awaited.remove(isa.written_units(reg));
                    }
                }
                blocked
            });
            if pending.len() == before {
                // Only cycles are left. Setting one source aside opens its cycle.
                let blocked = pending[0];
                let blocks = |step: &&(Location, Location)| {
                    **step != blocked && step.1.keys(isa).any(|key| blocked.0.keys(isa).contains(&key))
                };
                let from = pending.iter().find(blocks).expect("a cycle").1;
                let class = match from {
                    Location::Reg(reg, _) => isa.class_of(reg).expect("an allocatable register"),
                    Location::Slot(_, class) => class,
                    Location::Remat(_) => unreachable!(),
                };
                let aside = scratch(class, &|reg| self.is_unread(isa, reg))
                    .map_or_else(|| Location::Slot(Location::new_slot(function, class), class), Location::chosen);
                self.emit_any(function, at, aside, from, &scratch);
                for step in pending.iter_mut().filter(|step| step.1.is_same(from)) {
                    self.count_reader(isa, std::mem::replace(&mut step.1, aside), -1);
                    self.count_reader(isa, aside, 1);
                }
            }
            // A chain that runs against the order of the list then unravels in the next round.
            pending.reverse();
        }
        self.pending = pending;
    }

    fn count_reader(&mut self, isa: &Isa, location: Location, change: i32) {
        let keys = location.keys(isa);
        self.readers.resize(self.readers.len().max(keys.end), 0);
        self.readers[keys].iter_mut().for_each(|readers| *readers = readers.wrapping_add_signed(change));
    }

    fn is_unread(&self, isa: &Isa, reg: PhysReg) -> bool {
        isa.cells(reg).all(|cell| self.readers.get(cell).is_none_or(|&readers| readers == 0))
    }

    fn emit_any(&self, function: &mut Function, at: At, to: Location, from: Location, scratch: &impl Scratch) {
        let class = match (to, from) {
            (Location::Slot(..), Location::Remat(inst)) if function[inst].opcode == IMPLICIT_DEF => return,
            (Location::Slot(_, class), Location::Slot(..) | Location::Remat(_)) => class,
            _ => return emit(function, at, to, from),
        };
        let isa = function.isa;
        let is_awaited = |reg: &PhysReg| self.awaited.contains(isa.units(*reg)) && self.is_unread(isa, *reg);
        let free = scratch(class, &|reg| self.is_unread(isa, reg))
            .or_else(|| isa.class(class).order.iter().copied().find(is_awaited));
        let victim = isa.class(class).order[0];
        let reg = Location::chosen(free.unwrap_or(victim));
        // With no register free, one is borrowed. What it holds may be as wide as its cells allow.
        let borrowed = free.is_none().then(|| {
            let widest = isa.starting_at[isa.units(victim).first as usize]
                .iter()
                .find(|&&it| isa.cells(it) == isa.cells(victim));
            let class = widest.and_then(|&widest| isa.class_of(widest)).unwrap_or(class);
            Location::Slot(Location::new_slot(function, class), class)
        });
        borrowed.into_iter().for_each(|slot| emit(function, at, slot, reg));
        emit(function, at, reg, from);
        emit(function, at, to, reg);
        borrowed.into_iter().for_each(|slot| emit(function, at, reg, slot));
    }
}
