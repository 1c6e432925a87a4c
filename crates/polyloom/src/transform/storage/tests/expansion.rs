//! What moves where before scheduling, and what must stay.

use crate::deps::{self, Kind};
use crate::model::scop::Work;
use crate::options::Goal;
use crate::testing;
use crate::transform::storage::{Expansion, expand};
use crate::verify::sketch::{ACCUMULATE, Sketch};

/// The sketch after expansion, which the verifier has accepted.
#[track_caller]
fn expanded(mut sketch: Sketch, how: Expansion) -> Sketch {
    if let Some(scop) = expand(&sketch.original, &sketch.dependences, how).unwrap() {
        sketch.scop = scop;
    }
    for goal in [Goal::Speed, Goal::Memory] {
        sketch.accepts(sketch.assign(sketch.as_written(), goal));
    }
    sketch
}

/// The name and rank of each new array.
#[track_caller]
fn new_arrays(code: &str, how: Expansion) -> Vec<String> {
    let sketch = expanded(Sketch::new(code), how);
    let added = &sketch.scop.arrays[sketch.original.arrays.len()..];
    added.iter().map(|array| format!("{}/{}", array.name, array.rank)).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn an_accumulator_gets_a_coordinate_per_outer_loop() {
    assert_eq!(new_arrays(ACCUMULATE, Expansion::Privatize), ["s/2"]);
    let sketch = expanded(Sketch::new(ACCUMULATE), Expansion::Privatize);
    assert!(deps::analyse(&sketch.scop).unwrap().ordering.iter().all(|one| one.kind != Kind::Anti));
}

#[test]
fn each_web_gets_its_own_array() {
    let code = "for (int i = 0; i < n; i++) {
        s = 0;
        for (int j = 0; j < n; j++) { A[i][j] = s; s = B[i][j]; }
        for (int j = 0; j < n; j++) { s = A[i][j]; C[i][j] = s * s; }
    }";
    assert_eq!(new_arrays(code, Expansion::Privatize), ["s/1", "s/2"]);
}

#[test]
fn a_value_that_is_carried_from_before_the_region_stays() {
    let code = "for (int i = 0; i < n; i++) { y[i] = last; last = x[i]; }";
    assert_eq!(new_arrays(code, Expansion::Privatize), NONE);
    let code = "for (int i = 0; i < n; i++) { if (x[i] > 0) last = x[i]; y[i] = last; }";
    assert_eq!(new_arrays(code, Expansion::Privatize), NONE);
}

#[test]
fn a_live_scratch_array_is_private_and_its_last_row_is_copied_home() {
    let code = "for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) x[j] = A[i][n - 1 - j];
        for (int j = 0; j < n; j++) A[i][j] = x[j];
    }";
    assert_eq!(new_arrays(code, Expansion::Privatize), ["x/2"]);
    let sketch = expanded(Sketch::new(code), Expansion::Privatize);
    let copy = sketch.scop.statements.last().unwrap();
    assert!(matches!(copy.work, Work::WriteBack(_)));
    assert!(copy.domain.is_equal(&sketch.parse("[n - 1, j] : 0 <= j < n")).unwrap());
}

#[test]
fn no_array_is_copied_per_time_step() {
    let steps = |scratch: &str| {
        format!(
            "for (int k = 0; k < n; k++) {{
               for (int i = 0; i < n; i++) {scratch}[i] = y[n - 1 - i];
               for (int i = 0; i < n; i++) y[i] = {scratch}[i] + 1;
             }}"
        )
    };
    assert_eq!(new_arrays(&steps("t"), Expansion::Privatize), ["t/1"]);
    assert_eq!(new_arrays(&steps("x"), Expansion::Privatize), NONE);
}

#[test]
fn live_in_reads_of_a_temporary_are_split_off() {
    let sketch =
        expanded(Sketch::of(testing::example("papers/triangle-buffer")), Expansion::Privatize);
    let origins: Vec<usize> = sketch.scop.statements.iter().map(|one| one.origin.0).collect();
    assert_eq!(origins, [0, 0, 1, 1, 2]);
}

#[test]
fn an_accumulator_moves_into_its_destination() {
    assert_eq!(new_arrays(ACCUMULATE, Expansion::Coalesce), NONE);
    let solve = "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) {
        s = A[i][j];
        for (int k = 0; k < j; k++) s -= A[i][k] * A[k][j];
        A[i][j] = s / A[j][j];
    }";
    let sketch = expanded(Sketch::new(solve), Expansion::Coalesce);
    let mut accesses = sketch.scop.statements.iter().flat_map(|one| &one.accesses);
    assert!(accesses.all(|access| access.array == sketch.array("A")));
}

#[test]
fn a_destination_that_is_still_needed_holds_no_accumulator() {
    let variant = |from, to| new_arrays(&ACCUMULATE.replace(from, to), Expansion::Coalesce);
    assert_eq!(variant("C[i][j] = s", "C[i][j] += s"), ["s/2"]);
    assert_eq!(variant("C[i][j] = s", "C[i][j] = s * C[i][j]"), ["s/2"]);
    assert_eq!(variant("C[i][j] = s", "A[i][j] = s"), ["s/2"]);
    assert_eq!(variant("C[i][j] = s", "if (j > 0) C[i][j] = s"), ["s/2"]);
    assert_eq!(variant("C[i][j] = s", "index[j] = s"), ["s/2"]);
}

#[test]
fn two_accumulators_do_not_share_a_destination() {
    let code = "for (int i = 0; i < n; i++) {
        s = 0; r = 0;
        for (int k = 0; k < n; k++) { s += A[i][k]; r += B[i][k]; }
        y[i] = s * r;
    }";
    assert_eq!(new_arrays(code, Expansion::Coalesce), ["r/1"]);
}

#[test]
fn a_live_in_read_at_tiny_sizes_is_left_to_the_original_loops() {
    let code = |read: &str| {
        format!(
            "for (int i = 2; i < n; i++) t[i] = x[i]; if (n > 0) t[n - 1] += t[{read}]; last = t[n - 1];"
        )
    };
    let sketch = expanded(Sketch::new(&code("n - 1")), Expansion::Privatize);
    assert!(sketch.scop.assumptions.last().unwrap().text.starts_with("n >= 3,"));
    assert_eq!(new_arrays(&code("n - 1"), Expansion::Privatize), ["t/1"]);
    let sketch = expanded(Sketch::new(&code("0")), Expansion::Privatize);
    assert_eq!(sketch.scop.assumptions.len(), sketch.original.assumptions.len());
}
