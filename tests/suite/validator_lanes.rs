//! The validator on AMDGPU: masks, tuples, and the stacks of lanes.

use minillc::{OptLevel, Options, Verdict};
use minillc_gpu_tests::{Case, Processor, corpus};
use minillc_tests::{Scratch, checked};

use crate::validator::{DIFFERENT, SAME, UNDECIDED, edited, file, judge_with};

type Cases<'a> = &'a [(&'a [&'a str], Option<Verdict>)];

/// Judges `before` against `after`, and against each edit of it. Each is a header and a body, in which `$v1` and `$s1`
/// are short for registers, and `USE x` stores `x`.
#[track_caller]
fn judge_edits(convention: &str, before: [&str; 2], after: [&str; 2], cases: Cases<'_>) {
    let options =
        Options { triple: Some("amdgcn-amd-amdhsa".into()), cpu: Some("gfx900".into()), ..checked(OptLevel::O2) };
    let spelled = |header: &str, body: &str| {
        let line = |line: &str| match line.trim().strip_prefix("USE ") {
            Some(value) => format!("DS_WRITE_B32_gfx9 $v20, {value}, 0, 0"),
            None => line.to_owned(),
        };
        let body = body.split(';').map(line).collect::<Vec<_>>().join(";");
        let body = (0..10).fold(body, |body, digit| {
            body.replace(&format!("$v{digit}"), &format!("$vgpr{digit}"))
                .replace(&format!("$s{digit}"), &format!("$sgpr{digit}"))
        });
        file(header, &body).replace("define void", &format!("define {convention} void"))
    };
    for &(edits, expected) in cases {
        judge_with(&options, &spelled(before[0], before[1]), &spelled(after[0], &edited(after[1], edits)), expected);
    }
}

#[track_caller]
fn judge_body(body: &str, cases: Cases<'_>) {
    judge_edits("", ["", body], ["", body], &[&[(&[][..], SAME)], cases].concat());
}

#[test]
fn a_vector_copy_fills_only_the_active_lanes() {
    let body = "bb.0:; $v3 = COPY $v2; $s9 = COPY $s8; bb.1:; USE renamable $v3; S_CBRANCH_SCC1 %bb.1; \
                bb.2:; $exec = S_MOV_B64 $s6_sgpr7; $v3 = COPY killed $v2; USE killed $v3; $v4 = COPY $s9; USE $v4; \
                S_ENDPGM 0";
    let cases: Cases<'_> = &[
        (&["renamable $v3 => $v2"], SAME),
        (&["killed $v3 => $v2", "$v3 = COPY killed $v2; =>"], SAME),
        (&["$v4 = COPY $s9 => $v4 = COPY $s8"], SAME),
        (&["$v3 = COPY killed $v2; =>"], DIFFERENT),
        (&["$v3 = COPY killed $v2; =>", "$exec = => $v3 = COPY $v2; $exec ="], DIFFERENT),
        (&["$v4 = COPY $s9; =>", "$exec = => $v4 = COPY $s9; $exec ="], DIFFERENT),
        (&["bb.0:; => bb.0:; $exec = COPY $s0_sgpr1;"], DIFFERENT),
        (&["$s6_sgpr7 => $s4_sgpr5"], DIFFERENT),
    ];
    judge_body(body, cases);
}

#[test]
fn the_inactive_lanes_of_a_register_are_kept() {
    let body = "bb.0:; $v3 = COPY $v1; $s0_sgpr1 = S_AND_SAVEEXEC_B64 $s6_sgpr7; $v3 = COPY $v2; \
                $exec = S_MOV_B64 $s0_sgpr1; USE $v3; S_ENDPGM 0";
    let dropped = &["$v3 = COPY $v1; =>"][..];
    judge_body(
        body,
        &[(&["USE $v3 => USE $v2"], DIFFERENT), (&["USE $v3 => USE $v1"], DIFFERENT), (dropped, UNDECIDED)],
    );
    // With a path around the second copy, the first is plainly needed.
    let skipping = edited(body, &["$v3 = COPY $v2; => S_CBRANCH_EXECZ %bb.2; bb.1:; $v3 = COPY $v2; bb.2:;"]);
    judge_body(&skipping, &[(dropped, DIFFERENT)]);
}

#[test]
fn an_unknown_instruction_may_look_at_any_lane() {
    let body = "bb.0:; $v3 = COPY $v1; $exec = S_MOV_B64 $s0_sgpr1; $v3 = COPY $v2; \
                $s4 = V_READLANE_B32 renamable $v3, 63; S_ENDPGM 0, implicit $s4";
    judge_body(body, &[(&["renamable $v3 => renamable $v2"], UNDECIDED), (&["$v3 = COPY $v1; =>"], UNDECIDED)]);
}

#[test]
fn what_is_given_back_depends_on_how_a_function_ends() {
    let (scratch, kept) = (&["bb.0:; => bb.0:; $vcc = S_MOV_B64 0;"][..], &["bb.0:; => bb.0:; $v40 = COPY $v1;"][..]);
    let laid_out = "frameInfo: { isCalleeSavedInfoValid: true }";
    for (end, verdict) in [("S_SETPC_B64_return undef $s30_sgpr31,", DIFFERENT), ("SI_RETURN_TO_EPILOG", SAME)] {
        let version = [laid_out, &format!("bb.0:; $v0 = COPY $v2; {end} implicit $v0")];
        judge_edits("", version, version, &[(scratch, SAME), (kept, verdict), (&["COPY $v2 => COPY $v3"], DIFFERENT)]);
    }
}

#[test]
fn tuples_are_followed_through_allocation() {
    let before = "bb.0:; %0:vgpr_32 = COPY $v0; %1:sreg_32 = COPY $s0; \
                  %2:vreg_64 = REG_SEQUENCE %1, %subreg.sub1, %0, %subreg.sub0; \
                  %3:vreg_64 = V_LSHLREV_B64_e64 1, %2; USE %3.sub1; %4:vgpr_32 = COPY %0; USE %4; S_ENDPGM 0";
    let after = "bb.0:; SI_SPILL_V32_SAVE $v0, %stack.0, 0; $v1 = COPY $s0; \
                 $v0_vgpr1 = V_LSHLREV_B64_e64 1, $v0_vgpr1; USE $v1; \
                 $v5 = SI_SPILL_V32_RESTORE %stack.0, 0; USE $v5; S_ENDPGM 0";
    let cases: Cases<'_> = &[
        (&[], SAME),
        (&["USE $v1 => USE $v0"], DIFFERENT),
        (&["$v1 = COPY $s0 => $v1 = COPY $v0; $v0 = COPY $s0"], DIFFERENT),
        (
            &["$v5 = SI_SPILL_V32_RESTORE %stack.0, 0 => $s5 = SI_SPILL_S32_RESTORE %stack.0, 0; $v5 = COPY $s5"],
            DIFFERENT,
        ),
    ];
    let slot = "stack: [ { id: 0, type: spill-slot, size: 4, alignment: 4 } ]";
    judge_edits("", ["", before], [slot, after], cases);
}

#[test]
fn a_divergent_branch_leaves_two_files_undecided() {
    let body = "bb.0:; SI_NON_UNIFORM_BRCOND_PSEUDO $s0_sgpr1, %bb.2; bb.1:; USE $v1; \
                bb.2:; $v2 = COPY $s4; USE $v2; S_ENDPGM 0";
    let cases: Cases<'_> =
        &[(&["USE $v1; => USE $v1; $s5 = S_MOV_B32 0;"], UNDECIDED), (&["USE $v1 => USE $v2"], DIFFERENT)];
    judge_edits("", ["", body], ["", body], cases);
}

const SLOTS: &str = "stack: [ { id: 0, size: 4, alignment: 4 }, { id: 1, type: spill-slot, size: 8, alignment: 4 } ]";
const FRAME: &str = "frameInfo: { stackSize: 32, isCalleeSavedInfoValid: true }\n\
    stack: [ { id: 0, offset: 16, size: 4, alignment: 4 }, \
    { id: 1, type: spill-slot, offset: 24, size: 8, alignment: 4 } ]";

#[test]
fn a_frame_grows_upward_and_scalars_go_through_a_vector() {
    let call = "$s30_sgpr31 = SI_CALL $s4_sgpr5, 0, csr_amdgpu, implicit $v0;";
    let end = "S_SETPC_B64_return undef $s30_sgpr31, implicit $v0";
    let before = format!(
        "bb.0:; SI_SPILL_S64_SAVE $s6_sgpr7, %stack.1, 0; $v0 = V_MOV_B32_e32 %stack.0; {call} \
         $s6_sgpr7 = SI_SPILL_S64_RESTORE %stack.1, 0; $v0 = COPY $s7; {end}"
    );
    let store = |flag: &str, reg: &str, place: &str| {
        format!("$v9 = {flag} V_MOV_B32_e32 {reg}; {flag} SCRATCH_STORE_DWORD_SADDR $v9, {place}, 0;")
    };
    let load = |flag: &str, reg: &str, place: &str| {
        format!("$v9 = {flag} SCRATCH_LOAD_DWORD_SADDR {place}, 0; {reg} = {flag} V_READFIRSTLANE_B32 $v9;")
    };
    let saved = [("$s30", "$s32, 0"), ("$s31", "$s32, 4"), ("$s33", "$s32, 8")];
    let spilled = [("$s6", "$s33, 24"), ("$s7", "$s33, 28")];
    let after = format!(
        "bb.0:; {} $s33 = frame-setup S_MOV_B32 $s32; $s32 = frame-setup S_ADD_I32 $s32, 32; {} \
         $v0 = V_MOV_B32_e32 $s33; $v0 = V_ADD_U32_e32 16, $v0; {call} {} $v0 = COPY $s7; \
         $s32 = frame-destroy S_MOV_B32 $s33; {} {end}",
        saved.map(|(reg, place)| store("frame-setup", reg, place)).concat(),
        spilled.map(|(reg, place)| store("", reg, place)).concat(),
        spilled.map(|(reg, place)| load("", reg, place)).concat(),
        saved.map(|(reg, place)| load("frame-destroy", reg, place)).concat(),
    );
    let cases: Cases<'_> = &[
        (&[], SAME),
        (&["$s32, 32 => $s32, 16"], DIFFERENT),
        (&["16, $v0 => 20, $v0"], DIFFERENT),
        (&["$s33, 28 => $s33, 20"], DIFFERENT),
        (&["$s32, 8 => $s32, 16", "$s32, 8 => $s32, 16"], DIFFERENT),
        (&["$s32, 8 => $s32, 32", "$s32, 8 => $s32, 32"], DIFFERENT),
        (&["$s33 = frame-destroy => $s8 = frame-destroy"], DIFFERENT),
        (&["$s32 = frame-destroy S_MOV_B32 $s33; =>"], DIFFERENT),
        (
            &[
                "$v9 = frame-destroy SCRATCH => $v0 = frame-destroy SCRATCH",
                "destroy V_READFIRSTLANE_B32 $v9 => destroy V_READFIRSTLANE_B32 $v0",
            ],
            DIFFERENT,
        ),
        (&["bb.0:; => bb.0:; $s8 = V_READFIRSTLANE_B32 $v40; $v40 = COPY $s8;"], DIFFERENT),
    ];
    judge_edits("", [SLOTS, &before], [FRAME, &after], cases);
    let narrowed = ["bb.0:; => bb.0:; $exec = S_MOV_B64 $s0_sgpr1;"];
    judge_edits("", [SLOTS, &edited(&before, &narrowed)], [FRAME, &after], &[(&narrowed, UNDECIDED)]);
}

#[test]
fn the_addresses_of_a_kernel_are_numbers() {
    let before =
        "bb.0:; $v0 = V_MOV_B32_e32 %stack.0; USE $v0; SCRATCH_STORE_BYTE_SADDR $v1, %stack.1, 1, 0; S_ENDPGM 0";
    let after = "bb.0:; $s32 = frame-setup S_MOV_B32 0; $v0 = V_MOV_B32_e32 16; USE $v0; \
                 SCRATCH_STORE_BYTE_SADDR $v1, $s32, 25, 0; S_ENDPGM 0";
    let cases: Cases<'_> = &[
        (&[], SAME),
        (&["e32 16 => e32 24"], DIFFERENT),
        (&["BYTE => SHORT"], DIFFERENT),
        (&["S_MOV_B32 0 => S_MOV_B32 4"], DIFFERENT),
        (&["$s32 = frame-setup S_MOV_B32 0; =>"], DIFFERENT),
    ];
    judge_edits("amdgpu_kernel", [SLOTS, before], [FRAME, after], cases);
    judge_edits("", [SLOTS, before], [FRAME, after], &[(&[], DIFFERENT)]);
}

#[test]
fn llcs_copy_propagation_is_accepted() {
    let scratch = Scratch::default();
    for (name, processor) in [("memory", Processor::ALL[0]), ("floats", Processor::ALL[1])] {
        let source = corpus().into_iter().find(|source| source.name == name).expect("a file of kernels");
        scratch.write("kernels.ll", Case::new(&source, "-O2").ir(processor));
        let [before, after] =
            ["before", "after"].map(|when| scratch.run(&format!("llc-22 -O2 -stop-{when}=machine-cp kernels.ll -o -")));
        assert!(before != after || name == "floats", "llc changed nothing");
        judge_with(&Options::default(), &before, &after, SAME);
    }
}
