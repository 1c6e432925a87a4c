//! Which entries of its own directory a source may include, judged by its text alone.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

/// The words before a name that a compiler looks for beside the current file.
const DIRECTIVES: [&str; 5] = ["include_next", "include", "import", "embed", "dependency"];
/// What may stand before such a word in a directive.
const INTRODUCERS: [&[u8]; 4] = [b"#", b"%:", b"??=", b"*/"];

/// The entries of `directory` that `code` may include, also by way of the headers among them.
/// Absent if a macro gives a name, or one leads out of the directory.
pub fn neighbours(directory: &Path, code: &[u8]) -> Option<BTreeSet<OsString>> {
    let (mut pending, mut found) = (quoted_names(code)?, BTreeSet::new());
    while let Some(name) = pending.pop() {
        let first = match Path::new(&name).components().find(|part| *part != Component::CurDir) {
            Some(Component::Normal(first)) => first,
            Some(Component::ParentDir) => return None,
            _ => continue,
        };
        let entry = directory.join(first);
        if entry.exists() && found.insert(first.to_owned()) && entry.is_file() {
            pending.extend(quoted_names(&fs::read(entry).ok()?)?);
        }
    }
    Some(found)
}

fn quoted_names(code: &[u8]) -> Option<Vec<OsString>> {
    let mut names = Vec::new();
    let code = without_splices(code);
    for line in code.split(|&byte| byte == b'\n' || byte == b'\r') {
        for at in (0..line.len()).filter(|&at| b"ied".contains(&line[at])) {
            let mut rests = DIRECTIVES.iter().map(|word| line[at..].strip_prefix(word.as_bytes()));
            let Some(rest) = rests.find_map(|rest| rest) else { continue };
            let before = line[..at].trim_ascii_end();
            let is_operator =
                before.ends_with(b"__has_") && rest.trim_ascii_start().starts_with(b"(");
            match &rest.trim_ascii_start()[usize::from(is_operator)..].trim_ascii_start() {
                [b'"', name @ ..] => {
                    names.push(OsStr::from_bytes(name.split(|&byte| byte == b'"').next()?).into());
                }
                [b'<', ..] => {}
                _ if is_operator || INTRODUCERS.iter().any(|it| before.ends_with(it)) => {
                    return None;
                }
                _ => {}
            }
        }
    }
    Some(names)
}

/// Joins each line that ends in a backslash to the next.
fn without_splices(code: &[u8]) -> Vec<u8> {
    let mut joined = Vec::with_capacity(code.len());
    for line in code.split_inclusive(|&byte| byte == b'\n') {
        let text = line.trim_ascii_end();
        joined.extend(text.strip_suffix(b"\\").or(text.strip_suffix(b"??/")).unwrap_or(line));
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_followed_unless_their_names_are_unknown_or_lead_up() {
        let directory = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(directory.path().join(name), text).unwrap();
        fs::create_dir(directory.path().join("sub")).unwrap();
        write("a.h", "# include \"./b.h\" // includes more\n#include \"a.h\"\n");
        write("b.h", "#if __has_include (\"sub/c.h\")\n#include <d.h>\n#include \"absent.h\"\n");
        write("d.h", "");
        write("up.h", "#include \"../e.h\"\n");
        let found = |code: &str| neighbours(directory.path(), code.as_bytes()).map(Vec::from_iter);
        assert_eq!(found("#include\"a.h\"").unwrap(), ["a.h", "b.h", "sub"]);
        for code in ["%:include \"d.h\"", "#inc\\\nlude \\\n\"d.h\""] {
            assert_eq!(found(code).unwrap(), ["d.h"]);
        }
        for code in ["#include \"up.h\"", "#include NAME", "%:include NAME", "#if __has_include(X)"]
        {
            assert_eq!(found(code), None, "{code}");
        }
    }
}
