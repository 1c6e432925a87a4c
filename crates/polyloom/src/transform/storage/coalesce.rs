//! Keeps an accumulator in the array element where it ends, so that `s = 0; for (k) s += …;
//! D[i][j] = s` becomes a plain update of `D[i][j]`.

use super::webs::{self, Web};
use crate::deps::{AccessId, Dependences, accesses_by_array, writes_last};
use crate::model::scop::{Access, ArrayId, Scop, Statement, Subscript};
use crate::plan::outer_counters;
use crate::transform::Fallible;
use polyloom_isl::{Dim, Map, Result};

pub fn accumulators(scop: &Scop, dependences: &Dependences) -> Result<Option<Scop>> {
    let mut result = scop.clone();
    let mut changed = false;
    let accesses = accesses_by_array(scop);
    let movable = |array: ArrayId| {
        let exact = accesses[array.0].iter().all(|id| id.of(scop).affine_subscripts().is_some());
        exact && webs::obstacle(scop, array, &accesses[array.0]).is_none()
    };
    for (scalar, own) in scop.array_ids().zip(dependences.by_array(scop)) {
        if !movable(scalar) {
            continue;
        }
        for web in webs::find(scop, &accesses[scalar.0], &own) {
            let Some(store) = final_store(&result, &web)? else { continue };
            let target = store.of(&result).clone();
            if target.array != scalar
                && scop.array(target.array).rank > 0
                && scop.array(target.array).home.is_some()
                && movable(target.array)
                && scop.array(scalar).holds_same_type(scop.array(target.array))
                && is_free(&result, &web, store)?
            {
                for id in &web.accesses {
                    let statement = &mut result.statements[id.statement.0];
                    statement.accesses[id.index] = redirected(statement, id.index, &target);
                }
                changed = true;
            }
        }
    }
    Ok(changed.then_some(result))
}

/// If `web` is one value per iteration of its loops, which an inner loop updates and a plain
/// assignment then reads: that assignment's write.
fn final_store(scop: &Scop, web: &Web) -> Result<Option<AccessId>> {
    let depth = web.shared_loops(scop);
    let position = |id: &&AccessId| &scop.statement(id.statement).position;
    let Some(last) = web.accesses.iter().max_by_key(position) else { return Ok(None) };
    let statement = scop.statement(last.statement);
    let updated_inside =
        |id: &AccessId| id.of(scop).writes && scop.statement(id.statement).depth() > depth;
    let store = statement.accesses.iter().position(|access| access.writes && !access.reads);
    let fits = web.live_in.is_empty()
        && web.live_out.is_empty()
        && statement.depth() == depth
        && web.accesses.iter().any(updated_inside)
        && web.statements(scop).all(writes_last)
        && (0..depth).try_all(|level| web.stays_in_iteration(level))?;
    let Some(index) = store.filter(|_| fits) else { return Ok(None) };
    let store = AccessId { statement: last.statement, index };
    let touched = web.accesses.iter().map(|&id| per_iteration(scop, id, depth));
    let Some(touched) = touched.reduce(|all, next| all.union(&next)) else { return Ok(None) };
    let certain = !store.of(scop).conditional && store.of(scop).suffix.is_empty();
    let follows = touched.domain().is_subset(&store.touched(scop).domain())?;
    Ok((certain && follows && touched.is_single_valued()?).then_some(store))
}

/// Each iteration of the first `depth` loops to the elements that an access touches during it.
fn per_iteration(scop: &Scop, id: AccessId, depth: usize) -> Map {
    id.touched(scop).project_out(Dim::In, depth, scop.statement(id.statement).depth() - depth)
}

/// Whether nothing uses the element that `store` writes from the web's first write until then.
fn is_free(scop: &Scop, web: &Web, store: AccessId) -> Result<bool> {
    let last = scop.statement(store.statement);
    let depth = last.depth();
    let first = web.statements(scop).map(|one| one.position[depth]).min().unwrap_or(0);
    for statement in scop.statement_ids() {
        let one = scop.statement(statement);
        if one.shared_loops(last) < depth
            || !(first..=last.position[depth]).contains(&one.position[depth])
        {
            continue;
        }
        let opens = one.depth() == depth && one.position[depth] == first;
        for (index, access) in one.accesses.iter().enumerate() {
            let id = AccessId { statement, index };
            let harmless =
                access.array != store.of(scop).array || id == store || opens && !access.writes;
            if !harmless && !per_iteration(scop, id, depth).is_disjoint(&store.touched(scop))? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// An access of `statement`, sent to the element that `target` names in the loops that they share.
fn redirected(statement: &Statement, index: usize, target: &Access) -> Access {
    let access = &statement.accesses[index];
    let shared = target.relation.dim(Dim::In).unwrap_or(0);
    let outer = outer_counters(&statement.domain.space(), shared);
    let subscripts = target.affine_subscripts().into_iter().flatten();
    Access {
        array: target.array,
        subscripts: subscripts.map(|one| Subscript::Affine(one.pullback(&outer))).collect(),
        relation: target
            .relation
            .preimage_domain(&outer)
            .intersect_domain(&access.relation.domain()),
        ..access.clone()
    }
}
