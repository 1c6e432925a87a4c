//! Whether two lines of output differ only in how their numbers were rounded.

use std::fmt;
use std::str::FromStr;

/// The greatest difference between two numbers, relative to the larger.
#[derive(Clone, Copy, Debug)]
pub struct Tolerance(f64);

impl Default for Tolerance {
    /// About what a `float` loses over a sum of a million terms.
    fn default() -> Tolerance {
        Tolerance(1e-4)
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:e}", self.0)
    }
}

impl FromStr for Tolerance {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Tolerance, &'static str> {
        let ratio = text.parse().ok().filter(|ratio| (0.0..1.0).contains(ratio));
        ratio.map(Tolerance).ok_or("expected a number from 0 up to 1, such as 1e-9")
    }
}

impl Tolerance {
    /// Whether the lines have the same words, and numbers that are close. Integers must be equal.
    pub fn admits(self, a: &[u8], b: &[u8]) -> bool {
        let (a, b) = (String::from_utf8_lossy(a), String::from_utf8_lossy(b));
        let (a, b) = (tokens(&a), tokens(&b));
        a.len() == b.len() && a.iter().zip(b).all(|(a, b)| *a == b || self.admits_numbers(a, b))
    }

    fn admits_numbers(self, a: &str, b: &str) -> bool {
        let (Ok(x), Ok(y)) = (a.parse::<f64>(), b.parse::<f64>()) else { return false };
        // However close two numbers are, printing may round them to either side of a last digit.
        let Some(digit) = last_digit(a).into_iter().chain(last_digit(b)).reduce(f64::min) else {
            return false;
        };
        let allowed = self.0 * x.abs().max(y.abs()) + 1.5 * digit;
        allowed.is_finite() && (x - y).abs() <= allowed
    }
}

/// The words and numbers of a line, and each other character that is not a space.
pub fn tokens(line: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), line.trim_start());
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || c == '.';
        let is_sign = |c: char| matches!(c, '-' | '+');
        let mut characters = rest.char_indices().skip(1).zip(rest.chars());
        let ends = |&((_, c), before): &((usize, char), char)| {
            !(is_word(first) || is_sign(first))
                || !(is_word(c) || is_sign(c) && "eE".contains(before))
        };
        let end = characters.find(ends).map_or(rest.len(), |((at, _), _)| at);
        found.push(&rest[..end]);
        rest = rest[end..].trim_start();
    }
    found
}

/// What one unit of a number's last digit is worth. `None` if it has no fraction.
fn last_digit(number: &str) -> Option<f64> {
    let (digits, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let places = digits.split_once('.')?.1.len();
    Some(10f64.powf(exponent.parse::<f64>().ok()? - places as f64))
}

#[cfg(test)]
mod tests {
    use super::Tolerance;

    fn admits(a: &str, b: &str) -> bool {
        Tolerance(1e-6).admits(a.as_bytes(), b.as_bytes())
    }

    #[test]
    fn numbers_may_round_differently() {
        assert!(admits("sum=-1.23456781e+05, n=3\n", "sum=-1.23456795e+05, n=3\n"));
        assert!(admits("x  9.99 0.00", "x 10.00 -0.00"));
        assert!(admits("3", "2.99999999"));
    }

    #[test]
    fn nothing_else_may_differ() {
        for (a, b) in [
            ("1.000000", "1.000010"),
            ("1e-20 1.000e-20", "1e-20 2.000e-20"),
            ("10000000", "10000001"),
            ("hash 12e45678", "hash 12e45679"),
            ("1.5", "inf"),
            ("1.5", "nan"),
            ("a 1.5", "b 1.5"),
            ("1.5", "1.5 1.5"),
        ] {
            assert!(!admits(a, b), "{a} and {b}");
        }
    }
}
