//! Simple bounds on one coordinate of a buffer.

use crate::model::scop::Scop;
use crate::plan::outer_counters;
use crate::target::tuning::storage::{CONSTANT_EXTENT, LARGE_SIZE, LARGE_STRIP_HEIGHT};
use crate::timeline::{Site, positive};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Error, PwAff, Result, Set};

/// What is known of the parameters, and typical values at which to compare sizes.
pub struct Estimate {
    /// The context, with every strip at least one row high.
    pub context: Set,
    sizes: Set,
    /// An extent below this is a constant.
    constant_extent: i64,
}

impl Estimate {
    pub fn new(scop: &Scop, sites: &[Site]) -> Estimate {
        let heights = sites.iter().flat_map(Site::strips).map(|(_, at)| at).unique().collect_vec();
        let sizes = (0..scop.parameters.len()).fold(scop.space.universe(), |sizes, at| {
            let typical = if heights.contains(&at) { LARGE_STRIP_HEIGHT } else { LARGE_SIZE };
            sizes.lower_bound(Dim::Param, at, 0).upper_bound(Dim::Param, at, typical)
        });
        let positive = heights.iter().map(|&height| positive(&scop.space, height));
        Estimate {
            context: positive.fold(scop.context.clone(), |all, next| all.intersect(&next)),
            sizes,
            constant_extent: if scop.region.may_allocate() { CONSTANT_EXTENT } else { i64::MAX },
        }
    }

    /// The most that `extent` reaches at typical sizes. They vary apart, or `n - m` would seem free.
    pub fn of(&self, extent: &PwAff) -> Result<i64> {
        Ok(extent.intersect_params(&self.sizes).max_value().integer()?.unwrap_or(1))
    }
}

/// An interval of `extent` values that holds a coordinate during any execution of a scope.
#[derive(Clone)]
pub struct Window {
    /// A function on the scope's time followed by an element: the coordinate's place in the window.
    pub index: PwAff,
    pub extent: PwAff,
    pub typical_extent: i64,
}

/// The narrowest window found for `coordinate` on `touched`, the points made of a time of `depth`
/// counters and an element. It starts at a single affine function of the time where one will do,
/// since every access evaluates that start.
pub fn window(
    touched: &Set,
    depth: usize,
    coordinate: &Aff,
    estimate: &Estimate,
) -> Result<Window> {
    let space = touched.space();
    let time = outer_counters(&space, depth);
    let values = touched.apply(&time.to_map().flat_range_product(&coordinate.to_map())).coalesce();
    let mut starts = limits(&values, depth, 1)?;
    if starts.is_empty() {
        starts.push(values.split_at(depth).dim_min(0).coalesce());
    }
    let mut windows = Vec::new();
    for start in starts {
        let index = coordinate.to_piecewise().sub(&start.pullback(&time));
        let extent = extent(&touched.apply(&index.to_map()), estimate)?;
        let moves = start.involves_dims(Dim::In, 0, depth)?;
        windows.push((moves, Window { index, typical_extent: estimate.of(&extent)?, extent }));
    }
    let best = windows.into_iter().min_by_key(|(moves, window)| (window.typical_extent, *moves));
    best.map(|(_, window)| window).ok_or_else(unbounded)
}

/// A positive function of the parameters that exceeds every point of the one-dimensional `indices`.
fn extent(indices: &Set, estimate: &Estimate) -> Result<PwAff> {
    let constant = |value| indices.space().params().constant(value).to_piecewise();
    let greatest = indices.max_value(&indices.space().coordinate(0));
    if greatest.is_nan()? {
        return Ok(constant(1));
    }
    if let Some(greatest) =
        greatest.integer()?.filter(|&greatest| greatest < estimate.constant_extent)
    {
        return Ok(constant(greatest + 1));
    }
    let ends = limits(&indices.coalesce(), 0, -1)?;
    let last = ends.into_iter().reduce(|least, next| least.min(&next));
    let last = last.unwrap_or_else(|| indices.dim_max(0)).project_domain_on_params();
    if last.involves_nan()? || !indices.intersect_params(&estimate.context).is_bounded()? {
        return Err(unbounded());
    }
    last.add_constant(1).union_max(&constant(1)).coalesce().checked()
}

/// Lower (`side` 1) or upper (`side` -1) bounds on the last coordinate of `values`, as functions
/// of the `depth` before it, that hold on all of `values`.
fn limits(values: &Set, depth: usize, side: i64) -> Result<Vec<PwAff>> {
    let mut found = Vec::new();
    for constraint in values.remove_divs().simple_hull().remove_redundancies().constraints()? {
        let expression = constraint.expression();
        let factor = expression.coefficient(Dim::In, depth).to_i64()?;
        if factor.signum() == side || (factor != 0 && constraint.is_equality()?) {
            let rest = expression.set_coefficient(Dim::In, depth, 0).drop_dims(Dim::In, depth, 1);
            let bound = rest.scale(-factor.signum()).scale_down(factor.abs());
            found.push(if side > 0 { bound.ceil() } else { bound.floor() }.to_piecewise());
        }
    }
    Ok(found)
}

fn unbounded() -> Error {
    Error::Failed("the elements of a temporary have no bound".into())
}
