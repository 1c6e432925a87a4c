//! From a program to regions, by passes from tree to tree.
//!
//! `search` proposes runs of statements. Each run, and each function that it calls, is copied and
//! goes through the passes of `Context::normalized`. A pass rewrites the forms that it knows and
//! leaves the others. Then `admission` refuses whatever a region cannot hold, and gives the rest its
//! own table of variables, its spellings and its facts. These passes only respell the code.
//!
//! Other passes pay only sometimes, so their results are candidates beside the plain region:
//! `inline` and `unswap` (see `Unit::opened`), and `chunking` and `hoisting`, which revise the text
//! around the loops (see `Unit::revisions`).

mod admission;
mod assertions;
mod block_calls;
mod chunking;
mod declarations;
mod hoisting;
mod inline;
mod jumps;
mod limits;
mod rotation;
mod search;
mod statement_expressions;
mod switches;
#[cfg(test)]
mod tests;
mod unswap;

pub use inline::Inlined;
pub use search::Unread;

use crate::diag::{Refusal, Span};
use crate::front::Unit;
use crate::front::builds::BuildAssumptions;
use crate::front::revision::Revision;
use crate::front::site::Site;
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt};
use crate::ir::types::{Rank, Type};
use crate::options::Goal;
use std::collections::BTreeSet;

/// What the passes over one site share.
struct Context<'a> {
    site: Site<'a>,
    assumptions: BuildAssumptions<'a>,
    /// Tokens whose text no longer stands for their nodes.
    unspellable: BTreeSet<usize>,
    /// What each counter that a pass has added stands for. Their ids follow the program's.
    counters: Vec<Span>,
}

/// Whose statements are normalized.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Region,
    /// A function that stays as it is written.
    Helper,
    /// One that may be inlined, so that its text may not stay.
    Inlinable,
}

impl<'a> Context<'a> {
    fn new(site: Site<'a>) -> Context<'a> {
        let assumptions = BuildAssumptions::new(site);
        Context { site, assumptions, unspellable: BTreeSet::new(), counters: Vec::new() }
    }

    /// The passes, in their order.
    fn normalized(&mut self, statements: &[Stmt], owner: Owner) -> Result<Vec<Stmt>, Refusal> {
        limits::check(statements, &mut 0)?;
        let mut body = statements.to_vec();
        switches::run(self.site, &mut body);
        jumps::run(self.site, &mut body, owner);
        assertions::run(self.site, &mut body, owner);
        block_calls::run(self, &mut body, owner);
        declarations::run(self, &mut body, owner)?;
        statement_expressions::run(self, &mut body)?;
        Ok(body)
    }

    fn integer(&self, value: usize, span: Span) -> Expr {
        let kind = ExprKind::Integer(value as i128, value.to_string().into());
        Expr::at(kind, self.site.unit.target.int(), span)
    }

    fn counter_type(&self) -> Type {
        self.site.unit.target.ty(Rank::LongLong, true)
    }

    fn new_counter(&mut self, span: Span) -> SymbolId {
        self.counters.push(span);
        SymbolId(self.site.program.entities.len() + self.counters.len() - 1)
    }

    /// A copy of an expression of an earlier declaration, if it has the same value throughout the site.
    fn repeated(&mut self, expr: &Expr) -> Option<Expr> {
        self.site.is_repeatable(expr).then_some(())?;
        self.assumptions.rely_on(self.site.stream.layers(expr.extent).last()?).ok()?;
        Some(expr.clone())
    }
}

impl Unit {
    /// In the order of the text: each marked region, or in a file with none the largest regions
    /// that hold a loop, along with the loops that are in none.
    pub fn regions(&self) -> Vec<Result<Region, Unread>> {
        match self.marks.is_empty() {
            true => self.unmarked_regions(),
            false => self.marks.iter().map(|&mark| self.marked_region(mark)).collect(),
        }
    }

    /// The region with its callees inlined and its pointers unswapped, if something may come of that.
    pub fn opened(&self, plain: &Region) -> Option<Inlined> {
        self.with_site(plain, |site| {
            let swaps = unswap::Swaps::find(site);
            (!swaps.is_empty() || inline::has_calls(site)).then_some(())?;
            let region = admission::region(site, plain.span, Owner::Inlinable).ok()?;
            let region = Region { line: plain.line, marked: plain.marked, ..region };
            let mut inlined = inline::run(site, region, &swaps)?;
            swaps.remove(site, &mut inlined.region)?;
            inlined.finish(!swaps.is_empty())
        })
    }

    /// A chunk repeats a loop's body, which keeps its temporaries from giving up their storage.
    pub fn revisions(&self, goal: Goal) -> Vec<Revision> {
        let chunks = (goal == Goal::Speed).then(|| chunking::find(self));
        hoisting::find(self).into_iter().chain(chunks.into_iter().flatten()).collect()
    }
}
