//! The directory that keeps files and results, each under a hash of all that it depends on.

use crate::Result;
use fnv::FnvHasher;
use serde::{Serialize, de::DeserializeOwned};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn key(value: impl Hash) -> String {
    let mut hasher = FnvHasher::default();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Has `make` write the file unless it exists. An interruption leaves no part of it.
pub fn file(path: PathBuf, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !path.exists() {
        let partial = path.with_extension(format!("{}.partial", std::process::id()));
        make(&partial)?;
        std::fs::rename(partial, &path)?;
    }
    Ok(path)
}

pub fn text(path: PathBuf, text: &str) -> Result<PathBuf> {
    file(path, |path| Ok(std::fs::write(path, text)?))
}

/// The value in the file, which `compute` gives if there is none yet.
pub fn value<T: Serialize + DeserializeOwned>(
    path: PathBuf,
    compute: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let path = file(path, |path| Ok(std::fs::write(path, serde_json::to_vec(&compute()?)?)?))?;
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let shown = format!("{command:?}");
    let output = command.output().map_err(|error| format!("{shown}: {error}"))?;
    if !output.status.success() {
        let messages = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{shown} ended with {}\n{messages}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
