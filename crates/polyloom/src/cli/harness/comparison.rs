//! Whether another version of a program behaved as the original did.
//!
//! A word or number may differ only where further runs of the original show that it varies by
//! itself. The rest of its line is still compared, and the caller learns of each such line.

use super::tolerance::{Tolerance, tokens};
use crate::cli::process::Execution;
use itertools::Itertools;

const SHOWN_CHARACTERS: usize = 100;
const STREAMS: [&str; 2] = ["standard output", "standard error"];

/// A line of the original's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    stream: usize,
    index: usize,
    text: String,
}

impl std::fmt::Display for Line {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "line {} of {}: {}", self.index + 1, STREAMS[self.stream], self.text)
    }
}

/// Compares `other` with `original`, of which `repeats` are further runs. With a `tolerance`,
/// printed numbers may differ by that much. Gives the lines that differ only in what varies by
/// itself, or else the first difference.
pub fn compare(
    original: &Execution,
    repeats: &[Execution],
    other: &Execution,
    tolerance: Option<Tolerance>,
) -> Result<Vec<Line>, String> {
    let (expected, found) = (original.usage.ending, other.usage.ending);
    if expected != found {
        return Err(format!("the original {expected}, the optimized program {found}"));
    }
    let is_close = |a: &[u8], b: &[u8]| a == b || tolerance.is_some_and(|it| it.admits(a, b));
    let mut excused = Vec::new();
    for stream in 0..STREAMS.len() {
        let (expected, found) = (lines(original, stream), lines(other, stream));
        let repeats = repeats.iter().map(|run| lines(run, stream)).collect_vec();
        for (index, pair) in expected.iter().zip_longest(&found).enumerate() {
            let (a, b) = pair.map_any(|a| *a, |b| *b).left_and_right();
            let again = repeats.iter().filter_map(|lines| lines.get(index).copied());
            match a.zip(b) {
                Some((a, b)) if is_close(a, b) => {}
                Some((a, b)) if stream == 1 && is_kernel_time(a) && is_kernel_time(b) => {}
                Some((a, b)) if agree_where_steady(a, again, b, is_close) => {
                    excused.push(Line { stream, index, text: excerpt(a, 0) });
                }
                _ => return Err(difference(stream, index, a, b)),
            }
        }
    }
    Ok(excused)
}

/// Whether the runs end alike and have as many lines, so that their lines correspond.
pub fn correspond(a: &Execution, b: &Execution) -> bool {
    a.usage.ending == b.usage.ending
        && (0..STREAMS.len()).all(|stream| lines(a, stream).len() == lines(b, stream).len())
}

/// The number of lines on both streams, without those that give the kernel's time.
pub fn count_results(run: &Execution) -> usize {
    lines(run, 0).len() + lines(run, 1).into_iter().filter(|line| !is_kernel_time(line)).count()
}

fn lines(run: &Execution, stream: usize) -> Vec<&[u8]> {
    [&run.stdout, &run.stderr][stream].split_inclusive(|&byte| byte == b'\n').collect()
}

fn is_kernel_time(line: &[u8]) -> bool {
    let value = line.trim_ascii_end().strip_prefix(b"kernel_seconds=");
    value.is_some_and(|value| String::from_utf8_lossy(value).parse::<f64>().is_ok())
}

/// Whether the `line` varies in its `repeats`, and the `other` has all its tokens that do not.
fn agree_where_steady<'a>(
    line: &[u8],
    repeats: impl Iterator<Item = &'a [u8]>,
    other: &[u8],
    is_close: impl Fn(&[u8], &[u8]) -> bool,
) -> bool {
    // Each byte is read as a character, so that no two of them look alike.
    let text = |line: &[u8]| line.iter().map(|&byte| char::from(byte)).collect::<String>();
    let (repeats, line, other) = (repeats.map(text).collect_vec(), text(line), text(other));
    let (own, other) = (tokens(&line), tokens(&other));
    let mut varies = vec![false; own.len()];
    for repeat in repeats.iter().map(|repeat| tokens(repeat)) {
        let start = shared_prefix(own.iter(), repeat.iter());
        let end =
            own.len() - shared_prefix(own[start..].iter().rev(), repeat[start..].iter().rev());
        for at in start..end {
            varies[at] |= own.len() != repeat.len() || own[at] != repeat[at];
        }
    }
    let Some((first, last)) = varies.iter().positions(|&it| it).minmax().into_option() else {
        return false;
    };
    let agrees = |(a, b): (&&str, &&str)| is_close(a.as_bytes(), b.as_bytes());
    if own.len() == other.len() {
        return own.iter().zip(&other).zip(varies).all(|(pair, varies)| varies || agrees(pair));
    }
    // A time such as `1m 2s` may lose or gain a token, and then only the ends of the lines match up.
    let (head, tail) = (&own[..first], &own[last + 1..]);
    head.len() + tail.len() <= other.len()
        && head.iter().zip(&other).all(agrees)
        && tail.iter().rev().zip(other.iter().rev()).all(agrees)
        && varies[first..last].iter().all(|&it| it)
}

fn difference(stream: usize, index: usize, a: Option<&[u8]>, b: Option<&[u8]>) -> String {
    let shared = a.zip(b).map_or(0, |(a, b)| shared_prefix(a.iter(), b.iter()));
    let [expected, found] = [a, b].map(|text| match text {
        Some(text) => excerpt(text, shared.saturating_sub(SHOWN_CHARACTERS / 2)),
        None => "(nothing)".into(),
    });
    format!("line {} of {}\n original: {expected}\noptimized: {found}", index + 1, STREAMS[stream])
}

fn shared_prefix<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

fn excerpt(line: &[u8], start: usize) -> String {
    let text = String::from_utf8_lossy(line[start..].trim_ascii_end());
    text.chars().take(SHOWN_CHARACTERS).collect()
}

#[cfg(test)]
mod tests {
    fn agree(line: &str, repeat: &str, other: &str) -> bool {
        let repeats = [repeat.as_bytes()].into_iter();
        super::agree_where_steady(line.as_bytes(), repeats, other.as_bytes(), |a, b| a == b)
    }

    #[test]
    fn only_what_varies_may_differ() {
        assert!(agree("10.1 s, sum 7, 3 MB/s", " 9.2 s, sum 7, 4 MB/s", "0.3 s, sum 7, inf MB/s"));
        assert!(!agree("0.1 s, sum 7, 3 MB/s", "0.2 s, sum 7, 4 MB/s", "0.3 s, sum 8, 5 MB/s"));
        assert!(!agree("time 1: sum 7", "time 1: sum 7", "time 1: sum 8"));
        assert!(agree("took 1m 2s, sum 7", "took 2m 3s, sum 7", "took 9s, sum 7"));
        assert!(!agree("took 1m 2s, sum 7", "took 2m 3s, sum 7", "took 9s, sum 8"));
    }
}
