//! The `#if` groups of the file and of the user's headers: which way each went in this build, and
//! what another build may compile instead.

use super::evaluate::evaluate;
use super::lex::Token;
use super::macros::{Home, Macro, Moment};
use super::output::{Inclusion, unquoted};
use super::source::{Directive, Group, SourceFile};
use super::{Extent, Stream, Unseen};
use crate::diag::Span;
use itertools::Itertools;
use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A group that this build reaches and that another may take another way. An include guard or a
/// macro's default is none.
#[derive(Debug, Default)]
pub struct Conditional {
    /// Holds for `#if` exactly when the same branch is taken.
    pub condition: String,
    /// The words of the condition, and of the macros in it.
    pub tested: Vec<Rc<str>>,
    /// Where it stands, in words.
    pub place: String,
    /// Its bytes, if it is in the main file.
    pub span: Option<Span>,
    /// The tokens that it gives in this build.
    pub extent: Extent,
    pub moments: Range<Moment>,
    /// The code of its other branches, and of the headers that they include.
    pub skipped: Vec<Token>,
    /// What these define, or with no definition undefine.
    pub redefined: Vec<(Rc<str>, Option<Macro>)>,
}

/// Finds the headers that only other builds include.
pub struct Headers {
    /// Those of `-I` and `-iquote`.
    pub folders: Vec<PathBuf>,
    pub entered: HashSet<PathBuf>,
}

/// One reading of a file by the preprocessor.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub path: &'a Path,
    pub file: &'a SourceFile,
    /// Absent for the main file.
    pub inclusion: Option<&'a Inclusion>,
}

impl Conditional {
    /// Takes in some bytes of a file that this build skips.
    fn skip(
        &mut self,
        path: &Path,
        file: &SourceFile,
        span: Span,
        headers: &Headers,
        read: &mut HashSet<PathBuf>,
    ) {
        self.skipped.extend_from_slice(file.tokens_in(span));
        for directive in file.directives_in(span) {
            let Some(first) = directive.operands().first() else { continue };
            match directive.name() {
                "define" => {
                    let definition = Macro::parse(directive.operands(), Home::Branch, 0);
                    self.redefined.push((first.text.clone(), definition));
                }
                "undef" => self.redefined.push((first.text.clone(), None)),
                "include" if first.text.starts_with('"') => {
                    let folders =
                        path.parent().into_iter().chain(headers.folders.iter().map(|it| &**it));
                    let found = folders
                        .map(|it| it.join(unquoted(&first.text)))
                        .find_map(|it| it.canonicalize().ok());
                    if let Some(path) =
                        found.filter(|it| !headers.entered.contains(it) && read.insert(it.clone()))
                    {
                        let whole = Span { start: 0, end: usize::MAX };
                        self.skip(&path, &SourceFile::of_header(&path), whole, headers, read);
                    }
                }
                _ => {}
            }
        }
    }

    pub fn redefines(&self, name: &str) -> bool {
        self.redefined.iter().any(|(other, _)| &**other == name)
    }

    pub fn tests(&self, name: &str) -> bool {
        self.tested.iter().any(|word| &**word == name)
    }

    pub fn has_code(&self) -> bool {
        self.extent.len() > 0 || !self.skipped.is_empty()
    }

    pub fn has_alternative(&self) -> bool {
        !self.skipped.is_empty() || !self.redefined.is_empty()
    }

    /// Whether it is around some tokens and offers nothing in their place, like an include guard.
    pub fn is_sole_source(&self, extent: Extent) -> bool {
        self.extent.contains(extent) && !self.has_alternative()
    }

    pub fn is_around(&self, span: Span) -> bool {
        self.span.is_some_and(|own| own.contains(span) && own != span)
    }
}

impl Stream {
    /// Adds the groups of a file, and returns the bytes that they skip.
    pub(super) fn add_conditionals(&mut self, reading: Reading, headers: &Headers) -> Vec<Span> {
        let file = reading.file;
        let (mut taken, mut gaps) = (HashSet::new(), Vec::new());
        for group in &file.groups {
            if group.branch.is_some_and(|outer| !taken.contains(&outer)) {
                continue;
            }
            let directives = group.directives.iter().map(|&at| &file.directives[at]).collect_vec();
            let [start, end] =
                [0, directives.len() - 1].map(|at| self.progress(reading, directives[at], false));
            let branch = self.branch_taken(reading, &directives, start.1);
            taken.extend(branch.map(|at| group.directives[at]));
            let mut found = Conditional {
                extent: Extent { start: start.0, end: end.0.max(start.0) },
                moments: start.1..end.1,
                ..self.asked(reading, &directives, branch, start.1)
            };
            for (at, pair) in
                directives.windows(2).enumerate().filter(|&(at, _)| Some(at) != branch)
            {
                let gap = Span { start: pair[0].span.end, end: pair[1].span.start };
                let first = found.skipped.len();
                found.skip(reading.path, file, gap, headers, &mut HashSet::new());
                let at = if Some(at) < branch { found.extent.start } else { found.extent.end };
                self.unseen.push(Unseen { tokens: found.skipped[first..].to_vec(), at });
                gaps.push(gap);
            }
            if let Some(name) = guarded_name(file, group) {
                let default = self.macros.when(&name, end.1).filter(|_| branch.is_some());
                self.defaults.extend(default.map(|it| it.moment));
            } else {
                let span = reading.inclusion.is_none().then_some(group.span);
                self.conditionals.push(Conditional { span, ..found });
            }
        }
        for directive in file.directives.iter().filter(|it| it.name() == "include") {
            if directive.operands().first().is_some_and(Token::is_word) {
                let (start, moment) = self.progress(reading, directive, false);
                let length = self.progress(reading, directive, true).0.saturating_sub(start);
                let named = self.named_macros(directive.operands(), length, moment).into_iter();
                let extent = Extent { start, end: start + length };
                self.computed_includes.extend(named.map(|it| (extent, it.definition)));
            }
        }
        gaps.sort();
        gaps
    }

    /// The number of tokens before a directive or after it, and the moment there.
    fn progress(&self, reading: Reading, directive: &Directive, after: bool) -> (usize, Moment) {
        let Span { start, end } = directive.span;
        match (reading.inclusion, after) {
            (Some(inclusion), false) => inclusion.before(reading.file.line_of(start)),
            (Some(inclusion), true) => inclusion.before(reading.file.line_of(end) + 1),
            (None, false) => (self.token_at(start), self.macros.moment(directive.piece - 1)),
            (None, true) => (self.token_at(end), self.macros.moment(directive.piece)),
        }
    }

    /// Headers hold no markers. There a branch that leaves no trace is found by its condition.
    fn branch_taken(
        &self,
        reading: Reading,
        directives: &[&Directive],
        moment: Moment,
    ) -> Option<usize> {
        let branches = || directives.windows(2);
        let Some(inclusion) = reading.inclusion else {
            return branches().position(|pair| self.is_active(pair[0]));
        };
        let line = |directive: &Directive| reading.file.line_of(directive.span.start);
        let traced = branches().position(|pair| inclusion.has_output(line(pair[0])..line(pair[1])));
        traced.or_else(|| {
            branches().position(|pair| {
                pair[0]
                    .condition()
                    .is_none_or(|it| evaluate(&it, &self.macros, moment) == Some(true))
            })
        })
    }

    /// What decided that this branch is taken, or none.
    fn asked(
        &self,
        reading: Reading,
        directives: &[&Directive],
        branch: Option<usize>,
        moment: Moment,
    ) -> Conditional {
        let asked = &directives[..branch.map_or(directives.len(), |at| at + 1)];
        let mut conditions = asked.iter().enumerate().filter_map(|(at, directive)| {
            Some(format!(
                "{}({})",
                if Some(at) == branch { "" } else { "!" },
                directive.condition()?
            ))
        });
        let mut pending = asked
            .iter()
            .filter(|it| it.condition().is_some())
            .flat_map(|it| it.operands())
            .collect_vec();
        let mut tested = Vec::new();
        while let Some(token) = pending.pop() {
            if token.is_word() && !token.is("defined") && !tested.contains(&token.text) {
                tested.push(token.text.clone());
                pending.extend(
                    self.macros.when(&token.text, moment).into_iter().flat_map(|it| &it.body),
                );
            }
        }
        let line = reading.file.line_of(directives[0].span.start);
        let place = match reading.inclusion.and(reading.path.file_name()) {
            Some(name) => format!("line {line} of {}", name.display()),
            None => match self.presumed_place(line) {
                (number, Some(name)) => format!("line {number} of {}", unquoted(name)),
                _ => format!("line {line}"),
            },
        };
        tested.retain(|name| !(self.lacks_openmp && &**name == "_OPENMP"));
        Conditional { condition: conditions.join(" && "), tested, place, ..Conditional::default() }
    }

    /// Orders the groups, adds the one by which `<assert.h>` obeys `NDEBUG`, and drops those that
    /// every build takes alike.
    pub(super) fn settle_conditionals(&mut self) {
        let mut all = std::mem::take(&mut self.conditionals);
        for definition in self.macros.definitions("assert") {
            let moment = definition.moment;
            if definition.home == Home::System && self.macros.when("NDEBUG", moment).is_some() {
                all.push(Conditional {
                    condition: "defined(NDEBUG)".into(),
                    tested: vec!["NDEBUG".into()],
                    place: "the inclusion of assert.h".into(),
                    moments: moment..moment + 1,
                    ..Conditional::default()
                });
            }
        }
        all.sort_by_key(|it| (it.moments.start, it.extent.start));
        for conditional in all {
            let may_differ = |name: &Rc<str>| {
                let definition = self.macros.when(name, conditional.moments.start);
                let is_own = definition.is_some_and(|it| it.home == Home::Main);
                &**name != "__cplusplus" && (!is_own || self.redefiners(name).next().is_some())
            };
            if conditional.tested.iter().any(may_differ) {
                for (name, _) in conditional.redefined.iter().unique_by(|(name, _)| name) {
                    self.redefined.entry(name.clone()).or_default().push(self.conditionals.len());
                }
                self.conditionals.push(conditional);
            }
        }
        // However `inline` is spelled, the code means the same.
        let is_redefined = |it: &Token| self.redefined.contains_key(&it.text) && !it.is("inline");
        self.redefined_tokens = self.tokens.iter().positions(is_redefined).collect();
    }
}

/// The name in `#ifndef X`, if the group has a `#define X` and no other branch.
fn guarded_name(file: &SourceFile, group: &Group) -> Option<String> {
    let [opening, _] = group.directives[..] else { return None };
    let condition = file.directives[opening].condition()?.replace(['(', ')', ' '], "");
    let name = condition.strip_prefix("!defined")?;
    file.directives_in(group.span).iter().any(|inner| inner.defines(name)).then(|| name.into())
}
