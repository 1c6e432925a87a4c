//! The values of the parameters at which a picture is drawn.

use super::Region;
use crate::cost::values::narrowed;
use crate::model::scop::StatementId;
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::ops::RangeInclusive;

/// Parameters by name, each with its value.
pub type Sizes = Vec<(String, i64)>;

/// One value of each of the model's parameters. The heights of strips stay free.
pub struct Setting {
    pub parameters: Set,
    /// Those that the statements' loops depend on.
    pub sizes: Sizes,
}

/// The smallest sizes at which each loop of the `statements` spans `width` values, if it ever does.
pub fn small(region: &Region, statements: &[StatementId], width: i64) -> Result<Setting> {
    let mut wishes = Vec::new();
    for domain in distinct_domains(region, statements) {
        wishes.push(domain.params());
        for at in 0..domain.dim(Dim::Set)? {
            let values = domain.apply(&domain.space().coordinate(at).to_map()).remove_divs();
            let spare = values.dim_max(0).sub(&values.dim_min(0)).add_constant(1 - width);
            wishes.push(spare.non_negative_set());
        }
    }
    let parameters = region.scop.parameters.iter();
    let wanted = parameters.map(|one| one.known_value.filter(|&own| own <= width).unwrap_or(0));
    settle(region, statements, &wishes, wanted)
}

/// The sizes nearest to `wanted` at which the `statements` run. Each takes the least value allowed
/// from its wanted one upwards, and failing that the greatest.
pub fn settle(
    region: &Region,
    statements: &[StatementId],
    wishes: &[Set],
    wanted: impl Iterator<Item = i64>,
) -> Result<Setting> {
    let mut allowed = narrowed(region.context().clone(), wishes.iter().cloned())?;
    let domains = distinct_domains(region, statements);
    let (mut parameters, mut sizes) = (allowed.space().universe(), Vec::new());
    for ((at, parameter), wanted) in region.scop.parameters.iter().enumerate().zip(wanted) {
        let set = allowed.from_params();
        let itself = set.space().parameter(at);
        let above = set.lower_bound(Dim::Param, at, wanted).min_value(&itself).integer()?;
        let value = above.or(set.max_value(&itself).integer()?).unwrap_or(wanted);
        allowed = allowed.fix(Dim::Param, at, value);
        parameters = parameters.fix(Dim::Param, at, value);
        if domains.iter().any(|domain| domain.involves_dims(Dim::Param, at, 1) == Ok(true)) {
            sizes.push((parameter.name.clone(), value));
        }
    }
    Ok(Setting { parameters, sizes })
}

fn distinct_domains<'a>(region: &'a Region, statements: &[StatementId]) -> Vec<&'a Set> {
    let domains = statements.iter().map(|&statement| region.domain(statement));
    domains.dedup_by(|a, b| a.plain_is_equal(b) == Ok(true)).collect()
}

pub fn length(span: &RangeInclusive<i64>) -> i64 {
    span.end().saturating_sub(*span.start()).saturating_add(1)
}
