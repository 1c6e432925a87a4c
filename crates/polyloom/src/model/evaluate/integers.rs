//! Integer expressions as polynomials in the iterators and parameters.

use super::{Evaluator, Value};
use crate::ir::ranges::Knowledge;
use crate::ir::region::SymbolId;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Rank};
use crate::model::symbolic::{Constraint, Entry, MOST_PIECES, Polynomial, Scoped, WIDE};
use polyloom_isl::PwAff;

/// A macro up to this size that cannot be overridden is a constant, so that filters can be unrolled.
const SMALL_MACRO: u64 = 64;

fn is_one(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Integer(1, _))
}

impl Evaluator<'_> {
    /// A polynomial that is congruent to the expression, and equal to it unless its type wraps.
    pub(super) fn integer(&mut self, expr: &Expr) -> Option<Polynomial> {
        let ty = expr.ty.as_integer().filter(|_| !expr.ty.is_volatile)?;
        let value = match &expr.kind {
            ExprKind::Integer(value, _) => self.cx.literal(*value)?,
            ExprKind::Macro { name, value, overridable } => {
                let (constant, value) = (self.cx.literal(*value)?, i64::try_from(*value).ok()?);
                let is_small = !overridable && value.unsigned_abs() <= SMALL_MACRO;
                // Without a heap, the sizes of buffers are constants.
                let is_size = !self.cx.region().may_allocate();
                if is_small
                    || is_size
                    || self.cx.is_constrained(&Constraint::Pinned((&**name).into()))
                {
                    self.cx.assume_macro(name, value, *overridable);
                    constant
                } else {
                    self.cx.parameter(Entry::of_macro(name, value, ty))?
                }
            }
            ExprKind::Constant(size) => {
                self.cx.parameter(Entry::new(size, (&**size).into(), Some(ty)))?
            }
            ExprKind::Variable(symbol) => self.integer_variable(*symbol)?,
            ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _) => {
                self.load(expr)?
            }
            ExprKind::Cast(_, operand) | ExprKind::Unary(UnaryOp::Plus, operand) => {
                self.converted(operand, ty)?
            }
            ExprKind::Unary(UnaryOp::Minus, operand) => self.converted(operand, ty)?.scale(-1),
            ExprKind::Unary(UnaryOp::Complement, operand) => {
                self.converted(operand, ty)?.scale(-1).add(&self.cx.constant(-1))
            }
            _ if syntax::is_logical(expr) => {
                let holds = self.condition(expr)?;
                self.cx.indicator(&holds)?
            }
            ExprKind::Binary(BinaryOp::Sub, to, from) if to.ty.target().is_some() => {
                self.distance(to, from)?
            }
            ExprKind::Binary(BinaryOp::BitAnd, value, one) if is_one(one) => self.parity(value)?,
            ExprKind::Binary(BinaryOp::BitAnd, one, value) if is_one(one) => self.parity(value)?,
            ExprKind::Binary(operator, left, right) => self.operation(*operator, left, right)?.0,
            ExprKind::Conditional(test, yes, no) => {
                let holds = self.condition(test)?;
                let yes = self.within(&holds, |this| this.converted(yes, ty))?;
                let no = self.within(&holds.complement(), |this| this.converted(no, ty))?;
                self.cx.choice(&holds, &yes, &no)?
            }
            ExprKind::Call(Callee::Pure(name), arguments) => match (&**name, &arguments[..]) {
                ("abs" | "labs" | "llabs" | "imaxabs", [operand]) => {
                    let value = self.converted(operand, ty)?;
                    let holds = self.cx.affine(&value)?.non_negative_set();
                    self.cx.choice(&holds, &value, &value.scale(-1))?
                }
                _ => return None,
            },
            ExprKind::Call(Callee::Helper(helper), arguments) => self.call(*helper, arguments)?,
            ExprKind::Step { .. } => {
                self.environment.stepped.clone().filter(|(node, _)| *node == expr.id)?.1.into()
            }
            _ => return None,
        };
        let simple = |by: &PwAff| by.piece_count().is_ok_and(|count| count <= MOST_PIECES);
        Some(value).filter(|value| value.terms().all(|(_, by)| simple(by)))
    }

    /// The lowest bit, for which `^` is a sum, as in the colour `(x ^ y) & 1` of a chessboard.
    fn parity(&mut self, expr: &Expr) -> Option<Polynomial> {
        let mut sum = self.cx.constant(0);
        for term in syntax::chain(expr, BinaryOp::BitXor) {
            sum = sum.add(&self.integer(term)?);
        }
        Some(self.cx.affine(&sum)?.modulo(2).into())
    }

    /// The expression converted to a type.
    pub fn converted(&mut self, expr: &Expr, to: Integer) -> Option<Polynomial> {
        let value = self.integer(expr)?;
        self.cx.convert(value, expr.ty.as_integer()?, to, expr)
    }

    /// The very value of the expression, as an affine function.
    pub fn affine(&mut self, expr: &Expr) -> Option<PwAff> {
        let value = self.integer(expr)?;
        self.cx.exact_affine(value, expr.ty.as_integer()?, expr)
    }

    /// The value of `left operator right`, and the type in which it is computed.
    fn operation(
        &mut self,
        operator: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Option<(Polynomial, Integer)> {
        let common = syntax::common_type(left, right)?;
        let (ty, right_type) = match operator {
            BinaryOp::Shl | BinaryOp::Shr => (syntax::promoted(left.ty.as_integer()?), WIDE),
            _ => (common, common),
        };
        let (a, b) = (self.converted(left, ty)?, self.converted(right, right_type)?);
        Some((self.cx.operation(operator, [(a, left), (b, right)], ty)?, ty))
    }

    pub fn integer_variable(&mut self, symbol: SymbolId) -> Option<Polynomial> {
        let value = match self.value(symbol) {
            None => return self.entry_value(symbol),
            Some(Value::Integer(value)) => value.clone(),
            Some(Value::Exit(counted)) => self.cx.given_checks(&counted.exit()?).into(),
            Some(_) => return None,
        };
        Some(value.at_depth(self.cx.depth()))
    }

    /// The value that an integer variable has on entry to the region.
    pub(super) fn entry_value(&mut self, id: SymbolId) -> Option<Polynomial> {
        let symbol = self.region.symbol(id);
        let ty = symbol.ty.as_integer().filter(|_| self.variables.has_entry_value(id))?;
        self.watch_variable(id, false);
        let defined = symbol.definition.as_ref().and_then(|value| self.definition(value, ty));
        let name = &*symbol.name;
        defined.or_else(|| self.cx.parameter(Entry::new(name, name.into(), Some(ty))))
    }

    /// The value of a variable's definition, if it is a plain polynomial that is exact as it stands.
    pub(super) fn definition(&mut self, expr: &Expr, ty: Integer) -> Option<Polynomial> {
        let mut divides = |node: &Expr| {
            matches!(node.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr, ..))
        };
        if syntax::reaches_memory(expr) || expr.any(&mut divides) {
            return None;
        }
        let is_plain = |value: &Polynomial| value.terms().all(|(_, by)| by.piece_count() == Ok(1));
        self.on_entry(|this| this.converted(expr, ty).filter(is_plain))
    }

    /// Evaluates with the values that variables have on entry to the region, if that needs no test.
    pub(super) fn on_entry<T>(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let (environment, mark) = (std::mem::take(&mut self.environment), self.cx.mark());
        let value =
            self.attempt(|this| this.nested(evaluate)?.filter(|_| this.cx.only_pins_since(mark)));
        self.environment = environment;
        value
    }

    /// The value that an assignment, `++` or `--` gives its integer target.
    pub fn assigned_integer(&mut self, expr: &Expr) -> Option<Polynomial> {
        let target = syntax::target(expr)?;
        let to = target.ty.as_integer()?;
        match &expr.kind {
            ExprKind::Assign(None, _, value) => self.converted(value, to),
            ExprKind::Assign(Some(operator), _, value) => {
                let (value, from) = self.operation(*operator, target, value)?;
                self.cx.convert(value, from, to, expr)
            }
            ExprKind::Step { up, .. } if to.rank != Rank::Bool => {
                Some(self.integer(target)?.add(&self.cx.constant(if *up { 1 } else { -1 })))
            }
            _ => None,
        }
    }
}
