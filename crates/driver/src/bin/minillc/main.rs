//! The `minillc` command: files, messages and exit statuses around the library.

mod arguments;

use std::io::{self, IsTerminal, Read, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use arguments::{Arguments, is_on};
use minillc::{Failure, FileType, Input, Options, Verdict};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;
const DIFFERENT: u8 = 3;
const UNDECIDED: u8 = 4;
const INTERNAL_ERROR: u8 = 70;

enum Stop {
    Compiler(Failure),
    /// The same, in the file that the input is compared with.
    Other(PathBuf, Failure),
    /// Two files are not known to be the same. The reasons have been printed.
    Judged(Verdict),
    File(PathBuf, io::Error),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Compiler(failure)
    }
}

fn main() -> ExitCode {
    let arguments = match Arguments::parse_llc_style(env::args_os()) {
        Ok(arguments) => arguments,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { BAD_USAGE } else { 0 });
        }
    };
    // A panic is reported as an internal error, with its function and its pass.
    if env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    if let Some(filter) = env::var("RUST_LOG").ok().and_then(|filter| filter.parse::<Targets>().ok()) {
        // The spans that name the function and the pass are wanted whichever module's events are.
        let filter = filter.with_target("minillc::manager", tracing::Level::DEBUG);
        let _ = tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().without_time().with_writer(io::stderr))
            .with(filter)
            .try_init();
    }
    let Err(stop) = run(&arguments) else { return ExitCode::SUCCESS };
    let (input, stop) = match stop {
        Stop::Other(path, failure) => (name_of(&path), failure.into()),
        stop => (name_of(&arguments.input), stop),
    };
    let (status, message) = match stop {
        Stop::Compiler(Failure::Input(diagnostic)) => {
            (BAD_INPUT, diagnostic.render(&input, io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none()))
        }
        Stop::Compiler(failure @ Failure::Usage(_)) => (BAD_USAGE, format!("minillc: error: {failure}")),
        Stop::Compiler(failure @ Failure::Invalid { verdict, .. }) => {
            (status_of(verdict), format!("minillc: {input}: {failure}"))
        }
        Stop::Compiler(failure) | Stop::Other(_, failure) => (INTERNAL_ERROR, format!("minillc: {input}: {failure}")),
        Stop::Judged(verdict) => return ExitCode::from(status_of(verdict)),
        // Whoever closed the pipe has what they wanted.
        Stop::File(_, error) if error.kind() == io::ErrorKind::BrokenPipe => return ExitCode::from(BAD_INPUT),
        Stop::File(path, error) => (BAD_INPUT, format!("minillc: error: {}: {error}", path.display())),
    };
    log(format!("{message}\n").as_bytes());
    ExitCode::from(status)
}

fn status_of(verdict: Verdict) -> u8 {
    match verdict {
        Verdict::Different => DIFFERENT,
        Verdict::Undecided => UNDECIDED,
    }
}

fn name_of(path: &Path) -> String {
    if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

fn validate(before: &[u8], path: &Path, options: &Options) -> Result<(), Stop> {
    let comparison = minillc::compare(before, &read(path)?, options).map_err(|(input, failure)| match input {
        Input::Before => Stop::Compiler(failure),
        Input::After => Stop::Other(path.to_owned(), failure),
    })?;
    log(comparison.render(&name_of(path)).as_bytes());
    comparison.verdict().map_or(Ok(()), |verdict| Err(Stop::Judged(verdict)))
}

fn run(arguments: &Arguments) -> Result<(), Stop> {
    let (options, inspection, standard) = (arguments.options(), &arguments.inspection, Path::new("-"));
    if let Some(shell) = arguments.completions {
        return write(standard, &Arguments::completion_script(shell));
    }
    if is_on(inspection.list_passes) {
        return write(standard, minillc::list_passes().as_bytes());
    }
    // The pipeline depends on the input only for its target.
    let needs_input = !(is_on(inspection.print_pipeline) && is_standard(&arguments.input));
    let text = if needs_input { read(&arguments.input)? } else { Box::new(Vec::new()) };
    if is_on(inspection.print_pipeline) {
        return write(standard, format!("{}\n", minillc::pipeline_for(&text, &options)?).as_bytes());
    }
    if let Some(path) = &inspection.validate_against {
        return validate(&text, path, &options);
    }
    if inspection.debug_pass.is_some() {
        log(minillc::pipeline_for(&text, &options)?.structure().as_bytes());
    }

    let mut printed = Vec::new();
    let compiled = minillc::compile_logged(&text, &options, &mut printed);
    log(&printed);
    let (bytes, report) = compiled?;
    if is_on(inspection.stats) {
        log(report.stats_table().as_bytes());
    }
    if is_on(inspection.time_passes) {
        log(report.time_table().as_bytes());
    }
    inspection.time_passes_json.iter().try_for_each(|path| write(path, report.to_json().as_bytes()))?;
    inspection.time_trace_file.iter().try_for_each(|path| write(path, report.to_chrome_trace().as_bytes()))?;
    inspection.report.iter().zip(&report.html).try_for_each(|(path, page)| write(path, page.as_bytes()))?;
    arguments
        .output
        .clone()
        .or_else(|| default_output(&arguments.input, &options))
        .map_or(Ok(()), |path| write(&path, &bytes))
}

/// As llc names it: the input's name with `.s` or `.o` in place of `.ll`.
fn default_output(input: &Path, options: &Options) -> Option<PathBuf> {
    let extension = match options.file_type {
        FileType::Null => return None,
        _ if is_standard(input) => return Some(input.to_owned()),
        FileType::Assembly => "s",
        FileType::Object => "o",
    };
    let is_replaced =
        input.extension().is_some_and(|own| own.eq_ignore_ascii_case("ll") || own.eq_ignore_ascii_case("mir"));
    Some(if is_replaced { input.with_extension(extension) } else { input.with_added_extension(extension) })
}

fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn log(bytes: &[u8]) {
    let _ = io::stderr().write_all(bytes);
}

type Text = Box<dyn Deref<Target = [u8]>>;

/// A regular file is mapped, since fresh memory to copy it into costs a twentieth of the whole compile.
fn read(path: &Path) -> Result<Text, Stop> {
    let drain = |mut stream: Box<dyn Read>| -> io::Result<Text> {
        let mut text = Vec::new();
        stream.read_to_end(&mut text).map(|_| Box::new(text) as Text)
    };
    let open = |file: fs::File| match file.metadata()?.is_file() {
        // SAFETY: the mapping is only read, and this process never writes the file, since output replaces a file by
        // renaming. Another process must not change it during the compile, as with any compiler that maps its input.
        #[expect(unsafe_code)]
        true => Ok(Box::new(unsafe { memmap2::Mmap::map(&file) }?) as Text),
        false => drain(Box::new(file)),
    };
    let text = if is_standard(path) { drain(Box::new(io::stdin())) } else { fs::File::open(path).and_then(open) };
    text.map_err(|error| Stop::File(path.to_owned(), error))
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), Stop> {
    let written = match fs::metadata(path) {
        _ if is_standard(path) => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        Ok(existing) if !existing.is_file() => fs::write(path, bytes),
        // Through a link, it is the file at its end that is replaced.
        Ok(existing) => {
            fs::canonicalize(path).and_then(|path| replace_file(&path, bytes, Some(existing.permissions())))
        }
        Err(_) => replace_file(path, bytes, None),
    };
    written.map_err(|error| Stop::File(path.to_owned(), error))
}

/// Writes a new file beside `path` and then renames it, so that `path` is never left half written.
fn replace_file(path: &Path, bytes: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().prefix(".minillc").make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(bytes)?;
    permissions.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}
