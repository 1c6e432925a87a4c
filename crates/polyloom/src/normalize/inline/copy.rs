//! One copy of a helper's code as the region's own: with new variables and node ids, and with
//! arguments in place of some parameters, also in the lengths of types. Constants spread to the
//! variables that they set, and decide what tests they can.

use super::{addresses, constants};
use crate::front::site::Site;
use crate::ir::effects::Effects;
use crate::ir::print;
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Type, TypeKind};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

/// Each method fails if a variable needs a type that has no name in the region.
pub struct Copier<'a> {
    site: Site<'a>,
    pub region: &'a mut Region,
    arguments: HashMap<SymbolId, Expr>,
    /// For the helper's variables, those of the copy.
    variables: HashMap<SymbolId, SymbolId>,
    /// Likewise for the members of structs that are passed by value.
    members: HashMap<(SymbolId, Rc<str>), SymbolId>,
    assigned_once: Symbols,
    /// Whether a constant has decided a test, or has made a stride 1.
    pub is_specialized: bool,
}

/// Whether the value is the same as a parameter of this type, after a cast at most.
pub fn takes(ty: &Type, value: &Expr) -> bool {
    match ty.kind {
        TypeKind::Record(_) => ty.is_same_as(&value.ty),
        _ => ty.stands_for(&value.ty) || (ty.is_arithmetic() && value.ty.bytes().is_some()),
    }
}

impl<'a> Copier<'a> {
    pub fn new(site: Site<'a>, region: &'a mut Region) -> Copier<'a> {
        let (arguments, variables, members, assigned_once, is_specialized) = Default::default();
        Copier { site, region, arguments, variables, members, assigned_once, is_specialized }
    }

    /// Puts `value` in place of each use of the parameter.
    pub fn bind(&mut self, parameter: SymbolId, value: Expr) {
        self.arguments.insert(parameter, value);
    }

    /// A null pointer of a type, if the value is one.
    pub fn null(&self, ty: &Type, value: &Expr) -> Option<Expr> {
        (syntax::is_pointer(ty) && value.is_zero()).then_some(())?;
        let name = print::declaration(&*self.region, ty, "", &|_, _| Err(())).ok()??;
        self.site.can_declare(ty).then(|| value.without_casts().clone().cast(&name, ty.decayed()))
    }

    /// Gives the parameter a variable that starts with `value`. A struct of which the `body` only
    /// names numbers and pointers gets one for each of those.
    pub fn declarations(
        &mut self,
        parameter: SymbolId,
        value: Expr,
        body: &[Stmt],
    ) -> Option<Vec<Stmt>> {
        let Some(members) = self.scalar_members(parameter, &value, body) else {
            let id = self.variable(parameter)?;
            return Some(vec![self.declaration(id, value)]);
        };
        let mut all = Vec::new();
        for (field, ty) in members {
            let name = self.site.unit.fresh_name(&format!("{field}_{}", self.region.symbols.len()));
            let id = self.region.add_symbol(name, ty.decayed(), Storage::Region, value.span);
            self.members.insert((parameter, field.clone()), id);
            let kind = ExprKind::Member { base: value.clone().into(), field, arrow: false };
            let mut member = Expr::at(kind, ty, value.span);
            member.renumber(&mut || self.region.new_id());
            all.push(self.declaration(id, member));
        }
        Some(all)
    }

    fn scalar_members(
        &self,
        parameter: SymbolId,
        value: &Expr,
        body: &[Stmt],
    ) -> Option<BTreeMap<Rc<str>, Type>> {
        let TypeKind::Record(id) = self.region.symbol(parameter).ty.kind else { return None };
        let record = &self.region.records[id.0];
        let (mut members, mut whole_uses) = (BTreeMap::new(), 0);
        let mut note = |node: &Expr| match &node.kind {
            ExprKind::Variable(id) => whole_uses += i32::from(*id == parameter),
            ExprKind::Member { base, field, .. }
                if base.variable() == Some(parameter)
                    && record.members.contains(field)
                    && node.ty.levels().all(|it| !it.is_array())
                    && node.ty.innermost().is_arithmetic() =>
            {
                whole_uses -= 1;
                members.insert(field.clone(), node.ty.clone());
            }
            _ => {}
        };
        body.iter().for_each(|stmt| stmt.walk(&mut note));
        let is_plain = syntax::is_lvalue(value)
            && !value.any(&mut |it| it.stores() || matches!(it.kind, ExprKind::Call(..)));
        let is_addressed =
            Effects::of_statements(&*self.region, body).addressed.contains(&parameter);
        (whole_uses == 0 && is_plain && !record.is_union && !is_addressed).then_some(members)
    }

    fn declaration(&mut self, id: SymbolId, value: Expr) -> Stmt {
        let span = value.span;
        let target = Expr::at(ExprKind::Variable(id), self.region.symbol(id).ty.clone(), span);
        let assignment = self.numbered(target).assigned(value);
        Stmt::made(StmtKind::Declare(id, vec![self.numbered(assignment)]), span)
    }

    pub fn type_of(&mut self, id: SymbolId) -> Option<Type> {
        let mut ty = self.region.symbol(id).ty.clone();
        self.ty(&mut ty).map(|()| ty)
    }

    pub fn body(&mut self, body: &mut Vec<Stmt>) -> Option<()> {
        self.assigned_once = constants::assigned_once(self.region, body);
        self.list(body)
    }

    fn list(&mut self, list: &mut Vec<Stmt>) -> Option<()> {
        for mut stmt in std::mem::take(list) {
            if self.bind_constant(&stmt).is_none() {
                self.statement(&mut stmt)?;
                list.push(stmt);
            }
        }
        Some(())
    }

    /// Puts a constant in place of the variable that the statement declares, if it always is one.
    fn bind_constant(&mut self, stmt: &Stmt) -> Option<()> {
        let StmtKind::Declare(id, values) = &stmt.kind else { return None };
        let [Expr { kind: ExprKind::Assign(None, target, value), .. }] = &values[..] else {
            return None;
        };
        (self.assigned_once.contains(id) && target.variable() == Some(*id)).then_some(())?;
        target.ty.as_integer()?;
        let mut value = Expr::clone(value);
        self.expr(&mut value)?;
        (constants::is_constant(&value) && super::is_small(&value)).then(|| self.bind(*id, value))
    }

    fn statement(&mut self, stmt: &mut Stmt) -> Option<()> {
        match &mut stmt.kind {
            StmtKind::Declare(id, _) => *id = self.variable(*id)?,
            StmtKind::Block(list) => return self.list(list),
            StmtKind::If(test, yes, no) => {
                self.expr(test)?;
                if let Some(holds) = constants::truth(self.site, test) {
                    let side = if holds { Some(&*yes) } else { no.as_ref() };
                    stmt.kind = StmtKind::Block(Vec::from_iter(side.map(|it| Stmt::clone(it))));
                    self.is_specialized = true;
                    return self.statement(stmt);
                }
                return stmt.children_mut().into_iter().try_for_each(|side| self.statement(side));
            }
            _ => {}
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
        } else if let ExprKind::Member { base, field, .. } = &expr.kind
            && let Some(&id) = base.variable().and_then(|it| self.members.get(&(it, field.clone())))
        {
            expr.kind = ExprKind::Variable(id);
        }
        self.is_specialized |= self.has_unit_stride(expr);
        expr.operands_mut().into_iter().try_for_each(|operand| self.expr(operand))?;
        if let Some(simpler) = constants::folded(self.site, expr) {
            (*expr, self.is_specialized) = (simpler, true);
        } else if let Some(object) = addresses::folded(expr) {
            *expr = object;
        }
        expr.id = self.region.new_id();
        Some(())
    }

    /// Whether the node multiplies an integer by a variable that is 1, or steps by one.
    fn has_unit_stride(&self, expr: &Expr) -> bool {
        let is_one = |it: &Expr| {
            let value = it.variable().and_then(|id| self.arguments.get(&id));
            value.and_then(|it| constants::value(self.site, it)) == Some(1)
        };
        matches!(expr.kind, ExprKind::Binary(BinaryOp::Mul, ..) | ExprKind::Assign(Some(_), ..))
            && (expr.ty.as_integer().is_some() || syntax::is_pointer(&expr.ty))
            && expr.operands().into_iter().any(is_one)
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
