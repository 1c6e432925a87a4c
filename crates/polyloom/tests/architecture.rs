//! The imports between modules are exactly those of the table in docs/architecture.md, and they
//! form no cycle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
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
    let table = page.lines().skip_while(|line| !line.starts_with("| Module |"));
    let rows = table.skip(2).take_while(|line| line.starts_with('|'));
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

fn table() -> Imports {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/architecture.md");
    allowed(&fs::read_to_string(page).unwrap())
}

fn imports() -> Imports {
    let (source, mut imports) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Imports::new());
    gather(&source, &source, &mut imports);
    imports
}

#[test]
fn each_module_uses_only_what_the_table_allows() {
    let (table, mut faults) = (table(), Vec::new());
    for (module, used) in &imports() {
        let listed = table.get(module).unwrap_or_else(|| panic!("`{module}` is not in the table"));
        let stray = used.iter().filter(|path| !listed.iter().any(|it| is_within(path, it)));
        faults.extend(stray.map(|path| format!("`{module}` may not use `{path}`")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_table_allows_only_what_is_used() {
    let (imports, mut faults) = (imports(), Vec::new());
    for (module, listed) in &table() {
        let Some(used) = imports.get(module) else {
            faults.push(format!("there is no module `{module}`"));
            continue;
        };
        let unused = listed.iter().filter(|it| !used.iter().any(|path| is_within(path, it)));
        faults.extend(unused.map(|path| format!("`{module}` does not use `{path}`")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A shortest chain of imports that leads from `start` back to it.
fn cycle_through<'a>(start: &'a str, imports: &'a Imports) -> Option<Vec<&'a str>> {
    let (mut chains, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(chain) = chains.pop_front() {
        for path in imports.get(chain[chain.len() - 1]).into_iter().flatten() {
            let module = path.split("::").next().unwrap();
            let longer = [&chain[..], &[module]].concat();
            if module == start {
                return Some(longer);
            }
            if seen.insert(module) {
                chains.push_back(longer);
            }
        }
    }
    None
}

#[test]
fn the_imports_form_no_cycle() {
    let imports = imports();
    let cycles = imports.keys().filter_map(|module| cycle_through(module, &imports));
    let cycles: Vec<String> = cycles.map(|cycle| cycle.join(" uses ")).collect();
    assert!(cycles.is_empty(), "{}", cycles.join("\n"));
}
