//! Where values are kept: expansion before scheduling, and contracted buffers after it.

mod basis;
mod bounds;
mod coalesce;
mod conflicts;
mod contract;
mod fills;
mod footprint;
mod home;
mod peel;
mod privatize;
mod scopes;
mod sizes;
#[cfg(test)]
mod tests;
mod webs;
mod write_backs;

pub use fills::sink as sink_fills;
pub use footprint::{Footprint, contracted, footprints};
pub use home::return_home;

use crate::deps::{self, Dependences};
use crate::model::scop::Scop;
use crate::options::Goal;
use crate::plan::Node;
use crate::timeline::{self, Use};
use polyloom_isl::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expansion {
    /// Temporaries leave their homes, and the iterations of a loop stop sharing scalars and
    /// scratch arrays.
    Privatize,
    /// The same, but first an accumulator that ends in an array element moves into that element.
    Coalesce,
}

/// A model with the dataflow of `scop` and fewer false dependences, or `None` if nothing changes.
pub fn expand(scop: &Scop, dependences: &Dependences, how: Expansion) -> Result<Option<Scop>> {
    let coalesce = (how == Expansion::Coalesce).then_some(coalesce::accumulators as Step);
    let mut latest: Option<(Scop, Dependences)> = None;
    for step in [sizes::without_tiny as Step, peel::last_iterations].into_iter().chain(coalesce) {
        let (scop, dependences) = latest.as_ref().map_or((scop, dependences), |(a, b)| (a, b));
        if let Some(next) = step(scop, dependences)? {
            let dependences = deps::analyse(&next)?;
            latest = Some((next, dependences));
        }
    }
    match latest {
        Some((scop, dependences)) => {
            Ok(privatize::temporaries(&scop, &dependences)?.or(Some(scop)))
        }
        None => privatize::temporaries(scop, dependences),
    }
}

type Step = fn(&Scop, &Dependences) -> Result<Option<Scop>>;

/// Gives every used array that has neither a home nor a buffer a contracted buffer, in scopes as
/// deep as its values' lifetimes allow. `dependences` are those of `scop`, and `root` is final.
pub fn assign(scop: &Scop, dependences: &Dependences, root: Node, goal: Goal) -> Result<Node> {
    let root = write_backs::sink(scop, dependences, root)?;
    let sites = timeline::sites(scop, &root);
    let estimate = bounds::Estimate::new(scop, &sites);
    let per_array =
        timeline::uses_by_array(scop, &sites).into_iter().zip(dependences.by_array(scop));
    let mut buffers = Vec::new();
    for (array, (mut uses, dependences)) in scop.array_ids().zip(per_array) {
        uses.retain(|one| scop.array(array).home.is_none() && !has_buffer(one));
        for (place, uses) in scopes::find(&uses, &dependences)? {
            let buffer = contract::buffer(uses, &dependences, place.depth, goal, &estimate)?;
            buffers.push((place, buffer));
        }
    }
    Ok(scopes::insert(root, buffers))
}

fn has_buffer(one: &Use) -> bool {
    one.site.path.iter().any(|ancestor| match ancestor.node {
        Node::Scope(buffers, _) => buffers.iter().any(|buffer| buffer.array == one.access.array),
        _ => false,
    })
}
