//! Exact dependences between the instances of a model's statements.

mod conflicts;
mod search;
#[cfg(test)]
mod tests;

use crate::front::tree::{Expr, ExprKind, StmtKind};
use crate::front::types::{Type, TypeKind};
use crate::model::scop::{
    Access, Afterwards, Array, ArrayId, Scop, Statement, StatementId, Step, Subscript, Work,
};
pub use conflicts::{conflicts, relaxed};
use polyloom_isl::{Map, PwAff, Result, Set};
pub use search::counters;
use search::{Direction, Search};

/// One access of one statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AccessId {
    pub statement: StatementId,
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// From a write to the reads that see its value.
    Flow,
    /// From a read to the next write of its element.
    Anti,
    /// From a write to the next write of its element.
    Output,
    /// From a read to the next read of its element. It guides locality, and constrains nothing.
    Input,
    /// From an update to the later ones of its element that commute with it. Either may run first,
    /// but not both at once. Only [`relaxed`] makes these.
    Commuting,
}

/// The pairs of distinct instances that one pair of accesses orders. Never empty.
#[derive(Clone, Debug)]
pub struct Dependence {
    pub kind: Kind,
    pub array: ArrayId,
    pub source: AccessId,
    pub target: AccessId,
    /// Source instances to target instances, within the model's context.
    pub relation: Map,
}

#[derive(Clone, Debug, Default)]
pub struct Dependences {
    /// Flow, anti and output: an order that keeps all of them keeps the results.
    pub ordering: Vec<Dependence>,
    /// The instances of each read that see a value from before the region.
    pub live_in: Vec<(AccessId, Set)>,
    /// The instances of each write whose value may be read after the region.
    pub live_out: Vec<(AccessId, Set)>,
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

impl Array {
    /// Whether a value keeps its bits and its meaning when it is kept in `other` instead.
    pub fn holds_same_type(&self, other: &Array) -> bool {
        same_type(&self.element, &other.element)
    }
}

fn same_type(a: &Type, b: &Type) -> bool {
    match (&a.kind, &b.kind) {
        (TypeKind::Integer(a), TypeKind::Integer(b)) => a == b,
        (TypeKind::Float(a), TypeKind::Float(b)) | (TypeKind::Complex(a), TypeKind::Complex(b)) => {
            a == b
        }
        (TypeKind::Record(a), TypeKind::Record(b)) => a == b,
        (TypeKind::Pointer(a), TypeKind::Pointer(b)) => {
            std::rc::Rc::ptr_eq(a, b) || same_type(a, b)
        }
        _ => a.spelling.is_some() && a.spelling == b.spelling,
    }
}

impl Dependences {
    pub fn flow(&self) -> impl Iterator<Item = &Dependence> {
        self.ordering.iter().filter(|dependence| dependence.kind == Kind::Flow)
    }

    /// Whether the region reads a value that `array` held before it.
    pub fn is_live_in(&self, scop: &Scop, array: ArrayId) -> bool {
        self.live_in.iter().any(|(read, _)| read.of(scop).array == array)
    }

    /// Whether nothing that the region leaves in `array` is read afterwards.
    pub fn is_dead(&self, scop: &Scop, array: ArrayId) -> bool {
        match scop.array(array).afterwards {
            Afterwards::Live => false,
            Afterwards::Dead => true,
            Afterwards::DeadUnlessLiveIn => !self.is_live_in(scop, array),
        }
    }

    /// The same dependences, apart by array.
    pub fn by_array(&self, scop: &Scop) -> Vec<Dependences> {
        let mut parts = vec![Dependences::default(); scop.arrays.len()];
        for dependence in &self.ordering {
            parts[dependence.array.0].ordering.push(dependence.clone());
        }
        for entry in &self.live_in {
            parts[entry.0.of(scop).array.0].live_in.push(entry.clone());
        }
        for entry in &self.live_out {
            parts[entry.0.of(scop).array.0].live_out.push(entry.clone());
        }
        parts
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
    let variable = array.symbol.map(|symbol| &scop.region.symbol(symbol).name);
    let steps = array.home.as_ref().map(|home| home.steps.as_slice());
    if matches!(steps, Some([Step::Text(text)]) if Some(text) == variable) {
        return scop.space.tuple(array.rank).universe();
    }
    let certain = accesses.filter(|id| !id.of(scop).conditional);
    let elements = certain.filter_map(|id| exact_relation(scop, id)).map(|exact| exact.range());
    elements.fold(scop.space.tuple(array.rank).empty(), |all, next| all.union(&next)).coalesce()
}

/// Where `index` is at least 0 and less than `extent`, a function of the parameters.
pub fn below(index: &PwAff, extent: &PwAff) -> Set {
    let extent = extent.project_domain_on_params().insert_domain(&index.domain_space());
    index.non_negative_set().intersect(&index.lt_set(&extent))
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

pub fn analyse(scop: &Scop) -> Result<Dependences> {
    let mut all = Dependences::default();
    for (array, accesses) in scop.array_ids().zip(accesses_by_array(scop)) {
        let part = analyse_array(scop, array, &accesses)?;
        all.ordering.extend(part.ordering);
        all.live_in.extend(part.live_in);
        all.live_out.extend(part.live_out);
    }
    Ok(all)
}

/// The dependences through one array, given all its `accesses`.
pub fn analyse_array(scop: &Scop, array: ArrayId, accesses: &[AccessId]) -> Result<Dependences> {
    let reads = || accesses.iter().copied().filter(|id| id.of(scop).reads);
    let writes: Vec<AccessId> = accesses.iter().copied().filter(|id| id.of(scop).writes).collect();
    let earlier = Search::new(scop, &writes, Direction::Earlier);
    let later = Search::new(scop, &writes, Direction::Later);
    let mut found = Dependences::default();
    for read in reads() {
        let unmatched = earlier.run(Kind::Flow, read, &read.touched(scop), &mut found.ordering)?;
        if !unmatched.is_empty()? {
            found.live_in.push((read, unmatched.domain().coalesce()));
        }
    }
    for read in reads().filter(|read| !read.of(scop).writes) {
        // Where the instance itself writes the element next, its output dependence takes over.
        let own = writes.iter().filter(|write| write.statement == read.statement);
        let rest = own.fold(read.touched(scop), |rest, own| rest.subtract(&own.of(scop).relation));
        later.run(Kind::Anti, read, &rest, &mut found.ordering)?;
    }
    let dead = found.is_dead(scop, array);
    for &write in &writes {
        let last = later.run(Kind::Output, write, &write.touched(scop), &mut found.ordering)?;
        if !dead && !last.is_empty()? {
            found.live_out.push((write, last.domain().coalesce()));
        }
    }
    Ok(found)
}

/// The input dependences, which cost as much again and which few callers need.
pub fn input(scop: &Scop) -> Result<Vec<Dependence>> {
    let mut found = Vec::new();
    for mut reads in accesses_by_array(scop) {
        reads.retain(|id| id.of(scop).reads);
        let later = Search::new(scop, &reads, Direction::Later);
        for &read in &reads {
            later.run(Kind::Input, read, &read.touched(scop), &mut found)?;
        }
    }
    Ok(found)
}
