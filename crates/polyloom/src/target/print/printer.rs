//! Integers, tests and types as C, and the definitions that they call for.

use super::lines::Line;
use super::narrow::Narrow;
use crate::ir::operators::Binding;
use crate::ir::operators::Printed;
use crate::ir::print;
use crate::ir::tree::Expr;
use crate::ir::types::Type;
use crate::loops::{Atom, Index, Indexer, RuntimeName, Test, Value};
use crate::model::scop::{ArrayId, Lvalue, Scop, Stride};
use crate::target::runtime::Prelude;
use itertools::Itertools;
use polyloom_isl::{Error, Result, Set};

#[derive(Clone, Copy)]
pub struct Printer<'a> {
    pub scop: &'a Scop,
    pub indexer: &'a Indexer<'a>,
    prelude: &'a Prelude<'a>,
    /// The subscripts that depend on data, in the address that is being printed.
    data: &'a [Printed],
    /// Present inside loops that count in the target's own width.
    narrow: Option<&'a Narrow>,
}

/// C that binds like a name, as an integer to compute with.
pub fn term(text: impl AsRef<str>) -> Index {
    Index::variable(&text.as_ref().into())
}

impl<'a> Printer<'a> {
    pub fn new(indexer: &'a Indexer<'a>, prelude: &'a Prelude<'a>) -> Printer<'a> {
        Printer { scop: indexer.scop, indexer, prelude, data: &[], narrow: None }
    }

    pub fn narrowed(self, narrow: Option<&'a Narrow>) -> Printer<'a> {
        Printer { narrow, ..self }
    }

    pub fn with_data(self, data: &'a [Printed]) -> Printer<'a> {
        Printer { data, ..self }
    }

    /// A name like `hint`, which nothing else in the file or the region has.
    pub fn fresh(&self, hint: &str) -> String {
        self.indexer.names.fresh(hint).to_string()
    }

    /// The name of a file-scope definition, which the file will now hold.
    pub fn require(&self, definition: RuntimeName) -> String {
        self.prelude.require(definition)
    }

    /// The name of the type of generated arithmetic.
    pub fn int(&self) -> String {
        self.require(if self.narrow.is_some() { "pl_word" } else { "pl_int" })
    }

    pub fn constant(&self, name: &str, value: impl std::fmt::Display) -> Line {
        Line::Declare(format!("const {} {name} = {value};", self.int()))
    }

    /// The statement that gives back a block from `pl_allocate`.
    pub fn release(&self, block: &str) -> Line {
        Line::Plain(format!("{}({block});", self.require("pl_release")))
    }

    /// Declares `name`, without the `const` that would forbid assigning its initial value.
    pub fn declaration(&self, ty: &Type, name: &str) -> Result<String> {
        let length = |length: &Expr, needed| {
            super::value::Values::plain(*self).text(&Value::as_written(length)?, needed)
        };
        print::declaration(&*self.scop.region, ty, name, &length)?
            .ok_or_else(|| Error::Failed(format!("the type of `{name}` has no name")))
    }

    pub fn type_name(&self, ty: &Type) -> Result<String> {
        self.declaration(ty, "")
    }

    pub fn index(&self, index: &Index) -> String {
        let (added, subtracted): (Vec<_>, Vec<_>) = index.terms.iter().partition(|term| term.1 > 0);
        let mut text = String::new();
        for (atom, coefficient) in added.into_iter().chain(subtracted) {
            text += match (text.is_empty(), *coefficient < 0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            if coefficient.abs() != 1 {
                text += &format!("{} * ", coefficient.abs());
            }
            text += &self.atom(atom);
        }
        match index.constant {
            // The least 64-bit number has no literal.
            least if text.is_empty() && least == i64::MIN.into() => format!("({} - 1)", least + 1),
            constant if text.is_empty() => constant.to_string(),
            0 => text,
            constant if constant < 0 => format!("{text} - {}", -constant),
            constant => format!("{text} + {constant}"),
        }
    }

    /// The text, in parentheses unless it is one name, call or number.
    pub fn operand(&self, index: &Index) -> String {
        let text = self.index(index);
        match (&index.terms[..], index.constant) {
            ([], 0..) => text,
            ([(_, 1)], 0) if !text.contains(" * ") => text,
            _ => format!("({text})"),
        }
    }

    pub fn call(&self, function: RuntimeName, first: &Index, second: &Index) -> String {
        let (first, second) = (self.index(first), self.index(second));
        let function = match (function, self.narrow) {
            ("pl_min", Some(_)) => "pl_word_min",
            ("pl_max", Some(_)) => "pl_word_max",
            ("pl_floor", Some(_)) => "pl_word_floor",
            ("pl_mod", Some(_)) => "pl_word_mod",
            _ => function,
        };
        format!("{}({first}, {second})", self.require(function))
    }

    /// It binds like a product.
    fn atom(&self, atom: &Atom) -> String {
        match atom {
            Atom::Variable(name) => {
                self.narrow.and_then(|it| it.names.get(name)).unwrap_or(name).to_string()
            }
            Atom::Product(a, b) => format!("{} * {}", self.operand(a), self.operand(b)),
            Atom::Quotient(a, divisor) => format!("({} / {divisor})", self.operand(a)),
            Atom::Floor(a, divisor) => self.call("pl_floor", a, &Index::number(*divisor)),
            Atom::Remainder(a, divisor) if divisor.count_ones() == 1 => {
                format!("({} & {})", self.operand(a), divisor - 1)
            }
            Atom::Remainder(a, divisor) => self.call("pl_mod", a, &Index::number(*divisor)),
            Atom::Min(a, b) => self.call("pl_min", a, b),
            Atom::Max(a, b) => self.call("pl_max", a, b),
            Atom::Select(tests, a, b) => {
                let test =
                    if tests.is_empty() { "1".into() } else { self.tests(tests).join(" && ") };
                format!("({test} ? {} : {})", self.index(a), self.index(b))
            }
            Atom::Data { operand, is_alone: true } => {
                self.data[*operand].bound(Binding::Assignment)
            }
            Atom::Data { operand, .. } => {
                format!(
                    "({}){}",
                    self.require("pl_int"),
                    self.data[*operand].bound(Binding::Prefix)
                )
            }
        }
    }

    /// Each binds at least as tightly as `&&`.
    pub fn tests(&self, tests: &[Test]) -> Vec<String> {
        let group = |tests: &Vec<Test>| match self.tests(tests).join(" && ") {
            only if tests.len() == 1 => only,
            all => format!("({all})"),
        };
        let text = |test: &Test| match test {
            Test::NonNegative(index) => self.compared_with_zero(index, [">=", "<="]),
            Test::Zero(index) => self.compared_with_zero(index, ["==", "=="]),
            Test::Ordered(a, b) => format!("{} <= {}", self.index(a), self.index(b)),
            Test::AnyOf(lists) if lists.is_empty() => "0".into(),
            Test::AnyOf(lists) => format!("({})", lists.iter().map(group).join(" || ")),
        };
        tests.iter().map(text).collect()
    }

    /// Tests that all hold exactly on the set.
    pub fn conditions(&self, set: &Set) -> Result<Vec<String>> {
        Ok(self.tests(&self.indexer.tests(set)?))
    }

    /// The comparison with no negative coefficient on either side.
    fn compared_with_zero(&self, index: &Index, [operator, mirrored]: [&str; 2]) -> String {
        let (more, less) = index.terms.iter().cloned().partition(|term| term.1 > 0);
        let [more, less] = [more, less].map(|terms| Index { terms, constant: 0 });
        let less = less.scaled(-1);
        match more.terms.is_empty() {
            true => format!("{} {mirrored} {}", self.index(&less), index.constant),
            false => {
                format!(
                    "{} {operator} {}",
                    self.index(&more),
                    self.index(&less.offset(-index.constant))
                )
            }
        }
    }

    /// The lvalue of an element where the user's program keeps it.
    pub fn home_element(&self, array: ArrayId, subscripts: &[Index]) -> Result<String> {
        let array = self.scop.array(array);
        let homeless = || Error::Failed(format!("{} has no storage", array.name));
        Ok(self.filled(&array.home.as_ref().ok_or_else(homeless)?.element, subscripts))
    }

    pub fn filled(&self, lvalue: &Lvalue, subscripts: &[Index]) -> String {
        let mut subscripts = subscripts.iter();
        lvalue.filled(|strides| self.index(&self.offset(strides, subscripts.by_ref())))
    }

    /// What stands in one pair of brackets.
    pub fn offset<'i>(
        &self,
        strides: &[Stride],
        subscripts: impl Iterator<Item = &'i Index>,
    ) -> Index {
        let terms = strides.iter().zip(subscripts);
        let terms = terms.map(|(stride, subscript)| self.indexer.strided(subscript, stride));
        terms.fold(Index::default(), |sum, term| sum.plus(1, &term))
    }
}
