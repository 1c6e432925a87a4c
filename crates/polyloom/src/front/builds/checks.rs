//! The checks that fail in another build if it changes what a region's trees rely on.

use super::BuildAssumptions;
use crate::diag::{Refusal, Span};
use crate::front::preprocess::conditionals::Conditional;
use crate::front::preprocess::expand::expand;
use crate::front::preprocess::lex::{append, lex};
use crate::front::preprocess::macros::Macro;
use crate::front::preprocess::{Expansion, Extent, FileKind};
use crate::ir::region::{BuildCheck, BuildTest};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

impl<'a> BuildAssumptions<'a> {
    pub fn checks(&self, region: Span) -> Result<Vec<BuildCheck>, Refusal> {
        self.site.check_moves(region)?;
        let covered = self
            .stream
            .conditionals
            .iter()
            .filter(|it| it.span.is_some_and(|span| region.contains(span)) && it.has_code());
        let mut checks =
            self.branch_checks(covered).ok_or_else(|| self.unchecked(self.site.extent()))?;
        let mut ignored = self.ignored.clone();
        ignored.sort();
        for &extent in self.extents.iter().filter(|&&it| !self.is_system(it)) {
            let expansions = self.expansions_of(extent).collect_vec();
            for (index, expansion) in expansions.iter().enumerate() {
                let before = ignored.partition_point(|other| other.start <= expansion.extent.start);
                if ignored[..before].last().is_none_or(|last| !last.contains(expansion.extent)) {
                    checks.extend(self.macro_check(expansion, &expansions[..index]));
                }
            }
        }
        checks.extend(self.checks.iter().cloned());
        checks.extend(self.target_checks());
        Ok(checks.into_iter().unique_by(|check| check.test.clone()).collect())
    }

    /// The macros that spellings may call: those of the function and of all that the trees rely on.
    pub fn spelled_macros(&self) -> BTreeSet<Rc<str>> {
        let extents = self.extents.iter().chain([&self.site.function.extent]);
        let expansions = extents.flat_map(|&extent| self.stream.expansions_at(extent));
        let definitions = expansions.map(|expansion| &expansion.definition);
        let usable = definitions.filter(|definition| {
            !definition.intrudes() && self.stream.macros.holds(definition, self.site.piece())
        });
        usable.map(|definition| definition.name.clone()).collect()
    }

    fn target_checks(&self) -> impl Iterator<Item = BuildCheck> {
        let long = self
            .long_bits
            .map(|bits| (format!("sizeof(long) == {}", bits / 8), format!("long has {bits} bits")));
        let sign = match self.site.unit.target.char_is_signed {
            true => ("(char)-1 < 0".into(), "char is signed".into()),
            false => ("(char)-1 > 0".into(), "char is unsigned".into()),
        };
        let facts = long.into_iter().chain(self.has_plain_char.then_some(sign));
        facts.map(|(test, text)| BuildCheck { test: BuildTest::Constant(test), text })
    }

    fn is_system(&self, extent: Extent) -> bool {
        self.stream.origins[extent.start].place == FileKind::System
    }

    /// An empty macro next to a whole statement is not part of it.
    fn expansions_of(&self, extent: Extent) -> impl Iterator<Item = &'a Expansion> + use<'a> {
        let is_whole = self.stream.slice(extent).last().is_some_and(|last| last.ends_statement());
        self.stream
            .expansions_at(extent)
            .filter(move |it| !is_whole || it.extent.start < extent.end)
    }

    /// The checks that `#if` gives the same text for some tokens, and the same meaning to its
    /// words. Those of macros that can be compared in the region wait until it is known which are
    /// symbolic.
    pub(super) fn text_checks(&self, extent: Extent) -> Result<Vec<BuildCheck>, Refusal> {
        let stream = self.stream;
        if self.is_system(extent) {
            return Ok(Vec::new());
        }
        let groups = self.deciding_groups(extent).collect_vec();
        let is_switched = |inner: &Expansion| stream.openmp_macros.contains(&inner.definition.name);
        // The output is made to be built with and without OpenMP, so no check may tell those apart.
        if stream.expansions_in(extent).iter().any(is_switched)
            || groups.iter().any(|it| it.tests("_OPENMP"))
        {
            let reason = "the code depends on whether `_OPENMP` is defined";
            return Err(self.stream.refusal(
                extent,
                reason,
                "compute the value in a variable before the loops",
            ));
        }
        let calls =
            self.expansions_of(extent).unique_by(|it| Rc::as_ptr(&it.definition)).map(|it| {
                let is_code = it.definition.parameters.is_some()
                    || stream.tokens.get(it.extent.end).is_some_and(|next| next.is(";"));
                let is_optional =
                    is_code && stream.variants(&it.definition.name).iter().any(|it| it.is_idle());
                match is_optional || self.same_expansion(&it.definition).is_none() {
                    true => self.word_checks(
                        &it.definition.name,
                        Some(&it.definition),
                        extent.end,
                        is_optional,
                    ),
                    false => Some(Vec::new()),
                }
            });
        let words = self
            .stream
            .redefined_words(extent)
            .map(|at| self.word_checks(&stream.tokens[at].text, None, at, false));
        let groups = groups.into_iter().map(|it| {
            self.branch_checks([it]).or_else(|| it.is_sole_source(extent).then(Vec::new))
        });
        let includes = stream.computed_includes.iter().filter(|(it, _)| it.holds(extent.start));
        let includes =
            includes.map(|(it, name)| self.word_checks(&name.name, Some(name), it.start, true));
        let checks: Option<Vec<_>> = groups.chain(calls).chain(words).chain(includes).collect();
        checks.map(|all| all.concat()).ok_or_else(|| self.unchecked(extent))
    }

    fn unchecked(&self, extent: Extent) -> Refusal {
        let reason = "the code depends on a macro that another build may set, and that has changed where the loops begin";
        self.stream.refusal(
            extent,
            reason,
            "do not `#undef` or redefine the macro between its use and the loops",
        )
    }

    /// The groups with code in some tokens or joined to them, or around them but not the region.
    fn deciding_groups(&self, extent: Extent) -> impl Iterator<Item = &'a Conditional> {
        let region = self.stream.span(self.site.extent());
        let is_open = self.stream.slice(extent).last().is_some_and(|last| !last.ends_statement());
        self.stream.conditionals.iter().filter(move |it| {
            let meets = it.extent.start < extent.end && extent.start < it.extent.end;
            let joins = it.skipped.last().is_some_and(|last| {
                (it.extent.end == extent.start && !last.ends_statement())
                    || (it.extent.start == extent.end && is_open)
            });
            (meets || joins) && it.has_code() && !it.is_around(region)
        })
    }

    /// That each group takes the same branch. Absent if that cannot be asked in the region.
    pub(super) fn branch_checks(
        &self,
        groups: impl IntoIterator<Item = &'a Conditional>,
    ) -> Option<Vec<BuildCheck>> {
        let mut checks = Vec::new();
        for group in groups {
            for asked in self.stream.questions(group, self.site.piece())? {
                (!asked.tests("_OPENMP")).then_some(())?;
                let text = format!("{} holds, as at {}", asked.condition, asked.place);
                checks.push(BuildCheck {
                    test: BuildTest::Preprocessor(asked.condition.clone()),
                    text,
                });
            }
        }
        Some(checks)
    }

    /// That a word at a token calls this macro, or none. A failed test of `#if` is recovered from,
    /// so `also_branches` adds those where comparing the macro would be enough.
    pub(super) fn word_checks(
        &self,
        name: &str,
        definition: Option<&Rc<Macro>>,
        at: usize,
        also_branches: bool,
    ) -> Option<Vec<BuildCheck>> {
        let region = self.stream.span(self.site.extent());
        let groups = self.stream.definers(name, definition.map(|it| &**it), at);
        let groups = groups.into_iter().filter(|it| !it.is_around(region));
        (!self.stream.openmp_macros.contains(name)).then_some(())?;
        if let Some(same) = definition.and_then(|it| self.same_expansion(it)) {
            let groups = groups.filter(|_| also_branches).filter_map(|it| self.branch_checks([it]));
            return Some(groups.flatten().chain([same]).collect());
        }
        let is_lost = |it: &Rc<Macro>| {
            self.stream.is_replaceable(it) && !self.stream.macros.holds(it, self.site.piece())
        };
        (!definition.is_some_and(is_lost)).then_some(())?;
        let checks = groups
            .map(|it| self.branch_checks([it]).or_else(|| (!it.has_alternative()).then(Vec::new)));
        checks.collect::<Option<Vec<_>>>().map(|all| all.concat())
    }

    /// `earlier` are the expansions that begin before this one or around it.
    fn macro_check(&self, expansion: &Expansion, earlier: &[&Expansion]) -> Option<BuildCheck> {
        (!self.is_symbolic(expansion)).then_some(())?;
        let symbolic = self.symbolic.get(&expansion.extent.start);
        if let Some((_, check)) = symbolic.filter(|(extent, _)| *extent == expansion.extent) {
            let mut around =
                earlier.iter().rev().take_while(|outer| outer.extent == expansion.extent);
            if self.site.is_one_value(expansion)
                || around.any(|outer| self.site.is_one_value(outer))
            {
                return check.clone();
            }
        }
        self.same_expansion(&expansion.definition)
    }

    /// Absent for a macro that no build changes, or that cannot be compared in the region.
    pub(super) fn same_expansion(&self, definition: &Rc<Macro>) -> Option<BuildCheck> {
        let holds = self.stream.macros.holds(definition, self.site.piece());
        (holds && definition.is_overridable()).then_some(())?;
        let call = call_of(definition, plain);
        // A name cannot be pasted to all that the user's arguments can.
        let moment = self.stream.macros.moment(self.site.piece());
        expand(&lex(call.as_bytes()).collect_vec(), &self.stream.macros, moment)?;
        let body = body_of(definition)?;
        let text = format!("{call} is defined as `{body}`");
        Some(BuildCheck { test: BuildTest::SameExpansion(call, body), text })
    }
}

/// A call of the macro, with an argument made from each parameter's name. A space before one
/// would survive `, ## __VA_ARGS__`.
pub(super) fn call_of(definition: &Macro, argument: fn(&str) -> &str) -> String {
    match &definition.parameters {
        None => definition.name.to_string(),
        Some(names) => {
            format!("{}({})", definition.name, names.iter().map(|it| argument(it)).join(","))
        }
    }
}

/// A parameter's name as an argument: `__VA_ARGS__` is reserved.
fn plain(name: &str) -> &str {
    if name == "__VA_ARGS__" { "rest" } else { name }
}

/// What the macro becomes, in one step, when each argument is its parameter's name. Absent where
/// that text would not behave like the call inside another macro's argument.
fn body_of(definition: &Macro) -> Option<String> {
    let (mut body, mut depth, mut pastes) = (String::new(), 0, false);
    for token in &definition.body {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        let is_special =
            ["#", "_Pragma", "__COUNTER__", "__VA_OPT__", &definition.name].contains(&&*token.text);
        if depth < 0 || is_special || token.text.contains('\u{FFFD}') {
            return None;
        }
        match std::mem::replace(&mut pastes, token.is("##")) {
            true => body.push_str(plain(&token.text)),
            false if token.is("##") => {}
            false => append(&mut body, plain(&token.text), token.spaced),
        }
    }
    (depth == 0).then_some(body)
}
