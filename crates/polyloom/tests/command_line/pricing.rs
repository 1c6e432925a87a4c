//! What the cost model decides: for which calls a plan runs, and under which flags it is made at all.

use super::Project;
use serde_json::Value;

const BUILD: &str = "--target avx2 -- -O3 -mavx2";

const ROW_SUMS: &str = "void f(int n, int m, float a[restrict n][m], float *restrict sums) {
  for (int i = 0; i < n; i++) {
    float s = 0;
    for (int j = 0; j < m; j++) s += a[i][j];
    sums[i] = s;
  }
}";

/// The one region's entry in the report, with a prediction for each of the `calls`.
fn region(source: &str, calls: &[&str], options: &str) -> Value {
    let project = Project::new();
    project.write("f.c", source);
    let calls: String = calls.iter().map(|it| format!("--predict {it} ")).collect();
    project.succeeds(&format!("polyloom opt f.c --report r.json {calls} {options}"));
    serde_json::from_str::<Value>(&project.read("r.json")).unwrap()["regions"][0].take()
}

/// Whether each call runs the plan.
fn runs<const N: usize>(source: &str, calls: [&str; N], options: &str) -> [bool; N] {
    let region = region(source, &calls, options);
    std::array::from_fn(|at| region["predictions"][at]["runs"].as_bool().unwrap())
}

#[test]
fn tiny_and_thin_products_run_as_written() {
    let product = "void f(int n, int m, int p, float c[n][m], float a[n][p], float b[p][m]) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < p; k++)
      for (int j = 0; j < m; j++) c[i][j] += a[i][k] * b[k][j];
}";
    let calls = ["n=3,m=3,p=3", "n=1,m=2000,p=2000", "n=2000,m=2000,p=1", "n=500,m=500,p=500"];
    assert_eq!(runs(product, calls, BUILD), [false, false, false, true]);
}

#[test]
fn a_plan_that_only_has_threads_needs_threads_and_work() {
    let scale = "void f(int n, float *restrict a, const float *restrict b) {
  for (int i = 0; i < n; i++) a[i] = b[i] / (b[i] * b[i] + 1) / 3;
}";
    let calls = ["n=100,threads=2", "n=9000000,threads=1", "n=9000000,threads=2"];
    assert_eq!(runs(scale, calls, BUILD), [false, false, true]);
    assert_eq!(region(scale, &[], &format!("--serial {BUILD}"))["status"], "kept");
}

#[test]
fn sums_run_side_by_side_only_where_the_compiler_may_not_vectorize_them() {
    let call = ["n=300,m=300"];
    assert_eq!(runs(ROW_SUMS, call, &format!("--serial {BUILD}")), [true]);
    assert_eq!(runs(ROW_SUMS, call, &format!("--serial {BUILD} -Ofast")), [false]);
}

#[test]
fn the_original_is_priced_as_the_flags_compile_it() {
    let add =
        "void f(int n, float *a, const float *b) { for (int i = 0; i < n; i++) a[i] += b[i]; }";
    let seconds = |level: &str| {
        let region = region(add, &["n=2000"], &format!("{BUILD} {level}"));
        region["predictions"][0]["original_seconds"].as_f64().unwrap()
    };
    assert!(seconds("-O3 -fno-tree-vectorize") > 4.0 * seconds("-O3"));
}

#[test]
fn short_rows_do_not_repay_sorting_their_pointers() {
    let axpy = "void f(int n, int m, float **x, float **y) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) y[i][j] += 2 * x[i][j];
}";
    assert_eq!(runs(axpy, ["n=300000,m=4,threads=2"], BUILD), [false]);
}

#[test]
fn the_users_own_threads_count_for_the_original() {
    let scale = "void f(int n, float *restrict a, const float *restrict b) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) a[i] = b[i] / (b[i] * b[i] + 1) / 3;
}";
    let region = region(scale, &["n=9000000,threads=2"], &format!("{BUILD} -fopenmp"));
    let seconds = |key: &str| region["predictions"][0][key].as_f64().unwrap();
    assert!(seconds("original_seconds") < 1.05 * seconds("plan_seconds"));
    assert_eq!(region["predictions"][0]["runs"], false);
}

#[test]
fn pragmas_that_the_build_ignores_cost_the_original_nothing() {
    let sums = ROW_SUMS.replacen("  for", "#pragma omp parallel for\n  for", 1);
    let calls = ["n=2,m=2", "n=300,m=300"];
    assert_eq!(runs(&sums, calls, &format!("--serial {BUILD}")), [false, true]);
}

#[test]
fn a_plan_that_loses_on_either_thin_side_runs_on_squares() {
    let both_ways = "void f(int m, int n, double a[2000][2000], double *x, double *y, double *t) {
  for (int j = 0; j < n; j++) y[j] = 0;
  for (int i = 0; i < m; i++) {
    t[i] = 0;
    for (int j = 0; j < n; j++) t[i] += a[i][j] * x[j];
    for (int j = 0; j < n; j++) y[j] += a[i][j] * t[i];
  }
}";
    assert_eq!(runs(both_ways, ["m=500,n=500", "m=2000,n=2000"], BUILD), [true, true]);
}

#[test]
fn short_iterations_do_not_repay_being_handed_out_one_by_one() {
    let diagonals = "void f(int n, double t[restrict n][n]) {
  for (int d = 1; d < n; d++)
    for (int i = 0; i < n - d; i++) {
      double best = 9;
      for (int k = i; k < i + d; k++)
        best = best < t[i][k] + t[k + 1][i + d] ? best : t[i][k] + t[k + 1][i + d];
      t[i][i + d] = best;
    }
}";
    assert_eq!(runs(diagonals, ["n=240,threads=2"], BUILD), [false]);
}

#[test]
fn assignments_under_a_test_of_data_take_a_branch() {
    let argmax = "void f(int n, int m, double a[restrict n][m], int *restrict places) {
  for (int i = 0; i < n; i++) {
    double best = 0;
    int place = 0;
    for (int j = 0; j < m; j++)
      if (a[i][j] > best) { best = a[i][j]; place = j; }
    places[i] = place;
  }
}";
    assert_eq!(runs(argmax, ["n=1000,m=800"], BUILD), [false]);
}
