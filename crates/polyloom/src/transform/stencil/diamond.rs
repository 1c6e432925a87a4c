//! Concurrent start: tiles whose first wavefront spans the whole grid.
//!
//! After Bandishti, Pananilath and Bondhugula, "Tiling Stencil Computations to Maximize
//! Parallelism". Time is replaced by a row that leans against the first axis's, so that the two
//! sum to a multiple of time, and wavefronts of their tiles advance in time alone.

use super::band::Stencil;
use crate::model::scop::StatementId;
use crate::transform::group::Row;
use std::collections::BTreeMap;

/// Beyond this slope, a diamond of any useful width would span hardly one time step.
const STEEPEST: i64 = 64;

pub struct Diamond {
    pub face: Row,
    /// How many points narrower a diamond becomes in one time step.
    pub slope: i64,
}

/// The row `slope * time - axis + shift` that no dependence goes back along, for the least slope.
/// There is none if a point needs its neighbour's value from the same sweep.
pub fn opposite_face(stencil: &Stencil) -> Option<Diamond> {
    (1..=STEEPEST).find_map(|slope| {
        let counter = |(id, shift)| {
            (
                id,
                stencil
                    .time
                    .of(id)
                    .scale(slope)
                    .sub(stencil.axes[0].row.of(id))
                    .add_constant(shift),
            )
        };
        Some(Diamond {
            face: Row(shifts(stencil, slope)?.into_iter().map(counter).collect()),
            slope,
        })
    })
}

/// The least shift of each statement: longest paths, which exist unless a cycle has positive length.
fn shifts(stencil: &Stencil, slope: i64) -> Option<BTreeMap<StatementId, i64>> {
    let mut shifts: BTreeMap<_, i64> = stencil.time.0.keys().map(|&id| (id, 0)).collect();
    for _ in 0..=shifts.len() {
        let mut is_settled = true;
        for reach in &stencil.reaches {
            let (source, target) = reach.ends;
            let needed = shifts[&source] + reach.distance - slope * reach.steps;
            if needed > shifts[&target] {
                shifts.insert(target, needed);
                is_settled = false;
            }
        }
        if is_settled {
            return Some(shifts);
        }
    }
    None
}
