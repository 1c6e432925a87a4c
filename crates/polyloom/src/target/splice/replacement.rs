//! The text that stands in the place of one region.

use super::temporaries::{self, Shrunk};
use super::{Edit, Rewrite, Splicer, indentation, point};
use super::{build_checks, c90, hygiene, mentions};
use crate::ir::region::Region;
use crate::target::probes::Event;

impl Splicer<'_> {
    /// Replaces the region, and shrinks the temporaries that it no longer needs. `number` tells
    /// the file's rewrites apart.
    pub(super) fn replacement(&self, rewrite: &Rewrite, number: usize) -> Vec<Edit> {
        let region = &*rewrite.region;
        let edit = |span, text| Edit { span, text, renumbers: true };
        let Shrunk { arrays, early, tests } = temporaries::shrunk(rewrite);
        let sizes = arrays.iter().flat_map(|it| it.sizes.iter().map(|&size| (size, &it.least)));
        let Some(start) = early else {
            let text = self.for_any_build(rewrite, &rewrite.lines, rewrite.fallback);
            let sizes = sizes.map(|(size, least)| self.inline_edit(size, least));
            return self.framed(region, sizes.chain([edit(region.span, text)]).collect(), None);
        };
        let flag = self.prelude.free_name(&format!("optimized_{number}_"));
        let margin = indentation(self.source, start);
        let text = self.indented(region, &self.early(rewrite, &flag), &margin);
        let first = match self.source[..start].ends_with(format!("\n{margin}").as_bytes()) {
            true => edit(point(start - margin.len()), text.into()),
            false => edit(point(start), format!("{}{text}", self.newline).into()),
        };
        let second = self.for_any_build(rewrite, &[format!("if (!{flag})")], true);
        let mut edits = vec![first, edit(region.span, second)];
        let sizes = sizes.map(|(size, least)| (size, format!("{flag} ? {least} : (")));
        for (span, opening) in
            sizes.chain(tests.into_iter().map(|it| (it, format!("!{flag} && ("))))
        {
            edits.push(self.inline_edit(point(span.start), &opening));
            edits.push(self.inline_edit(point(span.end), ")"));
        }
        self.framed(region, edits, Some(&flag))
    }

    /// The new code on its own, which tells in `flag` whether it has run.
    fn early(&self, rewrite: &Rewrite, flag: &str) -> Vec<String> {
        let [quiet, loud] = ["PL_QUIET", "PL_END_QUIET"].map(|it| self.prelude.require(it));
        let otherwise = Vec::from_iter(rewrite.fallback.then(|| format!("  {flag} = 0;")));
        let inside = [&[quiet, format!("{flag} = 1;")], &rewrite.lines[..], &otherwise, &[loud]];
        let mut lines = vec!["{".into()];
        lines.extend(inside.concat().iter().map(|line| format!("  {line}")).chain(["}".into()]));
        if let Some(test) = build_checks::own_build(rewrite) {
            lines = [vec![format!("#if {test}")], lines, vec!["#endif".into()]].concat();
        }
        [vec![format!("int {flag} = 0;")], lines].concat()
    }

    /// The block, and the region as it is written for the builds that the block was not made for.
    fn for_any_build(&self, rewrite: &Rewrite, code: &[String], has_fallback: bool) -> Vec<u8> {
        let (block, newline) = (self.block(rewrite, code, has_fallback), self.newline);
        let Some(test) = build_checks::own_build(rewrite) else { return block };
        let [open, other] =
            [format!("{newline}#if {test}{newline}"), format!("{newline}#else{newline}")];
        [open.into(), block, other.into(), self.original(&rewrite.region), "#endif".into()].concat()
    }

    /// The `code` in braces. If there is a fallback, its last line governs that.
    fn block(&self, rewrite: &Rewrite, code: &[String], has_fallback: bool) -> Vec<u8> {
        let region = &*rewrite.region;
        let margin = self.margin(region, 2);
        let inner = format!("{margin}  ");
        let [quiet, loud] = ["PL_QUIET", "PL_END_QUIET"].map(|it| self.prelude.require(it));
        let mut lines = [&mentions::statements(self.unit, rewrite), &[quiet][..], code].concat();
        let mut rest = Vec::new();
        if has_fallback {
            if let Some(last) = lines.last_mut() {
                last.push_str(" {");
            }
            lines.push(format!("  {loud} {}", self.prelude.require("PL_ORIGINAL")));
            lines.extend(self.probe(rewrite, Event::FellBack));
            let closing = self.indented(region, &[format!("  {loud}"), "}".into()], &inner);
            rest = [self.original(region), closing.into()].concat();
        } else {
            lines.push(loud);
            for span in self.unit.definitions_in(region.span) {
                rest.extend([&self.source[span.start..span.end], self.newline.as_bytes()].concat());
            }
        }
        let checks = self.laid_out(&build_checks::lines(self.unit, self.prelude, rewrite), &inner);
        let opening =
            format!("{{{}{checks}{}", self.newline, self.indented(region, &lines, &inner));
        [opening.into(), rest, format!("{margin}}}").into()].concat()
    }

    /// Generated `lines` as text, safe from the user's macros.
    pub(super) fn indented(&self, region: &Region, lines: &[String], margin: &str) -> String {
        let older = self.unit.target.is_c90.then(|| c90::statements(lines));
        let lines = older.as_deref().unwrap_or(lines);
        let lines = hygiene::in_region(self.unit, self.prelude, region, lines);
        self.laid_out(&self.numbered(region, lines), margin)
    }

    fn laid_out(&self, lines: &[String], margin: &str) -> String {
        let indent = |line: &String| match line.trim_start() {
            bare if bare.is_empty() || bare.starts_with('#') => format!("{bare}{}", self.newline),
            _ => format!("{margin}{line}{}", self.newline),
        };
        lines.iter().map(indent).collect()
    }

    /// The region's bytes on lines of their own, with the numbers that they had.
    fn original(&self, region: &Region) -> Vec<u8> {
        if let Some(frame) = &region.frame {
            let text = self.parts(region, &frame.statements, &mut Vec::new(), None);
            return [text, self.newline.into()].concat();
        }
        let markers = self.unit.markers_of(region.span).into_iter();
        let inside = markers.filter(|&marker| region.span.contains(marker));
        let text =
            self.apply(region.span, inside.map(|marker| self.inline_edit(marker, "")).collect());
        let head =
            self.line_directive(region.span.start) + &indentation(self.source, region.span.start);
        [head.into(), text, self.newline.into()].concat()
    }
}
