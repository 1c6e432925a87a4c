//! The probes of a build for `profile` or `tune`. Each logs lines such as
//!
//! ```text
//! 12 entered blur 40 w=640 h=480
//! ```
//!
//! These give a number of calls, the event, the nest's function and first line, and its sizes.

use super::runtime::Prelude;
use itertools::Itertools;

/// The variable that names the log.
pub const LOG: &str = "POLYLOOM_PROBES";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Entered,
    /// A run-time test has failed, after the nest was entered.
    FellBack,
    /// The test on entry to the function has kept the call from the new code.
    TooSmall,
}

const EVENTS: [(Event, &str); 3] =
    [(Event::Entered, "entered"), (Event::FellBack, "fell-back"), (Event::TooSmall, "too-small")];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub function: String,
    pub line: usize,
}

pub struct Record {
    pub calls: u64,
    pub event: Event,
    pub site: Site,
    pub sizes: Vec<(String, i64)>,
}

impl Site {
    /// An expression that is 0. Each of the `sizes` is a name with the C for its value.
    pub fn probe(&self, prelude: &Prelude, event: Event, sizes: &[(String, String)]) -> String {
        let word = EVENTS.iter().find(|it| it.0 == event).map_or("", |it| it.1);
        let names = sizes.iter().map(|(name, _)| format!(" {name}=%lld")).join("");
        let values = sizes.iter().map(|(_, value)| format!(", (long long)({value})")).join("");
        let (probe, Site { function, line }) = (prelude.require("PL_PROBE"), self);
        format!("{probe}(\"{word} {function} {line}{names}\\n\"{values})")
    }
}

impl Record {
    pub fn parse(line: &str) -> Option<Record> {
        let mut words = line.split(' ');
        let (calls, event, function, first) = words.next_tuple()?;
        let size = |word: &str| {
            let (name, value) = word.split_once('=')?;
            Some((name.into(), value.parse().ok()?))
        };
        Some(Record {
            calls: calls.parse().ok()?,
            event: EVENTS.iter().find(|it| it.1 == event)?.0,
            site: Site { function: function.into(), line: first.parse().ok()? },
            sizes: words.map(size).collect::<Option<_>>()?,
        })
    }
}
