//! Why a subscript, a test or a loop is not affine, for messages. No decision rests on it.
//!
//! The model only finds that it cannot follow a value. This looks through all that the value is
//! computed from, and names data if there is any, and otherwise the operation at fault:
//!
//! ```c
//! for (at = 0; at < end; at += pitch) a[at] = 0;   /* `at` moves by `pitch` */
//! for (i = 0; i < n; i++) a[to[i]] = 0;            /* it depends on data */
//! ```

use super::region::{Region, SymbolId};
use super::syntax::{self, Symbols};
use super::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use super::types::TypeKind;
use crate::diag::Span;
use std::collections::BTreeSet;
use std::{fmt, iter};

/// The most telling comes first. Each holds the words for the code at fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// A value from memory that changes within the region.
    Data(String),
    /// A variable, and the step that it moves by, which is no constant.
    Step(String, String),
    /// An operator that is not affine in the counters, and what it does.
    Operation(String, &'static str),
    Floating(String),
    /// A size in memory that the original may never read.
    GuardedSize(String),
    Unknown,
}

impl Obstacle {
    pub fn is_data(&self) -> bool {
        matches!(self, Obstacle::Data(_))
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Data(what) => write!(out, "it depends on the data in {what}"),
            Obstacle::Step(what, by) => write!(out, "{what} moves by {by}, which is no constant"),
            Obstacle::Operation(what, does) => write!(out, "{what} {does}"),
            Obstacle::GuardedSize(what) => write!(out, "{what} is read only under a condition"),
            Obstacle::Floating(what) => write!(out, "{what} is a floating-point number"),
            Obstacle::Unknown => out.write_str("polyloom finds no affine formula for it"),
        }
    }
}

/// For the addresses of the lvalues at a place, or in the helper that is called there. If those are
/// plain, the cause is a loop around them.
pub fn in_access(region: &Region, at: Span) -> Obstacle {
    let (mut addresses, mut inner, mut around) = (Vec::new(), Vec::new(), Vec::new());
    for stmt in all_code(region) {
        stmt.each_statement(&mut |it| {
            around.extend((it.is_loop() && it.span.contains(at)).then_some(it))
        });
        stmt.walk(&mut |node| match node.kind {
            _ if node.span != at => {}
            ExprKind::Call(Callee::Helper(id), _) => inner.extend(&region.helpers[id.0].body),
            _ if syntax::is_lvalue(node) => addresses.extend(node.operands()),
            _ => {}
        });
    }
    let mut places = BTreeSet::new();
    for stmt in inner {
        stmt.walk(&mut |node| places.extend(syntax::target(node).map(|target| target.span)));
    }
    let own = iter::once_with(|| Trace::new(region, at).through(addresses));
    let called = places.into_iter().filter(|&it| it != at).map(|it| in_access(region, it));
    let loops = around.into_iter().map(|it| in_control(region, it));
    own.chain(called).chain(loops).find(|it| *it != Obstacle::Unknown).unwrap_or(Obstacle::Unknown)
}

/// For the test of a branch, or for the header of a loop and the tests that break out of it, or for
/// the tests that leave a loop's body.
pub fn in_control(region: &Region, code: &Stmt) -> Obstacle {
    fn exits<'a>(code: &'a Stmt, leaves: fn(&Stmt) -> bool, tests: &mut Vec<&'a Expr>) {
        for inner in code.children().into_iter().filter(|inner| leaves(inner)) {
            tests.extend(inner.expressions());
            exits(inner, leaves, tests);
        }
    }
    let mut tests = code.expressions();
    match code.kind {
        StmtKind::If(..) => {}
        _ if code.is_loop() => exits(code, syntax::breaks, &mut tests),
        _ => exits(code, syntax::continues, &mut tests),
    }
    Trace::new(region, code.span).through(tests)
}

fn all_code(region: &Region) -> impl Iterator<Item = &Stmt> {
    region.body.iter().chain(region.helpers.iter().flat_map(|helper| &helper.body))
}

/// A value that a variable may get.
struct Definition<'a> {
    variable: SymbolId,
    /// An assignment, a step, an argument, or the taking of its address.
    node: &'a Expr,
    /// The conditions of the branches around it.
    tests: Vec<&'a Expr>,
}

struct Trace<'a> {
    region: &'a Region,
    at: Span,
    definitions: Vec<Definition<'a>>,
    /// The lvalues in memory that the region writes.
    stores: Vec<&'a Expr>,
    /// The conditions of the branches around the place.
    guards: Vec<&'a Expr>,
}

impl<'a> Trace<'a> {
    fn new(region: &'a Region, at: Span) -> Trace<'a> {
        let (definitions, stores, guards) = Default::default();
        let mut trace = Trace { region, at, definitions, stores, guards };
        all_code(region).for_each(|stmt| trace.gather(stmt, &mut Vec::new()));
        trace
    }

    fn gather(&mut self, stmt: &'a Stmt, tests: &mut Vec<&'a Expr>) {
        // C89 uses one counter for many loops, and the headers of the others say nothing here.
        let (children, own) = match &stmt.kind {
            StmtKind::For { body, .. } if !stmt.span.contains(self.at) => (vec![&**body], vec![]),
            _ => (stmt.children(), stmt.expressions()),
        };
        for expr in &own {
            expr.walk(&mut |node| self.note(node, tests));
        }
        let outer = tests.len();
        if let StmtKind::If(test, ..) = &stmt.kind {
            tests.push(test);
            self.guards.extend(children.iter().any(|it| it.span.contains(self.at)).then_some(test));
        }
        children.into_iter().for_each(|inner| self.gather(inner, tests));
        tests.truncate(outer);
    }

    fn note(&mut self, node: &'a Expr, tests: &[&'a Expr]) {
        let mut define = |variable, node| {
            self.definitions.push(Definition { variable, node, tests: tests.to_vec() });
        };
        match (&node.kind, syntax::target(node)) {
            (_, Some(target)) => match target.variable() {
                Some(variable) => define(variable, node),
                None => self.stores.push(target),
            },
            (ExprKind::Unary(UnaryOp::Address, object), _) => {
                object.variable().into_iter().for_each(|variable| define(variable, node));
            }
            (ExprKind::Call(Callee::Helper(id), arguments), _) => {
                let pairs = self.region.helpers[id.0].parameters.iter().zip(arguments);
                pairs.for_each(|(&parameter, argument)| define(parameter, argument));
            }
            _ => {}
        }
    }

    /// The most telling obstacle in these values, and in all that they are computed from.
    fn through(&self, mut pending: Vec<&'a Expr>) -> Obstacle {
        let (mut variables, mut helpers, mut found) = (Symbols::new(), Vec::new(), Vec::new());
        while let Some(node) = pending.pop() {
            found.extend(self.obstacle_at(node));
            pending.extend(node.operands());
            match node.kind {
                ExprKind::Variable(id) if variables.insert(id) => {
                    for it in self.definitions.iter().filter(|it| it.variable == id) {
                        pending.extend(it.tests.iter().chain([&it.node]));
                    }
                }
                ExprKind::Call(Callee::Helper(id), _) if !helpers.contains(&id) => {
                    helpers.push(id);
                    for stmt in &self.region.helpers[id.0].body {
                        stmt.each_statement(&mut |inner| pending.extend(inner.expressions()));
                    }
                }
                _ => {}
            }
        }
        let is_better = |best: &Obstacle, new: &Obstacle| {
            new < best && std::mem::discriminant(new) != std::mem::discriminant(best)
        };
        found.into_iter().fold(Obstacle::Unknown, |a, b| if is_better(&a, &b) { b } else { a })
    }

    fn obstacle_at(&self, node: &Expr) -> Option<Obstacle> {
        use BinaryOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
        let operation = |does| Some(Obstacle::Operation(self.words(node), does));
        match &node.kind {
            ExprKind::Unary(UnaryOp::Address, object) if object.variable().is_some() => {
                object.ty.is_arithmetic().then(|| Obstacle::Data(self.words(object)))
            }
            ExprKind::Variable(_) if matches!(node.ty.kind, TypeKind::Float(_)) => {
                Some(Obstacle::Floating(self.words(node)))
            }
            ExprKind::Variable(_) => None,
            _ if syntax::is_lvalue(node) && !node.ty.is_array() => {
                let is_stored = self.stores.iter().any(|store| may_be_same(store, node));
                if is_stored || (node.ty.is_arithmetic() && self.varies(node)) {
                    return Some(Obstacle::Data(self.words(node)));
                }
                let is_guarded = !self.guards.is_empty() && node.ty.as_integer().is_some();
                is_guarded.then(|| Obstacle::GuardedSize(self.words(node)))
            }
            ExprKind::Assign(Some(Add | Sub), target, by) if !is_constant(by) => {
                Some(Obstacle::Step(self.words(target), self.words(by)))
            }
            ExprKind::Assign(Some(Mul | Div | Shl | Shr), ..) => operation("scales a counter"),
            ExprKind::Binary(op, a, b) if self.varies(node) => match op {
                Mul if self.varies(a) && self.varies(b) => {
                    operation("multiplies two values that change")
                }
                Div | Rem if !is_constant(b) => operation("divides by what is no constant"),
                Shl | Shr if !is_constant(b) => operation("shifts by what is no constant"),
                BitAnd if is_constant(a) || is_constant(b) => None,
                BitAnd | BitOr | BitXor => operation("combines the bits of counters"),
                _ => None,
            },
            _ => None,
        }
    }

    fn varies(&self, expr: &Expr) -> bool {
        self.varies_within(expr, MOST_COPIES)
    }

    /// A variable that is set only once varies as its value does.
    fn varies_within(&self, expr: &Expr, copies: usize) -> bool {
        expr.any(&mut |node| {
            let mut own = self.definitions.iter().filter(|it| Some(it.variable) == node.variable());
            match (own.next().map(|it| it.node), own.next()) {
                (None, _) => false,
                (Some(only), None) if copies > 0 => match &only.kind {
                    ExprKind::Assign(None, _, value) => self.varies_within(value, copies - 1),
                    _ => only.stores() || self.varies_within(only, copies - 1),
                },
                _ => true,
            }
        })
    }

    /// Code inside a macro has no spelling of its own.
    fn words(&self, expr: &Expr) -> String {
        let otherwise = match &expr.kind {
            ExprKind::Variable(id) => format!("`{}`", self.region.symbol(*id).name),
            ExprKind::Member { base, field, .. } => {
                format!("the `{field}` of {}", self.words(base))
            }
            ExprKind::Index(base, _) | ExprKind::Unary(UnaryOp::Deref, base) => self.words(base),
            _ => "an expression".into(),
        };
        syntax::quoted(expr, &otherwise)
    }
}

/// A longer chain of copies counts as changing.
const MOST_COPIES: usize = 4;

fn is_constant(expr: &Expr) -> bool {
    expr.is_formula() && !expr.any(&mut |node| node.variable().is_some())
}

/// Whether two lvalues differ in no more than their subscripts.
fn may_be_same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::{Index, Member, Unary, Variable};
    match (&a.kind, &b.kind) {
        (Variable(a), Variable(b)) => a == b,
        (Member { field: a, .. }, Member { field: b, .. }) => a == b,
        (Index(a, _) | Unary(UnaryOp::Deref, a), Index(b, _) | Unary(UnaryOp::Deref, b)) => {
            may_be_same(a, b)
        }
        _ => false,
    }
}
