//! Results by the hash of all that they depend on, in a directory of bounded size.
//!
//! An entry is written under another name and then renamed, and starts with its own checksum. So builds
//! may share the cache without locks, and a damaged entry is only a miss. No failure here stops a build.

use crate::cli::values::bytes;
use crate::cli::{compiler, plan_file};
use itertools::Itertools;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

const USUAL_BYTES: u64 = 256 << 20;
/// One for each first digit of a key. Each is trimmed on its own, so that no write lists them all.
const FOLDERS: u64 = 16;
const DIGITS: usize = 64;

pub struct Cache {
    directory: PathBuf,
    bytes: u64,
}

pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part.as_ref().len().to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// Changes whenever a file is written.
pub fn stamp(path: &Path) -> String {
    format!("{:?}", fs::metadata(path).ok().map(|it| (it.len(), it.modified().ok())))
}

/// Tells this build of polyloom from any other.
pub fn program() -> String {
    stamp(&env::current_exe().unwrap_or_default())
}

/// Of polyloom, its variables, and the files that those name.
pub fn digest_of_settings() -> String {
    let variables =
        env::vars_os().filter(|it| it.0.as_bytes().starts_with(b"POLYLOOM_") || it.0 == "CC");
    let variables = variables.sorted().map(|it| format!("{it:?}"));
    let words = compiler::words_of("POLYLOOM_FLAGS").unwrap_or_default();
    let names = words.iter().filter_map(|it| it.to_str()?.rsplit('=').next());
    let files = names.map(|name| stamp(&plan_file::locate(name.as_ref(), ".".as_ref())));
    // The orders of a session change from one build to the next.
    let session = env::var_os("POLYLOOM_SESSION").map(|_| format!("{:?}", SystemTime::now()));
    digest(variables.chain(files).chain(session).chain([program()]))
}

impl Cache {
    /// Absent if the user has turned it off, or has no home.
    pub fn open() -> Option<Cache> {
        let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let base = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let directory = variable("POLYLOOM_CACHE").or_else(|| Some(base()?.join("polyloom")))?;
        let limit = env::var("POLYLOOM_CACHE_SIZE").ok().and_then(|it| bytes(&it).ok());
        (directory != Path::new("off"))
            .then(|| Cache { directory, bytes: limit.unwrap_or(USUAL_BYTES) })
    }

    fn folder(&self, key: &str) -> PathBuf {
        self.directory.join(format!("results-{}", &key[..1]))
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.folder(key).join(key);
        let entry = fs::read(&path).ok()?;
        let (checksum, contents) = entry.split_at_checked(DIGITS)?;
        let _ = File::open(&path).and_then(|it| it.set_modified(SystemTime::now()));
        (digest([key.as_bytes(), contents]).as_bytes() == checksum).then(|| contents.into())
    }

    pub fn put(&self, key: &str, contents: &[u8]) {
        let _ = self.write(key, contents).and_then(|()| self.trim(&self.folder(key)));
    }

    fn write(&self, key: &str, contents: &[u8]) -> io::Result<()> {
        // Entries hold the user's sources.
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder(key))?;
        let mut file = tempfile::NamedTempFile::new_in(self.folder(key))?;
        file.write_all(&[digest([key.as_bytes(), contents]).as_bytes(), contents].concat())?;
        Ok(file.persist(self.folder(key).join(key)).map(drop)?)
    }

    /// Removes the entries that were used longest ago.
    fn trim(&self, folder: &Path) -> io::Result<()> {
        let entries = fs::read_dir(folder)?.flatten().filter_map(|entry| {
            let file = entry.metadata().ok()?;
            Some((file.modified().ok()?, file.len(), entry.path()))
        });
        let mut total = 0;
        for (_, length, path) in entries.sorted().rev() {
            total += length;
            if total > self.bytes / FOLDERS {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
