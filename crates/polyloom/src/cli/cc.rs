//! `polyloom cc`: stands in for the C compiler.
//!
//! Messages, dependency files and the exit status are always those of the original source. So the
//! command runs as it was given and then again, silently, on the rewritten text, unless a quick
//! check shows that the compiler has nothing to say of either. Where the flags limit the stack, the
//! original is kept if the rewritten text would pass that limit.

use super::compiler::dry_run::DryRun;
use super::compiler::flags::{self, Role};
use super::compiler::substitution::{Substitution, Texts};
use super::compiler::{self, response_files, stack_limits};
use super::error::{self, Attempt, Error, Result, WRITE_TEMPORARY};
use super::input::{self, Input};
use super::process::{self, Execution};
use super::settings::Settings;
use super::{LastResort, included, output};
use crate::files::LISTING_VARIABLES;
use crate::files::scratch::Scratch;
use crate::front::preprocess::included::{Inclusions, may_include_loops, may_include_marks};
use crate::front::{may_have_loops, may_have_marks};
use crate::options::{Goal, Options, Target};
use crate::pipeline::Optimized;
use crate::report::source::printable;
use crate::report::summary::{Detail, summary};
use clap::Parser;
use std::cell::OnceCell;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

/// Counts the polyloom processes above this one, since the compiler may be a script that calls it.
const DEPTH: &str = "POLYLOOM_DEPTH";
const MAX_DEPTH: usize = 4;
const SECOND_RUN_FAILED: &str = "the compiler failed on its second run";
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
}

/// The compiler with its arguments.
struct Call {
    compiler: Vec<OsString>,
    /// As given, with response files.
    arguments: Vec<OsString>,
    /// The arguments in the spelling that `flags` reads.
    words: Vec<OsString>,
    depth: usize,
    dry_run: OnceCell<DryRun>,
}

#[derive(Default)]
struct Rewritten {
    /// Absent if every source stays as it is.
    substitution: Option<Substitution>,
    /// These and the failures are told only once the compiler has accepted the sources.
    summaries: String,
    failures: Vec<Error>,
}

pub fn run(arguments: &[OsString], when_memory_runs_out: LastResort) -> Result<ExitCode> {
    let call = Call::new(arguments)?;
    let not_started = |cause| compiler::not_started(&call.compiler[0], &cause);
    let obstacle = call.obstacle();
    if call.depth == 0 {
        call.tell_skipped(obstacle.as_deref());
    }
    let has_source = flags::classify(&call.words).iter().any(|flag| flag.role == Role::Source);
    if call.depth > 0 || obstacle.is_some() || !has_source {
        return Err(not_started(call.as_given().exec()));
    }
    when_memory_runs_out(error::out_of_memory().plain_warning(), &call.words_as_given());
    let environment = Environment::parse_from(compiler::words_of("POLYLOOM_FLAGS")?);
    let rewritten = call.rewrite_all(&environment);
    if rewritten.substitution.as_ref().is_some_and(|it| call.compiles_without_messages(it)) {
        rewritten.tell();
        return Ok(ExitCode::SUCCESS);
    }
    let status = call.as_given().status().map_err(not_started)?;
    if !status.success() {
        let status = status.code().or(status.signal().map(|signal| 128 + signal));
        return Ok(ExitCode::from(status.unwrap_or(1) as u8));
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

impl Environment {
    fn is_verbose(&self) -> bool {
        self.settings.detail() == Some(Detail::Everything)
    }
}

fn skipped(path: &Path, reason: &str) -> String {
    printable(&format!("{}: skipped: {reason}\n", path.display()))
}

impl Rewritten {
    fn tell(&self) {
        output::tell(&self.summaries);
        self.failures.iter().for_each(Error::warn_instead);
    }
}

impl Call {
    fn new(arguments: &[OsString]) -> Result<Call> {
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
    fn obstacle(&self) -> Option<String> {
        let mut names = self.compiler.iter().filter_map(|it| Path::new(it).file_name()?.to_str());
        if let Some(name) = names.find(|name| name.contains("++")) {
            return Some(format!("`{name}` compiles it as C++"));
        }
        let mut all = flags::classify(&self.words).into_iter();
        let flag = all.find(|flag| matches!(flag.role, Role::Verbatim | Role::Unrepeatable))?;
        let words = flag.words.join(OsStr::new(" "));
        Some(format!("a command with `{}` needs the source as it is written", words.display()))
    }

    /// Under `--verbose`, names the sources that are not even read.
    fn tell_skipped(&self, obstacle: Option<&str>) {
        let words = compiler::words_of("POLYLOOM_FLAGS").unwrap_or_default();
        if !Environment::try_parse_from(words).is_ok_and(|it| it.is_verbose()) {
            return;
        }
        for flag in flags::classify(&self.words) {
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

    fn dry_run(&self) -> &DryRun {
        self.dry_run.get_or_init(|| DryRun::new(&self.compiler, &flags::for_dry_run(&self.words)))
    }

    /// The `-O` flag that is in force.
    fn level(&self) -> Option<&OsStr> {
        flags::level(&self.words).or_else(|| self.dry_run().level())
    }

    fn command(&self) -> Command {
        let mut command = compiler::command(&self.compiler);
        command.env(DEPTH, (self.depth + 1).to_string());
        command
    }

    /// With the user's own environment.
    fn as_given(&self) -> Command {
        let mut command = self.command();
        command.envs(listing_variables()).args(&self.arguments);
        command
    }

    /// The same for a process that can no longer change its environment.
    fn words_as_given(&self) -> Vec<OsString> {
        let depth = ["env".into(), format!("{DEPTH}={}", self.depth + 1).into()];
        [&depth, &self.compiler[..], &self.arguments].concat()
    }

    fn rewrite_all(&self, environment: &Environment) -> Rewritten {
        let (mut all, mut texts) = (Rewritten::default(), Texts::new());
        let sources = flags::classify(&self.words).into_iter().filter(|it| it.role == Role::Source);
        for path in sources.map(|flag| Path::new(flag.name)).filter(|path| path.is_file()) {
            match self.rewrite(path, environment, &mut all.summaries) {
                Ok(code) => texts.extend(code.map(|code| (path.into(), code))),
                Err(failure) => all.failures.push(failure),
            }
        }
        if !texts.is_empty() {
            let words = flags::without_listings(&self.words);
            let compile = |words: &[OsString]| self.captured(&[], words, None);
            match Substitution::new(&words, &texts, self.dry_run(), compile) {
                Ok(substitution) => all.substitution = Some(substitution),
                Err(failure) => all.failures.push(failure),
            }
        }
        all
    }

    fn rewrite(
        &self,
        path: &Path,
        environment: &Environment,
        summaries: &mut String,
    ) -> Result<Option<Vec<u8>>> {
        let (words, settings) = (&self.words[..], &environment.settings);
        let mut tell = |text: String| summaries.extend(environment.is_verbose().then_some(text));
        let source = input::read_source(path)?;
        let chosen = settings.options()?;
        let read = Options { flags: flags::for_reading(words), ..chosen.clone() };
        let (has_loops, mut has_included) =
            (may_have_loops(&source), may_include_loops(path, &source, &read));
        if !has_loops && !has_included {
            tell(skipped(path, "it has no loops"));
            return Ok(None);
        }
        let needs_marks = chosen.goal == Goal::Speed
            && !chosen.has_scratchpad()
            && self.level().is_none_or(flags::forgoes_speed);
        let unmarked = || {
            let level = self.level().map_or("no -O flag".into(), OsStr::to_string_lossy);
            skipped(
                path,
                &format!("it marks no region, and a build with {level} does not ask for speed"),
            )
        };
        has_included &= !needs_marks || (has_included && may_include_marks(path, &source, &read));
        if needs_marks && !may_have_marks(&source) && !has_included {
            tell(unmarked());
            return Ok(None);
        }
        let plan = settings.plan()?.filter(|plan| plan.is_for(path));
        let options = Options {
            compiler: self.compiler.clone(),
            flags: (read.flags.into_iter())
                .chain(self.dry_run().restrictions())
                .chain(self.level().is_none().then(|| "-O0".into()))
                .collect(),
            known_to_compile: true,
            // A plan file names the regions that `opt` finds.
            lacks_openmp: plan.is_none()
                && !flags::mention_openmp(words)
                && !self.dry_run().mentions_openmp(),
            selective: !environment.thorough && plan.is_none(),
            target_from_flags: chosen.target == Target::Native
                && !flags::target_this_machine(words),
            serial: chosen.serial || !flags::enable_openmp(words),
            ..chosen
        };
        let detail = settings.detail().unwrap_or(Detail::Faults);
        let (build_flags, schedule_files) = (words.into(), Default::default());
        let input = Input {
            path: path.into(),
            source,
            options,
            build_flags,
            detail,
            schedule_files,
            plan: None,
        };
        let input = input.with_plan(plan);
        let inclusions =
            has_included.then(|| Inclusions::read(path, &input.source, &input.options));
        let inclusions = inclusions.flatten().filter(Inclusions::has_loops);
        if !has_loops && inclusions.is_none() {
            tell(skipped(path, "it has no loops, and uses none of a file that it includes"));
            return Ok(None);
        }
        let whole = inclusions.and_then(|inclusions| {
            let whole = included::optimize(&input, &inclusions);
            whole.map_err(|reason| tell(included::left_out(&input, &inclusions, &reason))).ok()
        });
        let (Optimized { code, report }, text) = match whole {
            Some(whole) => whole,
            None => {
                let optimized = input.optimize()?;
                let text = summary(&optimized.report, input.file(), detail);
                (optimized, text)
            }
        };
        // This build may skip the marks.
        if needs_marks && !report.regions.iter().any(|region| region.marked) {
            tell(unmarked());
            return Ok(None);
        }
        *summaries += &text;
        Ok(Some(code).filter(|code| *code != input.source))
    }

    /// Tries to save compiling the original: a check of its syntax writes the dependency files, and
    /// the rewritten text makes the product. That will do only if neither prints anything.
    fn compiles_without_messages(&self, Substitution { words, input, .. }: &Substitution) -> bool {
        let is_mute = |run: Result<Execution>| {
            run.is_ok_and(|run| run.succeeded() && run.stdout.is_empty() && run.stderr.is_empty())
        };
        let mode = ["-fsyntax-only", "-Wno-unused-command-line-argument"];
        flags::can_be_checked_apart(&self.words)
            && !(self.limits_stack() && self.dry_run().defers_code())
            && listing_variables().next().is_none()
            && is_mute(compiler::run(self.command().args(mode).args(&self.arguments), None))
            && is_mute(self.captured(&[], words, input.as_deref()))
    }

    fn limits_stack(&self) -> bool {
        self.words.iter().any(|word| flags::limits_stack(word)) || self.dry_run().limits_stack()
    }

    /// Fails if a function passes a limit on the stack by more than it does in the original.
    fn keeps_stack_limits(&self, Substitution { words, input, .. }: &Substitution) -> Result<()> {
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

    /// Makes the product again, with no messages.
    fn silently(&self, words: &[OsString], input: Option<&Path>) -> Result<()> {
        let run = self.captured(&["-w"], words, input)?;
        run.or_fail(SECOND_RUN_FAILED).map(drop)
    }

    fn captured(
        &self,
        mode: &[&str],
        words: &[OsString],
        input: Option<&Path>,
    ) -> Result<Execution> {
        let mut command = self.command();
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
