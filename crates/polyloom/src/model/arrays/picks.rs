//! Subscripts in which data picks one coordinate, while the others are exact.
//!
//! ```c
//! a[x + w * mirror(h, k)]    /* becomes the access [t, x], for any t from 0 to h - 1 */
//! ```
//!
//! The value that is picked counts as one more iterator while the array's shape is found.

use super::Reach;
use super::delinearize::{Brackets, Index, Shape};
use crate::model::scop::Subscript;
use crate::model::symbolic::{Context, Offset, Pick, Polynomial, Slack, sets};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::collections::BTreeMap;
use std::rc::Rc;

/// The coordinates of a subscript with a pick. One of them is the pick's value.
pub struct Picked {
    pick: Rc<Pick>,
    /// Absent for that one.
    coordinates: Vec<Option<PwAff>>,
}

impl Brackets<'_> {
    /// The shape, and those of the indices without coordinates that have a place in it all the same.
    pub fn shape_with_picks(&self, cx: &mut Context) -> Result<(Shape, BTreeMap<usize, Picked>)> {
        let mut exact = self.indices.iter().filter_map(|index| index.offset.exact());
        let has_rows = exact.any(Polynomial::has_varying_product);
        let widened = self.indices.iter().map(|index| has_rows.then(|| widened(index))?);
        let (widened, mark) = (widened.collect_vec(), cx.mark());
        if widened.iter().any(Option::is_some) {
            let indices = self.indices.iter().zip(&widened).map(|(index, wide)| match wide {
                Some((offset, domain)) => Index { offset, domain },
                None => Index { ..*index },
            });
            let mut shape = Brackets { indices: indices.collect(), ..*self }.shape(cx)?;
            let picked = (0..widened.len()).filter(|&at| widened[at].is_some()).map(|at| {
                Some((at, Picked::of(self.indices[at].offset, shape.coordinates[at].take()?)?))
            });
            if let Some(picked) = picked.collect::<Option<_>>()
                && !shape.is_linear()
            {
                return Ok((shape, picked));
            }
            cx.roll_back(mark);
        }
        Ok((self.shape(cx)?, BTreeMap::new()))
    }
}

/// An index with a pick as an exact one, on a domain whose last coordinate is the pick's value.
fn widened(Index { offset, domain }: &Index) -> Option<(Offset, Set)> {
    let pick = offset.pick.as_ref().filter(|_| matches!(offset.slack, Slack::Within(_)))?;
    let depth = domain.dim(Dim::Set).ok()?;
    let domain = domain.add_dims(Dim::Set, 1);
    let value = sets::coordinate(&domain, depth);
    let [least, greatest] = pick.ends.each_ref().map(|end| sets::at_depth(end, depth + 1));
    let term = Polynomial::term(pick.stride.1.clone(), value.scale(pick.stride.0));
    let domain = domain.intersect(&least.le_set(&value)).intersect(&value.le_set(&greatest));
    Some((offset.known.add(&term).into(), domain))
}

impl Picked {
    fn of(offset: &Offset, all: Vec<PwAff>) -> Option<Picked> {
        let depth = sets::depth_of(all.first()?) - 1;
        let own = all.iter().filter(|it| sets::varies_from(it, depth)).exactly_one().ok()?;
        let value = own.domain_space().coordinate(depth).to_piecewise();
        own.is_equal(&value).ok()?.then_some(())?;
        let others =
            all.iter().map(|it| (!sets::varies_from(it, depth)).then(|| sets::at_depth(it, depth)));
        Some(Picked { pick: offset.pick.clone()?, coordinates: others.collect() })
    }

    /// Adds the coordinates and subscripts to the reach of a statement in `depth` loops.
    pub fn complete(&self, reach: &mut Reach, depth: usize, is_in_text: bool) {
        let ([least, greatest], exact) = (&self.pick.ends, self.coordinates.iter().flatten());
        reach.as_written |= !is_in_text || exact.into_iter().any(|it| sets::varies_from(it, depth));
        reach.picks.extend(&self.pick.nodes);
        for coordinate in &self.coordinates {
            let range = || sets::between(least, greatest);
            reach.coordinates.push(coordinate.as_ref().map_or_else(range, PwAff::to_map));
            reach.subscripts.push(match coordinate {
                _ if reach.as_written => Subscript::Opaque,
                Some(value) => Subscript::Affine(sets::at_depth(value, depth)),
                None => Subscript::Dynamic(self.pick.nodes[0]),
            });
        }
    }
}
