//! Loops that run in the lanes of vectors: wrong plans, and faults in their vector code.

use crate::loops::{Kind, Loop, Loops, Op, Stmt};
use crate::plan::LoopKind;
use crate::verify::sketch::{Sketch, assert_rejected, nest};

const SUM: &str = "for (int i = 0; i < n; i++) { y[i] = x[i] / 3; last += y[i]; }";

#[test]
fn only_the_ordered_arrays_of_a_gang_may_be_carried() {
    let sketch = Sketch::new(SUM);
    let body = || nest("", [0, 1].map(|it| sketch.leaf(it, "[i] -> [i]")));
    let gang = |ordered: &[&str]| {
        body().in_loop(LoopKind::Gang(ordered.iter().map(|it| sketch.array(it)).collect()))
    };
    sketch.accepts(gang(&["last"]));
    sketch.rejects(gang(&[]), "race on `last`");
    sketch.rejects(gang(&["y"]), "race on `last`");
}

#[test]
fn a_gang_around_a_recurrence_must_carry_nothing() {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) for (int j = 1; j < n; j++) A[i][j] += A[i][j - 1];",
    );
    let gang = |times| nest("s", [sketch.leaf(0, times)]).in_loop(LoopKind::Gang(Vec::new()));
    sketch.accepts(gang("[i, j] -> [i, j]"));
    sketch.rejects(gang("[i, j] -> [j, i]"), "race on `A`");
}

fn vectorized(body: &mut [Stmt]) -> Option<&mut Loop> {
    body.iter_mut().find_map(|Stmt { kind, body, .. }| match kind {
        Kind::For(header) if !header.gangs.is_empty() => Some(&mut **header),
        _ => vectorized(body),
    })
}

#[test]
fn a_gang_stores_what_its_loop_stores() {
    let sketch = Sketch::new(SUM);
    let body = nest("", [0, 1].map(|it| sketch.leaf(it, "[i] -> [i]")));
    let plan = body.in_loop(LoopKind::Gang(vec![sketch.array("last")]));
    let with = |fault: &dyn Fn(&mut Loop)| {
        sketch.verdict_in_lanes(plan.clone(), |loops: &mut Loops| {
            fault(vectorized(&mut loops.body).expect("a gang"))
        })
    };
    with(&|_| {}).unwrap();
    assert_rejected(with(&|it| it.gangs[0].body.clear()), "stores to other arrays");
    let (from, to) = (sketch.array("y"), sketch.array("x"));
    let misplace = |header: &mut Loop| {
        for Stmt { kind, .. } in &mut header.gangs[0].body {
            let Kind::Leaf(_, code) = kind else { continue };
            code.iter_mut().for_each(|it| {
                it.rewrite(&mut |value| match &mut value.op {
                    Op::Vector(address, _) if address.array == from => address.array = to,
                    _ => {}
                })
            });
        }
    };
    assert_rejected(with(&misplace), "stores to other arrays");
}
