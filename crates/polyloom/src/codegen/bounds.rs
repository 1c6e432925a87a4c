//! The range of one loop, from the sets of times at which things inside it run.
//!
//! The range covers every set, and `inside` holds nothing that the tests and bounds do not
//! enforce. Each leaf tests what `inside` leaves open, so a loose range costs time but never results.

use crate::loops::{Index, Indexer, Test};
use itertools::Itertools;
use polyloom_isl::{BasicSet, Dim, Error, Result, Set};

/// Beyond this many sets, merging them pairwise costs more than a tight range gains.
const FEW_SETS: usize = 8;

pub struct Range {
    /// Tests on the outer counters, without which nothing inside runs.
    pub guards: Vec<Test>,
    pub first: Index,
    pub last: Index,
    pub step: i64,
    /// What is known in the body.
    pub inside: Set,
}

/// The sets that meet `context`, each once. They have one more coordinate than the context.
/// Merging them makes the range tighter, but may give it bounds that divide.
pub fn live_union(sets: &[&Set], context: &Set, may_merge: bool) -> Result<Option<Set>> {
    let context = context.add_dims(Dim::Set, 1);
    let mut live: Vec<(&Set, Set)> = Vec::new();
    for &set in sets {
        let mut recent = live.iter().rev().take(FEW_SETS);
        if !recent.any(|(known, _)| known.plain_is_equal(set) == Ok(true)) {
            let here = set.intersect(&context);
            live.extend((!here.is_empty()?).then_some((set, here)));
        }
    }
    let few = may_merge && live.len() <= FEW_SETS;
    let live = live.into_iter().map(|(set, here)| if few { here } else { set.clone() });
    let union = live.tree_reduce(|a, b| a.union(&b));
    Ok(union.map(|union| if few { union.coalesce() } else { union }))
}

/// The range of the last coordinate of `times`, where `context` holds for the others.
pub fn range(indexer: &Indexer, times: &Set, context: &Set) -> Result<Range> {
    let counter = context.dim(Dim::Set)?;
    let context = context.add_dims(Dim::Set, 1);
    let shape = times.remove_unknown_divs().remove_divs_involving_dims(Dim::Set, counter, 1);
    let hull = Bounds::of(indexer, &shape.simple_hull(), &context, counter)?;
    let (mut lower, mut upper, mut inside) = (hull.lower, hull.upper, hull.enforced);

    let parts = shape.basic_sets()?;
    if parts.len() > 1 && (parts.len() <= FEW_SETS / 2 || lower.is_empty() || upper.is_empty()) {
        let own: Vec<_> =
            parts.iter().map(|part| Bounds::of(indexer, part, &inside, counter)).try_collect()?;
        let outermost = |side: fn(&Bounds) -> &Vec<Index>, is_lower: bool| {
            let tightest = own.iter().map(|bounds| Index::extreme(side(bounds).clone(), is_lower));
            Index::extreme(tightest.collect::<Option<_>>()?, !is_lower)
        };
        lower.extend(outermost(|bounds| &bounds.lower, true));
        upper.extend(outermost(|bounds| &bounds.upper, false));
    }
    let unbounded = || Error::Failed(format!("a loop over {times} has no bound"));
    let mut first = Index::extreme(lower, true).ok_or_else(unbounded)?;
    let last = Index::extreme(upper, false).ok_or_else(unbounded)?;

    let mut step = 1;
    if first != last
        && times.basic_sets()?.iter().all(|part| part.dim(Dim::Div).is_ok_and(|count| count > 0))
    {
        let stride = times.stride(counter);
        step = stride.stride().to_i64()?;
        if step > 1 {
            // A fraction is whole only at the times. Knowing it to be whole would claim a stride
            // of an outer counter that no loop need enforce.
            let offset = stride.offset().floor();
            let gap = indexer.affine(&offset)?.plus(-1, &first);
            first = first.plus(1, &gap.remainder(step.into()));
            let space = inside.space();
            inside = inside.intersect(
                &space.coordinate(counter).sub(&offset).modulo(step).eq_set(&space.constant(0)),
            );
        }
    }
    Ok(Range { guards: hull.guards, first, last, step, inside })
}

struct Bounds {
    lower: Vec<Index>,
    upper: Vec<Index>,
    guards: Vec<Test>,
    enforced: Set,
}

impl Bounds {
    /// The constraints of `set` that `context` does not imply.
    fn of(indexer: &Indexer, set: &BasicSet, context: &Set, counter: usize) -> Result<Bounds> {
        let mut bounds = Bounds {
            lower: Vec::new(),
            upper: Vec::new(),
            guards: Vec::new(),
            enforced: context.clone(),
        };
        let mut outer = context.space().universe();
        for constraint in set.to_set().gist(context).compute_divs().simple_hull().constraints()? {
            let expression = constraint.expression();
            let factor = expression.coefficient(Dim::In, counter).to_i64()?;
            let rest = expression.set_coefficient(Dim::In, counter, 0);
            if rest.involves_dims(Dim::In, counter, 1)? {
                continue;
            }
            let this = constraint.to_basic_set().to_set();
            if factor == 0 {
                outer = outer.intersect(&this);
                continue;
            }
            bounds.enforced = bounds.enforced.intersect(&this);
            // factor * counter + rest >= 0 bounds the counter by -rest / factor.
            let (rest, size) = (indexer.affine(&rest)?, i128::from(factor.abs()));
            let bound = if factor > 0 { rest.scaled(-1) } else { rest };
            let equality = constraint.is_equality()?;
            if factor > 0 || equality {
                bounds.lower.push(bound.clone().offset(size - 1).floor(size));
            }
            if factor < 0 || equality {
                bounds.upper.push(bound.floor(size));
            }
        }
        // isl may restate a test on the outer counters with a division that names this one.
        let outer = outer.compute_divs().remove_divs_involving_dims(Dim::Set, counter, 1);
        bounds.guards = indexer.tests(&outer)?;
        bounds.enforced = bounds.enforced.intersect(&outer);
        Ok(bounds)
    }
}
