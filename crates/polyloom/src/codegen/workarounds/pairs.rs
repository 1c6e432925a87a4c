//! Keeps gcc 12 from fusing a product into its sum against `-ffp-contract=off`.
//!
//! Where neighbouring elements get `a * b - c` and `d * e + f`, as the parts of a complex product
//! do, its vectorizer makes one `vfmaddsub` of them. A barrier around each product prevents that and
//! still vectorizes. A product in a helper or of a complex type cannot be given one, so with that
//! compiler its region runs as written.

use crate::ir::region::Helper;
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::TypeKind;
use crate::loops::{Op, Value};
use crate::model::scop::Scop;
use itertools::Itertools;
use polyloom_isl::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    None,
    Barriers,
    Fallback,
}

pub fn remedy(scop: &Scop) -> Result<Remedy> {
    let region = &scop.region;
    let all = || region.body.iter().chain(region.helpers.iter().flat_map(|helper| &helper.body));
    let is_complex_product = |node: &Expr| {
        matches!(operator(node), Some(BinaryOp::Mul | BinaryOp::Div))
            && matches!(node.ty.kind, TypeKind::Complex(_))
    };
    if holds(all(), is_complex_product) {
        return Ok(Remedy::Fallback);
    }
    let is_sum = |node: &Expr| {
        operator(node) == Some(BinaryOp::Add) && matches!(node.ty.kind, TypeKind::Float(_))
    };
    let may_alternate = (holds(all(), is_sum) && may_fold_signs(scop))
        || (holds(all(), is_difference) && stores_pairs(scop)?);
    if !may_alternate || !holds(all(), is_product) {
        return Ok(Remedy::None);
    }
    let starts_with_result = |node: &Expr| {
        matches!(minuend(node).map(|it| &it.kind), Some(ExprKind::Call(Callee::Helper(id), _))
            if returns_product(&region.helpers[id.0]))
    };
    let is_out_of_reach =
        region.helpers.iter().any(subtracts_from_product) || holds(all(), starts_with_result);
    Ok(if is_out_of_reach { Remedy::Fallback } else { Remedy::Barriers })
}

/// Puts a barrier around the value if it is a product.
pub fn shield(value: &mut Value) {
    match (&value.op, &value.operands[..]) {
        _ if !value.is_float() => {}
        (Op::Binary(BinaryOp::Mul), _) => {
            value.spelling = None;
            value.wrap(Op::Barrier("PL_ROUNDED"));
        }
        (Op::Assign(Some(BinaryOp::Mul)), [target, factor]) if !target.has_side_effects() => {
            let mut product =
                Op::Binary(BinaryOp::Mul).of([target.clone(), factor.clone()], &value.ty);
            product.wrap(Op::Barrier("PL_ROUNDED"));
            *value = target.clone().assigned(None, product);
        }
        _ => {}
    }
}

fn is_product(node: &Expr) -> bool {
    operator(node) == Some(BinaryOp::Mul) && matches!(node.ty.kind, TypeKind::Float(_))
}

/// The compiler makes a difference of `a + -b` too.
fn is_difference(node: &Expr) -> bool {
    let is_negation = matches!(node.kind, ExprKind::Unary(UnaryOp::Minus, _));
    (is_negation || operator(node) == Some(BinaryOp::Sub))
        && matches!(node.ty.kind, TypeKind::Float(_))
}

fn operator(node: &Expr) -> Option<BinaryOp> {
    match node.kind {
        ExprKind::Binary(op, ..) | ExprKind::Assign(Some(op), ..) => Some(op),
        _ => None,
    }
}

fn minuend(node: &Expr) -> Option<&Expr> {
    (operator(node) == Some(BinaryOp::Sub)).then(|| node.operands()[0])
}

fn holds<'s>(code: impl IntoIterator<Item = &'s Stmt>, test: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    code.into_iter().for_each(|stmt| stmt.walk(&mut |node| found |= test(node)));
    found
}

/// Whether `value` is a product, or something that the helper sets to one.
fn may_be_product(helper: &Helper, value: &Expr) -> bool {
    let sets = |node: &Expr| {
        matches!(&node.kind, ExprKind::Assign(_, target, new)
            if syntax::same(target, value) && (is_product(node) || is_product(new)))
    };
    is_product(value) || holds(&helper.body, sets)
}

fn subtracts_from_product(helper: &Helper) -> bool {
    holds(&helper.body, |node| minuend(node).is_some_and(|it| may_be_product(helper, it)))
}

fn returns_product(helper: &Helper) -> bool {
    let mut found = false;
    for stmt in &helper.body {
        stmt.each_statement(&mut |inner| {
            found |=
                matches!(&inner.kind, StmtKind::Return(Some(it)) if may_be_product(helper, it));
        });
    }
    found
}

/// Whether a factor may be -1 for one element and 1 for the next once a loop is written out: it
/// comes from a counter, or from a declared table that the region only reads.
fn may_fold_signs(scop: &Scop) -> bool {
    let accesses = || scop.statements.iter().flat_map(|statement| &statement.accesses);
    let is_table = |id| {
        let array = scop.array(id);
        let symbol = array.symbol.map(|symbol| scop.region.symbol(symbol));
        symbol.is_some_and(|it| it.ty.is_array())
            && (array.home.is_none() || !accesses().any(|it| it.array == id && it.writes))
            && (array.rank == 1 || array.element.is_const || array.home.is_none())
    };
    scop.array_ids().any(is_table)
        || scop.statements.iter().any(|it| !it.values_outside_subscripts().is_empty())
}

/// Whether different code may compute neighbouring numbers of one object.
fn stores_pairs(scop: &Scop) -> Result<bool> {
    let chooses = |node: &Expr| {
        matches!(node.kind, ExprKind::Conditional(..)) && node.any(&mut |it| is_difference(it))
    };
    let writes = scop.statements.iter().flat_map(|statement| {
        let own = statement.accesses.iter().filter(|access| access.writes);
        own.map(move |write| (statement, write, scop.array(write.array)))
    });
    let writes =
        writes.filter(|(.., array)| array.rank > 0 && array.element.as_integer().is_none());
    for writes in writes.into_group_map_by(|(.., array)| array.symbol).into_values() {
        let has_parts =
            writes.iter().any(|(.., it)| !matches!(it.element.kind, TypeKind::Float(_)));
        if has_parts || !writes.iter().map(|(_, it, _)| (it.array, &it.suffix)).all_equal() {
            return Ok(true);
        }
        let elements = writes.iter().map(|(owner, it, _)| owner.domain.apply(&it.relation));
        for (a, b) in elements.collect_vec().iter().tuple_windows() {
            if a.is_disjoint(b)? {
                return Ok(true);
            }
        }
    }
    Ok(holds(&scop.region.body, chooses))
}
