//! `schedules`, `--schedule`, `--transform`, and what the papers' schedulers report.

pub mod support;

use std::fs;
use support::toolchain::Toolchain;
use support::{Program, Rewritten};

/// A reused scalar in one region, and a temporary array in another.
const TWO_REGIONS: &str = r#"#include <stdio.h>
static double a[9][9], b[9][9], last;
static void scalar(int n) {
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      load: last = a[i][j] + i;
      store: b[i][j] = last * j;
    }
#pragma endscop
}
static void array(int n) {
  double t[9][9];
#pragma scop
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      t[i][j] = b[i][j] + 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[j][i] = t[j][i] * 2;
#pragma endscop
}
int main(void) {
  for (int n = 0; n <= 9; n++) {
    scalar(n);
    array(n);
    for (int i = 0; i < 81; i++)
      printf("%g %g\n", a[i / 9][i % 9], last);
  }
  return 0;
}
"#;

fn paper(name: &str) -> Program {
    let path = support::workspace().join(format!("examples/papers/{name}.c"));
    Program::new(fs::read(path).unwrap(), "0 1 2 3 17")
}

/// The exit status, standard output and standard error of a command on `program`, as `p.c`.
fn run(program: &Program, line: &str) -> (Option<i32>, String, String) {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("p.c"), &program.code).unwrap();
    let mut command = support::polyloom();
    command.current_dir(&directory).args(shlex::split(line).unwrap()).arg("p.c");
    let output = command.output().unwrap();
    let [out, errors] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), out, errors)
}

#[track_caller]
fn printed(program: &Program, line: &str) -> String {
    let (status, out, errors) = run(program, line);
    assert_eq!(status, Some(0), "{line}\n{errors}");
    out
}

#[track_caller]
fn refused(program: &Program, line: &str, parts: &[&str]) {
    let (status, out, errors) = run(program, line);
    assert_eq!((status, out.as_str()), (Some(1), ""), "{line}\n{errors}");
    for part in parts {
        assert!(errors.contains(part), "no `{part}` in:\n{errors}");
    }
}

/// Optimizes with `text` in a file after `options`, and checks that the results are the same.
#[track_caller]
fn steered(program: &Program, options: &str, text: &str) -> Rewritten {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let options = format!("{options} {}", file.path().display());
    let rewritten = program.optimize(&options, Toolchain::usual()).unwrap();
    program.behaves_as(&rewritten.program, Toolchain::usual()).unwrap();
    rewritten
}

/// The rewritten loops of the first region, without the original ones that back them up.
fn loops(rewritten: &Rewritten) -> String {
    let code = String::from_utf8_lossy(&rewritten.program.code);
    let headers =
        code.lines().filter_map(|line| line.trim().strip_prefix("for (")?.split_once(' '));
    // Only the new loops count in a type of their own.
    let input = String::from_utf8_lossy(&rewritten.input);
    let new = headers.filter(|(ty, _)| *ty != "int" && !input.contains(ty));
    new.filter_map(|(_, rest)| rest.split(' ').next()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_legal_schedules_are_counted() {
    for (example, options, count) in [
        ("matmult-inclusive", "", "912\n"),
        ("matmult-inclusive", "--assume 'n >= 2'", "1608\n"),
        ("matmult", "", "1652\n"),
        ("recurrence-1d", "", "9\n"),
        ("locality-stand-in", "", "6561\n"),
        ("no-1d-schedule", "", "0\n"),
    ] {
        assert_eq!(
            printed(&paper(example), &format!("schedules --bound 1 --count {options}")),
            count
        );
    }
}

#[test]
fn the_legal_schedules_are_printed_unless_they_are_too_many() {
    let (recurrence, product) = (paper("recurrence-1d"), paper("matmult"));
    assert!(printed(&recurrence, "schedules").ends_with("legal where:\n  S1.i >= 1\n"));
    assert!(printed(&paper("no-1d-schedule"), "schedules").contains("no one-dimensional schedule"));
    let list = printed(&recurrence, "schedules --bound 1 --list");
    assert_eq!(list.lines().last(), Some("9: [n] -> { S1[i] -> [i + n + 1] }"));
    refused(&product, "schedules --transform 'reverse S1 1'", &["does not change which schedules"]);
    refused(&product, "schedules --bound 3 --list", &["at most 100000 are listed"]);
    refused(&product, "schedules --bound 4000000000 --count", &["too large to count"]);
    refused(&product, "schedules --bound 1 --emit 1653", &["1652 are legal"]);
    refused(&product, "schedules --assume 'n < n'", &["no sizes meet", "^^^^^"]);
    refused(&product, "schedules --work-budget 10", &["--work-budget"]);
    assert_eq!(run(&product, "schedules --count").0, Some(2));
}

#[test]
fn a_legal_schedule_is_emitted() {
    let program = paper("matmult-inclusive");
    for options in ["1", "400 --tile-sizes 4", "912", "1704 --assume 'n >= 3'"] {
        let code = printed(&program, &format!("schedules --bound 1 --emit {options}")).into_bytes();
        assert_ne!(code, program.code);
        program.behaves_as(&Program { code, ..program.clone() }, Toolchain::usual()).unwrap();
    }
}

#[test]
fn a_poor_order_is_kept_and_tiled_only_on_request() {
    let maps = "format 1\n[n] -> { S1[i,j] -> [0, j, i]; S2[i,j,k] -> [1, k, j, i] }\n";
    let plain = steered(&paper("matmult"), "--schedule", maps);
    assert_eq!(loops(&plain), "j i k j i");
    assert!(plain.json.contains(r#""scheduler": "user""#));
    let tiled = steered(&paper("matmult"), "--tile-sizes 4 --schedule", maps);
    assert_eq!(loops(&tiled).split(' ').count(), 10);
}

#[test]
fn a_statement_may_have_a_map_for_each_part_of_its_domain() {
    let (ring, fold) = (paper("periodic-heat-1d"), "S1[t,i] -> [t, t + n - 1 - i, 1] : 2i >= n");
    let maps = format!("{{ S1[t,i] -> [t, t + i, 0] : 2i < n; {fold} }}");
    assert!(steered(&ring, "--tile-sizes 4 --schedule", &maps).json.contains("tiles of 4 x 4"));
    let apart = format!("opt --schedule '{{ S1[t,i] -> [t - 1, i, 0] : 2i < n; {fold} }}'");
    refused(&ring, &apart, &["would run before"]);
    let scripted = format!("opt --schedule '{maps}' --transform 'reverse S1 t'");
    refused(&ring, &scripted, &["has several maps"]);
    let halves = "{ load[i,j] -> [0,i,j,0] : i <= j; store[i,j] -> [0,i,j,1] : i <= j;
                    load[i,j] -> [1,j,i,0] : i > j; store[i,j] -> [1,j,i,1] : i > j }";
    steered(&Program::new(TWO_REGIONS, ""), "--region scalar --schedule", halves);
}

#[test]
fn a_script_makes_wavefronts_of_tiles() {
    let script = "skew S1 j i\ntile S1 i j by 4\nskew S1 i_tile j_tile\nparallel S1 j_tile\n";
    for (options, threaded) in [("--transform", 1), ("--serial --transform", 0)] {
        let code = steered(&paper("sor-pipeline"), options, script).program.code;
        assert_eq!(String::from_utf8_lossy(&code).matches("omp parallel for").count(), threaded);
    }
}

#[test]
fn one_region_of_several_is_steered_with_its_temporaries_private() {
    let program = Program::new(TWO_REGIONS, "");
    refused(
        &program,
        "opt --transform 'fuse S1 S2'",
        &["--region", "4 in `scalar`, 14 in `array`"],
    );
    refused(&program, "opt --region array", &["need a --schedule"]);
    refused(&program, "schedules --region 2", &["no region matches"]);
    let scalar =
        steered(&program, "--region scalar --transform", "permute load j i; reverse load i");
    assert_eq!(scalar.report.regions[0].primitives, ["nest 1 permuted to (j, i), i reversed"]);
    let array = steered(&program, "--region 16 --transform", "permute S2 j i; fuse S1 S2");
    assert!(array.report.regions[1].reason.contains("contracted"), "{}", array.json);
}

#[test]
fn an_illegal_order_is_an_error_with_both_lines_and_a_witness() {
    let program = paper("matmult");
    let maps = "'[n] -> { S1[i,j] -> [i + n, j]; S2[i,j,k] -> [k + n + 1, j, i] }'";
    let parts = [
        "11 |       c[i][j] = 0.0;",
        "13 |         c[i][j] += a[i][k] * b[k][j];",
        "with n = 3, S2[i = 2, j = 0, k = 0] would run before S1[i = 2, j = 0]",
    ];
    refused(&program, &format!("opt --schedule {maps}"), &parts);
    refused(&program, &format!("check --schedule {maps}"), &parts);
    printed(&program, &format!("opt --schedule {maps} --assume 'n <= 2'"));
    refused(&program, "opt --transform 'parallel S2 k'", &["races on", "--transform:1:1"]);
}

#[test]
fn a_malformed_text_gets_a_caret() {
    let program = paper("matmult");
    let caret = "1 | reverse S1 q\n  |            ^\n";
    refused(&program, "opt --transform 'reverse S1 q'", &[caret, "its loops are i (1), j (2)"]);
    refused(&program, "opt --schedule '{ S1[i,j] -> [i'", &["--schedule:1:16", "found the end"]);
    refused(&program, "opt --schedule missing.txt", &["cannot read `missing.txt`"]);
}

#[test]
fn partitioning_reports_the_degrees_of_parallelism() {
    let primitives =
        ["fusion", "fission", "reindexing", "scaling", "reversal", "permutation", "skewing"];
    let primitives = primitives.map(|name| (format!("primitive-{name}"), (1, 0)));
    let others = [("matmult".into(), (2, 0)), ("sor-pipeline".into(), (0, 1))];
    for (example, degrees) in primitives.into_iter().chain(others) {
        let rewritten =
            paper(&example).optimize("--scheduler partition", Toolchain::usual()).unwrap();
        let found = rewritten.report.regions[0].parallelism.unwrap();
        assert_eq!((found.communication_free, found.pipelined), degrees, "{example}");
    }
}

#[test]
fn feautrier_reports_the_latency_and_the_parallel_loops() {
    let rewritten = paper("matmult").optimize("--scheduler feautrier", Toolchain::usual()).unwrap();
    let region = &rewritten.report.regions[0];
    assert_eq!((region.latency.as_deref(), region.parallel_loops), (Some("n"), Some(2)));
}

#[test]
fn a_race_through_rows_that_may_overlap_has_a_witness() {
    let code = "void f(int n, int m, int p, float a[restrict n][p], float **b, float **c) {
      #pragma scop
      for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
          c[i][j] = 0;
          for (int k = 0; k < p; k++)
            if (a[i][k] > 0) c[i][j] += a[i][k] - b[k][j];
          c[i][j] = c[i][j] > 0 ? c[i][j] : 0;
        }
      #pragma endscop
    }";
    refused(&Program::new(code, ""), "opt --transform 'parallel S1 1'", &["with n = 2"]);
}
