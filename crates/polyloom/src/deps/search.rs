//! The nearest access to the same element, earlier or later in the order of the text.

use super::{AccessId, Dependence, Kind, elimination};
use crate::model::scop::{Scop, Statement};
use itertools::Itertools;
use polyloom_isl::{Dim, Error, LastSources, Map, MultiAff, PlacedAccess, Result};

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
}

/// The value of each coordinate that is plainly the same for all the elements that an access touches.
struct Constants(Vec<Option<i64>>);

impl Constants {
    fn of(relation: &Map) -> Constants {
        let value = |at| relation.plain_fixed_value(Dim::Out, at).integer().ok().flatten();
        Constants((0..relation.dim(Dim::Out).unwrap_or(0)).map(value).collect())
    }

    fn may_meet(&self, other: &Constants) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
    }
}

/// An access, or a part of one.
struct Reference {
    id: AccessId,
    placed: PlacedAccess,
    constants: Constants,
    /// In the model's memo.
    number: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        scop: &'a Scop,
        candidates: &[AccessId],
        direction: Direction,
    ) -> Result<Search<'a>> {
        let mut search = Search { scop, direction, candidates: Vec::new() };
        search.candidates =
            candidates.iter().map(|&id| search.reference(id, &id.touched(scop))).try_collect()?;
        Ok(search)
    }

    fn reference(&self, id: AccessId, relation: &Map) -> Result<Reference> {
        let (statement, placed) =
            (self.scop.statement(id.statement), self.direction.place(self.scop, id, relation));
        let down = statement.loops.iter().map(|it| it.counts_down).collect_vec();
        let (array, constants) = (id.of(self.scop).array, Constants::of(relation));
        let place =
            format!("{:?}", (array, &constants.0, self.direction, &statement.position, down));
        Ok(Reference { id, placed, constants, number: self.scop.memo.number(place, relation)? })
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
        let near = self
            .candidates
            .iter()
            .filter(|it| it.constants.may_meet(&sink.constants))
            .collect_vec();
        let numbers = near.iter().copied().chain([&sink]).map(|it| it.number).collect();
        let nearest = self.scop.memo.answer(numbers, || self.nearest(&sink, &near))?;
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
