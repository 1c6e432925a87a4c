//! A whole rewritten region: parameters, run-time tests, storage, loops and final values.

use super::c::{self, Listing, Stmt};
use super::errors::Errors;
use super::heap::Allocation;
use super::loops::Nest;
use super::pairs::{self, Remedy};
use super::printer::Printer;
use super::source::Source;
use super::team::Team;
use super::{folding, guards, preparation, strips, temporaries};
use crate::model::scop::Scop;
use crate::plan::Threshold;
use crate::target::prelude::Prelude;
use crate::target::splice::Rewrite;
use crate::verify::Verified;
use itertools::Itertools;
use polyloom_isl::{Result, Set};

use std::rc::Rc;

/// `original` is the region's own model. `summary` says in a few words what was done, for the
/// comment that opens the code. With less work than is `worthwhile`, the original loops run.
pub fn rewrite(
    original: &Scop,
    verified: &Verified,
    prelude: &Prelude,
    summary: &str,
    worthwhile: &[Threshold],
) -> Result<Rewrite> {
    let plan = verified.plan();
    let scop = &plan.scop;
    let printer = Printer::new(scop, prelude);
    let mut guards = guards::tests(scop, &printer, worthwhile)?;
    let remedy = pairs::remedy(original)?;
    if remedy == Remedy::Fallback {
        guards.conditions.insert(0, printer.require(&pairs::KEEPS_PAIRS));
    }

    let mut context = scop.context.remove_divs().simple_hull().to_set();
    for height in plan.root.strip_heights() {
        context = context.lower_bound(polyloom_isl::Dim::Param, height, 1);
    }
    let root = preparation::prepare(scop, &context, &plan.root)?;
    let heights = strips::heights(&printer, &root, 0)?;
    let team = Team::new(&printer, &plan.root)?;
    let errors = Errors::new(&printer, original, team.is_some());
    let mut nest = Nest::new(&printer, errors.as_ref(), remedy == Remedy::Barriers)?;
    let mut loops = nest.item(&root, &context.from_params())?;
    loops.extend(final_values(&printer, &context)?);
    if let Some(errors) = &errors {
        loops = errors.around(loops, team.as_ref().map(Team::errno));
    }

    let heights = heights.into_iter().unique_by(|(height, _)| *height);
    let mut fast = heights
        .map(|(at, value)| printer.constant(&printer.parameter(at).to_string(), value))
        .collect_vec();
    fast.extend(
        c::mentions(&loops, &nest.zero).then(|| folding::declaration(&printer, &nest.zero)),
    );
    fast.extend(nest.vector_types.declarations());
    let mut code = guards.setup;
    let mut otherwise = (!guards.conditions.is_empty()).then(|| "else".to_string());
    let allocation = nest.memory.heap.allocation();
    if allocation.is_some() || team.is_some() {
        let done = printer.fresh("done");
        code.push(Stmt::Declare(format!("int {done} = 0;")));
        loops.push(Stmt::Line(format!("{done} = 1;")));
        otherwise = Some(format!("if (!{done})"));
    }
    if let Some(Allocation { lines, block }) = allocation {
        loops.push(printer.release(&block));
        loops = [lines, vec![Stmt::If(block, loops, Vec::new())]].concat();
    }
    fast.extend(loops);
    if let Some(team) = team {
        fast = team.around(fast);
    }
    match guards.conditions.as_slice() {
        [] => code.extend(fast),
        conditions => code.push(Stmt::If(conditions.join(" && "), fast, Vec::new())),
    }

    let mut listing = Listing::default();
    listing.lines.push(format!("/* polyloom: {summary} */"));
    listing.lay_out(&parameters(&printer, &plan.root.strip_heights(), &code), 0);
    listing.lay_out(&code, 0);
    let Listing { mut lines, origins } = listing;
    match (otherwise.as_deref(), lines.last_mut()) {
        (Some("else"), Some(last)) => last.push_str(" else"),
        (Some(test), _) => lines.push(test.into()),
        (None, _) => {}
    }
    // Once a budget is spent every operation fails, so no query that took a failure for "no" counts.
    scop.space.universe().checked()?;
    let mut region = Rc::clone(&scop.region);
    let pins = guards::pins(scop);
    if !pins.is_empty() {
        Rc::make_mut(&mut region).build_checks.extend(pins);
    }
    let (fallback, replaced) = (otherwise.is_some(), temporaries::replaced(scop));
    Ok(Rewrite { region, lines, origins, fallback, replaced, may_shrink: false })
}

/// The constants that hold the parameters which `code` uses.
fn parameters(printer: &Printer, heights: &[usize], code: &[Stmt]) -> Vec<Stmt> {
    let parameters =
        printer.scop.parameters.iter().enumerate().filter(|(at, _)| !heights.contains(at));
    let named = parameters.map(|(at, parameter)| (printer.parameter(at).to_string(), parameter));
    let used = named.filter(|(name, _)| c::mentions(code, name));
    used.map(|(name, parameter)| {
        printer.constant(&name, guards::parameters::value(printer, parameter))
    })
    .collect()
}

fn final_values(printer: &Printer, context: &Set) -> Result<Vec<Stmt>> {
    let region = &printer.scop.region;
    let mut statements = Vec::new();
    for last in &printer.scop.final_values {
        let (symbol, value) =
            (region.symbol(last.variable), last.value.gist_params(context).coalesce());
        let cast = Source::as_written(region).declaration(&symbol.ty, "")?;
        let assignment = format!("{} = ({cast}){};", symbol.name, printer.value(&value)?.operand());
        let tests = printer.conditions(&last.value.domain().gist_params(context))?;
        statements.extend(Stmt::guarded(&tests, vec![Stmt::Line(assignment)]));
    }
    Ok(statements)
}
