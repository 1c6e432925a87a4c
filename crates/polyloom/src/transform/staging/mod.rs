//! Staging: accesses to the user's arrays go to buffers in a scratchpad, which block copies fill and drain.
//!
//! ```c
//! for (y = 1; y < h - 1; y++) row(out[y], in[y - 1], in[y], in[y + 1]);      /* before */
//! for (y = -2; y <= h; y++) {                                                /* after */
//!   wait();
//!   start(ring[(y + 2) % 4], in[y + 2]);  start(out[y - 1], slots[(y - 1) % 2]);
//!   row(slots[y % 2], ring[(y - 1) % 4], ring[y % 4], ring[(y + 1) % 4]);    /* each where it applies */
//! }
//! ```
//!
//! The plan must have only sequential loops, and marks those along which to stream as
//! [`LoopKind::Steps`]. Each array is taken on its own, from the root down. It becomes resident at
//! the first node that touches no more of it than one step does, and otherwise streams along the steps.

mod blocks;
mod buffers;
mod windows;

use super::Fallible;
use crate::deps::{AccessId, is_copyable};
use crate::model::scop::Scop;
use crate::plan::staging::{Buffering, Direction, Scratchpad, Transfer};
use crate::plan::{Buffer, LoopKind, Node, Plan};
use crate::target::tuning::scratchpad::{HOPELESS_BYTES, SMALL_TABLE_BYTES};
use crate::timeline::{self, Use};
use buffers::{Demand, Served};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};
use std::collections::BTreeMap;
use windows::Window;

/// Why an access stays in its array's home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// The access, or another to an array that is written, cannot go to a copy.
    Access(AccessId),
    /// What a step touches has no small constant size.
    Size,
    /// The elements are not neighbours, or may not exist.
    Shape,
}

/// The plan in the scratchpad, whether it fits or not, and the accesses that stay outside.
/// `original` is the region's own model.
pub fn stage(
    original: &Scop,
    plan: &Plan,
    scratchpad: Scratchpad,
) -> Result<(Plan, Vec<(AccessId, Obstacle)>)> {
    let scop = &plan.scop;
    let sites = timeline::sites(scop, &plan.root);
    let (placed, left) = Default::default();
    let mut stager = Stager { original, scop, room: scratchpad.bytes, placed, count: 0, left };
    for (array, uses) in scop.arrays.iter().zip(timeline::uses_by_array(scop, &sites)) {
        let mut uses = uses.iter().try_filter(|it| Ok(!it.elements.is_empty()?))?;
        if array.home.is_none() || array.rank == 0 {
            continue;
        }
        if uses.iter().all(|it| !it.access.writes) {
            let fixed = uses.extract_if(.., |it| !is_copyable(scop, it.id));
            stager.left.extend(fixed.map(|it| (it.id, Obstacle::Access(it.id))));
        }
        stager.place(&uses, 0, Obstacle::Size)?;
    }
    let root = rebuild(scop, &plan.root, &mut 0, &mut stager.placed)?;
    let root = Node::Scratchpad(scratchpad, Box::new(root));
    Ok((Plan { scop: scop.clone(), root }, stager.left))
}

struct Stager<'a> {
    original: &'a Scop,
    scop: &'a Scop,
    /// The bytes of the scratchpad.
    room: i64,
    /// By the numbers of their nodes.
    placed: BTreeMap<usize, Vec<Served>>,
    count: usize,
    left: Vec<(AccessId, Obstacle)>,
}

impl Stager<'_> {
    /// Finds buffers for `uses`, at or below the node that has this `height` on all their paths.
    fn place(&mut self, uses: &[&Use], height: usize, mut obstacle: Obstacle) -> Result<()> {
        let Some(first) = uses.first() else { return Ok(()) };
        let here = first.site.path[height];
        let child = |it: &&Use| it.site.path[height].child;
        let is_shared = matches!(here.node, Node::Loop(..) | Node::Leaf(_))
            || !uses.iter().map(child).all_equal();
        let fixed = uses.iter().find(|it| !is_copyable(self.scop, it.id));
        if let Some(fixed) = fixed {
            obstacle = Obstacle::Access(fixed.id);
        } else if is_shared {
            let demand =
                Demand { original: self.original, uses, depth: here.depth, id: self.count };
            let mut served = None;
            if let Some((_, windows)) = self.windows(uses, here.depth)?
                && self.may_reside(uses, height, &windows)?
            {
                (served, obstacle) = (demand.resident(&windows)?, Obstacle::Shape);
            }
            if served.is_none() && is_steps(here.node) {
                let Some((footprint, windows)) = self.windows(uses, here.depth + 1)? else {
                    return self.place_apart(uses, height);
                };
                (served, obstacle) = (demand.streamed(&footprint, &windows)?, Obstacle::Shape);
                // Where steps pass values to each other, each waits for its own copies.
                if served.is_none()
                    && let Some(own) =
                        (Demand { depth: here.depth + 1, ..demand }).resident(&windows)?
                {
                    self.add(first.site.path[height + 1].id, own);
                    return Ok(());
                }
            }
            if let Some(served) = served {
                self.add(here.id, served);
                return Ok(());
            }
        }
        if is_steps(here.node) || matches!(here.node, Node::Leaf(_)) {
            self.left.extend(uses.iter().map(|it| (it.id, obstacle)));
            return Ok(());
        }
        let mut parts = uses.chunk_by(|a, b| child(a) == child(b));
        parts.try_for_each(|part| self.place(part, height + 1, obstacle))
    }

    /// Reads that lie far apart, as the operands of `A[i][k] * A[j][k]` do, get a buffer each.
    fn place_apart(&mut self, uses: &[&Use], height: usize) -> Result<()> {
        let depth = uses[0].site.path[height].depth + 1;
        let mut groups: Vec<Vec<&Use>> = Vec::new();
        let accesses = uses.iter().map(|it| it.id).unique();
        for id in accesses.filter(|_| uses.iter().all(|it| !it.access.writes)) {
            let own = uses.iter().copied().filter(|it| it.id == id).collect_vec();
            let near = (0..groups.len()).try_find_map(|at| {
                Ok(self.windows(&[&groups[at][..], &own].concat(), depth)?.map(|_| at))
            })?;
            match near {
                Some(at) => groups[at].extend(own),
                None => groups.push(own),
            }
        }
        if groups.len() < 2 {
            self.left.extend(uses.iter().map(|it| (it.id, Obstacle::Size)));
            return Ok(());
        }
        groups.iter().try_for_each(|group| self.place(group, height, Obstacle::Size))
    }

    fn add(&mut self, node: usize, served: Served) {
        self.placed.entry(node).or_default().push(served);
        self.count += 1;
    }

    fn windows(&self, uses: &[&Use], depth: usize) -> Result<Option<(Map, Vec<Window>)>> {
        let footprint = windows::footprint(uses, depth)?;
        let windows = windows::around(&footprint)?;
        Ok(windows
            .filter(|it| self.bytes(uses, it) <= self.room + HOPELESS_BYTES)
            .map(|it| (footprint, it)))
    }

    fn bytes(&self, uses: &[&Use], windows: &[Window]) -> i64 {
        let each = self.scop.array(uses[0].access.array).element.bytes().unwrap_or(1);
        windows::cells(windows).saturating_mul(each as i64)
    }

    /// Whether the windows are small, or no larger than those of some step below the node at `height`.
    fn may_reside(&self, uses: &[&Use], height: usize, windows: &[Window]) -> Result<bool> {
        let bytes = self.bytes(uses, windows);
        if bytes <= SMALL_TABLE_BYTES.min(self.room / 16) {
            return Ok(true);
        }
        let steps = |it: &Use| {
            it.site.path[height..].iter().find(|it| is_steps(it.node)).map(|it| (it.id, it.depth))
        };
        uses.chunk_by(|a, b| steps(a) == steps(b)).try_any(|part| {
            let Some((_, depth)) = steps(part[0]) else { return Ok(false) };
            Ok(self
                .windows(part, depth + 1)?
                .is_some_and(|(_, own)| bytes <= self.bytes(part, &own)))
        })
    }
}

fn is_steps(node: &Node) -> bool {
    matches!(node, Node::Loop(LoopKind::Steps, _))
}

/// The node with its buffers and copies. `next` is its number.
fn rebuild(
    scop: &Scop,
    node: &Node,
    next: &mut usize,
    placed: &mut BTreeMap<usize, Vec<Served>>,
) -> Result<Node> {
    let here = placed.remove(next).unwrap_or_default();
    *next += 1;
    let (resident, streamed): (Vec<_>, Vec<_>) =
        here.into_iter().partition(|it| it.staged.buffering == Buffering::Resident);
    let children = node.children().iter().map(|child| rebuild(scop, child, next, placed));
    let mut node = match node.with_children(children.try_collect()?) {
        Node::Loop(_, step) if !streamed.is_empty() => {
            let [fetches, drains] = starts(&streamed);
            let depth = streamed[0].staged.tenancy.dim(Dim::In)? + 1
                - scop.array(streamed[0].staged.buffer.array).rank
                - usize::from(streamed[0].staged.buffering == Buffering::Slots);
            let waits = [wait(&fetches, depth, 1)?, wait(&drains, depth, 1)?].concat();
            let step = Node::Sequence([waits, fetches, drains, vec![*step]].concat());
            staging(streamed, step.in_loop(LoopKind::Sequential))
        }
        Node::Loop(_, body) => body.in_loop(LoopKind::Sequential),
        Node::Scope(buffers, body) => {
            Node::Scope(buffers.into_iter().map(|it| widest(scop, it)).collect(), body)
        }
        other => other,
    };
    if let Some(first) = resident.first() {
        let [fetches, drains] = starts(&resident);
        let depth = first.staged.tenancy.dim(Dim::In)? - scop.array(first.staged.buffer.array).rank;
        let (fetched, drained) = (wait(&fetches, depth, 0)?, wait(&drains, depth, 0)?);
        node = staging(
            resident,
            Node::Sequence([fetches, fetched, vec![node], drains, drained].concat()),
        );
    }
    Ok(node)
}

fn staging(buffers: Vec<Served>, body: Node) -> Node {
    Node::Staging(buffers.into_iter().map(|it| it.staged).collect(), Box::new(body))
}

fn starts(buffers: &[Served]) -> [Vec<Node>; 2] {
    let fetches = buffers.iter().flat_map(|it| it.fetches.clone()).collect();
    [fetches, buffers.iter().flat_map(|it| it.drains.clone()).collect()]
}

/// The wait at `depth` for `starts` in one direction, so many steps later. It may also run when
/// nothing is in flight, which keeps its test simple.
fn wait(starts: &[Node], depth: usize, delay: i64) -> Result<Vec<Node>> {
    let transfers = starts.iter().flat_map(Node::transfers).collect_vec();
    let Some(first) = transfers.first() else { return Ok(Vec::new()) };
    let (direction, time): (Direction, _) = (first.direction, first.times.space().tuple(depth));
    let mut times = time.empty();
    for Transfer { times: own, .. } in transfers {
        times = times
            .union(&own.remove_dims(Dim::Set, depth, own.dim(Dim::Set)? - depth).remove_divs());
    }
    let hull = times.simple_hull().to_set();
    times = if hull.is_bounded()? { hull } else { times.coalesce() };
    if delay != 0 {
        let before = time.coordinate(depth - 1).add_constant(-delay);
        times = times.preimage(&time.identity().set_at(depth - 1, &before));
    }
    Ok(vec![Node::Transfer(Transfer { direction, times, block: None })])
}

/// The buffer of a temporary at its greatest extents, since the scratchpad holds only constant sizes.
fn widest(scop: &Scop, buffer: Buffer) -> Buffer {
    let extents = buffer.extents.iter().map(|extent| {
        let most = extent.intersect_params(&scop.context).max_value().integer().ok()??;
        Some(scop.space.params().constant(most.max(1)).to_piecewise())
    });
    match extents.collect() {
        Some(extents) => Buffer { extents, ..buffer },
        None => buffer,
    }
}
