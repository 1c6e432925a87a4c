//! The short loops inside a pixel loop: filter taps, windows and channels.

use super::{has_loop, times};
use crate::cost::strides::{self, Motion};
use crate::model::scop::Scop;
use crate::plan::{Leaf, LoopKind, Node};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};

/// The most iterations of a window.
const LONGEST: i64 = 32;
/// The most copies of one statement, and of all, that writing out a loop's windows may make.
const MOST_COPIES_OF_ONE: i64 = 100;
const MOST_COPIES: i64 = 256;
/// A loop whose start moves further than this from one pixel to the next is a tile.
const LONGEST_STEP: i64 = 4;

/// `body` with each loop in it counting from 0, if the loop at `depth` around it is a pixel loop.
pub fn counted_from_zero(scop: &Scop, body: &Node, depth: usize) -> Result<Option<Node>> {
    if !has_loop(body) {
        return Ok(Some(body.clone()));
    }
    let mut copies = 0;
    let Some(body) = restarted(body, depth + 1, 1, &mut copies)? else { return Ok(None) };
    // The compiler does better with a short loop around others, or with the unit stride inside.
    let is_pixel_loop = !is_short(&body, depth)? && has_short_strides(scop, &body, depth)?;
    Ok(is_pixel_loop.then_some(body))
}

/// Whether the loop at `depth` around `body` could be a window.
pub fn is_short(body: &Node, depth: usize) -> Result<bool> {
    Ok(window(body, depth)?.is_some())
}

/// `node` with its loops written out.
pub fn unrolled(node: &Node) -> Node {
    match node {
        Node::Loop(_, body) => unrolled(body).in_loop(LoopKind::Unrolled),
        _ => node.with_children(node.children().iter().map(unrolled).collect()),
    }
}

/// `node`, which runs `repeats` times per pixel, with its loops counting from 0. `None` if one is
/// no window, or the `copies` of statements grow too many.
fn restarted(node: &Node, depth: usize, repeats: i64, copies: &mut i64) -> Result<Option<Node>> {
    match node {
        Node::Leaf(_) => {
            *copies += repeats;
            Ok((*copies <= MOST_COPIES).then(|| node.clone()))
        }
        Node::Loop(kind, body) => {
            let window = window(body, depth)?;
            let Some(Window { first, length }) =
                window.filter(|window| repeats * window.length <= MOST_COPIES_OF_ONE)
            else {
                return Ok(None);
            };
            let shifted =
                body.filter_map_leaves(&mut |leaf| shifted(leaf, depth, &first).map(Some))?;
            let Some(shifted) = shifted else { return Ok(None) };
            let body = restarted(&shifted, depth + 1, repeats * length, copies)?;
            Ok(body.map(|body| body.in_loop(kind.clone())))
        }
        _ => {
            let children = node.children().iter().map(|it| restarted(it, depth, repeats, copies));
            let children: Option<Vec<Node>> = children.process_results(|all| all.collect())?;
            Ok(children.map(|children| node.with_children(children)))
        }
    }
}

struct Window {
    /// A function of the loop's time that does not involve its own counter.
    first: Aff,
    length: i64,
}

/// The shortest window that holds the counter of the loop at `depth` around `body`.
fn window(body: &Node, depth: usize) -> Result<Option<Window>> {
    let Some(times) = times(body, depth + 1)? else { return Ok(None) };
    let counter = times.space().coordinate(depth);
    let mut windows = Vec::new();
    for bound in times.simple_hull().constraints()? {
        let factor = bound.expression().coefficient(Dim::In, depth).to_i64()?;
        if factor != 1 && (factor != -1 || !bound.is_equality()?) {
            continue;
        }
        let position = bound.expression().scale(factor);
        let first = counter.sub(&position);
        let is_tile = strides::slope(&first)?.iter().any(|step| step.abs() > LONGEST_STEP);
        let last = times.max_value(&position).integer().ok().flatten();
        if let Some(last) = last.filter(|&last| last < LONGEST && !is_tile) {
            windows.push(Window { first, length: last + 1 });
        }
    }
    Ok(windows.into_iter().min_by_key(|window| window.length))
}

/// The leaf with `first` taken off its counter at `depth`.
fn shifted(leaf: &Leaf, depth: usize, first: &Aff) -> Result<Leaf> {
    let time = leaf.runs.space().domain();
    let first = first.add_dims(Dim::In, time.dim(Dim::Set)? - depth - 1);
    let before = time.identity().set_at(depth, &time.coordinate(depth).add(&first));
    Ok(Leaf { runs: leaf.runs.preimage_domain(&before), ..leaf.clone() })
}

/// Whether each step of the loop at `depth` keeps every access in `body` close by.
fn has_short_strides(scop: &Scop, body: &Node, depth: usize) -> Result<bool> {
    for leaf in body.leaves() {
        for (_, instance) in leaf.runs.to_function().pieces()? {
            let step = |iterator: &Aff| Ok(strides::slope(iterator)?[depth]);
            let step: Vec<i64> = instance.outputs()?.iter().map(step).collect::<Result<_>>()?;
            for access in &scop.statement(leaf.statement).accesses {
                if strides::motion(scop, access, &step)? == Motion::Far {
                    return Ok(false);
                }
            }
        }
    }
    Ok(true)
}
