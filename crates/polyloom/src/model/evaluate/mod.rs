//! The values of expressions, given what is known of the variables.
//!
//! An [`Evaluator`] holds a value for each variable that has been assigned so far in the walk. Each
//! is right at every point of the current domain. An evaluation that fails gives nothing, and the
//! caller falls back on something weaker: from a polynomial to a range, and from that to nothing.

mod branches;
mod casts;
mod conditions;
mod folding;
mod helpers;
mod integers;
mod loads;
mod pointers;
mod ranges;
mod reals;
mod tables;
mod tested;
mod variables;

pub use branches::Fork;
pub use conditions::Outcomes;
pub use variables::Variables;

use super::Result;
use super::loops::Counted;
use super::symbolic::{AccessPath, Context, Flow, Offset, Polynomial, Scoped};
use super::writes::Writes;
use crate::ir::ranges::Range;
use crate::ir::region::{Region, SymbolId};
use crate::ir::syntax::{self, Symbols};
use crate::ir::tree::{Expr, ExprId, ExprKind};
use polyloom_isl::PwAff;
use reals::Real;
use std::collections::BTreeMap;
use std::rc::Rc;

/// How many calls of helpers one walk follows. Helpers that call others twice multiply quickly.
const FUEL: usize = 50_000;
const DEEPEST: usize = 12;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Unknown,
    /// An integer that depends on data, with its least and greatest values, which are close.
    Between(i64, i64),
    /// Likewise, where the sizes decide them or only one is known.
    Limited(Range<Polynomial>),
    /// An integer that is made from one read of an array.
    Loaded(Offset),
    /// Congruent to the integer, modulo the range of its type.
    Integer(Polynomial),
    /// A floating-point number that is computed from counters and fixed values.
    Real(Range<Real>),
    /// One that depends on data, and that tests have shown to truncate to an integer in this range,
    /// unless it is a NaN.
    Tested(Range<Polynomial>),
    Pointer(AccessPath),
    /// The entries of an array that only its initializer writes, each after its subscripts.
    Table(Rc<[(Vec<i64>, Polynomial)]>),
    /// An iterator after its loop.
    Exit(Rc<Counted>),
}

struct Binding {
    value: Value,
    /// Whether statements put the value in the variable. The model's loops do not.
    stored: bool,
}

/// What is known of the variables at one place. One that is absent has its value on entry to the region.
#[derive(Clone, Default)]
pub struct Environment {
    bindings: BTreeMap<SymbolId, Rc<Binding>>,
    /// The value of the `i--` in the loop condition that is being evaluated.
    stepped: Option<(ExprId, PwAff)>,
}

/// A state to which an evaluator can go back.
pub struct Saved(Environment, Flow, usize);

pub struct Evaluator<'a> {
    pub cx: Context<'a>,
    region: &'a Region,
    variables: &'a Variables<'a>,
    environment: Environment,
    /// The variables that the current statement writes.
    statement_writes: Symbols,
    fuel: usize,
    /// How many helpers and definitions are being evaluated.
    nesting: usize,
}

impl<'a> Scoped<'a> for Evaluator<'a> {
    fn context(&mut self) -> &mut Context<'a> {
        &mut self.cx
    }
}

impl Value {
    /// This integer or pointer, moved by some number of elements.
    pub fn moved(&self, by: Polynomial) -> Value {
        match self {
            Value::Integer(start) => Value::Integer(start.add(&by)),
            Value::Pointer(start) => start.clone().moved(by.into()).into(),
            _ => Value::Unknown,
        }
    }
}

impl From<Option<AccessPath>> for Value {
    fn from(target: Option<AccessPath>) -> Value {
        target.map_or(Value::Unknown, |path| Value::Pointer(path.held()))
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: Context<'a>, variables: &'a Variables<'a>) -> Evaluator<'a> {
        let (region, (environment, statement_writes)) = (cx.region(), Default::default());
        Evaluator { cx, region, variables, environment, statement_writes, fuel: FUEL, nesting: 0 }
    }

    pub fn variables(&self) -> &'a Variables<'a> {
        self.variables
    }

    pub fn environment(&self) -> Environment {
        self.environment.clone()
    }

    pub fn restore(&mut self, environment: Environment) {
        self.environment = environment;
    }

    pub fn save(&self) -> Saved {
        Saved(self.environment(), self.cx.nest().flow(), self.nesting)
    }

    /// Takes back what has been done since to the variables and to the flow of control.
    pub fn resume(&mut self, Saved(environment, flow, nesting): Saved) {
        (self.environment, self.nesting) = (environment, nesting);
        self.cx.nest_mut().resume(flow);
    }

    /// Runs `evaluate`, and then goes on as before.
    pub fn aside<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let saved = self.save();
        let result = evaluate(self);
        self.resume(saved);
        result
    }

    /// Goes one level deeper in helpers, definitions and conditions, unless that is too much work.
    fn descend(&mut self) -> Option<()> {
        self.fuel = self.fuel.checked_sub(1).filter(|_| self.nesting < DEEPEST)?;
        self.nesting += 1;
        Some(())
    }

    /// Sets the variables that the current statement writes. Addresses made from them stay in its text.
    pub fn set_statement_writes(&mut self, written: Symbols) {
        self.statement_writes = written;
    }

    /// Absent if the variable still has its value on entry to the region.
    pub fn value(&self, symbol: SymbolId) -> Option<&Value> {
        self.environment.bindings.get(&symbol).map(|binding| &binding.value)
    }

    pub fn is_stored(&self, symbol: SymbolId) -> bool {
        self.environment.bindings.get(&symbol).is_none_or(|binding| binding.stored)
    }

    pub fn bind(&mut self, symbol: SymbolId, value: Value, stored: bool) {
        let value = if self.variables.can_follow(symbol) { value } else { Value::Unknown };
        self.environment.bindings.insert(symbol, Rc::new(Binding { value, stored }));
    }

    /// Changes what is known of a variable, but not who gave it its value.
    pub fn rebind(&mut self, symbol: SymbolId, value: Value) {
        self.bind(symbol, value, self.is_stored(symbol));
    }

    /// Ends the scope of a variable.
    pub fn unbind(&mut self, symbol: SymbolId) {
        self.environment.bindings.remove(&symbol);
    }

    /// Gives a value to the `++` or `--` in a loop's condition.
    pub fn bind_step(&mut self, node: ExprId, value: PwAff) {
        self.environment.stepped = Some((node, value));
    }

    /// Forgets the values of what a loop writes. A pointer that only steps stays in its array.
    pub fn forget(&mut self, writes: &Writes) {
        for &symbol in writes.symbols().difference(&writes.declared) {
            let path = self.pointer_variable(symbol).filter(|_| !writes.replaced.contains(&symbol));
            let stored = self.is_stored(symbol) && !writes.counters.contains(&symbol);
            self.bind(symbol, path.and_then(AccessPath::anywhere).into(), stored);
        }
    }

    /// Makes a parameter of each variable that has several cases, as after `if (x < 0) x = 0`.
    /// Otherwise every bound and subscript would have them too, and the loops would test for them.
    /// With `of_constants`, it takes only choices among numbers, which lose no relation to the sizes.
    pub fn make_choices_parameters(&mut self, of_constants: bool) -> Result<()> {
        for (symbol, binding) in self.environment().bindings {
            let Value::Integer(value) = &binding.value else { continue };
            if value.products.is_empty()
                && value.affine.piece_count()? > 1
                && (!of_constants || value.affine.is_constant()?)
            {
                let entry = self.cx.parameters().copy_of(&value.affine)?;
                let value = self.cx.parameter(entry.named(&self.region.symbol(symbol).name));
                self.rebind(symbol, value.map_or(Value::Unknown, Value::Integer));
            }
        }
        Ok(())
    }

    /// What is known of the value that an assignment, `++` or `--` gives a variable.
    pub fn assigned(&mut self, expr: &Expr) -> Value {
        let exact = match expr.ty.as_integer() {
            Some(_) => self.attempt(|this| this.assigned_integer(expr)).map(Value::Integer),
            None => self.assigned_pointer(expr).map(Value::Pointer),
        };
        exact.unwrap_or_else(|| match (&expr.kind, syntax::assigned_variable(expr)) {
            (ExprKind::Assign(None, _, source), Some(symbol)) => self.inexact(symbol, source, true),
            _ => Value::Unknown,
        })
    }

    /// What is known of a variable that gets the value of `source`, which is no polynomial.
    fn inexact(&mut self, symbol: SymbolId, source: &Expr, may_load: bool) -> Value {
        let ty = &self.region.symbol(symbol).ty;
        let is_address = self.variables.decides_address(symbol);
        let Some(integer) = ty.as_integer() else {
            return is_address.then(|| self.real_value(source, ty)).flatten().unwrap_or_default();
        };
        if let Some([low, high]) = self.between(source, ty) {
            Value::Between(low, high)
        } else if may_load && let Some(read) = self.attempt(|this| this.loaded(source, integer)) {
            Value::Loaded(read)
        } else if is_address {
            self.range_of(source, ty).into()
        } else {
            Value::Unknown
        }
    }
}
