//! A plan made ready to print: its copies as loops, and every subscript a function of time.

use crate::ir::tree::ExprId;
use crate::model::scop::{ArrayId, Body, Scop, Statement};
use crate::plan::{Buffer, LoopKind, Promotion};
use polyloom_isl::{Dim, PwAff, PwMultiAff, Result, Set};

pub enum Item<'p> {
    Loop(LoopKind, Box<Item<'p>>),
    Sequence(Vec<Item<'p>>),
    Scope(&'p [Buffer], Box<Item<'p>>),
    /// The body includes the copies. `lanes` is the length of the vectors that hold the slots.
    Promotion {
        promotion: &'p Promotion,
        lanes: Option<usize>,
        body: Box<Item<'p>>,
    },
    /// The body runs only at these times of the loops around it.
    When(Set, Box<Item<'p>>),
    Action(Action<'p>),
}

pub struct Action<'p> {
    /// At index d, the values of the outer d counters at which it may run. The last is exact,
    /// given the `When` items around the action.
    pub times: Vec<Set>,
    pub job: Job<'p>,
}

pub enum Job<'p> {
    Run(Run<'p>),
    Copy {
        from: Place,
        to: Place,
    },
    /// Sets `to` to the value of `node`, a part of the run's statement.
    Fill {
        run: Run<'p>,
        node: ExprId,
        to: Place,
    },
}

pub struct Run<'p> {
    pub statement: &'p Statement,
    pub body: &'p Body,
    pub instance: PwMultiAff,
    pub places: Vec<(ExprId, Place)>,
    pub values: Vec<(ExprId, PwAff)>,
    /// Whether its stores, and all that differs between the iterations of its innermost loop, lie
    /// in padded promotions.
    pub is_padded: bool,
}

#[derive(Clone)]
pub struct Place {
    pub array: ArrayId,
    pub store: Store,
    pub coordinates: Vec<Coordinate>,
    pub suffix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Home,
    Buffer(ArrayId),
    Promotion(usize),
    /// The value that this promotion was loaded with, where it is stored only if that changed.
    Loaded(usize),
}

#[derive(Clone)]
pub enum Coordinate {
    Affine(PwAff),
    Dynamic(ExprId),
}

impl<'p> Job<'p> {
    pub fn as_run(&self) -> Option<&Run<'p>> {
        if let Job::Run(run) = self { Some(run) } else { None }
    }
}

impl Run<'_> {
    /// Whether the node is printed from the model.
    pub fn replaces(&self, node: ExprId) -> bool {
        self.place(node).is_some() || self.values.iter().any(|(id, _)| *id == node)
    }

    /// Whether `target` may get its own value again where the original skips the store.
    pub fn may_store_anyway(&self, scop: &Scop, target: ExprId) -> bool {
        let mut writes = self.statement.accesses.iter().filter(|it| it.node == Some(target));
        self.place(target).is_some_and(|place| place.store != Store::Home)
            || writes.all(|write| scop.may_store_anyway(self.statement, write))
    }

    pub fn place(&self, node: ExprId) -> Option<&Place> {
        self.places.iter().find(|(id, _)| *id == node).map(|(_, place)| place)
    }
}

impl<'p> Item<'p> {
    /// The item in a loop at `depth`, but for a test that does not depend on that loop.
    pub fn in_loop(self, kind: LoopKind, depth: usize) -> Item<'p> {
        match self {
            Item::When(times, body) if times.dim(Dim::Set).is_ok_and(|count| count <= depth) => {
                Item::When(times, Box::new(Item::Loop(kind, body)))
            }
            body => Item::Loop(kind, Box::new(body)),
        }
    }

    pub fn children(&self) -> &[Item<'p>] {
        match self {
            Item::Loop(_, body)
            | Item::Scope(_, body)
            | Item::When(_, body)
            | Item::Promotion { body, .. } => std::slice::from_ref(body),
            Item::Sequence(children) => children,
            Item::Action(_) => &[],
        }
    }

    /// Whether it is, or holds, a loop that is not written out.
    pub fn has_loop(&self) -> bool {
        matches!(self, Item::Loop(kind, _) if !matches!(kind, LoopKind::Unrolled))
            || self.children().iter().any(Item::has_loop)
    }

    pub fn actions(&self) -> Vec<&Action<'p>> {
        match self {
            Item::Action(action) => vec![action],
            _ => self.children().iter().flat_map(Item::actions).collect(),
        }
    }
}

/// The job at these times.
pub fn action(time: Set, job: Job<'_>) -> Result<Item<'_>> {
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
                return Ok(Item::When(tested, Box::new(Item::Action(Action { times, job }))));
            }
        }
    }
    Ok(Item::Action(Action { times, job }))
}
