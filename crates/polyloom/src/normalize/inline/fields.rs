//! Sizes that the function has copied from struct to struct, or between a struct and a variable,
//! become one, so that the model sees images of one shape.
//!
//! ```c
//! t->cols = in->cols; … t->cell[y * t->cols + x]    →    Require(t->cols == in->cols);
//!                                                        … t->cell[y * in->cols + x]
//! ```
//!
//! The assignment is only a hint, and shows that both fields can be read. The model tests that they
//! are equal on entry, and that nothing in the region changes either.

use crate::diag::Span;
use crate::front::site::Site;
use crate::ir::effects::{Effects, Object};
use crate::ir::region::{Region, SymbolId};
use crate::ir::syntax;
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use std::rc::Rc;

/// A pointer variable and an integer member of its target, or an integer variable alone.
type Field = (SymbolId, Option<Rc<str>>);

pub fn unify(site: Site, region: &mut Region) {
    let mut tests = Vec::new();
    for (target, source) in copies(site).into_iter().rev() {
        tests.extend(replace(region, &target, &source));
    }
    region.body.splice(..0, tests);
}

fn field(expr: &Expr) -> Option<Field> {
    expr.ty.as_integer()?;
    match &expr.kind {
        ExprKind::Member { base, field, arrow: true } => {
            Some((base.variable()?, Some(field.clone())))
        }
        _ => Some((expr.variable()?, None)),
    }
}

/// The assignments of one field to another that always run before the site, in their order. Only
/// those count after which nothing can have freed either struct.
fn copies(site: Site) -> Vec<(Field, Field)> {
    let mut earlier: &[Stmt] = &[];
    site.function.body.each_statement(&mut |statement| {
        if let StmtKind::Block(list) = &statement.kind
            && let Some(at) = list.iter().position(|it| std::ptr::eq(it, &site.statements[0]))
        {
            earlier = &list[..at];
        }
    });
    let is_plain = |statement: &&Stmt| {
        let effects = Effects::of_statements(site.program, [*statement]);
        let mut jumps = |it: &Stmt| matches!(it.kind, StmtKind::Labeled(..) | StmtKind::Case(..));
        effects.writes_only(|it| it != Object::Unknown)
            && !statement.any(&mut jumps)
            && site.stream.file.directives_in(statement.span.to(site.statements[0].span)).is_empty()
    };
    let count = earlier.iter().rev().take_while(is_plain).count();
    let mut found = Vec::new();
    for statement in &earlier[earlier.len() - count..] {
        for (target, source, ty, at) in assignments(site, statement) {
            let is_kept = |(id, name): &Field| {
                let since = Extent { start: at, end: site.extent().end };
                let is_whole = |name| {
                    let member = site.program.member(&site.entity(*id).ty, name);
                    member.is_some_and(|it| !it.is_bit_field)
                };
                site.unit.is_private(*id)
                    && site.unit.uses.changes_within(*id, since).is_empty()
                    && name.as_deref().is_none_or(is_whole)
            };
            let Some(from) = field(source).filter(|_| ty.is_same_as(&source.ty)) else { continue };
            if is_kept(&target) && is_kept(&from) {
                // A variable takes the place of a field, and not the reverse.
                match (&target.1, &from.1) {
                    (Some(_), _) => found.push((target, from)),
                    (None, Some(_)) => found.push((from, target)),
                    (None, None) => {}
                }
            }
        }
    }
    found
}

/// What a statement sets, with the value, its own type, and the token from which on it holds.
fn assignments<'a>(site: Site<'a>, statement: &'a Stmt) -> Vec<(Field, &'a Expr, &'a Type, usize)> {
    let initialized = statement.declared().iter().filter_map(|&id| {
        let (entity, value) = (site.entity(id), site.entity(id).initializer.as_deref()?);
        Some(((id, None), value, &entity.ty, value.extent.end))
    });
    let parts = match &statement.kind {
        StmtKind::Expr(expr) => syntax::chain(expr, BinaryOp::Comma),
        _ => Vec::new(),
    };
    let assigned = parts.into_iter().filter_map(|part| {
        let ExprKind::Assign(None, target, value) = &part.kind else { return None };
        Some((field(target)?, &**value, &target.ty, part.extent.end))
    });
    initialized.chain(assigned).collect()
}

/// Puts the program's field `source` in place of `target`, if the region reads both. Gives the test.
fn replace(region: &mut Region, target: &Field, source: &Field) -> Option<Stmt> {
    let symbols = region.symbols.iter().map(|it| it.origin).collect::<Vec<_>>();
    let is = |expr: &Expr, wanted: &Field| {
        field(expr).is_some_and(|(id, name)| symbols[id.0] == Some(wanted.0) && name == wanted.1)
    };
    let (mut reads, mut is_changed) = ([None, None], false);
    for stmt in &region.body {
        stmt.walk(&mut |node| {
            for (read, wanted) in reads.iter_mut().zip([target, source]) {
                *read = read.or(is(node, wanted).then_some(node));
                let is_address = matches!(node.kind, ExprKind::Unary(UnaryOp::Address, _));
                is_changed |= (node.stores() || is_address) && is(node.operands()[0], wanted);
            }
        });
    }
    let [old, new] = [reads[0]?.clone(), reads[1]?.clone()];
    (!is_changed && target != source).then_some(())?;
    let mut body = std::mem::take(&mut region.body);
    for stmt in &mut body {
        stmt.each_expression_mut(&mut |expr| {
            expr.walk_mut(&mut |node| {
                if is(node, target) {
                    *node = Expr { span: node.span, ..new.clone() };
                    node.renumber(&mut || region.new_id());
                } else if node.any(&mut |it| is(it, source)) {
                    node.spelling = None;
                }
            })
        });
    }
    region.body = body;
    let mut test = old.joined(BinaryOp::Eq, new, TypeKind::Integer(syntax::INT).into());
    test.renumber(&mut || region.new_id());
    Some(Stmt::made(StmtKind::Require(test), Span::default()))
}
