//! Statements of a vectorized loop, rewritten into forms that compilers vectorize well.
//!
//! A floating-point operation may trap, so gcc will not run one that a branch guards, and it moves
//! operations into the branch that uses them. A choice made with bit masks has no branch.

use super::actions::{Run, Store};
use super::c;
use super::harmless::{Harmless, Locals};
use super::inlining;
use super::printer::Printer;
use super::source::{Binding, Source};
use super::speculation;
use super::trees::{converted, int, made, number, with_operands};
use super::vectorized::Vectorized;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Rank, Type, TypeKind};
use crate::model::conditions::is_logical;
use crate::model::syntax;
use crate::target::prelude::Definition;
use itertools::Itertools;
use std::cell::RefCell;

static DISTANCE: Definition = Definition {
    name: "pl_distance",
    needs: &[],
    text: "/* abs(pl_a - pl_b), in the form that each compiler computes in bytes. */
static inline int pl_distance(unsigned char pl_a, unsigned char pl_b) {
#ifdef __clang__
  return __builtin_abs(pl_a - pl_b);
#else
  unsigned char pl_high = pl_a > pl_b ? pl_a : pl_b, pl_low = pl_a < pl_b ? pl_a : pl_b;
  return (unsigned char)(pl_high - pl_low);
#endif
}",
};

pub struct Branchless<'b> {
    printer: &'b Printer<'b>,
    run: &'b Run<'b>,
    /// Whether choices become masks. Compilers need none among integers that are already loaded.
    masks: bool,
    locals: Locals,
    /// The variables that hold the results of tests.
    flags: RefCell<Vec<String>>,
    /// The name of a zero that the compiler cannot see.
    zero: &'b str,
}

impl<'b> Branchless<'b> {
    pub fn new(
        printer: &'b Printer<'b>,
        run: &'b Run<'b>,
        inside: &'b Vectorized,
        zero: &'b str,
    ) -> Branchless<'b> {
        let locals = Locals::new();
        let masks = !inside.has_calls
            && (inside.has_floats
                || Harmless { scop: printer.scop, run, locals: &locals }.has_guarded_read());
        Branchless { printer, run, masks, locals, flags: RefCell::default(), zero }
    }

    /// The printed `code`, after the declaration of the flags that it uses.
    pub fn with_masks(self, code: Vec<c::Stmt>) -> Vec<c::Stmt> {
        let used = self.flags.take().into_iter().filter(|flag| c::mentions(&code, flag)).join(", ");
        match used.is_empty() {
            true => code,
            false => {
                c::Stmt::scoped([vec![c::Stmt::Declare(format!("int {used};"))], code].concat())
            }
        }
    }

    /// A statement with the effect of `stmt`, which every instance of the run reaches.
    pub fn statement(&mut self, stmt: &Stmt) -> Stmt {
        let kind = match &stmt.kind {
            StmtKind::Block(body) => {
                StmtKind::Block(body.iter().map(|it| self.statement(it)).collect())
            }
            StmtKind::Declare(symbol, assignments) => {
                self.locals.insert(*symbol, false);
                StmtKind::Declare(
                    *symbol,
                    assignments.iter().map(|it| self.assignment(it)).collect(),
                )
            }
            StmtKind::Expr(expr) => StmtKind::Expr(self.assignment(expr)),
            StmtKind::If(..) => {
                let Some((target, value)) = self.as_assignment(stmt) else { return stmt.clone() };
                let masks = self.masks && !self.is_extreme(target, &value);
                let masked = masks.then(|| self.choice(&value, None)).flatten();
                // Even a plain `?:` spares the masked store, which is slow or missing.
                let value = masked.or_else(|| self.is_element(target).then_some(value));
                self.note_set(target);
                let Some(value) = value else { return stmt.clone() };
                let assignment = ExprKind::Assign(None, Box::new(target.clone()), Box::new(value));
                StmtKind::Expr(made(assignment, &target.ty))
            }
            _ => return stmt.clone(),
        };
        Stmt::made(kind, stmt.span)
    }

    fn assignment(&mut self, expr: &Expr) -> Expr {
        let ExprKind::Assign(op, target, value) = &expr.kind else { return expr.clone() };
        let stays =
            syntax::has_side_effects(value) || (op.is_none() && self.is_extreme(target, value));
        let value = if stays { None } else { self.expression(value, None) };
        self.note_set(target);
        value.map_or_else(
            || expr.clone(),
            |it| made(ExprKind::Assign(*op, target.clone(), Box::new(it)), &expr.ty),
        )
    }

    fn note_set(&mut self, target: &Expr) {
        if let Some(is_set) = syntax::as_variable(target).and_then(|it| self.locals.get_mut(&it)) {
            *is_set = true;
        }
    }

    fn is_element(&self, expr: &Expr) -> bool {
        self.run.place(expr.id).is_some_and(|place| !place.coordinates.is_empty())
    }

    fn is_local(&self, expr: &Expr) -> bool {
        syntax::as_variable(expr).is_some_and(|symbol| self.locals.contains_key(&symbol))
    }

    /// `None` if nothing changes. `expr` has no side effects. Where there is a `mask` and it is 0,
    /// the original does not evaluate `expr`.
    fn expression(&self, expr: &Expr, mask: Option<&Expr>) -> Option<Expr> {
        if self.run.replaces(expr.id) {
            return None;
        }
        let whole = match &expr.kind {
            ExprKind::Conditional(..) if self.masks => self.choice(expr, mask),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, _, right)
                if self.masks && self.is_harmless(right) =>
            {
                Some(self.truth(expr, mask))
            }
            ExprKind::Call(Callee::Helper(id), arguments) if self.masks => {
                let inlined = inlining::call(&self.printer.scop.region, *id, arguments);
                match mask {
                    Some(_) => inlined.map(|inlined| self.improved(&inlined, mask)),
                    None => {
                        inlined.filter(chooses_by_floats).and_then(|it| self.expression(&it, None))
                    }
                }
            }
            ExprKind::Call(Callee::Pure(name), arguments) if &**name == "abs" => {
                self.distance(arguments.first()?, &expr.ty)
            }
            _ => mask.and_then(|mask| self.speculated(expr, mask)),
        };
        whole.or_else(|| with_operands(expr, |operand| self.expression(operand, mask)))
    }

    fn improved(&self, expr: &Expr, mask: Option<&Expr>) -> Expr {
        self.expression(expr, mask).unwrap_or_else(|| expr.clone())
    }

    /// An operation that may raise a flag, with operands that cannot where `mask` is 0.
    fn speculated(&self, expr: &Expr, mask: &Expr) -> Option<Expr> {
        let converts = matches!(&expr.kind, ExprKind::Call(_, arguments)
            if arguments.iter().any(|argument| !argument.ty.is_same_as(&expr.ty)));
        (converts || speculation::may_raise(expr)).then_some(())?;
        let divisor = match &expr.kind {
            ExprKind::Binary(BinaryOp::Div, _, divisor) => Some(&**divisor),
            _ => None,
        };
        with_operands(expr, |operand| {
            let value = self.improved(operand, Some(mask));
            Some(if divisor.is_some_and(|divisor| std::ptr::eq(divisor, operand)) {
                speculation::divisor(self.printer, value, &expr.ty, mask)
            } else if !self.run.replaces(operand.id) && speculation::vanishes(operand) {
                value
            } else {
                speculation::zeroed(self.printer, value, mask)
            })
        })
    }

    /// A `?:` as a call that evaluates both arms.
    fn choice(&self, expr: &Expr, mask: Option<&Expr>) -> Option<Expr> {
        let ExprKind::Conditional(test, yes, no) = &expr.kind else { return None };
        let arm = |arm: &Expr| match expr.ty.kind {
            TypeKind::Float(_) if !speculation::is_literal(arm) => converted(arm, &expr.ty),
            _ => Some(arm.clone()),
        };
        let (yes, no) = (arm(yes)?, arm(no)?);
        // A test of counters alone is constant once the borders are gone.
        let reads_data =
            syntax::any(test, &|node| self.is_local(node) || self.run.place(node.id).is_some());
        let is_total = reads_data && self.is_harmless(&yes) && self.is_harmless(&no);
        let Some(select) = speculation::select(&expr.ty).filter(|_| is_total) else {
            // It stays a branch, which changes only if it is itself speculated.
            let mask = Some(mask?);
            let [yes, no] = [yes, no].map(|arm| Box::new(self.improved(&arm, mask)));
            let kind = ExprKind::Conditional(Box::new(self.truth(test, mask)), yes, no);
            return Some(made(kind, &expr.ty));
        };
        Some(self.branch(test, mask, [Some(&yes), Some(&no)], |test, [then, otherwise]| {
            let arguments = vec![test, self.improved(&yes, then), self.improved(&no, otherwise)];
            speculation::call(self.printer, select, arguments, &expr.ty)
        }))
    }

    /// What `join` makes of a test and of the masks for where it holds and where it fails. Only
    /// `arms` that may raise a flag get one, and then the test is kept in a variable.
    fn branch(
        &self,
        test: &Expr,
        mask: Option<&Expr>,
        arms: [Option<&Expr>; 2],
        join: impl FnOnce(Expr, [Option<&Expr>; 2]) -> Expr,
    ) -> Expr {
        let test = self.truth(test, mask);
        let raises = |node: &Expr| {
            speculation::may_raise(node)
                || matches!(node.kind, ExprKind::Call(..))
                || matches!(node.kind, ExprKind::Conditional(..))
                    && node.operands().iter().any(|it| it.ty.as_integer().is_none())
        };
        if !arms.into_iter().flatten().any(|arm| self.computes(arm, &raises)) {
            return join(test, [None; 2]);
        }
        let name = format!("when{}", self.flags.borrow().len());
        let name = self.printer.unused(&name, &|name| self.printer.is_counter(name));
        self.flags.borrow_mut().push(name.clone());
        let flag = made(ExprKind::Constant(name.into()), &int());
        let within =
            |it: Expr| mask.map_or(it.clone(), |mask| binary(BinaryOp::BitAnd, mask.clone(), it));
        // If clang saw that both choices have one test, it would drop the inner one.
        let zero = made(ExprKind::Constant(self.zero.into()), &int());
        let holds = binary(
            BinaryOp::BitXor,
            flag.clone(),
            made(ExprKind::Cast("int".into(), Box::new(zero)), &int()),
        );
        let masks = [holds.clone(), binary(BinaryOp::BitXor, holds, number(1))].map(within);
        let value = join(flag.clone(), masks.each_ref().map(Some));
        let set = made(ExprKind::Assign(None, Box::new(flag), Box::new(test)), &int());
        let ty = value.ty.clone();
        made(ExprKind::Binary(BinaryOp::Comma, Box::new(set), Box::new(value)), &ty)
    }

    /// Whether a node passes the `test`, outside those that the model supplies.
    fn computes(&self, expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
        !self.run.replaces(expr.id)
            && (test(expr) || expr.operands().into_iter().any(|it| self.computes(it, test)))
    }

    /// A test as 0 or 1, evaluated in full where that is harmless.
    fn truth(&self, test: &Expr, mask: Option<&Expr>) -> Expr {
        match &test.kind {
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right)
                if !self.run.replaces(test.id) && self.is_harmless(right) =>
            {
                let (op, arm) =
                    if *op == BinaryOp::And { (BinaryOp::BitAnd, 0) } else { (BinaryOp::BitOr, 1) };
                self.branch(left, mask, [Some(&as_test(right)), None], |left, masks| {
                    binary(op, left, self.truth(right, masks[arm]))
                })
            }
            _ => self.improved(&as_test(test), mask),
        }
    }

    /// The target and the value of an assignment that does what `stmt` does.
    fn as_assignment<'s>(&self, stmt: &'s Stmt) -> Option<(&'s Expr, Expr)> {
        match &stmt.kind {
            StmtKind::Block(body) if body.len() == 1 => self.as_assignment(&body[0]),
            StmtKind::Expr(Expr { kind: ExprKind::Assign(op, target, value), .. }) => {
                if syntax::has_side_effects(value)
                    || !(self.is_local(target) || self.harmless().is_fixed(target))
                {
                    return None;
                }
                let Some(op) = op else { return Some((target, converted(value, &target.ty)?)) };
                let keeps_type = match (&target.ty.kind, &value.ty.kind) {
                    (TypeKind::Float(own), TypeKind::Float(other)) => other <= own,
                    (own, other) => {
                        matches!((own, other), (TypeKind::Float(_), TypeKind::Integer(_)))
                    }
                };
                let update = ExprKind::Binary(*op, target.clone(), value.clone());
                keeps_type.then(|| (&**target, made(update, &target.ty)))
            }
            StmtKind::If(test, yes, no) if !syntax::has_side_effects(test) => {
                let (target, yes) = self.as_assignment(yes)?;
                let no = match no {
                    Some(no) => {
                        let (other, no) = self.as_assignment(no)?;
                        let is_same_local = self.is_local(target)
                            && syntax::as_variable(target) == syntax::as_variable(other);
                        (is_same_local || self.harmless().is_same_place(target, other))
                            .then_some(no)?
                    }

                    None if self.is_local(target) => {
                        self.is_harmless(target).then(|| target.clone())?
                    }
                    None if self.run.place(target.id)?.store != Store::Home => target.clone(),
                    None => (self.harmless().is_touched_by_every_instance(target)
                        && self.run.may_store_anyway(self.printer.scop, target.id))
                    .then(|| target.clone())?,
                };
                let is_small =
                    target.ty.as_integer().is_some_and(|it| it.rank < Rank::Int && it.bits < 32);
                let ty = if is_small { int() } else { target.ty.clone() };
                let choice =
                    ExprKind::Conditional(Box::new(test.clone()), Box::new(yes), Box::new(no));
                Some((target, made(choice, &ty)))
            }
            _ => None,
        }
    }

    /// Whether an element gets the lesser or greater of two values, which is one instruction.
    fn is_extreme(&self, target: &Expr, value: &Expr) -> bool {
        let ExprKind::Conditional(test, yes, no) = &value.kind else { return false };
        let source = Source { spelled: false, ..Source::as_written(&self.printer.scop.region) };
        let text = |expr| source.expression(expr, Binding::Comma).ok();
        let compared: Vec<_> = test.operands().into_iter().map(text).collect();
        self.is_element(target) && [yes, no].into_iter().all(|arm| compared.contains(&text(arm)))
    }

    /// The magnitude of a difference of bytes, without the wider type that C gives it.
    fn distance(&self, difference: &Expr, ty: &Type) -> Option<Expr> {
        let ExprKind::Binary(BinaryOp::Sub, left, right) = &difference.kind else { return None };
        let is_byte =
            |expr: &Expr| expr.ty.as_integer().is_some_and(|it| it.bits == 8 && !it.signed);
        (is_byte(left) && is_byte(right) && !self.run.replaces(difference.id)).then(|| {
            speculation::call(
                self.printer,
                &DISTANCE,
                [left, right].map(|it| self.improved(it, None)).into(),
                ty,
            )
        })
    }

    fn harmless(&self) -> Harmless<'_> {
        Harmless { scop: self.printer.scop, run: self.run, locals: &self.locals }
    }

    fn is_harmless(&self, expr: &Expr) -> bool {
        self.harmless().expression(expr)
    }
}

fn binary(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    made(ExprKind::Binary(op, Box::new(left), Box::new(right)), &int())
}

/// With its comparison with zero written out.
fn as_test(expr: &Expr) -> Expr {
    if is_logical(expr) { expr.clone() } else { binary(BinaryOp::Ne, expr.clone(), number(0)) }
}

fn chooses_by_floats(expr: &Expr) -> bool {
    let is_float = |node: &Expr| matches!(node.ty.kind, TypeKind::Float(_));
    let compares_floats = |node: &Expr| node.operands().into_iter().any(is_float);
    syntax::any(expr, &|node| match &node.kind {
        ExprKind::Conditional(test, ..) => {
            is_float(node) || is_float(test) || compares_floats(test)
        }
        _ => false,
    })
}
