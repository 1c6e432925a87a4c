//! Pipelines of one dimension, which have no rows: blocks of samples take their place. Each block
//! runs every stage in a loop of its own, and first computes again the samples that it needs from
//! the block before, so its buffers are short and need no modulo.

use super::nest::{Nest, part_numbers, parts};
use super::threads::{self, Threading};
use super::{Around, Height, Region, Shaper, Strips};
use crate::deps::Dependences;
use crate::model::scop::Scop;
use crate::options::{Goal, Options};
use crate::plan::{LoopKind, Node, Plan};
use crate::schedule::tree::Schedule;
use crate::schedule::two_phase;
use polyloom_isl::Result;
use std::collections::BTreeMap;

/// Enough to make the overlap cheap, and few enough for the buffers to stay in the nearest cache.
const BLOCK_SAMPLES: i64 = 256;

/// `None` unless some stage filters a temporary, and every loop can run in blocks.
pub fn shape(scop: &Scop, deps: &Dependences, options: &Options) -> Result<Option<Plan>> {
    // Only the placement for memory shifts stages against each other in the innermost loop.
    let placement = two_phase::schedule(scop, deps, Goal::Memory)?;
    let mut shaper = Shaper { region: Region::new(scop, deps, &placement, options), heights: 0 };
    let (mut nodes, mut overlaps) = (Vec::new(), false);
    for part in parts(&placement.schedule) {
        let Schedule::Band { body, .. } = part else {
            nodes.push(Node::from_schedule(scop, part));
            continue;
        };
        let nest = Nest::new(&shaper.region, body, 0);
        let halos: BTreeMap<_, _> = match threads::choose(&nest)? {
            Some(Threading::Strips(halos)) => halos,
            Some(Threading::Parallel(_)) => {
                nest.times.keys().map(|&statement| (statement, 0)).collect()
            }
            None => return Ok(None),
        };
        let part_of = part_numbers(body);
        if nest
            .dependences()
            .any(|it| part_of[&it.target.statement] < part_of[&it.source.statement])
        {
            return Ok(None);
        }
        overlaps |= halos.values().any(|&halo| halo > 0);
        let threads = threads::worthwhile(&nest)?.filter(|_| !options.serial);
        let blocks = Strips { depth: 0, level: 0, height: Height::Fixed(BLOCK_SAMPLES), halos };
        let around = Around { strips: Some(&blocks), ..Around::default() };
        let stages =
            parts(body).iter().map(|stage| shaper.rows(stage, 0, &around, LoopKind::Sequential));
        let stages = Node::Sequence(stages.collect::<Result<_>>()?);
        nodes.push(stages.in_loop(threads.map_or(LoopKind::Sequential, LoopKind::Parallel)));
    }
    Ok(overlaps.then(|| Plan { scop: scop.clone(), root: Node::Sequence(nodes) }))
}
