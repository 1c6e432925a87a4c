//! What a plan keeps in a scratchpad, and the block copies that fill and drain it.

use super::{Buffer, Node, Plan};
use crate::model::scop::{Access, Scop, StatementId};
use polyloom_isl::{Dim, Map, PwAff, Result, Set};

/// Each buffer in the scratchpad starts at a multiple of this, which suits any arithmetic type.
pub const ALIGNMENT: i64 = 16;
/// A temporary that is no larger stays on the stack, where the compiler may turn it into variables.
const FEW_BYTES: i64 = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scratchpad {
    pub section: String,
    /// What the plan may take of it.
    pub bytes: i64,
}

/// A buffer in the scratchpad that stands in for part of an array's home.
///
/// It holds *items*. An item is the time of the buffer's node followed by an element, with the
/// number of a step between them under [`Buffering::Slots`]. The layout takes an item to its cell.
#[derive(Clone, Debug)]
pub struct Staged {
    /// Unique in the plan.
    pub id: usize,
    pub buffer: Buffer,
    /// The accesses that go to it, by statement and index.
    pub serves: Vec<(StatementId, usize)>,
    pub buffering: Buffering,
    /// Each item to the steps in which it has its cell to itself.
    pub tenancy: Map,
}

/// When copies run. Unless a buffer is resident, the body of its node is a loop whose iterations are
/// its *steps*. A step waits for the copies of the step before, starts its own, and then computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    /// Fetched in step -1, used by the whole body as step 0, and drained in step 1.
    Resident,
    /// An element is fetched before the first step that uses it, and drained after the last.
    Ring,
    /// Each step has its own copy of its elements, fetched in the step before and drained in the next.
    Slots,
}

/// The number of each is the tag that the hooks get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Fetch,
    Drain,
}

/// The start of a copy, or a wait for all copies in a direction.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub direction: Direction,
    pub times: Set,
    /// Absent for a wait.
    pub block: Option<Block>,
}

/// A rectangle in the last two coordinates of an array, as functions of time.
#[derive(Clone, Debug)]
pub struct Block {
    pub staged: usize,
    /// Its first element, and the cell that holds that.
    pub first: Vec<PwAff>,
    pub cell: Vec<PwAff>,
    /// Its last element, which differs from the first in the last two coordinates at most.
    pub last: Vec<PwAff>,
}

impl Staged {
    pub fn serves(&self, statement: StatementId, index: usize, access: &Access) -> bool {
        access.array == self.buffer.array && self.serves.contains(&(statement, index))
    }

    /// How many counters an item has, where the buffer's node is at `depth`.
    pub fn counters(&self, depth: usize) -> usize {
        depth + usize::from(self.buffering == Buffering::Slots)
    }
}

impl Block {
    /// Each of the `times` to the elements that are copied then.
    pub fn elements(&self, times: &Set) -> Result<Map> {
        let (depth, rank) = (times.dim(Dim::Set)?, self.first.len());
        let mut points = times.add_dims(Dim::Set, rank);
        for (at, (first, last)) in self.first.iter().zip(&self.last).enumerate() {
            let own = points.space().coordinate(depth + at).to_piecewise();
            let [first, last] = [first, last].map(|it| it.add_dims(Dim::In, rank));
            points = points.intersect(&first.le_set(&own)).intersect(&own.le_set(&last)).coalesce();
        }
        Ok(points.split_at(depth))
    }
}

impl Buffer {
    /// Its size, if that is a constant.
    pub fn bytes(&self, scop: &Scop) -> Option<i64> {
        let each = i64::try_from(scop.array(self.array).element.bytes()?).ok()?;
        self.extents.iter().try_fold(each, |all, extent| {
            let [(_, only)] = &extent.pieces().ok()?[..] else { return None };
            only.is_constant().ok()?.then_some(())?;
            all.checked_mul(only.constant().to_i64().ok()?)
        })
    }
}

/// Whether a temporary of this size lies in the scratchpad, in a plan that has one.
pub fn is_on_chip(bytes: i64) -> bool {
    bytes > FEW_BYTES
}

/// What a buffer of this size takes of the scratchpad.
pub fn padded(bytes: i64) -> i64 {
    bytes.saturating_add(ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT
}

impl Plan {
    pub fn scratchpad(&self) -> Option<&Scratchpad> {
        if let Node::Scratchpad(own, _) = &self.root { Some(own) } else { None }
    }

    /// The most that its buffers take of the scratchpad at once.
    pub fn scratchpad_bytes(&self) -> i64 {
        fn taken(scop: &Scop, node: &Node) -> i64 {
            let own: Vec<i64> = match node {
                Node::Scope(all, _) => all
                    .iter()
                    .filter_map(|it| it.bytes(scop))
                    .filter(|&it| is_on_chip(it))
                    .collect(),
                Node::Staging(all, _) => {
                    all.iter().filter_map(|it| it.buffer.bytes(scop)).collect()
                }
                _ => Vec::new(),
            };
            let inner = node.children().iter().map(|child| taken(scop, child)).max();
            own.into_iter().map(padded).fold(inner.unwrap_or(0), i64::saturating_add)
        }
        self.scratchpad().map_or(0, |_| taken(&self.scop, &self.root))
    }
}

impl Node {
    /// The staged buffers at or below it.
    pub fn staged(&self) -> Vec<&Staged> {
        let own = if let Node::Staging(all, _) = self { &all[..] } else { &[] };
        own.iter().chain(self.children().iter().flat_map(Node::staged)).collect()
    }

    /// The transfers at or below it, in order.
    pub fn transfers(&self) -> Vec<&Transfer> {
        match self {
            Node::Transfer(transfer) => vec![transfer],
            _ => self.children().iter().flat_map(Node::transfers).collect(),
        }
    }
}
