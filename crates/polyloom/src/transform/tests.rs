//! The mechanisms on their own. Where a precondition holds the verifier accepts the result, and
//! where it does not the verifier rejects it.

use super::{Group, Promoter, jam, retime, split};
use crate::plan::{LoopKind, Node};
use crate::schedule::original;
use crate::verify::sketch::{Sketch, nest};
use polyloom_isl::Map;

const PIXELS: &str = "for (int i = 1; i < n; i++) for (int j = 0; j < n - 1; j++)";

/// A nest of two loops around `statement`, and their body.
fn plane(statement: &str) -> (Sketch, Node) {
    let sketch = Sketch::new(&format!("{PIXELS} {statement}"));
    let body = sketch.leaf(0, "[i, j] -> [i, j]");
    (sketch, body)
}

#[track_caller]
fn assert_times(sketch: &Sketch, body: &Node, times: &str) {
    let runs = |node: &Node| -> Map { node.leaves()[0].runs.clone() };
    assert!(runs(body).is_equal(&runs(&sketch.leaf(0, times))).unwrap(), "{}", runs(body));
}

#[test]
fn a_loop_can_be_strip_mined_twice() {
    let (sketch, body) = plane("B[i][j] = A[i][j];");
    let body = retime::strip_mine(&body, 0, 2, &[(1, 2), (1, 4)]).unwrap();
    let times = "[i, j] -> [i, a, b, c] : j = 8a + 4b + c and 0 <= b < 2 and 0 <= c < 4";
    assert_times(&sketch, &body, times);
    sketch.accepts(nest("ssss", [body]));
}

#[test]
fn collapsing_undoes_strip_mining() {
    let (sketch, body) = plane("B[i][j] = A[i][j];");
    let strips = retime::strip_mine(&body, 0, 1, &[(0, 3)]).unwrap();
    assert_times(&sketch, &strips, "[i, j] -> [a, b, j] : i = 3a + b and 0 <= b < 3");
    assert_times(&sketch, &retime::collapse(&strips, 0, 3).unwrap().unwrap(), "[i, j] -> [i, j]");
    assert!(retime::collapse(&strips, 0, 4).unwrap().is_none(), "it would skip every fourth value");
}

#[test]
fn interchange_needs_a_band() {
    let (sketch, body) = plane("A[i][j] += A[i - 1][j];");
    sketch.accepts(nest("ss", [retime::interchange(&body, 0, &[1, 0]).unwrap()]));
    let (sketch, body) = plane("A[i][j] += A[i - 1][j + 1];");
    sketch.rejects(nest("ss", [retime::interchange(&body, 0, &[1, 0]).unwrap()]), "`A`");
}

#[test]
fn a_split_keeps_the_order_of_a_recurrence() {
    let (sketch, body) = plane("A[i][j + 1] += A[i][j];");
    let parts = split::around(&body, &sketch.parse("[i, j] : j = i")).unwrap();
    let sequential = |body: Node| Ok(body.in_loop(LoopKind::Sequential));
    let loops = parts.build(sequential, sequential).unwrap();
    assert_eq!(loops.children().len(), 3);
    sketch.accepts(nest("s", [loops]));
}

#[test]
fn a_column_is_promoted_to_a_row() {
    let (sketch, body) = plane("B[i][j] = A[j][i];");
    let (promoter, array) = (Promoter::new(&sketch.scop), sketch.array("A"));
    let mut body = retime::strip_mine(&body, 1, 1, &[(0, 8)]).unwrap();
    let read = &promoter.references(&body, |id| id.of(&sketch.scop).array == array)[0];
    let copy = promoter.pack(&mut body, &[read.through(&[read.time().coordinate(2)])], &[8], 2);
    let copy = copy.unwrap();
    assert!(copy.load && !copy.store);
    sketch.accepts(nest("ss", [nest("i", [body]).in_promotions([copy])]));
}

#[test]
fn jammed_sums_are_held_in_registers() {
    let (sketch, _) = plane("y[i] += A[i][j] * x[j];");
    let group = Group::new(&sketch.scop, &sketch.dependences, &original::schedule(&sketch.scop));
    let promoter = Promoter::new(&sketch.scop);
    let body = jam::unroll_and_jam(&promoter, &group, &group.band().unwrap(), 4, true).unwrap();
    let holds_sums =
        |part: &Node| matches!(part, Node::Promotion(it, _) if it.array == sketch.array("y"));
    assert!(body.children().iter().any(holds_sums));
    sketch.accepts(nest("p", [body]));
}
