//! A rewritten source file that the compiler takes for the original.
//!
//! A quoted include is looked for beside the file that names it, and no flag of gcc's says where
//! that is: `-iquote` would also change what other headers find. So the rewritten file is put in a
//! mirror of the original's directory and its ancestors, made of symbolic links. It holds only
//! what the file includes, where its text shows that.

use super::scratch::Scratch;
use super::{directory_of, includes, write_dated};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct StandIn {
    pub path: PathBuf,
    original: PathBuf,
    _scratch: Scratch,
}

impl StandIn {
    pub fn new(original: &Path, code: &[u8]) -> io::Result<StandIn> {
        let scratch = Scratch::new()?;
        let path = write_in_mirror(scratch.path(), original, code)?;
        Ok(StandIn { path, original: original.into(), _scratch: scratch })
    }

    /// The flags that keep the mirror out of `__FILE__` and of debug information. They go after the
    /// user's `flags`, whose own maps they include, since a compiler applies only one map to a name.
    pub fn renamings(&self, flags: &[OsString]) -> [OsString; 2] {
        let (mirror, home) = (directory_of(&self.path).join(""), self.home());
        let home = home.as_os_str().as_bytes();
        ["-fdebug-prefix-map=", "-fmacro-prefix-map="].map(|name| {
            let mapped = flags.iter().rev().find_map(|flag| {
                let mut names = [name, "-ffile-prefix-map="].into_iter();
                let map = names.find_map(|name| flag.as_bytes().strip_prefix(name.as_bytes()))?;
                let (old, new) = map.split_at(map.iter().rposition(|&byte| byte == b'=')?);
                Some([&new[1..], home.strip_prefix(old)?].concat())
            });
            let new = mapped.as_deref().unwrap_or(home);
            OsString::from_vec([name.as_bytes(), mirror.as_os_str().as_bytes(), b"=", new].concat())
        })
    }

    /// Takes what gcc's preprocessor made of it as its text, with the original's directory wherever
    /// that names the mirror.
    pub fn replace_by_preprocessed(&self, text: &[u8]) -> io::Result<()> {
        let mirror = as_gcc_quotes(&directory_of(&self.path).join(""));
        let home = as_gcc_quotes(&self.home());
        let (mut renamed, mut rest) = (Vec::with_capacity(text.len()), text);
        while let Some(at) = rest.windows(mirror.len()).position(|bytes| bytes == mirror) {
            renamed.extend([&rest[..at], &home].concat());
            rest = &rest[at + mirror.len()..];
        }
        fs::write(&self.path, [&renamed, rest].concat())
    }

    /// Gives it the extension by which a launcher knows such text.
    pub fn mark_as_preprocessed(&mut self) -> io::Result<()> {
        let path = self.path.with_extension("i");
        fs::rename(&self.path, &path).map(|()| self.path = path)
    }

    /// The original's name up to its last slash, spelled as it was given.
    fn home(&self) -> PathBuf {
        let name = self.original.as_os_str().as_bytes();
        let end = name.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        OsString::from_vec(name[..end].into()).into()
    }
}

fn as_gcc_quotes(path: &Path) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        b'\n' => b"\\n".into(),
        _ => vec![byte],
    };
    path.as_os_str().as_bytes().iter().flat_map(escape).collect()
}

fn write_in_mirror(root: &Path, original: &Path, code: &[u8]) -> io::Result<PathBuf> {
    // The library takes text whose path leads nowhere.
    let home = directory_of(original).canonicalize().unwrap_or_default();
    let name = original.file_name().unwrap_or("input.c".as_ref());
    let (mut real, mut mirror) = (PathBuf::from("/"), root.to_owned());
    let neighbours = includes::neighbours(&home, code);
    for (step, is_last) in home.iter().skip(1).map(|step| (step, false)).chain([(name, true)]) {
        fs::create_dir_all(&mirror)?;
        let names = match &neighbours {
            Some(names) => names.iter().filter(|_| is_last).cloned().collect(),
            None => names_in(&real),
        };
        for name in names.iter().filter(|name| *name != step) {
            std::os::unix::fs::symlink(real.join(name), mirror.join(name))?;
        }
        real.push(step);
        mirror.push(step);
    }
    let line = format!("#line 1 \"{}\"\n", escaped(original));
    let code = code.strip_prefix("\u{feff}".as_bytes()).unwrap_or(code);
    write_dated(&mirror, &[line.as_bytes(), code].concat(), original)?;
    Ok(mirror)
}

fn names_in(directory: &Path) -> Vec<OsString> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

/// The path as the inside of a C string.
pub fn escaped(path: &Path) -> String {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' | b'?' | ..b' ' | 0x7f.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    path.as_os_str().as_bytes().iter().map(escape).collect()
}
