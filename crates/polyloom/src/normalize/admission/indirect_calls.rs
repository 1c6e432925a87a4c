//! Devirtualization: a call through a pointer becomes a call of each function that it may lead to.
//!
//! ```c
//! op f = twice; … y = f(x);        →    y = twice(x);
//! y = table[k](x);                 →    if (k == 0) y = twice(x); else y = half(x);
//! c->transform(block);             →    Require(c->transform == dct); dct(block);
//! ```
//!
//! The pointer and the table never change, or the pointer is a parameter that the call at hand
//! gives a function. For any other pointer, the functions of the file whose addresses are taken are
//! a guess. The model makes that a run-time test, with the original loops as the fallback.

use super::Admission;
use crate::ir::effects::{UseKind, has_effect};
use crate::ir::program::{Binding, EntityKind, Function};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use itertools::Itertools;

/// Each repeats the calling statement.
const MOST_GUESSES: usize = 4;
const MOST_ENTRIES: usize = 8;
/// Of pointers that are set from one another.
const MOST_COPIES: usize = 4;

/// A function that a call may run, and the test under which it does.
type Target = (Expr, Expr);

impl Admission<'_> {
    pub(super) fn devirtualize(&mut self, body: &mut Vec<Stmt>) {
        let mut is_indirect = false;
        for stmt in body.iter() {
            stmt.walk(&mut |node| is_indirect |= is_pointer(&node.ty) && leads_to_code(&node.ty));
        }
        if !is_indirect {
            return;
        }
        for stmt in body.iter_mut() {
            stmt.each_expression_mut(&mut |expr| expr.walk_mut(&mut |node| self.name_known(node)));
        }
        self.dispatch_in(body);
        // A pointer whose every use has gone needs no declaration.
        let mut used = Vec::new();
        for stmt in body.iter() {
            stmt.each_statement(&mut |inner| {
                for expr in inner.expressions() {
                    let own = inner.declared().first().copied();
                    expr.walk(&mut |node| {
                        used.extend(node.variable().filter(|&id| Some(id) != own))
                    });
                }
            });
        }
        let entities = &self.site.program.entities;
        let is_idle = |id: SymbolId| entities.get(id.0).is_some_and(|it| leads_to_code(&it.ty));
        for stmt in body {
            stmt.each_statement_mut(&mut |inner| {
                if let StmtKind::Declare(id, values) = &inner.kind
                    && is_idle(*id)
                    && !used.contains(id)
                    && values
                        .iter()
                        .all(|it| it.operands().last().is_some_and(|it| it.is_formula()))
                {
                    inner.kind = StmtKind::Block(Vec::new());
                }
            });
        }
    }

    /// Puts their names in place of the known functions that a node calls, passes or assigns.
    fn name_known(&mut self, node: &mut Expr) {
        let first = match node.kind {
            ExprKind::Call(..) => 0,
            ExprKind::Assign(..) => 1,
            _ => return,
        };
        for operand in node.operands_mut().into_iter().skip(first) {
            let is_name = operand.variable().is_some() && !is_pointer(&operand.ty);
            if leads_to_code(&operand.ty)
                && !is_name
                && let Some(name) = self.known_function(operand, MOST_COPIES)
            {
                self.forget_text(operand);
                *operand = name;
            }
        }
    }

    /// The name of the function that a pointer always leads to, if the site can write it.
    pub(super) fn known_function(&mut self, pointer: &Expr, depth: usize) -> Option<Expr> {
        let (site, pointer) = (self.site, bare(pointer));
        let value = match &pointer.kind {
            ExprKind::Variable(id) => {
                if let Some((_, name)) = self.bindings.iter().find(|it| it.0 == *id) {
                    return Some(name.clone());
                }
                if matches!(site.program.entities.get(id.0)?.kind, EntityKind::Function(_)) {
                    return self.can_name(*id).then(|| pointer.clone());
                }
                self.lasting_value(*id)?
            }
            ExprKind::Index(table, index) => {
                // A macro or an enumerator may have another value in another build.
                let is_literal = site.stream.expansions_at(index.extent).next().is_none();
                let ExprKind::Integer(at, _) = index.kind else { return None };
                is_literal.then_some(())?;
                self.table_entries(table)?.into_iter().nth(at.try_into().ok()?)?
            }
            _ => return None,
        };
        self.known_function(&value, depth.checked_sub(1)?)
    }

    fn can_name(&self, id: SymbolId) -> bool {
        self.site.is_nameable(id) && self.site.sees(id, self.site.extent())
    }

    /// The initializer of a variable that nothing changes afterwards.
    fn lasting_value(&mut self, id: SymbolId) -> Option<Expr> {
        let entity = self.site.program.entities.get(id.0)?;
        let (value, element) = (entity.initializer.as_deref()?, entity.ty.element());
        let mut changes = self.site.unit.uses.of(id).iter().filter(|it| !it.through);
        let is_kept = changes.all(|it| !it.kind.may_write() || it.at == entity.scope.start);
        let is_fixed = element.is_const || (is_kept && !entity.is_exposed);
        (is_fixed && !element.is_volatile && entity.binding == Binding::Fixed).then_some(())?;
        self.context.assumptions.rely_on(entity.specifiers).ok()?;
        self.context.assumptions.rely_on(entity.declarator.to(value.extent)).ok()?;
        Some(value.clone())
    }

    fn table_entries(&mut self, table: &Expr) -> Option<Vec<Expr>> {
        table.ty.is_array().then_some(())?;
        match self.lasting_value(table.variable()?)?.kind {
            ExprKind::List(entries) => Some(entries),
            _ => None,
        }
    }

    /// Notes that the trees no longer say what the text of a pointer does.
    fn forget_text(&mut self, pointer: &Expr) {
        let site = self.site;
        self.context.unspellable.insert(pointer.extent.start);
        pointer.walk(&mut |node| {
            let outer = node.variable().filter(|id| id.0 < site.program.entities.len());
            let outer = outer.filter(|&id| site.is_nameable(id));
            self.region.unnamed.extend(outer.map(|id| site.entity(id).name.to_string()));
        });
    }

    fn dispatch_in(&mut self, list: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(list) {
            match self.dispatched(&stmt) {
                Some(parts) => list.extend(parts),
                None => {
                    self.dispatch_inside(&mut stmt);
                    list.push(stmt);
                }
            }
        }
    }

    fn dispatch_inside(&mut self, stmt: &mut Stmt) {
        let children = match &mut stmt.kind {
            StmtKind::Block(list) => return self.dispatch_in(list),
            StmtKind::For { body, .. } => vec![&mut **body],
            _ => stmt.children_mut(),
        };
        for child in children {
            match self.dispatched(child) {
                Some(parts) => child.kind = StmtKind::Block(parts),
                None => self.dispatch_inside(child),
            }
        }
    }

    /// What stands for a simple statement that always calls through one pointer.
    fn dispatched(&mut self, stmt: &Stmt) -> Option<Vec<Stmt>> {
        let made = |kind| Stmt::made(kind, stmt.span);
        let (mut parts, code) = match &stmt.kind {
            StmtKind::Expr(_) | StmtKind::Return(Some(_)) => (Vec::new(), stmt.clone()),
            StmtKind::Declare(id, values) if values.len() == 1 => (
                vec![made(StmtKind::Declare(*id, Vec::new()))],
                made(StmtKind::Expr(values[0].clone())),
            ),
            _ => return None,
        };
        let expr = code.expressions().pop()?;
        let call = syntax::certain_nodes(expr).into_iter().find(|it| pointer_of(it).is_some())?;
        let pointer = pointer_of(call)?;
        // The tests come first, so nothing before the call may change what they read.
        let is_plain = !pointer.any(&mut |it| it.variable().is_some_and(|id| self.is_added(id)))
            && !has_effect(self.site.program, pointer)
            && !expr.operands().into_iter().any(syntax::has_side_effects)
            && !expr.any(&mut |it| matches!(it.kind, ExprKind::Binary(BinaryOp::Comma, ..)));
        is_plain.then_some(())?;
        let targets = match self.listed_targets(pointer) {
            Some(targets) => targets,
            None => {
                let targets = self.guessed_targets(pointer, call)?;
                let int = self.site.unit.target.int();
                let tests = targets.iter().map(|it| it.1.clone());
                let any = tests.reduce(|a, b| a.joined(BinaryOp::Or, b, int.clone()))?;
                parts.push(made(StmtKind::Require(any)));
                targets
            }
        };
        let mut chain = None;
        for (name, test) in targets.into_iter().rev() {
            let mut copy = code.clone();
            copy.each_expression_mut(&mut |expr| {
                expr.walk_mut(&mut |node| {
                    if pointer_of(node).is_some_and(|it| syntax::same(it, pointer))
                        && let ExprKind::Call(Callee::Written(callee), _) = &mut node.kind
                    {
                        self.forget_text(callee);
                        **callee = name.clone();
                    }
                })
            });
            chain = Some(match chain {
                Some(rest) => made(StmtKind::If(test, copy.into(), Some(Box::new(rest)))),
                None => copy,
            });
        }
        parts.extend(chain);
        Some(parts)
    }

    fn is_added(&self, id: SymbolId) -> bool {
        id.0 >= self.site.program.entities.len()
    }

    /// The entries of a constant table.
    fn listed_targets(&mut self, pointer: &Expr) -> Option<Vec<Target>> {
        let ExprKind::Index(table, index) = &pointer.kind else { return None };
        let entries =
            self.table_entries(table).filter(|it| (1..=MOST_ENTRIES).contains(&it.len()))?;
        // A call could change an index that is not the function's own.
        let is_shared = |id| self.site.entity(id).storage().is_some() && !self.is_own(id);
        (index.is_formula() && !index.any(&mut |it| it.variable().is_some_and(is_shared)))
            .then_some(())?;
        let targets = entries.iter().enumerate().map(|(at, entry)| {
            let (at, int) = (self.context.integer(at, index.span), self.site.unit.target.int());
            let test = Expr::clone(index).joined(BinaryOp::Eq, at, int);
            Some((self.known_function(entry, MOST_COPIES)?, test))
        });
        targets.collect()
    }

    fn is_own(&self, id: SymbolId) -> bool {
        self.site.unit.is_private(id) || self.site.entity(id).ty.is_const
    }

    /// The functions whose addresses the file takes and that fit the call, if the pointer may be
    /// the same throughout the site.
    fn guessed_targets(&mut self, pointer: &Expr, call: &Expr) -> Option<Vec<Target>> {
        let site = self.site;
        let body =
            self.callers.last().map_or(site.extent(), |&it| site.program.functions[it].body.extent);
        let changes = |id| !site.unit.uses.changes_within(id, body).is_empty();
        (!pointer.any(&mut |it| it.variable().is_some_and(changes))).then_some(())?;
        let functions = site.program.functions.iter();
        let fit = functions.filter(|it| self.may_be_called(it, call)).collect_vec();
        (fit.len() <= MOST_GUESSES).then_some(())?;
        let text = site.text(pointer.extent).filter(|_| self.callers.is_empty());
        let target = |function: &Function| {
            let entity = site.entity(function.entity);
            let name = Expr {
                extent: Extent { start: entity.scope.start, end: entity.scope.start + 1 },
                ..Expr::at(ExprKind::Variable(function.entity), entity.ty.clone(), pointer.span)
            };
            let address = self.address_of(&name)?;
            let test = pointer.clone().joined(BinaryOp::Eq, address, site.unit.target.int());
            let spelling = text.as_ref().map(|it| format!("{it} == {}", entity.name).into());
            Some((name, Expr { spelling, ..test }))
        };
        fit.into_iter().map(target).collect()
    }

    fn may_be_called(&self, function: &Function, call: &Expr) -> bool {
        let (site, entity) = (self.site, self.site.entity(function.entity));
        let (TypeKind::Function(result), ExprKind::Call(_, arguments)) =
            (&entity.ty.kind, &call.kind)
        else {
            return false;
        };
        let fits = |(&id, value): (&SymbolId, &Expr)| {
            let ty = &site.entity(id).ty;
            (ty.is_arithmetic() && value.ty.is_arithmetic())
                || ty.stands_for(&value.ty)
                || ty.is_same_as(&value.ty)
        };
        let is_void = |ty: &Type| matches!(ty.kind, TypeKind::Void);
        let is_called = |at: usize| site.stream.tokens.get(at + 1).is_some_and(|it| it.is("("));
        let mut uses = site.unit.uses.of(function.entity).iter();
        (result.is_same_as(&call.ty) || (is_void(result) && is_void(&call.ty)))
            && function.parameters.len() == arguments.len()
            && function.parameters.iter().zip(arguments).all(fits)
            && uses.any(|it| it.kind != UseKind::Measure && !is_called(it.at))
            && !function.is_only_inline
            && self.can_name(function.entity)
    }

    /// A function's name as a constant of a region.
    pub(super) fn address_of(&self, name: &Expr) -> Option<Expr> {
        let entity = self.site.entity(name.variable()?);
        let ty = TypeKind::Pointer(entity.ty.clone().into()).into();
        Some(Expr::at(ExprKind::Constant(entity.name.clone()), ty, name.span))
    }
}

pub(super) fn leads_to_code(ty: &Type) -> bool {
    matches!(ty.innermost().kind, TypeKind::Function(_))
}

/// Without `*` before a function's address, or `&` before a function.
fn bare(expr: &Expr) -> &Expr {
    let is_function = |it: &Expr| matches!(it.ty.kind, TypeKind::Function(_));
    match &expr.kind {
        ExprKind::Unary(UnaryOp::Deref, operand) if is_function(expr) => bare(operand),
        ExprKind::Unary(UnaryOp::Address, operand) if is_function(operand) => bare(operand),
        _ => expr,
    }
}

/// The object that holds the pointer through which a node calls.
fn pointer_of(call: &Expr) -> Option<&Expr> {
    let ExprKind::Call(Callee::Written(callee), _) = &call.kind else { return None };
    Some(bare(callee)).filter(|it| is_pointer(&it.ty) && syntax::is_lvalue(it))
}
