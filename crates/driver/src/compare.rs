//! Judging whether the functions of two MIR files do the same.

use std::fmt::Write;

use minillc_ir::llvm::Module;
use minillc_ir::mir::read::MirReader;
use minillc_ir::mir::{Analyses, Function, InstFlags, Operand, Properties, verify};
use minillc_ir::{Block, Error, HashMap};
use minillc_validate::{Fault, Validator, Verdict, Version};

use crate::compile::{choose_target, located, outline};
use crate::failure::catch_panic;
use crate::{Diagnostic, Failure, Language, Options};

/// One of the two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Before,
    After,
}

/// What two files came to.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// How many functions are the same in both.
    pub same: usize,
    pub others: Vec<Judgement>,
}

/// A function that is not known to be the same.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub function: String,
    pub verdict: Verdict,
    /// That of the instruction at fault, in the later file.
    pub line: Option<usize>,
    pub message: String,
}

impl Comparison {
    /// The worst verdict, or none if the files are the same.
    pub fn verdict(&self) -> Option<Verdict> {
        self.others.iter().map(|other| other.verdict).max()
    }

    /// A paragraph for each function that is not the same, and then the counts. `path` names the later file.
    pub fn render(&self, path: &str) -> String {
        let mut text = String::new();
        for Judgement { function, verdict, line, message } in &self.others {
            let line = line.map_or(String::new(), |line| format!(":{line}"));
            let verdict = if *verdict == Verdict::Different { "different" } else { "undecided" };
            let _ = writeln!(text, "{path}{line}: the function `{function}` is {verdict}: {message}");
        }
        let different = self.others.iter().filter(|other| other.verdict == Verdict::Different).count();
        text + &format!("{} same, {different} different, {} undecided\n", self.same, self.others.len() - different)
    }
}

/// Compares each function of one MIR file with its namesake in another. Of the options, only the target's count.
pub fn compare(before: &[u8], after: &[u8], options: &Options) -> Result<Comparison, (Input, Failure)> {
    let internal = |message| (Input::Before, Failure::Internal { function: None, stage: "validate".into(), message });
    catch_panic(|| run(before, after, options)).map_err(internal)?
}

fn run(before: &[u8], after: &[u8], options: &Options) -> Result<Comparison, (Input, Failure)> {
    let options = Options { language: Language::Mir, ..options.clone() };
    let (own_module, own) = read(before, &options).map_err(|failure| (Input::Before, failure))?;
    let (other_module, others) = read(after, &options).map_err(|failure| (Input::After, failure))?;
    let mut unmatched: HashMap<_, _> = others.iter().map(|it| (other_module.name(it.symbol), it)).collect();
    let (mut comparison, mut validator) = (Comparison::default(), None);
    let missing = |message: &str| Fault { verdict: Verdict::Different, loc: None, message: message.to_owned() };
    let mut record = |function: &str, result: Result<(), Fault>| match result {
        Ok(()) => comparison.same += 1,
        Err(Fault { verdict, loc, message }) => {
            let line = loc.map(|loc| Diagnostic::new(after, &Error::new(loc, "")).line);
            comparison.others.push(Judgement { function: function.to_owned(), verdict, line, message });
        }
    };
    for function in &own {
        let name = own_module.name(function.symbol);
        let result = match unmatched.remove(&name) {
            None => Err(missing("only the earlier file has it")),
            Some(other) if !std::ptr::eq(function.isa, other.isa) => Err(missing("it is for another target")),
            Some(other) => validator
                .get_or_insert_with(|| Validator::new(function.isa))
                .compare(Version { function, module: &own_module }, Version { function: other, module: &other_module }),
        };
        record(&name, result);
    }
    let added = others.iter().map(|other| other_module.name(other.symbol)).filter(|name| unmatched.contains_key(name));
    added.for_each(|name| record(&name, Err(missing("only the later file has it"))));
    Ok(comparison)
}

fn read<'a>(text: &'a [u8], options: &Options) -> Result<(Module<'a>, Vec<Function>), Failure> {
    let (outline, file) = outline(text, options)?;
    let (file, architecture) = (file.expect("the language is MIR"), choose_target(&outline, text, options)?);
    let target = architecture.target;
    let mut module = outline.into_module(target.data_layout).map_err(located(text))?;
    let reader = MirReader::new(target.isa);
    let functions = file.functions(&mut module).map_err(located(text))?.into_iter().map(|(symbol, document)| {
        let mut function = Function::new(target.isa);
        function.reset(symbol);
        function.features = architecture.features(options, &module.symbols[symbol]).unwrap_or_default();
        reader.read(&file, document, &module, &mut function, Properties::empty())?;
        // Older files do not say that their frame is laid out, but it shows.
        let of_frame = InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY;
        let builds_frame = |&block: &Block| function.insts(block).any(|inst| function[inst].flags.intersects(of_frame));
        if function.layout.iter().any(builds_frame) {
            function.properties |= Properties::FRAME_LAID_OUT;
        }
        // On AMDGPU, llc says so as soon as it has saved the scalars.
        let has_slot = |inst| function.operands(inst).iter().any(|operand| matches!(operand, Operand::Slot(_)));
        if function.isa.exec.is_some() && function.layout.iter().any(|&block| function.insts(block).any(has_slot)) {
            function.properties -= Properties::FRAME_LAID_OUT;
        }
        // A register that is read without a value is for the validator to find, and to explain.
        function.properties -= Properties::TRACKS_LIVENESS;
        verify::verify(&function, &module, &mut Analyses::default()).map(|()| function)
    });
    let functions = functions.collect::<Result<_, _>>().map_err(located(text))?;
    Ok((module, functions))
}
