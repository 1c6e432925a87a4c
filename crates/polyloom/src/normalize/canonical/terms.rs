//! Code in a normal form, so that `a[n * i + n]` is seen to be `a[i * n]` at `i + 1`.
//!
//! Integers and addresses become polynomials. All else, floating-point arithmetic above all, keeps
//! its shape. Code with equal keys does the same.

use super::{Pass, edit};
use crate::ir::region::SymbolId;
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp};
use crate::ir::types::{Integer, Rank, Type, TypeKind};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A product with more terms than this is not multiplied out.
const MOST_TERMS: usize = 64;

#[derive(Clone, Default)]
pub struct Polynomial {
    /// The coefficient of each product of atoms, which are told by their keys.
    terms: BTreeMap<Vec<String>, i128>,
    atoms: BTreeMap<String, Rc<Expr>>,
}

impl PartialEq for Polynomial {
    fn eq(&self, other: &Polynomial) -> bool {
        self.terms == other.terms
    }
}

impl From<i128> for Polynomial {
    fn from(value: i128) -> Polynomial {
        Polynomial::default().with([(Vec::new(), value)])
    }
}

impl Polynomial {
    fn atom(key: String, expr: &Expr) -> Polynomial {
        let atoms = [(key.clone(), Rc::new(expr.clone()))].into();
        Polynomial { terms: [(vec![key], 1)].into(), atoms }
    }

    fn with(mut self, terms: impl IntoIterator<Item = (Vec<String>, i128)>) -> Polynomial {
        for (product, by) in terms {
            let sum = self.terms.entry(product).or_default();
            *sum = sum.wrapping_add(by);
        }
        self.terms.retain(|_, by| *by != 0);
        self
    }

    /// `self + by * other`
    pub fn plus(&self, by: i128, other: &Polynomial) -> Polynomial {
        let mut sum = self.clone();
        sum.atoms.extend(other.atoms.clone());
        sum.with(other.terms.iter().map(|(product, own)| (product.clone(), own.wrapping_mul(by))))
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(-1, other)
    }

    pub fn offset(&self, by: i128) -> Polynomial {
        self.plus(1, &by.into())
    }

    pub fn times(&self, other: &Polynomial) -> Option<Polynomial> {
        (self.terms.len() * other.terms.len() <= MOST_TERMS).then_some(())?;
        let pairs = self.terms.iter().cartesian_product(&other.terms);
        let terms = pairs
            .map(|((a, x), (b, y))| (a.iter().merge(b).cloned().collect(), x.wrapping_mul(*y)));
        Some(Polynomial { terms: BTreeMap::new(), ..self.plus(0, other) }.with(terms))
    }

    pub fn constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.known_part())
    }

    /// The value in this build, if only macros stand in it.
    pub fn estimate(&self) -> Option<i128> {
        let is_known = |atom: &Expr| matches!(atom.kind, ExprKind::Macro { .. });
        self.atoms().all(is_known).then(|| self.known_part())
    }

    /// The sum of the terms that have no variable, in this build.
    pub fn known_part(&self) -> i128 {
        let value = |key: &String| match self.atoms[key].kind {
            ExprKind::Macro { value, .. } => value,
            _ => 0,
        };
        let terms =
            self.terms.iter().map(|(all, &by)| all.iter().map(value).fold(by, i128::wrapping_mul));
        terms.fold(0, i128::wrapping_add)
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Expr> {
        self.terms.keys().flatten().map(|key| &*self.atoms[key])
    }

    pub fn mentions(&self, symbols: &Symbols) -> bool {
        self.atoms().any(|atom| syntax::mentions(atom, symbols))
    }

    /// The coefficient of the variable on its own.
    pub fn slope(&self, id: SymbolId) -> i128 {
        self.terms.get(&vec![name(id)]).copied().unwrap_or(0)
    }

    pub fn is_multiple_of(&self, divisor: i128) -> bool {
        self.terms.values().all(|by| by % divisor == 0)
    }

    pub fn is_never_negative(&self) -> bool {
        self.terms.values().all(|&by| by > 0)
            && self.atoms().all(|atom| atom.ty.as_integer().is_some_and(|it| !it.signed))
    }

    /// Computed in `long long`.
    pub fn expr(&self) -> Expr {
        let terms = self.terms.iter().rev().filter_map(|(product, &by)| {
            let factors = product.iter().map(|key| edit::wide(Expr::clone(&self.atoms[key])));
            let by = (by != 1 || product.is_empty()).then(|| edit::literal(by));
            factors.chain(by).reduce(|a, b| edit::binary(a, BinaryOp::Mul, b))
        });
        terms.reduce(|a, b| edit::binary(a, BinaryOp::Add, b)).unwrap_or(edit::literal(0))
    }

    fn key(&self) -> String {
        self.terms.iter().map(|(product, by)| format!("{by}*{}", product.join("*"))).join("+")
    }
}

fn name(id: SymbolId) -> String {
    format!("v{}", id.0)
}

/// Whether each value of the first type is one of the second.
pub fn fits(from: &Type, to: &Type) -> bool {
    let both = from.as_integer().zip(to.as_integer());
    both.is_some_and(|(from, to)| to.min() <= from.min() && from.max() <= to.max())
}

/// Makes keys and polynomials.
pub struct Terms<'a> {
    pass: &'a Pass<'a>,
    /// Values that stand for some integer variables.
    pub values: BTreeMap<SymbolId, Polynomial>,
    /// Variables that a key tells only by their types, and by where they first occur.
    pub anonymous: Symbols,
    /// Those of them that have occurred.
    pub seen: Vec<SymbolId>,
    /// For some arrays, a dimension, to whose subscripts `lane` is added.
    pub lane_arrays: BTreeMap<SymbolId, usize>,
    pub lane: Polynomial,
}

/// The array variable of `a[…]…[…]`, and how many subscripts it is given.
pub fn subscripted(expr: &Expr) -> Option<(SymbolId, usize)> {
    match &expr.kind {
        ExprKind::Index(base, _) => subscripted(base).map(|(id, count)| (id, count + 1)),
        _ => Some((expr.variable()?, 0)),
    }
}

impl<'a> Terms<'a> {
    pub(super) fn new(pass: &'a Pass<'a>) -> Terms<'a> {
        let (values, anonymous, seen, lane_arrays, lane) = Default::default();
        Terms { pass, values, anonymous, seen, lane_arrays, lane }
    }

    /// Equal to the integer if its type is signed, and otherwise congruent to it.
    pub fn polynomial(&mut self, expr: &Expr) -> Polynomial {
        self.modulo(expr, expr.ty.as_integer().map_or(64, |it| it.bits.max(32)))
    }

    /// Congruent to what the integer adds to an address.
    pub fn offset(&mut self, expr: &Expr) -> Polynomial {
        self.modulo(expr, 64)
    }

    /// Congruent to the integer, modulo 2 to the `bits`.
    fn modulo(&mut self, expr: &Expr, bits: u32) -> Polynomial {
        let ty = expr.ty.as_integer().unwrap_or(syntax::INT);
        let is_integer = |it: &&Expr| it.ty.as_integer().is_some();
        let found = match &expr.kind {
            ExprKind::Integer(value, _) => Some((*value).into()),
            _ if !ty.signed && ty.rank >= Rank::Int && ty.bits < bits => {
                Some(Polynomial::atom(format!("u({})", self.polynomial(expr).key()), expr))
            }
            ExprKind::Variable(id) => self.values.get(id).cloned().or_else(|| {
                let definition = self.pass.definitions.get(id)?;
                Some(self.modulo(definition, bits))
            }),
            _ if !expr.operands().iter().all(is_integer) => None,
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul), a, b) => {
                let (a, b) = (self.modulo(a, bits), self.modulo(b, bits));
                match op {
                    BinaryOp::Mul => a.times(&b).or_else(|| {
                        Some(Polynomial::atom(format!("({})*({})", a.key(), b.key()), expr))
                    }),
                    _ => Some(a.plus(if *op == BinaryOp::Add { 1 } else { -1 }, &b)),
                }
            }
            ExprKind::Binary(BinaryOp::Shl, a, by) => match by.kind {
                ExprKind::Integer(by @ 0..31, _) => self.modulo(a, bits).times(&(1 << by).into()),
                _ => None,
            },
            ExprKind::Unary(UnaryOp::Minus, a) => self.modulo(a, bits).times(&(-1).into()),
            ExprKind::Cast(_, a) if fits(&a.ty, &expr.ty) || !ty.signed && ty.bits >= bits => {
                Some(self.modulo(a, bits))
            }
            _ => None,
        };
        // An atom with an effect may not cancel, or trade places with another.
        let found = found.filter(|_| !syntax::has_side_effects(expr));
        found.unwrap_or_else(|| Polynomial::atom(self.node(expr), expr))
    }

    pub fn key(&mut self, expr: &Expr) -> String {
        match expr.ty.as_integer() {
            _ if syntax::has_side_effects(expr) => self.node(expr),
            Some(Integer { signed, bits, .. }) => {
                format!("{signed}{bits}({})", self.polynomial(expr).key())
            }
            None if expr.ty.target().is_some() => {
                let (base, offset) = self.address(expr);
                format!("&({base},{})", offset.key())
            }
            None => self.node(expr),
        }
    }

    /// A pointer, as a base and a number of elements.
    fn address(&mut self, pointer: &Expr) -> (String, Polynomial) {
        match &pointer.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b) => {
                let (start, by) = if a.ty.target().is_some() { (a, b) } else { (b, a) };
                let ((base, offset), by) = (self.address(start), self.modulo(by, 64));
                (base, offset.plus(if *op == BinaryOp::Add { 1 } else { -1 }, &by))
            }
            ExprKind::Unary(UnaryOp::Address, place) => {
                self.element(place).unwrap_or_else(|| (self.node(pointer), 0.into()))
            }
            _ => (self.node(pointer), 0.into()),
        }
    }

    fn element(&mut self, expr: &Expr) -> Option<(String, Polynomial)> {
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Deref, pointer) => Some(self.address(pointer)),
            ExprKind::Index(array, index) => {
                let (base, offset) = self.address(array);
                let is_lane = |(id, at)| self.lane_arrays.get(&id) == Some(&at);
                let index = match subscripted(array).is_some_and(is_lane) {
                    true => self.polynomial(index).plus(1, &self.lane),
                    false => self.modulo(index, 64),
                };
                Some((base, offset.plus(1, &index)))
            }
            _ => None,
        }
    }

    fn node(&mut self, expr: &Expr) -> String {
        if let Some((base, offset)) = self.element(expr) {
            return format!("*({base},{})", offset.key());
        }
        let head = match &expr.kind {
            ExprKind::Variable(id) if self.anonymous.contains(id) => {
                self.seen.extend((!self.seen.contains(id)).then_some(*id));
                return format!(
                    "{:?}{}",
                    self.seen.iter().position(|it| it == id),
                    self.ty(&expr.ty)
                );
            }
            ExprKind::Variable(id) => return name(*id),
            ExprKind::Assign(None, target, value) if edit::is_zero(value) => {
                return format!("zero({})", self.key(target));
            }
            ExprKind::Constant(text) | ExprKind::Macro { name: text, .. } => {
                return text.to_string();
            }
            ExprKind::Integer(value, _) => value.to_string(),
            ExprKind::Index(..) | ExprKind::Conditional(..) => "?".into(),
            ExprKind::Member { field, arrow, .. } => format!("{field}.{arrow}"),
            ExprKind::Unary(op, _) => format!("{op:?}"),
            ExprKind::Binary(op, ..) => format!("{op:?}"),
            ExprKind::Assign(op, ..) => format!("={op:?}"),
            ExprKind::Step { up, prefix, .. } => format!("step{up}{prefix}"),
            ExprKind::Cast(..) => self.ty(&expr.ty),
            ExprKind::Call(callee, _) => format!("{callee:?}"),
            _ => format!("{:?}", expr.id),
        };
        format!("{head}({})", expr.operands().into_iter().map(|it| self.key(it)).join(","))
    }

    fn ty(&mut self, ty: &Type) -> String {
        match &ty.kind {
            TypeKind::Pointer(target) => format!("*{}", self.ty(target)),
            TypeKind::Array(element, length) => {
                format!("[{:?}]{}", length.as_ref().map(|it| self.key(it)), self.ty(element))
            }
            other => format!("{other:?}"),
        }
    }

    /// An expression whose value is not used.
    fn action(&mut self, expr: &Expr) -> String {
        match (edit::increment(expr), syntax::target(expr)) {
            (Some((_, op, by)), Some(target)) => {
                format!("{op:?}=({},{});", self.key(target), self.key(&by))
            }
            _ => self.key(expr) + ";",
        }
    }

    /// Declarations count only by their initializers.
    pub fn statements(&mut self, list: &[Stmt]) -> String {
        list.iter().map(|stmt| self.statement(stmt)).collect()
    }

    fn statement(&mut self, stmt: &Stmt) -> String {
        let head = match &stmt.kind {
            StmtKind::Block(list) => return self.statements(list),
            StmtKind::Expr(_) | StmtKind::Declare(..) => {
                return stmt.expressions().into_iter().map(|it| self.action(it)).collect();
            }
            StmtKind::For { init, condition, step, body } => {
                let (init, test) =
                    (self.statements(init), condition.as_ref().map(|it| self.key(it)));
                let step = step.as_ref().map_or(String::new(), |it| self.action(it));
                return format!(
                    "for({init}|{}|{step}){{{}}}",
                    test.unwrap_or_default(),
                    self.statement(body)
                );
            }
            other => format!("{:?}", std::mem::discriminant(other)),
        };
        let tests = stmt.expressions().into_iter().map(|it| self.key(it)).join(",");
        let parts = stmt.children().into_iter().map(|it| self.statement(it)).join("}{");
        format!("{head}({tests}){{{parts}}}")
    }
}
