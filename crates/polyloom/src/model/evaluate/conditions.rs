//! Conditions as sets of iterations.
//!
//! A comparison of polynomials gives an exact set. One that is the same throughout the region may
//! become a parameter that is 0 or 1. Where data decides a part, both outcomes are possible there.

use super::Evaluator;
use crate::diag::Span;
use crate::ir::print;
use crate::ir::syntax::{self, is_logical};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use crate::model::scop::formula::{Formula, Operator};
use crate::model::symbolic::{Cause, Entry, Scoped, sets};
use crate::model::{Result, refuse};
use polyloom_isl::Set;

const MOST_ALTERNATIVES: usize = 24;
pub(super) const TRUTH: Integer = Integer { rank: Rank::Bool, signed: false, bits: 1 };

const PREMISE: &str = "sizes and starting values are such that the loops have their plain form";

/// Where a condition may hold and where it may fail. Unless data decides, they are complements.
pub struct Outcomes {
    pub holds: Set,
    pub fails: Set,
    pub exact: bool,
}

impl Outcomes {
    pub(super) fn exactly(holds: Set) -> Outcomes {
        Outcomes { fails: holds.complement(), holds, exact: true }
    }

    fn negated(self) -> Outcomes {
        Outcomes { holds: self.fails, fails: self.holds, exact: self.exact }
    }
}

fn is_function(pointer: &Type) -> bool {
    pointer.target().is_some_and(|it| matches!(it.kind, TypeKind::Function(_)))
}

impl Evaluator<'_> {
    /// Where the expression is not zero. The set is right only within the current domain.
    pub fn condition(&mut self, expr: &Expr) -> Option<Set> {
        let holds = match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.condition(operand)?.complement(),
            ExprKind::Binary(BinaryOp::And, left, right) => {
                let left = self.condition(left)?;
                left.intersect(&self.within(&left, |this| this.condition(right))?)
            }
            ExprKind::Binary(BinaryOp::Or, left, right) => {
                let left = self.condition(left)?;
                left.union(&self.within(&left.complement(), |this| this.condition(right))?)
            }
            ExprKind::Binary(operator, left, right) if is_logical(expr) => {
                self.comparison(*operator, left, right)?
            }
            _ if expr.ty.target().is_some() => self.points_to(expr, None)?.complement(),
            _ => self.affine(expr)?.non_zero_set(),
        };
        let holds = sets::tidy(&holds).ok()?;
        (holds.basic_set_count().ok()? <= MOST_ALTERNATIVES).then_some(holds)
    }

    fn comparison(&mut self, operator: BinaryOp, left: &Expr, right: &Expr) -> Option<Set> {
        let is_equality = matches!(operator, BinaryOp::Eq | BinaryOp::Ne);
        for (pointer, other) in [(left, right), (right, left)] {
            let function = match &other.kind {
                ExprKind::Constant(name) if is_function(&pointer.ty) => Some(&**name),
                _ => None,
            };
            if is_equality
                && pointer.ty.target().is_some()
                && (other.is_zero() || function.is_some())
            {
                let same = self.points_to(pointer, function)?;
                return Some(if operator == BinaryOp::Eq { same } else { same.complement() });
            }
        }
        if left.ty.target().is_some() {
            let ahead = self.distance(right, left)?;
            return self.cx.compared(operator, &self.cx.constant(0), &ahead);
        }
        let ty = syntax::common_type(left, right)?;
        let (a, b) = (self.converted(left, ty)?, self.converted(right, ty)?);
        let (a, b) = if is_equality && self.cx.is_ring(ty) {
            // Congruent values are equal if they are less than the modulus apart.
            let difference = self.cx.affine(&a.sub(&b))?;
            let most = ty.max().min(1 << 62) as i64;
            self.cx.avoid(&sets::outside(&difference, -most, most), || {
                format!("{} does not wrap around", syntax::quoted(left, "an integer"))
            })?;
            (difference.into(), self.cx.constant(0))
        } else {
            let [a, b] = match (self.cx.affine(&a), self.cx.affine(&b)) {
                (Some(a), Some(b)) => [a.into(), b.into()],
                _ => [a, b],
            };
            (self.cx.exact(a, ty, left)?, self.cx.exact(b, ty, right)?)
        };
        self.cx.compared(operator, &a, &b)
    }

    /// Where a loop's test of pointers holds, if they start from two variables. C compares only
    /// pointers into one array by order, and a loop that has no other test must reach its end.
    pub fn pointer_bound(&mut self, test: &Expr, is_only_test: bool) -> Option<Set> {
        let (operator, near, far) = match (&test.kind, syntax::ordering(test, true)) {
            (_, Some((near, far, 1))) => (BinaryOp::Lt, near, far),
            (_, Some((near, far, _))) => (BinaryOp::Le, near, far),
            (ExprKind::Binary(BinaryOp::Ne, near, far), _) if is_only_test => {
                (BinaryOp::Ne, &**near, &**far)
            }
            _ => return None,
        };
        far.ty.target()?;
        let ahead = self.distance_between_roots(far, near)?;
        self.cx.compared(operator, &self.cx.constant(0), &ahead)
    }

    fn undecided(&self) -> Outcomes {
        let all = self.cx.domain().space().universe();
        Outcomes { holds: all.clone(), fails: all, exact: false }
    }

    /// What is known of a condition. With `hoist`, parts of it that are not affine but are the
    /// same throughout the region become parameters.
    pub fn outcomes(&mut self, expr: &Expr, hoist: bool) -> Outcomes {
        if syntax::has_side_effects(expr) {
            return self.undecided();
        }
        let outcomes = match &expr.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.outcomes(operand, hoist).negated(),
            ExprKind::Binary(operator @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                // `a || b` is `!(!a && !b)`.
                let turn = |outcomes: Outcomes| match operator {
                    BinaryOp::And => outcomes,
                    _ => outcomes.negated(),
                };
                let left = turn(self.outcomes(left, hoist));
                let right = turn(self.perhaps(!left.exact, |this| {
                    this.within(&left.holds, |this| this.outcomes(right, hoist))
                }));
                turn(Outcomes {
                    holds: left.holds.intersect(&right.holds).coalesce(),
                    fails: left.fails.union(&right.fails).coalesce(),
                    exact: left.exact && right.exact,
                })
            }
            _ => {
                let holds = self.attempt(|this| this.condition(expr));
                let holds = holds.or_else(|| hoist.then(|| self.hoisted(expr))?);
                holds.map_or_else(|| self.undecided(), Outcomes::exactly)
            }
        };
        let simple =
            |set: &Set| set.basic_set_count().is_ok_and(|count| count <= MOST_ALTERNATIVES);
        if simple(&outcomes.holds) && simple(&outcomes.fails) { outcomes } else { self.undecided() }
    }

    /// Assumes that an assertion never fails, so that the original loops run if it would. A test with no
    /// place in the text is no check of the user's, but what a pass has assumed.
    pub fn require(&mut self, test: &Expr, span: Span) -> Result<()> {
        let (mark, is_premise) = (self.cx.mark(), test.span == Span::default());
        let is_call =
            test.any(&mut |it| matches!(it.kind, ExprKind::Constant(_)) && is_function(&it.ty));
        let [assumption, reason, help] = match is_call {
            true => [
                "a function pointer leads to one of this file's functions",
                "it is not known before the loops which function this calls",
                "call the function by its name, or copy the pointer to a variable before the loops",
            ],
            false => [
                "no check in the loops ends the program",
                "data or an iterator decides whether this check ends the program",
                "make the check before the loops; for `assert`, build with -DNDEBUG",
            ],
        };
        let assumed = self.attempt(|this| {
            let fails = Some(this.outcomes(test, true)).filter(|outcomes| outcomes.exact)?.fails;
            if is_premise {
                // A pass has taken these values from the text, so they are usual however small they are.
                let (reached, text) = (this.cx.domain().params(), PREMISE.into());
                let bad = this.cx.domain().intersect(&fails).params();
                let holds = this.cx.domain().subtract(&fails).params();
                let is_settled = bad.is_disjoint(&holds).ok()? && !reached.is_subset(&bad).ok()?;
                if is_settled {
                    this.cx.exclude(Cause::Value, bad, text);
                    return Some(());
                }
            }
            let text = || if is_premise { PREMISE } else { assumption }.into();
            this.cx.avoid_for(Cause::Check, &fails, text)
        });
        if !is_premise && self.cx.avoids_since(mark) {
            self.cx.drop_reads_after_check()?;
        }
        assumed.map_or_else(|| refuse(span, reason, help), Ok)
    }

    /// A condition such as `beta != 0.0` or `flags & 4` as a parameter, if it is defined on entry
    /// whether or not the original would get to it.
    fn hoisted(&mut self, expr: &Expr) -> Option<Set> {
        use BinaryOp::{BitAnd, BitOr, BitXor};
        let mut variables = Vec::new();
        expr.walk(&mut |node| variables.extend(node.variable()));
        let unchanging =
            |&symbol| self.variables.has_entry_value(symbol) && !self.variables.is_written(symbol);
        let mut may_be_undefined = |node: &Expr| match &node.kind {
            ExprKind::Integer(..) | ExprKind::Constant(_) | ExprKind::Macro { .. } => false,
            ExprKind::Variable(_) | ExprKind::Binary(BitAnd | BitOr | BitXor, ..) => false,
            ExprKind::Cast(_, operand) => operand.ty.as_integer().is_none(),
            ExprKind::Unary(UnaryOp::Minus, _) => node.ty.as_integer().is_some(),
            _ => !is_logical(node),
        };
        if !variables.iter().all(unchanging) || expr.any(&mut may_be_undefined) {
            return None;
        }
        // A macro in a callee's text may mean something else where the region starts.
        let has_macro = expr.any(&mut |node| matches!(node.kind, ExprKind::Macro { .. }));
        let printed = || (!has_macro).then(|| print::text(self.region, expr).into());
        let text = &expr.spelling.clone().or_else(printed)?;
        variables.into_iter().for_each(|symbol| self.watch_variable(symbol, false));
        let code = Formula::from(&**text).grouped().under(Operator::Not).under(Operator::Not);
        let mut is_real =
            |node: &Expr| matches!(node.ty.kind, TypeKind::Float(_) | TypeKind::Complex(_));
        let flag = match expr.any(&mut is_real) {
            // A comparison or a conversion may raise a floating-point flag.
            true => {
                self.cx.speculated_parameter(text.to_string(), [code.clone(), code], Some(TRUTH))
            }
            false => self.cx.parameter(Entry::new(text, code, Some(TRUTH))),
        }?;
        Some(flag.affine.add_constant(-1).non_negative_set())
    }
}
