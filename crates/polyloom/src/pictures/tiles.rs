//! Tiles at their real size: a grid of samples over two loops of a statement, each with its tile
//! and its turn.

use super::instances::{in_strips, moment, source_sites};
use super::sizes::{self, Sizes, length};
use super::{Both, Region};
use crate::model::scop::StatementId;
use crate::plan::{LoopKind, Plan};
use crate::target::thresholds::TYPICAL_SIZE;
use crate::timeline::Site;
use itertools::Itertools;
use polyloom_isl::{Dim, Map, Result, Set};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

const MOST_MAPS: usize = 3;
/// Along each axis.
const SAMPLES: i64 = 48;
const TILES_IN_VIEW: i64 = 6;
/// A loop of fewer iterations makes no axis.
const LEAST_LENGTH: i64 = 12;
/// Strips are drawn as this many threads would take them.
const THREADS: i64 = 4;

#[derive(Clone, Debug)]
pub struct TileMap {
    pub statement: StatementId,
    pub sizes: Sizes,
    /// The iterator and the values in view, downwards and across.
    pub axes: [(String, RangeInclusive<i64>); 2],
    /// The other iterators, which are at their first values.
    pub others: Vec<String>,
    /// Whether the tiles are strips, whose height is chosen at run time.
    pub strips: bool,
    pub orders: Both<OrderMap>,
}

/// By row and column of the grid.
pub type OrderMap = BTreeMap<(i64, i64), Sample>;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// How many of the samples run earlier.
    pub turn: usize,
    /// Counted in the order in which the tiles in view start.
    pub tile: usize,
}

/// The site's loops over tiles: those whose counter is no affine function of the instance, and
/// that lie around one whose counter is.
pub fn levels(site: &Site) -> Result<Vec<usize>> {
    let counters = site.runs.reverse().affine_hull().to_map();
    let mut coarse = Vec::new();
    let mut count = 0;
    for (level, (_, kind)) in site.loops.iter().enumerate() {
        let outer = counters.project_out(Dim::Out, level + 1, site.depth() - level - 1);
        if outer.project_out(Dim::Out, 0, level).is_single_valued()? {
            count = coarse.len();
        } else if !matches!(kind, LoopKind::Unrolled | LoopKind::Lanes(_)) {
            coarse.push(level);
        }
    }
    coarse.truncate(count);
    Ok(coarse)
}

/// One map for the deepest statement of each of the first few tiled nests.
pub fn draw(region: &Region, real: &[(String, i64)]) -> Result<Vec<TileMap>> {
    let sites = source_sites(region.versions.after.plan);
    let mut tiled = Vec::new();
    for site in &sites {
        tiled.extend(levels(site)?.first().map(|&level| (site.loops[level].0, site)));
    }
    let deepest_first =
        tiled.iter().rev().sorted_by_key(|(_, site)| Reverse(site.statement().depth()));
    let chosen =
        deepest_first.unique_by(|(nest, _)| *nest).map(|(_, site)| site.statement().origin);
    let maps = chosen.unique().take(MOST_MAPS).sorted().map(|id| map(region, &sites, id, real));
    maps.filter_map(Result::transpose).collect()
}

fn map(
    region: &Region,
    sites: &[Site],
    statement: StatementId,
    real: &[(String, i64)],
) -> Result<Option<TileMap>> {
    let wanted = region.scop.parameters.iter().map(|parameter| {
        let given = real.iter().find(|(name, _)| *name == parameter.name).map(|(_, value)| *value);
        given.or(parameter.known_value).unwrap_or(TYPICAL_SIZE)
    });
    let domain = region.domain(statement);
    let setting = sizes::settle(region, &[statement], &[domain.params()], wanted)?;
    let instances = domain.intersect_params(&setting.parameters);
    let loops = &region.scop.statement(statement).loops;
    let mut long = Vec::new();
    for at in 0..loops.len() {
        let span = instances.coordinate_range(at)?.filter(|span| length(span) >= LEAST_LENGTH);
        long.extend(span.map(|span| (at, span)));
    }
    let Some((down, across)) = long.into_iter().next_tuple() else { return Ok(None) };
    let own = sites.iter().filter(|site| site.statement().origin == statement).collect_vec();
    let strip_height = length(&down.1).div_euclid(THREADS) + 1;
    let mut grid = Grid { statement, instances, axes: [down, across], strip_height };
    grid.zoom(&own)?;
    let orders = region.versions.try_map(|version| grid.order(version.plan))?;
    let others = (0..loops.len()).filter(|at| grid.axes.iter().all(|axis| axis.0 != *at));
    Ok(Some(TileMap {
        statement,
        sizes: setting.sizes,
        others: others.map(|at| loops[at].iterator.clone()).collect(),
        axes: grid.axes.map(|(at, span)| (loops[at].iterator.clone(), span)),
        strips: own.iter().any(|site| site.strips().next().is_some()),
        orders,
    }))
}

struct Grid {
    statement: StatementId,
    instances: Set,
    /// The position of each axis among the iterators, and its values in view.
    axes: [(usize, RangeInclusive<i64>); 2],
    strip_height: i64,
}

impl Grid {
    /// Narrows the view to a few times the size of a tile in the middle.
    fn zoom(&mut self, sites: &[&Site]) -> Result<()> {
        let middle = self.cells().fix(Dim::In, 0, self.count(0) / 2);
        let mut sides = [0; 2];
        for site in sites {
            let tiles = self.tiles(site)?;
            let met = middle.apply_range(&tiles).range();
            let hit = met.points(SAMPLES as usize * 4)?.unwrap_or_default();
            let Some(tile) = hit.get(hit.len() / 2) else { continue };
            let fix = |tiles: Map, (at, &value)| tiles.fix(Dim::Out, at, value);
            let inside = tile.iter().enumerate().fold(tiles, fix).domain();
            for (side, (at, _)) in sides.iter_mut().zip(&self.axes) {
                *side = inside.coordinate_range(*at)?.map_or(0, |span| length(&span)).max(*side);
            }
        }
        for (side, (_, span)) in sides.into_iter().zip(&mut self.axes).filter(|(side, _)| *side > 0)
        {
            let view = side.saturating_mul(TILES_IN_VIEW).max(LEAST_LENGTH).min(length(span));
            *span = *span.start()..=span.start() + (view - 1);
        }
        Ok(())
    }

    fn runs(&self, site: &Site) -> Map {
        let runs = in_strips(site, self.strip_height, *self.axes[0].1.start());
        runs.intersect_range(&self.instances).reverse()
    }

    /// Each instance to the counters of the site's loops over tiles.
    fn tiles(&self, site: &Site) -> Result<Map> {
        let kept = self.tile_levels(site)?;
        let others = (0..site.depth()).rev().filter(|level| !kept.contains(level));
        Ok(others.fold(self.runs(site), |tiles, level| tiles.project_out(Dim::Out, level, 1)))
    }

    /// Blocks within tiles are left out.
    fn tile_levels(&self, site: &Site) -> Result<Vec<usize>> {
        Ok(levels(site)?.into_iter().take(site.statement().depth()).collect())
    }

    fn step(&self, axis: usize) -> i64 {
        (length(&self.axes[axis].1) - 1) / SAMPLES + 1
    }

    fn count(&self, axis: usize) -> i64 {
        (length(&self.axes[axis].1) - 1) / self.step(axis) + 1
    }

    /// Each cell of the grid to the first instance at its corner.
    fn cells(&self) -> Map {
        let (cell, instance) = (self.instances.space().tuple(2), self.instances.space());
        let mut cells = cell.universe();
        let mut corner = Vec::new();
        for (axis, (_, span)) in self.axes.iter().enumerate() {
            cells = cells.lower_bound(Dim::Set, axis, 0);
            cells = cells.upper_bound(Dim::Set, axis, self.count(axis) - 1);
            corner.push(cell.coordinate(axis).scale(self.step(axis)).add_constant(*span.start()));
        }
        let shadow = instance.function(&[0, 1].map(|axis| instance.coordinate(self.axes[axis].0)));
        let above = shadow.to_map().intersect_domain(&self.instances).reverse();
        cell.function(&corner).to_map().intersect_domain(&cells).apply_range(&above).lexmin()
    }

    fn order(&self, plan: &Plan) -> Result<OrderMap> {
        let (cells, mut runs) = (self.cells(), Vec::new());
        for site in
            source_sites(plan).iter().filter(|site| site.statement().origin == self.statement)
        {
            let levels = self.tile_levels(site)?;
            let times = cells.apply_range(&self.runs(site)).pairs();
            for point in times.points((4 * SAMPLES * SAMPLES) as usize)?.unwrap_or_default() {
                let time = &point[2..];
                let tile = levels.iter().map(|&level| time[level]).collect_vec();
                runs.push((moment(site, time), (point[0], point[1]), tile));
            }
        }
        // A row that a later strip computes again belongs to the earlier one.
        let first_runs = runs.into_iter().sorted().unique_by(|(_, cell, _)| *cell);
        let mut tiles = BTreeMap::new();
        let sample = |(turn, (_, cell, tile))| {
            let next = tiles.len();
            (cell, Sample { turn, tile: *tiles.entry(tile).or_insert(next) })
        };
        Ok(first_runs.enumerate().map(sample).collect())
    }
}
