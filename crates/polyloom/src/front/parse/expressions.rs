//! Expressions, typed by C's rules.
//!
//! An extent is put together from those of the operands, since lang-c's own spans sometimes hold
//! the parentheses around an expression and sometimes do not.

use super::Parser;
use crate::front::preprocess::Extent;
use crate::front::preprocess::lex::{TokenKind, join};
use crate::ir::library;
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, STRING, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Float, Rank, Type, TypeKind};
use lang_c::ast::{
    BinaryOperator, BinaryOperatorExpression, CallExpression, ConditionalExpression, Expression,
    MemberExpression, MemberOperator, OffsetMember, UnaryOperator, UnaryOperatorExpression,
};
use lang_c::span::Node;
use std::rc::Rc;

fn target_of(ty: &Type) -> Type {
    ty.target().cloned().unwrap_or(TypeKind::Other.into())
}

impl Parser<'_> {
    pub(super) fn node(&self, kind: ExprKind, ty: Type, extent: Extent) -> Expr {
        Expr { extent, ..Expr::at(kind, ty, self.stream.span(extent)) }
    }

    pub(super) fn other(&self, what: &'static str, operands: Vec<Expr>, extent: Extent) -> Expr {
        self.node(ExprKind::Other(what, operands), TypeKind::Other.into(), extent)
    }

    pub(super) fn term(&mut self, node: &Node<Expression>) -> Expr {
        match &node.node {
            Expression::Identifier(name) => self.name(self.text.token_at(name.span.start)),
            Expression::Constant(constant) => self.literal(self.text.token_at(constant.span.start)),
            Expression::Member(member) => self.member(&member.node),
            Expression::Call(call) => self.call(&call.node),
            Expression::UnaryOperator(unary) => self.unary(&unary.node),
            Expression::BinaryOperator(binary) => self.binary(&binary.node),
            Expression::Conditional(choice) => self.conditional(&choice.node),
            Expression::Comma(list) => {
                let terms: Vec<Expr> = list.iter().map(|item| self.term(item)).collect();
                let pair = |left, right| self.operation(BinaryOp::Comma, left, right);
                terms.into_iter().reduce(pair).unwrap_or_else(|| self.unmodelled(node))
            }
            Expression::Cast(cast) => {
                let ty = self.type_name(&cast.node.type_name).decayed();
                let name = self.text.decorated_extent(cast.node.type_name.span);
                let operand = self.term(&cast.node.expression);
                let extent = Extent { start: name.start - 1, end: self.grouped(&operand).end };
                self.node(
                    ExprKind::Cast(join(self.stream.slice(name)).into(), operand.into()),
                    ty,
                    extent,
                )
            }
            Expression::SizeOfTy(size) => {
                let name = self.text.decorated_extent(size.node.0.span);
                let kind = ExprKind::SizeOf(Box::new(self.type_name(&size.node.0)), None);
                let extent = Extent { start: name.start - 2, end: name.end + 1 };
                self.node(kind, self.target.size(false), extent)
            }
            Expression::SizeOfVal(size) => {
                let operand = self.term(&size.node.0);
                let Extent { start, end } = self.grouped(&operand);
                let kind = ExprKind::SizeOf(Box::new(operand.ty.clone()), Some(Box::new(operand)));
                self.node(kind, self.target.size(false), Extent { start: start - 1, end })
            }
            _ => self.unmodelled(node),
        }
    }

    fn unmodelled(&mut self, node: &Node<Expression>) -> Expr {
        let extent = self.text.extent(node.span);
        match &node.node {
            Expression::StringLiteral(text) => {
                self.other(STRING, vec![], self.text.extent(text.span))
            }
            Expression::CompoundLiteral(literal) => {
                let (ty, items) =
                    (self.type_name(&literal.node.type_name), &literal.node.initializer_list);
                let (terms, name) = (
                    self.initializers(items),
                    self.text.decorated_extent(literal.node.type_name.span),
                );
                let braces =
                    Extent { start: name.end + 1, end: self.stream.after_group(name.end + 1) };
                let Some(list) = self.fields(&ty, items, &terms, braces) else {
                    return self.other("a compound literal", terms, extent);
                };
                let kind = ExprKind::Cast(join(self.stream.slice(name)).into(), list.into());
                self.node(kind, ty, Extent { start: name.start - 1, end: braces.end })
            }
            Expression::GenericSelection(generic) => self.selection(generic),
            Expression::VaArg(argument) => {
                let list = self.term(&argument.node.va_list);
                self.other("`va_arg`", vec![list], extent)
            }
            Expression::Statement(block) => {
                let block = self.statement(block);
                self.has_hidden_jumps |= block.any(&mut |inner: &Stmt| {
                    use StmtKind::{Break, Continue, Goto, Labeled};
                    matches!(inner.kind, Break | Continue | Goto(_) | Labeled(..))
                });
                let ty = block.result().map_or(TypeKind::Void.into(), |last| last.ty.decayed());
                let extent = block.extent;
                self.node(ExprKind::Statements(Box::new(block)), ty, extent)
            }
            Expression::OffsetOf(offset) => {
                let steps = offset.node.designator.node.members.iter();
                let subscripts = steps.filter_map(|step| match &step.node {
                    OffsetMember::Index(index) => Some(self.term(index)),
                    _ => None,
                });
                let subscripts = subscripts.collect();
                self.other("`offsetof`", subscripts, extent)
            }
            _ => self.other("`_Alignof`", Vec::new(), extent),
        }
    }

    /// The extent of an operand with its parentheses, and with any `_Generic` that selects it.
    pub(super) fn grouped(&self, term: &Expr) -> Extent {
        let enclosed = |inner| self.stream.layers(inner).last().unwrap_or(inner);
        let selections = self.program.selections.iter();
        selections.fold(enclosed(term.extent), |inner, selection| {
            if selection.selected == inner { enclosed(selection.extent) } else { inner }
        })
    }

    fn name(&self, at: usize) -> Expr {
        let name = &self.stream.tokens[at].text;
        let (kind, ty) = match (self.find(name), &**name) {
            (Some(id), _) => (ExprKind::Variable(id), self.program.entity(id).ty.clone()),
            (None, truth @ ("true" | "false")) => (
                ExprKind::Integer((truth == "true").into(), name.clone()),
                self.target.ty(Rank::Bool, false),
            ),
            (None, "nullptr") => (
                ExprKind::Integer(0, name.clone()),
                TypeKind::Pointer(Rc::new(TypeKind::Void.into())).into(),
            ),
            (None, _) => (ExprKind::Undeclared(name.clone()), TypeKind::Other.into()),
        };
        self.node(kind, ty, Extent { start: at, end: at + 1 })
    }

    fn literal(&self, at: usize) -> Expr {
        let (token, extent) = (&self.stream.tokens[at], Extent { start: at, end: at + 1 });
        if self.stream.origins[at].is_ambiguous {
            let kind = ExprKind::Other("`__LINE__` in a macro call over several lines", Vec::new());
            return self.node(kind, self.target.int(), extent);
        }
        let typed = match token.kind {
            TokenKind::Number => self.target.number(&token.text),
            _ => self.target.character(&token.text).map(|value| (self.target.int(), Some(value))),
        };
        match typed {
            Some((ty, Some(value))) => {
                self.node(ExprKind::Integer(value, token.text.clone()), ty, extent)
            }
            Some((ty, None)) => self.node(ExprKind::Constant(token.text.clone()), ty, extent),
            None => self.other("a constant of an unusual type", Vec::new(), extent),
        }
    }

    fn member(&mut self, access: &MemberExpression) -> Expr {
        let base = self.term(&access.expression);
        let at = self.text.token_at(access.identifier.span.start);
        let extent = Extent { start: self.grouped(&base).start, end: at + 1 };
        let arrow = access.operator.node == MemberOperator::Indirect;
        let record = if arrow { target_of(&base.ty) } else { base.ty.clone() };
        let field = self.stream.tokens[at].text.clone();
        match self.program.layout(&record).and(self.program.member(&record, &field)) {
            Some(member) => {
                let ty = member.ty.qualified(record.qualifiers());
                self.node(ExprKind::Member { base: Box::new(base), field, arrow }, ty, extent)
            }
            None => {
                self.other("a member of an anonymous union or an unknown type", vec![base], extent)
            }
        }
    }

    fn call(&mut self, call: &CallExpression) -> Expr {
        let mut callee = self.term(&call.callee);
        let mut arguments: Vec<Expr> =
            call.arguments.iter().map(|argument| self.term(argument)).collect();
        let Extent { start, end: open } = self.grouped(&callee);
        if let Some((chosen, count)) = self.type_generic(&callee, &arguments) {
            callee = arguments.drain(..count).collect::<Vec<_>>().swap_remove(chosen);
        }
        let result = callee.ty.levels().find_map(|level| match &level.kind {
            TypeKind::Function(result) => Some(result.decayed()),
            _ => None,
        });
        let builtin = || {
            let name = self.program.library_function(&callee)?;
            self.target.pure_result(name).or_else(|| library::constant_result(name))
        };
        let mut ty = result.or_else(builtin);
        let name = self.program.library_function(&callee);
        if let Some(name) = name.filter(|name| name.starts_with("__tg_")) {
            ty = self.overloaded(name, &mut arguments);
        }
        let ty = ty.unwrap_or(TypeKind::Other.into());
        let extent = Extent { start, end: self.stream.after_group(open) };
        self.node(ExprKind::Call(Callee::Written(callee.into()), arguments), ty, extent)
    }

    /// gcc's `<tgmath.h>` lists the `float`, `double` and `long double` functions, real ones first,
    /// and then the arguments. Gives the position of the function to call, and their number.
    fn type_generic(&self, callee: &Expr, arguments: &[Expr]) -> Option<(usize, usize)> {
        let name = |term| self.program.library_function(term);
        (name(callee)? == "tgmath").then_some(())?;
        let count = arguments.iter().take_while(|term| name(term).is_some()).count();
        let has_exponent = matches!(name(arguments.get(1)?)?, "ldexp" | "scalbn" | "scalbln");
        let generic = arguments[count..].iter().take(if has_exponent { 1 } else { usize::MAX });
        let real = |term: &Expr| match term.ty.kind {
            TypeKind::Integer(_) => TypeKind::Float(Float::Double).into(),
            _ => term.ty.clone(),
        };
        let chosen = match generic.map(real).reduce(|a, b| self.target.common(&a, &b))?.kind {
            TypeKind::Float(float) => float as usize,
            TypeKind::Complex(float) => count.checked_sub(3)? + float as usize,
            _ => return None,
        };
        matches!(count, 3 | 6).then_some((chosen, count))
    }

    /// clang's `<tgmath.h>` casts each argument to `typeof(__tg_promote(…))` and calls an
    /// overloaded function. Takes those casts away, and gives the type of the result.
    fn overloaded(&self, name: &str, arguments: &mut Vec<Expr>) -> Option<Type> {
        let is_promoted = |argument: &Expr| match argument.kind {
            ExprKind::Cast(..) => {
                self.stream.slice(argument.extent).get(3).is_some_and(|it| it.is("__tg_promote"))
            }
            _ => false,
        };
        arguments.iter().all(is_promoted).then_some(())?;
        let operands = arguments.drain(..).filter_map(|argument| match argument.kind {
            ExprKind::Cast(_, operand) => Some(*operand),
            _ => None,
        });
        *arguments = operands.collect();
        self.target.pure_result(&library::generic_instance(name, arguments)?)
    }

    fn unary(&mut self, unary: &UnaryOperatorExpression) -> Expr {
        use UnaryOperator::*;
        let operand = Box::new(self.term(&unary.operand));
        let operator = &unary.operator.node;
        let prefix = !matches!(operator, PostIncrement | PostDecrement);
        let inner = self.grouped(&operand);
        let extent = Extent {
            start: inner.start - usize::from(prefix),
            end: inner.end + usize::from(!prefix),
        };
        let (op, ty) = match operator {
            PostIncrement | PreIncrement | PostDecrement | PreDecrement => {
                let (up, ty) =
                    (matches!(operator, PostIncrement | PreIncrement), operand.ty.decayed());
                return self.node(ExprKind::Step { target: operand, up, prefix }, ty, extent);
            }
            Complement if self.stream.tokens[extent.start].is_word() => {
                return self.other("`__real__` or `__imag__`", vec![*operand], extent);
            }
            Address => (UnaryOp::Address, TypeKind::Pointer(Rc::new(operand.ty.clone())).into()),
            Indirection => (UnaryOp::Deref, target_of(&operand.ty)),
            Plus => (UnaryOp::Plus, self.target.promoted(&operand.ty)),
            Minus => (UnaryOp::Minus, self.target.promoted(&operand.ty)),
            Complement => (UnaryOp::Complement, self.target.promoted(&operand.ty)),
            Negate => (UnaryOp::Not, self.target.int()),
        };
        self.node(ExprKind::Unary(op, operand), ty, extent)
    }

    fn binary(&mut self, binary: &BinaryOperatorExpression) -> Expr {
        let (left, right) = (self.term(&binary.lhs), self.term(&binary.rhs));
        let Extent { start, end: operator } = self.grouped(&left);
        let (op, assigns) = decode(&binary.operator.node);
        match op {
            _ if self.stream.tokens[operator].is("?") => {
                let extent = Extent { start, end: self.grouped(&right).end };
                self.other("`?:` without a middle operand", vec![left, right], extent)
            }
            _ if assigns => {
                let extent = Extent { start, end: self.grouped(&right).end };
                let ty = left.ty.decayed();
                self.node(ExprKind::Assign(op, Box::new(left), Box::new(right)), ty, extent)
            }
            Some(op) => self.operation(op, left, right),
            None => {
                let extent = Extent { start, end: self.stream.after_group(operator) };
                let is_reversed =
                    right.ty.target().is_some() || matches!(right.kind, ExprKind::Other(STRING, _));
                let (base, index) = if is_reversed { (right, left) } else { (left, right) };
                let is_plain =
                    self.stream.slice(base.extent).iter().all(|it| it.text.starts_with('"'));
                let ty = match base.kind {
                    ExprKind::Other(STRING, _) if is_plain => {
                        self.target.ty(Rank::Char, self.target.char_is_signed)
                    }
                    _ => target_of(&base.ty),
                };
                self.node(ExprKind::Index(Box::new(base), Box::new(index)), ty, extent)
            }
        }
    }

    fn operation(&self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        use BinaryOp::*;
        let ty = match (op, left.ty.target().is_some(), right.ty.target().is_some()) {
            (Lt | Gt | Le | Ge | Eq | Ne | And | Or, ..) => self.target.int(),
            (Comma, ..) | (Add, _, true) => right.ty.decayed(),
            (Shl | Shr, ..) => self.target.promoted(&left.ty),
            (Sub, true, true) => self.target.size(true),
            (Add | Sub, true, false) => left.ty.decayed(),
            _ => self.target.common(&left.ty, &right.ty),
        };
        let extent = self.grouped(&left).to(self.grouped(&right));
        self.node(ExprKind::Binary(op, Box::new(left), Box::new(right)), ty, extent)
    }

    fn conditional(&mut self, choice: &ConditionalExpression) -> Expr {
        let test = Box::new(self.term(&choice.condition));
        let yes = Box::new(self.term(&choice.then_expression));
        let no = Box::new(self.term(&choice.else_expression));
        let ty = match yes.ty.is_arithmetic() {
            true if no.ty.target().is_none() => self.target.common(&yes.ty, &no.ty),
            _ if yes.is_zero() && no.ty.target().is_some() => no.ty.decayed(),
            _ => yes.ty.decayed(),
        };
        let extent = self.grouped(&test).to(self.grouped(&no));
        self.node(ExprKind::Conditional(test, yes, no), ty, extent)
    }
}

/// The operation, absent for a subscript or plain assignment, and whether it assigns.
fn decode(operator: &BinaryOperator) -> (Option<BinaryOp>, bool) {
    use BinaryOperator::*;
    let (op, assigns) = match operator {
        Index => return (None, false),
        Assign => return (None, true),
        Multiply | AssignMultiply => (BinaryOp::Mul, *operator != Multiply),
        Divide | AssignDivide => (BinaryOp::Div, *operator != Divide),
        Modulo | AssignModulo => (BinaryOp::Rem, *operator != Modulo),
        Plus | AssignPlus => (BinaryOp::Add, *operator != Plus),
        Minus | AssignMinus => (BinaryOp::Sub, *operator != Minus),
        ShiftLeft | AssignShiftLeft => (BinaryOp::Shl, *operator != ShiftLeft),
        ShiftRight | AssignShiftRight => (BinaryOp::Shr, *operator != ShiftRight),
        BitwiseAnd | AssignBitwiseAnd => (BinaryOp::BitAnd, *operator != BitwiseAnd),
        BitwiseXor | AssignBitwiseXor => (BinaryOp::BitXor, *operator != BitwiseXor),
        BitwiseOr | AssignBitwiseOr => (BinaryOp::BitOr, *operator != BitwiseOr),
        Less => (BinaryOp::Lt, false),
        Greater => (BinaryOp::Gt, false),
        LessOrEqual => (BinaryOp::Le, false),
        GreaterOrEqual => (BinaryOp::Ge, false),
        Equals => (BinaryOp::Eq, false),
        NotEquals => (BinaryOp::Ne, false),
        LogicalAnd => (BinaryOp::And, false),
        LogicalOr => (BinaryOp::Or, false),
    };
    (Some(op), assigns)
}
