//! A file's compiler and flags from `compile_commands.json`.

use super::flags::{self, Flag, Role};
use super::{launchers, spellings};
use crate::cli::error::{Attempt, Error, Result};
use crate::cli::{compiler, paths};
use crate::files::directory_of;
use serde::Deserialize;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The options whose value is a path, each before any that it starts with.
const PATH_OPTIONS: &str = "-I -F -B -iquote -isystem-after -isystem -idirafter -iprefix -isysroot \
    -iframework -include-pch -include -imacros -ivfsoverlay -specs= --sysroot= --config= --config \
    --embed-dir= -fsanitize-ignorelist= -fsanitize-blacklist= -fplugin=";

/// How a file is compiled.
pub struct Build {
    pub compiler: Vec<OsString>,
    pub flags: Vec<OsString>,
}

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// A database is given as its file or its directory.
pub fn file_at(database: &Path) -> PathBuf {
    if database.is_dir() { database.join("compile_commands.json") } else { database.into() }
}

impl Entry {
    fn words(&self) -> Option<Vec<OsString>> {
        let listed = self.arguments.as_ref().map(|words| words.iter().map(Into::into).collect());
        listed.or_else(|| compiler::split(self.command.as_ref()?.as_bytes()))
    }
}

fn entries(path: &Path) -> Result<Vec<Entry>> {
    let action = format!("read `{}`", path.display());
    serde_json::from_slice(&fs::read(path).or_cannot(&action)?).or_cannot(&action)
}

/// Each C source with the flags to read it by, as they must be spelled in the current directory.
pub fn sources(database: &Path, is_clang: bool) -> Result<Vec<(PathBuf, Vec<OsString>)>> {
    let (path, here) = (file_at(database), Path::new(".").canonicalize().ok());
    let source = |entry: Entry| {
        let directory = directory_of(&path).join(&entry.directory);
        let directory =
            if directory.canonicalize().ok() == here { PathBuf::new() } else { directory };
        let words = spellings::normalize(&entry.words()?, &directory, || is_clang);
        let all = flags::classify(&words);
        let is_own = |it: &&Flag| {
            it.role == Role::Source && Path::new(it.name).file_name() == entry.file.file_name()
        };
        let file = directory.join(all.iter().find(is_own)?.name);
        let words = flags::for_reading(&words);
        Some((
            file,
            flags::classify(&words).iter().flat_map(|flag| anchored(flag, &directory)).collect(),
        ))
    };
    Ok(entries(&path)?.into_iter().filter_map(source).collect())
}

/// The first command for `source`. Its compiler gives way only to `$POLYLOOM_CC`.
pub fn build_of(source: &Path, database: &Path) -> Result<Build> {
    let path = file_at(database);
    let action = format!("read `{}`", path.display());
    for entry in entries(&path)? {
        let directory = directory_of(&path).join(&entry.directory);
        if paths::same_file(&directory.join(&entry.file), source) {
            let words = entry.words().ok_or("its entry has no valid command").or_cannot(&action)?;
            let compiler = match compiler::named_by("POLYLOOM_CC")? {
                Some(named) => named,
                None => compiler_of(&words, &directory, &path)?,
            };
            let is_clang = || is_clang(&words, &compiler);
            let words = flags::for_reading(&spellings::normalize(&words, &directory, is_clang));
            let flags = flags::classify(&words);
            let flags = flags.iter().flat_map(|flag| anchored(flag, &directory)).collect();
            return Ok(Build { compiler, flags });
        }
    }
    let title = format!("`{}` has no command for `{}`", path.display(), source.display());
    Err(Error::with_help(&title, "generate it again, or give the file's flags after `--`"))
}

/// The words that start the compiler in a `command`, as they must be spelled outside its `directory`.
fn compiler_of(command: &[OsString], directory: &Path, database: &Path) -> Result<Vec<OsString>> {
    let is_assignment = |word: &OsString| {
        word.as_bytes().iter().take_while(|&&byte| byte != b'/').any(|&byte| byte == b'=')
    };
    let is_launcher = |word: &OsString| launchers::is_one(word) || Path::new(word).ends_with("env");
    let leading = command.iter().take_while(|it| {
        is_assignment(it) && !it.as_bytes().starts_with(b"-") || compiler::may_be_program(it)
    });
    let (variables, programs): (Vec<_>, Vec<_>) = leading.cloned().partition(is_assignment);
    let programs = compiler::after_polyloom(&programs).iter().skip_while(|it| is_launcher(it));
    let anchored = |word: &OsString| match word.as_bytes().contains(&b'/') {
        true => directory.join(word).into(),
        false => word.clone(),
    };
    let programs: Vec<OsString> = programs.map(anchored).collect();
    let Some(program) = programs.first() else { return compiler::from_environment() };
    if !compiler::is_executable(program) {
        let (program, database) = (program.display(), database.display());
        let title = format!("cannot find the C compiler `{program}`, which `{database}` names");
        let help = "install it, or set $POLYLOOM_CC to a compiler for the same target";
        return Err(Error::with_help(&title, help));
    }
    let env = (!variables.is_empty()).then(|| "env".into());
    Ok(env.into_iter().chain(variables).chain(programs).collect())
}

/// Whether the flags are written for clang. Where no name tells, the compiler is asked.
fn is_clang(command: &[OsString], compiler: &[OsString]) -> bool {
    let programs = command.iter().take_while(|word| !word.as_bytes().starts_with(b"-"));
    let mut names = programs.filter_map(|word| Path::new(word).file_name()?.to_str());
    let telling = names.find(|name| name.contains("clang") || name.contains("gcc"));
    telling.map_or_else(|| compiler::is_clang(compiler), |name| name.contains("clang"))
}

/// The flag as it must be spelled outside the `directory` that it was written for.
pub fn anchored(flag: &Flag, directory: &Path) -> Vec<OsString> {
    let mut words = flag.words.to_vec();
    let starts = |option: &&str| flag.name.as_bytes().starts_with(option.as_bytes());
    let (Some(option), Some(last)) = (PATH_OPTIONS.split(' ').find(starts), words.last_mut())
    else {
        return words;
    };
    let (joined, value) =
        last.as_bytes().split_at(if last == flag.name { option.len() } else { 0 });
    let path = directory.join(OsStr::from_bytes(value));
    let is_no_path =
        flag.name == "-I-" || value.starts_with(b"=") || value.starts_with(b"$SYSROOT");
    // A file that is not in the directory is looked for along a path.
    let is_searched = ["-include", "-imacros", "-specs=", "--config"].contains(&option);
    if !is_no_path && (!is_searched || path.is_file()) {
        *last = OsString::from_iter([OsStr::from_bytes(joined), path.as_os_str()]);
    }
    words
}
