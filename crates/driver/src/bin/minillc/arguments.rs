//! The command line, with llc's spellings.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::BoolishValueParser;
use clap::error::{ContextKind, ErrorKind};
use clap::{Args, CommandFactory, Parser, ValueEnum};
use clap_complete::Shell;
use minillc::{
    Boundary, FileType, Instance, Language, OptLevel, Options, PipelineOptions, Printing, Relocation, RemarkPatterns,
    Selection,
};

const EXAMPLES: &str = "\
Options take one dash or two, and their value after `=` or a space. A switch also takes `=true` or `=false`.

Examples:
  minillc -O2 -filetype=obj program.ll -o program.o
  minillc -O3 -time-passes -filetype=null program.ll
  minillc -stop-before=machine-cp program.ll -o before.mir
  minillc -run-pass=machine-cp before.mir -o after.mir
  minillc before.mir -validate-against=after.mir";

/// Compiles LLVM IR or MIR text to assembly or an ELF object.
#[derive(Parser)]
#[command(name = "minillc", version, after_help = EXAMPLES, args_override_self = true)]
pub struct Arguments {
    /// The input file, or - for standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,
    /// The output file, or - for standard output [default: the input's name with .s or .o]
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The input's language [default: mir for a .mir file, else ir]
    #[arg(short = 'x')]
    language: Option<LanguageName>,
    /// What to write
    #[arg(long, default_value = "asm")]
    filetype: FileTypeName,
    /// How many threads to compile on [default: one for each processor]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Print a script that completes these options in a shell, and exit
    #[arg(long, value_name = "SHELL")]
    pub completions: Option<Shell>,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    passes: Passes,
    #[command(flatten)]
    pub inspection: Inspection,
}

#[derive(Args)]
#[command(next_help_heading = "Target and code")]
struct Code {
    /// The optimisation level
    #[arg(short = 'O', default_value = "2", value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// The target triple, in place of the module's
    #[arg(long, value_name = "TRIPLE")]
    mtriple: Option<String>,
    /// The architecture, in place of the triple's
    #[arg(long, value_name = "NAME")]
    march: Option<String>,
    /// The processor, for the functions that do not name one
    #[arg(long, value_name = "NAME")]
    mcpu: Option<String>,
    /// Target features, as in +crc,-sve
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// How addresses are formed [default: as the module's PIC flags say]
    #[arg(long, value_name = "MODEL")]
    relocation_model: Option<RelocationName>,
    /// Put each function in a section of its own
    #[arg(long)]
    function_sections: Option<bool>,
    /// Put each variable in a section of its own
    #[arg(long)]
    data_sections: Option<bool>,
    /// Accepted for llc's sake: there is no other selector
    #[arg(long)]
    global_isel: Option<bool>,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing passes")]
struct Passes {
    /// Run these passes, as -print-pipeline writes them, in place of the standard ones
    #[arg(long, value_name = "TEXT", conflicts_with = "run_pass")]
    pipeline: Option<String>,
    /// Run only these passes, from MIR to MIR
    #[arg(long, visible_alias = "passes", value_name = "A,B", conflicts_with_all = ["start", "stop"])]
    run_pass: Vec<String>,
    /// Take MIR, and start before this pass: NAME, or NAME,1 for its second instance
    #[arg(long, value_name = "PASS", group = "start")]
    start_before: Option<Instance>,
    /// Take MIR, and start after this pass
    #[arg(long, value_name = "PASS", group = "start")]
    start_after: Option<Instance>,
    /// Stop before this pass, and write MIR
    #[arg(long, value_name = "PASS", group = "stop")]
    stop_before: Option<Instance>,
    /// Stop after this pass, and write MIR
    #[arg(long, value_name = "PASS", group = "stop")]
    stop_after: Option<Instance>,
    /// Leave out optional passes: NAME for all its instances, or NAME#2 for one
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    disable_pass: Vec<Instance>,
    /// Run only the first N optional passes, counted over all functions; -1 runs and lists them all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    opt_bisect_limit: Option<i64>,
    /// Leave out every machine-cp
    #[arg(long)]
    disable_copyprop: Option<bool>,
    /// =false leaves out the second machine-cp, which -O3 runs after block-placement
    #[arg(long, visible_alias = "aarch64-enable-copy-propagation")]
    enable_late_copyprop: Option<bool>,
    /// =false keeps selection rules from looking through copies between banks
    #[arg(long)]
    ignore_copies: Option<bool>,
    /// Make every machine-cp know the target's own moves
    #[arg(long)]
    mcp_use_is_copy_instr: Option<bool>,
    /// Leave out peephole-opt
    #[arg(long)]
    disable_peephole: Option<bool>,
    /// Leave out branch-folder
    #[arg(long)]
    disable_branch_fold: Option<bool>,
    /// Leave out postra-machine-sink
    #[arg(long)]
    disable_postra_machine_sink: Option<bool>,
    /// =false leaves out shrink-wrap
    #[arg(long)]
    enable_shrink_wrap: Option<bool>,
    /// Leave out block-placement
    #[arg(long)]
    disable_block_placement: Option<bool>,
    /// Keep block-placement from duplicating tails
    #[arg(long)]
    disable_tail_duplicate: Option<bool>,
    /// The most instructions in a duplicated tail [default: 2, or 4 at -O3]
    #[arg(long, visible_alias = "tail-dup-placement-threshold", value_name = "N")]
    tail_dup_size: Option<u32>,
}

#[derive(Args)]
#[command(next_help_heading = "Watching passes")]
pub struct Inspection {
    /// Describe every pass, and exit
    #[arg(long)]
    pub list_passes: Option<bool>,
    /// Print the pipeline as text that -pipeline takes, and exit
    #[arg(long)]
    pub print_pipeline: Option<bool>,
    /// List the pipeline's passes on standard error
    #[arg(long, value_name = "Structure", value_parser = ["Structure"], hide_possible_values = true)]
    pub debug_pass: Option<String>,
    /// Check the machine code after each pass
    #[arg(long)]
    verify_machineinstrs: Option<bool>,
    /// Prove that each pass that the validator covers keeps each function's meaning
    #[arg(long)]
    validate_each: Option<bool>,
    /// Compare the input's functions with those of this MIR file; exit 0 if the same, 3 if different, 4 if undecided
    #[arg(long, value_name = "FILE")]
    pub validate_against: Option<PathBuf>,
    /// Print each function as MIR, on standard error, before these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    print_before: Vec<String>,
    /// The same, after these passes
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    print_after: Vec<String>,
    /// The same, before every pass
    #[arg(long)]
    print_before_all: Option<bool>,
    /// The same, after every pass
    #[arg(long)]
    print_after_all: Option<bool>,
    /// Print what each pass changes
    #[arg(long, value_name = "diff", value_parser = ["diff"], num_args = 0..=1, require_equals = true, default_missing_value = "diff", hide_possible_values = true)]
    print_changed: Option<String>,
    /// Print, explain and report only these functions
    #[arg(long, value_name = "F,G", value_delimiter = ',')]
    filter_print_funcs: Option<Vec<String>>,
    /// Say on standard error what the passes whose names match have done
    #[arg(long, value_name = "REGEX")]
    pass_remarks: Option<String>,
    /// Say what they could not do, and why
    #[arg(long, value_name = "REGEX")]
    pass_remarks_missed: Option<String>,
    /// Print the time of each pass on standard error
    #[arg(long)]
    pub time_passes: Option<bool>,
    /// Write the times and the counts to a file as JSON
    #[arg(long, value_name = "FILE")]
    pub time_passes_json: Option<PathBuf>,
    /// Write each pass on each function to a file as a Chrome trace
    #[arg(long, value_name = "FILE")]
    pub time_trace_file: Option<PathBuf>,
    /// Write a page with the times, and the code of some functions after each pass
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print counts of what each pass did on standard error
    #[arg(long)]
    pub stats: Option<bool>,
}

pub fn is_on(switch: Option<bool>) -> bool {
    switch == Some(true)
}

#[derive(Clone, Copy, ValueEnum)]
enum LanguageName {
    Ir,
    Mir,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileTypeName {
    Asm,
    Obj,
    Null,
}

#[derive(Clone, Copy, ValueEnum)]
enum RelocationName {
    Static,
    Pic,
}

impl Arguments {
    /// The derived command, in which each switch takes an optional value.
    fn with_switches() -> clap::Command {
        let is_switch =
            |argument: &clap::Arg| argument.get_value_parser().type_id() == clap::value_parser!(bool).type_id();
        Self::command().mut_args(|argument| match is_switch(&argument) {
            true => argument
                .num_args(0..=1)
                .require_equals(true)
                .default_missing_value("true")
                .value_name("BOOL")
                .value_parser(BoolishValueParser::new())
                .hide_possible_values(true),
            false => argument,
        })
    }

    pub fn completion_script(shell: Shell) -> Vec<u8> {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Self::with_switches(), "minillc", &mut script);
        script
    }

    pub fn parse_llc_style(words: impl Iterator<Item = OsString>) -> Result<Self, clap::Error> {
        // Clap wants two dashes before a long name. `-O2`, `-o=file` and the values of options are left alone.
        let mut is_value = false;
        let words = words.map(|word| {
            let text = word.to_string_lossy();
            let name = text
                .strip_prefix('-')
                .filter(|_| !std::mem::take(&mut is_value))
                .map(|rest| rest.split('=').next().unwrap_or(rest));
            is_value = matches!(&*text, "-o" | "--o" | "-mattr" | "--mattr");
            match name.map(str::as_bytes) {
                Some([b'-', b'o' | b'x'] | [b'-', b'O'] | [b'-', b'O', b'0'..=b'9']) => text[1..].into(),
                Some([b'a'..=b'z', _, ..]) => [OsString::from("-"), word].into_iter().collect(),
                _ => word,
            }
        });
        let matches = Self::with_switches().try_get_matches_from(words).map_err(name_unknown_option)?;
        clap::FromArgMatches::from_arg_matches(&matches)
    }

    pub fn options(&self) -> Options {
        let Self { code, inspection, .. } = self;
        let selection = |all: Option<bool>, names: &[String]| {
            if is_on(all) { Selection::All } else { Selection::Named(names.to_vec()) }
        };
        Options {
            triple: code.mtriple.clone(),
            arch: code.march.clone(),
            cpu: code.mcpu.clone(),
            features: (!code.mattr.is_empty()).then(|| code.mattr.join(",")),
            language: match self.language {
                Some(LanguageName::Mir) => Language::Mir,
                None if self.input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mir")) => {
                    Language::Mir
                }
                _ => Language::Ir,
            },
            level: [OptLevel::O0, OptLevel::O1, OptLevel::O2, OptLevel::O3][usize::from(code.level)],
            relocation: code.relocation_model.map(|model| match model {
                RelocationName::Static => Relocation::Static,
                RelocationName::Pic => Relocation::Pic,
            }),
            file_type: match self.filetype {
                FileTypeName::Asm => FileType::Assembly,
                FileTypeName::Obj => FileType::Object,
                FileTypeName::Null => FileType::Null,
            },
            function_sections: is_on(code.function_sections),
            data_sections: is_on(code.data_sections),
            threads: self.threads,
            pipeline: self.passes.options(),
            bisect_limit: self.passes.opt_bisect_limit.map(|limit| limit as u64),
            verify_each: is_on(inspection.verify_machineinstrs),
            validate_each: is_on(inspection.validate_each),
            printing: Printing {
                before: selection(inspection.print_before_all, &inspection.print_before),
                after: selection(inspection.print_after_all, &inspection.print_after),
                changes: inspection.print_changed.is_some(),
                functions: inspection.filter_print_funcs.clone(),
            },
            remarks: RemarkPatterns {
                done: inspection.pass_remarks.clone(),
                missed: inspection.pass_remarks_missed.clone(),
            },
            html_report: inspection.report.is_some(),
            time_passes: is_on(inspection.time_passes)
                || inspection.time_passes_json.is_some()
                || inspection.time_trace_file.is_some(),
        }
    }
}

/// Most unknown options are llc's, so the message spells them as llc does and says that they are not supported.
fn name_unknown_option(error: clap::Error) -> clap::Error {
    let option = |kind| Some(error.get(kind)?.to_string().strip_prefix("--")?.to_owned());
    let Some(name) = option(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument) else {
        return error;
    };
    let hint = option(ContextKind::SuggestedArg)
        .map_or("-help lists the options".into(), |it| format!("did you mean `-{it}`?"));
    clap::Error::raw(error.kind(), format!("unsupported: the option `-{name}`; {hint}\n"))
}

impl Passes {
    fn options(&self) -> PipelineOptions {
        let boundary = |before: &Option<Instance>, after: &Option<Instance>| {
            before.clone().map(Boundary::Before).or(after.clone().map(Boundary::After))
        };
        let toggles = [
            (is_on(self.disable_copyprop), "machine-cp"),
            (self.enable_late_copyprop == Some(false), "machine-cp#2"),
            (is_on(self.disable_peephole), "peephole-opt"),
            (is_on(self.disable_branch_fold), "branch-folder"),
            (is_on(self.disable_postra_machine_sink), "postra-machine-sink"),
            (self.enable_shrink_wrap == Some(false), "shrink-wrap"),
            (is_on(self.disable_block_placement), "block-placement"),
        ];
        let toggled = toggles.into_iter().filter(|toggle| toggle.0).filter_map(|toggle| toggle.1.parse().ok());
        let tail_size = if is_on(self.disable_tail_duplicate) { Some(0) } else { self.tail_dup_size };
        PipelineOptions {
            text: self.pipeline.clone(),
            run_only: (!self.run_pass.is_empty()).then(|| self.run_pass.join(",")),
            start: boundary(&self.start_before, &self.start_after),
            stop: boundary(&self.stop_before, &self.stop_after),
            disabled: self.disable_pass.iter().cloned().chain(toggled).collect(),
            parameters: [
                tail_size.map(|size| ("block-placement", "tail-dup-size", size)),
                is_on(self.mcp_use_is_copy_instr).then_some(("machine-cp", "target-moves", 1)),
                self.ignore_copies.map(|is_on| ("instruction-select", "ignore-copies", is_on.into())),
            ]
            .into_iter()
            .flatten()
            .collect(),
            custom: Vec::new(),
        }
    }
}
