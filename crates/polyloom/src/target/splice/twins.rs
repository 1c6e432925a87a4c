//! Keeps the new loops out of the way of small calls, which would pay for their registers, their
//! frame and their threads. The rewritten function gets another name, and the user's function stays
//! as it is written but for a first test:
//!
//! ```c
//! static PL_OUT_OF_LINE void scale_large(int n, float *a) { /* tests, new loops and fallback */ }
//! void scale(int n, float *a) {
//!   if (/* n may be large enough */) { scale_large(n, a); return; }
//!   { /* the original body */ }
//! }
//! ```

use super::{Edit, Rewrite, Splicer, point, temporaries};
use crate::diag::Span;
use crate::front::Copyable;
use crate::target::probes::Event;
use itertools::Itertools;

/// Where it fails on entry to the function, the region's new loops would not run.
pub struct EntryTest {
    /// The names that the condition uses, each with its value.
    pub sizes: Vec<(String, String)>,
    pub condition: String,
}

impl Splicer<'_> {
    /// The edits for each function in which all the `rewrites` have a test of its own parameters.
    pub(super) fn twins(&self, rewrites: &[Rewrite]) -> Vec<Edit> {
        let function =
            |it: &&Rewrite| self.unit.function_at(self.unit.stream.token_at(it.region.span.start));
        let by_function = rewrites.iter().sorted_by_key(function).chunk_by(function);
        by_function
            .into_iter()
            .filter_map(|(_, all)| self.twin(&all.collect_vec()))
            .flatten()
            .collect()
    }

    fn twin(&self, rewrites: &[&Rewrite]) -> Option<[Edit; 2]> {
        let keeps_storage = |it: &&Rewrite| temporaries::shrunk(it).arrays.is_empty();
        let tests = rewrites.iter().map(|it| it.entry_test.as_ref().filter(|_| keeps_storage(it)));
        let tests: Vec<&EntryTest> = tests.collect::<Option<_>>()?;
        let region = &*rewrites[0].region;
        let function = self.unit.copyable(region.span.start)?;
        let twin = self.unit.fresh_name(&format!("{}_large_", function.name));
        let tests = tests.into_iter().unique_by(|it| (&it.sizes, &it.condition));
        let calls: Vec<_> =
            tests.map(|it| self.call(&function, &twin, it)).collect::<Option<_>>()?;
        let [open, close, out_of_line] =
            ["PL_ORIGINAL", "PL_END_QUIET", "PL_OUT_OF_LINE"].map(|it| self.prelude.require(it));

        let probes = rewrites.iter().filter_map(|it| self.probe(it, Event::TooSmall));
        let Copyable { span, head, brace, ref result, .. } = function;
        let mut renamed = self.inline_edit(head, "");
        renamed.text.extend(format!("static {out_of_line} {result} {twin}").bytes());
        let body = Span { start: brace, end: span.end };
        let markers = rewrites.iter().flat_map(|it| self.unit.markers_of(it.region.span)).unique();
        let text = [
            format!("{}{}", self.newline.repeat(2), self.line_directive(span.start)).as_bytes(),
            &self.source[span.start..brace],
            format!("{{{}", self.newline).as_bytes(),
            self.indented(region, &[calls.concat(), probes.collect(), vec![open]].concat(), "  ")
                .as_bytes(),
            self.line_directive(brace).as_bytes(),
            &self.apply(body, markers.map(|marker| self.inline_edit(marker, "")).collect()),
            format!("{0}  {close}{0}}}", self.newline).as_bytes(),
        ]
        .concat();
        Some([renamed, Edit { span: point(span.end), text, renumbers: true }])
    }

    /// The block that hands the call on where the test holds.
    fn call(&self, function: &Copyable, twin: &str, test: &EntryTest) -> Option<Vec<String>> {
        let mut lines = vec!["{".into()];
        for (name, value) in &test.sizes {
            let (_, bytes) = function.sizes.iter().find(|(own, _)| own == value)?;
            let value = match bytes {
                ..=4 => value.clone(),
                _ => format!("{}((unsigned long long){value})", self.prelude.require("pl_held")),
            };
            lines.push(format!("  const {} {name} = {value};", self.prelude.require("pl_int")));
        }
        let call = format!("{twin}({});", function.parameters.join(", "));
        let call =
            if function.is_void { format!("{call} return;") } else { format!("return {call}") };
        lines.extend([format!("  if ({}) {{ {call} }}", test.condition), "}".into()]);
        Some(lines)
    }
}
