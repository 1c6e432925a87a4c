//! Right plans in a scratchpad, and their loops, given a fault.

use crate::loops::{Kind, Loops, Placement, Stmt};
use crate::plan::staging::{Block, Direction, Scratchpad, Staged, Transfer};
use crate::plan::{Node, Plan};
use crate::schedule::original;
use crate::transform::recipes::steps::{Shape, Steps};
use crate::transform::{Group, staging};
use crate::verify::sketch::{Sketch, assert_rejected};
use polyloom_isl::{Dim, PwAff};

const STENCIL: &str = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
    B[i][j] = A[i - 1][j] + A[i][j] + A[i + 1][j];";
const PRODUCT: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
    for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];";

struct Case(Sketch, Node);

/// A ring and slots that are drained, then a resident tile and slots that are fetched.
fn cases() -> [Case; 2] {
    [(STENCIL, Shape::Strips), (PRODUCT, Shape::Panels)].map(|(code, shape)| {
        let sketch = Sketch::new(code);
        let scop = &sketch.scop;
        let group = Group::new(scop, &sketch.dependences, &original::schedule(scop));
        let plan = Plan { scop: scop.clone(), root: Steps(shape, 32).cut(&group).unwrap() };
        let scratchpad = Scratchpad { section: "near".into(), bytes: 1 << 15 };
        let (plan, left) = staging::stage(scop, &plan, scratchpad).unwrap();
        assert!(left.is_empty());
        sketch.accepts(plan.root.clone());
        Case(sketch, plan.root)
    })
}

/// The node with the fault at the first place that takes it, after `skipped` such places.
fn seeded(node: &Node, skipped: &mut Option<usize>, fault: &dyn Fn(&Node) -> Vec<Node>) -> Node {
    let faulty = fault(node);
    match *skipped {
        Some(count) if count < faulty.len() => {
            *skipped = None;
            return faulty[count].clone();
        }
        _ => *skipped = skipped.map(|count| count - faulty.len()),
    }
    node.with_children(node.children().iter().map(|it| seeded(it, skipped, fault)).collect())
}

/// Each of the wrong nodes that `fault` offers in place of a right one is rejected.
#[track_caller]
fn rejects_each(words: &str, fault: impl Fn(&Node) -> Vec<Node>) {
    for Case(sketch, root) in cases() {
        for chosen in 0.. {
            let mut skipped = Some(chosen);
            let wrong = seeded(&root, &mut skipped, &fault);
            if skipped.is_some() {
                assert!(chosen > 0, "no node takes the fault");
                break;
            }
            sketch.rejects(wrong, words);
        }
    }
}

#[track_caller]
fn rejects_copies(words: &str, direction: Direction, fault: impl Fn(&mut Block)) {
    rejects_each(words, |node| match node.clone() {
        Node::Transfer(mut it) if it.direction == direction && it.block.is_some() => {
            it.block.iter_mut().for_each(&fault);
            vec![Node::Transfer(it)]
        }
        _ => Vec::new(),
    });
}

#[track_caller]
fn rejects_buffers(words: &str, fault: impl Fn(&mut Staged) -> bool) {
    rejects_each(words, |node| {
        let Node::Staging(all, body) = node else { return Vec::new() };
        let wrong = (0..all.len()).filter_map(|at| {
            let mut all = all.clone();
            fault(&mut all[at]).then(|| Node::Staging(all, body.clone()))
        });
        wrong.collect()
    });
}

fn is_wait(node: &Node) -> bool {
    matches!(node, Node::Transfer(Transfer { block: None, .. }))
}

fn moved(functions: &mut [PwAff], by: i64) {
    let last = functions.last_mut().unwrap();
    *last = last.add_constant(by);
}

#[test]
fn a_missing_wait() {
    let nothing = Node::Sequence(Vec::new());
    rejects_each("not waited for", |it| Vec::from_iter(is_wait(it).then(|| nothing.clone())));
}

#[test]
fn a_wait_that_is_skipped_at_some_times() {
    rejects_each("not waited for", |node| match node {
        Node::Transfer(it) if is_wait(node) => {
            let times = it.times.upper_bound(Dim::Set, it.times.dim(Dim::Set).unwrap() - 1, 5);
            vec![Node::Transfer(Transfer { times, ..it.clone() })]
        }
        _ => Vec::new(),
    });
}

#[test]
fn a_wait_after_the_work() {
    rejects_each("not waited for", |node| match node {
        Node::Sequence(parts) if is_wait(&parts[0]) => {
            vec![Node::Sequence([&parts[1..], &parts[..1]].concat())]
        }
        _ => Vec::new(),
    });
}

#[test]
fn a_single_buffer_or_a_ring_that_lacks_a_row() {
    rejects_buffers("need one cell at once", |staged| {
        let (buffer, slots) = (&mut staged.buffer, &staged.tenancy);
        let items = slots.space().domain();
        let mut coordinates = (0..items.dim(Dim::Set).unwrap()).map(|at| items.coordinate(at));
        let count = buffer.extents[0].max_value().to_i64().unwrap();
        let is_wrapped = |it: &polyloom_isl::Aff| {
            it.modulo(count).to_piecewise().is_equal(&buffer.layout[0]) == Ok(true)
        };
        let Some(wrapped) = coordinates.find(is_wrapped) else { return false };
        buffer.layout[0] = wrapped.modulo(count - 1).to_piecewise();
        true
    });
}

#[test]
fn a_buffer_that_is_too_small() {
    rejects_buffers("too small", |staged| {
        moved(&mut staged.buffer.extents, -1);
        true
    });
}

#[test]
fn an_access_that_goes_past_a_written_buffer() {
    let Case(sketch, root) = &cases()[1];
    let fault = |node: &Node| match node.clone() {
        Node::Staging(mut all, body) if all[0].buffer.array == sketch.array("C") => {
            all[0].serves.clear();
            vec![Node::Staging(all, body)]
        }
        _ => Vec::new(),
    };
    sketch.rejects(seeded(root, &mut Some(0), &fault), "goes past");
}

#[test]
fn a_short_copy() {
    let shortened = |it: &mut Block| {
        let last = it.last.len() - 1;
        it.last[last] = it.last[last].add_constant(-1).max(&it.first[last]);
    };
    rejects_copies("no copy has fetched", Direction::Fetch, shortened);
    rejects_copies("no copy drains", Direction::Drain, shortened);
}

#[test]
fn a_long_copy() {
    rejects_copies("may not exist", Direction::Fetch, |it| moved(&mut it.last, 1));
    rejects_copies("do not write", Direction::Drain, |it| moved(&mut it.last, 1));
}

#[test]
fn a_copy_to_other_cells() {
    for direction in [Direction::Fetch, Direction::Drain] {
        rejects_copies("wrong cells", direction, |it| moved(&mut it.cell, 1));
    }
}

#[test]
fn a_row_that_is_fetched_in_the_step_that_reads_it() {
    let Case(sketch, root) = &cases()[0];
    let late = |node: &Node| match node.clone() {
        Node::Transfer(mut it) if it.direction == Direction::Fetch => {
            let time = it.times.space();
            let before = time.identity().set_at(1, &time.coordinate(1).add_constant(-1));
            it.times = it.times.preimage(&before);
            let functions =
                it.block.iter_mut().flat_map(|it| [&mut it.first, &mut it.last, &mut it.cell]);
            functions.flatten().for_each(|it| *it = it.pullback(&before));
            vec![Node::Transfer(it)]
        }
        _ => Vec::new(),
    };
    let wrong = [1, 0].iter().fold(root.clone(), |root, &at| seeded(&root, &mut Some(at), &late));
    sketch.rejects(wrong, "in flight");
}

#[test]
fn loops_that_differ_from_their_plan() {
    fn change(body: &mut Vec<Stmt>, fault: &dyn Fn(&mut Vec<Stmt>)) {
        fault(body);
        body.iter_mut().for_each(|it| change(&mut it.body, fault));
    }
    let without_waits = |body: &mut Vec<Stmt>| {
        body.retain(|it| !matches!(&it.kind, Kind::Transfer(it) if it.block.is_none()));
    };
    let shortened = |body: &mut Vec<Stmt>| {
        for stmt in body {
            let Kind::Transfer(transfer) = &mut stmt.kind else { continue };
            transfer.block.iter_mut().for_each(|it| it.last[1].constant -= 1);
        }
    };
    let overlapping = |loops: &mut Loops| {
        loops.storages.iter_mut().for_each(|it| it.placement = Placement::Scratchpad(0));
    };
    for Case(sketch, root) in cases() {
        let verdict = |fault: &dyn Fn(&mut Loops)| sketch.verdict(root.clone(), fault);
        assert_rejected(verdict(&|it| change(&mut it.body, &without_waits)), "lack a wait");
        assert_rejected(verdict(&|it| change(&mut it.body, &shortened)), "not the plan's");
        assert_rejected(verdict(&overlapping), "overlaps another");
    }
}
