//! What a module for a GPU has beyond others: kernels, the inputs of a launch, and a work-group's own memory.

use super::{Cursor, Definition, Layout, MAX_BYTES, Module, Passing, PassingFlags, Symbol, Type, TypeKind};
use crate::graph::find_root;
use crate::{Align, IdVec, Loc, Result, fail};

/// The address space that the work-items of a group share, and its size.
pub const LOCAL_SPACE: u8 = 3;
const LOCAL_BYTES: u64 = 1 << 16;

/// A value that a launch provides. A function gets it unless an attribute says that it is not needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Dispatch,
    Queue,
    HiddenArguments,
    DispatchId,
    GroupX,
    GroupY,
    GroupZ,
    ItemX,
    ItemY,
    ItemZ,
}

impl Input {
    /// Each with the ends of the names of its intrinsic and its attribute.
    pub const ALL: [(Self, &str, &str); 10] = [
        (Self::Dispatch, "dispatch.ptr", "dispatch-ptr"),
        (Self::Queue, "queue.ptr", "queue-ptr"),
        (Self::HiddenArguments, "implicitarg.ptr", "implicitarg-ptr"),
        (Self::DispatchId, "dispatch.id", "dispatch-id"),
        (Self::GroupX, "workgroup.id.x", "workgroup-id-x"),
        (Self::GroupY, "workgroup.id.y", "workgroup-id-y"),
        (Self::GroupZ, "workgroup.id.z", "workgroup-id-z"),
        (Self::ItemX, "workitem.id.x", "workitem-id-x"),
        (Self::ItemY, "workitem.id.y", "workitem-id-y"),
        (Self::ItemZ, "workitem.id.z", "workitem-id-z"),
    ];
}

/// What a function's attributes say about the launches that reach it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// A bit for each input that it does without.
    pub(super) unneeded: u16,
    /// The most work-items in a group, or 0 if that is not stated.
    pub max_group_size: u16,
    /// Every group has the same size.
    pub has_even_groups: bool,
}

impl Launch {
    /// The ends of the attributes that do without a service of the run-time system. Their bits follow the inputs'.
    pub(super) const SERVICES: [&str; 5] =
        ["hostcall-ptr", "multigrid-sync-arg", "heap-ptr", "default-queue", "completion-action"];

    /// The service after those is the queue.
    pub fn needs_service(self, index: usize) -> bool {
        self.unneeded >> if index < Self::SERVICES.len() { Input::ALL.len() + index } else { Input::Queue as usize } & 1
            == 0
    }

    pub fn needs(self, input: Input) -> bool {
        self.unneeded >> input as u16 & 1 == 0
    }
}

/// How a kernel takes its arguments.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub parameters: Vec<KernelParameter>,
    pub argument_bytes: u64,
    pub argument_align: Align,
    pub required_size: Option<[u32; 3]>,
}

#[derive(Clone, Copy, Debug)]
pub struct KernelParameter {
    pub offset: u64,
    pub bytes: u64,
    /// For a pointer, its address space and the alignment of what it points to.
    pub pointer: Option<(u8, Align)>,
    /// The kernel's own parameter is the address of this one.
    pub is_by_reference: bool,
}

impl Kernel {
    pub(super) fn add_parameter(&mut self, ty: Type, layout: Layout, passing: Passing) {
        let is_by_reference = passing.flags.contains(PassingFlags::BY_REFERENCE);
        let (bytes, align) =
            if is_by_reference { (passing.bytes.into(), passing.pointee_align) } else { (layout.size, layout.align) };
        let pointer = match ty.kind() {
            TypeKind::Pointer(space) if !is_by_reference => Some((space, passing.pointee_align)),
            _ => None,
        };
        let offset = align.round_up(self.argument_bytes);
        self.parameters.push(KernelParameter { offset, bytes, pointer, is_by_reference });
        (self.argument_bytes, self.argument_align) = ((offset + bytes).min(MAX_BYTES), self.argument_align.max(align));
    }

    /// Where the arguments that the run-time system adds start.
    pub fn hidden_offset(&self) -> u64 {
        self.argument_bytes.next_multiple_of(8)
    }
}

impl Module<'_> {
    /// Gives each variable in local memory its address, and each function the size of the memory that it can reach.
    /// A function is compiled once, so all the kernels that can reach one variable share one layout.
    pub(super) fn lay_out_local_memory(&mut self) -> Result<()> {
        let mut variables: Vec<_> =
            self.symbols.entries().filter(|(_, data)| data.address_space == LOCAL_SPACE).map(|it| it.0).collect();
        if variables.is_empty() {
            return Ok(());
        }
        let mut users: IdVec<Symbol, Vec<Symbol>> = self.symbols.iter().map(|_| Vec::new()).collect();
        for (function, data) in self.symbols.entries() {
            if let Definition::Alias { target, .. } = data.definition {
                users[target].push(function);
            }
            let Definition::Function { length, .. } = data.definition else { continue };
            for at in memchr::memchr_iter(b'@', &self.text[data.loc.offset()..][..length as usize]) {
                let name = Cursor::new(self.text, Loc(data.loc.0 + at as u32)).name(1).ok();
                name.and_then(|name| self.symbol_named(&name)).into_iter().for_each(|it| users[it].push(function));
            }
        }
        let (mut groups, mut stack): (IdVec<Symbol, Symbol>, _) = (self.symbols.ids().collect(), variables.clone());
        while let Some(used) = stack.pop() {
            for user in std::mem::take(&mut users[used]) {
                let root = find_root(&mut groups, user);
                groups[root] = find_root(&mut groups, used);
                stack.push(user);
            }
        }
        // An array whose size only the launch knows comes last.
        variables.sort_by_key(|&it| (self.symbols[it].size == 0, std::cmp::Reverse(self.symbols[it].align)));
        let mut ends: IdVec<Symbol, u64> = self.symbols.iter().map(|_| 0).collect();
        for variable in variables {
            let (data, end) = (&mut self.symbols[variable], &mut ends[find_root(&mut groups, variable)]);
            let address = data.align.round_up(*end);
            (data.local_memory, *end) = (address as u32, address + data.size);
            if *end > LOCAL_BYTES {
                fail!(data.loc, "this takes a work-group's memory past its limit of {LOCAL_BYTES} bytes");
            }
        }
        for symbol in self.symbols.ids().filter(|&it| self.symbols[it].is_function).collect::<Vec<_>>() {
            self.symbols[symbol].local_memory = ends[find_root(&mut groups, symbol)] as u32;
        }
        Ok(())
    }
}
