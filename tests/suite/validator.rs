//! The validator: its verdicts on edited machine code, on passes of a user's own, and on llc's passes.

use minillc::ir::isa::Traits;
use minillc::ir::mir::{Function, Properties};
use minillc::ir::pass::{Context, Pass};
use minillc::{Boundary, CustomPass, Failure, Instance, Language, OptLevel, Options, PassInfo, Verdict};
use minillc_tests::{AARCH64, ARM, Machine, Scratch, checked, compile, on_each_machine};

use crate::command::minillc_in;

pub const SAME: Option<Verdict> = None;
pub const DIFFERENT: Option<Verdict> = Some(Verdict::Different);
pub const UNDECIDED: Option<Verdict> = Some(Verdict::Undecided);

/// A MIR file of one function. `;` ends a line of its body.
pub fn file(header: &str, body: &str) -> String {
    let lines = body
        .split(';')
        .map(str::trim)
        .map(|line| format!("{}{line}\n", if line.starts_with("bb.") { "  " } else { "    " }));
    let ir = "--- |\n  declare void @g()\n  define void @f() { ret void }\n...";
    format!("{ir}\n---\nname: f\n{header}\nbody: |\n{}", lines.collect::<String>())
}

/// `text` with each `old => new` of `edits` made once.
#[track_caller]
pub fn edited(text: &str, edits: &[&str]) -> String {
    edits.iter().fold(text.to_owned(), |text, edit| {
        let (old, new) = edit.split_once("=>").expect("an edit");
        assert!(text.contains(old.trim()), "no `{old}` in\n{text}");
        text.replacen(old.trim(), new.trim(), 1)
    })
}

#[track_caller]
fn judge(machine: &Machine, before: &str, after: &str, expected: Option<Verdict>) -> String {
    judge_with(&machine.checked(OptLevel::O2), before, after, expected)
}

#[track_caller]
pub fn judge_with(options: &Options, before: &str, after: &str, expected: Option<Verdict>) -> String {
    let comparison = minillc::compare(before.as_bytes(), after.as_bytes(), options);
    let comparison = comparison.unwrap_or_else(|(input, failure)| panic!("{input:?}: {failure}\n{after}"));
    let text = comparison.render("after");
    assert_eq!(comparison.verdict(), expected, "{text}\n{after}");
    text
}

/// Judges `body` against itself with each list of edits.
#[track_caller]
fn judge_edits(machine: &Machine, header: &str, body: &str, cases: &[(&[&str], Option<Verdict>)]) {
    for &(edits, expected) in [(&[][..], SAME)].iter().chain(cases) {
        judge(machine, &file(header, body), &file(header, &edited(body, edits)), expected);
    }
}

fn after_passes(machine: &Machine, text: &str, passes: &str) -> String {
    let mut options = Options { language: Language::Mir, ..machine.checked(OptLevel::O2) };
    options.pipeline.run_only = Some(passes.to_owned());
    String::from_utf8(compile(text, &options)).unwrap()
}

#[test]
fn a_copy_is_followed_through_joins_and_loops() {
    let body = "bb.0:; $x9 = COPY $x1; $x10 = COPY $x2; bb.1:; STRXui $x9, $x0, 0; STRXui $x10, $x0, 1; \
                $x2 = SUBXri $x2, 1, 0; CBNZX $x2, %bb.1; bb.2:; RET_ReallyLR";
    let cases: &[(&[&str], _)] = &[
        (&["STRXui $x9 => STRXui $x1", "$x9 = COPY $x1; =>"], SAME),
        // It holds the first time round, and no more.
        (&["STRXui $x10 => STRXui $x2"], DIFFERENT),
        (&["$x9 = COPY $x1; =>"], DIFFERENT),
        (&["CBNZX => CBZX"], DIFFERENT),
        (&["$x2, 1, 0 => $x2, 2, 0"], DIFFERENT),
        (&["STRXui $x10, $x0, 1; =>"], DIFFERENT),
        (&["STRXui $x9, $x0, 0; =>", "$x2 = SUB => STRXui $x9, $x0, 0; $x2 = SUB"], DIFFERENT),
        (&["$x2 = SUBXri $x2, 1, 0; =>", "STRXui $x9 => $x2 = SUBXri $x2, 1, 0; STRXui $x9"], SAME),
        (&["RET_ReallyLR => $x5 = ADDXri $x9, 1, 0; RET_ReallyLR"], SAME),
    ];
    judge_edits(&AARCH64, "", body, cases);
}

#[test]
fn the_result_of_an_earlier_turn_is_another_value() {
    let body = "bb.0:; $x9 = LDRXui $x0, 0; $x8 = COPY $x9; STRXui $x8, $x1, 0; CBNZX $x9, %bb.0; bb.1:; RET_ReallyLR";
    judge_edits(&AARCH64, "", body, &[(&["$x8 = COPY $x9; =>", "$x9 = LDR => $x8 = COPY $x9; $x9 = LDR"], DIFFERENT)]);
}

#[test]
fn calls_keep_what_their_masks_say() {
    let body = "bb.0:; $x21 = COPY $x3; $q11 = COPY $q4; $x0 = COPY $x2; BUNDLE implicit-def $lr {; \
                BL @g, csr_aarch64_aapcs, implicit $x0; }; STRXui $x21, $x22, 0; STRDui $d11, $x22, 1; RET_ReallyLR";
    let cases: &[(&[&str], _)] = &[
        (&["STRXui $x21 => STRXui $x3"], DIFFERENT),
        (&["$x0 = COPY $x2; =>"], DIFFERENT),
        (&["$x0 = COPY $x2; =>", "implicit $x0 => implicit $x2"], DIFFERENT),
        (&["$q11 = COPY $q4 => $d11 = COPY $d4"], SAME),
        (&["$q11 = COPY $q4 => $s11 = COPY $s4"], DIFFERENT),
        (&["$q11 = => $q16 =", "$d11 => $d16"], DIFFERENT),
        (&["@g => @f"], DIFFERENT),
    ];
    judge_edits(&AARCH64, "", body, cases);
}

#[test]
fn a_narrow_move_clears_the_rest_of_its_register() {
    let body = "bb.0:; $w6 = ORRWrs $wzr, $w5, 0; $w5 = ORRWrs $wzr, $w6, 0; STRXui $x5, $x0, 0; RET_ReallyLR";
    let without = ["$w5 = ORRWrs $wzr, $w6, 0; =>"];
    judge_edits(&AARCH64, "", body, &[(&without, DIFFERENT), (&[without[0], "STRXui $x5 => STRXui $x6"], SAME)]);
    judge_edits(&AARCH64, "", &edited(body, &["STRXui $x5 => STRWui $w5"]), &[(&without, SAME)]);
}

#[test]
fn a_conditional_move_is_no_copy_and_a_return_reads_its_address() {
    let body = "bb.0:; $r2 = tMOVr $r1, 0, $cpsr; t2STRi12 $r2, $r0, 0, 14, $noreg; $lr = tMOVr $r3, 14, $noreg; \
                $q1 = COPY $q4; VSTRS $s7, $r0, 1, 14, $noreg; tBX_RET 14, $noreg";
    let cases: &[(&[&str], _)] = &[
        (&["t2STRi12 $r2 => t2STRi12 $r1"], DIFFERENT),
        (&["$r1, 0, $cpsr => $r1, 1, $cpsr"], DIFFERENT),
        (&["$r2 = => $r12 =", "t2STRi12 $r2 => t2STRi12 $r12"], DIFFERENT),
        (&["$lr = tMOVr $r3, 14, $noreg; =>"], DIFFERENT),
        (&["$s7 => $s19"], SAME),
        (&["$s7 => $s18"], DIFFERENT),
    ];
    judge_edits(&ARM, "", body, cases);
}

#[test]
fn blocks_may_move_and_tails_may_be_copied() {
    let before = "bb.0:; CBZX $x0, %bb.2; bb.1:; $x1 = ADDXri $x1, 1, 0; B %bb.3; bb.2:; $x1 = ADDXri $x1, 2, 0; \
                  bb.3:; $x0 = MADDXrrr $x1, $x1, $x2; CBZX $x3, %bb.4; bb.4:; RET_ReallyLR implicit $x0";
    let after = "bb.0:; CBNZX $x0, %bb.1; bb.2:; $x1 = ADDXri $x1, 2, 0; $x0 = MADDXrrr $x1, $x1, $x2; \
                 RET_ReallyLR implicit $x0; bb.1:; $x1 = ADDXri $x1, 1, 0; $x0 = MADDXrrr $x1, $x1, $x2; \
                 RET_ReallyLR implicit $x0";
    let cases: [(&[&str], _); 4] = [
        (&[], SAME),
        (&["CBNZX => CBZX"], DIFFERENT),
        (&["$x1, $x2 => $x1, $x1"], DIFFERENT),
        (&["RET_ReallyLR implicit $x0 => B %bb.2"], DIFFERENT),
    ];
    cases
        .into_iter()
        .for_each(|(edits, verdict)| _ = judge(&AARCH64, &file("", before), &file("", &edited(after, edits)), verdict));
    judge_edits(&AARCH64, "", "bb.0:; B %bb.0; bb.1:; RET_ReallyLR", &[(&["%bb.0 => %bb.1"], DIFFERENT)]);
}

#[test]
fn a_jump_table_keeps_its_order() {
    let header = "jumpTable: { kind: label-difference32, entries: [ { id: 0, blocks: [ '%bb.1', '%bb.2' ] } ] }";
    let body = "bb.0:; successors: %bb.1, %bb.2; BR $x0; bb.1:; BRK 1; RET_ReallyLR; bb.2:; BRK 2; RET_ReallyLR";
    let swapped = edited(header, &["'%bb.1', '%bb.2' => '%bb.2', '%bb.1'"]);
    judge(&AARCH64, &file(header, body), &file(&swapped, body), DIFFERENT);
    judge(&AARCH64, &file(header, body), &file(&swapped, &edited(body, &["BRK 2 => BRK 1", "BRK 1 => BRK 2"])), SAME);
}

#[test]
fn phis_are_one_parallel_copy_and_slots_hold_values() {
    let before = "bb.0:; %0:gpr64 = COPY $x0; %1:gpr64 = MOVi64imm 7; \
                  bb.1:; %2:gpr64common = PHI %0, %bb.0, %3, %bb.1; %3:gpr64 = PHI %1, %bb.0, %2, %bb.1; \
                  STRXui %1, %2, 0; CBNZX %3, %bb.1; bb.2:; RET_ReallyLR";
    let after = "bb.0:; $x1 = MOVi64imm 7; bb.1:; $x2 = MOVi64imm 7; STRXui $x2, $x0, 0; CBZX $x1, %bb.2; \
                 bb.3:; STRXui $x0, %stack.0, 0; $x0 = COPY $x1; $x1 = LDRXui %stack.0, 0; B %bb.1; bb.2:; RET_ReallyLR";
    let header = "stack: [ { id: 0, type: spill-slot, size: 8, alignment: 8 } ]";
    let cases: [(&[&str], _); 5] = [
        (&[], SAME),
        (&["LDRXui %stack.0, 0 => COPY $x0"], DIFFERENT),
        (&["STRXui $x0, %stack.0, 0; =>"], DIFFERENT),
        (&["STRXui $x0, %stack => STRWui $w0, %stack"], DIFFERENT),
        (&["$x2 = MOVi64imm 7 => $x2 = MOVi64imm 8"], DIFFERENT),
    ];
    for (edits, verdict) in cases {
        judge(&AARCH64, &file("", before), &file(header, &edited(after, edits)), verdict);
    }
}

#[test]
fn a_frame_holds_its_slots_and_gives_everything_back() {
    let header = "stack: [ { id: 0, size: 8, alignment: 8 }, { id: 1, size: 8, alignment: 8 } ]";
    let body = "bb.0:; $x19 = ADDXri %stack.0, 0, 0; STRXui $x1, %stack.1, 0; BL @g, csr_aarch64_aapcs; \
                $x0 = LDRXui $x19, 0; B %bb.1; bb.1:; $x0 = LDRXui $x0, 0; RET_ReallyLR implicit $x0";
    let built = "frameInfo: { stackSize: 32, isCalleeSavedInfoValid: true }\n\
                 stack: [ { id: 0, offset: -32, size: 8, alignment: 8 }, { id: 1, offset: -24, size: 8, alignment: 8 } ]";
    let framed = "bb.0:; $sp = frame-setup STPXpre $lr, $x19, $sp, -2; $sp = frame-setup SUBXri $sp, 16, 0; \
                  $x19 = ADDXri $sp, 0, 0; STURXi $x1, $sp, 8; BL @g, csr_aarch64_aapcs; $x0 = LDRXui $x19, 0; \
                  bb.1:; $x0 = LDRXui $x0, 0; $sp = frame-destroy ADDXri $sp, 16, 0; \
                  $sp, $lr, $x19 = frame-destroy LDPXpost $sp, 2; RET_ReallyLR implicit $x0";
    let (before, release) = (file(header, body), "$sp = frame-destroy ADDXri $sp, 16, 0;");
    let judge_frame = |header: &str, edits: &[&str], verdict| {
        judge(&AARCH64, &before, &file(header, &edited(framed, edits)), verdict)
    };
    judge_frame(built, &[], SAME);
    let signed = ["bb.0:; => bb.0:; PACIASP;", "RET_ReallyLR => AUTIASP; RET_ReallyLR"];
    judge_frame(built, &signed, SAME);
    let cases: [(&[&str], _); 9] = [
        (&["$lr, $x19 = => $lr, $x20 ="], "what $w19 held at the entry"),
        (&["$lr, $x19 = => $x19, $lr ="], "what $w30 held at the entry"),
        (&["LDPXpost $sp, 2 => LDPXpost $sp, 4"], "the stack pointer of the entry +16"),
        (&["$sp, 8 => $sp, 16"], "the stack pointer of the entry -24"),
        (&[&format!("{release} =>"), &format!("bb.1:; => bb.1:; {release}")], "there is no frame"),
        (&["bb.1:; => bb.1:; $sp = ADDXri $sp, 16, 0; $sp = SUBXri $sp, 16, 0;"], "given up"),
        (&[&format!("{release} => $sp = ADDXri $sp, 32, 0; $sp = SUBXri $sp, 16, 0;")], "an undefined value"),
        (&["STURXi => frame-setup STRXui $x20, $sp, 0; STURXi"], "where a slot or an argument is"),
        (&signed[..1], "signed"),
    ];
    for (edits, reason) in cases {
        let text = judge_frame(built, edits, DIFFERENT);
        assert!(text.contains(reason), "{text}");
    }
    judge_frame(&edited(built, &["-24 => -32"]), &["$sp, 8 => $sp, 0"], DIFFERENT);
    // With a frame in both, the later version has to give back whatever the earlier does.
    let cases: &[(&[&str], _)] = &[
        (&["$lr, $x19 = => $lr, $x20 ="], DIFFERENT),
        (&["RET_ReallyLR => $d8 = COPY $d0; RET_ReallyLR"], DIFFERENT),
        (&["RET_ReallyLR => $d7 = COPY $d0; RET_ReallyLR"], SAME),
        (&[&format!("{release} =>"), &format!("bb.1:; => bb.1:; {release}")], DIFFERENT),
    ];
    [built, ""].into_iter().for_each(|header| judge_edits(&AARCH64, header, framed, cases));
}

#[test]
fn an_epilogue_may_return_by_itself() {
    let before = file(
        "",
        "bb.0:; renamable $r4 = COPY $r0; tBL 14, $noreg, @g, csr_aapcs; $r0 = COPY $r4; tBX_RET 14, $noreg, implicit $r0",
    );
    let framed = after_passes(&ARM, &before, "prologepilog");
    let start = framed.find("$sp = frame-destroy").expect("an epilogue");
    let returning =
        |list: &str| format!("{}frame-destroy tPOP_RET 14, $noreg, {list}, implicit $r0\n", &framed[..start]);
    judge(&ARM, &before, &returning("def $r4, def $pc"), SAME);
    judge(&ARM, &before, &returning("def $r5, def $pc"), DIFFERENT);
    judge(&ARM, &before, &returning("def $pc"), DIFFERENT);
}

#[test]
fn what_has_no_model_is_undecided() {
    let body = "bb.0:; $x9 = COPY $x1; $q0_q1 = LD1Twov2d $x0; renamable $x2 = FROB renamable $x9, $x3; \
                $x4 = LDRXui $x0, 0; STRXui $x2, $x0, 0; RET_ReallyLR";
    // Nothing says that `$q0_q1` is apart from `$x1`.
    judge_edits(&AARCH64, "", body, &[(&["FROB renamable $x9 => FROB renamable $x1"], UNDECIDED)]);
    let cases: &[(&[&str], _)] = &[
        (&["FROB renamable $x9 => FROB renamable $x1"], SAME),
        (&["FROB renamable $x9 => FROB renamable $x2"], DIFFERENT),
        (&["FROB => FRIB"], UNDECIDED),
        (&["$x9 = => $x5 = COPY $x3; $x9 =", "$x9, $x3 => $x9, $x5"], UNDECIDED),
        (&["$x4 = LDRXui $x0, 0; =>"], UNDECIDED),
    ];
    judge_edits(&AARCH64, "", &edited(body, &["$q0_q1 = LD1Twov2d $x0; =>"]), cases);
    let unwinding =
        "bb.0:; successors: %bb.1, %bb.2; MAYTHROW; B %bb.1; bb.1:; RET_ReallyLR; bb.2 (landing-pad):; BRK 1";
    judge(&AARCH64, &file("", unwinding), &file("", &edited(unwinding, &["BRK 1 => BRK 2"])), UNDECIDED);
}

#[test]
fn every_way_out_of_a_function_is_checked() {
    let framed = "frameInfo: { isCalleeSavedInfoValid: true }";
    judge_edits(&AARCH64, framed, "bb.0:; RET undef $lr", &[(&["$lr => $x3"], DIFFERENT)]);
    judge_edits(&AARCH64, framed, "bb.0:; $x1 = LDRXui $sp, 0; BR $x0", &[(&["$x1 => $x9"], UNDECIDED)]);
    let body = "bb.0:; $r4 = COPY $r0; $r8 = COPY $r1; tPOP_RET 0, $cpsr, def $r4, def $pc; $r8 = COPY $r2; \
                t2STRi12 $r4, $r0, 0, 14, $noreg; tBX_RET 14, $noreg";
    judge_edits(&ARM, framed, body, &[(&["$r4 = COPY $r0; =>"], DIFFERENT), (&["$r8 = COPY $r1; =>"], DIFFERENT)]);
}

#[test]
fn each_way_into_a_block_has_its_own_stack_pointer() {
    let body = "bb.0:; CBZX $x0, %bb.2; bb.1:; $x2 = ADDXri %stack.0, 0, 0; bb.2:; STRXui $x1, $x2, 0; RET_ReallyLR";
    let before = file("stack: [ { id: 0, size: 8, alignment: 8 } ]", body);
    let after = after_passes(&AARCH64, &before, "prologepilog");
    let moved =
        |edit: &str| edited(&after, &[&format!("$x2 = ADDXri $sp, 0, 0 => $x2 = ADDXri $sp, 0, 0\n    {edit}")]);
    let text = judge(&AARCH64, &before, &moved("$sp = ADDXri $sp, 16, 0"), DIFFERENT);
    assert!(text.contains("at `STRXui $x1, $x2, 0` in bb.2: it may use a slot, and there is no frame"), "{text}");
    let text = judge(&AARCH64, &before, &moved("$sp = SUBXri $sp, 16, 0"), DIFFERENT);
    assert!(text.contains("arrives:  the stack pointer of the entry -16"), "{text}");
}

#[test]
fn the_command_has_a_status_for_each_verdict() {
    let (scratch, body) = (Scratch::default(), "bb.0:; $x9 = ADDXri $x1, 1, 0; STRXui $x9, $x0, 0; RET_ReallyLR");
    scratch.write("before.mir", file("", body));
    let cases = [
        ("$x0, 0 => killed $x0, 0", 0, "1 same, 0 different, 0 undecided"),
        ("STRXui $x9 => STRXui $x1", 3, "after.mir:11: the function `f` is different: at `STRXui $x1, $x0, 0` in bb.0"),
        ("STRXui $x9 => STRXui $x1", 3, "expected: the result of `$x9 = ADDXri $x1, 1, 0` in bb.0"),
        ("STRXui $x9 => STRXui $x1", 3, "arrives:  what $w1 held at the entry"),
        ("STRXui => STORE", 4, "0 same, 0 different, 1 undecided"),
        ("$x0, 0 => $x0", 1, "after.mir:11:5: error"),
    ];
    for (edit, status, message) in cases {
        scratch.write("after.mir", file("", &edited(body, &[edit])));
        let run = minillc_in(&scratch, "-mtriple=aarch64 before.mir -validate-against=after.mir", "");
        assert!(run.status == status && run.errors.contains(message), "{edit}: {}\n{}", run.status, run.errors);
    }
    scratch.write("after.mir", "---\nname: h\nbody: |\n  bb.0:\n    RET_ReallyLR\n");
    assert!(minillc_in(&scratch, "before.mir -validate-against=after.mir", "").errors.contains("0 same, 2 different"));
    assert_eq!(minillc_in(&scratch, "before.mir -validate-against=absent.mir", "").status, 1);
    assert!(!scratch.path("before.s").exists());
}

/// Deletes every store.
struct Forgetful;

impl Pass for Forgetful {
    fn run(&mut self, function: &mut Function, _: &mut Context<'_>) -> minillc::ir::Result<()> {
        let stores: Vec<_> =
            function.insts(function.entry()).filter(|&inst| function.is(inst, Traits::STORE)).collect();
        stores.into_iter().for_each(|store| function.remove(store));
        Ok(())
    }
}

#[test]
fn a_users_own_pass_is_checked_at_any_stage() {
    for place in ["irtranslator", "instruction-select", "regalloc", "block-placement"] {
        let compile = |body: &str, validated: bool| {
            let (mut options, mut info) =
                (checked(OptLevel::O2), PassInfo::new("forget", "", Properties::TRANSLATED, || Forgetful));
            info.validated = validated;
            options.pipeline.custom.push(CustomPass { info, place: Some(Boundary::After(Instance::named(place))) });
            minillc::compile(format!("define i32 @f(ptr %p, i32 %n) {{\n{body}\nret i32 %n\n}}").as_bytes(), &options)
                .map(drop)
        };
        assert_eq!(compile("", true), Ok(()));
        assert_eq!(compile("store i32 %n, ptr %p", false), Ok(()));
        let failure = compile("store i32 %n, ptr %p", true).unwrap_err();
        assert!(matches!(failure, Failure::Invalid { verdict: Verdict::Different, .. }), "{failure}");
        assert!(failure.to_string().starts_with("`forget` changed the meaning of the function `f`"), "{failure}");
    }
}

on_each_machine!(llcs_own_passes_are_accepted);

fn llcs_own_passes_are_accepted(machine: &Machine) {
    let scratch = Scratch::default();
    scratch.write("lua.ll", machine.lua());
    for pass in ["machine-cp", "postra-machine-sink"] {
        let [before, after] =
            ["before", "after"].map(|when| scratch.run(&format!("llc-22 -O2 -stop-{when}={pass} lua.ll -o -")));
        assert_ne!(before, after);
        let comparison = minillc::compare(before.as_bytes(), after.as_bytes(), &Options::default()).unwrap();
        let is_accepted = comparison.verdict() < DIFFERENT && 100 * comparison.others.len() <= comparison.same;
        assert!(is_accepted && comparison.same > 500, "{}", comparison.render("llc"));
    }
}
