//! A joined text, which knows where each of its lines comes from.

use crate::diag::Span;
use crate::files::stand_in::escaped;
use crate::front::Unit;
use crate::front::preprocess::lex::BYTE_ORDER_MARK;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub enum Origin {
    /// A byte of the file itself.
    Own(usize),
    /// The same, as a twin repeats it.
    Twin(usize),
    /// A line of another file.
    Copy(PathBuf, usize),
}

pub struct Text {
    pub bytes: Vec<u8>,
    /// Where each stretch begins, and the origin of its first byte.
    stretches: Vec<(usize, Origin)>,
    /// The `#line` for each line of the file, and where that begins.
    directives: Vec<(usize, String)>,
}

impl Text {
    pub(super) fn new(unit: &Unit, path: &Path) -> Text {
        let (stream, own) = (&unit.stream, format!("\"{}\"", escaped(path)));
        let directive = |line: usize| {
            let (number, name) = stream.presumed_place(line);
            Some((
                stream.file.line_start(line)?,
                format!("#line {number} {}", name.unwrap_or(&own)),
            ))
        };
        let directives = (1..).map_while(directive).collect();
        Text { bytes: Vec::new(), stretches: Vec::new(), directives }
    }

    pub(super) fn line(&mut self, line: &str) {
        self.bytes.extend([line.as_bytes(), b"\n"].concat());
    }

    pub(super) fn copy(&mut self, source: &[u8], span: Span) {
        let has_mark = span.start == 0 && source.starts_with(BYTE_ORDER_MARK);
        let start = if has_mark { BYTE_ORDER_MARK.len().min(span.end) } else { span.start };
        self.stretch(source, Span { start, ..span }, Origin::Own(start));
    }

    pub(super) fn repeat(&mut self, source: &[u8], span: Span) {
        self.stretch(source, span, Origin::Twin(span.start));
    }

    fn stretch(&mut self, source: &[u8], span: Span, origin: Origin) {
        let line = self.directives.partition_point(|it| it.0 <= span.start).saturating_sub(1);
        self.line(&self.directives[line].1.clone());
        self.stretches.push((self.bytes.len(), origin));
        self.bytes.extend(&source[span.start..span.end]);
        // The first may only end a continued line.
        self.bytes.extend(b"\n\n");
    }

    pub(super) fn foreign(&mut self, path: &Path, number: usize, line: &str) {
        self.line(&format!("#line {number} \"{}\"", escaped(path)));
        self.stretches.push((self.bytes.len(), Origin::Copy(path.into(), number)));
        self.line(line);
    }

    /// Generated lines continue the stretch before them.
    pub fn origin(&self, offset: usize) -> Origin {
        let begun = self.stretches.partition_point(|it| it.0 <= offset);
        let (start, origin) = &self.stretches[begun.saturating_sub(1)];
        match origin {
            Origin::Own(own) => Origin::Own(own + offset.saturating_sub(*start)),
            Origin::Twin(own) => Origin::Twin(own + offset.saturating_sub(*start)),
            Origin::Copy(..) => origin.clone(),
        }
    }
}
