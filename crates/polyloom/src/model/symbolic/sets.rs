//! Sets and functions on the iterators of the loops that are open during the walk.
//!
//! Until the model is assembled each object has only the parameters it has met, and isl matches
//! them by name. That keeps the work per statement independent of the size of the region.

use polyloom_isl::{Dim, Map, PwAff, Result, Set, Space, Val};

pub fn tuple(depth: usize) -> Result<Space> {
    Ok(Space::with_parameters::<&str>(&[])?.tuple(depth))
}

pub fn depth_of(function: &PwAff) -> usize {
    function.dim(Dim::In).unwrap_or(0)
}

/// The constant function on the space of `set`.
pub fn constant(set: &Set, value: i64) -> PwAff {
    set.space().constant(value).to_piecewise()
}

pub fn coordinate(set: &Set, at: usize) -> PwAff {
    set.space().coordinate(at).to_piecewise()
}

pub fn as_constant(function: &PwAff) -> Option<i64> {
    if function.piece_count() != Ok(1) || function.is_constant() != Ok(true) {
        return None;
    }
    function.pieces().ok()?.first()?.1.constant().integer().ok()?
}

/// Whether the function depends on an iterator at depth `from` or deeper.
pub fn varies_from(function: &PwAff, from: usize) -> bool {
    let count = depth_of(function).saturating_sub(from);
    count > 0 && function.involves_dims(Dim::In, from, count) != Ok(false)
}

pub fn varies(function: &PwAff) -> bool {
    varies_from(function, 0)
}

/// Whether two functions, each with the points at which it is evaluated, are written alike.
pub fn plainly_same((a, on): (&PwAff, &Set), (b, other): (&PwAff, &Set)) -> bool {
    a.plain_is_equal(b) == Ok(true) && on.plain_is_equal(other) == Ok(true)
}

/// The same function on `depth` iterators. It must not depend on those that it loses.
pub fn at_depth(function: &PwAff, depth: usize) -> PwAff {
    match depth_of(function) {
        own if own < depth => function.add_dims(Dim::In, depth - own),
        own if own > depth => function.drop_dims(Dim::In, depth, own - depth),
        _ => function.clone(),
    }
}

/// A function with the same values on `domain` and as few pieces as possible.
pub fn simplified(function: &PwAff, domain: &Set) -> Result<PwAff> {
    let mut live = Vec::new();
    for (set, value) in function.coalesce().pieces()? {
        if !set.is_disjoint(domain)? {
            live.push((set, value));
        }
    }
    let function = match live.as_slice() {
        [] => return Ok(constant(domain, 0)),
        [(_, only)] => return Ok(only.to_piecewise()),
        _ => live.iter().map(|(set, value)| value.to_piecewise().intersect_domain(set)),
    };
    Ok(function.reduce(|all, piece| all.union_add(&piece)).unwrap_or_else(|| constant(domain, 0)))
}

/// `yes` on the set and `no` outside it.
pub fn choose(set: &Set, yes: &PwAff, no: &PwAff) -> PwAff {
    yes.intersect_domain(set).union_add(&no.intersect_domain(&set.complement())).coalesce()
}

/// The same set, as one conjunction without divisions if it can be.
pub fn tidy(set: &Set) -> Result<Set> {
    let set = set.coalesce();
    if set.basic_set_count()? <= 1 && !set.involves_locals()? {
        return Ok(set);
    }
    for rough in [set.remove_divs(), set.clone()] {
        let hull = rough.unshifted_simple_hull().to_set();
        if hull.is_subset(&set)? {
            return Ok(hull.remove_redundancies());
        }
    }
    Ok(set)
}

/// The complement of a plain conjunction, as `!a || !b` where isl would give `!a || (a && !b)`.
pub fn plain_complement(set: &Set) -> Result<Option<Set>> {
    let [only] = &set.basic_sets()?[..] else { return Ok(None) };
    if set.involves_locals()? {
        return Ok(None);
    }
    let parts = only.constraints()?.into_iter().map(|it| it.to_basic_set().to_set().complement());
    Ok(parts.reduce(|all, next| all.union(&next)))
}

/// The points of `set` whose outer coordinates are not in `outer`.
pub fn without_outer(set: &Set, outer: &Set) -> Result<Set> {
    tidy(&set.subtract(&outer.add_dims(Dim::Set, set.dim(Dim::Set)? - outer.dim(Dim::Set)?)))
}

/// Where `index` is at least 0 and less than `extent`, a function of the parameters.
pub fn below(index: &PwAff, extent: &PwAff) -> Set {
    let extent = extent.project_domain_on_params().insert_domain(&index.domain_space());
    index.non_negative_set().intersect(&index.lt_set(&extent))
}

/// Where the function is less than `low` or more than `high`.
pub fn outside(function: &PwAff, low: i64, high: i64) -> Set {
    let below = function.neg().add_constant(low).add_constant(-1).non_negative_set();
    below.union(&function.add_constant(-high).add_constant(-1).non_negative_set())
}

/// The relation from each point to the integers from `low` to `high` there.
pub fn between(low: &PwAff, high: &PwAff) -> Map {
    let depth = depth_of(low);
    let [low, high] = [low, high].map(|end| at_depth(end, depth + 1));
    let value = low.domain_space().coordinate(depth).to_piecewise();
    low.le_set(&value).intersect(&value.le_set(&high)).split_at(depth)
}

/// The values that the function takes on `domain`, as a set of one coordinate.
pub fn values(function: &PwAff, domain: &Set) -> Set {
    domain.apply(&function.to_map())
}

/// The relation from each point of `domain` to the tuple of the relations' images.
pub fn product(domain: &Set, coordinates: impl IntoIterator<Item = Map>) -> Map {
    let nothing = domain.map_to(&domain.space().tuple(0).universe());
    coordinates.into_iter().fold(nothing, |all, next| all.flat_range_product(&next))
}

/// The least length, as a function of the parameters, of a range from 0 that holds a coordinate of
/// the elements, if there is one.
pub fn length_around(elements: &Set, at: usize) -> Result<Option<PwAff>> {
    let later = elements.dim(Dim::Set)? - at - 1;
    let values =
        elements.project_out(Dim::Set, at + 1, later).project_out(Dim::Set, 0, at).coalesce();
    if !values.is_bounded()?
        || values.is_empty()?
        || !values.upper_bound(Dim::Set, 0, -1).is_empty()?
    {
        return Ok(None);
    }
    let greatest = values.as_range().dim_max(0).project_domain_on_params();
    Ok(Some(greatest.add_constant(1).gist_params(&values.params()).coalesce()))
}

/// The number, if it is an integer that fits.
pub fn finite(value: &Val) -> Option<i64> {
    value.integer().ok().flatten()
}

/// The greatest integer that divides every coefficient and constant of the function, or 0.
pub fn content(function: &PwAff) -> Result<i64> {
    let mut content = 0;
    for (_, piece) in function.pieces()? {
        let numbers = piece.coefficients()?;
        if numbers.denominator != 1 {
            return Ok(1);
        }
        let all = numbers.inputs.iter().chain(&numbers.parameters).chain(&numbers.divisions);
        content = all.fold(num_integer::gcd(content, numbers.constant), |content, &next| {
            num_integer::gcd(content, next)
        });
    }
    Ok(content)
}

/// How many times `value` holds the first parameter of `unit`, in units of its coefficient there.
pub fn multiples(value: &PwAff, unit: &PwAff) -> Result<i64> {
    let unit = unit.drop_unused_params();
    let leading = |function: &PwAff| -> Result<i64> {
        let Some((_, first)) = function.pieces()?.into_iter().next() else { return Ok(0) };
        Ok(first.coefficients()?.parameters.first().copied().unwrap_or(0))
    };
    Ok(leading(&value.align_params(&unit.domain_space()))?
        .checked_div(leading(&unit)?)
        .unwrap_or(0))
}
