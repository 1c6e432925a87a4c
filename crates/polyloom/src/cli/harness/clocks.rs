//! A library that makes a program's clocks jump ahead.

use crate::cli::compiler;
use crate::files::scratch::Scratch;
use std::ffi::OsString;
use std::path::{self, PathBuf};

pub struct Clocks {
    library: PathBuf,
    _scratch: Scratch,
}

impl Clocks {
    /// Absent if the compiler cannot build it. Only what varies by itself is then excused.
    pub fn build(compiler: &[OsString]) -> Option<Clocks> {
        let scratch = Scratch::new().ok()?;
        let source = scratch.write("clocks.c", include_str!("clocks.c")).ok()?;
        let library = path::absolute(source.with_extension("so")).ok()?;
        let mut command = compiler::command(compiler);
        command.args(["-w", "-shared", "-fPIC", "-fno-sanitize=all", "-o"]).arg(&library);
        let run = compiler::run(command.arg(&source).arg("-ldl"), None).ok()?;
        run.succeeded().then_some(Clocks { library, _scratch: scratch })
    }

    /// The variables under which each reading of a clock is about `step` seconds after the last.
    pub fn variables(&self, step: u32) -> Vec<(OsString, OsString)> {
        let own = ("POLYLOOM_CLOCK_STEP".into(), step.to_string().into());
        super::preloaded(&self.library).into_iter().chain([own]).collect()
    }
}
