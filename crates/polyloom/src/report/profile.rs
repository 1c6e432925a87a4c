//! The hot nests of a project, as data and as a table. Fields are only ever added.

use super::document::Status;
use super::source::printable;
use super::tables::{count, seconds, table};
use itertools::Itertools;
use serde::Serialize;

pub const FORMAT: u32 = 1;
const SIZES_SHOWN: usize = 4;
pub const HEADINGS: [&str; 5] = [">time", "nest", "sizes", ">speed-up", ">fast path"];

#[derive(Serialize)]
pub struct Profile {
    pub format: u32,
    /// Of the quickest run.
    pub original_seconds: f64,
    pub optimized_seconds: f64,
    /// The hottest first.
    pub nests: Vec<Nest>,
}

/// A nest, or a function or library whose time lies in none.
#[derive(Clone, Default, Serialize)]
pub struct Nest {
    /// Of the original's processor time, from 0 to 1.
    pub share: f64,
    pub file: Option<String>,
    pub line: Option<usize>,
    pub last_line: Option<usize>,
    pub function: String,
    pub fingerprint: Option<String>,
    /// Another function or library in which most of that time is spent.
    pub callee: Option<String>,
    /// In one run.
    pub calls: Option<u64>,
    pub sizes: Vec<Size>,
    #[serde(skip)]
    pub usual_sizes: Vec<(String, i64)>,
    pub status: Option<Status>,
    pub speed_up: Option<f64>,
    /// The share of the calls that ran the new loops.
    pub fast_path: Option<f64>,
    /// What was done, or why nothing was.
    pub reason: String,
    pub help: Option<String>,
    /// The name of the region's own page.
    pub page: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Size {
    pub name: String,
    pub least: i64,
    pub most: i64,
}

impl Profile {
    pub fn text(&self) -> String {
        let row = |nest: &Nest| {
            let help = nest.help.iter().map(|help| format!(". Next: {help}")).join("");
            nest.cells().into_iter().chain([nest.verdict() + &help]).collect()
        };
        let headings = [&HEADINGS[..], &["what polyloom does"]].concat();
        printable(&format!(
            "{}\n\n{}",
            self.headline(),
            table(&headings, self.nests.iter().map(row))
        ))
    }

    pub fn headline(&self) -> String {
        let [before, after] = [self.original_seconds, self.optimized_seconds].map(seconds);
        let listed = 100.0 * self.nests.iter().map(|it| it.share).sum::<f64>();
        let gain = self.original_seconds / self.optimized_seconds;
        format!(
            "A run takes {before} without polyloom and {after} with it: {gain:.2}x. The nests below take {listed:.0}% of the time without it."
        )
    }
}

impl Nest {
    /// One for each of the [`HEADINGS`].
    pub fn cells(&self) -> [String; 5] {
        let place =
            self.file.iter().zip(self.line).map(|(file, line)| format!("{file}:{line} ")).join("");
        let callee = self.callee.iter().map(|callee| format!(" > {callee}")).join("");
        let size = |Size { name, least, most }: &Size| match least == most {
            true => format!("{name}={most}"),
            false => format!("{name}={least}..{most}"),
        };
        let calls = self.calls.map(|calls| format!("{} x", count(calls as f64)));
        [
            format!("{:.0}%", 100.0 * self.share),
            format!("{place}{}{callee}", self.function),
            calls.into_iter().chain(self.sizes.iter().take(SIZES_SHOWN).map(size)).join(" "),
            self.speed_up.map_or("-".into(), |it| format!("{it:.1}x")),
            self.fast_path.map_or("-".into(), |it| format!("{:.0}%", 100.0 * it)),
        ]
    }

    pub fn verdict(&self) -> String {
        self.status.iter().map(|status| format!("{}: ", status.word())).join("") + &self.reason
    }
}
