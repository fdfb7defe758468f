//! Turning an initializer into the bytes and addresses that a variable starts with.

use crate::llvm::{Chunk, Constants, Symbol, Type, TypeKind, Types, Value, ValueData, ValueKind};
use crate::mir::generic::*;
use crate::{List, zero_extend};

/// `symbol - minus + addend`: what a relocation can express.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub symbol: Option<Symbol>,
    pub minus: Option<Symbol>,
    pub addend: i64,
}

/// The value of a scalar constant of at most 64 bits, if the linker can compute it.
pub fn evaluate(pool: &Constants, types: Types<'_>, value: Value) -> Option<Sum> {
    let one_of = |a: Option<Symbol>, b: Option<Symbol>| (a.is_none() || b.is_none()).then_some(a.or(b));
    let number = |addend| Sum { addend, ..Sum::default() };
    let bits = |value: Value| types.bits(pool.values[value].ty);
    let sum = match pool.values[value].kind {
        _ if bits(value) > 64 => return None,
        ValueKind::Int(addend) => number(addend),
        ValueKind::Undefined => number(0),
        ValueKind::Address(symbol, addend) => Sum { symbol: Some(symbol), minus: None, addend },
        ValueKind::Expression(G_TRUNC | G_PTRTOINT | G_INTTOPTR | G_BITCAST | G_ZEXT, inner, None) => {
            let sum = evaluate(pool, types, inner)?;
            if bits(inner) >= bits(value) {
                sum
            } else {
                sum.symbol.or(sum.minus).is_none().then(|| number(zero_extend(sum.addend, bits(inner)) as i64))?
            }
        }
        ValueKind::Expression(G_ADDRSPACE_CAST, inner, None) if bits(inner) == bits(value) => {
            evaluate(pool, types, inner)?
        }
        // In a GPU's local and private memory, 0 is an address like any other.
        ValueKind::Expression(G_ADDRSPACE_CAST, inner, None)
            if pool.values[inner].kind == ValueKind::Int(0)
                && matches!(pool.values[value].ty.kind(), TypeKind::Pointer(3 | 5)) =>
        {
            number(-1)
        }
        ValueKind::Expression(opcode, left, Some(right)) => {
            let (a, b) = (evaluate(pool, types, left)?, evaluate(pool, types, right)?);
            let b = if opcode == G_SUB {
                Sum { symbol: b.minus, minus: b.symbol, addend: b.addend.wrapping_neg() }
            } else {
                b
            };
            let (symbol, minus) = (one_of(a.symbol, b.symbol)?, one_of(a.minus, b.minus)?);
            match opcode {
                G_ADD | G_SUB | G_PTR_ADD => Sum { symbol, minus, addend: a.addend.wrapping_add(b.addend) },
                _ if symbol.or(minus).is_some() => return None,
                G_MUL => number(a.addend.wrapping_mul(b.addend)),
                G_SHL => number(a.addend.wrapping_shl(b.addend as u32)),
                G_XOR => number(a.addend ^ b.addend),
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(if sum.symbol == sum.minus { number(sum.addend) } else { sum })
}

/// Appends one variable's contents to the module's pools.
pub struct DataWriter<'w> {
    pub pool: &'w Constants,
    pub types: Types<'w>,
    pub chunks: &'w mut Vec<Chunk>,
    pub bytes: &'w mut Vec<u8>,
    /// The index of the variable's first chunk.
    pub start: usize,
}

impl DataWriter<'_> {
    /// Writes a constant with its padding. Fails on an expression that no relocation can compute.
    pub fn write(&mut self, value: Value) -> Option<()> {
        let ValueData { ty, kind } = self.pool.values[value];
        let (size, stored) = (self.types.size(ty), self.types.bits(ty).div_ceil(8) as usize);
        let written = match kind {
            ValueKind::Zero | ValueKind::Undefined => 0,
            ValueKind::String(bytes) => self.bytes(bytes.of(&self.pool.bytes).iter().copied()),
            ValueKind::Int(number) => self.number(&[number as u64], self.types.bits(ty)),
            ValueKind::Wide(words) => self.number(words.of(&self.pool.words), self.types.bits(ty)),
            // The lanes of a vector are packed bit by bit.
            ValueKind::Members(lanes) if self.types.is_vector(ty) && self.is_packed(self.types.lanes(ty).1) => {
                let (bits, mut packed) = (self.types.bits(ty) as usize / lanes.len(), vec![0; stored]);
                for (&lane, first) in lanes.of(&self.pool.members).iter().zip((0..).step_by(bits)) {
                    let number = evaluate(self.pool, self.types, lane).filter(|it| it.symbol.or(it.minus).is_none())?;
                    (0..bits)
                        .for_each(|bit| packed[(first + bit) / 8] |= (number.addend >> bit & 1) << ((first + bit) % 8));
                }
                self.bytes(packed.into_iter().map(|byte| byte as u8))
            }
            ValueKind::Members(members) => {
                let mut written = 0;
                for (&member, index) in members.of(&self.pool.members).iter().zip(0..) {
                    let (member_ty, offset, _) = self.types.member(ty, index)?;
                    let member_size = self.types.size(member_ty);

                    self.zeros(offset - written);
                    self.write(member)?;
                    written = offset + member_size;
                }
                written
            }
            _ => match evaluate(self.pool, self.types, value)? {
                Sum { symbol: None, minus: None, addend } => self.number(&[addend as u64], self.types.bits(ty)),
                Sum { symbol, minus, addend } => {
                    matches!(self.types.bits(ty), 16 | 32 | 64).then_some(())?;
                    self.chunks.push(Chunk::Address { bytes: stored as u8, symbol: symbol?, minus, addend });
                    stored as u64
                }
            },
        };
        self.zeros(size - written);
        Some(())
    }

    /// Whether a lane takes less room in a vector than it would in an array.
    fn is_packed(&self, lane: Type) -> bool {
        u64::from(self.types.bits(lane)) != 8 * self.types.size(lane)
    }

    /// Writes `bits` bits of a number that is sign-extended past its last word.
    fn number(&mut self, words: &[u64], bits: u32) -> u64 {
        let sign = (words[words.len() - 1] as i64 >> 63) as u64;
        self.bytes((0..bits.div_ceil(8)).map(|index| {
            let byte = words.get(index as usize / 8).unwrap_or(&sign) >> (index % 8 * 8);
            zero_extend(byte as i64, (bits - 8 * index).min(8)) as u8
        }))
    }

    fn bytes(&mut self, bytes: impl Iterator<Item = u8>) -> u64 {
        let added = List::append(self.bytes, bytes);
        match self.chunks[self.start..].last_mut() {
            Some(Chunk::Bytes(run)) => *run = List::since(run.range().start, self.bytes),
            _ => self.chunks.push(Chunk::Bytes(added)),
        }
        added.len() as u64
    }

    fn zeros(&mut self, count: u64) {
        match self.chunks[self.start..].last_mut() {
            _ if count == 0 => {}
            Some(Chunk::Zeros(run)) => *run += count,
            Some(Chunk::Bytes(_)) if count < 16 => drop(self.bytes(std::iter::repeat_n(0, count as usize))),
            _ => self.chunks.push(Chunk::Zeros(count)),
        }
    }
}
