//! What every scheduler returns: a tree of bands and sequences with statements at its leaves.

use crate::model::scop::StatementId;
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

impl Schedule {
    /// The leaves, in order.
    pub fn leaves(&self) -> Vec<(StatementId, &MultiAff)> {
        match self {
            Schedule::Band { body, .. } => body.leaves(),
            Schedule::Sequence(children) => children.iter().flat_map(Schedule::leaves).collect(),
            Schedule::Leaf { statement, time } => vec![(*statement, time)],
        }
    }
}
