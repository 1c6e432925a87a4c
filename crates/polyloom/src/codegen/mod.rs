//! From a plan to loops with bounds, addresses and names.
//!
//! `preparation` makes every subscript a function of time, and adds the loops that copy promoted
//! elements. `nest` then scans the times from the outside in. It keeps what the enclosing bounds
//! and tests ensure, and tests at each leaf whatever they leave open. Nothing here is trusted:
//! `verify::check_loops` rebuilds the times and addresses from the result.

mod actions;
mod bounds;
mod copies;
mod counters;
mod errors;
mod gang;
mod hoisting;
mod if_conversion;
mod inlining;
mod libm;
mod memory;
mod nest;
mod preparation;
mod statement;
mod strips;
mod updates;
mod vectors;
mod workarounds;

pub use workarounds::folding;

use crate::loops::{self, Draft, Indexer, Loops, Names};
use crate::model::scop::Scop;
use crate::plan::Plan;
use crate::verify::Verified;
use errors::Errors;
use nest::Nest;
use polyloom_isl::Result;
use workarounds::pairs::{self, Remedy};

/// `original` is the region's own model. `is_taken` tells the names that the file already has.
pub fn draft(original: &Scop, plan: &Plan, is_taken: &dyn Fn(&str) -> bool) -> Result<Draft> {
    draft_with_gangs(original, plan, is_taken, 0)
}

/// The same with a gang for each loop that can have one, for registers of so many bytes.
pub fn draft_with_gangs(
    original: &Scop,
    plan: &Plan,
    is_taken: &dyn Fn(&str) -> bool,
    vector_bytes: u64,
) -> Result<Draft> {
    let (indexer, context) = (Indexer::new(&plan.scop, Names::new(is_taken)), loops::context(plan));
    let root = preparation::prepare(&plan.scop, &context, &plan.root)?;
    let strips = strips::rows(&indexer, &root, 0)?;
    let (errors, remedy) =
        (Errors::new(original, plan.root.has_threads()), pairs::remedy(original)?);
    let mut nest = Nest::new(&indexer, errors, remedy == Remedy::Barriers, vector_bytes);
    if plan.scratchpad().is_some() {
        nest.use_scratchpad();
    }
    let body = nest.item(&root, &context.from_params())?;
    let (storages, vector_types) = nest.into_declarations();
    Ok(Draft {
        names: indexer.names.given,
        parameters: indexer.parameters,
        storages,
        vector_types,
        strips,
        notes_errors: errors.is_some(),
        compiler_test: (remedy == Remedy::Fallback).then_some("PL_KEEPS_PAIRS"),
        body,
    })
}

/// The loops of a verified plan. Those that were `drafted` for it are not generated again.
pub fn generate<'a>(
    original: &Scop,
    verified: &'a Verified,
    drafted: Option<Draft>,
    is_taken: &'a dyn Fn(&str) -> bool,
) -> Result<Loops<'a>> {
    let plan = verified.plan();
    let Draft {
        names,
        parameters,
        storages,
        vector_types,
        strips,
        notes_errors,
        compiler_test,
        body,
    } = drafted.map_or_else(|| draft(original, plan, is_taken), Ok)?;
    let mut indexer = Indexer::new(&plan.scop, Names::new(is_taken));
    (indexer.names.given, indexer.parameters) = (names, parameters);
    Ok(Loops { plan, indexer, storages, vector_types, strips, notes_errors, compiler_test, body })
}
