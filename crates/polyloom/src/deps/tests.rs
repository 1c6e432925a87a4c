use super::*;
use crate::verify::sketch::Sketch;

/// Asserts that the dependences of `kind` from one statement to another are, together, `expected`.
#[track_caller]
fn assert_pairs(sketch: &Sketch, kind: Kind, (source, target): (usize, usize), expected: &str) {
    let expected = sketch.parse::<Map>(expected).intersect_params(&sketch.scop.context);
    let input = input(&sketch.scop).unwrap();
    let all = sketch.dependences.ordering.iter().chain(&input).filter(|one| {
        (one.kind, one.source.statement.0, one.target.statement.0) == (kind, source, target)
    });
    let found = all.fold(expected.space().empty_map(), |all, one| all.union(&one.relation));
    assert!(found.is_equal(&expected).unwrap(), "{found}");
}

#[track_caller]
fn assert_instances(sketch: &Sketch, all: &[(AccessId, Set)], array: &str, expected: &str) {
    let expected = sketch.parse::<Set>(expected).intersect_params(&sketch.scop.context);
    let own = all.iter().filter(|(id, _)| id.of(&sketch.scop).array == sketch.array(array));
    let found = own.fold(expected.space().empty(), |all, (_, next)| all.union(next));
    assert!(found.is_equal(&expected).unwrap(), "{found}");
}

#[test]
fn flow_comes_from_the_last_write() {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) { s = 0; for (int k = 0; k < i; k++) s += x[k]; y[i] = s; }",
    );
    assert_pairs(&sketch, Kind::Flow, (0, 1), "[i] -> [i, 0] : 0 < i < n");
    assert_pairs(&sketch, Kind::Flow, (1, 1), "[i, k] -> [i, k + 1] : 0 <= k < i - 1 and i < n");
    assert_pairs(&sketch, Kind::Flow, (1, 2), "[i, i - 1] -> [i] : 0 < i < n");
    assert_pairs(&sketch, Kind::Flow, (0, 2), "[0] -> [0] : n > 0");
    assert_pairs(&sketch, Kind::Anti, (2, 0), "[i] -> [i + 1] : 0 <= i < n - 1");
    assert_pairs(&sketch, Kind::Output, (1, 0), "[i, i - 1] -> [i + 1] : 0 < i < n - 1");
    assert_pairs(
        &sketch,
        Kind::Input,
        (1, 1),
        "[i, k] -> [i + 1, k] : 0 <= k < i < n - 1; [i, k] -> [i, k + 1] : 0 <= k < i - 1 and i < n",
    );
}

#[test]
fn a_loop_that_counts_down_turns_anti_into_flow() {
    let up = Sketch::new("for (int i = 0; i < n - 1; i++) x[i] = x[i + 1];");
    assert_pairs(&up, Kind::Anti, (0, 0), "[i] -> [i + 1] : 0 <= i < n - 2");
    assert_eq!(up.dependences.flow().count(), 0);
    let down = Sketch::new("for (int i = n - 2; i >= 0; i--) x[i] = x[i + 1];");
    assert_pairs(&down, Kind::Flow, (0, 0), "[i] -> [i - 1] : 0 < i <= n - 2");
    assert_instances(&down, &down.dependences.live_in, "x", "[n - 2] : n >= 2");
}

#[test]
fn an_instance_reads_before_it_writes() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) x[i] = x[i] * 2;");
    assert!(sketch.dependences.ordering.is_empty());
    assert_instances(&sketch, &sketch.dependences.live_in, "x", "[i] : 0 <= i < n");
}

#[test]
fn a_subscript_that_depends_on_data_may_touch_any_element() {
    let sketch = Sketch::new(
        "for (int i = 0; i < n; i++) x[index[i]] = i; for (int i = 0; i < n; i++) y[i] = x[i];",
    );
    assert_pairs(&sketch, Kind::Flow, (0, 0), "[i] -> [i + 1] : 0 <= i < n - 1");
    assert_pairs(&sketch, Kind::Flow, (0, 1), "[n - 1] -> [i] : 0 <= i < n");
}

#[test]
fn only_the_last_write_to_a_live_array_is_live_out() {
    let sketch = Sketch::new("for (int i = 0; i < n; i++) { s = x[i]; last = s; }");
    let found = &sketch.dependences;
    assert_instances(&sketch, &found.live_out, "last", "[n - 1] : n > 0");
    assert_instances(&sketch, &found.live_out, "s", "[i] : false");
    assert!(found.is_dead(&sketch.scop, sketch.array("s")));
}

#[test]
fn an_array_that_persists_is_dead_unless_the_next_run_reads_it() {
    for (start, dead) in [(0, true), (1, false)] {
        let mut scop = Sketch::new(&format!(
            "for (int i = {start}; i < n; i++) t[i] = i; for (int i = 0; i < n; i++) y[i] = t[i];"
        ))
        .scop;
        scop.arrays.iter_mut().for_each(|array| array.afterwards = Afterwards::DeadUnlessLiveIn);
        let sketch = Sketch::of(scop);
        assert_eq!(sketch.dependences.is_dead(&sketch.scop, sketch.array("t")), dead);
        assert_eq!(sketch.dependences.live_out.is_empty(), dead);
    }
}
