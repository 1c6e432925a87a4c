//! The code that a pass has moved or added around a region. Each line that moves keeps its value of
//! `__LINE__`.

use super::{Edit, Rewrite, Splicer, c90, indentation};
use crate::diag::Span;
use crate::ir::region::{Part, Region};

/// A chunk runs a copy of a loop's body, which needs whole the temporaries of the regions in that.
pub fn keep_copied_storage(rewrites: &mut [Rewrite]) {
    let copied: Vec<Span> = rewrites
        .iter()
        .map(|it| &*it.region)
        .filter(|it| it.is_chunk())
        .map(|it| it.span)
        .collect();
    for rewrite in rewrites {
        rewrite.may_shrink &= !copied.iter().any(|span| span.contains(rewrite.region.span));
    }
}

impl Splicer<'_> {
    /// The `edits` of a region, with its frame around the one that replaces it. Those of statements
    /// that move go with them. `flag` tells whether the new code has run before those.
    pub(super) fn framed(
        &self,
        region: &Region,
        edits: Vec<Edit>,
        flag: Option<&str>,
    ) -> Vec<Edit> {
        let Some(frame) = &region.frame else { return edits };
        let (mut inner, mut edits): (Vec<_>, Vec<_>) =
            edits.into_iter().partition(|edit| region.span.contains(edit.span));
        let code = inner
            .extract_if(.., |edit| edit.span == region.span)
            .flat_map(|edit| edit.text)
            .collect();
        let before = self.parts(region, &frame.before, &mut inner, flag);
        let gap = format!("{}{}", self.newline, self.margin(region, 2)).into();
        let after = self.parts(region, &frame.after, &mut inner, flag);
        edits.push(Edit {
            span: frame.replaced,
            text: [before, gap, code, after].concat(),
            renumbers: true,
        });
        edits
    }

    /// The indentation of a region's first statement. A chunk lies some `levels` inside its loop.
    pub(super) fn margin(&self, region: &Region, levels: usize) -> String {
        let start = region.body.first().map_or(region.span, |first| first.span).start;
        indentation(self.source, start) + &"  ".repeat(if region.is_chunk() { levels } else { 0 })
    }

    /// Takes the `edits` that lie before the end of each moved statement.
    pub(super) fn parts(
        &self,
        region: &Region,
        parts: &[Part],
        edits: &mut Vec<Edit>,
        flag: Option<&str>,
    ) -> Vec<u8> {
        let line =
            |text: &str| format!("{}{}{text}", self.newline, self.margin(region, 1)).into_bytes();
        let text = |part: &Part| match (part, flag) {
            (Part::Text(text), _) if self.unit.target.is_c90 => line(&c90::in_own_block(text)),
            (Part::Text(text), _) => line(text),
            (Part::Copy(span), _) => self.source[span.start..span.end].to_vec(),
            (Part::Moved(span), _) => {
                let own: Vec<_> = edits.extract_if(.., |edit| edit.span.end <= span.end).collect();
                self.apply(own.iter().fold(*span, |all, edit| all.to(edit.span)), own)
            }
            (Part::Numbering(at), _) => {
                format!("{}{}", self.newline, self.unit.line_directive(*at)).into()
            }
            (Part::OnFailure(test), None) => line(&format!("if ({test}) {{")),
            (Part::OnFailure(test), Some(flag)) => line(&format!("if (!{flag} && ({test})) {{")),
        };
        parts.iter().flat_map(text).collect()
    }
}
