//! Roughly how much a sketch stores and does at given sizes. This only serves to choose sizes.

use crate::arrays::Array;
use crate::frame::SIZES;
use crate::grammar::split_outside_brackets;

/// The values of the sizes, and of each iterator in the middle of its loop.
type Names<'a> = Vec<(&'a str, f64)>;
type Operation = fn(f64, f64) -> f64;

pub fn named(sizes: [u64; 3]) -> Names<'static> {
    SIZES.into_iter().zip(sizes.map(|size| size as f64)).collect()
}

/// The value of arithmetic with `MIN` and `MAX`.
pub fn value(text: &str, names: &Names) -> Option<f64> {
    let text = text.trim();
    let fold = |text, separator, operation: Operation| {
        let operands = split_outside_brackets(text, separator).into_iter();
        operands.map(|it| value(it, names)).reduce(|x, y| Some(operation(x?, y?)))?
    };
    let operations: [(char, Operation); 4] =
        [('+', |x, y| x + y), ('-', |x, y| x - y), ('*', |x, y| x * y), ('/', |x, y| x / y)];
    let outermost = operations.iter().find(|it| split_outside_brackets(text, it.0).len() > 1);
    match (outermost, text.strip_suffix(')').and_then(|text| text.split_once('('))) {
        (Some(&(separator, operation)), _) => fold(text, separator, operation),
        (_, Some(("" | "MIN", inner))) => fold(inner, ',', f64::min),
        (_, Some(("MAX", inner))) => fold(inner, ',', f64::max),
        // What stands before a sign.
        _ if text.is_empty() => Some(0.0),
        _ => names.iter().rfind(|it| it.0 == text).map(|it| it.1).or(text.parse().ok()),
    }
}

/// Whether comparisons joined by `&&` hold.
pub fn holds(condition: &str, names: &Names) -> bool {
    condition.split("&&").all(|comparison| {
        let split = |operator| Some((operator, comparison.split_once(operator)?));
        let (operator, (left, right)) =
            ["<=", ">=", "<", ">"].into_iter().find_map(split).expect("a need compares");
        let [left, right] = [left, right].map(|it| value(it, names).expect("a need is arithmetic"));
        operator.contains(['<', '=', '>'][usize::from(left >= right) + usize::from(left > right)])
    })
}

pub fn bytes(sketch: &str, sizes: [u64; 3]) -> f64 {
    let names = named(sizes);
    let lines = sketch.lines().filter_map(|line| line.trim().split_once(' '));
    let arrays = lines.filter(|it| ARRAYS.contains(&it.0)).map(|it| Array::parse(it.1));
    let bytes = |array: Array| {
        let widths = [("char", 1), ("_Bool", 1), ("short", 2), ("long", 8), ("double", 8)];
        let width = widths.iter().find(|it| array.element.contains(it.0)).map_or(4, |it| it.1);
        let extents = array.extents.iter().map(|it| value(it, &names).expect("it is arithmetic"));
        f64::from(width) * extents.product::<f64>()
    };
    arrays.map(bytes).sum()
}

const ARRAYS: [&str; 5] = ["array", "plain", "input", "temporary", "zeroed"];
/// What slow operations count for, where a statement and an access count for one.
const SLOW: [(&str, usize); 7] =
    [("/", 3), ("%", 4), ("sqrt", 6), ("exp", 20), ("log", 20), ("cos", 30), ("tanh", 40)];

/// Counts the statements and accesses that run, as if every test held.
pub fn operations(sketch: &str, sizes: [u64; 3]) -> f64 {
    let mut scopes = vec![(1.0, named(sizes))];
    let mut total = 0.0;
    for line in sketch.lines().map(str::trim) {
        if line.starts_with('}') {
            scopes.pop();
        }
        let (mut runs, mut names) = scopes.last().expect("braces are paired").clone();
        match line.strip_prefix("for ") {
            Some(header) if header.starts_with('(') => runs *= largest_named(header, &names),
            Some(ranges) => {
                let ranges = ranges.trim_start_matches("any ").trim_end_matches([' ', '{']);
                for range in split_outside_brackets(ranges, ',') {
                    runs *= enter(range.trim(), &mut names);
                }
            }
            None if line.ends_with([';', '{']) && !line.starts_with("global") => {
                let accesses = line.matches('[').count() - line.matches("][").count();
                let slow: usize = SLOW.iter().map(|it| it.1 * line.matches(it.0).count()).sum();
                total += runs * (1 + accesses + slow) as f64;
            }
            None => {}
        }
        if line.ends_with('{') {
            scopes.push((runs, names));
        }
    }
    // Macros and calls can hide loops.
    f64::max(total, bytes(sketch, sizes) / 4.0)
}

/// The trip count of `i in first..end`.
fn enter<'a>(range: &'a str, names: &mut Names<'a>) -> f64 {
    let (iterator, bounds) = range.split_once(" in ").expect("a loop is `i in first..end`");
    let (first, end) = bounds.trim_end_matches(" down").split_once("..").expect("it has `..`");
    let first = value(first, names).unwrap_or(0.0);
    let end = value(end, names).unwrap_or_else(|| largest_named(end, names));
    names.push((iterator, (first + end) / 2.0));
    f64::max(end - first, 1.0)
}

/// A bound for a loop that is not understood: the largest size that it names, or else `n`.
fn largest_named(text: &str, names: &Names) -> f64 {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let sizes = words.filter(|word| SIZES.contains(word)).filter_map(|word| value(word, names));
    sizes.reduce(f64::max).unwrap_or(names[0].1)
}
