//! Exact dependences between the instances of a model's statements.

use crate::model::scop::{ArrayId, Scop, StatementId};
use polyloom_isl::{Map, Result, Set};

/// One access of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AccessId {
    pub statement: StatementId,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// From a write to the reads that see its value.
    Flow,
    /// From a read to the next write of its element.
    Anti,
    /// From a write to the next write of its element.
    Output,
    /// From a read to the next read of its element. It guides locality, and constrains nothing.
    Input,
}

/// The pairs of distinct instances that one pair of accesses orders. Never empty.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    pub array: ArrayId,
    pub source: AccessId,
    pub target: AccessId,
    /// Source instances to target instances, within the model's context.
    pub relation: Map,
}

#[derive(Clone, Debug, Default)]
pub struct Dependences {
    /// Flow, anti and output: an order that keeps all of them keeps the results.
    pub ordering: Vec<Dependence>,
    /// The instances of each read that see a value from before the region.
    pub live_in: Vec<(AccessId, Set)>,
    /// The instances of each write whose value may be read after the region.
    pub live_out: Vec<(AccessId, Set)>,
}

pub fn analyse(_scop: &Scop) -> Result<Dependences> {
    Ok(Dependences::default())
}

/// The input dependences, which cost as much again and which few callers need.
pub fn input(_scop: &Scop) -> Result<Vec<Dependence>> {
    Ok(Vec::new())
}
