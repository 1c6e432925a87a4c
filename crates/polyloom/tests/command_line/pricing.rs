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

/// How often the original or the plan does something in one call.
fn count(source: &str, call: &str, options: &str, [whose, term]: [&str; 2]) -> f64 {
    let region = region(source, &[call], options);
    region["predictions"][0][whose]
        .as_object()
        .unwrap()
        .get(term)
        .map_or(0.0, |it| it.as_f64().unwrap())
}

#[test]
fn a_division_by_a_power_of_two_is_priced_as_what_replaces_it() {
    let seconds = |ty: &str, operation: &str| {
        let source = format!(
            "void f(int n, {ty} *a) {{ for (int i = 1; i < n; i++) a[i] += a[i - 1] {operation}; }}"
        );
        let region = region(&source, &["n=2000"], BUILD);
        region["predictions"][0]["original_seconds"].as_f64().unwrap()
    };
    assert_eq!(seconds("float", "/ 4.0f"), seconds("float", "* 0.25f"));
    assert_eq!(seconds("unsigned", "/ 4"), seconds("unsigned", ">> 2"));
    assert!(seconds("float", "/ 3.0f") > 1.5 * seconds("float", "/ 4.0f"));
    assert!(seconds("int", "/ 4") > seconds("unsigned", "/ 4"));
}

#[test]
fn a_guarded_load_of_one_element_keeps_a_loop_scalar() {
    let vectors = |weight: &str| {
        let source = format!(
            "void f(int n, int k, float *restrict s, const float *a, const float *w) {{
  for (int i = 0; i < n; i++) s[i] = a[i] > 0 ? a[i] * {weight} : 1;
}}"
        );
        count(&source, "n=2000", &format!("{BUILD} -Ofast"), ["original", "VectorLoad"])
    };
    assert!(vectors("w[i]") > 0.0);
    assert_eq!(vectors("w[k]"), 0.0);
}

#[test]
fn the_original_has_masks_for_bytes_only_with_mask_registers() {
    let copy = "void f(int n, char *restrict a, const char *restrict b) {
  for (int i = 0; i < n; i++) if (b[i]) a[i] = b[i];
}";
    let stores = |options| count(copy, "n=2000", options, ["original", "VectorStore"]);
    assert_eq!(stores(BUILD), 0.0);
    assert!(stores("--target avx512 -- -O3 -march=skylake-avx512") > 0.0);
}

#[test]
fn one_thread_pays_for_taking_uneven_rows_one_by_one() {
    let triangle = "void f(int n, float a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++) a[i][j] = 1 / a[i][j];
}";
    let claims = |call, term| count(triangle, call, &format!("{BUILD} -fopenmp"), ["plan", term]);
    assert!(claims("n=3000,threads=1", "SoleClaim") > 2900.0);
    assert_eq!(claims("n=3000,threads=2", "SoleClaim"), 0.0);
}

#[test]
fn gangs_pay_for_the_borders_of_narrow_images() {
    let padded = "void f(int n, int m, const float *restrict a, const float *restrict w, float *restrict b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float s = 0;
      for (int u = -2; u <= 2; u++)
        for (int v = -2; v <= 2; v++)
          if (i + u >= 0 && i + u < n && j + v >= 0 && j + v < m)
            s += w[(u + 2) * 5 + v + 2] * a[(i + u) * m + j + v];
      b[i * m + j] = s;
    }
}";
    // Whole gangs load vectors, and those across a border load their lanes one by one.
    let region = region(padded, &["n=100,m=16"], "--serial --target sse2 -- -O2");
    let call = &region["predictions"][0];
    let is_split = region.to_string().contains("borders leave");
    assert!(is_split || call["runs"] == false, "{region}");
}

#[test]
fn a_collapsed_length_is_tested_though_a_factor_has_other_uses() {
    let gram = "void f(int n, int m, int p, const double *restrict a, double *restrict c) {
  for (int k = 0; k < m; k++)
    for (int s = 0; s < p; s++)
      for (int i = 0; i < n; i++) {
        double e = a[m * (i + n * s) + k];
        if (p != 2) c[m * m + k] += e;
        for (int j = 0; j < m; j++) c[k * m + j] += e * a[m * (i + n * s) + j];
      }
}";
    let calls = ["m=3,n=2,p=3,p_n=6", "m=300,n=30,p=30,p_n=900"];
    assert_eq!(runs(gram, calls, BUILD), [false, true]);
}

#[test]
fn the_original_pays_nothing_for_iterations_after_a_break() {
    let early = "void f(int n, int m, int p, float a[][4], float b[][4], float c[][4]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      float gap[3], sum = 0;
      if (j == i) continue;
      for (int d = 0; d < 3; d++) gap[d] = a[i][d] - b[j][d], sum = sum / 2 + gap[d];
      if (j < p) break;
      c[i][0] = gap[sum > 1];
    }
}";
    let iterations = |call| count(early, call, BUILD, ["original", "Iteration"]);
    assert!(iterations("n=1000,m=2000,p=1") < 100_000.0);
    assert!(iterations("n=1000,m=2000,p=0") > 1_000_000.0);
}

#[test]
fn both_bounds_of_a_trapezoid_are_tested() {
    let upper =
        "void f(int n, int m, int p, const float *restrict a, const float *restrict b, float *c) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < p; k++) {
      float x = a[i * p + k];
      for (int j = i; j < m; j++) c[i * m + j] += x * b[j * p + k];
    }
}";
    let calls = ["n=7,m=2,p=9", "n=1,m=40,p=9", "n=500,m=500,p=500"];
    assert_eq!(runs(upper, calls, BUILD), [false, false, true]);
}
