//! Brings a compiler's arguments to one spelling, so that each option can be judged alone.
//!
//! Response files are read, long options become short ones, and `-Wp,A,B` becomes
//! `-Xpreprocessor A -Xpreprocessor B`. Such forwarded words go last, in their order, since an
//! option's value is the next word of its channel wherever that stands.

use super::flags::{FORWARDERS, takes_a_word};
use super::response_files;
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Each long option with its short form. One that ends in `=` has its value joined to it.
const LONG_OPTIONS: &str = "ansi:-ansi assemble:-S assert:-A comments:-C comments-in-macros:-CC \
    compile:-c coverage:--coverage define-macro:-D dependencies:-M dumpbase:-dumpbase \
    dumpbase-ext:-dumpbase-ext dumpdir:-dumpdir for-assembler:-Xassembler for-linker:-Xlinker \
    force-link:-u imacros:-imacros include:-include include-barrier:-I- include-directory:-I \
    include-directory-after:-idirafter include-prefix:-iprefix include-with-prefix:-iwithprefix \
    include-with-prefix-after:-iwithprefix include-with-prefix-before:-iwithprefixbefore \
    language:-x library-directory:-L no-line-commands:-P output:-o pedantic:-pedantic \
    pedantic-errors:-pedantic-errors prefix:-B preprocess:-E print-missing-file-dependencies:-MG \
    save-temps:-save-temps specs:-specs= std:-std= syntax-only:-fsyntax-only sysroot:--sysroot= \
    traditional-cpp:-traditional-cpp undefine-macro:-U user-dependencies:-MM \
    write-dependencies:-MD write-user-dependencies:-MMD";

/// Response files are named from `directory`.
pub fn normalize(
    arguments: &[OsString],
    directory: &Path,
    is_clang: impl Fn() -> bool,
) -> Vec<OsString> {
    let (mut own, mut forwarded) = (Vec::new(), [Vec::new(), Vec::new()]);
    let mut words = with_short_options(response_files::expand(arguments, directory)).into_iter();
    while let Some(word) = words.next() {
        let value = takes_a_word(&word).then(|| words.next()).flatten();
        let channel = FORWARDERS.iter().position(|name| word == *name);
        if let Some(list) = word.as_bytes().strip_prefix(b"-Wp,") {
            let parts = list.split(|&byte| byte == b',').filter(|part| !part.is_empty());
            let parts = parts.map(|part| OsStr::from_bytes(part).to_owned()).collect_vec();
            match &parts[..] {
                // clang takes such a list as its own option, and ignores the rest of a longer one.
                [first, rest @ ..] if (first == "-MD" || first == "-MMD") && rest.len() != 1 => {
                    if is_clang() {
                        own.push(first.clone())
                    } else {
                        forwarded[0].extend(parts)
                    }
                }
                _ => forwarded[0].extend(parts),
            }
        } else if let (Some(channel), Some(value)) = (channel, &value) {
            forwarded[channel].push(value.clone());
        } else {
            own.extend([word].into_iter().chain(value));
        }
    }
    for (forwarder, words) in FORWARDERS.into_iter().zip(forwarded) {
        let words = with_short_options(response_files::expand(&words, directory));
        own.extend(words.into_iter().flat_map(|word| [forwarder.into(), word]));
    }
    own
}

fn with_short_options(words: Vec<OsString>) -> Vec<OsString> {
    let (mut respelled, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let (short, joined) = short_form(&word).unwrap_or((&word, None));
        let is_joined = short != word && short.as_bytes().ends_with(b"=");
        let needs_value = is_joined || takes_a_word(short);
        let value = joined.map(OsString::from).or_else(|| needs_value.then(|| words.next())?);
        match value {
            Some(value) if is_joined => respelled.push(OsString::from_iter([short, &value])),
            Some(_) if !needs_value => respelled.push(word.clone()),
            _ => respelled.extend([short.to_owned()].into_iter().chain(value)),
        }
    }
    respelled
}

/// The short form of `--NAME` or `--NAME=VALUE`, and the value. gcc takes any unique start of a name.
fn short_form(word: &OsStr) -> Option<(&OsStr, Option<&OsStr>)> {
    let mut parts = word.as_bytes().strip_prefix(b"--")?.splitn(2, |&byte| byte == b'=');
    let (name, value) = (parts.next()?, parts.next().map(OsStr::from_bytes));
    let known = LONG_OPTIONS.split(' ').filter_map(|pair| pair.split_once(':'));
    let starting = known.filter(|(long, _)| long.as_bytes().starts_with(name));
    let exact = starting.clone().find(|(long, _)| long.len() == name.len());
    let (_, short) = exact.or(starting.exactly_one().ok().filter(|_| value.is_none()))?;
    Some((short.as_ref(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(line: &str, is_clang: bool) -> String {
        let words = line.split(' ').map(OsString::from).collect_vec();
        let words = normalize(&words, Path::new(""), || is_clang);
        words.iter().map(|word| word.display()).join(" ").replace("-Xpreprocessor ", ">")
    }

    #[test]
    fn long_options_become_short() {
        let line = "--def A --define-macro=B=1 --std c89 --save-temps=obj -o --compile --compile";
        assert_eq!(
            normalized(line, false),
            "-D A -D B=1 -std=c89 --save-temps=obj -o --compile -c"
        );
    }

    #[test]
    fn lists_are_split_as_the_compiler_splits_them() {
        let line = "-Wp,-MMD,x.d,-DA -Wp,-MT -c -Xpreprocessor x.o";
        assert_eq!(normalized(line, false), "-c >-MMD >x.d >-DA >-MT >x.o");
        assert_eq!(normalized(line, true), "-MMD -c >-MT >x.o");
    }
}
