//! The smallest parts of a loop tree that keep an array's values to themselves.

use crate::deps::Dependences;
use crate::plan::{Buffer, Node};
use crate::timeline::{Use, unsupplied};
use itertools::Itertools;
use polyloom_isl::{Budget, Error, Result, checkpoint, with_budget};
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

/// In operations of isl. One test of inclusion can take a whole region's budget.
const DEAREST_QUESTION: u64 = 500_000;

/// Where a scope goes.
pub struct Subtree {
    /// A node's number in preorder.
    pub node: usize,
    /// The children of that sequence to wrap, if not the node itself.
    pub children: Option<Range<usize>>,
    pub depth: usize,
}

type Groups<'u, 'a> = Vec<(Subtree, &'u [Use<'a>])>;

/// Divides the `uses` of one array into groups, each of which reads only what it writes during
/// one execution of its place.
pub fn find<'u, 'a>(uses: &'u [Use<'a>], dependences: &Dependences) -> Result<Groups<'u, 'a>> {
    let closed = |uses: &[Use], depth| -> Result<bool> {
        let budget = Budget { work: DEAREST_QUESTION, time: Duration::MAX };
        match with_budget(budget, || unsupplied(uses, dependences.flow(), depth)) {
            // A scope further out only takes more storage.
            Err(Error::OutOfWork) => checkpoint().map(|()| false),
            first => Ok(first?.is_none()),
        }
    };
    let mut groups = Vec::new();
    let mut pending = vec![(uses, 0)];
    while let Some((uses, height)) = pending.pop() {
        let Some(first) = uses.first() else { continue };
        let here = first.site.path[height];
        let place = |children| Subtree { node: here.id, children, depth: here.depth };
        let descend = match here.node {
            Node::Leaf(_) | Node::Transfer(_) => false,
            Node::Scope(..) | Node::Scratchpad(..) | Node::Staging(..) => true,
            Node::Promotion(promotion, _) => promotion.array != first.access.array,
            Node::Loop(..) => closed(uses, here.depth + 1)?,
            Node::Sequence(_) => {
                // Values flow forwards, so what precedes a closed run of children is closed too.
                let child = |at: usize| uses[at].site.path[height].child;
                let mut end = uses.len();
                for start in (0..end).rev().filter(|&at| at == 0 || child(at - 1) != child(at)) {
                    let run = &uses[start..end];
                    if start > 0 && !closed(run, here.depth)? {
                        continue;
                    }
                    if child(start) == child(end - 1) {
                        pending.push((run, height + 1));
                    } else {
                        groups.push((place(Some(child(start)..child(end - 1) + 1)), run));
                    }
                    end = start;
                }
                continue;
            }
        };
        if descend {
            pending.push((uses, height + 1));
        } else {
            groups.push((place(None), uses));
        }
    }
    Ok(groups)
}

/// Puts a scope for each buffer at its place.
pub fn insert(root: Node, buffers: Vec<(Subtree, Buffer)>) -> Node {
    let mut by_node: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (place, buffer) in buffers {
        by_node.entry(place.node).or_default().push((place.children, buffer));
    }
    rebuild(&root, &mut 0, &mut by_node)
}

type Wanted = BTreeMap<usize, Vec<(Option<Range<usize>>, Buffer)>>;

fn rebuild(node: &Node, next_id: &mut usize, wanted: &mut Wanted) -> Node {
    let here = wanted.remove(next_id).unwrap_or_default();
    *next_id += 1;
    let (around, runs): (Vec<_>, Vec<_>) =
        here.into_iter().partition_map(|(children, buffer)| match children {
            None => itertools::Either::Left(buffer),
            Some(children) => itertools::Either::Right((children, buffer)),
        });
    let children = node.children().iter().map(|child| rebuild(child, next_id, wanted));
    let node = node.with_children(nest(children.collect(), 0, runs));
    if around.is_empty() { node } else { Node::Scope(around, Box::new(node)) }
}

/// Wraps runs of `children`, which are numbered from `first`. Runs may overlap but scopes must
/// nest, so the runs that cross a cut are widened. Cutting near the middle keeps only a
/// logarithmic number of a chain's buffers alive at once.
fn nest(mut children: Vec<Node>, first: usize, runs: Vec<(Range<usize>, Buffer)>) -> Vec<Node> {
    let count = children.len();
    let crosses = |run: &Range<usize>, cut: usize| run.start < cut && cut < run.end;
    let cost = |&cut: &usize| {
        let crossing = runs.iter().filter(|(run, _)| crosses(run, cut)).count();
        let off_centre = (2 * (cut - first)).abs_diff(count);
        (crossing > 0 && 2 * off_centre > count, crossing, off_centre)
    };
    let Some(cut) = (first + 1..first + count).min_by_key(cost).filter(|_| !runs.is_empty()) else {
        return children;
    };
    let (crossing, rest): (Vec<_>, Vec<_>) =
        runs.into_iter().partition(|(run, _)| crosses(run, cut));
    let (before, after) = rest.into_iter().partition(|(run, _)| run.start < cut);
    let later = children.split_off(cut - first);
    let mut nodes = nest(children, first, before);
    nodes.extend(nest(later, cut, after));
    if crossing.is_empty() {
        return nodes;
    }
    let buffers = crossing.into_iter().map(|(_, buffer)| buffer).collect();
    vec![Node::Scope(buffers, Box::new(Node::sequence(nodes)))]
}
