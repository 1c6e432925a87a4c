//! The integers that are fixed while a region runs: the user's, and those derived from them.
//!
//! Each has one entry, which its formula identifies. isl knows it by a name that no other has.

mod spelling;

pub use spelling::Style;

use super::polynomial::{Factor, Monomial, Multiple};
use super::sets;
use crate::ir::types::Integer;
use crate::model::scop::assumptions::{Assumption, Test};
use crate::model::scop::{Formula, PARAMETER_BITS, Parameter, Stride};
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set, Space};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub const LARGEST: i64 = 1 << PARAMETER_BITS;

#[derive(Clone, Debug)]
pub struct Entry {
    parameter: Parameter,
    /// How the report names it.
    description: String,
    /// The least and greatest values of its type, cut to [`LARGEST`].
    range: (i64, i64),
    kind: Kind,
    /// The parameters that its value is computed from.
    operands: Vec<usize>,
}

#[derive(Clone, Debug)]
enum Kind {
    Plain,
    Macro,
    Product(Monomial),
}

#[derive(Default)]
pub struct Parameters {
    entries: Vec<Entry>,
    by_value: HashMap<Formula, usize>,
    by_name: BTreeMap<String, usize>,
    /// Functions on the empty tuple, each with its formula.
    factors: Vec<(PwAff, Formula)>,
    /// The parameter that each product of factors is.
    products: BTreeMap<Monomial, usize>,
    /// For some lists of parameters, all the values that their types allow.
    boxes: RefCell<HashMap<Vec<usize>, Set>>,
}

impl Entry {
    /// A parameter of this type, or else of 64 bits.
    pub fn new(description: &str, value: Formula, ty: Option<Integer>) -> Entry {
        let cut = |bound: i128| bound.clamp((-LARGEST).into(), LARGEST.into()) as i64;
        let words = description.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut name = words.filter(|word| !word.is_empty()).take(4).join("_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            name.insert(0, 'p');
        }
        Entry {
            parameter: Parameter { name, value, ..Parameter::default() },
            description: description.into(),
            range: ty.map_or((-LARGEST, LARGEST), |ty| (cut(ty.min()), cut(ty.max()))),
            kind: Kind::Plain,
            operands: Vec::new(),
        }
    }

    /// A macro that has this value in this build.
    pub fn of_macro(name: &str, value: i64, ty: Integer) -> Entry {
        let mut entry = Entry::new(name, name.into(), Some(ty));
        (entry.kind, entry.parameter.known_value) = (Kind::Macro, Some(value));
        entry
    }

    /// An end of a range that takes floating-point arithmetic, with a guess at it for estimates.
    pub fn of_real(description: &str, value: Formula, guess: Option<i64>) -> Entry {
        let mut entry = Entry::new(description, value, None);
        (entry.parameter.known_value, entry.parameter.may_raise) = (guess, true);
        entry
    }

    /// The same value under the name of a variable.
    pub fn named(mut self, name: &str) -> Entry {
        (self.description, self.parameter.name) = (name.into(), name.into());
        self
    }

    /// Whether its type allows more than [`LARGEST`].
    fn is_wide(&self) -> bool {
        self.range.1 == LARGEST
    }
}

impl Parameters {
    /// The index of the parameter with this entry's value, which is added if it is new.
    pub fn add(&mut self, mut entry: Entry) -> usize {
        if let Some(&index) = self.by_value.get(&entry.parameter.value) {
            return index;
        }
        let (index, hint) = (self.entries.len(), entry.parameter.name.clone());
        let mut suffix = 1;
        while self.by_name.contains_key(&entry.parameter.name) {
            suffix += 1;
            entry.parameter.name = format!("{hint}_{suffix}");
        }
        self.by_name.insert(entry.parameter.name.clone(), index);
        self.by_value.insert(entry.parameter.value.clone(), index);
        self.entries.push(entry);
        index
    }

    pub fn function(&self, index: usize, depth: usize) -> Result<PwAff> {
        let space = Space::with_parameters(&[&self.entries[index].parameter.name])?;
        Ok(space.tuple(depth).parameter(0).to_piecewise())
    }

    /// The indices of a space's parameters, in its order.
    pub fn indices(&self, space: &Space) -> Vec<usize> {
        let names =
            (0..space.dim(Dim::Param).unwrap_or(0)).filter_map(|at| space.name(Dim::Param, at));
        names.filter_map(|name| self.by_name.get(&name).copied()).collect()
    }

    pub fn get(&self, index: usize) -> &Parameter {
        &self.entries[index].parameter
    }

    /// The least value of its type.
    pub fn least(&self, index: usize) -> i64 {
        self.entries[index].range.0
    }

    /// The description and the factors of a parameter that is a product of others.
    pub fn as_product(&self, index: usize) -> Option<(&String, &Monomial)> {
        let Entry { description, kind, .. } = &self.entries[index];
        if let Kind::Product(monomial) = kind { Some((description, monomial)) } else { None }
    }

    /// The formulas of a set's parameters, in its order.
    pub fn values_in(&self, set: &Set) -> impl Iterator<Item = &Formula> + use<'_> {
        self.indices(&set.space()).into_iter().map(|index| &self.get(index).value)
    }

    /// The parameter that a function is, if it is no more than that.
    fn as_parameter(&self, value: &PwAff) -> Option<usize> {
        let [only] = self.used_by(value)[..] else { return None };
        self.function(only, sets::depth_of(value)).ok()?.is_equal(value).ok()?.then_some(only)
    }

    /// The macros that a function uses, if it uses nothing else.
    pub fn macros_in(&self, function: &PwAff) -> Option<Vec<Formula>> {
        let entries = self.used_by(function).into_iter().map(|index| &self.entries[index]);
        entries
            .map(|it| matches!(it.kind, Kind::Macro).then(|| it.parameter.value.clone()))
            .collect()
    }

    /// Whether the function takes a value from memory.
    pub fn is_loaded(&self, function: &PwAff) -> bool {
        self.used_by(function).iter().any(|&at| !self.get(at).value.speculated_objects().is_empty())
    }

    /// These parameters in order, with the wide ones that they are derived from. A derived value is
    /// right only if those pass their own tests.
    pub fn with_wide_operands(&self, mut pending: Vec<usize>) -> Vec<usize> {
        let mut used = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if used.insert(index) {
                let operands = self.entries[index].operands.iter();
                pending.extend(operands.filter(|&&operand| self.entries[operand].is_wide()));
            }
        }
        used.into_iter().collect()
    }

    pub fn used_by(&self, function: &PwAff) -> Vec<usize> {
        self.indices(&function.drop_unused_params().domain_space())
    }

    fn bounded(&self, set: &Set, range: impl Fn(&Entry) -> (i64, i64)) -> Set {
        let indices = self.indices(&set.space()).into_iter().enumerate();
        indices.fold(set.clone(), |set, (at, index)| {
            let (low, high) = range(&self.entries[index]);
            set.lower_bound(Dim::Param, at, low).upper_bound(Dim::Param, at, high)
        })
    }

    /// The part of the set that the parameters' types allow.
    pub fn possible(&self, set: &Set) -> Set {
        self.bounded(set, |entry| entry.range)
    }

    pub fn is_impossible(&self, set: &Set) -> Result<bool> {
        if set.is_empty()? {
            return Ok(true);
        }
        let set = set.drop_unused_params();
        let mut boxes = self.boxes.borrow_mut();
        let possible = boxes.entry(self.indices(&set.space()));
        let possible = possible.or_insert_with(|| self.possible(&set.space().params().universe()));
        set.intersect_params(possible).is_empty()
    }

    /// The least and greatest values that the types allow a function, or else those of a wide parameter.
    fn range_of(&self, function: &PwAff) -> (i64, i64) {
        let possible = function.intersect_domain(&self.possible(&function.domain()));
        let ends = sets::finite(&possible.min_value()).zip(sets::finite(&possible.max_value()));
        ends.filter(|&(least, greatest)| -LARGEST < least && greatest < LARGEST)
            .unwrap_or((-LARGEST, LARGEST))
    }

    /// The part of the set that an everyday call reaches: macros as in this build, other sizes at
    /// least `least`, and products well above their factors.
    pub fn ordinary(&self, set: &Set, least: i64) -> Result<Set> {
        let mut set = set.clone();
        for index in self.indices(&set.space()) {
            let Kind::Product(monomial) = &self.entries[index].kind else { continue };
            for &factor in
                monomial.iter().filter(|_| self.entries[index].parameter.known_value.is_none())
            {
                let floor = self.factor_value(factor, 0).scale(least);
                set = set.intersect_params(&floor.le_set(&self.function(index, 0)?).params());
            }
        }
        Ok(self.bounded(&set, |entry| match entry.parameter.known_value {
            Some(value) => (value, value),
            None => (least.min(entry.range.1 / 2), entry.range.1),
        }))
    }

    /// Whether an everyday call can reach `reached` and yet avoid `bad`; both are sets of parameters.
    pub fn avoidable(&self, bad: &Set, reached: &Set, least: i64) -> Result<bool> {
        let good = reached.subtract(bad);
        Ok(!self.ordinary(&good, least)?.is_empty()?
            || (self.ordinary(reached, least)?.is_empty()? && !self.is_impossible(&good)?))
    }

    /// The value in this build of a function of macros.
    pub fn known_value(&self, function: &PwAff) -> Option<i64> {
        let known = |index: &usize| self.entries[*index].parameter.known_value.is_some();
        if sets::varies(function) || !self.used_by(function).iter().all(known) {
            return None;
        }
        let here = self.ordinary(&function.drop_unused_params().domain(), 0).ok()?;
        sets::finite(&function.intersect_domain(&here).max_value())
    }

    /// A function of the parameters alone, as a constant times a factor or none.
    pub fn factorize(&mut self, function: &PwAff) -> Result<Multiple> {
        if let Some(constant) = sets::as_constant(function) {
            return Ok((constant, Vec::new()));
        }
        let fixed = sets::at_depth(function, 0);
        if let Some(at) = self.factors.iter().position(|it| it.0.plain_is_equal(&fixed) == Ok(true))
        {
            return Ok((1, vec![Factor(at)]));
        }
        let mut content = sets::content(function)?.max(1);
        if let [(_, only)] = function.pieces()?.as_slice()
            && only.coefficients()?.parameters.iter().all(|&coefficient| coefficient <= 0)
            && only.dim(Dim::Div)? == 0
        {
            content = -content;
        }
        let value = function.scale(content.signum()).scale_down(content.abs());
        let value = sets::at_depth(&value, 0).drop_unused_params();
        let formula = self.spell(&value, Style::Code)?;
        let index =
            self.factors.iter().position(|(_, other)| *other == formula).unwrap_or_else(|| {
                self.factors.push((value, formula));
                self.factors.len() - 1
            });
        Ok((content, vec![Factor(index)]))
    }

    /// It names the factor from one walk to the next.
    pub fn factor_formula(&self, factor: Factor) -> &Formula {
        &self.factors[factor.0].1
    }

    pub fn factor_value(&self, factor: Factor, depth: usize) -> PwAff {
        sets::at_depth(&self.factors[factor.0].0, depth)
    }

    /// The value of a multiple. A product of several factors is a parameter of its own.
    pub fn value_of(&mut self, (constant, monomial): &Multiple, depth: usize) -> Result<PwAff> {
        let value = match &monomial[..] {
            [] => sets::tuple(depth)?.constant(1).to_piecewise(),
            [only] => self.factor_value(*only, depth),
            all if self.products.contains_key(all) => self.function(self.products[all], depth)?,
            all => {
                let values = all.iter().map(|&factor| self.factor_value(factor, 0)).collect_vec();
                let mut entry =
                    Entry { kind: Kind::Product(all.to_vec()), ..self.product_of(&values)? };
                entry.parameter.known_value = values
                    .iter()
                    .try_fold(1i64, |all, next| all.checked_mul(self.known_value(next)?));
                let names =
                    values.iter().map(|it| Some(self.get(self.as_parameter(it)?).name.clone()));
                entry.parameter.factors = names.collect::<Option<_>>().unwrap_or_default();
                let index = self.add(entry);
                self.products.insert(all.to_vec(), index);
                self.function(index, depth)?
            }
        };
        Ok(value.scale(*constant))
    }

    /// A multiple as a stride, whose parameters index this table.
    pub fn stride(&mut self, &(constant, ref monomial): &Multiple) -> Result<Stride> {
        let mut parameters = Vec::new();
        for &factor in monomial {
            let value = self.factor_value(factor, 0);
            parameters.push(match self.as_parameter(&value) {
                Some(only) => only,
                None => self.add(self.copy_of(&value)?),
            });
        }
        Ok(Stride { constant, parameters })
    }

    /// The assumption that the parameters are not in `bad`, unless their types say so.
    pub fn avoiding(&self, bad: &Set, text: String) -> Result<Option<Assumption>> {
        if self.is_impossible(bad)? {
            return Ok(None);
        }
        let possible = self.possible(&bad.space().universe());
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
            let value = self.factor_value(factor, 0);
            let words = self.spell(&value, Style::Words)?;
            let bad = value.non_negative_set().complement().params().intersect(reached);
            assumptions.extend(self.avoiding(&bad, format!("`{words}` is not negative"))?);
        }
        Ok(assumptions)
    }

    /// The tests that the 64-bit ones among these parameters are of a workable size.
    pub fn magnitude_tests(&self, used: &[usize]) -> Result<Vec<Assumption>> {
        let wide = used.iter().filter(|&&index| self.entries[index].is_wide());
        let tests = wide.map(|&index| {
            let entry = &self.entries[index];
            let value = self.function(index, 0)?;
            let small = sets::outside(&value, entry.range.0, LARGEST).complement().params();
            let text = format!("`{}` is at most 2^{} in size", entry.description, LARGEST.ilog2());
            Ok(Assumption { test: Test::Parameters(small), text })
        });
        tests.collect()
    }
}
