//! isl's functions and sets as C, over the parameters and the counters of the open loops.

use super::c::Stmt;
use super::sum::Sum;
use crate::model::scop::{ArrayId, Scop, Step};
use crate::target::prelude::{self, Definition, Prelude};
use itertools::Itertools;
use polyloom_isl::{Aff, BasicSet, Dim, Error, PwAff, Result, Set};
use std::cell::RefCell;
use std::collections::BTreeSet;

pub struct Printer<'a> {
    pub scop: &'a Scop,
    prelude: &'a Prelude<'a>,
    reserved: RefCell<BTreeSet<String>>,
    /// The names that [`Printer::unused`] has given out, any of which may still be in scope.
    lent: RefCell<BTreeSet<String>>,
    parameters: Vec<String>,
    /// What each coordinate of a function's or set's argument stands for.
    counters: RefCell<Vec<Sum>>,
}

impl<'a> Printer<'a> {
    pub fn new(scop: &'a Scop, prelude: &'a Prelude<'a>) -> Printer<'a> {
        let mut printer = Printer {
            scop,
            prelude,
            reserved: RefCell::default(),
            lent: RefCell::default(),
            parameters: Vec::new(),
            counters: RefCell::default(),
        };
        let names = scop.parameters.iter().map(|parameter| printer.fresh(&parameter.name));
        printer.parameters = names.collect();
        printer
    }

    /// A name like `hint`, which nothing else in the file or the region has.
    pub fn fresh(&self, hint: &str) -> String {
        let name = self.nearest(hint, &|name| self.lent.borrow().contains(name));
        self.reserved.borrow_mut().insert(name.clone());
        name
    }

    /// A name like `hint` that `also_taken` does not claim. A later call may give the same one.
    pub fn unused(&self, hint: &str, also_taken: &dyn Fn(&str) -> bool) -> String {
        let name = self.nearest(hint, also_taken);
        self.lent.borrow_mut().insert(name.clone());
        name
    }

    fn nearest(&self, hint: &str, also_taken: &dyn Fn(&str) -> bool) -> String {
        let hint = crate::codegen::c::words(hint).join("_");
        // The trailing underscore keeps clear of keywords and of the prelude's names.
        let wish =
            format!("{}_", hint.trim_start_matches(|c: char| c == '_' || c.is_ascii_digit()));
        let wish = if wish == "_" { "v_".into() } else { wish };
        self.prelude
            .free_name(&wish, &|name| self.reserved.borrow().contains(name) || also_taken(name))
    }

    /// The name of a file-scope definition, which the file will now hold.
    pub fn require(&self, definition: &'static Definition) -> String {
        self.prelude.require(definition)
    }

    /// The statement that gives back a block from [`prelude::ALLOCATE`].
    pub fn release(&self, block: &str) -> Stmt {
        Stmt::Line(format!("{}({block});", self.require(&prelude::RELEASE)))
    }

    /// The name of the 64-bit type of all generated arithmetic.
    pub fn int(&self) -> String {
        self.require(&prelude::INT)
    }

    /// The constant that holds a parameter.
    pub fn parameter(&self, index: usize) -> Sum {
        Sum::term(&self.parameters[index])
    }

    pub fn constant(&self, name: &str, value: impl std::fmt::Display) -> Stmt {
        Stmt::Declare(format!("const {} {name} = {value};", self.int()))
    }

    /// Runs `print` with one more coordinate, which stands for `counter`.
    pub fn with_counter<T>(&self, counter: Sum, print: impl FnOnce() -> T) -> T {
        self.counters.borrow_mut().push(counter);
        let printed = print();
        self.counters.borrow_mut().pop();
        printed
    }

    /// Whether `name` is the variable of an open loop.
    pub fn is_plain_counter(&self, name: &str) -> bool {
        let variable = Sum::term(name);
        self.counters.borrow().iter().any(|it| *it == variable || it.negated() == variable)
    }

    pub fn is_counter(&self, name: &str) -> bool {
        let named = |counter: &Sum| crate::codegen::c::words(&counter.to_string()).contains(name);
        self.counters.borrow().iter().any(named)
    }

    /// An integer-valued function.
    pub fn affine(&self, function: &Aff) -> Result<Sum> {
        let (numerator, denominator) = self.fraction(function)?;
        let (quotient, rest) = numerator.divided(denominator);
        Ok(match rest.as_number() {
            Some(constant) => quotient.offset(constant / denominator),
            None => quotient.plus(1, &Sum::term(format!("({} / {denominator})", rest.operand()))),
        })
    }

    /// A function's numerator and its positive denominator.
    pub fn fraction(&self, function: &Aff) -> Result<(Sum, i128)> {
        let coefficients = function.coefficients()?;
        let mut sum = Sum::number(coefficients.constant.into());
        for (at, &factor) in coefficients.inputs.iter().enumerate().filter(|term| *term.1 != 0) {
            let counters = self.counters.borrow();
            let unbound = || Error::Failed(format!("{function} names a loop that is not open"));
            sum = sum.plus(factor.into(), counters.get(at).ok_or_else(unbound)?);
        }
        for (at, &factor) in coefficients.parameters.iter().enumerate().filter(|term| *term.1 != 0)
        {
            let name = function.domain_space().name(Dim::Param, at);
            let index = self.scop.parameters.iter().position(|p| Some(&p.name) == name.as_ref());
            let unknown = || Error::Failed(format!("{function} names an unknown parameter"));
            sum = sum.plus(factor.into(), &self.parameter(index.ok_or_else(unknown)?));
        }
        for (at, &factor) in coefficients.divisions.iter().enumerate().filter(|term| *term.1 != 0) {
            let (dividend, divisor) = self.fraction(&function.division(at))?;
            let (factor, times) = (i128::from(factor), -i128::from(factor) / divisor);
            // times * (e - m * floor(e / m)) reads better, and is no slower, as a remainder.
            sum = if factor % divisor == 0 && sum.holds(times, &dividend) {
                sum.plus(-times, &dividend).plus(times, &self.remainder(&dividend, divisor))
            } else {
                sum.plus(factor, &self.floor(&dividend, divisor))
            };
        }
        Ok((sum, coefficients.denominator.into()))
    }

    pub fn floor(&self, dividend: &Sum, divisor: i128) -> Sum {
        let (quotient, rest) = dividend.divided(divisor);
        match rest.as_number() {
            Some(constant) => quotient.offset(constant.div_euclid(divisor)),
            None => quotient.plus(1, &self.call(&prelude::FLOOR, &rest, &Sum::number(divisor))),
        }
    }

    /// The remainder of the division that rounds down.
    pub fn remainder(&self, dividend: &Sum, divisor: i128) -> Sum {
        let (_, mut rest) = dividend.divided(divisor);
        rest.constant = rest.constant.rem_euclid(divisor);
        match rest.as_number() {
            Some(_) => rest,
            None if divisor.count_ones() == 1 => {
                Sum::term(format!("({} & {})", rest.operand(), divisor - 1))
            }
            None => self.call(&prelude::MOD, &rest, &Sum::number(divisor)),
        }
    }

    pub fn call(&self, function: &'static Definition, first: &Sum, second: &Sum) -> Sum {
        Sum::term(format!("{}({first}, {second})", self.require(function)))
    }

    /// The greatest or the least of the values.
    pub fn extreme(&self, values: Vec<Sum>, greatest: bool) -> Option<Sum> {
        let mut rivals: Vec<Sum> = Vec::new();
        for value in values {
            let lead = |rival: &Sum| value.clone().plus(-1, rival).as_number();
            match rivals.iter_mut().find_map(|rival| Some((lead(rival)?, rival))) {
                Some((lead, rival)) if (lead > 0) == greatest => *rival = value,
                Some(_) => {}
                None => rivals.push(value),
            }
        }
        let function = if greatest { &prelude::MAX } else { &prelude::MIN };
        rivals.into_iter().reduce(|first, second| self.call(function, &first, &second))
    }

    /// A function's value where it is defined. Elsewhere the result is some other number.
    pub fn value(&self, function: &PwAff) -> Result<Sum> {
        let pieces = function.pieces()?;
        let Some(((_, last), others)) = pieces.split_last() else { return Ok(Sum::default()) };
        // A fraction is a whole number only on its own piece, so it cannot be compared elsewhere.
        let is_whole = |piece: &Aff| piece.coefficients().is_ok_and(|it| it.denominator == 1);
        if let [(_, first)] = others
            && is_whole(first)
            && is_whole(last)
        {
            let (a, b) = (first.to_piecewise(), last.to_piecewise());
            for (extreme, greatest) in [(a.min(&b), false), (a.max(&b), true)] {
                if extreme.ne_set(function).is_empty()? {
                    let values = vec![self.affine(first)?, self.affine(last)?];
                    return Ok(self.extreme(values, greatest).unwrap_or_default());
                }
            }
        }
        let (mut value, mut remaining) = (self.affine(last)?, pieces[others.len()].0.clone());
        for (set, piece) in others.iter().rev() {
            remaining = remaining.union(set).coalesce();
            let test = self.condition(&set.gist(&remaining))?;
            value = Sum::term(format!("({test} ? {} : {value})", self.affine(piece)?));
        }
        Ok(value)
    }

    /// Membership of a set, as C that binds at least as tightly as `&&`.
    pub fn condition(&self, set: &Set) -> Result<String> {
        let tests = self.conditions(set)?;
        Ok(if tests.is_empty() { "1".into() } else { tests.join(" && ") })
    }

    /// Tests that all hold exactly on the set.
    pub fn conditions(&self, set: &Set) -> Result<Vec<String>> {
        let parts = set.compute_divs().coalesce().compute_divs().basic_sets()?;
        let mut parts: Vec<Vec<String>> =
            parts.iter().map(|part| self.tests(part)).try_collect()?;
        parts.retain(|tests| !tests.iter().any(|test| test == "0"));
        if parts.iter().any(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let grouped = |tests: &Vec<String>| match tests.as_slice() {
            [only] => only.clone(),
            _ => format!("({})", tests.join(" && ")),
        };
        Ok(match parts.as_slice() {
            [] => vec!["0".into()],
            [only] => only.clone(),
            _ => vec![format!("({})", parts.iter().map(grouped).join(" || "))],
        })
    }

    fn tests(&self, set: &BasicSet) -> Result<Vec<String>> {
        let mut tests = Vec::new();
        for constraint in set.constraints()? {
            let (sum, _) = self.fraction(&constraint.expression())?;
            let equality = constraint.is_equality()?;
            match sum.as_number() {
                Some(value) if value == 0 || (value > 0 && !equality) => {}
                Some(_) => tests.push("0".into()),
                // isl also lists the bounds that define each division.
                None if !equality
                    && set.dim(Dim::Div)? > 0
                    && constraint.to_basic_set().to_set().complement().is_empty()? => {}
                None => tests.push(sum.compared_with_zero(equality)),
            }
        }
        Ok(tests)
    }

    /// The lvalue of an element where the user's program keeps it.
    pub fn home_element(&self, array: ArrayId, subscripts: &[Sum]) -> Result<String> {
        let array = self.scop.array(array);
        let homeless = || Error::Failed(format!("{} has no storage", array.name));
        let mut subscripts = subscripts.iter();
        let steps = array.home.as_ref().ok_or_else(homeless)?.steps.iter().map(|step| match step {
            Step::Text(text) => text.clone(),
            Step::Brackets(strides) => {
                let terms = strides.iter().zip(subscripts.by_ref());
                let index = terms.fold(Sum::default(), |index, (stride, subscript)| {
                    let factors = stride.parameters.iter().map(|&at| self.parameter(at));
                    let product = factors.fold(subscript.clone(), |product, by| product.times(&by));
                    index.plus(stride.constant.into(), &product)
                });
                format!("[{index}]")
            }
        });
        Ok(steps.collect())
    }
}
