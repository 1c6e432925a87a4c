//! A copy of isl on disk: its version, and whether the loader would find it.

use std::path::{Path, PathBuf};

pub const NAMES: [&str; 5] =
    ["libisl.so.23", "libisl.23.dylib", "libisl.so", "libisl.dylib", "libisl.a"];

/// isl 0.23 and 0.24 have the same file name as this version, so the name says too little.
pub const OLDEST: Version = (0, 25);

pub type Version = (u32, u32);

#[derive(Debug, PartialEq)]
pub struct Library {
    pub directory: PathBuf,
    pub name: String,
    pub version: Option<Version>,
    pub needs_gmp: bool,
}

pub fn names_in(directory: &Path) -> Vec<PathBuf> {
    NAMES.iter().map(|name| directory.join(name)).collect()
}

/// The first of these files that is recent enough, or else one for each directory that has any.
pub fn first_suitable(paths: Vec<PathBuf>) -> Result<Library, Vec<Library>> {
    let mut unsuitable = Vec::<Library>::new();
    for library in paths.iter().filter_map(|path| Library::read(path)) {
        if library.version >= Some(OLDEST) {
            return Ok(library);
        }
        if unsuitable.iter().all(|known| known.directory != library.directory) {
            unsuitable.push(library);
        }
    }
    Err(unsuitable)
}

impl Library {
    /// Finds the text that `isl_version` returns, such as `isl-0.25-GMP`. Calling the function
    /// would not work for an archive, or for another processor.
    fn read(path: &Path) -> Option<Library> {
        let bytes = std::fs::read(path).ok()?;
        let texts = bytes.split(|byte| !byte.is_ascii_graphic());
        let found = texts.filter_map(|text| str::from_utf8(text).ok()).find_map(|text| {
            let (numbers, arithmetic) = text.rsplit_once("isl-")?.1.split_once('-')?;
            let mut numbers = numbers.split('.').map(|number| number.parse().ok());
            let version = (numbers.next()??, numbers.next()??);
            let is_it = ["GMP", "IMath", "IMath-32"].iter().any(|it| arithmetic.ends_with(it));
            is_it.then_some((version, arithmetic.ends_with("GMP")))
        });
        Some(Library {
            directory: path.parent()?.canonicalize().ok()?,
            name: path.file_name()?.to_str()?.into(),
            version: found.map(|(version, _)| version),
            needs_gmp: found.is_some_and(|(_, needs_gmp)| needs_gmp),
        })
    }

    pub fn is_static(&self) -> bool {
        self.name.ends_with(".a")
    }

    /// The directory that a program has to name, unless the loader looks there anyway.
    pub fn run_path(&self) -> Option<&Path> {
        let is_multiarch = self.directory.file_name()?.to_string_lossy().contains("-linux-");
        let base = if is_multiarch { self.directory.parent()? } else { &self.directory };
        let is_usual = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"].map(Path::new).contains(&base);
        (!is_usual && !self.is_static()).then_some(&self.directory)
    }
}
