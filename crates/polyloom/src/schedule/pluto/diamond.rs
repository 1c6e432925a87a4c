//! Concurrent start: tiles whose first wavefront spans the whole grid.

use super::fusion::Nest;
use crate::schedule::affine::band::{Search, parallel_loops};
use crate::schedule::affine::ilp::Form;
use crate::schedule::affine::row::Hyperplane;
use polyloom_isl::Result;

/// For a band that starts with time and a skewed axis, the legal row that leans the other way:
/// added to the second row, it gives a positive multiple of the first. It can replace the first,
/// since the two pairs of rows span the same space.
pub fn opposite_face(nest: &Nest, coefficient_bound: u32) -> Result<Option<Hyperplane>> {
    let [time, face, ..] = &nest.band[..] else { return Ok(None) };
    if parallel_loops(&nest.group, &nest.band) > 0 || time.values().any(|row| row.support() != 1) {
        return Ok(None);
    }
    let mut search = Search::new(&nest.group, coefficient_bound);
    let multiple = search.program.variable();
    search.program.require(Form::new([(multiple, 1)], -1));
    for id in nest.group.ids() {
        for (at, unknown) in search.unknowns.row(id).iterators.iter().enumerate() {
            let terms = unknown.times(1).into_iter().chain([(multiple, -time[&id].iterators[at])]);
            search.program.require_zero(Form::new(terms, face[&id].iterators[at]));
        }
    }
    search.solve()
}
