//! Aligned columns, and numbers with units.

pub use crate::diag::bytes;
use crate::diag::scaled;
use itertools::Itertools;

/// Rows under headings, indented, or nothing where there are no rows. A heading that starts with
/// `>` aligns its column to the right.
pub fn table(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let titles = headings.iter().map(|heading| heading.trim_start_matches('>').to_string());
    let rows = std::iter::once(titles.collect()).chain(rows).collect_vec();
    if rows.len() == 1 {
        return String::new();
    }
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = (0..headings.len()).map(|column| width(column).unwrap_or(0)).collect_vec();
    let line = |row: &Vec<String>| {
        let mut cells = row.iter().zip(headings).zip(&widths).map(|((cell, heading), &width)| {
            if heading.starts_with('>') {
                format!("{cell:>width$}")
            } else {
                format!("{cell:width$}")
            }
        });
        format!("  {}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn count(count: f64) -> String {
    scaled(count, 1000.0, &["", "k", "M", "G", "T", "P", "E"])
}

/// As in `1 loop` and `2 loops`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn seconds(seconds: f64) -> String {
    scaled(seconds * 1e9, 1000.0, &[" ns", " us", " ms", " s"])
}

pub fn joules(joules: f64) -> String {
    scaled(joules * 1e9, 1000.0, &[" nJ", " uJ", " mJ", " J", " kJ"])
}
