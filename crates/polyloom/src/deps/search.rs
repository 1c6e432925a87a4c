//! The nearest access to the same element, earlier or later in the order of the text.

use super::residues::Residues;
use super::{AccessId, Dependence, Kind, elimination};
use crate::model::scop::{Scop, Statement, StatementId};
use itertools::Itertools;
use polyloom_isl::{Error, LastSources, Map, MultiAff, PlacedAccess, Result};
use std::cell::RefCell;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Earlier,
    Later,
}

/// A search among some accesses of one array. isl looks only backwards through loops that count
/// up, so a search for later accesses hands it the mirror image of the program.
pub struct Search<'a> {
    scop: &'a Scop,
    direction: Direction,
    candidates: Vec<Reference>,
    /// Of the counters of each statement so far.
    strides: RefCell<BTreeMap<StatementId, Residues>>,
}

/// An access, or a part of one.
struct Reference {
    id: AccessId,
    placed: PlacedAccess,
    residues: Residues,
    /// In the model's memo. Equal relations in one loop body have one number.
    number: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        scop: &'a Scop,
        candidates: &[AccessId],
        direction: Direction,
    ) -> Result<Search<'a>> {
        let mut search =
            Search { scop, direction, candidates: Vec::new(), strides: RefCell::default() };
        search.candidates =
            candidates.iter().map(|&id| search.reference(id, &id.touched(scop))).try_collect()?;
        Ok(search)
    }

    fn reference(&self, id: AccessId, relation: &Map) -> Result<Reference> {
        let (statement, placed) =
            (self.scop.statement(id.statement), self.direction.place(self.scop, id, relation));
        let down = statement.loops.iter().map(|it| it.counts_down).collect_vec();
        let mut strides = self.strides.borrow_mut();
        let strides =
            strides.entry(id.statement).or_insert_with(|| Residues::of_counters(&statement.domain));
        let residues = Residues::of(self.scop, id, relation, strides);
        // Outside all loops, it only keeps the lists in the memo short.
        let body = &statement.position[..statement.depth().max(1)];
        let place = format!("{:?}", (&residues, self.direction, body, down));
        Ok(Reference { id, placed, residues, number: self.scop.memo.number(place, relation)? })
    }

    /// Adds to `found` the dependences between `part` of the relation of `from` and the nearest
    /// candidates, and returns what is left of `part`.
    pub fn run(
        &self,
        kind: Kind,
        from: AccessId,
        part: &Map,
        found: &mut Vec<Dependence>,
    ) -> Result<Map> {
        if self.candidates.is_empty() || part.plain_is_empty()? {
            return Ok(part.clone());
        }
        let sink = self.reference(from, part)?;
        let near = self.candidates.iter().filter(|it| it.residues.may_meet(&sink.residues));
        let near = unshadowed(&sink, near.collect());
        let nearest =
            self.scop.memo.answer(question(&sink, &near), || {
                match in_same_iteration(&sink, &near) {
                    Some(index) => Ok(LastSources {
                        found: vec![(index, part.domain().identity().coalesce().checked()?)],
                        unmatched: part.space().empty_map(),
                    }),
                    None => self.nearest(&sink, &near),
                }
            })?;
        for (index, relation) in nearest.found.iter().cloned() {
            let (source, target) = match self.direction {
                Direction::Earlier => (near[index].id, from),
                Direction::Later => (from, near[index].id),
            };
            found.push(Dependence {
                kind,
                array: from.of(self.scop).array,
                source,
                target,
                relation,
            });
        }
        Ok(nearest.unmatched.clone())
    }

    /// Each relation leads from earlier instances to later ones, and none is empty.
    fn nearest(&self, sink: &Reference, candidates: &[&Reference]) -> Result<LastSources> {
        let sources = candidates.iter().map(|it| &it.placed).collect_vec();
        let nearest = match sink.placed.last_sources(&sources) {
            Err(Error::Failed(_)) => elimination::last_sources(&sink.placed, &sources),
            outcome => outcome,
        }?;
        let mirror = |it: &Reference| self.direction.mirror(self.scop.statement(it.id.statement));
        let mut found = Vec::new();
        for (index, relation) in nearest.found {
            if !relation.is_empty()? {
                let relation = relation
                    .preimage_domain(&mirror(candidates[index]))
                    .preimage_range(&mirror(sink));
                let relation =
                    if self.direction == Direction::Later { relation.reverse() } else { relation };
                found.push((index, relation.coalesce().checked()?));
            }
        }
        Ok(LastSources {
            found,
            unmatched: nearest.unmatched.preimage_domain(&mirror(sink)).checked()?,
        })
    }
}

/// The candidates but those whose elements a later statement of their loop body touches again,
/// before the sink can.
fn unshadowed<'r>(sink: &Reference, candidates: Vec<&'r Reference>) -> Vec<&'r Reference> {
    let side = |it: &Reference| (it.number, it.placed.position < sink.placed.position);
    let mut last = BTreeMap::new();
    for it in &candidates {
        let place = last.entry(side(it)).or_insert(&it.placed.position);
        *place = (*place).max(&it.placed.position);
    }
    candidates.iter().copied().filter(|it| *last[&side(it)] == it.placed.position).collect()
}

/// The candidate that comes last before the sink in the text, if it touches the same elements in
/// the same iteration.
fn in_same_iteration(sink: &Reference, candidates: &[&Reference]) -> Option<usize> {
    let earlier = (0..candidates.len())
        .filter(|&at| candidates[at].placed.position < sink.placed.position)
        .max_set_by_key(|&at| &candidates[at].placed.position);
    earlier.into_iter().exactly_one().ok().filter(|&at| candidates[at].number == sink.number)
}

/// All that the answer depends on: the relations, and how the statements lie to one another. The
/// scalars of a long loop body then share a few answers.
fn question(sink: &Reference, candidates: &[&Reference]) -> Vec<usize> {
    let all = || candidates.iter().copied().chain([sink]);
    let places = all().flat_map(|it| it.placed.position.iter().enumerate());
    let places = places.sorted().dedup().collect_vec();
    let rank = |place| places.partition_point(|other| *other < place);
    let mut key = Vec::new();
    for it in all() {
        key.push(it.number);
        key.extend(it.placed.position.iter().enumerate().map(rank));
    }
    key
}

impl Direction {
    /// Instances to counters that grow against the direction of the search. Its own inverse.
    fn mirror(self, statement: &Statement) -> MultiAff {
        let space = statement.domain.space();
        let counters = statement.loops.iter().enumerate().map(|(at, source)| {
            let negated = source.counts_down != (self == Direction::Later);
            if negated { space.coordinate(at).neg() } else { space.coordinate(at) }
        });
        space.function(&counters.collect_vec())
    }

    fn place(self, scop: &Scop, access: AccessId, relation: &Map) -> PlacedAccess {
        let statement = scop.statement(access.statement);
        let sign = if self == Direction::Later { -1 } else { 1 };
        // A test such as `dx || dy` gives pieces that overlap, and isl would compare each with each.
        let is_cut = statement.domain.basic_sets().is_ok_and(|it| it.len() > 1);
        let relation = if is_cut { relation.make_disjoint() } else { relation.clone() };
        PlacedAccess {
            relation: relation.preimage_domain(&self.mirror(statement)),
            position: statement.position.iter().map(|&place| sign * place as i64).collect(),
        }
    }
}

/// Instances to counters that grow in the order of the text. Its own inverse.
pub fn counters(statement: &Statement) -> MultiAff {
    Direction::Earlier.mirror(statement)
}
