//! Fusion of consecutive nests in one outer loop that carries nothing.
//!
//! ```c
//! for (i) for (j) t[i][j] = f(i, j);  for (j) for (i) s[i] += t[i][j];  /* before */
//! for (i) { for (j) t[i][j] = f(i, j);  for (j) s[i] += t[i][j]; }      /* after */
//! ```

use super::{Group, Row};
use crate::model::scop::StatementId;
use itertools::Itertools;
use polyloom_isl::Result;

/// The search tries every outer loop of every nest.
const MOST_NESTS: usize = 16;

/// How many of the first `nests` of the group can share a loop, and that loop. `None` unless two can.
pub fn longest_run(group: &Group, nests: &[Vec<StatementId>]) -> Result<Option<(usize, Row)>> {
    let mut longest = None;
    for length in 2..=nests.len().min(MOST_NESTS) {
        let run = &nests[..length];
        match common_row(&group.only(&run.concat()), run, Row(Default::default()))? {
            Some(row) => longest = Some((length, row)),
            None => break,
        }
    }
    Ok(longest)
}

/// Extends `row` by one outer loop of each nest, such that no dependence crosses its iterations.
fn common_row(run: &Group, nests: &[Vec<StatementId>], row: Row) -> Result<Option<Row>> {
    let Some((nest, later)) = nests.split_first() else { return Ok(Some(row)) };
    for own in run.only(nest).band()?.rows {
        let joined = Row(row.0.clone().into_iter().chain(own.0).collect());
        let so_far = run.only(&joined.0.keys().copied().collect_vec());
        if so_far.allows(&joined)?
            && !so_far.carries(&joined)?
            && let Some(whole) = common_row(run, later, joined)?
        {
            return Ok(Some(whole));
        }
    }
    Ok(None)
}
