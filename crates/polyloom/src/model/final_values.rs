//! What the region leaves in variables that no statement of the model writes.

use super::Result;
use super::counted::Counted;
use super::polynomial::Polynomial;
use super::sets;
use super::walker::{LoopId, Walker};
use crate::ir::region::SymbolId;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Set};
use std::rc::Rc;

/// A place in the region at which a variable gets a value that the walk follows.
pub struct Definition {
    pub domain: Set,
    pub position: Vec<usize>,
    counts_down: Vec<bool>,
    pub source: Source,
}

pub enum Source {
    Integer(Polynomial),
    Pointer,
    /// The end of the loop whose iterator it is.
    Loop(LoopId, Rc<Counted>),
}

impl Definition {
    /// Its executions, each as its time in the original order, padded to `depth` loops, and its value.
    fn timed(&self, value: &PwAff, depth: usize) -> Set {
        let time = (0..=2 * depth).map(|at| match self.counts_down.get(at / 2) {
            Some(&down) if at % 2 == 1 => {
                sets::coordinate(&self.domain, at / 2).scale(if down { -1 } else { 1 })
            }
            _ => {
                let place = self.position.get(at / 2).filter(|_| at % 2 == 0);
                sets::constant(&self.domain, place.map_or(0, |&place| place as i64))
            }
        });
        sets::product(&self.domain, time.chain([value.clone()]).map(|part| part.to_map())).range()
    }
}

impl Walker<'_> {
    pub fn define(&mut self, symbol: SymbolId, source: Source) {
        self.definitions.entry(symbol).or_default().push(Definition {
            domain: self.domain.clone(),
            position: self.position.clone(),
            counts_down: self.loops.iter().map(|open| open.source.counts_down).collect(),
            source,
        });
    }

    /// The last value that its definitions give a variable, as a partial function of the
    /// parameters. Absent if one of those that matter is not affine.
    pub fn final_value(&self, symbol: SymbolId) -> Result<Option<PwAff>> {
        let mut unset = sets::tuple(0)?.universe();
        let mut value = sets::constant(&unset, 0).intersect_domain(&unset.complement());
        let definitions = self.definitions.get(&symbol).into_iter().flatten().rev();
        for (_, nest) in &definitions.chunk_by(|definition| definition.position[0]) {
            let nest = nest.collect_vec();
            let depth =
                nest.iter().map(|definition| definition.counts_down.len()).max().unwrap_or(0);
            let mut executions = sets::tuple(2 * depth + 2)?.empty();
            for definition in nest {
                let given = match &definition.source {
                    Source::Integer(value) if value.products.is_empty() => {
                        Some(value.affine.clone())
                    }
                    Source::Loop(_, counted) if counted.base.is_none() => counted.exit(),
                    _ => None,
                };
                let Some(given) = given else { return Ok(None) };
                executions = executions.union(&definition.timed(&given, depth));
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

    /// Has the next walk leave each loop over this variable as one statement, or at least unsplit.
    pub fn keep_loops_over(&mut self, symbol: SymbolId) {
        for definition in self.definitions.get(&symbol).into_iter().flatten() {
            if let Source::Loop(id, _) = definition.source {
                let split = self.split_loops.contains(&id);
                if split { &mut self.lessons.flat_loops } else { &mut self.lessons.whole_loops }
                    .insert(id);
            }
        }
    }
}
