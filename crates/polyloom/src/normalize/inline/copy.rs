//! One copy of a helper's code as the region's own: with new variables and node ids, and with
//! arguments in place of some parameters, also in the lengths of types.

use crate::front::site::Site;
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::tree::{Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::Type;
use std::collections::HashMap;

/// Each method fails if a variable needs a type that has no name in the region.
pub struct Copier<'a> {
    site: Site<'a>,
    pub region: &'a mut Region,
    arguments: HashMap<SymbolId, Expr>,
    /// For the helper's variables, those of the copy.
    variables: HashMap<SymbolId, SymbolId>,
}

/// Whether the value is the same as a parameter of this type, after a cast at most.
pub fn takes(ty: &Type, value: &Expr) -> bool {
    ty.stands_for(&value.ty) || (ty.is_arithmetic() && value.ty.bytes().is_some())
}

impl<'a> Copier<'a> {
    pub fn new(site: Site<'a>, region: &'a mut Region) -> Copier<'a> {
        Copier { site, region, arguments: HashMap::new(), variables: HashMap::new() }
    }

    /// Puts `value` in place of each use of the parameter.
    pub fn bind(&mut self, parameter: SymbolId, value: Expr) {
        self.arguments.insert(parameter, value);
    }

    /// Gives the parameter a variable that starts with `value`.
    pub fn declaration(&mut self, parameter: SymbolId, value: Expr) -> Option<Stmt> {
        let (id, span) = (self.variable(parameter)?, value.span);
        let target = Expr::at(ExprKind::Variable(id), self.region.symbol(id).ty.clone(), span);
        let assignment = self.numbered(target).assigned(value);
        Some(Stmt::made(StmtKind::Declare(id, vec![self.numbered(assignment)]), span))
    }

    pub fn type_of(&mut self, id: SymbolId) -> Option<Type> {
        let mut ty = self.region.symbol(id).ty.clone();
        self.ty(&mut ty).map(|()| ty)
    }

    pub fn statement(&mut self, stmt: &mut Stmt) -> Option<()> {
        if let StmtKind::Declare(id, _) = &mut stmt.kind {
            *id = self.variable(*id)?;
        }
        stmt.children_mut().into_iter().try_for_each(|child| self.statement(child))?;
        stmt.expressions_mut().into_iter().try_for_each(|expr| self.expr(expr))
    }

    pub fn expr(&mut self, expr: &mut Expr) -> Option<()> {
        self.ty(&mut expr.ty)?;
        if let Some(argument) = expr.variable().and_then(|id| self.arguments.get(&id)) {
            let mut value = Expr { span: expr.span, ..argument.clone() };
            if expr.ty.is_arithmetic() && !value.has_type(&expr.ty) {
                value = value.cast(&expr.ty.specifier()?, expr.ty.clone());
            }
            value.renumber(&mut || self.region.new_id());
            *expr = value;
            return Some(());
        }
        if let ExprKind::Variable(id) = &mut expr.kind {
            *id = self.variable(*id)?;
        }
        expr.operands_mut().into_iter().try_for_each(|operand| self.expr(operand))?;
        expr.id = self.region.new_id();
        Some(())
    }

    fn numbered(&mut self, expr: Expr) -> Expr {
        Expr { id: self.region.new_id(), ..expr }
    }

    fn ty(&mut self, ty: &mut Type) -> Option<()> {
        ty.lengths_mut().into_iter().try_for_each(|length| self.expr(length))
    }

    fn variable(&mut self, id: SymbolId) -> Option<SymbolId> {
        if self.region.symbol(id).storage != Storage::Helper {
            return Some(id);
        }
        if let Some(&known) = self.variables.get(&id) {
            return Some(known);
        }
        let ty = self.type_of(id).filter(|ty| self.site.can_declare(ty))?;
        let (copy, mut symbol) =
            (SymbolId(self.region.symbols.len()), self.region.symbol(id).clone());
        // It must hide nothing, the variables of other copies included.
        symbol.name = self.site.unit.fresh_name(&format!("{}_{}", symbol.name, copy.0));
        (symbol.ty, symbol.storage) = (ty, Storage::Region);
        self.region.symbols.push(symbol);
        self.variables.insert(id, copy);
        Some(copy)
    }
}
