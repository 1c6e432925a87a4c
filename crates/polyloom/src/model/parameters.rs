//! The integers that are fixed while a region runs: the user's, and those derived from them.

use super::polynomial::{Factor, Monomial};
use super::scop::{PARAMETER_BITS, Parameter, Stride};
use super::sets;
use crate::ir::types::Integer;
use itertools::Itertools;
use polyloom_isl::{Dim, PwAff, Result, Set, Space};
use std::collections::BTreeMap;

pub const LARGEST: i64 = 1 << PARAMETER_BITS;

#[derive(Clone, Debug)]
pub struct Entry {
    pub parameter: Parameter,
    /// How the report names it.
    pub description: String,
    /// The least and greatest values of its type, cut to [`LARGEST`].
    pub range: (i64, i64),
    pub kind: Kind,
    /// The parameters that its value is computed from.
    pub operands: Vec<usize>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Plain,
    Macro,
    Product(Monomial),
}

#[derive(Default)]
pub struct Parameters {
    pub entries: Vec<Entry>,
    by_value: BTreeMap<String, usize>,
    by_name: BTreeMap<String, usize>,
    /// Functions on the empty tuple, each with the C that computes it.
    factors: Vec<(PwAff, String)>,
}

impl Entry {
    /// A parameter of this type, or else of 64 bits.
    pub fn new(description: &str, value: String, ty: Option<Integer>) -> Entry {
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

    /// Whether its type allows more than [`LARGEST`].
    pub fn is_wide(&self) -> bool {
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
        let names = sets::parameter_names(space);
        names.iter().filter_map(|name| self.by_name.get(name).copied()).collect()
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

    /// The least and greatest values that the types allow a function, or else those of a wide parameter.
    pub fn range_of(&self, function: &PwAff) -> (i64, i64) {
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
            || (self.ordinary(reached, least)?.is_empty()? && !self.possible(&good).is_empty()?))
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
    pub fn factorize(&mut self, function: &PwAff) -> Result<(i64, Monomial)> {
        if let Some(constant) = sets::as_constant(function) {
            return Ok((constant, Vec::new()));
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
        let text = self.spell(&value, super::spelling::Style::Code)?;
        let known = self.factors.iter().position(|(_, other)| *other == text);
        let index = known.unwrap_or(self.factors.len());
        if known.is_none() {
            self.factors.push((value, text));
        }
        Ok((content, vec![Factor(index)]))
    }

    /// It names the factor from one walk to the next.
    pub fn factor_text(&self, factor: Factor) -> &str {
        &self.factors[factor.0].1
    }

    pub fn factor_value(&self, factor: Factor, depth: usize) -> PwAff {
        sets::at_depth(&self.factors[factor.0].0, depth)
    }

    /// The value of a monomial. That of several factors is a parameter of its own.
    pub fn monomial_value(&mut self, monomial: &[Factor], depth: usize) -> Result<PwAff> {
        if let [only] = monomial {
            return Ok(self.factor_value(*only, depth));
        }
        if monomial.is_empty() {
            return Ok(sets::tuple(depth)?.constant(1).to_piecewise());
        }
        let values = monomial.iter().map(|&factor| self.factor_value(factor, 0)).collect_vec();
        let mut entry = self.derived(&values, "*", |operands| {
            // Unsigned, because the original may never form the product.
            format!("(long long)((unsigned long long){})", operands.join(" * (unsigned long long)"))
        })?;
        entry.kind = Kind::Product(monomial.to_vec());
        entry.parameter.known_value =
            values.iter().try_fold(1i64, |all, next| all.checked_mul(self.known_value(next)?));
        let index = self.add(entry);
        self.function(index, depth)
    }

    /// The entry of a parameter that equals a function of others.
    pub fn copy_of(&self, value: &PwAff) -> Result<Entry> {
        let mut entry =
            self.derived(std::slice::from_ref(value), "", |operands| operands.concat())?;
        (entry.parameter.known_value, entry.range) =
            (self.known_value(value), self.range_of(value));
        Ok(entry)
    }

    /// The stride that is `constant` times the monomial. Its parameters index `entries`.
    pub fn stride(&mut self, constant: i64, monomial: &[Factor]) -> Result<Stride> {
        let mut parameters = Vec::new();
        for &factor in monomial {
            let value = self.factor_value(factor, 0);
            parameters.push(match self.used_by(&value)[..] {
                [only] if self.function(only, 0)?.is_equal(&value)? => only,
                _ => self.add(self.copy_of(&value)?),
            });
        }
        Ok(Stride { constant, parameters })
    }
}
