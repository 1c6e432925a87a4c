//! What the walk needs to be true, and how that becomes assumptions and the model's context.

use super::assumptions::{Assumption, Term, Test};
use super::parameters::{Kind, LARGEST};
use super::polynomial::{Factor, Monomial, Polynomial};
use super::sets;
use super::speculation::{Load, Read};
use super::walker::Walker;
use crate::ir::region::BuildTest;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set};
use std::collections::{BTreeMap, BTreeSet};

/// An assumption about integers must hold for some sizes this large, or the fallback would always run.
pub const ORDINARY_SIZE: i64 = 300;

/// Constraints with larger constants come from the ranges of types, and stay out of the context.
const LARGEST_IN_CONTEXT: i64 = 1 << 14;

pub const PASSES_CHECKS: &str = "no check in the loops ends the program";
/// How the text of an assumption on the layout of an array ends.
pub const WITHIN_ROWS: &str = "stay within their rows";

/// That a polynomial stays in a range.
pub struct Bounded {
    pub value: Polynomial,
    pub domain: Set,
    pub range: (i64, i64),
    pub text: String,
}

pub enum Need {
    /// The code does not run at `bad`, a part of `reached`. Until the attempt that made it ends,
    /// both are sets of iterations; after that, of parameters.
    Avoid {
        bad: Set,
        reached: Option<Set>,
        text: String,
    },
    Within(Bounded),
    /// A macro has its value of this build.
    Pin {
        name: String,
        value: i64,
        overridable: bool,
    },
    Other(Assumption),
    Load(Load),
    /// It meets needs of loads, and holds only if the needs before it are met.
    Read(Read),
}

impl Need {
    pub fn as_load(&self) -> Option<&Load> {
        if let Need::Load(load) = self { Some(load) } else { None }
    }

    pub fn as_read(&mut self) -> Option<&mut Read> {
        if let Need::Read(read) = self { Some(read) } else { None }
    }
}

impl Walker<'_> {
    /// Runs `evaluate`, and keeps what it needs only if it succeeds and everyday calls can meet that.
    pub fn attempt<T>(&mut self, evaluate: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (needs, watched) = (self.needs.len(), self.watched.len());
        let result = evaluate(self).filter(|_| self.settle(needs) == Ok(true));
        if result.is_none() {
            self.needs.truncate(needs);
            self.watched.truncate(watched);
        }
        result
    }

    fn settle(&mut self, from: usize) -> Result<bool> {
        for need in &mut self.needs[from..] {
            if let Need::Avoid { bad, reached, .. } = need
                && let Some(reached) = reached.take()
            {
                *bad = bad.params();
                if !self.parameters.possible(bad).is_empty()?
                    && !self.parameters.avoidable(bad, &reached.params(), ORDINARY_SIZE)?
                {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Needs the current code not to run at these points. Call it inside an attempt.
    pub fn avoid(&mut self, points: &Set, text: impl FnOnce() -> String) -> Option<()> {
        let bad = self.domain.intersect(points);
        if !self.parameters.possible(&bad).is_empty().ok()? {
            self.needs.push(Need::Avoid { bad, reached: Some(self.domain.clone()), text: text() });
        }
        Some(())
    }

    /// Limits what has been needed since `from` to the points at which a loop tests its condition.
    pub fn limit_needs(&mut self, from: usize, tested: &Set) {
        for need in &mut self.needs[from..] {
            if let Need::Avoid { bad, reached: Some(reached), .. } = need {
                (*bad, *reached) = (bad.intersect(tested), reached.intersect(tested));
            }
        }
    }

    /// The value in this build of a function of macros, which from now on stand for their values.
    pub fn pin(&mut self, function: &PwAff) -> Option<i64> {
        let used = self.parameters.used_by(function);
        let entries = used.iter().map(|&index| &self.parameters.entries[index]);
        let value = self.parameters.known_value(function)?;
        let mut names = Vec::new();
        for entry in entries {
            matches!(entry.kind, Kind::Macro).then(|| names.push(entry.description.clone()))?;
        }
        // The next walk takes their values from the start, and notes the need.
        self.lessons.pinned.extend(names);
        Some(value)
    }

    /// Whether the code runs the model's instances, on the same elements, even where a need is not
    /// met. A subscript that leaves its row is still the same element in all its uses, and a sum that
    /// wraps at 32 bits leaves any array.
    pub fn is_exact_without_needs(&self) -> bool {
        self.needs.iter().all(|need| match need {
            Need::Avoid { bad, text, .. } => {
                text == PASSES_CHECKS
                    || text.ends_with(WITHIN_ROWS)
                    || self.parameters.possible(bad).is_empty() == Ok(true)
            }
            Need::Within(sum) => sum.range.1 >= i32::MAX.into(),
            _ => true,
        })
    }

    /// The assumptions that meet the needs, each once.
    pub fn assumptions(&mut self) -> Result<Vec<Assumption>> {
        let (mut assumptions, mut seen) = (Vec::new(), BTreeSet::new());
        let mut sums = Vec::new();
        for need in std::mem::take(&mut self.needs) {
            match need {
                Need::Avoid { bad, text, .. } => {
                    let bad = bad.params().drop_unused_params();
                    if seen.insert(bad.to_string()) {
                        assumptions.extend(self.avoiding(&bad, text)?);
                    }
                }
                Need::Pin { name, value, overridable } if seen.insert(name.clone()) => {
                    let condition = format!("({name}) == {value}");
                    let test = match overridable {
                        true => Test::Condition(condition),
                        false => Test::Build(BuildTest::Constant(condition)),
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

    /// The assumption that the parameters are not in `bad`, unless their types say so.
    pub fn avoiding(&self, bad: &Set, text: String) -> Result<Option<Assumption>> {
        if self.parameters.possible(bad).is_empty()? {
            return Ok(None);
        }
        let possible = self.parameters.possible(&bad.space().universe());
        let good = match sets::plain_complement(&bad.coalesce().gist(&possible))? {
            Some(good) => good,
            None => sets::tidy(&possible.subtract(&bad.coalesce()))?.gist(&possible).coalesce(),
        };
        Ok(Some(Assumption { test: Test::Parameters(good), text }))
    }

    /// The assumption that no factor of the monomial is negative where `reached`.
    pub fn not_negative(&self, monomial: &[Factor], reached: &Set) -> Result<Vec<Assumption>> {
        let mut assumptions = Vec::new();
        for &factor in monomial {
            let value = self.parameters.factor_value(factor, 0);
            let words = self.parameters.spell(&value, super::spelling::Style::Words)?;
            let bad = value.non_negative_set().complement().params().intersect(reached);
            assumptions.extend(self.avoiding(&bad, format!("`{words}` is not negative"))?);
        }
        Ok(assumptions)
    }

    /// Upper bounds are tested once for all sums of one form. Lower ones seldom need a test.
    fn bounds_on_sums(&mut self, sums: Vec<Bounded>) -> Result<Vec<Assumption>> {
        let (mut lower, mut seen) = (Vec::new(), BTreeSet::new());
        let mut upper: BTreeMap<(Vec<Monomial>, i64), (Vec<Set>, String)> = BTreeMap::new();
        for Bounded { value, domain, range: (low, high), text } in sums {
            let monomials = value.terms().map(|(monomial, _)| monomial.to_vec()).collect_vec();
            let ranges = value.terms().map(|(_, by)| sets::values(by, &domain)).collect_vec();
            let negative =
                |range: &Set| self.parameters.possible(range).upper_bound(Dim::Set, 0, -1);
            if ranges.iter().any(|range| negative(range).is_empty() != Ok(true))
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
            assumptions.extend(self.not_negative(&monomials.concat(), &ranges[0].params())?);
            let test = Test::AtMost(self.terms(&monomials, &ranges)?, high);
            assumptions.push(Assumption { test, text });
        }
        assumptions.extend(lower);
        Ok(assumptions)
    }

    fn terms(&mut self, monomials: &[Monomial], ranges: &[Set]) -> Result<Vec<Term>> {
        let terms = monomials.iter().zip(ranges).map(|(monomial, range)| {
            Ok(Term { stride: self.parameters.stride(1, monomial)?, range: range.as_range() })
        });
        terms.collect()
    }

    /// The tests that the 64-bit ones among these parameters are of a workable size.
    pub fn magnitude_tests(&self, used: &[usize]) -> Result<Vec<Assumption>> {
        let wide = used.iter().filter(|&&index| self.parameters.entries[index].is_wide());
        let tests = wide.map(|&index| {
            let entry = &self.parameters.entries[index];
            let value = self.parameters.function(index, 0)?;
            let small = sets::outside(&value, entry.range.0, LARGEST).complement().params();
            let text = format!("`{}` is at most 2^{} in size", entry.description, LARGEST.ilog2());
            Ok(Assumption { test: Test::Parameters(small), text })
        });
        tests.collect()
    }
}

/// The constraints with small constants that all of a set of parameters meets.
pub fn small_part(set: &Set) -> Result<Set> {
    let mut part = set.space().universe();
    for constraint in set.remove_divs().unshifted_simple_hull().constraints()? {
        let constant = sets::finite(&constraint.expression().constant());
        if constant.is_some_and(|constant| constant.abs() <= LARGEST_IN_CONTEXT) {
            part = part.intersect(&constraint.to_basic_set().to_set());
        }
    }
    Ok(part)
}
