//! The instances of a plan, listed in the order of one thread.

use super::Region;
use crate::deps::{AccessId, Kind};
use crate::model::scop::{StatementId, Work};
use crate::plan::{Node, Plan};
use crate::timeline::{self, Site};
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};
use std::collections::BTreeMap;

/// Strips this high put every row of a small picture in one.
const ONE_STRIP: i64 = 1 << 20;

/// Some instances of some statements of a region's own model, at fixed sizes.
pub type Selection = BTreeMap<StatementId, Set>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance {
    pub statement: StatementId,
    pub iterators: Vec<i64>,
}

/// One time that a plan runs an instance. Overlapping strips run some instances twice.
pub struct Visit {
    pub instance: Instance,
    /// The number of the outermost loop around it, or of its leaf if it is in none.
    pub nest: usize,
}

/// A pair of instances that must run in this order.
pub struct Link {
    pub kind: Kind,
    /// The access at the start.
    pub access: AccessId,
    pub from: Instance,
    pub to: Instance,
}

/// The leaves that run the user's statements, and not copies of polyloom's.
pub fn source_sites(plan: &Plan) -> Vec<Site<'_>> {
    let mut sites = timeline::sites(&plan.scop, &plan.root);
    sites.retain(|site| matches!(site.statement().work, Work::Source(_)));
    sites
}

/// The site's times to its instances, where strips have this `height` and start at `offset`.
/// The counter of a loop over strips becomes the strip's number.
pub fn in_strips(site: &Site, height: i64, offset: i64) -> Map {
    site.strips().fold(site.runs.clone(), |runs, (level, parameter)| {
        let time = runs.space().domain();
        let start = time.coordinate(level).scale(height).add_constant(offset);
        let numbered = time.identity().set_at(level, &start);
        runs.fix(Dim::Param, parameter, height).preimage_domain(&numbered)
    })
}

/// A key that sorts the runs of all leaves into the order of one thread.
pub fn moment(site: &Site, time: &[i64]) -> Vec<i64> {
    let steps = site.path.iter().filter_map(|ancestor| match ancestor.node {
        Node::Loop(..) => Some(time[ancestor.depth]),
        Node::Sequence(_) => Some(ancestor.child as i64),
        _ => None,
    });
    steps.collect()
}

/// `None` if there are more than `limit`.
pub fn in_order(plan: &Plan, selection: &Selection, limit: usize) -> Result<Option<Vec<Visit>>> {
    let mut found = Vec::new();
    for site in source_sites(plan) {
        let statement = site.statement().origin;
        let Some(instances) = selection.get(&statement) else { continue };
        let runs = in_strips(&site, ONE_STRIP, ONE_STRIP / 2).intersect_range(instances);
        let Some(points) = runs.reverse().pairs().points(limit - found.len())? else {
            return Ok(None);
        };
        let nest = site.loops.first().map_or(site.id(), |outermost| outermost.0);
        for mut iterators in points {
            let time = iterators.split_off(iterators.len() - site.depth());
            let instance = Instance { statement, iterators };
            found.push((moment(&site, &time), Visit { instance, nest }));
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(Some(found.into_iter().map(|(_, run)| run).collect()))
}

/// The dependences of these `kinds` within the selection. `None` if there are more than `limit`.
pub fn links(
    region: &Region,
    selection: &Selection,
    kinds: &[Kind],
    limit: usize,
) -> Result<Option<Vec<Link>>> {
    let mut found = Vec::new();
    for dependence in region.dependences.ordering.iter().filter(|one| kinds.contains(&one.kind)) {
        let (source, target) = (dependence.source.statement, dependence.target.statement);
        let ends = [source, target].into_iter().filter_map(|end| selection.get(&end));
        let Some((sources, targets)) = ends.collect_tuple() else { continue };
        let pairs = dependence.relation.intersect_domain(sources).intersect_range(targets).pairs();
        let Some(points) = pairs.points(limit - found.len())? else { return Ok(None) };
        for mut from in points {
            let to = from.split_off(region.scop.statement(source).depth());
            found.push(Link {
                kind: dependence.kind,
                access: dependence.source,
                from: Instance { statement: source, iterators: from },
                to: Instance { statement: target, iterators: to },
            });
        }
    }
    Ok(Some(found))
}
