//! The other sources of a project, as its plan or its compilation database tells them.

use super::Context;
use super::cache::{self, Cache};
use crate::cli::compiler::database;
use crate::cli::error::Result;
use crate::cli::input::read_source;
use crate::cli::paths::same_file;
use crate::cli::plan_file::{self, PlanFile};
use crate::front::imports::defined_functions;
use crate::options::project::Source;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

#[derive(Debug, Default)]
pub struct Neighbours {
    pub sources: Vec<Source>,
    /// The functions that are to take theirs in, if a plan names them.
    pub callers: Option<BTreeSet<String>>,
    /// Those of the source itself that others may take in.
    pub exports: Vec<String>,
}

impl Neighbours {
    /// `flags` are those that the source is read with.
    pub fn of(
        context: &Context,
        plan: Option<&PlanFile>,
        (path, text): (&Path, &[u8]),
        flags: &[OsString],
    ) -> Result<Neighbours> {
        if let Some(plan) = plan.and_then(PlanFile::project) {
            let (sources, callers) = plan.imports(path, flags);
            return Ok(Neighbours { sources, callers: Some(callers), exports: plan.exports(path) });
        }
        let Some(database) = &context.environment.compile_commands else {
            return Ok(Neighbours::default());
        };
        let dry_run = context.call.dry_run();
        let all = database::sources(&plan_file::locate(database, path), dry_run.is_clang())?;
        let functions = index(all.iter().map(|it| &it.0));
        let source = |((path, mut flags), functions): ((PathBuf, Vec<OsString>), _)| {
            flags.extend(dry_run.restrictions());
            Source { path, flags, functions }
        };
        let sources =
            all.into_iter().zip(functions).map(source).filter(|it| !same_file(&it.path, path));
        Ok(Neighbours {
            sources: sources.collect(),
            callers: None,
            exports: defined_functions(text),
        })
    }
}

/// The functions of each file. Every command of a build needs them, so they are kept.
fn index<'a>(paths: impl Iterator<Item = &'a PathBuf> + Clone) -> Vec<Vec<String>> {
    let stamps =
        paths.clone().map(|path| format!("{:?} {}", path.canonicalize().ok(), cache::stamp(path)));
    let (key, cache) = (cache::digest(stamps.chain([cache::program()])), Cache::open());
    let kept = cache.as_ref().and_then(|cache| serde_json::from_slice(&cache.get(&key)?).ok());
    kept.unwrap_or_else(|| {
        let all: Vec<_> =
            paths.map(|path| defined_functions(&read_source(path).unwrap_or_default())).collect();
        cache
            .iter()
            .for_each(|cache| cache.put(&key, &serde_json::to_vec(&all).unwrap_or_default()));
        all
    })
}
