//! What the compiler reads of a source, as a digest and a list of the user's files.

use super::cache;
use super::call::Call;
use crate::front::preprocess::included::own_files;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

pub struct Reading {
    pub digest: String,
    pub files: Vec<PathBuf>,
    stamps: Vec<String>,
}

impl Reading {
    /// Absent if the preprocessor fails. It runs every time, since a new header may hide an old one.
    pub fn of(call: &Call, path: &Path, flags: &[OsString]) -> Option<Reading> {
        let mode = ["-w", "-E", "-dD", "-x", "c"].map(OsString::from);
        let run = call.preprocessed(&[flags, &mode, &[path.into()]].concat()).ok()?;
        run.succeeded().then_some(())?;
        // Their own bytes may become a part of the new text.
        let files = own_files(&run.stdout);
        let stamps = files.iter().map(|it| cache::stamp(it)).collect();
        let contents = files.iter().map(|it| fs::read(it).unwrap_or_default());
        Some(Reading { digest: cache::digest(contents.chain([run.stdout])), files, stamps })
    }

    /// Whether none of the files has been saved since.
    pub fn holds(&self) -> bool {
        self.files.iter().zip(&self.stamps).all(|(file, stamp)| cache::stamp(file) == *stamp)
    }
}
