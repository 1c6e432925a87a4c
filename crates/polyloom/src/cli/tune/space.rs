//! The choices that are tried for a region, one aspect at a time.

use crate::options::choices::{Choices, UpTo, numbers};
use crate::options::{Fuse, Goal, Scheduler};
use crate::schedule::Failure;
use crate::schedule::legal::LegalSet;
use itertools::Itertools;

const SCHEDULERS: [Scheduler; 6] = [
    Scheduler::Pluto,
    Scheduler::TwoPhase,
    Scheduler::Original,
    Scheduler::Partition,
    Scheduler::Feautrier,
    Scheduler::Rows,
];
/// Rows and vectors, for 16 and for 32 registers. The rows divide a slab of fused products.
const REGISTER_BLOCKS: [[u32; 2]; 8] =
    [[6, 2], [4, 3], [8, 3], [6, 4], [12, 2], [4, 4], [8, 2], [4, 2]];
/// About what the cost model picks, as the place to start from.
const BLOCK_TILE: [u32; 3] = [480, 96, 256];
const FIXED_TILES: [&[u32]; 4] = [&[], &[32, 32], &[32, 256], &[32, 32, 256]];
/// Legal schedules are tried for regions with at most so many coefficients, each -1, 0 or 1.
const MOST_COEFFICIENTS: usize = 16;
const MOST_SCHEDULES: usize = 24;
/// Of these many, evenly spread, the simplest are taken.
const SCHEDULES_SAMPLED: u128 = 2000;

/// What the current choices made of a region, which says what is worth varying.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    pub is_threaded: bool,
    pub is_tiled: bool,
    pub is_blocked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Threads,
    RegisterBlock,
    /// One of a product's rows, columns and terms.
    BlockTile(usize),
    /// The outer loops, or the innermost.
    TileScale(usize),
    Scheduler,
    Fusion,
    Tiling,
    /// One of the sizes of `Choices::tile_sizes`.
    TileSize(usize),
    /// Leaving the region alone.
    AsWritten,
}

impl Aspect {
    /// Those that most often gain come first, in case the budget runs out.
    pub const ALL: [Aspect; 14] = [
        Aspect::Threads,
        Aspect::RegisterBlock,
        Aspect::TileScale(0),
        Aspect::TileScale(1),
        Aspect::AsWritten,
        Aspect::BlockTile(2),
        Aspect::BlockTile(1),
        Aspect::Scheduler,
        Aspect::Fusion,
        Aspect::BlockTile(0),
        Aspect::Tiling,
        Aspect::TileSize(0),
        Aspect::TileSize(1),
        Aspect::TileSize(2),
    ];

    /// The choices that differ from `now` in this aspect. What the user has `fixed` is not varied.
    pub fn neighbours(self, now: &Choices, features: Features, fixed: &Choices) -> Vec<Choices> {
        if self.is_fixed(fixed) {
            return Vec::new();
        }
        let base = || Choices { as_written: false, ..now.clone() };
        match self {
            Aspect::AsWritten => vec![Choices { as_written: true, ..fixed.clone() }],
            Aspect::Scheduler => {
                let base = || Choices { scheduler: None, schedule: None, ..base() };
                let named = SCHEDULERS.map(|it| Choices { scheduler: Some(it), ..base() });
                let small = Choices { goal: Some(Goal::Memory), ..base() };
                let small = fixed.goal.is_none().then_some(small);
                [base()].into_iter().chain(named).chain(small).collect()
            }
            _ if now.as_written => Vec::new(),
            Aspect::Threads if features.is_threaded => {
                vec![Choices { serial: true, ..base() }, Choices { thread_work: Some(0), ..base() }]
            }
            Aspect::Threads => vec![Choices { serial: false, thread_work: Some(0), ..base() }],
            Aspect::Fusion => {
                // Only Pluto's scheduler fuses more than the default does.
                let scheduler = fixed.scheduler.or(Some(Scheduler::Pluto));
                let most = Choices { fuse: Some(Fuse::Max), scheduler, ..base() };
                let others = [Some(Fuse::None), None].map(|fuse| Choices { fuse, ..base() });
                others.into_iter().chain([most]).collect()
            }
            Aspect::RegisterBlock if features.is_blocked => REGISTER_BLOCKS
                .map(|it| Choices { register_block: Some(it.map(UpTo)), ..base() })
                .into(),
            Aspect::BlockTile(at) if features.is_blocked => {
                let tiles = resized(now.block_tile.map_or(BLOCK_TILE, numbers), at);
                tiles.map(|tile| Choices { block_tile: tile.try_into().ok(), ..base() }).collect()
            }
            Aspect::TileScale(at) if features.is_tiled && now.tile_sizes.is_none() => {
                let scales = resized(now.tile_scale.map_or([100; 2], numbers), at);
                scales
                    .map(|scale| Choices { tile_scale: scale.try_into().ok(), ..base() })
                    .collect()
            }
            Aspect::Tiling => {
                let given =
                    FIXED_TILES.map(|sizes| Some(sizes.iter().copied().map(UpTo).collect()));
                given
                    .into_iter()
                    .chain([None])
                    .map(|tile_sizes| Choices { tile_sizes, ..base() })
                    .collect()
            }
            Aspect::TileSize(at) => {
                let sizes = resized(now.tile_sizes.iter().flatten().map(|size| size.0), at);
                sizes.map(|sizes| Choices { tile_sizes: Some(sizes), ..base() }).collect()
            }
            Aspect::RegisterBlock | Aspect::BlockTile(_) | Aspect::TileScale(_) => Vec::new(),
        }
    }

    fn is_fixed(self, fixed: &Choices) -> bool {
        match self {
            Aspect::Threads => fixed.serial || fixed.thread_work.is_some(),
            Aspect::RegisterBlock => fixed.register_block.is_some(),
            Aspect::BlockTile(_) => fixed.block_tile.is_some(),
            Aspect::TileScale(_) => fixed.tile_scale.is_some(),
            Aspect::Scheduler => fixed.scheduler.is_some(),
            Aspect::Fusion => fixed.fuse.is_some(),
            Aspect::Tiling | Aspect::TileSize(_) => fixed.tile_sizes.is_some(),
            Aspect::AsWritten => fixed.scheduler.is_some() || fixed.goal.is_some(),
        }
    }
}

/// A few points of the set, in the notation of `--schedule`.
pub fn schedules(set: &LegalSet) -> Result<Vec<String>, Failure> {
    if set.coefficient_names().len() > MOST_COEFFICIENTS {
        return Ok(Vec::new());
    }
    let points = set.within(1)?;
    let sampled = points.count().min(SCHEDULES_SAMPLED);
    let sample = (0..sampled).filter_map(|at| points.get(at * points.count() / sampled));
    let simplest = sample.sorted_by_key(|point| point.iter().filter(|&&it| it != 0).count());
    // Shifts alone seldom change the time.
    let different = simplest.unique_by(|point| set.iterator_coefficients(point));
    Ok(different.take(MOST_SCHEDULES).map(|point| set.describe(&point)).collect())
}

/// `sizes` with the one at `at` doubled, and with it halved, as far as that is in range.
fn resized<const MOST: u32>(
    sizes: impl IntoIterator<Item = u32>,
    at: usize,
) -> impl Iterator<Item = Vec<UpTo<MOST>>> {
    let sizes: Vec<_> = sizes.into_iter().map(UpTo).collect();
    let others = sizes.get(at).map(|size| [size.0 * 2, size.0 / 2]);
    others.into_iter().flatten().filter_map(move |size| {
        let mut sizes = sizes.clone();
        sizes[at] = size.try_into().ok()?;
        Some(sizes)
    })
}
