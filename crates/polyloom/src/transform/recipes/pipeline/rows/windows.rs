//! Bounds on the parameters that are the widths of windows, so that shifts and rings are constants.

use super::axes::Axis;
use crate::deps::{Dependences, accesses_by_array};
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Access, Scop, StatementId};
use crate::target::tuning::pipeline::WIDEST_WINDOW;
use crate::transform::Fallible;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

/// That a parameter, times a sign, is at most [`WIDEST_WINDOW`].
pub type Bound = (usize, i64);

/// For each parameter, whether it limits the size of the image that `write` writes.
pub fn sizes(scop: &Scop, write: &Access, coordinates: &[usize]) -> Result<Vec<bool>> {
    let elements = write.relation.range().intersect_params(&scop.context);
    let open = coordinates.iter().copied().try_filter(|&at| Ok(!has_end(&elements, at)?))?;
    let is_size = |parameter: usize| {
        let small = elements.upper_bound(Dim::Param, parameter, WIDEST_WINDOW);
        let is_large =
            scop.parameters[parameter].known_value.is_some_and(|it| it.abs() > WIDEST_WINDOW);
        Ok(is_large || small.is_empty()? || open.iter().try_any(|&at| has_end(&small, at))?)
    };
    (0..scop.parameters.len()).map(is_size).collect()
}

/// Whether the parameter limits the rows of all the loops that go down one of the user's images.
/// It is then the height of that image, which no window's bound may hold.
pub fn is_height(scop: &Scop, rows: &Axis, parameter: usize) -> Result<bool> {
    let is_limited = |&(statement, along): &(StatementId, usize)| {
        let domain = scop.statement(statement).domain.intersect_params(&scop.context);
        let small = domain.upper_bound(Dim::Param, parameter, WIDEST_WINDOW);
        Ok(has_end(&small, along)? && !has_end(&domain, along)?)
    };
    accesses_by_array(scop).iter().try_any(|accesses| {
        let of_image = accesses.iter().filter(|id| {
            let access = id.of(scop);
            access.subscripts.len() >= 2 && scop.array(access.array).home.is_some()
        });
        let loops = of_image.filter_map(|id| Some((id.statement, rows.get(&id.statement)?.along?)));
        let loops = loops.unique().collect_vec();
        Ok(!loops.is_empty() && loops.iter().try_all(is_limited)?)
    })
}

fn has_end(set: &Set, at: usize) -> Result<bool> {
    set.max_value(&set.space().coordinate(at)).is_int()
}

/// The bounds that could be assumed.
pub fn candidates(are_sizes: &[bool]) -> Vec<Bound> {
    are_sizes.iter().positions(|is_size| !is_size).cartesian_product([-1, 1]).collect()
}

pub fn within(scop: &Scop, bounds: &[Bound]) -> Set {
    bounds.iter().fold(scop.space.universe(), |set, &(at, sign)| match sign {
        1 => set.upper_bound(Dim::Param, at, WIDEST_WINDOW),
        _ => set.lower_bound(Dim::Param, at, -WIDEST_WINDOW),
    })
}

/// The model with a run-time test of the `bounds`, which also leaves out the parameters that reach `too_far`.
pub fn assumed(
    scop: &Scop,
    deps: &Dependences,
    bounds: &[Bound],
    too_far: &[Set],
) -> Result<(Scop, Dependences)> {
    let (mut allowed, mut words) = (within(scop, bounds), Vec::new());
    for &(at, sign) in bounds {
        let name = &scop.parameters[at].name;
        words.push(if sign > 0 {
            format!("{name} <= {WIDEST_WINDOW}")
        } else if is_padding(scop, at)? {
            allowed = allowed.lower_bound(Dim::Param, at, 0);
            format!("{name} >= 0")
        } else {
            format!("{name} >= -{WIDEST_WINDOW}")
        });
    }
    for sizes in too_far {
        allowed = allowed.subtract(sizes).coalesce();
    }
    words.extend((!too_far.is_empty()).then(|| "mirrored rows lie near their border".into()));
    let text = format!("{}, so that a ring holds the rows of a window", words.join(" and "));
    let (mut scop, mut deps) = (scop.clone(), deps.clone());
    scop.context = scop.context.intersect(&allowed).coalesce();
    scop.assumptions.push(Assumption { test: Test::Parameters(allowed.clone()), text });
    deps.ordering.iter_mut().for_each(|it| it.relation = it.relation.intersect_params(&allowed));
    deps.ordering = deps.ordering.into_iter().try_filter(|it| Ok(!it.relation.is_empty()?))?;
    for list in [&mut deps.live_in, &mut deps.live_out] {
        let each = list.iter().map(|(id, instances)| (*id, instances.intersect_params(&allowed)));
        *list = each.try_filter(|it| Ok(!it.1.is_empty()?))?;
    }
    Ok((scop, deps))
}

/// Whether a temporary is written before its start just where the parameter is negative.
fn is_padding(scop: &Scop, parameter: usize) -> Result<bool> {
    let accesses = scop.statements.iter().flat_map(|it| &it.accesses);
    let writes = accesses.filter(|it| it.writes && scop.array(it.array).home.is_none());
    writes.try_any(|write| {
        let elements = write.relation.range().intersect_params(&scop.context);
        (0..elements.dim(Dim::Set)?).try_any(|at| {
            let before = elements.upper_bound(Dim::Set, at, -1);
            Ok(!before.is_empty()? && before.lower_bound(Dim::Param, parameter, 0).is_empty()?)
        })
    })
}
