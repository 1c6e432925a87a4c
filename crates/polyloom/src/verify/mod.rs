//! Proves a plan right against the region's own model. The only maker of [`Verified`].
//! [`check_loops`] goes on from there to the generated loops.
//!
//! The proof has steps, each of which takes the ones before it as given:
//!
//! 1. `shape`: the plan is well formed, so that the other steps can read it. `computed` does
//!    the same for what a promotion holds in place of its elements.
//! 2. `rewrite`: the plan's model, run in the order of its text, computes what the region does.
//! 3. `order`: the tree keeps that model's dataflow, if each element has a cell of its own.
//! 4. `buffers`: elements that share a cell never need it at the same time.
//! 5. `promotions`: a promoted access has the effect of the access that it stands for.
//! 6. `reductions`: the updates that step 3 leaves unordered do commute, and do not race.
//! 7. `staging`: a buffer in a scratchpad cannot be told from the home that the other steps see.

mod buffers;
mod computed;
mod loops;
mod order;
mod promotions;
mod reductions;
mod relaxation;
mod rewrite;
mod shape;
#[cfg(test)]
pub mod sketch;
mod staging;
#[cfg(test)]
mod tests;

pub use loops::{CheckedLoops, check_loops};

use crate::deps::{self, Dependences};
use crate::model::scop::Scop;
use crate::plan::{Buffer, Node, Plan};
use crate::timeline::{self, Use};
use std::collections::BTreeMap;

/// A plan that computes what its region computes.
#[derive(Debug)]
pub struct Verified(Plan);

impl Verified {
    pub fn plan(&self) -> &Plan {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("{0}")]
    Wrong(String),
    #[error(transparent)]
    Unfinished(#[from] polyloom_isl::Error),
}

type Proof<T = ()> = Result<T, Rejection>;

/// Rejects the plan, in the words given, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($words:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::verify::Rejection::Wrong(format!($($words)+))),
        }
    };
}
use require;

/// The uses of an array that go to one place: its home, or the buffer of one scope.
struct Storage<'a> {
    name: &'a str,
    uses: Vec<Use<'a>>,
    buffer: Option<&'a Buffer>,
    /// The depth of the buffer's scope, and 0 for a home.
    depth: usize,
}

/// `dependences` are those of `original`. Only with `reassociate` may results round differently.
pub fn verify(
    original: &Scop,
    dependences: &Dependences,
    plan: Plan,
    reassociate: bool,
) -> Proof<Verified> {
    let scop = shape::checked_model(original, &plan)?;
    let sites = timeline::sites(&scop, &plan.root);
    shape::check_runs(&sites)?;
    computed::check(&sites)?;
    let dependences = rewrite::check(original, dependences, &scop)?;
    reductions::check_claims(&scop, reassociate)?;
    let dependences = deps::relaxed(&scop, &dependences)?;
    let mut order = order::Order::new(&scop, &sites)?;
    order.check_live_out(&dependences)?;
    let uses = timeline::uses_by_array(&scop, &sites);
    for (uses, dependences) in uses.into_iter().zip(dependences.by_array(&scop)) {
        for storage in storages(&scop, uses)? {
            order.check(&storage, &dependences)?;
            let cells = buffers::check(&storage, &dependences)?;
            promotions::check(original, &storage, &cells)?;
            reductions::check_races(&storage, &dependences)?;
        }
    }
    staging::check(original, &scop, &plan.root, &sites)?;
    Ok(Verified(plan))
}

/// Sorts the uses of one array by the innermost scope that holds it.
fn storages<'a>(scop: &'a Scop, uses: Vec<Use<'a>>) -> Proof<Vec<Storage<'a>>> {
    let mut by_scope: BTreeMap<Option<usize>, Storage> = BTreeMap::new();
    for one in uses {
        let array = scop.array(one.access.array);
        let scope = one.site.path.iter().rev().find_map(|ancestor| {
            let Node::Scope(buffers, _) = ancestor.node else { return None };
            let buffer = buffers.iter().find(|buffer| buffer.array == one.access.array)?;
            Some((ancestor, buffer))
        });
        require!(
            scope.is_some() != array.home.is_some(),
            "`{}` must have either a home or a buffer at {}",
            array.name,
            one.site.statement().name
        );
        let storage = by_scope.entry(scope.map(|(scope, _)| scope.id)).or_insert(Storage {
            name: &array.name,
            uses: Vec::new(),
            buffer: scope.map(|(_, buffer)| buffer),
            depth: scope.map_or(0, |(scope, _)| scope.depth),
        });
        storage.uses.push(one);
    }
    Ok(by_scope.into_values().collect())
}
