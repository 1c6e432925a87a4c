//! Replacing a file whole or not at all. The new contents are written to another file in the same
//! directory, which then takes the old one's name.

use crate::files::directory_of;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Narrowed by the umask.
const NEW_FILE_MODE: u32 = 0o666;

/// The new contents of a file, complete on its disk but not yet under its name.
pub struct Draft {
    target: PathBuf,
    file: File,
    /// Absent where the system has files without a name, which even a kill cannot leave behind.
    name: Option<tempfile::TempPath>,
}

impl Draft {
    pub fn new(target: PathBuf, bytes: &[u8]) -> io::Result<Draft> {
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

    pub fn publish(self) -> io::Result<()> {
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
