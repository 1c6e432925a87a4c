//! Changes to the user's text that keep its meaning and make a better region, and the way back
//! from the revised text to the user's.

use super::unit::Unit;
use crate::diag::Span;

pub struct Revision {
    pub purpose: Purpose,
    /// Text that goes, but for its line ends.
    pub vacated: Vec<Span>,
    pub insertions: Vec<Insertion>,
}

/// What must come of a revision for it to be kept.
pub enum Purpose {
    /// A region across a vacated statement takes a temporary's storage away.
    Contraction,
    /// The region that begins on this line is tiled in time.
    TimeTiling(usize),
}

pub struct Insertion {
    pub offset: usize,
    /// Its lines are indented like the one that holds this offset.
    pub beside: usize,
    pub parts: Vec<Part>,
}

pub enum Part {
    /// Begins a line.
    Text(String),
    /// Bytes of the user's file, on the current line.
    Copy(Span),
    /// A `#line` that gives the next line the number of this offset's. No region reaches across it.
    Numbering(usize),
    /// Text for a path that no region shares. It is not analysed, and joins the output at the end.
    Withheld(Vec<Part>),
}

/// Bytes of the user's file in a text that is made of its parts.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub start: usize,
    pub saved: Span,
    /// The line of the user's file on which they begin.
    pub line: usize,
}

impl Unit {
    /// The unit with its lines and places told by the user's file. The stretches are in order.
    pub fn made_of(mut self, stretches: Vec<Stretch>) -> Unit {
        self.stretches = stretches;
        self
    }

    /// Whether the text is a revision of the user's.
    pub fn is_revised(&self) -> bool {
        !self.stretches.is_empty()
    }

    /// The last stretch that begins by an offset, and how far into it the offset is.
    fn stretch_at(&self, offset: usize) -> Option<(Stretch, usize)> {
        let begun = self.stretches.partition_point(|stretch| stretch.start <= offset);
        let stretch = *self.stretches[..begun].last()?;
        Some((stretch, (offset - stretch.start).min(stretch.saved.end - stretch.saved.start)))
    }

    /// The same bytes in the user's file.
    pub fn as_saved(&self, span: Span) -> Span {
        let saved =
            |at| self.stretch_at(at).map_or(at, |(stretch, into)| stretch.saved.start + into);
        Span { start: saved(span.start), end: saved(span.end).max(saved(span.start)) }
    }

    /// In the user's file, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        let line = |at| self.stream.file.line_of(at);
        self.stretch_at(offset).map_or(line(offset), |(stretch, into)| {
            stretch.line + line(stretch.start + into) - line(stretch.start)
        })
    }
}
