//! Whether another version of a program behaved as the original did.

use super::process::Run;
use super::tolerance::Tolerance;
use itertools::{EitherOrBoth, Itertools};

const SHOWN_CHARACTERS: usize = 100;
/// A short time can come out the same in two runs of the original, so these words on standard
/// error also mark a line's numbers as a measurement.
const TIMING_WORDS: [&str; 9] =
    ["time", "elapsed", "seconds", "sec", "secs", "ms", "us", "ns", "gflops"];

pub enum Verdict {
    /// With the number of lines of standard output that vary by themselves and were not compared.
    Same { ignored_lines: usize },
    /// With the first difference.
    Different(String),
}

pub fn identical(original: &Run, other: &Run) -> bool {
    original.usage.ending == other.usage.ending
        && original.stdout == other.stdout
        && original.stderr == other.stderr
}

/// Compares `other` with `original`, leaving out lines on which the original differs from `again`,
/// a second run of it. With a `tolerance`, printed numbers may differ by that much.
pub fn compare(original: &Run, again: &Run, other: &Run, tolerance: Option<Tolerance>) -> Verdict {
    let (expected, found) = (original.usage.ending, other.usage.ending);
    if expected != found {
        return Verdict::Different(format!(
            "the original {expected}, the optimized program {found}"
        ));
    }
    let stdout = [original, again, other].map(|run| lines(&run.stdout));
    let stderr = [original, again, other].map(|run| lines(&run.stderr));
    let is_close = |a: &[u8], b: &[u8]| tolerance.is_some_and(|tolerance| tolerance.admits(a, b));
    let difference = first_difference("standard output", &stdout, is_close).or_else(|| {
        first_difference("standard error", &stderr, |a, b| is_same_timing(a, b) || is_close(a, b))
    });
    let ignored_lines = (0..stdout[0].len()).filter(|&line| varies(&stdout, line)).count();
    difference.map_or(Verdict::Same { ignored_lines }, Verdict::Different)
}

/// The lines of one stream in the original, its second run, and the other version.
type Streams<'a> = [Vec<&'a [u8]>; 3];

pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn varies([original, again, _]: &Streams, line: usize) -> bool {
    original.get(line) != again.get(line)
}

fn first_difference(
    name: &str,
    streams: &Streams,
    equivalent: impl Fn(&[u8], &[u8]) -> bool,
) -> Option<String> {
    let differs = |(line, pair): &(usize, EitherOrBoth<&&[u8]>)| match pair {
        EitherOrBoth::Both(a, b) => a != b && !varies(streams, *line) && !equivalent(a, b),
        _ => true,
    };
    let (line, pair) = streams[0].iter().zip_longest(&streams[2]).enumerate().find(differs)?;
    let (expected, found) = pair.left_and_right();
    let shared = expected.zip(found).map_or(0, |(a, b)| shared_prefix(a, b));
    let [expected, found] = [expected, found].map(|text| match text {
        Some(text) => excerpt(text, shared.saturating_sub(SHOWN_CHARACTERS / 2)),
        None => "(nothing)".into(),
    });
    Some(format!("line {} of {name}\n original: {expected}\noptimized: {found}", line + 1))
}

fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn excerpt(line: &[u8], start: usize) -> String {
    let text = String::from_utf8_lossy(line[start..].trim_ascii_end());
    text.chars().take(SHOWN_CHARACTERS).collect()
}

fn is_same_timing(a: &[u8], b: &[u8]) -> bool {
    let words = |line: &[u8]| -> Vec<Vec<u8>> {
        let words = line.split(|byte| !byte.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        words.map(<[u8]>::to_ascii_lowercase).collect()
    };
    let (a, b) = (words(a), words(b));
    a == b && a.iter().any(|word| TIMING_WORDS.iter().any(|timing| word == timing.as_bytes()))
}
