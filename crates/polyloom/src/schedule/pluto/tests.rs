use super::*;
use crate::schedule::checks::Case;

const PRODUCT_CHAIN: &str = "
    for (i = 0; i < n; i++) for (j = 0; j < n; j++) for (k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
    for (i = 0; i < n; i++) for (j = 0; j < n; j++) for (k = 0; k < n; k++)
        E[i][j] += C[i][k] * D[k][j];";

const JACOBI: &str = "for (t = 0; t < m; t++) {
    for (i = 1; i < n; i++) y[i] = x[i - 1] + x[i] + x[i + 1];
    for (i = 1; i < n; i++) x[i] = y[i - 1] + y[i] + y[i + 1]; }";

fn outline(case: &Case, fuse: Fuse, bound: u32) -> String {
    case.outline(&schedule(&case.scop, &case.deps, fuse, bound).unwrap())
}

fn smart(code: &str) -> String {
    outline(&Case::region(code), Fuse::Smart, 16)
}

#[test]
fn reversal_fuses_three_loops_at_distance_zero() {
    let case = Case::paper("reversal-fusion");
    assert_eq!(outline(&case, Fuse::Smart, 4), "1{S1[i] S2[-i + n - 1] S3[i]}");
    assert_eq!(outline(&case, Fuse::None, 4), "1{S1[i]} 1{S2[i]} 1{S3[i]}");
}

#[test]
fn a_product_gets_a_band_of_three() {
    let case = Case::paper("matmult");
    assert_eq!(outline(&case, Fuse::Smart, 16), "2{S1[i, j]} 3{S2[i, j, k]}");
    assert_eq!(outline(&case, Fuse::Max, 16), "3{S1[i, j, 0] S2[i, j, k]}");
}

#[test]
fn a_factorization_gets_a_band_of_three() {
    let found = smart(
        "for (k = 0; k < n; k++) for (i = k + 1; i < n; i++) {
            A[i][k] /= A[k][k];
            for (j = k + 1; j < n; j++) A[i][j] -= A[i][k] * A[k][j]; }",
    );
    assert_eq!(found, "3{S1[k, i, k] S2[k, i, j]}");
}

#[test]
fn literal_sizes_are_scheduled_like_parameters() {
    let cholesky = "for (i = 0; i < n; i++) {
        for (j = 0; j < i; j++) {
            for (k = 0; k < j; k++) A[i][j] -= A[i][k] * A[j][k];
            A[i][j] /= A[j][j]; }
        for (k = 0; k < i; k++) A[i][i] -= A[i][k] * A[i][k]; }";
    assert!(smart(cholesky).starts_with("3{"));
    for size in ["2000", "100000"] {
        assert_eq!(smart(&cholesky.replace("< n", &format!("< {size}"))), smart(cholesky));
    }
    let mirrored = "for (i = 0; i < 50000000; i++) y[i] = x[i];
                    for (i = 0; i < 50000000; i++) z[i] = y[49999999 - i];";
    assert_eq!(smart(mirrored), "1{S1[i] S2[-i + 49999999]}");
}

#[test]
fn stencils_are_skewed_by_time() {
    assert_eq!(smart(JACOBI), "2{S1[t, 2*t + i] S2[t, 2*t + i + 1]}");
    let seidel = Case::paper("seidel-claimed-unschedulable");
    assert_eq!(outline(&seidel, Fuse::Smart, 16), "3{S1[t, t + i, t + j]}");
}

#[test]
fn a_chain_of_eight_stencils_needs_a_bound_above_four() {
    let stage =
        |(from, to)| format!("for (i = 1; i < n; i++) {to}[i] = {from}[i - 1] + {from}[i + 1];");
    let stages = [("x", "y"), ("y", "x")].into_iter().cycle().take(8).map(stage).join("\n");
    let case = Case::region(&format!("for (t = 0; t < m; t++) {{ {stages} }}"));
    assert!(outline(&case, Fuse::Smart, 16).starts_with("2{S1[t, 8*t + i"));
    assert!(outline(&case, Fuse::Smart, 4).starts_with("1{1{S1[t, i]}"));
}

#[test]
fn smart_fusion_costs_no_band_width() {
    let case = Case::region(PRODUCT_CHAIN);
    assert_eq!(outline(&case, Fuse::Smart, 16), "3{S1[i, j, k]} 3{S2[i, j, k]}");
    assert!(outline(&case, Fuse::Max, 16).starts_with("2{1{S1[i, j, k]} 1{S2[i, k, j]}"));
}

#[test]
fn smart_fusion_costs_no_parallel_loop() {
    let case = Case::region(
        "for (i = 0; i <= n; i++) y[i] = x[i];
         for (i = 1; i < n; i++) z[i] = y[i - 1] + y[i + 1];",
    );
    assert_eq!(outline(&case, Fuse::Smart, 16), "1{S1[i]} 1{S2[i]}");
    assert_eq!(outline(&case, Fuse::Max, 16), "1{S1[i] S2[i + 1]}");
}

#[test]
fn nests_that_read_one_input_are_lined_up_on_it() {
    let found = smart(
        "for (i = 0; i < n; i++) for (j = 0; j < n; j++) B[i][j] = A[i][j];
         for (i = 0; i < n; i++) x[i] = 0;
         for (i = 0; i < n; i++) for (j = 0; j < n; j++) C[j][i] = A[j][i];",
    );
    assert_eq!(found, "2{S1[i, j] S3[j, i]} 1{S2[i]}");
}

#[test]
fn nests_are_not_fused_across_one_that_must_run_between_them() {
    let found = smart(
        "for (i = 0; i < n; i++) x[i] = 1;
         y[0] = x[n - 1];
         for (i = 0; i < n; i++) z[i] = x[i] + y[0];",
    );
    assert_eq!(found, "1{S1[i]} S2[] 1{S3[i]}");
}

#[test]
fn ties_go_to_the_order_and_direction_of_the_text() {
    let found = smart("for (i = n; i > 0; i--) for (j = 0; j < m; j++) A[j][i] = 0;");
    assert_eq!(found, "2{S1[-i, j]}");
}

#[test]
fn equalities_save_rows() {
    let found =
        smart("for (i = 0; i < n; i++) for (j = 0; j < n; j++) if (i == j) x[0] += A[i][j];");
    assert_eq!(found, "1{S1[i]}");
}

#[test]
fn a_region_with_no_instance_has_an_empty_schedule() {
    assert_eq!(smart("for (i = 0; i < 0; i++) x[i] = 0;"), "");
}

#[test]
fn a_window_stays_inside_and_is_not_laid_end_to_end() {
    let found = smart(
        "for (i = 0; i < n; i++) for (j = 0; j < 3; j++) for (k = 0; k < 3; k++)
            x[i] += A[i + j][k];",
    );
    assert_eq!(found, "1{1{1{S1[i, j, k]}}}");
    let found = smart("for (i = 0; i < 12; i++) for (j = 0; j < 12; j++) x[0] += A[i][j];");
    assert_eq!(found, "1{1{S1[i, j]}}");
}

#[test]
fn a_local_accumulator_stays_around_its_window() {
    let found = smart(
        "for (i = 0; i < n; i++) for (j = 0; j < 3; j++) {
            double sum = 0;
            for (k = 0; k < 5; k++) sum += A[i + k][j];
            B[i][j] = sum; }",
    );
    assert_eq!(found, "1{1{S1[i, j] 1{S2[i, j, k]} S3[i, j]}}");
}

#[test]
fn a_long_pipeline_of_transposed_stages_is_fused_without_skew() {
    let stage = |from| {
        format!(
            "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++)
                T[{from} + 1][i][j] = T[{from}][n - j][i - 1] + T[{from}][n - j][i + 1];"
        )
    };
    let stages = (0..12).map(stage).join("\n");
    let text = format!(
        "void f(int n, float T[13][n + 1][n + 1]) {{\n#pragma scop\n{stages}\n#pragma endscop\n}}"
    );
    let found = outline(&Case::new(crate::testing::scop(&text)), Fuse::Max, 16);
    assert!(found.starts_with("2{") && found.matches('{').count() == 1, "{found}");
    assert!(!found.contains("i + j") && !found.contains("i - j"), "{found}");
}

#[test]
fn legality_holds_for_negative_parameters() {
    let found =
        smart("for (i = 0; i < n; i++) for (j = 0; j < n; j++) A[i + 1][j + n] = A[i][j + n + m];");
    assert_eq!(found, "1{1{S1[i, j]}}");
}
