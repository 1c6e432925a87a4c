//! A command that runs programs which were built for another machine, such as an emulator.

use crate::cli::compiler;
use crate::cli::error::{Attempt, Error, Result, WRITE_TEMPORARY};
use crate::cli::process::{self, Execution};
use crate::files::scratch::Scratch;
use crate::front::platform::Platform;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// With one of these in its flags, a build brings its own start-up code and system calls.
const OWN_START: [&str; 3] = ["rdimon", "-nostartfiles", "-nostdlib"];

/// The words of a command.
#[derive(Clone)]
pub struct Words(Vec<OsString>);

impl Words {
    pub fn parse(text: &str) -> std::result::Result<Words, &'static str> {
        let words = compiler::split(text.as_bytes()).ok_or("a quote is not closed")?;
        if words.is_empty() { Err("it names no program") } else { Ok(Words(words)) }
    }
}

pub struct Runner {
    words: Vec<OsString>,
    /// Every version is run from here, so that those that print their own name print the same.
    stage: Scratch,
}

impl Runner {
    pub fn new(Words(words): &Words) -> Result<Runner> {
        if !compiler::is_executable(&words[0]) {
            let title = format!("cannot find the runner `{}`", words[0].display());
            return Err(Error::with_help(&title, "install it, or give --runner its path"));
        }
        Ok(Runner { words: words.clone(), stage: Scratch::new().or_cannot(WRITE_TEMPORARY)? })
    }

    /// The source of the start-up code that a build with these `flags` lacks for this runner.
    pub fn start_up(&self, platform: Platform, flags: &[OsString]) -> Option<&'static str> {
        let mut names = self.words.iter().filter_map(|it| Path::new(it).file_name()?.to_str());
        let has_own = |flag: &OsString| {
            let flag = flag.to_string_lossy();
            !flag.starts_with("-I") && OWN_START.iter().any(|it| flag.contains(it))
        };
        let is_needed = platform.is_bare_metal && platform.is_arm && !flags.iter().any(has_own);
        (is_needed && names.any(|it| it.starts_with("qemu-arm")))
            .then_some(include_str!("qemu_arm.c"))
    }

    pub fn run(
        &self,
        program: &Path,
        arguments: &[OsString],
        limit: Option<Duration>,
    ) -> Result<Execution> {
        let staged = self.stage.path().join("program");
        fs::copy(program, &staged).or_cannot(WRITE_TEMPORARY)?;
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg(staged).args(arguments);
        process::run(&mut command, limit).or_cannot(format!("run `{}`", self.words[0].display()))
    }
}
