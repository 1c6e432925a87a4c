//! The results as Markdown tables.

use crate::race::{Cell, Measurement, Row};
use crate::tools::Entrant;

/// Below the resolution of the programs' clocks.
const LEAST_SECONDS: f64 = 1e-6;

pub fn print(entrants: &[Entrant], rows: &[Row], results_only: bool) {
    if results_only {
        figures("Results", entrants, rows, |_| Some("same".into()));
    } else {
        speed_ups(entrants, rows);
        tuning_gains(entrants, rows);
        figures("Peak memory, MiB", entrants, rows, |m| Some(mebibytes(m.peak_bytes)));
        figures("Time to optimize, s", entrants, rows, |measurement| {
            measurement.optimizing.map(|usage| format!("{:.2}", usage.elapsed.as_secs_f64()))
        });
    }
    if rows.iter().flat_map(|row| &row.cells).filter_map(Cell::measurement).any(|m| m.unchanged) {
        println!("* left as written");
    }
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{:.0}", bytes as f64 / f64::from(1 << 20))
}

/// One figure for each cell. A column without any is left out.
pub fn figures(
    title: &str,
    entrants: &[Entrant],
    rows: &[Row],
    figure: impl Fn(&Measurement) -> Option<String>,
) {
    let mut columns = vec![column("kernel", rows.iter().map(|row| row.kernel.clone()))];
    for (index, entrant) in entrants.iter().enumerate() {
        let cells = rows.iter().map(|row| &row.cells[index]);
        if cells.clone().any(|cell| cell.measurement().and_then(&figure).is_some()) {
            columns.push(column(&entrant.name, cells.map(|cell| text(cell, &figure))));
        }
    }
    print_columns(title, &columns);
}

fn speed_ups(entrants: &[Entrant], rows: &[Row]) {
    let rows: Vec<_> = rows.iter().filter(|row| row.cells[0].measurement().is_some()).collect();
    let plain = |row: &Row| row.cells[0].measurement().map_or(0.0, |plain| plain.seconds);
    let ratio = |row: &Row, other: &Measurement| plain(row) / other.seconds.max(LEAST_SECONDS);
    // A user whose tool fails still has the plain program.
    let speed_up = |row: &Row, index: usize| match &row.cells[index] {
        Cell::Absent => None,
        Cell::Failed(_) | Cell::Wrong => Some(1.0),
        Cell::Done(measurement) => Some(ratio(row, measurement)),
    };

    let names = rows.iter().map(|row| row.kernel.clone()).chain(["geometric mean".into()]);
    let seconds = rows.iter().map(|row| format!("{:.5}", plain(row))).chain([String::new()]);
    let mut columns =
        vec![column("kernel", names), column(&format!("{}, s", entrants[0].name), seconds)];
    for (index, entrant) in entrants.iter().enumerate().skip(1) {
        let cell = |row: &&Row| text(&row.cells[index], |m| Some(format!("{:.2}", ratio(row, m))));
        let mean = geometric_mean(rows.iter().filter_map(|row| speed_up(row, index)));
        columns.push(column(&entrant.name, rows.iter().map(cell).chain([mean])));
    }
    if entrants.iter().any(Entrant::is_peer) {
        let peers = (0..entrants.len()).filter(|&index| entrants[index].is_peer());
        let best = |row: &&Row| peers.clone().filter_map(|i| speed_up(row, i)).fold(1.0, f64::max);
        let cells = rows.iter().map(|row| format!("{:.2}", best(row)));
        columns.push(column("best peer", cells.chain([geometric_mean(rows.iter().map(best))])));
    }
    print_columns(&format!("Speed-up over {}; a failure counts as 1", entrants[0].name), &columns);
}

fn tuning_gains(entrants: &[Entrant], rows: &[Row]) {
    let names = rows.iter().map(|row| row.kernel.clone()).chain(["geometric mean".into()]);
    let mut columns = vec![column("kernel", names)];
    for (index, entrant) in entrants.iter().enumerate().filter(|(_, entrant)| entrant.is_tuned) {
        let seconds = |cell: &Cell| cell.measurement().map(|m| m.seconds.max(LEAST_SECONDS));
        let gain = |row: &Row| Some(seconds(&row.cells[index - 1])? / seconds(&row.cells[index])?);
        let cell = |row: &Row| text(&row.cells[index], |_| gain(row).map(|it| format!("{it:.2}")));
        let mean = geometric_mean(rows.iter().map(|row| gain(row).unwrap_or(1.0)));
        columns.push(column(&entrant.name, rows.iter().map(cell).chain([mean])));
    }
    if columns.len() > 1 {
        print_columns("Speed-up of the tuned plan over the default, measured afresh", &columns);
    }
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> String {
    let logarithms: Vec<f64> = ratios.map(f64::ln).collect();
    format!("{:.2}", (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

fn text(cell: &Cell, figure: impl Fn(&Measurement) -> Option<String>) -> String {
    match cell {
        Cell::Absent => String::new(),
        Cell::Failed(_) => "failed".into(),
        Cell::Wrong => "WRONG".into(),
        Cell::Done(m) => {
            format!("{}{}", if m.unchanged { "*" } else { "" }, figure(m).unwrap_or_default())
        }
    }
}

fn column(heading: &str, cells: impl Iterator<Item = String>) -> Vec<String> {
    [heading.to_owned()].into_iter().chain(cells).collect()
}

fn print_columns(title: &str, columns: &[Vec<String>]) {
    let width = |column: &[String]| column.iter().map(String::len).max().unwrap_or_default();
    println!("\n{title}\n");
    for line in 0..columns[0].len() {
        print!("| {:<1$} |", columns[0][line], width(&columns[0]));
        columns[1..].iter().for_each(|column| print!(" {:>1$} |", column[line], width(column)));
        println!();
        if line == 0 {
            columns.iter().for_each(|column| print!("|{}", "-".repeat(width(column) + 2)));
            println!("|");
        }
    }
    println!();
}
