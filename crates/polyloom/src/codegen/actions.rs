//! A plan with its copies as loops, and every subscript as a function of time. Nothing in it has
//! bounds or names yet.

use crate::ir::tree::ExprId;
use crate::loops::Store;
use crate::model::scop::{ArrayId, Body, Fields, Statement, StatementId};
use crate::plan::staging::{Staged, Transfer};
use crate::plan::{Buffer, LoopKind, Promotion};
use polyloom_isl::{Dim, PwAff, PwMultiAff, Result, Set};

pub struct Item<'p> {
    pub kind: ItemKind<'p>,
    /// The node of the plan that it comes from, by its number in preorder.
    pub node: Option<usize>,
    /// Only a sequence has several.
    pub children: Vec<Item<'p>>,
}

pub enum ItemKind<'p> {
    Loop(LoopKind),
    Sequence,
    Scope(&'p [Buffer]),
    Staging(&'p [Staged]),
    /// The body includes the copies. The number is the length of the vectors that hold the slots.
    Promotion(&'p Promotion, Option<usize>),
    Copy {
        load: bool,
        slots: Set,
    },
    /// The body runs only at these times of the loops around it.
    When(Set),
    Action(Action<'p>),
}

pub struct Action<'p> {
    /// At index d, the values of the outer d counters at which it may run. The last is exact,
    /// given the `When` items around the action.
    pub times: Vec<Set>,
    pub job: Job<'p>,
}

pub enum Job<'p> {
    Run(Execution<'p>),
    Copy {
        from: Location,
        to: Location,
    },
    /// Sets `to` to the value of `node`, a part of the run's statement.
    Fill {
        run: Execution<'p>,
        node: ExprId,
        to: Location,
    },
    /// With the array that it copies, unless it is a wait.
    Transfer(&'p Transfer, Option<ArrayId>),
}

/// A statement at one leaf.
pub struct Execution<'p> {
    pub id: StatementId,
    pub statement: &'p Statement,
    pub body: &'p Body,
    pub instance: PwMultiAff,
    pub locations: Vec<(ExprId, Location)>,
    pub values: Vec<(ExprId, PwAff)>,
    /// Whether its stores, and all that differs between the iterations of its innermost loop, lie
    /// in padded promotions.
    pub is_padded: bool,
}

#[derive(Clone)]
pub struct Location {
    pub array: ArrayId,
    pub store: Store,
    pub coordinates: Vec<Coordinate>,
    pub suffix: Fields,
}

#[derive(Clone)]
pub enum Coordinate {
    Affine(PwAff),
    Dynamic(ExprId),
}

impl<'p> Job<'p> {
    pub fn as_run(&self) -> Option<&Execution<'p>> {
        if let Job::Run(run) = self { Some(run) } else { None }
    }
}

impl Execution<'_> {
    pub fn value(&self, node: ExprId) -> Option<&PwAff> {
        self.values.iter().find(|(id, _)| *id == node).map(|(_, value)| value)
    }

    pub fn location(&self, node: ExprId) -> Option<&Location> {
        self.locations.iter().find(|(id, _)| *id == node).map(|(_, location)| location)
    }
}

impl Location {
    /// Whether the two plainly have the same coordinates.
    pub fn has_coordinates_of(&self, other: &Location) -> bool {
        self.coordinates.iter().zip(&other.coordinates).all(|pair| match pair {
            (Coordinate::Affine(a), Coordinate::Affine(b)) => a.is_equal(b) == Ok(true),
            _ => false,
        })
    }
}

impl<'p> ItemKind<'p> {
    pub fn around(self, node: Option<usize>, children: impl Into<Vec<Item<'p>>>) -> Item<'p> {
        Item { kind: self, node, children: children.into() }
    }
}

impl<'p> Item<'p> {
    pub fn sequence(children: impl Into<Vec<Item<'p>>>) -> Item<'p> {
        ItemKind::Sequence.around(None, children)
    }

    /// The item in a loop at `depth`, but for a test that does not depend on that loop.
    pub fn in_loop(self, kind: LoopKind, node: Option<usize>, depth: usize) -> Item<'p> {
        match &self.kind {
            ItemKind::When(times) if times.dim(Dim::Set).is_ok_and(|count| count <= depth) => {
                self.kind.around(None, [ItemKind::Loop(kind).around(node, self.children)])
            }
            _ => ItemKind::Loop(kind).around(node, [self]),
        }
    }

    /// Whether it is, or holds, a loop that is not written out.
    pub fn has_loop(&self) -> bool {
        matches!(&self.kind, ItemKind::Loop(kind) if !matches!(kind, LoopKind::Unrolled))
            || self.children.iter().any(Item::has_loop)
    }

    pub fn actions(&self) -> Vec<&Action<'p>> {
        match &self.kind {
            ItemKind::Action(action) => vec![action],
            _ => self.children.iter().flat_map(Item::actions).collect(),
        }
    }

    /// The statements in it.
    pub fn executions(&self) -> impl Iterator<Item = &Execution<'p>> {
        self.actions().into_iter().filter_map(|action| action.job.as_run())
    }
}

/// The job at these times.
pub fn action(node: Option<usize>, time: Set, job: Job<'_>) -> Result<Item<'_>> {
    let mut times = vec![time.detect_equalities()];
    for depth in (0..time.dim(Dim::Set)?).rev() {
        let inner = &times[times.len() - 1];
        times.push(
            inner.remove_dims(Dim::Set, depth, 1).remove_unknown_divs().coalesce().checked()?,
        );
    }
    times.reverse();
    // Where only the outer counters make the times a union, that is tested outside the inner loops.
    let depth = times.len() - 1;
    if time.basic_set_count()? > 1 {
        let hull = time.remove_unknown_divs().simple_hull().to_set();
        for outer in 0..depth {
            let tested = times[outer].clone();
            if hull.intersect(&tested.add_dims(Dim::Set, depth - outer)).is_subset(&time)? {
                for (inner, shadow) in times.iter_mut().enumerate().skip(outer + 1) {
                    *shadow =
                        hull.remove_dims(Dim::Set, inner, depth - inner).remove_unknown_divs();
                }
                let action = ItemKind::Action(Action { times, job }).around(node, []);
                return Ok(ItemKind::When(tested).around(None, [action]));
            }
        }
    }
    Ok(ItemKind::Action(Action { times, job }).around(node, []))
}
