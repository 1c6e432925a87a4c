use crate::{GOALS, KERNEL, Project, compilers, has};

/// A program `p.c` that calls the kernel and then does `rest`. `SECOND` is true in the second
/// program that `CC=./cc` builds, which is the optimized one.
fn project_doing(rest: &str) -> Project {
    let project = Project::new();
    let headers =
        "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>\n";
    let main = "int main(int argc, char **argv) {
  static double a[9][9], b[9][9];
  kernel(9, a, b);
  printf(\"%s %s %g\\n\", argv[0], __FILE__, a[3][4]);";
    project.write("p.c", format!("{headers}{KERNEL}{main}\n  {rest};\n}}\n"));
    let count = r#"case "$*" in *-lm*) echo >>builds;; esac; touch builds"#;
    project.script("cc", &format!("{count}\nexec cc \"$@\" -DSECOND=\"($(wc -l <builds) == 2)\""));
    project
}

#[test]
fn each_run_shows_time_and_memory() {
    let project = project_doing(
        r#"usleep(20000); puts(argv[argc - 1]); fputs("kernel_seconds=0.5\n", stderr)"#,
    );
    let ran = project.succeeds("polyloom check p.c --scheduler pluto --args -x --args \"'a b' 2\"");
    has(&ran.stderr, "kernel: optimized");
    for part in ["same results with `-x`", "with `'a b' 2`", "0.5000 s", "peak memory"] {
        has(&ran.stdout, part);
    }
}

#[test]
fn any_difference_exits_with_1() {
    for (rest, message) in [
        (r#"printf("%d\n", SECOND)"#, "line 2 of standard output"),
        (r#"if (SECOND) puts("more")"#, "(nothing)"),
        (r#"fprintf(stderr, "%d\nsum %d\n", getpid(), SECOND)"#, "line 2 of standard error"),
        ("return SECOND", "exited with status 1"),
        ("if (SECOND) abort()", "killed by signal"),
        ("if (SECOND) pause()", "ran out of time"),
    ] {
        let ran = project_doing(rest).fails("CC=./cc polyloom check p.c --timeout 2", 1, message);
        has(&ran.stderr, "the results differ");
    }
}

#[test]
fn what_varies_by_itself_is_no_difference_and_is_told() {
    let rest = r#"fprintf(stderr, "same\n%d\n", getpid()); printf("process %d\n", getpid())"#;
    let ran = project_doing(rest).succeeds("polyloom check p.c");
    for part in ["could not be compared", "2 of standard output: process", "2 of standard error"] {
        has(&ran.stderr, part);
    }
    assert!(!ran.stderr.contains("line 1"), "{}", ran.stderr);
}

#[test]
fn a_result_is_compared_whatever_else_is_on_its_line() {
    for line in [
        r#""time step 1: checksum %d\n", SECOND"#,
        r#""%ld ticks, checksum %d, process %d\n", (long)clock(), SECOND, getpid()"#,
        r#""kernel_seconds=0.5 checksum=%d\n", SECOND"#,
    ] {
        let project = project_doing(&format!("fprintf(stderr, {line})"));
        project.fails("CC=./cc polyloom check p.c", 1, "line 1 of standard error");
    }
}

#[test]
fn a_coarse_time_that_the_original_repeats_is_no_difference() {
    // In whole minutes the original always takes none. The second program seems to take one.
    for (stream, clock, flags) in [
        ("stderr", "clock() / CLOCKS_PER_SEC", ""),
        ("stdout", "time(0)", "-fsanitize=address"),
        ("stderr", "(clock_gettime(CLOCK_MONOTONIC, &now), now.tv_sec)", ""),
    ] {
        let project = project_doing(&format!(
            r#"struct timespec now; long start = {clock};
            fprintf({stream}, "done in %ld\n", ({clock} - start) / 60 + SECOND)"#
        ));
        let ran = project.succeeds(&format!("CC=./cc polyloom check p.c -- {flags}"));
        has(&ran.stderr, "could not be compared");
        has(&ran.stderr, "done in 0");
    }
}

#[test]
fn the_kernel_s_time_earns_a_remark_and_no_warning() {
    let project = project_doing(r#"fprintf(stderr, "kernel_seconds=%d.0\n", SECOND)"#);
    let ran = project.succeeds("CC=./cc polyloom check p.c");
    has(&ran.stdout, "`kernel_seconds=` is taken as a time");
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
}

#[test]
fn a_checksum_beside_the_word_time_decides_the_verdict() {
    let project = Project::new();
    project.write("p.c", include_str!("programs/checksum-beside-time.c"));
    for (compiler, goal) in itertools::iproduct!(compilers(), GOALS) {
        let printed = |file: &str| {
            let build = format!("{compiler} -O3 -march=native -ffp-contract=off {file} -lm");
            project.succeeds(&format!("{build} && ./a.out")).stderr
        };
        project.succeeds(&format!("CC={compiler} polyloom opt p.c {goal} -o fast.c"));
        let ran = project.shell(&format!("CC={compiler} polyloom check p.c {goal}"));
        assert_eq!(ran.status == Some(0), printed("p.c") == printed("fast.c"), "{}", ran.stderr);
        assert!(!ran.stderr.contains("could not be compared"), "{}", ran.stderr);
    }
}

#[test]
fn a_dead_static_array_is_left_out_with_a_note() {
    let project = Project::new();
    project.write("p.c", include_str!("programs/static-temporary.c"));
    for (compiler, goal) in itertools::iproduct!(compilers(), GOALS) {
        let ran =
            project.succeeds(&format!("CC={compiler} polyloom check p.c --function blur {goal}"));
        has(&ran.stderr, "blur: optimized");
        has(&ran.stderr, "`tmp` is not compared after `blur`");
    }
    let ran = project.succeeds("polyloom tune p.c --function blur --param n=200 --budget 1");
    has(&ran.stderr, " 0 wrong");
    has(&ran.stderr, "`tmp` is not compared");
}

/// The function `blur`, with `tmp` as its temporary and a `term` added to what it stores there.
fn blur(parameters: &str, term: &str) -> String {
    format!(
        "void blur(int n, float in[99][99], float out[99][99]{parameters}) {{
  for (int y = 0; y < n; y++)
    for (int x = 0; x < n; x++) tmp[y][x] = in[y][x] * 2{term};
  for (int y = 1; y < n - 1; y++)
    for (int x = 0; x < n; x++) out[y][x] = tmp[y - 1][x] + tmp[y + 1][x];
}}\n"
    )
}

#[test]
fn arrays_that_the_user_calls_dead_and_those_of_a_callee_are_left_out() {
    let project = Project::new();
    let outer = "void outer(int n, float a[99][99], float b[99][99]) { blur(n, a, b); }";
    for (code, options) in [
        (blur(", float tmp[99][99]", ""), "--dead tmp"),
        (format!("float tmp[99][99];\n{}", blur("", "")), "--dead tmp"),
        (format!("static float tmp[99][99];\n{}{outer}", blur("", "")), "--function outer"),
    ] {
        project.write("f.c", code);
        let ran = project.succeeds(&format!("polyloom check f.c --goal memory {options}"));
        has(&ran.stderr, "`tmp` is not compared");
    }
}

#[test]
fn a_static_array_that_can_be_observed_is_compared() {
    let local = blur("", "").replacen("{\n", "{\nstatic float tmp[99][99];\n", 1);
    for code in [
        blur("", "") + "float peek(void) { return tmp[0][0]; }",
        blur("", "") + "float *lend(void) { return tmp[0]; }",
        blur("", " + tmp[y][x]"),
        local + "float peek(void) { return tmp[0][0]; }",
    ] {
        let project = Project::new();
        project.write("f.c", format!("static float tmp[99][99];\n{code}"));
        // The second program that is built leaves another value in the array.
        let spoil = r#"for word; do case $word in */f.c) case $* in *-lm*) echo >>builds
            [ $(wc -l <builds) = 2 ] && sed -i 's/^polyloom_driver_stop();/& tmp[0][0]++;/' "$word"
            esac; esac; done; exec cc "$@""#;
        project.script("cc", spoil);
        project.fails(
            "CC=./cc polyloom check f.c --scheduler pluto --function blur",
            1,
            "optimized: tmp ",
        );
    }
}

#[test]
fn a_broken_original_is_an_error() {
    project_doing("abort()").fails("polyloom check p.c", 1, "the original program was killed");
    let project = project_doing("extern int absent; return absent");
    has(&project.fails("polyloom check p.c", 1, "does not build").stderr, "absent");
    project.fails("CC=absent-cc polyloom check p.c", 1, "cannot run the C compiler `absent-cc`");
}

#[test]
fn headers_and_other_sources_are_found() {
    let project = project_doing("printf(\"%d\\n\", other())");
    project.write("a b/p.c", format!("\u{feff}#include \"../other.h\"\n{}", project.read("p.c")));
    project.write("other.h", "int other(void);\n");
    project.write("other.c", "int other(void) { return VALUE; }\n");
    project.succeeds("polyloom check 'a b/p.c' --scheduler pluto -DVALUE=3 -- other.c");
}

#[test]
fn a_kill_leaves_no_temporary_files() {
    let project = project_doing(
        r#"fclose(fopen("started", "w")); while (access("stop", F_OK)) usleep(9999)"#,
    );
    // The first try to remove a directory fails, as it does when a file is added meanwhile.
    let rm = r#"[ -e "$(basename "$3")" ] && exec /bin/rm "$@"; touch "$(basename "$3")"; exit 1"#;
    project.script("bin/rm", rm);
    project.succeeds(
        r#"PATH=$PWD/bin:$PATH polyloom check p.c &
        until [ -e started ] || ! kill -0 $!; do sleep 0.1; done
        kill -KILL $! && touch stop || exit
        for turn in $(seq 600); do [ -z "$(ls "$TMPDIR")" ] && break; sleep 0.1; done"#,
    );
}

const LIBRARY: &str = "struct image { int w; const int h; float *data; double sum; };
static double table[32][32];
static unsigned char bytes[9] = {1};
long scale(unsigned long n, struct image *image, double **rows, const int *lookup, short *out, float by) {
#pragma scop
  for (int j = 0; j < image->w; j++)
    for (int i = 0; i < image->h; i++)
      image->data[i * image->w + j] *= by + table[i][j];
#pragma endscop
  for (unsigned long i = 0; i < n; i++)
    rows[lookup[i]][i] += 1;
  WRONG;
  return 0;
}
";

/// `wrong` runs only in the optimized program.
fn library_doing(wrong: &str) -> Project {
    let project = project_doing("");
    let code = LIBRARY.replace("WRONG", &format!("if (SECOND) {wrong}"));
    project.write("library.c", code + KERNEL);
    project
}

#[test]
fn a_file_without_main_gets_a_driver() {
    let project = library_doing("");
    let ran =
        project.succeeds("polyloom check library.c -DSECOND=0 --scheduler pluto --param n=25,h=3");
    for run in ["kernel(n=0)", "kernel(n=25)", "scale(n=30, w=31, h=32)", "scale(n=25, w=25, h=3)"]
    {
        has(&ran.stdout, &format!("same results with `{run}`"));
    }
    has(&project.succeeds("polyloom check k.c --scheduler pluto").stdout, "kernel(n=70)");
    has(&project.succeeds("polyloom check p.c --function kernel").stdout, "kernel(n=70)");
    project.fails("polyloom check k.c --function absent", 1, "no `absent`");
    project.fails("polyloom check k.c --function kernel --param m=3", 1, "the integers are: n");
    project.write(
        "f.c",
        "void apply(void (*f)(void)) { f(); }\nvoid stop(void) { __builtin_trap(); }",
    );
    project.fails("polyloom check f.c", 1, "no `main`");
    project.fails("polyloom check f.c --function apply", 1, "a value for `f`");
    project.fails("polyloom check f.c --function stop", 1, "no run could be compared");
}

#[test]
fn the_driver_sees_every_kind_of_result() {
    for (wrong, name) in [
        ("return 1", "result"),
        ("out[-100000] = -1", "out"),
        ("rows[1][0] = 0", "rows"),
        ("image->data[n] *= 1.0000002f", "data"),
        ("image->sum++", "image.sum"),
        ("table[31][31] = 0", "table"),
        ("bytes[8]++", "bytes"),
    ] {
        let line = "CC=./cc polyloom check library.c --function scale";
        library_doing(wrong).fails(line, 1, &format!("optimized: {name} "));
    }
}

#[test]
fn a_short_run_also_meets_the_optimized_loops() {
    let project = project_doing(r#"printf("%d\n", THIRD)"#);
    let count = r#"case "$*" in *-lm*) echo >>builds;; esac; touch builds"#;
    project.script("cc", &format!("{count}\nexec cc \"$@\" -DTHIRD=\"($(wc -l <builds) == 3)\""));
    project.fails("CC=./cc polyloom check p.c", 1, "the results differ");
}

#[test]
fn the_driver_makes_up_structs_with_flexible_arrays() {
    let project = Project::new();
    let source = "typedef struct { int width, height; float data[]; } Image;
        void turn(Image *out, const Image *in) {
          int w = in->width, h = in->height;
          for (int x = 0; x < w; x++) for (int y = 0; y < h; y++) out->data[y * w + x] = 2 * in->data[y * w + x];
        }";
    for array in ["data[]", "data[1]"] {
        project.write("k.c", source.replace("data[]", array));
        let ran = project.succeeds("polyloom check k.c --function turn");
        has(&ran.stdout, "same results with `turn(width=70, height=71)`");
    }
}

#[test]
fn made_up_data_cannot_make_the_driver_take_all_memory() {
    let project = Project::new();
    let source = "#include <stdio.h>\n#include <stdlib.h>
        void grow(int n) { int blocks = 0; while (blocks < 64 && (*(void *volatile *)&(void *){0} = malloc(300 << 20))) blocks++; exit(blocks); }";
    project.write("k.c", source);
    has(&project.shell("polyloom check k.c --function grow").stderr, "exited with status 3");
}
