//! Kinds of nest for which the usual rewrites are known to be slow. Estimates do not show that,
//! since the cause lies in what the C compiler or a scheduler makes of them.

use crate::cost::sizes;
use crate::cost::strides::{self, Motion};
use crate::model::reduction::{Operator, Update};
use crate::model::scop::{Access, Scop, Statement};
use crate::target::thresholds::{BLOCK_SIDE, LONG_SUM};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result};

/// Whether any other loops than those of the text, even tiles of them, would be slower.
pub fn needs_its_loops(scop: &Scop) -> Result<bool> {
    Ok(is_narrow_dot_products(scop)? || is_block_transform(scop)?)
}

/// Whether the region sums rows of 8- or 16-bit integers, one row per iteration of one loop.
/// Compilers have instructions for that, which any other innermost loop would lose.
fn is_narrow_dot_products(scop: &Scop) -> Result<bool> {
    let is_scalar = |access: &Access| scop.array(access.array).home.is_none();
    let sums_per_row =
        |statement: &Statement| statement.depth() == 2 && statement.accesses.iter().any(is_scalar);
    if !scop.statements.iter().any(sums_per_row)
        || scop.statements.iter().any(|statement| statement.depth() > 2)
    {
        return Ok(false);
    }
    for statement in scop.deepest() {
        let step = strides::unit_step(statement.depth(), statement.depth() - 1);
        let is_sum = |update: &Update| update.operator == Operator::Sum && update.is_exact();
        let (mut fits, mut rows) = (statement.updates(scop).iter().any(is_sum), 0);
        for access in &statement.accesses {
            let is_narrow =
                scop.array(access.array).element.bytes().is_some_and(|bytes| bytes <= 2);
            match strides::motion(scop, access, &step)? {
                Motion::Still => {}
                Motion::Unit | Motion::Short if is_narrow && !access.writes => rows += 1,
                _ => fits = false,
            }
        }
        if !fits || rows == 0 {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Whether the work is on many separate blocks with sides of one vector, as in the 8 by 8 cosine
/// transform. Compilers write such a block out whole, and tiles or jamming only hide it from them.
fn is_block_transform(scop: &Scop) -> Result<bool> {
    for statement in scop.deepest() {
        let Some(first) = statement.depth().checked_sub(3).filter(|&outer| outer > 0) else {
            return Ok(false);
        };
        for at in first..statement.depth() {
            let iterator = statement.domain.space().coordinate(at);
            let extent = sizes::extent(scop, &statement.domain, &iterator)?;
            if extent.map(|it| it.constant()).transpose()?.flatten() != Some(BLOCK_SIDE) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Whether a deepest statement accumulates at a subscript that divides, as in `sum[y / 2][x / 2]`.
/// No affine loop keeps a bin together, so a scheduler would settle for wavefronts.
pub fn is_binning(scop: &Scop) -> Result<bool> {
    for statement in scop.deepest() {
        for write in statement.accesses.iter().filter(|access| access.writes) {
            let subscripts = write.affine_subscripts().unwrap_or_default();
            let pieces: Vec<_> =
                subscripts.iter().map(|it| it.pieces()).flatten_ok().try_collect()?;
            let divides = |(_, piece): &(_, Aff)| piece.dim(Dim::Div).is_ok_and(|count| count > 0);
            if pieces.iter().filter(|piece| divides(piece)).count() > 1
                && !write.relation.is_injective()?
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether one of the deepest statements stays at one element throughout a long innermost loop.
/// Time tiles are sized for sweeps, and leave such a nest too few of them to share out.
pub fn has_long_accumulation(scop: &Scop) -> Result<bool> {
    for statement in scop.deepest() {
        let Some(last) = statement.depth().checked_sub(1) else { continue };
        let iterator = statement.domain.space().coordinate(last);
        let step = strides::unit_step(last + 1, last);
        for write in statement.accesses.iter().filter(|access| access.writes) {
            if scop.array(write.array).rank > 0
                && strides::motion(scop, write, &step)? == Motion::Still
                && sizes::extent(scop, &statement.domain, &iterator)?
                    .is_some_and(|it| it.typical >= LONG_SUM)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
