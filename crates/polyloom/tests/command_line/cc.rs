use crate::{KERNEL, Project, has};

const PLUTO: &str = "POLYLOOM_FLAGS='--scheduler pluto'";

const PRODUCT: &str = "void product(int n, double c[n][n], double a[n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}
";

/// A program that prints which headers it found and where it is, and earns a warning.
fn project() -> Project {
    let project = Project::new();
    project.write("src/local.h", "static const char *const local = __FILE__;\n");
    project.write("src/config.h", "#error only the include path should be searched\n");
    project.write("include/library.h", "#include \"config.h\"\n");
    project.write("config/config.h", "#define CONFIG __FILE__\n");
    let headers = "#include <stdio.h>\n#include <library.h>\n#include \"local.h\"\n";
    let main = r#"int main(void) {
  static double a[99][99], b[99][99];
  int unused;
  kernel(99, a, b);
  printf("%s:%d %s %s %g\n", __FILE__, __LINE__, local, CONFIG, a[3][4]);
}
"#;
    project.write("src/p.c", format!("{headers}{KERNEL}{main}"));
    project
}

#[test]
fn all_but_the_code_is_as_without_polyloom() {
    let project = project();
    let flags = "-Wall -g -O1 -Iinclude -I config -MMD -MP -c src/p.c";
    let build = |compiler: &str| {
        let messages = project.succeeds(&format!("{compiler} {flags}")).stderr;
        let printed = project.succeeds("cc p.o -o p && ./p").stdout;
        ([messages, printed, project.read("p.d")], project.read("p.o"))
    };
    let (plain, through) = (build("cc"), build(&format!("{PLUTO} polyloom cc")));
    assert_eq!(plain.0, through.0);
    has(&plain.0[0], "unused");
    assert!(plain.1 != through.1, "nothing was optimized");
    assert!(!through.1.contains("polyloom-"), "a temporary name is in the object");
    assert!(through.1 == build(&format!("{PLUTO} polyloom cc")).1, "the build is not repeatable");
}

#[test]
fn threads_come_only_with_fopenmp_and_remarks_only_on_request() {
    let project = Project::new();
    let assembly = |flags: &str| {
        let ran = project.succeeds(&format!("{PLUTO} polyloom cc -S k.c {flags}"));
        assert_eq!(ran.stderr, "");
        project.read("k.s").to_lowercase()
    };
    has(&assembly("-fopenmp"), "omp_");
    assert!(!assembly("").contains("omp_"));
    let line = "POLYLOOM_FLAGS='-v --scheduler pluto' polyloom cc -c k.c";
    has(&project.succeeds(line).stderr, "kernel: optimized");
    project.fails("POLYLOOM_FLAGS=--fast polyloom cc -c k.c", 2, "$POLYLOOM_FLAGS");
}

#[test]
fn everything_else_is_passed_through() {
    let project = Project::new();
    project.write("bad.c", "int broken(\n");
    for arguments in [
        "--version",
        "-E k.c",
        "-MM k.c",
        "-c bad.c",
        "-c absent.c",
        "-S -o - k.c",
        "-c k.c -o",
        "-c k.c --output",
        "-c k.c @absent",
        "",
        "-xc -c - <k.c",
    ] {
        let plain = project.shell(&format!("cc {arguments}"));
        let through = project.shell(&format!("{PLUTO} polyloom cc {arguments}"));
        assert_eq!(
            (plain.status, plain.stdout, plain.stderr),
            (through.status, through.stdout, through.stderr)
        );
    }
}

#[test]
fn response_files_and_several_sources_work_in_one_command() {
    let project = project();
    project.write("other.c", KERNEL.replace("kernel", "other"));
    project.write("flags", "-Iinclude -Iconfig 'src/p.c' other.c -o \"the program\"");
    let line = "POLYLOOM_FLAGS='-v --scheduler pluto' polyloom cc @flags && './the program'";
    let ran = project.succeeds(line);
    assert_eq!(ran.stderr.matches(": optimized").count(), 2, "{}", ran.stderr);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    has(&ran.stdout, "src/local.h");
}

#[test]
fn if_polyloom_fails_the_original_is_compiled_with_a_warning() {
    let project = Project::new();
    project.write("unmatched.c", KERNEL.replace("#pragma endscop", ""));
    let ran = project.succeeds("polyloom cc -c unmatched.c && test -s unmatched.o");
    has(&ran.stderr, "warning: polyloom compiles the original instead");

    let reject = r#"case "$*" in *prefix-map*) rm k.o; echo rejected >&2; exit 1;; esac"#;
    project.script("picky", &format!("{reject}\nexec cc \"$@\""));
    let line =
        format!("{PLUTO} polyloom cc ./picky -c k.c && cc -c k.c -o plain.o && cmp k.o plain.o");
    has(&project.succeeds(&line).stderr, "rejected");
}

#[test]
fn it_never_calls_itself_without_end() {
    let project = Project::new();
    project.script("wrapper", "exec polyloom cc \"$@\"");
    for compiler in ["polyloom cc", "polyloom cc gcc", "./wrapper"] {
        let ran =
            project.succeeds(&format!("export CC='{compiler}'; {PLUTO} $CC -c k.c && rm k.o"));
        assert_eq!(ran.stderr, "");
    }
    project.script("bin/cc", "exec polyloom cc \"$@\"");
    project.fails("PATH=$PWD/bin:$PATH cc -c k.c", 1, "calls polyloom again");
}

#[test]
fn make_builds_in_parallel() {
    let project = project();
    for name in ["a", "b", "c"] {
        project.write(&format!("{name}/k.c"), KERNEL.replace("kernel", name));
    }
    project.write("Makefile", "CPPFLAGS = -Iinclude -Iconfig\nsrc/p: src/p.o a/k.o b/k.o c/k.o\n");
    let line = "POLYLOOM_FLAGS='-v --scheduler pluto' make -j4 CC='polyloom cc' && src/p";
    assert_eq!(project.succeeds(line).stderr.matches(": optimized").count(), 4);
}

#[test]
fn cmake_takes_it_as_a_launcher() {
    let project = project();
    let lists = "cmake_minimum_required(VERSION 3.10)\nproject(p C)
include_directories(include config)\nadd_executable(p src/p.c)\n";
    project.write("CMakeLists.txt", lists);
    // Without CMake, this is the command that it would run.
    let line = "export POLYLOOM_FLAGS='-v --scheduler pluto'; if command -v cmake; then
        cmake -B build '-DCMAKE_C_COMPILER_LAUNCHER=polyloom;cc' && cmake --build build && build/p
        else polyloom cc \"$(command -v cc)\" -Iinclude -Iconfig -o p.o -c src/p.c; fi";
    has(&project.succeeds(line).stderr, "kernel: optimized");
}

#[test]
fn unmarked_regions_are_planned_only_for_large_gains_unless_asked() {
    let project = Project::new();
    let source = "
void by_columns(int n, double a[n][n]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i][j] *= 2;
}
void one_block(int n, int first, int size, double a[n][n]) {
  for (int j = first; j < (first + size < n ? first + size : n); j++)
    for (int i = first; i < (first + size < n ? first + size : n); i++) a[i][j] *= 2;
}
void levinson(int n, double *a, const double *k) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) a[j] += k[i] * k[i - j];
}
void short_temporary(int n, double *a) {
  double t[n];
  for (int i = 0; i < n; i++) t[i] = a[i] * 2;
  for (int i = 0; i < n; i++) a[i] = t[i] + 1;
}
void long_temporary(int n, double *a) {
  double t[n * n];
  for (int i = 0; i < n * n; i++) t[i] = a[i] * 2;
  for (int i = 0; i < n * n; i++) a[i] = t[i] + 1;
}
void converging(int n, double a[n][n]) {
  while (a[0][0] < 9)
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) a[i][j] += 1;
}
void row_sums(int n, double *sums, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) sums[i] += a[i][j];
}
void row_scaling(int n, double *by, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] *= by[i];
}
void tiny_product(double c[5][5], double a[5][5], double b[5][5]) {
  for (int i = 0; i < 5; i++)
    for (int j = 0; j < 5; j++)
      for (int k = 0; k < 5; k++) c[i][j] += a[i][k] * b[k][j];
}
";
    project.write("u.c", [PRODUCT, source].concat());
    let thrifty = project.succeeds("POLYLOOM_FLAGS=-v polyloom cc -O3 -c u.c").stderr;
    for outcome in [
        "product: optimized",
        "by_columns: optimized",
        "one_block: kept: it is not marked",
        "levinson: kept: it is not marked",
        "short_temporary: kept: it is not marked",
        "long_temporary: optimized",
        "converging: optimized",
        "row_sums: optimized",
        "row_scaling: kept: it is not marked",
        "tiny_product: kept: it is not marked",
    ] {
        has(&thrifty, outcome);
    }
    for line in ["'-v --thorough' polyloom cc -O3 -c u.c", "-v polyloom cc -O3 -fopenmp -c u.c"] {
        let planned = project.succeeds(&format!("POLYLOOM_FLAGS={line}")).stderr;
        has(&planned, "row_scaling");
        assert!(!planned.contains("row_scaling: kept: it is not marked"), "{planned}");
    }
    // The compiler then vectorizes the sums itself.
    let reordering = project.succeeds("POLYLOOM_FLAGS=-v polyloom cc -Ofast -c u.c").stderr;
    has(&reordering, "row_sums: kept: it is not marked");
    has(&reordering, "product: optimized");
}

#[test]
fn builds_that_do_not_ask_for_speed_pass_through_but_for_marks_or_memory() {
    let project = Project::new();
    let temporary = "void twice(int n, double *restrict a) {
  double t[n];
  for (int i = 0; i < n; i++) t[i] = a[i] * 2;
  for (int i = 0; i < n; i++) a[i] = t[i] + 1;
}
#ifdef MARKED
void other(void) {
#pragma scop
#pragma endscop
}
#endif
";
    project.write("u.c", PRODUCT);
    project.write("t.c", temporary);
    project.script("optimizing", r#"exec cc -O3 "$@""#);
    let is_rewritten = |options: &str, command: &str| {
        let through = format!("POLYLOOM_FLAGS='{options}' polyloom cc {command} -S -o b.s");
        project.succeeds(&format!("{command} -S -o a.s && {through}"));
        project.read("a.s") != project.read("b.s")
    };
    for level in ["", "-O3 -O0", "-Og", "-Os"] {
        assert!(!is_rewritten("--scheduler pluto", &format!("cc {level} u.c")), "{level}");
        assert!(is_rewritten("--scheduler pluto", &format!("cc {level} k.c")), "{level}");
    }
    assert!(!is_rewritten("--scheduler pluto", "cc t.c"));
    assert!(is_rewritten("--goal memory", "cc t.c"));
    assert!(is_rewritten("--scheduler pluto", "cc -O0 -O1 u.c"));
    assert!(is_rewritten("--scheduler pluto", "./optimizing u.c"));
}

#[test]
fn the_original_is_compiled_too_only_if_there_are_messages() {
    let project = Project::new();
    project.script(
        "counting",
        r#"case "$*" in *" -E "*|*syntax-only*) ;; *) echo >>runs; esac; cc "$@""#,
    );
    let flags = "-O2 -Warray-bounds -MD -MT target -MF deps -c k.c -o out.o";
    let build = |compiler: &str| {
        let messages = project.succeeds(&format!("rm -f runs deps; {compiler} {flags}")).stderr;
        (messages, project.read("deps"))
    };
    let through = format!("{PLUTO} polyloom cc ./counting");
    assert_eq!(build("cc"), build(&through));
    assert_eq!(project.read("runs").len(), 1);

    // Only gcc's optimizer finds this fault.
    project.write("k.c", format!("{KERNEL}int table[2];\nint past(void) {{ return table[2]; }}\n"));
    let plain = (build("cc"), project.read("out.o"));
    has(&plain.0.0, "array-bounds");
    assert_eq!(plain.0, build(&through));
    assert!(plain.1 != project.read("out.o"), "nothing was optimized");
}

#[test]
fn the_user_s_maps_of_file_names_apply_to_the_rewritten_file() {
    let project = project();
    for map in ["file-prefix-map=$PWD=.", "macro-prefix-map=$PWD/src=m", "debug-prefix-map=$PWD=/d"]
    {
        let names = |compiler: &str| {
            let build = format!("{compiler} -g -f{map} -Iinclude -Iconfig \"$PWD/src/p.c\" -o p");
            let printed = project.succeeds(&format!("{build} && ./p")).stdout;
            let object = project.read("p");
            (printed, object.contains("/d/src/p.c"), object.contains("polyloom-"))
        };
        assert_eq!(names("cc"), names(&format!("{PLUTO} polyloom cc")), "{map}");
    }
}

#[test]
fn coverage_and_profiles_are_of_the_source_as_written() {
    let project = Project::new();
    for mode in ["--coverage", "-fprofile-generate", "-O1 -w -fprofile-use"] {
        let flags = format!("{mode} -frandom-seed=1 -S k.c");
        project
            .succeeds(&format!("gcc {flags} && mv k.s plain.s && {PLUTO} polyloom cc gcc {flags}"));
        assert_eq!(project.read("k.s"), project.read("plain.s"));
    }
}

#[test]
fn another_launcher_may_come_before_the_compiler() {
    let ran =
        Project::new().succeeds("POLYLOOM_FLAGS='-v --scheduler pluto' polyloom cc env cc -c k.c");
    has(&ran.stderr, "kernel: optimized");
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_room_for_temporary_files_or_after_a_kill_nothing_is_lost_or_left() {
    let project = Project::new();
    let ran = project.succeeds("TMPDIR=/proc polyloom cc -pipe -c k.c && test -s k.o");
    has(&ran.stderr, "compiles the original instead: cannot write a temporary file");

    project.script("killer", r#"case "$*" in *prefix-map*) exec kill -9 $PPID; esac; cc "$@""#);
    assert_eq!(project.shell(&format!("{PLUTO} exec polyloom cc ./killer -c k.c")).status, None);
    project
        .succeeds("for try in $(seq 600); do test -z \"$(ls $TMPDIR)\" && break; sleep 0.1; done");
    assert_eq!(project.read("k.c"), KERNEL);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_target_is_that_of_the_flags() {
    let project = Project::new();
    project.write("k.c", PRODUCT);
    let keep = r#"for word; do case $word in */k.c) cp "$word" seen.c; esac; done; cc "$@""#;
    project.script("keeping", keep);
    let compiled = |options: &str, flags: &str| {
        project.succeeds(&format!(
            "POLYLOOM_FLAGS='--thread-work 0 {options}' polyloom cc ./keeping -O3 -c k.c {flags}"
        ));
        project.read("seen.c")
    };
    let (narrow, wide) = (compiled("", "-march=x86-64"), compiled("", "-march=haswell"));
    assert!(narrow != wide);
    assert_eq!(narrow, compiled("--target sse2", "-march=haswell"));
    assert_eq!(wide, compiled("--target avx2", ""));
}

#[test]
fn a_freestanding_build_gets_no_call_of_malloc() {
    let project = Project::new();
    project.write("k.c", PRODUCT);
    let build = "POLYLOOM_FLAGS=-v polyloom cc -O3 -ffreestanding -S k.c";
    has(&project.succeeds(build).stderr, "product: optimized");
    assert!(!project.read("k.s").contains("malloc"));
    has(&project.succeeds(&format!("{build} -include stdlib.h")).stderr, "product: optimized");
    has(&project.read("k.s"), "malloc");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn floating_point_loops_stay_where_the_x87_computes_them() {
    let project = Project::new();
    project.write(
        "k.c",
        [PRODUCT, &PRODUCT.replace("double", "int").replace("product", "of_ints")].concat(),
    );
    let ran = project.succeeds("POLYLOOM_FLAGS=-v polyloom cc gcc -O3 -mfpmath=387 -c k.c");
    has(&ran.stderr, "more precision than the type has");
    assert!(!ran.stderr.contains("product: optimized"), "{}", ran.stderr);
    has(&ran.stderr, "of_ints: optimized");
}

#[test]
fn dependency_flags_in_any_spelling_and_kept_files_are_as_without_polyloom() {
    let project = Project::new();
    project.write("k.c", format!("{KERNEL}const char *saved = __TIMESTAMP__;\n"));
    project.succeeds("touch -t 200102030405 k.c");
    for flags in ["--write-user-dependencies", "-Wp,-MMD,k.d", "-MMD -save-temps"] {
        let build = |compiler: &str| {
            let ran = project.succeeds(&format!("rm -f k.[diso]; {compiler} {flags} -c k.c"));
            has(&project.read("k.o"), "04:05:00 2001");
            ((ran.stderr, project.read("k.d"), project.files()), project.read("k.o"))
        };
        let (plain, through) = (build("cc"), build(&format!("{PLUTO} polyloom cc")));
        assert_eq!(plain.0, through.0, "{flags}");
        assert!(plain.1 != through.1, "nothing was optimized with {flags}");
    }
}

#[test]
fn pragmas_of_openmp_count_only_under_a_flag_that_obeys_them() {
    let project = Project::new();
    let source = "void f(int n, double a[n][n]) {
  for (int j = 0; j < n; j++) {
#pragma omp taskloop
    for (int i = 0; i < n; i++) {
#ifdef _OPENMP
      a[i][j]--;
#endif
      a[i][j] += i;
    }
  }
}
";
    project.write("t.c", source);
    project.script("threaded", r#"exec cc -fopenmp-simd "$@""#);
    let told = |line: &str| {
        project.succeeds(&format!("POLYLOOM_FLAGS='-v --scheduler pluto' polyloom {line}")).stderr
    };
    has(&told("cc -O2 -c t.c"), "t.c:2: f: optimized");
    for line in ["cc -fopenmp", "cc -fopenmp-simd", "cc ./threaded"] {
        assert!(!told(&format!("{line} -O2 -c t.c")).contains("t.c:2: f: optimized"), "{line}");
    }
    assert!(!told("opt --scheduler pluto t.c").contains("t.c:2: f: optimized"));
}

#[test]
fn under_verbose_no_source_is_skipped_without_a_word() {
    let project = Project::new();
    project.write("u.c", PRODUCT);
    project.write("none.c", "int none;\n");
    project.write("other.s", "");
    for (arguments, word) in [
        ("-O2 -c none.c", "none.c: skipped: it has no loops"),
        ("-c u.c", "u.c: skipped: it marks no region, and a build with no -O flag"),
        ("-Os -c u.c", "a build with -Os does not ask for speed"),
        ("-O2 -E u.c", "u.c: skipped: a command with `-E`"),
        ("-O2 --coverage -c u.c", "u.c: skipped: a command with `--coverage`"),
        ("-O2 -xc -c - <u.c", "-: skipped: it is a stream"),
        ("-O2 -c other.s", "other.s: skipped: it is not compiled as a C source"),
    ] {
        has(&project.succeeds(&format!("POLYLOOM_FLAGS=-v polyloom cc {arguments}")).stderr, word);
        assert_eq!(project.succeeds(&format!("polyloom cc {arguments}")).stderr, "");
    }
}

#[test]
fn a_strict_c90_build_is_optimized_and_takes_the_output_of_opt() {
    let project = Project::new();
    let source = "void f(int n, double *a, double *b) {
  int i, j;
  for (j = 0; j < n; j++)
    for (i = 0; i < n; i++) a[i * n + j] += b[i * n + j];
}
";
    project.write("old.c", source);
    let flags = "-O2 -ansi -pedantic-errors -Wall -fopenmp";
    for compiler in crate::compilers() {
        let line = format!("POLYLOOM_FLAGS='-v --scheduler pluto' polyloom cc {compiler} {flags}");
        let told = project.succeeds(&format!("{line} -c old.c")).stderr;
        assert!(told.contains("f: optimized") && !told.contains("warning"), "{told}");
        project.succeeds("polyloom opt --scheduler pluto old.c -o new.c -- -ansi");
        assert_eq!(project.succeeds(&format!("{compiler} {flags} -c new.c")).stderr, "");
    }
}
