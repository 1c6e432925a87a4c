//! Several images in one block, each at an offset of its own.
//!
//! ```c
//! block[low + y * w + x] = …;    block[high + y * w + x] = …;
//! ```
//!
//! The offsets count as a part of the last coordinate. Different coordinates then name different elements
//! if each image's rows fit, and any two images either lie side by side in a row, or one wholly after the other.

use super::delinearize::{Brackets, Shape, values};
use crate::model::scop::assumptions::{Assumption, Term, Test};
use crate::model::symbolic::Context;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};

/// Each pair is tested.
const MOST_PARTS: usize = 6;

impl Brackets<'_> {
    /// The numbers of the indices, by the parameters in their coordinate at `level` that are nothing but
    /// offsets. There is one part unless that is the last level.
    pub(super) fn parts(
        &self,
        cx: &Context,
        shape: &Shape,
        level: usize,
        extent: &PwAff,
    ) -> Vec<Vec<usize>> {
        let parameters = cx.parameters();
        let bounds = self
            .indices
            .iter()
            .flat_map(|it| parameters.indices(&it.domain.drop_unused_params().space()));
        let sizes = bounds.chain(parameters.used_by(extent)).collect_vec();
        let is_offset =
            |at: &usize| !sizes.contains(at) && parameters.get(*at).known_value.is_none();
        let known = shape
            .coordinates
            .iter()
            .enumerate()
            .filter_map(|(at, all)| Some((at, &all.as_ref()?[level])));
        let offsets = known.clone().map(|(at, it)| {
            (parameters.used_by(it).into_iter().filter(is_offset).sorted().collect_vec(), at)
        });
        let parts = offsets.into_group_map().into_values().sorted().collect_vec();
        match level + 1 == shape.strides.len() && (2..=MOST_PARTS).contains(&parts.len()) {
            true => parts,
            false => vec![known.map(|it| it.0).collect()],
        }
    }

    pub(super) fn assume_parts_differ(
        &self,
        cx: &mut Context,
        shape: &Shape,
        parts: &[Vec<usize>],
    ) -> Result<()> {
        let levels = 0..shape.strides.len();
        for (first, second) in parts.iter().tuple_combinations() {
            let strides: Vec<_> =
                shape.strides.iter().map(|it| cx.parameters_mut().stride(it)).try_collect()?;
            let [first, second] = [first, second].map(|part| {
                levels
                    .clone()
                    .map(|level| values(&shape.level_of(level, self, part)))
                    .collect::<Result<Vec<_>>>()
            });
            let (first, second, last) = (first?, second?, levels.end - 1);
            let term = |level: usize, range: Set| Term {
                stride: strides[level].clone(),
                range: range.coalesce().as_range(),
            };
            let distances = |from: &[Set], to: &[Set]| {
                levels.clone().map(|at| term(at, from[at].map_to(&to[at]).deltas())).collect()
            };
            let both = first[last].union(&second[last]);
            let minus_one =
                both.space().universe().intersect_params(&both.params()).fix(Dim::Set, 0, -1);
            let in_one_row =
                vec![term(last, both.map_to(&both).deltas()), term(last - 1, minus_one)];
            let test = Test::AnyNegative(vec![
                distances(&first, &second),
                distances(&second, &first),
                in_one_row,
            ]);
            cx.assume([Assumption { test, text: self.rows_fit() }]);
        }
        Ok(())
    }
}
