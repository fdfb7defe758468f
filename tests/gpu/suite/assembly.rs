//! Small kernels in assembly.

use std::fs;
use std::process::Command;

use minillc_gpu_tests::sim::{CodeObject, Launch};
use minillc_gpu_tests::{Processor, link};

/// Runs a tool that turns one file into another.
pub fn convert(line: &str, processor: Processor, text: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input");
    fs::write(&input, text).unwrap();
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).arg(format!("-mcpu={processor}")).arg(input).args(["-o", "-"]).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn assemble(processor: Processor, text: &str) -> Vec<u8> {
    convert("llvm-mc-22 -triple=amdgcn-amd-amdhsa -filetype=obj", processor, text)
}

/// Makes a kernel `k<index>` of each body, whose instructions are separated by semicolons.
///
/// A body finds `out` in `s[8:9]`, `in` in `s[10:11]`, and four times its work-item's id in `v0`. What it leaves in `v1`
/// is stored at that offset in `out`. It has 8 VGPRs, 24 SGPRs, 256 bytes of LDS and 16 of scratch, and keeps denormals.
pub fn kernels<'a>(processor: Processor, bodies: impl Iterator<Item = &'a str>) -> CodeObject {
    let (start, settings) = match processor {
        Processor::Gfx900 => (
            "s_add_u32 flat_scratch_lo, s2, s5; s_addc_u32 flat_scratch_hi, s3, 0",
            "user_sgpr_flat_scratch_init 1; system_sgpr_private_segment_wavefront_offset 1",
        ),
        Processor::Gfx1100 => ("", "user_sgpr_count 15; enable_private_segment 1; wavefront_size32 1"),
    };
    let common = "user_sgpr_kernarg_segment_ptr 1; kernarg_size 24; next_free_vgpr 8; next_free_sgpr 18; \
                  group_segment_fixed_size 256; private_segment_fixed_size 16; float_denorm_mode_32 3";
    let settings = format!("; {common}; {settings}").replace("; ", "; .amdhsa_");
    let kernel = |(index, body)| {
        format!(
            ".text; .globl k{index}; .protected k{index}; .p2align 8; k{index}:; {start}; \
             s_load_dwordx4 s[8:11], s[0:1], 0; s_waitcnt lgkmcnt(0); v_lshlrev_b32 v0, 2, v0; \
             {body}; global_store_dword v0, v1, s[8:9]; s_endpgm; \
             .rodata; .p2align 6; .amdhsa_kernel k{index}{settings}; .end_amdhsa_kernel;"
        )
    };
    let text: String = bodies.enumerate().map(kernel).collect();
    link(&assemble(processor, &text.replace(';', "\n"))).unwrap()
}

/// One group of 128 work-items, with `in[i] = 100 + i`.
pub fn launch(index: usize) -> Launch {
    let (kernel, input) = (format!("k{index}"), (100..228).collect());
    Launch { kernel, group_size: [128, 1, 1], groups: [1; 3], input, n: 0, a: 0, step_limit: 1000 }
}

pub const BOTH: &[Processor] = &Processor::ALL;
pub const GFX900: &[Processor] = &[Processor::Gfx900];
pub const GFX1100: &[Processor] = &[Processor::Gfx1100];
