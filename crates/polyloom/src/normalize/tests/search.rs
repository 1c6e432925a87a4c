use super::*;
use crate::diag::Span;

/// The text of each region, or `!` and the reason for a lost loop.
fn outline(source: &str, entries: Vec<Result<Region, Unread>>) -> Vec<String> {
    let describe = |entry: Result<Region, Unread>| match entry {
        Ok(region) => source[region.span.start..region.span.end].to_string(),
        Err(lost) => format!("!{}", lost.refusal.reason),
    };
    entries.into_iter().map(describe).collect()
}

/// `A` and `B` are loops.
fn function(body: &str) -> String {
    let loops = "#define A for (int i = 0; i < n; i++) a[i] = 0;\n#define B while (n--) a[n]++;";
    format!("{loops}\nvoid use(int);\nint f(int n, int *a) {{\n{body}\nreturn 0; }}")
}

#[test]
fn what_cannot_be_modelled_splits_a_run_and_costs_no_other_loop() {
    let unknown = "!the call of `use` may have side effects";
    let openmp = "!`#pragma omp target` holds only for the code as it is written";
    let cases: [(&str, &[&str]); 15] = [
        ("int k = n; n = k / 2; a[0] = 1; A B a[1] = 2; n++;", &["a[0] = 1; A B a[1] = 2;"]),
        ("A use(n); B", &["A", "B"]),
        ("for (;;) { A use(n); B }", &[unknown, "A", "B"]),
        ("if (n) { use(n); A } else B", &["A", "B"]),
        ("A int k = a[0]; B use(k);", &["A", "B"]),
        ("A int k = a[0]; a[1] = k; B", &["A int k = a[0]; a[1] = k; B"]),
        ("A again: B if (*a) goto again;", &["A", "B"]),
        ("switch (n) { case 1: A B break; }", &["A", "B"]),
        ("A\n#pragma pack(1)\nB", &["A", "B"]),
        ("#pragma omp parallel\n{ A }\nB", &["A", "B"]),
        ("#pragma omp target\n{ A }\nB", &[openmp, "B"]),
        (
            "#ifdef _OPENMP\n#pragma omp parallel for\n#endif\nA B",
            &["#ifdef _OPENMP\n#pragma omp parallel for\n#endif\nA B"],
        ),
        ("#pragma GCC ivdep\nA", &["#pragma GCC ivdep\nA"]),
        ("#ifndef X\nA\n#endif\nB", &["#ifndef X\nA\n#endif\nB"]),
        ("#ifndef X\nuse(n); A\n#endif\nB", &["A", "B"]),
    ];
    for (body, expected) in cases {
        let source = function(body);
        assert_eq!(outline(&source, read(&source).regions()), expected, "{body}");
    }
}

#[test]
fn a_macro_for_an_openmp_pragma_counts_even_where_it_is_empty() {
    let source = function(
        "#ifdef _OPENMP\n#define PARALLEL _Pragma(\"omp parallel for\")\n#else\n#define PARALLEL\n#endif
        PARALLEL A B",
    );
    let found = outline(&source, read(&source).regions());
    assert!(found[0].starts_with("!`#pragma omp") && found[1..] == ["B"], "{found:?}");
}

#[test]
fn a_marked_region_leaves_out_what_sets_it_up() {
    let source = marked(&function("[[ int k = 0; use(k); int t[n]; A B use(n); ]] use(k);"));
    assert_eq!(outline(&source, read(&source).regions()), ["A B"]);
    assert!(region(&function("[[  ]]")).body.is_empty());
    for (body, reason) in [
        ("[[ A int k = 1; B ]] use(k);", "used after"),
        ("if (n) [[ A B ]]", "whole statements"),
        ("[[ A\n#line 9\nB ]]", "`#line`"),
    ] {
        assert!(unread(&function(body)).refusal.reason.contains(reason), "{body}");
    }
}

#[test]
fn splitting_closes_in_on_the_place_and_always_makes_progress() {
    let source = function("A for (int t = 0; t < n; t++) { A a[t * t] = 1; B } B");
    let unit = read(&source);
    let whole = unit.regions().remove(0).unwrap();
    let start = source.find("t * t").unwrap();
    let mut region = whole.clone();
    for (count, holder) in [(2, 1), (2, 0)] {
        let mut parts = unit.split(&region, Span { start, end: start + 1 });
        assert_eq!(parts.len(), count);
        region = parts.remove(holder);
    }
    let last = unit.split(&region, Span { start, end: start + 1 });
    assert_eq!(outline(&source, last.into_iter().map(Ok).collect()), ["A", "B"]);
    assert_eq!(unit.split(&whole, Span::default()).len(), 2);
}

#[test]
fn bad_input_is_a_fault_that_names_its_cause_and_line() {
    let cases = [
        ("int x;\nvoid f(void) { y = 1; }", "undeclared", 2),
        ("\n\n#include \"absent.h\"\n", "absent.h", 3),
        ("void f(void) {\n#pragma scop\n}", "no `#pragma endscop`", 2),
        ("void f(void) {\n#pragma endscop\n}", "no `#pragma scop`", 2),
        ("void f(void) {\n#pragma scop\n#pragma scop\n}", "inside another", 3),
    ];
    for (source, cause, line) in cases {
        let fault =
            Unit::read(Path::new("a b.c"), source.as_bytes(), &Options::default()).unwrap_err();
        assert!(fault.message.contains(cause), "{fault:?}");
        assert_eq!(source[..fault.span.unwrap().start].matches('\n').count() + 1, line);
    }
    let options = Options { compiler: vec!["no-such-compiler".into()], ..Options::default() };
    let fault = Unit::read(Path::new("a.c"), b"", &options).unwrap_err();
    assert!(fault.message.contains("no-such-compiler"));
}

#[test]
fn valid_c_that_is_out_of_reach_costs_only_its_function() {
    let deep = format!("{}n{}", "(".repeat(300), ")".repeat(300));
    let source = format!("{}\nvoid g(int n) {{ while (n) n = {deep}; }}", function("A"));
    let unit = read_with(&source, &["-fbracket-depth=400"][..usize::from(is_clang())]);
    assert_eq!(outline(&source, unit.regions()), ["A", "!brackets nest more than 256 deep"]);
}

fn is_clang() -> bool {
    read("").is_macro("__clang__")
}

#[test]
fn names_in_skipped_branches_and_macros_are_taken() {
    let unit = read_with("#if 0\nint skipped;\n#endif\n#define LATER hidden\n", &["-DGIVEN"]);
    assert!(["skipped", "LATER", "hidden", "GIVEN"].iter().all(|name| unit.is_taken(name)));
    assert!(!unit.is_taken("free_name") && !unit.is_macro("skipped"));
}
