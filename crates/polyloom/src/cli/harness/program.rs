//! Building and running versions of the user's program.

use super::measure::measured;
use crate::cli::compiler::{self, flags};
use crate::cli::error::{Attempt, Result, WRITE_TEMPORARY};
use crate::cli::input::Input;
use crate::cli::process::Execution;
use crate::files::scratch::Scratch;
use crate::files::stand_in::StandIn;
use crate::report::source::printable;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// The user's flags come later, and so override these.
const FLAGS: [&str; 2] = ["-O3", "-ffp-contract=off"];
const FLAGS_IF_ACCEPTED: [&str; 2] = ["-march=native", "-fopenmp"];
const PROBE: &str = "int main(void) { return 0; }\n";

/// Builds every version with the same flags.
pub struct Builder {
    compiler: Vec<OsString>,
    original: PathBuf,
    /// Those that go before the source.
    leading: Vec<OsString>,
    /// The user's flags, sources and libraries.
    trailing: Vec<OsString>,
    /// Text that follows the code of every version.
    suffix: String,
    /// The time after which a build is given up.
    pub limit: Option<Duration>,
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
    _scratch: Scratch,
}

impl Builder {
    /// Also adds the flags of the build to the input's options, since macros can depend on them.
    pub fn new(input: &mut Input) -> Result<Builder> {
        let mut builder = Builder {
            compiler: input.options.compiler.clone(),
            original: input.path.clone(),
            leading: FLAGS.map(OsString::from).into(),
            trailing: input.build_flags.clone(),
            suffix: String::new(),
            limit: None,
            scratch: Scratch::new().or_cannot(WRITE_TEMPORARY)?,
        };
        let probe = builder.scratch.write("probe.c", PROBE).or_cannot(WRITE_TEMPORARY)?;
        for flag in FLAGS_IF_ACCEPTED {
            let mut command = compiler::command(&builder.compiler);
            command.arg(flag).arg(&probe).arg("-o").arg(probe.with_extension(""));
            builder
                .leading
                .extend(compiler::run(&mut command, None)?.succeeded().then(|| flag.into()));
        }
        input.options.flags = flags::for_reading(&builder.flags());
        Ok(builder)
    }

    fn flags(&self) -> Vec<OsString> {
        [&self.leading[..], &self.trailing].concat()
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
        command.args(&self.trailing).args(["-lm", "-o"]).arg(&executable);
        let failure = format!("the {version} program does not build");
        compiler::run(&mut command, self.limit)?.or_fail(&failure)?;
        Ok(Program { executable, _scratch: scratch })
    }
}

impl Program {
    /// Runs in the current directory with no input, and is killed after `limit`.
    pub fn run(&self, arguments: &[OsString], limit: Option<Duration>) -> Result<Execution> {
        measured(&self.executable, arguments, &[], limit)
    }
}
