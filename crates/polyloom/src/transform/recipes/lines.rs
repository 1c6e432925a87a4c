//! What each iteration of a gang's loop uses again and again is copied to an array of its own.
//!
//! ```c
//! for (y) for (x) a[y][x] += a[y][x - 1];                                  /* before */
//! for (y) { line = a[y][:];  for (x) line[x] += line[x - 1];  a[y][:] = line; }
//! ```
//!
//! The vectorizer lays the lanes' copies of a private array side by side. So the copy transposes the
//! lines once, and the loops then work on whole vectors. A few elements end up in registers.

use crate::deps::{Dependence, Kind};
use crate::model::scop::Scop;
use crate::plan::{Node, Promotion, outer_counters};
use crate::timeline::together;
use crate::transform::promote::{Reference, is_plain, is_promotable};
use crate::transform::recipes::linear;
use crate::transform::{Fallible, Promoter};
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Map, PwAff, Result};

/// The accesses of one array in a loop's body, which could share a copy.
pub struct Line<'a> {
    pub references: Vec<Reference<'a>>,
    extents: Vec<PwAff>,
    slots: Map,
    depth: usize,
}

/// Those of the user's arrays in `body`, which lies in `depth` loops, that an execution of it touches more
/// than once.
pub fn find<'a>(promoter: &Promoter<'a>, body: &Node, depth: usize) -> Result<Vec<Line<'a>>> {
    let scop = promoter.scop;
    let is_users = |it: &Reference| {
        scop.array(it.access.array).rank > 0 && scop.array(it.access.array).home.is_some()
    };
    let references = promoter.references(body, |_| true).into_iter().filter(is_users);
    let by_array =
        references.into_group_map_by(|it| it.access.array).into_iter().sorted_by_key(|it| it.0);
    let mut lines = Vec::new();
    for (_, references) in by_array {
        for class in overlapping(scop, references, depth)? {
            lines.extend(Line::of(scop, class, depth)?);
        }
    }
    Ok(lines)
}

/// Each execution of a body at `depth` to the elements that the reference touches in it.
fn per_execution(reference: &Reference, depth: usize) -> Result<Map> {
    Ok(reference.elements().project_out(Dim::In, depth, reference.runs.dim(Dim::In)? - depth))
}

/// The references of one array in classes that share no element in any one execution. Of an array that
/// is only read, what all lanes read alike needs no copy.
fn overlapping<'a>(
    scop: &Scop,
    references: Vec<Reference<'a>>,
    depth: usize,
) -> Result<Vec<Vec<Reference<'a>>>> {
    let is_written = references.iter().any(|it| it.access.writes);
    let mut classes: Vec<(Map, Vec<Reference>)> = Vec::new();
    for reference in references {
        if !(is_written
            || is_promotable(scop, reference.access) && depends_on(&reference, depth - 1)?)
        {
            continue;
        }
        let mut own = (per_execution(&reference, depth)?, vec![reference]);
        for class in std::mem::take(&mut classes) {
            match class.0.intersect(&own.0).is_empty()? {
                true => classes.push(class),
                false => own = (class.0.union(&own.0).coalesce(), [class.1, own.1].concat()),
            }
        }
        classes.push(own);
    }
    Ok(classes.into_iter().map(|it| it.1).collect())
}

impl<'a> Line<'a> {
    fn of(scop: &Scop, references: Vec<Reference<'a>>, depth: usize) -> Result<Option<Line<'a>>> {
        let outer = |it: &Reference| per_execution(it, depth);
        let may_copy = |it: &Reference| {
            is_promotable(scop, it.access)
                && (!it.access.writes
                    || scop.may_store_anyway(scop.statement(it.id.statement), it.access))
        };
        let certain = references.iter().filter(|it| is_plain(scop, it.access)).map(outer);
        let certain: Vec<Map> = certain.try_collect()?;
        let Some(footprint) =
            certain.into_iter().reduce(|a, b| a.union(&b)).map(|it| it.coalesce())
        else {
            return Ok(None);
        };
        let repeats = |it: &Reference| {
            let again = together(&it.elements().apply_range(&it.elements().reverse()), depth);
            Ok(!again.is_single_valued()?)
        };
        let in_loops =
            references.iter().filter(|it| it.runs.dim(Dim::In).is_ok_and(|it| it > depth));
        if !references.iter().all(may_copy)
            || !references
                .iter()
                .try_all(|it| Ok(is_plain(scop, it.access) || outer(it)?.is_subset(&footprint)?))?
            || in_loops.clone().count() < 3 && !in_loops.try_any(repeats)?
        {
            return Ok(None);
        }
        let points = footprint.pairs();
        let mut axes = Vec::new();
        for at in 0..footprint.dim(Dim::Out)? {
            let values = points
                .project_out(Dim::Set, depth + at + 1, footprint.dim(Dim::Out)? - at - 1)
                .project_out(Dim::Set, depth, at);
            if values.split_at(depth).is_single_valued()? {
                continue;
            }
            let starts =
                crate::transform::split::positions(&values.remove_divs(), depth, |it| it == 1)?;
            let mut windows = Vec::new();
            for position in starts {
                let places = values.apply(&position.to_map());
                if places.is_bounded()? {
                    let (one, last) = (
                        scop.space.constant(1).to_piecewise(),
                        places.max_value(&places.space().coordinate(0)).integer()?,
                    );
                    let extent = last.map_or(
                        places.dim_max(0).project_domain_on_params().add_constant(1),
                        |it| one.add_constant(it),
                    );
                    windows.push((
                        last.unwrap_or(i64::MAX),
                        position,
                        extent.union_max(&one).coalesce(),
                    ));
                }
            }
            let Some((_, position, extent)) = windows.into_iter().min_by_key(|it| it.0) else {
                return Ok(None);
            };
            axes.push((at, position, extent));
        }
        let mut placed = Vec::new();
        for reference in &references {
            let Some(element) = subscripts(reference)? else { return Ok(None) };
            let time = reference.time();
            let counters = outer_counters(&time, depth).outputs()?;
            let slot = |(at, position, _): &(usize, Aff, PwAff)| {
                position.pullback(&time.function(&[&counters[..], &element[*at..=*at]].concat()))
            };
            placed.push(reference.through(&axes.iter().map(slot).collect_vec()));
        }
        let slots = placed
            .iter()
            .map(|it| it.footprint(depth))
            .reduce(|a, b| a.union(&b))
            .map(|it| it.coalesce());
        let extents = axes.into_iter().map(|it| it.2).collect();
        Ok(slots.map(|slots| Line { references: placed, extents, slots, depth }))
    }

    /// The number of its elements, if that is a constant.
    pub fn size(&self) -> Option<i64> {
        self.extents
            .iter()
            .map(|it| it.max_value().integer().ok().flatten())
            .try_fold(1i64, |all, it| all.checked_mul(it?))
    }

    /// Sends the accesses in `body` to the copy, which the caller puts around it.
    pub fn promote(
        self,
        promoter: &Promoter,
        body: &mut Node,
        dependences: &[&Dependence],
    ) -> Result<Promotion> {
        let load = self
            .references
            .iter()
            .filter(|it| it.access.reads)
            .try_any(|it| self.reads_older_values(it, dependences))?;
        let promotion = promoter.promote(body, &self.references, &[], self.slots)?;
        Ok(Promotion { extents: self.extents, load, ..promotion })
    }

    fn reads_older_values(&self, reader: &Reference, dependences: &[&Dependence]) -> Result<bool> {
        let mut unsupplied = reader.runs.domain();
        for flow in dependences.iter().filter(|it| it.kind == Kind::Flow && it.target == reader.id)
        {
            for writer in self.references.iter().filter(|it| it.id == flow.source) {
                let pairs =
                    writer.runs.apply_range(&flow.relation).apply_range(&reader.runs.reverse());
                unsupplied = unsupplied.subtract(&together(&pairs, self.depth).range());
            }
        }
        Ok(!unsupplied.is_empty()?)
    }
}

/// As functions of the leaf's time, if they are linear.
fn subscripts(reference: &Reference) -> Result<Option<Vec<Aff>>> {
    let (instance, times) = (reference.runs.to_function(), reference.runs.domain());
    let own = reference.access.affine_subscripts().into_iter().flatten();
    let functions = own.map(|it| it.pullback_piecewise(&instance).coalesce());
    linear(
        functions.map(|it| if it.piece_count() == Ok(1) { it } else { it.gist(&times).coalesce() }),
    )
}

fn depends_on(reference: &Reference, level: usize) -> Result<bool> {
    let each = subscripts(reference)?.unwrap_or_default();
    each.iter().try_any(|it| it.involves_dims(Dim::In, level, 1))
}
