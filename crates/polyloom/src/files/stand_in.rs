//! A rewritten source file that the compiler takes for the original.
//!
//! A quoted include is looked for beside the file that names it, and no flag of gcc's says where
//! that is: `-iquote` would also change what other headers find. So the rewritten file is put in a
//! mirror of the original's directory and its ancestors, made of symbolic links.

use super::directory_of;
use super::scratch::Scratch;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub struct StandIn {
    pub path: PathBuf,
    /// The flag that keeps the mirror out of `__FILE__` and of debug information.
    pub renaming: OsString,
    _scratch: Scratch,
}

impl StandIn {
    pub fn new(original: &Path, code: &[u8]) -> io::Result<StandIn> {
        let scratch = Scratch::new()?;
        let path = write_in_mirror(scratch.path(), original, code)?;
        let mut renaming = OsString::from("-ffile-prefix-map=");
        renaming.push(directory_of(&path).join(""));
        renaming.push("=");
        renaming.push(original.with_file_name(""));
        Ok(StandIn { path, renaming, _scratch: scratch })
    }
}

fn write_in_mirror(root: &Path, original: &Path, code: &[u8]) -> io::Result<PathBuf> {
    // The library takes text whose path leads nowhere.
    let home = directory_of(original).canonicalize().unwrap_or_default();
    let name = original.file_name().unwrap_or("input.c".as_ref());
    let (mut real, mut mirror) = (PathBuf::from("/"), root.to_owned());
    for step in home.iter().skip(1).chain([name]) {
        fs::create_dir_all(&mirror)?;
        for entry in fs::read_dir(&real).into_iter().flatten().flatten() {
            if entry.file_name() != step {
                std::os::unix::fs::symlink(entry.path(), mirror.join(entry.file_name()))?;
            }
        }
        real.push(step);
        mirror.push(step);
    }
    let mut file = File::create_new(&mirror)?;
    writeln!(file, "#line 1 \"{}\"", escaped(original))?;
    file.write_all(code.strip_prefix("\u{feff}".as_bytes()).unwrap_or(code))?;
    Ok(mirror)
}

/// The path as the inside of a C string.
fn escaped(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    path.as_os_str().as_bytes().iter().map(escape).collect()
}
