//! The range of an expression's values, for any kind of bound.
//!
//! Every value that the expression can have lies between the two ends of its range. A bound is on
//! the value itself, never on something congruent to it. The expression must have no side effects.
//!
//! The method is abstract evaluation. This file follows conversions and conditions, and a [`Bound`]
//! supplies the arithmetic. Each side of a `?:` is evaluated with the facts that its test shows:
//!
//! ```c
//! v < 0 ? 0 : v > 255 ? 255 : v    /* the last `v` is at least 0 and at most 255 */
//! ```
//!
//! Constant bounds are in [`constants`]. The model adds polynomials and floating-point formulas.

pub mod constants;

use super::region::Region;
use super::syntax;
use super::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use super::types::Type;

/// The least and the greatest value, where they are known.
pub type Range<B> = [Option<B>; 2];

pub const LEAST: usize = 0;
pub const GREATEST: usize = 1;

/// What a condition has shown: one end of an expression's range.
#[derive(Clone)]
pub struct Fact<'e, B> {
    pub of: &'e Expr,
    pub end: usize,
    pub bound: B,
}

/// What a comparison has shown: `small + gap <= large`.
#[derive(Clone, Copy)]
pub struct Order<'e> {
    pub small: &'e Expr,
    pub large: &'e Expr,
    pub gap: i64,
    /// Whether it is shown by the comparison holding. One that fails may have met a NaN.
    pub holds: bool,
}

/// What the asker knows about the place at which the expression is evaluated.
pub trait Knowledge<'r>: Sized {
    fn region(&self) -> &'r Region;

    /// Constants between which an integer node lies, where the asker prefers them to the tree's.
    fn interval(&mut self, node: &Expr) -> Option<[i128; 2]>;

    /// Runs `evaluate` one level deeper in conditions and helpers, unless that is too much work.
    fn nested<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> Option<T>;
}

/// One kind of bound, which computes with what a `K` knows.
pub trait Bound<K>: Clone {
    /// Whether comparisons under `!`, `&&` and `||` give facts too.
    const SPLITS_TESTS: bool = false;

    /// The range of a node that is found in some other way, and is final.
    fn known(known: &mut K, expr: &Expr, facts: &[Fact<Self>]) -> Option<Range<Self>>;

    /// The range of any node but a cast and a `?:`.
    fn node(known: &mut K, expr: &Expr, facts: &[Fact<Self>]) -> Option<Range<Self>>;

    /// The last word on the range that was found for a node.
    fn completed(known: &mut K, expr: &Expr, range: Range<Self>) -> Range<Self>;

    /// The range of an expression after conversion to a type, given its own.
    fn converted(known: &mut K, expr: &Expr, range: Range<Self>, to: &Type) -> Range<Self>;

    /// The one of two bounds for an end that lies further out.
    fn outer(known: &mut K, end: usize, a: &Self, b: &Self) -> Option<Self>;

    /// What follows from an order: a least value for `large`, and a greatest for `small`.
    fn ordered(known: &mut K, order: Order, facts: &[Fact<Self>]) -> Range<Self>;
}

pub fn range<'r, K: Knowledge<'r>, B: Bound<K>>(
    known: &mut K,
    expr: &Expr,
    facts: &[Fact<B>],
) -> Range<B> {
    if let Some(range) = B::known(known, expr, facts) {
        return range;
    }
    let found = match &expr.kind {
        ExprKind::Cast(_, operand) => Some(range_as(known, operand, &expr.ty, facts)),
        ExprKind::Conditional(test, yes, no) => known.nested(|known| {
            let [yes, no] = [(yes, true), (no, false)].map(|(side, holds)| {
                let facts = given(known, test, holds, facts);
                range_as(known, side, &expr.ty, &facts)
            });
            hull(known, &yes, &no)
        }),
        _ => B::node(known, expr, facts),
    };
    let mut range = B::completed(known, expr, found.unwrap_or_default());
    for fact in facts.iter().filter(|fact| syntax::same(fact.of, expr)) {
        range[fact.end] = Some(fact.bound.clone());
    }
    range
}

/// The range of the expression after conversion to a type.
pub fn range_as<'r, K: Knowledge<'r>, B: Bound<K>>(
    known: &mut K,
    expr: &Expr,
    to: &Type,
    facts: &[Fact<B>],
) -> Range<B> {
    let range = range(known, expr, facts);
    B::converted(known, expr, range, to)
}

/// The range of a value that has one or the other.
pub fn hull<K, B: Bound<K>>(known: &mut K, a: &Range<B>, b: &Range<B>) -> Range<B> {
    end_by_end(a, b, |end, a, b| B::outer(known, end, a, b))
}

/// The range of an operation that grows with both its operands.
pub fn end_by_end<B>(
    a: &Range<B>,
    b: &Range<B>,
    mut apply: impl FnMut(usize, &B, &B) -> Option<B>,
) -> Range<B> {
    [LEAST, GREATEST].map(|end| apply(end, a[end].as_ref()?, b[end].as_ref()?))
}

/// The ends in the order that suits an operation which reverses the order of values.
pub fn reversed<B>([least, greatest]: Range<B>) -> Range<B> {
    [greatest, least]
}

/// The facts, and then those that follow from a condition if it `holds`, or else if it fails.
pub fn given<'e, K, B: Bound<K>>(
    known: &mut K,
    test: &'e Expr,
    holds: bool,
    facts: &[Fact<'e, B>],
) -> Vec<Fact<'e, B>> {
    let mut all = facts.to_vec();
    for order in orders(test, holds, B::SPLITS_TESTS) {
        let [least, greatest] = B::ordered(known, order, facts);
        all.extend(greatest.map(|bound| Fact { of: order.small, end: GREATEST, bound }));
        all.extend(least.map(|bound| Fact { of: order.large, end: LEAST, bound }));
    }
    all
}

/// The comparisons whose outcome follows from that of a test. Only if it `splits` are `!`, `&&` and
/// `||` looked into.
pub fn orders(test: &Expr, holds: bool, splits: bool) -> Vec<Order<'_>> {
    match (&test.kind, holds) {
        (ExprKind::Unary(UnaryOp::Not, operand), _) if splits => orders(operand, !holds, splits),
        (ExprKind::Binary(BinaryOp::And, left, right), true)
        | (ExprKind::Binary(BinaryOp::Or, left, right), false)
            if splits =>
        {
            [left, right].map(|part| orders(part, holds, splits)).concat()
        }
        _ => {
            let order = syntax::ordering(test, holds).filter(|(a, b, _)| !syntax::same(a, b));
            Vec::from_iter(order.map(|(small, large, gap)| Order { small, large, gap, holds }))
        }
    }
}
