//! Each check fires on code that breaks its rule, and not on the nearest code that keeps it.

use minillc_gpu_tests::sim::Check::{self, *};
use minillc_gpu_tests::{Case, Processor, Source, Symptom};

use crate::assembly::{BOTH, GFX900, GFX1100, assemble, convert, kernels, launch};
use crate::calibration::LLC;

/// A body with a `@`, what in its place is right, and what is wrong.
#[rustfmt::skip]
const RULES: &[(&[Processor], Check, &str, &str, &str)] = &[
    (BOTH, Wait, "global_load_dword v1, v0, s[10:11]; @", "s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"),
    (BOTH, Wait, "global_load_dword v2, v0, s[10:11]; v_mov_b32 @, 0", "v3", "v2"),
    (BOTH, Wait, "global_load_dword v1, v0, s[10:11]; global_load_dword v2, v0, s[10:11]; s_waitcnt vmcnt(@)", "1", "2"),
    (BOTH, Wait, "v_mov_b32 v1, 0; global_load_dword v2, v0, s[10:11]; @", "global_load_dword v2, v0, s[8:9]", "ds_read_b32 v2, v1"),
    (BOTH, Wait, "s_load_dword s4, s[10:11], 0; s_load_dword s5, s[10:11], 4; s_waitcnt lgkmcnt(@); v_mov_b32 v1, s4", "0", "1"),
    (BOTH, Wait, "v_mov_b32 v2, 0; ds_read_b32 v1, v2; @; s_waitcnt lgkmcnt(1)", "ds_read_b32 v3, v2", "s_load_dword s4, s[10:11], 0"),
    (BOTH, Wait, "v_mov_b32 v2, s10; v_mov_b32 v3, s11; flat_load_dword v1, v[2:3]; s_waitcnt vmcnt(0) @", "lgkmcnt(0)", ""),
    (GFX900, Wait, "global_load_dword v1, v0, s[10:11]; @; s_waitcnt vmcnt(1)", "global_store_dword v0, v0, s[8:9]", ""),
    (GFX1100, Wait, "global_load_dword v1, v0, s[10:11]; global_store_dword v0, v0, s[8:9]; s_waitcnt vmcnt(@)", "0", "1"),
    (BOTH, Wait, "v_mov_b32 v2, 0; ds_write_b32 v2, v0; @; s_barrier; ds_read_b32 v3, v2", "s_waitcnt lgkmcnt(0)", ""),
    (GFX1100, Wait, "global_store_dword v0, v0, s[8:9]; @; s_barrier; v_xor_b32 v2, 256, v0; global_load_dword v3, v2, s[8:9]",
        "s_waitcnt_vscnt null, 0", "s_waitcnt vmcnt(0)"),
    (BOTH, RegisterCount, "v_mov_b32 @, 0", "v7", "v8"),
    (BOTH, RegisterCount, "global_load_dwordx2 @, v0, s[10:11]", "v[6:7]", "v[7:8]"),
    (GFX900, RegisterCount, "s_mov_b32 @, 0", "s17", "s18"),
    (BOTH, Bounds, "global_load_dword v2, v0, s[10:11] offset:@", "0", "1"),
    (BOTH, Bounds, "global_store_dword v0, v0, @", "s[8:9]", "s[10:11]"),
    (BOTH, Bounds, "s_load_dword s4, s[0:1], @", "20", "32"),
    (BOTH, Bounds, "v_mov_b32 v2, 0; ds_write_b32 v2, v0 offset:@", "252", "256"),
    (BOTH, Bounds, "s_mov_b32 s4, 8; scratch_store_dword off, v0, s4 offset:@", "4", "8"),
    (BOTH, Bounds, "v_mov_b32 v2, @; scratch_store_dword v2, v0, off offset:8", "0", "-4"),
    (BOTH, Alignment, "s_add_u32 s10, s10, @; s_load_dword s4, s[10:11], 0", "4", "2"),
    (BOTH, Alignment, "v_mov_b32 v2, @; ds_add_u32 v2, v0", "4", "2"),
    (GFX900, Setup, "s_add_u32 flat_scratch_lo, s2, @; s_mov_b32 s4, 0; scratch_store_dword off, v0, s4", "s5", "0"),
    (BOTH, Unknown, "@ v1, v0, v0, v0", "v_fma_f32", "v_cubeid_f32"),
    (BOTH, Unknown, "v_mov_b32 v1, v0 @", "", "row_shl:1"),
    (BOTH, Unknown, "s_getpc_b64 s[4:5]; s_add_u32 s4, s4, @; s_setpc_b64 s[4:5]", "8", "10"),
    (BOTH, Trap, "@ 2", "s_nop", "s_trap"),
    (BOTH, StepLimit, "s_branch @", "0", "-1"),
];

#[test]
fn rules() {
    for processor in Processor::ALL {
        let rules: Vec<_> = RULES.iter().filter(|rule| rule.0.contains(&processor)).collect();
        let bodies: Vec<_> = rules.iter().flat_map(|rule| [rule.3, rule.4].map(|it| rule.2.replace('@', it))).collect();
        let object = kernels(processor, bodies.iter().map(String::as_str));
        for (index, body) in bodies.iter().enumerate() {
            let mut launch = launch(index);
            // The load of two words needs one more.
            launch.input.extend(body.contains("dwordx2").then_some(0));
            let fault = launch.run(&object).err();
            let expected = (index % 2 == 1).then_some(rules[index / 2].1);
            assert_eq!(fault.as_ref().map(|fault| fault.check), expected, "{processor}: {body}: {fault:?}");
        }
    }
}

#[test]
fn a_fault_names_its_instruction() {
    let object = kernels(Processor::Gfx900, ["s_load_dword s4, s[10:11], 0; v_mov_b32 v1, s4"].into_iter());
    let message = launch(0).run(&object).unwrap_err().to_string();
    assert!(message.starts_with("at 0x"), "{message}");
    assert!(message.ends_with("20 `v_mov_b32_e32 v1, s4`: a load into s4 is in flight: needs lgkmcnt(0)"), "{message}");
}

#[test]
fn fresh_state_is_junk() {
    let reads = [
        "",
        "v_mov_b32 v1, s17",
        "v_mov_b32 v2, 0; ds_read_b32 v1, v2; s_waitcnt lgkmcnt(0)",
        "s_mov_b32 s4, 0; scratch_load_dword v1, off, s4; s_waitcnt vmcnt(0)",
    ];
    for processor in Processor::ALL {
        let object = kernels(processor, reads.into_iter());
        assert!((0..reads.len()).all(|index| !launch(index).run(&object).unwrap().contains(&0)));
    }
}

const EXCHANGE: &str = r#"#include "prelude.h"
K(exchange) {
  SHARED u32 cells[128];
  volatile u32 own[4];
  own[a & 3] = bits32(as_f32(in[GID] >> 10) * 3.0f);
  cells[LID] = own[a & 3];
  BARRIER();
  out[GID] = cells[127 - LID];
}"#;

/// Damage to llc's assembly: the start of the lines to drop, and the check that must fire, if results do not just differ.
const DAMAGE: &[(&[Processor], &str, Option<Check>)] = &[
    (BOTH, "s_waitcnt vmcnt", Some(Wait)),
    (BOTH, "s_waitcnt lgkmcnt", Some(Wait)),
    (BOTH, "s_barrier", None),
    (BOTH, ".amdhsa_float_denorm_mode_32", None),
    (BOTH, ".amdhsa_group_segment_fixed_size", Some(Bounds)),
    (BOTH, ".amdhsa_private_segment_fixed_size", Some(Bounds)),
    (BOTH, ".amdhsa_kernarg_size", Some(Bounds)),
    (GFX900, "s_add_u32 flat_scratch_lo", Some(Setup)),
    (GFX1100, ".amdhsa_enable_private_segment", Some(Setup)),
    (GFX1100, ".amdhsa_user_sgpr_count", Some(Setup)),
];

#[test]
fn damage_to_compiled_code_is_found() {
    let case = Case::new(&Source { name: "exchange".into(), text: EXCHANGE.into() }, "-O2");
    for processor in Processor::ALL {
        let text = String::from_utf8(convert(LLC, processor, case.ir(processor))).unwrap();
        assert!(case.check_object(processor, &assemble(processor, &text)).is_empty());
        for (_, dropped, expected) in DAMAGE.iter().filter(|damage| damage.0.contains(&processor)) {
            let kept: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with(dropped)).collect();
            let failures = case.check_object(processor, &assemble(processor, &(kept.join("\n") + "\n")));
            let as_expected = failures.iter().any(|failure| match &failure.symptom {
                Symptom::Fault(fault) => Some(fault.check) == *expected,
                Symptom::Differs { .. } => expected.is_none(),
                Symptom::Unusable(_) => false,
            });
            assert!(as_expected, "{processor} without {dropped}: {failures:?}");
        }
    }
}
