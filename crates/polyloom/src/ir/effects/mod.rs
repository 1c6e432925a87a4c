//! What code does besides computing values.
//!
//! `Effects` says what an expression, a statement or a function may read, write and call, and
//! whether it may trap or end the program. It errs only towards "may". It is found in one walk,
//! without regard to order, and works on the trees of a program and of a region alike.
//!
//! A call takes its effects from the callee's `Summary`, which leaves out the callee's own
//! variables. A store through one of its pointers counts for all that the pointer is ever given:
//!
//! ```c
//! void clear(int *p) { int *q = p + 1; *q = 0; }      // writes *p
//! clear(&n); clear(row); clear(rows[i]);              // writes n, *row and unknown memory
//! ```
//!
//! `Uses` is the index by variable: where each is mentioned in a program, and whether its address
//! escapes there.

mod allocation;
mod scan;
mod summary;
mod uses;

pub use allocation::Allocation;
pub use summary::{Summary, summarize};
pub use uses::{Unseen, Use, UseKind, Uses};

use super::region::SymbolId;
use super::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use super::types::{Type, TypeKind};
use super::{Called, Scope, library};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Storage, told by a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Object<V = SymbolId> {
    /// The variable itself, or an element or member of it.
    Variable(V),
    /// What a pointer variable points into.
    Target(V),
    /// Any memory, or the world outside the program.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Write<V = SymbolId> {
    pub object: Object<V>,
    /// Whether a real or complex number is stored.
    pub is_floating: bool,
}

/// `V` is how variables are told: by id, or by name for another file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effects<V: Ord = SymbolId> {
    pub reads: BTreeSet<Object<V>>,
    pub writes: BTreeSet<Write<V>>,
    /// The variables whose addresses are taken for more than a subscript.
    pub addressed: BTreeSet<V>,
    /// The user's functions, at any depth.
    pub calls: BTreeSet<String>,
    /// The library's, at any depth. `library::MathCalls` tells what they do to `errno`.
    pub library_calls: BTreeSet<String>,
    pub hazards: Hazards,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Hazards {
    /// It may end the program. What it does on the way out is not listed.
    pub exits: bool,
    /// It indexes, follows a pointer, computes with real numbers or may divide by zero.
    pub traps: bool,
    /// It puts an array on the stack.
    pub takes_stack: bool,
    pub is_volatile: bool,
    /// It holds a construct that no region can.
    pub is_unusual: bool,
}

impl Effects {
    pub fn of(scope: &dyn Scope, expr: &Expr) -> Effects {
        let mut walk = Walk::new(scope);
        walk.value(expr);
        walk.effects
    }

    pub fn of_statements<'s>(
        scope: &dyn Scope,
        list: impl IntoIterator<Item = &'s Stmt>,
    ) -> Effects {
        let mut walk = Walk::new(scope);
        list.into_iter().for_each(|stmt| walk.statement(stmt));
        walk.effects
    }

    /// Whether each object that is written passes the test.
    pub fn writes_only(&self, test: impl Fn(Object) -> bool) -> bool {
        self.writes.iter().all(|write| test(write.object))
    }

    /// Whether more than variables is read.
    pub fn reads_memory(&self, scope: &dyn Scope) -> bool {
        let is_scalar =
            |id| !scope.ty(id).is_array() && !matches!(scope.ty(id).kind, TypeKind::Record(_));
        !self.reads.iter().all(|&read| matches!(read, Object::Variable(id) if is_scalar(id)))
    }
}

/// Whether it could matter how often an expression is evaluated. Every call counts.
pub fn has_effect(scope: &dyn Scope, expr: &Expr) -> bool {
    let Effects { writes, calls, library_calls, hazards, .. } = Effects::of(scope, expr);
    !(writes.is_empty() && calls.is_empty() && library_calls.is_empty())
        || hazards.is_volatile
        || hazards.is_unusual
}

/// The object that a pointer, or an array, leads into.
pub fn pointee(pointer: &Expr) -> Object {
    match &pointer.kind {
        _ if pointer.ty.is_array() => object(pointer),
        _ if pointer.ty.target().is_none() => Object::Unknown,
        ExprKind::Variable(id) => Object::Target(*id),
        ExprKind::Unary(UnaryOp::Address, place) => object(place),
        ExprKind::Cast(_, start)
        | ExprKind::Step { target: start, .. }
        | ExprKind::Binary(BinaryOp::Add | BinaryOp::Sub, start, _) => pointee(start),
        _ => Object::Unknown,
    }
}

/// The object that an lvalue is, or is a part of.
fn object(lvalue: &Expr) -> Object {
    match &lvalue.kind {
        ExprKind::Variable(id) => Object::Variable(*id),
        ExprKind::Member { base, arrow: false, .. } => object(base),
        ExprKind::Member { base, .. }
        | ExprKind::Index(base, _)
        | ExprKind::Unary(UnaryOp::Deref, base) => pointee(base),
        _ => Object::Unknown,
    }
}

/// Whether a statement is expressions, and a last statement that passes the test.
pub fn ends_with(stmt: &Stmt, test: impl Fn(&Stmt) -> bool) -> bool {
    let is_plain = |one: &Stmt| matches!(one.kind, StmtKind::Expr(_));
    match &stmt.kind {
        StmtKind::Block(body) => {
            body.split_last().is_some_and(|(last, rest)| test(last) && rest.iter().all(is_plain))
        }
        _ => test(stmt),
    }
}

/// Whether a statement is expressions, of which the last ends the program.
pub fn ends_program(scope: &dyn Scope, stmt: &Stmt) -> bool {
    ends_with(stmt, |last| matches!(&last.kind, StmtKind::Expr(it) if never_returns(scope, it)))
}

pub fn never_returns(scope: &dyn Scope, expr: &Expr) -> bool {
    match &expr.without_casts().kind {
        ExprKind::Call(callee, _) => {
            matches!(scope.called(callee), Called::Library(name) if library::ends_program(name))
        }
        ExprKind::Binary(BinaryOp::Comma, first, last) => {
            never_returns(scope, first) || never_returns(scope, last)
        }
        _ => false,
    }
}

struct Walk<'a> {
    scope: &'a dyn Scope,
    effects: Effects,
    /// What each pointer variable is made to point into.
    given: BTreeMap<SymbolId, BTreeSet<Object>>,
}

impl<'a> Walk<'a> {
    fn new(scope: &'a dyn Scope) -> Walk<'a> {
        let (reads, writes, addressed, calls, library_calls, hazards) = Default::default();
        let effects = Effects { reads, writes, addressed, calls, library_calls, hazards };
        Walk { scope, effects, given: BTreeMap::new() }
    }

    fn statement(&mut self, stmt: &Stmt) {
        if ends_program(self.scope, stmt) {
            self.effects.hazards.exits = true;
            return;
        }
        stmt.declared().iter().for_each(|&id| self.declare(id));
        self.effects.hazards.exits |= matches!(stmt.kind, StmtKind::Require(_));
        stmt.expressions().into_iter().for_each(|expr| self.value(expr));
        stmt.children().into_iter().for_each(|child| self.statement(child));
    }

    fn declare(&mut self, id: SymbolId) {
        let scope = self.scope;
        self.effects.hazards.takes_stack |= scope.is_automatic(id) && scope.ty(id).is_array();
        scope.ty(id).lengths().for_each(|length| self.value(length));
        if let Some(value) = scope.initializer(id) {
            self.given.entry(id).or_default().insert(pointee(value));
            self.value(value);
        }
    }

    /// Walks an expression whose value is taken.
    fn value(&mut self, expr: &Expr) {
        let hazards = &mut self.effects.hazards;
        hazards.is_volatile |= expr.ty.is_volatile;
        hazards.traps |= is_floating(&expr.ty);
        match &expr.kind {
            ExprKind::Variable(_) if matches!(expr.ty.kind, TypeKind::Function(_)) => {}
            _ if names_object(expr) && expr.ty.is_array() => self.address(expr),
            _ if names_object(expr) => {
                self.effects.reads.insert(object(expr));
                self.place(expr);
            }
            ExprKind::Unary(UnaryOp::Address, place) => self.address(place),
            ExprKind::Assign(None, target, value) => {
                if let Some(id) = target.variable() {
                    self.given.entry(id).or_default().insert(pointee(value));
                }
                self.write(object(target), Some(&target.ty));
                self.place(target);
                self.value(value);
            }
            ExprKind::Assign(Some(_), target, _) | ExprKind::Step { target, .. } => {
                hazards.traps |= divides_blindly(expr);
                self.write(object(target), Some(&target.ty));
                self.parts(expr);
            }
            ExprKind::Call(callee, arguments) => {
                self.call(callee, arguments);
                self.parts(expr);
            }
            // Only an operand of variable length is evaluated, but the rest must not hide a write.
            ExprKind::SizeOf(_, Some(operand)) => {
                let reads = std::mem::take(&mut self.effects.reads);
                self.place(operand);
                self.effects.reads = reads;
            }
            ExprKind::Statements(block) => {
                hazards.is_unusual = true;
                self.statement(block);
            }
            ExprKind::Other(_, operands) => {
                hazards.is_unusual = true;
                if !operands.is_empty() {
                    self.touch(Object::Unknown);
                }
                operands.iter().for_each(|operand| self.address(operand));
            }
            _ => {
                hazards.traps |= divides_blindly(expr);
                self.parts(expr);
            }
        }
    }

    fn parts(&mut self, expr: &Expr) {
        expr.parts().into_iter().for_each(|part| self.value(part));
    }

    /// Walks an expression that only says where an object is.
    fn place(&mut self, expr: &Expr) {
        if !names_object(expr) {
            return self.value(expr);
        }
        let is_part = matches!(expr.kind, ExprKind::Member { arrow: false, .. });
        self.effects.hazards.is_volatile |= expr.ty.is_volatile;
        self.effects.hazards.traps |= !is_part && expr.variable().is_none();
        for operand in expr.operands() {
            if is_part || operand.ty.is_array() { self.place(operand) } else { self.value(operand) }
        }
    }

    fn address(&mut self, place: &Expr) {
        if let Object::Variable(id) = object(place) {
            self.effects.addressed.insert(id);
        }
        self.place(place);
    }

    fn write(&mut self, object: Object, ty: Option<&Type>) {
        self.effects.writes.insert(Write { object, is_floating: ty.is_some_and(is_floating) });
    }

    fn touch(&mut self, object: Object) {
        self.effects.reads.insert(object);
        self.write(object, None);
    }

    fn call(&mut self, callee: &Callee, arguments: &[Expr]) {
        match self.scope.called(callee) {
            Called::Library(name) => {
                self.effects.library_calls.insert(name.into());
                if !matches!(callee, Callee::Pure(_)) {
                    self.library_call(name, arguments);
                }
            }
            Called::Function(name, summary) => {
                self.effects.calls.insert(name.into());
                match summary {
                    Some(summary) => summary.add_call(arguments, &mut self.effects),
                    None => {
                        self.touch(Object::Unknown);
                        let hazards = &mut self.effects.hazards;
                        (hazards.exits, hazards.traps, hazards.takes_stack) = (true, true, true);
                    }
                }
            }
        }
    }

    fn library_call(&mut self, name: &str, arguments: &[Expr]) {
        if library::ends_program(name) {
            self.effects.hazards.exits = true;
        } else if let Some(first) = library::stored_results(name, arguments) {
            arguments[first..].iter().for_each(|result| self.write(pointee(result), None));
        } else if let ("memset" | "memcpy" | "memmove", [to, from, _]) = (name, arguments) {
            self.effects.hazards.traps = true;
            self.effects.reads.extend((name != "memset").then(|| pointee(from)));
            self.write(pointee(to), None);
        } else if library::pure_result(name).is_none()
            && library::constant_result(name).is_none()
            && library::size_arguments(name).is_none()
            && !name.starts_with("__tg_")
        {
            self.effects.hazards.traps = true;
            self.touch(Object::Unknown);
        }
    }
}

fn names_object(expr: &Expr) -> bool {
    use ExprKind::{Index, Member, Unary, Variable};
    matches!(expr.kind, Variable(_) | Index(..) | Member { .. } | Unary(UnaryOp::Deref, _))
}

fn is_floating(ty: &Type) -> bool {
    matches!(ty.kind, TypeKind::Float(_) | TypeKind::Complex(_))
}

/// Whether the node divides by what is no positive literal.
fn divides_blindly(expr: &Expr) -> bool {
    use BinaryOp::{Div, Rem};
    let (ExprKind::Binary(Div | Rem, _, by) | ExprKind::Assign(Some(Div | Rem), _, by)) =
        &expr.kind
    else {
        return false;
    };
    !matches!(by.kind, ExprKind::Integer(1.., _))
}
