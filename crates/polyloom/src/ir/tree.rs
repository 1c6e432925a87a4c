//! Typed statements and expressions whose nodes remember their spelling.

use super::region::{FunctionId, SymbolId};
use super::types::Type;
use crate::diag::Span;
use std::rc::Rc;

/// Names one node. Unique within a region, its helper functions included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ExprId(pub u32);

/// An expression after preprocessing. Parentheses and implicit conversions have no nodes.
#[derive(Clone, Debug)]
pub struct Expr {
    pub id: ExprId,
    pub kind: ExprKind,
    /// The type by C's rules, before an array decays to a pointer.
    pub ty: Type,
    /// Inside a macro's expansion, the whole call of the macro.
    pub span: Span,
    /// The user's text, on one line, where it expands to exactly this node (with or without
    /// parentheses around it) wherever in the region it is put. Never holds `__LINE__`.
    pub spelling: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// An integer, character or enumeration constant, or a `sizeof` of known value, with its token.
    Integer(i128, Rc<str>),
    /// Any other constant, as text that binds like a primary expression: a floating or imaginary
    /// literal, a `sizeof`, `__builtin_inff()`.
    Constant(Rc<str>),
    /// An object-like macro that expands to one integer constant or a parenthesised constant
    /// expression. The model may keep it symbolic or take its value.
    Macro {
        name: Rc<str>,
        value: i128,
        overridable: bool,
    },
    Variable(SymbolId),
    /// `base[index]`, with the pointer or array first however it was written.
    Index(Box<Expr>, Box<Expr>),
    Member {
        base: Box<Expr>,
        field: Rc<str>,
        arrow: bool,
    },
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `target = value`, or `target op= value`.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    /// `++` or `--`, before or after the target.
    Step {
        target: Box<Expr>,
        up: bool,
        prefix: bool,
    },
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A cast to this node's type, with the type name's text.
    Cast(Rc<str>, Box<Expr>),
    Call(Callee, Vec<Expr>),
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// A function of the C library whose result depends on its arguments' values alone.
    Pure(Rc<str>),
    /// Likewise, but it also assigns to each object whose address is an argument, as `frexp` does.
    Storing(Rc<str>),
    /// A function defined in the translation unit.
    Helper(FunctionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
    Deref,
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Comma,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
    /// The C label on it, which no `goto` names.
    pub label: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Expr(Expr),
    /// One declared variable of automatic storage. Its initializer is given as assignments to it,
    /// one for a scalar and one per element for an array.
    Declare(SymbolId, Vec<Expr>),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    /// Also `while`.
    For {
        init: Vec<Stmt>,
        condition: Option<Expr>,
        step: Option<Expr>,
        body: Box<Stmt>,
    },
    DoWhile(Box<Stmt>, Expr),
    /// Only inside a loop of the region or helper.
    Break,
    /// Only inside a loop of the region or helper.
    Continue,
    /// Ends the program unless the condition holds, as `assert` does.
    Require(Expr),
    /// Only in a helper.
    Return(Option<Expr>),
}

impl Expr {
    /// A node that is not the user's.
    pub fn made(kind: ExprKind, ty: &Type) -> Expr {
        Expr { id: ExprId(u32::MAX), kind, ty: ty.clone(), span: Span::default(), spelling: None }
    }

    /// The direct operands, left to right.
    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Integer(..)
            | ExprKind::Constant(_)
            | ExprKind::Macro { .. }
            | ExprKind::Variable(_) => Vec::new(),
            ExprKind::Member { base: only, .. }
            | ExprKind::Unary(_, only)
            | ExprKind::Step { target: only, .. }
            | ExprKind::Cast(_, only) => vec![only],
            ExprKind::Index(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Assign(_, left, right) => vec![left, right],
            ExprKind::Conditional(test, yes, no) => vec![test, yes, no],
            ExprKind::Call(_, arguments) => arguments.iter().collect(),
        }
    }

    /// Gives this node, and every node below it, a new id.
    pub fn renumber(&mut self, next: &mut impl FnMut() -> ExprId) {
        self.id = next();
        match &mut self.kind {
            ExprKind::Integer(..)
            | ExprKind::Constant(_)
            | ExprKind::Macro { .. }
            | ExprKind::Variable(_) => {}
            ExprKind::Member { base: only, .. }
            | ExprKind::Unary(_, only)
            | ExprKind::Step { target: only, .. }
            | ExprKind::Cast(_, only) => only.renumber(next),
            ExprKind::Index(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Assign(_, left, right) => {
                [left, right].into_iter().for_each(|it| it.renumber(next))
            }
            ExprKind::Conditional(test, yes, no) => {
                [test, yes, no].into_iter().for_each(|it| it.renumber(next))
            }
            ExprKind::Call(_, arguments) => arguments.iter_mut().for_each(|it| it.renumber(next)),
        }
    }

    /// Whether it computes as a variable of that type would. A field may be a narrow bit-field.
    pub fn has_type(&self, ty: &Type) -> bool {
        let is_field = matches!(self.kind, ExprKind::Member { .. });
        ty.is_same_as(&self.ty)
            && !(is_field && ty.as_integer().is_some_and(|it| !it.signed || it.bits != 32))
    }

    /// Whether this node itself writes something. A helper's call does not count.
    pub fn stores(&self) -> bool {
        matches!(
            self.kind,
            ExprKind::Assign(..) | ExprKind::Step { .. } | ExprKind::Call(Callee::Storing(_), _)
        )
    }

    /// Calls `visit` on this node and then on every node below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.walk(visit);
        }
    }
}

impl Stmt {
    /// A statement that is not the user's, and stands for what is at `span`.
    pub fn made(kind: StmtKind, span: Span) -> Stmt {
        Stmt { kind, span, label: None }
    }

    /// Itself included.
    pub fn count_loops(&self) -> usize {
        match &self.kind {
            StmtKind::Block(body) => body.iter().map(Stmt::count_loops).sum(),
            StmtKind::If(_, yes, no) => {
                yes.count_loops() + no.as_ref().map_or(0, |no| no.count_loops())
            }
            StmtKind::For { body, .. } | StmtKind::DoWhile(body, _) => 1 + body.count_loops(),
            _ => 0,
        }
    }

    /// Calls `visit` on every expression node in the statement.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        match &self.kind {
            StmtKind::Expr(expr) | StmtKind::Require(expr) | StmtKind::Return(Some(expr)) => {
                expr.walk(visit)
            }
            StmtKind::Declare(_, assignments) => assignments.iter().for_each(|e| e.walk(visit)),
            StmtKind::Block(body) => body.iter().for_each(|stmt| stmt.walk(visit)),
            StmtKind::If(test, yes, no) => {
                test.walk(visit);
                yes.walk(visit);
                no.iter().for_each(|stmt| stmt.walk(visit));
            }
            StmtKind::For { init, condition, step, body } => {
                init.iter().for_each(|stmt| stmt.walk(visit));
                condition.iter().chain(step).for_each(|expr| expr.walk(visit));
                body.walk(visit);
            }
            StmtKind::DoWhile(body, test) => {
                body.walk(visit);
                test.walk(visit);
            }
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(None) => {}
        }
    }
}
