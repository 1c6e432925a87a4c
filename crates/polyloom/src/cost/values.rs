//! One value for each parameter, at which sizes and costs become numbers.
//!
//! All such values come from [`Values::settle`]. Its callers differ only in what they wish for.

use crate::model::scop::Scop;
use crate::plan::Plan;
use crate::target::thresholds::TYPICAL_SIZE;
use crate::timeline;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, PwAff, Result, Set, Space};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SizeSource {
    Given,
    Macro,
    Typical,
}

#[derive(Clone, Debug)]
pub struct Values(pub Vec<i64>);

impl Values {
    /// A point of the parameter set `allowed`. Each parameter in turn takes the first of its wishes
    /// that is still possible, and failing that a value near the last one.
    pub fn settle<W: AsRef<[i64]>>(
        mut allowed: Set,
        wishes: impl Iterator<Item = W>,
    ) -> Result<Values> {
        let mut values = Vec::new();
        for (at, wishes) in wishes.enumerate() {
            let value = grant(&allowed, at, wishes.as_ref())?;
            allowed = allowed.fix(Dim::Param, at, value);
            values.push(value);
        }
        Ok(Values(values))
    }

    /// The values that are `given` by name, the last of each name counting; a macro's own; and
    /// otherwise a typical size at which the model holds and the statements run.
    pub fn choose(scop: &Scop, given: &[(String, i64)]) -> Result<(Values, Vec<SizeSource>)> {
        let known = scop.parameters.iter().map(|parameter| {
            let given = given.iter().rfind(|(name, _)| *name == parameter.name);
            let given = given.map(|(_, value)| (*value, SizeSource::Given));
            given.or(parameter.known_value.map(|value| (value, SizeSource::Macro)))
        });
        let known = known.collect_vec();
        let mut allowed = scop.context.clone();
        for (at, known) in known.iter().enumerate() {
            if let Some((value, _)) = known {
                allowed = allowed.fix(Dim::Param, at, *value);
            }
        }
        let allowed = narrowed(allowed, scop.statements.iter().map(|it| it.domain.params()))?;
        // A parameter that has to exceed a typical one, as an upper bound does, gets room to do so.
        let typical = || vec![TYPICAL_SIZE, 2 * TYPICAL_SIZE, TYPICAL_SIZE];
        let wishes = known.iter().map(|it| it.map_or_else(typical, |(value, _)| vec![value]));
        let sources = known.iter().map(|it| it.map_or(SizeSource::Typical, |(_, source)| source));
        Ok((Values::settle(allowed, wishes)?, sources.collect()))
    }

    /// With values for the plan's own parameters: each of the `threads` takes one strip.
    pub fn for_plan(&self, plan: &Plan, threads: u32) -> Result<Values> {
        let count = plan.scop.parameters.len();
        let one_row = Values(self.0.iter().copied().pad_using(count, |_| 1).collect());
        let mut values = one_row.clone();
        for site in timeline::sites(&plan.scop, &plan.root) {
            for (level, height) in site.strips() {
                let times = one_row.bind(&site.runs).domain();
                let rows = times
                    .coordinate_range(level)?
                    .map_or(0, |it| it.end().saturating_sub(*it.start()));
                values.0[height] = values.0[height].max(rows / i64::from(threads) + 1);
            }
        }
        Ok(values)
    }

    pub fn numbers(&self) -> Vec<f64> {
        self.0.iter().map(|&it| it as f64).collect()
    }

    /// The set of just these values, among the parameters of `space`.
    pub fn point(&self, space: &Space) -> Set {
        let values = self.0.iter().take(space.dim(Dim::Param).unwrap_or(0)).enumerate();
        values
            .fold(space.params().universe(), |point, (at, &value)| point.fix(Dim::Param, at, value))
    }

    /// The relation at these values, without parameters.
    pub fn bind(&self, relation: &Map) -> Map {
        let count = relation.dim(Dim::Param).unwrap_or(0);
        relation.intersect_params(&self.point(&relation.space())).project_out(Dim::Param, 0, count)
    }

    /// The value of a function of the parameters, or 0 where it has none or a negative one.
    pub fn of(&self, function: &PwAff) -> Result<i64> {
        let value = function.intersect_params(&self.point(&function.domain_space())).max_value();
        Ok(value.integer()?.unwrap_or(0).max(0))
    }

    /// The form that a function of the parameters takes here, if it has a value.
    pub fn piece(&self, function: &PwAff) -> Result<Option<Aff>> {
        let point = self.point(&function.domain_space());
        for (set, piece) in function.pieces()? {
            if !set.is_disjoint(&point)? {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }

    pub fn product(&self, factors: &[PwAff]) -> Result<f64> {
        factors.iter().map(|factor| Ok(self.of(factor)? as f64)).product()
    }
}

/// `allowed` under each of the `conditions` in turn, but for those that would leave nothing.
pub fn narrowed(mut allowed: Set, conditions: impl Iterator<Item = Set>) -> Result<Set> {
    for condition in conditions {
        let both = allowed.intersect(&condition).coalesce();
        if !both.is_empty()? {
            allowed = both;
        }
    }
    Ok(allowed)
}

/// If no wish is possible, this is the greatest positive value below the last one, or else the
/// least above it, or else the greatest of all.
fn grant(allowed: &Set, at: usize, wishes: &[i64]) -> Result<i64> {
    let is_free = !allowed.involves_dims(Dim::Param, at, 1)?;
    for &wish in wishes {
        if is_free || !allowed.fix(Dim::Param, at, wish).is_empty()? {
            return Ok(wish);
        }
    }
    let last = wishes.last().copied().unwrap_or(TYPICAL_SIZE);
    let values = |set: Set| allowed.space().parameter(at).to_piecewise().intersect_params(&set);
    let below = values(allowed.upper_bound(Dim::Param, at, last)).max_value().integer()?;
    let above = values(allowed.lower_bound(Dim::Param, at, last)).min_value().integer()?;
    Ok(below.filter(|&value| value > 0).or(above).or(below).unwrap_or(last))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[test]
    fn a_size_takes_its_first_possible_wish_or_a_value_near_the_last() {
        let scop = testing::scop("void f(int n, int *a) { for (int i = 0; i < n; i++) a[i]++; }");
        let between = |least, most| {
            scop.context.lower_bound(Dim::Param, 0, least).upper_bound(Dim::Param, 0, most)
        };
        let settled = |allowed, wishes| Values::settle(allowed, [wishes].into_iter()).unwrap().0;
        assert_eq!(settled(between(5, 64), [1000, 8]), [8]);
        assert_eq!(settled(between(5, 64), [2, 1000]), [64]);
        assert_eq!(settled(between(5, 64), [1000, 0]), [5]);
        assert_eq!(settled(between(-9, -3), [1000, 0]), [-3]);
    }
}
