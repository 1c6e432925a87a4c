//! Checked loops as C with OpenMP. This is the only place where generated code becomes text.
//!
//! Around the loops, the printer puts what they need in order to run, from the outside in:
//!
//! ```c
//! const pl_int n_ = n;                   /* the parameters */
//! if (/* the run-time tests */) {
//!   if (pl_start_team(&team_, …)) {      /* the threads */
//!     char *const heap_ = …;             /* the large buffers */
//!     if (heap_) { /* the loops, and the final values of variables */ done_ = 1; }
//!   }
//! }
//! if (!done_) /* the original loops */
//! ```

mod bases;
mod blocks;
mod captures;
mod entry;
mod errors;
mod gang;
mod guards;
mod lines;
mod masks;
mod narrow;
mod nest;
mod partials;
mod printer;
mod reordering;
mod rings;
mod shares;
mod storage;
mod team;
mod threads;
mod transfers;
mod value;

use super::probes::{Event, Site};
use super::runtime::Prelude;
use super::splice::Rewrite;
use crate::loops::{self, Loops};
use crate::plan::BreakEven;
use crate::verify::CheckedLoops;
use errors::Errors;
use itertools::Itertools;
use lines::{Line, Listing};
use narrow::Narrow;
use nest::Nest;
use polyloom_isl::Result;
use printer::Printer;
use std::rc::Rc;
use team::Team;
use value::{Held, Values};

/// `summary` says in a few words what was done, for the comment that opens the code. With less work
/// than is `worthwhile`, the original loops run.
pub fn region(
    checked: &CheckedLoops,
    prelude: &Prelude,
    summary: &str,
    worthwhile: &BreakEven,
    probed: Option<Site>,
) -> Result<Rewrite> {
    let loops = checked.loops();
    let (scop, printer) = (&loops.plan.scop, Printer::new(&loops.indexer, prelude));
    let mut guards = guards::tests(scop, &printer, worthwhile)?;
    guards.conditions.splice(..0, loops.compiler_test.map(|it| printer.require(it)));
    // A test of its own would bring the original loops back, and the temporaries with them.
    let may_test = scop.needs_fallback() || loops.plan.replaced_temporaries().is_empty();
    let narrow = Narrow::of(&printer, loops, may_test)?;
    let (fast, done) = fast_path(printer, loops, narrow.as_ref())?;
    guards.conditions.extend(narrow.iter().flat_map(|it| it.conditions(&fast)));
    let fast = Line::guarded(&guards.running, fast);

    let heights = loops.plan.root.strip_heights();
    let mut code =
        Vec::from_iter(probed.iter().map(|site| probe(&printer, prelude, &heights, site)));
    code.extend(guards.setup);
    code.extend(done.iter().map(|done| Line::Declare(format!("int {done} = 0;"))));
    match guards.conditions.as_slice() {
        [] => code.extend(fast),
        conditions => code.push(Line::If(conditions.join(" && "), fast, Vec::new())),
    }
    let mut listing = Listing::default();
    listing.lines.push(format!("/* polyloom: {summary} */"));
    listing.lay_out(&parameters(&printer, &heights, &code), 0);
    listing.lay_out(&code, 0);
    let Listing { mut lines, origins } = listing;
    let fallback = done.is_some() || !guards.conditions.is_empty();
    match (done, lines.last_mut()) {
        (Some(done), _) => lines.push(format!("if (!{done})")),
        (None, Some(last)) if fallback => last.push_str(" else"),
        _ => {}
    }
    let entry_test = entry::test(&printer, worthwhile)?;
    // Once a budget is spent every operation fails, so no query that took a failure for "no" counts.
    scop.space.universe().checked()?;
    let mut region = Rc::clone(&scop.region);
    let pins = [guards::pins(scop), reordering::checks(scop)].concat();
    if !pins.is_empty() {
        Rc::make_mut(&mut region).build_checks.extend(pins);
    }
    if let Some(scratchpad) = loops.plan.scratchpad() {
        let ends = loops.storages.iter().filter_map(|it| it.scratchpad_end());
        prelude.reserve(&scratchpad.section, ends.max().unwrap_or(1));
    }
    let replaced = loops.plan.replaced_temporaries();
    Ok(Rewrite {
        region,
        lines,
        origins,
        fallback,
        replaced,
        may_shrink: false,
        entry_test,
        probed,
    })
}

/// The code that runs where the tests pass. If it may yet fail to get its threads or its buffers,
/// it comes with the variable that it sets when it has run.
fn fast_path(
    printer: Printer,
    loops: &Loops,
    narrow: Option<&Narrow>,
) -> Result<(Vec<Line>, Option<String>)> {
    let team = Team::new(&printer, loops)?;
    let errors = loops.notes_errors.then(|| Errors::new(printer));
    let (block, zero) = (printer.fresh("heap"), printer.fresh("zero"));
    let (held, storages) = (Held::default(), &loops.storages);
    let values =
        Values { printer: printer.narrowed(narrow), storages, zero: &zero, held: Some(&held) };
    let mut body = Nest::new(values, errors.as_ref(), &block).statements(&loops.body)?;
    if let Some(narrow) = narrow {
        body = narrow.around(&values.printer, body);
    }
    body.extend(final_values(&printer, loops)?);
    if let Some(errors) = &errors {
        body = errors.around(body, team.as_ref().map(Team::errno));
    }

    let mut code = shares::strip_heights(&printer, loops);
    if !loops.plan.root.transfers().is_empty() {
        code.extend(transfers::default_hooks(&printer));
    }
    code.extend(lines::mentions(&body, &zero).then(|| masks::declare_zero(&printer, &zero)));
    let types = loops.vector_types.iter().filter(|it| lines::mentions(&body, &it.name));
    let types = types.map(|it| storage::vector_type(&printer, it));
    code.extend(nest::for_gnu_c(types.try_collect()?, Vec::new()));
    let allocation = storage::allocation(&printer, &loops.storages, &block)?;
    let blocks = blocks::needed(&printer, &body);
    let may_fail = allocation.is_some() || team.is_some() || !blocks.is_empty();
    let done = may_fail.then(|| printer.fresh("done"));
    body.extend(done.iter().map(|done| Line::Plain(format!("{done} = 1;"))));
    if let Some(allocation) = allocation {
        body.push(printer.release(&block));
        body = [allocation, vec![Line::If(block, body, Vec::new())]].concat();
    }
    code.extend(body);
    let code = if let Some(team) = team { team.around(code) } else { code };
    Ok((blocks::around(&printer, &blocks, code, done.as_deref()), done))
}

fn probe(printer: &Printer, prelude: &Prelude, heights: &[usize], site: &Site) -> Line {
    let named = printer.indexer.parameters.iter().zip(&printer.scop.parameters).enumerate();
    let sizes = named.filter(|(at, _)| !heights.contains(at));
    let sizes = sizes.map(|(_, (name, it))| (it.name.clone(), name.to_string())).collect_vec();
    Line::Plain(format!("(void){};", site.probe(prelude, Event::Entered, &sizes)))
}

/// The constants that hold the parameters which `code` uses.
fn parameters(printer: &Printer, heights: &[usize], code: &[Line]) -> Vec<Line> {
    let named = printer.indexer.parameters.iter().zip(&printer.scop.parameters).enumerate();
    let used = named.filter(|(at, (name, _))| !heights.contains(at) && lines::mentions(code, name));
    used.map(|(_, (name, it))| printer.constant(name, guards::parameters::value(printer, it)))
        .collect()
}

fn final_values(printer: &Printer, loops: &Loops) -> Result<Vec<Line>> {
    let (context, mut lines) = (loops::context(loops.plan), Vec::new());
    for last in &printer.scop.final_values {
        let symbol = printer.scop.region.symbol(last.variable);
        let value = printer.indexer.value(&last.value.gist_params(&context).coalesce())?;
        let (name, value) = (&symbol.name, printer.operand(&value));
        let line = match symbol.ty.target() {
            Some(_) => format!("{name} += {value};"),
            None => format!("{name} = ({}){value};", printer.type_name(&symbol.ty)?),
        };
        let tests = printer.conditions(&last.value.domain().gist_params(&context))?;
        lines.extend(Line::guarded(&tests, vec![Line::Plain(line)]));
    }
    Ok(lines)
}
