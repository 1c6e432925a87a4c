//! Conditions as sets of iterations.

use super::integers::common;
use super::parameters::Entry;
use super::sets;
use super::syntax;
use super::walker::Walker;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Rank, TypeKind};
use polyloom_isl::{PwAff, Set};

const MOST_ALTERNATIVES: usize = 24;

/// Where a condition may hold and where it may fail. Unless data decides, they are complements.
pub struct Outcomes {
    pub holds: Set,
    pub fails: Set,
    pub exact: bool,
}

impl Outcomes {
    pub fn exactly(holds: Set) -> Outcomes {
        Outcomes { fails: holds.complement(), holds, exact: true }
    }

    pub fn negated(self) -> Outcomes {
        Outcomes { holds: self.fails, fails: self.holds, exact: self.exact }
    }
}

pub fn is_logical(expr: &Expr) -> bool {
    use BinaryOp::{And, Eq, Ge, Gt, Le, Lt, Ne, Or};
    matches!(
        expr.kind,
        ExprKind::Unary(UnaryOp::Not, _)
            | ExprKind::Binary(Lt | Gt | Le | Ge | Eq | Ne | And | Or, ..)
    )
}

fn compared(operator: BinaryOp, a: &PwAff, b: &PwAff) -> Set {
    match operator {
        BinaryOp::Lt => a.lt_set(b),
        BinaryOp::Gt => b.lt_set(a),
        BinaryOp::Le => a.le_set(b),
        BinaryOp::Ge => b.le_set(a),
        BinaryOp::Eq => a.eq_set(b),
        _ => a.ne_set(b),
    }
}

impl Walker<'_> {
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
            _ => {
                let value = self.integer(expr)?;
                self.exact_affine(value, expr.ty.as_integer()?, expr)?.non_zero_set()
            }
        };
        let holds = sets::tidy(&holds).ok()?;
        (holds.basic_set_count().ok()? <= MOST_ALTERNATIVES).then_some(holds)
    }

    fn comparison(&mut self, operator: BinaryOp, left: &Expr, right: &Expr) -> Option<Set> {
        if syntax::pointee(&left.ty).is_some() {
            let ahead = self.distance(right, left)?;
            return Some(compared(operator, &self.constant(0).affine, &self.affine(&ahead)?));
        }
        let ty = common(left.ty.as_integer()?, right.ty.as_integer()?);
        let (a, b) = (self.converted(left, ty)?, self.converted(right, ty)?);
        let (a, b) = if matches!(operator, BinaryOp::Eq | BinaryOp::Ne) && self.is_ring(ty) {
            // Congruent values are equal if they are less than the modulus apart.
            let difference = self.affine(&a.add(&b.scale(-1)))?;
            let most = ty.max().min(1 << 62) as i64;
            self.avoid(&sets::outside(&difference, -most, most), || {
                format!("{} does not wrap around", syntax::quoted(left, "an integer"))
            })?;
            (difference, self.constant(0).affine)
        } else {
            (self.exact_affine(a, ty, left)?, self.exact_affine(b, ty, right)?)
        };
        Some(compared(operator, &a, &b))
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
        syntax::pointee(&far.ty)?;
        let ahead = self.distance_between_roots(far, near)?;
        Some(compared(operator, &self.constant(0).affine, &self.affine(&ahead)?))
    }

    pub fn undecided(&self) -> Outcomes {
        let all = self.domain.space().universe();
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
                let (left, conditional) = (turn(self.outcomes(left, hoist)), self.conditional);
                self.conditional |= !left.exact;
                let right = turn(self.within(&left.holds, |this| this.outcomes(right, hoist)));
                self.conditional = conditional;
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

    /// A condition such as `beta != 0.0` or `flags & 4` as a parameter, if it is defined on entry
    /// whether or not the original would get to it.
    fn hoisted(&mut self, expr: &Expr) -> Option<Set> {
        use BinaryOp::{BitAnd, BitOr, BitXor};
        let mut variables = Vec::new();
        expr.walk(&mut |node| variables.extend(syntax::as_variable(node)));
        let unchanging =
            |&symbol| self.has_entry_value(symbol) && !self.writes.counts.contains_key(&symbol);
        let may_be_undefined = |node: &Expr| match &node.kind {
            ExprKind::Integer(..) | ExprKind::Constant(_) | ExprKind::Macro { .. } => false,
            ExprKind::Variable(_) | ExprKind::Binary(BitAnd | BitOr | BitXor, ..) => false,
            ExprKind::Cast(_, operand) => operand.ty.as_integer().is_none(),
            ExprKind::Unary(UnaryOp::Minus, _) => node.ty.as_integer().is_some(),
            _ => !is_logical(node),
        };
        if !variables.iter().all(unchanging) || syntax::any(expr, &may_be_undefined) {
            return None;
        }
        let text = expr.spelling.as_ref()?;
        variables.into_iter().for_each(|symbol| self.watch_variable(symbol, false));
        let truth = Integer { rank: Rank::Bool, signed: false, bits: 1 };
        let code = format!("!!({text})");
        let is_real =
            |node: &Expr| matches!(node.ty.kind, TypeKind::Float(_) | TypeKind::Complex(_));
        let flag = match syntax::any(expr, &is_real) {
            // A comparison or a conversion may raise a floating-point flag.
            true => self.guarded_parameter(code.clone(), [code, text.to_string()], Some(truth)),
            false => self.parameter(Entry::new(text, code, Some(truth))),
        }?;
        Some(flag.affine.add_constant(-1).non_negative_set())
    }
}
