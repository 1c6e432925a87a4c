//! Finding and starting the user's C compiler.

use super::error::{Error, Result};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;
use std::{env, io};

/// The words of `$POLYLOOM_CC`, else of `$CC`, else `cc`. In a build that runs `polyloom cc`, `$CC`
/// starts with those two words, which are dropped.
pub fn from_environment() -> Result<Vec<OsString>> {
    for variable in ["POLYLOOM_CC", "CC"] {
        let value = env::var_os(variable).unwrap_or_default();
        let mut words = if Path::new(&value).is_file() { vec![value] } else { words_of(variable)? };
        if let Some(own) = words.iter().position(|word| is_polyloom(word.as_ref())) {
            words.drain(..words.len().min(own + 2));
        }
        if words.first().is_some_and(|word| !word.as_bytes().starts_with(b"-")) {
            return Ok(words);
        }
    }
    Ok(vec!["cc".into()])
}

fn is_polyloom(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name == "polyloom")
}

/// An environment variable, split as a shell would split it.
pub fn words_of(variable: &str) -> Result<Vec<OsString>> {
    split(env::var_os(variable).unwrap_or_default().as_bytes())
        .ok_or_else(|| Error::new(&format!("${variable} has an unclosed quote")))
}

pub fn split(text: &[u8]) -> Option<Vec<OsString>> {
    Some(shlex::bytes::split(text)?.into_iter().map(OsString::from_vec).collect())
}

/// `compiler` holds at least the program.
pub fn command(compiler: &[OsString]) -> Command {
    let mut command = Command::new(&compiler[0]);
    command.args(&compiler[1..]);
    command
}

pub fn not_started(compiler: &[OsString], cause: &io::Error) -> Error {
    let title = format!("cannot run the C compiler `{}`: {cause}", compiler[0].display());
    Error::with_help(&title, "install gcc or clang, or set $CC to a C compiler")
}
