//! Where unroll-and-jam pays.
//!
//! Where the inner loop is a recurrence, the jammed iterations are independent chains that hide each
//! other's latency. Where it updates one row again and again, they share the loads and stores.

use super::{Lowering, locality};
use crate::cost::strides::Motion;
use crate::diag::Gain;
use crate::model::scop::{Access, StatementId};
use crate::plan::Node;
use crate::target::tuning::jam::{CHAINS, MOST_ACCESSES};
use crate::transform::jam::unroll_and_jam;
use crate::transform::recipes::is_short;
use crate::transform::{Fallible, Group, Row};
use itertools::Itertools;
use polyloom_isl::Result;

/// The group jammed, if it has just two loops left, both long.
pub fn jammed(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let band = group.band()?;
    if band.rows.len() < 2 || !band.body.is_straight() {
        return Ok(None);
    }
    let band = locality::best_order(group, band)?;
    let [outer, inner] = &band.rows[..] else { return Ok(None) };
    if is_short(group, outer)? || locality::innermost(group, &band)? != Some(1) {
        return Ok(None);
    }
    let chains = group.enter(outer)?.recurrences(inner)?;
    let Some(factor) = factor(group, &band.rows, &chains)? else { return Ok(None) };
    // Statements that run at different values of the two loops are better jammed apart.
    let times = group.members.iter().map(|member| member.inside(outer).inside(inner).times());
    let components = group.components();
    if components.len() > 1 && !times.tuple_windows().try_all(|(a, b)| a.is_equal(&b))? {
        return at.each(group, &components).map(Some);
    }
    let (kind, _) = at.start(group, at.threads(group, outer, factor)?);
    at.note(group, Gain::Jammed, format!("{factor} iterations of the outer loop advance together"));
    Ok(Some(unroll_and_jam(at.promoter, group, &band, factor, !chains.is_empty())?.in_loop(kind)))
}

/// How many iterations to jam, where the inner of the `rows` has these `chains`.
fn factor(group: &Group, rows: &[Row], chains: &[Vec<StatementId>]) -> Result<Option<i64>> {
    let (mut pays, mut loads) = (false, 0);
    for member in group.deepest() {
        let Some(motions) = group.motions(member, rows, 0)? else { continue };
        if group.step(member, rows, 1)?.is_none() {
            continue;
        }
        let accesses = &group.statement(member).accesses;
        // Each copy would have borders of its own, and so the inner loop could not shed them.
        if accesses.iter().any(Access::has_piecewise_last_subscript) {
            return Ok(None);
        }
        pays |= chains.iter().flatten().contains(&member.statement)
            || accesses
                .iter()
                .zip(motions)
                .any(|(it, motion)| it.writes && motion == Motion::Still);
        loads +=
            accesses.iter().filter(|it| group.scop.array(it.array).home.is_some()).count() as i64;
    }
    let chains = chains.len().clamp(1, 2) as i64;
    let fits = |factor: &i64| pays && loads * factor <= MOST_ACCESSES && chains * factor <= CHAINS;
    Ok([CHAINS, CHAINS / 2, CHAINS / 4].into_iter().find(fits))
}
