//! OpenMP directives, and the heights of strips.

use super::actions::Item;
use super::c::Stmt;
use super::prelude;
use super::printer::Printer;
use super::sum::Sum;
use crate::plan::{LoopKind, Threads};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result};

/// Below this, a strip would spend most of its time on the rows that it recomputes.
const LEAST_STRIP_HEIGHT: i128 = 16;

pub fn directive(clauses: &[String]) -> Stmt {
    let clauses = clauses.iter().map(|clause| format!(" {clause}")).join("");
    Stmt::Directive(format!("#ifdef _OPENMP\n#pragma omp parallel for{clauses}\n#endif"))
}

pub fn parallel(
    printer: &Printer,
    threads: &Threads,
    collapse: bool,
    copies: Option<String>,
) -> Result<Stmt> {
    let mut clauses = Vec::new();
    if collapse {
        clauses.push("collapse(2)".into());
    }
    if threads.uneven {
        clauses.push("schedule(dynamic)".into());
    }
    clauses.extend(
        reaches(printer, &threads.work, threads.minimum_work)?.map(|test| format!("if({test})")),
    );
    clauses.extend(copies);
    Ok(directive(&clauses))
}

/// The test that the product of `factors` is at least `minimum`, unless it is a constant.
pub fn reaches(printer: &Printer, factors: &[PwAff], minimum: i64) -> Result<Option<String>> {
    let factors: Vec<Sum> = factors.iter().map(|factor| printer.value(factor)).try_collect()?;
    let known = factors.iter().filter_map(Sum::as_number).fold(1, i128::saturating_mul).max(1);
    let unknown = factors.iter().filter(|factor| factor.as_number().is_none());
    // In floating point, because the product of sizes may not fit in an integer.
    let product = unknown.map(Sum::operand).join(" * ");
    Ok((!product.is_empty())
        .then(|| format!("(double){product} >= {}", i128::from(minimum) / known)))
}

/// Each height parameter, with the value that gives every thread one strip.
pub fn strip_heights(printer: &Printer, item: &Item, depth: usize) -> Result<Vec<(usize, Sum)>> {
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
            let share =
                Sum::term(format!("{} / {}", rows.operand(), printer.require(&prelude::THREADS)));
            Ok(vec![(
                *height,
                printer.call(&prelude::MAX, &share.offset(1), &Sum::number(LEAST_STRIP_HEIGHT)),
            )])
        }
        Item::Loop(_, body) => strip_heights(printer, body, depth + 1),
        Item::Scope(_, body) | Item::When(_, body) | Item::Stage { body, .. } => {
            strip_heights(printer, body, depth)
        }
        Item::Sequence(children) => {
            children.iter().map(|child| strip_heights(printer, child, depth)).flatten_ok().collect()
        }
        Item::Action(_) => Ok(Vec::new()),
    }
}
