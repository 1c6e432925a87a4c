//! Bounds, tests and subscripts in a form that is quick to evaluate.

use crate::loops::{Atom, Index, Name, Test};

/// A function of a point: the parameters, followed by the counters of the open loops.
#[derive(Clone, Debug)]
pub struct Numeric {
    constant: f64,
    terms: Vec<(f64, Part)>,
}

#[derive(Clone, Debug)]
enum Part {
    Coordinate(usize),
    Floor(Numeric, f64),
    Remainder(Numeric, f64),
    Product(Numeric, Numeric),
    Min(Numeric, Numeric),
    Max(Numeric, Numeric),
    Select(Condition, Numeric, Numeric),
}

#[derive(Clone, Debug)]
pub enum Condition {
    NonNegative(Numeric),
    Zero(Numeric),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Numeric {
    /// `names` are those of the point's coordinates. What they do not name counts as 0.
    pub fn new(index: &Index, names: &[Name]) -> Numeric {
        let of = |index| Numeric::new(index, names);
        let terms = index.terms.iter().filter_map(|(atom, factor)| {
            let part = match atom {
                Atom::Variable(name) => Part::Coordinate(names.iter().rposition(|it| it == name)?),
                Atom::Quotient(a, by) | Atom::Floor(a, by) => Part::Floor(of(a), *by as f64),
                Atom::Remainder(a, by) => Part::Remainder(of(a), *by as f64),
                Atom::Product(a, b) => Part::Product(of(a), of(b)),
                Atom::Min(a, b) => Part::Min(of(a), of(b)),
                Atom::Max(a, b) => Part::Max(of(a), of(b)),
                Atom::Select(tests, a, b) => {
                    Part::Select(Condition::new(tests, names), of(a), of(b))
                }
                Atom::Data { .. } => return None,
            };
            Some((*factor as f64, part))
        });
        Numeric { constant: index.constant as f64, terms: terms.collect() }
    }

    pub fn at(&self, point: &[f64]) -> f64 {
        self.terms.iter().fold(self.constant, |sum, (factor, part)| {
            let value = match part {
                Part::Coordinate(at) => point[*at],
                Part::Floor(a, by) => (a.at(point) / by).floor(),
                Part::Remainder(a, by) => a.at(point).rem_euclid(*by),
                Part::Product(a, b) => a.at(point) * b.at(point),
                Part::Min(a, b) => a.at(point).min(b.at(point)),
                Part::Max(a, b) => a.at(point).max(b.at(point)),
                Part::Select(test, a, b) => if test.holds(point) { a } else { b }.at(point),
            };
            sum + factor * value
        })
    }
}

impl Condition {
    pub fn new(tests: &[Test], names: &[Name]) -> Condition {
        let one = |test: &Test| match test {
            Test::NonNegative(it) => Condition::NonNegative(Numeric::new(it, names)),
            Test::Zero(it) => Condition::Zero(Numeric::new(it, names)),
            Test::Ordered(a, b) => {
                Condition::NonNegative(Numeric::new(&b.clone().plus(-1, a), names))
            }
            Test::AnyOf(lists) => {
                Condition::Any(lists.iter().map(|it| Condition::new(it, names)).collect())
            }
        };
        Condition::All(tests.iter().map(one).collect())
    }

    pub fn holds(&self, point: &[f64]) -> bool {
        match self {
            Condition::NonNegative(it) => it.at(point) >= 0.0,
            Condition::Zero(it) => it.at(point) == 0.0,
            Condition::All(parts) => parts.iter().all(|it| it.holds(point)),
            Condition::Any(parts) => parts.iter().any(|it| it.holds(point)),
        }
    }
}

/// The operations that an index takes beyond sums, of those that `counter` makes necessary.
pub fn operations(index: &Index, counter: Option<&str>) -> f64 {
    let of = |index| operations(index, counter);
    let atoms = index.terms.iter().map(|(atom, _)| atom);
    let each =
        atoms.filter(|atom| counter.is_none_or(|it| atom.mentions(it))).map(|atom| match atom {
            Atom::Variable(_) | Atom::Data { .. } => 0.0,
            Atom::Quotient(a, by) | Atom::Floor(a, by) | Atom::Remainder(a, by) => {
                of(a) + if by.count_ones() == 1 { 2.0 } else { 6.0 }
            }
            Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => 2.0 + of(a) + of(b),
            Atom::Select(tests, a, b) => 1.0 + test_operations(tests, counter) + of(a) + of(b),
        });
    each.sum()
}

pub fn test_operations(tests: &[Test], counter: Option<&str>) -> f64 {
    let of = |index| operations(index, counter);
    let each = tests.iter().filter(|it| counter.is_none_or(|counter| it.mentions(counter)));
    each.map(|test| match test {
        Test::NonNegative(it) | Test::Zero(it) => 2.0 + of(it),
        Test::Ordered(a, b) => 2.0 + of(a) + of(b),
        Test::AnyOf(lists) => lists.iter().map(|it| test_operations(it, counter)).sum(),
    })
    .sum()
}
