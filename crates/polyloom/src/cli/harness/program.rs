//! Building and running versions of the user's program.

use super::measure::measured;
use super::runner::Runner;
use crate::cli::compiler::{self, flags};
use crate::cli::error::{Attempt, Result, WRITE_TEMPORARY};
use crate::cli::input::Input;
use crate::cli::process::Execution;
use crate::files::scratch::Scratch;
use crate::files::stand_in::StandIn;
use crate::front::platform::Platform;
use crate::report::source::printable;
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

/// The user's flags come later, and so override these.
const FLAGS: [&str; 2] = ["-O3", "-ffp-contract=off"];
const PROBE: &str = "int main(void) { return 0; }\n";

/// Builds every version with the same flags.
pub struct Builder {
    compiler: Vec<OsString>,
    original: PathBuf,
    /// Those that go before the source.
    leading: Vec<OsString>,
    /// The user's flags, sources and libraries.
    trailing: Vec<OsString>,
    /// The arguments that link what the runner needs.
    start_up: Vec<OsString>,
    /// Text that follows the code of every version.
    suffix: String,
    /// The time after which a build is given up.
    pub limit: Option<Duration>,
    pub platform: Platform,
    runner: Option<Rc<Runner>>,
    scratch: Scratch,
}

/// The arguments of one run, and how to name it.
#[derive(Clone, Default)]
pub struct Invocation {
    pub text: String,
    pub words: Vec<OsString>,
    /// Whether a driver makes it up, and has a larger one for the same function.
    pub is_preliminary: bool,
}

impl Invocation {
    pub fn parse(text: &str) -> std::result::Result<Invocation, &'static str> {
        let words = compiler::split(text.as_bytes()).ok_or("a quote is not closed")?;
        Ok(Invocation { text: text.into(), words, is_preliminary: false })
    }

    /// The end of a message that names the run, if it has arguments.
    pub fn context(&self) -> String {
        if self.words.is_empty() {
            String::new()
        } else {
            format!(" with `{}`", printable(&self.text))
        }
    }
}

pub struct Program {
    pub(super) executable: PathBuf,
    runner: Option<Rc<Runner>>,
    _scratch: Scratch,
}

impl Builder {
    pub fn new(input: &Input, platform: Platform, runner: Option<Runner>) -> Result<Builder> {
        let mut builder = Builder {
            compiler: input.options.compiler.clone(),
            original: input.path.clone(),
            leading: FLAGS.map(OsString::from).into(),
            trailing: input.build_flags.clone(),
            start_up: Vec::new(),
            suffix: String::new(),
            limit: None,
            platform,
            runner: runner.map(Rc::new),
            scratch: Scratch::new().or_cannot(WRITE_TEMPORARY)?,
        };
        let given = [&builder.compiler[1..], &builder.trailing].concat();
        if let Some(code) = builder.runner.as_ref().and_then(|it| it.start_up(platform, &given)) {
            builder.start_up = vec!["-nostartfiles".into(), builder.object_of(code)?.into()];
        }
        Ok(builder)
    }

    /// Compiles code of polyloom's own, which the user's warnings and standard are not meant for.
    fn object_of(&self, code: &str) -> Result<PathBuf> {
        let source = self.scratch.write("start.c", code).or_cannot(WRITE_TEMPORARY)?;
        let object = source.with_extension("o");
        let mut command = compiler::command(&self.compiler);
        command.args(flags::for_reading(&self.flags())).args([
            "-w",
            "-std=gnu11",
            "-fno-lto",
            "-c",
        ]);
        let run = compiler::run(command.arg(&source).arg("-o").arg(&object), None)?;
        run.or_fail("the start-up code for the runner does not build").map(|_| object)
    }

    /// Adds the flags that get the most from this machine, as far as the compiler takes them.
    pub fn suit_host(&mut self) -> Result<()> {
        let probe = self.scratch.write("probe.c", PROBE).or_cannot(WRITE_TEMPORARY)?;
        let given = [&self.compiler[1..], &self.trailing].concat();
        let processor = flags::processor(&given).is_none().then_some("-march=native");
        for flag in processor.into_iter().chain(["-fopenmp"]) {
            let mut command = compiler::command(&self.compiler);
            command.arg(flag).arg(&probe).arg("-o").arg(probe.with_extension(""));
            self.leading
                .extend(compiler::run(&mut command, None)?.succeeded().then(|| flag.into()));
        }
        Ok(())
    }

    pub fn flags(&self) -> Vec<OsString> {
        [&self.leading[..], &self.trailing].concat()
    }

    pub fn has_runner(&self) -> bool {
        self.runner.is_some()
    }

    pub fn has_threads(&self) -> bool {
        flags::enable_openmp(&self.flags())
    }

    /// Puts a `suffix` after the user's code, and links it with a `runtime` that has the `main`.
    pub fn add_driver(&mut self, suffix: &str, runtime: &str) -> Result<()> {
        let path = self.scratch.write("driver.c", runtime).or_cannot(WRITE_TEMPORARY)?;
        self.trailing.extend(["-Dmain=polyloom_driver_replaced".into(), "-w".into(), path.into()]);
        self.suffix = suffix.into();
        Ok(())
    }

    /// Builds `code` in the place of the user's file. `version` names it in an error.
    pub fn build(&self, version: &str, code: &[u8]) -> Result<Program> {
        let code = [code, self.suffix.as_bytes()].concat();
        let stand_in = StandIn::new(&self.original, &code).or_cannot(WRITE_TEMPORARY)?;
        let scratch = Scratch::new().or_cannot(WRITE_TEMPORARY)?;
        let executable = scratch.path().join("program");
        let mut command = compiler::command(&self.compiler);
        command.args(&self.leading).args(stand_in.renamings(&self.leading)).arg(&stand_in.path);
        command.args(&self.trailing).args(&self.start_up).args(["-lm", "-o"]).arg(&executable);
        let mut failure = format!("the {version} program does not build");
        if self.platform.is_bare_metal && self.start_up.is_empty() {
            failure +=
                "; it gets start-up code only for a runner whose name starts with `qemu-arm`";
        }
        compiler::run(&mut command, self.limit)?.or_fail(&failure)?;
        Ok(Program { executable, runner: self.runner.clone(), _scratch: scratch })
    }
}

impl Program {
    /// Runs in the current directory with no input, and is killed after `limit`.
    pub fn run(&self, arguments: &[OsString], limit: Option<Duration>) -> Result<Execution> {
        match &self.runner {
            Some(runner) => runner.run(&self.executable, arguments, limit),
            None => measured(&self.executable, arguments, &[], limit),
        }
    }
}
