//! The other sources of a project, whose functions a file may take in.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As the build is likely to spell it.
    pub path: PathBuf,
    pub flags: Vec<OsString>,
    /// Those that it seems to define for other files.
    pub functions: Vec<String>,
}

/// What the text of a file that has taken some in no longer shows.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// For each twin, the function that it stands for.
    pub twins: BTreeMap<String, String>,
    /// The names whose declarations were copied from system headers.
    pub library_names: Vec<String>,
}

impl Imported {
    /// The name that the user knows a function by.
    pub fn original<'a>(&'a self, function: &'a str) -> &'a str {
        self.twins.get(function).map_or(function, String::as_str)
    }
}
