//! Calls in loops become statements, wherever they stand in an expression.
//!
//! ```c
//! k = label[i] = nearest(v, &err);    →    int nearest_7; …; k = label[i] = nearest_7;
//! x = c ? next(&s) : 0;               →    if (c) { …; x = value_8; } else x = 0;
//! while (n < max && norm(z) < 4) A    →    while (n < max) { …; if (!(norm_9 < 4)) break; A }
//! ```
//!
//! So do the operators that give a whole struct, which leaves only plain copies of structs.
//!
//! Statements run before the rest of their expression. Where C fixes an order they keep it. Where it
//! does not, the operands must commute, or else the call stays.

use super::{Inliner, limits};
use crate::front::site::Site;
use crate::ir::effects::{Effects, has_effect};
use crate::ir::region::{FunctionId, Helper, Region, Storage};
use crate::ir::rounding::Rounding;
use crate::ir::syntax::{self, is_pointer};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprId, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Type, TypeKind};
use crate::normalize::records::{self, is_record};
use itertools::Itertools;
use std::mem::take;

/// Of all the copies in a region. More would take too long to model.
const MOST_STATEMENTS: usize = 800;

/// Whether the region has a helper that hides memory, structs or a rounding, or holds structs itself.
pub fn may_apply(region: &Region) -> bool {
    let mut has_struct =
        |stmt: &Stmt| stmt.expressions().iter().any(|it| it.any(&mut |it| is_record_variable(it)));
    region.helpers.iter().any(|it| hides_data(region, it))
        || region.body.iter().any(|it| it.has_loop() && it.any(&mut has_struct))
}

fn is_record_variable(node: &Expr) -> bool {
    node.variable().is_some() && is_record(&node.ty)
}

/// The vectorizer itself takes a function that only computes with numbers.
fn hides_data(region: &Region, helper: &Helper) -> bool {
    let mut is_compound = |node: &Expr| is_record(&node.ty) || node.ty.target().is_some();
    let mut has_compound = |it: &Stmt| it.expressions().iter().any(|it| it.any(&mut is_compound));
    !helper.summary.effects.writes.is_empty()
        || helper.rounding == Rounding::Inside
        || helper.parameters.iter().any(|&id| is_record(&region.symbol(id).ty))
        || helper.body.iter().any(|it| it.any(&mut has_compound))
}

/// Whether a new variable can have the type, and be assigned.
fn can_hold(site: Site, ty: &Type) -> bool {
    let has_name = !matches!(ty.innermost().kind, TypeKind::Function(_) | TypeKind::Other);
    (ty.is_arithmetic() || is_pointer(ty) || is_record(ty))
        && has_name
        && site.can_declare(ty)
        && records::is_assignable(site.program, ty)
}

impl Inliner<'_> {
    /// Fails if the region grows too large.
    pub(super) fn expand_region(&mut self, body: &mut Vec<Stmt>) -> Option<()> {
        // A helper comes after those that it calls.
        for id in (0..self.region.helpers.len()).map(FunctionId) {
            let is_wanted = self.is_worth_expanding(id);
            self.wanted.push(is_wanted);
        }
        self.expand_list(body)?;
        limits::check(body, &mut 0).ok()?;
        let mut number = |node: &mut Expr| {
            if node.id == ExprId(u32::MAX) {
                node.id = self.region.new_id();
            }
        };
        body.iter_mut().for_each(|it| it.each_expression_mut(&mut |it| it.walk_mut(&mut number)));
        Some(())
    }

    fn is_worth_expanding(&self, id: FunctionId) -> bool {
        let (site, helper) = (self.site, &self.region.helpers[id.0]);
        let mut calls_wanted = false;
        for stmt in &helper.body {
            stmt.walk(&mut |node| calls_wanted |= self.wanted_call(node).is_some());
        }
        let mut parameters = helper.parameters.iter().map(|&id| &self.region.symbol(id).ty);
        (calls_wanted || hides_data(&self.region, helper))
            && site.unit.roles[helper.origin].is_copyable
            && self.can_copy(id)
            && site.unit.shared_loops(self.function(id).body.extent).next().is_none()
            && parameters.all(|ty| records::is_assignable(site.program, ty))
            && (matches!(helper.result.kind, TypeKind::Void) || can_hold(site, &helper.result))
    }

    fn wanted_call(&self, node: &Expr) -> Option<FunctionId> {
        let ExprKind::Call(Callee::Helper(id), _) = node.kind else { return None };
        let helper = &self.region.helpers[id.0];
        // The user's threads may each have their own copy of what a helper writes.
        let is_simple =
            || helper.summary.effects.writes.is_empty() && !helper.body.iter().any(Stmt::has_loop);
        (self.wanted[id.0] && (!self.is_shared(node) || is_simple())).then_some(id)
    }

    /// Whether the value of the expression takes statements to compute.
    fn has_work(&self, expr: &Expr) -> bool {
        expr.any(&mut |node| match node.kind {
            ExprKind::Call(..) => self.wanted_call(node).is_some(),
            _ => is_record(&node.ty) && !syntax::is_lvalue(node) && can_hold(self.site, &node.ty),
        })
    }

    /// Likewise where the value is not used.
    fn has_work_inside(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Assign(_, target, value) => self.has_work(target) || self.has_work(value),
            _ => self.has_work(expr),
        }
    }

    fn expand_list(&mut self, list: &mut Vec<Stmt>) -> Option<()> {
        take(list).into_iter().try_for_each(|stmt| self.expand(stmt, list))
    }

    fn expand_child(&mut self, stmt: &mut Stmt) -> Option<()> {
        let mut list = vec![std::mem::replace(stmt, block(Vec::new(), stmt))];
        self.expand_list(&mut list)?;
        *stmt = if list.len() == 1 { list.pop()? } else { block(list, stmt) };
        Some(())
    }

    /// Adds what takes the place of a statement.
    fn expand(&mut self, mut stmt: Stmt, out: &mut Vec<Stmt>) -> Option<()> {
        let is_due = self.loop_depth > 0 && stmt.label.is_none();
        let has_work = is_due && stmt.expressions().iter().any(|it| self.has_work_inside(it));
        let is_swap = self.swaps.contains(&stmt);
        match &mut stmt.kind {
            _ if is_swap => {}
            StmtKind::Expr(expr) if has_work => return self.discard(expr.clone(), out),
            StmtKind::Declare(id, assignments) if has_work => {
                let values = assignments.iter().flat_map(|it| it.operands().pop()).collect_vec();
                if self.all_commute(&values) {
                    out.push(Stmt::made(StmtKind::Declare(*id, Vec::new()), stmt.span));
                    return take(assignments).into_iter().try_for_each(|it| self.discard(it, out));
                }
            }
            StmtKind::If(test, yes, no) => {
                // The first test may be one that the model knows.
                if let (ExprKind::Binary(BinaryOp::And, first, second), None) = (&test.kind, &no)
                    && has_work
                    && self.has_work(second)
                {
                    let inner = branch(Expr::clone(second), vec![Stmt::clone(yes)], Vec::new());
                    return self.expand(branch(Expr::clone(first), vec![inner], Vec::new()), out);
                }
                if has_work {
                    self.value(test, out)?;
                }
                std::iter::once(yes).chain(no).try_for_each(|side| self.expand_child(side))?;
            }
            StmtKind::Block(list) => self.expand_list(list)?,
            StmtKind::For { .. } | StmtKind::DoWhile(..) => return self.expand_loop(stmt, out),
            _ => {}
        }
        out.push(stmt);
        Some(())
    }

    fn expand_loop(&mut self, mut stmt: Stmt, out: &mut Vec<Stmt>) -> Option<()> {
        let (mut before, depth) = (Vec::new(), usize::from(stmt.is_loop()));
        if let StmtKind::For { init, .. } = &mut stmt.kind
            && self.loop_depth > 0
        {
            let has_work = |it: &Stmt| it.expressions().iter().any(|it| self.has_work_inside(it));
            before.extend(init.drain(..init.iter().rposition(has_work).map_or(0, |at| at + 1)));
            self.expand_list(&mut before)?;
        }
        self.loop_depth += depth;
        if let StmtKind::DoWhile(body, test) = &stmt.kind
            && self.has_work(test)
            && !syntax::continues(body)
        {
            let body = block(vec![Stmt::clone(body), leave_unless(test.clone())], body).into();
            stmt.kind = StmtKind::For { init: Vec::new(), condition: None, step: None, body };
        }
        if let StmtKind::For { condition, step, body, .. } = &mut stmt.kind {
            let (last, first) = (self.moved_step(step, body), self.moved_test(condition, step)?);
            if first.len() + last.len() > 0 {
                **body = block([first, vec![Stmt::clone(body)], last].concat(), body);
            }
        }
        self.expand_child(stmt.children_mut().pop()?)?;
        self.loop_depth -= depth;
        out.push(match before.is_empty() {
            true => stmt,
            false => block([before, vec![stmt.clone()]].concat(), &stmt),
        });
        Some(())
    }

    /// Takes from a loop's test the part that needs statements, and gives those.
    fn moved_test(&mut self, test: &mut Option<Expr>, step: &Option<Expr>) -> Option<Vec<Stmt>> {
        let Some(whole) = test.clone().filter(|it| self.has_work(it)) else {
            return Some(Vec::new());
        };
        let (mut kept, mut moved) = (Vec::new(), Vec::new());
        for mut part in syntax::chain(&whole, BinaryOp::And).into_iter().cloned() {
            // The model follows a helper that gives the bound of a counted loop.
            let is_bound = kept.is_empty()
                && step.is_some()
                && !part.any(&mut |it| is_record(&it.ty) && !syntax::is_lvalue(it))
                && part.operands().iter().all(|it| it.ty.as_integer().is_some())
                && syntax::ordering(&part, true).is_some()
                && Effects::of(&self.region, &part).writes.is_empty();
            let mut before = Vec::new();
            if !(is_bound && moved.is_empty()) {
                self.value(&mut part, &mut before)?;
            }
            match moved.is_empty() && before.is_empty() {
                true => kept.push(part),
                false => moved.extend(before.into_iter().chain([leave_unless(part)])),
            }
        }
        *test = kept.into_iter().reduce(|all, part| all.joined(BinaryOp::And, part, int()));
        Some(moved)
    }

    /// Likewise for its step. The other parts stay if the moved ones may run before them.
    fn moved_step(&self, step: &mut Option<Expr>, body: &Stmt) -> Vec<Stmt> {
        let Some(whole) = step.clone().filter(|_| !syntax::continues(body)) else {
            return Vec::new();
        };
        let parts = syntax::chain(&whole, BinaryOp::Comma);
        let (mut moved, mut kept): (Vec<&Expr>, Vec<&Expr>) =
            parts.iter().partition(|it| is_record(&it.ty) || self.has_work_inside(it));
        if moved.is_empty() {
            return Vec::new();
        } else if !moved.iter().cartesian_product(&kept).all(|(a, b)| self.commute(a, b)) {
            (moved, kept) = (parts, Vec::new());
        }
        *step = kept.into_iter().cloned().reduce(|all, part| {
            let ty = part.ty.decayed();
            all.joined(BinaryOp::Comma, part, ty)
        });
        moved.into_iter().cloned().map(statement).collect()
    }

    /// Adds statements that do what an expression does whose value is not used.
    fn discard(&mut self, mut expr: Expr, out: &mut Vec<Stmt>) -> Option<()> {
        use BinaryOp::{And, Comma, Or};
        if !self.has_work_inside(&expr) {
            out.extend(has_effect(&self.region, &expr).then(|| statement(expr)));
            return Some(());
        }
        let side = |it: &Expr| vec![statement(it.clone())];
        match &expr.kind {
            ExprKind::Cast(_, operand) if matches!(expr.ty.kind, TypeKind::Void) => {
                self.discard(Expr::clone(operand), out)
            }
            ExprKind::Binary(Comma, first, last) => {
                [first, last].into_iter().try_for_each(|it| self.discard(Expr::clone(it), out))
            }
            ExprKind::Binary(op @ (And | Or), test, then) => {
                let test = if *op == And { Expr::clone(test) } else { not(Expr::clone(test)) };
                self.expand(branch(test, side(then), Vec::new()), out)
            }
            ExprKind::Conditional(test, yes, no) => {
                let [yes, no] = [yes, no].map(|it| match has_effect(&self.region, it) {
                    true => side(it),
                    false => Vec::new(),
                });
                self.expand(branch(Expr::clone(test), yes, no), out)
            }
            ExprKind::Assign(None, target, value)
                if target.variable().is_some_and(|id| self.is_hidden(id))
                    && value.ty.is_same_as(&target.ty)
                    && !(matches!(value.kind, ExprKind::Call(..))
                        && syntax::mentions(value, &target.variable().into_iter().collect())) =>
            {
                self.deliver(target, Expr::clone(value), out)
            }
            _ if self.wanted_call(&expr).is_some() && self.is_free_to_order(&expr) => {
                self.call(expr, None, out)
            }
            _ => {
                self.operands(&mut expr, out)?;
                out.push(statement(expr));
                Some(())
            }
        }
    }

    /// Adds statements that leave a value in a variable of its type, which no call in it can see.
    fn deliver(&mut self, target: &Expr, mut value: Expr, out: &mut Vec<Stmt>) -> Option<()> {
        use BinaryOp::{And, Comma, Or};
        let variable = || Expr::at(target.kind.clone(), target.ty.clone(), target.span);
        let set = |value: Expr| match value.variable() == target.variable() {
            true => Vec::new(),
            false => vec![statement(variable().assigned(value))],
        };
        match &value.kind {
            ExprKind::Binary(Comma, first, last) if self.has_work(&value) => {
                self.discard(Expr::clone(first), out)?;
                set(Expr::clone(last)).into_iter().try_for_each(|it| self.expand(it, out))
            }
            ExprKind::Conditional(test, yes, no) if self.has_steered_work(&value) => {
                let [yes, no] = [yes, no].map(|it| set(Expr::clone(it)));
                self.expand(branch(Expr::clone(test), yes, no), out)
            }
            ExprKind::Binary(op @ (And | Or), test, second) if self.has_steered_work(&value) => {
                let mut sides = [set(not(not(Expr::clone(second)))), set(truth(*op == Or))];
                sides.rotate_left(usize::from(*op == Or));
                let [yes, no] = sides;
                self.expand(branch(Expr::clone(test), yes, no), out)
            }
            ExprKind::Assign(None, inner, rest) if is_record(&value.ty) => {
                let mut holder = self.holder("value", &value, out);
                self.is_free_to_order(&value).then_some(())?;
                self.deliver(&holder, Expr::clone(rest), out)?;
                self.discard(Expr::clone(inner).assigned(holder.clone()), out)?;
                holder.span = value.span;
                out.extend(set(holder));
                Some(())
            }
            _ if self.wanted_call(&value).is_some() && self.is_free_to_order(&value) => {
                self.call(value, Some(variable()), out)
            }
            _ => {
                self.operands(&mut value, out)?;
                out.extend(set(value));
                Some(())
            }
        }
    }

    /// Whether the node is a choice that has to become an `if`.
    fn has_steered_work(&self, expr: &Expr) -> bool {
        use BinaryOp::{And, Or};
        matches!(expr.kind, ExprKind::Conditional(..) | ExprKind::Binary(And | Or, ..))
            && can_hold(self.site, &expr.ty)
            && (is_record(&expr.ty) || expr.operands()[1..].iter().any(|it| self.has_work(it)))
    }

    /// Takes what needs statements out of an expression whose value is used.
    fn value(&mut self, expr: &mut Expr, out: &mut Vec<Stmt>) -> Option<()> {
        if !self.has_work(expr) {
            return Some(());
        }
        let is_sequence = matches!(expr.kind, ExprKind::Binary(BinaryOp::Comma, ..));
        let is_copy = is_record(&expr.ty) && expr.stores();
        let name = match self.wanted_call(expr) {
            _ if !can_hold(self.site, &expr.ty) => return self.operands(expr, out),
            Some(id) if self.is_free_to_order(expr) => {
                self.operands(expr, out)?;
                if self.substitute(id, expr)? {
                    return self.value(expr, out);
                }
                self.site.entity(self.function(id).entity).name.clone()
            }
            _ if is_sequence || is_copy || self.has_steered_work(expr) => "value".into(),
            _ => return self.operands(expr, out),
        };
        let holder = self.holder(&name, expr, out);
        self.deliver(&holder, std::mem::replace(expr, holder.clone()), out)
    }

    /// Likewise for those of its operands that are always evaluated.
    fn operands(&mut self, expr: &mut Expr, out: &mut Vec<Stmt>) -> Option<()> {
        use BinaryOp::{And, Comma, Or};
        let count = match expr.kind {
            ExprKind::Conditional(..) | ExprKind::Binary(And | Or | Comma, ..) => 1,
            _ if self.is_free_to_order(expr) => usize::MAX,
            _ => 0,
        };
        if expr.operands().into_iter().take(count).any(|it| self.has_work(it)) {
            expr.spelling = None;
        }
        expr.operands_mut().into_iter().take(count).try_for_each(|it| self.value(it, out))
    }

    /// Whether the operands that would become statements commute with the others. The target of an
    /// assignment is read or written only after a call on its right has returned.
    fn is_free_to_order(&self, expr: &Expr) -> bool {
        let (mut operands, place);
        operands = expr.operands();
        if let Some(target) = syntax::target(expr) {
            let ty = TypeKind::Pointer(target.ty.clone().into()).into();
            place = Expr::made(ExprKind::Unary(UnaryOp::Address, target.clone().into()), &ty);
            operands[0] = &place;
        }
        let moves = |it: &Expr| self.wanted_call(expr).is_some() || self.has_work(it);
        let mut pairs = operands.into_iter().tuple_combinations();
        pairs.all(|(a, b)| !(moves(a) || moves(b)) || self.commute(a, b))
    }

    fn all_commute(&self, values: &[&Expr]) -> bool {
        values.iter().all(|it| Effects::of(&self.region, it).writes.is_empty())
            || values.iter().tuple_combinations().all(|(a, b)| self.commute(a, b))
    }

    /// Puts what a helper returns in place of its call, if that is all it does and the arguments
    /// are cheap to repeat. Says whether it did.
    fn substitute(&mut self, id: FunctionId, call: &mut Expr) -> Option<bool> {
        let (helper, arguments) = (&self.region.helpers[id.0], call.operands());
        let effects = Effects::of_statements(&self.region, &helper.body);
        let is_dear = &mut |it: &Expr| {
            matches!(it.kind, ExprKind::Call(..))
                || it.ty.as_integer().is_none()
                    && it.ty.is_arithmetic()
                    && it.is_computation()
                    && !it.operands().is_empty()
        };
        if !matches!(helper.body[..], [Stmt { kind: StmtKind::Return(_), .. }])
            || is_record(&call.ty)
            || !effects.writes.is_empty()
            || helper.parameters.iter().any(|it| effects.addressed.contains(it))
            || arguments.iter().any(|it| it.any(is_dear))
        {
            return Some(false);
        }
        let arguments = arguments.into_iter().cloned().collect_vec();
        let Some(kind) = self.getter(id, &arguments, &call.ty)? else { return Some(false) };
        (call.kind, call.spelling, self.has_expanded) = (kind, None, true);
        Some(true)
    }

    /// Adds a copy of the helper's statements.
    fn call(&mut self, mut call: Expr, result: Option<Expr>, out: &mut Vec<Stmt>) -> Option<()> {
        let id = self.wanted_call(&call)?;
        self.operands(&mut call, out)?;
        let arguments = call.operands().into_iter().cloned().collect();
        let mut body = self.instance(id, arguments, result)?;
        body.iter().for_each(|it| it.each_statement(&mut |_| self.expanded_statements += 1));
        (self.expanded_statements <= MOST_STATEMENTS).then_some(())?;
        self.has_expanded = true;
        self.expand_list(&mut body)?;
        // The copy's names are new, so it needs no braces.
        out.append(&mut body);
        Some(())
    }

    /// Declares a variable for the value of an expression.
    fn holder(&mut self, name: &str, value: &Expr, out: &mut Vec<Stmt>) -> Expr {
        let name = self.site.unit.fresh_name(&format!("{name}_{}", self.region.symbols.len()));
        let id = self.region.add_symbol(name, value.ty.decayed(), Storage::Region, value.span);
        out.push(Stmt::made(StmtKind::Declare(id, Vec::new()), value.span));
        Expr::at(ExprKind::Variable(id), value.ty.decayed(), value.span)
    }
}

fn int() -> Type {
    TypeKind::Integer(syntax::INT).into()
}

pub(super) fn truth(holds: bool) -> Expr {
    Expr::made(ExprKind::Integer(holds.into(), u8::from(holds).to_string().into()), &int())
}

pub(super) fn not(test: Expr) -> Expr {
    let span = test.span;
    Expr::at(ExprKind::Unary(UnaryOp::Not, test.into()), int(), span)
}

pub(super) fn statement(expr: Expr) -> Stmt {
    let span = expr.span;
    Stmt::made(StmtKind::Expr(expr), span)
}

fn block(list: Vec<Stmt>, original: &Stmt) -> Stmt {
    Stmt::made(StmtKind::Block(list), original.span)
}

pub(super) fn branch(test: Expr, yes: Vec<Stmt>, no: Vec<Stmt>) -> Stmt {
    let span = test.span;
    let side = |list| Box::new(Stmt::made(StmtKind::Block(list), span));
    let no = (!no.is_empty()).then(|| side(no));
    Stmt::made(StmtKind::If(test, side(yes), no), span)
}

fn leave_unless(test: Expr) -> Stmt {
    let leave = Stmt::made(StmtKind::Break, test.span);
    branch(not(test), vec![leave], Vec::new())
}
