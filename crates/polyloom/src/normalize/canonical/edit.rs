//! Making and changing the trees of a region. New nodes get their ids when the passes are done.

use crate::diag::Span;
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use std::collections::BTreeMap;

pub use crate::ir::syntax::variables;

const WIDE: Integer = Integer { rank: Rank::LongLong, signed: true, bits: 64 };

pub type Values = BTreeMap<SymbolId, Expr>;

pub fn literal(value: i128) -> Expr {
    let ty = if value.abs() <= syntax::INT.max() { syntax::INT } else { WIDE };
    let text = if value < 0 { format!("({value})") } else { value.to_string() };
    Expr::made(ExprKind::Integer(value, text.into()), &TypeKind::Integer(ty).into())
}

/// `left op right`, for integers, or for a pointer and an integer.
pub fn binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    let common = syntax::common_type(&left, &right);
    let ty = common.map_or(left.ty.decayed(), |it| TypeKind::Integer(it).into());
    let mut node = left.joined(op, right, ty);
    if syntax::is_logical(&node) {
        node.ty = TypeKind::Integer(syntax::INT).into();
    }
    node
}

pub fn not(test: Expr) -> Expr {
    Expr::made(ExprKind::Unary(UnaryOp::Not, test.into()), &literal(0).ty)
}

/// An integer as a `long long`.
pub fn wide(value: Expr) -> Expr {
    match value.ty.as_integer() {
        Some(WIDE) => value,
        _ => value.cast("long long", TypeKind::Integer(WIDE).into()),
    }
}

/// The value as a variable of this type would hold it.
pub fn converted(value: Expr, ty: &Type) -> Option<Expr> {
    match ty.is_arithmetic() {
        true if value.has_type(ty) => Some(value),
        true => Some(value.cast(&ty.specifier()?, ty.decayed())),
        false => ty.stands_for(&value.ty).then_some(value),
    }
}

pub fn statement(expr: Expr) -> Stmt {
    let span = expr.span;
    Stmt::made(StmtKind::Expr(expr), span)
}

pub fn block(list: Vec<Stmt>, span: Span) -> Stmt {
    Stmt::made(StmtKind::Block(list), span)
}

pub fn declare(id: SymbolId) -> Stmt {
    Stmt::made(StmtKind::Declare(id, Vec::new()), Span::default())
}

/// The statement that assumes all the tests, if there are any.
pub fn require(tests: Vec<Expr>, span: Span) -> Option<Stmt> {
    let all = tests.into_iter().reduce(|all, test| binary(all, BinaryOp::And, test))?;
    Some(Stmt::made(StmtKind::Require(Expr { span: Span::default(), ..all }), span))
}

/// Puts braces around the body of each loop and the sides of each `if`.
pub fn brace(stmt: &mut Stmt) {
    stmt.each_statement_mut(&mut |stmt| {
        let skipped = match &stmt.kind {
            StmtKind::Block(_) => return,
            StmtKind::For { init, .. } => init.len(),
            _ => 0,
        };
        for child in stmt.children_mut().into_iter().skip(skipped) {
            if !matches!(child.kind, StmtKind::Block(_)) {
                *child = block(vec![child.clone()], child.span);
            }
        }
    });
}

/// The lists in the braces that belong to a statement.
pub fn lists(stmt: &mut Stmt) -> Vec<&mut Vec<Stmt>> {
    fn list(stmt: &mut Stmt) -> Option<&mut Vec<Stmt>> {
        if let StmtKind::Block(list) = &mut stmt.kind { Some(list) } else { None }
    }
    match stmt.kind {
        StmtKind::Block(_) => list(stmt).into_iter().collect(),
        _ => stmt.children_mut().into_iter().filter_map(list).collect(),
    }
}

/// The statements without inner braces, with one assignment to each, and with declarations apart
/// from their initializers. Names must be unique.
pub fn flattened(list: &[Stmt]) -> Vec<Stmt> {
    let mut flat = Vec::new();
    for stmt in list {
        match &stmt.kind {
            StmtKind::Block(inner) => flat.extend(flattened(inner)),
            StmtKind::DoWhile(body, _) if !stmt.is_loop() && !jumps(body) => {
                flat.extend(flattened(syntax::as_list(body)));
            }
            StmtKind::Declare(id, assignments) => {
                flat.push(Stmt::made(StmtKind::Declare(*id, Vec::new()), stmt.span));
                flat.extend(assignments.iter().flat_map(apart));
            }
            StmtKind::Expr(expr) => {
                let parts = syntax::chain(expr, BinaryOp::Comma).into_iter().flat_map(apart);
                flat.extend(parts.map(|part| Stmt { span: stmt.span, ..part }));
            }
            _ => {
                let mut stmt = stmt.clone();
                lists(&mut stmt).into_iter().for_each(|list| *list = flattened(list));
                flat.push(stmt);
            }
        }
    }
    flat
}

/// `a = b = 0` as `a = 0` and `b = 0`.
fn apart(expr: &Expr) -> Vec<Stmt> {
    let (mut targets, mut value) = (Vec::new(), expr);
    while let ExprKind::Assign(None, target, rest) = &value.kind
        && target.ty.is_arithmetic()
        && !target.any(&mut |it| it.stores() || it.id != target.id && is_read(it))
    {
        targets.push(Expr::clone(target));
        value = rest;
    }
    match targets.len() > 1 && is_zero(value) {
        true => targets.into_iter().map(|it| statement(it.assigned(value.clone()))).collect(),
        false => vec![statement(expr.clone())],
    }
}

fn is_read(node: &Expr) -> bool {
    syntax::is_lvalue(node) && !node.ty.is_array()
}

pub fn is_zero(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Constant(text) => text.trim_end_matches(['f', 'F']).trim_matches('0') == ".",
        kind => matches!(kind, ExprKind::Integer(0, _)),
    }
}

/// Whether a loop's body holds a `break` or `continue` of that loop.
pub fn jumps(body: &Stmt) -> bool {
    syntax::breaks(body) || syntax::continues(body)
}

/// Whether it computes an integer or an address from variables alone.
pub fn is_address(expr: &Expr) -> bool {
    let all = |expr: &Expr| expr.operands().into_iter().all(is_address);
    match &expr.kind {
        _ if expr.ty.as_integer().is_none() && expr.ty.target().is_none() => false,
        ExprKind::Variable(_) => true,
        ExprKind::Index(..) => expr.ty.is_array() && all(expr),
        ExprKind::Unary(UnaryOp::Address, place) => {
            matches!(place.kind, ExprKind::Index(..)) && all(place)
        }
        _ => expr.is_computation() && all(expr),
    }
}

/// Whether it only reads a variable or an element.
pub fn is_copy(expr: &Expr) -> bool {
    syntax::is_lvalue(expr) && expr.operands().into_iter().all(|it| is_address(it) || is_copy(it))
}

/// The variable and the value, if the statement is `variable = value` or declares it so.
pub fn assignment(stmt: &Stmt) -> Option<(SymbolId, &Expr)> {
    let (StmtKind::Expr(_) | StmtKind::Declare(..)) = stmt.kind else { return None };
    let [Expr { kind: ExprKind::Assign(None, target, value), .. }] = stmt.expressions()[..] else {
        return None;
    };
    Some((target.variable()?, value))
}

/// The variable, the operator and the amount of `++`, `--`, `+=` or `-=`.
pub fn increment(expr: &Expr) -> Option<(SymbolId, BinaryOp, Expr)> {
    let (op, amount) = match &expr.kind {
        ExprKind::Step { up: true, .. } => (BinaryOp::Add, literal(1)),
        ExprKind::Step { .. } => (BinaryOp::Sub, literal(1)),
        ExprKind::Assign(Some(op @ (BinaryOp::Add | BinaryOp::Sub)), _, by) => {
            (*op, (**by).clone())
        }
        _ => return None,
    };
    let is_wide = expr.ty.as_integer().is_some_and(|it| it.rank >= Rank::Int);
    ((is_wide || syntax::is_pointer(&expr.ty)) && amount.ty.as_integer().is_some()).then_some(())?;
    Some((syntax::assigned_variable(expr)?, op, amount))
}

/// Replaces the outermost nodes for which `new` has a value, and says whether there were any.
pub fn rewrite(expr: &mut Expr, new: &mut impl FnMut(&Expr) -> Option<Expr>) -> bool {
    if let Some(value) = new(expr) {
        *expr = Expr { span: expr.span, ..value };
        return true;
    }
    let changes = expr.operands_mut().into_iter().map(|operand| rewrite(operand, new));
    let is_changed = changes.filter(|&it| it).count() > 0;
    expr.spelling.take_if(|_| is_changed);
    is_changed
}

pub fn substituted(expr: &Expr, values: &Values) -> Expr {
    let mut expr = expr.clone();
    rewrite(&mut expr, &mut |node| values.get(&node.variable()?).cloned());
    expr
}

pub fn substitute(list: &mut [Stmt], values: &Values) {
    for stmt in list {
        stmt.each_expression_mut(&mut |expr| *expr = substituted(expr, values));
    }
}

pub fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

pub fn count(list: &[Stmt], test: impl Fn(&Expr) -> bool) -> usize {
    let mut count = 0;
    list.iter().for_each(|stmt| stmt.walk(&mut |node| count += usize::from(test(node))));
    count
}

pub fn count_mentions(list: &[Stmt], id: SymbolId) -> usize {
    count(list, |node| node.variable() == Some(id))
}

pub fn count_writes(list: &[Stmt], id: SymbolId) -> usize {
    count(list, |node| syntax::assigned_variable(node) == Some(id))
}

/// The variables that the expressions name, also in the lengths of their types.
pub fn mentioned(list: &[Stmt]) -> Symbols {
    let mut all = Symbols::new();
    for stmt in list {
        stmt.walk(&mut |node| {
            all.extend(node.variable());
            node.ty.lengths().for_each(|length| all.extend(variables(length)));
        });
    }
    all
}

pub fn declared(list: &[Stmt]) -> Symbols {
    let mut all = Symbols::new();
    list.iter().for_each(|stmt| stmt.each_statement(&mut |it| all.extend(it.declared())));
    all
}

pub fn is_bare_declaration(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Declare(_, assignments) if assignments.is_empty())
}

pub fn drop_unused_declarations(list: &mut Vec<Stmt>) {
    let used = mentioned(list);
    let is_needed = |it: &Stmt| it.declared().iter().all(|id| used.contains(id));
    list.retain(is_needed);
    for stmt in list {
        stmt.each_statement_mut(&mut |stmt| {
            if let StmtKind::Block(list) = &mut stmt.kind {
                list.retain(is_needed);
            }
        });
    }
}
