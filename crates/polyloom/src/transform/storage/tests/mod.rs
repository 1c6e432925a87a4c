//! Scopes and contraction. Every plan here also passes the verifier.

mod expansion;

use super::{Expansion, footprints, return_home};
use crate::options::Goal;
use crate::plan::Residence;
use crate::plan::{Buffer, Holds, Node, Plan, Promoted, Promotion};
use crate::testing;
use crate::verify::sketch::{ACCUMULATE, BLUR, Sketch, nest};
use polyloom_isl::{Dim, PwAff};

const N: i64 = 100;

fn privatized(code: &str) -> Sketch {
    Sketch::new(code).expanded(Expansion::Privatize)
}

fn gather(node: &Node, depth: usize, found: &mut Vec<(usize, Buffer)>) {
    if let Node::Scope(buffers, _) = node {
        found.extend(buffers.iter().map(|buffer| (depth, buffer.clone())));
    }
    let depth = node.depth_inside(depth);
    node.children().iter().for_each(|child| gather(child, depth, found));
}

/// The buffers that `root` gets, each with its scope's depth.
#[track_caller]
fn buffers(sketch: &Sketch, root: Node, goal: Goal) -> Vec<(usize, Buffer)> {
    let root = sketch.assign(root, goal);
    let mut found = Vec::new();
    gather(&root, 0, &mut found);
    sketch.accepts(root);
    found
}

/// Extents when every parameter is [`N`].
fn evaluated(sketch: &Sketch, extents: &[PwAff]) -> Vec<i64> {
    let parameters = 0..sketch.scop.parameters.len();
    let point = parameters.fold(sketch.scop.space.universe(), |all, at| all.fix(Dim::Param, at, N));
    extents.iter().map(|one| one.intersect_params(&point).max_value().to_i64().unwrap()).collect()
}

#[track_caller]
fn shapes(sketch: &Sketch, root: Node, goal: Goal) -> Vec<(usize, Vec<i64>)> {
    let found = buffers(sketch, root, goal).into_iter();
    found.map(|(depth, buffer)| (depth, evaluated(sketch, &buffer.extents))).collect()
}

#[test]
fn nests_that_are_not_fused_keep_the_whole_array() {
    let sketch = privatized(BLUR);
    assert_eq!(shapes(&sketch, sketch.as_written(), Goal::Memory), [(0, vec![N, N])]);
}

#[test]
fn fused_rows_need_a_ring() {
    let sketch = privatized(BLUR);
    let (produce, consume) =
        (sketch.leaf(0, "[i, j] -> [i, j]"), sketch.leaf(1, "[i, j] -> [i + 1, j]"));
    let root = nest("s", [nest("i", [produce]), nest("i", [consume])]);
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(0, vec![3, N])]);
}

#[test]
fn only_the_goal_of_memory_folds_the_innermost_loop() {
    let sketch = privatized(BLUR);
    let root =
        nest("ps", [sketch.leaf(0, "[i, j] -> [j, i]"), sketch.leaf(1, "[i, j] -> [j, i + 1]")]);
    assert_eq!(shapes(&sketch, root.clone(), Goal::Memory), [(1, vec![3])]);
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(1, vec![N])]);
}

#[test]
fn the_layout_follows_the_new_loops() {
    let sketch = privatized(BLUR);
    let part = |statement| nest("ss", [sketch.leaf(statement, "[i, j] -> [j, -i]")]);
    let (_, buffer) = &buffers(&sketch, nest("", [part(0), part(1)]), Goal::Speed)[0];
    for (index, expected) in buffer.layout.iter().zip(["j", "n - 1 - i"]) {
        let expected = sketch.parse(&format!("[i, j] -> [({expected})]"));
        assert!(index.is_equal(&expected).unwrap(), "{index}");
    }
}

#[test]
fn strips_have_private_rings() {
    let sketch = privatized(BLUR).with_height();
    let produce = sketch.leaf(0, "[i, j] -> [c, i, j] : c - 1 <= i <= c + H");
    let consume = sketch.leaf(1, "[i, j] -> [c, i + 1, j] : c <= i < c + H");
    let root = sketch.strips(nest("s", [nest("i", [produce]), nest("i", [consume])]));
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(1, vec![3, N])]);
}

#[test]
fn a_value_that_is_recomputed_for_each_reader_is_local_to_it() {
    let sketch = privatized(BLUR);
    let tap =
        |shift| sketch.leaf(0, &format!("[i, j] -> [i + {shift}, j] : 0 < i + {shift} < n - 1"));
    let root = nest("pi", [tap(1), tap(0), tap(-1), sketch.leaf(1, "[i, j] -> [i, j]")]);
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(2, vec![3])]);
}

#[test]
fn a_tile_has_a_buffer_of_its_own_size_without_a_modulo() {
    let sketch = privatized(ACCUMULATE);
    let tile = "floor(i / 32), floor(j / 64)";
    let edge =
        |statement| nest("si", [sketch.leaf(statement, &format!("[i, j] -> [{tile}, i, j]"))]);
    let update = nest("ssi", [sketch.leaf(1, &format!("[i, j, k] -> [{tile}, k, i, j]"))]);
    let found = buffers(&sketch, nest("ps", [edge(0), update, edge(2)]), Goal::Speed);
    let [(2, buffer)] = &found[..] else { panic!("{found:?}") };
    assert_eq!(evaluated(&sketch, &buffer.extents), [32, 64]);
    assert!(buffer.layout[1].is_equal(&sketch.parse("[a, b, i, j] -> [(j - 64b)]")).unwrap());
}

#[test]
fn each_part_of_a_split_loop_has_its_own_scalar() {
    let sketch = privatized("for (int i = 0; i < n; i++) { set: s = x[i]; y[i] = s * s; }");
    let part = |condition: &str| {
        nest(
            "i",
            [0, 1].map(|statement| sketch.leaf(statement, &format!("[i] -> [i] : {condition}"))),
        )
    };
    let root = nest("", [part("i < 8"), part("i >= 8")]);
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(1, vec![]), (1, vec![])]);
}

#[test]
fn a_mirrored_buffer_becomes_a_scalar() {
    let sketch =
        Sketch::of(testing::example("papers/mirrored-buffer")).expanded(Expansion::Privatize);
    let root = nest("s", [sketch.leaf(0, "[i] -> [i]"), sketch.leaf(1, "[i] -> [n - i]")]);
    assert_eq!(shapes(&sketch, root, Goal::Memory), [(1, vec![])]);
}

#[test]
fn the_closed_triangle_needs_two_cells() {
    let scop = testing::example("papers/triangle-buffer-closed");
    let sketch = Sketch::of(scop).expanded(Expansion::Privatize);
    let times = [
        "[j] -> [j, 0]",
        "[i, j] -> [j, i]",
        "[p] -> [p, n + 1 - p]",
        "[k, l] -> [k, n + 1 + l - k]",
    ];
    let root = nest("ss", [0, 1, 2, 3].map(|statement| sketch.leaf(statement, times[statement])));
    assert_eq!(shapes(&sketch, root, Goal::Memory), [(1, vec![2])]);
}

#[test]
fn a_wavefront_keeps_two_diagonals() {
    let sketch = privatized(
        "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
           if (i == 0 || j == 0) T[i][j] = 1; else T[i][j] = T[i - 1][j] + T[i][j - 1];
         if (n > 0) last = T[n - 1][n - 1];",
    );
    let diagonals =
        nest("si", [0, 1].map(|statement| sketch.leaf(statement, "[i, j] -> [i + j, j]")));
    let root = nest("", [diagonals, sketch.leaf(2, "[] -> []")]);
    assert_eq!(shapes(&sketch, root, Goal::Speed), [(0, vec![2, N])]);
}

#[test]
fn a_subscript_that_depends_on_data_is_not_folded() {
    let sketch = privatized(
        "for (int i = 0; i < n; i++) {
           for (int j = 0; j < n; j++) t[j] = 0;
           for (int j = 0; j < n; j++) t[index[j]] += A[i][j];
           for (int j = 0; j < n; j++) B[i][j] = t[j];
         }",
    );
    assert_eq!(shapes(&sketch, sketch.as_written(), Goal::Memory), [(1, vec![N])]);
}

#[test]
fn what_a_promotion_holds_stays_apart_in_the_buffer() {
    let sketch = privatized("for (int i = 0; i < 4; i++) { set: s = x[i]; y[i] = s; }");
    let leaves = [0, 1].map(|statement| {
        let Node::Leaf(mut leaf) = sketch.leaf(statement, "[i] -> [i]") else {
            panic!("not a leaf")
        };
        let accesses = &sketch.scop.statements[statement].accesses;
        let access = accesses.iter().position(|access| access.array == sketch.array("s")).unwrap();
        leaf.promoted.push(Promoted { access, promotion: 0, slot: sketch.parse("[i] -> [(i)]") });
        Node::Leaf(leaf)
    });
    let promotion = Promotion {
        id: 0,
        array: sketch.array("s"),
        extents: vec![sketch.parse("[(4)]")],
        slots: sketch.parse("[i] -> [i] : 0 <= i < 4"),
        load: false,
        store: true,
        residence: Residence::Registers,
        padded: false,
        holds: Holds::Elements,
    };
    let root = Node::Promotion(promotion, Box::new(nest("u", leaves)));
    assert_eq!(shapes(&sketch, root, Goal::Memory), [(0, vec![4])]);
}

#[test]
fn footprints_give_sizes_or_reasons() {
    let sketch = privatized(BLUR);
    let report = |root| {
        let plan = Plan { scop: sketch.scop.clone(), root: sketch.assign(root, Goal::Speed) };
        let mut found = footprints(&sketch.original, &sketch.dependences, &plan).unwrap();
        found.sort_by_key(|one| one.at_home);
        found
    };
    let apart = report(sketch.as_written());
    assert!(apart[0].blocked.as_ref().unwrap().contains("until S2 reads it"));
    assert!(apart[1].blocked.as_ref().unwrap().contains("after the region"));
    let fused = report(nest(
        "ss",
        [sketch.leaf(0, "[i, j] -> [i, j]"), sketch.leaf(1, "[i, j] -> [i + 1, j]")],
    ));
    assert_eq!(evaluated(&sketch, fused[0].before.as_ref().unwrap()), [N, N]);
    assert_eq!((evaluated(&sketch, &fused[0].after[0]), &fused[0].blocked), (vec![3, N], &None));
}

/// How many buffers are left once those that did not shrink have gone home.
#[track_caller]
fn left_after_return(sketch: &mut Sketch, root: Node) -> usize {
    let plan = Plan { scop: sketch.scop.clone(), root: sketch.assign(root, Goal::Speed) };
    let Plan { scop, root } = return_home(&sketch.original, plan).unwrap();
    let mut found = Vec::new();
    gather(&root, 0, &mut found);
    let expanded = std::mem::replace(&mut sketch.scop, scop);
    sketch.accepts(root);
    sketch.scop = expanded;
    found.len()
}

#[test]
fn only_a_temporary_that_did_not_shrink_returns_home() {
    let mut sketch = privatized(BLUR);
    let apart = sketch.as_written();
    assert_eq!(left_after_return(&mut sketch, apart), 0);
    let fused = [sketch.leaf(0, "[i, j] -> [i, j]"), sketch.leaf(1, "[i, j] -> [i + 1, j]")];
    assert_eq!(left_after_return(&mut sketch, nest("ss", fused)), 1);
}

#[test]
fn webs_that_now_overlap_do_not_share_their_home() {
    let mut sketch = privatized(
        "for (int i = 0; i < n; i++) t[i] = A[i][0];
         for (int i = 0; i < n; i++) x[i] = t[n - 1 - i];
         for (int i = 0; i < n; i++) t[i] = B[i][0];
         for (int i = 0; i < n; i++) y[i] = t[n - 1 - i];",
    );
    for (order, left) in [([0, 1, 2, 3], 0), ([0, 2, 1, 3], 2)] {
        let root =
            nest("", order.map(|statement| nest("s", [sketch.leaf(statement, "[i] -> [i]")])));
        assert_eq!(left_after_return(&mut sketch, root), left);
    }
}

#[test]
fn a_live_out_scalar_is_still_private() {
    let code = ACCUMULATE.replace("s ", "last ").replace("s;", "last;");
    let sketch = privatized(&code);
    assert_eq!(shapes(&sketch, sketch.as_written(), Goal::Speed), [(2, vec![])]);
    let sketch = privatized(&format!("y[0] = last; {code}"));
    assert_eq!(shapes(&sketch, sketch.as_written(), Goal::Speed)[0].0, 0);
}

#[test]
fn a_constant_ring_beats_a_difference_of_sizes() {
    let scop = testing::scop(
        "void f(int n, int m, double y[restrict n]) {
           double t[n];
         #pragma scop
           for (int i = m; i < n; i++) t[i] = i;
           for (int i = m + 1; i < n; i++) y[i] = t[i] + t[i - 1];
         #pragma endscop
         }",
    );
    let sketch = Sketch::of(scop).expanded(Expansion::Privatize);
    let root = nest("s", [0, 1].map(|statement| sketch.leaf(statement, "[i] -> [i]")));
    assert_eq!(shapes(&sketch, root, Goal::Memory), [(0, vec![2])]);
}
