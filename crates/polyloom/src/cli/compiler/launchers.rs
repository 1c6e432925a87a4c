//! Programs that only cache or distribute the work of the compiler that follows them.

use super::flags;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, io};

const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

pub fn is_one(program: impl AsRef<Path>) -> bool {
    LAUNCHERS.iter().any(|name| program.as_ref().ends_with(name))
}

/// The words of a compiler after the launchers that lead them.
pub fn without(compiler: &[OsString]) -> &[OsString] {
    let own = compiler.iter().position(|word| !is_one(word));
    &compiler[own.filter(|&at| super::may_be_program(&compiler[at])).unwrap_or(0)..]
}

/// A launcher may also go by a compiler's name, through a link.
pub fn are_among(compiler: &[OsString]) -> bool {
    let directories: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let resolved =
        |word: &OsString| directories.iter().find_map(|it| it.join(word).canonicalize().ok());
    compiler.iter().any(|word| is_one(word) || resolved(word).is_some_and(is_one))
}

/// Whether ccache takes polyloom for its compiler, and preprocesses a source to make a key of it.
pub fn is_probed_by_ccache(words: &[OsString]) -> bool {
    let parent = || fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id()));
    words.iter().any(|it| it == "-E") && parent().is_ok_and(|it| it.ends_with("ccache"))
}

/// Makes the `digest` a part of that key, as the name of a header. There is no such file, so ccache
/// preprocesses the source every time, and sees when the digest changes.
pub fn add_to_key(words: &[OsString], digest: &str) {
    let line = format!("\n# 1 \"/polyloom/{digest}.h\"\n");
    // A failure shows in the compilation that follows.
    let _ = match flags::value(words, "-o").filter(|it| *it != "-") {
        Some(path) => {
            File::options().append(true).open(path).and_then(|mut it| it.write_all(line.as_bytes()))
        }
        None => io::stdout().write_all(line.as_bytes()),
    };
}
