//! The parts of a long sum, which `normalize` has cut, each in a pass of its own over a strip.

use super::{Lowering, locality};
use crate::diag::Gain;
use crate::model::scop::Access;
use crate::plan::Node;
use crate::target::tuning::passes::{ELEMENTS, ROWS};
use crate::transform::{Group, Order};
use polyloom_isl::Result;

pub fn in_strips(at: Lowering, group: &Group) -> Result<Option<Node>> {
    let (region, scop) = (&group.scop.region, group.scop);
    // A private copy keeps only the name, which no other variable has.
    let is_partial = |it: &Access| {
        let mut sums = region.obligations.partial_sums.iter();
        sums.any(|&sum| region.symbol(sum).name == scop.array(it.array).name)
    };
    let Order::Loop(row, _) = &group.order else { return Ok(None) };
    let (parts, loops) = (group.components(), group.text_depth().saturating_sub(group.depth()));
    if !group.statements().all(|it| it.accesses.iter().any(is_partial)) || parts.len() < 2 {
        return Ok(None);
    } else if loops > 2 {
        return locality::next_loop(at, group).map(Some);
    }
    at.note(group, Gain::Split, "a sum over many arrays runs in passes over a few at a time");
    let height = if loops == 2 { ROWS } else { ELEMENTS };
    let (kind, inside) = at.start(group, at.threads(group, row, height)?);
    let strip = group.enter(&row.tiles(height))?;
    Ok(Some(Lowering { tiled: true, blocked: true, ..inside }.each(&strip, &parts)?.in_loop(kind)))
}
