//! The validator's model of vector lanes, on ARM's registers: here `$fpscr_rm` is the mask of active lanes, and the
//! floating-point registers are the vectors.

use std::sync::LazyLock;

use minillc::ir::Loc;
use minillc::ir::isa::{ClassData, Exec, Isa, MaskData, PhysReg, RegData};
use minillc::ir::mir::read::{File, MirReader};
use minillc::ir::mir::{Function, Properties};
use minillc_targets::{TARGETS, Target};
use minillc_validate::{Validator, Verdict, Version};

use crate::validator::{edited, file};

fn arm() -> &'static dyn Target {
    TARGETS.into_iter().find(|target| target.is_named("thumbv7")).expect("ARM is a target")
}

static ISA: LazyLock<Isa> = LazyLock::new(|| {
    let isa = arm().isa();
    let named = |name: &str| PhysReg(isa.regs.iter().position(|reg| reg.name == name).expect("a register") as u16);
    let regs = isa.regs.iter().map(|reg| RegData { name: reg.name.clone(), asm_name: String::new(), ..*reg });
    let class = |class: &ClassData| {
        ClassData::new(class.name, class.bank, &isa.regs, class.order.clone(), &class.members().collect::<Vec<_>>())
    };
    Isa {
        exec: isa.class_of(named("s0")).map(|class| Exec { mask: named("fpscr_rm"), bank: isa.class(class).bank }),
        regs: regs.collect(),
        classes: isa.classes.iter().map(class).collect(),
        masks: isa.masks.iter().map(|mask| MaskData { ..*mask }).collect(),
        starting_at: isa.starting_at.clone(),
        callee_saved: isa.callee_saved.clone(),
        ..*isa
    }
});

/// In the bodies, `$exec` is the mask, and `~` says that an instruction reads it.
fn verdict(before: &str, after: &str) -> Option<Verdict> {
    let header = "stack: [ { id: 0, type: spill-slot, size: 4, alignment: 4 } ]";
    let texts =
        [before, after].map(|body| file(header, &body.replace('~', ", implicit $exec").replace("$exec", "$fpscr_rm")));
    let read = texts.each_ref().map(|text| {
        let file = File::split(text.as_bytes(), Loc(0)).unwrap();
        let mut module = file.outline().unwrap().into_module(arm().data_layout()).unwrap();
        let ((symbol, document), mut function) = (file.functions(&mut module).unwrap()[0], Function::new(&ISA));
        function.reset(symbol);
        MirReader::new(&ISA).read(&file, document, &module, &mut function, Properties::empty()).unwrap();
        (function, module)
    });
    let [before, after] = read.each_ref().map(|(function, module)| Version { function, module });
    Validator::new(&ISA).compare(before, after).err().map(|fault| fault.verdict)
}

#[test]
fn a_vector_copy_fills_only_the_active_lanes() {
    let body = "bb.0:; $s3 = COPY $s2; bb.1:; STORE renamable $s3~; tCBNZ $r0, %bb.1; \
                bb.2:; $exec = WIDEN $exec, $r6; $s3 = COPY killed $s2; STORE killed renamable $s3~; END";
    let (forward, forward_last) = ("renamable $s3 => renamable $s2", "killed renamable $s3 => renamable $s2");
    let cases: [(&[&str], _); 6] = [
        (&[], None),
        (&[forward], None),
        (&[forward_last, "$s3 = COPY killed $s2; =>"], None),
        (&["$s3 = COPY killed $s2; =>"], Some(Verdict::Different)),
        (&["$s3 = COPY killed $s2; =>", "$exec = => $s3 = COPY $s2; $exec ="], Some(Verdict::Different)),
        (&["bb.0:; => bb.0:; $exec = COPY $r1;"], Some(Verdict::Different)),
    ];
    cases
        .into_iter()
        .for_each(|(edits, expected)| assert_eq!(verdict(body, &edited(body, edits)), expected, "{edits:?}"));
}

#[test]
fn the_inactive_lanes_of_a_register_are_kept() {
    let body = "bb.0:; $s3 = COPY $s1; $r1 = COPY $exec; $exec = NARROW $exec, $r6; $s3 = COPY $s2; \
                $exec = COPY $r1; STORE renamable $s3~; END";
    assert_eq!(verdict(body, body), None);
    for edit in ["$s3 = COPY $s1; =>", "renamable $s3 => renamable $s2", "renamable $s3 => renamable $s1"] {
        assert_eq!(verdict(body, &edited(body, &[edit])), Some(Verdict::Different), "{edit}");
    }
}

#[test]
fn a_vector_is_spilled_under_the_mask_that_it_is_used_under() {
    let before = "bb.0:; %0:spr = LOAD renamable $r0~; tCBZ $r1, %bb.2; bb.1:; NOP; bb.2:; STORE %0~; END";
    let (store, load) = ("VSTRS $s1, %stack.0, 0, 14, $noreg;", "$s4 = VLDRS %stack.0, 0, 14, $noreg;");
    let after = format!("bb.0:; $s1 = LOAD $r0~; {store} tCBZ $r1, %bb.2; bb.1:; NOP; bb.2:; {load} STORE $s4~; END");
    assert_eq!(verdict(before, &after), None);
    let narrowed = format!("{store} => $r2 = COPY $exec; $exec = COPY $r3; {store} $exec = COPY $r2;");
    assert_eq!(verdict(before, &edited(&after, &[&narrowed])), Some(Verdict::Different));
}
