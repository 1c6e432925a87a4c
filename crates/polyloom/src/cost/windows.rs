//! The parameters that give the length of a filter's window. A window is usually short, where any other
//! loop of unknown length may as well be long.
//!
//! ```c
//! for (x) for (k = 0; k < taps; k++) out[x] += c[k] * in[x + k];        /* taps */
//! for (x) for (at = x - r; at <= x + r; at++) out[x] += in[at];         /* r */
//! ```

use super::strides::slope;
use crate::model::scop::{Scop, Statement, Subscript};
use polyloom_isl::{Aff, Result};
use std::collections::BTreeSet;

/// One that also lengthens another loop of the deepest nests is none.
pub fn parameters(scop: &Scop) -> Result<BTreeSet<usize>> {
    let (mut windows, mut others) = (BTreeSet::new(), BTreeSet::new());
    for statement in scop.deepest() {
        let hull = statement.domain.remove_divs().simple_hull();
        let bounds: Vec<Aff> = hull.constraints()?.iter().map(|it| it.expression()).collect();
        for level in 0..statement.depth() {
            // The parameters of the bounds on each side, and whether an outer counter moves those.
            let mut own = Vec::new();
            for bound in &bounds {
                let (steps, factors) = (slope(bound)?, bound.coefficients()?.parameters);
                if steps[level] != 0 && steps[level + 1..].iter().all(|it| *it == 0) {
                    let growing: Vec<usize> =
                        (0..factors.len()).filter(|&it| factors[it] > 0).collect();
                    own.push((steps[level] > 0, steps[..level].iter().any(|it| *it != 0), growing));
                }
            }
            let moves = [true, false].iter().all(|side| own.iter().any(|it| it.0 == *side && it.1));
            let slides = level > 0 && slides(statement, level)?;
            for (_, is_moved, growing) in own {
                let is_window = if moves { is_moved } else { slides };
                if is_window { &mut windows } else { &mut others }
                    .extend(growing.into_iter().filter(|_| is_window || !moves));
            }
        }
    }
    Ok(&windows - &others)
}

/// Whether the loop adds to a subscript that an outer one moves, or that is data, and stores in one place.
fn slides(statement: &Statement, level: usize) -> Result<bool> {
    let mut adds = false;
    for access in &statement.accesses {
        for subscript in &access.subscripts {
            let Subscript::Affine(function) = subscript else {
                adds |= !access.writes;
                continue;
            };
            for (_, piece) in function.pieces()? {
                let steps = slope(&piece)?;
                if access.writes && steps[level] != 0 {
                    return Ok(false);
                }
                adds |= steps[level] != 0 && steps[..level].iter().any(|it| *it != 0);
            }
        }
    }
    Ok(adds)
}
