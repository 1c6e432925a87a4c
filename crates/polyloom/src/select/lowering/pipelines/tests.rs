//! Every shape here is also proved by the verifier, with its buffers contracted.

use super::shape;
use crate::model::scop::Scop;
use crate::options::{Goal, Options};
use crate::plan::Plan;
use crate::schedule::two_phase::tests::{Placed, cells, outline, region};
use crate::testing;

const PIXELS: &str = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)";
const ALL_PIXELS: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)";

fn shaped(scop: Scop, threads: bool) -> Option<Plan> {
    let placed = Placed::new(scop, Goal::Speed);
    let options = Options { serial: !threads, ..Options::default() };
    let plan = shape(&placed.scop, &placed.deps, &placed.placement, &options).unwrap();
    plan.map(|plan| placed.proved(plan))
}

/// The threaded loops of a stage over all pixels, followed by one over the inner pixels.
fn two_stages(first: &str, second: &str) -> String {
    outline(&shaped(region(&format!("{ALL_PIXELS} {first} {PIXELS} {second}")), true).unwrap())
}

#[test]
fn pointwise_stages_share_a_loop_and_stencils_do_not() {
    let plan = shaped(testing::example("workloads/harris"), false).unwrap();
    assert_eq!(outline(&plan), "[[S1 S2 S3 S4 S5] [S6 [[S7]] S8 [[S9]] S10 [[S11]] S12]]");
    assert!(cells(&plan) <= 3 * 4 * 1024, "three rings of a few rows");
}

#[test]
fn stages_with_different_bounds_have_their_own_loops() {
    assert_eq!(two_stages("a[i][j] = in[i][j];", "out[i][j] = a[i][j];"), "parallel[[S1] [S2]]");
}

#[test]
fn a_stencil_across_rows_runs_in_overlapped_strips() {
    let loops = two_stages("a[i][j] = in[i][j];", "out[i][j] = a[i - 1][j] + a[i + 1][j];");
    assert_eq!(loops, "strips[[[S1] [S2]]]");
}

#[test]
fn rows_that_the_user_sees_are_not_computed_twice() {
    let loops = two_stages("in[i][j] *= 2;", "out[i][j] = in[i - 1][j] + in[i + 1][j];");
    assert_eq!(loops, "parallel[[S1]] parallel[[S2]]");
}

#[test]
fn a_strip_does_not_read_rows_that_another_overwrites() {
    let loops = two_stages("a[i][j] = in[i][j];", "in[i][j] = a[i - 1][j] + a[i + 1][j];");
    assert_eq!(loops, "[[S1] [S2]]");
}

#[test]
fn a_recurrence_across_rows_stays_serial() {
    assert_eq!(
        two_stages("a[i][j] = in[i][j];", "out[i][j] = out[i - 1][j] + a[i][j];"),
        "[[S1] [S2]]"
    );
}

#[test]
fn a_transposed_store_waits_for_a_block_of_rows() {
    let plan = shaped(testing::example("workloads/transmirror"), true).unwrap();
    assert_eq!(outline(&plan), "strips[[[[S1] [S2] [S3] [S4]] [[S5]]]]");
    assert!(cells(&plan) <= 72 * 1024, "a block and a few rows");
}

#[test]
fn a_transposed_store_that_is_read_again_does_not_wait() {
    let code = format!(
        "{PIXELS} a[i][j] = in[i][j] + x[j];
         {PIXELS} out[j][i] = a[i][j];
         {PIXELS} in[i][j] += out[j][i];"
    );
    assert_eq!(outline(&shaped(region(&code), false).unwrap()), "[[S1 S2 S3]]");
}

#[test]
fn clamped_scaled_and_blocked_stages_fuse() {
    for name in ["unsharp", "convpool", "wavelet53", "motion"] {
        let plan = shaped(testing::example(&format!("workloads/{name}")), true).unwrap();
        assert!(cells(&plan) <= 40 * 1024, "{name} keeps a few rows: {}", outline(&plan));
    }
}

#[test]
fn a_chain_of_matrix_products_is_no_pipeline() {
    assert!(shaped(testing::example("workloads/matchain"), true).is_none());
}

#[test]
fn a_signal_runs_in_overlapped_blocks() {
    let code = "for (int i = 0; i < n; i++) u[i] = x[i] * 2;
                for (int i = 1; i < n - 1; i++) v[i] = u[i - 1] + u[i + 1];
                for (int i = 1; i < n / 2 - 1; i++) y[i] = v[2 * i - 1] * v[2 * i + 1];";
    assert_eq!(outline(&shaped(region(code), true).unwrap()), "parallel[[S1] [S2] [S3]]");
}

#[test]
fn a_recursive_filter_does_not_run_in_blocks() {
    let code = "for (int i = 0; i < n; i++) u[i] = x[i] * 2;
                for (int i = 1; i < n; i++) y[i] = y[i - 1] + u[i - 1] + u[i];";
    assert!(shaped(region(code), true).is_none());
}

#[test]
fn a_reflected_border_counts_as_its_bulk() {
    let loops = two_stages(
        "a[i][j] = in[i][j];",
        "for (int k = -2; k <= 2; k++) out[i][j] += a[i + k < 0 ? -i - k : i + k >= n ? 2 * n - 2 - i - k : i + k][j];",
    );
    assert_eq!(loops, "strips[[[S1] [[S2]]]]");
}
