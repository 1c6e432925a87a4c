//! The cache of `polyloom cc`.

use super::support::project::{KERNEL, Project, has};

const COMPILE: &str = "POLYLOOM_CACHE=cache POLYLOOM_FLAGS='-v --scheduler pluto' polyloom cc ./logged -O2 -Ifirst -Isecond -c k.c";

/// With a compiler that logs its commands.
fn project() -> Project {
    let project = Project::new();
    project.script("logged", "echo \"$*\" >> log; exec gcc \"$@\"");
    project.write("k.c", format!("#include <step.h>\n{}", KERNEL.replace("+ i;", "+ STEP;")));
    project.write("second/step.h", "#define STEP 1\n");
    project
}

/// Whether the source was read to be planned, the object, and the messages.
fn compile(project: &Project, line: &str) -> (bool, Vec<u8>, String) {
    let ran = project.succeeds(&format!("rm -f log && {line}"));
    has(&ran.stderr, "kernel: optimized");
    let is_planned =
        project.read("log").lines().any(|it| it.contains("-E") && it.contains("/polyloom-"));
    (is_planned, std::fs::read(project.path("k.o")).unwrap(), ran.stderr)
}

#[test]
fn an_unchanged_file_is_not_planned_again() {
    let project = project();
    let (first, second) = (compile(&project, COMPILE), compile(&project, COMPILE));
    assert!(first.0 && !second.0 && first.1 == second.1 && first.2 == second.2);
    assert!(
        compile(&project, &COMPILE.replace("=cache", "=off")).0 && !project.path("off").exists()
    );
    assert_eq!(project.succeeds("stat -c %a cache").stdout, "700\n");
}

#[test]
fn any_change_of_what_the_compiler_reads_is_a_miss() {
    let project = project();
    let mut objects = vec![compile(&project, COMPILE).1];
    for change in [
        "echo '#define STEP 2' > second/step.h",
        "mkdir first && echo '#define STEP 3' > first/step.h",
        "sed -i s/+=/-=/ k.c",
    ] {
        let (is_planned, object, _) = compile(&project, &format!("{change} && {COMPILE}"));
        assert!(is_planned && !objects.contains(&object), "{change}");
        objects.push(object);
    }
    assert!(compile(&project, &format!("{COMPILE} -fwrapv")).0);
    assert!(compile(&project, &COMPILE.replace("-v", "-v --no-tile")).0);
}

#[test]
fn a_damaged_or_unwritable_cache_costs_only_time() {
    let project = project();
    let object = compile(&project, COMPILE).1;
    for damage in
        ["sed -i s/STEP/9999/ cache/*/*", "truncate -s 70 cache/*/*", "rm -r cache && touch cache"]
    {
        let (is_planned, again, _) = compile(&project, &format!("{damage} && {COMPILE}"));
        assert!(is_planned && again == object, "{damage}");
    }
}

#[test]
fn parallel_builds_share_a_cache_of_bounded_size() {
    let project = project();
    let each = "polyloom cc -O2 -Isecond -DN=$((i % 20)) -c k.c -o $i.o";
    let variables = "export POLYLOOM_CACHE=cache POLYLOOM_CACHE_SIZE=160K POLYLOOM_FLAGS='--scheduler original'";
    let ran = project.succeeds(&format!("{variables}; for i in $(seq 30); do {each} & done; wait; cksum *.o | cut -d' ' -f1 | uniq -c"));
    assert_eq!((ran.stdout.split_whitespace().next(), &*ran.stderr), (Some("30"), ""));
    let sizes = project
        .succeeds("for folder in cache/*; do cat /dev/null $(find $folder -type f) | wc -c; done")
        .stdout;
    let sizes: Vec<u64> = sizes.lines().map(|it| it.parse().unwrap()).collect();
    assert!(sizes.iter().all(|&it| it <= 10240) && sizes.iter().any(|&it| it > 0), "{sizes:?}");
}
