//! Options for single regions, as `polyloom tune` searches them and a plan file holds them.

use super::ranges::{MOST_BLOCK, MOST_BLOCK_TILE, MOST_COEFFICIENT, MOST_PERCENT, MOST_TILE};
use super::{Caution, Fuse, Goal, Options, Scheduler, Tiling, Vectorize};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use std::collections::BTreeMap;
use std::ops::Not;

/// Names a region by what it says, so that it can be found again after the file is edited.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RegionKey {
    pub function: String,
    pub fingerprint: String,
}

/// A number from 1 to `MOST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct UpTo<const MOST: u32>(pub u32);

impl<const MOST: u32> TryFrom<u32> for UpTo<MOST> {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        let is_within = (1..=MOST).contains(&number);
        is_within.then_some(UpTo(number)).ok_or_else(|| format!("{number} is not in 1..={MOST}"))
    }
}

/// Read as an array, a list that is too long would lose its last numbers without a word.
fn exactly<'de, D: Deserializer<'de>, const MOST: u32, const N: usize>(
    deserializer: D,
) -> Result<Option<[UpTo<MOST>; N]>, D::Error> {
    let sizes = Vec::deserialize(deserializer)?.try_into();
    sizes.map(Some).map_err(|_: Vec<_>| D::Error::custom(format!("expected {N} numbers")))
}

/// Each field that is set replaces the option of that name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Choices {
    /// Leave the region alone.
    #[serde(skip_serializing_if = "Not::not")]
    pub as_written: bool,
    /// Plan its parts in its place.
    #[serde(skip_serializing_if = "Not::not")]
    pub in_parts: bool,
    pub scheduler: Option<Scheduler>,
    pub goal: Option<Goal>,
    pub fuse: Option<Fuse>,
    pub coefficient_bound: Option<UpTo<MOST_COEFFICIENT>>,
    #[serde(skip_serializing_if = "Not::not")]
    pub serial: bool,
    pub thread_work: Option<u32>,
    /// An empty list means no tiles.
    pub tile_sizes: Option<Vec<UpTo<MOST_TILE>>>,
    #[serde(deserialize_with = "exactly")]
    pub tile_scale: Option<[UpTo<MOST_PERCENT>; 2]>,
    #[serde(deserialize_with = "exactly")]
    pub register_block: Option<[UpTo<MOST_BLOCK>; 2]>,
    #[serde(deserialize_with = "exactly")]
    pub block_tile: Option<[UpTo<MOST_BLOCK_TILE>; 3]>,
    pub schedule: Option<String>,
    pub vectorize: Option<Vectorize>,
    /// Run the best plan even where the cost model expects no gain of it.
    #[serde(skip_serializing_if = "Not::not")]
    pub at_any_size: bool,
    /// The values of the region's parameters in a real run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sizes: BTreeMap<String, i64>,
    /// Variables that had one small value in a real run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub constants: BTreeMap<String, i64>,
}

impl Choices {
    /// Those in which `options` differ from the defaults.
    pub fn made_by(options: &Options) -> Choices {
        fn changed<T: PartialEq>(given: T, usual: T) -> Option<T> {
            (given != usual).then_some(given)
        }
        let usual = Options::default();
        Choices {
            scheduler: changed(options.scheduler, usual.scheduler)
                .filter(|it| *it != Scheduler::User),
            goal: changed(options.goal, usual.goal),
            fuse: changed(options.fuse, usual.fuse),
            coefficient_bound: changed(options.coefficient_bound, usual.coefficient_bound)
                .map(UpTo),
            serial: options.serial,
            thread_work: options.thread_work,
            tile_sizes: match &options.tiling {
                Tiling::Auto => None,
                Tiling::Off => Some(Vec::new()),
                Tiling::Sizes(sizes) => Some(sizes.iter().copied().map(UpTo).collect()),
            },
            tile_scale: changed(options.tile_scale, usual.tile_scale).map(|it| it.map(UpTo)),
            register_block: options.register_block.map(|sizes| sizes.map(UpTo)),
            block_tile: options.block_tile.map(|sizes| sizes.map(UpTo)),
            schedule: options.schedule.clone(),
            ..Choices::default()
        }
    }

    /// No choice brings back threads that `options` forbid.
    pub fn apply(&self, options: &Options) -> Options {
        Options {
            scheduler: match self.schedule {
                Some(_) => Scheduler::User,
                None => self.scheduler.unwrap_or(options.scheduler),
            },
            schedule: self.schedule.clone(),
            transform: None,
            assume: None,
            goal: self.goal.unwrap_or(options.goal),
            fuse: self.fuse.unwrap_or(options.fuse),
            coefficient_bound: self.coefficient_bound.map_or(options.coefficient_bound, |it| it.0),
            serial: self.serial || options.serial,
            thread_work: self.thread_work.or(options.thread_work),
            tiling: match self.tile_sizes.as_deref() {
                None => options.tiling.clone(),
                Some([]) => Tiling::Off,
                Some(sizes) => Tiling::Sizes(sizes.iter().map(|size| size.0).collect()),
            },
            tile_scale: self.tile_scale.map_or(options.tile_scale, numbers),
            register_block: self.register_block.map(numbers).or(options.register_block),
            block_tile: self.block_tile.map(numbers).or(options.block_tile),
            vectorize: self.vectorize.unwrap_or(options.vectorize),
            caution: if self.at_any_size { Caution::None } else { options.caution },
            seen: self.sizes.clone(),
            constants: self.constants.clone(),
            ..options.clone()
        }
    }
}

pub fn numbers<const MOST: u32, const N: usize>(sizes: [UpTo<MOST>; N]) -> [u32; N] {
    sizes.map(|size| size.0)
}
