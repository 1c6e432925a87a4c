//! Rows of constant length behind a flat subscript, as in `3 * x + c` or `1024 * i + j`.

use super::delinearize::{Brackets, Index, MODEST_SIZE, Shape, strays};
use crate::model::loops::flat;
use crate::model::symbolic::{Context, ONE, sets};
use itertools::Itertools;
use polyloom_isl::{Aff, PwAff, Result, Set};

/// A smaller constant multiplier is taken for the length of a row only if that can be proved.
const SHORTEST_TESTED_ROW: i64 = 64;

/// Fewer elements are the channels of a pixel, for which no loop is split.
const SHORTEST_ROW: i64 = 16;

impl Brackets<'_> {
    /// Splits the last coordinate at a constant, if one fits.
    pub fn split_constant(&self, cx: &mut Context, shape: &mut Shape) -> Result<bool> {
        let last = shape.strides.len() - 1;
        if shape.strides[last] != ONE || shape.coordinates.iter().any(Option::is_none) {
            return Ok(false);
        }
        let values = shape.level(last, self);
        let mut lengths = Vec::new();
        for (value, _) in &values {
            for (_, piece) in value.pieces()? {
                lengths.extend(
                    piece.coefficients()?.inputs.iter().map(|by| by.abs()).filter(|&by| by > 1),
                );
            }
        }
        for length in lengths.into_iter().sorted().rev().dedup().take(4) {
            let parts: Vec<_> =
                values.iter().map(|(value, domain)| split(value, domain, length)).try_collect()?;
            if parts.iter().any(|[outer, inner]| sets::varies(outer) && sets::varies(inner))
                && self.constant_rows_fit(cx, &parts, length)?
            {
                shape.strides.insert(last, (length, Vec::new()));
                for (all, parts) in shape.coordinates.iter_mut().flatten().zip(parts) {
                    all.splice(last.., parts);
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn constant_rows_fit(
        &self,
        cx: &mut Context,
        parts: &[[PwAff; 2]],
        length: i64,
    ) -> Result<bool> {
        let nowhere = sets::tuple(0)?.empty().params();
        let (mut with_rows, mut flat, mut reached) = (nowhere.clone(), nowhere.clone(), nowhere);
        for ([outer, inner], Index { domain, .. }) in parts.iter().zip(&self.indices) {
            let bad = strays(inner, domain, &sets::constant(domain, length), 0)?;
            let all = if sets::varies(outer) { &mut with_rows } else { &mut flat };
            *all = all.union(&cx.parameters().possible(&bad)).coalesce();
            reached = reached.union(&domain.params()).coalesce();
        }
        if with_rows.is_empty()? {
            for ([_, inner], Index { domain, .. }) in parts.iter().zip(&self.indices) {
                request_rows(cx, inner, domain, length)?;
            }
            return flat.is_empty();
        }
        // An index without rows must be bounded as the others are, or it runs through them all.
        let alike = cx.parameters().ordinary(&flat, MODEST_SIZE)?.is_subset(&with_rows)?;
        Ok(length >= SHORTEST_TESTED_ROW
            && alike
            && self.assume_rows_fit(cx, with_rows.union(&flat), &reached)?)
    }
}

/// Has a loop of a constant length split, if the subscript runs through several whole rows with it.
fn request_rows(cx: &mut Context, subscript: &PwAff, domain: &Set, length: i64) -> Result<()> {
    let Ok([(_, piece)]) = <[_; 1]>::try_from(subscript.pieces()?) else { return Ok(()) };
    for (at, step) in piece.coefficients()?.inputs.into_iter().enumerate() {
        let counter = sets::coordinate(domain, at).intersect_domain(domain);
        if let Some(last) = sets::finite(&counter.max_value())
            && sets::finite(&counter.min_value()) == Some(0)
            && step > 0
            && length % step == 0
            && let (row, trips) = (length / step, last + 1)
            && row >= SHORTEST_ROW
            && trips > row
            && trips % row == 0
        {
            flat::request_constant_rows(cx, trips, row);
        }
    }
    Ok(())
}

/// `[outer, inner]` with `value = length * outer + inner`, where `inner` starts in `0..length`.
fn split(value: &PwAff, domain: &Set, length: i64) -> Result<[PwAff; 2]> {
    let mut outer = value.intersect_domain(&domain.space().empty());
    for (set, piece) in value.pieces()? {
        let numbers = piece.coefficients()?;
        let whole = |all: &[i64]| {
            let divisible = |by: i64| numbers.denominator == 1 && by % length == 0;
            all.iter().map(|&by| if divisible(by) { by / length } else { 0 }).collect_vec()
        };
        let rows = Aff::new(
            &piece.domain_space(),
            &whole(&numbers.inputs),
            &whole(&numbers.parameters),
            0,
        );
        let rest = piece.sub(&rows.scale(length)).to_piecewise();
        let least = sets::finite(&rest.intersect_domain(&set.intersect(domain)).min_value());
        let rows = rows.add_constant(least.unwrap_or(numbers.constant).div_euclid(length));
        outer = outer.union_add(&rows.to_piecewise().intersect_domain(&set));
    }
    let inner = value.sub(&outer.scale(length));
    Ok([sets::simplified(&outer, domain)?, sets::simplified(&inner, domain)?])
}
