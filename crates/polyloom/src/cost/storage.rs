//! The bytes of temporaries and buffers that a plan needs.

use super::values::Values;
use crate::deps::{Dependences, accesses_by_array};
use crate::model::scop::{Array, ArrayId, Scop};
use crate::plan::{Buffer, Node, Plan, staging};
use crate::timeline::{self, Ancestor, Site};
use polyloom_isl::{Dim, PwAff, Result};
use std::collections::BTreeMap;

/// Taken for an element whose size the front end does not know, as of a structure.
const USUAL_ELEMENT_BYTES: u64 = 8;

pub fn element_bytes(array: &Array) -> f64 {
    array.element.bytes().unwrap_or(USUAL_ELEMENT_BYTES) as f64
}

/// The size of each array that the user's program keeps only for the region's own use.
pub struct Temporaries(BTreeMap<ArrayId, f64>);

impl Temporaries {
    pub fn of(scop: &Scop, dependences: &Dependences, values: &Values) -> Result<Temporaries> {
        let mut sizes = BTreeMap::new();
        for (id, accesses) in scop.array_ids().zip(accesses_by_array(scop)) {
            let array = scop.array(id);
            let is_written = accesses.iter().any(|access| access.of(scop).writes);
            if array.rank == 0
                || array.home.is_none()
                || !is_written
                || !dependences.is_dead(scop, id)
            {
                continue;
            }
            let touched = accesses.iter().map(|access| values.bind(&access.touched(scop)).range());
            let Some(touched) = touched.reduce(|all, next| all.union(&next)) else { continue };
            let mut bytes = element_bytes(array);
            for (at, declared) in array.extents.iter().enumerate().take(touched.dim(Dim::Set)?) {
                bytes *= match declared {
                    Some(extent) => values.of(extent)? as f64,
                    None => touched
                        .coordinate_range(at)?
                        .map_or(0.0, |it| *it.end() as f64 - *it.start().min(&0) as f64 + 1.0),
                };
            }
            sizes.insert(id, bytes);
        }
        Ok(Temporaries(sizes))
    }
}

pub struct Storage {
    pub bytes: f64,
    pub peak_live_bytes: f64,
}

/// A piece of storage, and the first and last of the leaves during which it is in use.
struct Block {
    bytes: f64,
    first: usize,
    last: usize,
}

/// A block is live from the start of the first loop inside its scope that uses it, to the end of
/// the last. Scalars and registers take no storage, and what lies in a scratchpad is counted apart.
pub fn storage(
    plan: &Plan,
    temporaries: &Temporaries,
    values: &Values,
    threads: u32,
) -> Result<Storage> {
    let sites = timeline::sites(&plan.scop, &plan.root);
    let mut blocks: BTreeMap<(Option<usize>, ArrayId), Block> = BTreeMap::new();
    for (at, site) in sites.iter().enumerate() {
        for (index, access) in site.statement().accesses.iter().enumerate() {
            let mut is_buffered = false;
            for Holder { height, extents, is_promotion } in holders(site, index) {
                is_buffered |= !is_promotion;
                let key = (Some(site.path[height].id), access.array);
                let bytes = match blocks.get(&key) {
                    Some(block) => block.bytes,
                    None if extents.is_empty() || is_on_chip(plan, access.array, extents) => {
                        continue;
                    }
                    None => {
                        let copies =
                            if site.path[..height].iter().any(is_threaded) { threads } else { 1 };
                        let each =
                            values.product(extents)? * element_bytes(plan.scop.array(access.array));
                        each * f64::from(copies)
                    }
                };
                extend(&mut blocks, key, bytes, leaves_with(&sites, at, height));
            }
            if let Some(&bytes) = temporaries.0.get(&access.array).filter(|_| !is_buffered) {
                extend(&mut blocks, (None, access.array), bytes, leaves_with(&sites, at, 0));
            }
        }
    }
    let live_at = |leaf: usize| {
        let live = blocks.values().filter(|block| (block.first..=block.last).contains(&leaf));
        live.map(|block| block.bytes).sum()
    };
    Ok(Storage {
        bytes: blocks.values().map(|block| block.bytes).sum(),
        peak_live_bytes: blocks.values().map(|block| live_at(block.first)).fold(0.0, f64::max),
    })
}

/// A buffer or a promotion that holds what an access touches.
pub struct Holder<'a> {
    /// The place of its node on the leaf's path.
    pub height: usize,
    /// None for a scalar and for registers.
    pub extents: &'a [PwAff],
    pub is_promotion: bool,
}

/// Those of a leaf's access with this `index`, outermost first.
pub fn holders<'a>(site: &'a Site, index: usize) -> impl Iterator<Item = Holder<'a>> {
    let array = site.statement().accesses[index].array;
    let promoted = site.leaf.promoted.iter().find(|promoted| promoted.access == index);
    site.path.iter().enumerate().filter_map(move |(height, ancestor)| {
        let extents: &[_] =
            match ancestor.node {
                Node::Scope(buffers, _) => &buffers.iter().find(|it| it.array == array)?.extents,
                Node::Promotion(own, _) if own.id == promoted?.promotion => {
                    if own.is_in_registers() { &[] } else { &own.extents }
                }
                _ => return None,
            };
        Some(Holder { height, extents, is_promotion: matches!(ancestor.node, Node::Promotion(..)) })
    })
}

fn is_on_chip(plan: &Plan, array: ArrayId, extents: &[PwAff]) -> bool {
    let buffer = || Buffer { array, extents: extents.to_vec(), layout: Vec::new() };
    plan.scratchpad().and_then(|_| buffer().bytes(&plan.scop)).is_some_and(staging::is_on_chip)
}

fn is_threaded(ancestor: &Ancestor) -> bool {
    matches!(ancestor.node, Node::Loop(kind, _) if kind.is_threaded())
}

fn extend<K: Ord>(
    blocks: &mut BTreeMap<K, Block>,
    key: K,
    bytes: f64,
    (first, last): (usize, usize),
) {
    let block = blocks.entry(key).or_insert(Block { bytes, first, last });
    block.last = block.last.max(last);
}

/// The first and last leaf of the outermost loop around leaf `at` that lies below `height` on its path.
fn leaves_with(sites: &[Site], at: usize, height: usize) -> (usize, usize) {
    let outermost = sites[at].path[height..].iter().find(|it| matches!(it.node, Node::Loop(..)));
    let Some(outermost) = outermost else { return (at, at) };
    let first = sites[..at].partition_point(|site| site.id() < outermost.id);
    (first, at + sites[at + 1..].partition_point(|site| site.is_inside(outermost.id)))
}
