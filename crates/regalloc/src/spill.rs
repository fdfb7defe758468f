//! Webs that live in memory, for good or around calls.

use minillc_ir::isa::PhysReg;
use minillc_ir::mir::{Flow, Inst, VReg};
use minillc_ir::{Id, List};

use crate::model::{End, Home, Model, Occurrence, Role, Segment, Value};

/// The most positions between two occurrences that share one reload.
const MAX_GAP: u32 = 64;
/// The most positions that a piece spans.
const MAX_SPAN: u32 = 256;

/// A short stay of a spilled web in a register: loaded before its first read, and stored after its last write.
#[derive(Clone, Copy)]
pub struct Piece {
    pub web: VReg,
    pub occurrences: List<Occurrence>,
}

/// A web that has a register everywhere but across calls.
#[derive(Clone, Copy)]
pub struct SavedAroundCalls {
    pub web: VReg,
    /// Its segments with the calls still in them.
    pub segments: List<Segment>,
    /// It is stored once where it is defined, not before each call.
    pub stores_at_def: bool,
}

#[derive(Default)]
pub struct Spills {
    /// Each piece is also a value, and they are the last of the values, in this order.
    pub pieces: Vec<Piece>,
    pub occurrences: Vec<Occurrence>,
    pub saved_around_calls: Vec<SavedAroundCalls>,
    pub count: u64,
    first_piece: usize,
}

impl Spills {
    pub fn clear(&mut self) {
        self.pieces.clear();
        self.occurrences.clear();
        self.saved_around_calls.clear();
        (self.count, self.first_piece) = (0, usize::MAX);
    }

    fn piece(&self, value: VReg) -> Option<Piece> {
        value.index().checked_sub(self.first_piece).map(|index| self.pieces[index])
    }

    pub fn first_inst(&self, piece: VReg) -> Inst {
        self.piece(piece).expect("only a piece cannot be spilled").occurrences.of(&self.occurrences)[0].inst
    }

    /// The pieces that kept a register.
    pub fn placed<'s>(&'s self, values: &'s [Value]) -> impl Iterator<Item = (Piece, PhysReg)> {
        let homes = values.get(self.first_piece..).unwrap_or_default().iter().map(|value| value.home);
        self.pieces
            .iter()
            .zip(homes)
            .filter_map(|(&piece, home)| if let Home::Reg(reg) = home { Some((piece, reg)) } else { None })
    }

    pub fn save_around_calls(&mut self, web: VReg, segments: List<Segment>, stores_at_def: bool) {
        self.saved_around_calls.push(SavedAroundCalls { web, segments, stores_at_def });
    }

    /// Sends a web to memory and queues its pieces. A piece that is spilled in turn is cut into single instructions.
    pub fn spill(&mut self, model: &mut Model, value: VReg, flow: &Flow, queue: &mut Vec<VReg>) {
        model.values[value].home = Home::Spilled;
        self.first_piece = self.first_piece.min(model.values.len());
        let (Piece { web, occurrences }, max_gap) = match self.piece(value) {
            Some(piece) => (piece, 0),
            None => {
                tracing::debug!("%{} is spilled; its uses weigh {}", value.index(), model.values[value].weight);
                let is_remat = model.values[value].remat.is_some();
                let needed = model.occurrences_of(value).filter(|it| !(is_remat && it.role.writes()));
                let occurrences = List::append(&mut self.occurrences, needed);
                self.occurrences[occurrences.range()].sort_by_key(|it| (it.position, it.role.writes()));
                self.count += u64::from(!is_remat);
                (Piece { web: value, occurrences }, MAX_GAP)
            }
        };
        let (mut start, end) = (occurrences.range().start, occurrences.range().end);
        while start < end {
            let all = &self.occurrences[start..end];
            let joins = |pair: &[Occurrence]| {
                let between = Segment { start: pair[0].position, end: pair[1].position };
                pair[0].inst == pair[1].inst
                    || (between.end - between.start <= max_gap
                        && between.end - all[0].position <= MAX_SPAN
                        && model.block_at(between.start) == model.block_at(between.end)
                        && model.calls_within(between).is_empty())
            };
            let run = &all[..1 + all.windows(2).take_while(|pair| joins(pair)).count()];
            let (first, last) = (run[0], run[run.len() - 1]);
            let occurrences = List::since(start, &self.occurrences[..start + run.len()]);
            start += run.len();
            // A move on its own goes straight to or from the slot.
            let is_single = first.inst == last.inst;
            if is_single && matches!(first.role, Role::MoveSource(_) | Role::MoveDestination(_)) {
                continue;
            }
            let range = Segment {
                start: first.position,
                end: if last.role.writes() { last.position | 1 } else { last.position } + 1,
            };
            let weight =
                if is_single { f32::INFINITY } else { flow.frequency[model.block_at(range.start)] * run.len() as f32 };
            let hint = run.iter().rev().find_map(|it| match it.role {
                Role::MoveSource(id) if let End::Reg(reg) = model.moves[id.index()].to => Some(reg),
                Role::MoveDestination(id) if let End::Reg(reg) = model.moves[id.index()].from => Some(reg),
                _ => None,
            });
            let segments = List::append(&mut model.segments, [range]);
            queue.push(model.values.push(Value { segments, weight, hint, ..Value::new(model.values[web].class) }));
            self.pieces.push(Piece { web, occurrences });
        }
    }
}
