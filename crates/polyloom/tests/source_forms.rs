//! C as people write and save it, through the whole pipeline.

pub mod support;

use polyloom::Status;
use support::toolchain::Toolchain;
use support::{Program, Rewritten};

const MAIN: &str = r#"
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 0;
  for (volatile int i = 0; i < M * M; i++) A[i / M][i % M] = i % 17, B[i / M][i % M] = i % 5;
  kernel(n);
  double sum = 0;
  for (volatile int i = 0; i < M * M; i++) sum += (i % 13) * A[i / M][i % M] + i * B[i / M][i % M];
  printf("%a %d\n", sum, __LINE__);
  return 0;
}
"#;

/// `kernel` works on the first `n` rows and columns of `A` and `B`.
fn program(kernel: &str) -> Program {
    let head = "#include <stdio.h>\n#include <stdlib.h>\n#ifndef M\n#define M 40\n#endif\n";
    Program::new(format!("{head}static double A[M][M], B[M][M];\n{kernel}{MAIN}"), "0 1 37")
}

/// Fails unless a region of `kernel` is rewritten, none is refused, and the results are the same.
fn rewritten(program: &Program, options: &str) -> Rewritten {
    let rewritten = program.optimize(options, Toolchain::usual()).unwrap();
    let own = || rewritten.report.regions.iter().filter(|region| region.function == "kernel");
    assert!(own().any(|region| region.status == Status::Optimized), "{}", rewritten.json);
    assert!(own().all(|region| region.status != Status::Refused), "{}", rewritten.json);
    program.behaves_as(&rewritten.program, Toolchain::usual()).unwrap();
    rewritten
}

const PLUTO: &str = "--scheduler pluto";

#[test]
fn a_file_from_windows_keeps_its_bytes() {
    let plain = program(
        "static void kernel(int n) {\n\t/* @ */\n#  pragma  scop\n\tfor (int j = 0; j < n; j++)
\t\tfor (int i = 0; i < \\\n n; i++) A[i][j] += __LINE__;\n#pragma endscop\n}",
    );
    let saved = plain.code.iter().flat_map(|&byte| match byte {
        b'\n' => b"\r\n".to_vec(),
        b'@' => b"caf\xE9".to_vec(),
        _ => vec![byte],
    });
    let program = Program { code: [0xEF, 0xBB, 0xBF].into_iter().chain(saved).collect(), ..plain };
    let code = rewritten(&program, PLUTO).program.code;
    assert!(code.starts_with(b"\xEF\xBB\xBF#include") && code.contains(&0xE9));
    assert!(code.windows(2).all(|pair| pair[1] != b'\n' || pair[0] == b'\r'));
}

#[test]
fn loops_and_statements_may_come_from_macros() {
    let kernel = "#define FOR(i, n) for (int i = 0; i < (n); ++i)
#define MIN(a, b) __extension__({ __typeof__(a) x = (a); __typeof__(b) y = (b); x < y ? x : y; })
#define SWAP(a, b) do { double t = a; a = b; b = t; } while (0)
static void kernel(int n) {
  FOR(j, n) FOR(i, MIN(n, j + 3)) SWAP(A[i][j], B[i][j]);
}";
    rewritten(&program(kernel), PLUTO);
}

#[test]
fn a_switch_and_a_constant_table_may_be_inside_the_loops() {
    let kernel = "static void kernel(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      static const double weight[] = {0.5, 2, 3};
      switch (i % 4) {
      default: A[i][j] = 1; break;
      case 0: case 2: { A[i][j] *= weight[j % 3]; break; }
      case 1: B[i][j] += A[i][j];
      }
    }
}";
    rewritten(&program(kernel), PLUTO);
}

#[test]
fn a_switch_that_falls_through_stays_as_written() {
    let program = program(
        "static void kernel(int n) {
  for (int i = 0; i < n; i++)
    switch (i % 2) { case 0: A[i][0]++; /* falls through */ case 1: A[i][1]++; }
}",
    );
    let rewritten = program.optimize(PLUTO, Toolchain::usual()).unwrap();
    assert!(rewritten.report.regions[0].reason.contains("falls through"));
    assert_eq!(rewritten.program.code, program.code);
}

#[test]
fn the_output_follows_a_changed_size_macro() {
    let kernel = "#define COUNT(a) (sizeof(a) / sizeof((a)[0]))
static void kernel(int n) {
  for (size_t j = 0; j < COUNT(A[0]); j++)
    for (int i = 1; i < M; i++) A[i][j] += n * A[i - 1][j];
}";
    let original = program(kernel);
    let output = rewritten(&original, PLUTO).program;
    let resized = |program| Program { flags: vec!["-DM=53".into()], ..program };
    resized(original).behaves_as(&resized(output), Toolchain::usual()).unwrap();
}

#[test]
fn a_temporary_gives_up_its_block() {
    let kernel = "static void kernel(int n) {
  double (*t)[n + 1] = malloc(sizeof(double[n + 1][n + 1]));
  if (!t) abort();
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) t[i][j] = 2 * A[i][j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) B[i][j] += t[i][j];
  free(t);
}";
    let code = rewritten(&program(kernel), "--goal memory --serial").program.code;
    assert!(String::from_utf8(code).unwrap().contains("= malloc(1);"));
}
