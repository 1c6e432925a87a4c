//! How many threads a region has use for: no more than the work of one of its loops repays, and no
//! more than that loop has iterations or strips.

use super::lines::Line;
use super::printer::{Printer, term};
use crate::loops::{self, Index, Kind, Loops, Stmt};
use crate::plan::{LoopKind, Node, Threads};
use crate::target::thresholds::ROWS_A_RECOMPUTED_ROW;
use crate::target::tuning::code::LEAST_STRIP_HEIGHT;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result};

/// The first few of a loop's deepest leaves speak for the others.
const MOST_LEAVES: usize = 12;
/// More threads than there are.
const ANY_NUMBER: i128 = 1 << 20;

/// For each threaded loop, its iterations and the threads that its work repays, in C.
pub fn each(printer: &Printer, loops: &Loops) -> Result<Vec<(String, String)>> {
    let share = |Threaded { node, number, depth, kind, threads }| {
        let most = match *kind {
            LoopKind::Strips { height, halo, .. } => {
                rows(loops, height).map_or("1".into(), |rows| strips(printer, rows, halo, threads))
            }
            _ => match (iterations(printer, loops, node, depth)?, node.children()) {
                (own, [inner @ Node::Loop(LoopKind::Parallel(_), _)])
                    if !is_shared_alone(loops, number) =>
                {
                    printer.call("pl_scale", &own, &iterations(printer, loops, inner, depth + 1)?)
                }
                (own, _) => printer.index(&own),
            },
        };
        let own = (&threads.work, threads.minimum_work);
        let overall = threads.overall.iter().map(|it| (&it.factors, it.minimum));
        let limits = [own].into_iter().chain(overall).filter(|(_, minimum)| *minimum > 0);
        let limits: Vec<Index> = limits.map(|it| repaid(printer, it.0, it.1)).try_collect()?;
        let repaid = limits.into_iter().reduce(|a, b| term(printer.call("pl_min", &a, &b)));
        Result::Ok((most, printer.index(&repaid.unwrap_or(Index::number(ANY_NUMBER)))))
    };
    let shares: Vec<_> = threaded(&loops.plan.root).into_iter().map(share).try_collect()?;
    Ok(shares.into_iter().unique().collect())
}

/// The heights that give each thread of the team one strip, or else as many as there may be.
pub fn strip_heights(printer: &Printer, loops: &Loops) -> Vec<Line> {
    let all =
        threaded(&loops.plan.root).into_iter().filter_map(|Threaded { kind, threads, .. }| {
            let &LoopKind::Strips { height, halo, .. } = kind else { return None };
            Some((height, rows(loops, height)?, halo, threads))
        });
    let declaration = |(height, rows, halo, threads): (usize, &Index, i64, &Threads)| {
        let most = term(strips(printer, rows, halo, threads));
        let count = printer.call("pl_min", &term(printer.require("PL_THREADS")), &most);
        let rows = printer.call("pl_max", rows, &Index::number(0));
        printer.constant(&printer.indexer.parameters[height], format!("{rows} / {count} + 1"))
    };
    all.unique_by(|(height, ..)| *height).map(declaration).collect()
}

struct Threaded<'a> {
    node: &'a Node,
    /// In preorder.
    number: usize,
    depth: usize,
    kind: &'a LoopKind,
    threads: &'a Threads,
}

/// The outermost threaded loops.
fn threaded(root: &Node) -> Vec<Threaded<'_>> {
    let (mut pending, mut found) = (vec![(root, 0, false)], Vec::new());
    for number in 0.. {
        let Some((node, depth, mut is_inside)) = pending.pop() else { break };
        if let (Node::Loop(kind, _), false) = (node, is_inside)
            && let Some(threads) = kind.threads()
        {
            found.push(Threaded { node, number, depth, kind, threads });
            is_inside = true;
        }
        let children = node.children().iter().rev();
        pending.extend(children.map(|child| (child, node.depth_inside(depth), is_inside)));
    }
    found
}

/// Whether a loop is shared out on its own, and not together with the one inside it.
fn is_shared_alone(loops: &Loops, number: usize) -> bool {
    let is_it = |stmt: &Stmt| {
        stmt.node == Some(number) && matches!(&stmt.kind, Kind::For(it) if it.shared_levels == 1)
    };
    loops.body.iter().any(|stmt| stmt.any(&is_it))
}

fn rows<'a>(loops: &'a Loops, height: usize) -> Option<&'a Index> {
    loops.strips.iter().find(|(own, _)| *own == height).map(|(_, rows)| rows)
}

/// The most strips, which is positive. A user who wants threads at any size gets them at any halo.
fn strips(printer: &Printer, rows: &Index, halo: i64, threads: &Threads) -> String {
    let halo = if threads.minimum_work == 0 { 0 } else { halo };
    let least = LEAST_STRIP_HEIGHT.max((ROWS_A_RECOMPUTED_ROW * halo).into());
    printer.call("pl_strips", rows, &Index::number(least))
}

/// The threads that the product of the `work` repays, if the `minimum` repays two.
fn repaid(printer: &Printer, work: &[PwAff], minimum: i64) -> Result<Index> {
    let factors: Vec<Index> = work.iter().map(|it| printer.indexer.value(it)).try_collect()?;
    let work = factors.into_iter().reduce(|a, b| term(printer.call("pl_scale", &a, &b)));
    let work = work.unwrap_or(Index::number(1));
    Ok(term(printer.call("pl_repaid", &work, &Index::number(minimum.into()))))
}

/// A bound on the iterations in one run of a parallel loop.
fn iterations(printer: &Printer, loops: &Loops, node: &Node, depth: usize) -> Result<Index> {
    let (scop, context) = (printer.scop, loops::context(loops.plan));
    let deepest =
        node.leaves().into_iter().max_set_by_key(|it| scop.statement(it.statement).depth());
    let mut most: Option<PwAff> = None;
    for leaf in deepest.into_iter().take(MOST_LEAVES) {
        let times = leaf.runs.domain().remove_divs();
        let times = times.remove_dims(Dim::Set, depth + 1, times.dim(Dim::Set)? - depth - 1);
        let counters = times.intersect_params(&context).simple_hull().to_set().split_at(depth);
        let distances = counters.reverse().apply_range(&counters).deltas().remove_divs();
        if !distances.is_bounded()? {
            return Ok(Index::number(ANY_NUMBER));
        }
        let own = distances.dim_max(0);
        most = Some(most.map_or(own.clone(), |most| most.union_max(&own)).coalesce());
    }
    Ok(match most {
        Some(most) if most.piece_count()? > 0 => {
            printer.indexer.value(&most.gist(&most.domain()).coalesce())?.offset(1)
        }
        _ => Index::number(1),
    })
}
