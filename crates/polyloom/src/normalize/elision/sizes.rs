//! The sizes of blocks, in terms of the values that the region is entered with.

use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::syntax::{self, INT};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use std::collections::BTreeMap;

/// Values that are copied into each other's places may double with each statement.
const MOST_NODES: usize = 200;

/// Formulas that integer variables equal at some point of the region's outermost statements.
#[derive(Default)]
pub struct Sizes(BTreeMap<SymbolId, Expr>);

impl Sizes {
    pub fn assign(&mut self, region: &Region, id: SymbolId, value: &Expr) {
        let symbol = region.symbol(id);
        let is_followed = symbol.storage.is_automatic() && !symbol.address_escapes;
        let formula = self.formula(region, value).filter(|_| is_followed).and_then(|it| {
            let name = symbol.ty.as_integer().and(symbol.ty.specifier())?;
            Some(if it.has_type(&symbol.ty) { it } else { it.cast(&name, symbol.ty.decayed()) })
        });
        match formula {
            Some(formula) => self.0.insert(id, formula),
            None => self.0.remove(&id),
        };
    }

    pub fn forget(&mut self, id: SymbolId) {
        self.0.remove(&id);
    }

    /// The value by constants, outer variables and integers in memory, none of which may change.
    /// It cannot trap.
    pub fn formula(&self, region: &Region, value: &Expr) -> Option<Expr> {
        use BinaryOp::{Comma, Div, Rem};
        value.ty.as_integer()?;
        let mut copy = Expr { spelling: None, ..value.clone() };
        match &value.kind {
            ExprKind::Variable(id) if self.0.contains_key(id) => return self.0.get(id).cloned(),
            _ if syntax::is_lvalue(value) => return is_outer(region, value).then_some(copy),
            ExprKind::Binary(Div | Rem, _, by) if !is_positive(by) => return None,
            ExprKind::Binary(Comma, ..) => return None,
            _ => value.is_computation().then_some(())?,
        }
        for operand in copy.operands_mut() {
            *operand = self.formula(region, operand)?;
        }
        let mut nodes = 0;
        copy.walk(&mut |_| nodes += 1);
        (nodes <= MOST_NODES).then_some(copy)
    }
}

fn is_positive(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Integer(1.., _))
}

/// Whether an lvalue is reached from a variable of the code around the region, by constant steps.
pub fn is_outer(region: &Region, lvalue: &Expr) -> bool {
    match &lvalue.kind {
        ExprKind::Variable(id) => {
            let symbol = region.symbol(*id);
            symbol.origin.is_some() && !matches!(symbol.storage, Storage::Region | Storage::Helper)
        }
        ExprKind::Member { base, .. } | ExprKind::Unary(UnaryOp::Deref, base) => {
            is_outer(region, base)
        }
        ExprKind::Index(base, index) => {
            matches!(index.kind, ExprKind::Integer(..)) && is_outer(region, base)
        }
        _ => false,
    }
}

/// Conditions under which a formula is no size that an allocator would refuse for being negative.
/// The model accepts them only if nothing in the region changes what the formula reads.
pub fn premises(formula: &Expr) -> Vec<Expr> {
    let int = Type::from(TypeKind::Integer(INT));
    let zero = Expr::at(ExprKind::Integer(0, "0".into()), int.clone(), formula.span);
    if syntax::is_lvalue(formula) {
        return vec![formula.clone().joined(BinaryOp::Ge, zero, int)];
    }
    let mut all: Vec<Expr> = formula.operands().into_iter().flat_map(premises).collect();
    if let ExprKind::Binary(BinaryOp::Sub, left, right) = &formula.kind {
        all.push(Expr::clone(left).joined(BinaryOp::Ge, Expr::clone(right), int));
    }
    all
}

/// The factors of the number of elements in a block of the product of `sizes`, after any header.
pub fn count<'t>(sizes: &'t [Expr], element: &Type, has_header: bool) -> Option<Vec<&'t Expr>> {
    let is_one = |it: &&Expr| matches!(it.kind, ExprKind::Integer(1, ref text) if &**text == "1");
    let is_header = |it: &Expr| matches!(it.kind, ExprKind::Constant(_));
    let mut factors: Vec<&Expr> =
        sizes.iter().flat_map(factors_of).filter(|it| !is_one(it)).collect();
    if has_header {
        let [Expr { kind: ExprKind::Binary(BinaryOp::Add, left, right), .. }] = factors[..] else {
            return None;
        };
        let rest = if is_header(left) { right } else { is_header(right).then_some(left)? };
        factors = factors_of(rest);
    }
    let bytes = i128::from(element.bytes()?);
    match factors.iter().position(|it| matches!(it.kind, ExprKind::Integer(it, _) if it == bytes)) {
        Some(at) => drop(factors.remove(at)),
        None => (bytes == 1).then_some(())?,
    }
    Some(factors)
}

/// A narrow unsigned product may wrap around, and so is one factor.
fn factors_of(term: &Expr) -> Vec<&Expr> {
    match (&term.kind, term.ty.as_integer()) {
        (ExprKind::Binary(BinaryOp::Mul, left, right), Some(ty)) if ty.signed || ty.bits == 64 => {
            [factors_of(left), factors_of(right)].concat()
        }
        (ExprKind::Cast(_, operand), Some(ty)) if ty.bits == 64 => factors_of(operand),
        _ => vec![term],
    }
}
