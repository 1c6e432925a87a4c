//! Writing results and messages.

use super::draft::Draft;
use super::error::{Attempt, Result};
use super::paths::replaceable;
use serde::Serialize;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Writes to standard error, in colour only where that is wanted.
pub fn tell(text: &str) {
    // A failure to write a message has nowhere to be reported.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes to standard output. A reader that has stopped reading, as `head` does, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    unless_closed(stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()))
        .or_cannot("write to standard output")
}

pub fn json(report: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(report).or_cannot("write the report")? + "\n")
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| (error.kind() == io::ErrorKind::BrokenPipe).then_some(()).ok_or(error))
}

/// Fails if no file can be made at `path`, which is better found out before long work than after.
pub fn require_writable(path: &Path) -> Result<()> {
    let action = format!("write `{}`", path.display());
    if path.is_dir() {
        return Err("it is a directory").or_cannot(action);
    }
    replaceable(path).map(|target| Draft::new(target, &[])).transpose().map(drop).or_cannot(action)
}

/// Writes each file, or standard output for `-`. No file is replaced until everything is written.
pub fn write_all(outputs: &[(&Path, &[u8])]) -> Result<()> {
    let action = |path: &Path| format!("write `{}`", path.display());
    let (mut drafts, mut streams) = (Vec::new(), Vec::new());
    for &(path, bytes) in outputs {
        match replaceable(path) {
            Some(target) => drafts.push((path, Draft::new(target, bytes).or_cannot(action(path))?)),
            None => streams.push((path, bytes)),
        }
    }
    for (path, bytes) in streams {
        if path == Path::new("-") {
            print(bytes)?;
        } else {
            let stream = File::options().append(true).open(path);
            unless_closed(stream.and_then(|mut stream| stream.write_all(bytes)))
                .or_cannot(action(path))?;
        }
    }
    drafts.into_iter().try_for_each(|(path, draft)| draft.publish().or_cannot(action(path)))
}
