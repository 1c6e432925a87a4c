//! Right plans and wrong ones. This file has those that only reorder.

mod gangs;
mod loops;
mod promotions;
mod random;
mod reductions;
mod staging;
mod storage;

use super::sketch::{Sketch, nest};

const SWEEP: &str = "for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++)
    A[i][j] = A[i - 1][j + 1] + 1;";
const TWO_NESTS: &str = "for (int i = 0; i < n; i++) x[i] = i;
    for (int i = 0; i < n; i++) y[i] = x[n - 1 - i];";

#[test]
fn a_dependence_must_not_be_reversed() {
    let sketch = Sketch::new(SWEEP);
    sketch.accepts(sketch.as_written());
    sketch.accepts(nest("ss", [sketch.leaf(0, "[i, j] -> [i, -j]")]));
    sketch.rejects(nest("ss", [sketch.leaf(0, "[i, j] -> [j, i]")]), "S1 runs before S1");
    sketch.rejects(nest("ss", [sketch.leaf(0, "[i, j] -> [-i, j]")]), "through `A`");
}

#[test]
fn anti_and_output_dependences_count() {
    let sketch = Sketch::new("for (int i = 0; i < n - 1; i++) x[i] = x[i + 1];");
    sketch.rejects(nest("s", [sketch.leaf(0, "[i] -> [-i]")]), "runs before");
    let sketch = Sketch::new("for (int i = 0; i < n; i++) last = x[i];");
    sketch.rejects(nest("s", [sketch.leaf(0, "[i] -> [-i]")]), "through `last`");
}

#[test]
fn statements_of_one_iteration_run_in_the_order_of_their_leaves() {
    let sketch = Sketch::new(TWO_NESTS);
    let (write, read) = (sketch.leaf(0, "[i] -> [i]"), sketch.leaf(1, "[i] -> [n - 1 - i]"));
    sketch.accepts(nest("p", [write.clone(), read.clone()]));
    sketch.rejects(nest("s", [read, write.clone()]), "S2 runs before S1");
    sketch.rejects(nest("s", [write, sketch.leaf(1, "[i] -> [i]")]), "S2 runs before S1");
}

#[test]
fn a_concurrent_loop_must_carry_nothing() {
    let sketch = Sketch::new(SWEEP);
    let leaf = || sketch.leaf(0, "[i, j] -> [i, j]");
    sketch.accepts(nest("sp", [leaf()]));
    sketch.accepts(nest("ps", [sketch.leaf(0, "[i, j] -> [i + j, i]")]));
    sketch.rejects(nest("ps", [leaf()]), "race on `A`");
    sketch.rejects(nest("is", [leaf()]), "race on `A`");
}

#[test]
fn tiles_need_a_permutable_band() {
    let sketch = Sketch::new(SWEEP);
    let skewed = sketch.leaf(0, "[i, j] -> [floor(i / 8), floor((i + j) / 8), i, j]");
    sketch.accepts(nest("sssi", [skewed]));
    let square = sketch.leaf(0, "[i, j] -> [floor(i / 8), floor(j / 8), i, j]");
    sketch.rejects(nest("ssss", [square]), "runs before");
}

#[test]
fn an_instance_runs_exactly_once() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) x[i] += 1;");
    let halves = |first: &str, second: &str| {
        let half = |condition| nest("s", [sketch.leaf(0, &format!("[i] -> [i] : {condition}"))]);
        nest("", [half(first), half(second)])
    };
    sketch.accepts(halves("i < 4", "i >= 4"));
    sketch.rejects(halves("i < 4", "i > 4"), "may never run");
    sketch.rejects(halves("i <= 4", "i >= 4"), "writes `x` twice");
    sketch.rejects(nest("ss", [sketch.leaf(0, "[i] -> [k, i] : 0 <= k < 2")]), "twice");
    sketch.rejects(nest("s", [sketch.leaf(0, "[i] -> [floor(i / 2)]")]), "at the same time");
    sketch.rejects(nest("ss", [sketch.leaf(0, "[i] -> [i]")]), "wrong depth");
}

#[test]
fn a_leaf_stays_in_its_domain() {
    let mut sketch = Sketch::new("for (int i = 0; i < n; i++) x[i] = 1;");
    sketch.scop.statements[0].domain = sketch.parse("[i] : 0 <= i <= n");
    let root = sketch.as_written();
    sketch.rejects(root.clone(), "instances that its origin has not");
    sketch.scop = sketch.original.clone();
    sketch.rejects(root, "outside its domain");
}

#[test]
fn only_unused_instances_may_be_dropped() {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) t[i] = i; for (int i = 2; i < n; i++) y[i] = t[i];",
    );
    let from = |start: i32| {
        let write = sketch.leaf(0, &format!("[i] -> [i] : i >= {start}"));
        nest("s", [write, sketch.leaf(1, "[i] -> [i]")])
    };
    sketch.accepts(from(2));
    sketch.rejects(from(3), "S2 reads values of `t` that S1 has not computed");
}

#[test]
fn dropping_a_write_does_not_free_its_neighbours() {
    let sketch = Sketch::new("y[0] = x[0]; x[0] = 1; x[0] = 2;");
    let leaf = |statement| sketch.leaf(statement, "[] -> []");
    sketch.accepts(nest("", [leaf(0), leaf(2)]));
    sketch.rejects(nest("", [leaf(2), leaf(0)]), "S3 runs before S1");
}

#[test]
fn unrolled_loops_and_lanes_have_constant_bounds() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) x[i] = 1;");
    sketch.accepts(nest("sl", [sketch.leaf(0, "[i] -> [floor(i / 4), i mod 4]")]));
    sketch.accepts(nest("su", [sketch.leaf(0, "[i] -> [floor(i / 5), i mod 5]")]));
    let bounds = "leaves its constant bounds";
    sketch.rejects(nest("sl", [sketch.leaf(0, "[i] -> [floor(i / 5), i mod 5]")]), bounds);
    sketch.rejects(nest("u", [sketch.leaf(0, "[i] -> [i]")]), bounds);
}

#[test]
fn strips_cover_the_domain_wherever_they_start() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) x[i] += 1;").with_height();
    let strips =
        |rows: &str| sketch.strips(nest("s", [sketch.leaf(0, &format!("[i] -> [c, i] : {rows}"))]));
    sketch.accepts(strips("c <= i < c + H"));
    sketch.rejects(strips("c <= i < c + H - 1"), "may never run");
    sketch.rejects(strips("c <= i < c + H and c >= 0"), "may never run");
    sketch.rejects(strips("c <= i <= c + H"), "twice");
}

#[test]
fn strips_must_not_communicate() {
    let sketch = Sketch::new("for (int i = 1; i < n; i++) x[i] += x[i - 1];").with_height();
    let leaf = sketch.leaf(0, "[i] -> [c, i] : c <= i < c + H");
    sketch.rejects(sketch.strips(nest("s", [leaf])), "race on `x`");
}

#[test]
fn a_plan_assumes_no_more_than_is_tested() {
    let mut sketch = Sketch::new(TWO_NESTS);
    let root = sketch.as_written();
    sketch.scop.context = sketch.parse(": n >= 4");
    sketch.rejects(root, "nothing tests");
}

#[test]
fn the_parts_of_a_statement_keep_its_instances_and_dependences() {
    let cut = |parts: [&str; 2]| {
        let mut sketch = Sketch::new("for (int i = 1; i < n; i++) x[i] += x[i - 1];");
        let whole = sketch.scop.statements[0].clone();
        let part = |text| whole.restricted(&whole.domain.intersect(&sketch.parse(text)));
        sketch.scop.statements = parts.map(part).into();
        sketch
    };
    let in_turn = |sketch: &Sketch, order: [usize; 2]| {
        nest("", order.map(|at| nest("s", [sketch.leaf(at, "[i] -> [i]")])))
    };
    let halves = cut(["[i] : 2i < n", "[i] : 2i >= n"]);
    halves.accepts(in_turn(&halves, [0, 1]));
    halves.rejects(in_turn(&halves, [1, 0]), "runs before");
    let gap = cut(["[i] : 2i < n", "[i] : 2i > n"]);
    gap.rejects(in_turn(&gap, [0, 1]), "no longer reads");
    let overlap = cut(["[i] : 2i <= n", "[i] : 2i >= n"]);
    overlap.rejects(in_turn(&overlap, [0, 1]), "in the same place");
}

#[test]
fn one_dependence_among_many_must_not_be_reversed() {
    let sketch = Sketch::new(
        "for (int i = 2; i < n; i++) for (int j = 2; j < n - 2; j++)
           A[i][j] = A[i - 1][j] + A[i - 2][j] + A[i - 1][j - 1] + A[i - 1][j - 2] + A[i - 2][j + 1];",
    );
    sketch.accepts(nest("sp", [sketch.leaf(0, "[i, j] -> [i, j]")]));
    sketch.rejects(nest("ss", [sketch.leaf(0, "[i, j] -> [j, i]")]), "runs before");
}
