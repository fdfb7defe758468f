//! IR types and their layout in memory.

use super::{MAX_BYTES, MAX_NESTING};
use crate::text::Show;
use crate::{Align, HashMap, put};

/// A type. Scalars are spelled out in the handle; only arrays, vectors and structures live in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Int(u32),
    Float(FloatKind),
    Pointer(u8),
    Compound,
    /// The argument of a debug intrinsic.
    Metadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatKind {
    Half = 16,
    Single = 32,
    Double = 64,
    Quad = 128,
}

impl FloatKind {
    pub fn of_bits(bits: u32) -> Self {
        match bits {
            16 => Self::Half,
            32 => Self::Single,
            64 => Self::Double,
            _ => Self::Quad,
        }
    }

    /// The widths of the exponent and of the fraction.
    pub fn fields(self) -> (u32, u32) {
        match self {
            Self::Half => (5, 10),
            Self::Single => (8, 23),
            Self::Double => (11, 52),
            Self::Quad => (15, 112),
        }
    }
}

impl Type {
    const INT: u32 = 1;
    const FLOAT: u32 = 2;
    const POINTER: u32 = 3;
    const COMPOUND: u32 = 4;

    pub const VOID: Self = Self(0);
    pub const METADATA: Self = Self(5);
    pub const I1: Self = Self::int(1);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const PTR: Self = Self::pointer(0);

    pub const fn int(bits: u32) -> Self {
        Self(bits << 3 | Self::INT)
    }

    pub const fn float(kind: FloatKind) -> Self {
        Self((kind as u32) << 3 | Self::FLOAT)
    }

    pub const fn pointer(address_space: u8) -> Self {
        Self((address_space as u32) << 3 | Self::POINTER)
    }

    #[inline]
    pub fn kind(self) -> TypeKind {
        let payload = self.0 >> 3;
        match self.0 & 7 {
            0 => TypeKind::Void,
            Self::INT => TypeKind::Int(payload),
            Self::FLOAT => TypeKind::Float(FloatKind::of_bits(payload)),
            Self::POINTER => TypeKind::Pointer(payload as u8),
            Self::COMPOUND => TypeKind::Compound,
            _ => TypeKind::Metadata,
        }
    }

    #[inline]
    pub fn is_int(self) -> bool {
        self.0 & 7 == Self::INT
    }

    #[inline]
    pub fn is_float(self) -> bool {
        self.0 & 7 == Self::FLOAT
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.0 & 7 == Self::POINTER
    }

    #[inline]
    pub fn is_compound(self) -> bool {
        self.0 & 7 == Self::COMPOUND
    }

    /// The width of an integer or a floating-point type.
    #[inline]
    pub fn scalar_bits(self) -> u32 {
        self.0 >> 3
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Array {
        len: u64,
        element: Type,
    },
    Vector {
        len: u64,
        element: Type,
    },
    /// Structures with different names are different types.
    Struct {
        fields: Vec<Type>,
        packed: bool,
        name: Option<Vec<u8>>,
    },
    Opaque {
        name: Vec<u8>,
    },
}

/// What a target's ABI says about scalars. Like `llc`, we take it from the target and not from the module.
#[derive(Clone, Copy, Debug)]
pub struct DataLayout {
    pub pointer_bits: fn(u8) -> u32,
    /// Scalars and vectors are aligned to their size, but integers, and a CPU's vectors of 128 bits, to no more than this.
    pub max_align: Align,
    /// The address spaces are a GPU's. Otherwise they are all the same memory.
    pub is_gpu: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The distance between the elements of an array of the type.
    pub size: u64,
    pub align: Align,
    /// How many registers' worth of scalars and vectors a value of the type is made of.
    pub leaves: u64,
    depth: u32,
}

#[derive(Clone, Debug)]
struct Entry {
    compound: Compound,
    /// `None` for an opaque structure and whatever holds one.
    layout: Option<Layout>,
    /// For each field of a structure, its offset and the number of leaves before it.
    fields: Vec<(u64, u64)>,
}

#[derive(Clone, Debug, Default)]
pub struct TypeTable {
    entries: Vec<Entry>,
    interned: HashMap<Compound, Type>,
}

/// A view of the module's types together with those that only one function mentions.
#[derive(Clone, Copy)]
pub struct Types<'a> {
    pub shared: &'a TypeTable,
    pub local: &'a TypeTable,
    pub data_layout: &'a DataLayout,
}

impl TypeTable {
    pub fn clear(&mut self) {
        if !self.entries.is_empty() {
            *self = Self::default();
        }
    }

    /// The handle of a type, which is added to this table unless it or `shared` has it.
    pub(super) fn intern(&mut self, shared: &Self, layout: &DataLayout, compound: Compound) -> Result<Type, String> {
        if let Some(&known) = shared.interned.get(&compound).or_else(|| self.interned.get(&compound)) {
            return Ok(known);
        }
        let mut fields = Vec::new();
        let layout = Types { shared, local: self, data_layout: layout }.lay_out(&compound, &mut fields);
        if layout.is_some_and(|layout| layout.size > MAX_BYTES) {
            return Err(format!("the type is larger than the limit of {MAX_BYTES} bytes"));
        }
        if layout.is_some_and(|layout| layout.depth > MAX_NESTING) {
            return Err(format!("the type nests deeper than the limit of {MAX_NESTING}"));
        }
        let ty = Type(((shared.entries.len() + self.entries.len()) as u32) << 3 | Type::COMPOUND);
        self.interned.insert(compound.clone(), ty);
        self.entries.push(Entry { compound, layout, fields });
        Ok(ty)
    }
}

impl<'a> Types<'a> {
    #[inline]
    fn entry(&self, ty: Type) -> Option<&'a Entry> {
        let index = ty.is_compound().then_some(ty.0 as usize >> 3)?;
        self.shared.entries.get(index).or_else(|| self.local.entries.get(index - self.shared.entries.len()))
    }

    #[inline]
    pub fn compound(&self, ty: Type) -> Option<&'a Compound> {
        self.entry(ty).map(|entry| &entry.compound)
    }

    #[inline]
    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.compound(ty), Some(Compound::Vector { .. }))
    }

    /// The number and the type of a vector's lanes. Any other type is its own one element, with no number.
    #[inline]
    pub fn lanes(&self, ty: Type) -> (Option<u64>, Type) {
        match self.compound(ty) {
            Some(&Compound::Vector { len, element }) => (Some(len), element),
            _ => (None, ty),
        }
    }

    /// Whether `ty` is an array or a structure.
    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        ty.is_compound() && !self.is_vector(ty)
    }

    /// The width of a scalar or a vector; 0 for any other type.
    #[inline]
    pub fn bits(&self, ty: Type) -> u32 {
        match ty.kind() {
            TypeKind::Int(_) | TypeKind::Float(_) => ty.scalar_bits(),
            TypeKind::Pointer(space) => (self.data_layout.pointer_bits)(space),
            _ => match self.compound(ty) {
                Some(&Compound::Vector { len, element }) => len as u32 * self.bits(element),
                _ => 0,
            },
        }
    }

    /// `None` for a type without a size.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<Layout> {
        match ty.kind() {
            TypeKind::Void | TypeKind::Metadata => None,
            TypeKind::Compound => self.entry(ty)?.layout,
            _ => Some(self.leaf_layout(self.bits(ty).into(), ty.is_int())),
        }
    }

    /// The size of a type that the reader has found to have one.
    pub fn size(&self, ty: Type) -> u64 {
        self.layout(ty).map_or(0, |layout| layout.size)
    }

    pub fn leaf_count(&self, ty: Type) -> usize {
        self.layout(ty).map_or(0, |layout| layout.leaves as usize)
    }

    /// The number of elements or fields.
    pub(crate) fn member_count(&self, ty: Type) -> u64 {
        match self.compound(ty) {
            Some(&(Compound::Array { len, .. } | Compound::Vector { len, .. })) => len,
            Some(Compound::Struct { fields, .. }) => fields.len() as u64,
            _ => 0,
        }
    }

    /// An element's or a field's type, its offset in bytes, and the number of leaves before it.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<(Type, u64, u64)> {
        let entry = self.entry(ty)?;
        match entry.compound {
            Compound::Array { len, element } | Compound::Vector { len, element } if index < len => {
                let layout = self.layout(element)?;
                Some((element, index * layout.size, index.saturating_mul(layout.leaves)))
            }
            Compound::Struct { ref fields, .. } => {
                let &(offset, leaves) = entry.fields.get(index as usize)?;
                Some((fields[index as usize], offset, leaves))
            }
            _ => None,
        }
    }

    /// Visits the scalars and vectors in a value, each with its offset. The nesting limit bounds the recursion.
    pub fn for_each_leaf(&self, ty: Type, offset: u64, visit: &mut impl FnMut(Type, u64)) {
        if !self.is_aggregate(ty) {
            if ty != Type::VOID {
                visit(ty, offset);
            }
        } else if self.leaf_count(ty) > 0 {
            for (member, at, _) in (0..).map_while(|index| self.member(ty, index)) {
                self.for_each_leaf(member, offset + at, visit);
            }
        }
    }

    #[inline]
    fn leaf_layout(&self, bits: u64, is_capped: bool) -> Layout {
        let (bytes, natural) = (bits.div_ceil(8), Align::of(bits.div_ceil(8)));
        let align = if is_capped { natural.min(self.data_layout.max_align) } else { natural };
        Layout { size: align.round_up(bytes), align, leaves: 1, depth: 0 }
    }

    fn lay_out(&self, compound: &Compound, places: &mut Vec<(u64, u64)>) -> Option<Layout> {
        match *compound {
            Compound::Opaque { .. } => None,
            Compound::Vector { len, element } => {
                let bits = len * u64::from(self.bits(element));
                Some(self.leaf_layout(bits, bits == 128 && !self.data_layout.is_gpu))
            }
            Compound::Array { len, element } => self.layout(element).map(|one| Layout {
                size: one.size.saturating_mul(len),
                leaves: one.leaves.saturating_mul(len),
                depth: one.depth + 1,
                ..one
            }),
            Compound::Struct { ref fields, packed, .. } => {
                let mut whole = Layout { size: 0, align: Align::BYTE, leaves: 0, depth: 1 };
                for &field in fields {
                    let field = self.layout(field)?;
                    let align = if packed { Align::BYTE } else { field.align };
                    let offset = align.round_up(whole.size);
                    places.push((offset, whole.leaves));
                    whole = Layout {
                        size: (offset + field.size).min(2 * MAX_BYTES),
                        align: whole.align.max(align),
                        leaves: whole.leaves.saturating_add(field.leaves),
                        depth: whole.depth.max(field.depth + 1),
                    };
                }
                Some(Layout { size: whole.align.round_up(whole.size), ..whole })
            }
        }
    }

    /// The type as the input spells it, for a message.
    pub fn name(&self, ty: Type) -> String {
        let mut out = Vec::new();
        self.show(ty, &mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    fn show(&self, ty: Type, out: &mut Vec<u8>) {
        match (ty.kind(), self.compound(ty)) {
            _ if out.len() > 200 => put!(out, "..."),
            (TypeKind::Int(bits), _) => put!(out, "i", bits),
            (TypeKind::Float(FloatKind::Half), _) => put!(out, "half"),
            (TypeKind::Float(FloatKind::Single), _) => put!(out, "float"),
            (TypeKind::Float(FloatKind::Double), _) => put!(out, "double"),
            (TypeKind::Float(FloatKind::Quad), _) => put!(out, "fp128"),
            (TypeKind::Pointer(0), _) => put!(out, "ptr"),
            (TypeKind::Pointer(space), _) => put!(out, "ptr addrspace(", space, ")"),
            (TypeKind::Metadata, _) => put!(out, "metadata"),
            (_, None) => put!(out, "void"),
            (_, Some(Compound::Opaque { name } | Compound::Struct { name: Some(name), .. })) => {
                put!(out, "%", name[..])
            }
            (_, Some(&(Compound::Array { len, element } | Compound::Vector { len, element }))) => {
                let (open, close) = if self.is_vector(ty) { ("<", ">") } else { ("[", "]") };
                put!(out, open, len, " x ");
                self.show(element, out);
                close.show(out);
            }
            (_, Some(Compound::Struct { fields, packed, .. })) => {
                put!(out, packed.then_some("<"), "{");
                for (index, &field) in fields.iter().take(40).enumerate() {
                    put!(out, (index > 0).then_some(","), " ");
                    self.show(field, out);
                }
                put!(out, " }", packed.then_some(">"));
            }
        }
    }
}
