//! Updates whose order does not matter, recognised by their structure and their types.
//!
//! ```c
//! s = a[i] + s - 2;           /* a sum: `s` stands once in a tree of one kind of operator */
//! if (a[i] > m) m = a[i];     /* a greatest value: it picks one of the two that it compares */
//! ```

use super::{Access, Scop, Statement, Work};
use crate::ir::region::{Helper, Region};
use crate::ir::syntax::{self, alone};
use crate::ir::tree::{BinaryOp, Callee, Expr, ExprKind, Stmt, StmtKind};
use crate::ir::types::{Float, Rank, Type, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Sum,
    Product,
    And,
    Or,
    Xor,
    Least,
    Greatest,
}

/// A C statement that folds some values into one element, and does nothing else.
#[derive(Clone, Debug)]
pub struct Update<'a> {
    pub code: &'a Stmt,
    pub operator: Operator,
    /// The lvalue that is written.
    pub target: &'a Expr,
    /// What is folded in, each with the C operator that does it. `None` stands for the 1 of a
    /// step. A least or greatest value has its comparison, or nothing if a function picks it.
    pub terms: Vec<(BinaryOp, Option<&'a Expr>)>,
    /// The accesses of the element, the write first.
    pub accesses: Vec<usize>,
}

impl Operator {
    fn of(operator: BinaryOp) -> Option<Operator> {
        Some(match operator {
            BinaryOp::Add | BinaryOp::Sub => Operator::Sum,
            BinaryOp::Mul => Operator::Product,
            BinaryOp::BitAnd => Operator::And,
            BinaryOp::BitOr => Operator::Or,
            BinaryOp::BitXor => Operator::Xor,
            _ => return None,
        })
    }

    pub fn is_extreme(self) -> bool {
        matches!(self, Operator::Least | Operator::Greatest)
    }
}

impl Update<'_> {
    /// Whether every order gives the same bits.
    pub fn is_exact(&self) -> bool {
        self.target.ty.as_integer().is_some()
    }

    /// Whether it may run before or after its like. `reassociate` is the user's leave for any.
    pub fn may_commute(&self, scop: &Scop, reassociate: bool) -> bool {
        let dialect = scop.region.dialect;
        // The order of comparisons decides what becomes of a NaN.
        let is_granted =
            dialect.grants_reordering && (dialect.finite_math || !self.operator.is_extreme());
        self.is_exact() || reassociate || is_granted
    }
}

impl Statement {
    /// The updates in the statement's code. Any other use of an updated element, in a term or in a
    /// condition around the update, remains an ordinary access.
    pub fn updates(&self, scop: &Scop) -> Vec<Update<'_>> {
        let Work::Source(body) = &self.work else { return Vec::new() };
        let (mut pending, mut found) = (vec![&body.code], Vec::new());
        while let Some(code) = pending.pop() {
            match self.update(scop, code) {
                Some(update) => found.push(update),
                None => pending.extend(code.children().into_iter().rev()),
            }
        }
        found
    }

    /// The updates that the plan may reorder.
    pub fn unordered_updates(&self, scop: &Scop) -> Vec<Update<'_>> {
        if self.accesses.iter().all(|access| access.commutes.is_none()) {
            return Vec::new();
        }
        let is_marked = |update: &Update| {
            update.accesses.iter().all(|&at| self.accesses[at].commutes == Some(update.operator))
        };
        self.updates(scop).into_iter().filter(is_marked).collect()
    }

    fn update<'a>(&self, scop: &Scop, code: &'a Stmt) -> Option<Update<'a>> {
        let Form { operator, target, reads, terms } = form(&scop.region, code)?;
        let may_overflow = matches!(operator, Operator::Sum | Operator::Product)
            && target.ty.as_integer().is_some_and(|it| it.signed);
        (!(may_overflow && scop.region.dialect.overflow_traps)).then_some(())?;
        let access = |node: &Expr| {
            let at = self.accesses.iter().position(|access| access.node == Some(node.id))?;
            is_whole_element(scop, &self.accesses[at]).then_some(at)
        };
        let accesses: Vec<_> =
            [target].into_iter().chain(reads).map(access).collect::<Option<_>>()?;
        // Expansion may have moved the value that is written away from the one that is read.
        let written = &self.accesses[accesses[0]];
        let is_written = |read: &Access| {
            let touched = |access: &Access| access.relation.intersect_domain(&self.domain);
            read.array == written.array && touched(read).is_equal(&touched(written)) == Ok(true)
        };
        let is_one_element = accesses[1..].iter().all(|&at| is_written(&self.accesses[at]));
        is_one_element.then_some(Update { code, operator, target, terms, accesses })
    }
}

fn is_whole_element(scop: &Scop, access: &Access) -> bool {
    let array = scop.array(access.array);
    access.suffix.is_empty()
        && access.affine_subscripts().is_some_and(|all| all.len() == array.rank)
        && array.element.bytes().is_some()
        && array.home.as_ref().is_none_or(|home| home.movable)
}

type Terms<'a> = Vec<(BinaryOp, Option<&'a Expr>)>;

struct Form<'a> {
    operator: Operator,
    target: &'a Expr,
    /// The other nodes that name the target's element.
    reads: Vec<&'a Expr>,
    terms: Terms<'a>,
}

fn form<'a>(region: &Region, code: &'a Stmt) -> Option<Form<'a>> {
    let (test, expr) = match &code.kind {
        StmtKind::Expr(expr) => (None, expr),
        StmtKind::If(test, yes, None) => match &alone(yes).kind {
            StmtKind::Expr(expr) => (Some(test), expr),
            _ => return None,
        },
        _ => return None,
    };
    let target = syntax::target(expr)?;
    if expr.operands().into_iter().chain(test).any(syntax::has_side_effects) {
        return None;
    }
    let folded = |operator, reads, terms: Terms<'a>| {
        let fits = terms.iter().filter_map(|term| term.1).all(|term| alike(&target.ty, &term.ty));
        let operator = Operator::of(operator).filter(|_| fits && alike(&target.ty, &target.ty))?;
        Some(Form { operator, target, reads, terms })
    };
    match (&expr.kind, test) {
        (ExprKind::Assign(None, _, value), Some(test)) => {
            extreme(target, choice(test, value, target)?)
        }
        (_, Some(_)) => None,
        (&ExprKind::Step { up, .. }, _) => {
            let operator = if up { BinaryOp::Add } else { BinaryOp::Sub };
            folded(operator, Vec::new(), vec![(operator, None)])
        }
        (ExprKind::Assign(Some(operator), _, value), _) => {
            folded(*operator, Vec::new(), vec![(*operator, Some(value))])
        }
        (ExprKind::Assign(None, _, value), _) => match &value.kind {
            ExprKind::Binary(operator, ..) => {
                let (read, terms) = chain(value, target, Operator::of(*operator)?)?;
                folded(*operator, vec![read], terms)
            }
            ExprKind::Conditional(test, yes, no) => extreme(target, choice(test, yes, no)?),
            ExprKind::Call(callee, arguments) => extreme(target, call(region, callee, arguments)?),
            _ => None,
        },
        _ => None,
    }
}

/// Whether folding a `term` into a `total` stays within one kind of arithmetic. Integers of any
/// widths do, since they agree modulo the total's width.
fn alike(total: &Type, term: &Type) -> bool {
    match (&total.kind, &term.kind) {
        (TypeKind::Integer(total), TypeKind::Integer(_)) => total.rank != Rank::Bool,
        (TypeKind::Float(_), TypeKind::Float(_) | TypeKind::Integer(_)) => true,
        _ => false,
    }
}

/// The operand of a tree of `operator` that is the target, and all the others.
fn chain<'a>(expr: &'a Expr, target: &Expr, operator: Operator) -> Option<(&'a Expr, Terms<'a>)> {
    if syntax::same(expr, target) {
        return Some((expr, Vec::new()));
    }
    let ExprKind::Binary(op, left, right) = &expr.kind else { return None };
    Operator::of(*op).filter(|&own| own == operator)?;
    let sides = [(left, right), (right, left)];
    let sides = &sides[..if *op == BinaryOp::Sub { 1 } else { 2 }];
    sides.iter().find_map(|(inner, term)| {
        let (read, mut terms) = chain(inner, target, operator)?;
        terms.push((*op, Some(term)));
        Some((read, terms))
    })
}

/// The lesser or greater of two values.
struct Choice<'a> {
    operator: Operator,
    /// For each value, the nodes that stand for it.
    values: [Vec<&'a Expr>; 2],
    /// The types that the values pass through on their way.
    through: Vec<Type>,
}

/// `test ? yes : no`, if it picks one of the two values that it compares.
fn choice<'a>(test: &'a Expr, yes: &'a Expr, no: &'a Expr) -> Option<Choice<'a>> {
    let (lesser, greater, _) = syntax::ordering(test, true)?;
    let ways = [(Operator::Greatest, greater, lesser), (Operator::Least, lesser, greater)];
    let (operator, a, b) =
        ways.into_iter().find(|(_, a, b)| syntax::same(a, yes) && syntax::same(b, no))?;
    Some(Choice { operator, values: [vec![a, yes], vec![b, no]], through: Vec::new() })
}

fn call<'a>(region: &Region, callee: &Callee, arguments: &'a [Expr]) -> Option<Choice<'a>> {
    let [a, b] = arguments else { return None };
    let (operator, through) = match callee {
        Callee::Helper(id) => chooser(region, &region.helpers[id.0])?,
        Callee::Pure(name) => {
            let (name, suffix) = name.trim_start_matches("__builtin_").split_at_checked(4)?;
            let operator = [("fmin", Operator::Least), ("fmax", Operator::Greatest)];
            let float = [("f", Float::Single), ("", Float::Double), ("l", Float::Extended)];
            let float = float.into_iter().find(|(known, _)| *known == suffix)?.1;
            let operator = operator.into_iter().find(|(known, _)| *known == name)?.1;
            (operator, vec![Type::plain(TypeKind::Float(float))])
        }
        _ => return None,
    };
    Some(Choice { operator, values: [vec![a], vec![b]], through })
}

/// What a function picks that only returns one of its two parameters, and its types.
fn chooser(region: &Region, helper: &Helper) -> Option<(Operator, Vec<Type>)> {
    let picked = match helper.body.as_slice() {
        [Stmt { kind: StmtKind::If(test, yes, None), .. }, no] => {
            choice(test, syntax::returned(yes)?, syntax::returned(no)?)?
        }
        [Stmt { kind: StmtKind::If(test, yes, Some(no)), .. }] => {
            choice(test, syntax::returned(yes)?, syntax::returned(no)?)?
        }
        [only] => match &syntax::returned(only)?.kind {
            ExprKind::Conditional(test, yes, no) => choice(test, yes, no)?,
            _ => return None,
        },
        _ => return None,
    };
    let [a, b] = picked.values.map(|nodes| nodes[0].variable());
    let (a, b) = a.zip(b)?;
    let types = [&region.symbol(a).ty, &region.symbol(b).ty, &helper.result];
    let is_uniform = types.iter().all(|ty| holds(ty, types[0]) && holds(types[0], ty));
    (is_uniform && (helper.parameters == [a, b] || helper.parameters == [b, a]))
        .then(|| (picked.operator, vec![helper.result.clone()]))
}

/// The update that assigns a choice to the target, if no conversion changes either value.
fn extreme<'a>(target: &'a Expr, choice: Choice<'a>) -> Option<Form<'a>> {
    let Choice { operator, values: [a, b], through } = choice;
    let (mut reads, term) = if syntax::same(a[0], target) { (a, b[0]) } else { (b, a[0]) };
    let is_sound = syntax::same(reads[0], target)
        && holds(&target.ty, &term.ty)
        && through.iter().all(|ty| holds(ty, &target.ty));
    reads.retain(|read| read.id != target.id);
    let comparison = if operator == Operator::Least { BinaryOp::Lt } else { BinaryOp::Gt };
    let terms = through.is_empty().then_some((comparison, Some(term))).into_iter().collect();
    is_sound.then_some(Form { operator, target, reads, terms })
}

/// Whether every value of `narrow` is one of `wide`, which is of the same kind.
fn holds(wide: &Type, narrow: &Type) -> bool {
    match (&wide.kind, &narrow.kind) {
        (TypeKind::Integer(wide), TypeKind::Integer(narrow)) => {
            wide.min() <= narrow.min() && narrow.max() <= wide.max()
        }
        (TypeKind::Float(wide), TypeKind::Float(narrow)) => narrow <= wide,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::Operator::{self, *};
    use crate::testing;

    fn operator(statement: &str) -> Option<Operator> {
        let scop = testing::scop(&format!(
            "#include <math.h>
             int larger(int a, int b) {{ if (a < b) return b; return a; }}
             short smaller(short a, short b) {{ return a < b ? a : b; }}
             int s, t; short narrow; unsigned u; double d; _Bool any;
             void f(int n, const int *restrict a, const double *restrict x) {{
             #pragma scop
               for (int i = 0; i < n; i++) {statement}
             #pragma endscop
             }}"
        ));
        scop.statements[0].updates(&scop).first().map(|update| update.operator)
    }

    #[test]
    fn updates_are_found_however_they_are_spelled() {
        for (statement, expected) in [
            ("s -= a[i];", Sum),
            ("s = a[i] + s - 2;", Sum),
            ("if (a[i] > 3) narrow++;", Sum),
            ("u = u * a[i];", Product),
            ("narrow ^= a[i];", Xor),
            ("s = a[i] >= s ? a[i] : s;", Greatest),
            ("if (s > a[i] + 1) { s = a[i] + 1; }", Least),
            ("s = larger(a[i], s);", Greatest),
            ("d = fmax(d, x[i]);", Greatest),
        ] {
            assert_eq!(operator(statement), Some(expected), "{statement}");
        }
    }

    #[test]
    fn what_depends_on_the_order_is_no_update() {
        for statement in [
            "s = a[i] - s;",
            "s = s * 31 + a[i];",
            "s += x[i];",
            "any -= a[i];",
            "s += t++;",
            "narrow = a[i] > narrow ? a[i] : narrow;",
            "u = a[i] > u ? a[i] : u;",
            "s = smaller(s, a[i]);",
            "d = fminf(d, x[i]);",
            "if (a[i] > s) s = a[i] + 1;",
            "if (a[i] > s) { s = a[i]; t = i; }",
        ] {
            assert_eq!(operator(statement), None, "{statement}");
        }
    }
}
