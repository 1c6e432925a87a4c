//! Lexicographic integer programs with constraints of the form "these are not all zero".
//!
//! isl solves each program from nothing and has no such constraint. Here a branch starts from its
//! parent's optimum and takes a few pivots, which makes it cheap to decide signs one at a time.

mod simplex;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use num_integer::Integer;
use polyloom_isl::{Result, checkpoint};
use simplex::Vertex;
use std::collections::{BTreeMap, BTreeSet};

/// How many branchings a search may take, besides those per variable.
const BRANCHINGS: usize = 300;
const BRANCHINGS_PER_VARIABLE: usize = 2;

/// An integer that is at least 0.
pub type Variable = usize;

/// An affine form of the variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Form {
    /// In the order of the variables, with no zero.
    terms: Vec<(Variable, i64)>,
    constant: i64,
}

impl Form {
    pub fn new(terms: impl IntoIterator<Item = (Variable, i64)>, constant: i64) -> Form {
        let sorted = terms.into_iter().filter(|term| term.1 != 0).sorted_unstable();
        let merged = sorted.coalesce(|a, b| {
            if a.0 == b.0 { Ok((a.0, a.1.saturating_add(b.1))) } else { Err((a, b)) }
        });
        Form { terms: merged.filter(|term| term.1 != 0).collect(), constant }
    }

    pub fn plus(&self, constant: i64) -> Form {
        Form { terms: self.terms.clone(), constant: self.constant.saturating_add(constant) }
    }

    pub fn add(&self, other: &Form) -> Form {
        let terms = self.terms.iter().chain(&other.terms).copied();
        Form::new(terms, self.constant.saturating_add(other.constant))
    }

    pub fn negated(&self) -> Form {
        let terms = self.terms.iter().map(|&(variable, factor)| (variable, -factor));
        Form { terms: terms.collect(), constant: -self.constant }
    }

    fn weight(&self) -> u64 {
        self.terms.iter().map(|term| term.1.unsigned_abs()).fold(0, u64::saturating_add)
    }

    /// The form with the least numbers that is non-negative on the same integer points.
    fn tightened(mut self) -> Form {
        let divisor = self.terms.iter().fold(0, |divisor, term| divisor.gcd(&term.1));
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = Integer::div_floor(&self.constant, &divisor);
        }
        self
    }
}

/// The objective is the tuple of all the variables, in the order in which they were made.
#[derive(Clone, Debug, Default)]
pub struct Program {
    variables: usize,
    definitions: Vec<Form>,
    constraints: BTreeSet<Form>,
    non_zero: Vec<Vec<Form>>,
    partners: BTreeMap<Variable, Variable>,
}

impl Program {
    pub fn variable(&mut self) -> Variable {
        self.variables += 1;
        self.variables - 1
    }

    /// Says that the two matter as a difference, which is then rounded before either. Rounded in
    /// turn, they would climb together and keep their fraction.
    pub fn pair(&mut self, a: Variable, b: Variable) {
        self.partners.extend([(a, b), (b, a)]);
    }

    /// Requires `form` to be at least 0.
    pub fn require(&mut self, form: Form) {
        if form.constant < 0 || form.terms.iter().any(|term| term.1 < 0) {
            self.constraints.insert(form.tightened());
        }
    }

    pub fn require_zero(&mut self, form: Form) {
        self.require(form.negated());
        self.require(form);
    }

    /// Makes `total` at least the weighted sum, and so equal to it in an optimum.
    pub fn define(&mut self, total: Variable, terms: impl IntoIterator<Item = (Variable, i64)>) {
        self.definitions.push(Form::new(terms.into_iter().chain([(total, -1)]), 0).negated());
    }

    /// Requires the number with these `digits`, in a radix too large for any carry, not to be 0.
    pub fn require_non_zero(&mut self, digits: Vec<Form>) {
        self.non_zero.push(digits);
    }

    /// The least solution. A search that grows too long or whose numbers overflow returns the
    /// least that it has seen, so `None` is no proof that there is none.
    pub fn minimum(&self) -> Result<Option<Vec<i64>>> {
        // Pivots on the plainest constraints first keep the numbers small on the way.
        let plain_first = self.constraints.iter().sorted_by_cached_key(|form| form.weight());
        let constraints = self.definitions.iter().chain(plain_first).collect_vec();
        let mut open = Vec::from_iter(Vertex::origin(self.variables).optimum(&constraints, None)?);
        let mut numbers = self.non_zero.iter().collect_vec();
        let mut best: Option<Vertex> = None;
        let mut branchings = BRANCHINGS + BRANCHINGS_PER_VARIABLE * self.variables;
        while let Some(vertex) = open.pop() {
            checkpoint()?;
            if best.as_ref().is_some_and(|best| vertex.compare(best).is_ge()) {
                continue;
            }
            let undecided = numbers.iter().position(|digits| vertex.is_below_one(digits));
            let cases = match (undecided, vertex.first_fraction()) {
                (Some(at), _) => leading_digit_cases(numbers[at]),
                (None, Some(variable)) => self.rounding_cases(&vertex, variable),
                (None, None) => {
                    best = Some(vertex);
                    continue;
                }
            };
            if branchings == 0 {
                break;
            }
            branchings -= 1;
            let mut children = Vec::new();
            for case in cases {
                children.extend(vertex.with(case).optimum(&constraints, best.as_ref())?);
            }
            // What ended this branch is likely to end its siblings, so they try it first.
            if let Some(at) = undecided.filter(|_| children.is_empty()) {
                numbers[..=at].rotate_right(1);
            }
            open.extend(children.into_iter().sorted_by(|a, b| b.compare(a)));
        }
        Ok(best.and_then(|best| best.integers()))
    }

    /// Two cases that hold all integer points but not `vertex`, where `variable` is a fraction.
    fn rounding_cases(&self, vertex: &Vertex, variable: Variable) -> Vec<Vec<Form>> {
        let partner = self.partners.get(&variable).map(|&partner| (partner, -1));
        let difference = Form::new(partner.into_iter().chain([(variable, 1)]), 0);
        let form =
            if vertex.is_whole(&difference) { Form::new([(variable, 1)], 0) } else { difference };
        let excess = form.plus(-vertex.floor(&form));
        vec![vec![excess.negated()], vec![excess.plus(-1)]]
    }
}

/// A number is not zero if it has a leading digit, which is positive or negative. The cases are
/// disjoint, and each is a list of forms that are at least 0.
fn leading_digit_cases(digits: &[Form]) -> Vec<Vec<Form>> {
    let cases = digits.iter().enumerate().flat_map(|(at, digit)| {
        [digit.clone(), digit.negated()].map(|signed| {
            let zeros = digits[at + 1..].iter().flat_map(|zero| [zero.clone(), zero.negated()]);
            zeros.chain([signed.plus(-1).tightened()]).collect()
        })
    });
    cases.collect()
}
