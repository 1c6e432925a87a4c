//! A loop that swaps pointers, and has them back in place after each iteration, loses its swaps.
//! Each use of such a pointer names the variable that had its value when the iteration began.
//!
//! ```c
//! step(u, v); swap(&u, &v);           step(u, v);
//! step(u, v); swap(&u, &v);     →     step(v, u);
//! ```
//!
//! Nothing that stays in the loop may change the pointers, or read them other than by name.

use super::chunking::Steps;
use super::rotation::{Holdings, Rotation, is_left_early};
use crate::front::site::Site;
use crate::ir::effects::{Effects, Object};
use crate::ir::region::{Region, SymbolId};
use crate::ir::tree::{Callee, Expr, ExprKind, Extent, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Rank, Type, TypeKind};
use std::collections::{BTreeMap, BTreeSet};

/// The loops of a site that can lose their swaps, by their bodies.
#[derive(Default)]
pub struct Swaps(BTreeMap<Extent, Rotation>);

impl Swaps {
    /// The `steps` are those of a chunk that the site is repeated in.
    pub fn find(site: Site, steps: Option<&Steps>) -> Swaps {
        let mut found = BTreeMap::from_iter(steps.and_then(Steps::swaps));
        for stmt in site.kept().into_iter().flatten() {
            stmt.each_statement(&mut |repeat| {
                if let StmtKind::For { body, .. } = &repeat.kind
                    && let Some(rotation) = Rotation::of(site, repeat)
                    && rotation.period == 1
                    && !is_left_early(body)
                {
                    found.insert(body.extent, rotation);
                }
            });
        }
        Swaps(found)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the statement is one that goes.
    pub fn contains(&self, stmt: &Stmt) -> bool {
        self.0.values().any(|rotation| rotation.exchanges.contains_key(&stmt.extent))
    }

    /// The program's variables that are swapped in this body of a loop.
    pub fn variables(&self, body: &Stmt) -> impl Iterator<Item = SymbolId> {
        self.0.get(&body.extent).into_iter().flat_map(|it| it.variables.iter().copied())
    }

    /// Fails if the pointers cannot be followed.
    pub fn remove(&self, site: Site, region: &mut Region) -> Option<()> {
        let mut body = std::mem::take(&mut region.body);
        let mut pass = Unswap {
            site,
            swaps: self,
            region,
            swapped: BTreeSet::new(),
            holdings: Holdings::default(),
        };
        pass.list(&mut body)?;
        region.body = body;
        Some(())
    }
}

struct Unswap<'a> {
    site: Site<'a>,
    swaps: &'a Swaps,
    region: &'a mut Region,
    /// The program's variables that the loops around the statement at hand swap.
    swapped: BTreeSet<SymbolId>,
    holdings: Holdings,
}

impl Unswap<'_> {
    fn list(&mut self, list: &mut Vec<Stmt>) -> Option<()> {
        let mut last_swap = None;
        for mut stmt in std::mem::take(list) {
            match self.swaps.0.values().find_map(|it| it.exchanges.get(&stmt.extent)) {
                // A declaration of several variables is several statements by now.
                Some(_) if last_swap.replace(stmt.extent) == Some(stmt.extent) => {}
                Some(copies) => {
                    self.holdings.apply(copies);
                    if let StmtKind::Expr(call) = &stmt.kind
                        && let ExprKind::Call(Callee::Helper(id), _) = call.without_casts().kind
                    {
                        let function =
                            &self.site.program.functions[self.region.helpers[id.0].origin];
                        self.region
                            .unnamed
                            .push(self.site.entity(function.entity).name.to_string());
                    }
                }
                None => {
                    self.statement(&mut stmt)?;
                    list.push(stmt);
                }
            }
        }
        Some(())
    }

    fn statement(&mut self, stmt: &mut Stmt) -> Option<()> {
        stmt.expressions_mut().into_iter().try_for_each(|expr| self.expr(expr).map(drop))?;
        match &mut stmt.kind {
            StmtKind::Block(list) => self.list(list),
            StmtKind::For { init, body, .. } => self.list(init).and_then(|()| self.body(body)),
            _ => stmt.children_mut().into_iter().try_for_each(|child| self.statement(child)),
        }
    }

    fn body(&mut self, body: &mut Stmt) -> Option<()> {
        let (site, outer) = (self.site, (self.swapped.clone(), self.holdings.clone()));
        self.swapped.extend(self.swaps.variables(body));
        self.statement(body)?;
        (self.swapped, self.holdings) = outer;
        for id in self.swaps.variables(body) {
            (!self.may_be_seen(id, body)).then_some(())?;
            self.region
                .unnamed
                .extend(site.is_nameable(id).then(|| site.entity(id).name.to_string()));
        }
        Some(())
    }

    /// Says whether anything was replaced.
    fn expr(&mut self, expr: &mut Expr) -> Option<bool> {
        let origin = expr.variable().and_then(|id| self.region.symbol(id).origin);
        let mut is_changed = false;
        if let Some(id) = origin.filter(|id| self.swapped.contains(id)) {
            let holder = Some(self.holdings.of(id));
            let holder = SymbolId(self.region.symbols.iter().position(|it| it.origin == holder)?);
            let ty = self.region.symbol(holder).ty.clone();
            expr.ty.stands_for(&ty).then_some(())?;
            (expr.kind, expr.ty, is_changed) = (ExprKind::Variable(holder), ty, true);
        }
        for operand in expr.operands_mut() {
            is_changed |= self.expr(operand)?;
        }
        expr.spelling.take_if(|_| is_changed);
        Some(is_changed)
    }

    /// Whether the variable itself may be changed, or be read by a helper or through its address.
    fn may_be_seen(&self, id: SymbolId, body: &Stmt) -> bool {
        let region = &*self.region;
        let is_it = |symbol| region.symbol(symbol).origin == Some(id);
        let effects = Effects::of_statements(region, [body]);
        let own = self.site.address_escapes(id).then(|| &self.site.entity(id).ty);
        let is_reached = |node: &Expr| {
            let is_load = matches!(
                node.kind,
                ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Unary(UnaryOp::Deref, _)
            );
            is_load
                && own.is_some_and(|own| region.dialect.types_alias || may_access(&node.ty, own))
        };
        let mut is_seen = effects.addressed.iter().copied().any(is_it)
            || !effects
                .writes_only(|object| !matches!(object, Object::Variable(symbol) if is_it(symbol)));
        body.walk(&mut |node| is_seen |= is_reached(node));
        let called = region.helpers.iter().filter(|helper| effects.calls.contains(&helper.name));
        for stmt in called.flat_map(|helper| &helper.body) {
            stmt.walk(&mut |node| {
                is_seen |= node.variable().is_some_and(is_it) || is_reached(node)
            });
        }
        is_seen
    }
}

/// Whether an lvalue of one type may be, or be a byte of, a pointer variable of another.
fn may_access(lvalue: &Type, pointer: &Type) -> bool {
    match &lvalue.kind {
        TypeKind::Integer(integer) => integer.rank == Rank::Char,
        TypeKind::Pointer(target) => {
            matches!(target.kind, TypeKind::Void) || depth(lvalue) == depth(pointer)
        }
        _ => false,
    }
}

fn depth(ty: &Type) -> usize {
    if let TypeKind::Pointer(target) = &ty.kind { 1 + depth(target) } else { 0 }
}
