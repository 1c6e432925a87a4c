//! Files of compiler arguments, named as `@FILE`.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Ends the expansion of a file that names itself.
const MAX_FILES: usize = 200;

/// The contents of a response file that holds the `words`.
pub fn contents(words: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(b"\\\"".contains(&byte).then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

/// Whether the `word` names a response file that can be read only once.
pub fn is_pipe(word: &OsString) -> bool {
    let name = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
    name.is_some_and(|name| fs::metadata(name).is_ok_and(|file| !file.is_file()))
}

/// Replaces each `@FILE` by the words in that file. As in gcc, one that cannot be read stays.
pub fn expand(arguments: &[OsString], directory: &Path) -> Vec<OsString> {
    let mut pending: Vec<OsString> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(word) = pending.pop() {
        let name = word.as_bytes().strip_prefix(b"@").filter(|_| files < MAX_FILES);
        match name.and_then(|name| fs::read(directory.join(OsStr::from_bytes(name))).ok()) {
            Some(text) => {
                files += 1;
                pending.extend(words_of(&text).into_iter().rev());
            }
            None => expanded.push(word),
        }
    }
    expanded
}

/// Unlike a shell, gcc knows no comments here, and obeys a backslash inside any quotes.
fn words_of(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match byte {
            b'\\' => word.extend(bytes.next()),
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_nest_quote_and_cannot_loop() {
        let directory = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(directory.path().join(name), text).unwrap();
        write("outer", "#a 'b\\'c'\n@inner @missing");
        write("inner", r#"-DS="\"x\"""#);
        write("loop", "@loop");
        let expanded = expand(&["@outer".into(), "@loop".into()], directory.path());
        assert_eq!(expanded, ["#a", "b'c", r#"-DS="x""#, "@missing", "@loop"]);
    }
}
