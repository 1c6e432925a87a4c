//! A temporary directory that goes away however polyloom ends.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Removes a directory once its input closes, which a kill also brings about. A compiler or program
/// that outlives polyloom may add a file meanwhile, and then it takes another try.
const SWEEP: &str = r#"read -r line; for try in 1 2 3 4 5; do rm -rf -- "$1" && break; done"#;

pub struct Scratch {
    directory: PathBuf,
    sweeper: Option<Child>,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let mut names = tempfile::Builder::new();
        Ok(names.prefix("polyloom-").disable_cleanup(true).make(Scratch::at)?.into_file())
    }

    /// The sweeper starts first, so that the directory is never without one.
    fn at(directory: &Path) -> io::Result<Scratch> {
        let mut sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEP, "sh"])
            .arg(directory)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok();
        if let Err(failure) = DirBuilder::new().mode(0o700).create(directory) {
            // Whatever has that name is not ours to remove.
            let _ = sweeper.as_mut().map(|sweeper| sweeper.kill().and_then(|()| sweeper.wait()));
            return Err(failure);
        }
        Ok(Scratch { directory: directory.into(), sweeper })
    }

    pub fn path(&self) -> &Path {
        &self.directory
    }

    /// Makes a file in the directory, and gives its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let path = self.directory.join(name);
        fs::write(&path, contents).map(|()| path)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let is_removed = fs::remove_dir_all(&self.directory).is_ok();
        if let Some(sweeper) = &mut self.sweeper {
            // Failures have nowhere to be reported.
            let _ = is_removed.then(|| sweeper.kill());
            let _ = sweeper.wait();
        }
    }
}
