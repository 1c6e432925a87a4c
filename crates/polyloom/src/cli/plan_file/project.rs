//! The plan of a project: its hot functions, the choices for their regions, and what they take in from
//! other files. Paths start at the directory that holds all the sources, wherever that now lies.

use crate::cli::error::{Attempt, Result};
use crate::options::Options;
use crate::options::choices::{Choices, RegionKey};
use crate::options::project::Source;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

pub const FORMAT: i64 = 2;
const HEADER: &str = "# Choices for POLYLOOM_FLAGS=\"--plan …\", found by `polyloom tune`.\n";
/// The options whose value is a path, and those that name a macro. A plan can give a compiler no others.
pub const PATH_OPTIONS: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "-include"];
pub const MACRO_OPTIONS: [&str; 2] = ["-D", "-U"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectPlan {
    format: i64,
    /// What becomes of the functions that are not listed.
    others: Others,
    #[serde(default, rename = "function", skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Others {
    AsWritten,
    Default,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Function {
    pub file: PathBuf,
    pub name: String,
    /// The fingerprints of the regions that are cold, or gained nothing.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub as_written: BTreeSet<String>,
    #[serde(default, rename = "region", skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    #[serde(default, rename = "import", skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<Import>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Region {
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub choices: Choices,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub file: PathBuf,
    pub functions: Vec<String>,
    /// How its preprocessor's flags differ from the caller's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Flag(pub String);

impl TryFrom<String> for Flag {
    type Error = &'static str;

    fn try_from(text: String) -> std::result::Result<Flag, Self::Error> {
        let has_value = |option: &&str| text.strip_prefix(option).is_some_and(|it| !it.is_empty());
        let is_known = PATH_OPTIONS.iter().chain(&MACRO_OPTIONS).any(has_value);
        is_known
            .then_some(Flag(text))
            .ok_or("expected a flag such as -DNAME, -UNAME or -Idirectory")
    }
}

fn is_default(choices: &Choices) -> bool {
    *choices == Choices::default()
}

/// Whether a plan's name for a file fits the source at `path`.
fn fits(file: &Path, path: &Path) -> bool {
    file.file_name() == path.file_name() && path.canonicalize().is_ok_and(|it| it.ends_with(file))
}

impl ProjectPlan {
    pub fn new(functions: Vec<Function>) -> ProjectPlan {
        ProjectPlan { format: FORMAT, others: Others::AsWritten, functions }
    }

    pub fn text(&self) -> Result<String> {
        Ok(HEADER.to_owned() + &toml::to_string(self).or_cannot("write the plan")?)
    }

    /// Drops the choices for regions that a build does not have, and tells whether there were any.
    pub fn drop_absent(&mut self, exists: impl Fn(&str, &str) -> bool) -> bool {
        let mut has_dropped = false;
        for Function { name, regions, .. } in &mut self.functions {
            let count = regions.len();
            regions.retain(|it| it.choices.in_parts || exists(name, &it.fingerprint));
            has_dropped |= regions.len() < count;
        }
        has_dropped
    }

    /// Of two names that fit, as `a.c` and `lib/a.c` may, the longer is meant.
    fn functions_of(&self, source: &Path) -> Vec<&Function> {
        self.functions
            .iter()
            .filter(|it| fits(&it.file, source))
            .max_set_by_key(|it| it.file.iter().count())
    }

    pub fn names(&self, source: &Path) -> bool {
        !self.functions_of(source).is_empty() || !self.exports(source).is_empty()
    }

    pub fn apply(&self, source: &Path, options: &mut Options) {
        // No timing tells what would save memory or traffic.
        options.focus.is_exclusive =
            self.others == Others::AsWritten && options.is_for_speed_alone();
        for function in self.functions_of(source) {
            let key = |it: &String| RegionKey {
                function: function.name.clone(),
                fingerprint: it.clone(),
            };
            let left = function
                .as_written
                .iter()
                .map(|it| (key(it), Choices { as_written: true, ..Choices::default() }));
            let chosen =
                function.regions.iter().map(|it| (key(&it.fingerprint), it.choices.clone()));
            options.by_region.extend(left.chain(chosen));
            options.focus.functions.insert(function.name.clone());
        }
    }

    /// The regions that a report of the source should list.
    pub fn expected(&self, source: &Path) -> Vec<RegionKey> {
        let keys = |function: &Function| {
            let whole = function.regions.iter().filter(|it| !it.choices.in_parts);
            whole
                .map(|it| RegionKey {
                    function: function.name.clone(),
                    fingerprint: it.fingerprint.clone(),
                })
                .collect_vec()
        };
        self.functions_of(source).into_iter().flat_map(keys).collect()
    }

    pub fn exports(&self, source: &Path) -> Vec<String> {
        let imports =
            self.functions.iter().flat_map(|it| &it.imports).filter(|it| fits(&it.file, source));
        imports.flat_map(|it| it.functions.clone()).unique().collect()
    }

    /// The files that a source with these flags takes functions from, and its functions that do so.
    pub fn imports(&self, source: &Path, flags: &[OsString]) -> (Vec<Source>, BTreeSet<String>) {
        let callers =
            self.functions_of(source).into_iter().filter(|it| !it.imports.is_empty()).collect_vec();
        let Some(root) = callers.first().map(|it| root(source, &it.file)) else {
            return Default::default();
        };
        let mut sources: Vec<Source> = Vec::new();
        for Import { file, functions, flags: own } in callers.iter().flat_map(|it| &it.imports) {
            let path = root.join(file);
            if let Some(known) = sources.iter_mut().find(|it| it.path == path) {
                known.functions.extend(functions.iter().cloned());
                continue;
            }
            // The first directory that has a header counts, and the last definition of a macro.
            let (mut before, mut after) = (Vec::new(), Vec::new());
            for Flag(flag) in own {
                match PATH_OPTIONS
                    .iter()
                    .find_map(|option| Some((option, flag.strip_prefix(option)?)))
                {
                    Some((option, value)) => {
                        before.extend([option.into(), safe(root.join(value)).into_os_string()])
                    }
                    None => after.push(flag.into()),
                }
            }
            sources.push(Source {
                path: safe(path),
                flags: [&before, flags, &after].concat(),
                functions: functions.clone(),
            });
        }
        (sources, callers.iter().map(|it| it.name.clone()).collect())
    }
}

/// A compiler would take a name that starts like an option for one.
fn safe(path: PathBuf) -> PathBuf {
    if path.to_string_lossy().starts_with(['-', '@']) || path == Path::new("") {
        Path::new(".").join(path)
    } else {
        path
    }
}

/// The directory that `file` starts at, spelled as the build would spell it on the way to the `source`.
fn root(source: &Path, file: &Path) -> PathBuf {
    let depth = file.components().filter(|it| matches!(it, Component::Normal(_))).count();
    let up = |path: &Path| path.ancestors().nth(depth).unwrap_or(Path::new("")).to_owned();
    if source.ends_with(file) {
        return up(source);
    }
    let [here, source] = [Path::new("."), source].map(|it| it.canonicalize().unwrap_or_default());
    pathdiff::diff_paths(up(&source), here).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_for_an_absent_region_are_dropped_unless_they_part_it() {
        let region = |fingerprint: &str, in_parts| Region {
            fingerprint: fingerprint.into(),
            choices: Choices { in_parts, ..Choices::default() },
        };
        let regions = vec![region("here", false), region("gone", false), region("parted", true)];
        let mut plan = ProjectPlan::new(vec![Function { regions, ..Function::default() }]);
        assert!(plan.drop_absent(|_, it| it == "here"));
        let left = plan.functions[0].regions.iter().map(|it| &*it.fingerprint).collect_vec();
        assert_eq!(left, ["here", "parted"]);
        assert!(!plan.drop_absent(|_, it| it == "here"));
    }
}
