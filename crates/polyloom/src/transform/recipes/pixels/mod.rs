//! Innermost loops that a compiler can vectorize. See `docs/inner-loops.md`.
//!
//! A *pixel loop* is a long loop with nothing inside but statements and short loops, its
//! *windows*: filter taps and channels. This module finds them. Where such a loop carries no
//! dependence, it can lose its [`borders`], absorb a loop over [`channels`], have the [`phases`] of
//! a period written out, and store through [`planes`].

pub mod borders;
pub mod channels;
pub mod phases;
pub mod planes;

use crate::cost::strides::{self, Motion, SHORT_STRIDE};
use crate::model::scop::Scop;
use crate::plan::{LoopKind, Node};
use crate::target::tuning::pixels::{LONGEST_WINDOW, MOST_COPIES, MOST_COPIES_OF_ONE};
use crate::transform::{retime, split};
use itertools::Itertools;
use polyloom_isl::{Aff, Result};

/// `body` with each loop in it counting from 0, if the loop at `depth` around it is a pixel loop.
pub fn find(scop: &Scop, body: &Node, depth: usize) -> Result<Option<Node>> {
    if !has_loop(body) {
        return Ok(Some(body.clone()));
    }
    let Some(body) = restarted(body, depth + 1, 1, &mut 0)? else { return Ok(None) };
    // The compiler does better with a short loop around others, or with the unit stride inside.
    let is_pixel_loop = !is_window(&body, depth)? && has_short_strides(scop, &body, depth)?;
    Ok(is_pixel_loop.then_some(body))
}

/// Whether the loop at `depth` around `body` could be a window.
pub fn is_window(body: &Node, depth: usize) -> Result<bool> {
    Ok(window(body, depth)?.is_some())
}

/// Whether a loop will stand in the code of `node`.
pub fn has_loop(node: &Node) -> bool {
    matches!(node, Node::Loop(kind, _) if !matches!(kind, LoopKind::Unrolled))
        || node.children().iter().any(has_loop)
}

/// `node`, which runs `repeats` times per pixel, with its loops counting from 0. `None` if one is
/// no window, or the `copies` of statements grow too many.
fn restarted(node: &Node, depth: usize, repeats: i64, copies: &mut i64) -> Result<Option<Node>> {
    match node {
        Node::Leaf(_) => {
            *copies += repeats;
            Ok((*copies <= MOST_COPIES).then(|| node.clone()))
        }
        Node::Loop(kind, body) => match window(body, depth)? {
            Some((first, length)) if repeats * length <= MOST_COPIES_OF_ONE => {
                let body = retime::shift(body, depth, &first)?;
                let body = restarted(&body, depth + 1, repeats * length, copies)?;
                Ok(body.map(|body| body.in_loop(kind.clone())))
            }
            _ => Ok(None),
        },
        _ => {
            let children = node.children().iter().map(|it| restarted(it, depth, repeats, copies));
            let children: Option<Vec<Node>> = children.process_results(|all| all.collect())?;
            Ok(children.map(|children| node.with_children(children)))
        }
    }
}

/// The start and the length of the shortest window that holds the counter of the loop at `depth`
/// around `body`.
fn window(body: &Node, depth: usize) -> Result<Option<(Aff, i64)>> {
    let Some(times) = split::times(body, depth + 1)? else { return Ok(None) };
    let mut windows = Vec::new();
    for position in split::positions(&times, depth, |factor| factor == 1)? {
        let first = times.space().coordinate(depth).sub(&position);
        // A loop whose start moves far from one pixel to the next is a tile.
        let is_tile = strides::slope(&first)?.iter().any(|step| step.abs() > SHORT_STRIDE);
        let last = times.max_value(&position).integer().ok().flatten();
        windows
            .extend(last.filter(|&it| it < LONGEST_WINDOW && !is_tile).map(|it| (first, it + 1)));
    }
    Ok(windows.into_iter().min_by_key(|(_, length)| *length))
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
