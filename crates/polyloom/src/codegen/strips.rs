//! The rows that each loop over strips shares out among threads.

use super::actions::{Item, ItemKind};
use crate::loops::{Index, Indexer};
use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// Each height parameter, with the distance from its loop's first row to the last.
pub fn rows(indexer: &Indexer, item: &Item, depth: usize) -> Result<Vec<(usize, Index)>> {
    let ItemKind::Loop(LoopKind::Strips { height, .. }) = item.kind else {
        let depth = depth + usize::from(matches!(item.kind, ItemKind::Loop(_)));
        return item
            .children
            .iter()
            .map(|child| rows(indexer, child, depth))
            .flatten_ok()
            .collect();
    };
    let starts = item.actions().into_iter().map(|action| {
        let single_rows = action.times[depth + 1].fix(Dim::Param, height, 1);
        single_rows.remove_dims(Dim::Set, 0, depth).remove_divs().eliminate(Dim::Param, height, 1)
    });
    let Some(starts) = starts.tree_reduce(|a, b| a.union(&b)) else { return Ok(Vec::new()) };
    let hull = starts.simple_hull().to_set();
    let starts = if hull.is_bounded()? { hull } else { starts.coalesce() };
    Ok(vec![(height, indexer.value(&starts.dim_max(0).sub(&starts.dim_min(0)).coalesce())?)])
}
