//! The log of what the walk needs to be true, and the assumptions that meet those needs.

use super::polynomial::Factor;
use super::speculation::{Load, Read};
use super::{Context, MemoryRef, Monomial, Polynomial, sets};
use crate::ir::region::BuildTest;
use crate::ir::tree::BinaryOp;
use crate::model::scop::Formula;
use crate::model::scop::assumptions::{Assumption, Term, Test};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// An assumption about integers must hold for some sizes this large, or the fallback would always run.
pub const ORDINARY_SIZE: i64 = 300;

/// Each check that a value takes into account may split its domain.
const MOST_CHECKS: usize = 4;

/// What would happen at the points that the code must avoid.
#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// An integer would not have the value that the model gives it.
    Value,
    /// A check would end the program.
    Check,
    /// A subscript would leave its row.
    Row,
}

/// That a polynomial stays in a range.
pub(super) struct Bounded {
    pub value: Polynomial,
    pub domain: Set,
    /// Whether the domain has no bounds so far, as while a loop's condition is evaluated.
    pub is_open: bool,
    pub range: (i64, i64),
    pub text: String,
}

pub(super) enum Need {
    /// The code does not run at `bad`, a part of `reached`. Until the attempt that made it ends,
    /// both are sets of iterations; after that, of parameters.
    Avoid {
        bad: Set,
        reached: Option<Set>,
        cause: Cause,
        text: String,
    },
    Within(Bounded),
    /// A macro has its value of this build.
    Pin {
        name: Rc<str>,
        value: i64,
        overridable: bool,
    },
    Other(Assumption),
    Load(Load),
    /// It meets needs of loads, and holds only if the needs before it are met.
    Read(Read),
}

/// A place in the logs of a context.
#[derive(Clone, Copy)]
pub struct Mark {
    pub(super) needs: usize,
    pub(super) watched: usize,
    constraints: usize,
}

/// The condition that a macro has a value.
pub(super) fn has_value(name: &str, value: i64) -> Formula {
    Formula::from(name).grouped().binary(BinaryOp::Eq, value)
}

impl Context<'_> {
    pub fn mark(&self) -> Mark {
        let constraints = self.constraints.count();
        Mark { needs: self.needs.len(), watched: self.watched.len(), constraints }
    }

    /// Drops what has been needed since the mark.
    pub fn roll_back(&mut self, mark: Mark) {
        self.needs.truncate(mark.needs);
        self.watched.truncate(mark.watched);
    }

    /// Ends an attempt, and says whether everyday calls can meet its needs.
    pub(super) fn settle(&mut self, mark: Mark) -> Result<bool> {
        for need in &mut self.needs[mark.needs..] {
            if let Need::Within(sum) = need
                && std::mem::take(&mut sum.is_open)
                && !sum.domain.is_bounded()?
            {
                return Ok(false);
            } else if let Need::Avoid { bad, reached, cause, .. } = need
                && let Some(reached) = reached.take()
            {
                // A program that checks its sizes passes that check, however small it keeps them.
                let size = if *cause == Cause::Check { 1 } else { ORDINARY_SIZE };
                *bad = bad.params();
                if !self.parameters.is_impossible(bad)?
                    && !self.parameters.avoidable(bad, &reached.params(), size)?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether nothing has been needed since the mark but that macros have their values.
    pub fn only_pins_since(&self, mark: Mark) -> bool {
        self.needs[mark.needs..].iter().all(|need| matches!(need, Need::Pin { .. }))
    }

    pub fn avoids_since(&self, mark: Mark) -> bool {
        self.needs[mark.needs..].iter().any(|need| matches!(need, Need::Avoid { .. }))
    }

    /// Drops the watches and constraints of an evaluation whose result is a mere hint, and says
    /// whether it did without constraints.
    pub fn disown_since(&mut self, mark: Mark) -> bool {
        self.watched.truncate(mark.watched);
        self.constraints.0.split_off(mark.constraints).is_empty()
    }

    /// Limits what has been needed since the mark to the points at which a loop tests its condition.
    pub fn limit_needs(&mut self, mark: Mark, tested: impl Fn() -> Set) {
        let tested = std::cell::LazyCell::new(tested);
        for need in &mut self.needs[mark.needs..] {
            if let Need::Avoid { bad, reached: Some(reached), .. } = need {
                (*bad, *reached) = (bad.intersect(&tested), reached.intersect(&tested));
            } else if let Need::Within(sum @ Bounded { is_open: true, .. }) = need {
                sum.domain = sum.domain.intersect(&tested);
            }
        }
    }

    /// The function without the pieces that only sizes which fail an earlier check reach.
    pub fn given_checks(&self, function: &PwAff) -> PwAff {
        let mut failing = self
            .needs
            .iter()
            .filter_map(|need| match need {
                Need::Avoid { bad, reached: None, cause: Cause::Check, .. } => Some(bad),
                _ => None,
            })
            .peekable();
        let function = sets::at_depth(function, self.depth());
        if function.piece_count() == Ok(1) || failing.peek().is_none() {
            return function;
        }
        let passed = failing.take(MOST_CHECKS).fold(self.domain().clone(), |all, bad| {
            all.subtract(&all.intersect_params(bad)).coalesce()
        });
        sets::simplified(&function, &passed).unwrap_or(function)
    }

    /// Needs the current code not to run at these points. Call it inside an attempt.
    pub fn avoid(&mut self, points: &Set, text: impl FnOnce() -> String) -> Option<()> {
        self.avoid_for(Cause::Value, points, text)
    }

    pub fn avoid_for(
        &mut self,
        cause: Cause,
        points: &Set,
        text: impl FnOnce() -> String,
    ) -> Option<()> {
        let (bad, reached) = (self.domain().intersect(points), Some(self.domain().clone()));
        if !self.parameters.is_impossible(&bad).ok()? {
            self.needs.push(Need::Avoid { bad, reached, cause, text: text() });
        }
        Some(())
    }

    /// Needs the parameters not to be in a set, however few calls that leaves.
    pub fn exclude(&mut self, cause: Cause, bad: Set, text: String) {
        self.needs.push(Need::Avoid { bad, reached: None, cause, text });
    }

    pub fn assume(&mut self, assumptions: impl IntoIterator<Item = Assumption>) {
        self.needs.extend(assumptions.into_iter().map(Need::Other));
    }

    /// Needs no factor of the monomial to be negative at the parameters `reached`.
    pub fn assume_not_negative(&mut self, monomial: &[Factor], reached: &Set) -> Result<()> {
        self.parameters.not_negative(monomial, reached).map(|signs| self.assume(signs))
    }

    /// Needs a macro to have its value of this build.
    pub fn assume_macro(&mut self, name: &Rc<str>, value: i64, overridable: bool) {
        self.needs.push(Need::Pin { name: name.clone(), value, overridable });
    }

    /// Notes a reference that the region makes outside the statements of the model.
    pub fn watch(&mut self, reference: MemoryRef) {
        self.watched.push(reference);
    }

    pub fn watched(&self) -> &[MemoryRef] {
        &self.watched
    }

    /// Whether the code runs the model's instances, on the same elements, even where a need is not
    /// met. A subscript that leaves its row is still the same element in all its uses, and a sum that
    /// wraps at 32 bits leaves any array.
    pub fn is_exact_without_needs(&self) -> bool {
        self.needs.iter().all(|need| match need {
            Need::Avoid { bad, cause: Cause::Value, .. } => {
                self.parameters.is_impossible(bad) == Ok(true)
            }
            Need::Within(sum) => sum.range.1 >= i32::MAX.into(),
            _ => true,
        })
    }

    /// Empties the log, and gives the assumptions that meet its needs, each once.
    pub fn take_assumptions(&mut self) -> Result<Vec<Assumption>> {
        let (mut assumptions, mut seen, mut sums) = (Vec::new(), BTreeSet::new(), Vec::new());
        for need in std::mem::take(&mut self.needs) {
            match need {
                Need::Avoid { bad, text, .. } => {
                    let bad = bad.params().drop_unused_params();
                    if seen.insert(bad.to_string()) {
                        assumptions.extend(self.parameters.avoiding(&bad, text)?);
                    }
                }
                Need::Pin { name, value, overridable } if seen.insert(name.to_string()) => {
                    let condition = has_value(&name, value);
                    let test = match overridable {
                        true => Test::Condition(condition),
                        false => Test::Build(BuildTest::Constant(condition.to_string())),
                    };
                    assumptions.push(Assumption { test, text: format!("`{name}` is {value}") });
                }
                Need::Pin { .. } | Need::Load(_) | Need::Read(_) => {}
                Need::Within(sum) => sums.push(sum),
                Need::Other(assumption) => assumptions.push(assumption),
            }
        }
        assumptions.extend(self.bounds_on_sums(sums)?);
        Ok(assumptions)
    }

    /// Upper bounds are tested once for all sums of one form. Lower ones seldom need a test.
    fn bounds_on_sums(&mut self, sums: Vec<Bounded>) -> Result<Vec<Assumption>> {
        let (mut lower, mut seen) = (Vec::new(), BTreeSet::new());
        let mut upper: BTreeMap<(Vec<Monomial>, i64), (Vec<Set>, String)> = BTreeMap::new();
        for Bounded { value, domain, range: (low, high), text, .. } in sums {
            let monomials = value.terms().map(|(monomial, _)| monomial.to_vec()).collect_vec();
            let ranges = value.terms().map(|(_, by)| sets::values(by, &domain)).collect_vec();
            let may_be_negative = |range: &Set| {
                self.parameters.is_impossible(&range.upper_bound(Dim::Set, 0, -1)) != Ok(true)
            };
            if ranges.iter().any(may_be_negative)
                && seen.insert(format!("{monomials:?} {ranges:?} {low}"))
            {
                let test = Test::AtLeast(self.terms(&monomials, &ranges)?, low);
                lower.push(Assumption { test, text: text.clone() });
            }
            let (all, _) = upper.entry((monomials, high)).or_insert((ranges.clone(), text));
            *all = all.iter().zip(&ranges).map(|(all, next)| all.union(next).coalesce()).collect();
        }
        let mut assumptions = Vec::new();
        for ((monomials, high), (ranges, text)) in upper {
            let reached = ranges[0].params();
            assumptions.extend(self.parameters.not_negative(&monomials.concat(), &reached)?);
            let test = Test::AtMost(self.terms(&monomials, &ranges)?, high);
            assumptions.push(Assumption { test, text });
        }
        assumptions.extend(lower);
        Ok(assumptions)
    }

    fn terms(&mut self, monomials: &[Monomial], ranges: &[Set]) -> Result<Vec<Term>> {
        let terms = monomials.iter().zip(ranges).map(|(monomial, range)| {
            Ok(Term {
                stride: self.parameters.stride(&(1, monomial.clone()))?,
                range: range.as_range(),
            })
        });
        terms.collect()
    }
}
