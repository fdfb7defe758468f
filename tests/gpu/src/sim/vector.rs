//! Vector ALU instructions: which operand is which, the modifiers around a formula, and moves between lanes.

use super::number::{Inputs, Kind, Mnemonic, Relation, Type};
use super::operations::{ALWAYS_FLUSH, FLOAT, INTEGER, MASK_IN};
use super::syntax::{M0, Operand, Place, Registers, Statement, VCC, has_word};
use super::wave::{Lanes, Mode, Wave, lanes_of};
use super::{Action, Processor, Result, action, float, unknown};

#[derive(Clone, Copy)]
enum Formula {
    Integer(fn(&Inputs) -> i128),
    Float(fn(&Inputs) -> f64),
    Compare(Relation),
    Class,
}

/// A part of a register.
#[derive(Clone, Copy)]
struct Field {
    offset: u32,
    bits: u32,
}

impl Field {
    fn half(high: bool) -> Self {
        Self { offset: 16 * u32::from(high), bits: 16 }
    }

    /// From an SDWA selector. `DWORD` is no field.
    fn selected(statement: &Statement, key: &str) -> Option<Self> {
        let (size, index) = statement.modifier(key)?.split_once('_')?;
        let bits = if size == "BYTE" { 8 } else { 16 };
        Some(Self { offset: index.parse::<u32>().ok()? * bits, bits })
    }

    fn read(self, raw: u64, signed: bool) -> u64 {
        Type { kind: if signed { Kind::Signed } else { Kind::Unsigned }, bits: self.bits }.extend(raw >> self.offset)
            as u64
    }
}

/// What becomes of the bits around a result that is narrower than its register.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Zeroed,
    SignExtended,
    Kept,
}

struct Source {
    operand: Operand,
    field: Option<Field>,
    /// The `mix` instructions can take an f16 where they compute in f32.
    promoted: bool,
}

/// One formula with its operands. Packed and dual instructions have two.
struct Operation {
    formula: Formula,
    sources: Vec<Source>,
    types: [Type; 3],
    result: Type,
    destination: Option<Registers>,
    field: Option<(Field, Rest)>,
    mask_in: Option<Place>,
    mask_out: Option<Place>,
    writes_exec: bool,
    clamp: bool,
    factor: f64,
    always_flush: bool,
    /// Whether M0 is added to the number of the first source, and of the destination.
    relative: (bool, bool),
}

const MODIFIERS: &str = "clamp mul div op_sel op_sel_hi neg_lo neg_hi dst_sel dst_unused src0_sel src1_sel";

impl Operation {
    fn new(statement: &Statement, name: &str, processor: Processor) -> Result<Self> {
        statement.allow(MODIFIERS)?;
        let byte = name.strip_prefix("cvt_f32_").filter(|stem| stem.starts_with("ubyte"));
        let byte = byte.map(|stem| Mnemonic { stem, result: Type::F32, source: Type::U32 });
        let mnemonic = byte.or_else(|| Mnemonic::parse(name)).ok_or_else(unknown)?;
        let Mnemonic { stem, result, source } = mnemonic;
        let (formula, signature) = formula(&mnemonic).ok_or_else(unknown)?;

        let mut operands = statement.operands.iter().copied();
        let mut next = || operands.next().ok_or_else(unknown);
        let (compares, writes_exec) = (stem.starts_with("cmp"), stem.starts_with("cmpx"));
        let destination = if compares { None } else { Some(next()?) };
        let carries = stem.contains("_co") || stem == "div_scale" || (stem == "mad" && result.bits == 64);
        let has_mask = carries || (compares && !(writes_exec && processor == Processor::Gfx1100));
        let mask_out = if has_mask { Some(next()?.place) } else { None };
        let mut sources = Vec::new();
        for index in 0..signature.len() {
            let operand = if index == 2 && stem.ends_with("mac") { destination.ok_or_else(unknown)? } else { next()? };
            let high = operand.high || statement.flag("op_sel", index) == Some(true);
            let field = Field::selected(statement, &format!("src{index}_sel")).or(high.then(|| Field::half(true)));
            sources.push(Source { operand, field, promoted: false });
        }
        let vcc = Place::Registers(Registers::scalar(VCC, processor.lanes() / 32));
        let mask_in = (has_word(MASK_IN, stem) || stem == "div_fmas").then(|| next().map_or(vcc, |mask| mask.place));

        let field = if let Some(unused) = statement.modifier("dst_unused") {
            let rest = match unused {
                "UNUSED_PAD" => Rest::Zeroed,
                "UNUSED_SEXT" => Rest::SignExtended,
                _ => Rest::Kept,
            };
            Field::selected(statement, "dst_sel").map(|field| (field, rest))
        } else if result.bits == 16 && stem != "sad" {
            // gfx900 keeps the other half only in the instructions that can choose theirs.
            let chooses = (sources.len() == 3 && !has_word("mad_legacy mac madmk madak", stem))
                || (has_word("add sub", stem) && result.kind == Kind::Signed);
            let high = destination.is_some_and(|to| to.high) || statement.flag("op_sel", sources.len()) == Some(true);
            (chooses || processor == Processor::Gfx1100).then_some((Field::half(high), Rest::Kept))
        } else {
            None
        };
        let converts = stem.starts_with("cvt") && source.kind == Kind::Float && result.kind != Kind::Float;
        Ok(Self {
            formula,
            sources,
            types: mnemonic.types(signature),
            result: if stem == "sad" { Type::U32 } else { result },
            destination: destination.map(|operand| operand.place.registers()).transpose()?,
            field,
            mask_in,
            mask_out,
            writes_exec,
            clamp: converts || statement.modifier("clamp").is_some(),
            factor: statement.number("mul").unwrap_or(1) as f64 / statement.number("div").unwrap_or(1) as f64,
            always_flush: result == Type::F32 && has_word(ALWAYS_FLUSH, stem),
            relative: (stem.starts_with("movrels"), has_word("movreld movrelsd", stem)),
        })
    }

    /// One half of a `v_pk` instruction.
    fn packed(statement: &Statement, name: &str, high: bool, processor: Processor) -> Result<Self> {
        let mut operation = Self::new(statement, name, processor)?;
        let (select, negate) = if high { ("op_sel_hi", "neg_hi") } else { ("op_sel", "neg_lo") };
        for (index, source) in operation.sources.iter_mut().enumerate() {
            source.field = Some(Field::half(statement.flag(select, index).unwrap_or(high)));
            source.operand.negated = statement.flag(negate, index) == Some(true);
        }
        operation.field = Some((Field::half(high), Rest::Kept));
        Ok(operation)
    }

    /// `v_fma_mix` and `v_mad_mix`, with a result in f32 or in either half.
    fn mixed(statement: &Statement, stem: &str, form: &str, processor: Processor) -> Result<Self> {
        let mut operation = Self::new(statement, &format!("{stem}_f32"), processor)?;
        for (index, source) in operation.sources.iter_mut().enumerate() {
            source.promoted = statement.flag("op_sel_hi", index) == Some(true);
        }
        if form != "_f32" {
            (operation.result, operation.field) = (Type::F16, Some((Field::half(form == "hi_f16"), Rest::Kept)));
        }
        Ok(operation)
    }

    fn fetch(&self, index: usize, wave: &mut Wave) -> Result<Lanes> {
        let Source { operand, field, promoted } = self.sources[index];
        let ty = if promoted { Type::F16 } else { self.types[index] };
        let mut place = operand.place;
        if let Place::Registers(registers) = &mut place
            && (wave.indexed >> index & 1 == 1 || (index == 0 && self.relative.0))
        {
            registers.first += relative_offset(wave);
        }
        let mut values = wave.read_lanes(place, ty)?;
        let flushes = ty.kind == Kind::Float
            && !matches!(self.formula, Formula::Class)
            && (self.always_flush || !wave.mode.reads_denormals(ty));
        if field.is_some() || operand.absolute || operand.negated || flushes || promoted {
            for value in &mut values {
                *value = field.map_or(*value, |field| field.read(*value, operand.sign_extended));
                *value &= !if operand.absolute { ty.sign() } else { 0 };
                *value ^= if operand.negated { ty.sign() } else { 0 };
                *value = if flushes { float::flush(*value, ty) } else { *value };
                *value = if promoted { float::narrow(float::widen(*value, ty), Type::F32) } else { *value };
            }
        }
        Ok(values)
    }

    /// The result in each active lane, and the lane mask that comes with it.
    fn compute(&self, wave: &mut Wave) -> Result<(Lanes, u64)> {
        let mut sources = [[0; 64]; 3];
        for (index, source) in sources.iter_mut().enumerate().take(self.sources.len()) {
            *source = self.fetch(index, wave)?;
        }
        let mask_in = self.mask_in.map_or(Ok(0), |place| wave.read(place, Type::U64))?;
        let (mut results, mut mask_out) = ([0; 64], 0);
        for lane in lanes_of(wave.exec()) {
            let raw = [sources[0][lane], sources[1][lane], sources[2][lane]];
            let inputs =
                Inputs { raw, types: self.types, flag: mask_in >> lane & 1 == 1, lane, ieee: wave.mode.ieee() };
            let (value, flag) = match self.formula {
                Formula::Integer(formula) => {
                    let exact = formula(&inputs);
                    let value = if self.clamp { self.result.saturate(exact) } else { exact };
                    (value as u64 & self.result.mask(), exact >> self.result.bits & 1 == 1)
                }
                Formula::Float(formula) => {
                    (self.round(formula(&inputs), wave.mode), self.mask_out.is_some() && float::div_scale(&inputs).1)
                }
                Formula::Compare(relation) => (0, inputs.relation(relation)),
                Formula::Class => (0, inputs.b() >> float::class(&inputs) & 1 == 1),
            };
            results[lane] = value;
            mask_out |= u64::from(flag) << lane;
        }
        Ok((results, mask_out))
    }

    fn round(&self, mut value: f64, mode: Mode) -> u64 {
        let flushes = (self.always_flush && self.result == Type::F32) || !mode.writes_denormals(self.result);
        // The hardware ignores an output modifier in IEEE mode, and where denormals are kept.
        if self.factor != 1.0 && !mode.ieee() && !mode.writes_denormals(self.result) {
            value = value * self.factor + 0.0;
        }
        if self.clamp {
            value = if value <= 0.0 || (value.is_nan() && mode.clamps_nan()) { 0.0 } else { value.clamp(0.0, 1.0) };
        }
        let raw = float::narrow(value, self.result);
        if flushes { float::flush(raw, self.result) } else { raw }
    }

    fn commit(&self, wave: &mut Wave, (mut results, mask): (Lanes, u64)) -> Result<()> {
        if let Some(mut destination) = self.destination {
            if self.relative.1 || wave.indexed & 8 != 0 {
                destination.first += relative_offset(wave);
            }
            if let Some((Field { offset, bits }, rest)) = self.field {
                let old = wave.read_lanes(Place::Registers(destination), Type::U32)?;
                for (value, old) in results.iter_mut().zip(old) {
                    let kept = if rest == Rest::Kept { old & !(((1 << bits) - 1) << offset) } else { 0 };
                    *value = Field { offset: 0, bits }.read(*value, rest == Rest::SignExtended) << offset | kept;
                }
            }
            wave.write_lanes(destination, &results)?;
        }
        if let Some(place) = self.mask_out {
            wave.write(place, mask)?;
        }
        if self.writes_exec {
            wave.set_exec(mask);
        }
        Ok(())
    }
}

fn relative_offset(wave: &Wave) -> usize {
    (if wave.indexed == 0 { wave.scalars[M0] } else { wave.scalars[M0] & 0xff }) as usize
}

fn formula(mnemonic: &Mnemonic) -> Option<(Formula, &'static str)> {
    let stem = mnemonic.stem;
    match stem.strip_prefix("cmp_").or(stem.strip_prefix("cmpx_")) {
        Some("class") => Some((Formula::Class, "su")),
        Some(relation) => Some((Formula::Compare(Relation::parse(relation)?), "ss")),
        None if mnemonic.result.kind == Kind::Float => {
            FLOAT.iter().find(|row| has_word(row.0, stem)).map(|row| (Formula::Float(row.2), row.1))
        }
        None => INTEGER.iter().find(|row| has_word(row.0, stem)).map(|row| (Formula::Integer(row.2), row.1)),
    }
}

/// Both operations read before either writes.
fn together(first: Operation, second: Operation) -> Result<Action> {
    action(move |wave, _| {
        let results = (first.compute(wave)?, second.compute(wave)?);
        first.commit(wave, results.0)?;
        second.commit(wave, results.1)
    })
}

pub fn decode_pair(first: &Statement, second: &Statement, processor: Processor) -> Result<Action> {
    let half = |statement: &Statement| Operation::new(statement, statement.name.trim_start_matches("dual_"), processor);
    together(half(first)?, half(second)?)
}

pub fn decode(statement: &Statement, processor: Processor) -> Result<Action> {
    let name = statement.name;
    if let Some(name) = name.strip_prefix("pk_") {
        let half = |high| Operation::packed(statement, name, high, processor);
        return together(half(false)?, half(true)?);
    }
    let operation = match name {
        "nop" => return action(|_, _| Ok(())),
        "readlane_b32" | "readfirstlane_b32" | "writelane_b32" => return decode_lane_move(statement, processor),
        "swap_b32" | "swap_b16" => {
            let copy = |to: usize| {
                let mut swapped = Statement::parse(statement.text);
                swapped.operands.swap(0, to);
                Operation::new(&swapped, &name.replace("swap", "mov"), processor)
            };
            return together(copy(0)?, copy(1)?);
        }
        _ => match name.split_once("_mix") {
            Some((stem, form)) => Operation::mixed(statement, stem, form, processor)?,
            None => Operation::new(statement, name, processor)?,
        },
    };
    action(move |wave, _| {
        let results = operation.compute(wave)?;
        operation.commit(wave, results)
    })
}

/// Moves between a scalar register and one lane, active or not.
fn decode_lane_move(statement: &Statement, processor: Processor) -> Result<Action> {
    statement.allow("")?;
    let (to, from, selector) = (statement.place(0)?, statement.place(1)?, statement.place(2).ok());
    let writes = statement.name == "writelane_b32";
    action(move |wave, _| {
        let lane = selector.map_or(Ok(wave.exec().trailing_zeros().into()), |place| wave.read(place, Type::U32))?;
        let lane = lane as usize % processor.lanes();
        let value = wave.read_lanes(from, Type::U32)?[lane];
        if !writes {
            return wave.write(to, value);
        }
        let to = to.registers()?;
        wave.claim(to)?;
        wave.vectors[to.first][lane] = value as u32;
        Ok(())
    })
}
