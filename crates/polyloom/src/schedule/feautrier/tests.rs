use super::*;
use crate::schedule::checks::Case;

fn assert_timed(case: Case, outline: &str, latency: &str, parallel_loops: usize) {
    let found = schedule(&case.scop, &case.deps).unwrap();
    assert_eq!(case.outline(&found.schedule), outline);
    assert_eq!((found.latency.as_str(), found.parallel_loops), (latency, parallel_loops));
}

#[test]
fn a_product_takes_n_steps_after_its_initialisation() {
    assert_timed(Case::paper("matmult"), "1{2{S1[0, i, j]} 2{S2[k + 1, i, j]}}", "n", 2);
}

#[test]
fn gauss_seidel_has_a_wavefront() {
    let case = Case::paper("seidel-claimed-unschedulable");
    assert_timed(case, "1{2{S1[3*t + i + j, t, i]}}", "3*steps + 2*n", 2);
}

#[test]
fn time_gets_a_second_dimension_where_one_is_too_few() {
    assert_timed(Case::paper("no-1d-schedule"), "1{1{S1[i, j]}}", "(n, n)", 0);
}

#[test]
fn constant_times_become_a_sequence() {
    assert_timed(Case::paper("reversal-fusion"), "1{S1[i]} 1{S2[i]} 1{S3[i]}", "2", 1);
}

#[test]
fn independent_instances_take_one_step() {
    assert_timed(Case::region("for (i = 0; i < n; i++) x[i] = y[i];"), "1{S1[i]}", "0", 1);
}

#[test]
fn strides_give_fractional_optima_that_are_rounded() {
    let case = Case::region(
        "for (i = n - 1; i >= 0; i -= 3) for (j = 0; j < 2 * m; j += 2)
            A[i][j + 2] += A[i + 3][j + 2] + A[i][j];",
    );
    assert_timed(case, "1{1{S1[-i + j + n, -i]}}", "n + 2*m", 1);
}
