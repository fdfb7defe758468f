//! The unwind table is right at every instruction.
//!
//! This follows the disassembly along its branches to learn where the stack pointer and the saved registers really
//! are, and compares that with the table as `llvm-dwarfdump` reads it.

use std::collections::{BTreeMap, HashMap};

use minillc::{FileType, OptLevel, Options};
use minillc_tests::{AARCH64, LUA, Scratch, TRIPLE, checked, compile, program_path};

/// Distances are from the stack pointer at entry.
#[derive(Clone, Debug, Default, PartialEq)]
struct Frame {
    /// `None` after a dynamic alloca.
    sp: Option<i64>,
    fp: Option<i64>,
    /// By the names that `llvm-dwarfdump` gives the registers.
    saved: BTreeMap<String, i64>,
    /// The callee-saved registers that do not hold the caller's values.
    changed: Vec<String>,
}

fn number(text: &str) -> Option<i64> {
    let (negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let magnitude =
        digits.strip_prefix("0x").map_or(digits.parse().ok(), |digits| i64::from_str_radix(digits, 16).ok())?;
    Some(if negative { -magnitude } else { magnitude })
}

fn callee_saved(register: &str) -> Option<String> {
    match (register.get(..1)?, register[1..].parse().ok()?) {
        ("x" | "w", number @ 19..=30) => Some(format!("W{number}")),
        ("d" | "s" | "q", number @ 8..=15) => Some(format!("B{number}")),
        _ => None,
    }
}

impl Frame {
    fn step(&mut self, text: &str) {
        let words: Vec<_> = text.split([' ', '\t', ',', '[', ']', '#', '!']).filter(|word| !word.is_empty()).collect();
        let (mnemonic, operands) = (words[0], &words[1..]);
        if let Some(base) =
            operands.iter().position(|&word| word == "sp").filter(|_| matches!(mnemonic, "stp" | "str" | "ldp" | "ldr"))
        {
            let (offset, is_after) =
                (operands.get(base + 1).and_then(|word| number(word)).unwrap_or(0), text.contains("], "));
            for (register, at) in
                operands[..base].iter().zip([0, 8]).filter_map(|(name, at)| Some((callee_saved(name)?, at)))
            {
                let place = self.sp.map(|sp| sp + at + if is_after { 0 } else { offset });
                if mnemonic.starts_with("st")
                    && !self.changed.contains(&register)
                    && !self.saved.contains_key(&register)
                {
                    self.saved.insert(register, place.unwrap());
                } else if mnemonic.starts_with("ld") && place.is_some() && self.saved.get(&register) == place.as_ref() {
                    self.fp = self.fp.filter(|_| register != "W29");
                    self.changed.retain(|changed| *changed != register);
                } else if mnemonic.starts_with("ld") {
                    self.changed.push(register);
                }
            }
            return self.sp = self.sp.map(|sp| sp + if is_after || text.contains('!') { offset } else { 0 });
        }
        let value = |frame: &Self| {
            let base = *[("sp", frame.sp), ("x29", frame.fp)]
                .iter()
                .find(|base| operands.get(1) == Some(&base.0))
                .and_then(|base| base.1.as_ref())?;
            let amount = operands.get(2).map_or(Some(0), |word| number(word))?
                << if operands.get(3) == Some(&"lsl") { 12 } else { 0 };
            [("mov", base), ("add", base + amount), ("sub", base - amount)]
                .iter()
                .find(|it| it.0 == mnemonic)
                .map(|it| it.1)
        };
        match operands.first() {
            _ if mnemonic.starts_with("bl") => self.changed.push("W30".into()),
            _ if ["st", "cmp", "cmn", "ccm", "tst", "cb", "tb", "br", "fcmp", "fccmp"]
                .iter()
                .any(|it| mnemonic.starts_with(it)) => {}
            Some(&"sp") => self.sp = value(self),
            Some(&register) => {
                self.fp = if register == "x29" { value(self) } else { self.fp };
                self.changed.extend(callee_saved(register));
            }
            None => {}
        }
    }

    /// `row` is like `CFA=W29+32: W19=[CFA-16], W29=[CFA-32]`.
    fn check(&self, row: &str, place: &str) {
        let (cfa, rules) = row["CFA=".len()..].split_once(": ").unwrap_or((&row["CFA=".len()..], ""));
        let (base, offset) = cfa.split_once('+').unwrap_or((cfa, "0"));
        assert_eq!(
            if base == "WSP" { self.sp } else { self.fp },
            number(offset).map(|offset| -offset),
            "{row} at {place}"
        );
        let rules: HashMap<_, _> =
            rules.split(", ").filter_map(|rule| rule.strip_suffix(']')?.split_once("=[CFA")).collect();
        for (&register, offset) in &rules {
            let offset = number(offset).unwrap();
            assert!(
                self.saved.get(register) == Some(&offset) && self.sp.is_none_or(|sp| sp <= offset),
                "{row} at {place}"
            );
        }
        assert!(self.changed.iter().all(|register| rules.contains_key(&**register)), "{row} at {place}: {self:?}");
    }
}

/// Returns how many instructions were checked.
fn check_object(scratch: &Scratch) -> usize {
    let (listing, table) = (
        scratch.run("llvm-objdump-22 -dr --no-show-raw-insn ours.o"),
        scratch.run("llvm-dwarfdump-22 --eh-frame ours.o"),
    );
    let address = |text: &str| u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok();
    let rows: BTreeMap<_, _> = table
        .lines()
        .filter_map(|line| line.split_once(": ").and_then(|(at, row)| Some((address(at)?, row))))
        .collect();
    let (mut code, mut entries, mut relocated) = (BTreeMap::new(), Vec::new(), Vec::new());
    for line in listing.lines() {
        match line.split_once(':').and_then(|(at, text)| Some((address(at)?, text.trim()))) {
            Some((at, text)) if text.starts_with("R_AARCH64") => relocated.push(at),
            Some((at, text)) => drop(code.insert(at, text.split(['<', '/']).next().unwrap().trim())),
            None => entries.extend(line.strip_suffix(">:").and_then(|line| address(line.split(' ').next()?))),
        }
    }
    let mut seen = std::collections::HashSet::new();
    let mut work: Vec<_> = entries.iter().map(|&entry| (entry, Frame { sp: Some(0), ..Frame::default() })).collect();
    while let Some((at, mut frame)) = work.pop() {
        let Some(&text) = code.get(&at).filter(|_| seen.insert(at)) else { continue };
        // A branch to code that cannot run may lead past the end of its function.
        if entries.contains(&at) && frame != (Frame { sp: Some(0), ..Frame::default() }) {
            seen.remove(&at);
            continue;
        }
        let row = rows.range(..=at).next_back().unwrap().1;
        frame.check(row, &format!("{at:#x}: {text}"));
        frame.step(text);
        let mnemonic = text.split_whitespace().next().unwrap();
        let is_branch = mnemonic == "b" || ["b.", "cb", "tb"].iter().any(|prefix| mnemonic.starts_with(prefix));
        if is_branch && !relocated.contains(&at) {
            work.push((address(text.rsplit([' ', '\t']).next().unwrap()).unwrap(), frame.clone()));
        }
        // A call that does not return may be followed by anything, so a call's next row has to agree to be followed.
        let may_be_last = mnemonic.starts_with("bl") && (rows.contains_key(&(at + 4)) || entries.contains(&(at + 4)));
        if !matches!(mnemonic, "b" | "br" | "ret" | "brk") && !may_be_last {
            work.push((at + 4, frame));
        }
    }
    seen.len()
}

#[test]
fn the_unwind_table_is_right_at_every_instruction() {
    let scratch = Scratch::default();
    let features =
        AARCH64.clang(&program_path("features.c"), &["-O2", "-fomit-frame-pointer", "-mbranch-protection=standard"]);
    for (ir, least) in [(*LUA, 25_000), (&features, 500)] {
        scratch.write("ours.o", compile(ir, &checked(OptLevel::O3)));
        let direct = check_object(&scratch);
        assert!(direct > least, "only {direct} instructions were reached");
        scratch.write("ours.s", compile(ir, &Options { file_type: FileType::Assembly, ..checked(OptLevel::O3) }));
        scratch.run(&format!("llvm-mc-22 -triple={TRIPLE} -filetype=obj ours.s -o ours.o"));
        assert!(check_object(&scratch) > least);
    }
}
