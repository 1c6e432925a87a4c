//! Parameters whose evaluation could fault or raise a flag, and the conditions that make it safe.
//!
//! All parameters are evaluated on entry, before any assumption is tested. So `image->w` becomes
//! `(h > 0 ? image->w : 0)`, where the condition is one under which the original is certain to read
//! `*image` too. That a pointer is not null shows nothing.
//!
//! The walk notes where the original reads each object, and where the model uses a value from it.
//! Until it has ended, the value is marked as speculated. One that is used where no read is
//! certain is no parameter in the next walk.

use super::needs::{Cause, Mark, Need, has_value};
use super::{Constraint, Context, Entry, Parameters, Polynomial, Style};
use crate::ir::tree::BinaryOp;
use crate::ir::types::Integer;
use crate::model::scop::formula::{Formula, Operator};
use itertools::Itertools;
use polyloom_isl::{Dim, Result, Set};
use std::collections::HashMap;

/// The original reads an object at these points, unless an earlier need is not met.
pub(super) struct Read {
    object: Formula,
    domain: Set,
    position: Vec<usize>,
}

/// The model uses a value from an object at these parameters.
pub(super) struct Load {
    object: Formula,
    reached: Set,
    words: String,
}

/// Where an object is read: as a set of parameters, and as alternatives. An absent one holds.
struct Guard {
    reached: Set,
    tests: Vec<Option<Formula>>,
}

/// The guard of each object that the original is certain to read somewhere.
#[derive(Default)]
pub struct Guards(HashMap<Formula, Guard>);

impl Need {
    fn as_load(&self) -> Option<&Load> {
        if let Need::Load(load) = self { Some(load) } else { None }
    }
}

impl Context<'_> {
    /// Notes that the original reads the object here, unless data decides that.
    pub fn note_read(&mut self, object: Formula) {
        if !self.nest.is_conditional() {
            let (domain, position) = (self.domain().clone(), self.nest.position().to_vec());
            self.needs.push(Need::Read(Read { object, domain, position }));
        }
    }

    /// A parameter whose `value` may be evaluated only if the original reads the object.
    pub fn speculated_parameter(
        &mut self,
        words: String,
        [value, object]: [Formula; 2],
        ty: Option<Integer>,
    ) -> Option<Polynomial> {
        (!self.is_constrained(&Constraint::Unguarded(words.clone()))).then_some(())?;
        let value = Formula::new(Operator::Speculated, [value, object.clone()]);
        let entry = Entry::new(&words, value, ty);
        self.note_read(object.clone());
        self.needs.push(Need::Load(Load { object, reached: self.domain().params(), words }));
        self.parameter(entry)
    }

    /// Notes that what has been loaded since the mark is used only at the parameters `reached`.
    pub(super) fn limit_loads(&mut self, mark: Mark, reached: &Set) {
        for need in &mut self.needs[mark.needs..] {
            if let Need::Load(load) = need {
                load.reached = load.reached.intersect(reached);
            }
        }
        for reference in &mut self.watched[mark.watched..] {
            reference.domain = reference.domain.intersect_params(reached);
        }
    }

    /// Of the reads since the mark, keeps those in a loop's first iteration. The others depend on
    /// how the loop goes on.
    pub fn keep_first_reads(&mut self, mark: Mark, first: &Set) -> Result<()> {
        for need in &mut self.needs[mark.needs..] {
            if let Need::Read(read) = need
                && let Some(inner) = read.domain.dim(Dim::Set)?.checked_sub(first.dim(Dim::Set)?)
            {
                read.domain = read.domain.intersect(&first.add_dims(Dim::Set, inner));
            }
        }
        Ok(())
    }

    /// Drops the reads that come earlier in the text than a check, but run in later iterations.
    pub fn drop_reads_after_check(&mut self) -> Result<()> {
        let site = self.nest.site();
        let checked = for_any_values(&self.parameters, &site.domain, |_| true);
        for need in &mut self.needs {
            let Need::Read(read) = need else { continue };
            let pairs = read.position.iter().zip(&site.position).take(read.position.len() - 1);
            let shared = pairs.take_while(|(a, b)| a == b).count();
            let mut level = checked.map_to(&read.domain);
            for (at, source) in site.loops.iter().enumerate().take(shared) {
                let later = match source.counts_down {
                    true => level.order_gt(Dim::In, at, Dim::Out, at),
                    false => level.order_lt(Dim::In, at, Dim::Out, at),
                };
                read.domain = read.domain.subtract(&later.range()).coalesce().checked()?;
                level = level.equate(Dim::In, at, Dim::Out, at);
            }
        }
        Ok(())
    }

    /// Makes guards of the reads, in order, so that each uses only values that earlier ones guard.
    pub fn settle_loads(&mut self) -> Result<Guards> {
        let (mut guards, parameters) = (Guards::default(), &self.parameters);
        let loads = self.needs.iter().filter_map(Need::as_load);
        // For each object, the parameters at which a value from it is used without a guard so far.
        let mut open: HashMap<&Formula, Vec<Set>> = HashMap::new();
        for Load { object, reached, .. } in loads.clone() {
            let sets = open.entry(object).or_default();
            if !sets.iter().any(|set| set.plain_is_equal(reached) == Ok(true)) {
                sets.push(reached.clone());
            }
        }
        for (at, need) in self.needs.iter().enumerate() {
            let Need::Read(Read { object, domain, .. }) = need else { continue };
            let Some(loads) = open.get_mut(object).filter(|sets| !sets.is_empty()) else {
                continue;
            };
            let reached = domain.params().coalesce().drop_unused_params();
            let lacks = |object, set: &Set| guards.lacks(parameters, object, set);
            if loads.iter().any(|load| lacks(object, &load.intersect(&reached)))
                && !object.speculated_objects().into_iter().any(|inner| lacks(inner, &reached))
                && let Some(tests) = guards.tests_for(parameters, &reached, &self.needs[..at])?
            {
                let both = |all: Formula, next: Formula| {
                    all.grouped().binary(BinaryOp::And, next.grouped())
                };
                let test = tests.into_iter().unique().reduce(both).map(|it| guards.applied(&it));
                let empty = Guard { reached: reached.space().empty(), tests: Vec::new() };
                let guard = guards.0.entry(object.clone()).or_insert(empty);
                guard.reached = guard.reached.union(&reached).coalesce();
                guard.tests.push(test);
                loads.retain(|set| guards.lacks(parameters, object, set));
            }
        }
        let unguarded = loads.filter(|Load { object, reached, .. }| {
            !open[object].is_empty() && guards.lacks(parameters, object, reached)
        });
        let found = unguarded.map(|load| Constraint::Unguarded(load.words.clone())).collect_vec();
        self.constrain(found);
        Ok(guards)
    }
}

impl Guards {
    /// The formula with each speculated value under its guard.
    pub fn applied(&self, formula: &Formula) -> Formula {
        formula.resolved(&|value, object| {
            let Some(guard) = self.0.get(object) else { return 0.into() };
            let tests = guard.tests.iter().map(|test| test.as_ref().map(Formula::grouped));
            match tests.collect::<Option<Vec<_>>>().and_then(|it| Formula::join(BinaryOp::Or, it)) {
                Some(test) => test.choose(value, 0).grouped(),
                None => value,
            }
        })
    }

    /// The possible parameters in a set at which the object has no guard that holds.
    fn unguarded(&self, parameters: &Parameters, object: &Formula, set: &Set) -> Set {
        parameters.possible(&self.0.get(object).map_or(set.clone(), |it| set.subtract(&it.reached)))
    }

    fn lacks(&self, parameters: &Parameters, object: &Formula, set: &Set) -> bool {
        let rest = self.0.get(object).map_or(set.clone(), |it| set.subtract(&it.reached));
        parameters.is_impossible(&rest) != Ok(true)
    }

    /// Whether the guards so far yield every value that matters to a test for the set.
    fn can_test(&self, parameters: &Parameters, set: &Set) -> Result<bool> {
        for object in parameters.values_in(set).flat_map(Formula::speculated_objects).unique() {
            let unread = |set| self.unguarded(parameters, object, set);
            let widened = for_any_values(parameters, &unread(set), |other| other == object);
            if !unread(&widened).is_subset(set)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The conditions for being in `reached` with the `earlier` needs met. Where one is not, as when
    /// a check ends the program or a comparison wraps around, the original may not get there.
    fn tests_for(
        &self,
        parameters: &Parameters,
        reached: &Set,
        earlier: &[Need],
    ) -> Result<Option<Vec<Formula>>> {
        if !self.can_test(parameters, reached)? {
            return Ok(None);
        }
        let spell = |set: &Set| -> Result<Vec<Formula>> {
            let used = parameters.indices(&set.drop_unused_params().space());
            Ok([parameters.size_tests(used), vec![parameters.spell_set(set, Style::Code)?]]
                .concat())
        };
        let mut tests = if reached.plain_is_universe()? { Vec::new() } else { spell(reached)? };
        for need in earlier {
            match need {
                Need::Pin { name, value, overridable: true } => tests.push(has_value(name, *value)),
                Need::Avoid { bad, cause, .. } => {
                    let bad = bad.params().drop_unused_params();
                    let possible = parameters.possible(&reached.intersect(&bad.space().universe()));
                    if possible.is_disjoint(&bad)? {
                    } else if self.can_test(parameters, &bad)? {
                        tests.extend(spell(&possible.subtract(&bad).gist(&possible).coalesce())?);
                    } else if *cause == Cause::Check {
                        // Any other need of a value that data may skip only bounds a subscript.
                        return Ok(None);
                    }
                }
                _ => {}
            }
        }
        Ok(Some(tests))
    }
}

/// The set for any values from the `chosen` objects.
fn for_any_values(parameters: &Parameters, set: &Set, chosen: impl Fn(&Formula) -> bool) -> Set {
    let is_chosen = |value: &Formula| value.speculated_objects().into_iter().any(&chosen);
    let values = parameters.values_in(set).positions(is_chosen);
    values.fold(set.clone(), |set, at| set.eliminate(Dim::Param, at, 1))
}
