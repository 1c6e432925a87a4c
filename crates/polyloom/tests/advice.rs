//! Messages name the real obstacle, and their advice works: each case follows it, and gets a plan.

pub mod support;

use polyloom::{InexactKind, RegionReport, Status};
use support::Program;
use support::toolchain::Toolchain;

/// The first region of a function with this body. In it, `[[` and `]]` stand for the pragmas that
/// mark a region, and `NEST` for two loops in the wrong order. What precedes `@` is at file scope.
fn region(text: &str, options: &str) -> RegionReport {
    let (outside, body) = text.split_once('@').unwrap_or(("", text));
    let code = format!(
        "#include <assert.h>\n#include <math.h>\n#include <stdio.h>\n#include <string.h>
        struct grid {{ int w; float *at; }};\n{outside}
        void kernel(int n, float (*a)[n], float (*b)[n], float *p, float *q, struct grid *g) {{
        {body}\n}}"
    );
    let code = code.replace("[[", "\n#pragma scop\n").replace(" ]]", "\n#pragma endscop\n");
    let code = code.replace("NEST", "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)");
    let report = Program::new(code, "").optimize(options, Toolchain::usual()).unwrap().report;
    report.regions.into_iter().find(|it| it.function == "kernel").expect("there is a region")
}

/// Words of the advice, and a body in which `«before»after»` is the edit that follows it.
const CASES: &[(&str, &str)] = &[
    (
        "declare the pointers `restrict`",
        "float *«»restrict» u = g[0].at, *«»restrict» v = g[1].at; [[ NEST u[i * n + j] = v[(int)v[i * n + j]]; ]]",
    ),
    ("move it out of the loops", "[[ NEST { a[i][j] = 1; «puts(\"\");»» } ]] «»puts(\"\");»"),
    (
        "define the function in this file",
        "float f(float x) «;»{ return x; }» @ [[ NEST a[i][j] = f(b[i][j]); ]]",
    ),
    (
        "write it as a loop over elements",
        "[[ for (int i = 0; i < n; i++) «memset(a[i], 7, sizeof a[i] - 1);»for (int j = 0; j < n; j++) a[i][j] = 7;» ]]",
    ),
    (
        "pass each result as `&x`",
        "[[ NEST «a[i][j] = modff(b[i][j], p);»{ float x; a[i][j] = modff(b[i][j], &x); *p = x; }» ]]",
    ),
    (
        "write it as a loop",
        "static int f(int x) { «return x ? x + f(x - 1) : 0;»int s = 0; while (x) s += x--; return s;» } @ [[ NEST a[i][j] = f(i); ]]",
    ),
    (
        "make it static",
        "«__attribute__((weak))»static» float f(float x) { return x; } @ [[ NEST a[i][j] = f(b[i][j]); ]]",
    ),
    (
        "give it a fixed parameter list",
        "static float f(float x«, ...», int y») { return x; } @ [[ NEST a[i][j] = f(b[i][j], 1); ]]",
    ),
    (
        "copy it to an ordinary variable",
        "volatile float v; @ «»float w = v;» [[ NEST a[i][j] = «v»w»; ]]",
    ),
    (
        "to a local variable first",
        "_Thread_local float v; @ «»float w = v;» [[ NEST a[i][j] = «v»w»; ]]",
    ),
    (
        "set a flag, and return after the loops",
        "int bad = 0; [[ NEST { if (b[i][j] < 0) «return»bad = 1»; a[i][j] = 1; } ]] if (bad) return;",
    ),
    (
        "write it as a loop or an `if`",
        "[[ NEST { «again:»do» a[i][j] /= 2; «if (a[i][j] > 1) goto again»while (a[i][j] > 1)»; } ]]",
    ),
    (
        "write it with `if` and `else`",
        "[[ NEST «switch (i % 2) { case 0: a[i][j]++; case 1: b[i][j]++; }»{ if (i % 2 == 0) a[i][j]++; b[i][j]++; }» ]]",
    ),
    (
        "declare it before the loops",
        "«»struct s { int x; };» [[ NEST { «struct s { int x; };»» a[i][j] = sizeof(struct s); } ]]",
    ),
    (
        "declare it before the first loop",
        "«»float k;» [[ NEST a[i][j] = 1; «float»» k = a[0][0]; NEST b[i][j] = k; ]] *p = k;",
    ),
    ("in the same braces", "«»[[» if (n) { «[[»» NEST a[i][j] = 1; } ]]"),
    (
        "make the check before the loops",
        "«»NEST assert(b[i][j] > 0);» [[ NEST { «assert(b[i][j] > 0);»» a[i][j] = b[i][j]; } ]]",
    ),
    (
        "the greatest length that it needs",
        "[[ NEST { float t[«i + 1»n»]; t[i] = b[i][j]; a[i][j] = t[i]; } ]]",
    ),
    (
        "use one of them in the loops",
        "float t[9]; extern float u[9] __attribute__((alias(\"t\"))); @ [[ NEST a[i][j] = t[0] + «u»t»[1]; ]]",
    ),
    (
        "subscript the array itself",
        "[[ NEST { «float *to = b[i][j] > 0 ? p : q; to[i * n + j] = 1;»if (b[i][j] > 0) p[i * n + j] = 1; else q[i * n + j] = 1;» } ]]",
    ),
    (
        "use one block for the whole array",
        "float «**r»(*r)[999]»; @ [[ NEST if (b[i][j] > 0) r[i][j] = 1; ]]",
    ),
    (
        "to a variable before the loops",
        "«»int w = g->w;» [[ NEST if (b[i][j] > 0) p[i * «g->w»w» + j] = 1; ]]",
    ),
    (
        "copy `g->w` and `g->at` to variables before the loops",
        "«»int w = g->w; float *at = g->at;» [[ NEST if (b[i][j] > 0) «g->at[i * g->w + j]»at[i * w + j]» = 1; ]]",
    ),
    (
        "copy the pointer to a variable",
        "«»float *at = g->at;» [[ NEST if (b[i][j] > 0) «g->»»at[i * n + j] = 1; ]]",
    ),
    (
        "delete the pragma",
        "float s = 0; [[\n«#pragma omp parallel for reduction(+ : s)»»\n for (int i = 0; i < n; i++) s += p[i]; ]] *q = s;",
    ),
    (
        "list `rows` in its `shared` clause",
        "int rows; static float at(float *v, int y, int x) { return v[y * rows + x]; } @ [[
        #pragma omp parallel for default(none) num_threads(2) shared(n, a, p«», rows»)
        NEST a[i][j] = at(p, i, j); ]]",
    ),
    (
        "declare it inside the construct",
        "register int k;\n#pragma omp parallel\n#pragma omp single
        { «»int k;» [[ NEST k = i, a[i][j] = k; ]] }",
    ),
    (
        "put `#pragma scop` before it",
        "«»[[»\n#pragma omp simd
        for (int j = 0; j < n; j++) { «[[»» for (int i = 0; i < n; i++) a[i][j] = 0; « ]]»» } «» ]]»",
    ),
];

/// The text with each edit left undone, or made.
fn edited(text: &str, is_made: bool) -> String {
    let mut parts = text.split('«');
    let start = parts.next().unwrap_or_default().to_string();
    parts.fold(start, |all, part| {
        let sides: Vec<&str> = part.splitn(3, '»').collect();
        all + sides[usize::from(is_made)] + sides[2]
    })
}

#[test]
fn following_the_advice_gets_a_plan() {
    let failure = |&(advice, text): &(&str, &str)| {
        let [before, after] =
            [false, true].map(|it| region(&edited(text, it), "--scheduler pluto"));
        let is_given = before.help.as_ref().is_some_and(|help| help.contains(advice));
        (!is_given || after.status != Status::Optimized).then(|| {
            format!("{advice}: `{}` ({:?}) became `{}`", before.reason, before.help, after.reason)
        })
    };
    let failures: Vec<String> = CASES.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn restrict_is_not_advised_where_it_would_gain_nothing() {
    let body = "[[ for (int i = 1; i < n; i++) p[i] = q[(int)p[i - 1]]; ]]";
    let refused = region(body, "--serial");
    assert!(refused.reason.contains("data decides"), "{}", refused.reason);
    assert!(refused.help.is_some_and(|help| help.starts_with("leave it as it is")));
}

#[test]
fn data_is_blamed_only_where_it_decides() {
    for (body, cause) in [
        ("[[ NEST p[(i ^ j) * n] = q[i]; ]]", "combines the bits"),
        ("[[ NEST if (b[i][j] > 0) p[i * g->w + j] = 1; ]]", "`g->w` is read only under"),
    ] {
        let reason = region(body, "").reason;
        assert!(reason.contains(cause) && !reason.contains("data"), "{reason}");
    }
}

#[test]
fn the_report_lists_what_is_not_modelled_exactly() {
    use InexactKind::{Access, Branch, Loop};
    let inexact = |body: &str| {
        let text = format!("float t[256]; @ [[ {body} ]]");
        region(&text, "--scheduler original --serial").inexact
    };
    assert!(inexact("NEST if (a[i][j] < 0) a[i][j] = b[j][i];").is_empty());
    for (body, kind, is_data, words) in [
        ("NEST a[i][j] = t[(unsigned char)b[i][j]];", Access, true, "`b[i][j]`"),
        ("NEST a[i][j] = t[i * j % 256];", Access, false, "`i * j` multiplies"),
        ("NEST while (a[i][j] > 1) a[i][j] /= 2;", Loop, true, "`a[i][j]`"),
        ("NEST for (int k = 1; k < 99; k *= 2) a[i][j]++;", Loop, false, "`k *= 2` scales"),
        ("NEST if (i * j < n) a[i][j] = 0;", Branch, false, "`i * j` multiplies"),
        ("NEST if (b[i][j] > 0) for (int k = 0; k < n; k++) a[i][j]++;", Branch, true, "`b[i][j]`"),
    ] {
        let [only] = &inexact(body)[..] else { panic!("{body}: {:?}", inexact(body)) };
        assert_eq!((only.kind, only.depends_on_data), (kind, is_data), "{body}");
        assert!(only.text.contains(words), "{}", only.text);
    }
}

#[test]
fn a_nest_that_is_half_modelled_is_not_called_the_best_order() {
    let body = "[[ for (int i = 0; i < n; i++) while (p[i] > 1) p[i] /= 2; ]]";
    let kept = region(body, "--serial --vectorize never");
    assert_eq!(kept.status, Status::Kept);
    assert!(kept.reason.contains("this loop stays whole") && !kept.reason.contains("no other"));
    let body = "[[ while (*q > 1) for (int i = 1; i < n; i++) q[i - 1] = q[i] / 2; ]]";
    let inner = region(body, "--serial").reason;
    assert!(inner.contains("on their own") && inner.contains("data decides how often"), "{inner}");
}

#[test]
fn a_skew_in_space_is_not_called_time_tiling() {
    let nest = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) \
        a[i][j] = (a[i - 1][j] + a[i][j - 1]) / 3;";
    let summary = |around: &str| region(&format!("[[ {around} {nest} ]]"), "--at-any-size").reason;
    let (once, repeated) = (summary(""), summary("for (int t = 0; t < n; t++)"));
    assert!(once.contains("tiled") && !once.contains("time-tiled"), "{once}");
    assert!(repeated.contains("time-tiled"), "{repeated}");
}
