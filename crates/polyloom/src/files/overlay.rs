//! A description for clang's `-ivfsoverlay`, under which it reads other text by the sources' names.

use super::scratch::Scratch;
use super::write_dated;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{env, io, path};

pub struct Overlay {
    pub path: PathBuf,
    _scratch: Scratch,
}

impl Overlay {
    /// Takes each original with the code that replaces it.
    pub fn new<'a>(files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> io::Result<Overlay> {
        let scratch = Scratch::new()?;
        let mut roots = Vec::new();
        for (index, (original, code)) in files.enumerate() {
            let copy = path::absolute(scratch.path().join(format!("{index}.c")))?;
            write_dated(&copy, code, original)?;
            let copy = serde_json::to_value(copy)?;
            for name in absolute_names(original) {
                let name = serde_json::to_value(name)?;
                roots.push(json!({"type": "file", "name": name, "external-contents": copy}));
            }
        }
        let description = json!({"version": 0, "use-external-names": false, "roots": roots});
        let path = scratch.write("overlay.yaml", description.to_string())?;
        Ok(Overlay { path, _scratch: scratch })
    }
}

/// The names by which clang may look for a file in the overlay. It starts from `$PWD` if that is the
/// current directory, and resolves `..` without regard to symbolic links.
fn absolute_names(file: &Path) -> BTreeSet<PathBuf> {
    let current = env::current_dir().ok();
    let logical = env::var_os("PWD").map(PathBuf::from);
    let logical = logical.filter(|path| path.is_absolute() && path.canonicalize().ok() == current);
    let resolved = |directory: PathBuf| {
        let mut name = PathBuf::new();
        for part in directory.join(file).components() {
            if part == Component::ParentDir { _ = name.pop() } else { name.push(part) }
        }
        name
    };
    current.into_iter().chain(logical).map(resolved).collect()
}
