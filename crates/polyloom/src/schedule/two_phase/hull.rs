//! The equalities that a set satisfies, exactly or to within a small constant.
//!
//! A constraint is a vector: the coefficients of the coordinates, then of the parameters, then the
//! constant.

use crate::schedule::algebra::{Subspace, Vector, content, divide, is_modest, is_zero, scaled};
use itertools::Itertools;
use polyloom_isl::{BasicSet, Dim, Relaxation, Result, Set};

/// The most values that a window, a filter or a channel loop spans.
pub const WINDOW: i64 = 64;

/// Constants beyond this could overflow the elimination.
const LARGEST_CONSTANT: i64 = 1 << 32;

/// Some of the constraints of one convex part of a set.
pub struct Piece {
    pub equalities: Subspace,
    inequalities: Vec<Vector>,
}

/// `0 <= form <= width`.
pub struct Slab {
    pub form: Vector,
    pub width: i64,
}

pub fn pieces(set: &Set) -> Result<Vec<Piece>> {
    set.detect_equalities().remove_divs().basic_sets()?.iter().map(Piece::of).collect()
}

pub fn equalities(set: &Set) -> Result<Subspace> {
    Ok(Piece::of(&set.affine_hull())?.equalities)
}

impl Piece {
    fn of(set: &BasicSet) -> Result<Piece> {
        let parameters = set.dim(Dim::Param)?;
        let reordered = |form: &Vector| {
            let (fixed, coordinates) = form.split_at(1 + parameters);
            let is_small = is_modest(&form[1..]) && form[0].abs() <= LARGEST_CONSTANT;
            is_small.then(|| [coordinates, &fixed[1..], &fixed[..1]].concat())
        };
        let Relaxation { equalities, inequalities } = set.relaxation()?;
        Ok(Piece {
            equalities: equalities.iter().filter_map(reordered).collect(),
            inequalities: inequalities.iter().filter_map(reordered).collect(),
        })
    }

    /// The pairs of inequalities that face each other at a constant distance where `known` holds.
    pub fn slabs(&self, known: &Subspace, coordinates: usize) -> Vec<Slab> {
        let normalized = self.inequalities.iter().filter_map(|inequality| {
            let (mut form, _) = known.residue(inequality);
            let constant = form.pop()?;
            let common = content(&form);
            divide(&mut form, common);
            (!is_zero(&form[..coordinates])).then_some((form, constant.div_euclid(common)))
        });
        let normalized = normalized.collect_vec();
        let facing =
            normalized.iter().tuple_combinations().filter(|(a, b)| a.0 == scaled(-1, &b.0));
        let slab = |((form, low), (_, high)): (&(Vector, i64), &(Vector, i64))| Slab {
            form: [form.as_slice(), &[*low]].concat(),
            width: low.saturating_add(*high),
        };
        facing.map(slab).collect()
    }
}
