//! Iteration spaces of a few statements at a time, with every instance as a dot.

use super::instances::{self, Instance, Link, Selection};
use super::sizes::{self, Sizes};
use super::{Both, Region, Version};
use crate::deps::Kind;
use crate::model::scop::{StatementId, Work};
use crate::schedule::notation;
use itertools::Itertools;
use polyloom_isl::{Aff, Dim, Result, Set};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const MOST_SPACES: usize = 12;
const MOST_STATEMENTS: usize = 4;
const MOST_RUNS: usize = 8_000;
/// The iterations that each loop is to have, and the most that it may, in the order tried.
const WIDTHS: [(i64, i64); 3] = [(5, 12), (3, 5), (2, 2)];

#[derive(Clone, Debug)]
pub struct Space {
    pub statements: Vec<StatementId>,
    pub sizes: Sizes,
    /// Whether some loop is shown only in its first iterations.
    pub clipped: bool,
    pub placed: Both<Placed>,
}

#[derive(Clone, Debug)]
pub struct Placed {
    /// Per statement of the space, its place in terms of its iterators, outermost first.
    pub axes: Vec<Vec<String>>,
    /// In the order in which they first run.
    pub dots: Vec<Dot>,
    /// From dot to dot.
    pub arrows: BTreeSet<(usize, usize, Kind)>,
}

/// The instances of one statement that agree in their first two coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dot {
    pub statement: StatementId,
    /// Tells apart the outermost loops.
    pub nest: usize,
    pub row: i64,
    /// Absent for a statement in fewer than two loops.
    pub column: Option<i64>,
}

pub fn draw(region: &Region) -> Result<Vec<Space>> {
    let mut spaces = Vec::new();
    for statements in chains(region) {
        for (width, most) in WIDTHS {
            if let Some(space) = space(region, &statements, width, most)? {
                spaces.push(space);
                break;
            }
        }
    }
    Ok(spaces)
}

/// Small groups that cover the statements in loops, each grown along the flow of values.
fn chains(region: &Region) -> Vec<Vec<StatementId>> {
    let has_loops = |id: &StatementId| region.scop.statement(*id).depth() > 0;
    let flows = region.dependences.flow().map(|one| (one.source.statement, one.target.statement));
    let flows: BTreeSet<_> = flows.filter(|(from, to)| has_loops(from) && has_loops(to)).collect();
    let mut chains: Vec<Vec<StatementId>> = Vec::new();
    for first in region.scop.statement_ids().filter(has_loops) {
        let is_shown = |id: &StatementId| chains.iter().any(|chain| chain.contains(id));
        if is_shown(&first) || chains.len() == MOST_SPACES {
            continue;
        }
        let mut chain = vec![first];
        while chain.len() < MOST_STATEMENTS {
            let readers = chain.iter().rev().flat_map(|id| flows.iter().filter(|f| f.0 == *id));
            let writers = chain.iter().flat_map(|id| flows.iter().filter(|f| f.1 == *id));
            let neighbours = readers.map(|flow| flow.1).chain(writers.map(|flow| flow.0));
            let next = neighbours.filter(|id| !chain.contains(id)).min_by_key(is_shown);
            let Some(next) = next else { break };
            chain.push(next);
        }
        chain.sort();
        chains.push(chain);
    }
    chains
}

fn space(
    region: &Region,
    statements: &[StatementId],
    width: i64,
    most: i64,
) -> Result<Option<Space>> {
    let setting = sizes::small(region, statements, width)?;
    let (mut selection, mut clipped) = (Selection::new(), false);
    for &statement in statements {
        let whole = region.domain(statement).intersect_params(&setting.parameters);
        let corner = corner(&whole, most)?;
        clipped |= !whole.is_subset(&corner)?;
        selection.insert(statement, corner);
    }
    let kinds = [Kind::Flow, Kind::Anti, Kind::Output];
    let Some(links) = instances::links(region, &selection, &kinds, 8 * MOST_RUNS)? else {
        return Ok(None);
    };
    let placed = region.versions.try_map(|version| place(version, &selection, &links))?;
    let (statements, sizes) = (statements.to_vec(), setting.sizes);
    Ok(placed.transpose().map(|placed| Space { statements, sizes, clipped, placed }))
}

/// The part of `set` within the first `most` values of each coordinate.
fn corner(set: &Set, most: i64) -> Result<Set> {
    (0..set.dim(Dim::Set)?).try_fold(set.clone(), |set, at| {
        let last = set.coordinate_range(at)?.map(|span| span.start().saturating_add(most - 1));
        Ok(last.map_or(set.clone(), |last| set.upper_bound(Dim::Set, at, last)))
    })
}

fn place(version: &Version, selection: &Selection, links: &[Link]) -> Result<Option<Placed>> {
    let Some(runs) = instances::in_order(version.plan, selection, MOST_RUNS)? else {
        return Ok(None);
    };
    let (mut places, mut axes) = (HashMap::new(), BTreeMap::new());
    for (id, time) in version.schedule.leaves() {
        let part = version.plan.scop.statement(id);
        let instances =
            selection.get(&part.origin).filter(|_| matches!(part.work, Work::Source(_)));
        let Some(instances) = instances else { continue };
        let graph = time.to_map().intersect_domain(&part.domain.intersect(instances)).pairs();
        for mut iterators in graph.points(MOST_RUNS)?.unwrap_or_default() {
            let place = iterators.split_off(part.depth());
            places.insert(Instance { statement: part.origin, iterators }, place);
        }
        let names = notation::iterators(&version.plan.scop, part);
        let formula = |axis: &Aff| notation::formula(&version.plan.scop, axis, &names);
        let formulas = time.outputs()?.iter().map(formula).try_collect();
        axes.entry(part.origin).or_insert(formulas?);
    }
    let (mut dots, mut numbers, mut dot_of) = (Vec::new(), HashMap::new(), HashMap::new());
    for run in &runs {
        let Some(place) = places.get(&run.instance) else { continue };
        let (row, column) = (place.first().copied().unwrap_or(0), place.get(1).copied());
        let dot = Dot { statement: run.instance.statement, nest: run.nest, row, column };
        let number = numbers.entry(dot).or_insert_with(|| {
            dots.push(dot);
            dots.len() - 1
        });
        dot_of.insert(&run.instance, *number);
    }
    let arrow = |link: &Link| Some((*dot_of.get(&link.from)?, *dot_of.get(&link.to)?, link.kind));
    let arrows = links.iter().filter_map(arrow).filter(|(from, to, _)| from != to).collect();
    let axes = selection.keys().map(|id| axes.remove(id).unwrap_or_default()).collect();
    Ok((!dots.is_empty()).then_some(Placed { axes, dots, arrows }))
}
