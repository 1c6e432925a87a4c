//! Coordinates for an array in the order in which the new loops scan it.

use crate::cost::strides::unit_step;
use crate::plan::LoopKind;
use crate::schedule::algebra::dot;
use crate::target::tuning::storage::MOST_TAPS;
use crate::timeline::{Use, agreeing};
use itertools::Itertools;
use num_integer::Integer;
use polyloom_isl::{Dim, Result, Set};

/// The rows of a unimodular matrix: each new coordinate in terms of the old, outermost first.
pub type Basis = Vec<Vec<i64>>;

/// How one loop moves an access through its array.
struct Motion {
    direction: Vec<i64>,
    long: bool,
}

/// How the loops inside a scope move through an array.
pub struct Scan {
    rank: usize,
    /// The directions of the loops around the principal write, innermost first.
    written: Vec<Vec<i64>>,
    /// The directions of the innermost long loops, where the most long loops are nested.
    innermost: Vec<Vec<i64>>,
}

impl Scan {
    pub fn new(uses: &[Use], depth: usize) -> Result<Scan> {
        let rank = uses[0].elements.dim(Dim::Out)?;
        let sample = uses.iter().unique_by(|one| (one.site.id(), one.access.writes));
        let all: Vec<(bool, Vec<Motion>)> = sample
            .map(|one| Ok((one.access.writes, motions(one, depth, rank)?)))
            .collect::<Result<_>>()?;
        let long = |motions: &[Motion]| motions.iter().filter(|motion| motion.long).count();
        let deepest = all.iter().max_set_by_key(|(_, motions)| long(motions));
        let innermost = deepest.iter().filter_map(|(_, all)| all.iter().find(|motion| motion.long));
        let principal = all.iter().max_by_key(|(writes, all)| (*writes, long(all), all.len()));
        let mut written = principal.into_iter().flat_map(|(_, motions)| motions).collect_vec();
        // Rows that are jammed into one stage's inner loop stay rows for the stages that are vectors.
        if let [short, along, ..] = written[..]
            && !short.long
            && along.long
            && all.iter().any(|(_, other)| match &other[..] {
                [inner, outer, ..] => {
                    inner.direction == along.direction && outer.direction == short.direction
                }
                _ => false,
            })
        {
            written.swap(0, 1);
        }
        Ok(Scan {
            rank,
            written: written.iter().map(|motion| motion.direction.clone()).collect(),
            innermost: innermost.map(|motion| motion.direction.clone()).collect(),
        })
    }

    /// Whether an innermost loop changes the coordinate `row`.
    pub fn moves_along(&self, row: &[i64]) -> bool {
        self.innermost.iter().any(|direction| dot(row, direction) != 0)
    }

    /// A basis whose last coordinate the innermost loop increases, and so on outwards. With
    /// `skew`, a loop changes no coordinate before its own. `fixed` coordinates stay as they are.
    pub fn basis(&self, fixed: &[bool], skew: bool) -> Basis {
        let mut outer =
            (0..self.rank).map(|at| (fixed[at], unit_step(self.rank, at))).collect_vec();
        let mut inner = Vec::new();
        for direction in &self.written {
            let speed = |row: &[i64]| dot(row, direction);
            let moving = outer.iter().enumerate().rev();
            let moving = moving.filter(|(_, (fixed, row))| !fixed && speed(row) != 0);
            let Some((at, _)) = moving.min_by_key(|(_, (_, row))| speed(row).abs()) else {
                continue;
            };
            let (_, pivot) = outer.remove(at);
            for (_, row) in outer.iter_mut().filter(|(fixed, _)| skew && !fixed) {
                let factor = speed(row) / speed(&pivot);
                row.iter_mut().zip(&pivot).for_each(|(entry, other)| *entry -= factor * other);
            }
            inner.push(pivot.iter().map(|entry| entry * speed(&pivot).signum()).collect());
        }
        // What no loop moves, such as a pixel's channel, keeps its place if it came last.
        let moved = |row: &Vec<i64>, at: usize| row[at] != 0;
        let last_moved = (0..self.rank).rfind(|&at| inner.iter().any(|row| moved(row, at)));
        let is_trailing =
            |row: &Vec<i64>| last_moved.is_some_and(|last| !(0..=last).any(|at| moved(row, at)));
        let (trailing, leading): (Basis, Basis) =
            outer.into_iter().map(|(_, row)| row).partition(is_trailing);
        leading.into_iter().chain(inner.into_iter().rev()).chain(trailing).collect()
    }
}

/// The motion of each loop below `depth` that has several iterations, innermost first.
fn motions(one: &Use, depth: usize, rank: usize) -> Result<Vec<Motion>> {
    let site = one.site;
    let mut found = Vec::new();
    let points = one.elements.pairs();
    for level in (depth..site.depth()).rev() {
        let others = (0..site.depth()).filter(|&other| other != level);
        let pairs = agreeing(&points.map_to(&points), others);
        let steps = pairs.order_lt(Dim::In, level, Dim::Out, level).deltas();
        let sample = steps.sample().to_set();
        if sample.is_empty()? {
            continue;
        }
        if matches!(site.loops[level].1, LoopKind::Independent)
            && let Some(both) = pixels_and_channels(&steps, site.depth(), rank)?
        {
            found.extend(both);
            continue;
        }
        let step: Vec<i64> = (site.depth()..site.depth() + rank)
            .map(|at| Ok(sample.plain_fixed_value(Dim::Set, at).integer()?.unwrap_or(0)))
            .collect::<Result<_>>()?;
        let divisor = step.iter().fold(0, |divisor, entry| entry.gcd(&divisor)).max(1);
        let long = match site.loops[level].1 {
            LoopKind::Unrolled => false,
            LoopKind::Lanes(_) => true,
            _ => !steps.lower_bound(Dim::Set, level, MOST_TAPS).is_empty()?,
        };
        found.push(Motion { direction: step.iter().map(|entry| entry / divisor).collect(), long });
    }
    Ok(found)
}

/// The two motions of a loop that runs through the last coordinate for each value of the one before.
/// `steps` are differences of `depth` counters followed by those of an element.
fn pixels_and_channels(steps: &Set, depth: usize, rank: usize) -> Result<Option<[Motion; 2]>> {
    let Some(pixel) = rank.checked_sub(2) else { return Ok(None) };
    let along = |at: usize| Motion { direction: unit_step(rank, at), long: at == pixel };
    for at in [pixel, pixel + 1] {
        let step = along(at).direction.into_iter().zip(depth..);
        if step.fold(steps.clone(), |steps, (by, at)| steps.fix(Dim::Set, at, by)).is_empty()? {
            return Ok(None);
        }
    }
    Ok(Some([along(pixel + 1), along(pixel)]))
}
