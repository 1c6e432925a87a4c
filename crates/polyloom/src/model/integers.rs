//! Integer expressions as polynomials, by C's rules.
//!
//! Signed arithmetic is exact, since overflow is undefined. Unsigned and narrow arithmetic is done
//! as in a ring: its result is only congruent to C's, and is required to be in range at the moment
//! it is compared, divided or widened. So `a[i + k]` with `size_t i` and negative `k` costs nothing.

use super::needs::{Bounded, Need};
use super::parameters::{Entry, Kind, LARGEST};
use super::polynomial::{self, Polynomial};
use super::sets;
use super::syntax;
use super::walker::{Value, Walker};
use crate::ir::region::SymbolId;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Integer, Rank};
use polyloom_isl::{PwAff, Set};

/// A macro up to this size that cannot be overridden is a constant, so that filters can be unrolled.
const SMALL_MACRO: i64 = 64;
pub const MOST_PIECES: usize = 24;

pub const INT: Integer = Integer { rank: Rank::Int, signed: true, bits: 32 };
pub const WIDE: Integer = Integer { rank: Rank::LongLong, signed: true, bits: 64 };

pub fn promoted(ty: Integer) -> Integer {
    if ty.rank < Rank::Int { INT } else { ty }
}

/// The type in which a binary operator computes.
pub fn operation_type(operator: BinaryOp, left: &Expr, right: &Expr) -> Option<Integer> {
    let (left, right) = (left.ty.as_integer()?, right.ty.as_integer()?);
    let shifts = matches!(operator, BinaryOp::Shl | BinaryOp::Shr);
    Some(if shifts { promoted(left) } else { common(left, right) })
}

/// The type that the usual arithmetic conversions give.
pub fn common(left: Integer, right: Integer) -> Integer {
    let (left, right) = (promoted(left), promoted(right));
    if (left.bits, !left.signed) >= (right.bits, !right.signed) { left } else { right }
}

impl Walker<'_> {
    /// Whether arithmetic in the type wraps around.
    pub fn is_ring(&self, ty: Integer) -> bool {
        !ty.signed || ty.rank < Rank::Int || self.region.dialect.signed_wraps
    }

    /// A polynomial that is congruent to the expression, and equal to it unless its type wraps.
    pub fn integer(&mut self, expr: &Expr) -> Option<Polynomial> {
        let ty = expr.ty.as_integer().filter(|_| !expr.ty.is_volatile)?;
        let value = match &expr.kind {
            ExprKind::Integer(value, _) => self.literal(*value)?,
            ExprKind::Macro { name, value, overridable } => {
                self.macro_value(name, i64::try_from(*value).ok()?, *overridable, ty)?
            }
            ExprKind::Constant(size) => {
                self.parameter(Entry::new(size, size.to_string(), Some(ty)))?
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
                self.converted(operand, ty)?.scale(-1).add(&self.constant(-1))
            }
            _ if super::conditions::is_logical(expr) => {
                let holds = self.condition(expr)?;
                sets::simplified(&holds.indicator(), &self.domain).ok()?.into()
            }
            ExprKind::Binary(BinaryOp::Sub, to, from) if syntax::pointee(&to.ty).is_some() => {
                self.distance(to, from)?
            }
            ExprKind::Binary(operator, left, right) => self.arithmetic(*operator, left, right)?.0,
            ExprKind::Conditional(test, yes, no) => {
                let holds = self.condition(test)?;
                let yes = self.within(&holds, |this| this.converted(yes, ty))?;
                let no = self.within(&holds.complement(), |this| this.converted(no, ty))?;
                self.choice(&holds, &yes, &no)?
            }
            ExprKind::Call(Callee::Pure(name), arguments) => match (&**name, &arguments[..]) {
                ("abs" | "labs" | "llabs" | "imaxabs", [operand]) => {
                    let value = self.converted(operand, ty)?;
                    let holds = self.affine(&value)?.non_negative_set();
                    self.choice(&holds, &value, &value.scale(-1))?
                }
                _ => return None,
            },
            ExprKind::Call(Callee::Helper(helper), arguments) => self.call(*helper, arguments)?,
            ExprKind::Step { .. } => {
                self.stepped.as_ref().filter(|(node, _)| *node == expr.id)?.1.clone().into()
            }
            _ => return None,
        };
        let simple = |by: &PwAff| by.piece_count().is_ok_and(|count| count <= MOST_PIECES);
        value.terms().all(|(_, by)| simple(by)).then(|| value.clone())
    }

    fn literal(&self, value: i128) -> Option<Polynomial> {
        // The top of the 64-bit range is congruent to small negative numbers.
        let value = value as i64;
        (value.unsigned_abs() <= LARGEST.unsigned_abs()).then(|| self.constant(value))
    }

    fn macro_value(
        &mut self,
        name: &str,
        value: i64,
        overridable: bool,
        ty: Integer,
    ) -> Option<Polynomial> {
        let constant = self.literal(value.into())?;
        if self.lessons.pinned.contains(name) || (!overridable && value.abs() <= SMALL_MACRO) {
            self.needs.push(Need::Pin { name: name.into(), value, overridable });
            return Some(constant);
        }
        let mut entry = Entry::new(name, name.into(), Some(ty));
        (entry.kind, entry.parameter.known_value) = (Kind::Macro, Some(value));
        self.parameter(entry)
    }

    pub fn parameter(&mut self, entry: Entry) -> Option<Polynomial> {
        let index = self.parameters.add(entry);
        Some(self.parameters.function(index, self.depth()).ok()?.into())
    }

    pub fn integer_variable(&mut self, symbol: SymbolId) -> Option<Polynomial> {
        let value = match self.bindings.get(&symbol).map(|binding| &binding.value) {
            None => return self.entry_value(symbol),
            Some(Value::Integer(value)) => value.clone(),
            Some(Value::Exit(counted)) => counted.exit()?.into(),
            Some(_) => return None,
        };
        Some(value.at_depth(self.depth()))
    }

    /// The value that an integer variable has on entry to the region.
    pub fn entry_value(&mut self, id: SymbolId) -> Option<Polynomial> {
        let symbol = self.region.symbol(id);
        let ty = symbol.ty.as_integer().filter(|_| self.has_entry_value(id))?;
        self.watch_variable(id, false);
        let defined = symbol.definition.as_ref().and_then(|value| self.definition(value, ty));
        defined.or_else(|| self.parameter(Entry::new(&symbol.name, symbol.name.clone(), Some(ty))))
    }

    /// The value of a variable's definition, if it is a plain polynomial that is exact as it stands.
    fn definition(&mut self, expr: &Expr, ty: Integer) -> Option<Polynomial> {
        let divides = |node: &Expr| {
            matches!(node.kind, ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr, ..))
        };
        if syntax::reaches_memory(expr) || syntax::any(expr, &divides) {
            return None;
        }
        let (bindings, needs) = (std::mem::take(&mut self.bindings), self.needs.len());
        let value = self.nested(|this| {
            this.attempt(|this| {
                let value = this.converted(expr, ty)?;
                let plain = value.terms().all(|(_, by)| by.piece_count() == Ok(1));
                let free = this.needs[needs..].iter().all(|need| matches!(need, Need::Pin { .. }));
                (plain && free).then_some(value)
            })
        });
        self.bindings = bindings;
        value?
    }

    /// The expression converted to a type.
    pub fn converted(&mut self, expr: &Expr, to: Integer) -> Option<Polynomial> {
        let value = self.integer(expr)?;
        self.convert(value, expr.ty.as_integer()?, to, expr)
    }

    pub fn convert(
        &mut self,
        value: Polynomial,
        from: Integer,
        to: Integer,
        source: &Expr,
    ) -> Option<Polynomial> {
        if to.rank == Rank::Bool && from.rank != Rank::Bool {
            let holds = self.exact_affine(value, from, source)?.non_zero_set();
            return Some(sets::simplified(&holds.indicator(), &self.domain).ok()?.into());
        }
        if to.bits > from.bits {
            self.exact(value, from, source)
        } else if self.is_ring(to) || to.bits == 64 || (from.signed && from.bits == to.bits) {
            Some(value)
        } else {
            self.in_range(value, to, source)
        }
    }

    /// The value of type `ty` that `value` is congruent to.
    pub fn exact(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<Polynomial> {
        if self.is_ring(ty) { self.in_range(value, ty, source) } else { Some(value) }
    }

    pub fn exact_affine(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<PwAff> {
        let value = self.affine(&value)?.into();
        Some(self.exact(value, ty, source)?.affine)
    }

    fn in_range(&mut self, value: Polynomial, ty: Integer, source: &Expr) -> Option<Polynomial> {
        if let Some(constant) = value.as_constant() {
            let wrapped = (i128::from(constant) - ty.min()).rem_euclid(1 << ty.bits) + ty.min();
            return self.literal(wrapped).filter(|_| wrapped <= LARGEST.into());
        }
        self.require_in(&value, ty, &syntax::quoted(source, "an integer"))?;
        Some(value)
    }

    /// Needs a value, which the report calls `what`, to lie in the range of a type.
    pub fn require_in(&mut self, value: &Polynomial, ty: Integer, what: &str) -> Option<()> {
        let range = (ty.min().max(-(1 << 62)) as i64, ty.max().min(1 << 62) as i64);
        let text = || format!("{what} does not wrap around");
        if value.products.values().any(sets::varies) {
            // A product in fewer bits than an `int` has is meant to wrap.
            (ty.rank >= Rank::Int && self.domain.is_bounded().ok()?).then_some(())?;
            let domain = self.domain.clone();
            self.needs.push(Need::Within(Bounded {
                value: value.clone(),
                domain,
                range,
                text: text(),
            }));
        } else {
            let affine = self.affine(value)?;
            self.avoid(&sets::outside(&affine, range.0, range.1), text)?;
        }
        Some(())
    }

    /// The polynomial as an affine function, with new parameters for products of old ones.
    pub fn affine(&mut self, value: &Polynomial) -> Option<PwAff> {
        let (mut sum, depth) = (value.affine.clone(), sets::depth_of(&value.affine));
        for (monomial, by) in &value.products {
            sum = sum.add(&if sets::varies(by) {
                monomial.iter().try_fold(by.clone(), |product, &factor| {
                    Some(product.scale(self.pin(&self.parameters.factor_value(factor, 0))?))
                })?
            } else {
                let (constant, rest) = self.parameters.factorize(by).ok()?;
                let monomial = polynomial::multiply(monomial, &rest);
                self.parameters.monomial_value(&monomial, depth).ok()?.scale(constant)
            });
        }
        Some(sum)
    }

    /// `yes` on the set and `no` outside it.
    pub fn choice(&self, set: &Set, yes: &Polynomial, no: &Polynomial) -> Option<Polynomial> {
        let chosen = yes.or_else(set, no);
        let chosen = chosen.map(|by| sets::simplified(by, &self.domain).unwrap_or(by.clone()));
        (chosen.affine.piece_count().ok()? <= MOST_PIECES).then_some(chosen)
    }

    /// The value that an assignment, `++` or `--` gives its integer target.
    pub fn assigned_integer(&mut self, expr: &Expr) -> Option<Polynomial> {
        let target = syntax::target(expr)?;
        let to = target.ty.as_integer()?;
        let (value, from) = match &expr.kind {
            ExprKind::Assign(None, _, value) => return self.converted(value, to),
            ExprKind::Assign(Some(operator), _, value) => {
                self.arithmetic(*operator, target, value)?
            }
            ExprKind::Step { up, .. } if to.rank != Rank::Bool => {
                return Some(self.integer(target)?.add(&self.constant(if *up { 1 } else { -1 })));
            }
            _ => return None,
        };
        self.convert(value, from, to, expr)
    }
}
