//! How much data is live as a region runs: the values that it has computed and will still read.

use super::instances::{self, Instance, Link, Selection, Visit};
use super::sizes::{self, Sizes};
use super::{Both, Region};
use crate::cost::storage::element_bytes;
use crate::deps::Kind;
use itertools::Itertools;
use polyloom_isl::Result;
use std::collections::HashMap;

/// The lengths of loops to try, until the region is small enough to run.
const WIDTHS: [i64; 6] = [32, 24, 16, 10, 6, 3];
const MOST_RUNS: usize = 60_000;
const MOST_LINKS: usize = 4 * MOST_RUNS;
/// The points on a curve.
const STEPS: usize = 240;

#[derive(Clone, Debug)]
pub struct LiveData {
    pub sizes: Sizes,
    /// The most bytes that are live in each of some equal parts of the run.
    pub curves: Both<Vec<u64>>,
}

pub fn measure(region: &Region) -> Result<Option<LiveData>> {
    let statements = region.scop.statement_ids().collect_vec();
    for width in WIDTHS {
        let setting = sizes::small(region, &statements, width)?;
        let whole = |&id| (id, region.domain(id).intersect_params(&setting.parameters));
        if let Some(curves) = curves(region, &statements.iter().map(whole).collect())? {
            return Ok(Some(LiveData { sizes: setting.sizes, curves }));
        }
    }
    Ok(None)
}

fn curves(region: &Region, selection: &Selection) -> Result<Option<Both<Vec<u64>>>> {
    let Both { before, after } = &region.versions;
    let Some(before) = instances::in_order(before.plan, selection, MOST_RUNS)? else {
        return Ok(None);
    };
    let Some(after) = instances::in_order(after.plan, selection, 2 * MOST_RUNS)? else {
        return Ok(None);
    };
    let Some(flows) = instances::links(region, selection, &[Kind::Flow], MOST_LINKS)? else {
        return Ok(None);
    };
    let needs = flows.iter().into_group_map_by(|flow| &flow.to);
    Both { before, after }.try_map(|runs| Ok(curve(region, runs, &needs))).map(Some)
}

fn curve(region: &Region, runs: &[Visit], needs: &HashMap<&Instance, Vec<&Link>>) -> Vec<u64> {
    // An instance that is computed again starts a new value.
    let mut latest_runs = HashMap::new();
    let mut last_reads = HashMap::new();
    for (now, Visit { instance, .. }) in runs.iter().enumerate() {
        for flow in needs.get(instance).into_iter().flatten() {
            if let Some(&written) = latest_runs.get(&flow.from) {
                last_reads.insert((written, flow.access), now);
            }
        }
        latest_runs.insert(instance, now);
    }
    let (mut born, mut dead) = (vec![0; runs.len()], vec![0; runs.len()]);
    for ((written, access), last_read) in last_reads {
        let bytes = element_bytes(region.scop.array(access.of(region.scop).array)) as u64;
        born[written] += bytes;
        dead[last_read] += bytes;
    }
    let live = born.iter().zip(&dead).scan(0, |live, (born, dead)| {
        *live = *live + born - dead;
        Some(*live)
    });
    let live = live.collect_vec();
    let parts = live.chunks(runs.len().div_ceil(STEPS).max(1));
    parts.filter_map(|part| part.iter().copied().max()).collect()
}
