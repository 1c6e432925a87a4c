//! From a program to regions, by passes from tree to tree.
//!
//! `search` proposes runs of statements. Each run, and each function that it calls, is copied and
//! goes through the passes of `Context::normalized`. A pass rewrites the forms that it knows and
//! leaves the others. Then `admission` refuses whatever a region cannot hold, and gives the rest
//! its own table of variables, its spellings and its facts. These passes only respell the code.
//!
//! Other passes pay only sometimes, so their results are candidates beside the plain region:
//! `inline` and `unswap` (see `Unit::inlined`), and `chunking`, `hoisting` and `elision`, which also
//! put code around the region (see `Unit::rearranged`). So is its `canonical` form.

mod admission;
mod assertions;
mod block_calls;
mod candidates;
mod canonical;
mod chunking;
mod continues;
mod declarations;
mod elision;
mod headers;
mod hoisting;
mod inline;
mod jumps;
mod limits;
mod literals;
mod opaque;
mod records;
mod rotation;
mod search;
mod statement_expressions;
mod steps;
mod strings;
mod switches;
#[cfg(test)]
mod tests;
mod unswap;

pub use inline::Inlined;
pub use search::Unread;

use crate::diag::{Refusal, Span};

use crate::front::builds::BuildAssumptions;

use crate::front::site::{Moves, Site};
use crate::ir::region::{Frame, Storage, SymbolId};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Rank, Type};

use std::collections::BTreeSet;

/// What the passes over one site share.
struct Context<'a> {
    site: Site<'a>,
    assumptions: BuildAssumptions<'a>,
    /// Tokens whose text no longer stands for their nodes.
    unspellable: BTreeSet<usize>,
    /// The variables that passes have added. Their ids follow the program's.
    added: Vec<Added>,
}

/// What a pass makes of some statements by moving or repeating them.
struct Arrangement<'a> {
    statements: &'a [Stmt],
    span: Span,
    moves: Moves,
    /// Present if the statements that stay are repeated in a new loop.
    steps: Option<chunking::Steps>,
    frame: Frame,
}

/// A variable that the text does not declare.
#[derive(Clone)]
struct Added {
    /// Absent for a counter, which is named after its id in the region.
    name: Option<String>,
    ty: Type,
    storage: Storage,
    span: Span,
}

/// What a list of statements is the body of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BodyKind {
    Region,
    /// A function that stays as it is written.
    Helper,
    /// One that may be inlined, so that its text may not stay.
    Inlinable,
}

impl<'a> Context<'a> {
    fn new(site: Site<'a>) -> Context<'a> {
        let assumptions = BuildAssumptions::new(site);
        Context { site, assumptions, unspellable: BTreeSet::new(), added: Vec::new() }
    }

    /// The passes, in their order.
    fn normalized(&mut self, statements: &[Stmt], kind: BodyKind) -> Result<Vec<Stmt>, Refusal> {
        limits::check(statements, &mut 0)?;
        let mut body = statements.to_vec();
        switches::run(self.site, &mut body);
        jumps::run(self.site, &mut body, kind);
        assertions::run(self.site, &mut body, kind);
        block_calls::run(self, &mut body, kind);
        declarations::run(self, &mut body, kind)?;
        statement_expressions::run(self, &mut body)?;
        continues::run(&mut body);
        steps::run(self, &mut body);
        headers::run(self.site, &mut body);
        literals::run(self, &mut body);
        strings::run(self, &mut body);
        Ok(body)
    }

    fn integer(&self, value: usize, span: Span) -> Expr {
        let kind = ExprKind::Integer(value as i128, value.to_string().into());
        Expr::at(kind, self.site.unit.target.int(), span)
    }

    fn counter_type(&self) -> Type {
        self.site.unit.target.ty(Rank::LongLong, true)
    }

    fn add(&mut self, name: Option<String>, ty: Type, storage: Storage, span: Span) -> Expr {
        self.added.push(Added { name, ty: ty.clone(), storage, span });
        let id = SymbolId(self.site.program.entities.len() + self.added.len() - 1);
        Expr::at(ExprKind::Variable(id), ty, span)
    }

    /// Declares a variable, with a value.
    fn declaration(variable: &Expr, value: Expr) -> Stmt {
        let id = variable.variable().expect("only a variable is declared");
        Stmt::made(StmtKind::Declare(id, vec![variable.clone().assigned(value)]), variable.span)
    }

    /// `for (long long counter = 0; counter < bound; counter++) body`
    fn counting_loop(&self, counter: Expr, bound: Expr, body: Stmt) -> Stmt {
        let span = counter.span;
        let step = ExprKind::Step { target: counter.clone().into(), up: true, prefix: false };
        let kind = StmtKind::For {
            init: vec![Context::declaration(&counter, self.integer(0, span))],
            condition: Some(counter.joined(BinaryOp::Lt, bound, self.site.unit.target.int())),
            step: Some(Expr::at(step, self.counter_type(), span)),
            body: body.into(),
        };
        Stmt::made(kind, span)
    }

    /// A copy of an expression of an earlier declaration, if it has the same value throughout the
    /// site.
    fn repeated(&mut self, expr: &Expr) -> Option<Expr> {
        self.site.is_repeatable(expr).then_some(())?;
        self.assumptions.rely_on(self.site.stream.layers(expr.extent).last()?).ok()?;
        Some(expr.clone())
    }
}
