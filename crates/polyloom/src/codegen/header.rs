//! The head of one loop, and the directive that shares it among threads.

use super::bounds::Range;
use super::c::{self, Stmt};
use super::printer::Printer;
use super::sum::Sum;
use super::threads;
use crate::plan::LoopKind;
use itertools::Itertools;
use polyloom_isl::Result;

pub struct Header<'h> {
    pub printer: &'h Printer<'h>,
    pub counter: &'h str,
    /// Whether the variable is the negated counter, and so counts down.
    pub down: bool,
    pub range: &'h Range,
}

/// The threads that a loop starts.
pub struct Team {
    /// The clause that copies values for each.
    pub copies: Option<String>,
    /// The head of the latest parallel loop inside it.
    pub nested: Option<String>,
}

impl Header<'_> {
    /// `for (…)`, in OpenMP's canonical form unless the loop is `Independent`.
    pub fn text(&self, kind: &LoopKind) -> String {
        let Header { printer, counter, down, range } = *self;
        let (first, step) = self.progression(kind);
        let (comparison, mut end) = match range.last.constant {
            _ if down => (">=", range.last.negated().to_string()),
            -1 => ("<", range.last.clone().offset(1).to_string()),
            _ => ("<=", range.last.to_string()),
        };
        let mut end_declaration = String::new();
        // gcc drops the annotation from a loop whose test branches, as a sanitizer's does.
        if matches!(kind, LoopKind::Independent) && !end.chars().all(c::is_word_character) {
            let wish = format!("{}_end", counter.trim_end_matches('_'));
            let name = printer.unused(&wish, &|name| printer.is_counter(name));
            end_declaration = format!(", {name} = {end}");
            end = name;
        }
        let advance = match (step.as_number() == Some(1), if down { '-' } else { '+' }) {
            (true, sign) => format!("{counter}{sign}{sign}"),
            (false, sign) => format!("{counter} {sign}= {step}"),
        };
        let int = printer.int();
        format!(
            "for ({int} {counter} = {first}{end_declaration}; {counter} {comparison} {end}; {advance})"
        )
    }

    /// The directive before a threaded loop around `body`.
    pub fn directive(&self, kind: &LoopKind, team: Team, body: &[Stmt]) -> Result<Stmt> {
        let LoopKind::Parallel(sharing) = kind else {
            let (first, step) = self.progression(kind);
            let several = format!("if({} <= {})", first.plus(1, &step), self.range.last);
            return Ok(threads::start(
                self.printer,
                "parallel for",
                [several].into_iter().chain(team.copies),
            ));
        };
        // A perfectly nested parallel loop with bounds of its own is shared out too.
        let collapse = matches!(body, [Stmt::Block(head, _)]
            if Some(head) == team.nested.as_ref() && !c::words(head).contains(self.counter));
        threads::parallel(self.printer, sharing, collapse, team.copies)
    }

    /// The variable's first value, and the size of its step.
    fn progression(&self, kind: &LoopKind) -> (Sum, Sum) {
        let first = if self.down { self.range.first.negated() } else { self.range.first.clone() };
        let LoopKind::Strips { height } = kind else {
            return (first, Sum::number(self.range.step.into()));
        };
        // The first strip that holds anything is then a whole one.
        let step = self.printer.parameter(*height);
        (first.plus(1, &step).offset(-1), step)
    }
}
