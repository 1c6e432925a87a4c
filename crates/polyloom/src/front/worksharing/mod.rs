//! The user's OpenMP pragmas on loops, where running the loop in order is one of the things that
//! they allow. Such a pragma is dropped with its loop, and stays with the original loops. For the
//! others, see `constructs`.

mod constructs;

use super::preprocess::lex::Token;
use super::preprocess::{Extent, Pragma, PragmaKind};
use super::unit::Unit;
use crate::ir::region::{SharedLoop, SymbolId};
use crate::ir::tree::{ExprKind, Stmt, StmtKind};
use std::rc::Rc;

const CLAUSES: [&str; 9] = [
    "private",
    "shared",
    "default",
    "schedule",
    "collapse",
    "reduction",
    "safelen",
    "simdlen",
    "aligned",
];

impl Pragma {
    /// Each word outside parentheses, with the tokens in the parentheses that follow it.
    pub fn clauses(&self) -> Vec<(&str, Vec<&Token>)> {
        let (mut clauses, mut depth): (Vec<(&str, Vec<&Token>)>, _) = (Vec::new(), 0);
        for token in &self.words {
            match clauses.last_mut() {
                Some((_, operands)) if depth > 0 => operands.push(token),
                _ if token.is_word() => clauses.push((&token.text, Vec::new())),
                _ => {}
            }
            depth += token.nesting();
        }
        clauses
    }

    /// Each operator with a variable that it reduces. Absent for a part of an array, or a modifier.
    fn reductions(&self) -> Option<Vec<(Rc<str>, Rc<str>)>> {
        let mut all = Vec::new();
        for (_, operands) in self.clauses().iter().filter(|(name, _)| *name == "reduction") {
            let [operator, colon, list @ ..] = &operands[..] else { return None };
            let is_listed = |token: &&Token| token.is_word() || token.is(",") || token.is(")");
            (colon.is(":") && list.iter().all(is_listed)).then_some(())?;
            let names = list.iter().filter(|token| token.is_word());
            all.extend(names.map(|name| (operator.text.clone(), name.text.clone())));
        }
        Some(all)
    }
}

impl Unit {
    /// The loop that the pragma governs, if the pragma can be dropped.
    pub fn loop_under(&self, pragma: &Pragma) -> Option<&Stmt> {
        let is_directive = !self.stream.file.directives_in(pragma.span).is_empty();
        (is_directive && pragma.kind() == PragmaKind::Parallel).then_some(())?;
        let clauses = pragma.clauses();
        let names: Vec<&str> = clauses.iter().map(|&(name, _)| name).collect();
        let (["omp", "parallel", "for", "simd", rest @ ..]
        | ["omp", "parallel", "for", rest @ ..]
        | ["omp", "simd", rest @ ..]) = &names[..]
        else {
            return None;
        };
        rest.iter().all(|name| CLAUSES.contains(name)).then_some(())?;
        let privatizes = |(name, operands): &(&str, Vec<&Token>)| {
            *name == "default" && operands.iter().any(|word| word.text.ends_with("private"))
        };
        (!clauses.iter().any(privatizes)).then_some(())?;
        // Threads would group a floating-point sum in a way that running in order does not.
        for (_, name) in pragma.reductions()? {
            let ty = &self.program.entity(self.program.find(&name, pragma.before)?).ty;
            (ty.as_integer().is_some() || (ty.is_arithmetic() && self.reassociates))
                .then_some(())?;
        }

        let function = self.function_at(pragma.before)?;
        let mut governed = &self.program.functions[function].body;
        while governed.extent.start != pragma.before {
            governed = governed.children().into_iter().find(|it| it.extent.holds(pragma.before))?;
        }
        let mut private = self.counters(governed, rest.contains(&"collapse"));
        for (_, operands) in clauses.iter().filter(|(name, _)| *name == "private") {
            for word in operands.iter().filter(|word| word.is_word()) {
                private.push(self.program.find(&word.text, pragma.before)?);
            }
        }
        // With OpenMP the loop leaves these as they were, and without it it does not.
        let is_dead = |&id: &SymbolId| {
            self.program.entity(id).is_automatic()
                && !self.uses.of(id).iter().any(|one| !one.through && one.kind.spreads())
                && !self.flow(function).is_live_after(governed.extent, id, &self.uses)
        };
        (governed.is_loop() && private.iter().all(is_dead)).then_some(governed)
    }

    /// What a loop's first clause assigns, and with `nested` those of the loops in it too.
    fn counters(&self, outer: &Stmt, nested: bool) -> Vec<SymbolId> {
        let mut counters = Vec::new();
        outer.each_statement(&mut |inner| {
            if let StmtKind::For { init, .. } = &inner.kind
                && let [Stmt { kind: StmtKind::Expr(term), .. }] = &init[..]
                && let ExprKind::Assign(_, target, _) = &term.kind
                && (nested || inner.extent == outer.extent)
            {
                counters.extend(self.program.variable_of(target));
            }
        });
        counters
    }

    pub fn shared_loops(&self, extent: Extent) -> impl Iterator<Item = SharedLoop> {
        self.stream.pragmas_in(extent).iter().filter_map(|pragma| {
            Some(SharedLoop {
                span: self.stream.span(self.loop_under(pragma)?.extent),
                is_threaded: pragma.words.iter().any(|word| word.is("parallel")),
                reductions: pragma.reductions()?,
            })
        })
    }
}
