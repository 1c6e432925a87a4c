//! Projects of several files, with the real build tools. docs/projects.md gives what they promise.

mod cache;
mod imports;
mod plans;
mod profile;
mod tools;

#[path = "../support/mod.rs"]
pub mod support;

use support::project::Project;

const PLAN: &str = include_str!("../plans/format-2.plan");
const MAKE: &str = "make -s -j2 CC='polyloom cc'";
/// What the pipeline prints at no size, at one pixel, and at sizes below and above its test.
const SIZES: &str = "for n in 0 1 9 300; do ./app $n; done";

/// The example whose stages lie in other files, with its plan.
fn pipeline() -> Project {
    let project = Project::new();
    let example = support::workspace().join("examples/project");
    project.succeeds(&format!("rm k.c && cp '{}'/*.[ch] '{0}'/Makefile .", example.display()));
    project.write("app.plan", PLAN);
    project
}

/// What the sources print when gcc alone builds them.
fn expected(project: &Project) -> String {
    project
        .succeeds(&format!(
            "mkdir -p plain && cd plain && gcc -ffp-contract=off ../*.c -o app && {SIZES}"
        ))
        .stdout
}

/// Whether the caller has a twin, and the other objects have all the markers that it tests.
fn is_bound(project: &Project, caller: &str, others: &str) -> bool {
    let markers = |objects: &str| {
        let symbols = project.succeeds(&format!("nm {objects}")).stdout;
        symbols
            .split_whitespace()
            .filter(|it| it.starts_with("polyloom_"))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let (tested, defined) = (markers(&format!("-u {caller}")), markers(others));
    !tested.is_empty() && tested.iter().all(|it| defined.contains(it))
}

/// Waits until a file that is written now is newer than all before it.
fn edit(project: &Project, name: &str, old: &str, new: &str) {
    let text = project.read(name);
    assert!(text.contains(old), "no `{old}` in {name}");
    std::thread::sleep(std::time::Duration::from_millis(20));
    project.write(name, text.replace(old, new));
}
