//! Generated integer expressions: sums of multiples of opaque terms, with constants folded.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    /// Each is C that binds like a product: a name, a call, or something in parentheses.
    terms: Vec<(String, i128)>,
    pub constant: i128,
}

impl Sum {
    pub fn number(constant: i128) -> Sum {
        Sum { terms: Vec::new(), constant }
    }

    pub fn term(text: impl Into<String>) -> Sum {
        Sum { terms: vec![(text.into(), 1)], constant: 0 }
    }

    pub fn as_number(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + factor * other`.
    pub fn plus(mut self, factor: i128, other: &Sum) -> Sum {
        for (text, coefficient) in &other.terms {
            match self.terms.iter_mut().find(|(known, _)| known == text) {
                Some((_, known)) => *known += factor * coefficient,
                None => self.terms.push((text.clone(), factor * coefficient)),
            }
        }
        self.terms.retain(|(_, coefficient)| *coefficient != 0);
        self.constant += factor * other.constant;
        self
    }

    pub fn offset(mut self, constant: i128) -> Sum {
        self.constant += constant;
        self
    }

    pub fn negated(&self) -> Sum {
        Sum::default().plus(-1, self)
    }

    pub fn times(&self, other: &Sum) -> Sum {
        match (self.as_number(), other.as_number()) {
            (Some(factor), _) => Sum::default().plus(factor, other),
            (_, Some(factor)) => Sum::default().plus(factor, self),
            _ => Sum::term(format!("{} * {}", self.operand(), other.operand())),
        }
    }

    /// `(quotient, rest)` with `self = divisor * quotient + rest`, where the quotient takes every
    /// term that the divisor divides.
    pub fn divided(&self, divisor: i128) -> (Sum, Sum) {
        let (whole, rest): (Vec<_>, Vec<_>) =
            self.terms.iter().cloned().partition(|(_, coefficient)| coefficient % divisor == 0);
        let terms = whole.into_iter().map(|(text, coefficient)| (text, coefficient / divisor));
        (Sum { terms: terms.collect(), constant: 0 }, Sum { terms: rest, constant: self.constant })
    }

    /// Whether every term of `other` stands in `self` with `factor` times its coefficient.
    pub fn holds(&self, factor: i128, other: &Sum) -> bool {
        let held = |(text, coefficient): &(String, i128)| {
            self.terms.iter().any(|(known, own)| known == text && *own == factor * coefficient)
        };
        !other.terms.is_empty() && other.terms.iter().all(held)
    }

    /// The text, in parentheses unless it is one name, call or number.
    pub fn operand(&self) -> String {
        match self.terms.as_slice() {
            [] if self.constant >= 0 => self.to_string(),
            [(text, 1)] if self.constant == 0 && !text.contains(" * ") => text.clone(),
            _ => format!("({self})"),
        }
    }

    /// `self >= 0` or `self == 0`, with no negative coefficient on either side.
    pub fn compared_with_zero(&self, equality: bool) -> String {
        let side = |sign: i128| {
            let terms = self.terms.iter().filter(|(_, coefficient)| coefficient.signum() == sign);
            let terms = terms.map(|(text, coefficient)| (text.clone(), coefficient.abs()));
            Sum { terms: terms.collect(), constant: 0 }
        };
        let (more, less) = (side(1), side(-1));
        match (equality, more.terms.is_empty()) {
            (true, true) => format!("{less} == {}", self.constant),
            (false, true) => format!("{less} <= {}", self.constant),
            (true, false) => format!("{more} == {}", less.offset(-self.constant)),
            (false, false) => format!("{more} >= {}", less.offset(-self.constant)),
        }
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (added, subtracted): (Vec<_>, Vec<_>) = self.terms.iter().partition(|term| term.1 > 0);
        let mut first = true;
        for (text, coefficient) in added.into_iter().chain(subtracted) {
            let sign = match (first, *coefficient < 0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            match coefficient.abs() {
                1 => write!(out, "{sign}{text}")?,
                factor => write!(out, "{sign}{factor} * {text}")?,
            }
            first = false;
        }
        match self.constant {
            // The least 64-bit number has no literal.
            constant if first && constant == i128::from(i64::MIN) => {
                write!(out, "({} - 1)", constant + 1)
            }
            constant if first => write!(out, "{constant}"),
            0 => Ok(()),
            constant if constant < 0 => write!(out, " - {}", -constant),
            constant => write!(out, " + {constant}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_and_prints() {
        let (i, n) = (Sum::term("i"), Sum::term("n"));
        let sum = i.negated().plus(2, &n).offset(-1);
        assert_eq!(sum.to_string(), "2 * n - i - 1");
        assert_eq!(sum.compared_with_zero(false), "2 * n >= i + 1");
        assert_eq!(sum.clone().plus(1, &i).plus(-2, &n).as_number(), Some(-1));
        assert_eq!(sum.times(&n).to_string(), "(2 * n - i - 1) * n");
    }
}
