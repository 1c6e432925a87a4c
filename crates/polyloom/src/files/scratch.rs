//! A temporary directory that goes away however polyloom ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use tempfile::TempDir;

pub struct Scratch {
    directory: TempDir,
    /// A shell that removes the directory once its input closes, which a kill also brings about.
    sweeper: Option<Child>,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let directory = TempDir::with_prefix("polyloom-")?;
        let sweeper = Command::new("/bin/sh")
            .args(["-c", r#"read -r line; rm -rf -- "$1""#, "sh"])
            .arg(directory.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Scratch { directory, sweeper: sweeper.ok() })
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(sweeper) = &mut self.sweeper {
            // If this fails, dropping the directory removes it.
            let _ = sweeper.wait();
        }
    }
}
