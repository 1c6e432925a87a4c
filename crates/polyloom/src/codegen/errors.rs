//! Where the failures of math calls are noted, so that `errno` ends as the original order leaves it.
//!
//! Each thread has an `errno` of its own, and where calls can set two different codes, the last one
//! to fail decides. So failures are noted as they happen, and the latest is set after the loops.

use super::actions::{Action, Execution, Item};
use super::libm;
use super::statement::Site;
use crate::loops::{Index, Kind, Stmt};
use crate::model::scop::Scop;
use itertools::Itertools;
use polyloom_isl::Result;

#[derive(Clone, Copy)]
pub struct Errors<'a> {
    /// The region's own model, which has the original order.
    original: &'a Scop,
    /// Whether each failure needs its time. Otherwise it is enough to look once after a loop.
    pub is_timed: bool,
}

impl<'a> Errors<'a> {
    /// `None` if `errno` comes out right on its own.
    pub fn new(original: &'a Scop, has_threads: bool) -> Option<Errors<'a>> {
        let (region, is_timed) = (&original.region, libm::sets_two_codes(&original.region));
        (is_timed || (has_threads && libm::sets_errno(region, &region.body)))
            .then_some(Errors { original, is_timed })
    }

    pub fn may_fail(&self, item: &Item) -> bool {
        item.executions().any(|run| self.sets_errno(run))
    }

    fn sets_errno(&self, run: &Execution) -> bool {
        libm::sets_errno(&self.original.region, [&run.body.code])
    }

    /// What must follow the action, if it may fail.
    pub fn after(&self, site: Site, action: &Action) -> Result<Option<Stmt>> {
        let Some(run) = action.job.as_run().filter(|run| self.sets_errno(run)) else {
            return Ok(None);
        };
        if !self.is_timed {
            return Ok(Some(untimed()));
        }
        let origin = self.original.statement(run.statement.origin);
        let mut iterators = Vec::new();
        for (level, own) in origin.loops.iter().enumerate() {
            let sign = if own.counts_down { -1 } else { 1 };
            iterators.push(site.index(&run.instance.at(level))?.scaled(sign));
        }
        let positions = origin.position.iter().map(|&at| Index::number(at as i128));
        Ok(Some(Kind::NoteError(positions.interleave(iterators).collect()).alone(None)))
    }
}

/// Notes any failure since the last note, where all have one code.
pub fn untimed() -> Stmt {
    Kind::NoteError(vec![Index::default()]).alone(None)
}
