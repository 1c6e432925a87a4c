//! A pointer that is moved by bytes and cast back is moved by elements.
//!
//! ```c
//! row = (float *)((char *)image + y * pitch);    →    row = image + y * (pitch >> 2);
//! ```
//!
//! That the pitch is a whole number of elements is required.

use super::Pass;
use super::edit::{self, binary, literal};
use super::liveness::{Place, Replacement};
use super::terms::fits;
use crate::ir::syntax;
use crate::ir::tree::BinaryOp::{self, Add, Mul, Sub};
use crate::ir::tree::{Expr, ExprKind, StmtKind};
use crate::ir::types::{Float, Rank, TypeKind};

pub(super) fn run(pass: &mut Pass, place: &Place) -> Option<Replacement> {
    let mut casts = |it: &Expr| matches!(it.kind, ExprKind::Cast(..)) && it.ty.target().is_some();
    place.stmt.expressions().into_iter().any(|it| it.any(&mut casts)).then_some(())?;
    let (mut stmt, mut tests, mut is_changed) = (place.stmt.clone(), Vec::new(), false);
    let is_loop = matches!(stmt.kind, StmtKind::For { .. } | StmtKind::DoWhile(..));
    for expr in stmt.expressions_mut() {
        let certain: Vec<_> = syntax::certain_nodes(expr).into_iter().map(|it| it.id).collect();
        is_changed |= edit::rewrite(expr, &mut |node| {
            // The test comes first, and must not load what the statement might not.
            let may_load = !is_loop && certain.contains(&node.id);
            let mut division =
                Division { pass, size: size_of_target(node)?, may_load, tests: Vec::new() };
            let moved = division.pointer(node, node).filter(|it| it.id != bare(node).id)?;
            tests.append(&mut division.tests);
            Some(moved)
        });
    }
    is_changed.then_some(())?;
    pass.changes += 1;
    let premise = edit::require(tests, stmt.span);
    Some(Replacement::of(premise.into_iter().chain([stmt]).collect()))
}

/// In bytes, for a cast to a pointer to numbers of several bytes.
fn size_of_target(cast: &Expr) -> Option<i128> {
    let element = cast.ty.target().filter(|_| matches!(cast.kind, ExprKind::Cast(..)))?;
    let is_exact = !matches!(element.kind, TypeKind::Float(Float::Extended) | TypeKind::Complex(_));
    element.bytes().filter(|&size| is_exact && size > 1).map(i128::from)
}

/// Without the casts from one pointer to another.
fn bare(pointer: &Expr) -> &Expr {
    match &pointer.kind {
        ExprKind::Cast(_, operand) if operand.ty.target().is_some() => bare(operand),
        _ => pointer,
    }
}

struct Division<'a> {
    pass: &'a Pass<'a>,
    size: i128,
    may_load: bool,
    tests: Vec<Expr>,
}

impl Division<'_> {
    /// The same address, in the type of the `cast`.
    fn pointer(&mut self, pointer: &Expr, cast: &Expr) -> Option<Expr> {
        let pointer = bare(pointer);
        if cast.ty.stands_for(&pointer.ty) {
            return Some(pointer.clone());
        }
        let ExprKind::Binary(op @ (Add | Sub), a, b) = &pointer.kind else { return None };
        (pointer.ty.target()?.as_integer()?.rank == Rank::Char).then_some(())?;
        let (start, bytes) = if a.ty.target().is_some() { (a, b) } else { (b, a) };
        Some(binary(self.pointer(start, cast)?, *op, self.elements(bytes, true)?))
    }

    /// The quotient of a number of bytes, in its own type. Only if it `may_test` does it add a test.
    fn elements(&mut self, bytes: &Expr, may_test: bool) -> Option<Expr> {
        let ty = bytes.ty.as_integer()?;
        let count = self.tests.len();
        let mut by_parts = |may_test| match &bytes.kind {
            ExprKind::Integer(value, _) if value % self.size == 0 => {
                Some(literal(value / self.size))
            }
            ExprKind::Cast(_, operand)
                if fits(&operand.ty, &bytes.ty)
                    || ty.bits == 64 && operand.ty.as_integer().is_some() =>
            {
                self.elements(operand, may_test)
            }
            // Bytes and elements would wrap around at different places.
            _ if !ty.signed && ty.bits < 64 => None,
            ExprKind::Binary(op @ (Add | Sub), a, b) => {
                Some(binary(self.elements(a, may_test)?, *op, self.elements(b, may_test)?))
            }
            ExprKind::Binary(Mul, a, b) => [(b, a), (a, b)].into_iter().find_map(|(own, other)| {
                Some(binary(self.elements(own, may_test)?, Mul, Expr::clone(other)))
            }),
            _ => None,
        };
        let quotient = by_parts(false).or_else(|| may_test.then(|| by_parts(true))?);
        self.tests.truncate(if quotient.is_some() { usize::MAX } else { count });
        edit::converted(quotient.or_else(|| may_test.then(|| self.tested(bytes))?)?, &bytes.ty)
    }

    /// The quotient of a stride that the region does not change.
    fn tested(&mut self, stride: &Expr) -> Option<Expr> {
        let defined = edit::substituted(stride, &self.pass.definitions);
        let is_fixed = self.pass.is_fixed(&defined, &self.pass.changing)
            && !matches!(stride.kind, ExprKind::Integer(..))
            && (edit::is_address(stride) || self.may_load && edit::is_copy(stride));
        is_fixed.then_some(())?;
        let rest = binary(stride.clone(), BinaryOp::BitAnd, literal(self.size - 1));
        self.tests.push(binary(rest, BinaryOp::Eq, literal(0)));
        Some(binary(stride.clone(), BinaryOp::Shr, literal(self.size.ilog2().into())))
    }
}
