//! Calls of accessors inside expressions become the values that they return.

use super::copy::{Copier, takes};
use super::{Inliner, is_named, is_small, returns, writes};
use crate::front::callees::Accessor;
use crate::ir::effects::Effects;
use crate::ir::region::{FunctionId, Helper, Region, Storage};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};

/// Getters that call each other several times multiply.
const MOST_GETTER_CALLS: usize = 2000;

impl Inliner<'_> {
    /// Inlines the values of calls in an expression that is no part of another. Those that take
    /// statements to compute are inlined only if these can go `before` it.
    pub(super) fn whole(&mut self, expr: &mut Expr, before: Option<&mut Vec<Stmt>>) -> Option<()> {
        if !expr.operands().into_iter().any(writes) {
            self.values(expr, before)?;
        }
        Some(())
    }

    /// Says whether anything was replaced.
    fn values(&mut self, expr: &mut Expr, mut before: Option<&mut Vec<Stmt>>) -> Option<bool> {
        use BinaryOp::{And, Comma, Or};
        let is_sequenced =
            matches!(expr.kind, ExprKind::Conditional(..) | ExprKind::Binary(And | Or | Comma, ..));
        let mut is_changed = false;
        for (at, operand) in expr.operands_mut().into_iter().enumerate() {
            is_changed |=
                self.values(operand, before.as_deref_mut().filter(|_| at == 0 || !is_sequenced))?;
        }
        if let ExprKind::Call(Callee::Helper(id), arguments) = &expr.kind {
            let accessor = self.role(*id).accessor;
            let mut kind = match accessor {
                Some(Accessor::Getter | Accessor::Chooser) => {
                    self.getter(*id, arguments, &expr.ty)?
                }
                _ => None,
            };
            // C leaves the order of a side effect among the other operands to the compiler.
            if let (None, Some(Accessor::Reader | Accessor::Chooser), Some(before)) =
                (&kind, accessor, before)
                && self.region.helpers[id.0].summary.effects.writes.is_empty()
                && Effects::of(&self.region, expr).writes.is_empty()
            {
                kind = Some(self.reader(*id, arguments, expr, before)?);
            }
            if let Some(kind) = kind {
                (expr.kind, is_changed) = (kind, true);
            }
        }
        expr.spelling.take_if(|_| is_changed);
        Some(is_changed)
    }

    /// What a getter returns, if each argument may be evaluated at each use of its parameter
    /// instead.
    pub(super) fn getter(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        wanted: &Type,
    ) -> Option<Option<ExprKind>> {
        self.getter_calls += 1;
        (self.getter_calls <= MOST_GETTER_CALLS).then_some(())?;
        let Helper { parameters, body, .. } = self.region.helpers[id.0].clone();
        // The model learns the range of an index that data decides only from an `if` on a variable.
        let is_loaded = |it: &Expr| {
            it.ty.as_integer().is_some() && it.any(&mut |it| matches!(it.kind, ExprKind::Index(..)))
        };
        let suits = |it: &Expr| {
            matches!(body[0].kind, StmtKind::Return(_))
                || !(arguments.iter().any(is_loaded) || writes(it))
        };
        let Some(mut value) = returns::value(&body, wanted).filter(suits) else {
            return Some(None);
        };
        let only_reads = |region: &Region, expr: &Expr| Effects::of(region, expr).writes.is_empty();
        let mut copier = Copier::new(self.site, &mut self.region);
        for (&parameter, value) in parameters.iter().zip(arguments) {
            let ty = copier.type_of(parameter)?;
            if let Some(null) = copier.null(&ty, value) {
                copier.bind(parameter, null);
                continue;
            }
            let is_function = matches!(ty.innermost().kind, TypeKind::Function(_));
            let fits = takes(&ty, value) || (is_function && !is_named(parameter, &body));
            if !fits || !is_small(value) || ty.is_volatile || !only_reads(copier.region, value) {
                return Some(None);
            }
            copier.bind(parameter, value.clone());
        }
        copier.expr(&mut value)?;
        self.values(&mut value, None)?;
        let is_number = wanted.bytes().is_some() && value.ty.bytes().is_some();
        let is_address =
            matches!(value.ty.kind, TypeKind::Pointer(_)) && wanted.stands_for(&value.ty);
        if !(is_number || is_address) || !only_reads(&self.region, &value) {
            return Some(None);
        }
        if is_number && !value.has_type(wanted) {
            value = value.cast(&wanted.specifier()?, wanted.clone());
        }
        self.note(id, arguments);
        self.found.has_only_accessors = true;
        Some(Some(value.kind))
    }

    /// Adds statements that compute a reader's value, and gives the variable that then holds it.
    pub(super) fn reader(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        call: &Expr,
        before: &mut Vec<Stmt>,
    ) -> Option<ExprKind> {
        let (site, span, first) = (self.site, call.span, self.region.symbols.len());
        let name = site
            .unit
            .fresh_name(&format!("{}_{first}", site.entity(self.function(id).entity).name));
        let ty = Type { is_const: false, ..call.ty.clone() };
        let holder = self.region.add_symbol(name, ty, Storage::Region, span);
        let target = Expr::at(ExprKind::Variable(holder), call.ty.clone(), span);
        let body = self.instance(id, arguments.to_vec(), Some(target))?;
        let kinds = [StmtKind::Declare(holder, Vec::new()), StmtKind::Block(body)];
        before.extend(kinds.map(|kind| Stmt::made(kind, span)));
        Some(ExprKind::Variable(holder))
    }
}
