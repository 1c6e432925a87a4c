//! Listing the points of a small set. The loops run on plain numbers, which is many times quicker
//! than a simplex step per point.

use crate::{BasicSet, Dim, Relaxation, Result, Set};

operations!(BasicSet {
    take lift() -> BasicSet = isl_basic_set_lift;
    take remove_dims(kind: Dim, first: usize, count: usize) -> BasicSet = isl_basic_set_remove_dims;
});

/// The values tried per point allowed, before a sparse set is given up.
const TRIES_PER_POINT: usize = 64;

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
        for value in i64::try_from(first).ok()?..=i64::try_from(last).ok()? {
            self.tries = self.tries.checked_sub(1)?;
            prefix.push(value);
            self.below(inner, prefix)?;
            prefix.pop();
        }
        Some(())
    }
}
