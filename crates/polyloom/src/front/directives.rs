//! How directives and pragmas limit a region.

use super::preprocess::lex::join;
use super::preprocess::source::Directive;
use super::preprocess::{Extent, FileKind, Pragma, PragmaKind};
use super::site::Site;
use super::unit::Unit;
use crate::diag::{Refusal, Span};
use crate::ir::tree::Stmt;

/// OpenMP directives that govern no statement.
const STANDALONE: [&str; 7] =
    ["barrier", "taskwait", "taskyield", "flush", "threadprivate", "declare", "cancel"];

impl Unit {
    fn refusal_of(&self, pragma: &Pragma) -> Option<Refusal> {
        let text = join(pragma.words.iter().take(2).filter(|word| word.is_word()));
        let (reason, help) = match pragma.kind() {
            PragmaKind::Parallel if self.loop_under(pragma).is_none() => (
                format!("`#pragma {text}` holds only for the code as it is written"),
                match pragma.words.iter().any(|word| word.is("for") || word.is("simd"))
                    && !text.ends_with(" for")
                {
                    true => "delete the pragma to let polyloom choose the parallel loops",
                    false => {
                        "nothing needs to change: the pragma stays, and loops that hold none are planned on their own"
                    }
                },
            ),
            PragmaKind::Other => {
                (format!("`#pragma {text}` stands among the loops"), "move it before or after them")
            }
            _ => return None,
        };
        Some(Refusal::new(pragma.span, reason, help))
    }

    fn pragmas_before(&self, token: usize) -> &[Pragma] {
        self.stream.pragmas_in(Extent { start: token, end: token + 1 })
    }

    /// The user's parallel constructs that govern a statement.
    pub fn governing(&self, statement: &Stmt) -> impl Iterator<Item = &Pragma> {
        self.pragmas_before(statement.extent.start).iter().filter(|pragma| {
            let is_standalone = pragma.words.get(1).is_some_and(|w| STANDALONE.contains(&&*w.text));
            pragma.kind() == PragmaKind::Parallel && !is_standalone
        })
    }

    /// Refuses a statement under a parallel construct that cannot be dropped.
    pub fn check_parallel(&self, statement: &Stmt) -> Result<(), Refusal> {
        self.governing(statement).find_map(|pragma| self.refusal_of(pragma)).map_or(Ok(()), Err)
    }

    /// Refuses pragmas that must not be moved or dropped.
    pub fn check_pragmas(&self, extent: Extent) -> Result<(), Refusal> {
        self.stream
            .pragmas_in(extent)
            .iter()
            .find_map(|pragma| self.refusal_of(pragma))
            .map_or(Ok(()), Err)
    }

    /// Refuses directives whose effect would be lost or changed if the text were rewritten. Those
    /// that define macros or number lines are obeyed again after the new code.
    pub fn check_directives(&self, span: Span) -> Result<(), Refusal> {
        let (stream, file) = (&self.stream, &self.stream.file);
        let is_named = || stream.presumed_place(file.line_of(span.start)).1.is_some();
        for directive in file.directives_in(span) {
            let mut help = "move it before or after them";
            let reason = match (directive.name(), directive.group.map(|group| &file.groups[group]))
            {
                (_, Some(group))
                    if !stream.lacks_openmp
                        && file.tests_openmp(group)
                        && !file.tokens_in(group.span).is_empty() =>
                {
                    "code among the loops depends on `_OPENMP`".into()
                }
                (_, Some(_)) | ("pragma" | "error" | "warning" | "define" | "undef" | "", _) => {
                    continue;
                }
                ("line", _) if is_named() => continue,
                ("include", _) if stream.included_statements.contains(&directive.piece) => continue,
                ("include", _) => {
                    help = "put the file's text in its place";
                    "an `#include` among the loops may bring more than statements".into()
                }
                (name, None) => format!("`#{name}` stands among the loops"),
            };
            return Err(Refusal::new(directive.span, reason, help));
        }
        Ok(())
    }

    /// The directives that leave the macros as the text of `span` does.
    pub fn definitions_in(&self, span: Span) -> Vec<Span> {
        let all = self.stream.file.directives_in(span);
        let has_any = all.iter().any(|directive| directive.changes_macro());
        let kept = all.iter().filter(|it| has_any && (it.changes_macro() || it.group.is_some()));
        kept.map(|directive| directive.span).collect()
    }

    /// Whether a directive or pragma keeps a statement apart from the one before it.
    pub fn has_barrier_before(&self, statement: &Stmt) -> bool {
        let first = statement.extent.start;
        self.pragmas_before(first).iter().any(|pragma| self.refusal_of(pragma).is_some())
            || self.check_directives(self.stream.gap_before(first)).is_err()
    }

    /// The bytes to replace along with the tokens: also the pragmas on their first loop, and all of
    /// any `#if` that they are partly in.
    pub fn cover(&self, extent: Extent) -> Result<Span, Refusal> {
        let (stream, file) = (&self.stream, &self.stream.file);
        let hints = self.pragmas_before(extent.start).iter().filter(|pragma| {
            pragma.kind() == PragmaKind::Hint || self.loop_under(pragma).is_some()
        });
        let mut span = hints.fold(stream.span(extent), |span, hint| span.to(hint.span));
        if !stream.is_boundary(extent.start) || !stream.is_boundary(extent.end) {
            let (maker, place) = match stream.origins[extent.start].place {
                FileKind::Main => ("a macro call", "macro"),
                _ => ("an `#include`", "included file"),
            };
            let reason = format!("{maker} makes both these loops and code around them");
            let help = format!("write the loops outside the {place}");
            return Err(Refusal::new(span, reason, &help));
        }
        // In another build, a skipped `if (…)` or `for (…)` would govern only the first statement.
        let gap = Span { start: stream.tokens[extent.start - 1].span.end, end: span.start };
        let skipped = file.tokens_in(gap).last().filter(|last| !last.ends_statement());
        let around = skipped.and_then(|last| file.groups_around(last.span.start).next());
        span = around.filter(|group| group.span.end < span.start).map_or(span, |g| span.to(g.span));
        loop {
            let groups = file.directives_in(span).iter().filter_map(|directive| directive.group);
            let mut groups = groups.map(|group| &file.groups[group]);
            let Some(group) = groups.find(|group| !span.contains(group.span)) else { break };
            span = span.to(group.span);
            if stream.extent_of(span) != extent {
                return Err(Refusal::new(
                    file.directives[group.directives[0]].span,
                    "an `#if` holds part of these loops and other code too",
                    "put the whole `#if` inside the loops or around them",
                ));
            }
        }
        // The new code takes the macros of the first token, but stands where the span begins.
        let lead = file.directives_in(Span { start: span.start, end: stream.span(extent).start });
        if let Some(early) = lead.iter().find(|directive| directive.changes_macro()) {
            return Err(misplaced(early));
        }
        self.check_directives(span).map(|()| span)
    }
}

impl Site<'_> {
    /// Refuses to move or copy statements where some of them define macros or are included.
    pub(super) fn check_moves(&self, span: Span) -> Result<(), Refusal> {
        let moves = self.moves.is_copied || !self.moves.skipped.is_empty();
        let mut directives = self.stream.file.directives_in(span).iter();
        match directives.find(|it| moves && (it.changes_macro() || it.is_include())) {
            Some(found) => Err(misplaced(found)),
            None => Ok(()),
        }
    }
}

fn misplaced(directive: &Directive) -> Refusal {
    let reason = format!("`#{}` stands among the loops", directive.name());
    Refusal::new(directive.span, reason, "move it before them")
}
