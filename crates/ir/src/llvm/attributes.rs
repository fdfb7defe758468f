//! The attributes that affect code generation.

use bitflags::bitflags;

use crate::Align;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct FunctionFlags: u16 {
        const NO_RETURN = 1 << 0;
        const NO_UNWIND = 1 << 1;
        const COLD = 1 << 2;
        const RETURNS_TWICE = 1 << 3;
        const UNWIND_TABLE = 1 << 4;
        const OPTIMIZE_SIZE = 1 << 5;
        const NO_JUMP_TABLES = 1 << 6;
        const NO_TAIL_CALLS = 1 << 7;
        /// Indirect branches may land only on marked instructions.
        const BRANCH_TARGETS = 1 << 8;
        /// Sign the return address when it is saved on the stack.
        const SIGN_SAVED_RETURN = 1 << 9;
        /// Sign it in leaf functions too.
        const SIGN_EVERY_RETURN = 1 << 10;
        /// Guard the frame if it has a character array; any array or escaping slot; always.
        const PROTECT_STACK = 1 << 11;
        const PROTECT_STACK_STRONG = 1 << 12;
        const PROTECT_STACK_ALWAYS = 1 << 13;
        /// Floating-point and vector registers may be used only where the source asks for them.
        const NO_IMPLICIT_FLOAT = 1 << 14;
        /// Two such calls must keep two addresses, for the sake of backtraces.
        const NO_MERGE = 1 << 15;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct PassingFlags: u8 {
        const ZERO_EXTEND = 1 << 0;
        const SIGN_EXTEND = 1 << 1;
        const IN_REG = 1 << 2;
        /// The address at which the result is to be stored.
        const STRUCT_RETURN = 1 << 3;
        /// The address of memory that is passed by copying it.
        const BY_VALUE = 1 << 4;
        /// The static chain of a nested function.
        const NEST = 1 << 5;
        /// The address of a value that a kernel's arguments hold.
        const BY_REFERENCE = 1 << 6;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Convention {
    #[default]
    C,
    /// ARM's base standard, with floats in the integer registers.
    SoftFloat,
    /// A GPU's entry points.
    Kernel,
    PixelShader,
}

impl Convention {
    /// Whether the hardware starts the function, so that it has no caller.
    pub fn is_entry(self) -> bool {
        matches!(self, Self::Kernel | Self::PixelShader)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::C => "ccc",
            Self::SoftFloat => "arm_aapcscc",
            Self::Kernel => "amdgpu_kernel",
            Self::PixelShader => "amdgpu_ps",
        }
    }
}

/// Which functions keep a frame pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FramePointer {
    #[default]
    None,
    /// None has to, but the register is never used for anything else.
    Reserved,
    /// Those that make calls; in the others the register is free.
    NonLeaf,
    /// Those that make calls; in the others it is left alone.
    NonLeafReserved,
    All,
}

/// The attributes of a function or a call. The strings are spans of the input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes<'a> {
    pub flags: FunctionFlags,
    pub frame_pointer: FramePointer,
    pub cpu: Option<&'a [u8]>,
    pub features: Option<&'a [u8]>,
    pub launch: super::Launch,
    /// An attribute that changes how a body must be compiled, and that we do not honour.
    pub refused: Option<&'a [u8]>,
    /// The same for how a call must be.
    pub refused_in_calls: Option<&'a [u8]>,
}

impl Attributes<'_> {
    pub(super) fn merge(&mut self, other: &Self) {
        *self = Self {
            flags: self.flags | other.flags,
            frame_pointer: self.frame_pointer.max(other.frame_pointer),
            cpu: other.cpu.or(self.cpu),
            features: other.features.or(self.features),
            launch: super::Launch {
                unneeded: self.launch.unneeded | other.launch.unneeded,
                max_group_size: self.launch.max_group_size.max(other.launch.max_group_size),
                has_even_groups: self.launch.has_even_groups || other.launch.has_even_groups,
            },
            refused: other.refused.or(self.refused),
            refused_in_calls: other.refused_in_calls.or(self.refused_in_calls),
        };
    }
}

/// How one argument or result is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Passing {
    pub flags: PassingFlags,
    /// What a pointer is known to be aligned to.
    pub pointee_align: Align,
    /// The alignment of the copy for `BY_VALUE`; otherwise, if above 1, the alignment on the stack.
    pub align: Align,
    /// The size of what `BY_VALUE`, `BY_REFERENCE` or an operand of inline assembly points to.
    pub bytes: u32,
}
