//! The code of a chunk, made of the user's own text.

use super::TimeLoop;
use crate::diag::Span;
use crate::front::may_interpose;
use crate::front::preprocess::Extent;
use crate::front::preprocess::lex::join;
use crate::front::preprocess::source::Directive;
use crate::front::revision::{Insertion, Part, Purpose, Revision};
use crate::ir::tree::StmtKind;

impl TimeLoop<'_> {
    /// What the user wrote for some tokens, if it can be written again in another place.
    fn text(&self, extent: Extent) -> Option<String> {
        let stream = &self.unit.stream;
        let span = stream.own_span(extent).filter(|_| self.can_repeat(extent))?;
        // In another build such a macro may read what the steps compute.
        let mut calls =
            stream.expansions_in(stream.extent_of(span)).iter().map(|it| &it.definition);
        let is_fixed = calls.all(|it| stream.other_code(&it.name, Some(it)).is_none());
        is_fixed.then(|| join(stream.file.tokens_in(span)))
    }

    fn can_repeat(&self, extent: Extent) -> bool {
        let mut origins = self.unit.stream.origins[extent.start..extent.end].iter();
        !origins.any(|origin| origin.is_positional || origin.is_untraced)
    }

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
            (is_whole && !has_label && self.can_repeat(one.extent)).then_some(span)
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

    /// The user's pragmas around the loop, in a file that has some.
    fn markers(&self) -> Option<Vec<Span>> {
        if self.unit.marks.is_empty() {
            return Some(Vec::new());
        }
        let mark = self.unit.marks.iter().find(|mark| mark.extent.contains(self.whole.extent))?;
        let is_directive = |span| !self.unit.stream.file.directives_in(span).is_empty();
        (is_directive(mark.begin) && is_directive(mark.end)).then(|| vec![mark.begin, mark.end])
    }

    pub fn chunk(&self) -> Option<Revision> {
        let (unit, stream) = (self.unit, &self.unit.stream);
        let (work, markers) = (self.work_spans()?, self.markers()?);
        let entity = unit.program.entity(self.counter);
        let is_named =
            entity.ty.alias.is_none_or(|id| unit.program.is_visible(id, self.body.extent));
        (is_named && stream.is_boundary(self.body.extent.start + 1)).then_some(())?;
        let (t, ty) = (&entity.name, self.text(entity.ty.written?)?);
        let [first, turns, turn] =
            ["first_step", "turns", "turn"].map(|name| unit.fresh_name(name));
        let quiet =
            self.reports.iter().map(|test| Some(format!("!({}) && ", self.text(test.extent)?)));
        let quiet = quiet.collect::<Option<String>>()?;
        let mut goes_on = self.text(self.condition.extent)?;
        if !self.condition.extent.contains(self.advance.extent) {
            goes_on = format!("{}, {goes_on}", self.text(self.advance.extent)?);
        }
        let period = self.rotation.as_ref().map_or(1, |it| it.period);
        let after = |turns: &str, steps: usize| {
            let sign = if self.rises { '+' } else { '-' };
            let times = if period > 1 { format!("{period} * ") } else { String::new() };
            let more = if steps > 0 { format!(" {sign} {steps}") } else { String::new() };
            format!("({ty})({first} {sign} {times}{turns}{more})")
        };
        let offset = stream.tokens[self.body.extent.start].span.end;
        let marker =
            |at: usize| markers.get(at).map(|&span| [Part::Text(String::new()), Part::Copy(span)]);

        let mut parts = Vec::from(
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
        parts.extend(count.into_iter().map(Part::Text));
        parts.extend((period > 1).then(|| Part::Text(format!("  {turns} /= {period};"))));
        parts.push(Part::Numbering(offset));
        parts.extend(marker(0).into_iter().flatten());
        parts.push(Part::Text(format!(
            "  for (long long {turn} = 0; {turn} < {turns}; {turn}++) {{"
        )));
        let uses_counter =
            self.work.iter().any(|one| !unit.uses.within(self.counter, one.extent).is_empty());
        for phase in 0..period {
            let own = format!(" const {ty} {t} = {};", after(&turn, phase));
            parts.push(Part::Text(format!("    {{{}", if uses_counter { &own } else { "" })));
            parts.extend(work.iter().map(|&span| Part::Copy(span)));
            parts.push(Part::Text("    }".into()));
        }
        parts.push(Part::Text("  }".into()));
        parts.extend(marker(1).into_iter().flatten());
        parts.extend([format!("  {t} = {};", after(&turns, 0)), "}".into()].map(Part::Text));
        Some(Revision {
            purpose: Purpose::TimeTiling(
                unit.line_of(markers.first().map_or(offset, |it| it.start)),
            ),
            insertions: vec![Insertion {
                offset,
                beside: stream.span(self.work[0].extent).start,
                parts,
            }],
            vacated: markers,
        })
    }
}
