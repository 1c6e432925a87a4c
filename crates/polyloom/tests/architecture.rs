//! The imports between modules are exactly those that the table in docs/architecture.md allows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Files that only tests compile, besides `tests.rs` and the folders `tests`.
const TEST_SUPPORT: [&str; 3] = ["testing.rs", "schedule/checks.rs", "verify/sketch.rs"];
/// The files of the crate's root, which only export.
const ROOTS: [&str; 2] = ["lib.rs", "main.rs"];

/// By module, some paths below `crate`.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn allowed(page: &str) -> Imports {
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect();
    let rows = page.lines().filter(|line| line.starts_with("| `"));
    let cells = rows.map(|row| row.split('|').collect::<Vec<_>>());
    cells.map(|cells| (cells[1].trim_matches([' ', '`']).into(), quoted(cells[3]))).collect()
}

/// The paths after `crate::` in some code, one for each name of a group in braces.
fn paths(code: &str) -> Vec<String> {
    let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let mut found = Vec::new();
    for rest in lines.collect::<String>().split("crate::").skip(1) {
        let end = rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap();
        let (path, rest) = rest.split_at(end);
        let group = rest.strip_prefix('{').and_then(|rest| rest.split('}').next());
        let names = group.unwrap_or_default().split_terminator(',').map(str::trim);
        found.extend(names.map(|name| format!("{path}{name}")));
        found.extend(group.is_none().then(|| path.to_string()));
    }
    found
}

fn gather(source: &Path, path: &Path, imports: &mut Imports) {
    let name = path.strip_prefix(source).unwrap().to_str().unwrap();
    if path.file_stem().unwrap() == "tests" || TEST_SUPPORT.contains(&name) || ROOTS.contains(&name)
    {
        return;
    }
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            gather(source, &entry.unwrap().path(), imports);
        }
    } else if name.ends_with(".rs") {
        let module = name.split(['/', '.']).next().unwrap();
        let mut found = paths(&fs::read_to_string(path).unwrap());
        found.retain(|path| !is_within(path, module));
        imports.entry(module.into()).or_default().extend(found);
    }
}

fn is_within(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

#[test]
fn each_module_uses_what_the_table_says_and_nothing_else() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let table = allowed(&fs::read_to_string(package.join("../../docs/architecture.md")).unwrap());
    let (source, mut imports) = (package.join("src"), Imports::new());
    gather(&source, &source, &mut imports);
    let mut faults = Vec::new();
    for (module, used) in &imports {
        let listed = table.get(module).unwrap_or_else(|| panic!("`{module}` is not in the table"));
        let stray = used.iter().filter(|path| !listed.iter().any(|it| is_within(path, it)));
        faults.extend(stray.map(|path| format!("`{module}` may not use `{path}`")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
