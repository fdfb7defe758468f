//! Where values are kept. Every register and spill slot is a run of 32-bit words, whatever its bank.

use minillc_ir::IdVec;
use minillc_ir::isa::{Isa, PhysReg, SubReg, UnitSet, Units};
use minillc_ir::mir::{Function, RegOperand, Slot, VReg};

pub const WORD_BITS: u32 = 32;
pub const WORD_BYTES: i64 = 4;

/// One word. Those of the physical registers come first, and are the same for both versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(pub u32);

impl Place {
    const PHYSICAL: u32 = UnitSet::CAPACITY as u32;

    pub fn is_physical(self) -> bool {
        self.0 < Self::PHYSICAL
    }
}

/// A set of the words of physical registers.
#[derive(Clone, Copy, Default)]
pub struct Words(pub UnitSet);

impl Words {
    pub fn has(&self, place: Place) -> bool {
        place.is_physical() && self.0.overlaps(Units { first: place.0 as u16, count: 1 })
    }

    pub fn insert(&mut self, place: Place) {
        self.0.insert(Units { first: place.0 as u16, count: 1 });
    }

    pub fn iter(&self) -> impl Iterator<Item = Place> + use<> {
        self.0.iter().map(|word| Place(word as u32))
    }
}

/// The words of one register.
#[derive(Clone, Copy, Default)]
pub struct Span {
    first: u32,
    pub bits: u16,
    /// How many words a write changes. It may be more than hold the value: writing `w0` clears the top of `x0`.
    pub written: u16,
    /// It has lanes, of which only the active ones are read and written.
    pub is_vector: bool,
}

impl Span {
    /// How many words hold the value.
    pub fn words(self) -> u32 {
        u32::from(self.bits).div_ceil(WORD_BITS)
    }

    pub fn word(self, index: u32) -> Place {
        Place(self.first + index)
    }

    pub fn places(self) -> impl Iterator<Item = Place> + use<> {
        (0..self.words()).map(move |index| self.word(index))
    }
}

pub struct Places {
    isa: &'static Isa,
    physical: Vec<Span>,
    /// What each of the target's masks preserves.
    pub preserved: Vec<Words>,
    pub reserved: Words,
    /// The reserved words that can be set, but for the stack pointer.
    pub modes: Words,
    pub constant: Words,
    pub all: Words,
    pub vectors: Words,
    /// What a function gives back as it found it, apart from the return address and the stack pointer.
    pub given_back: Vec<PhysReg>,
    /// Where a function returns to. Until there is an epilogue, that is not what the register holds after a call.
    pub return_target: Span,
    virtuals: IdVec<VReg, Span>,
    /// The first word of each slot that is nothing but a home for registers.
    pub slots: IdVec<Slot, Option<Place>>,
    pub count: u32,
}

impl Places {
    pub fn new(isa: &'static Isa) -> Self {
        let mut sizes = vec![0; UnitSet::CAPACITY];
        for data in &isa.regs {
            let words = u32::from(data.bits).div_ceil(WORD_BITS * u32::from(data.units.count));
            sizes[data.units.range()].iter_mut().for_each(|size| *size = words.max(*size));
        }
        let ends = sizes.iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        let of_unit: Vec<u32> = std::iter::once(0).chain(ends).collect();
        assert!(of_unit[UnitSet::CAPACITY] <= Place::PHYSICAL, "a set of units can hold every word");
        let words_of = |units: &UnitSet| {
            let mut words = Words::default();
            units.iter().flat_map(|unit| of_unit[unit]..of_unit[unit + 1]).for_each(|word| words.insert(Place(word)));
            words
        };
        // A reserved register that every call may change is mere scratch.
        let kept = isa.masks.iter().fold(UnitSet::EMPTY, |kept, mask| kept | mask.preserved) & isa.reserved;
        let span = |reg: PhysReg| {
            let written = isa.written_units(reg).range();
            let bank = isa.class_of(reg).map(|class| isa.class(class).bank);
            Span {
                first: of_unit[written.start],
                bits: isa.reg(reg).bits,
                written: (of_unit[written.end] - of_unit[written.start]) as u16,
                is_vector: isa.exec.is_some_and(|exec| bank == Some(exec.bank)),
            }
        };
        let registers = || (0..isa.regs.len() as u16).map(PhysReg);
        Self {
            isa,
            physical: registers().map(span).collect(),
            preserved: isa.masks.iter().map(|mask| words_of(&mask.preserved)).collect(),
            reserved: words_of(&kept),
            modes: words_of(&(kept - isa.constant - UnitSet::from_iter([isa.units(isa.stack_pointer)]))),
            constant: words_of(&isa.constant),
            all: words_of(&UnitSet::ALL),
            vectors: words_of(&registers().filter(|&reg| span(reg).is_vector).map(|reg| isa.units(reg)).collect()),
            given_back: (isa.callee_saved.iter().copied().filter(|&reg| !isa.overlap(reg, isa.return_address)))
                .chain(Some(isa.frame_pointer).filter(|reg| !isa.callee_saved.contains(reg)))
                .collect(),
            return_target: Span { first: Place::PHYSICAL, ..span(isa.return_address) },
            virtuals: IdVec::default(),
            slots: IdVec::default(),
            count: 0,
        }
    }

    /// Numbers the words of a function's virtual registers. No slot has any yet.
    pub fn start(&mut self, function: &Function) {
        self.count = Place::PHYSICAL + u32::from(self.return_target.written);
        self.slots.reset(function.frame.slots.len(), None);
        self.virtuals.clear();
        for data in function.vregs().iter() {
            let like = match data.class.and_then(|class| self.isa.class(class).order.first()) {
                Some(&member) => self.physical(member),
                None => {
                    let bits = data.class.map_or(data.ty.bits(), |class| self.isa.class(class).bits.into());
                    Span { bits: bits as u16, written: bits.div_ceil(WORD_BITS) as u16, ..Span::default() }
                }
            };
            let first = self.add(like.written.into()).0;
            self.virtuals.push(Span { first, ..like });
        }
    }

    /// The first of some new words.
    pub fn add(&mut self, words: u32) -> Place {
        self.count += words;
        Place(self.count - words)
    }

    pub fn physical(&self, reg: PhysReg) -> Span {
        self.physical[reg.0 as usize]
    }

    /// It has no words if the operand is no register, or one that the target does not describe.
    #[inline]
    pub fn span(&self, operand: RegOperand) -> Span {
        match (operand.reg.phys(), operand.reg.virt()) {
            (Some(reg), _) => self.physical(reg),
            (_, Some(reg)) => operand.sub.map_or(self.virtuals[reg], |sub| self.part(self.virtuals[reg], sub)),
            _ => Span::default(),
        }
    }

    pub fn part(&self, whole: Span, sub: SubReg) -> Span {
        let data = &self.isa.sub_regs[sub.index()];
        // Wherever a part does not start its register, a unit is a word.
        let skipped = data.offset.min(whole.written);
        let bits = data.bits.min((whole.written - skipped).saturating_mul(WORD_BITS as u16));
        let written = if self.isa.cell_shift == 0 { bits.div_ceil(WORD_BITS as u16) } else { whole.written - skipped };
        Span { first: whole.first + u32::from(skipped), bits, written, ..whole }
    }

    /// The narrowest register that has a word, and which of its words that is.
    pub fn register_of(&self, place: Place) -> Option<(PhysReg, u32)> {
        let holds = |span: &Span| span.bits >= WORD_BITS as u16 && span.places().any(|own| own == place);
        let found = self.physical.iter().enumerate().filter(|(_, span)| holds(span));
        found.min_by_key(|(_, span)| span.bits).map(|(reg, span)| (PhysReg(reg as u16), place.0 - span.first))
    }
}
