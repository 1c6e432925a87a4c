//! The user's file with revisions made to it.

use super::splice::{indentation, newline_of};
use crate::diag::Span;
use crate::front::Unit;
use crate::front::revision::{Part, Revision, Stretch};
use itertools::Itertools;

/// Every line that stays or moves keeps its value of `__LINE__`.
#[derive(Default)]
pub struct Revised {
    pub text: Vec<u8>,
    pub stretches: Vec<Stretch>,
    /// Comments in the text, each with what it stands for.
    withheld: Vec<(String, Vec<u8>)>,
}

impl Revised {
    pub fn new(source: &[u8], unit: &Unit, revisions: &[Revision]) -> Revised {
        let mut revised = Revised::default();
        let newline = newline_of(source);
        let vacated = revisions.iter().flat_map(|it| &it.vacated).map(|&gap| (gap, None));
        let insertions = revisions.iter().flat_map(|it| &it.insertions);
        let insertions = insertions.filter(|it| !it.parts.is_empty());
        let insertions = insertions.map(|it| (Span { start: it.offset, end: it.offset }, Some(it)));
        let mut copied = 0;
        for (gap, insertion) in vacated.chain(insertions).sorted_by_key(|&(gap, _)| gap) {
            revised.copy(source, unit, Span { start: copied, end: gap.start });
            copied = gap.end;
            let Some(insertion) = insertion else {
                let lines = unit.line_of(gap.end) - unit.line_of(gap.start);
                revised.text.extend(newline.repeat(lines).bytes());
                continue;
            };
            let margin = indentation(source, insertion.beside);
            for part in insertion.parts.iter().chain([&Part::Numbering(copied)]) {
                revised.add(source, unit, part, &margin);
            }
            revised.text.extend(newline.bytes());
        }
        revised.copy(source, unit, Span { start: copied, end: source.len() });
        revised
    }

    /// `code`, which has been made of the text, with the parts that were withheld from that.
    pub fn completed(&self, mut code: Vec<u8>) -> Vec<u8> {
        for (comment, text) in &self.withheld {
            while let Some(at) = find(&code, comment) {
                code.splice(at..at + comment.len(), text.iter().copied());
            }
        }
        code
    }

    fn add(&mut self, source: &[u8], unit: &Unit, part: &Part, margin: &str) {
        let newline = newline_of(source);
        match part {
            Part::Text(text) => self.text.extend(format!("{newline}{margin}{text}").bytes()),
            Part::Copy(span) => self.copy(source, unit, *span),
            Part::Numbering(at) => {
                self.text.extend(format!("{newline}#line {}", unit.presumed_line(*at)).bytes());
            }
            Part::Withheld(parts) => {
                let mut inner = Revised::default();
                parts.iter().for_each(|part| inner.add(source, unit, part, margin));
                let mut comments = (0u64..).map(|turn| format!("/* {} {turn} */", self.text.len()));
                let comment = comments.find(|it| find(source, it).is_none()).unwrap_or_default();
                self.text.extend(comment.bytes());
                self.withheld.push((comment, inner.text));
            }
        }
    }

    fn copy(&mut self, source: &[u8], unit: &Unit, span: Span) {
        self.stretches.push(Stretch {
            start: self.text.len(),
            saved: span,
            line: unit.line_of(span.start),
        });
        self.text.extend(&source[span.start..span.end]);
    }
}

fn find(code: &[u8], text: &str) -> Option<usize> {
    code.windows(text.len()).position(|window| window == text.as_bytes())
}
