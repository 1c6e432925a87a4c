//! The checks that an output which reorders sums by leave of the compiler's flags is built with them.

use crate::ir::dialect::{FINITE_BUILD, REORDERING_BUILD};
use crate::ir::region::{BuildCheck, BuildTest};
use crate::model::scop::Scop;
use itertools::Itertools;

/// `scop` is the plan's model.
pub fn checks(scop: &Scop) -> Vec<BuildCheck> {
    let statements = scop.statements.iter().filter(|_| scop.region.dialect.grants_reordering);
    let updates = statements.flat_map(|statement| statement.unordered_updates(scop));
    let rounded = updates.filter(|update| !update.is_exact()).collect_vec();
    let has_extreme = rounded.iter().any(|update| update.operator.is_extreme());
    let check = |test: &str, text: &str| BuildCheck {
        test: BuildTest::Preprocessor(test.into()),
        text: text.into(),
    };
    let sums = check(REORDERING_BUILD, "the flags let the compiler reorder sums");
    let finite = check(FINITE_BUILD, "the flags rule out NaN");
    (!rounded.is_empty()).then_some(sums).into_iter().chain(has_extreme.then_some(finite)).collect()
}
