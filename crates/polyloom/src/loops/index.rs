//! The integers of generated code, which have 64 bits: bounds, subscripts and the tests on them.

use super::Name;

/// A sum of multiples of atoms, with equal atoms merged and constants folded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Index {
    pub terms: Vec<(Atom, i128)>,
    pub constant: i128,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// A counter, a parameter or a named constant.
    Variable(Name),
    Product(Index, Index),
    /// C's division, which rounds towards zero. Every divisor here is positive.
    Quotient(Index, i128),
    /// The division that rounds down.
    Floor(Index, i128),
    /// What that division leaves.
    Remainder(Index, i128),
    Min(Index, Index),
    Max(Index, Index),
    /// The first if all the tests hold, and otherwise the second.
    Select(Vec<Test>, Index, Index),
    /// A subscript that depends on data: this operand of the value that has the address. Unless it
    /// stands alone in its brackets, it is converted to 64 bits.
    Data {
        operand: usize,
        is_alone: bool,
    },
}

/// A list of tests holds if all of them do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    NonNegative(Index),
    Zero(Index),
    /// The first is at most the second.
    Ordered(Index, Index),
    AnyOf(Vec<Vec<Test>>),
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Index {
        Index { terms: vec![(atom, 1)], constant: 0 }
    }
}

impl Index {
    pub fn number(constant: i128) -> Index {
        Index { terms: Vec::new(), constant }
    }

    pub fn variable(name: &Name) -> Index {
        Atom::Variable(name.clone()).into()
    }

    pub fn as_number(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Whether all its atoms are variables.
    pub fn is_affine(&self) -> bool {
        self.terms.iter().all(|(atom, _)| matches!(atom, Atom::Variable(_)))
    }

    pub fn mentions(&self, variable: &str) -> bool {
        self.terms.iter().any(|(atom, _)| atom.mentions(variable))
    }

    /// The sum with each atom that `change` gives an index for replaced.
    pub fn map(&self, change: &mut impl FnMut(&Atom) -> Option<Index>) -> Index {
        self.terms.iter().fold(Index::number(self.constant), |sum, (atom, factor)| {
            sum.plus(*factor, &change(atom).unwrap_or_else(|| atom.clone().into()))
        })
    }

    /// The index with each variable that `change` gives one for replaced, at any depth.
    pub fn substituted(&self, change: &dyn Fn(&Name) -> Option<Index>) -> Index {
        let of = |it: &Index| it.substituted(change);
        self.map(&mut |atom| match atom {
            Atom::Variable(name) => change(name),
            Atom::Product(a, b) => Some(of(a).times(&of(b))),
            Atom::Quotient(a, by) => Some(Atom::Quotient(of(a), *by).into()),
            Atom::Floor(a, by) => Some(of(a).floor(*by)),
            Atom::Remainder(a, by) => Some(of(a).remainder(*by)),
            Atom::Min(a, b) => Index::extreme(vec![of(a), of(b)], false),
            Atom::Max(a, b) => Index::extreme(vec![of(a), of(b)], true),
            Atom::Select(tests, a, b) => Some(
                Atom::Select(tests.iter().map(|it| it.map(&of)).collect(), of(a), of(b)).into(),
            ),
            Atom::Data { .. } => None,
        })
    }

    /// As a factor in a message. Only sums and divisions are spelled out.
    pub fn in_words(&self) -> String {
        let atoms = self.terms.iter().map(|(atom, factor)| {
            let times =
                if factor.abs() == 1 { String::new() } else { format!("{} * ", factor.abs()) };
            let atom = match atom {
                Atom::Variable(name) => name.to_string(),
                Atom::Quotient(it, by) | Atom::Floor(it, by) => format!("{} / {by}", it.in_words()),
                _ => "…".into(),
            };
            (*factor < 0, times + &atom)
        });
        let constant = (self.constant < 0, self.constant.abs().to_string());
        let mut parts: Vec<_> = atoms.chain((self.constant != 0).then_some(constant)).collect();
        parts.sort_by_key(|(is_negative, _)| *is_negative);
        let signed =
            parts.iter().map(|(minus, it)| format!(" {} {it}", if *minus { '-' } else { '+' }));
        let sum = signed.collect::<String>();
        let sum = sum.strip_prefix(" + ").unwrap_or(&sum).trim_start();
        if parts.len() == 1 { sum.into() } else { format!("({sum})") }
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i128, other: &Index) -> Index {
        for (atom, coefficient) in &other.terms {
            match self.terms.iter_mut().find(|(known, _)| known == atom) {
                Some((_, known)) => *known += factor * coefficient,
                None => self.terms.push((atom.clone(), factor * coefficient)),
            }
        }
        self.terms.retain(|(_, coefficient)| *coefficient != 0);
        self.constant += factor * other.constant;
        self
    }

    pub fn offset(mut self, constant: i128) -> Index {
        self.constant += constant;
        self
    }

    pub fn scaled(&self, factor: i128) -> Index {
        Index::default().plus(factor, self)
    }

    pub fn times(&self, other: &Index) -> Index {
        match (self.as_number(), other.as_number()) {
            (Some(factor), _) => other.scaled(factor),
            (_, Some(factor)) => self.scaled(factor),
            _ => Atom::Product(self.clone(), other.clone()).into(),
        }
    }

    /// `self / divisor`, where that is known to be whole.
    pub fn exact_quotient(&self, divisor: i128) -> Index {
        let (quotient, rest) = self.divided(divisor);
        match rest.as_number() {
            Some(constant) => quotient.offset(constant / divisor),
            None => quotient.plus(1, &Atom::Quotient(rest, divisor).into()),
        }
    }

    pub fn floor(&self, divisor: i128) -> Index {
        let (quotient, rest) = self.divided(divisor);
        match rest.as_number() {
            Some(constant) => quotient.offset(constant.div_euclid(divisor)),
            None => quotient.plus(1, &Atom::Floor(rest, divisor).into()),
        }
    }

    pub fn remainder(&self, divisor: i128) -> Index {
        let (_, mut rest) = self.divided(divisor);
        rest.constant = rest.constant.rem_euclid(divisor);
        if rest.terms.is_empty() { rest } else { Atom::Remainder(rest, divisor).into() }
    }

    /// The greatest or the least of the values, if there is any.
    pub fn extreme(values: Vec<Index>, greatest: bool) -> Option<Index> {
        let mut rivals: Vec<Index> = Vec::new();
        for value in values {
            let lead = |rival: &Index| value.clone().plus(-1, rival).as_number();
            match rivals.iter_mut().find_map(|rival| Some((lead(rival)?, rival))) {
                Some((lead, rival)) if (lead > 0) == greatest => *rival = value,
                Some(_) => {}
                None => rivals.push(value),
            }
        }
        let pick = if greatest { Atom::Max } else { Atom::Min };
        rivals.into_iter().reduce(|first, second| pick(first, second).into())
    }

    /// `(quotient, rest)` with `self = divisor * quotient + rest`, where the quotient takes every
    /// term that the divisor divides.
    fn divided(&self, divisor: i128) -> (Index, Index) {
        let (whole, rest): (Vec<_>, Vec<_>) =
            self.terms.iter().cloned().partition(|(_, coefficient)| coefficient % divisor == 0);
        let terms = whole.into_iter().map(|(atom, coefficient)| (atom, coefficient / divisor));
        (Index { terms: terms.collect(), constant: 0 }, Index { terms: rest, ..*self })
    }

    /// Whether every term of `other` stands in `self` with `factor` times its coefficient.
    pub fn holds(&self, factor: i128, other: &Index) -> bool {
        let held = |(atom, coefficient): &(Atom, i128)| {
            self.terms.iter().any(|(known, own)| known == atom && *own == factor * coefficient)
        };
        !other.terms.is_empty() && other.terms.iter().all(held)
    }
}

impl Atom {
    pub fn mentions(&self, variable: &str) -> bool {
        match self {
            Atom::Variable(name) => **name == *variable,
            Atom::Quotient(only, _) | Atom::Floor(only, _) | Atom::Remainder(only, _) => {
                only.mentions(variable)
            }
            Atom::Product(a, b) | Atom::Min(a, b) | Atom::Max(a, b) => {
                a.mentions(variable) || b.mentions(variable)
            }
            Atom::Select(tests, a, b) => {
                tests.iter().any(|test| test.mentions(variable))
                    || a.mentions(variable)
                    || b.mentions(variable)
            }
            Atom::Data { .. } => false,
        }
    }
}

impl Test {
    /// The same test of other indices.
    pub fn map(&self, change: &dyn Fn(&Index) -> Index) -> Test {
        match self {
            Test::NonNegative(only) => Test::NonNegative(change(only)),
            Test::Zero(only) => Test::Zero(change(only)),
            Test::Ordered(a, b) => Test::Ordered(change(a), change(b)),
            Test::AnyOf(lists) => Test::AnyOf(
                lists.iter().map(|it| it.iter().map(|it| it.map(change)).collect()).collect(),
            ),
        }
    }

    pub fn mentions(&self, variable: &str) -> bool {
        match self {
            Test::NonNegative(only) | Test::Zero(only) => only.mentions(variable),
            Test::Ordered(a, b) => a.mentions(variable) || b.mentions(variable),
            Test::AnyOf(lists) => lists.iter().flatten().any(|test| test.mentions(variable)),
        }
    }
}
