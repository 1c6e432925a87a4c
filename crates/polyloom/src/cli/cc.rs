//! `polyloom cc`: stands in for the C compiler.
//!
//! The command first runs as it was given, so its messages, dependency files and exit status are the
//! compiler's own. Only if that succeeds and a source is rewritten does it run again, silently, to
//! replace the product.

use super::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use super::flags::{self, Role};
use super::input::{self, Input};
use super::settings::Settings;
use super::{compiler, process};
use crate::files::scratch::Scratch;
use crate::files::stand_in::StandIn;
use crate::options::Options;
use crate::report::summary::Detail;
use clap::Parser;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode};

/// Counts the polyloom processes above this one, since the compiler may be a script that calls it.
const DEPTH: &str = "POLYLOOM_DEPTH";
const MAX_DEPTH: usize = 4;
const INPUT_EXTENSIONS: [&str; 8] = ["c", "i", "s", "S", "o", "a", "so", "dylib"];

/// Options for `polyloom cc`, whose own arguments all belong to the compiler.
#[derive(Parser)]
#[command(name = "$POLYLOOM_FLAGS", no_binary_name = true)]
struct Environment {
    #[command(flatten)]
    settings: Settings,
}

/// The compiler with its arguments.
struct Call {
    compiler: Vec<OsString>,
    /// As given, with response files.
    arguments: Vec<OsString>,
    depth: usize,
}

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let call = Call::new(arguments)?;
    let words = flags::expand_response_files(&call.arguments, Path::new(""));
    let has = |role| flags::classify(&words).iter().any(|flag| flag.role == role);
    let mut names = call.compiler.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
    let compiles_cpp = names.any(|name| name.contains("++"));
    if call.depth > 0 || compiles_cpp || !has(Role::Source) || has(Role::NoObject) {
        return Err(compiler::not_started(&call.compiler, &call.as_given().exec()));
    }
    let settings = Environment::parse_from(compiler::words_of("POLYLOOM_FLAGS")?).settings;
    let status = call.as_given().status().map_err(|e| compiler::not_started(&call.compiler, &e))?;
    if !status.success() {
        let status = status.code().or(status.signal().map(|signal| 128 + signal));
        return Ok(ExitCode::from(status.unwrap_or(1) as u8));
    }
    let (rewritten, stand_ins) = call.with_stand_ins(&words, &settings);
    if !stand_ins.is_empty()
        && let Err(failure) = call.silently(&rewritten)
    {
        failure.warn_instead();
        // A compiler that fails removes the product.
        call.silently(&words)?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Call {
    fn new(arguments: &[OsString]) -> Result<Call> {
        let depth = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
        if depth >= MAX_DEPTH {
            let help = "set $POLYLOOM_CC to the real compiler";
            return Err(Error::with_help("the C compiler calls polyloom again", help));
        }
        let (compiler, arguments) = match arguments {
            [first, rest @ ..] if is_program(first) => (vec![first.clone()], rest),
            _ if depth > 0 && env::var_os("POLYLOOM_CC").is_none() => {
                (vec!["cc".into()], arguments)
            }
            _ => (compiler::from_environment()?, arguments),
        };
        Ok(Call { compiler, arguments: arguments.into(), depth })
    }

    fn command(&self) -> Command {
        let mut command = compiler::command(&self.compiler);
        command.env(DEPTH, (self.depth + 1).to_string());
        command
    }

    fn as_given(&self) -> Command {
        let mut command = self.command();
        command.args(&self.arguments);
        command
    }

    /// The words with each source that was rewritten replaced, and the files that replace them.
    fn with_stand_ins(
        &self,
        words: &[OsString],
        settings: &Settings,
    ) -> (Vec<OsString>, Vec<StandIn>) {
        let (mut rewritten, mut stand_ins) = (Vec::new(), Vec::new());
        for flag in flags::classify(words) {
            let source = (flag.role == Role::Source).then(|| Path::new(&flag.words[0]));
            match source
                .filter(|path| path.is_file())
                .map(|path| self.rewrite(path, words, settings))
            {
                Some(Ok(Some(stand_in))) => {
                    rewritten.extend([stand_in.renaming.clone(), stand_in.path.clone().into()]);
                    stand_ins.push(stand_in);
                    continue;
                }
                Some(Err(failure)) => failure.warn_instead(),
                _ => {}
            }
            rewritten.extend_from_slice(flag.words);
        }
        (rewritten, stand_ins)
    }

    fn rewrite(
        &self,
        path: &Path,
        words: &[OsString],
        settings: &Settings,
    ) -> Result<Option<StandIn>> {
        let chosen = settings.options();
        let options = Options {
            compiler: self.compiler.clone(),
            flags: flags::for_reading(words),
            known_to_compile: true,
            serial: chosen.serial || !flags::enable_openmp(words),
            ..chosen
        };
        let (source, detail) =
            (input::read_source(path)?, settings.detail().unwrap_or(Detail::Faults));
        if !may_have_loops(&source) {
            return Ok(None);
        }
        let (build_flags, steering) = (words.into(), Default::default());
        let input =
            Input { path: path.into(), source, options, build_flags, detail, steering, plan: None };
        let input = input.with_plan(settings.plan()?.filter(|plan| plan.is_for(path)));
        let optimized = input.optimize()?;
        input.summarize(&optimized.report);
        (optimized.code != input.source)
            .then(|| StandIn::new(path, &optimized.code))
            .transpose()
            .or_cannot(WRITE_TEMPORARY)
    }

    /// Makes the product again, with no messages and no dependency files.
    fn silently(&self, words: &[OsString]) -> Result<()> {
        let flags =
            flags::classify(words).into_iter().filter(|flag| flag.role != Role::Dependencies);
        let words: Vec<_> = flags.flat_map(|flag| flag.words).cloned().collect();
        let mut command = self.command();
        command.env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES").arg("-w");
        // A response file may be there because the words do not fit on a command line.
        let scratch = Scratch::new().or_cannot(WRITE_TEMPORARY)?;
        if self.arguments.iter().any(|word| word.as_bytes().starts_with(b"@")) {
            let file = scratch.path().join("arguments");
            std::fs::write(&file, flags::response_file(&words)).or_cannot(WRITE_TEMPORARY)?;
            command.arg(OsString::from_iter(["@".as_ref(), file.as_os_str()]));
        } else {
            command.args(words);
        }
        let run = process::run(&mut command, None).or_cannot("run the compiler")?;
        if run.succeeded() {
            return Ok(());
        }
        let messages = String::from_utf8_lossy(&run.stderr);
        Err(Error::with_note("the compiler failed on its second run", messages.trim_end()))
    }
}

/// Whether the text has a loop's keyword or a region's pragma, or a word that a macro for loops
/// would have in its name. Other files are not worth preprocessing.
fn may_have_loops(source: &[u8]) -> bool {
    let text = String::from_utf8_lossy(source).to_ascii_lowercase();
    ["for", "while", "scop", "loop", "each"].iter().any(|word| text.contains(word))
}

/// Whether the first argument is the compiler, as it is when polyloom is CMake's launcher.
fn is_program(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    let is_input = name.split('.').skip(1).any(|part| INPUT_EXTENSIONS.contains(&part));
    let is_executable = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    match word.as_bytes() {
        [b'-' | b'@', ..] => false,
        _ if is_input => false,
        bytes if bytes.contains(&b'/') => is_executable(word.as_ref()),
        _ => env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|directory| is_executable(&directory.join(word))),
    }
}
