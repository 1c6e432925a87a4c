//! Takes the last iteration out of a loop whose scratch is read afterwards, and cannot be copied home.
//!
//! That iteration then works in the user's storage and leaves there what the original does. The
//! others leave nothing, so they can have private copies.

use super::webs::{self, Web};
use crate::deps::{Dependences, accesses_by_array};
use crate::model::scop::{Scop, Statement};
use crate::transform::Fallible;
use polyloom_isl::{Dim, Map, Result, Set};

/// The end of a loop.
struct Tail {
    /// The loop's place in the text, at each depth up to its own.
    position: Vec<usize>,
    /// The values of the iterators, up to the loop's own.
    iterations: Set,
}

pub fn last_iterations(scop: &Scop, dependences: &Dependences) -> Result<Option<Scop>> {
    let mut tails: Vec<Tail> = Vec::new();
    let per_array = accesses_by_array(scop).into_iter().zip(dependences.by_array(scop));
    for (array, (accesses, own)) in scop.array_ids().zip(per_array) {
        if own.live_out.is_empty() || webs::obstacle_in_text(scop, array, &accesses).is_some() {
            continue;
        }
        for web in webs::find(scop, &accesses, &own) {
            let is_new = !tails.iter().any(|tail| web.statements(scop).any(|it| tail.holds(it)));
            if is_new && web.live_in.is_empty() && !web.flow.is_empty() && !web.can_write_back(scop)
            {
                let tail = Tail::of(scop, dependences, &web)?;
                let is_apart =
                    |new: &Tail| !tails.iter().any(|it| it.position.starts_with(&new.position));
                tails.extend(tail.filter(is_apart));
            }
        }
    }
    if tails.is_empty() {
        return Ok(None);
    }
    let mut statements = Vec::new();
    for statement in &scop.statements {
        // The odd places are free for the tails.
        let position = statement.position.iter().map(|at| 2 * at).collect();
        let spread = Statement { position, ..statement.clone() };
        let Some(tail) = tails.iter().find(|tail| tail.holds(statement)) else {
            statements.push(spread);
            continue;
        };
        let iterations =
            tail.iterations.add_dims(Dim::Set, statement.depth() - tail.position.len());
        let mut last = spread.restricted(&statement.domain.intersect(&iterations).coalesce());
        last.position[tail.position.len() - 1] += 1;
        let others = spread.restricted(&statement.domain.subtract(&iterations).coalesce());
        for part in [others, last] {
            if !part.domain.intersect_params(&scop.context).is_empty()? {
                statements.push(part);
            }
        }
    }
    statements.sort_by(|a, b| a.position.cmp(&b.position));
    Ok(Some(Scop { statements, ..scop.clone() }))
}

impl Tail {
    /// That of the outermost loop to which the web could be private, if it writes all final values.
    fn of(scop: &Scop, dependences: &Dependences, web: &Web) -> Result<Option<Tail>> {
        let Some(&level) = web.private_loops(scop, dependences)?.first() else { return Ok(None) };
        let outer =
            |set: &Set| Ok(set.project_out(Dim::Set, level + 1, set.dim(Dim::Set)? - level - 1));
        let mut all = scop.space.tuple(level + 1).empty();
        for statement in web.statements(scop) {
            all = all.union(&outer(&statement.domain)?);
        }
        let member = scop.statement(web.accesses[0].statement);
        let pairs = all.space().map_from_set().universe_map();
        let same_run = (0..level).fold(pairs, |map, at| map.equate(Dim::In, at, Dim::Out, at));
        let order = if member.loops[level].counts_down { Map::order_lt } else { Map::order_gt };
        let followed = all.coalesce().apply(&order(&same_run, Dim::In, level, Dim::Out, level));
        let iterations = followed.gist_params(&scop.context).complement().coalesce();
        let is_final = |(_, instances): &&(_, Set)| outer(instances)?.is_subset(&iterations);
        let helps = web.live_out.iter().try_all(is_final)? && web.extents(scop)?.is_some();
        Ok(helps.then(|| Tail { position: member.position[..=level].to_vec(), iterations }))
    }

    fn holds(&self, statement: &Statement) -> bool {
        statement.depth() >= self.position.len() && statement.position.starts_with(&self.position)
    }
}
