//! The text around a chunk, and that of the chunk itself, made of the user's own.

use super::{Steps, TimeLoop};
use crate::diag::Span;
use crate::front::preprocess::Extent;
use crate::front::preprocess::lex::join;
use crate::front::preprocess::source::Directive;
use crate::front::site::Moves;
use crate::front::{Unit, may_interpose};
use crate::ir::region::{Frame, Part, Pass};
use crate::ir::tree::{Stmt, StmtKind};
use crate::normalize::Arrangement;
use crate::normalize::rotation::is_left_early;

/// What the user wrote for some tokens, if it can be written again in another place.
pub fn text(unit: &Unit, extent: Extent) -> Option<String> {
    let stream = &unit.stream;
    let span = stream.own_span(extent).filter(|_| can_repeat(unit, extent))?;
    // In another build such a macro may read what the steps compute.
    let mut calls = stream.expansions_in(stream.extent_of(span)).iter().map(|it| &it.definition);
    let is_fixed = calls.all(|it| stream.other_code(&it.name, Some(it)).is_none());
    is_fixed.then(|| join(stream.file.tokens_in(span)))
}

pub fn can_repeat(unit: &Unit, extent: Extent) -> bool {
    let mut origins = unit.stream.origins[extent.start..extent.end].iter();
    !origins.any(|origin| origin.is_positional || origin.is_untraced)
}

impl<'a> TimeLoop<'a> {
    /// The bytes of each statement of the work, with the comments and pragmas before it. Absent
    /// unless they hold all the loop's directives, and any macro that is empty in this build.
    fn work_spans(&self) -> Option<Vec<Span>> {
        let (stream, file) = (&self.unit.stream, &self.unit.stream.file);
        let spans = self.work.iter().map(|one| {
            let Extent { start, end } = one.extent;
            let has_label = one.any(&mut |inner| matches!(inner.kind, StmtKind::Labeled(..)));
            let is_whole = stream.is_boundary(start)
                && stream.is_boundary(end)
                && !self.unit.has_barrier_before(one);
            let span = stream.gap_before(start).to(stream.span(one.extent));
            (is_whole && !has_label && can_repeat(self.unit, one.extent)).then_some(span)
        });
        let spans: Vec<Span> = spans.collect::<Option<_>>()?;
        let is_copied = |directive: &Directive| {
            let whole = directive.group.map_or(directive.span, |group| file.groups[group].span);
            spans.iter().any(|span| span.contains(whole))
        };
        let closing = self.body.extent.end - 1;
        let mut starts =
            self.body.children().into_iter().map(|one| one.extent.start).chain([closing]);
        let is_complete = starts.all(|at| {
            let gap = stream.gap_before(at);
            file.tokens_in(gap).is_empty() || spans.iter().any(|span| span.contains(gap))
        });
        (is_complete && file.directives_in(stream.span(self.whole.extent)).iter().all(is_copied))
            .then_some(spans)
    }

    pub fn arrangement(&self) -> Option<Arrangement<'a>> {
        let (unit, stream) = (self.unit, &self.unit.stream);
        let StmtKind::Block(statements) = &self.body.kind else { return None };
        let work = self.work_spans()?;
        let entity = unit.program.entity(self.counter);
        let is_named =
            entity.ty.alias.is_none_or(|id| unit.program.is_visible(id, self.body.extent));
        (is_named
            && stream.is_boundary(self.body.extent.start + 1)
            && stream.is_boundary(self.body.extent.end - 1))
        .then_some(())?;
        let (t, ty) = (&entity.name, text(unit, entity.ty.written?)?);
        let [first, turns, turn] =
            ["first_step", "turns", "turn"].map(|name| unit.fresh_name(name));
        let quiet =
            self.reports.iter().map(|test| Some(format!("!({}) && ", text(unit, test.extent)?)));
        let quiet = quiet.collect::<Option<String>>()?;
        let mut goes_on = text(unit, self.condition.extent)?;
        if !self.condition.extent.contains(self.advance.extent) {
            goes_on = format!("{}, {goes_on}", text(unit, self.advance.extent)?);
        }
        let period = self.rotation.as_ref().map_or(1, |it| it.period);
        let after = |turns: &str, steps: usize| {
            let sign = if self.rises { '+' } else { '-' };
            let times = if period > 1 { format!("{period} * ") } else { String::new() };
            let more = if steps > 0 { format!(" {sign} {steps}") } else { String::new() };
            format!("({ty})({first} {sign} {times}{turns}{more})")
        };
        let offset = stream.tokens[self.body.extent.start].span.end;

        let mut before = Vec::from(
            [
                "{ /* polyloom: the steps that only compute, from this one on, run together. */"
                    .into(),
                format!("  const {ty} {first} = {t};"),
                format!("  long long {turns} = 0;"),
            ]
            .map(Part::Text),
        );
        let mut count = vec![format!("  while ({quiet}({goes_on})) {turns}++;")];
        if self.trusts_exports() {
            count.insert(0, format!("#if !({})", may_interpose!()));
            count.push("#endif".into());
        }
        before.extend(count.into_iter().map(Part::Text));
        before.extend((period > 1).then(|| Part::Text(format!("  {turns} /= {period};"))));
        let mut parts = vec![Part::Text(format!(
            "  for (long long {turn} = 0; {turn} < {turns}; {turn}++) {{"
        ))];
        let uses_counter =
            self.work.iter().any(|one| !unit.uses.within(self.counter, one.extent).is_empty());
        for phase in 0..period {
            let own = format!(" const {ty} {t} = {};", after(&turn, phase));
            parts.push(Part::Text(format!("    {{{}", if uses_counter { &own } else { "" })));
            parts.extend(work.iter().map(|&span| Part::Copy(span)));
            parts.push(Part::Text("    }".into()));
        }
        parts.push(Part::Text("  }".into()));
        let after = [format!("  {t} = {};", after(&turns, 0)), "}".into()].map(Part::Text).into();
        let replaced = Span { start: offset, end: offset };
        let is_work = |one: &Stmt| self.work.iter().any(|it| it.extent == one.extent);
        let skipped = statements.iter().filter(|one| !is_work(one)).map(|one| one.extent).collect();
        let is_followed = !self.work.iter().any(|one| is_left_early(one));
        Some(Arrangement {
            statements,
            span: Span { start: offset, end: stream.tokens[self.body.extent.end - 1].span.start },
            moves: Moves { skipped, is_copied: true, ..Moves::default() },
            frame: Frame { pass: Pass::Chunking, replaced, before, statements: parts, after },
            steps: Some(Steps {
                counter: self.counter,
                type_name: ty,
                rises: self.rises,
                uses_counter,
                period,
                rotation: self.rotation.clone().filter(|_| is_followed),
                names: [first, turns, turn],
                body: self.body.extent,
                span: self.body.span,
            }),
        })
    }
}
