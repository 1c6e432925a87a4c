//! The TOML file that `--hierarchy` names. See `docs/costs.md`.

use super::error::Attempt;
use super::input::read_source;
use super::values;
use crate::options::{Hierarchy, MemoryLevel};
use itertools::Itertools;
use serde::Deserialize;
use std::path::Path;

const VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    cores: Option<u32>,
    gigahertz: Option<f64>,
    line_bytes: Option<u32>,
    first_touch_nanoseconds: Option<f64>,
    level: Vec<Level>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Level {
    name: String,
    size: Option<toml::Value>,
    shared: Option<bool>,
    gigabytes_per_second: f64,
    read_picojoules: f64,
    write_picojoules: Option<f64>,
    scratchpad: Option<bool>,
    section: Option<String>,
}

pub fn read(path: &Path) -> super::error::Result<Hierarchy> {
    let action = format!("use the hierarchy in `{}`", path.display());
    let text = String::from_utf8(read_source(path)?).or_cannot(&action)?;
    parse(&text).or_cannot(&action)
}

/// The hierarchy that a TOML file describes, or what is wrong with it.
pub fn parse(text: &str) -> Result<Hierarchy, String> {
    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        format!("line {}: {}", before.matches('\n').count() + 1, error.message())
    };
    // The version comes first, since another version may have other keys.
    let table: toml::Table = toml::from_str(text).map_err(located)?;
    if table.get("version") != Some(&VERSION.into()) {
        return Err(format!("it must start with `version = {VERSION}`, the only version known"));
    }
    let file: File = toml::from_str(text).map_err(located)?;
    let count = file.level.len();
    let levels =
        file.level.into_iter().enumerate().map(|(at, given)| level(given, at + 1 == count));
    let mut hierarchy = Hierarchy {
        cores: file.cores.unwrap_or(1),
        gigahertz: file.gigahertz.unwrap_or(1.0),
        line_bytes: file.line_bytes.unwrap_or(64),
        first_touch_nanoseconds: file.first_touch_nanoseconds.unwrap_or(0.0),
        levels: levels.try_collect()?,
    };
    hierarchy.require_sound()?;
    // The last level holds everything, whatever size it is given.
    hierarchy.levels[count - 1].bytes = None;
    Ok(hierarchy)
}

fn level(given: Level, is_last: bool) -> Result<MemoryLevel, String> {
    let bytes = given.size.map(|size| match size {
        toml::Value::String(text) => values::bytes(&text),
        other => values::bytes(&other.to_string()),
    });
    let located = |cause| format!("level `{}`: `size`: {cause}", given.name);
    if given.scratchpad.unwrap_or(false) != given.section.is_some() {
        return Err(format!(
            "level `{}`: `scratchpad = true` and `section` go together",
            given.name
        ));
    }
    Ok(MemoryLevel {
        section: given.section,
        bytes: bytes.transpose().map_err(located)?,
        name: given.name,
        shared: given.shared.unwrap_or(is_last),
        gigabytes_per_second: given.gigabytes_per_second,
        read_picojoules: given.read_picojoules,
        write_picojoules: given.write_picojoules.unwrap_or(given.read_picojoules),
    })
}
