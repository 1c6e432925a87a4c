//! Functions of the parameters as C in the user's own names, for parameters derived from others.

use super::parameters::{Entry, LARGEST, Parameters};
use super::sets;
use itertools::Itertools;
use polyloom_isl::{Aff, PwAff, Result, Set};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// C that computes in 64 bits.
    Code,
    /// For the report.
    Words,
}

/// The text, in parentheses unless it is a name or a number, with or without a cast.
pub fn operand(text: &str) -> String {
    let bare = text.strip_prefix("(long long)").unwrap_or(text);
    let simple = bare.chars().all(|c| c.is_alphanumeric() || c == '_');
    if simple { text.into() } else { format!("({text})") }
}

fn operand_in_words(text: &str) -> String {
    if text.contains(' ') { format!("({text})") } else { text.into() }
}

impl Parameters {
    /// The entry of a 64-bit parameter that `code` computes from the C of `operands`.
    pub fn derived(
        &self,
        operands: &[PwAff],
        operator: &str,
        code: impl FnOnce(&[String]) -> String,
    ) -> Result<Entry> {
        let spell = |style| -> Result<Vec<String>> {
            operands.iter().map(|value| Ok(operand(&self.spell(value, style)?))).collect()
        };
        let description = match operands {
            [only] => self.spell(only, Style::Words)?,
            _ => spell(Style::Words)?.join(&format!(" {operator} ")),
        };
        let mut code = code(&spell(Style::Code)?);
        let sizes =
            operands.iter().flat_map(|value| self.tests_before(value)).unique().join(" && ");
        if !sizes.is_empty() {
            code = format!("({sizes} ? {code} : 0)");
        }
        let mut entry = Entry::new(&description, code, None);
        entry.operands = operands.iter().flat_map(|value| self.used_by(value)).collect();
        entry.parameter.may_raise =
            entry.operands.iter().any(|&at| self.entries[at].parameter.may_raise);
        Ok(entry)
    }

    /// C conditions under which no arithmetic on these parameters overflows. They are also assumed.
    pub fn size_tests(&self, used: Vec<usize>) -> Vec<String> {
        let wide = used.into_iter().map(|at| &self.entries[at]).filter(|entry| entry.is_wide());
        let test = |entry: &Entry| {
            let value = format!("(unsigned long long){}", operand(&entry.parameter.value));
            match entry.range.0 {
                0 => format!("{value} <= {LARGEST}"),
                _ => format!("{value} + {LARGEST} <= {}", 2 * LARGEST),
            }
        };
        wide.map(test).collect()
    }

    /// Those that the C of a function needs. A parameter on its own takes no arithmetic.
    pub fn tests_before(&self, value: &PwAff) -> Vec<String> {
        let is_value = |at| {
            self.function(at, sets::depth_of(value)).and_then(|it| it.is_equal(value)) == Ok(true)
        };
        match self.used_by(value) {
            used if matches!(used[..], [only] if is_value(only)) => Vec::new(),
            used => self.size_tests(used),
        }
    }

    pub fn spell(&self, function: &PwAff, style: Style) -> Result<String> {
        let pieces = function.pieces()?;
        let Some(((_, last), others)) = pieces.split_last() else { return Ok("0".into()) };
        others.iter().try_fold(self.spell_affine(last, style)?, |rest, (set, value)| {
            let (test, value) = (self.spell_set(set, style)?, self.spell_affine(value, style)?);
            Ok(format!("({test}) ? {value} : {rest}"))
        })
    }

    /// A condition that holds exactly on a set of parameters.
    pub fn spell_set(&self, set: &Set, style: Style) -> Result<String> {
        let mut alternatives = Vec::new();
        for part in set.compute_divs().basic_sets()? {
            let mut tests = Vec::new();
            for constraint in part.constraints()? {
                let relation = if constraint.is_equality()? { "==" } else { ">=" };
                let (sum, _) = self.spell_fraction(&constraint.expression(), style)?;
                tests.push(format!("{sum} {relation} 0"));
            }
            alternatives.push(if tests.is_empty() { "1".into() } else { tests.join(" && ") });
        }
        Ok(match alternatives.as_slice() {
            [] => "0".into(),
            [only] => only.clone(),
            _ => alternatives.iter().map(|tests| format!("({tests})")).join(" || "),
        })
    }

    fn spell_affine(&self, function: &Aff, style: Style) -> Result<String> {
        Ok(match self.spell_fraction(function, style)? {
            (sum, 1) => sum,
            (sum, denominator) => format!("({sum}) / {denominator}"),
        })
    }

    fn spell_fraction(&self, function: &Aff, style: Style) -> Result<(String, i64)> {
        let numbers = function.coefficients()?;
        let indices = self.indices(&function.domain_space());
        // In the order of the table, so that equal functions have equal text.
        let parameters = indices.into_iter().zip(numbers.parameters).sorted();
        let mut terms = Vec::new();
        for (index, by) in parameters.filter(|term| term.1 != 0) {
            let entry = &self.entries[index];
            terms.push(match style {
                Style::Code => (by, format!("(long long){}", operand(&entry.parameter.value))),
                Style::Words => (by, operand_in_words(&entry.description)),
            });
        }
        for (at, &by) in numbers.divisions.iter().enumerate().filter(|term| *term.1 != 0) {
            let (sum, divisor) = self.spell_fraction(&function.division(at), style)?;
            terms.push(match style {
                Style::Code => (by, format!("(({sum}) / {divisor} - (({sum}) % {divisor} < 0))")),
                Style::Words => (by, format!("({} / {divisor})", operand(&sum))),
            });
        }
        if numbers.constant != 0 || terms.is_empty() {
            terms.push((numbers.constant, String::new()));
        }
        let mut sum = String::new();
        for (by, text) in terms {
            sum += match (sum.is_empty(), by < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            sum += &match by.unsigned_abs() {
                size if text.is_empty() => size.to_string(),
                1 => text,
                size => format!("{size} * {text}"),
            };
        }
        Ok((sum, numbers.denominator))
    }
}
