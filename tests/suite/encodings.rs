//! Every row's encoding against what two assemblers make of its assembly.

use fastrand::Rng;
use minillc::ir::isa::{AsmOperands, Isa, OperandKind, Row};
use minillc::ir::mir::{Opcode, Operand, RegFlags};
use minillc::ir::put;
use minillc_targets::TARGETS;
use minillc_tests::{Scratch, TRIPLE};

const SAMPLES_FOR_EACH_ROW: usize = 60;

struct Text {
    isa: &'static Isa,
    out: Vec<u8>,
    /// The operand that is a distance, not a number.
    target: Option<Operand>,
}

impl AsmOperands for Text {
    fn out(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }

    fn operand(&mut self, operand: &Operand) {
        match operand.as_phys() {
            Some(reg) => put!(&mut self.out, self.isa.reg(reg).asm_name),
            None if Some(*operand) == self.target => put!(&mut self.out, ".+", operand.imm()),
            None => put!(&mut self.out, "#", operand.imm()),
        }
    }

    fn number(&self, operand: &Operand) -> u16 {
        self.isa.reg(operand.as_phys().unwrap()).encoding
    }
}

/// Operands that lean towards the ends of their ranges and the special registers, where aliases are.
fn draw(rng: &mut Rng, isa: &Isa, row: &Row) -> Vec<Operand> {
    let operand = |(index, kind): (usize, &OperandKind)| match *kind {
        OperandKind::Reg(class) => {
            let members: Vec<_> = isa.class(class).members().collect();
            let member = members[[rng.usize(..members.len()), members.len() - 1, 1][rng.usize(..3)]];
            Operand::reg(member, if index < row.defs.into() { RegFlags::DEF } else { RegFlags::empty() })
        }
        OperandKind::Imm { min, max } => {
            Operand::Imm([0, min, max, max / 2, rng.i64(min..=max), rng.i64(min..=max)][rng.usize(..6)])
        }
        // It is far from any other operand, so that it cannot be mistaken for one.
        OperandKind::Target { bits } => {
            Operand::Imm((rng.i64(64..1 << (bits - 3)) * 4) * if rng.bool() { 1 } else { -1 })
        }
        _ => Operand::Imm(0),
    };
    let mut operands: Vec<_> = row.operands.iter().enumerate().map(operand).collect();
    if let Some((result, input)) = row.tie {
        operands[usize::from(input)] = operands[usize::from(result)].as_phys().unwrap().into();
    }
    operands
}

#[test]
fn every_row_encodes_as_the_assemblers_do() {
    let (isa, mut rng, scratch) = (TARGETS[0].isa(), Rng::with_seed(1), Scratch::default());
    let mut samples = Vec::new();
    // The distance to a page is known only to the linker. The programs that run cover that row.
    for (row, opcode) in isa.rows.iter().zip(0..).filter(|(row, _)| row.encoding.size > 0 && row.name != "ADRP") {
        let target = row.operands.iter().position(|kind| matches!(kind, OperandKind::Target { .. }));
        let is_legal = |operands: &Vec<Operand>| {
            let mut operands = operands.clone();
            target.into_iter().for_each(|index| operands[index] = Operand::Block(minillc::ir::Id::new(0)));
            isa.illegality(Opcode(opcode), &operands, |_| None).is_none()
        };
        let drawn: Vec<_> =
            (0..100_000).map(|_| draw(&mut rng, isa, row)).filter(is_legal).take(SAMPLES_FOR_EACH_ROW).collect();
        assert_eq!(drawn.len(), SAMPLES_FOR_EACH_ROW, "{} has too few legal forms", row.name);
        for operands in drawn {
            let mut text = Text { isa, out: Vec::new(), target: target.map(|index| operands[index]) };
            (row.print)(&operands, &mut text);
            let bits = row.encode(|index| {
                operands[index].as_phys().map_or(operands[index].imm(), |reg| isa.reg(reg).encoding.into())
            });
            samples.push((
                row.name,
                String::from_utf8(text.out).unwrap(),
                bits.to_le_bytes()[..row.encoding.size.into()].to_vec(),
            ));
        }
    }
    scratch.write("all.s", samples.iter().map(|sample| format!("\t{}\n", sample.1)).collect::<String>());
    for assembler in [format!("llvm-mc-22 -triple={TRIPLE} -filetype=obj"), format!("{TRIPLE}-as")] {
        scratch.run(&format!("{assembler} all.s -o all.o"));
        scratch.run("llvm-objcopy-22 -O binary --only-section=.text all.o all.bin");
        let assembled = std::fs::read(scratch.path("all.bin")).unwrap();
        let mut rest = &assembled[..];
        for (name, text, bytes) in &samples {
            assert_eq!(rest.split_off(..bytes.len()), Some(&bytes[..]), "{name}: `{text}` by {assembler}");
        }
        assert!(rest.is_empty());
    }
}
