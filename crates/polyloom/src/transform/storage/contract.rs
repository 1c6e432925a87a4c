//! Folds an array into a buffer by successive moduli (Lefebvre and Feautrier, "Automatic storage
//! management for parallel programs").
//!
//! A coordinate's modulus exceeds its difference between any two conflicting elements that agree
//! in the coordinates taken before it. So the first coordinate in which they differ parts them.

use super::basis::{Basis, Scan};
use super::bounds::{Estimate, Window, window};
use super::conflicts;
use crate::deps::Dependences;
use crate::model::scop::{Array, Subscript};
use crate::options::Goal;
use crate::plan::Buffer;
use crate::timeline::Use;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Set};

/// The buffer for `uses`, which are of one array and not empty, in a scope at `depth`.
pub fn buffer(
    uses: &[Use],
    dependences: &Dependences,
    depth: usize,
    goal: Goal,
    estimate: &Estimate,
) -> Result<Buffer> {
    let id = uses[0].access.array;
    let array = uses[0].site.scop.array(id);
    let touched = touched(uses, depth).intersect_params(&estimate.context).coalesce();
    let dynamic = |at: usize| {
        uses.iter().any(|one| matches!(one.access.subscripts.get(at), Some(Subscript::Dynamic(_))))
    };
    let dynamic = (0..array.rank).map(dynamic).collect_vec();
    if !dynamic.contains(&true) && touched.split_at(depth).is_single_valued()? {
        return Ok(Buffer { array: id, extents: Vec::new(), layout: Vec::new() });
    }
    let scan = Scan::new(uses, depth)?;
    let mut bases = vec![scan.basis(&dynamic, true), scan.basis(&dynamic, false)];
    bases.dedup();
    let conflicts = conflicts::of_promotions(uses, depth)?.intersect_params(&estimate.context);
    let is_uncached = uses[0].site.scop.region.dialect.is_uncached;
    let mut folding =
        Folding { array, depth, goal, is_uncached, estimate, touched, conflicts, dynamic, scan };
    let unfolded = |basis: &Basis| basis.iter().map(|row| folding.unfolded(row)).try_collect();
    let windows: Vec<Vec<Window>> = bases.iter().map(unfolded).try_collect()?;
    let mut axes = windows.iter().min_by_key(|axes| size(axes)).cloned().unwrap_or_default();
    let mut writers = uses.iter().filter(|one| one.access.writes);
    // More conflicts fold no better, so the search ends once nothing folds.
    while let Some(best) = folding.best(&bases, &windows)?.filter(|best| size(best) < size(&axes)) {
        let Some(writer) = writers.next() else {
            axes = best;
            break;
        };
        let more = conflicts::of_write(writer, uses, dependences, depth)?;
        folding.conflicts = folding.conflicts.union(&more.intersect_params(&estimate.context));
    }
    axes.retain(|axis| axis.typical_extent > 1 || !has_one_cell(axis));
    let (extents, layout) = axes.into_iter().map(|axis| (axis.extent, axis.index)).unzip();
    Ok(Buffer { array: id, extents, layout })
}

/// The scope's times, each followed by an element that is accessed or copied then.
fn touched(uses: &[Use], depth: usize) -> Set {
    let accessed = uses.iter().map(|one| one.site.per_execution(&one.elements, depth));
    let copied = conflicts::promotions(uses).into_iter().map(|(_, promotion_depth, promotion)| {
        promotion.slots.project_out(
            Dim::In,
            depth,
            promotion_depth - depth + promotion.extents.len(),
        )
    });
    let none = uses[0].site.per_execution(&uses[0].elements, depth).space().empty_map();
    accessed.chain(copied).fold(none, |all, next| all.union(&next)).pairs()
}

fn size(axes: &[Window]) -> i64 {
    axes.iter().fold(1, |size, axis| size.saturating_mul(axis.typical_extent))
}

/// Whether the axis has one cell for all parameters.
fn has_one_cell(axis: &Window) -> bool {
    axis.extent.max_value().integer() == Ok(Some(1))
}

struct Folding<'a> {
    array: &'a Array,
    depth: usize,
    goal: Goal,
    is_uncached: bool,
    estimate: &'a Estimate,
    touched: Set,
    conflicts: Set,
    /// Per coordinate of the array, whether a subscript depends on data.
    dynamic: Vec<bool>,
    scan: Scan,
}

impl Folding<'_> {
    /// The smallest axes over any of `bases`, given the `windows` of each one's rows.
    fn best(&self, bases: &[Basis], windows: &[Vec<Window>]) -> Result<Option<Vec<Window>>> {
        let mut candidates = Vec::new();
        for (basis, windows) in bases.iter().zip(windows) {
            let rows = 0..basis.len();
            candidates.push(self.fold_in_order(basis, windows, rows.clone().collect())?);
            if self.goal == Goal::Memory && basis.len() > 1 {
                candidates.push(self.fold_in_order(basis, windows, rows.rev().collect())?);
            }
        }
        Ok(candidates.into_iter().min_by_key(|axes| size(axes)))
    }

    /// One axis per row of `basis`. The rows that may be `folded` take their moduli in that order.
    fn fold_in_order(
        &self,
        basis: &Basis,
        windows: &[Window],
        mut folded: Vec<usize>,
    ) -> Result<Vec<Window>> {
        folded.retain(|&at| self.dynamic_coordinate(&basis[at]).is_none());
        loop {
            let moduli = self.moduli(basis, &folded)?;
            let scalar = folded.len() == basis.len() && moduli.iter().all(|&m| m == Some(1));
            let pays = |at: usize, modulus: i64| match self.goal {
                Goal::Memory => modulus < windows[at].typical_extent,
                Goal::Speed => {
                    (scalar || !self.scan.moves_along(&basis[at]))
                        && modulus <= windows[at].typical_extent / 2
                }
            };
            let wasted = folded.iter().zip(&moduli);
            let wasted = wasted.map(|(&at, modulus)| !modulus.is_some_and(|m| pays(at, m)));
            // A coordinate left whole parts elements for free, so the others may now fold further.
            if let Some(position) = wasted.into_iter().position(|wasted| wasted) {
                folded.remove(position);
                continue;
            }
            let mut axes = windows.to_vec();
            for (at, modulus) in folded.into_iter().zip(moduli.into_iter().flatten()) {
                // A microcontroller has no time for a remainder at each sample of a signal.
                let is_masked = self.is_uncached && self.array.rank == 1;
                let modulus = if is_masked {
                    modulus.unsigned_abs().next_power_of_two() as i64
                } else {
                    modulus
                };
                axes[at] = self.ring(&basis[at], modulus);
            }
            return Ok(axes);
        }
    }

    /// The least constant modulus, if any, of each of the `folded` rows in turn, the others being
    /// left whole.
    fn moduli(&self, basis: &Basis, folded: &[usize]) -> Result<Vec<Option<i64>>> {
        let space = self.conflicts.space();
        let along = |at: usize| Aff::new(&space, &basis[at], &[], 0);
        let tie = |set: Set, at: usize| set.intersect(&along(at).eq_set(&space.constant(0)));
        let whole = (0..basis.len()).filter(|at| !folded.contains(at));
        let mut unparted = whole.fold(self.conflicts.clone(), tie);
        let mut moduli = Vec::new();
        for &at in folded {
            let mut modulus = Some(1);
            for objective in [along(at), along(at).neg()] {
                let reach = unparted.max_value(&objective);
                if !reach.is_nan()? {
                    modulus =
                        modulus.zip(reach.integer()?).map(|(m, r)| r.saturating_add(1).max(m));
                }
            }
            moduli.push(modulus);
            unparted = tie(unparted, at);
        }
        Ok(moduli)
    }

    fn dynamic_coordinate(&self, row: &[i64]) -> Option<usize> {
        (0..row.len()).find(|&at| row[at] != 0 && self.dynamic[at])
    }

    /// `row` as a function on the scope's time followed by an element.
    fn coordinate(&self, row: &[i64]) -> Aff {
        let inputs = std::iter::repeat_n(0, self.depth).chain(row.iter().copied()).collect_vec();
        Aff::new(&self.touched.space(), &inputs, &[], 0)
    }

    fn unfolded(&self, row: &[i64]) -> Result<Window> {
        let coordinate = self.coordinate(row);
        let declared = self.dynamic_coordinate(row).and_then(|at| self.array.extents.get(at));
        let Some(Some(declared)) = declared else {
            return window(&self.touched, self.depth, &coordinate, self.estimate);
        };
        let one = self.touched.space().params().constant(1).to_piecewise();
        let extent = declared.project_domain_on_params().union_max(&one).coalesce();
        let typical_extent = self.estimate.of(&extent)?;
        Ok(Window { index: coordinate.to_piecewise(), extent, typical_extent })
    }

    fn ring(&self, row: &[i64], modulus: i64) -> Window {
        // A ring has no direction, and a subscript that is not negative has the cheaper remainder.
        let sign = row.iter().find(|&&entry| entry != 0).map_or(1, |entry| entry.signum());
        Window {
            index: self.coordinate(row).scale(sign).modulo(modulus).to_piecewise(),
            extent: self.touched.space().params().constant(modulus).to_piecewise(),
            typical_extent: modulus,
        }
    }
}
