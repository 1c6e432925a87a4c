//! Adds to a dependency file what the compiler did not read: a plan, and other files' functions.

use super::call::Call;
use crate::cli::compiler::flags;
use crate::cli::error::{Attempt, Result};
use crate::cli::output;
use itertools::Itertools;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The dependency file of a command with one source, if it writes one.
pub fn file_of(call: &Call) -> Option<PathBuf> {
    let [source] = call.sources()[..] else { return None };
    let value = |option| flags::value(&call.words, option);
    let is_asked =
        flags::classify(&call.words).iter().any(|it| it.name == "-MD" || it.name == "-MMD");
    let beside = Path::new(value("-o").or(source.file_name())?).with_extension("d");
    let named = value("-MF").or(value("-MD")).or(value("-MMD")).map(PathBuf::from);
    Some(named.unwrap_or(beside)).filter(|_| is_asked)
}

pub fn add(call: &Call, files: &[PathBuf]) -> Result<()> {
    let Some(path) = file_of(call).filter(|path| !files.is_empty() && path.is_file()) else {
        return Ok(());
    };
    let text = fs::read(&path).or_cannot(format!("read `{}`", path.display()))?;
    output::write_all(&[(&path, &extended(&text, files))])
}

/// Each file also gets an empty rule, so that `make` goes on if it is removed.
fn extended(text: &[u8], files: &[PathBuf]) -> Vec<u8> {
    let ends_rule = |&at: &usize| text[at] == b'\n' && !text[..at].ends_with(b"\\");
    let (rule, rest) = text.split_at((0..text.len()).find(ends_rule).unwrap_or(text.len()));
    let names = files.iter().unique().filter_map(|it| escaped(it)).collect_vec();
    let listed = names.iter().flat_map(|name| [b" \\\n ", &name[..]].concat());
    let rules = names.iter().flat_map(|name| [b"\n", &name[..], b":\n"].concat());
    rule.iter().copied().chain(listed).chain(rest.iter().copied()).chain(rules).collect()
}

/// Absent for a name that `make` would take for more than a name.
fn escaped(path: &Path) -> Option<Vec<u8>> {
    let escape = |&byte: &u8| match byte {
        b' ' | b'#' => Some(vec![b'\\', byte]),
        b'$' => Some(b"$$".into()),
        ..b' ' | b':' | b';' | b'=' | b'%' | b'\\' | b'|' => None,
        _ => Some(vec![byte]),
    };
    Some(path.as_os_str().as_bytes().iter().map(escape).collect::<Option<Vec<_>>>()?.concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn files_join_the_first_rule_and_stay_names() {
        let files = ["b $x.c", "c;d.c", "b $x.c"].map(Into::into);
        let text = super::extended(b"a.o: a.c \\\n a.h\na.h:\n", &files);
        assert_eq!(text, b"a.o: a.c \\\n a.h \\\n b\\ $$x.c\na.h:\n\nb\\ $$x.c:\n");
    }
}
