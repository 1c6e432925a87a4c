//! What every scheduler returns: a tree of bands and sequences with statements at its leaves.

use crate::model::scop::StatementId;
use itertools::Itertools;
use polyloom_isl::MultiAff;

#[derive(Clone, Debug)]
pub enum Schedule {
    /// `width` nested loops. Where there are several they are permutable: every dependence that
    /// nothing above has satisfied has a distance of at least 0 in each.
    Band {
        width: usize,
        body: Box<Schedule>,
    },
    Sequence(Vec<Schedule>),
    /// Every statement has one leaf. `time` gives an instance's counter in each enclosing loop,
    /// outermost first, and is one-to-one on the statement's domain.
    Leaf {
        statement: StatementId,
        time: MultiAff,
    },
}

/// Leads into a loop, or to the part of a sequence that has this place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Loop,
    Child(usize),
}

impl Schedule {
    /// `body` inside `width` permutable loops, which may be none.
    pub fn band(width: usize, body: Schedule) -> Schedule {
        if width == 0 { body } else { Schedule::Band { width, body: Box::new(body) } }
    }

    /// The parts one after another, with no sequence of one and none directly inside another.
    pub fn sequence(parts: Vec<Schedule>) -> Schedule {
        let flat = parts.into_iter().flat_map(|part| match part {
            Schedule::Sequence(children) => children,
            other => vec![other],
        });
        flat.exactly_one().unwrap_or_else(|all| Schedule::Sequence(all.collect()))
    }

    /// The part that runs the statements which are `kept`, if there are any.
    pub fn only(&self, kept: &dyn Fn(StatementId) -> bool) -> Option<Schedule> {
        match self {
            Schedule::Band { width, body } => Some(Schedule::band(*width, body.only(kept)?)),
            Schedule::Sequence(children) => {
                let children = children.iter().filter_map(|child| child.only(kept)).collect_vec();
                (!children.is_empty()).then(|| Schedule::sequence(children))
            }
            Schedule::Leaf { statement, .. } => kept(*statement).then(|| self.clone()),
        }
    }

    /// The leaves, in order.
    pub fn leaves(&self) -> Vec<(StatementId, &MultiAff)> {
        match self {
            Schedule::Band { body, .. } => body.leaves(),
            Schedule::Sequence(children) => children.iter().flat_map(Schedule::leaves).collect(),
            Schedule::Leaf { statement, time } => vec![(*statement, time)],
        }
    }

    /// The way from the root to each of the [leaves](Schedule::leaves).
    pub fn paths(&self) -> Vec<Vec<Step>> {
        let after = |steps: Vec<Step>, inner: &Schedule| {
            inner.paths().into_iter().map(move |path| [&steps[..], &path].concat())
        };
        match self {
            Schedule::Band { width, body } => after(vec![Step::Loop; *width], body).collect(),
            Schedule::Sequence(children) if children.len() == 1 => children[0].paths(),
            Schedule::Sequence(children) => {
                let places = children.iter().enumerate();
                places.flat_map(|(place, child)| after(vec![Step::Child(place)], child)).collect()
            }
            Schedule::Leaf { .. } => vec![Vec::new()],
        }
    }
}
