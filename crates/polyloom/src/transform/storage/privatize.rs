//! Moves webs to arrays of their own, with a coordinate for each loop whose iterations need not
//! share them.

use super::webs::{self, Web};
use crate::deps::{AccessId, Dependences, Kind, accesses_by_array};
use crate::model::scop::{Access, Afterwards, Array, ArrayId, Scop, Statement, Subscript, Work};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::collections::BTreeMap;

/// The most parts into which a statement is split to keep its live-in reads at home: enough for
/// the edges, corners and interior of an image.
const MAX_PARTS: usize = 9;

/// Where the accesses of a web go.
#[derive(Clone)]
struct Move {
    array: ArrayId,
    /// The levels of the loops whose iterators become leading coordinates.
    loops: Vec<usize>,
}

/// Some instances of a statement, and which of its moved reads stay at home for them.
type Part = (Set, Vec<usize>);

pub fn temporaries(scop: &Scop, dependences: &Dependences) -> Result<Option<Scop>> {
    let whole = |statement: &Statement| vec![(statement.domain.clone(), Vec::new())];
    let mut rewrite = Rewrite {
        scop,
        dependences,
        arrays: scop.arrays.clone(),
        moves: BTreeMap::new(),
        parts: scop.statements.iter().map(whole).collect(),
        write_backs: Vec::new(),
    };
    let per_array = accesses_by_array(scop).into_iter().zip(dependences.by_array(scop));
    for (array, (accesses, own)) in scop.array_ids().zip(per_array) {
        if webs::obstacle_in_text(scop, array, &accesses).is_none() {
            let webs = webs::find(scop, &accesses, &own);
            let is_open = !webs::open_coordinates(scop, array, &accesses).is_empty();
            for web in &webs {
                rewrite.consider(array, web, &own, webs.len() == 1, is_open)?;
            }
        }
    }
    Ok((!rewrite.moves.is_empty()).then(|| rewrite.finish()))
}

struct Rewrite<'a> {
    scop: &'a Scop,
    dependences: &'a Dependences,
    arrays: Vec<Array>,
    moves: BTreeMap<AccessId, Move>,
    /// Per statement.
    parts: Vec<Vec<Part>>,
    write_backs: Vec<(AccessId, Set)>,
}

impl Rewrite<'_> {
    /// Moves `web` if that can be done and may pay. `own` are the dependences of `array`.
    /// One that `is_open` has no declared length where data picks an element.
    fn consider(
        &mut self,
        array: ArrayId,
        web: &Web,
        own: &Dependences,
        alone: bool,
        is_open: bool,
    ) -> Result<()> {
        let scop = self.scop;
        let from = scop.array(array);
        if web.writes(scop).is_empty() || !web.can_write_back(scop) {
            return Ok(());
        }
        let dead = own.is_dead(scop, array);
        let reused = own.ordering.iter().any(|one| one.kind != Kind::Flow);
        let live_in = from.home.is_some() && !web.live_in.is_empty();
        if live_in && (!dead || reused || from.rank == 0) {
            return Ok(());
        }
        let scratch = reused && (from.rank == 0 || !web.flow.is_empty());
        let loops = if scratch { web.private_loops(scop, self.dependences)? } else { Vec::new() };
        let worthwhile = match from.home {
            None => !alone,
            Some(_) => dead && !is_open || from.rank == 0 && web.live_out.is_empty(),
        };
        if !worthwhile && loops.is_empty() {
            return Ok(());
        }
        let Some(extents) = web.extents(scop)? else { return Ok(()) };
        if live_in && !self.split_live_in(web)? {
            return Ok(());
        }
        let to = Move { array: ArrayId(self.arrays.len()), loops };
        self.arrays.push(Array {
            name: from.name.clone(),
            symbol: None,
            stands_for: from.symbol.or(from.stands_for),
            element: from.element.clone(),
            rank: to.loops.len() + from.rank,
            home: None,
            extents: to.loops.iter().map(|_| None).chain(extents).collect(),
            afterwards: Afterwards::Dead,
        });
        self.moves.extend(web.accesses.iter().map(|&id| (id, to.clone())));
        self.write_backs.extend(web.live_out.iter().map(|&entry| entry.clone()));
        Ok(())
    }

    /// Splits statements so that each read of `web` is live-in throughout a part or nowhere in it.
    /// Returns false, having changed nothing, if that cannot be done.
    fn split_live_in(&mut self, web: &Web) -> Result<bool> {
        let mut changed: BTreeMap<usize, Vec<Part>> = BTreeMap::new();
        for (read, instances) in web.live_in.iter().copied() {
            let access = read.of(self.scop);
            let own = &self.scop.statement(read.statement).accesses;
            let passes_on =
                own.iter().any(|one| one.array == access.array && one.writes && one.reads);
            if passes_on || access.affine_subscripts().is_none() || is_reread(self.scop, *read)? {
                return Ok(false);
            }
            let at = read.statement.0;
            let instances = instances.gist_params(&self.scop.context);
            let mut parts = Vec::new();
            for (domain, at_home) in changed.get(&at).unwrap_or(&self.parts[at]) {
                let also = at_home.iter().copied().chain([read.index]).collect();
                let halves = [
                    (domain.intersect(&instances), also),
                    (domain.subtract(&instances), at_home.clone()),
                ];
                for (half, at_home) in halves {
                    if !half.intersect_params(&self.scop.context).is_empty()? {
                        parts.push((half.coalesce().remove_redundancies(), at_home));
                    }
                }
            }
            if parts.len() > MAX_PARTS {
                return Ok(false);
            }
            changed.insert(at, parts);
        }
        changed.into_iter().for_each(|(at, parts)| self.parts[at] = parts);
        Ok(true)
    }

    fn finish(self) -> Scop {
        let scop = self.scop;
        let mut statements = Vec::new();
        for (id, parts) in scop.statement_ids().zip(&self.parts) {
            for (domain, at_home) in parts {
                let mut part = scop.statement(id).restricted(domain);
                for (index, access) in part.accesses.iter_mut().enumerate() {
                    let to = self.moves.get(&AccessId { statement: id, index });
                    if let Some(to) = to.filter(|_| !at_home.contains(&index)) {
                        *access = to.apply(access);
                    }
                }
                statements.push(part);
            }
        }
        let end = statements.iter().map(|statement| statement.position[0] + 1).max().unwrap_or(0);
        for (place, (write, instances)) in (end..).zip(&self.write_backs) {
            let origin = scop.statement(write.statement).restricted(instances);
            let home = Access {
                node: None,
                reads: false,
                conditional: false,
                ..origin.accesses[write.index].clone()
            };
            let source = Access { reads: true, writes: false, ..self.moves[write].apply(&home) };
            statements.push(Statement {
                name: format!("{} (copy home)", origin.name),
                position: [place].into_iter().chain(origin.loops.iter().map(|_| 0)).collect(),
                accesses: vec![source, home],
                work: Work::WriteBack(write.index),
                ..origin
            });
        }
        Scop { arrays: self.arrays, statements, ..scop.clone() }
    }
}

/// Whether no constant bounds the instances in which an access reads one element, as in a product
/// or a convolution. Cutting such a statement costs more than a smaller array could save.
fn is_reread(scop: &Scop, read: AccessId) -> Result<bool> {
    let elements = read.touched(scop).remove_divs();
    let distances = elements.apply_range(&elements.reverse()).deltas();
    Ok(!distances.remove_dims(Dim::Param, 0, scop.parameters.len()).is_bounded()?)
}

impl Move {
    fn apply(&self, access: &Access) -> Access {
        let space = access.relation.space().domain();
        let leading = self.loops.iter().map(|&level| space.coordinate(level)).collect_vec();
        let subscripts = leading.iter().map(|iterator| Subscript::Affine(iterator.to_piecewise()));
        Access {
            array: self.array,
            subscripts: subscripts.chain(access.subscripts.iter().cloned()).collect(),
            relation: space.function(&leading).to_map().flat_range_product(&access.relation),
            ..access.clone()
        }
    }
}
