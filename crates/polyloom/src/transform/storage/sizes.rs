//! Leaves to the original loops the tiny sizes at which a temporary is read before it is written.
//!
//! Code for a border often reads what the interior wrote. Where there is no interior that read
//! is live-in, which would tie the whole array to its home. So would sizes that do not fit each
//! other, at which a program reads what `malloc` has left.

use crate::deps::{Dependences, Kind};
use crate::model::assumptions::{Assumption, Test};
use crate::model::scop::{Afterwards, Array, Scop};
use crate::target::tuning::storage::TINY;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};

/// `scop` with a run-time test that rules out such sizes, if there are any.
pub fn without_tiny(scop: &Scop, dependences: &Dependences) -> Result<Option<Scop>> {
    let within = |bounds: &[Option<i64>]| {
        let bounds = bounds.iter().enumerate().filter_map(|(at, bound)| Some((at, (*bound)?)));
        bounds
            .fold(scop.space.universe(), |set, (at, bound)| set.lower_bound(Dim::Param, at, bound))
    };
    let mut bounds = vec![Some(TINY); scop.parameters.len()];
    let ample = within(&bounds).intersect(&scop.context);
    let (mut trouble, mut unset) = (scop.space.empty(), scop.space.empty());
    let mut kept = Vec::new();
    for (at, (array, own)) in scop.arrays.iter().zip(dependences.by_array(scop)).enumerate() {
        let sizes = own.live_in.iter().map(|(_, instances)| instances.params());
        let sizes: Set = sizes.fold(scop.space.empty(), |all, next| all.union(&next));
        if array.home.is_none() || sizes.is_empty()? {
            continue;
        } else if !sizes.is_disjoint(&ample)? {
            let more = unset.union(&sizes);
            let readers = own.live_in.iter().map(|it| &scop.statement(it.0.statement).domain);
            let running = || readers.fold(ample.clone(), |all, it| all.intersect(&it.params()));
            if is_unset(scop, array) && !running().is_subset(&more)? {
                unset = more;
            }
            continue;
        }
        // It would seem dead, but a later call at a tiny size reads what this one leaves.
        kept.extend((array.afterwards == Afterwards::DeadUnlessLiveIn).then_some(at));
        if array.rank > 0 && (array.afterwards == Afterwards::Dead || is_scratch(scop, &own)) {
            trouble = trouble.union(&sizes);
        }
    }
    let mut narrowed = None;
    if !unset.is_empty()? {
        // Whatever is tiny may go with it, and the rest is then convex more often.
        let positive = within(&vec![Some(1); bounds.len()]).intersect(&scop.context);
        let allowed = unset.complement().coalesce().gist(&positive).coalesce();
        let rest = unset.intersect(&allowed).intersect(&scop.context);
        trouble = trouble.union(&rest);
        narrowed =
            Some(assume(scop, allowed, "temporaries are written before they are read".into()));
    }
    let keep = |mut narrowed: Scop| {
        kept.iter().for_each(|&at| narrowed.arrays[at].afterwards = Afterwards::Live);
        narrowed
    };
    if trouble.is_empty()? || ample.is_empty()? {
        return Ok(narrowed.map(keep));
    }
    for at in 0..bounds.len() {
        for weaker in std::iter::once(None).chain((0..=TINY).map(Some)) {
            bounds[at] = weaker;
            if within(&bounds).is_disjoint(&trouble)? {
                break;
            }
        }
    }
    let named = scop.parameters.iter().zip(&bounds);
    let mut words = named.filter_map(|(one, bound)| Some(format!("{} >= {}", one.name, (*bound)?)));
    let text =
        format!("{}, so that temporaries are written before they are read", words.join(" and "));
    Ok(Some(keep(assume(narrowed.as_ref().unwrap_or(scop), within(&bounds), text))))
}

/// Whether an array with these dependences is read, and then written again in a loop around both.
fn is_scratch(scop: &Scop, own: &Dependences) -> bool {
    own.ordering.iter().any(|one| {
        let [source, target] = [one.source, one.target].map(|id| scop.statement(id.statement));
        one.kind != Kind::Flow && target.position < source.position
    })
}

fn assume(scop: &Scop, allowed: Set, text: String) -> Scop {
    let mut narrowed = scop.clone();
    narrowed.context = scop.context.intersect(&allowed).coalesce();
    narrowed.assumptions.push(Assumption { test: Test::Parameters(allowed), text });
    narrowed
}

fn is_unset(scop: &Scop, array: &Array) -> bool {
    let temporary = array.symbol.and_then(|id| scop.region.symbol(id).temporary.as_ref());
    array.is_temporary() && temporary.is_some_and(|it| it.is_unset)
}
