//! How `profile` and `tune` steer the `polyloom cc` of a build: through a directory, which a variable names.

use crate::cli::error::{Attempt, Result, WRITE_TEMPORARY};
use crate::options::focus::Shares;
use crate::report::document::RegionReport;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub const VARIABLE: &str = "POLYLOOM_SESSION";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// Nothing is rewritten.
    #[default]
    Original,
    /// As without a session, but with probes and line numbers.
    Traced,
    /// Likewise, but cold regions stay as written.
    Trial,
    /// Just as without a session.
    Final,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Orders {
    pub stage: Stage,
    pub shares: Shares,
    pub plan: Option<PathBuf>,
    pub pages: Vec<PageOrder>,
}

#[derive(Serialize, Deserialize)]
pub struct PageOrder {
    pub function: String,
    pub fingerprint: Option<String>,
    pub sizes: Vec<(String, i64)>,
}

/// What became of one source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Compilation {
    pub directory: PathBuf,
    pub path: PathBuf,
    pub compiler: Vec<OsString>,
    pub flags: Vec<OsString>,
    pub skipped: Option<String>,
    /// Each with the file that it lies in.
    pub regions: Vec<(PathBuf, RegionReport)>,
    pub imports: Vec<Import>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Import {
    pub caller: String,
    pub callee: String,
    pub path: PathBuf,
    /// The compiler gains by it, even where no region is rewritten.
    pub gains_anyway: bool,
}

impl Compilation {
    /// The true name of a file that the compiler was given, or has found.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let path = self.directory.join(path);
        path.canonicalize().unwrap_or(path)
    }

    pub fn source(&self) -> PathBuf {
        self.resolve(&self.path)
    }
}

pub struct Session {
    directory: PathBuf,
    pub orders: Orders,
}

impl Session {
    /// For one build. Its `directory` keeps the objects of earlier ones.
    pub fn open(directory: &Path, orders: Orders) -> Result<Session> {
        let session = Session { directory: directory.into(), orders };
        let _ = fs::remove_dir_all(session.records());
        for folder in [session.records(), session.objects()] {
            fs::create_dir_all(folder).or_cannot(WRITE_TEMPORARY)?;
        }
        let text = serde_json::to_vec(&session.orders).or_cannot("write the build's orders")?;
        fs::write(directory.join("orders"), text).or_cannot(WRITE_TEMPORARY)?;
        Ok(session)
    }

    /// The session that this process is a part of, if any.
    pub fn join() -> Option<Session> {
        let directory = PathBuf::from(env::var_os(VARIABLE)?);
        Some(Session {
            orders: serde_json::from_slice(&fs::read(directory.join("orders")).ok()?).ok()?,
            directory,
        })
    }

    fn records(&self) -> PathBuf {
        self.directory.join("records")
    }

    pub fn objects(&self) -> PathBuf {
        self.directory.join("objects")
    }

    pub fn page(&self, number: usize) -> PathBuf {
        self.records().join(format!("{number}.html"))
    }

    /// Replaces any earlier record of the same command. A source without one shows as not optimized.
    pub fn record(&self, compilation: &Compilation) {
        let Compilation { directory, path, flags, .. } = compilation;
        let key =
            BuildHasherDefault::<fnv::FnvHasher>::default().hash_one((directory, path, flags));
        let text = serde_json::to_vec(compilation).unwrap_or_default();
        let _ = fs::write(self.records().join(format!("{key:016x}.json")), text);
    }

    /// Those whose sources still exist, which a `configure` script's do not.
    pub fn compilations(&self) -> Vec<Compilation> {
        let records = fs::read_dir(self.records()).into_iter().flatten().flatten();
        let read = records.filter_map(|it| serde_json::from_slice(&fs::read(it.path()).ok()?).ok());
        let mut all: Vec<Compilation> =
            read.filter(|it: &Compilation| it.source().is_file()).collect();
        all.sort_by_cached_key(|it| (it.source(), it.flags.clone()));
        all
    }
}
