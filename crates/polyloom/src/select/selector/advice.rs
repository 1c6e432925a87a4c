//! Advice is tried before it is given. A `restrict` is a promise that the user has to keep, so it
//! is asked for only where the region then gets a plan.

use crate::diag::{RESTRICT_ADVICE, Refusal};
use crate::front::Unit;
use crate::ir::region::{Region, Storage};
use crate::ir::syntax;
use crate::options::Options;
use crate::select::variant::{self, Lineage};
use std::rc::Rc;

/// The refusal, with other help if following its own would gain nothing.
pub fn checked(
    unit: &Unit,
    region: &Region,
    mut lineage: Lineage,
    options: &Options,
    refusal: Refusal,
) -> Refusal {
    if refusal.help != RESTRICT_ADVICE {
        return refusal;
    } else if options.selective && !region.marked {
        let help = "`polyloom explain` tells whether a promise against overlap would help".into();
        return Refusal { help, ..refusal };
    }
    let mut promised = region.clone();
    for symbol in &mut promised.symbols {
        // The region's own pointers lose the promise, and so does one that has been copied.
        let is_outer = !matches!(symbol.storage, Storage::Region | Storage::Helper);
        let is_new = symbol.origin.is_some_and(|id| !unit.program.entity(id).ty.is_restrict);
        symbol.ty.is_restrict |= is_outer && is_new && syntax::is_pointer(&symbol.ty);
    }
    let quiet = Options { dump: None, ..options.clone() };
    let outcome = variant::choose(unit, &Rc::new(promised), &mut lineage, &[], &quiet);
    match variant::planned(&outcome).is_some_and(|it| it.candidate.is_taken()) {
        true => refusal,
        false => {
            let help = "leave it as it is: ruling out the overlap gives no faster order either";
            Refusal { help: help.into(), ..refusal }
        }
    }
}
