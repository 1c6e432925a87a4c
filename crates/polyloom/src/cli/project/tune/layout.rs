//! A project's sources and hot functions, and the plans that give them choices.

use super::search::{Key, Winners};
use crate::cli::compiler::database::anchored;
use crate::cli::compiler::flags;
use crate::cli::input::read_source;
use crate::cli::plan_file::project::{
    Flag, Function, Import, MACRO_OPTIONS, PATH_OPTIONS, ProjectPlan, Region,
};
use crate::cli::project::attribution::{self, likeness};
use crate::cli::project::baseline::Baseline;
use crate::cli::project::session::Compilation;
use crate::front::imports::defined_functions;
use crate::options::choices::Choices;
use crate::options::focus::LEAST_HOT_SHARE;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct Layout {
    /// The directory that holds all the sources.
    root: PathBuf,
    sources: Vec<Source>,
    /// Each hot function, with the number of the source that compiles it.
    hot: BTreeSet<(usize, String)>,
    pub has_threads: bool,
}

struct Source {
    /// From the root.
    file: PathBuf,
    functions: Vec<String>,
    /// Those for the preprocessor, each in one word, with paths from the root.
    flags: Vec<String>,
}

impl Layout {
    pub fn new(baseline: &Baseline) -> Layout {
        let all = baseline.built.compilations.iter().unique_by(|it| it.source()).collect_vec();
        let paths = all.iter().map(|it| it.source()).collect_vec();
        let root =
            paths[0].ancestors().skip(1).find(|it| paths.iter().all(|path| path.starts_with(it)));
        let root = root.unwrap_or(Path::new("/")).to_owned();
        let source = |(compilation, path): (&&Compilation, &PathBuf)| Source {
            file: path.strip_prefix(&root).unwrap_or(path).into(),
            functions: defined_functions(&read_source(path).unwrap_or_default()),
            flags: preprocessor_flags(compilation, &root),
        };
        let sources = all.iter().zip(&paths).map(source).collect();
        let mut hot = BTreeSet::new();
        for stack in baseline.observed.stacks.iter().unique_by(|it| &it.frames) {
            // A function of a header is compiled with the source that calls it.
            let mut home = None;
            for (function, file, _) in attribution::lines(stack).rev() {
                let namesakes = paths.iter().positions(|it| it.file_name() == file.file_name());
                home = namesakes.max_by_key(|&at| likeness(file, &paths[at])).or(home);
                let is_hot = baseline.shares[function].values().sum::<u32>() >= LEAST_HOT_SHARE;
                hot.extend(home.filter(|_| is_hot).map(|home| (home, function.to_string())));
            }
        }
        Layout {
            root,
            sources,
            hot,
            has_threads: all.iter().any(|it| flags::enable_openmp(&it.flags)),
        }
    }

    /// The name that a plan has for a file.
    pub fn name(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).unwrap_or(path).into()
    }

    /// A plan in which every hot function may take in any other.
    pub fn trial(&self, choices: &[(Key, Choices)]) -> ProjectPlan {
        let function = |(home, name): &(usize, String)| {
            let file = self.sources[*home].file.clone();
            let own = choices.iter().filter(|(key, _)| key.file == file && key.function == *name);
            let regions = own.filter_map(|(key, choices)| {
                Some(Region { fingerprint: key.fingerprint.clone()?, choices: choices.clone() })
            });
            let others = self
                .sources
                .iter()
                .enumerate()
                .filter(|(at, it)| at != home && !it.functions.is_empty());
            let imports =
                others.map(|(_, it)| self.import(*home, it, it.functions.clone())).collect();
            Function {
                regions: regions.collect(),
                file,
                name: name.clone(),
                imports,
                ..Function::default()
            }
        };
        ProjectPlan::new(self.hot.iter().map(function).collect())
    }

    /// A plan with only the functions that gain, and only what they need for that.
    pub fn plan(&self, winners: &Winners) -> ProjectPlan {
        let function = |(home, name): &(usize, String)| {
            let file = self.sources[*home].file.clone();
            let is_own = |key: &Key| key.file == file && key.function == *name;
            let own = winners.regions.iter().filter(|it| is_own(&it.key)).collect_vec();
            let imports =
                winners.regions.iter().filter(|it| it.key.file == file).flat_map(|it| &it.imports);
            let imports = imports.filter(|it| it.caller == *name).collect_vec();
            (own.iter().any(|it| !it.choices.in_parts) || !imports.is_empty()).then_some(())?;
            let regions =
                own.iter().filter(|it| it.has_plan || it.choices.in_parts).filter_map(|it| {
                    Some(Region {
                        fingerprint: it.key.fingerprint.clone()?,
                        choices: it.choices.clone(),
                    })
                });
            let regions = regions.collect_vec();
            let left =
                winners.left.iter().filter(|it| is_own(it)).filter_map(|it| it.fingerprint.clone());
            let mut taken: BTreeMap<&PathBuf, BTreeSet<String>> = BTreeMap::new();
            for import in imports {
                taken.entry(&import.path).or_default().insert(import.callee.clone());
            }
            let imports = taken.into_iter().filter_map(|(file, callees)| {
                Some(self.import(
                    *home,
                    self.sources.iter().find(|it| it.file == *file)?,
                    callees.into_iter().collect(),
                ))
            });
            Some(Function {
                as_written: left
                    .filter(|it| regions.iter().all(|region| region.fingerprint != *it))
                    .collect(),
                regions,
                imports: imports.collect(),
                file,
                name: name.clone(),
            })
        };
        ProjectPlan::new(self.hot.iter().filter_map(function).collect())
    }

    fn import(&self, home: usize, source: &Source, functions: Vec<String>) -> Import {
        let own = &self.sources[home].flags;
        let dropped = own.iter().filter(|it| !source.flags.contains(it));
        let undefined = dropped.filter_map(|it| {
            Some(format!("-U{}", it.strip_prefix("-D")?.split(['=', '(']).next()?))
        });
        let added = source.flags.iter().filter(|it| !own.contains(it)).cloned();
        Import {
            file: source.file.clone(),
            functions,
            flags: undefined.chain(added).map(Flag).collect(),
        }
    }
}

fn preprocessor_flags(compilation: &Compilation, root: &Path) -> Vec<String> {
    let joined = |flag: flags::Flag| {
        if let Some((option, value)) =
            MACRO_OPTIONS.iter().find_map(|it| Some((it, flag.value(it)?)))
        {
            return Some(format!("{option}{}", value.to_str()?));
        }
        let words = anchored(&flag, &compilation.directory);
        let (option, value) =
            PATH_OPTIONS.iter().find_map(|it| Some((it, flags::value(&words, it)?)))?;
        let path = pathdiff::diff_paths(Path::new(value).canonicalize().ok()?, root)?;
        Some(format!("{option}{}", Path::new(".").join(path).to_str()?))
    };
    flags::classify(&compilation.flags).into_iter().filter_map(joined).collect()
}
