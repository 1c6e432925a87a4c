//! Quasi-affine expressions and conditions in isl's notation.
//!
//! isl's own parser never sees the text: it tells no place, and bounds neither nesting nor numbers.

use super::tokens::{Parsed, Tokens, quoted};
use crate::diag::Span;
use crate::model::scop::Scop;
use itertools::Itertools;
use polyloom_isl::{Aff, Set, Space};

const DEEPEST_NESTING: usize = 32;
/// These keep the bounds of generated loops within 64 bits.
const LARGEST_FACTOR: u64 = 1 << 10;
const LARGEST_DIVISOR: u64 = 1 << 20;
const LARGEST_CONSTANT: u64 = 1 << 32;
const MOST_DIVISIONS: usize = 4;

/// The names that an expression may use. An iterator hides a parameter.
pub struct Scope<'a> {
    space: Space,
    names: Vec<(&'a str, Aff)>,
}

impl<'a> Scope<'a> {
    pub fn new(scop: &'a Scop, iterators: &[&'a str]) -> Scope<'a> {
        let space = scop.space.tuple(iterators.len());
        let iterators =
            iterators.iter().enumerate().map(|(at, name)| (*name, space.coordinate(at)));
        let parameters = scop.parameters.iter().enumerate();
        let parameters = parameters.map(|(at, one)| (one.name.as_str(), space.parameter(at)));
        Scope { names: iterators.chain(parameters).collect(), space }
    }

    pub fn variable(&self, tokens: &mut Tokens) -> Parsed<Aff> {
        let name = tokens.name("a name, a number or `(`")?;
        let found = self.names.iter().find(|(known, _)| *known == name.text);
        found.map(|(_, value)| value.clone()).ok_or_else(|| {
            let help = match self.names.iter().map(|(known, _)| known).join(", ") {
                names if names.is_empty() => "the region has no parameters".into(),
                names => format!("the names here are {names}"),
            };
            tokens.fault(name.span, format!("unknown name {}", quoted(name.text)), Some(help))
        })
    }

    pub fn integer(&self, tokens: &mut Tokens) -> Parsed<Aff> {
        let first = tokens.peek().span;
        let value = self.sum(tokens, 0)?;
        if value.coefficients()?.denominator != 1 {
            let help = Some("round it with `floor`".into());
            return Err(tokens.fault(tokens.since(first), "this is not always an integer", help));
        }
        Ok(value)
    }

    /// Chains of comparisons, joined by `and` and `or`.
    pub fn condition(&self, tokens: &mut Tokens) -> Parsed<Set> {
        let mut any = self.space.empty();
        loop {
            let mut all = self.comparisons(tokens)?;
            while tokens.eat("and") || tokens.eat("&&") {
                all = all.intersect(&self.comparisons(tokens)?);
            }
            any = any.union(&all).checked()?;
            if !tokens.eat("or") && !tokens.eat("||") {
                return Ok(any);
            }
        }
    }

    fn comparisons(&self, tokens: &mut Tokens) -> Parsed<Set> {
        let (mut left, mut all) = (self.integer(tokens)?, None::<Set>);
        loop {
            let compare: fn(&Aff, &Aff) -> Set = match tokens.peek().text {
                "<" => Aff::lt_set,
                "<=" => Aff::le_set,
                "=" | "==" => Aff::eq_set,
                ">=" => Aff::ge_set,
                ">" => |a, b| b.lt_set(a),
                _ => return all.ok_or_else(|| tokens.expected("a comparison")),
            };
            tokens.take();
            let right = self.integer(tokens)?;
            let holds = compare(&left, &right);
            all = Some(all.map_or(holds.clone(), |all| all.intersect(&holds)));
            left = right;
        }
    }

    fn sum(&self, tokens: &mut Tokens, nesting: usize) -> Parsed<Aff> {
        let first = tokens.peek().span;
        let mut sum = self.product(tokens, nesting)?;
        while matches!(tokens.peek().text, "+" | "-") {
            let is_subtracted = tokens.take().text == "-";
            let term = self.product(tokens, nesting)?;
            sum = if is_subtracted { sum.sub(&term) } else { sum.add(&term) };
            require_modest(tokens, tokens.since(first), &sum)?;
        }
        Ok(sum)
    }

    fn product(&self, tokens: &mut Tokens, nesting: usize) -> Parsed<Aff> {
        let first = tokens.peek().span;
        let mut value = self.factor(tokens, nesting)?;
        loop {
            require_modest(tokens, tokens.since(first), &value)?;
            value = if tokens.eat("*") {
                let other = self.factor(tokens, nesting)?;
                multiply(tokens, first, &value, &other)?
            } else if tokens.eat("/") {
                value.scale_down(divisor(tokens)?)
            } else if tokens.eat("//") {
                value.scale_down(divisor(tokens)?).floor()
            } else if tokens.eat("%") || tokens.eat("mod") {
                value.modulo(divisor(tokens)?)
            } else {
                return Ok(value);
            };
        }
    }

    fn factor(&self, tokens: &mut Tokens, nesting: usize) -> Parsed<Aff> {
        let first = tokens.peek();
        if nesting > DEEPEST_NESTING {
            return Err(tokens.fault(first.span, "this expression is nested too deeply", None));
        }
        if first.is_number() {
            let (number, _) = tokens.number()?;
            // `2i` and `2(i + j)` are products.
            let next = tokens.peek();
            let is_variable = self.names.iter().any(|(name, _)| *name == next.text);
            return Ok(if is_variable || matches!(next.text, "(" | "floor" | "ceil") {
                self.factor(tokens, nesting + 1)?.scale(number)
            } else {
                self.space.constant(number)
            });
        }
        if tokens.eat("-") {
            return Ok(self.factor(tokens, nesting + 1)?.neg());
        }
        let round: fn(&Aff) -> Aff = match first.text {
            "(" => Aff::clone,
            "floor" | "floord" => Aff::floor,
            "ceil" | "ceild" => Aff::ceil,
            _ => return self.variable(tokens),
        };
        if first.is_name() {
            tokens.take();
        }
        tokens.expect("(")?;
        let mut inside = self.sum(tokens, nesting + 1)?;
        if matches!(first.text, "floord" | "ceild") {
            tokens.expect(",")?;
            inside = inside.scale_down(divisor(tokens)?);
        }
        tokens.expect(")")?;
        Ok(round(&inside))
    }
}

fn multiply(tokens: &Tokens, first: Span, a: &Aff, b: &Aff) -> Parsed<Aff> {
    let (constant, other) = if a.is_constant()? { (a, b) } else { (b, a) };
    if !constant.is_constant()? {
        let help = Some("one factor must be a number".into());
        return Err(tokens.fault(tokens.since(first), "this product is not affine", help));
    }
    require_modest(tokens, tokens.since(first), constant)?;
    let terms = constant.coefficients()?;
    Ok(other.scale(terms.constant).scale_down(terms.denominator))
}

/// Takes a positive number that a counter may be divided by.
pub fn divisor(tokens: &mut Tokens) -> Parsed<i64> {
    let (number, span) = tokens.number()?;
    if !(1..=LARGEST_DIVISOR).contains(&number.unsigned_abs()) {
        return Err(tokens.fault(span, format!("expected 1 to {LARGEST_DIVISOR} here"), None));
    }
    Ok(number)
}

/// Refuses numbers with which the bounds of loops could overflow.
pub fn require_modest(tokens: &Tokens, span: Span, value: &Aff) -> Parsed<()> {
    match is_modest(value) {
        Ok(true) => Ok(()),
        Ok(false) | Err(polyloom_isl::Error::Overflow) => {
            let help = format!(
                "a counter may have factors up to {LARGEST_FACTOR}, a constant up to \
                 {LARGEST_CONSTANT}, and {MOST_DIVISIONS} divisions by up to {LARGEST_DIVISOR}"
            );
            Err(tokens.fault(span, "this is too large for a loop's counter", Some(help)))
        }
        Err(error) => Err(error.into()),
    }
}

fn is_modest(value: &Aff) -> polyloom_isl::Result<bool> {
    let divisions = value.coefficients()?.divisions.len();
    let mut modest = divisions <= MOST_DIVISIONS;
    for part in (0..divisions).map(|at| value.division(at)).chain([value.clone()]) {
        let terms = part.coefficients()?;
        let within = |numbers: &[i64], limit| numbers.iter().all(|x| x.unsigned_abs() <= limit);
        modest &= within(&terms.inputs, LARGEST_FACTOR)
            && within(&terms.parameters, LARGEST_FACTOR)
            && within(&terms.divisions, LARGEST_DIVISOR)
            && within(&[terms.denominator], LARGEST_DIVISOR)
            && within(&[terms.constant], LARGEST_CONSTANT);
    }
    Ok(modest)
}
