//! Pointers into an array of several dimensions that reach other rows.
//!
//! ```c
//! short (*pixel)[3] = &image[y][x];
//! pixel[-WIDTH][0]                     /* becomes the access [y - 1, x, 0] */
//! ```
//!
//! Both name the same address, however many rows are carried. That the new subscript stays in its
//! row is proved or tested afterwards.

use super::delinearize::{MODEST_SIZE, piece_by_piece, strays};
use super::extent;
use crate::model::evaluate::Evaluator;
use crate::model::symbolic::{AccessPath, Context, Hop, MemoryRef, Scoped, sets};
use crate::model::walk::Walk;
use polyloom_isl::{PwAff, Result, Set};

/// Whether a link picks an element from a row that the link before it picks.
pub fn is_in_row(path: &AccessPath, at: usize) -> bool {
    at > 0 && path.links[at].hop == Hop::Element && path.links[at - 1].offset.is_some()
}

pub fn carry_rows(ev: &mut Evaluator, walk: &mut Walk) {
    for reference in walk.references_mut().filter(|it| it.path.indirect) {
        for at in (1..reference.path.links.len()).rev() {
            let is_pointed =
                reference.path.links[at].offset.as_ref().is_some_and(|it| it.is_pointed);
            if is_pointed && is_in_row(&reference.path, at) {
                let reached = reference.domain.params();
                ev.ahead_of(&reached, |ev| ev.attempt(|ev| carry(ev, reference, at)));
            }
        }
    }
}

fn carry(ev: &mut Evaluator, reference: &mut MemoryRef, at: usize) -> Option<()> {
    let MemoryRef { path, domain, .. } = reference;
    let [.., row, element] = &mut path.links[..=at] else { return None };
    let (outer, inner) = row.offset.as_mut().zip(element.offset.as_mut())?;
    outer.exact()?;
    let value = inner.exact().filter(|it| it.products.is_empty())?.affine.clone();
    let length = extent(ev, &row.ty, true)?;
    let count = |piece: &PwAff, set: &Set| rows_in(&ev.cx, piece, &domain.intersect(set), &length);
    let rows = piece_by_piece(&value, count).ok().filter(|it| sets::as_constant(it) != Some(0))?;
    let elements = sets::at_depth(&length, sets::depth_of(&value)).mul(&rows);
    (outer.known, inner.known) =
        (outer.known.add(&rows.into()), value.sub(&elements).coalesce().into());
    (outer.node, outer.implied, outer.is_pointed, inner.node) = (None, false, true, None);
    Some(())
}

/// How many whole rows an affine subscript holds, where the rest then fits in one.
fn rows_in(cx: &Context, value: &PwAff, domain: &Set, length: &PwAff) -> Result<i64> {
    let guess = match sets::as_constant(length) {
        Some(length @ 1..) => {
            let constant = value.pieces()?.pop().and_then(|(_, it)| sets::finite(&it.constant()));
            (constant.unwrap_or(0) + length / 2).div_euclid(length)
        }
        _ => sets::multiples(value, length)?,
    };
    let bad = |rows: i64| {
        let whole = sets::at_depth(length, sets::depth_of(value)).scale(rows);
        strays(&value.sub(&whole), domain, length, 0)
    };
    if guess == 0 || cx.parameters().is_impossible(&bad(0)?)? {
        return Ok(0);
    }
    for rows in [guess, guess - 1] {
        if cx.parameters().avoidable(&bad(rows)?, &domain.params(), MODEST_SIZE)? {
            return Ok(rows);
        }
    }
    Ok(0)
}
