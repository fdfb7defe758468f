//! The passes after register allocation, on random machine code whose registers overlap.
//!
//! A small interpreter runs each function before and after a pass. Both must store and pass the same values.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use minillc::ir::isa::{PhysReg, Traits};
use minillc::ir::mir::{Analyses, Function, Liveness, Operand, Properties};
use minillc::ir::pass::{Context, Pass};
use minillc::{CustomPass, Language, OptLevel, Options, PassInfo};
use minillc_tests::{checked, compile};

const FUNCTIONS: usize = 1500;

fn instruction(rng: &mut Rng) -> String {
    let mut register = |letter: char| {
        let numbers = if "wx".contains(letter) { [0, 1, 2, 9, 19, 20] } else { [0, 1, 2, 8, 9, 9] };
        format!("{}${letter}{}", if rng.u8(..8) > 0 { "renamable " } else { "" }, numbers[rng.usize(..6)])
    };
    let [w, w2, x, x2, x3, d, d2, q, q2, s] = ['w', 'w', 'x', 'x', 'x', 'd', 'd', 'q', 'q', 's'].map(&mut register);
    match rng.u8(..24) {
        0..5 => format!("{x} = COPY {x2}"),
        5..7 => format!("{w} = COPY {w2}"),
        7 => format!("{x} = ORRXrs $xzr, {x2}, 0"),
        8 => format!("{w} = ORRWrs $wzr, {w2}, 0"),
        9 => format!("{d} = COPY {d2}"),
        10 => format!("{q} = COPY {q2}"),
        11 => format!("{d} = COPY {x}"),
        12 => format!("{x} = COPY $xzr"),
        13 | 14 => format!("{x} = ADDXri {x2}, {}, 0", rng.u8(1..)),
        15 => format!("{w} = EORWrr {w2}, $w1"),
        16 => format!("{x} = MOVKXi {x}, 5, 16"),
        17 => format!("{x} = MADDXrrr {x2}, {x3}, $xzr"),
        18 => format!("STRXui {x}, {x2}, 0"),
        19 => format!("STRWui {w}, {x2}, 0"),
        20 => format!("STRQui {q}, {x}, 0"),
        21 => format!("STRSui {s}, {x}, 0"),
        22 => format!("STRDui {d}, {x}, 0"),
        // A call gives back every register that it clobbers, so that all of them always hold a value.
        _ => "BL &g, csr_aarch64_aapcs, implicit $x0, implicit $w1, implicit-def $x0, implicit-def $x1, implicit-def $x2, \
              implicit-def $x9, implicit-def $q0, implicit-def $q1, implicit-def $q2".to_owned(),
    }
}

fn function(rng: &mut Rng, number: usize) -> String {
    let (mut text, blocks) = (format!("---\nname: f{number}\nbody: |\n"), rng.usize(1..7));
    for block in 0..blocks {
        writeln!(text, "  bb.{block}:").unwrap();
        (0..rng.u8(..7)).for_each(|_| writeln!(text, "    {}", instruction(rng)).unwrap());
        let ending = match rng.u8(..6) {
            _ if block + 1 == blocks => "RET_ReallyLR implicit $x0, implicit $d0".to_owned(),
            0 => "RET_ReallyLR implicit $w0".to_owned(),
            1 => format!("B %bb.{}", rng.usize(1..blocks)),
            2 => continue,
            _ => format!(
                "TBZW renamable $w{}, {}, %bb.{}",
                [0, 1, 9, 19][rng.usize(..4)],
                rng.u8(..3),
                rng.usize(1..blocks)
            ),
        };
        writeln!(text, "    {ending}").unwrap();
    }
    text
}

/// What one unit holds. `None` is junk, which the code after a pass may replace with anything.
type Unit = Option<u64>;

fn mix(a: u64, b: u64) -> u64 {
    (a ^ b.rotate_left(23)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(17)
}

/// The inputs of the stores, the calls and the return, up to a limit on branches. Opcodes are only hashed.
fn observe(function: &Function, seed: u64) -> Vec<Unit> {
    let (isa, mut seen, mut position, mut fuel) = (function.isa, Vec::new(), 0, 40);
    let mut units: Vec<Unit> = (0..140).map(|unit| Some(mix(seed, unit))).collect();
    for _ in 0..1000 {
        let mut next = position + 1;
        for inst in function.insts(function.layout[position]) {
            let (row, operands) = (function.row(inst), function.operands(inst));
            let read = |reg: PhysReg| {
                if isa.constant.overlaps(isa.units(reg)) {
                    vec![Some(0); isa.units(reg).count.into()]
                } else {
                    units[isa.units(reg).range()].to_vec()
                }
            };
            let registers = |defs: bool| {
                operands
                    .iter()
                    .filter(move |it| it.as_reg().is_some_and(|it| it.is_def() == defs))
                    .filter_map(Operand::as_phys)
            };
            let inputs: Vec<_> = registers(false).flat_map(read).collect();
            let hash = inputs.iter().try_fold(operands.iter().map(Operand::imm).sum::<i64>() as u64, |hash, unit| {
                Some(mix(hash, (*unit)?))
            });
            // A copy between banks has a different number of units on each side, so its value is taken as junk.
            let copied = function
                .as_copy(inst, true)
                .map(|copy| (read(copy.src), isa.units(copy.src).count == isa.units(copy.dst).count));
            if row.is(Traits::STORE | Traits::CALL | Traits::RETURN) {
                seen.extend(&inputs);
            }
            if let Some(target) = function.branch_target(inst) {
                fuel -= i32::from(!row.is(Traits::BARRIER));
                let Some(tested) = inputs.first().map_or(Some(0), |unit| *unit).filter(|_| fuel > 0) else {
                    return seen;
                };
                if row.is(Traits::BARRIER) || (tested >> operands[1].imm() & 1 == 0) == (row.name == "TBZW") {
                    next = function.layout.iter().position(|&block| block == target).unwrap();
                    break;
                }
            } else if row.is(Traits::RETURN) {
                return seen;
            } else if let Some(Operand::Mask(mask)) = operands.get(1) {
                (0..140)
                    .filter(|&unit| !isa.preserved(*mask).iter().any(|kept| kept == unit))
                    .for_each(|unit| units[unit] = None);
            }
            for reg in registers(true) {
                units[isa.written_units(reg).range()].fill((row.name != "COPY").then_some(0));
                for (index, unit) in isa.units(reg).range().enumerate() {
                    units[unit] = match &copied {
                        Some((source, fits)) => source[index].filter(|_| *fits),
                        None if row.is(Traits::CALL) => Some(mix(seen.len() as u64, unit as u64)),
                        None => hash.map(|hash| mix(hash, index as u64)),
                    };
                }
            }
        }
        position = next;
    }
    seen
}

/// Keeps a copy of each function that it sees, with or without first giving it live-in lists.
struct Capture(Arc<Mutex<Vec<Function>>>, bool);

impl Pass for Capture {
    fn run(&mut self, function: &mut Function, _: &mut Context<'_>) -> minillc::ir::Result<()> {
        if self.1 {
            Liveness::default().recompute(function, &Analyses::default().flow(&function.clone()).cfg);
        }
        self.0.lock().unwrap().push(function.clone());
        Ok(())
    }
}

fn check(passes: &str, tracks_liveness: bool) {
    let mut rng = Rng::with_seed(1);
    let text: String = (0..FUNCTIONS).map(|number| function(&mut rng, number)).collect();
    let mut options =
        Options { language: Language::Mir, threads: Some(std::num::NonZeroUsize::MIN), ..checked(OptLevel::O2) };
    let captured = [("before", tracks_liveness), ("after", false)].map(|(name, lists)| {
        let functions = Arc::new(Mutex::new(Vec::new()));
        let shared = functions.clone();
        let info = PassInfo::new(name, "", Properties::NO_VREGS, move || Capture(shared.clone(), lists));
        options.pipeline.custom.push(CustomPass { info, place: None });
        functions
    });
    options.pipeline.run_only = Some(format!("before,{passes},after"));
    compile(&text, &options);

    let [before, after] = captured.map(|functions| functions.lock().unwrap().clone());
    let operands = |function: &Function| {
        function
            .layout
            .iter()
            .map(|&block| function.insts(block).flat_map(|inst| function.operands(inst).to_vec()).collect())
            .collect::<Vec<Vec<_>>>()
    };
    let changed = before.iter().zip(&after).filter(|(before, after)| operands(before) != operands(after)).count();
    assert!(changed > FUNCTIONS / 20, "{passes} changed only {changed} functions");
    for ((before, after), source) in before.iter().zip(&after).zip(text.split("---\n").skip(1)) {
        for seed in 0..6 {
            // Where the first run stopped at a branch on junk, or in an endless loop, the second may go further.
            let (expected, found) = (observe(before, seed), observe(after, seed));
            let agree = expected.iter().zip(&found).all(|(expected, found)| expected.is_none() || expected == found);
            assert!(agree && (found.len() >= expected.len() || found.len() > 100), "{passes} broke\n{source}");
        }
    }
}

#[test]
fn copy_propagation_keeps_meaning() {
    check("machine-cp", true);
    check("machine-cp<target-moves>", true);
    check("machine-cp<target-moves>", false);
}

#[test]
fn sinking_keeps_meaning() {
    check("postra-machine-sink", true);
    check("postra-machine-sink", false);
}

#[test]
fn placement_keeps_meaning() {
    check("block-placement<tail-dup-size=4>", true);
}

#[test]
fn the_passes_keep_meaning_together() {
    check("machine-cp,postra-machine-sink,shrink-wrap,block-placement,machine-cp<target-moves>", true);
}
