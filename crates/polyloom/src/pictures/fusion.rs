//! Which loops of the source have become one.

use super::instances::source_sites;
use super::{Region, tiles};
use crate::diag::Span;
use crate::model::scop::{Statement, StatementId};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use polyloom_isl::Result;

#[derive(Clone, Debug)]
pub struct FusedGroup {
    pub statements: Vec<StatementId>,
    /// The outermost loops of the source that were apart.
    pub loops: Vec<Span>,
}

/// Statements are fused if they share a loop and shared none, or share more loops than they did,
/// not counting those over tiles.
pub fn groups(region: &Region) -> Result<Vec<FusedGroup>> {
    let (scop, sites) = (region.scop, source_sites(region.versions.after.plan));
    let mut joined = UnionFind::new(scop.statements.len());
    for (at, site) in sites.iter().enumerate() {
        let tile_levels = tiles::levels(site)?;
        let origin = site.statement().origin;
        for other in &sites[..at] {
            let (a, b) = (scop.statement(origin), scop.statement(other.statement().origin));
            let (before, after) = (a.shared_loops(b), site.shared_loops(other));
            let plain = (0..after).filter(|level| !tile_levels.contains(level)).count();
            let were_apart = before < a.depth().min(b.depth());
            if were_apart && (plain > before || (before == 0 && after > 0)) {
                joined.union(origin.0, other.statement().origin.0);
            }
        }
    }
    let members = scop.statement_ids().into_group_map_by(|id| joined.find(id.0));
    let groups = members.into_values().filter(|statements| statements.len() > 1).sorted();
    let describe = |statements: Vec<StatementId>| {
        let own: Vec<&Statement> = statements.iter().map(|&id| scop.statement(id)).collect();
        let level = own.iter().map(|one| one.shared_loops(own[0])).min().unwrap_or(0);
        let loops = own.iter().filter_map(|one| Some(one.loops.get(level)?.span));
        FusedGroup { loops: loops.dedup().collect(), statements }
    };
    Ok(groups.map(describe).collect())
}
