//! What stops a command.

use super::output;
use super::process::Execution;
use crate::report::diagnostic::Diagnostic;
use annotate_snippets::Level;
use anstream::adapter::strip_str;
use std::fmt::Display;
use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Error>;

/// An action for [`Attempt::or_cannot`].
pub const WRITE_TEMPORARY: &str = "write a temporary file in $TMPDIR";

/// A message ready to print, as an error and as a warning.
#[derive(Debug)]
pub struct Error {
    error: String,
    warning: String,
}

impl Error {
    pub fn new(title: &str) -> Error {
        Diagnostic::new(Level::ERROR, title).into()
    }

    pub fn with_help(title: &str, help: &str) -> Error {
        Diagnostic { help: Some(help), ..Diagnostic::new(Level::ERROR, title) }.into()
    }

    pub fn with_note(title: &str, note: &str) -> Error {
        Diagnostic { note: Some(note), ..Diagnostic::new(Level::ERROR, title) }.into()
    }

    pub fn report(self) -> ExitCode {
        output::tell(&self.error);
        ExitCode::FAILURE
    }

    /// For a build that goes on without polyloom's help.
    pub fn warn_instead(&self) {
        output::tell(&self.warning);
    }

    /// The text without colours, for code that can only write bytes.
    pub fn plain_error(&self) -> String {
        strip_str(&self.error).to_string()
    }

    pub fn plain_warning(&self) -> String {
        strip_str(&self.warning).to_string()
    }
}

impl From<Diagnostic<'_>> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        let title = format!("polyloom compiles the original instead: {}", diagnostic.title);
        let warning = Diagnostic { level: Level::WARNING, title: &title, ..diagnostic }.render();
        Error { error: diagnostic.render(), warning }
    }
}

pub trait Attempt<T> {
    /// Turns a failure into "cannot `action`: its cause".
    fn or_cannot(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> Attempt<T> for std::result::Result<T, E> {
    fn or_cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(&format!("cannot {action}: {cause}")))
    }
}

impl Execution {
    /// Fails with `title` and the program's own messages, unless the program succeeded.
    pub(super) fn or_fail(self, title: &str) -> Result<Execution> {
        if self.succeeded() {
            return Ok(self);
        }
        Err(Error::with_note(title, String::from_utf8_lossy(&self.stderr).trim_end()))
    }
}

pub fn out_of_memory() -> Error {
    let help = "raise any limit on memory, such as `ulimit -v`, or lower --work-budget";
    Error::with_help("there is not enough memory", help)
}

pub fn warn(title: &str) {
    warn_with_note(title, "");
}

pub fn warn_with_note(title: &str, note: &str) {
    let warning = Diagnostic { note: Some(note), ..Diagnostic::new(Level::WARNING, title) };
    output::tell(&warning.render());
}

pub fn note(title: &str) {
    output::tell(&Diagnostic::new(Level::NOTE, title).render());
}
