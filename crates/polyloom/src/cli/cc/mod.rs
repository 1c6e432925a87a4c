//! `polyloom cc`: a compiler that optimizes C sources on the way.
//!
//! Messages, dependency files and the exit status are always those of the original source. So the
//! command runs as it was given and then again, silently, on the rewritten text, unless a quick
//! check shows that the compiler has nothing to say of either. Where the flags limit the stack, the
//! original is kept if the rewritten text would pass that limit.
//!
//! `rewrite` makes the new text of one source, or finds it in the `cache`. `neighbours` are the other
//! sources whose functions it may take in. Under `profile` and `tune`, a session gives further orders.

mod cache;
mod call;
mod dependencies;
mod neighbours;
mod objects;
mod reading;
mod rewrite;

use super::compiler::flags::{self, Role};
use super::compiler::substitution::{Substitution, Texts};
use super::compiler::{self, launchers};
use super::error::{self, Error, Result};
use super::plan_file::{self, PlanFile};
use super::project::session::{Compilation, Session, Stage};
use super::settings::Settings;
use super::{LastResort, output};
use crate::report::source::printable;
use crate::report::summary::Detail;
use call::{Call, SECOND_RUN_FAILED};
use clap::Parser;
use objects::Objects;
use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const OTHER_SOURCES: [&str; 11] = ["h", "i", "s", "S", "C", "cc", "cpp", "cxx", "ii", "m", "mm"];

/// Options for `polyloom cc`, whose own arguments all belong to the compiler.
#[derive(Parser)]
#[command(name = "$POLYLOOM_FLAGS", no_binary_name = true)]
struct Environment {
    #[command(flatten)]
    settings: Settings,
    /// Plan every region, as `opt` does, however small its likely gain
    #[arg(long)]
    thorough: bool,
    /// Take in functions from the other files of this compile_commands.json, or of the one in this directory
    #[arg(short = 'p', long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,
}

/// All that decides what becomes of a command's sources.
struct Context<'a> {
    call: &'a Call,
    environment: &'a Environment,
    session: Option<&'a Session>,
}

#[derive(Default)]
struct Rewritten {
    texts: Texts,
    /// Absent if every source stays as it is.
    substitution: Option<Substitution>,
    /// These and the failures are told only once the compiler has accepted the sources.
    summaries: String,
    failures: Vec<Error>,
    /// The files that the new texts come from, and that the compiler does not know of.
    dependencies: Vec<PathBuf>,
}

pub fn run(arguments: &[OsString], when_memory_runs_out: LastResort) -> Result<ExitCode> {
    let mut call = Call::new(arguments)?;
    let (obstacle, session) = (call.obstacle(), Session::join().filter(|_| call.depth == 0));
    if call.depth == 0 {
        tell_skipped(&call, obstacle.as_deref());
    }
    if let Some(session) = session.as_ref().filter(|_| !call.words.iter().any(|it| it == "-E")) {
        if session.orders.stage != Stage::Final {
            call.keep_lines();
        }
        let skipped = |path| Compilation { skipped: obstacle.clone(), ..compilation(&call, path) };
        call.sources().into_iter().for_each(|path| session.record(&skipped(path)));
    }
    let not_started = |cause| compiler::not_started(&call.compiler[0], &cause);
    if call.depth == 0 && launchers::is_probed_by_ccache(&call.words) {
        let status = call.as_given().status().map_err(not_started)?;
        launchers::add_to_key(&call.words, &cache::digest_of_settings());
        return Ok(exit_code(status));
    } else if call.depth > 0 || obstacle.is_some() || call.sources().is_empty() {
        return Err(not_started(call.as_given().exec()));
    }
    when_memory_runs_out(error::out_of_memory().plain_warning(), &call.words_as_given());
    let environment = Environment::parse_from(compiler::words_of("POLYLOOM_FLAGS")?);
    let context = Context { call: &call, environment: &environment, session: session.as_ref() };
    let mut rewritten = context.rewrite_all();
    let objects = session.as_ref().and_then(|it| Objects::new(it, &call, &rewritten.texts));
    if objects.as_ref().is_some_and(Objects::restore) {
        return Ok(ExitCode::SUCCESS);
    }
    rewritten.substitute(&call);
    let code = compile(&call, &rewritten, session.as_ref())?;
    if code == ExitCode::SUCCESS {
        dependencies::add(&call, &rewritten.dependencies)?;
        objects.iter().for_each(Objects::save);
    }
    Ok(code)
}

fn compile(call: &Call, rewritten: &Rewritten, session: Option<&Session>) -> Result<ExitCode> {
    // Nobody reads the messages of a trial.
    let is_trial = session.is_some_and(|it| it.orders.stage != Stage::Final)
        && flags::without_listings(&call.words) == call.words;
    let is_done = |it: &Substitution| match is_trial {
        true => call.silently(&it.words, it.input.as_deref()).is_ok(),
        false => call.compiles_without_messages(it),
    };
    if rewritten.substitution.as_ref().is_some_and(is_done) {
        rewritten.tell();
        return Ok(ExitCode::SUCCESS);
    }
    let status = call.as_given().status();
    let status = status.map_err(|cause| compiler::not_started(&call.compiler[0], &cause))?;
    if !status.success() {
        return Ok(exit_code(status));
    }
    rewritten.tell();
    if let Some(substitution @ Substitution { words, input, .. }) = &rewritten.substitution
        && let Err(failure) = call
            .keeps_stack_limits(substitution)
            .and_then(|()| call.silently(words, input.as_deref()))
    {
        failure.warn_instead();
        // The product is gone, or is that of a probe. A `-w` would show in one for -flto.
        let run = call.captured(&[], &flags::without_listings(&call.words), None)?;
        run.or_fail(SECOND_RUN_FAILED)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn exit_code(status: std::process::ExitStatus) -> ExitCode {
    let status = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(status.unwrap_or(1) as u8)
}

fn compilation(call: &Call, path: &Path) -> Compilation {
    Compilation {
        directory: std::env::current_dir().unwrap_or_default(),
        path: path.into(),
        compiler: call.reader().into(),
        flags: flags::for_reading(&call.words),
        ..Compilation::default()
    }
}

impl Environment {
    fn is_verbose(&self) -> bool {
        self.settings.detail() == Some(Detail::Everything)
    }
}

fn skipped(path: &Path, reason: &str) -> String {
    printable(&format!("{}: skipped: {reason}\n", path.display()))
}

/// Under `--verbose`, names the sources that are not even read.
fn tell_skipped(call: &Call, obstacle: Option<&str>) {
    let words = compiler::words_of("POLYLOOM_FLAGS").unwrap_or_default();
    if !Environment::try_parse_from(words).is_ok_and(|it| it.is_verbose()) {
        return;
    }
    for flag in flags::classify(&call.words) {
        let path = Path::new(flag.name);
        let is_code = flag.language != "none"
            || path.extension().is_some_and(|it| OTHER_SOURCES.iter().any(|own| it == *own));
        let is_stream = flag.words.len() == 1 && (flag.name == "-" || path.has_root());
        let reason = match flag.role {
            Role::Source => obstacle.or((!path.is_file()).then_some("it is no regular file")),
            Role::Verbatim if is_stream => Some("it is a stream, which can be read only once"),
            Role::OtherInput if is_code => Some("it is not compiled as a C source"),
            _ => None,
        };
        output::tell(&reason.map(|reason| skipped(path, reason)).unwrap_or_default());
    }
}

impl Rewritten {
    fn substitute(&mut self, call: &Call) {
        if self.texts.is_empty() {
            return;
        }
        let words = flags::without_listings(&call.words);
        let preprocess = |words: &[OsString]| call.preprocessed(words);
        let is_launched = launchers::are_among(&call.compiler);
        match Substitution::new(&words, &self.texts, call.dry_run(), is_launched, preprocess) {
            Ok(substitution) => self.substitution = Some(substitution),
            Err(failure) => self.failures.push(failure),
        }
    }

    fn tell(&self) {
        output::tell(&self.summaries);
        self.failures.iter().for_each(Error::warn_instead);
    }
}

impl Context<'_> {
    fn rewrite_all(&self) -> Rewritten {
        let mut all = Rewritten::default();
        let is_original = self.session.is_some_and(|it| it.orders.stage == Stage::Original);
        for path in self.call.sources().into_iter().filter(|path| path.is_file() && !is_original) {
            let mut record = compilation(self.call, path);
            match rewrite::source(self, path) {
                Ok(outcome) => {
                    let reason = outcome.skipped.as_ref().filter(|_| self.environment.is_verbose());
                    all.summaries += &(outcome.messages
                        + &reason.map(|it| skipped(path, it)).unwrap_or_default());
                    all.texts.extend(outcome.code.map(|code| (path.into(), code)));
                    all.dependencies.extend(outcome.dependencies);
                    (record.skipped, record.regions, record.imports) =
                        (outcome.skipped, outcome.regions, outcome.imports);
                }
                Err(failure) => {
                    record.skipped = failure.plain_warning().lines().next().map(Into::into);
                    all.failures.push(failure);
                }
            }
            self.session.iter().for_each(|session| session.record(&record));
        }
        all
    }

    /// A session's plan goes before the user's.
    fn plan(&self, source: &Path) -> Result<Option<PlanFile>> {
        let ordered = self.session.and_then(|it| it.orders.plan.as_ref());
        let path = ordered.or(self.environment.settings.plan.as_ref());
        let plan = path.map(|path| PlanFile::read(&plan_file::locate(path, source))).transpose()?;
        Ok(plan.filter(|plan| plan.is_for(source)))
    }
}
