//! The user's file with statements moved.

use crate::diag::Span;
use crate::front::{Gathering, Stretch, Unit};
use itertools::Itertools;

/// Every line keeps its value of `__LINE__`.
pub struct Moved {
    pub text: Vec<u8>,
    pub stretches: Vec<Stretch>,
}

impl Moved {
    /// The gatherings are in the order of the text, and apart.
    pub fn new(source: &[u8], unit: &Unit, gatherings: &[Gathering]) -> Moved {
        let mut moved = Moved { text: Vec::new(), stretches: Vec::new() };
        let newline = super::splice::newline_of(source);
        let mut vacated = gatherings.iter().flat_map(Gathering::statements).sorted().peekable();
        let mut copied = 0;
        for gathering in gatherings {
            let indentation = super::splice::indentation(source, gathering.first);
            for destination in [&gathering.before, &gathering.after] {
                let offset = destination.offset;
                while let Some(gap) = vacated.next_if(|gap| gap.end <= offset) {
                    moved.copy(source, unit, Span { start: copied, end: gap.start });
                    let lines = unit.line_of(gap.end) - unit.line_of(gap.start);
                    moved.text.extend(newline.repeat(lines).bytes());
                    copied = gap.end;
                }
                moved.copy(source, unit, Span { start: copied, end: offset });
                copied = offset;
                let renumbering =
                    |at| format!("{newline}#line {}{newline}", unit.presumed_line(at)).into_bytes();
                for &statement in &destination.statements {
                    moved.text.extend(renumbering(statement.start));
                    moved.text.extend(indentation.bytes());
                    moved.copy(source, unit, statement);
                }
                if !destination.statements.is_empty() {
                    moved.text.extend(renumbering(offset));
                }
            }
        }
        moved.copy(source, unit, Span { start: copied, end: source.len() });
        moved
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
