//! Arithmetic on the integers and addresses of a region, and what it takes for granted.
//!
//! A [`Context`] knows the points at which the current code runs, and the parameters met so far.
//! Each of its results is right at those points, provided that the needs which it has logged are
//! met. They become the model's assumptions. It knows nothing of variables or statements.

mod arithmetic;
mod inequalities;
mod needs;
mod nest;
mod parameters;
mod paths;
pub mod polynomial;
pub mod sets;
mod speculation;

pub use arithmetic::{MOST_PIECES, WIDE};
pub use needs::{Cause, ORDINARY_SIZE};
pub use nest::{Flow, LoopId, Nest, Site};
pub use parameters::{Entry, Parameters, Style};
pub use paths::{
    AccessPath, Count, Enclosure, Hop, Key, Link, LoadedIndex, MemoryRef, Offset, Part, Pick,
    Segment, Slack,
};
pub use polynomial::{Monomial, Multiple, ONE, Polynomial};
pub use speculation::Guards;

use crate::ir::region::{Region, SymbolId};
use crate::model::scop::Formula;
use needs::Need;
use polyloom_isl::{Result, Set};

/// Something that a walk found out too late, and that the next walk observes from its start.
#[derive(Clone, PartialEq)]
pub enum Constraint {
    /// The loop is one statement.
    WholeLoop(LoopId),
    /// The loop's body is one statement.
    WholeBody(LoopId),
    /// The loop is not split into rows after all, because a statement needs its iterator.
    FlatLoop(LoopId),
    /// Flat loops with the product of this description as their bound are split into dimensions.
    /// Each inner length, outermost first, is a constant times some factors.
    Rows(String, Vec<(i64, Vec<Formula>)>),
    /// The macro stands for its value.
    Pinned(Formula),
    /// The region writes there, so what is loaded from there is no parameter.
    Written(Key),
    /// The value of this description is used where the original might not evaluate it, and so is
    /// no parameter.
    Unguarded(String),
    /// The pointer really changes, so no subscript can be written against it.
    Moving(SymbolId),
    /// An overlap test needs the ranges of subscripts that are not affine.
    SeekRanges,
}

/// The constraints of all walks so far, in the order in which they were found.
#[derive(Clone, Default)]
pub struct RestartConstraints(Vec<Constraint>);

impl RestartConstraints {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Constraint> {
        self.0.iter()
    }
}

pub struct Context<'a> {
    region: &'a Region,
    nest: Nest,
    parameters: Parameters,
    needs: Vec<Need>,
    /// What the region touches outside the statements of the model.
    watched: Vec<MemoryRef>,
    constraints: RestartConstraints,
    /// Whether the walk has passed a value whose range it would seek if that were wanted.
    could_range: bool,
}

impl<'a> Context<'a> {
    pub fn new(region: &'a Region, constraints: RestartConstraints) -> Result<Context<'a>> {
        let (nest, parameters) = (Nest::new()?, Parameters::default());
        let (needs, watched) = Default::default();
        Ok(Context { region, nest, parameters, needs, watched, constraints, could_range: false })
    }

    pub fn region(&self) -> &'a Region {
        self.region
    }

    pub fn nest(&self) -> &Nest {
        &self.nest
    }

    pub fn nest_mut(&mut self) -> &mut Nest {
        &mut self.nest
    }

    /// The points at which the current code may run.
    pub fn domain(&self) -> &Set {
        self.nest.domain()
    }

    /// How many iterators are open, those of loops inside the current statement included.
    pub fn depth(&self) -> usize {
        self.nest.depth()
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub fn parameters_mut(&mut self) -> &mut Parameters {
        &mut self.parameters
    }

    pub fn constraints(&self) -> &RestartConstraints {
        &self.constraints
    }

    pub fn is_constrained(&self, constraint: &Constraint) -> bool {
        self.constraints.0.contains(constraint)
    }

    /// Adds constraints. If one is new, the result of this walk is dropped.
    pub fn constrain(&mut self, constraints: impl IntoIterator<Item = Constraint>) {
        for constraint in constraints {
            if !self.is_constrained(&constraint) {
                self.constraints.0.push(constraint);
            }
        }
    }

    /// Ranges cost parameters and tests, so they are sought only once a walk has missed them.
    pub fn seeks_ranges(&mut self) -> bool {
        self.could_range = true;
        self.is_constrained(&Constraint::SeekRanges)
    }

    /// Has the next walk seek ranges, if this one has passed any by.
    pub fn miss_ranges(&mut self) {
        self.constrain(self.could_range.then_some(Constraint::SeekRanges));
    }
}

/// Ways to run an evaluation in other circumstances, for a context and for what holds one.
pub trait Scoped<'a>: Sized {
    fn context(&mut self) -> &mut Context<'a>;

    /// Keeps what `evaluate` needs only if it succeeds, and everyday calls can meet that.
    fn attempt<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mark = self.context().mark();
        let result = evaluate(self).filter(|_| self.context().settle(mark) == Ok(true));
        if result.is_none() {
            self.context().roll_back(mark);
        }
        result
    }

    /// Evaluates on a part of the domain.
    fn within<T>(&mut self, part: &Set, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let nest = &mut self.context().nest;
        let outer = nest.set_domain(nest.domain().intersect(part));
        let result = evaluate(self);
        self.context().nest.set_domain(outer);
        result
    }

    /// If `doubtful`, evaluates code that data may skip, so that nothing which it loads is certain.
    fn perhaps<T>(&mut self, doubtful: bool, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let nest = &mut self.context().nest;
        let outer = nest.set_conditional(doubtful || nest.is_conditional());
        let result = evaluate(self);
        self.context().nest.set_conditional(outer);
        result
    }

    /// Evaluates code that the original reaches only at the parameters `reached`, and perhaps not there.
    fn ahead_of<T>(&mut self, reached: &Set, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.context().mark();
        let result = self.perhaps(true, evaluate);
        self.context().limit_loads(mark, reached);
        result
    }
}

impl<'a> Scoped<'a> for Context<'a> {
    fn context(&mut self) -> &mut Context<'a> {
        self
    }
}
