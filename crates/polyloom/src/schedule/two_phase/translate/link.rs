//! What is left of a dependence at one level: its pairs that the loops above run at the same time.

use super::shift::Gap;
use crate::deps::Kind;
use crate::schedule::algebra::{Subspace, Vector, is_zero};
use crate::schedule::two_phase::graph::Edge;
use polyloom_isl::{Aff, Dim, Result, Set};
use std::borrow::Cow;

pub struct Link<'a> {
    pub edge: &'a Edge,
    /// Places in the list of vertices that is being placed.
    pub source: usize,
    pub target: usize,
    /// Whether, in the loop just above, its two statements exchange values across iterations.
    pub stencil: bool,
    /// The coefficients of a pair's coordinates in its distance at this level.
    pub slope: Vector,
    /// The bounds of that distance, once the ends are aligned.
    pub range: Range,
    pairs: Set,
    exact: Cow<'a, Subspace>,
    loose: Cow<'a, Subspace>,
}

/// The bounds of a distance over all pairs and all sizes; `None` where there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Range {
    pub least: Option<i64>,
    pub most: Option<i64>,
}

/// A bound beyond this counts as none, so that sums of bounds cannot overflow.
const FARTHEST: i64 = 1 << 40;

impl Range {
    pub const ZERO: Range = Range { least: Some(0), most: Some(0) };

    pub fn shifted(self, by: i64) -> Range {
        Range { least: self.least.map(|it| it + by), most: self.most.map(|it| it + by) }
    }

    pub fn width(self) -> Option<i64> {
        Some(self.most? - self.least?)
    }
}

/// An `offset` is the rest of a distance: the coefficients of the parameters, then the constant.
impl<'a> Link<'a> {
    pub fn new(edge: &'a Edge, source: usize, target: usize) -> Link<'a> {
        let (exact, loose) = (Cow::Borrowed(&edge.exact), Cow::Borrowed(&edge.loose));
        let (slope, range, pairs) = (Vec::new(), Range::default(), edge.pairs.clone());
        Link { edge, source, target, stencil: false, slope, range, pairs, exact, loose }
    }

    /// Whether the source must run first.
    pub fn orders(&self) -> bool {
        self.edge.kind != Kind::Input
    }

    fn form(&self, offset: &[i64]) -> Vector {
        [&self.slope, offset].concat()
    }

    /// The gap between its ends, if its distance has a lower bound.
    pub fn gap(&self) -> Option<Gap> {
        let (source, target) = (self.source, self.target);
        Some(Gap { source, target, least: self.range.least?, binding: self.orders() })
    }

    /// The offset that keeps the distance near zero on the bulk of the pairs, if there is one.
    pub fn cancelling(&self, parameters: usize) -> Option<Vector> {
        let (rest, denominator) = self.loose.residue(&self.form(&vec![0; parameters + 1]));
        let (varying, fixed) = rest.split_at(self.slope.len());
        let whole = fixed[..parameters].iter().all(|entry| entry % denominator == 0);
        (is_zero(varying) && whole).then(|| fixed.iter().map(|it| -it / denominator).collect())
    }

    pub fn range_under(&self, offset: &[i64]) -> Result<Range> {
        let near = |bound: Option<i64>| bound.filter(|bound| bound.abs() <= FARTHEST);
        let (rest, denominator) = self.exact.residue(&self.form(offset));
        if let ([varying @ .., constant], 1) = (rest.as_slice(), denominator)
            && is_zero(varying)
        {
            return Ok(Range { least: near(Some(*constant)), most: near(Some(*constant)) });
        }
        let distance = affine(&self.pairs, &self.slope, offset)?;
        let bound = |value: polyloom_isl::Val| match value.integer() {
            Err(polyloom_isl::Error::Overflow) => Ok(None),
            other => other.map(near),
        };
        Ok(Range {
            least: bound(self.pairs.min_value(&distance))?,
            most: bound(self.pairs.max_value(&distance))?,
        })
    }

    /// Keeps the pairs at distance zero.
    pub fn tighten(&mut self, offset: &[i64]) -> Result<()> {
        let distance = affine(&self.pairs, &self.slope, offset)?;
        self.pairs = self.pairs.intersect(&distance.eq_set(&self.pairs.space().constant(0)));
        let form = self.form(offset);
        self.exact.to_mut().insert(&form);
        if !is_zero(&self.loose.residue(&form).0[..self.slope.len()]) {
            self.loose.to_mut().insert(&form);
        }
        Ok(())
    }
}

/// The function on the space of `set` with this slope and offset.
pub fn affine(set: &Set, slope: &[i64], offset: &[i64]) -> Result<Aff> {
    let parameters = set.dim(Dim::Param)?;
    Ok(Aff::new(&set.space(), slope, &offset[..parameters], offset[parameters]))
}
