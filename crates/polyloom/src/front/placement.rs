//! What the printer must know of the text around a region, to put its own there.

use super::preprocess::lex::lex;
use super::preprocess::macros::{Home, is_reserved};
use super::preprocess::source::Directive;
use super::unit::Unit;
use crate::diag::Span;
use crate::ir::program::EntityKind;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

impl Unit {
    /// The pragmas that mark the region with this span, unless their macros also make code.
    pub fn markers_of(&self, region: Span) -> Vec<Span> {
        let first = self.stream.token_at(region.start);
        let mark = self.marks.get(self.marks.partition_point(|mark| mark.extent.end <= first));
        let markers =
            mark.filter(|mark| mark.extent.holds(first)).map(|mark| [mark.begin, mark.end]);
        let is_alone = |span: &Span| self.stream.extent_of(*span).len() == 0;
        markers.into_iter().flatten().filter(is_alone).collect()
    }

    /// The directive that gives `__LINE__` and `__FILE__` their values at a byte of the file.
    pub fn line_directive(&self, offset: usize) -> String {
        match self.stream.presumed_place(self.line_of(offset)) {
            (number, Some(name)) => format!("#line {number} {name}"),
            (number, None) => format!("#line {number}"),
        }
    }

    /// Where the text goes on after each `#else`, `#elif` and `#endif` that follows an offset in
    /// the groups around it. A build that skips the offset resumes at one of them.
    pub fn resumptions_after(&self, offset: usize) -> Vec<usize> {
        let file = &self.stream.file;
        let directives = file.groups_around(offset).flat_map(|group| &group.directives);
        let later =
            directives.map(|&index| file.directives[index].span).filter(|d| d.start > offset);
        later.map(|directive| directive.end).collect()
    }

    /// The end of the last token or directive after which file-scope definitions can go so that
    /// every build which compiles one of the regions has them. They are in the order of the text.
    pub fn prelude_offset(&self, regions: &[Span]) -> Option<usize> {
        let (file, all) = (&self.stream.file, regions.first()?.to(*regions.last()?));
        let function =
            &self.program.functions[self.function_at(self.stream.token_at(all.start))?];
        let previous =
            function.extent.start.checked_sub(1).map(|at| self.stream.tokens[at].span.end);
        let mut start = self.stream.span(function.extent).start;
        let outermost = file.groups_around(start).filter(|group| !group.span.contains(all)).last();
        start = outermost.map_or(start, |group| group.span.start);
        let floor = previous.filter(|&end| end <= start).unwrap_or(0);
        loop {
            let before = Span { start: floor, end: start };
            let token = file.tokens_in(before).last().filter(|last| last.ends_statement());
            let token_end = token.map_or(floor, |token| token.span.end);
            match file.directives_in(before).last().filter(|last| last.span.end > token_end) {
                Some(directive) => match self.decoration_start(directive) {
                    Some(earlier) => start = earlier,
                    None => return Some(directive.span.end),
                },
                None => return Some(token_end),
            }
        }
    }

    /// Where a pragma or `#if` begins, if it may belong to the declaration after it.
    fn decoration_start(&self, directive: &Directive) -> Option<usize> {
        let file = &self.stream.file;
        let group = directive.group.map(|group| file.groups[group].span);
        let group = group.filter(|_| directive.name() == "endif");
        let is_unfinished =
            |span: &Span| file.tokens_in(*span).last().is_some_and(|last| !last.ends_statement());
        let is_openmp = directive.name() == "pragma"
            && directive.operands().first().is_some_and(|w| w.is("omp"));
        group.filter(is_unfinished).or(is_openmp.then_some(directive.span)).map(|span| span.start)
    }

    /// The macros that would change the words of generated code at an offset, but for those that
    /// it means to call. The words in its strings count, since a pragma may expand them.
    pub fn intruding_macros(
        &self,
        code: &str,
        offset: usize,
        called: &BTreeSet<Rc<str>>,
    ) -> Vec<String> {
        let is_test = |line: &&str| line.starts_with("#if") || line.starts_with("#elif");
        let code = code.replace("\\\n", " ");
        let code = code.lines().filter(|line| !is_test(line)).join("\n").replace('"', " ");
        let next = self.stream.origins.get(self.stream.token_at(offset));
        let piece = next.map_or(usize::MAX, |origin| origin.piece);
        let intrudes = |word: &Rc<str>| match is_reserved(word) {
            // Builds for unit tests often have `-Dstatic=`.
            true => self.may_be_macro(word) || &**word == "static",
            false => {
                let definition = self.stream.macros.at(word, piece);
                definition.is_some_and(|it| it.home != Home::System) && !called.contains(word)
            }
        };
        let words = lex(code.as_bytes()).map(|token| token.text).unique();
        words
            .filter(|word| !super::hooks::is_hook(word))
            .filter(intrudes)
            .map(|word| word.to_string())
            .collect()
    }

    /// Whether the word is a macro anywhere, also in a branch that this build skips.
    pub fn may_be_macro(&self, word: &str) -> bool {
        self.is_macro(word) || self.stream.redefiners(word).next().is_some()
    }

    /// The user's constants, variables and functions that a span names and its trees may not:
    /// those declared `constexpr`, and those in a `_Generic`.
    pub fn unevaluated_names(&self, span: Span) -> Vec<&str> {
        let (program, stream) = (&self.program, &self.stream);
        let extent = stream.extent_of(span);
        let name = |at: usize| {
            let id = program.meaning(stream, at).filter(|&id| program.is_visible(id, extent))?;
            let entity = program.entity(id);
            let is_hidden = match entity.kind {
                EntityKind::Enumerator(_) => !entity.declarations.is_empty(),
                EntityKind::Typedef | EntityKind::Tag => false,
                _ => program.selections.iter().any(|it| it.extent.holds(at)),
            };
            let is_plain = !entity.is_system
                && !entity.is_exposed
                && !entity.ty.is_volatile
                && !self.is_macro(&entity.name);
            (is_hidden && is_plain).then_some(&*entity.name)
        };
        (extent.start..extent.end).filter_map(name).collect()
    }

    /// The typedefs of the function that are named in a span and declared before it.
    pub fn local_typedefs(&self, span: Span) -> Vec<&str> {
        let extent = self.stream.extent_of(span);
        let named = self.program.named(&self.stream, extent);
        let typedefs = named.map(|id| self.program.entity(id)).filter(|entity| {
            let at = entity.scope.start;
            entity.kind == EntityKind::Typedef
                && at < extent.start
                && self.function_at(at).is_some()
        });
        typedefs.map(|typedef| &*typedef.name).unique().collect()
    }
}
