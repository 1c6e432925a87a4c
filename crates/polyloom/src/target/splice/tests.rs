use super::*;
use crate::options::Options;
use std::path::Path;
use std::process::Command;

/// Replaces every region by `lines`, and every temporary along with it.
fn spliced(source: &[u8], lines: &[&str]) -> Vec<u8> {
    let unit = Unit::read(Path::new("input.c"), source, &Options::default()).unwrap();
    let rewrite = |region: Region| Rewrite {
        entry_test: None,
        probed: None,
        origins: Vec::new(),
        may_shrink: true,
        replaced: region
            .symbols
            .iter()
            .positions(|s| s.temporary.is_some())
            .map(SymbolId)
            .collect(),
        region: Rc::new(region),
        lines: lines.iter().map(|line| line.to_string()).collect(),
        fallback: lines.last() == Some(&"} else"),
    };
    let rewrites = unit.regions().into_iter().flatten().map(rewrite).collect_vec();
    assert!(!rewrites.is_empty());
    let is_taken = |name: &str| unit.is_taken(name);
    let prelude = Prelude::new(&is_taken);
    prelude.require("pl_int");
    splice(source, &unit, &prelude, &rewrites, None)
}

const FALL_BACK: [&str; 3] = ["if ((pl_int)0) {", "  ;", "} else"];

/// What the program prints under each compiler that is installed, or the first compiler's errors.
fn run(code: &[u8], flags: &[&str]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.c"), code).unwrap();
    let mut printed = Vec::new();
    for compiler in ["cc", "clang", "clang-19"] {
        let mut build = Command::new(compiler);
        build.current_dir(&folder).args(["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]);
        build.args(["-Wno-invalid-utf8", "-Wno-newline-eof"].iter().filter(|_| compiler != "cc"));
        let Ok(built) = build.args(["-Wno-unknown-pragmas", "a.c"]).args(flags).output() else {
            continue;
        };
        if !built.status.success() {
            return Err(String::from_utf8_lossy(&[built.stderr, code.to_vec()].concat()).into());
        }
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        assert!(output.status.success());
        printed.push(String::from_utf8(output.stdout).unwrap());
    }
    Ok(printed.into_iter().all_equal_value().unwrap())
}

fn assert_same(source: &[u8], output: &[u8], flags: &[&str]) {
    let printed = |code| run(code, flags).unwrap_or_else(|errors| panic!("{errors}"));
    assert_eq!(printed(source), printed(output));
}

#[test]
fn line_numbers_and_all_other_bytes_survive() {
    let source = b"\xEF\xBB\xBF#include <stdio.h> /* caf\xE9 */\r
#ifndef SKIP\r
static int f(int n) {\r
\tint s = __LINE__;\r
\tif (n)\r
#  pragma  scop\r
\t\tfo\\\r\nr (int i = 0; i < n; i++) if (i) s += __LINE__; /* tail */\r
#pragma endscop\r
\treturn s + __LINE__;\r
}\r
#else // comment\r
static int f(int n) { return n + __LINE__; }\r
#endif\r
#line 500\r
int main(void) {\r
\tint s = 0; _Pragma(\"scop\") for (int i = 0; i < 3; i++) s += __LINE__; _Pragma(\"endscop\") s += __LINE__;\r
\tprintf(\"%d %d %d\\n\", f(3), s, __LINE__);\r
}";
    let output = spliced(source, &FALL_BACK);
    assert_same(source, &output, &[]);
    assert_same(source, &output, &["-DSKIP"]);
    assert!(output.starts_with(b"\xEF\xBB\xBF#include <stdio.h> /* caf\xE9 */\r\n"));
    assert!(output.windows(2).all(|pair| pair[1] != b'\n' || pair[0] == b'\r'));
    assert!(!String::from_utf8_lossy(&output).contains("scop"));
}

const TEMPORARIES: &[u8] = b"#include <stdio.h>
#include <stdlib.h>
typedef struct { int x, y; } pair;
static int fixed[40][50];
static int twice(int x) { return 2 * x; }
static void f(int n, int scale, int *out) {
  typedef int index;
  const int m = n + 1;
  int i, local[n][m];
  pair *flat = calloc(n, sizeof *flat);
  int (*rows)[m] = malloc(sizeof(int[n][m]));
  if (!flat || !rows) abort();
#pragma scop
  for (i = 0; i < n; i++)
    for (index j = 0; j < m; j++)
      fixed[i][j] = local[i][j] = rows[i][j] = flat[i].x += twice(j);
  for (i = 0; i < n; i++)
    *out += scale * (fixed[i][1] + local[i][2] + rows[i][3] + flat[i].x);
#pragma endscop
  free(flat);
  free(rows);
}
int main(void) { int out = 0; f(40, 3, &out); printf(\"%d\\n\", out); }
";

#[test]
fn the_fallback_runs_with_the_storage_as_it_is_written() {
    let output = spliced(TEMPORARIES, &FALL_BACK);
    assert_same(TEMPORARIES, &output, &[]);
    let text = String::from_utf8(output).unwrap();
    for kept in ["fixed[40][50];", "calloc(optimized_1_ ? 1 : (n)", ": (sizeof(int[n][m])));"] {
        assert!(text.contains(kept), "{kept} is not in\n{text}");
    }
}

#[test]
fn storage_goes_where_the_original_loops_are_gone() {
    let text = String::from_utf8(spliced(TEMPORARIES, &["*out = 7;"])).unwrap();
    for shrunk in ["fixed[1][1];", "local[1][1];", "calloc(1, 1);", "malloc(1);"] {
        assert!(text.contains(shrunk), "{shrunk} is not in\n{text}");
    }
}

#[test]
fn nothing_is_unused_where_the_original_loops_are_gone() {
    assert_eq!(run(&spliced(TEMPORARIES, &["*out = 7;"]), &[]), Ok("7\n".into()));
}

#[test]
fn another_build_stays_right_or_stops_with_a_message() {
    let source = b"#include <stdio.h>
#ifndef N
#define N 4
#endif
#ifndef GAIN
#define GAIN 0.5
#endif
#ifndef REAL
#define REAL double
#endif
#ifdef TRANSPOSED
#define AT(i, j) a[j][i]
#else
#define AT(i, j) a[i][ j ]
#endif
#ifdef WIDE
typedef long count;
#else
typedef int count;
#endif
#define PL_REQUIRE taken
REAL a[N][N];
int main(void) {
  for (count i = 0; i < N; i++)
#ifdef DOUBLED
    AT(i, 0) = 2 * i;
#else
    AT(i, 0) = GAIN * i;
#endif
  printf(\"%g\\n\", a[N - 1][0]);
}";
    let output = spliced(source, &FALL_BACK);
    for flags in [&[][..], &["-DN=37", "-DGAIN=1.5", "-O2"], &["-DWIDE"], &["-DDOUBLED"]] {
        assert_same(source, &output, flags);
    }
    for flag in ["-DN=3+4", "-DN=4u", "-DGAIN=2", "-DREAL=float", "-DTRANSPOSED", "-Ddouble=float"]
    {
        let errors = run(&output, &[flag, "-w"]).unwrap_err();
        let is_explained = |line: &str| line.contains("error") && line.contains("polyloom");
        assert!(errors.lines().take(9).any(is_explained), "{flag}: {errors}");
    }
}

#[test]
fn flags_that_change_the_code_around_a_region_stop_the_build() {
    let source = b"#include <stdio.h>
#ifndef HOOK
#define HOOK(x)
#endif
#ifndef AGAIN
#define AGAIN 0
#endif
int main(void) {
  int i, sum = 0;
  do {
#pragma scop
    for (i = 0; i < 4; i++) sum += i;
#pragma endscop
  } while (AGAIN);
  HOOK(1);
  printf(\"%d\\n\", sum);
}";
    let output = spliced(source, &FALL_BACK);
    assert_same(source, &output, &["-DHOOK(x)=sum += x"]);
    for flag in ["-DHOOK(x)=sum += i", "-DAGAIN=1"] {
        let errors = run(&output, &[flag, "-w"]).unwrap_err();
        assert!(errors.lines().any(|line| line.contains("error") && line.contains("polyloom")));
    }
}
