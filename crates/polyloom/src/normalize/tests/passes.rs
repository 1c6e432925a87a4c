use super::*;
use crate::ir::print;
use crate::ir::region::Pass;
use crate::options::Goal;
use itertools::Itertools;

/// The region's statements on one line, without braces and the numbers in generated names.
fn text(region: &Region) -> String {
    let dump = print::region(region).replace(['{', '}'], "");
    let words = dump.rsplit("*/").next().unwrap().split_whitespace().join(" ");
    let mut is_name = false;
    let is_kept = |c: &char| {
        is_name = c.is_alphabetic() || (is_name && (c.is_numeric() || *c == '_'));
        !is_name || c.is_alphabetic()
    };
    words.chars().filter(is_kept).collect()
}

#[test]
fn each_pass_respells_its_form() {
    let cases = [
        (
            "switch (n) { case 0: case 1: *a = 1; break; default: *a = 2; }",
            "if (n == 0 || n == 1) *a = 1; else *a = 2;",
        ),
        ("if (n) goto x; *a = 1; goto y; x: *a = 2; y: ;", "if (n) *a = 2; else *a = 1;"),
        ("while (n) { assert(*a); do n--; while (0); }", "for (; n; ) assert(*a); n--;"),
        (
            "memset(a, 0, n * sizeof *a);",
            "for (long long at = 0; at < (long long)n; at++) a[at] = 0;",
        ),
        ("{ int k[2] = {n}; *a = k[1]; }", "int k[2]; k[0] = n; k[1] = 0; *a = k[1];"),
        ("*a = ({ int x = n + 1; x * x; });", "*a = (n + 1) * (n + 1);"),
    ];
    for (body, expected) in cases {
        let source = format!(
            "#include <assert.h>\n#include <string.h>\nvoid f(int n, int *a) {{ [[ {body} ]] }}"
        );
        assert_eq!(text(&region(&source)), expected);
    }
}

#[test]
fn a_chunk_takes_a_period_of_steps_with_the_callee_inlined_and_no_swaps() {
    let unit = read(
        "static void step(int n, float *x, float *y) {
          for (int i = 0; i < n; i++) y[i] = x[i]; }
        void f(int n, float *u, float *v) {
          for (int t = 0; t < n; t++) { step(n, u, v); float *w = u; u = v; v = w; } }",
    );
    let [chunk] = &unit.rearranged(Goal::Speed)[..] else { panic!("no single chunk") };
    let inlined = unit.inlined(chunk).unwrap().region;
    let copy = |to, from| format!("for (int i = 0; i < n; i++) {to}[i] = {from}[i];");
    let head = "for (long long turn = 0; turn < turns; turn++)";
    assert_eq!(text(&inlined), format!("{head} {} {}", copy("v", "u"), copy("u", "v")));
    assert!(inlined.helpers.is_empty() && unit.rearranged(Goal::Memory).is_empty());
}

#[test]
fn a_chunk_leaves_live_what_the_next_step_reads() {
    let unit = read(
        "void report(float *); void f(int n, float *a) { int i; float carried = 0;
        for (int t = 0; t < n; t++) { for (i = 0; i < n; i++) a[i] = carried += t;
          if (t % 9 == 0) report(a); } }",
    );
    let chunk = unit.rearranged(Goal::Speed).remove(0);
    assert!(symbol(&chunk, "carried").live_after && !symbol(&chunk, "i").live_after);
}

#[test]
fn a_hoisted_array_is_a_temporary_of_the_region_that_replaces_both_nests() {
    let source = |end: &str| {
        format!(
            "#include <stdlib.h>\nvoid keep(float *); void f(int n, float *a) {{
        for (int i = 0; i < n; i++) a[i] = i;
        float *t = malloc(n * sizeof *t); if (!t) return;
        for (int i = 0; i < n; i++) t[i] = a[i];
        for (int i = 0; i < n; i++) a[i] = t[n - 1 - i];
        {end} }}"
        )
    };
    let unit = read(&source("free(t);"));
    let hoisted = unit.rearranged(Goal::Speed);
    assert_eq!(hoisted[0].frame.as_ref().unwrap().pass, Pass::Hoisting);
    assert!(hoisted[0].count_loops() == 3 && symbol(&hoisted[0], "t").temporary.is_some());
    assert_eq!((unit.regions().len(), unit.regions_around(hoisted).len()), (2, 1));
    let kept = read(&source("keep(t); free(t);")).rearranged(Goal::Speed);
    assert!(symbol(&kept[0], "t").temporary.is_none());
}
