//! Every row's encoding against what two assemblers make of its assembly.

use fastrand::Rng;
use minillc::ir::isa::{AsmOperands, Features, Fields, Isa, OperandKind, PhysReg, Row, Spelled, Traits};
use minillc::ir::mir::{Opcode, Operand, Reg, RegFlags};
use minillc::ir::put;
use minillc_targets::{Processor, TARGETS};
use minillc_tests::{Machine, Scratch, TRIPLE, on_each_machine};

const SAMPLES_FOR_EACH_ROW: usize = 60;

struct Text {
    isa: &'static Isa,
    out: Vec<u8>,
    /// The operand that is a distance, not a number.
    target: Option<Operand>,
    condition: Option<u8>,
    features: Features,
}

impl AsmOperands for Text {
    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }

    fn operand(&mut self, operand: &Operand) {
        match operand.as_phys() {
            Some(reg) => put!(&mut self.out, self.isa.reg(reg).asm_name),
            None if Some(*operand) == self.target => put!(&mut self.out, "THERE"),
            None => put!(&mut self.out, self.isa.sources.is_none().then_some("#"), operand.imm()),
        }
    }

    fn condition(&self) -> Option<u8> {
        self.condition
    }

    fn features(&self) -> Features {
        self.features
    }

    fn number(&self, operand: &Operand) -> u16 {
        self.isa.reg(operand.as_phys().unwrap()).encoding
    }
}

/// Operands that lean towards the ends of their ranges and the special registers, where aliases are.
fn draw(rng: &mut Rng, isa: &Isa, row: &Row) -> Vec<Operand> {
    let operand = |(index, kind): (usize, &OperandKind)| match *kind {
        OperandKind::Source(_) if rng.bool() => {
            Operand::Imm([0, 64, 65, -16, -17, 0x3f80_0000, -0x3ff0 << 48, rng.i32(..).into()][rng.usize(..8)])
        }
        OperandKind::Reg(class) | OperandKind::Source(class) => {
            let members: Vec<_> = isa.class(class).members().collect();
            let member = members[[rng.usize(..members.len()), members.len() - 1, 1 % members.len()][rng.usize(..3)]];
            Operand::reg(member, if index < row.defs.into() { RegFlags::DEF } else { RegFlags::empty() })
        }
        OperandKind::Imm { min, max } => Operand::Imm(
            [0, min, max, max / 2, rng.i64(min..=max), rng.i64(min..=max), (rng.i64(..) & 255) << rng.u32(..25)]
                [rng.usize(..7)],
        ),
        // It is far from any other operand, so that it cannot be mistaken for one.
        OperandKind::Target { min, max } => Operand::Imm(
            [rng.i64(68..=max.into()), rng.i64(min.min(68).into()..=68).min(-68), max.into()][rng.usize(..3)]
                .max(i64::from(min) + 3)
                .max(if min > 0 { 68 } else { i64::MIN })
                & !3,
        ),
        _ => Operand::Imm(0),
    };
    let mut operands: Vec<_> = row.operands.iter().enumerate().map(operand).collect();
    if row.is(Traits::VARIADIC) {
        operands.extend(draw_list(rng, isa, row));
    }
    if let Some((result, input)) = row.tie {
        operands[usize::from(input)] = operands[usize::from(result)].as_phys().unwrap().into();
    }
    operands
}

/// Registers for a list, in order.
fn draw_list(rng: &mut Rng, isa: &Isa, row: &Row) -> Vec<Operand> {
    let names: Vec<_> = match row.name.starts_with('V') {
        true => (rng.u8(..16)..32).take(rng.usize(1..9)).map(|number| format!("d{number}")).collect(),
        false => (0..13)
            .map(|number| format!("r{number}"))
            .chain(["lr".into(), "pc".into()])
            .filter(|_| rng.u8(..4) == 0)
            .collect(),
    };
    names
        .iter()
        .filter_map(|name| isa.regs.iter().position(|reg| reg.name == *name))
        .map(|index| PhysReg(index as u16).into())
        .collect()
}

fn encode(isa: &Isa, row: &Row, mut fields: Fields<'_>) -> Vec<u8> {
    for (value, operand) in fields.values.iter_mut().zip(fields.operands) {
        *value = operand.as_phys().map_or(operand.imm(), |reg| isa.reg(reg).encoding.into());
    }
    let (bits, size) = isa.encode(row, &mut fields);
    bits.to_le_bytes()[..size].to_vec()
}

/// Assembles `all.s`. Each sample is a row's name, a text and the bytes that we make of it.
fn compare_with(assembler: &str, scratch: &Scratch, samples: &[(&str, String, Vec<u8>)]) {
    scratch.run(&format!("{assembler} all.s -o all.o"));
    scratch.run("llvm-objcopy-22 -O binary --only-section=.text all.o all.bin");
    let assembled = std::fs::read(scratch.path("all.bin")).unwrap();
    let mut rest = &assembled[..];
    for (name, text, bytes) in samples {
        assert_eq!(rest.split_off(..bytes.len()), Some(&bytes[..]), "{name}: `{text}` by {assembler}");
    }
    assert!(rest.is_empty());
}

on_each_machine!(every_row_encodes_as_the_assemblers_do);

fn every_row_encodes_as_the_assemblers_do(machine: &Machine) {
    let target =
        TARGETS.into_iter().find(|target| (target.is_named)(machine.triple.split('-').next().unwrap())).unwrap();
    let (isa, mut rng, scratch) = (target.isa, Rng::with_seed(1), Scratch::default());
    let (mut samples, mut targets, mut offset) = (Vec::new(), String::new(), 0);
    // Only the linker knows the distance to a page, and the rest need labels or tables. Programs that run cover them.
    let stands_alone = |row: &Row| {
        row.size > 0
            && !["ADRP", "t2IT", "DESCRIPTOR_CALL"].contains(&row.name)
            && row.table_entry == 0
            && !row.is(Traits::DATA)
    };
    for (row, opcode) in isa.rows.iter().zip(0..).filter(|(row, _)| stands_alone(row)) {
        let target = row.reach().map(|reach| reach.0);
        let is_legal = |operands: &Vec<Operand>| {
            let mut operands = operands.clone();
            target.into_iter().for_each(|index| operands[index] = Operand::Block(minillc::ir::Id::new(0)));
            isa.illegality(Opcode(opcode), &operands, |_| None).is_none()
        };
        let drawn: Vec<_> =
            (0..100_000).map(|_| draw(&mut rng, isa, row)).filter(is_legal).take(SAMPLES_FOR_EACH_ROW).collect();
        assert_eq!(drawn.len(), SAMPLES_FOR_EACH_ROW, "{} has too few legal forms", row.name);
        // A 16-bit instruction that leaves the flags alone exists only in an IT block.
        let needs_block = row.size == 2
            && row
                .spelled
                .iter()
                .any(|it| matches!(it.1, Spelled::Fixed(it) if it.as_reg().is_some_and(|it| it.reg == Reg::NONE)));
        for operands in drawn {
            let mut text = Text {
                isa,
                out: Vec::new(),
                target: target.map(|index| operands[index]),
                condition: needs_block.then_some(0),
                features: Features::NONE,
            };
            let mut bytes = Vec::new();
            if needs_block {
                put!(&mut text.out, "it eq\n\t");
                bytes.extend([0x08, 0xbf]);
            }
            (row.print)(&operands, &mut text);
            bytes.extend(encode(isa, row, Fields { operands: &operands, offset, ..Fields::default() }));
            // Each starts on a word, as the literals that some of them load have to.
            if bytes.len() % 4 != 0 {
                put!(&mut text.out, "\n\tnop");
                bytes.extend([0x00, 0xbf]);
            }
            offset += bytes.len() as i64;
            let label = format!(".L{}", samples.len());
            samples.push((
                row.name,
                format!("{label}:\t{}", String::from_utf8(text.out).unwrap().replace("THERE", &format!("{label}t"))),
                bytes,
            ));
            targets.extend(target.map(|index| format!(".set {label}t, {label}+{}\n", operands[index].imm())));
        }
    }
    let start = if machine.triple == TRIPLE {
        ""
    } else {
        ".syntax unified\n.arch armv7-a\n.arch_extension idiv\n.fpu neon-vfpv4\n.thumb\n"
    };
    scratch.write("all.s", samples.iter().fold(start.to_owned(), |text, sample| text + &sample.1 + "\n") + &targets);
    machine.assemblers().iter().for_each(|assembler| compare_with(assembler, &scratch, &samples));
}

/// Branches are left to the kernels that run.
#[test]
fn every_gpu_row_encodes_as_the_assembler_does() {
    let target = TARGETS.into_iter().find(|target| (target.is_named)("amdgcn")).unwrap();
    let (isa, mut rng, scratch) = (target.isa, Rng::with_seed(1), Scratch::default());
    let named = |name: &str| PhysReg(isa.regs.iter().position(|reg| reg.name == name).unwrap() as u16);
    let is_scalar = |operand: &Operand| operand.as_phys().is_some_and(|reg| isa.reg(reg).encoding < 256);
    let (wide, narrow) = (["vcc", "sgpr4_sgpr5"], ["vcc_lo", "sgpr5"]);
    for (cpu, masks) in [("gfx803", wide), ("gfx900", wide), ("gfx1030", narrow), ("gfx1100", narrow)] {
        let features = (target.features)(&Processor { cpu: Some(cpu.as_bytes()), ..Processor::default() }).unwrap();
        let mut samples = Vec::new();
        let exists = |row: &Row| row.size > 0 && row.reach().is_none() && features.has(row.needs);
        for (row, opcode) in isa.rows.iter().zip(0..).filter(|(row, _)| exists(row)) {
            let draw = |_| {
                let mut operands = draw(&mut rng, isa, row);
                for (index, _) in row.operands.iter().enumerate().filter(|(_, kind)| **kind == OperandKind::Any) {
                    let flags = if index < row.defs.into() { RegFlags::DEF } else { RegFlags::empty() };
                    operands[index] = Operand::reg(named(masks[rng.usize(..2)]), flags);
                }
                operands
            };
            // gfx803 and gfx900 use the last four scalar registers for other things, and `exec` is no address.
            let is_lacking = |operand: &Operand| {
                operand.as_phys().map(|reg| isa.reg(reg)).is_some_and(|reg| {
                    reg.name.starts_with("flat")
                        || row.is(Traits::LOAD | Traits::STORE) && reg.name.starts_with("exec")
                        || reg.name.starts_with('s') && reg.encoding + reg.bits / 32 > 102
                })
            };
            let is_legal = |operands: &Vec<Operand>| {
                isa.illegality(Opcode(opcode), operands, |_| None).is_none()
                    && (isa.sources.unwrap().conflict)(row, operands, features, &is_scalar).is_none()
                    && !operands.iter().any(is_lacking)
            };
            let drawn: Vec<_> = (0..100_000).map(draw).filter(is_legal).take(20).collect();
            assert_eq!(drawn.len(), 20, "{} has too few legal forms", row.name);
            for operands in drawn {
                let mut text = Text { isa, out: Vec::new(), target: None, condition: None, features };
                (row.print)(&operands, &mut text);
                let bytes = encode(isa, row, Fields { operands: &operands, features, ..Fields::default() });
                samples.push((row.name, String::from_utf8(text.out).unwrap(), bytes));
            }
        }
        scratch.write("all.s", samples.iter().fold(String::new(), |text, sample| text + &sample.1 + "\n"));
        compare_with(&format!("llvm-mc-22 -triple=amdgcn -mcpu={cpu} -filetype=obj"), &scratch, &samples);
    }
}
