use super::*;

const PRELUDE: &str = "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>
    void use(double); void keep(void *); static void *last;
    static void *xmalloc(size_t n) { void *p = malloc(n); if (!p) abort(); return p; }
    static void *counted(size_t n) { static size_t sum; sum += n; return malloc(n); }
    static void *logged(size_t n) { void *p = malloc(n); last = p; return p; }
    static void fill(double *p) { p[0] = 1; }
    static void release(void *p) { if (p) free(p); }\n";

/// `@` in `body` is a region that writes and reads the array `t`, with `i` as its iterator.
fn around(declarations: &str, body: &str) -> Region {
    let loops = "[[ for (i = 0; i < n; i++) t[i] = i; for (i = 0; i < n; i++) out[i] = t[i]; ]]";
    let body = body.replace('@', loops);
    region(&format!("{PRELUDE}{declarations}\nvoid f(int n, double *out) {{ int i; {body} }}"))
}

#[test]
fn an_iterator_is_live_only_if_some_path_reads_it() {
    let cases = [
        ("@", false),
        ("@ use(i);", true),
        ("@ for (i = 0; i < n; i++) use(i);", false),
        ("@ if (n) i = 0; use(i);", true),
        ("@ if (n) i = 0; else return; use(i);", false),
        ("i = 0; while (n--) { use(i); @ }", true),
        ("while (n--) { i = 0; use(i); @ }", false),
        ("i = 0; again: use(i); @ if (n--) goto again;", true),
        ("@ switch (n) { case 0: i = 0; case 1: use(i); }", true),
        ("keep(&i); @", true),
        ("@ use(__builtin_offsetof(struct { int a[9]; }, a[i]));", true),
        ("@\n#ifdef DEBUG\nuse(i);\n#endif\n", true),
        ("@\n#ifndef DEBUG\ni = 0;\n#endif\nuse(i);", true),
    ];
    for (body, is_live) in cases {
        assert_eq!(symbol(&around("double t[9];", body), "i").live_after, is_live, "{body}");
    }
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Needed,
    Dead,
    Shrinks,
    Persists,
}

#[test]
fn an_array_is_temporary_only_if_nothing_can_read_it_later() {
    use Verdict::*;
    let cases = [
        ("", "double t[n]; @", Shrinks),
        ("", "double t[n]; @ use(t[0]);", Needed),
        ("", "double t[n]; @ use(sizeof t);", Needed),
        ("", "double t[n]; keep(t); @", Needed),
        ("", "double t[n], *alias = t; @ use(*alias);", Needed),
        ("", "double t[n]; memset(t, 0, 8); @", Dead),
        ("", "double t[n]; fill(t); @", Dead),
        ("", "double t[n]; n--; @", Shrinks),
        ("", "double t[9] = {1}; @", Dead),
        ("", "double t[n]; @\n#ifdef DEBUG\nuse(t[0]);\n#endif\n", Needed),
        ("", "double t[9]; while (n--) { @ }", Persists),
        ("", "double t[9]; while (n--) { use(t[0]); @ }", Needed),
        ("", "while (n--) { double t[9]; @ }", Shrinks),
        ("static double t[9];", "@", Persists),
        ("double t[9];", "@", Needed),
        ("static double t[9]; double g(void) { return t[0]; }", "@", Needed),
        ("", "double *t = malloc(n * sizeof *t); if (!t) return; @ free(t);", Shrinks),
        ("", "double *t = NULL; t = (double *)xmalloc(n * 8); assert(t); @ release(t);", Shrinks),
        ("", "double *t = counted(n * 8); @ free(t);", Dead),
        ("", "double *t = logged(n * 8); @ free(t);", Needed),
        ("", "double *t = malloc(n * 8); @ keep(t);", Needed),
        ("", "double *t = malloc(n * 8); if (n) t = out; @", Needed),
        ("", "double *t = out;\n#pragma polyloom dead(t)\n @", Dead),
        ("", "double *t = out;\n#pragma polyloom dead(t)\n @ use(t[0]);", Needed),
    ];
    for (declarations, body, expected) in cases {
        let verdict = match &symbol(&around(declarations, body), "t").temporary {
            None => Needed,
            Some(temporary) if temporary.persists => Persists,
            Some(temporary) if temporary.shrinking.is_some() => Shrinks,
            Some(_) => Dead,
        };
        assert_eq!(verdict, expected, "{declarations} {body}");
    }
}

#[test]
fn an_address_escapes_only_if_it_can_get_back_to_the_region() {
    let cases = [
        ("", "double t[9]; @ keep(t);", false),
        ("", "double t[9]; while (n--) { @ keep(t); }", true),
        ("", "double t[9]; fill(t); @", false),
        ("static double t[9];", "@", false),
        ("static double t[9]; void g(void) { fill(t); }", "@", true),
        ("static double t[9], *alias = t;", "@", true),
    ];
    for (declarations, body, escapes) in cases {
        assert_eq!(symbol(&around(declarations, body), "t").address_escapes, escapes, "{body}");
    }
    assert!(symbol(&around("", "double *t = malloc(72); @ keep(t);"), "t").owns_block);
    assert!(!symbol(&around("", "double *t = malloc(72); out = t; @"), "t").owns_block);
}

#[test]
fn a_definition_holds_only_while_its_variables_do() {
    let definition = |between: &str| {
        let source =
            format!("void f(int h, int *a) {{ int w = 2 * h; {between} [[ a[w] = 0; ]] }}");
        symbol(&region(&source), "w").definition.as_ref().and_then(|expr| expr.spelling.clone())
    };
    assert_eq!(definition("").as_deref(), Some("2 * h"));
    for between in ["h++;", "w = 1;", "a = &h;", "for (; h < 9; h++)", "for (int h = 0;;)"] {
        assert_eq!(definition(between), None, "{between}");
    }
}

#[test]
fn restrict_says_nothing_of_a_parameter_that_was_derived_from_it() {
    let is_restrict = |before: &str| {
        let source = format!("void f(int *restrict a, int *b) {{ {before} [[ a[1] = b[0]; ]] }}");
        symbol(&region(&source), "a").ty.is_restrict
    };
    assert!(is_restrict("b++;"));
    assert!(!is_restrict("int *c = a + 1; b = c;"));
}
