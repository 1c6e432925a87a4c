//! Bounds the sizes by the declared lengths of the temporaries, where there is no heap.
//!
//! ```c
//! static char rows[120][160];
//! for (y = 0; y < h; y++) for (x = 0; x < w; x++) rows[y][x] = …;    /* 1 <= h <= 120, 1 <= w <= 160 */
//! ```
//!
//! Outside those bounds no statement runs, or one leaves its array. So the output skips the loops
//! there and needs no fallback, and every buffer has a constant size.

use super::scop::assumptions::{Assumption, Test};
use super::scop::{Access, Scop};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

pub fn bounded(mut scop: Scop) -> Result<Scop> {
    if scop.region.may_allocate() {
        return Ok(scop);
    }
    let (mut overrun, mut using, mut running) =
        (scop.space.empty(), scop.space.empty(), scop.space.empty());
    for statement in &scop.statements {
        let runs = statement.domain.params();
        running = running.union(&runs).coalesce();
        for access in statement.accesses.iter().filter(|it| is_declared(&scop, it)) {
            let touched = statement.domain.apply(&access.relation);
            overrun = overrun.union(&outside(&scop, access, &touched)).coalesce();
            using = using.union(&runs).coalesce();
        }
    }
    let valid = scop.context.subtract(&overrun);
    let (mut bounds, mut words) = (scop.space.universe(), Vec::new());
    let reached = using.intersect(&valid);
    for (at, parameter) in scop.parameters.iter().enumerate() {
        let values = scop.space.parameter(at).to_piecewise();
        let end = |set: &Set, greatest: bool| {
            let values = values.intersect_params(set);
            if greatest { values.max_value() } else { values.min_value() }.integer()
        };
        let Some(most) = end(&reached, true)? else { continue };
        // The other statements may run at sizes at which no temporary is used.
        let all = running.intersect(&valid);
        let (least, most) = (end(&all, false)?, end(&all, true)?.unwrap_or(most));
        bounds = bounds.upper_bound(Dim::Param, at, most);
        bounds = least.map_or(bounds.clone(), |it| bounds.lower_bound(Dim::Param, at, it));
        let from = least.map_or(String::new(), |it| format!("{it} <= "));
        words.push(format!("{from}{} <= {most}", parameter.name));
    }
    if words.is_empty() {
        return Ok(scop);
    }
    let is_all = scop.final_values.is_empty() && running.intersect(&valid).is_subset(&bounds)?;
    let text = format!("{}, as the declared arrays allow", words.iter().join(" and "));
    scop.context = scop.context.intersect(&bounds).coalesce();
    let test = if is_all { Test::Running(bounds) } else { Test::Parameters(bounds) };
    scop.assumptions.push(Assumption { test, text });
    Ok(scop)
}

/// Whether it is certain to touch exactly its elements, of a temporary that is declared as an array.
fn is_declared(scop: &Scop, access: &Access) -> bool {
    let array = scop.array(access.array);
    let symbol = array.symbol.map(|id| scop.region.symbol(id));
    array.is_temporary()
        && symbol.is_some_and(|it| it.ty.is_array())
        && !access.conditional
        && access.subscripts.len() == array.rank
        && access.subscripts.iter().all(|it| it.as_affine().is_some())
}

/// The parameters for which some of the `touched` elements lie beyond the array's lengths.
fn outside(scop: &Scop, access: &Access, touched: &Set) -> Set {
    let (space, lengths) = (touched.space(), &scop.array(access.array).extents);
    let beyond = lengths.iter().enumerate().filter_map(|(at, length)| {
        let length = length.as_ref()?.max_value().integer().ok()??;
        let coordinate = space.coordinate(at);
        let sides = coordinate
            .ge_set(&space.constant(length))
            .union(&space.constant(-1).ge_set(&coordinate));
        Some(touched.intersect(&sides).params())
    });
    beyond.fold(scop.space.empty(), |all, it| all.union(&it))
}
