//! Plans that reorder the updates of an accumulation.

use crate::model::reduction::Operator;
use crate::plan::{Node, Promoted, Promotion, Residence};
use crate::verify::sketch::{Sketch, nest};

const TOTAL: &str = "for (int i = 1; i < n; i++) index[0] += index[i];";

/// The region with every update that it has declared to commute.
pub fn unordered(body: &str) -> Sketch {
    let mut sketch = Sketch::new(body);
    for (before, after) in sketch.original.statements.iter().zip(&mut sketch.scop.statements) {
        for update in before.updates(&sketch.original) {
            for at in update.accesses {
                after.accesses[at].commutes = Some(update.operator);
            }
        }
    }
    sketch
}

/// `body`, with the statements' accesses of `index[0]` going to a promotion around it.
pub fn promoted(sketch: &Sketch, body: Node) -> Node {
    let array = sketch.array("index");
    let body = body.filter_map_leaves(&mut |leaf| {
        let mut leaf = leaf.clone();
        for (access, one) in sketch.scop.statement(leaf.statement).accesses.iter().enumerate() {
            if one.array == array && one.relation.range().is_subset(&sketch.parse("[0]"))? {
                let slot = leaf.runs.space().domain().function(&[]);
                leaf.promoted.push(Promoted { access, promotion: 0, slot });
            }
        }
        Ok::<_, polyloom_isl::Error>(Some(leaf))
    });
    let promotion = Promotion::new(0, array, &[], sketch.parse("[] -> [0] : n > 1"));
    let promotion = Promotion { store: true, residence: Residence::Registers, ..promotion };
    Node::Promotion(promotion, Box::new(body.unwrap().unwrap()))
}

#[test]
fn only_updates_that_are_declared_to_commute_may_be_reordered() {
    let backwards = |sketch: &Sketch| nest("s", [sketch.leaf(0, "[i] -> [-i]")]);
    let sketch = Sketch::new(TOTAL);
    sketch.rejects(backwards(&sketch), "runs before");
    let sketch = unordered(TOTAL);
    sketch.accepts(backwards(&sketch));
}

#[test]
fn a_floating_sum_is_reordered_only_on_request() {
    let mut sketch = unordered("for (int i = 0; i < n; i++) last += x[i];");
    let root = nest("s", [sketch.leaf(0, "[i] -> [-i]")]);
    sketch.rejects(root.clone(), "needs --reassociate");
    sketch.reassociate = true;
    sketch.accepts(root);
}

#[test]
fn a_false_claim_to_commute_is_rejected() {
    let mut sketch = Sketch::new("for (int i = 1; i < n; i++) index[0] = 2 * index[0] + i;");
    for access in &mut sketch.scop.statements[0].accesses {
        access.commutes = Some(Operator::Sum);
    }
    sketch.rejects(sketch.as_written(), "no part of an update");
}

#[test]
fn a_reader_between_updates_keeps_them_in_order() {
    for body in ["{ index[0] += i; y[i] = index[0]; }", "{ index[0] += i; index[0] ^= i; }"] {
        let sketch = unordered(&format!("for (int i = 1; i < n; i++) {body}"));
        let leaf = |statement, sign| sketch.leaf(statement, &format!("[i] -> [{sign}i]"));
        sketch.accepts(nest("s", [leaf(0, ""), leaf(1, "")]));
        sketch.rejects(nest("s", [leaf(0, "-"), leaf(1, "-")]), "runs before");
        let apart = nest("", [nest("s", [leaf(0, "")]), nest("s", [leaf(1, "")])]);
        sketch.rejects(apart, "runs before");
    }
    let sketch = unordered("for (int i = 1; i < n; i++) index[0] += index[0] & i;");
    sketch.rejects(nest("s", [sketch.leaf(0, "[i] -> [-i]")]), "runs before");
}

#[test]
fn every_update_follows_the_initial_value_and_runs_once() {
    let sketch = unordered(&format!("index[0] = 0; {TOTAL}"));
    let start = || sketch.leaf(0, "[] -> []");
    let part = |which: &str| nest("s", [sketch.leaf(1, &format!("[i] -> [i] : {which}"))]);
    sketch.accepts(nest("", [start(), part("i > 4"), part("i <= 4")]));
    sketch.rejects(nest("", [part("i > 4"), start(), part("i <= 4")]), "S2 runs before S1");
    sketch.rejects(nest("", [start(), part("i > 1")]), "may never run");
    sketch.rejects(nest("", [start(), part("i >= 4"), part("i <= 4")]), "twice");
}

#[test]
fn concurrent_updates_need_partial_results() {
    let sketch = unordered(TOTAL);
    let leaf = || sketch.leaf(0, "[i] -> [i]");
    sketch.rejects(nest("p", [leaf()]), "race on `index`");
    sketch.rejects(nest("i", [leaf()]), "race on `index`");
    sketch.accepts(promoted(&sketch, nest("p", [leaf()])));
    sketch.accepts(promoted(&sketch, nest("i", [leaf()])));
    let lanes = nest("sl", [sketch.leaf(0, "[i] -> [floor(i / 4), i mod 4]")]);
    sketch.rejects(promoted(&sketch, lanes), "race on `index`");
}

#[test]
fn nothing_reads_a_partial_result() {
    let sketch = unordered("if (n > 1) { index[0] += n; y[0] = index[0]; }");
    let body = nest("p", [sketch.leaf(0, "[] -> [0]"), sketch.leaf(1, "[] -> [0]")]);
    sketch.rejects(promoted(&sketch, body), "besides its updates");
}
