//! The machine that estimates are made for, and what makes a description of one sound.

use super::ranges::within;
use serde::{Deserialize, Serialize};

const MOST_LEVELS: usize = 8;
const MOST_CORES: u32 = 4096;
/// These keep every estimate finite.
const LEAST_RATE: f64 = 1e-6;
const MOST_AMOUNT: f64 = 1e9;

/// The machine that estimates are made for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hierarchy {
    pub cores: u32,
    pub gigahertz: f64,
    /// The unit of transfer between levels.
    pub line_bytes: u32,
    /// What the system charges for a byte of memory that is used for the first time.
    pub first_touch_nanoseconds: f64,
    /// Nearest first.
    pub levels: Vec<MemoryLevel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MemoryLevel {
    pub name: String,
    /// The last level holds everything, and has none.
    pub bytes: Option<u64>,
    /// Whether all cores share its capacity and its bandwidth.
    pub shared: bool,
    pub gigabytes_per_second: f64,
    /// Of one access.
    pub read_picojoules: f64,
    pub write_picojoules: f64,
    /// Present for a scratchpad: the linker's section for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
}

impl Hierarchy {
    pub(crate) fn scratchpad(&self) -> Option<&MemoryLevel> {
        self.levels.iter().find(|level| level.section.is_some())
    }

    pub(crate) fn require_sound(&self) -> Result<(), String> {
        if !(1..=MOST_LEVELS).contains(&self.levels.len()) {
            return Err(format!("there must be 1 to {MOST_LEVELS} levels"));
        }
        if self.levels.iter().filter(|level| level.section.is_some()).count() > 1 {
            return Err("only one level may be a scratchpad".into());
        }
        let mut nearer_bytes = 0;
        for (at, level) in self.levels.iter().enumerate() {
            let checked = level.require_sound(at + 1 == self.levels.len(), nearer_bytes);
            checked.map_err(|cause| format!("level `{}`: {cause}", level.name))?;
            nearer_bytes = level.bytes.unwrap_or(0);
        }
        within("cores", [self.cores], 1..=MOST_CORES)?;
        within("line_bytes", [self.line_bytes], 1..=u32::MAX)?;
        within("gigahertz", [self.gigahertz], LEAST_RATE..=MOST_AMOUNT)?;
        within("first_touch_nanoseconds", [self.first_touch_nanoseconds], 0.0..=MOST_AMOUNT)
    }
}

impl MemoryLevel {
    fn require_sound(&self, is_last: bool, nearer_bytes: u64) -> Result<(), String> {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "._,".contains(it);
        match &self.section {
            Some(_) if is_last => return Err("the last level cannot be a scratchpad".into()),
            Some(name) if name.is_empty() || !name.chars().all(is_plain) => {
                return Err("`section` must be made of letters, digits, `.`, `_` and `,`".into());
            }
            _ => {}
        }
        match self.bytes {
            None if !is_last => return Err("every level but the last needs a `size`".into()),
            Some(bytes) if bytes <= nearer_bytes => {
                return Err("`size` must grow from level to level, nearest first".into());
            }
            _ => {}
        }
        within("gigabytes_per_second", [self.gigabytes_per_second], LEAST_RATE..=MOST_AMOUNT)?;
        within("read_picojoules", [self.read_picojoules], 0.0..=MOST_AMOUNT)?;
        within("write_picojoules", [self.write_picojoules], 0.0..=MOST_AMOUNT)
    }
}
