//! The variables in which a region keeps the failures of its math calls until it sets `errno`.

use super::lines::Line;
use super::printer::Printer;
use crate::loops::Index;
use itertools::Itertools;

/// The length of `pl_time` in the runtime: a position and an iterator for each of 16 loops, and one more.
const LONGEST_TIME: usize = 33;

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
        let [ty, watch, last] =
            ["pl_error", "pl_watch_errors", "pl_last_error"].map(|it| printer.require(it));
        let length = if of_team.is_some() { printer.require("PL_THREADS") } else { "1".into() };
        let count = format!("(int)(sizeof {name} / sizeof *{name})");
        let (before, errno) =
            (printer.fresh("errno"), of_team.unwrap_or(printer.require("PL_ERRNO")));
        let start = vec![
            Line::Declare(format!("{ty} {name}[{length}];")),
            Line::Declare(format!("const int {before} = {watch}({name}, {count});")),
        ];
        let end = Line::Plain(format!("{errno} = {last}({name}, {count}, {before});"));
        [start, loops, vec![end]].concat()
    }

    /// Keeps `errno` if it is set, with the `time` of the call in the original order.
    pub fn note(&self, is_threaded: bool, time: &[Index]) -> Line {
        let own = is_threaded.then(|| self.printer.require("PL_THREAD"));
        let kept = [self.name.clone()].into_iter().chain(own).join(" + ");
        let time = time.iter().take(LONGEST_TIME).map(|it| self.printer.index(it)).join(", ");
        Line::Plain(format!("{}({kept}, {time});", self.printer.require("PL_NOTE_ERROR")))
    }
}
