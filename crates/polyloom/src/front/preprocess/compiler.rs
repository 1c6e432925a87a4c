//! Running the user's compiler on a file.

use super::lex::BYTE_ORDER_MARK;
use super::source::SourceFile;
use crate::diag::{Fault, Span};
use crate::options::Options;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

/// The preprocessor's output for `file` with its markers, macro definitions included. The
/// compiler checks the unmarked text at the same time, and its first error is the fault.
pub fn preprocess(
    path: &Path,
    source: &[u8],
    file: &SourceFile,
    options: &Options,
) -> Result<Vec<u8>, Fault> {
    let marked = file.marked(source);
    let plain = source.strip_prefix(BYTE_ORDER_MARK).unwrap_or(source);
    let (checked, expanded) = std::thread::scope(|scope| {
        let check = scope.spawn(|| run(path, plain, &["-fsyntax-only"], options));
        let expanded = run(path, &marked, &["-E", "-dD"], options);
        (check.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), expanded)
    });
    let succeeded = |output: Output| match output.status.success() {
        true => Ok(output.stdout),
        false => Err(first_error(&output, path, file)),
    };
    succeeded(checked?)?;
    succeeded(expanded?)
}

fn run(path: &Path, text: &[u8], mode: &[&str], options: &Options) -> Result<Output, Fault> {
    let unwritable = |error: io::Error| Fault {
        message: format!("cannot write a temporary file: {error}"),
        span: None,
        help: Some("set TMPDIR to a writable directory".into()),
    };
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    // Deep enough that `#include "../../x.h"` finds no stray file beside the scratch directory.
    let folder = scratch.path().join("copy/of/the/input");
    let copy = folder.join("polyloom-input.c");
    let named = [format!("#line 1 \"{}\"\n", quoted(path)).as_bytes(), text].concat();
    std::fs::create_dir_all(&folder)
        .and_then(|()| std::fs::write(&copy, named))
        .map_err(unwritable)?;

    let program = options.compiler.first().cloned().unwrap_or_else(|| "cc".into());
    let home = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    Command::new(&program)
        .args(options.compiler.iter().skip(1))
        .arg("-iquote")
        .arg(home.unwrap_or(Path::new(".")))
        .args(without_outputs(&options.flags))
        .args(mode)
        .args(["-w", "-fdiagnostics-color=never", "-x", "c"])
        .arg(&copy)
        .env("LC_ALL", "C")
        .env_remove("DEPENDENCIES_OUTPUT")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| Fault {
            message: format!("cannot run the C compiler `{}`: {error}", program.display()),
            span: None,
            help: Some("install gcc or clang, or set CC to the compiler to use".into()),
        })
}

/// The path as the inside of a C string.
fn quoted(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(escape).collect()
}

/// The flags without those that write files or change the form of the preprocessor's output.
fn without_outputs(flags: &[OsString]) -> Vec<&OsString> {
    const PREFIXES: [&str; 5] = ["-M", "-Wp,-M", "-o", "-save-temps", "-fdiagnostics-"];
    let mut kept = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        match &*flag.to_string_lossy() {
            "-o" | "-MF" | "-MT" | "-MQ" | "-MJ" => drop(flags.next()),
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
        return Fault { message: message.trim_end().into(), span: None, help: None };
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
        message: format!("the C compiler rejects the file: {}", placed.map_or(line, |p| p.1)),
        span: placed.map(|(span, _)| span),
        help: Some(help.into()),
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
