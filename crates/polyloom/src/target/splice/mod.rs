//! Putting rewritten regions into the user's file. Every other byte stays, and so does the value
//! of `__LINE__` on every line of the user's.

mod build_checks;
mod c90;
pub mod frame;
mod hygiene;
mod mentions;
mod replacement;
mod temporaries;
mod tracing;
mod twins;

pub use tracing::Tracing;
pub use twins::EntryTest;

use super::probes::Site;
use super::runtime::Prelude;
use crate::diag::Span;
use crate::front::Unit;
use crate::ir::region::{Region, SymbolId};

use crate::model::scop::StatementId;
use itertools::Itertools;

use std::ops::Range;
use std::rc::Rc;

pub struct Rewrite {
    pub region: Rc<Region>,
    /// Indented relative to each other.
    pub lines: Vec<String>,
    /// The lines that each copy of one of the user's statements takes.
    pub origins: Vec<(Range<usize>, StatementId)>,
    /// Whether the lines end in `else`, to be followed by the original statements.
    pub fallback: bool,
    /// The temporaries whose storage the lines do not use.
    pub replaced: Vec<SymbolId>,
    /// Whether the user wants their declarations and allocations made smaller.
    pub may_shrink: bool,
    pub entry_test: Option<EntryTest>,
    pub probed: Option<Site>,
}

impl Rewrite {
    pub fn calls_malloc(&self, prelude: &Prelude) -> bool {
        prelude.used(&self.lines.join("\n")).contains("pl_allocate")
    }
}

/// `source` with each region replaced by one block, and the definitions that those use before them.
pub fn splice(
    source: &[u8],
    unit: &Unit,
    prelude: &Prelude,
    rewrites: &[Rewrite],
    tracing: Option<&Tracing>,
) -> Vec<u8> {
    let is_traced = tracing.is_some();
    let splicer = Splicer { source, unit, prelude, newline: newline_of(source), is_traced };
    let mut edits = tracing.map_or(Vec::new(), |it| splicer.probes(it, rewrites));
    let probed =
        edits.iter().map(|edit| Span { end: edit.span.start + 1, ..edit.span }).collect_vec();
    for (number, rewrite) in (1..).zip(rewrites) {
        edits.extend(splicer.replacement(rewrite, number));
        let markers = unit.markers_of(rewrite.region.span).into_iter();
        let outside = markers.filter(|&marker| !rewrite.region.span.contains(marker));
        edits.extend(outside.map(|marker| splicer.inline_edit(marker, "")));
    }
    edits.extend(splicer.twins(rewrites));
    let code = edits.iter().map(|edit| String::from_utf8_lossy(&edit.text)).join("\n");
    edits.splice(..0, splicer.definitions(&code, rewrites, probed));
    let growing = edits.iter().filter(|edit| edit.renumbers);
    let resumptions = growing.flat_map(|edit| unit.resumptions_after(edit.span.start));
    let resumptions = resumptions.unique().collect_vec().into_iter().map(|at| splicer.line_end(at));
    edits.extend(resumptions.map(|at| Edit { span: point(at), text: Vec::new(), renumbers: true }));
    splicer.apply(Span { start: 0, end: source.len() }, edits)
}

struct Edit {
    span: Span,
    text: Vec<u8>,
    /// Whether a `#line` must follow.
    renumbers: bool,
}

struct Splicer<'a> {
    source: &'a [u8],
    unit: &'a Unit,
    prelude: &'a Prelude<'a>,
    newline: &'static str,
    is_traced: bool,
}

fn point(offset: usize) -> Span {
    Span { start: offset, end: offset }
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The white space that begins the line of an offset.
pub fn indentation(source: &[u8], offset: usize) -> String {
    let before = &source[..offset];
    let start = before.iter().rposition(|byte| b"\r\n".contains(byte)).map_or(0, |at| at + 1);
    before[start..].iter().copied().take_while(is_blank).map(char::from).collect()
}

/// The line end that the file's first line has.
pub fn newline_of(source: &[u8]) -> &'static str {
    let first_end = source.iter().position(|&byte| byte == b'\n');
    if first_end.is_some_and(|at| source[..at].ends_with(b"\r")) { "\r\n" } else { "\n" }
}

impl Splicer<'_> {
    fn apply(&self, whole: Span, mut edits: Vec<Edit>) -> Vec<u8> {
        edits.sort_by_key(|edit| edit.span);
        let (mut out, mut copied) = (Vec::new(), whole.start);
        for Edit { span, text, renumbers } in edits {
            if span.start < copied && span.start < span.end {
                continue;
            }
            out.extend(&self.source[copied..span.start.max(copied)]);
            out.extend(text);
            copied = copied.max(span.end);
            if renumbers {
                let rest = &self.source[copied..];
                let blanks = rest.iter().take_while(|byte| is_blank(byte)).count();
                let line_end =
                    [&b"\r\n"[..], b"\n"].into_iter().find(|end| rest[blanks..].starts_with(end));
                copied += line_end
                    .filter(|_| !out.ends_with(b"\n") || span.start < span.end)
                    .map_or(0, |end| blanks + end.len());
                if !out.ends_with(b"\n") {
                    out.extend(self.newline.bytes());
                }
                out.extend(self.line_directive(copied).bytes());
            }
        }
        out.extend(&self.source[copied.min(whole.end)..whole.end]);
        out
    }

    fn line_directive(&self, offset: usize) -> String {
        self.unit.line_directive(offset) + self.newline
    }

    /// Replaces text but keeps the number of its lines.
    fn inline_edit(&self, span: Span, text: &str) -> Edit {
        let lines = self.unit.line_of(span.end) - self.unit.line_of(span.start);
        Edit {
            span,
            text: (text.to_string() + &self.newline.repeat(lines)).into(),
            renumbers: false,
        }
    }

    /// Skips the blanks and comments that follow an offset on its line.
    fn line_end(&self, mut at: usize) -> usize {
        loop {
            let rest = &self.source[at..];
            at += match rest {
                [b' ' | b'\t', ..] => 1,
                [b'/', b'*', inside @ ..] => inside
                    .windows(2)
                    .position(|pair| pair == b"*/")
                    .map_or(rest.len(), |end| end + 4),
                [b'/', b'/', ..] => {
                    let ends = |at: &usize| {
                        let is_continued = rest[..*at].trim_ascii_end().ends_with(b"\\");
                        matches!(rest[*at], b'\r' | b'\n') && !is_continued
                    };
                    (0..rest.len()).find(ends).unwrap_or(rest.len())
                }
                _ => return at,
            };
        }
    }

    /// Puts the definitions that `code` uses at file scope, before the regions and what is `probed`.
    fn definitions(&self, code: &str, rewrites: &[Rewrite], probed: Vec<Span>) -> Option<Edit> {
        let lines = build_checks::definitions(self.prelude, code, rewrites);
        let is_c90 = self.unit.target.is_c90 && !lines.is_empty();
        let lines = if is_c90 { c90::definitions(&lines) } else { lines };
        let regions =
            rewrites.iter().map(|rewrite| rewrite.region.span).chain(probed).sorted().collect_vec();
        let after = self.unit.prelude_offset(&regions).filter(|_| !lines.is_empty())?;
        let users = rewrites.iter().map(|rewrite| &*rewrite.region);
        let lines = hygiene::at_file_scope(self.unit, after, &lines, code, users);
        let nowhere = self.is_traced.then(|| tracing::NOWHERE.to_string());
        let lines = nowhere.into_iter().chain(lines).join(self.newline);
        let (at, text) = match after {
            0 if self.source.starts_with(b"\xEF\xBB\xBF") => (3, lines + self.newline),
            0 => (0, lines + self.newline),
            _ => (self.line_end(after), self.newline.repeat(2) + &lines),
        };
        Some(Edit { span: point(at), text: text.into(), renumbers: true })
    }
}

#[cfg(test)]
mod tests;
