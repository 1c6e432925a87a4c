//! One command of a build: the compiler, its arguments, and the ways in which polyloom runs it.

use crate::cli::compiler::dry_run::DryRun;
use crate::cli::compiler::flags::{self, Role};
use crate::cli::compiler::substitution::Substitution;
use crate::cli::compiler::{self, launchers, response_files, stack_limits};
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use crate::cli::process::{self, Execution};
use crate::files::LISTING_VARIABLES;
use crate::files::scratch::Scratch;
use std::cell::OnceCell;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

/// Counts the polyloom processes above this one, since the compiler may be a script that calls it.
const DEPTH: &str = "POLYLOOM_DEPTH";
const MAX_DEPTH: usize = 4;
pub const SECOND_RUN_FAILED: &str = "the compiler failed on its second run";

/// The compiler with its arguments.
pub struct Call {
    pub compiler: Vec<OsString>,
    /// As given, with response files.
    arguments: Vec<OsString>,
    /// The arguments in the spelling that `flags` reads.
    pub words: Vec<OsString>,
    pub depth: usize,
    dry_run: OnceCell<DryRun>,
}

impl Call {
    pub fn new(arguments: &[OsString]) -> Result<Call> {
        let depth = env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
        if depth >= MAX_DEPTH {
            let help = "set $POLYLOOM_CC to the real compiler";
            return Err(Error::with_help("the C compiler calls polyloom again", help));
        }
        let (named, arguments) =
            arguments.split_at(arguments.iter().take_while(|it| is_program(it)).count());
        let compiler = match named {
            [_, ..] => named.into(),
            [] if depth > 0 && env::var_os("POLYLOOM_CC").is_none() => vec!["cc".into()],
            [] => compiler::from_environment()?,
        };
        let (compiler, own) = compiler::part(compiler);
        let arguments = [&own, arguments].concat();
        let words = match arguments.iter().any(response_files::is_pipe) {
            true => arguments.clone(),
            false => compiler::normalize(&compiler, &arguments),
        };
        Ok(Call { compiler, arguments, words, depth, dry_run: OnceCell::new() })
    }

    /// Why no source of this command can be optimized.
    pub fn obstacle(&self) -> Option<String> {
        let mut names = self.compiler.iter().filter_map(|it| Path::new(it).file_name()?.to_str());
        if let Some(name) = names.find(|name| name.contains("++")) {
            return Some(format!("`{name}` compiles it as C++"));
        }
        let mut all = flags::classify(&self.words).into_iter();
        let flag = all.find(|flag| matches!(flag.role, Role::Verbatim | Role::Unrepeatable))?;
        let words = flag.words.join(OsStr::new(" "));
        Some(format!("a command with `{}` needs the source as it is written", words.display()))
    }

    pub fn sources(&self) -> Vec<&Path> {
        let sources = flags::classify(&self.words).into_iter().filter(|it| it.role == Role::Source);
        sources.map(|flag| Path::new(flag.name)).collect()
    }

    /// Has the compiler keep the line of each instruction, and the linker keep what it says.
    pub fn keep_lines(&mut self) {
        let strips = |it: &OsString| {
            ["-s", "-gsplit-dwarf", "-Wl,-s", "-Wl,--strip-all"].iter().any(|own| it == own)
        };
        let has_sources = !self.sources().is_empty();
        for words in [&mut self.arguments, &mut self.words] {
            words.retain(|it| !strips(it));
            words.extend(has_sources.then(|| "-g1".into()));
        }
    }

    /// The compiler for the runs that make no object, which no cache or cluster can help with.
    pub fn reader(&self) -> &[OsString] {
        launchers::without(&self.compiler)
    }

    pub fn dry_run(&self) -> &DryRun {
        self.dry_run.get_or_init(|| DryRun::new(self.reader(), &flags::for_dry_run(&self.words)))
    }

    /// The `-O` flag that is in force.
    pub fn level(&self) -> Option<&OsStr> {
        flags::level(&self.words).or_else(|| self.dry_run().level())
    }

    fn command(&self, compiler: &[OsString]) -> Command {
        let mut command = compiler::command(compiler);
        command.env(DEPTH, (self.depth + 1).to_string());
        command
    }

    /// With the user's own environment.
    pub fn as_given(&self) -> Command {
        let mut command = self.command(&self.compiler);
        command.envs(listing_variables()).args(&self.arguments);
        command
    }

    /// The same for a process that can no longer change its environment.
    pub fn words_as_given(&self) -> Vec<OsString> {
        let depth = ["env".into(), format!("{DEPTH}={}", self.depth + 1).into()];
        [&depth, &self.compiler[..], &self.arguments].concat()
    }

    /// Tries to save compiling the original: a check of its syntax writes the dependency files, and
    /// the rewritten text makes the product. That will do only if neither prints anything.
    pub fn compiles_without_messages(
        &self,
        Substitution { words, input, .. }: &Substitution,
    ) -> bool {
        let is_mute = |run: Result<Execution>| {
            run.is_ok_and(|run| run.succeeded() && run.stdout.is_empty() && run.stderr.is_empty())
        };
        let mode = ["-fsyntax-only", "-Wno-unused-command-line-argument"];
        flags::can_be_checked_apart(&self.words)
            && !(self.limits_stack() && self.dry_run().defers_code())
            && listing_variables().next().is_none()
            && is_mute(compiler::run(
                self.command(self.reader()).args(mode).args(&self.arguments),
                None,
            ))
            && is_mute(self.captured(&[], words, input.as_deref()))
    }

    fn limits_stack(&self) -> bool {
        self.words.iter().any(|word| flags::limits_stack(word)) || self.dry_run().limits_stack()
    }

    /// Fails if a function passes a limit on the stack by more than it does in the original.
    pub fn keeps_stack_limits(
        &self,
        Substitution { words, input, .. }: &Substitution,
    ) -> Result<()> {
        let excesses = |words: &[OsString], input: Option<&Path>| {
            let run = self.captured(&[], &stack_limits::probing(words), input)?;
            let run = run.or_fail(SECOND_RUN_FAILED)?;
            Result::Ok(stack_limits::excesses(&String::from_utf8_lossy(&run.stderr)))
        };
        let new = if self.limits_stack() { excesses(words, input.as_deref())? } else { Vec::new() };
        if new.is_empty() {
            return Ok(());
        }
        let old = excesses(&flags::without_listings(&self.words), None)?;
        new.iter().find(|it| !it.is_among(&old)).map_or(Ok(()), |excess| Err(excess.into()))
    }

    pub fn preprocessed(&self, words: &[OsString]) -> Result<Execution> {
        self.run(self.reader(), &[], words, None)
    }

    /// Makes the product again, with no messages.
    pub fn silently(&self, words: &[OsString], input: Option<&Path>) -> Result<()> {
        let run = self.captured(&["-w"], words, input)?;
        run.or_fail(SECOND_RUN_FAILED).map(drop)
    }

    pub fn captured(
        &self,
        mode: &[&str],
        words: &[OsString],
        input: Option<&Path>,
    ) -> Result<Execution> {
        self.run(&self.compiler, mode, words, input)
    }

    fn run(
        &self,
        compiler: &[OsString],
        mode: &[&str],
        words: &[OsString],
        input: Option<&Path>,
    ) -> Result<Execution> {
        let mut command = self.command(compiler);
        command.args(mode);
        // Warnings of the stack are read back, so they must be in English.
        command.envs(self.limits_stack().then_some(("LC_ALL", "C")));
        // A response file may be there because the words do not fit on a command line.
        let has_file = self.arguments.iter().any(|word| word.as_bytes().starts_with(b"@"));
        let scratch = has_file.then(Scratch::new).transpose().or_cannot(WRITE_TEMPORARY)?;
        if let Some(scratch) = &scratch {
            let contents = response_files::contents(words);
            let file = scratch.write("arguments", contents).or_cannot(WRITE_TEMPORARY)?;
            command.arg(OsString::from_iter(["@".as_ref(), file.as_os_str()]));
        } else {
            command.args(words);
        }
        let input = input.map_or(Ok(Stdio::null()), |path| File::open(path).map(Stdio::from));
        let run = input.and_then(|input| process::run_reading(&mut command, input, None));
        run.or_cannot("run the compiler")
    }
}

fn listing_variables() -> impl Iterator<Item = (&'static str, OsString)> {
    LISTING_VARIABLES.into_iter().filter_map(|name| Some((name, env::var_os(name)?)))
}

/// Whether a leading argument is the compiler, as under CMake, or a launcher such as ccache.
fn is_program(word: &OsStr) -> bool {
    compiler::may_be_program(word) && compiler::is_executable(word)
}
