//! Building with the plan of a project.

use super::support::project::has;
use super::{MAKE, PLAN, SIZES, edit, expected, is_bound, pipeline};

const WITH_PLAN: &str = "export POLYLOOM_FLAGS='--plan app.plan -v';";

#[test]
fn stages_of_other_files_are_fused_and_need_less_memory() {
    let project = pipeline();
    for compiler in ["gcc", "clang-19"].into_iter().filter(|it| !super::support::lacks(&[it])) {
        let ran =
            project.succeeds(&format!("{WITH_PLAN} POLYLOOM_CC={compiler} {MAKE} -B && {SIZES}"));
        assert_eq!(ran.stdout, expected(&project));
        has(&ran.stderr, "main.c:7: enhance: optimized: fused");
        has(&ran.stderr, "`enhance` takes in `across` of `stages.c`");
        assert!(
            !ran.stderr.contains("no longer fits")
                && is_bound(&project, "main.o", "stages.o image.o")
        );
        // That is room for three images of 16 MB, and the original holds seven.
        project.succeeds("ulimit -d 48000 && ./app 2000");
    }
    assert_ne!(project.shell("ulimit -d 48000 && plain/app 2000").status, Some(0));
}

#[test]
fn an_edited_callee_counts_at_once_without_dependency_files() {
    let project = pipeline();
    let before = project.succeeds(&format!("{WITH_PLAN} {MAKE} && {SIZES}")).stdout;
    edit(&project, "stages.c", "middle = 2", "middle = 3");
    // The second build does not even use polyloom.
    for make in [format!("{WITH_PLAN} {MAKE}"), "touch stages.c && make -s".into()] {
        let after = project.succeeds(&format!("{make} && {SIZES}")).stdout;
        assert!(after == expected(&project) && after != before);
        assert!(!is_bound(&project, "main.o", "stages.o image.o"));
    }
}

#[test]
fn a_dependency_file_names_the_callees_their_headers_and_the_plan() {
    let project = pipeline();
    project.write("own.h", "#define MIDDLE 2\n");
    edit(
        &project,
        "stages.c",
        "static const float middle = 2",
        "#include \"own.h\"\nstatic const float middle = MIDDLE",
    );
    let make = format!("{WITH_PLAN} export POLYLOOM_CACHE=cache; {MAKE} CPPFLAGS=-MMD && {SIZES}");
    project.succeeds(&make);
    ["stages.c", "image.c", "own.h", "app.plan"]
        .iter()
        .for_each(|it| has(&project.read("main.d"), it));
    edit(&project, "own.h", "2", "5");
    assert_eq!(project.succeeds(&make).stdout, expected(&project));
    assert!(is_bound(&project, "main.o", "stages.o image.o"));
    project.succeeds("rm app.plan && make -s CPPFLAGS=-MMD");
}

#[test]
fn an_edited_region_gets_the_default_with_a_remark() {
    let project = pipeline();
    edit(&project, "main.c", "0.5f", "0.25f");
    let ran = project.succeeds(&format!("POLYLOOM_FLAGS='--plan app.plan' {MAKE} && {SIZES}"));
    has(&ran.stderr, "main.c: `app.plan` no longer fits `enhance`, which gets the default choices");
    assert_eq!((ran.stdout, ran.stderr.lines().count()), (expected(&project), 1));
    project.succeeds("ulimit -d 48000 && ./app 2000");
}

#[test]
fn explain_does_not_call_a_plan_stale_that_needs_other_files() {
    let ran = pipeline().succeeds("polyloom explain main.c --plan app.plan");
    has(&ran.stderr, "`enhance` is planned without the functions of other files");
    assert!(!ran.stderr.contains("no longer fits"));
}

#[test]
fn a_plan_is_found_from_another_directory_and_leaves_other_functions_alone() {
    let project = pipeline();
    let build = "mkdir build && cd build && polyloom cc -O3 -ffp-contract=off -c ../*.c && cc *.o -o ../app && cd ..";
    let ran = project.succeeds(&format!("{WITH_PLAN} {build} && {SIZES}"));
    assert_eq!(ran.stdout, expected(&project));
    assert!(is_bound(&project, "build/main.o", "build/stages.o build/image.o"));
    assert!(!ran.stderr.contains("across: optimized"), "{}", ran.stderr);
    project.write("app.plan", PLAN.replace("\"as-written\"", "\"default\""));
    has(&project.succeeds(&format!("{WITH_PLAN} polyloom cc -O3 -c stages.c")).stderr, "across: ");
}

#[test]
fn a_plan_gives_the_compiler_only_macros_and_directories() {
    let project = pipeline();
    project.write(
        "app.plan",
        PLAN.replace("flags = [\"-DUNUSED=1\"]", "flags = [\"-fplugin=./x.so\"]"),
    );
    let ran = project.succeeds(&format!("{WITH_PLAN} polyloom cc -O3 -c main.c"));
    has(
        &ran.stderr,
        "compiles the original instead: the plan is malformed: expected a flag such as",
    );
}

#[test]
fn a_stride_that_was_seen_is_tested_before_it_is_relied_on() {
    let project = pipeline();
    project.write("taps.c", include_str!("taps.c"));
    let report = project.succeeds("polyloom explain --json taps.c").stdout;
    let report: polyloom::Report = serde_json::from_str(&report).unwrap();
    let region = format!(
        "[[function.region]]\nfingerprint = {:?}",
        report.regions[0].fingerprint.as_ref().unwrap()
    );
    let choices = "choices = { vectorize = 'always', constants = { step = 1, taps = 4 }, sizes = { n = 300 } }";
    project.write("taps.plan", format!("format = 2\nothers = 'as-written'\n[[function]]\nfile = 'taps.c'\nname = 'filter'\n{region}\n{choices}"));
    let ran = project
        .succeeds("polyloom check taps.c --plan taps.plan -v --args 0 --args 1 --args 300 -- -O3");
    has(&ran.stderr, "the loops have their plain form");
    assert_eq!(ran.stdout.matches("same results").count(), 3, "{}", ran.stdout);
}
