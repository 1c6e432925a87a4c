//! Index-set splitting of a pixel loop, wherever a guard or a subscript changes its form.

use crate::model::scop::Scop;
use crate::plan::{Leaf, Node};
use crate::target::tuning::pixels::WIDEST_BORDER;
use crate::transform::Fallible;
use crate::transform::split::{self, Parts};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Set};

/// A loop with more changes than this away from its ends is not split at any of them.
const MOST_INNER_CHANGES: usize = 3;
/// How often a loop of a few leaves is halved at such a change.
const INNER_SPLITS: usize = 2;
const FEW_LEAVES: usize = 4;
/// Beyond these many tests, or convex parts over one per leaf, the split would cost too much time and code.
const MOST_CHANGES: usize = 24;
const MOST_EXTRA_PARTS: usize = 12;

/// The body of one of the consecutive loops that replace a pixel loop.
pub enum Stretch {
    Border(Node),
    Steady(Node),
}

/// Where a test turns from false to true as the counter grows. Both are functions of the pixel
/// loop's time, and are not negative where the test holds.
struct Change {
    /// For every position in the windows.
    always: Aff,
    /// For some position.
    ever: Aff,
}

impl Change {
    /// How far `times` reach before the change is complete, and after it begins.
    fn distances(&self, times: &Set) -> Result<(i64, i64)> {
        let before = times.min_value(&self.always).integer()?.map(|least| -least);
        if before.is_some_and(|before| before <= 0) {
            return Ok((0, i64::MAX));
        }
        let after = times.max_value(&self.ever).integer()?.map(|most| most.saturating_add(1));
        Ok((before.unwrap_or(i64::MAX), after.unwrap_or(i64::MAX)))
    }
}

/// Splits the loop at `depth` around `body`, whose own loops have constant bounds.
pub fn stretches(scop: &Scop, body: &Node, depth: usize) -> Result<Vec<Stretch>> {
    let leaves = body.leaves();
    let parts: usize = leaves.iter().map(|leaf| leaf.runs.basic_map_count()).sum::<Result<_>>()?;
    let whole = || Ok(vec![Stretch::Steady(body.clone())]);
    if parts > leaves.len() + MOST_EXTRA_PARTS {
        return whole();
    }
    let changes = changes(scop, body, depth)?;
    if changes.len() > MOST_CHANGES {
        return whole();
    }
    let splits = if leaves.len() <= FEW_LEAVES { INNER_SPLITS } else { 0 };
    let Some(rows) = full_rows(body, depth)? else {
        return divided(body, &changes, depth, splits);
    };
    let clipped = split::during(body, &rows.complement().coalesce())?.map(Stretch::Border);
    let full = split::during(body, &rows)?.map(|it| divided(&it, &changes, depth, splits));
    Ok(clipped.into_iter().chain(full.transpose()?.into_iter().flatten()).collect())
}

/// The times at which the outer counters clip no window, if they do so only in a few rows.
fn full_rows(body: &Node, depth: usize) -> Result<Option<Set>> {
    let mut rows: Option<Set> = None;
    for time in body.leaves().iter().map(|leaf| leaf.runs.domain()) {
        let windows = time.dim(Dim::Set)? - depth - 1;
        if windows == 0 {
            continue;
        }
        let pixels = time.remove_dims(Dim::Set, depth + 1, windows);
        for test in tests(&time)? {
            let clips = test.involves_dims(Dim::In, 0, depth)?
                && !test.involves_dims(Dim::In, depth, 1)?
                && test.involves_dims(Dim::In, depth + 1, windows)?;
            if clips
                && let Some(change) = over_windows(&test, &time, depth)?
                && let (1..=WIDEST_BORDER, i64::MAX) = change.distances(&pixels)?
            {
                let full = change.always.ge_set(&pixels.space().constant(0));
                rows = Some(rows.map_or(full.clone(), |rows| rows.intersect(&full)));
            }
        }
    }
    Ok(rows)
}

fn divided(body: &Node, changes: &[Change], depth: usize, splits: usize) -> Result<Vec<Stretch>> {
    let whole = || Ok(vec![Stretch::Steady(body.clone())]);
    if changes.is_empty() {
        return whole();
    }
    let Some(times) = split::times(body, depth + 1)? else { return whole() };
    let zero = times.space().constant(0);
    let (mut steady, mut inner) = (times.space().universe(), Vec::new());
    for (at, change) in changes.iter().enumerate() {
        match change.distances(&times)? {
            (..=0, _) | (_, ..=0) => {}
            (before @ ..=WIDEST_BORDER, after) if before <= after => {
                steady = steady.intersect(&change.always.ge_set(&zero));
            }
            (_, ..=WIDEST_BORDER) => steady = steady.intersect(&change.ever.lt_set(&zero)),
            _ => inner.push(at),
        }
    }
    if splits > 0 && (1..=MOST_INNER_CHANGES).contains(&inner.len()) {
        let first = changes[inner[0]].ever.lt_set(&zero);
        let sides = [split::during(body, &first)?, split::during(body, &first.complement())?];
        return sides
            .iter()
            .flatten()
            .map(|it| divided(it, changes, depth, splits - 1))
            .flatten_ok()
            .collect();
    }
    if steady.plain_is_universe()? {
        return whole();
    }
    let Parts { before, steady: Some(steady), after } = split::at_bounds(body, &steady, depth)?
    else {
        return whole();
    };
    let stretches =
        [before.map(Stretch::Border), Some(Stretch::Steady(steady)), after.map(Stretch::Border)];
    Ok(stretches.into_iter().flatten().collect())
}

/// The tests on the counter at `depth` in the guards and the piecewise functions of `body`.
fn changes(scop: &Scop, body: &Node, depth: usize) -> Result<Vec<Change>> {
    let leaves = body.leaves();
    let domains = leaves.iter().map(|leaf| leaf.runs.domain()).collect_vec();
    let is_guarded = domains.iter().try_any(|time| {
        Ok(time.dim(Dim::Set)? > depth + 1
            || time.basic_set_count()? > 1
            || !time.plain_is_equal(&domains[0])?)
    })?;
    let mut changes = Vec::new();
    for (leaf, time) in leaves.iter().zip(&domains) {
        let guards = if is_guarded { tests(time)? } else { Vec::new() };
        for test in piece_tests(scop, leaf)?.into_iter().chain(guards) {
            let rising = match test.coefficient(Dim::In, depth).to_i64()? {
                0 => continue,
                1.. => test,
                _ => test.neg().add_constant(-1),
            };
            changes.extend(over_windows(&rising, time, depth)?);
        }
    }
    let key = |change: &Change| (change.always.to_string(), change.ever.to_string());
    Ok(changes.into_iter().unique_by(key).collect())
}

/// The functions of time whose signs pick the pieces of the leaf's subscripts and values.
fn piece_tests(scop: &Scop, leaf: &Leaf) -> Result<Vec<Aff>> {
    let statement = scop.statement(leaf.statement);
    let mut functions = statement.affine_functions();
    functions.retain(|function| function.piece_count().is_ok_and(|count| count > 1));
    let mut of_instance = Vec::new();
    for function in functions.into_iter().unique_by(|function| function.to_string()) {
        for (instances, _) in function.pieces()? {
            of_instance.extend(tests(&instances.gist(&statement.domain))?);
        }
    }
    if of_instance.is_empty() {
        return Ok(of_instance);
    }
    let instances = leaf.runs.to_function().pieces()?;
    let pairs = of_instance.iter().cartesian_product(&instances);
    Ok(pairs.map(|(test, (_, instance))| test.pullback(instance)).collect())
}

/// The functions whose signs decide membership of `set`.
pub(super) fn tests(set: &Set) -> Result<Vec<Aff>> {
    let mut tests = Vec::new();
    for part in set.compute_divs().basic_sets()? {
        for constraint in part.constraints()? {
            tests.push(constraint.expression());
            tests.extend(constraint.is_equality()?.then(|| constraint.expression().neg()));
        }
    }
    Ok(tests)
}

/// `test >= 0` over all positions in the windows, unless it divides the counter at `depth` or theirs.
fn over_windows(test: &Aff, time: &Set, depth: usize) -> Result<Option<Change>> {
    let (space, count) = (time.space(), time.dim(Dim::Set)?);
    let (mut outer, mut position) = (test.clone(), space.constant(0));
    for level in depth + 1..count {
        let factor = test.coefficient(Dim::In, level).to_i64()?;
        position = position.set_coefficient(Dim::In, level, factor);
        outer = outer.set_coefficient(Dim::In, level, 0);
    }
    if outer.set_coefficient(Dim::In, depth, 0).involves_dims(Dim::In, depth, count - depth)? {
        return Ok(None);
    }
    let reach = match position.is_constant()? {
        true => Some((0, 0)),
        false => time.range_of(&position)?.map(|all| all.into_inner()),
    };
    let outer = outer.drop_dims(Dim::In, depth + 1, count - depth - 1);
    let narrow = reach.filter(|(least, most)| most.saturating_sub(*least) < WIDEST_BORDER);
    Ok(narrow.map(|(least, most)| Change {
        always: outer.add_constant(least),
        ever: outer.add_constant(most),
    }))
}
