//! Parameters whose evaluation could fault or raise a flag, and the conditions that make it safe.
//!
//! All parameters are evaluated on entry, before any assumption is tested. So `image->w` becomes
//! `(h > 0 ? image->w : 0)`, where the condition is one under which the original is certain to read
//! `*image` too. That a pointer is not null shows nothing.
//!
//! The walk notes where the original reads each object, and where the model uses a value from it.
//! Until it has ended, a placeholder stands for the value. One that is used where no read is
//! certain is no parameter in the next walk.

use super::Result;
use super::needs::{Need, PASSES_CHECKS};
use super::parameters::Entry;
use super::polynomial::Polynomial;
use super::spelling::Style;
use super::walker::Walker;
use crate::ir::types::Integer;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Set};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Stands at both ends of a placeholder.
const MARK: char = '\u{1}';

/// The original reads an object at these points, unless an earlier need is not met.
pub struct Read {
    object: String,
    pub domain: Set,
    position: Vec<usize>,
}

/// The model uses a value from an object at these parameters.
pub struct Load {
    object: String,
    reached: Set,
    words: String,
}

/// Where an object is read: as a set of parameters, and as alternatives in C. An empty one holds.
struct Guard {
    reached: Set,
    tests: Vec<String>,
}

#[derive(Default)]
pub struct Speculation {
    /// The object and the C behind each placeholder.
    values: BTreeMap<String, (String, String)>,
    guards: BTreeMap<String, Guard>,
}

impl Speculation {
    /// The text with a guarded evaluation for each placeholder.
    pub fn resolved(&self, text: &str) -> String {
        let resolve = |(at, piece): (usize, &str)| {
            let Some((object, code)) = self.values.get(piece).filter(|_| at % 2 == 1) else {
                return piece.to_string();
            };
            match self.guards.get(object).map(|guard| &guard.tests) {
                None => "0".into(),
                Some(tests) if tests.iter().any(String::is_empty) => self.resolved(code),
                Some(tests) => {
                    format!("(({}) ? {} : 0)", tests.join(") || ("), self.resolved(code))
                }
            }
        };
        text.split(MARK).enumerate().map(resolve).collect()
    }

    /// Those from which the text takes values.
    fn objects<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a String> {
        text.split(MARK).skip(1).step_by(2).map(|key| &self.values[key].0)
    }

    /// The parameters in a set at which the object has no guard that holds.
    fn unguarded(&self, object: &str, set: &Set) -> Set {
        self.guards.get(object).map_or(set.clone(), |guard| set.subtract(&guard.reached))
    }
}

impl Walker<'_> {
    /// Notes that the original reads the object here, unless data decides that.
    pub fn note_read(&mut self, object: String) {
        if !self.conditional {
            let (domain, position) = (self.domain.clone(), self.position.clone());
            self.needs.push(Need::Read(Read { object, domain, position }));
        }
    }

    /// A parameter whose `code` may be evaluated only if the original reads the object.
    pub fn guarded_parameter(
        &mut self,
        object: String,
        [code, words]: [String; 2],
        ty: Option<Integer>,
    ) -> Option<Polynomial> {
        (!self.lessons.unguarded.contains(&words)).then_some(())?;
        // It is the same in every walk, since lessons name values by their text.
        let mut hasher = DefaultHasher::new();
        code.hash(&mut hasher);
        let key = hasher.finish().to_string();
        let entry = Entry::new(&words, format!("{MARK}{key}{MARK}"), ty);
        self.speculation.values.insert(key, (object.clone(), code));
        self.note_read(object.clone());
        self.needs.push(Need::Load(Load { object, reached: self.domain.params(), words }));
        self.parameter(entry)
    }

    /// Runs `evaluate` for code that the original reaches only at the parameters `reached`, and
    /// perhaps not there.
    pub fn ahead_of<T>(&mut self, reached: &Set, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let (needs, watched) = (self.needs.len(), self.watched.len());
        let conditional = std::mem::replace(&mut self.conditional, true);
        let result = evaluate(self);
        self.conditional = conditional;
        for need in &mut self.needs[needs..] {
            if let Need::Load(load) = need {
                load.reached = load.reached.intersect(reached);
            }
        }
        for touch in &mut self.watched[watched..] {
            touch.domain = touch.domain.intersect_params(reached);
        }
        result
    }

    /// Of the reads since the need `from`, keeps those in a loop's first iteration. The others
    /// depend on how the loop goes on.
    pub fn keep_first_reads(&mut self, from: usize, first: &Set) -> Result<()> {
        for read in self.needs[from..].iter_mut().filter_map(Need::as_read) {
            if let Some(inner) = read.domain.dim(Dim::Set)?.checked_sub(first.dim(Dim::Set)?) {
                read.domain = read.domain.intersect(&first.add_dims(Dim::Set, inner));
            }
        }
        Ok(())
    }

    /// Drops the reads that come earlier in the text than a check, but run in later iterations.
    pub fn drop_reads_after_check(&mut self) -> Result<()> {
        let checked = self.for_any_values(&self.domain, |_| true);
        for read in self.needs.iter_mut().filter_map(Need::as_read) {
            let pairs = read.position.iter().zip(&self.position).take(read.position.len() - 1);
            let shared = pairs.take_while(|(a, b)| a == b).count();
            let mut level = checked.map_to(&read.domain);
            for (at, open) in self.loops.iter().enumerate().take(shared) {
                let later = match open.source.counts_down {
                    true => level.order_gt(Dim::In, at, Dim::Out, at),
                    false => level.order_lt(Dim::In, at, Dim::Out, at),
                };
                read.domain = read.domain.subtract(&later.range()).coalesce().checked()?;
                level = level.equate(Dim::In, at, Dim::Out, at);
            }
        }
        Ok(())
    }

    /// The set for any values from the `chosen` objects.
    fn for_any_values(&self, set: &Set, chosen: impl Fn(&String) -> bool) -> Set {
        let values = self.values_in(set).positions(|it| self.speculation.objects(it).any(&chosen));
        values.fold(set.clone(), |set, at| set.eliminate(Dim::Param, at, 1))
    }

    /// The C of a set's parameters, in its order.
    fn values_in(&self, set: &Set) -> impl Iterator<Item = &String> {
        let indices = self.parameters.indices(&set.space()).into_iter();
        indices.map(|index| &self.parameters.entries[index].parameter.value)
    }

    /// Whether the guards so far yield every value that matters to a test for the set.
    fn can_test(&self, set: &Set) -> Result<bool> {
        let objects = self.values_in(set).flat_map(|value| self.speculation.objects(value));
        for object in objects.unique() {
            let unread = |set| self.parameters.possible(&self.speculation.unguarded(object, set));
            let widened = self.for_any_values(&unread(set), |other| other == object);
            if !unread(&widened).is_subset(set)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes guards of the reads, in order, so that each uses only values that earlier ones guard.
    pub fn settle_loads(&mut self) -> Result<()> {
        let loads = self.needs.iter().filter_map(Need::as_load);
        let loads = loads.into_group_map_by(|load| &load.object);
        for (at, need) in self.needs.iter().enumerate() {
            let Need::Read(Read { object, domain, .. }) = need else { continue };
            let Some(loads) = loads.get(object) else { continue };
            let reached = domain.params().coalesce().drop_unused_params();
            let helps = |load: &&Load| self.lacks_guard(object, &load.reached.intersect(&reached));
            if loads.iter().any(helps)
                && !self.speculation.objects(object).any(|inner| self.lacks_guard(inner, &reached))
                && let Some(test) = self.test_for(&reached, &self.needs[..at])?
            {
                let empty = Guard { reached: reached.space().empty(), tests: Vec::new() };
                let guard = self.speculation.guards.entry(object.clone()).or_insert(empty);
                guard.reached = guard.reached.union(&reached).coalesce();
                guard.tests.push(test);
            }
        }
        let loads = self.needs.iter().filter_map(Need::as_load);
        let unguarded = loads.filter(|load| self.lacks_guard(&load.object, &load.reached));
        self.lessons.unguarded.extend(unguarded.map(|load| load.words.clone()).collect_vec());
        Ok(())
    }

    /// Whether the function takes a value from memory.
    pub fn is_loaded(&self, function: &PwAff) -> bool {
        let mut used = self.parameters.used_by(function).into_iter();
        used.any(|at| self.parameters.entries[at].parameter.value.contains(MARK))
    }

    fn lacks_guard(&self, object: &str, set: &Set) -> bool {
        self.parameters.possible(&self.speculation.unguarded(object, set)).is_empty() != Ok(true)
    }

    /// C for being in `reached` with the `earlier` needs met. Where one is not, as when a check ends
    /// the program or a comparison wraps around, the original may not get there.
    fn test_for(&self, reached: &Set, earlier: &[Need]) -> Result<Option<String>> {
        if !self.can_test(reached)? {
            return Ok(None);
        }
        let spell = |set: &Set| -> Result<Vec<String>> {
            let used = self.parameters.indices(&set.drop_unused_params().space());
            let test = self.parameters.spell_set(set, Style::Code)?;
            Ok([self.parameters.size_tests(used), vec![test]].concat())
        };
        let mut tests = if reached.plain_is_universe()? { Vec::new() } else { spell(reached)? };
        for need in earlier {
            match need {
                Need::Pin { name, value, overridable: true } => {
                    tests.push(format!("({name}) == {value}"))
                }
                Need::Avoid { bad, text, .. } => {
                    let bad = bad.params().drop_unused_params();
                    let possible =
                        self.parameters.possible(&reached.intersect(&bad.space().universe()));
                    if possible.is_disjoint(&bad)? {
                    } else if self.can_test(&bad)? {
                        tests.extend(spell(&possible.subtract(&bad).gist(&possible).coalesce())?);
                    } else if text == PASSES_CHECKS {
                        // Any other need of a value that data may skip only bounds a subscript.
                        return Ok(None);
                    }
                }
                _ => {}
            }
        }
        let test = tests.into_iter().unique().reduce(|all, next| format!("({all}) && ({next})"));
        Ok(Some(self.speculation.resolved(&test.unwrap_or_default())))
    }
}
