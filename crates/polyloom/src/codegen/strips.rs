//! The heights of strips, which are chosen at run time.

use super::actions::Item;
use super::printer::Printer;
use super::sum::Sum;
use super::threads::THREADS;
use crate::plan::LoopKind;
use crate::target::prelude;
use itertools::Itertools;
use polyloom_isl::{Dim, Result};

/// Below this, a strip would spend most of its time on the rows that it recomputes.
const LEAST_STRIP_HEIGHT: i128 = 16;

/// Each height parameter, with the value that gives every thread one strip.
pub fn heights(printer: &Printer, item: &Item, depth: usize) -> Result<Vec<(usize, Sum)>> {
    match item {
        Item::Loop(LoopKind::Strips { height }, body) => {
            let starts = body.actions().into_iter().map(|action| {
                let single_rows = action.times[depth + 1].fix(Dim::Param, *height, 1);
                single_rows.remove_dims(Dim::Set, 0, depth).remove_divs().eliminate(
                    Dim::Param,
                    *height,
                    1,
                )
            });
            let Some(starts) = starts.tree_reduce(|a, b| a.union(&b)) else {
                return Ok(Vec::new());
            };
            let hull = starts.simple_hull().to_set();
            let starts = if hull.is_bounded()? { hull } else { starts.coalesce() };
            let rows = printer.value(&starts.dim_max(0).sub(&starts.dim_min(0)).coalesce())?;
            let share = Sum::term(format!("{} / {}", rows.operand(), printer.require(&THREADS)));
            Ok(vec![(
                *height,
                printer.call(&prelude::MAX, &share.offset(1), &Sum::number(LEAST_STRIP_HEIGHT)),
            )])
        }
        _ => {
            let depth = depth + usize::from(matches!(item, Item::Loop(..)));
            item.children()
                .iter()
                .map(|child| heights(printer, child, depth))
                .flatten_ok()
                .collect()
        }
    }
}
