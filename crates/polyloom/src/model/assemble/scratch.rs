//! Dead arrays whose values never leave one instance of a statement.
//!
//! ```c
//! for (r = 0; r < n; r++)
//!   if (wanted[r]) {                                /* one statement */
//!     for (j = 0; j < m; j++) line[j] = in[r][j];
//!     for (j = 0; j < m; j++) out[r][j] = line[m - 1 - j];
//!   }
//! ```
//!
//! Data may skip the writes, so they count as reads, and `line` seems to pass from one iteration to
//! the next. But whenever a read happens, a write of its element has happened in the same instance.
//! So each statement gets an array of its own, as if it declared one.

use crate::model::arrays::Reach;
use crate::model::scop::{Afterwards, Array, ArrayId, Scop, Subscript};
use crate::model::symbolic::{Enclosure, MemoryRef, sets};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result};

/// Each read is compared with each write.
const MOST_PAIRS: usize = 256;

/// A reference to the array, and the elements at each of its points.
struct Use<'a> {
    reference: &'a MemoryRef,
    elements: Map,
}

/// Whether the references of a statement in `depth` loops to one array, in the order of evaluation,
/// read only what the same instance has written.
pub fn is_written_first(references: &[(&MemoryRef, &Reach)], depth: usize) -> Result<bool> {
    let count = |test: fn(&MemoryRef) -> bool| references.iter().filter(|it| test(it.0)).count();
    if count(|it| it.reads) * count(|it| it.writes) > MOST_PAIRS {
        return Ok(false);
    }
    let uses = references.iter().map(|&(reference, reach)| Use {
        reference,
        elements: sets::product(&reference.domain, reach.coordinates.iter().cloned()),
    });
    let uses = uses.collect_vec();
    let is_exact = |it: &MemoryRef| it.writes && it.path.offsets().all(|it| it.exact().is_some());
    for (at, read) in uses.iter().enumerate().filter(|(_, it)| it.reference.reads) {
        let mut rest = read.elements.clone();
        for (own, write) in uses.iter().enumerate().filter(|(_, it)| is_exact(it.reference)) {
            if write.elements.is_single_valued()? {
                let earlier = sure_before(read.reference, write.reference, depth, own < at);
                rest = rest.subtract(&earlier.apply_range(&write.elements));
            }
        }
        if !rest.is_empty()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Each point of a read to those of a write that have happened by then, whatever the data.
fn sure_before(read: &MemoryRef, write: &MemoryRef, depth: usize, is_first: bool) -> Map {
    let (pairs, own) = (read.domain.map_to(&write.domain), &write.enclosures);
    let same = |pairs: Map, at| pairs.equate(Dim::In, at, Dim::Out, at);
    let is_sure = |from: usize| own[from..].iter().all(|it| matches!(it, Enclosure::Counted(..)));
    let shared = own.iter().zip(&read.enclosures).take_while(|(a, b)| a == b).count();
    let mut found = pairs.space().empty_map();
    let (mut together, mut level) = ((0..depth).fold(pairs, same), depth);
    for (at, enclosure) in own[..shared].iter().enumerate() {
        if let Enclosure::Counted(_, counts_down) = *enclosure {
            if is_sure(at) {
                let order = if counts_down { Map::order_lt } else { Map::order_gt };
                found = found.union(&order(&together, Dim::In, level, Dim::Out, level));
            }
            (together, level) = (same(together, level), level + 1);
        }
    }
    if is_first && is_sure(shared) { found.union(&together) } else { found }
}

/// Whether such an array could move, and seems to be shared by the iterations of some loop.
pub fn is_candidate(scop: &Scop, id: ArrayId) -> bool {
    let array = scop.array(id);
    let mut accesses = scop.statements.iter().flat_map(|statement| {
        statement.accesses.iter().filter(|it| it.array == id).map(|it| (statement.depth(), it))
    });
    array.is_temporary()
        && array.home.as_ref().is_some_and(|home| home.movable)
        && !array.element.is_volatile
        && accesses.clone().any(|(_, it)| it.writes && it.conditional)
        && accesses.all(|(depth, it)| {
            depth > 0
                && it.is_addressed()
                && it.subscripts.len() == array.rank
                && it.suffix.is_empty()
        })
}

/// Gives each statement that uses the array one without a home, if the elements can be bounded.
pub fn localize(scop: &mut Scop, id: ArrayId) -> Result<()> {
    let (old, mut new) = (scop.array(id).clone(), Vec::new());
    for (at, statement) in scop.statements.iter().enumerate() {
        let own = statement.accesses.iter().filter(|it| it.array == id);
        let elements = own.map(|it| statement.domain.apply(&it.relation));
        let Some(elements) = elements.reduce(|all, next| all.union(&next)) else { continue };
        let mut extents = vec![None; statement.depth()];
        for coordinate in 0..old.rank {
            let Some(extent) = sets::length_around(&elements, coordinate)? else { return Ok(()) };
            extents.push(Some(extent));
        }
        let (rank, afterwards) = (extents.len(), Afterwards::Dead);
        new.push((
            at,
            Array {
                symbol: None,
                stands_for: old.symbol,
                rank,
                home: None,
                extents,
                afterwards,
                ..old.clone()
            },
        ));
    }
    for (at, array) in new {
        let statement = &mut scop.statements[at];
        let counters = (0..statement.depth()).map(|at| sets::coordinate(&statement.domain, at));
        let counters = counters.collect_vec();
        let instance = sets::product(&statement.domain, counters.iter().map(|it| it.to_map()));
        for access in statement.accesses.iter_mut().filter(|it| it.array == id) {
            access.array = ArrayId(scop.arrays.len());
            access.relation = instance.flat_range_product(&access.relation);
            access.subscripts.splice(..0, counters.iter().cloned().map(Subscript::Affine));
        }
        scop.arrays.push(array);
    }
    Ok(())
}
