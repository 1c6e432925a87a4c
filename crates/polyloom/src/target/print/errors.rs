//! The variables in which a region keeps the failures of its math calls until it sets `errno`.

use super::lines::Line;
use super::printer::Printer;
use super::threads::{THREAD, THREADS};
use crate::loops::{Definition, Index};
use crate::target::prelude::{ERRNO, INT};
use itertools::Itertools;

/// The length of `pl_time` in the runtime: a position and an iterator for each of 16 loops, and one more.
const LONGEST_TIME: usize = 33;

static WATCH: Definition = Definition {
    name: "pl_watch_errors",
    needs: &[&INT, &ERRNO],
    text: include_str!("runtime/errors.h"),
};
static TYPE: Definition = Definition { name: "pl_error", needs: &[&WATCH], text: "" };
static NOTE: Definition = Definition { name: "PL_NOTE_ERROR", needs: &[&WATCH], text: "" };
static LAST: Definition = Definition { name: "pl_last_error", needs: &[&WATCH], text: "" };

pub struct Errors<'a> {
    printer: Printer<'a>,
    name: String,
}

impl<'a> Errors<'a> {
    pub fn new(printer: Printer<'a>) -> Errors<'a> {
        Errors { printer, name: printer.fresh("errors") }
    }

    /// The `loops`, after which `errno` gets the code, or else the variable that a team sets it from.
    pub fn around(&self, loops: Vec<Line>, of_team: Option<String>) -> Vec<Line> {
        let (printer, name) = (self.printer, &self.name);
        let [ty, watch, last] = [&TYPE, &WATCH, &LAST].map(|it| printer.require(it));
        let length = if of_team.is_some() { printer.require(&THREADS) } else { "1".into() };
        let count = format!("(int)(sizeof {name} / sizeof *{name})");
        let (before, errno) = (printer.fresh("errno"), of_team.unwrap_or(printer.require(&ERRNO)));
        let start = vec![
            Line::Declare(format!("{ty} {name}[{length}];")),
            Line::Declare(format!("const int {before} = {watch}({name}, {count});")),
        ];
        let end = Line::Plain(format!("{errno} = {last}({name}, {count}, {before});"));
        [start, loops, vec![end]].concat()
    }

    /// Keeps `errno` if it is set, with the `time` of the call in the original order.
    pub fn note(&self, is_threaded: bool, time: &[Index]) -> Line {
        let own = is_threaded.then(|| self.printer.require(&THREAD));
        let kept = [self.name.clone()].into_iter().chain(own).join(" + ");
        let time = time.iter().take(LONGEST_TIME).map(|it| self.printer.index(it)).join(", ");
        Line::Plain(format!("{}({kept}, {time});", self.printer.require(&NOTE)))
    }
}
