//! Loops in the files that a source includes.

use crate::faithful::is_optimized_alike;
use crate::{Project, compilers, has};

const PLUTO: &str = "--scheduler pluto";

/// A unity build. Two directories have a `scale.h`, and one header is included three times.
fn project() -> Project {
    let project = Project::new();
    project.write("include/grid.h", "#pragma once\n#include <stdio.h>\nenum { N = 70 };");
    project.write("src/scale.h", "#error a file's own directory comes first\n");
    project.write("src/parts/scale.h", "#define SCALE 3\n");
    let fill = "\u{feff}#include <grid.h>
#include \"scale.h\" /* a comment
  over two lines */
static void fill(double a[N][N]) {
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) a[i][j] += SCALE * i + j + __LINE__;
  for (int i = 0; i < 2; i++) printf(\"%s:%d\\n\", __FILE__, __LINE__);
}
static inline void spare(double a[N][N]) {
  for (int j = 0; j < N; j++)
    for (int i = 0; i < N; i++) a[i][j] = 0;
}
";
    project.write("src/parts/fill.c", fill);
    project.write("src/step.inc", "#define LEFT a[i][j - 1]\na[i][j] += LEFT;\n");
    let main = "#include <grid.h>
#include \"parts/fill.c\"
#include \"grid.h\"
static double a[N][N];
int main(void) {
  fill(a);
  for (int j = 1; j < N; j++)
    for (int i = 0; i < N; i++) {
#include \"step.inc\"
    }
  int i = 9, j = 9;
  printf(\"%s:%d %g\\n\", __FILE__, __LINE__, LEFT);
}
";
    project.write("src/all.c", main);
    project
}

#[test]
fn they_are_optimized_and_all_else_is_as_without_polyloom() {
    let project = project();
    for compiler in compilers() {
        for flags in ["-Wall -g -MMD -MP", "-fmacro-prefix-map=src=other -c", "-flto"] {
            let command = format!("{compiler} -O2 -Iinclude {flags} src/all.c");
            assert!(is_optimized_alike(&project, PLUTO, "", &command), "{command}");
        }
        let line = format!("POLYLOOM_FLAGS='-v {PLUTO}' polyloom cc {compiler} -O2 -Iinclude");
        let told = project.succeeds(&format!("{line} -c src/all.c")).stderr;
        has(&told, "src/parts/fill.c:5: fill: optimized");
        has(&told, "src/parts/fill.c:7:");
        has(&told, "src/all.c:7: main: optimized");
        assert!(!told.contains("spare") && !told.contains("warning"), "{told}");
    }
}

#[test]
fn a_file_that_can_tell_where_it_is_included_stays_there() {
    let project = project();
    let source = project.read("src/parts/fill.c").replace("+ j +", "+ __INCLUDE_LEVEL__ +");
    project.write("src/parts/fill.c", source);
    is_optimized_alike(&project, PLUTO, "", "cc -O2 -Iinclude src/all.c");
    let line = format!("POLYLOOM_FLAGS='-v {PLUTO}' polyloom cc -O2 -Iinclude -c src/all.c");
    has(&project.succeeds(&line).stderr, "skipped the loops in `src/parts/fill.c`: their text");
}

#[test]
fn a_template_is_optimized_each_time_that_it_is_included() {
    let project = Project::new();
    let template = "#ifdef __cplusplus\nextern \"C\" {\n#endif
static void NAME(add)(int n, T a[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] += (T)i / 2;
}
#undef T
#undef NAME
#ifdef __cplusplus\n}\n#endif
";
    project.write("add.h", template);
    let instance = |ty| format!("#define T {ty}\n#define NAME(x) x##_{ty}\n#include \"add.h\"\n");
    let main = "int main(void) {
  static int a[70][70];
  static float b[70][70];
  add_int(70, a), add_float(70, b);
  return __builtin_printf(\"%d %g\\n\", a[9][8], b[9][8]) < 0;
}
";
    let source = instance("int") + &instance("float") + main;
    project.write("m.c", &source);
    assert!(is_optimized_alike(&project, PLUTO, "", "cc -O2 -Wall m.c"));
    let line = format!("POLYLOOM_FLAGS='-v {PLUTO}' polyloom cc -O2 -c m.c");
    let told = project.succeeds(&line).stderr;
    has(&told, "add.h:5: add_int: optimized");
    has(&told, "add.h:5: add_float: optimized");
    project.write("m.c", format!("#line 40 \"m.y\"\n{source}"));
    has(&project.succeeds(&line).stderr, "a `#line` stands before an `#include`");
}

#[test]
fn system_headers_stay_out() {
    let project = project();
    project.write("one.c", "#include <fill.c>\nvoid one(double a[N][N]) { fill(a); }\n");
    let line = format!("POLYLOOM_FLAGS='-v {PLUTO}' polyloom cc -O2 -Iinclude -c one.c");
    has(&project.succeeds(&format!("{line} -isystem src/parts")).stderr, "one.c: skipped");
    has(&project.succeeds(&format!("{line} -I src/parts")).stderr, "fill: optimized");
}

#[test]
fn opt_says_that_it_leaves_them() {
    let told = project().succeeds("polyloom opt -Iinclude src/all.c").stderr;
    has(&told, "skipped the loops in `src/parts/fill.c`: only the file itself is rewritten");
}
