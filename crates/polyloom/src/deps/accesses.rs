//! The accesses of a model, and the elements that each may or must touch.

use crate::ir::tree::{Expr, ExprKind, StmtKind};
use crate::model::below;
use crate::model::scop::{
    Access, Afterwards, Array, ArrayId, Scop, Statement, StatementId, Subscript, Work,
};
use polyloom_isl::{Dim, Map, Result, Set};

/// One access of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AccessId {
    pub statement: StatementId,
    pub index: usize,
}

impl AccessId {
    pub fn of(self, scop: &Scop) -> &Access {
        &scop.statement(self.statement).accesses[self.index]
    }

    /// The access's relation, within its statement's domain and the model's context.
    pub fn touched(self, scop: &Scop) -> Map {
        let domain = &scop.statement(self.statement).domain;
        possible_elements(scop, self.of(scop))
            .intersect_domain(domain)
            .intersect_params(&scop.context)
    }
}

/// The access's relation, given that a subscript that depends on data stays inside a
/// temporary. The declaration of any other array may be no more than a hint.
pub fn possible_elements(scop: &Scop, access: &Access) -> Map {
    let array = scop.array(access.array);
    if array.afterwards == Afterwards::Live {
        return access.relation.clone();
    }
    let space = scop.space.tuple(array.rank);
    let coordinates = access.subscripts.iter().zip(&array.extents).enumerate();
    coordinates.fold(access.relation.clone(), |relation, (at, coordinate)| match coordinate {
        (Subscript::Dynamic(_), Some(extent)) => {
            relation.intersect_range(&below(&space.coordinate(at).to_piecewise(), extent))
        }
        _ => relation,
    })
}

/// The relation of an access, if it names one whole element with affine subscripts.
pub fn exact_relation(scop: &Scop, id: AccessId) -> Option<Map> {
    let access = id.of(scop);
    let whole = access.affine_subscripts()?.len() == scop.array(access.array).rank;
    whole.then(|| id.touched(scop))
}

/// The elements that `accesses` touch whatever the data, and that therefore exist. A variable
/// always does.
pub fn certain_elements(
    scop: &Scop,
    array: &Array,
    accesses: impl Iterator<Item = AccessId>,
) -> Set {
    if array.home.as_ref().is_some_and(|home| home.element.steps.is_empty()) {
        return scop.space.tuple(array.rank).universe();
    }
    let certain = accesses.filter(|id| !id.of(scop).conditional);
    let elements = certain.filter_map(|id| exact_relation(scop, id)).map(|exact| exact.range());
    elements.fold(scop.space.tuple(array.rank).empty(), |all, next| all.union(&next)).coalesce()
}

/// Whether the access may go to a copy of whole rows of its array's home, which is stored back
/// wherever the access may write.
pub fn is_copyable(scop: &Scop, id: AccessId) -> bool {
    let (statement, access) = (scop.statement(id.statement), id.of(scop));
    let array = scop.array(access.array);
    (access.node.is_some() || matches!(statement.work, Work::WriteBack(_)))
        && access.suffix.is_empty()
        && access.affine_subscripts().is_some_and(|all| all.len() == array.rank)
        && array.element.bytes().is_some()
        && !array.element.is_volatile
        && array
            .home
            .as_ref()
            .is_some_and(|home| home.movable && home.contiguous && home.last_brackets().is_some())
        && (!access.writes || scop.may_store_anyway(statement, access))
}

/// The elements that a block copy may read: all of a static array, and otherwise those that lie
/// between two certain ones in a row, or in a column if rows have a pitch.
pub fn copyable_elements(scop: &Scop, id: ArrayId) -> Result<Set> {
    let (array, space) = (scop.array(id), scop.space.tuple(scop.array(id).rank));
    let certain =
        certain_elements(scop, array, accesses_by_array(scop).swap_remove(id.0).into_iter());
    let mut coordinates = array.extents.iter().enumerate();
    let declared = coordinates.try_fold(space.universe(), |all, (at, extent)| {
        Some(all.intersect(&below(&space.coordinate(at).to_piecewise(), extent.as_ref()?)))
    });
    let declared = declared.filter(|_| scop.is_static_array(array)).unwrap_or(space.empty());
    let filled = without_gaps(&certain, if array.has_pitch() { 2 } else { 1 })?;
    Ok(filled.union(&declared).coalesce())
}

/// The points with all that lie between two of them, along each of the last `count` coordinates.
pub fn without_gaps(points: &Set, count: usize) -> Result<Set> {
    let (rank, all) = (points.dim(Dim::Set)?, points.space().map_from_set().universe_map());
    Ok((rank - count..rank).rfold(points.clone(), |points, along| {
        let others = (0..rank).filter(|&at| at != along);
        let line = others.fold(all.clone(), |all, at| all.equate(Dim::In, at, Dim::Out, at));
        let onwards = line.subtract(&line.order_gt(Dim::In, along, Dim::Out, along));
        let [after, before] =
            [onwards.clone(), onwards.reverse()].map(|it| points.apply(&it).coalesce());
        after.intersect(&before).coalesce()
    }))
}

/// Whether the statement's code makes a single write, after all its reads. Only then may the
/// write share storage with a different element that it reads.
pub fn writes_last(statement: &Statement) -> bool {
    let Work::Source(body) = &statement.work else { return true };
    let StmtKind::Expr(Expr { kind: ExprKind::Assign(_, target, _), .. }) = &body.code.kind else {
        return false;
    };
    statement.accesses.iter().all(|access| !access.writes || access.node == Some(target.id))
}

/// For each array, its accesses in the order of the statements.
pub fn accesses_by_array(scop: &Scop) -> Vec<Vec<AccessId>> {
    let mut accesses = vec![Vec::new(); scop.arrays.len()];
    for statement in scop.statement_ids() {
        for (index, access) in scop.statement(statement).accesses.iter().enumerate() {
            accesses[access.array.0].push(AccessId { statement, index });
        }
    }
    accesses
}
