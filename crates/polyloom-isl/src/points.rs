//! Listing the points of a small set. The loops run on plain numbers, which is many times quicker
//! than a simplex step per point.

use crate::{BasicSet, Dim, Relaxation, Result, Set};

operations!(BasicSet {
    take lift() -> BasicSet = isl_basic_set_lift;
    take remove_dims(kind: Dim, first: usize, count: usize) -> BasicSet = isl_basic_set_remove_dims;
});

/// The values tried per point allowed, before a sparse set is given up.
const TRIES_PER_POINT: usize = 64;

/// About how many points an estimate visits.
const SAMPLES: f64 = 20_000.0;

impl Set {
    /// The points in lexicographic order, over all values of the parameters. `None` if there are
    /// more than `limit`, or if they lie too far apart to be found soon.
    pub fn points(&self, limit: usize) -> Result<Option<Vec<Vec<i64>>>> {
        let set = self.project_out(Dim::Param, 0, self.dim(Dim::Param)?).compute_divs();
        let mut scan = Scan {
            width: set.dim(Dim::Set)?,
            found: Vec::new(),
            tries: limit.saturating_add(1).saturating_mul(TRIES_PER_POINT),
            limit,
        };
        for part in set.make_disjoint().basic_sets()? {
            if !part.is_empty()? && scan.below(&levels(&part)?, &mut Vec::new()).is_none() {
                return Ok(None);
            }
        }
        scan.found.sort_unstable();
        scan.found.dedup();
        Ok(Some(scan.found))
    }

    /// About how many points a set without parameters has. Long ranges are sampled, but for their ends.
    pub fn estimated_count(&self) -> Result<f64> {
        let mut count = 0.0;
        for part in self.compute_divs().make_disjoint().basic_sets()? {
            if !part.is_empty()? {
                let levels = levels(&part)?;
                let tied = (0..levels.len()).filter(|&at| !is_free(&levels[at + 1..], at)).count();
                let runs = SAMPLES.powf(1.0 / tied.max(1) as f64) / 4.0;
                count += sample(&levels, &mut Vec::new(), (runs as i64).clamp(1, 32));
            }
        }
        Ok(count)
    }
}

/// For each coordinate and then each division, forms that bound it, given those before it.
fn levels(set: &BasicSet) -> Result<Vec<Vec<Vec<i64>>>> {
    let mut shadow = set.lift();
    let mut levels = Vec::new();
    for level in (0..shadow.dim(Dim::Set)?).rev() {
        let Relaxation { equalities, inequalities } = shadow.relaxation()?;
        let negated = |form: &Vec<i64>| form.iter().map(|term| -term).collect();
        let opposites: Vec<Vec<i64>> = equalities.iter().map(negated).collect();
        let forms = inequalities.into_iter().chain(equalities).chain(opposites);
        levels.push(forms.filter(|form| form[level + 1] != 0).collect());
        shadow = shadow.remove_dims(Dim::Set, level, 1);
    }
    levels.reverse();
    Ok(levels)
}

/// The values of the coordinate after `prefix`. `None` if they are not bounded.
fn range(forms: &[Vec<i64>], prefix: &[i64]) -> Option<(i64, i64)> {
    let (mut first, mut last) = (i128::MIN, i128::MAX);
    for form in forms {
        let mut rest = i128::from(form[0]);
        for (at, &value) in prefix.iter().enumerate() {
            rest = rest.checked_add(i128::from(form[at + 1]) * i128::from(value))?;
        }
        match i128::from(form[prefix.len() + 1]) {
            factor @ 1.. => first = first.max(rest.div_euclid(factor).checked_neg()?),
            factor => last = last.min(rest.div_euclid(-factor)),
        }
    }
    Some((first.try_into().ok()?, last.try_into().ok()?))
}

/// Whether the `inner` levels are the same for all values of a coordinate.
fn is_free(inner: &[Vec<Vec<i64>>], coordinate: usize) -> bool {
    inner.iter().flatten().all(|form| form[coordinate + 1] == 0)
}

/// The points that start with `prefix`. Of a long range it visits so many `runs` at each end, and as
/// many pairs between them, so that a stride of two does not mislead it.
fn sample(levels: &[Vec<Vec<i64>>], prefix: &mut Vec<i64>, runs: i64) -> f64 {
    let Some((forms, inner)) = levels.split_first() else { return 1.0 };
    let Some((first, last)) = range(forms, prefix).filter(|it| it.0 <= it.1) else { return 0.0 };
    let (length, is_even) = (last as f64 - first as f64 + 1.0, is_free(inner, prefix.len()));
    let mut at = |value: i64| {
        prefix.push(value);
        let count = sample(inner, prefix, runs);
        prefix.pop();
        count
    };
    if is_even {
        return length * at(first);
    } else if length <= 4.0 * runs as f64 {
        return (first..=last).map(at).sum();
    }
    let ends: f64 = (0..runs).map(|step| at(first + step) + at(last - step)).sum();
    let share = (length - 2.0 * runs as f64) / runs as f64;
    let starts = (0..runs).map(|run| first + runs + (share * (run as f64 + 0.5) - 1.0) as i64);
    ends + starts.map(|start| at(start) + at(start + 1)).sum::<f64>() * share / 2.0
}

struct Scan {
    width: usize,
    found: Vec<Vec<i64>>,
    tries: usize,
    limit: usize,
}

impl Scan {
    /// Finds the points that start with `prefix`, or gives up.
    fn below(&mut self, levels: &[Vec<Vec<i64>>], prefix: &mut Vec<i64>) -> Option<()> {
        let Some((forms, inner)) = levels.split_first() else {
            self.found.push(prefix[..self.width].to_vec());
            return (self.found.len() <= self.limit).then_some(());
        };
        let (first, last) = range(forms, prefix)?;
        for value in first..=last {
            self.tries = self.tries.checked_sub(1)?;
            prefix.push(value);
            self.below(inner, prefix)?;
            prefix.pop();
        }
        Some(())
    }
}
