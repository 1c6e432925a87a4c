//! Clean innermost loops, made from a finished loop tree.
//!
//! A *pixel loop* is a long loop with nothing inside but statements and short loops, its
//! *windows*. Where it carries no dependence, it loses its borders, absorbs a channel loop, has its
//! windows written out, and is marked for the vectorizer.

mod borders;
mod carried;
mod channels;
pub mod filter;
mod phases;
pub mod pivot;
mod planes;
mod windows;

use super::group::Group;
use super::lower::{Around, Lowering};
use super::order::Row;
use super::{parallel, registers};
use crate::deps::Dependences;
use crate::diag::{Gain, Note, Remark};
use crate::model::scop::Scop;
use crate::plan::{LoopKind, Node, Plan, Threads};
use borders::Stretch;
use carried::{Carried, Carries};
use itertools::Itertools;
use phases::Periods;
use planes::Planes;
use polyloom_isl::{Dim, Result, Set};

/// A larger group is not worth searching for a filter or a pivot.
const MOST_STATEMENTS: usize = 24;

pub fn clean(lowering: &Lowering, plan: Plan, dependences: &Dependences) -> Result<Plan> {
    let carried = Carried::new(&plan.scop, &dependences.ordering);
    let root = Cleaner { lowering, scop: &plan.scop, carried }.node(&plan.root, 0)?;
    Ok(Plan { root, ..plan })
}

/// The kind of an independent loop over rows, if it should take the threads.
fn threads_for(
    lowering: &Lowering,
    group: &Group,
    row: &Row,
    around: Around,
) -> Result<Option<LoopKind>> {
    if around.threaded || !parallel::has_iterations(group, row, 1)? {
        return Ok(None);
    }
    let threads = parallel::threads(lowering, group, row)?;
    let threads = threads.map(|threads| Threads { uneven: false, ..threads });
    if threads.is_some() {
        lowering.note_threads(group);
    }
    Ok(threads.map(LoopKind::Parallel))
}

struct Cleaner<'a> {
    lowering: &'a Lowering<'a>,
    scop: &'a Scop,
    carried: Carried<'a>,
}

impl Cleaner<'_> {
    fn node(&self, node: &Node, depth: usize) -> Result<Node> {
        match node {
            Node::Loop(LoopKind::Sequential | LoopKind::Independent, body) if is_plain(body) => {
                if let Some(loops) = self.pixel_loop(body, depth)? {
                    return Ok(loops);
                }
            }
            Node::Loop(kind @ LoopKind::Parallel(_), body) if is_plain(body) => {
                if let Some(body) = windows::counted_from_zero(self.scop, body, depth)? {
                    return self.independent(&body, depth, kind);
                }
            }
            Node::Loop(LoopKind::Sequential, body)
                if !has_loop(body) && self.carried.is_vectorizable(body, depth)? =>
            {
                return self.with_registers((**body).clone(), depth, &LoopKind::Independent);
            }
            _ => {}
        }
        let depth = node.depth_inside(depth);
        let children = node.children().iter().map(|child| self.node(child, depth));
        Ok(node.with_children(children.try_collect()?))
    }

    /// What replaces the loop around `body`, if it is a pixel loop that can be vectorized.
    fn pixel_loop(&self, body: &Node, depth: usize) -> Result<Option<Node>> {
        let Some(body) = windows::counted_from_zero(self.scop, body, depth)? else {
            return Ok(None);
        };
        if self.carried.has_indexed_scratch(&body) {
            return Ok(None);
        }
        let independent = |body: &Node| self.independent(body, depth, &LoopKind::Independent);
        Ok(match self.carried.by(&body, depth)? {
            Carries::Nothing => match Periods::find(self.scop, &body, depth)? {
                Some(periods) => {
                    self.note(&body, Gain::Split, "each phase of a period has its own statements");
                    let bodies = periods.bodies(self.scop, &body)?;
                    Some(Node::sequence(bodies.iter().map(independent).try_collect()?))
                }
                None => Some(independent(&body)?),
            },
            Carries::Pivot(pivot) if !windows::is_short(&body, depth)? => {
                self.note(&body, Gain::Split, "the pivot leaves the inner loop");
                Some(pivot::beside(&pivot, &body, independent)?)
            }
            Carries::Pivot(_) | Carries::Recurrence => None,
        })
    }

    /// The loops that replace a pixel loop which carries nothing. The steady ones are of this `kind`.
    fn independent(&self, body: &Node, depth: usize, kind: &LoopKind) -> Result<Node> {
        let stretches = borders::stretches(self.scop, body, depth)?;
        if stretches.len() > 1 {
            self.note(body, Gain::Split, "borders leave the inner loop");
        }
        let loops = stretches.into_iter().map(|stretch| match stretch {
            Stretch::Border(body) => Ok(body.in_loop(LoopKind::Sequential)),
            Stretch::Steady(body) => self.with_planes(self.steady(body, depth, kind)?, depth, kind),
        });
        Ok(Node::sequence(loops.try_collect()?))
    }

    fn steady(&self, mut body: Node, depth: usize, kind: &LoopKind) -> Result<Node> {
        if matches!(kind, LoopKind::Independent)
            && let Some(collapsed) = channels::collapse(self.scop, &body, depth)?
            && self.carried.is_vectorizable(&collapsed, depth)?
        {
            self.note(&body, Gain::Collapsed, "pixels and their channels share one loop");
            body = collapsed;
        }
        if has_loop(&body) {
            self.note(
                &body,
                Gain::Unrolled,
                "short loops are written out, to vectorize the next one",
            );
        }
        Ok(windows::unrolled(&body))
    }

    /// The loop around `body`, in strips if it stores pixels that no vector could.
    fn with_planes(&self, body: Node, depth: usize, kind: &LoopKind) -> Result<Node> {
        if matches!(kind, LoopKind::Independent)
            && let Some(Planes { body, promotion }) =
                planes::find(self.lowering, self.scop, &body, depth)?
        {
            self.note(&body, Gain::Split, "channels are computed in planes, and then interleaved");
            let strip = self.with_registers(body, depth + 1, kind)?.in_promotions([promotion]);
            return Ok(strip.in_loop(LoopKind::Sequential));
        }
        self.with_registers(body, depth, kind)
    }

    /// The loop around `body`, with the elements that its written-out windows use again in registers.
    fn with_registers(&self, body: Node, depth: usize, kind: &LoopKind) -> Result<Node> {
        if !matches!(kind, LoopKind::Independent) || !has_windows(&body) {
            return Ok(body.in_loop(kind.clone()));
        }
        let body = registers::accumulators(self.lowering, self.scop, body, depth + 1)?;
        registers::coefficients(self.lowering, self.scop, body.in_loop(kind.clone()), depth)
    }

    fn note(&self, body: &Node, gain: Gain, text: &str) {
        let span = body.leaves().first().map(|leaf| self.scop.statement(leaf.statement).span);
        let remark = Remark { span: span.unwrap_or_default(), text: text.into() };
        self.lowering.record(Note { gain, remark });
    }
}

/// Whether no other rewrite has given `node` a shape or storage that depends on its counters.
fn is_plain(node: &Node) -> bool {
    match node {
        Node::Leaf(leaf) => leaf.promoted.is_empty(),
        Node::Loop(LoopKind::Sequential, _) | Node::Sequence(_) => {
            node.children().iter().all(is_plain)
        }
        _ => false,
    }
}

/// Whether a loop will stand in the code of `node`.
fn has_loop(node: &Node) -> bool {
    matches!(node, Node::Loop(kind, _) if !matches!(kind, LoopKind::Unrolled))
        || node.children().iter().any(has_loop)
}

fn has_windows(node: &Node) -> bool {
    matches!(node, Node::Loop(LoopKind::Unrolled, _)) || node.children().iter().any(has_windows)
}

/// The values of the outer `count` counters at which something in `body` may run.
fn times(body: &Node, count: usize) -> Result<Option<Set>> {
    let mut distinct: Vec<Set> = Vec::new();
    for leaf in body.leaves() {
        let time = leaf.runs.domain();
        let time = time.remove_dims(Dim::Set, count, time.dim(Dim::Set)? - count).remove_divs();
        if !distinct.last().map_or(Ok(false), |last| last.plain_is_equal(&time))? {
            distinct.push(time);
        }
    }
    Ok(distinct.into_iter().tree_reduce(|a, b| a.union(&b)))
}
