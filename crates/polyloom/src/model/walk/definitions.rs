//! The assignments that the walk follows, and so what the region leaves in variables that no
//! statement of the model writes.
//!
//! The final value is that of the last execution of any definition, in the original order.

use crate::ir::region::SymbolId;
use crate::model::evaluate::Value;
use crate::model::loops::Counted;
use crate::model::symbolic::{Constraint, Site, sets};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::collections::BTreeMap;
use std::rc::Rc;

/// For each variable, the places at which it gets a value, in the order of the text.
#[derive(Default)]
pub struct Definitions(BTreeMap<SymbolId, Vec<(Site, Source)>>);

pub enum Source {
    /// An assignment, with its value if that is affine.
    Assignment(Option<PwAff>),
    /// The end of the loop whose iterator it is, and what follows if a statement reads the iterator
    /// from the variable.
    Loop(Rc<Counted>, Constraint),
}

impl Source {
    /// An assignment of this value, if the walk follows it exactly.
    pub fn of(value: &Value) -> Option<Source> {
        match value {
            Value::Integer(it) => {
                Some(Source::Assignment(it.products.is_empty().then(|| it.affine.clone())))
            }
            Value::Pointer(_) => Some(Source::Assignment(None)),
            _ => None,
        }
    }
}

impl Definitions {
    pub(super) fn add(&mut self, symbol: SymbolId, site: Site, source: Source) {
        self.0.entry(symbol).or_default().push((site, source));
    }

    /// Takes the iterations that a `break` skips from the definitions in the loop at `position`.
    pub(super) fn leave_out(&mut self, position: &[usize], skipped: &Set) -> Result<()> {
        for (site, _) in self.0.values_mut().flatten() {
            if site.position.len() > position.len() && site.position.starts_with(position) {
                site.domain = sets::without_outer(&site.domain, skipped)?;
            }
        }
        Ok(())
    }

    /// For each loop over the variable, the constraint that leaves it as one statement, or at least unsplit.
    pub fn loops_over(&self, symbol: SymbolId) -> impl Iterator<Item = Constraint> {
        self.0.get(&symbol).into_iter().flatten().filter_map(|(_, source)| match source {
            Source::Loop(_, constraint) => Some(constraint.clone()),
            Source::Assignment(_) => None,
        })
    }

    /// The last value that its definitions give a variable, as a partial function of the
    /// parameters. Absent if one of those that matter is not affine.
    pub fn final_value(&self, symbol: SymbolId) -> Result<Option<PwAff>> {
        let mut unset = sets::tuple(0)?.universe();
        let mut value = sets::constant(&unset, 0).intersect_domain(&unset.complement());
        let definitions = self.0.get(&symbol).into_iter().flatten().rev();
        for (_, nest) in &definitions.chunk_by(|(site, _)| site.position[0]) {
            let nest = nest.collect_vec();
            let depth = nest.iter().map(|(site, _)| site.loops.len()).max().unwrap_or(0);
            let mut executions = sets::tuple(2 * depth + 2)?.empty();
            for (site, source) in nest {
                let given = match source {
                    Source::Assignment(value) => value.clone(),
                    Source::Loop(counted, _) => counted.exit(),
                };
                let Some(given) = given else { return Ok(None) };
                executions = executions.union(&timed(site, given, depth));
            }
            let last = executions.intersect_params(&unset.params()).as_range().lexmax();
            let last = last.project_out(Dim::Out, 0, 2 * depth + 1).dim_max(0);
            unset = unset.subtract(&last.domain());
            value = value.union_add(&last);
            if unset.is_empty()? {
                break;
            }
        }
        Ok(Some(value.coalesce().project_domain_on_params()))
    }
}

/// A site's executions, each as its time in the original order, padded to `depth` loops, and its value.
fn timed(Site { loops, position, domain }: &Site, value: PwAff, depth: usize) -> Set {
    let time = (0..=2 * depth).map(|at| match loops.get(at / 2) {
        Some(source) if at % 2 == 1 => {
            sets::coordinate(domain, at / 2).scale(if source.counts_down { -1 } else { 1 })
        }
        _ => {
            let place = position.get(at / 2).filter(|_| at % 2 == 0);
            sets::constant(domain, place.map_or(0, |&place| place as i64))
        }
    });
    sets::product(domain, time.chain([value]).map(|part| part.to_map())).range()
}
