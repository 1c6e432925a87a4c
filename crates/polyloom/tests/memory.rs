//! Under the goal of memory, temporaries really give up their storage: programs run under limits
//! that the originals exceed.

pub mod support;

use std::fs;
use std::process::Command;
use support::toolchain::Toolchain;
use support::{Outcome, Program, pipeline, succeed, workspace};

/// What the program prints at size 2000, built without the sanitizers, after `ulimit {limit}`.
fn output(program: &Program, limit: &str) -> Outcome<Vec<u8>> {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("program.c"), &program.code).unwrap();
    let script = format!("cc -O1 program.c -o program && ulimit {limit} && exec ./program 2000");
    Ok(succeed("the program", Command::new("sh").current_dir(&directory).args(["-c", &script]))?
        .stdout)
}

fn assert_only_the_output_fits(program: &Program, options: &str, limit: &str) {
    let (optimized, _) = program.optimize_briefly(options, Toolchain::usual()).unwrap();
    assert!(output(program, limit).is_err(), "the original fits too");
    assert_eq!(output(&optimized, limit).unwrap(), output(program, "-s 60000").unwrap());
}

#[test]
fn a_triangle_of_32_megabytes_leaves_the_stack() {
    let code = fs::read(workspace().join("examples/papers/triangle-buffer-closed.c")).unwrap();
    assert_only_the_output_fits(&Program::new(code, ""), "--goal memory", "-s 256");
}

/// The input and the output take 32 MB, and each temporary as written 16 MB more.
#[test]
fn forty_stages_need_no_image_between_them() {
    let program = Program::new(pipeline::generate(40, 1), "");
    assert_only_the_output_fits(&program, "--goal memory", "-v 48000");
}

/// Its two temporaries take 32 MB, and it returns an error if it cannot have them.
#[test]
fn allocations_that_are_tested_shrink_too() {
    let code = "#include <stdio.h>
#include <stdlib.h>
#define ROWS(margin) for (int y = margin; y < n - margin; y++) for (int x = 0; x < n; x++)
int blur(int n, const float *in, float *out) {
  float *first = malloc(sizeof *first * n * n);
  if (first == NULL) return 1;
  ROWS(0) first[y * n + x] = in[y * n + x] + x;
  float *second = malloc(sizeof *second * n * n);
  if (!second) return 2;
  ROWS(1) second[y * n + x] = first[(y - 1) * n + x] + first[(y + 1) * n + x];
  free(first);
  ROWS(2) out[y * n + x] = second[(y - 1) * n + x] + second[(y + 1) * n + x];
  free(second);
  return 0;
}
int main(int argc, char **argv) {
  const int n = atoi(argv[argc - 1]);
  float *in = calloc(n * n, sizeof *in), *out = calloc(n * n, sizeof *out);
  return blur(n, in, out) || printf(\"%g\\n\", out[9 * n + 9]) < 0;
}
";
    assert_only_the_output_fits(&Program::new(code, ""), "--goal memory", "-v 48000");
}
