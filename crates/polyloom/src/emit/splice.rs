//! Putting rewritten regions into the user's file. Every other byte stays, and so does the value
//! of `__LINE__` on every line of the user's.

use super::prelude::{self, Prelude};
use super::quiet::{END_QUIET, ORIGINAL, QUIET};
use std::collections::BTreeMap;

use super::{build_checks, hygiene, mentions, temporaries};
use crate::diag::Span;
use crate::front::Unit;
use crate::front::region::{Region, Shrinking, SymbolId};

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
    /// For those that the fallback allocates, tests that hold if it uses them.
    pub needed: BTreeMap<SymbolId, Vec<String>>,
}

impl Rewrite {
    pub fn calls_malloc(&self, prelude: &Prelude) -> bool {
        (self.fallback && self.shrunk().next().is_some())
            || prelude.needed(&self.lines.join("\n")).contains(prelude::ALLOCATE.name)
    }

    /// The temporaries that give up their storage, each with its name and its tests.
    pub(super) fn shrunk(&self) -> impl Iterator<Item = (&str, &Shrinking, &[String])> {
        self.replaced.iter().filter_map(|&id| {
            let needed = self.needed.get(&id).map_or(&[][..], Vec::as_slice);
            Some((&*self.region.symbol(id).name, temporaries::shrinking(&self.region, id)?, needed))
        })
    }
}

/// `source` with each region replaced by one block, and the definitions that those use before them.
pub fn splice(source: &[u8], unit: &Unit, prelude: &Prelude, rewrites: &[Rewrite]) -> Vec<u8> {
    let splicer = Splicer { source, unit, prelude, newline: newline_of(source) };
    let mut edits = Vec::new();
    for rewrite in rewrites {
        edits.push(Edit {
            span: rewrite.region.span,
            text: splicer.replacement(rewrite),
            renumbers: true,
        });
        let markers = unit.markers_of(rewrite.region.span).into_iter();
        let outside = markers.filter(|&marker| !rewrite.region.span.contains(marker));
        edits.extend(outside.map(|marker| splicer.inline_edit(marker, "")));
        let sizes = rewrite.shrunk().flat_map(|(_, shrinking, _)| &shrinking.edits);
        edits.extend(sizes.map(|(span, text)| splicer.inline_edit(*span, text)));
    }
    let code = edits.iter().map(|edit| String::from_utf8_lossy(&edit.text)).join("\n");
    edits.splice(..0, splicer.definitions(&code, rewrites));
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
        format!("#line {}{}", self.unit.presumed_line(offset), self.newline)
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

    /// Puts the definitions that `code` uses at file scope.
    fn definitions(&self, code: &str, rewrites: &[Rewrite]) -> Option<Edit> {
        let lines = self.prelude.lines(code);
        let regions = rewrites.iter().map(|rewrite| rewrite.region.span).sorted().collect_vec();
        let after = self.unit.prelude_offset(&regions).filter(|_| !lines.is_empty())?;
        let users = rewrites.iter().map(|rewrite| &*rewrite.region);
        let lines =
            hygiene::at_file_scope(self.unit, after, &lines, code, users).join(self.newline);
        let (at, text) = match after {
            0 if self.source.starts_with(b"\xEF\xBB\xBF") => (3, lines + self.newline),
            0 => (0, lines + self.newline),
            _ => (self.line_end(after), self.newline.repeat(2) + &lines),
        };
        Some(Edit { span: point(at), text: text.into(), renumbers: true })
    }

    /// The block, and the region as it is written for the builds that the block was not made for.
    fn replacement(&self, rewrite: &Rewrite) -> Vec<u8> {
        let (block, newline) = (self.block(rewrite), self.newline);
        let Some(test) = build_checks::own_build(self.unit, rewrite) else { return block };
        let [open, other] =
            [format!("{newline}#if {test}{newline}"), format!("{newline}#else{newline}")];
        [open.into(), block, other.into(), self.original(&rewrite.region), "#endif".into()].concat()
    }

    fn block(&self, rewrite: &Rewrite) -> Vec<u8> {
        let region = &rewrite.region;
        let checks = build_checks::lines(self.unit, self.prelude, rewrite);
        let shielded =
            |lines: &[String]| hygiene::in_region(self.unit, self.prelude, region, lines);
        let [quiet, loud] = [&QUIET, &END_QUIET].map(|it| self.prelude.require(it));
        let lines = mentions::statements(self.unit, rewrite).into_iter().chain([quiet]);
        let mut lines = lines.chain(rewrite.lines.clone()).collect_vec();
        let indentation =
            indentation(self.source, region.body.first().map_or(region.span, |s| s.span).start);
        let render = |lines: &[String]| -> String {
            let indent = |line: &String| match line.trim_start() {
                bare if bare.is_empty() || bare.starts_with('#') => {
                    format!("{bare}{}", self.newline)
                }
                _ => format!("{indentation}  {line}{}", self.newline),
            };
            lines.iter().map(indent).collect()
        };
        let mut rest = Vec::new();
        if rewrite.fallback {
            let libc = self.prelude.require(&prelude::LIBC);
            let stand_ins = rewrite
                .shrunk()
                .map(|(name, how, needed)| temporaries::stand_in(name, how, needed, &libc));
            let (opening, closing): (Vec<_>, Vec<_>) = stand_ins.unzip();
            if let Some(last) = lines.last_mut() {
                last.push_str(" {");
            }
            let inner = |line: &String| format!("  {line}");
            let switch = format!("{loud} {}", self.prelude.require(&ORIGINAL));
            lines.extend([&switch].into_iter().chain(opening.iter().flatten()).map(inner));
            // Braces of their own keep the calls of `free` from looking like part of the last loop.
            let has_stand_ins = !closing.is_empty();
            lines.extend(has_stand_ins.then(|| "  {".into()));
            let closing =
                has_stand_ins.then(|| "}".into()).into_iter().chain(closing).chain([loud]);
            let closing = closing.map(|line| inner(&line)).chain(["}".into()]);
            rest =
                [self.original(region), render(&shielded(&closing.collect_vec())).into()].concat();
        } else {
            lines.push(loud);
        }
        let opening = format!("{{{}{}", self.newline, render(&[checks, shielded(&lines)].concat()));
        [opening.into(), rest, format!("{indentation}}}").into()].concat()
    }

    /// The region's bytes on lines of their own, with the numbers that they had.
    fn original(&self, region: &Region) -> Vec<u8> {
        let markers = self.unit.markers_of(region.span).into_iter();
        let inside = markers.filter(|&marker| region.span.contains(marker));
        let text =
            self.apply(region.span, inside.map(|marker| self.inline_edit(marker, "")).collect());
        let head =
            self.line_directive(region.span.start) + &indentation(self.source, region.span.start);
        [head.into(), text, self.newline.into()].concat()
    }
}

#[cfg(test)]
mod tests;
