//! `opt --dump-after` shows a step's result on standard error, and changes nothing else.

use crate::{KERNEL, Project, has};

#[test]
fn each_step_prints_its_own_result_and_leaves_the_code_alone() {
    let project = Project::new();
    let plain = project.succeeds("polyloom opt k.c -q");
    assert_eq!(plain.stderr, "");
    for (step, subject, content) in [
        ("parse", "k.c", "kernel"),
        ("normalize", "kernel, line 2", "a[i][j] += b[i][j] + i"),
        ("model", "kernel, line 2", "S1"),
        ("plan", "kernel, line 2", "profitable"),
        ("loops", "kernel, line 2", "for"),
    ] {
        let ran = project.succeeds(&format!("polyloom opt k.c -q --dump-after {step}"));
        assert_eq!(ran.stdout, plain.stdout);
        let (title, result) = ran.stderr.split_once('\n').unwrap();
        assert_eq!(title, format!("== after {step}: {subject} =="));
        has(result, content);
        assert!(!result.contains("== after"), "{result}");
    }
    project.fails("polyloom opt k.c --dump-after nothing", 2, "normalize");
}

#[test]
fn a_plan_that_is_not_taken_says_why_and_has_no_loops() {
    let project = Project::new();
    project.write("k.c", KERNEL.replace("< n", "< 4"));
    let plan = project.succeeds("polyloom opt k.c -q --dump-after plan").stderr;
    has(&plan, "unprofitable, since");
    assert_eq!(project.succeeds("polyloom opt k.c -q --dump-after loops").stderr, "");
}

#[test]
fn every_variant_is_modelled_but_only_the_chosen_one_gets_loops() {
    let project = Project::new();
    project.write(
        "k.c",
        "static void bump(int n, double *row) {
           for (int i = 1; i < n; i++) for (int j = i; j < n; j++) row[0] += row[j];
         }
         void kernel(int n, double a[restrict n][n], double *restrict b) {
         #pragma scop
           for (int t = 0; t < n; t++) bump(n, b);
           for (int j = 0; j < n; j++) for (int i = 0; i < n; i++) a[i][j] += b[j];
         #pragma endscop
         }",
    );
    let dump = |step| project.succeeds(&format!("polyloom opt k.c -q --dump-after {step}")).stderr;
    has(&dump("normalize"), "callees inlined");
    assert_eq!(dump("normalize").matches("== after").count(), 2);
    assert!(dump("loops").starts_with("== after loops: kernel, line 5 =="));
}

#[test]
fn a_later_failure_does_not_lose_the_dump() {
    let command = "polyloom opt k.c --transform 'reverse S9 i' --dump-after model";
    Project::new().fails(command, 1, "== after model: kernel");
}
