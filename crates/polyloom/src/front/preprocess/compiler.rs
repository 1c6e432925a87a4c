//! Running the user's compiler on a file.

use super::source::SourceFile;
use crate::diag::{Fault, Span};
use crate::files::LISTING_VARIABLES;
use crate::files::stand_in::StandIn;
use crate::options::Options;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The preprocessor's output, with markers and macro definitions.
pub struct Preprocessed {
    pub text: Vec<u8>,
    /// The paths of headers in the text lead through it.
    _input: StandIn,
}

/// Preprocesses `file` with its markers. The compiler checks the unmarked text at the same time,
/// and its first error is the fault.
pub fn preprocess(
    path: &Path,
    source: &[u8],
    file: &SourceFile,
    options: &Options,
) -> Result<Preprocessed, Fault> {
    let input = stand_in(path, &file.marked(source))?;
    let is_saved = path.is_file() && std::fs::read(path).is_ok_and(|saved| saved == source);
    let succeeded = |output: Output| match output.status.success() {
        true => Ok(output.stdout),
        false => Err(first_error(&output, path, file)),
    };
    // Tokens that are copied to another file must have the true values of `__FILE__`.
    let renamings = options.is_for_import.then(|| input.renamings(&options.flags));
    let flags = options.flags.iter().cloned().chain(renamings.into_iter().flatten()).collect();
    let expand = || run(&input.path, &["-E", "-dD"], &Options { flags, ..options.clone() });
    if is_saved && options.known_to_compile {
        return Ok(Preprocessed { text: succeeded(expand()?)?, _input: input });
    }
    let is_usable = is_saved && !path.to_string_lossy().starts_with(['-', '@']);
    let unmarked = (!is_usable).then(|| stand_in(path, source)).transpose()?;
    let unmarked_path = unmarked.as_ref().map_or(path, |copy| &copy.path);
    let (checked, expanded) = std::thread::scope(|scope| {
        let check = scope.spawn(|| run(unmarked_path, &["-fsyntax-only"], options));
        let expanded = expand();
        (check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), expanded)
    });
    succeeded(checked?)?;
    Ok(Preprocessed { text: succeeded(expanded?)?, _input: input })
}

/// What the preprocessor makes of the file, or of other `text` in its place. Absent if it fails.
pub fn expand(path: &Path, text: Option<&[u8]>, options: &Options) -> Option<Vec<u8>> {
    let input = text.map(|text| stand_in(path, text)).transpose().ok()?;
    let renamings = input.iter().flat_map(|input| input.renamings(&options.flags));
    let flags = options.flags.iter().cloned().chain(renamings).collect();
    let path = input.as_ref().map_or(path, |input| &input.path);
    let output = run(path, &["-E"], &Options { flags, ..options.clone() }).ok()?;
    output.status.success().then_some(output.stdout)
}

/// The folders of `-I` and `-iquote`.
pub fn include_folders(options: &Options) -> Vec<PathBuf> {
    let folder = |(at, flag): (usize, &OsString)| {
        let flag = flag.to_str()?;
        match flag.strip_prefix("-I").or(flag.strip_prefix("-iquote"))? {
            "" => options.flags.get(at + 1).map(PathBuf::from),
            joined => Some(joined.into()),
        }
    };
    options.flags.iter().enumerate().filter_map(folder).collect()
}

fn stand_in(path: &Path, text: &[u8]) -> Result<StandIn, Fault> {
    StandIn::new(path, text).map_err(|error| Fault {
        help: Some("set TMPDIR to a writable directory".into()),
        ..Fault::new(format!("cannot write a temporary file: {error}"))
    })
}

fn run(input: &Path, mode: &[&str], options: &Options) -> Result<Output, Fault> {
    let program = options.compiler.first().cloned().unwrap_or_else(|| "cc".into());
    Command::new(&program)
        .args(options.compiler.iter().skip(1))
        .args(without_outputs(&options.flags))
        .args(mode)
        .args(["-w", "-fdiagnostics-color=never", "-x", "c"])
        .arg(input)
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| LISTING_VARIABLES.iter().all(|it| name != it)))
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Fault {
            help: Some("install gcc or clang, or set CC to the compiler to use".into()),
            ..Fault::new(format!("cannot run the C compiler `{}`: {error}", program.display()))
        })
}

/// The flags without those that write files or change the form of the preprocessor's output.
fn without_outputs(flags: &[OsString]) -> Vec<&OsString> {
    const PREFIXES: [&str; 5] = ["-M", "-Wp,-M", "-o", "-save-temps", "-fdiagnostics-"];
    let mut kept = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        match &*flag.to_string_lossy() {
            "-o" | "-MF" | "-MT" | "-MQ" | "-MJ" => drop(flags.next()),
            "-Xpreprocessor" | "-Xclang" => kept.extend([flag].into_iter().chain(flags.next())),
            "-c" | "-S" | "-E" | "-P" | "-C" | "-CC" | "-dM" => {}
            text if PREFIXES.iter().any(|prefix| text.starts_with(prefix)) => {}
            _ => kept.push(flag),
        }
    }
    kept
}

fn first_error(output: &Output, path: &Path, file: &SourceFile) -> Fault {
    let errors = String::from_utf8_lossy(&output.stderr);
    let Some(line) = errors.lines().find(|line| line.contains("error: ")) else {
        let message = format!("the C compiler failed ({}) {}", output.status, errors.trim());
        return Fault::new(message.trim_end());
    };
    let prefix = format!("{}:", path.display());
    let placed = line.strip_prefix(&prefix).and_then(|rest| {
        let mut numbers = rest.split(':').map_while(|number| number.parse::<usize>().ok());
        let span = token_near(file, numbers.next()?, numbers.next().unwrap_or(1))?;
        Some((span, rest.split_once("error: ")?.1))
    });
    let help = match line.contains("No such file") || line.contains("file not found") {
        true => "name the header's directory with -I",
        false => "polyloom needs C that compiles: pass the -I, -D and -std= flags of your build",
    };
    Fault {
        span: placed.map(|(span, _)| span),
        help: Some(help.into()),
        ..Fault::new(format!("the C compiler rejects the file: {}", placed.map_or(line, |p| p.1)))
    }
}

/// The last token or directive of a line that begins by `column`, or else the line's first.
fn token_near(file: &SourceFile, line: usize, column: usize) -> Option<Span> {
    let start = file.line_start(line)?;
    let whole = Span { start, end: file.line_start(line + 1).unwrap_or(usize::MAX) };
    let tokens = file.tokens_in(whole).iter().map(|token| token.span);
    let spans: Vec<Span> = tokens.chain(file.directives_in(whole).iter().map(|d| d.span)).collect();
    let reached = spans.iter().rfind(|span| span.start < start.saturating_add(column));
    Some(reached.or(spans.first()).copied().unwrap_or(Span { start, end: start }))
}
