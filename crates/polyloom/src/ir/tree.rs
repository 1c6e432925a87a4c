//! Typed statements and expressions whose nodes remember their spelling.
//!
//! The parser builds these nodes, the passes rewrite them, and the model reads them. A `Program`
//! may hold any C. A `Region` holds none of the kinds that are marked "only in a program".

use super::region::{FunctionId, SymbolId};
use super::types::Type;
use crate::diag::Span;
use std::rc::Rc;

/// A range of the tokens of a preprocessed file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
}

impl Extent {
    pub fn to(self, other: Extent) -> Extent {
        Extent { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn contains(self, other: Extent) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub fn holds(self, token: usize) -> bool {
        self.start <= token && token < self.end
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }
}

/// The words of the `ExprKind::Other` that is a string literal.
pub const STRING: &str = "a string";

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
    /// Its tokens, without the parentheses around it. Empty for a node that a pass has made.
    pub extent: Extent,
    /// In a region, the user's text, on one line, where it expands to exactly this node (with or
    /// without parentheses around it) wherever in the region it is put. Never holds `__LINE__`.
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
    /// In a program, also the name of a function or of an enumeration constant.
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
    /// A cast to this node's type, with the type name's text. In a program, a compound literal of
    /// a struct is the cast of a `List`.
    Cast(Rc<str>, Box<Expr>),
    Call(Callee, Vec<Expr>),
    /// Only in a program: a name with no declaration, such as a builtin's.
    Undeclared(Rc<str>),
    /// Only in a program: `sizeof`, with the type that it measures and any operand.
    SizeOf(Box<Type>, Option<Box<Expr>>),
    /// Only in a program: an initializer in braces, without designators.
    List(Vec<Expr>),
    /// Only in a program: the block of `({ … })`.
    Statements(Box<Stmt>),
    /// Only in a program: anything else, in words, and the operands that it may do anything with.
    Other(&'static str, Vec<Expr>),
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// A function of the C library whose result depends on its arguments' values alone.
    Pure(Rc<str>),
    /// Likewise, but it also assigns to each object whose address is an argument, as `frexp` does.
    Storing(Rc<str>),
    /// A function defined in the translation unit.
    Helper(FunctionId),
    /// Only in a program: what stands before the arguments.
    Written(Box<Expr>),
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
    /// Its tokens. Empty for a statement that a pass has made.
    pub extent: Extent,
    /// The C label on it, which no `goto` names.
    pub label: Option<Rc<str>>,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "loops are among the commonest statements")]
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
    /// In a region, only inside one of its loops.
    Break,
    /// In a region, only inside one of its loops.
    Continue,
    /// Ends the program unless the condition holds, as `assert` does.
    Require(Expr),
    /// In a region, only in a helper.
    Return(Option<Expr>),
    /// Only in a program: what is declared, and whether that includes a struct, union or
    /// enumeration.
    Declaration(Vec<SymbolId>, bool),
    /// Only in a program.
    Switch(Expr, Box<Stmt>),
    /// Only in a program: a `case` label, or without a value `default`.
    Case(Option<Expr>, Box<Stmt>),
    /// Only in a program.
    Labeled(Rc<str>, Box<Stmt>),
    /// Only in a program.
    Goto(Rc<str>),
}

/// Lists the operands of an `ExprKind`, by shared or by mutable reference.
macro_rules! operands {
    ($kind:expr) => {
        match $kind {
            ExprKind::Integer(..)
            | ExprKind::Constant(_)
            | ExprKind::Macro { .. }
            | ExprKind::Variable(_)
            | ExprKind::Undeclared(_)
            | ExprKind::SizeOf(_, None)
            | ExprKind::Statements(_) => Vec::new(),
            ExprKind::Member { base: only, .. }
            | ExprKind::Unary(_, only)
            | ExprKind::Step { target: only, .. }
            | ExprKind::Cast(_, only)
            | ExprKind::SizeOf(_, Some(only)) => vec![only],
            ExprKind::Index(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Assign(_, left, right) => vec![left, right],
            ExprKind::Conditional(test, yes, no) => vec![test, yes, no],
            ExprKind::Call(Callee::Written(callee), arguments) => {
                let mut all: Vec<_> = arguments.into_iter().collect();
                all.insert(0, callee);
                all
            }
            ExprKind::Call(_, list) | ExprKind::List(list) | ExprKind::Other(_, list) => {
                list.into_iter().collect()
            }
        }
    };
}

/// Likewise the statements directly inside a `StmtKind`.
macro_rules! children {
    ($kind:expr) => {
        match $kind {
            StmtKind::Block(body) => body.into_iter().collect(),
            StmtKind::If(_, yes, Some(no)) => vec![yes, no],
            StmtKind::For { init, body, .. } => {
                let mut all: Vec<_> = init.into_iter().collect();
                all.push(body);
                all
            }
            StmtKind::If(_, only, None)
            | StmtKind::DoWhile(only, _)
            | StmtKind::Switch(_, only)
            | StmtKind::Case(_, only)
            | StmtKind::Labeled(_, only) => vec![only],
            _ => Vec::new(),
        }
    };
}

/// Likewise the expressions that a `StmtKind` evaluates itself.
macro_rules! expressions {
    ($kind:expr) => {
        match $kind {
            StmtKind::Expr(only)
            | StmtKind::If(only, ..)
            | StmtKind::DoWhile(_, only)
            | StmtKind::Switch(only, _)
            | StmtKind::Require(only)
            | StmtKind::Return(Some(only)) => vec![only],
            StmtKind::Declare(_, assignments) => assignments.into_iter().collect(),
            StmtKind::For { condition, step, .. } => condition.into_iter().chain(step).collect(),
            _ => Vec::new(),
        }
    };
}

impl Expr {
    /// A node that is not the user's.
    pub fn made(kind: ExprKind, ty: &Type) -> Expr {
        Expr::at(kind, ty.clone(), Span::default())
    }

    /// A node that is not the user's, and stands for what is at `span`.
    pub fn at(kind: ExprKind, ty: Type, span: Span) -> Expr {
        Expr { id: ExprId(u32::MAX), kind, ty, span, extent: Extent::default(), spelling: None }
    }

    /// `self = value`
    pub fn assigned(self, value: Expr) -> Expr {
        let (ty, span) = (self.ty.decayed(), self.span);
        Expr::at(ExprKind::Assign(None, self.into(), value.into()), ty, span)
    }

    /// `(name)self`, where `name` means `ty`.
    pub fn cast(self, name: &str, ty: Type) -> Expr {
        let span = self.span;
        Expr::at(ExprKind::Cast(name.into(), self.into()), ty, span)
    }

    /// `self op right`, whose type is `ty`.
    pub fn joined(self, op: BinaryOp, right: Expr, ty: Type) -> Expr {
        let span = right.span;
        Expr::at(ExprKind::Binary(op, self.into(), right.into()), ty, span)
    }

    /// The direct operands, left to right.
    pub fn operands(&self) -> Vec<&Expr> {
        operands!(&self.kind)
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        operands!(&mut self.kind)
    }

    /// The operands, after the array lengths in a type name, which C evaluates too.
    pub fn parts(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Cast(_, operand) => self.ty.lengths().chain([&**operand]).collect(),
            ExprKind::SizeOf(measured, None) => measured.lengths().collect(),
            _ => self.operands(),
        }
    }

    /// Whether this node, or one of its `parts` at any depth, passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Expr) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.any(test))
    }

    /// Calls `visit` on this node and on its `parts` at any depth.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.parts().into_iter().for_each(|part| part.each_part(visit));
    }

    /// Calls `visit` on every node below this one, and then on this one.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.operands_mut().into_iter().for_each(|operand| operand.walk_mut(visit));
        visit(self);
    }

    /// Gives this node, and every node below it, a new id.
    pub fn renumber(&mut self, next: &mut impl FnMut() -> ExprId) {
        self.walk_mut(&mut |node| node.id = next());
    }

    /// Whether it stands in the text, and was not made by a pass.
    pub fn is_written(&self) -> bool {
        self.extent.len() > 0
    }

    pub fn variable(&self) -> Option<SymbolId> {
        match self.kind {
            ExprKind::Variable(id) => Some(id),
            _ => None,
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

    /// Whether this node is a literal or an operator that neither reads nor writes memory.
    pub fn is_computation(&self) -> bool {
        match self.kind {
            ExprKind::Unary(op, _) => !matches!(op, UnaryOp::Deref | UnaryOp::Address),
            ExprKind::Integer(_, _)
            | ExprKind::Constant(_)
            | ExprKind::Macro { .. }
            | ExprKind::Binary(..)
            | ExprKind::Conditional(..)
            | ExprKind::Cast(..)
            | ExprKind::SizeOf(..) => true,
            _ => false,
        }
    }

    /// Whether it reads only variables, and changes nothing.
    pub fn is_formula(&self) -> bool {
        !self.any(&mut |part| !part.is_computation() && !matches!(part.kind, ExprKind::Variable(_)))
    }

    pub fn without_casts(&self) -> &Expr {
        match &self.kind {
            ExprKind::Cast(_, operand) => operand.without_casts(),
            _ => self,
        }
    }

    /// The `p` of `!p`, `p == NULL` or `NULL == p`.
    pub fn null_tested(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Unary(UnaryOp::Not, pointer) => Some(pointer),
            ExprKind::Binary(BinaryOp::Eq, pointer, null) if null.is_zero() => Some(pointer),
            ExprKind::Binary(BinaryOp::Eq, null, pointer) if null.is_zero() => Some(pointer),
            _ => None,
        }
    }

    /// Whether it is `0` or `NULL`.
    pub fn is_zero(&self) -> bool {
        matches!(self.without_casts().kind, ExprKind::Integer(0, _))
    }
}

impl Stmt {
    /// A statement that is not the user's, and stands for what is at `span`.
    pub fn made(kind: StmtKind, span: Span) -> Stmt {
        Stmt { kind, span, extent: Extent::default(), label: None }
    }

    /// The statements directly inside it, in the order of the text.
    pub fn children(&self) -> Vec<&Stmt> {
        children!(&self.kind)
    }

    pub fn children_mut(&mut self) -> Vec<&mut Stmt> {
        children!(&mut self.kind)
    }

    /// Its own expressions. Those of a `Declaration` are with the entities that it declares.
    pub fn expressions(&self) -> Vec<&Expr> {
        expressions!(&self.kind)
    }

    pub fn expressions_mut(&mut self) -> Vec<&mut Expr> {
        expressions!(&mut self.kind)
    }

    /// Whether the statement, or one inside it, passes the test.
    pub fn any<'a>(&'a self, test: &mut impl FnMut(&'a Stmt) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Calls `visit` on the statement and then on every statement inside it.
    pub fn each_statement<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.each_statement(visit));
    }

    /// Likewise. What is inside a statement is visited as `visit` has left it.
    pub fn each_statement_mut(&mut self, visit: &mut impl FnMut(&mut Stmt)) {
        visit(self);
        self.children_mut().into_iter().for_each(|child| child.each_statement_mut(visit));
    }

    /// Calls `visit` on every expression node in the statement, in the order of the text.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        let children = self.children();
        let (before, after) = children.split_at(match &self.kind {
            StmtKind::For { init, .. } => init.len(),
            StmtKind::DoWhile(..) => 1,
            _ => 0,
        });
        before.iter().for_each(|stmt| stmt.walk(visit));
        self.expressions().into_iter().for_each(|expr| expr.walk(visit));
        after.iter().for_each(|stmt| stmt.walk(visit));
    }

    /// Calls `visit` on every expression that is no part of another.
    pub fn each_expression_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.each_statement_mut(&mut |stmt| {
            stmt.expressions_mut().into_iter().for_each(&mut *visit)
        });
    }

    /// Itself included.
    pub fn count_loops(&self) -> usize {
        let mut count = 0;
        self.each_statement(&mut |stmt| {
            count += usize::from(matches!(stmt.kind, StmtKind::For { .. } | StmtKind::DoWhile(..)))
        });
        count
    }

    /// `do … while (0)` is none.
    pub fn is_loop(&self) -> bool {
        match &self.kind {
            StmtKind::For { .. } => true,
            StmtKind::DoWhile(_, test) => !test.is_zero(),
            _ => false,
        }
    }

    pub fn has_loop(&self) -> bool {
        self.any(&mut Stmt::is_loop)
    }

    /// The value of the block of a statement expression.
    pub fn result(&self) -> Option<&Expr> {
        match &self.children().pop()?.kind {
            StmtKind::Expr(last) => Some(last),
            _ => None,
        }
    }

    pub fn declared(&self) -> &[SymbolId] {
        match &self.kind {
            StmtKind::Declaration(entities, _) => entities,
            StmtKind::Declare(only, _) => std::slice::from_ref(only),
            _ => &[],
        }
    }
}
