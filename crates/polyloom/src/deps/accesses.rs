//! The accesses of a model, and the elements that each may or must touch.

use crate::ir::tree::{Expr, ExprKind, StmtKind};
use crate::model::below;
use crate::model::scop::{
    Access, Afterwards, Array, Scop, Statement, StatementId, Subscript, Work,
};
use polyloom_isl::{Map, Set};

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
