//! Which innermost loops are made clean for the vectorizer, and the loops over rows around them.
//! See `docs/inner-loops.md`.

use super::{Lowering, locality, threads, variables};
use crate::cost::work;
use crate::deps::Dependences;
use crate::diag::Gain;
use crate::model::scop::ArrayId;
use crate::plan::{LoopKind, Node, Threads};
use crate::target::tuning::gang::FEWEST_BESIDE_A_SUM;
use crate::transform::carried::{Carried, Carries};
use crate::transform::recipes::pixels::borders::{self, Stretch};
use crate::transform::recipes::pixels::phases::Periods;
use crate::transform::recipes::pixels::{self, channels, has_loop, planes};
use crate::transform::{Fallible, Group, Order, Row, retime, split};
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// A larger group is not worth searching for a filter or a pivot.
const MOST_STATEMENTS: usize = 24;

/// Splits a loop over rows at the one iteration that keeps it from being independent, and threads
/// the rows on each side. Tiles would have to run as a wavefront instead.
pub fn rows_beside_a_pivot(at: Lowering, group: &Group) -> Result<Option<Node>> {
    if group.depth() == 0 || group.members.len() > MOST_STATEMENTS {
        return Ok(None);
    }
    let band = group.band()?;
    if band.rows.len() < 2 {
        return Ok(None);
    }
    let band = locality::best_order(group, band)?;
    let Some((row, inner)) = band.rows.split_first() else { return Ok(None) };
    let body = group.with_order(Order::nest(inner, band.body)).enter(row)?.unchanged();
    let Carries::Pivot(pivot) = carried(group).by(&body, group.depth())? else { return Ok(None) };
    let (kind @ LoopKind::Parallel(_), _) = at.start(group, even_threads(at, group, row)?) else {
        return Ok(Some(body.in_loop(LoopKind::Sequential)));
    };
    at.note(group, Gain::Split, "the rows on each side of a pivot are independent");
    split::around(&body, &pivot)?.build(|side| Ok(side.in_loop(kind.clone())), sequential).map(Some)
}

/// A filter is loops over rows around an independent pixel loop with windows or phases. It keeps its
/// order, since the rows stay in the cache without tiles and the sums stay in registers.
pub fn filter(mut at: Lowering, group: &Group) -> Result<Option<Node>> {
    let Some(outer) = loops_around_pixels(group)? else { return Ok(None) };
    let (rows, body) = group.order.chain();
    let (mut inside, mut kinds) = (group.clone(), Vec::new());
    for row in &rows[..outer] {
        let threads = if inside.carries(row)? { None } else { even_threads(at, &inside, row)? };
        let kind;
        (kind, at) = at.start(group, threads);
        kinds.push(kind);
        inside = inside.enter(row)?;
    }
    let pixels = inside.with_order(Order::nest(&rows[outer..], body.clone())).unchanged();
    Ok(Some(retime::in_loops(pixels, &kinds)))
}

/// Whether the group's deepest statements all lie in filters.
pub fn is_mostly_filters(group: &Group) -> Result<bool> {
    let heavy = group.parts().into_iter().filter(|nest| nest.text_depth() == group.text_depth());
    heavy.try_all(|nest| Ok(loops_around_pixels(&nest)?.is_some()))
}

/// The number of the group's loops around the pixel loop, if it is a filter.
fn loops_around_pixels(group: &Group) -> Result<Option<usize>> {
    if group.members.len() > MOST_STATEMENTS {
        return Ok(None);
    }
    let (whole, mut outer) = (group.unchanged(), 0);
    let mut node = &whole;
    while let Node::Loop(_, body) = node {
        let depth = group.depth() + outer;
        if outer > 0
            && (has_loop(body) || Periods::find(group.scop, body, depth)?.is_some())
            && pixels::find(group.scop, body, depth)?.is_some()
        {
            return Ok(carried(group).is_vectorizable(body, depth)?.then_some(outer));
        }
        (node, outer) = (body, outer + 1);
    }
    Ok(None)
}

fn carried<'a>(group: &Group<'a>) -> Carried<'a> {
    Carried::new(group.scop, group.edges.iter().map(|edge| edge.dependence))
}

/// The threads for independent rows of equal work.
fn even_threads(at: Lowering, group: &Group, row: &Row) -> Result<Option<Threads>> {
    if !at.may_thread || !threads::has_iterations(group, row, 1)? {
        return Ok(None);
    }
    Ok(at.worthwhile(group, row)?.map(|threads| Threads { uneven: false, ..threads }))
}

fn sequential(body: Node) -> Result<Node> {
    Ok(body.in_loop(LoopKind::Sequential))
}

/// The finished tree with each pixel loop that carries nothing rid of its borders, its windows
/// written out, and marked for the vectorizer.
pub fn clean(at: Lowering, root: &Node, dependences: &Dependences) -> Result<Node> {
    Cleaner { at, carried: Carried::new(at.promoter.scop, &dependences.ordering) }.node(root, 0)
}

struct Cleaner<'a> {
    at: Lowering<'a>,
    carried: Carried<'a>,
}

impl Cleaner<'_> {
    fn node(&self, node: &Node, depth: usize) -> Result<Node> {
        match node {
            Node::Loop(LoopKind::Gang(_), _) => return Ok(node.clone()),
            Node::Loop(LoopKind::Sequential | LoopKind::Independent, body) if is_plain(body) => {
                if let Some(loops) = self.pixel_loop(body, depth)? {
                    return Ok(loops);
                } else if let Some(ordered) = self.ordered_arrays(body, depth)? {
                    return Ok(body.clone().in_loop(LoopKind::Gang(ordered)));
                }
            }
            Node::Loop(kind @ LoopKind::Parallel(_), body) if is_plain(body) => {
                if let Some(body) = pixels::find(self.at.promoter.scop, body, depth)? {
                    let threaded = |body| Ok(self.written_out(&body).in_loop(kind.clone()));
                    return self.without_borders(&body, depth, threaded);
                }
            }
            Node::Loop(LoopKind::Sequential, body)
                if !has_loop(body) && self.carried.is_vectorizable(body, depth)? =>
            {
                return self.vector_loop((**body).clone(), depth);
            }
            _ => {}
        }
        let children = node.children().iter().map(|it| self.node(it, node.depth_inside(depth)));
        Ok(node.with_children(children.try_collect()?))
    }

    /// What replaces the loop around `body`, if it is a pixel loop that can be vectorized.
    fn pixel_loop(&self, body: &Node, depth: usize) -> Result<Option<Node>> {
        let scop = self.at.promoter.scop;
        let Some(body) = pixels::find(scop, body, depth)? else { return Ok(None) };
        if self.carried.has_indexed_scratch(&body) {
            return Ok(None);
        }
        let independent = |body| self.without_borders(&body, depth, |it| self.steady(it, depth));
        Ok(match self.carried.by(&body, depth)? {
            Carries::Nothing => match Periods::find(scop, &body, depth)? {
                Some(periods) => {
                    self.note(&body, Gain::Split, "each phase of a period has its own statements");
                    let bodies = periods.bodies(scop, &body)?;
                    Some(Node::sequence(bodies.into_iter().map(independent).try_collect()?))
                }
                None => Some(independent(body)?),
            },
            Carries::Pivot(pivot) if !pixels::is_window(&body, depth)? => {
                self.note(&body, Gain::Split, "the pivot leaves the inner loop");
                Some(split::around(&body, &pivot)?.build(independent, sequential)?)
            }
            Carries::Pivot(_) | Carries::Recurrence => None,
        })
    }

    /// What an innermost loop carries, if that leaves enough for the lanes of a gang: sums, counts and
    /// histograms, in no buffer that could be a ring.
    fn ordered_arrays(&self, body: &Node, depth: usize) -> Result<Option<Vec<ArrayId>>> {
        let scop = self.at.promoter.scop;
        let statements =
            body.leaves().into_iter().map(|it| scop.statement(it.statement)).collect_vec();
        let operations: usize = statements.iter().map(|it| work::operations(it)).sum();
        if !scop.region.dialect.has_vectors
            || has_loop(body)
            || operations < FEWEST_BESIDE_A_SUM
            || self.carried.has_indexed_scratch(body)
        {
            return Ok(None);
        }
        let ordered = self.carried.arrays(body, depth)?;
        let references =
            self.at.promoter.references(body, |it| ordered.contains(&it.of(scop).array));
        let is_fit = references.iter().try_all(|it| {
            let is_one_cell = || it.elements().project_out(Dim::In, depth, 1).is_single_valued();
            Ok(it.access.is_addressed()
                && it.access.commutes.is_none()
                && (scop.array(it.access.array).home.is_some() || is_one_cell()?))
        })?;
        Ok(is_fit.then_some(ordered))
    }

    /// The loops over the borders of a pixel loop, and what `steady` makes of the bodies between.
    fn without_borders(
        &self,
        body: &Node,
        depth: usize,
        steady: impl Fn(Node) -> Result<Node>,
    ) -> Result<Node> {
        let stretches = borders::stretches(self.at.promoter.scop, body, depth)?;
        if stretches.len() > 1 {
            self.note(body, Gain::Split, "borders leave the inner loop");
        }
        let loops = stretches.into_iter().map(|stretch| match stretch {
            Stretch::Border(body) => sequential(body),
            Stretch::Steady(body) => steady(body),
        });
        Ok(Node::sequence(loops.try_collect()?))
    }

    /// The vector loop around a `body` without borders, in strips if it stores pixels that no vector could.
    fn steady(&self, mut body: Node, depth: usize) -> Result<Node> {
        if let Some(collapsed) = channels::collapse(self.at.promoter.scop, &body, depth)?
            && self.carried.is_vectorizable(&collapsed, depth)?
        {
            self.note(&body, Gain::Collapsed, "pixels and their channels share one loop");
            body = collapsed;
        }
        let body = self.written_out(&body);
        if self.at.machine.vector_bytes > 0
            && let Some((strip, planes)) = planes::promoted(self.at.promoter, &body, depth)?
        {
            self.note(&strip, Gain::Split, "channels are computed in planes, and then interleaved");
            return sequential(self.vector_loop(strip, depth + 1)?.in_promotions([planes]));
        }
        self.vector_loop(body, depth)
    }

    fn written_out(&self, body: &Node) -> Node {
        if has_loop(body) {
            self.note(
                body,
                Gain::Unrolled,
                "short loops are written out, to vectorize the next one",
            );
        }
        retime::unroll(body)
    }

    fn vector_loop(&self, body: Node, depth: usize) -> Result<Node> {
        match has_windows(&body) {
            true => variables::around_windows(self.at.promoter, body, depth),
            false => Ok(body.in_loop(LoopKind::Independent)),
        }
    }

    fn note(&self, body: &Node, gain: Gain, text: &str) {
        self.at.note_at(body.leaves().first().map(|leaf| leaf.statement), gain, text);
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

fn has_windows(node: &Node) -> bool {
    matches!(node, Node::Loop(LoopKind::Unrolled, _)) || node.children().iter().any(has_windows)
}
