//! Leaves `errno` as the original order of the math calls would.
//!
//! Each thread has an `errno` of its own, and where calls can set two different codes, the last one
//! to fail decides. So failures are noted as they happen, and the latest is set after the loops.

use super::actions::{Action, Item, Job, Run};
use super::c::Stmt;
use super::libm::Calls;
use super::printer::Printer;
use super::statement::Site;
use super::threads::{THREAD, THREADS};
use crate::model::scop::Scop;
use crate::target::prelude::{Definition, ERRNO, INT};
use itertools::Itertools;
use polyloom_isl::Result;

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

/// The failures of one region.
pub struct Errors<'a> {
    printer: &'a Printer<'a>,
    /// The region's own model, which has the original order.
    original: &'a Scop,
    name: String,
    has_threads: bool,
    /// Whether each failure needs its time. Otherwise it is enough to look once after a loop.
    pub is_timed: bool,
}

impl<'a> Errors<'a> {
    /// `None` if `errno` comes out right on its own.
    pub fn new(printer: &'a Printer<'a>, original: &'a Scop, has_threads: bool) -> Option<Self> {
        let calls = Calls::of(&original.region, &original.region.body);
        let is_timed = calls.sets_two_codes();
        (is_timed || (has_threads && calls.sets_errno())).then(|| Errors {
            printer,
            original,
            name: printer.fresh("errors"),
            has_threads,
            is_timed,
        })
    }

    /// The `loops`, after which the variable `errno` gets the code.
    pub fn around(&self, loops: Vec<Stmt>, errno: Option<String>) -> Vec<Stmt> {
        let (printer, name) = (self.printer, &self.name);
        let [ty, watch, last] = [&TYPE, &WATCH, &LAST].map(|it| printer.require(it));
        let length = if self.has_threads { printer.require(&THREADS) } else { "1".into() };
        let count = format!("(int)(sizeof {name} / sizeof *{name})");
        let (before, errno) = (printer.fresh("errno"), errno.unwrap_or(printer.require(&ERRNO)));
        let start = vec![
            Stmt::Declare(format!("{ty} {name}[{length}];")),
            Stmt::Declare(format!("const int {before} = {watch}({name}, {count});")),
        ];
        let end = Stmt::Line(format!("{errno} = {last}({name}, {count}, {before});"));
        [start, loops, vec![end]].concat()
    }

    pub fn may_fail(&self, item: &Item) -> bool {
        item.actions().into_iter().any(|action| self.failing(action).is_some())
    }

    fn failing<'r>(&self, action: &'r Action) -> Option<&'r Run<'r>> {
        let Job::Run(run) = &action.job else { return None };
        Calls::of(&self.original.region, [&run.body.code]).sets_errno().then_some(run)
    }

    /// What must follow the action, if it may fail.
    pub fn after(&self, site: Site, action: &Action, is_threaded: bool) -> Result<Option<Stmt>> {
        let Some(run) = self.failing(action) else { return Ok(None) };
        if !self.is_timed {
            return Ok(Some(self.untimed(is_threaded)));
        }
        let origin = self.original.statement(run.statement.origin);
        let mut iterators = Vec::new();
        for (level, own) in origin.loops.iter().enumerate() {
            let value = site.value(&run.instance.at(level))?;
            iterators.push(if own.counts_down { value.negated() } else { value }.to_string());
        }
        let time = origin.position.iter().map(usize::to_string).interleave(iterators);
        Ok(Some(self.note(is_threaded, &time.take(LONGEST_TIME).join(", "))))
    }

    /// Notes any failure since the last note, where all have one code.
    pub fn untimed(&self, is_threaded: bool) -> Stmt {
        self.note(is_threaded, "0")
    }

    fn note(&self, is_threaded: bool, time: &str) -> Stmt {
        let own = is_threaded.then(|| self.printer.require(&THREAD));
        let kept = [self.name.clone()].into_iter().chain(own).join(" + ");
        Stmt::Line(format!("{}({kept}, {time});", self.printer.require(&NOTE)))
    }
}
