//! The IR of one function.
//!
//! It keeps only what code generation needs. Address arithmetic is already reduced to offsets and scales, and
//! operations that map straight to a generic machine opcode carry that opcode.

use super::{Convention, FunctionFlags, Intrinsic, Module, Passing, Symbol, Type, TypeTable, Types};
use crate::graph::Cfg;
use crate::mir::{MemFlags, Opcode, Predicate};
use crate::{Align, Block, IdVec, List, Loc, id};

id! {
    /// A parameter, the result of an instruction, or one occurrence of a constant.
    pub struct Value;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// A parameter, or the result of an instruction in this block.
    Local(Block),
    /// Used here, and not yet defined. None is left in a finished body.
    Forward(Loc),
    /// An integer or a pointer, sign-extended to the type's width; or the bits of a float.
    Int(i64),
    /// A wider number, as little-endian words.
    Wide(List<u64>),
    /// `undef` or `poison`.
    Undefined,
    /// An array, a structure or a vector of zeros.
    Zero,
    Address(Symbol, i64),
    Members(List<Value>),
    String(List<u8>),
    /// A constant expression: a conversion of one value, or an operation on two.
    Expression(Opcode, Value, Option<Value>),
    /// Two more, of LLVM 18 and before.
    Comparison(Predicate, Value, Value),
    Choice([Value; 3]),
}

#[derive(Clone, Copy, Debug)]
pub struct ValueData {
    pub ty: Type,
    pub kind: ValueKind,
}

/// Values, and the pools that constants and types need.
#[derive(Default)]
pub struct Constants {
    pub values: IdVec<Value, ValueData>,
    pub members: Vec<Value>,
    pub words: Vec<u64>,
    pub bytes: Vec<u8>,
    pub types: TypeTable,
}

impl Constants {
    pub(super) fn clear_values(&mut self) {
        self.values.clear();
        self.members.clear();
        self.words.clear();
        self.bytes.clear();
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Unary(Opcode, Value),
    Binary(Opcode, Value, Value),
    Cast(Opcode, Value),
    Freeze(Value),
    Compare(Predicate, Value, Value),
    Select(Value, Value, Value),
    Load {
        pointer: Value,
        align: Align,
        flags: MemFlags,
    },
    Store {
        value: Value,
        pointer: Value,
        align: Align,
        flags: MemFlags,
    },
    /// `atomicrmw`, as its generic opcode.
    Modify {
        opcode: Opcode,
        pointer: Value,
        value: Value,
        flags: MemFlags,
        /// The memory is known to be a GPU's own, and not across a bus.
        is_near: bool,
    },
    /// `cmpxchg`
    Exchange {
        pointer: Value,
        expected: Value,
        value: Value,
        flags: MemFlags,
    },
    Fence(crate::mir::Ordering, crate::mir::Scope),
    Alloca {
        ty: Type,
        count: Option<Value>,
        align: Align,
    },
    /// `base + offset + sum(index * scale)`.
    Address {
        base: Value,
        offset: i64,
        indices: List<(Value, u64)>,
    },
    /// The leaves of the result, from `first_leaf` on in the aggregate.
    Extract {
        aggregate: Value,
        first_leaf: u32,
    },
    Insert {
        aggregate: Value,
        member: Value,
        first_leaf: u32,
    },
    ExtractLane {
        vector: Value,
        index: Value,
    },
    InsertLane {
        vector: Value,
        element: Value,
        index: Value,
    },
    /// The mask is a constant whose lanes are in range or undefined.
    Shuffle {
        first: Value,
        second: Value,
        mask: Value,
    },
    Phi(List<(Value, Block)>),
    /// An index into [`Body::calls`].
    Call(u32),
    Return(Option<Value>),
    /// The terminators below find their targets in [`Body::successors`].
    Jump,
    Branch {
        condition: Value,
        weighted: bool,
    },
    Switch {
        value: Value,
        weighted: bool,
    },
    IndirectJump(Value),
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub result: Option<Value>,
    pub loc: Loc,
}

const _: () = assert!(size_of::<Inst>() <= 32 && size_of::<ValueData>() <= 24);

#[derive(Clone, Copy, Debug)]
pub struct Argument {
    pub value: Value,
    pub passing: Passing,
}

#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub callee: Value,
    pub intrinsic: Option<Intrinsic>,
    pub arguments: List<Argument>,
    pub result: Passing,
    pub convention: Convention,
    pub variadic: bool,
    /// The callee does not look into this function's frame.
    pub may_be_tail: bool,
    pub must_be_tail: bool,
    /// Those of the call and of the callee together.
    pub flags: FunctionFlags,
}

#[derive(Clone, Copy, Debug)]
pub struct Successor {
    pub block: Block,
    /// The constant that selects this edge of a switch. The default, which comes first, has none.
    pub case: Option<Value>,
    /// From `branch_weights` metadata, if the terminator is `weighted`.
    pub weight: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BlockData {
    /// Empty until the block is defined.
    pub insts: List<Inst>,
    pub successors: List<Successor>,
    /// Where it was first mentioned.
    pub loc: Loc,
}

#[derive(Default)]
pub struct Body {
    pub constants: Constants,
    pub parameters: List<Argument>,
    pub return_type: Type,
    pub result: Passing,
    pub variadic: bool,
    pub calls: Vec<Call>,
    pub arguments: Vec<Argument>,
    pub indices: Vec<(Value, u64)>,
    pub incoming: Vec<(Value, Block)>,
    /// The blocks that `blockaddress` names.
    pub addressed: Vec<(Block, Symbol)>,
    /// The debug location of each instruction that has one, in order.
    pub locations: Vec<(Loc, super::Node)>,
    /// The entry is block 0.
    pub cfg: Cfg,
    pub(super) blocks: IdVec<Block, BlockData>,
    pub(super) insts: Vec<Inst>,
    pub(super) successors: Vec<Successor>,
}

impl Body {
    pub fn clear(&mut self) {
        self.constants.clear_values();
        self.constants.types.clear();
        self.calls.clear();
        self.arguments.clear();
        self.indices.clear();
        self.incoming.clear();
        self.addressed.clear();
        self.locations.clear();
        self.blocks.clear();
        self.insts.clear();
        self.successors.clear();
    }

    pub fn types<'a>(&'a self, module: &'a Module<'_>) -> Types<'a> {
        Types { shared: &module.types, local: &self.constants.types, data_layout: &module.data_layout }
    }

    #[inline]
    pub fn value(&self, value: Value) -> &ValueData {
        &self.constants.values[value]
    }

    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        if let ValueKind::Int(number) = self.value(value).kind { Some(number) } else { None }
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        self.blocks[block].insts.of(&self.insts)
    }

    #[inline]
    pub fn successors(&self, block: Block) -> &[Successor] {
        self.blocks[block].successors.of(&self.successors)
    }
}
