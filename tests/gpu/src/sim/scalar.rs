//! Scalar ALU instructions.

use super::number::{Inputs, Kind, Mnemonic, Relation, Type, lowest, ones};
use super::syntax::{EXEC, M0, Place, Registers, Statement, has_word};
use super::{Action, Result, action, unknown};

/// What an instruction leaves in SCC.
#[derive(Clone, Copy)]
enum Scc {
    Kept,
    NonZero,
    /// The exact result does not fit: a carry, a borrow or a signed overflow.
    Overflow,
    Test(fn(&Inputs) -> bool),
}

use Scc::{Kept, NonZero, Overflow, Test};

/// Stems, a signature for `Mnemonic::types`, the effect on SCC, and the formula.
type Row = (&'static str, &'static str, Scc, fn(&Inputs) -> i128);

const ROWS: &[Row] = &[
    ("mov movk sext movrels movreld", "s", Kept, |v| v.a()),
    ("cselect", "ss", Kept, |v| if v.flag { v.a() } else { v.b() }),
    ("cmov cmovk", "ss", Kept, |v| if v.flag { v.b() } else { v.a() }),
    ("add addk", "ss", Overflow, |v| v.a() + v.b()),
    ("sub", "ss", Overflow, |v| v.a() - v.b()),
    ("addc", "ss", Overflow, |v| v.a() + v.b() + v.carry()),
    ("subb", "ss", Overflow, |v| v.a() - v.b() - v.carry()),
    ("lshl1_add", "ss", Overflow, |v| v.a() * 2 + v.b()),
    ("lshl2_add", "ss", Overflow, |v| v.a() * 4 + v.b()),
    ("lshl3_add", "ss", Overflow, |v| v.a() * 8 + v.b()),
    ("lshl4_add", "ss", Overflow, |v| v.a() * 16 + v.b()),
    ("mul mulk", "ss", Kept, |v| v.a() * v.b()),
    ("mul_hi", "ss", Kept, |v| (v.a() * v.b()) >> 32),
    ("min", "ss", Test(|v| v.a() < v.b()), |v| v.a().min(v.b())),
    ("max", "ss", Test(|v| v.a() > v.b()), |v| v.a().max(v.b())),
    ("abs", "s", NonZero, |v| v.a().abs()),
    ("absdiff", "ss", NonZero, |v| i128::from((v.a() - v.b()) as i32).abs()),
    ("not", "s", NonZero, |v| !v.a()),
    ("and", "ss", NonZero, |v| v.a() & v.b()),
    ("or", "ss", NonZero, |v| v.a() | v.b()),
    ("xor", "ss", NonZero, |v| v.a() ^ v.b()),
    ("nand", "ss", NonZero, |v| !(v.a() & v.b())),
    ("nor", "ss", NonZero, |v| !(v.a() | v.b())),
    ("xnor", "ss", NonZero, |v| !(v.a() ^ v.b())),
    ("andn2 and_not1", "ss", NonZero, |v| v.a() & !v.b()),
    ("orn2 or_not1", "ss", NonZero, |v| v.a() | !v.b()),
    ("andn1 and_not0", "ss", NonZero, |v| !v.a() & v.b()),
    ("orn1 or_not0", "ss", NonZero, |v| !v.a() | v.b()),
    ("lshl", "su", NonZero, |v| v.a() << v.amount(1)),
    ("lshr ashr", "su", NonZero, |v| v.a() >> v.amount(1)),
    ("bfe", "su", NonZero, |v| v.field(v.amount(1), (v.b() >> 16 & 0x7f) as u32)),
    ("bfm", "su", Kept, |v| ones(v.amount(0)) << v.amount(1)),
    ("brev", "s", Kept, Inputs::reversed),
    ("bcnt1", "s", NonZero, |v| v.a().count_ones().into()),
    ("bcnt0", "s", NonZero, |v| (v.bits() - v.a().count_ones()).into()),
    ("ff1 ctz", "s", Kept, |v| lowest(v.a())),
    ("ff0", "s", Kept, |v| lowest(v.a() ^ ones(v.bits()))),
    ("flbit clz cls", "s", Kept, Inputs::leading),
    ("bitset0", "su", Kept, |v| v.a() & !(1 << v.amount(1))),
    ("bitset1", "su", Kept, |v| v.a() | 1 << v.amount(1)),
    ("pack_ll", "ss", Kept, |v| v.a() | v.b() << 16),
    ("pack_lh", "sr", Kept, |v| v.a() | v.b() >> 16 << 16),
    ("pack_hl", "rs", Kept, |v| v.a() >> 16 | v.b() << 16),
    ("pack_hh", "rr", Kept, |v| v.a() >> 16 | v.b() >> 16 << 16),
];

/// Their destination is also their first source.
const IN_PLACE: &str = "cmov cmovk addk mulk bitset0 bitset1";

fn inputs(raw: [u64; 2], types: [Type; 3], flag: bool) -> Inputs {
    Inputs { raw: [raw[0], raw[1], 0], types, flag, lane: 0, ieee: false }
}

pub fn decode(statement: &Statement) -> Result<Action> {
    statement.allow("")?;
    let mnemonic = Mnemonic::parse(statement.name).ok_or_else(unknown)?;
    let (stem, result) = (mnemonic.stem, mnemonic.result);
    let mut places: Vec<_> = statement.operands.iter().map(|operand| operand.place).collect();
    if has_word("movk cmovk addk mulk", stem) || stem.starts_with("cmpk") {
        let constant = statement.immediate(1)?;
        places[1] = Place::Integer(if result.kind == Kind::Signed { (constant as i16).into() } else { constant });
    }
    if stem.starts_with("cmp") || stem.starts_with("bitcmp") {
        return decode_compare(&mnemonic, places.try_into().map_err(|_| unknown())?);
    }

    let (saves_exec, writes_exec) = (stem.ends_with("_saveexec"), stem.ends_with("exec"));
    let stem = stem.trim_end_matches("_saveexec").trim_end_matches("_wrexec");
    let &(_, signature, scc, formula) = ROWS.iter().find(|row| has_word(row.0, stem)).ok_or_else(unknown)?;
    let (destination, types) = (statement.place(0)?, mnemonic.types(signature));
    let exec = Place::Registers(Registers::scalar(EXEC, result.bits as usize / 32));
    if !has_word(IN_PLACE, stem) {
        places.remove(0);
    }
    places.resize(2, if writes_exec { exec } else { Place::Nothing });
    let relative = (stem == "movrels", stem == "movreld");
    action(move |wave, _| {
        let m0 = wave.scalars[M0] as usize;
        let moved = |place, relative| match place {
            Place::Registers(run) if relative => Place::Registers(Registers { first: run.first + m0, ..run }),
            _ => place,
        };
        let raw = [wave.read(moved(places[0], relative.0), types[0])?, wave.read(places[1], types[1])?];
        let inputs = inputs(raw, types, wave.scc);
        let exact = formula(&inputs);
        let value = exact as u64 & result.mask();
        wave.scc = match scc {
            Kept => wave.scc,
            NonZero => value != 0,
            Overflow => result.extend(value) != exact,
            Test(test) => test(&inputs),
        };
        if writes_exec {
            wave.write(exec, value)?;
        }
        wave.write(moved(destination, relative.1), if saves_exec { raw[1] } else { value })
    })
}

fn decode_compare(mnemonic: &Mnemonic, [left, right]: [Place; 2]) -> Result<Action> {
    let relation =
        mnemonic.stem.split_once('_').map(|(_, word)| Relation::parse(word).ok_or_else(unknown)).transpose()?;
    let (types, wanted_bit) = (mnemonic.types("ss"), i128::from(mnemonic.stem == "bitcmp1"));
    action(move |wave, _| {
        let v = inputs([wave.read(left, types[0])?, wave.read(right, types[1])?], types, false);
        wave.scc = relation.map_or(v.a() >> v.amount(1) & 1 == wanted_bit, |relation| v.relation(relation));
        Ok(())
    })
}
