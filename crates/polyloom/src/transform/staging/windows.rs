//! Boxes of constant size that follow the elements which some accesses touch.

use crate::timeline::Use;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, Result, Set};

/// The parts of a footprint whose bounds are tried as the start of its window.
const MOST_PARTS: usize = 6;

/// In one coordinate, the elements lie from `start` to `start + length - 1`.
#[derive(Clone)]
pub struct Window {
    /// A function of time.
    pub start: Aff,
    pub length: i64,
}

/// The first `depth` counters to what the `uses` touch then.
pub fn footprint(uses: &[&Use], depth: usize) -> Result<Map> {
    united(
        uses.iter().map(|one| &one.elements),
        depth,
        uses[0].elements.dim(Dim::Out)?,
        &uses[0].elements,
    )
}

/// The same for any relations from times to `rank` coordinates, with the parameters of `like`.
pub fn united<'m>(
    relations: impl Iterator<Item = &'m Map>,
    depth: usize,
    rank: usize,
    like: &Map,
) -> Result<Map> {
    let space = like.space();
    let mut all = space.tuple(depth).map_to(&space.tuple(rank)).empty_map();
    for relation in relations {
        let own = relation.project_out(Dim::In, depth, relation.dim(Dim::In)? - depth);
        all = all.union(&own).coalesce();
    }
    Ok(simplified(all.pairs())?.split_at(depth))
}

/// The same points, as one polyhedron if they plainly are one.
pub fn simplified(points: Set) -> Result<Set> {
    let points = points.coalesce();
    if points.basic_set_count()? <= 1 && !points.involves_locals()? {
        return Ok(points);
    }
    let hull = points.remove_divs().simple_hull().to_set();
    Ok(if hull.is_subset(&points)? { hull } else { points })
}

/// One window for each coordinate, if all have a constant length.
pub fn around(footprint: &Map) -> Result<Option<Vec<Window>>> {
    let rank = footprint.dim(Dim::Out)?;
    let along = |at: usize| {
        let own = footprint.project_out(Dim::Out, at + 1, rank - at - 1);
        shortest(&own.project_out(Dim::Out, 0, at).coalesce())
    };
    (0..rank).map(along).collect()
}

pub fn cells(windows: &[Window]) -> i64 {
    windows.iter().fold(1, |all, it| all.saturating_mul(it.length))
}

/// A window that stands still, or that follows one of the bounds of the `values`.
fn shortest(values: &Map) -> Result<Option<Window>> {
    let (points, depth) = (values.pairs(), values.dim(Dim::In)?);
    let mut starts = vec![values.space().domain().constant(0)];
    for part in values.basic_maps()?.iter().take(MOST_PARTS).map(|it| it.to_map()) {
        for bound in [part.dim_min(0), part.dim_max(0)] {
            if bound.involves_nan()? {
                return Ok(None);
            }
            for (_, start) in bound.pieces()? {
                let is_known = |known: &Aff| known.sub(&start).is_constant() == Ok(true);
                if start.denominator().to_i64()? == 1 && !starts.iter().any(is_known) {
                    starts.push(start);
                }
            }
        }
    }
    let window = |start: &Aff| -> Result<Option<Window>> {
        let offset = points.space().coordinate(depth).sub(&start.add_dims(Dim::In, 1));
        Ok(points.range_of(&offset)?.map(|range| Window {
            start: start.add_constant(*range.start()),
            length: range.end().saturating_sub(*range.start()).saturating_add(1),
        }))
    };
    let windows: Vec<Window> = starts.iter().map(window).flatten_ok().try_collect()?;
    Ok(windows.into_iter().min_by_key(|it| it.length))
}
