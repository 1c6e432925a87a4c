//! Two loops of a product that only count through one run of rows or terms become one loop.
//!
//! ```c
//! for (s = 0; s < n; s++)                       for (q = 0; q < n * m; q++)
//!   for (p = 0; p < m; p++)                →      … x[q * w + k] …
//!     … x[s * m * w + p * w + k] …
//! ```
//!
//! The order stays. Each address must be the same at `(s, p)` as at `(0, s * m + p)`.

use super::edit::{self, binary, literal};
use super::header::Header;
use super::liveness::{Place, Replacement};
use super::reroll::forward;
use super::terms::{Polynomial, Terms};
use super::{Pass, products};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use itertools::Itertools;

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let depth = *pass.product_depths.get(&place.stmt.span)?;
    (place.stmt.count_loops() > 1 && depth > products::LOOPS).then_some(())?;
    let outer = Header::of(pass, place.stmt)?;
    let rows = trips(&outer)?;
    let list = forward::prepared(pass, &outer, &place.live[0]);
    let (declarations, code): (Vec<_>, Vec<_>) =
        list.iter().partition(|it| edit::is_bare_declaration(it));
    let inner = Header::of(pass, code.into_iter().exactly_one().ok()?)?;
    let (length, counters) = (trips(&inner)?, Symbols::from([outer.id, inner.id]));
    let declared = edit::declared(&declarations.into_iter().cloned().collect_vec());
    let interleaved = &pass.region.obligations.interleaved;
    let is_plain = pass.is_fixed(length, &outer.written)
        && [&outer, &inner].iter().all(|it| !interleaved.contains(&it.stmt.span))
        && place.live[0].is_disjoint(&counters)
        && declared.iter().all(|&id| pass.variable(id).ty.lengths().next().is_none());
    is_plain.then_some(())?;

    let ty = edit::wide(literal(0)).ty;
    let (counter, mut body) = (pass.variable_like(inner.id, ty), inner.list().to_vec());
    Collapse::new(pass, [&outer, &inner], length, &counter)?.rewrite(&mut body)?;

    let (span, id) = (place.stmt.span, counter.variable()?);
    let sides = [rows, length].map(|it| edit::wide(it.clone()));
    let tests = sides.iter().flat_map(|side| {
        [(BinaryOp::Ge, 0), (BinaryOp::Le, syntax::INT.max())]
            .map(|(op, end)| binary(side.clone(), op, literal(end)))
    });
    let premise = edit::require(tests.collect(), span);
    let [rows, length] = sides;
    let step = ExprKind::Step { target: counter.clone().into(), up: true, prefix: false };
    let kind = StmtKind::For {
        init: vec![Stmt::made(
            StmtKind::Declare(id, vec![counter.clone().assigned(literal(0))]),
            span,
        )],
        condition: Some(binary(counter.clone(), BinaryOp::Lt, binary(rows, BinaryOp::Mul, length))),
        step: Some(Expr::made(step, &counter.ty)),
        body: edit::block(body, inner.body.span).into(),
    };
    pass.region.obligations.counted.insert(span);
    pass.changing.insert(id);
    pass.changes += 1;
    let all =
        declared.into_iter().map(edit::declare).chain(premise).chain([Stmt::made(kind, span)]);
    Some(Replacement::of(all.collect()))
}

/// The number of iterations of a loop that counts up from 0 by ones, if that is not negative.
fn trips<'a>(header: &Header<'a>) -> Option<&'a Expr> {
    let is_plain = header.is_up && header.has_unit_step() && !edit::jumps(header.body);
    let (bound, gap) = header.simple_bound().filter(|_| is_plain)?;
    (gap == 1 && header.start.as_ref()?.is_zero() && edit::is_address(bound)).then_some(bound)
}

pub(super) struct Collapse<'a> {
    pass: &'a Pass<'a>,
    outer: &'a Header<'a>,
    inner: &'a Header<'a>,
    /// The new counter in terms of the old ones, and by its own name.
    at: Polynomial,
    counter: Polynomial,
}

impl<'a> Collapse<'a> {
    /// The inner loop has this `length`, and `position` stands for `outer * length + inner`.
    pub(super) fn new(
        pass: &'a Pass<'a>,
        [outer, inner]: [&'a Header<'a>; 2],
        length: &Expr,
        position: &Expr,
    ) -> Option<Self> {
        let whole = |expr: &Expr| Terms::new(pass).offset(expr);
        let at = whole(&outer.counter).times(&whole(length))?.plus(1, &whole(&inner.counter));
        Some(Collapse { pass, outer, inner, at, counter: whole(position) })
    }

    /// Fails unless the `body` then names neither of the old counters.
    pub(super) fn rewrite(&self, body: &mut [Stmt]) -> Option<()> {
        for stmt in body.iter_mut() {
            stmt.each_expression_mut(&mut |expr| {
                _ = edit::rewrite(expr, &mut |it| self.element(it))
            });
        }
        edit::mentioned(body).is_disjoint(&[self.outer.id, self.inner.id].into()).then_some(())
    }

    /// An element in terms of the new counter. Its subscript is computed in 64 bits, since the sum
    /// may be greater than any of its terms was.
    fn element(&self, node: &Expr) -> Option<Expr> {
        let mut addends = Vec::new();
        let mut base = base_of_element(node, &mut addends)?.clone();
        let offset = |position: Option<&Polynomial>| {
            let mut terms = Terms::new(self.pass);
            let values =
                position.map(|at| [(self.outer.id, 0.into()), (self.inner.id, at.clone())]);
            terms.values.extend(values.into_iter().flatten());
            addends
                .iter()
                .fold(Polynomial::default(), |sum, &(sign, it)| sum.plus(sign, &terms.offset(it)))
        };
        let (own, counters) = (offset(None), Symbols::from([self.outer.id, self.inner.id]));
        (own.mentions(&counters)
            && !syntax::has_side_effects(node)
            && own == offset(Some(&self.at)))
        .then_some(())?;
        edit::rewrite(&mut base, &mut |it| self.element(it));
        let index = offset(Some(&self.counter)).expr();
        // Obligations name the element by its id.
        Some(Expr {
            kind: ExprKind::Index(base.into(), index.into()),
            spelling: None,
            ..node.clone()
        })
    }
}

/// The pointer or array that an element's address starts from. Collects what is added, with its sign.
fn base_of_element<'e>(node: &'e Expr, addends: &mut Vec<(i128, &'e Expr)>) -> Option<&'e Expr> {
    let mut base = match &node.kind {
        ExprKind::Index(base, index) => {
            addends.push((1, index));
            &**base
        }
        ExprKind::Unary(UnaryOp::Deref, base) => base,
        _ => return None,
    };
    while let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) = &base.kind {
        let (start, by) = if a.ty.target().is_some() { (a, b) } else { (b, a) };
        addends.push((if *op == BinaryOp::Add { 1 } else { -1 }, by));
        base = start;
    }
    match &base.kind {
        ExprKind::Unary(UnaryOp::Address, first) => base_of_element(first, addends).or(Some(base)),
        _ => Some(base),
    }
}
