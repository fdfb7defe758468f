//! Reading the instructions that access memory.

use super::function::FunctionReader;
use super::instructions::Read;
use crate::llvm::{Compound, Op, Type};
use crate::mir::generic::*;
use crate::mir::{MemFlags, Opcode, Ordering, Scope};
use crate::{Align, Loc, Result, refuse};

#[rustfmt::skip]
const MODIFICATIONS: [(&str, Opcode); 15] = [
    ("xchg", G_ATOMICRMW_XCHG), ("add", G_ATOMICRMW_ADD), ("sub", G_ATOMICRMW_SUB), ("and", G_ATOMICRMW_AND),
    ("nand", G_ATOMICRMW_NAND), ("or", G_ATOMICRMW_OR), ("xor", G_ATOMICRMW_XOR), ("max", G_ATOMICRMW_MAX),
    ("min", G_ATOMICRMW_MIN), ("umax", G_ATOMICRMW_UMAX), ("umin", G_ATOMICRMW_UMIN), ("fadd", G_ATOMICRMW_FADD),
    ("fsub", G_ATOMICRMW_FSUB), ("fmax", G_ATOMICRMW_FMAX), ("fmin", G_ATOMICRMW_FMIN),
];

impl FunctionReader<'_, '_> {
    #[inline]
    fn access_flags(&mut self) -> MemFlags {
        let mut flags = MemFlags::empty();
        if matches!(self.reader.cursor.peek(), b'a' | b'v') {
            flags.set(MemFlags::ATOMIC, self.reader.cursor.eat_word("atomic"));
            flags.set(MemFlags::VOLATILE, self.reader.cursor.eat_word("volatile"));
        }
        flags
    }

    /// What ends an access to a value of type `ty`: so many orderings if it is atomic, and then its alignment.
    #[inline]
    fn end_of_access(&mut self, loc: Loc, ty: Type, flags: &mut MemFlags, orderings: usize) -> Result<Align> {
        let is_atomic = flags.contains(MemFlags::ATOMIC);
        for _ in 0..if is_atomic { orderings } else { 0 } {
            if self.ordering()?.0 != Ordering::Relaxed {
                *flags |= MemFlags::ORDERED;
            }
        }
        let align = if self.more_operands() {
            self.reader.cursor.expect_word("align")?;
            self.reader.alignment()?
        } else {
            self.reader.types().layout(ty).map_or(Align::BYTE, |layout| layout.align)
        };
        if is_atomic {
            let bits = u64::from(self.reader.types().bits(ty));
            if !matches!(bits, 8 | 16 | 32 | 64 | 128) || 8 * align.bytes() < bits || ty.is_compound() {
                refuse!(loc, "an atomic access that is not to a scalar of 1, 2, 4, 8 or 16 aligned bytes");
            }
        }
        Ok(align)
    }

    pub fn ordering(&mut self) -> Result<(Ordering, Scope)> {
        let (cursor, mut scope) = (&mut self.reader.cursor, Scope::System);
        if cursor.eat_word("syncscope") {
            cursor.expect(b'(')?;
            let name = cursor.raw_string()?;
            scope = match name.strip_suffix(b"-one-as").unwrap_or(name) {
                b"singlethread" | b"wavefront" => Scope::Thread,
                b"workgroup" => Scope::WorkGroup,
                _ => Scope::System,
            };
            cursor.expect(b')')?;
        }
        let start = *cursor;
        match cursor.word() {
            b"unordered" | b"monotonic" => Ok((Ordering::Relaxed, scope)),
            b"acquire" => Ok((Ordering::Acquire, scope)),
            b"release" => Ok((Ordering::Release, scope)),
            b"acq_rel" | b"seq_cst" => Ok((Ordering::Both, scope)),
            _ => Err(start.expected("an ordering")),
        }
    }

    pub fn load(&mut self, loc: Loc) -> Read {
        let (mut flags, ty) = (self.access_flags(), self.reader.value_type()?);
        self.reader.cursor.expect(b',')?;
        let (pointer, align) = (self.pointer()?.1, self.end_of_access(loc, ty, &mut flags, 1)?);
        Ok((Op::Load { pointer, align, flags }, ty))
    }

    pub fn store(&mut self, loc: Loc) -> Read {
        let (mut flags, (ty, value)) = (self.access_flags(), self.typed_value()?);
        self.reader.cursor.expect(b',')?;
        let (pointer, align) = (self.pointer()?.1, self.end_of_access(loc, ty, &mut flags, 1)?);
        Ok((Op::Store { value, pointer, align, flags }, Type::VOID))
    }

    pub fn modify(&mut self, loc: Loc) -> Read {
        let (mut flags, name) = (self.access_flags() | MemFlags::ATOMIC, self.reader.cursor.word());
        let Some(&(_, opcode)) = MODIFICATIONS.iter().find(|known| known.0.as_bytes() == name) else {
            refuse!(loc, "`atomicrmw {}`", name.escape_ascii());
        };
        let (_, pointer) = self.pointer()?;
        self.reader.cursor.expect(b',')?;
        let (at, (ty, value)) = (self.reader.cursor.loc(), self.typed_value()?);
        self.end_of_access(loc, ty, &mut flags, 1)?;
        if opcode != G_ATOMICRMW_XCHG && (ty.is_pointer() || ty.is_float() != name.starts_with(b"f")) {
            return Err(self.wrong_operand(at, ty));
        }
        Ok((Op::Modify { opcode, pointer, value, flags, is_near: false }, ty))
    }

    pub fn exchange(&mut self, loc: Loc) -> Read {
        self.reader.cursor.eat_word("weak");
        let (mut flags, (_, pointer)) = (self.access_flags() | MemFlags::ATOMIC, self.pointer()?);
        self.reader.cursor.expect(b',')?;
        let (ty, expected) = self.typed_value()?;
        self.reader.cursor.expect(b',')?;
        let value = self.operand_of(ty)?;
        self.end_of_access(loc, ty, &mut flags, 2)?;
        let result = Compound::Struct { fields: vec![ty, Type::I1], packed: false, name: None };
        Ok((Op::Exchange { pointer, expected, value, flags }, self.reader.intern(loc, result)?))
    }
}
