//! How long loops are likely to be.

use super::values::Values;
use crate::ir::tree::{BinaryOp, Expr, ExprKind};
use crate::model::scop::Scop;
use crate::target::thresholds::TYPICAL_SIZE;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, PwAff, Result, Set};

/// The length of the range of a function over a domain.
#[derive(Clone, Debug)]
pub struct Extent {
    /// As a function of the parameters, in the form that it takes where they are typical.
    pub formula: Aff,
    pub typical: i64,
    /// The forms that it takes elsewhere, as `min(n, m)` takes both `n` and `m`.
    pub forms: PwAff,
}

impl Extent {
    /// The length, where it does not depend on the parameters.
    pub fn constant(&self) -> Result<Option<i64>> {
        Ok(self.formula.is_constant()?.then_some(self.typical))
    }
}

/// `None` if the domain is empty or the function has no bounds on it. Each parameter is typically
/// its macro's value, or else a usual size at which the function takes several values.
pub fn extent(scop: &Scop, domain: &Set, function: &Aff) -> Result<Option<Extent>> {
    let hull = domain.remove_divs().simple_hull().to_set();
    let shape = if hull.is_bounded()? { hull } else { domain.clone() };
    let values = shape.apply(&function.to_map()).remove_divs();
    if values.is_empty()? || !values.is_bounded()? {
        return Ok(None);
    }
    let roomy = values.map_to(&values).order_lt(Dim::In, 0, Dim::Out, 0).params();
    let allowed = if roomy.is_empty()? { values.params() } else { roomy };
    // A lower bound is typically small, and an upper bound then has to exceed it.
    let wishes = scop.parameters.iter().map(|parameter| {
        [parameter.known_value.unwrap_or(TYPICAL_SIZE), TYPICAL_SIZE, 2 * TYPICAL_SIZE, 1, 0]
    });
    let sizes = Values::settle(allowed, wishes)?;
    let length = values.dim_max(0).sub(&values.dim_min(0)).add_constant(1);
    let Some(formula) = sizes.piece(&length)? else { return Ok(None) };
    Ok(Some(Extent { typical: sizes.of(&formula.to_piecewise())?, formula, forms: length }))
}

/// The typical number of points in a box.
pub fn volume(extents: &[Extent]) -> i64 {
    extents.iter().fold(1, |volume, extent| volume.saturating_mul(extent.typical))
}

/// The sides of the box around each domain. In a long pipeline, the first few of the deepest nests
/// speak for the rest.
pub fn boxes<'a>(scop: &Scop, domains: impl Iterator<Item = &'a Set>) -> Result<Vec<Vec<Extent>>> {
    let deepest_first =
        domains.sorted_by_key(|domain| std::cmp::Reverse(domain.dim(Dim::Set).unwrap_or(0)));
    let sides = |domain: &Set| {
        let space = domain.space();
        let sides =
            (0..domain.dim(Dim::Set)?).map(|at| extent(scop, domain, &space.coordinate(at)));
        sides.filter_map(Result::transpose).try_collect()
    };
    deepest_first.dedup_by(|a, b| a.plain_is_equal(b) == Ok(true)).take(16).map(sides).collect()
}

/// The value of an array's declared length, for use before there is a model.
pub fn typical_length(length: &Expr) -> f64 {
    match &length.kind {
        ExprKind::Integer(value, _) | ExprKind::Macro { value, .. } => *value as f64,
        ExprKind::Cast(_, operand) => typical_length(operand),
        ExprKind::Binary(operator, left, right) => {
            let (left, right) = (typical_length(left), typical_length(right));
            match operator {
                BinaryOp::Add => left + right,
                BinaryOp::Mul => left * right,
                BinaryOp::Shl => left * right.exp2(),
                _ => left,
            }
        }
        _ => TYPICAL_SIZE as f64,
    }
}
