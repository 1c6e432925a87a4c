//! Writing results: a file is replaced whole or not at all.

use super::error::{Attempt, Error, Result};
use crate::files::directory_of;
use crate::report::document::Report;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const MAX_LINKS: usize = 40;
/// Narrowed by the umask.
const NEW_FILE_MODE: u32 = 0o666;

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

pub fn json(report: &Report) -> Result<String> {
    Ok(serde_json::to_string_pretty(report).or_cannot("write the report")? + "\n")
}

fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| (error.kind() == io::ErrorKind::BrokenPipe).then_some(()).ok_or(error))
}

/// Fails if one of the `outputs` is the `input` or another output, under any name.
pub fn require_distinct(input: &Path, outputs: &[&Path]) -> Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        let clash = if same_file(output, input) {
            "is the input file"
        } else if outputs[..index].iter().any(|other| same_file(output, other)) {
            "is named for two outputs"
        } else {
            continue;
        };
        let title = format!("`{}` {clash}", output.display());
        return Err(Error::with_help(&title, "write to another file"));
    }
    Ok(())
}

/// Fails if no file can be made at `path`, which is better found out before long work than after.
pub fn require_writable(path: &Path) -> Result<()> {
    let action = format!("write `{}`", path.display());
    if path.is_dir() {
        return Err("it is a directory").or_cannot(action);
    }
    replaceable(path).map(|target| Draft::new(target, &[])).transpose().map(drop).or_cannot(action)
}

/// Whether two paths lead to one regular file, existing or still to be made.
pub fn same_file(a: &Path, b: &Path) -> bool {
    let place = |path: &Path| {
        let path = without_links(path)?;
        Some(directory_of(&path).canonicalize().ok()?.join(path.file_name()?))
    };
    match (fs::metadata(a), fs::metadata(b)) {
        (Ok(a), Ok(b)) => a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ => place(a).is_some_and(|a| Some(a) == place(b)),
    }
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

/// The regular file that writing to `path` replaces or makes. A device, a pipe or an open
/// descriptor has none.
fn replaceable(path: &Path) -> Option<PathBuf> {
    let special = path == Path::new("-") || fs::metadata(path).is_ok_and(|found| !found.is_file());
    without_links(path).filter(|_| !special)
}

/// Follows symbolic links, also to a file that does not exist yet, but not those that stand for
/// open descriptors.
fn without_links(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let directory = directory_of(&path).canonicalize().unwrap_or_default();
        if directory.starts_with("/proc") || directory.starts_with("/dev/fd") {
            return None;
        }
        match fs::read_link(&path) {
            Ok(target) => path = directory.join(target),
            Err(_) => return Some(path),
        }
    }
    None
}

/// The new contents of a file, complete on its disk but not yet under its name.
struct Draft {
    target: PathBuf,
    file: File,
    /// Absent where the system has files without a name, which even a kill cannot leave behind.
    name: Option<tempfile::TempPath>,
}

impl Draft {
    fn new(target: PathBuf, bytes: &[u8]) -> io::Result<Draft> {
        let directory = directory_of(&target);
        let (mut file, name) = match nameless_file(directory) {
            Some(file) => (file, None),
            None => {
                fs::metadata(directory)?;
                let mode = Permissions::from_mode(NEW_FILE_MODE);
                let named = tempfile::Builder::new().permissions(mode).tempfile_in(directory)?;
                let (file, name) = named.into_parts();
                (file, Some(name))
            }
        };
        if let Ok(permissions) = fs::metadata(&target).as_ref().map(Metadata::permissions) {
            file.set_permissions(permissions)?;
        }
        file.write_all(bytes)?;
        file.sync_data()?;
        Ok(Draft { target, file, name })
    }

    fn publish(self) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => tempfile::Builder::new()
                .make_in(directory_of(&self.target), |name| give_name(&self.file, name))?
                .into_temp_path(),
        };
        name.persist(&self.target).map_err(|failure| failure.error)
    }
}

const DESCRIPTORS: &str = "/proc/self/fd";

#[cfg(target_os = "linux")]
fn nameless_file(directory: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags, open};
    fs::metadata(DESCRIPTORS).ok()?;
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    open(directory, flags, Mode::from_raw_mode(NEW_FILE_MODE)).ok().map(File::from)
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_directory: &Path) -> Option<File> {
    None
}

fn give_name(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    use std::os::fd::AsRawFd;
    let descriptor = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
    Ok(linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}
