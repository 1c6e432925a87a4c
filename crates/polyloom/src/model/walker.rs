//! The state of one walk over a region: where it is, and what it knows of each variable there.

use super::counted::Counted;
use super::effects::Effects;
use super::final_values::Definition;
use super::flat_loops::Lengths;
use super::limits::{Limits, Results};
use super::needs::Need;
use super::offsets::Offset;
use super::parameters::Parameters;
use super::places::{Key, Place};
use super::polynomial::Polynomial;
use super::reals::Reals;
use super::scop::SourceLoop;
use super::sets;
use super::speculation::Speculation;
use super::statements::Draft;
use super::steering;
use super::syntax::Symbols;
use super::touches::{self, Touch};
use super::writes::Writes;
use super::{Result, conditions::Outcomes};
use crate::ir::region::{Region, Storage, SymbolId};
use crate::ir::tree::{ExprId, Stmt};
use polyloom_isl::{Dim, PwAff, Set};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// How many calls of helpers one walk follows. Helpers that call others twice multiply quickly.
const FUEL: usize = 50_000;

/// Names one loop of the region by its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopId(usize);

impl LoopId {
    pub fn of(stmt: &Stmt) -> LoopId {
        LoopId(std::ptr::from_ref(stmt).addr())
    }
}

/// What earlier walks found out too late. It only grows.
#[derive(Clone, Default, PartialEq)]
pub struct Lessons {
    /// Loops that are one statement.
    pub whole_loops: BTreeSet<LoopId>,
    /// Loops whose body is one statement.
    pub whole_bodies: BTreeSet<LoopId>,
    /// Macros that stand for their values.
    pub pinned: BTreeSet<String>,
    /// Places that the region writes, so that what is loaded from them is no parameter.
    pub variable: BTreeSet<Key>,
    /// Values that are used where the original might not evaluate them, and so are no parameters.
    pub unguarded: BTreeSet<String>,
    /// Pointers that really change, so that no subscript can be written against them.
    pub moving: Symbols,
    /// For a product that bounds flat loops, the rows into which they are split.
    pub row_lengths: BTreeMap<String, Lengths>,
    /// Loops that must not be split after all, because a statement needs their iterator.
    pub flat_loops: BTreeSet<LoopId>,
    /// Whether an overlap test needs the ranges of subscripts that are not affine.
    pub wants_ranges: bool,
}

#[derive(Clone)]
pub enum Value {
    Unknown,
    /// An integer that depends on data, with its least and greatest values.
    Between(i64, i64),
    /// Likewise, where the sizes decide them or only one is known.
    Limited(Limits),
    /// An integer that is made from one read of an array.
    Loaded(Offset),
    /// Congruent to the integer, modulo the range of its type.
    Integer(Polynomial),
    /// A floating-point number that is computed from counters and fixed values.
    Real(Reals),
    Pointer(Place),
    /// An iterator after its loop.
    Exit(Rc<Counted>),
}

pub struct Binding {
    pub value: Value,
    /// Whether statements put the value in the variable. The model's loops do not.
    pub stored: bool,
}

pub struct OpenLoop {
    pub id: LoopId,
    pub source: SourceLoop,
    /// The points at which a `break` leaves it.
    pub breaks: Vec<Set>,
}

/// A variable declared in the region, outside any statement of the model.
pub struct Declaration {
    pub depth: usize,
    pub within: Option<LoopId>,
}

pub struct Walker<'a> {
    pub region: &'a Region,
    pub lessons: Lessons,
    pub writes: Writes,
    pub steering: Symbols,
    /// Those of them that may decide an address.
    pub addressing: Symbols,
    pub self_contained: Vec<bool>,
    pub fuel: usize,
    /// How many helpers and definitions are being evaluated.
    pub nesting: usize,

    /// The points at which the current code may run.
    pub domain: Set,
    /// Whether data decides at which of them it does.
    pub conditional: bool,
    pub loops: Vec<OpenLoop>,
    pub position: Vec<usize>,
    /// A variable that is absent has the value it had on entry to the region.
    pub bindings: BTreeMap<SymbolId, Rc<Binding>>,
    /// The value of the `i--` in the loop condition that is being evaluated.
    pub stepped: Option<(ExprId, PwAff)>,
    /// How many `break`, `continue` and `return` statements have been passed.
    pub jumps: usize,
    pub effects: Effects,
    /// Present while the limits of a call are sought.
    pub results: Option<Results>,
    /// Whether the walk has passed a value whose range it would seek if that were wanted.
    pub could_range: bool,

    pub parameters: Parameters,
    pub needs: Vec<Need>,
    pub speculation: Speculation,
    /// What the region touches outside the statements of the model.
    pub watched: Vec<Touch>,
    pub drafts: Vec<Draft>,
    pub split_loops: BTreeSet<LoopId>,
    pub declarations: BTreeMap<SymbolId, Declaration>,
    pub definitions: BTreeMap<SymbolId, Vec<Definition>>,
}

impl<'a> Walker<'a> {
    pub fn new(region: &'a Region, lessons: Lessons) -> Result<Walker<'a>> {
        let self_contained = steering::self_contained_helpers(region);
        let (steering, addressing) = steering::steering_variables(region, &self_contained);
        Ok(Walker {
            region,
            lessons,
            writes: Writes::of_region(region),
            steering,
            addressing,
            self_contained,
            fuel: FUEL,
            nesting: 0,
            domain: sets::tuple(0)?.universe(),
            conditional: false,
            loops: Vec::new(),
            position: vec![0],
            bindings: BTreeMap::new(),
            stepped: None,
            jumps: 0,
            effects: Effects::default(),
            results: None,
            could_range: false,
            parameters: Parameters::default(),
            needs: Vec::new(),
            speculation: Speculation::default(),
            watched: Vec::new(),
            drafts: Vec::new(),
            split_loops: BTreeSet::new(),
            declarations: BTreeMap::new(),
            definitions: BTreeMap::new(),
        })
    }

    /// How many iterators are open, those of loops inside the current statement included.
    pub fn depth(&self) -> usize {
        self.domain.dim(Dim::Set).unwrap_or(0)
    }

    pub fn constant(&self, value: i64) -> Polynomial {
        sets::constant(&self.domain, value).into()
    }

    /// Whether the walk can follow the variable's value, as no write of it is hidden.
    pub fn can_follow(&self, symbol: SymbolId) -> bool {
        !self.writes.addressed.contains(&symbol) && !self.region.symbol(symbol).ty.is_volatile
    }

    /// Whether the variable can be read on entry to the region, and followed from there.
    pub fn has_entry_value(&self, symbol: SymbolId) -> bool {
        let storage = self.region.symbol(symbol).storage;
        !matches!(storage, Storage::Region | Storage::Helper | Storage::ThreadLocal)
            && self.can_follow(symbol)
    }

    pub fn bind(&mut self, symbol: SymbolId, value: Value, stored: bool) {
        let value = if self.can_follow(symbol) { value } else { Value::Unknown };
        self.bindings.insert(symbol, Rc::new(Binding { value, stored }));
    }

    pub fn is_stored(&self, symbol: SymbolId) -> bool {
        self.bindings.get(&symbol).is_none_or(|binding| binding.stored)
    }

    /// Forgets the values of what a loop writes. A pointer that only steps stays in its array.
    pub fn forget(&mut self, writes: &Writes) {
        for &symbol in writes.counts.keys().filter(|symbol| !writes.declared.contains(symbol)) {
            let place =
                self.pointer_variable(symbol).filter(|_| !writes.replaced.contains(&symbol));
            let value = place.and_then(Place::anywhere).map_or(Value::Unknown, Value::Pointer);
            self.bind(symbol, value, self.is_stored(symbol) && !writes.counters.contains(&symbol));
        }
    }

    /// Notes that control does not reach the next statement.
    pub fn jump(&mut self) {
        self.jumps += 1;
        self.domain = self.domain.space().empty();
    }

    /// Runs `walk` on a part of the domain.
    pub fn within<T>(&mut self, part: &Set, walk: impl FnOnce(&mut Self) -> T) -> T {
        let part = self.domain.intersect(part);
        let outer = std::mem::replace(&mut self.domain, part);
        let result = walk(self);
        self.domain = outer;
        result
    }

    /// Walks the side of a condition where it holds (`true`) and the other, and joins what is known.
    pub fn branch(
        &mut self,
        outcomes: &Outcomes,
        mut side: impl FnMut(&mut Self, bool) -> Result<()>,
    ) -> Result<()> {
        let (domain, conditional, jumps) = (self.domain.clone(), self.conditional, self.jumps);
        let (bindings, written) = (self.bindings.clone(), self.effects.surely_written.clone());
        self.conditional |= !outcomes.exact;
        self.domain = sets::tidy(&domain.intersect(&outcomes.holds))?;
        let first_touch = self.effects.touches.len();
        side(self, true)?;
        let on_yes_side = self.effects.touches.len() - first_touch;
        let yes_bindings = std::mem::replace(&mut self.bindings, bindings);
        let yes_written = std::mem::replace(&mut self.effects.surely_written, written);
        let yes_domain = self.domain.clone();
        self.domain = sets::tidy(&domain.intersect(&outcomes.fails))?;
        side(self, false)?;
        if !outcomes.exact {
            touches::doubt_unmatched(&mut self.effects.touches[first_touch..], on_yes_side);
        }

        self.effects.surely_written.retain(|symbol| yes_written.contains(symbol));
        if self.jumps == jumps {
            (self.domain, self.conditional) = (domain, conditional);
        } else {
            self.domain = sets::tidy(&self.domain.union(&yes_domain))?;
        }
        let symbols: Symbols = yes_bindings.keys().chain(self.bindings.keys()).copied().collect();
        for symbol in symbols {
            let sides = [yes_bindings.get(&symbol).cloned(), self.bindings.get(&symbol).cloned()];
            if !matches!(&sides, [Some(yes), Some(no)] if Rc::ptr_eq(yes, no)) {
                let stored = sides.iter().flatten().all(|binding| binding.stored);
                let value = self.join(symbol, sides, outcomes).unwrap_or(Value::Unknown);
                self.bind(symbol, value, stored);
            }
        }
        Ok(())
    }

    fn join(
        &mut self,
        symbol: SymbolId,
        sides: [Option<Rc<Binding>>; 2],
        outcomes: &Outcomes,
    ) -> Option<Value> {
        let [yes, no] = sides.map(|side| match side {
            Some(binding) => Some(binding.value.clone()),
            // Any other variable may have no value on entry.
            None if self.region.symbol(symbol).storage == Storage::Parameter => {
                self.entry_value(symbol).map(Value::Integer)
            }
            None => None,
        });
        let depth = self.depth();
        match (yes?, no?) {
            (Value::Integer(yes), Value::Integer(no)) if outcomes.exact => {
                self.choice(&outcomes.holds, &yes.at_depth(depth), &no).map(Value::Integer)
            }
            (Value::Pointer(yes), Value::Pointer(no)) => {
                self.either_place(outcomes, yes, &no).map(Value::Pointer)
            }
            (Value::Between(a, b), Value::Between(c, d)) => {
                Some(Value::Between(a.min(c), b.max(d)))
            }
            (Value::Real(yes), Value::Real(no)) => Some(Value::Real(yes.or(no))),
            (yes, no) if self.addressing.contains(&symbol) => {
                let ty = self.region.symbol(symbol).ty.as_integer()?;
                let [yes, no] = [yes, no].map(|side| self.limits_of(side, ty));
                Some(Value::limited(self.either_limits(yes, no)))
            }
            _ => None,
        }
    }
}
