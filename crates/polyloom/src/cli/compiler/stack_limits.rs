//! Which functions pass a limit such as `-Wstack-usage=`, by the compiler's own warnings. Only it
//! knows the size of a frame, which holds spilled registers beside the arrays.

use super::flags;
use crate::cli::error::Error;
use std::ffi::OsString;

/// The names that warnings give for their options.
const OPTIONS: [&str; 2] = ["stack-usage", "frame-larger-than"];
/// These would hide a warning, stop the compiler at it, or change its form.
const OBSCURING_PREFIXES: [&str; 7] = [
    "-Werror",
    "-pedantic-errors",
    "-Wfatal-errors",
    "-fdiagnostics-",
    "-fno-diagnostics-",
    "-fcolor-diagnostics",
    "-fmessage-length",
];

/// A function that passes a limit.
#[derive(Debug, PartialEq, Eq)]
pub struct Excess {
    file: String,
    function: String,
    option: &'static str,
    /// Absent if there is no bound.
    bytes: Option<u64>,
}

/// The same command, with warnings that [`excesses`] can read and that do not stop it.
pub fn probing(words: &[OsString]) -> Vec<OsString> {
    let mut probing = Vec::new();
    for flag in flags::classify(words) {
        let name = flag.name.to_string_lossy();
        match name.strip_prefix("-Werror=") {
            Some(warning) if flags::limits_stack(flag.name) && !warning.ends_with('=') => {
                probing.push(format!("-W{warning}").into());
            }
            _ if OBSCURING_PREFIXES.iter().any(|it| name.starts_with(it)) => {}
            _ => probing.extend_from_slice(flag.words),
        }
    }
    probing.extend(["-Wno-error", "-fdiagnostics-color=never"].map(OsString::from));
    // Frames would otherwise be laid out only by a later command, which links.
    probing.extend(words.iter().any(|it| it == "-c").then(|| "-fno-lto".into()));
    probing
}

/// From messages in the C locale. gcc names the function on an earlier line, and clang on the same.
pub fn excesses(messages: &str) -> Vec<Excess> {
    let (mut all, mut current) = (Vec::new(), "");
    for line in messages.lines() {
        let quoted = line.split('\'').nth(1);
        if line.contains("In function '") {
            current = quoted.unwrap_or_default();
        }
        let parts = line.split_once("warning: ").or_else(|| line.split_once("error: "));
        let Some((place, text)) = parts else { continue };
        let Some((text, flag)) = text.rsplit_once(" [-W") else { continue };
        let Some(option) = OPTIONS.into_iter().find(|it| flag.contains(it)) else { continue };
        let path = place.split(':').next().unwrap_or_default();
        all.push(Excess {
            file: path.rsplit('/').next().unwrap_or_default().into(),
            function: text.split('\'').nth(1).unwrap_or(current).into(),
            option,
            bytes: text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok()),
        });
    }
    all
}

impl Excess {
    /// Whether the same function passes the same limit in the `original`, by at least as much.
    pub fn is_among(&self, original: &[Excess]) -> bool {
        original.iter().any(|it| {
            (&it.file, &it.function, it.option) == (&self.file, &self.function, self.option)
                && it.bytes.unwrap_or(u64::MAX) >= self.bytes.unwrap_or(u64::MAX)
        })
    }
}

impl From<&Excess> for Error {
    fn from(Excess { function, option, bytes, .. }: &Excess) -> Error {
        let amount = bytes.map_or("an unbounded amount".into(), |bytes| format!("{bytes} bytes"));
        let title = format!("`{function}` would take {amount} of stack, which passes -W{option}");
        let help = "raise that limit; if --verbose shows buffers on the stack, a lower --stack-budget may do";
        Error::with_help(&title, help)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_warnings_of_gcc_and_clang_are_read() {
        let messages = "d/k.c: In function 'f2':
d/k.c:3:6: warning: stack usage is 6216 bytes [-Wstack-usage=]
d/k.c:4:6: warning: unused variable 'x' [-Wunused-variable]
d/k.c: In function 'g':
d/k.c:9:6: warning: stack usage might be unbounded [-Wstack-usage=]
k.c:3:6: warning: stack frame size (300) exceeds limit (256) in 'h' [-Wframe-larger-than]";
        let all = excesses(messages);
        let found = all.iter().map(|it| (&*it.file, &*it.function, it.bytes));
        assert!(found.eq([("k.c", "f2", Some(6216)), ("k.c", "g", None), ("k.c", "h", Some(300))]));
    }
}
