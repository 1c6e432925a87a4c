//! Past each limit that docs/accepted-c.md states comes a refusal that names it, and soon.

use crate::{KERNEL, Project, has};

/// A gigabyte of address space and half a minute of processor time, for an unoptimized build too.
const CAPS: &str = "ulimit -v 1048576 && ulimit -t 30";

/// The marked `body` is refused for `reason`, and the kernel after it is still optimized.
#[track_caller]
fn refuses(before: &str, body: &str, reason: &str) {
    let project = Project::new();
    let region = format!("#pragma scop\nfor (int i = 0; i < n; i++) {{ {body} }}\n#pragma endscop");
    project.write("k.c", format!("{before}void large(int n, int *a) {{\n{region}\n}}\n{KERNEL}"));
    let ran = project.succeeds(&format!("{CAPS} && polyloom opt k.c --scheduler pluto -o out.c"));
    has(&ran.stderr, reason);
    has(&ran.stderr, "kernel: optimized");
    has(&project.read("out.c"), &region);
}

#[test]
fn a_file_that_is_too_large_is_an_error_for_opt_and_is_compiled_by_cc() {
    let project = Project::new();
    project.write("k.c", format!("{KERNEL}/*{}*/\n", " ".repeat(32 << 20)));
    project.fails(&format!("{CAPS} && polyloom opt k.c"), 1, "larger than 32 MiB");
    project.fails(&format!("{CAPS} && polyloom opt /dev/zero"), 1, "larger than 32 MiB");
    has(&project.succeeds("polyloom cc -c k.c && test -s k.o").stderr, "larger than 32 MiB");
}

#[test]
fn nesting_is_limited() {
    let brackets = format!("a[i] = {}1{};", "(".repeat(254), ")".repeat(254));
    refuses("", &format!("{{{{ {brackets} }}}}"), "brackets nest more than 256 deep");
    refuses("", &format!("{} a[i]++;", "if (a[i]) ".repeat(200)), "statements nest more than 200");
    let nest = "for (int j = 0; j < n; j++) ".repeat(16);
    refuses("", &format!("{nest} a[i]++;"), "loops nest more than 16 deep");
    refuses("", &format!("a[i] = {}1;", "n + ".repeat(2000)), "expression nests more than 2000");
}

#[test]
fn length_is_limited() {
    refuses("", &format!("a[i] = {}1;", "n + ".repeat(10_000)), "more than 20000 tokens");
    refuses("", &"a[i]++;".repeat(4000), "more than 4000 statements");
    refuses("", &"if (n);".repeat(20_000), "more than 20000 loops and branches");
}

#[test]
fn calls_of_helpers_are_limited() {
    let chain = |depth: usize, calls: usize| {
        let callers = (1..=depth).map(|at| {
            let sum = format!("f{}(a) + ", at - 1).repeat(calls);
            format!("static int f{at}(int *a) {{ return {sum}1; }}\n")
        });
        "static int f0(int *a) { return *a; }\n".to_string() + &callers.collect::<String>()
    };
    // A call is not inlined beside a store that may come before or after it.
    refuses(&chain(12, 1), "a[i] = a[0]++ + f12(a);", "calls too many other functions");
    refuses(&chain(11, 9), "a[i] = f11(a);", "calls too many other functions");
    refuses(&chain(40, 1), "a[i] = f40(a);", "calls nest too deeply");
}

#[test]
fn work_is_limited() {
    let project = Project::new();
    let loops: String =
        (0..16).map(|at| format!("for (int i{at} = 0; i{at} < n; i{at}++)\n")).collect();
    let region = format!("#pragma scop\n{loops} a[i0 + i15] += a[i8];\n#pragma endscop");
    project.write("k.c", format!("void deep(int n, int *a) {{\n{region}\n}}\n"));
    for (option, reason) in [("--work-budget 1000000", "work"), ("--time-budget 1", "time")] {
        let ran = project.succeeds(&format!("{CAPS} && polyloom opt k.c {option}"));
        has(&ran.stderr, &format!("the {reason} budget ran out"));
        assert_eq!(ran.stdout, project.read("k.c"));
    }
}

/// A stencil on a torus, whose dependences are dear, and then a product.
fn dear_and_cheap() -> String {
    let at = |name: &str, by: i32| format!("({name} + n + {by}) % n");
    let offsets = (0..27).map(|it| [it / 9 - 1, it / 3 % 3 - 1, it % 3 - 1]);
    let reads = offsets
        .map(|[z, y, x]| format!("f[t % 2][{}][{}][{}]", at("z", z), at("y", y), at("x", x)));
    format!(
        "void both(int n, float f[2][n][n][n], float c[n][n], float a[n][n], float b[n][n]) {{
  for (int t = 0; t < n; t++)
    for (int z = 0; z < n; z++)
      for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) f[(t + 1) % 2][z][y][x] = {};
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}}\n",
        reads.collect::<Vec<_>>().join(" + ")
    )
}

#[test]
fn a_nest_that_is_dear_to_plan_is_given_up_and_its_neighbour_is_not() {
    let project = Project::new();
    project.write("k.c", dear_and_cheap());
    let ran = project.succeeds("POLYLOOM_FLAGS=-v polyloom cc -O3 -c k.c").stderr;
    has(
        &ran,
        "k.c:2: both: kept: it is not marked, and planning it takes more work than it is likely",
    );
    has(&ran, "k.c:6: both: optimized");
}
