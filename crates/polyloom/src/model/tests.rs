//! What is modelled, what is assumed, and what is refused.

use super::Failure;
use super::assumptions::Test;
use super::scop::{Afterwards, Scop, Subscript};
use crate::testing::{example, try_scop};
use itertools::Itertools;
use polyloom_isl::{Map, PwAff, Set};

const PRELUDE: &str = "typedef unsigned long size_t;
float A[99][99], B[99][99], F[9999];
int I[99];
struct image { int w, h; float *data; };
static int clamp(int v, int lo, int hi) { if (v < lo) return lo; return v > hi ? hi : v; }
static float next(void) { return F[0]++; }
";

const PIXELS: &str = "for (int y = 0; y < h; y++) for (int x = 0; x < w; x++)";

fn text(parameters: &str, region: &str) -> String {
    let (region, after) = region.split_once("@after").unwrap_or((region, ""));
    format!(
        "{PRELUDE}void f({parameters}) {{\n#pragma scop\n{region}\n#pragma endscop\n{after}}}\n"
    )
}

fn model(parameters: &str, region: &str) -> Scop {
    try_scop(&text(parameters, region)).unwrap()
}

/// The text that a refusal points at, and its reason.
fn refusal(parameters: &str, region: &str) -> (String, String) {
    let text = text(parameters, region);
    let Err(Failure::Refused(refusal)) = try_scop(&text) else { panic!("not refused: {region}") };
    (text[refusal.span.start..refusal.span.end].into(), refusal.reason)
}

fn with_parameters(scop: &Scop, body: &str) -> String {
    format!("[{}] -> {{ {body} }}", scop.parameters.iter().map(|p| &p.name).join(", "))
}

#[track_caller]
fn assert_domain(scop: &Scop, statement: usize, expected: &str) {
    let expected: Set = with_parameters(scop, expected).parse().unwrap();
    let domain = scop.statements[statement].domain.intersect_params(&scop.context);
    assert!(domain.is_equal(&expected.intersect_params(&scop.context)).unwrap(), "{domain}");
}

/// Accesses are counted in the order of evaluation, so a statement's write is its last.
#[track_caller]
fn assert_access(scop: &Scop, statement: usize, access: usize, expected: &str) {
    let statement = &scop.statements[statement];
    let expected: Map = with_parameters(scop, expected).parse().unwrap();
    let found = &statement.accesses[access].relation;
    assert!(found.is_equal(&expected.intersect_domain(&statement.domain)).unwrap(), "{found}");
}

/// Whether the tests on parameters pass for these values.
fn passes(scop: &Scop, values: &str) -> bool {
    let values: Set = with_parameters(scop, &format!(": {values}")).parse().unwrap();
    scop.assumptions.iter().all(|assumption| match &assumption.test {
        Test::Parameters(set) => values.is_subset(set).unwrap(),
        _ => true,
    })
}

fn tests_overlap(scop: &Scop) -> bool {
    scop.assumptions.iter().any(|assumption| matches!(assumption.test, Test::Disjoint(_)))
}

fn depths(scop: &Scop) -> Vec<usize> {
    scop.statements.iter().map(|statement| statement.depth()).collect()
}

#[test]
fn every_workload_is_affine() {
    let names = "cavity convpool harris matchain motion shallow transmirror unsharp wavelet53";
    for name in names.split(' ') {
        let scop = example(&format!("workloads/{name}"));
        let mut accesses = scop.statements.iter().flat_map(|statement| &statement.accesses);
        assert!(accesses.all(|access| access.affine_subscripts().is_some()), "{name}");
    }
}

#[test]
fn min_and_max_bounds_stay_convex() {
    let scop =
        model("int n, int m", "for (int i = m > 1 ? m : 1; i < (n < 9 ? n : 9); i++) F[i] = 0;");
    assert_domain(&scop, 0, "[i] : i >= m and 1 <= i < n and i < 9");
    assert_eq!(scop.statements[0].domain.basic_set_count(), Ok(1));
}

#[test]
fn a_loop_ends_at_its_first_failure() {
    let scop = model("int n", "for (int i = 0; i < n && i != 5; i++) F[i] = 0;");
    assert_domain(&scop, 0, "[i] : 0 <= i < n and i < 5");
}

#[test]
fn division_truncates() {
    let scop =
        model("void", "for (int i = -4; i < 5; i++) if (i / 3 == 0 && i % 2 != -1) F[i + 4] = 0;");
    assert_domain(&scop, 0, "[-2]; [i] : 0 <= i <= 2");
}

#[test]
fn affine_jumps_shape_the_domain() {
    let body = "for (int i = 0; i < n; i++) { if (i == 2) continue; F[i] = 0; if (i >= 4) break; }";
    assert_domain(&model("int n", body), 0, "[i] : 0 <= i < n and i <= 4 and (i < 2 or i > 2)");
}

#[test]
fn unsigned_loops_assume_only_what_could_wrap() {
    let down = model("unsigned n", "for (unsigned i = n; i-- > 0;) F[i] = 0;");
    assert_domain(&down, 0, "[i] : 0 <= i < n");
    assert!(down.statements[0].loops[0].counts_down && down.assumptions.is_empty());
    let up = model("size_t n", "for (size_t i = 0; i < n - 1; i++) F[i] = 0;");
    assert!(passes(&up, "n = 1") && !passes(&up, "n = 0"));
}

#[test]
fn a_loop_that_ends_by_wrapping_is_one_statement() {
    assert_eq!(depths(&model("unsigned n", "for (unsigned i = n - 1; i < n; i--) F[i] = 0;")), [0]);
}

#[test]
fn flat_subscripts_get_rows() {
    let scop = model(
        "int w, int h",
        &format!("{PIXELS} {{ int p = (y * w + x) * 3; F[p + 3 * w] = F[p + 2]; }}"),
    );
    assert_access(&scop, 0, 0, "[y, x] -> [y, 3x + 2]");
    assert_access(&scop, 0, 1, "[y, x] -> [y + 1, 3x]");
    assert!(scop.statements.len() == 1 && scop.assumptions.is_empty());
}

#[test]
fn a_leading_dimension_is_tested_only_for_an_array_that_is_written() {
    let written = model("int w, int h, int ld", &format!("{PIXELS} F[y * ld + x] = 0;"));
    assert!(
        passes(&written, "w = ld = 9 and h = 2") && !passes(&written, "w = 9 and ld = 8 and h = 2")
    );
    let read = model("int w, int h, int ld", &format!("{PIXELS} A[y][x] = F[y * ld + x];"));
    assert!(read.assumptions.is_empty());
}

#[test]
fn a_constant_stride_splits_only_if_the_rows_can_fit() {
    assert_access(
        &model("int w, int h", &format!("{PIXELS} F[y * 128 + x] = 0;")),
        0,
        0,
        "[y, x] -> [y, x]",
    );
    assert_access(
        &model("int w, int h", &format!("{PIXELS} F[y * 2 + x] = 0;")),
        0,
        0,
        "[y, x] -> [2y + x]",
    );
}

#[test]
fn a_flat_loop_takes_the_rows_of_its_neighbours_unless_it_needs_its_counter() {
    let region = |value| {
        format!("for (int i = 0; i < w * h; i++) F[i] = {value}; {PIXELS} F[y * w + x] += x;")
    };
    assert_domain(&model("int w, int h", &region("0")), 0, "[y, x] : 0 <= y < h and 0 <= x < w");
    let kept = model("int w, int h", &region("i"));
    assert_eq!(depths(&kept), [1, 2]);
    assert!(matches!(kept.statements[0].accesses[0].subscripts[0], Subscript::Opaque));
}

#[test]
fn clamps_and_wrap_around_are_piecewise() {
    let scop = model(
        "int n",
        "for (int i = 0; i < n; i++) A[0][i] = B[clamp(i - 1, 0, n - 1)][(i + 1) % n];",
    );
    assert_access(
        &scop,
        0,
        0,
        "[i] -> [max(i - 1, 0), j] : (j = i + 1 < n) or (j = 0 and i = n - 1)",
    );
}

#[test]
fn a_pointer_that_advances_steadily_is_a_subscript() {
    let steady = model("int w, int h, float *p", &format!("{PIXELS} *p++ = 0;"));
    assert_access(&steady, 0, 0, "[y, x] -> [y, x]");
    let unsteady =
        model("int w, int h, float *restrict p", &format!("{PIXELS} if (A[y][x] > 0) *p++ = 0;"));
    assert!(
        unsteady.statements[0].accesses.iter().any(|access| access.affine_subscripts().is_none())
    );
}

#[test]
fn a_pointer_into_a_row_must_stay_there() {
    let row = model("int w, int h", &format!("{PIXELS} {{ float *p = A[y]; p[x] = 0; }}"));
    assert!(passes(&row, "w = 99 and h = 2") && !passes(&row, "w = 100 and h = 2"));
    let (_, reason) = refusal(
        "int w, int h",
        &format!("{PIXELS} {{ float *p = A[0]; p[y * w + x] = A[y][x]; }}"),
    );
    assert!(reason.contains("may leave the row"), "{reason}");
}

#[test]
fn control_that_depends_on_data_is_one_statement() {
    let branch = model("int w, int h", &format!("{PIXELS} if (A[y][x] > 0) B[y][x] = 1;"));
    let write = &branch.statements[0].accesses[1];
    assert!(depths(&branch) == [2] && write.writes && write.reads && write.conditional);
    assert_eq!(
        depths(&model(
            "int w, int h",
            &format!("{PIXELS} {{ if (A[y][x] > 0) continue; B[y][x] = 1; }}")
        )),
        [2]
    );
    let search =
        model("int w, int h", &format!("{PIXELS} {{ if (A[y][x] > 0) break; B[y][x] = 1; }}"));
    assert_access(&search, 0, 1, "[y] -> [y, x] : 0 <= x < w");
}

#[test]
fn a_counter_is_private_to_a_statement_only_if_no_value_passes_through_it() {
    let search = "for (int i = 0; i < n; i++) for (k = 0; k < I[i]; k++) A[i][k] = 0;";
    let has_counter = |scop: Scop| scop.arrays.iter().any(|array| array.name == "k");
    assert!(!has_counter(model("int n, int k", search)));
    assert!(has_counter(model("int n, int k", &format!("{search} @after I[0] = k;"))));
}

#[test]
fn a_bound_in_memory_is_a_parameter_unless_the_region_writes_it() {
    let region = "for (int i = 0; i < I[0]; i++)";
    assert_eq!(depths(&model("void", &format!("{region} F[i] = 0;"))), [1]);
    assert_eq!(depths(&model("void", &format!("{region} I[i] = 0;"))), [0]);
    let by_address =
        "for (int t = 0; t < 2; t++) { int *p = &n; for (int i = 0; i < *p; i++) n--; }";
    assert_eq!(depths(&model("int n", by_address)), [1]);
}

#[test]
fn a_load_is_guarded_as_it_is_in_the_original() {
    let scop = model(
        "int h, struct image *m",
        "for (int y = 0; y < h; y++) for (int x = 0; x < m->w; x++) A[y][x] = 0;",
    );
    assert_eq!(scop.parameters[1].value.to_string(), "(((long long)h - 1 >= 0) ? m->w : 0)");
}

#[test]
fn iterators_keep_their_final_values() {
    let region = "for (i = 0; i < n; i++) for (j = 0; j < i; j += 2) A[i][j] = 0; @after I[0] = j;";
    let scop = model("int n, int i, int j", region);
    let expected: PwAff = "[n] -> { [(2 * floor(n / 2))] : n > 0 }".parse().unwrap();
    let [last] = &scop.final_values[..] else { panic!("{:?}", scop.final_values) };
    assert!(last.value.is_equal(&expected).unwrap(), "{}", last.value);
}

#[test]
fn a_variable_of_the_region_has_a_coordinate_per_loop() {
    let scop = model("int w, int h", &format!("{PIXELS} {{ float t = A[y][x]; B[y][x] = t; }}"));
    let local = scop.arrays.iter().find(|array| array.name == "t").unwrap();
    assert!(local.home.is_none() && local.rank == 2 && local.afterwards == Afterwards::Dead);
}

#[test]
fn overlap_is_tested_only_where_it_is_possible() {
    let copy = "for (int i = 0; i < n; i++) a[i] = b[i];";
    assert!(tests_overlap(&model("int n, float *a, float *b", copy)));
    assert!(!tests_overlap(&model("int n, float *restrict a, float *b", copy)));
    assert!(!tests_overlap(&model("int n", "for (int i = 0; i < n; i++) A[0][i] = F[i];")));
    assert!(tests_overlap(&model(
        "int n, float *restrict a, struct image *m",
        &copy.replace("b[", "m->data[")
    )));
}

#[test]
fn refusals_point_at_the_construct() {
    let (place, reason) = refusal("int n", "for (int i = 0; i < n; i++) A[0][i] = next();");
    assert_eq!((place.as_str(), reason.as_str()), ("next()", "`next` has a side effect on `F`"));
    let (place, _) =
        refusal("int n, float *a, float *b", "for (int i = 0; i < n; i++) a[i] = b[I[i] * I[i]];");
    assert_eq!(place, "b[I[i] * I[i]]");
    let swap = "for (int i = 0; i < n; i++) { r[i] = r[0]; r[i][0] = 1; }";
    assert_eq!(refusal("int n, float **r", swap).0, "r[i][0]");
}

#[test]
fn a_length_in_a_helper_must_not_change() {
    let text = "int k, out[9];
        int last(int v) { int t[k]; t[0] = v; return t[0]; }
        void f(void) {
        #pragma scop
          for (int i = 0; i < 9; i++) { out[i] = last(i); k = i + 1; }
        #pragma endscop
        }";
    let Err(Failure::Refused(refusal)) = try_scop(text) else { panic!("not refused") };
    assert!(refusal.reason.contains("changes within the region"), "{}", refusal.reason);
}

#[test]
fn a_model_prints_its_domains_order_and_accesses() {
    let text = model("int n", "for (int i = n; i > 0; i--) F[i] = A[i][0];").to_string();
    for line in
        ["statement S1(i): F[i] = A[i][0]", "  order  [1, -i, 0]", "  write  F { [i0] -> [i0] }"]
    {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn a_check_may_keep_the_sizes_small() {
    let scop = model(
        "int n",
        "for (int i = 0; i < n; i++) { if (n > 70) __builtin_abort(); A[i][0] = 0; }",
    );
    assert!(passes(&scop, "n = 70") && !passes(&scop, "n = 71"));
}

#[test]
fn a_copy_of_a_pointer_keeps_its_own_restrict() {
    let text = "void f(int n, float *p, float *q) { float *restrict a = p, *restrict b = q;
#pragma scop
for (int i = 0; i < n; i++) a[i] = b[i];
#pragma endscop
}";
    assert!(!tests_overlap(&try_scop(text).unwrap()));
}

#[test]
fn a_step_by_a_size_counts_rows() {
    let scop = model(
        "int w, int h, float *a",
        "for (int x = 0; x < w; x++) for (int at = x + w; at < w * h; at += w) a[at] = 0;",
    );
    assert_domain(&scop, 0, "[x, c] : 0 <= x < w and 0 <= c < h - 1");
    assert_access(&scop, 0, 0, "[x, c] -> [c + 1, x]");
}

#[test]
fn a_loop_that_folds_a_position_is_exact_near_its_range() {
    let scop = model(
        "int n, int r",
        "for (int i = 0; i < n; i++) { int x = i + r; while (x >= n) x -= n; F[x] = 0; }",
    );
    assert_access(&scop, 0, 0, "[i] -> [i + r] : i + r < n; [i] -> [i + r - n] : i + r >= n");
    assert!(passes(&scop, "n = 9 and r = 9") && !passes(&scop, "n = 9 and r = 10"));
}

#[test]
fn a_copy_that_the_region_walks_leads_into_the_same_array() {
    let text = "void f(int w, int h, float *grid) { float *row = grid;
#pragma scop
for (int y = 0; y < h; y++, row += w) for (int x = 0; x < w; x++) row[x] += grid[x];
#pragma endscop
}";
    assert_eq!(try_scop(text).unwrap().arrays.len(), 1);
}
