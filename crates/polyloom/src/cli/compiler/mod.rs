//! Finding and starting the user's C compiler, and understanding its arguments.
//!
//! Arguments come from the command line or from a `database` of them. `spellings` brings them to
//! one form, and `flags` then gives each a role, by which it is kept or dropped for each kind of
//! run. An option that is not known is taken to change the meaning of the source, and so is kept.
//! `dry_run` asks the compiler for what the arguments do not show.

pub mod database;
pub mod dry_run;
pub mod flags;
pub mod launchers;
pub mod response_files;
mod spellings;
pub mod stack_limits;
pub mod substitution;

use super::error::{Error, Result};
use super::process::{self, Execution};
use crate::files::LISTING_VARIABLES;
use dry_run::DryRun;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, io};

const INPUT_EXTENSIONS: [&str; 13] =
    ["c", "h", "i", "s", "S", "cc", "cpp", "cxx", "o", "obj", "a", "so", "dylib"];

/// The words of `$POLYLOOM_CC`, else of `$CC`, else `cc`.
pub fn from_environment() -> Result<Vec<OsString>> {
    match named_by("POLYLOOM_CC")? {
        Some(words) => Ok(words),
        None => Ok(named_by("CC")?.unwrap_or_else(|| vec!["cc".into()])),
    }
}

/// In a build that runs `polyloom cc`, `$CC` starts with those two words, which are dropped.
pub fn named_by(variable: &str) -> Result<Option<Vec<OsString>>> {
    let value = env::var_os(variable).unwrap_or_default();
    let words = if Path::new(&value).is_file() { vec![value] } else { words_of(variable)? };
    let words = after_polyloom(&words);
    Ok(words.first().is_some_and(|word| !word.as_bytes().starts_with(b"-")).then(|| words.into()))
}

fn after_polyloom(words: &[OsString]) -> &[OsString] {
    let own = words.iter().position(|word| is_polyloom(word.as_ref()));
    &words[own.map_or(0, |own| words.len().min(own + 2))..]
}

/// Whether a leading word of a command is neither an option nor a file to compile or link.
pub fn may_be_program(word: &OsStr) -> bool {
    let name = Path::new(word).file_name().unwrap_or_default().to_string_lossy();
    !matches!(word.as_bytes(), [b'-' | b'@', ..])
        && !name.split('.').skip(1).any(|part| INPUT_EXTENSIONS.contains(&part))
}

/// Whether a shell would find a program of this name.
pub fn is_executable(word: &OsStr) -> bool {
    let runs = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if word.as_bytes().contains(&b'/') {
        return runs(word.as_ref());
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|it| runs(&it.join(word)))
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

/// The `arguments` in the spelling that `flags` reads.
pub fn normalize(compiler: &[OsString], arguments: &[OsString]) -> Vec<OsString> {
    spellings::normalize(arguments, Path::new(""), || is_clang(compiler))
}

pub fn is_clang(compiler: &[OsString]) -> bool {
    DryRun::new(&compiler[..before_flags(compiler)], &[]).is_clang()
}

/// Parts the words that start the compiler from any flags that follow them, as in `CC="gcc -MD"`.
pub fn part(mut compiler: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    let flags = compiler.split_off(before_flags(&compiler));
    (compiler, flags)
}

/// A launcher may have options too, so flags start after the last word that is none.
fn before_flags(compiler: &[OsString]) -> usize {
    let is_flag = |flag: &&flags::Flag| matches!(flag.name.as_bytes(), [b'-' | b'@', ..]);
    let all = flags::classify(&compiler[1..]);
    let trailing = all.iter().rev().take_while(|flag| is_flag(flag) && flag.name != "--");
    compiler.len() - trailing.map(|flag| flag.words.len()).sum::<usize>()
}

/// A run of polyloom's own, which no variable makes write a listing. `compiler` holds at least the
/// program.
pub fn command(compiler: &[OsString]) -> Command {
    let mut command = Command::new(&compiler[0]);
    command.args(&compiler[1..]);
    for name in LISTING_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Runs a [`command`] to its end, or kills it after `limit`.
pub fn run(command: &mut Command, limit: Option<Duration>) -> Result<Execution> {
    process::run(command, limit).map_err(|cause| not_started(command.get_program(), &cause))
}

pub fn not_started(program: &OsStr, cause: &io::Error) -> Error {
    let title = format!("cannot run the C compiler `{}`: {cause}", program.display());
    Error::with_help(&title, "install gcc or clang, or set $CC to a C compiler")
}
