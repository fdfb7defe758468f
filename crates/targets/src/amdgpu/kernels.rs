//! Code objects: for each kernel a descriptor, which the hardware reads, and metadata, which the run-time system does.

use std::fmt::Write as _;

use minillc_ir::isa::Features;
use minillc_ir::llvm::{Convention, Input, Kernel, Module, Symbol, SymbolData};
use minillc_ir::mir::{Function, Label, Operand};
use minillc_ir::{Error, IdVec, Loc, Result, fail, refuse};
use serde_json::{Value, json};

use super::abi::Preloads;
use super::object::version;
use super::processor::{self, has, vector_registers};
use super::registers::{FIRST_SCALAR, SCALARS};
use super::{ISA, space};
use crate::{Kernels, Usage};

/// What is allowed for recursion, or for a callee that is in another object.
const UNKNOWN_STACK: u64 = 16 << 10;
/// The most private memory that a work-item can have.
const MAX_STACK: u64 = 131_056;
/// gfx900 keeps `vcc`, the XNACK mask and the scratch base above a wave's own scalar registers.
const SPECIAL_SCALARS: u16 = 6;
const HIDDEN_BYTES: u64 = 256;
const S_CODE_END: u32 = 0xbf9f_0000;

#[rustfmt::skip]
const HIDDEN_ARGUMENTS: [(&str, u64, u64); 13] = [
    ("block_count_x", 0, 4), ("block_count_y", 4, 4), ("block_count_z", 8, 4),
    ("group_size_x", 12, 2), ("group_size_y", 14, 2), ("group_size_z", 16, 2),
    ("remainder_x", 18, 2), ("remainder_y", 20, 2), ("remainder_z", 22, 2),
    ("global_offset_x", 40, 8), ("global_offset_y", 48, 8), ("global_offset_z", 56, 8), ("grid_dims", 64, 2),
];

/// Those that the run-time system fills in only on request, in the order of `Launch::SERVICES`.
#[rustfmt::skip]
const SERVICES: [(&str, u64); 6] = [
    ("hostcall_buffer", 80), ("multigrid_sync_arg", 88), ("heap_v1", 96), ("default_queue", 104),
    ("completion_action", 112), ("queue_ptr", 200),
];

pub fn usage(function: &Function, module: &Module<'_>) -> Usage {
    let mut usage = Usage {
        function: function.symbol,
        features: function.features,
        vector_registers: 0,
        scalar_registers: 0,
        stack_bytes: function.frame.size + function.frame.outgoing,
        callees: Vec::new(),
    };
    for operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
        match (operand.as_phys().map(|reg| ISA.units(reg).range().end as u16), operand) {
            (Some(end @ ..=FIRST_SCALAR), _) => usage.vector_registers = usage.vector_registers.max(end),
            (Some(end), _) if end <= FIRST_SCALAR + 106 => {
                usage.scalar_registers = usage.scalar_registers.max(end - FIRST_SCALAR)
            }
            (_, &Operand::Address { label: Label::Symbol(symbol), .. }) if module.symbols[symbol].is_function => {
                usage.callees.push(symbol);
            }
            _ => {}
        }
    }
    usage.callees.sort_unstable();
    usage.callees.dedup();
    usage
}

/// What a function takes together with all that it calls.
#[derive(Clone, Copy, Default)]
struct Total {
    vectors: u16,
    scalars: u16,
    stack: u64,
    has_calls: bool,
    is_dynamic: bool,
}

/// Callees come before their callers. One that is not finished by then is recursive, and one with no usage is elsewhere.
fn totals(module: &Module<'_>, usages: &[Usage]) -> IdVec<Symbol, Option<Total>> {
    let mut own: IdVec<Symbol, Option<&Usage>> = module.symbols.iter().map(|_| None).collect();
    usages.iter().for_each(|usage| own[usage.function] = Some(usage));
    let mut totals: IdVec<Symbol, Option<Total>> = own.iter().map(|_| None).collect();
    let mut stack: Vec<_> = usages.iter().map(|usage| (usage.function, None)).collect();
    while let Some((function, started)) = stack.pop() {
        let Some(usage): Option<&Usage> = started else {
            if let Some(usage) = own[function].take() {
                stack.push((function, Some(usage)));
                stack.extend(usage.callees.iter().map(|&callee| (callee, None)));
            }
            continue;
        };
        let most = vector_registers(usage.features);
        let unknown =
            Total { vectors: most, scalars: SCALARS, stack: UNKNOWN_STACK, has_calls: true, is_dynamic: true };
        let start = Total { vectors: usage.vector_registers, scalars: usage.scalar_registers, ..Total::default() };
        let callees = usage.callees.iter().map(|&callee| totals[callee].unwrap_or(unknown));
        let total = callees.fold(start, |total, callee| Total {
            vectors: total.vectors.max(callee.vectors),
            scalars: total.scalars.max(callee.scalars),
            stack: total.stack.max(callee.stack),
            has_calls: true,
            is_dynamic: total.is_dynamic || callee.is_dynamic,
        });
        totals[function] = Some(Total { stack: total.stack + usage.stack_bytes, ..total });
    }
    totals
}

pub fn describe(module: &Module<'_>, features: Features, usages: &[Usage]) -> Result<Kernels> {
    let place = |usage: &Usage| module.symbols[usage.function].loc;
    let name =
        processor::name(features).map_err(|what| Error::unsupported(usages.first().map_or(Loc(0), place), what))?;
    let (mut all, totals, mut entries) = (Kernels::default(), totals(module, usages), Vec::new());
    if features.has(has::GFX11.with(has::HSA)) {
        // The hardware fetches instructions up to three cache lines ahead.
        all.code_end = S_CODE_END.to_le_bytes().repeat(128);
        all.tail = format!("\t.text\n\t.fill\t128, 4, {S_CODE_END:#x}\n");
    }
    for usage in usages {
        let (data, total) = (&module.symbols[usage.function], totals[usage.function].unwrap_or_default());
        if processor::elf_number(usage.features) != processor::elf_number(features) {
            refuse!(data.loc, "functions for different processors in one module");
        } else if data.convention == Convention::PixelShader && total.stack > 0 {
            refuse!(data.loc, "a shader that needs memory for its values");
        }
        let Some(kernel) = &data.kernel else { continue };
        if total.stack > MAX_STACK {
            fail!(data.loc, "this kernel needs more than the limit of {MAX_STACK} bytes of private memory");
        } else if total.vectors > vector_registers(usage.features) {
            fail!(data.loc, "this kernel's callees need more registers than its work-groups leave room for");
        } else if data.linkage == minillc_ir::llvm::Linkage::Private || kernel.argument_bytes > 1 << 20 {
            refuse!(data.loc, "a private kernel, or one with more than 1 MB of arguments");
        }
        let launch = Launch::new(data, kernel, usage.features, total);
        all.descriptors.push((usage.function, launch.descriptor()));
        launch.directives(&mut all.tail);
        entries.push(launch.metadata());
    }
    if features.has(has::HSA) {
        if !matches!(version(module), 5 | 6) {
            refuse!(Loc(0), "code objects of a version other than 5 and 6");
        }
        let target = format!("amdgcn-amd-amdhsa--{name}");
        let metadata = json!({ "amdhsa.kernels": entries, "amdhsa.target": target, "amdhsa.version": [1, 2] });
        all.head = format!("\t.amdgcn_target\t\"{target}\"\n\t.amdhsa_code_object_version\t{}\n", version(module));
        // JSON is YAML.
        let _ = writeln!(all.tail, "\t.amdgpu_metadata\n---\n{metadata}\n...\n\t.end_amdgpu_metadata");
        let packed = rmp_serde::to_vec(&metadata).expect("numbers and strings can be packed");
        const NT_AMDGPU_METADATA: u32 = 32;
        all.note =
            [&[7, packed.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes).concat()[..], b"AMDGPU\0\0", &packed]
                .concat();
        all.note.resize(all.note.len().next_multiple_of(4), 0);
    }
    Ok(all)
}

/// All that is said about one kernel.
struct Launch<'a> {
    data: &'a SymbolData<'a>,
    kernel: &'a Kernel,
    is_gfx11: bool,
    preloads: Preloads,
    total: Total,
    argument_bytes: u64,
    has_scratch: bool,
}

impl<'a> Launch<'a> {
    fn new(data: &'a SymbolData<'a>, kernel: &'a Kernel, features: Features, mut total: Total) -> Self {
        let (preloads, is_gfx11) = (Preloads::new(data.attributes.launch, features), features.has(has::GFX11));
        let has_scratch = total.stack > 0 || total.has_calls;
        total.vectors = total.vectors.max(if is_gfx11 { 1 } else { preloads.item_ids });
        total.scalars = total.scalars.max(preloads.count + u16::from(has_scratch && !is_gfx11));
        let argument_bytes = match data.attributes.launch.needs(Input::HiddenArguments) {
            true => kernel.hidden_offset() + HIDDEN_BYTES,
            false => kernel.argument_bytes.next_multiple_of(4),
        };
        Self { data, kernel, is_gfx11, preloads, total, argument_bytes, has_scratch }
    }

    /// The fields that assembly has directives for: each one's name, its value, and its first bit in the descriptor.
    fn fields(&self) -> Vec<(&'static str, u64, usize)> {
        const FIRST: usize = 48 * 8;
        const SECOND: usize = 52 * 8;
        const PROPERTIES: usize = 56 * 8;
        let has = |input: Input| u64::from(self.preloads.inputs[input as usize].is_some());
        let mut fields = vec![
            ("group_segment_fixed_size", self.data.local_memory.into(), 0),
            ("private_segment_fixed_size", self.total.stack, 4 * 8),
            ("kernarg_size", self.argument_bytes, 8 * 8),
            ("float_denorm_mode_32", 3, FIRST + 16),
            ("float_denorm_mode_16_64", 3, FIRST + 18),
            ("dx10_clamp", 1, FIRST + 21),
            ("ieee_mode", 1, FIRST + 23),
            ("user_sgpr_count", self.preloads.user_count.into(), SECOND + 1),
            ("system_sgpr_workgroup_id_x", has(Input::GroupX), SECOND + 7),
            ("system_sgpr_workgroup_id_y", has(Input::GroupY), SECOND + 8),
            ("system_sgpr_workgroup_id_z", has(Input::GroupZ), SECOND + 9),
            ("system_vgpr_workitem_id", u64::from(self.preloads.item_ids) - 1, SECOND + 11),
            ("user_sgpr_dispatch_ptr", has(Input::Dispatch), PROPERTIES + 1),
            ("user_sgpr_queue_ptr", has(Input::Queue), PROPERTIES + 2),
            ("user_sgpr_kernarg_segment_ptr", 1, PROPERTIES + 3),
            ("user_sgpr_dispatch_id", has(Input::DispatchId), PROPERTIES + 4),
            ("uses_dynamic_stack", self.total.is_dynamic.into(), PROPERTIES + 11),
        ];
        if self.is_gfx11 {
            fields.extend([
                ("workgroup_processor_mode", 1, FIRST + 29),
                ("memory_ordered", 1, FIRST + 30),
                ("forward_progress", 1, FIRST + 31),
                ("enable_private_segment", self.has_scratch.into(), SECOND),
                ("wavefront_size32", 1, PROPERTIES + 10),
            ]);
        } else {
            fields.extend([
                ("system_sgpr_private_segment_wavefront_offset", self.has_scratch.into(), SECOND),
                ("user_sgpr_flat_scratch_init", 1, PROPERTIES + 5),
            ]);
        }
        fields
    }

    fn scalars(&self) -> u16 {
        self.total.scalars + if self.is_gfx11 { 2 } else { SPECIAL_SCALARS }
    }

    /// The linker fills in the distance to the code.
    fn descriptor(&self) -> [u8; 64] {
        let blocks = match self.is_gfx11 {
            true => self.total.vectors.div_ceil(8) - 1,
            false => (self.total.vectors.div_ceil(4) - 1) | (self.scalars().div_ceil(8) - 1) << 6,
        };
        let mut words = [0u32; 16];
        words[12] = blocks.into();
        self.fields().into_iter().for_each(|(_, value, bit)| words[bit / 32] |= (value as u32) << (bit % 32));
        std::array::from_fn(|byte| words[byte / 4].to_le_bytes()[byte % 4])
    }

    fn name(&self) -> String {
        String::from_utf8_lossy(self.data.name.strip_prefix(b"\x01").unwrap_or(&self.data.name)).into_owned()
    }

    fn directives(&self, out: &mut String) {
        let _ =
            writeln!(out, "\t.section\t.rodata,\"a\",%progbits\n\t.p2align\t6\n\t.amdhsa_kernel\t\"{}\"", self.name());
        let counts =
            [("next_free_vgpr", self.total.vectors.into(), 0), ("next_free_sgpr", self.total.scalars.into(), 0)];
        for (name, value, _) in self.fields().into_iter().chain(counts) {
            let _ = writeln!(out, "\t\t.amdhsa_{name} {value}");
        }
        out.push_str("\t.end_amdhsa_kernel\n");
    }

    fn metadata(&self) -> Value {
        let (launch, name) = (self.data.attributes.launch, self.name());
        let argument =
            |kind: &str, offset: u64, size: u64| json!({ ".offset": offset, ".size": size, ".value_kind": kind });
        let own = self.kernel.parameters.iter().map(|parameter| {
            let (kind, space) = match parameter.pointer.map(|pointer| pointer.0) {
                Some(space::LOCAL) => ("dynamic_shared_pointer", Some("local")),
                Some(space::GLOBAL) => ("global_buffer", Some("global")),
                Some(space::CONSTANT) => ("global_buffer", Some("constant")),
                Some(space::FLAT) => ("global_buffer", Some("generic")),
                _ => ("by_value", None),
            };
            let mut entry = argument(kind, parameter.offset, parameter.bytes);
            space.into_iter().for_each(|space| entry[".address_space"] = space.into());
            if let Some((space::LOCAL, align)) = parameter.pointer {
                entry[".pointee_align"] = align.bytes().into();
            }
            entry
        });
        let services = SERVICES
            .iter()
            .enumerate()
            .filter(|&(index, _)| launch.needs_service(index))
            .map(|(_, &(name, offset))| (name, offset, 8));
        let hidden = HIDDEN_ARGUMENTS.into_iter().chain(services).filter(|_| launch.needs(Input::HiddenArguments));
        let hidden = hidden.map(|(name, offset, size)| {
            argument(&format!("hidden_{name}"), self.kernel.hidden_offset() + offset, size)
        });
        let mut entry = json!({
            ".args": own.chain(hidden).collect::<Vec<_>>(),
            ".group_segment_fixed_size": self.data.local_memory,
            ".kernarg_segment_align": self.kernel.argument_align.bytes().max(8),
            ".kernarg_segment_size": self.argument_bytes,
            ".max_flat_workgroup_size": if launch.max_group_size == 0 { 1024 } else { launch.max_group_size },
            ".name": name,
            ".private_segment_fixed_size": self.total.stack,
            ".sgpr_count": self.scalars(),
            ".symbol": format!("{name}.kd"),
            ".uses_dynamic_stack": self.total.is_dynamic,
            ".vgpr_count": self.total.vectors,
            ".wavefront_size": if self.is_gfx11 { 32 } else { 64 },
        });
        self.kernel.required_size.into_iter().for_each(|size| entry[".reqd_workgroup_size"] = json!(size));
        if launch.has_even_groups {
            entry[".uniform_work_group_size"] = 1.into();
        }
        if self.is_gfx11 {
            entry[".workgroup_processor_mode"] = 1.into();
        }
        entry
    }
}
