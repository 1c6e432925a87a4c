//! The steps from C text to the legal one-dimensional schedules of one region.

use super::budget::supervised;
use crate::diag::Fault;
use crate::front::Unit;
use crate::options::Options;
use crate::schedule::Failure;
use crate::schedule::legal::LegalSet;
use crate::select::budget::guarded;
use crate::select::user_schedule;
use crate::{deps, model};
use std::path::Path;
use std::rc::Rc;

/// Asks about the legal one-dimensional schedules of the chosen region, within the budgets.
pub fn with_legal_set<T: Send + 'static>(
    path: &Path,
    source: &[u8],
    options: &Options,
    ask: impl Fn(&LegalSet) -> Result<T, Failure> + Send + Sync + 'static,
) -> Result<T, Fault> {
    supervised(path, source, options, move |path, source, options| {
        let region = Rc::new(user_schedule::region(&Unit::read(path, source, options)?, options)?);
        let answer = guarded(options, || {
            let scop = model::build(Rc::clone(&region))?;
            let dependences = deps::analyse(&scop)?;
            let model = user_schedule::assumed(&scop, &dependences, options)?;
            Ok(ask(&LegalSet::new(&model.scop, &model.dependences)?)?)
        });
        answer.map_err(|stop| stop.fault(region.span))
    })
}
