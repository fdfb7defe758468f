//! The types of generic virtual registers.

use crate::put;
use crate::text::Show;

/// A low-level type: a size, and whether it is a scalar, a pointer or a vector. It does not tell integers from floats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Llt {
    bits: u16,
    lanes: u16,
    address_space: Option<u8>,
}

impl Llt {
    /// The type of a register that has only a class.
    pub const NONE: Self = Self::scalar(0);
    pub const S1: Self = Self::scalar(1);
    pub const S32: Self = Self::scalar(32);
    pub const S64: Self = Self::scalar(64);

    #[inline]
    pub const fn scalar(bits: u32) -> Self {
        Self { bits: bits as u16, lanes: 0, address_space: None }
    }

    #[inline]
    pub const fn pointer(address_space: u8, bits: u32) -> Self {
        Self { bits: bits as u16, lanes: 0, address_space: Some(address_space) }
    }

    pub const fn vector(lanes: u16, element: Self) -> Self {
        Self { bits: element.bits * lanes, lanes, ..element }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.bits as u32
    }

    /// The bytes that a value takes in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes != 0
    }

    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.lanes == 0 && self.address_space.is_some()
    }

    /// 0 unless this is a pointer.
    #[inline]
    pub fn address_space(self) -> u8 {
        self.address_space.unwrap_or(0)
    }

    /// 0 unless this is a vector.
    pub const fn lanes(self) -> u32 {
        self.lanes as u32
    }

    pub const fn element(self) -> Self {
        match self.bits.checked_div(self.lanes) {
            Some(bits) => Self { bits, lanes: 0, ..self },
            None => self,
        }
    }
}

impl Show for Llt {
    fn show(&self, out: &mut Vec<u8>) {
        match self.address_space {
            _ if self.is_vector() => put!(out, "<", self.lanes, " x ", self.element(), ">"),
            Some(space) => put!(out, "p", space),
            None => put!(out, "s", self.bits),
        }
    }
}
