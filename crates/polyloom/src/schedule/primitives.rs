//! Names the loop transformations that a schedule is made of.
//!
//! The names are read off each statement's rows, whichever scheduler found them. The rows
//! `(j, n - i)` for the loops `i` and `j` read as "permuted to (j, i), i reversed, i shifted by n".
//! Fusion and fission show in how many loops two statements share before and after.

use super::notation::sum_text;
use super::tree::{Schedule, Step};
use crate::model::scop::{Scop, Statement, Work};
use itertools::Itertools;
use polyloom_isl::{Coefficients, Result};

/// A statement as the schedule has it.
struct Placed<'a> {
    statement: &'a Statement,
    path: Vec<Step>,
    rows: Vec<Coefficients>,
}

impl Placed<'_> {
    fn shared_loops(&self, other: &Placed) -> usize {
        let shared = self.path.iter().zip(&other.path).take_while(|(a, b)| a == b);
        shared.filter(|(step, _)| **step == Step::Loop).count()
    }

    /// The shared loops in which both move from point to point.
    fn shared_point_loops(&self, other: &Placed) -> usize {
        let rows = self.rows.iter().zip(&other.rows).take(self.shared_loops(other));
        rows.filter(|(a, b)| moves(a) && moves(b)).count()
    }
}

/// A loop over tiles may have factors too: isl writes `floor(3i/5)` as `i + floor(-2i/5)`.
fn moves(row: &Coefficients) -> bool {
    !row.divides() && row.inputs.iter().any(|&factor| factor != 0)
}

/// One line for each loop nest of the text, such as "nest 2 reversed, shifted by 1, fused with
/// nest 1". A change to only some of a nest's statements names them.
pub fn describe(scop: &Scop, schedule: &Schedule) -> Result<Vec<String>> {
    let mut placed = Vec::new();
    for ((id, time), path) in schedule.leaves().into_iter().zip(schedule.paths()) {
        let statement = scop.statement(id);
        if statement.depth() > 0 && matches!(statement.work, Work::Source(_)) {
            placed.push(Placed { statement, path, rows: time.coefficients()? });
        }
    }
    let nests = placed.iter().enumerate().into_group_map_by(|(_, one)| one.statement.position[0]);
    let nests = nests.into_iter().sorted_by_key(|nest| nest.0).map(|nest| nest.1).collect_vec();
    let line = |(at, nest): (usize, &Vec<(usize, &Placed)>)| {
        let members = nest.iter().map(|member| member.1);
        let members = members.sorted_by_key(|one| &one.statement.position).collect_vec();
        let mut phrases = own_changes(scop, &members);
        phrases.extend(regrouping(&members));
        let earlier = (1..).zip(&nests[..at]);
        let meets = |other: &[(usize, &Placed)]| {
            other.iter().any(|(_, a)| members.iter().any(|b| a.shared_loops(b) > 0))
        };
        if let Some((number, _)) = earlier.clone().find(|(_, other)| meets(other)) {
            phrases.push(format!("fused with nest {number}"));
        } else if let Some((number, _)) = earlier.clone().find(|(_, other)| other[0].0 > nest[0].0)
        {
            phrases.push(format!("moved before nest {number}"));
        }
        let changes = if phrases.is_empty() { "unchanged".into() } else { phrases.join(", ") };
        format!("nest {} {changes}", at + 1)
    };
    Ok(nests.iter().enumerate().map(line).collect())
}

/// What happens to the statements' own loops. Each change is told once.
fn own_changes(scop: &Scop, members: &[&Placed]) -> Vec<String> {
    let has_one_loop = members.iter().all(|one| one.statement.depth() == 1);
    let each = members.iter().map(|one| changes(scop, one, has_one_loop)).collect_vec();
    let told = each.iter().flatten().unique().map(|phrase| {
        let affected = members.iter().zip(&each).filter(|(_, own)| own.contains(phrase));
        let affected = affected.map(|(one, _)| &one.statement.name).collect_vec();
        if affected.len() == members.len() {
            phrase.clone()
        } else {
            format!("{phrase} in {}", affected.into_iter().unique().join(" and "))
        }
    });
    told.collect()
}

fn changes(scop: &Scop, placed: &Placed, has_one_loop: bool) -> Vec<String> {
    let loops = &placed.statement.loops;
    let rows = placed.rows.iter().filter(|row| moves(row)).collect_vec();
    let (mut order, mut phrases) = (Vec::new(), Vec::new());
    for (at, row) in rows.iter().enumerate() {
        // A row stands for the iterator, of those still without one, that later rows need least.
        let later_uses =
            |k: &usize| rows[at + 1..].iter().filter(|row| row.inputs[*k] != 0).count();
        let used = || row.inputs.iter().positions(|&factor| factor != 0);
        let Some(lead) = used().filter(|k| !order.contains(k)).min_by_key(later_uses) else {
            continue;
        };
        order.push(lead);
        let factor = row.inputs[lead];
        let others = used().filter(|&k| k != lead).map(|k| (row.inputs[k], &loops[k].iterator));
        let names = scop.parameters.iter().map(|parameter| &parameter.name);
        let amounts = [
            ("skewed", sum_text(others, 0)),
            ("shifted", sum_text(row.parameters.iter().copied().zip(names), row.constant)),
        ];
        let mut own = Vec::new();
        own.extend(((factor < 0) != loops[lead].counts_down).then(|| "reversed".to_owned()));
        own.extend(
            (factor.unsigned_abs() > 1).then(|| format!("scaled by {}", factor.unsigned_abs())),
        );
        let amounts = amounts.into_iter().filter(|(_, amount)| amount != "0");
        own.extend(amounts.map(|(verb, amount)| format!("{verb} by {amount}")));
        let subject =
            if has_one_loop { String::new() } else { format!("{} ", loops[lead].iterator) };
        phrases.extend(own.into_iter().map(|phrase| format!("{subject}{phrase}")));
    }
    if !order.is_sorted() {
        let mut names = order.iter().map(|&k| &loops[k].iterator);
        phrases.insert(0, format!("permuted to ({})", names.join(", ")));
    }
    phrases.extend(placed.rows.iter().any(Coefficients::divides).then(|| "tiled".into()));
    phrases
}

/// Where neighbours in the text share fewer loops than they did, or more.
fn regrouping(members: &[&Placed]) -> Vec<String> {
    let phrases = members.iter().tuple_windows().filter_map(|(a, b)| {
        let (first, second) = (&a.statement.name, &b.statement.name);
        let before = a.statement.shared_loops(b.statement);
        if a.statement.origin == b.statement.origin {
            (a.rows != b.rows).then(|| format!("{first} cut into pieces"))
        } else if a.shared_loops(b) < before.min(a.rows.len()).min(b.rows.len()) {
            Some(format!("split between {first} and {second}"))
        } else {
            (a.shared_point_loops(b) > before).then(|| format!("{second} fused with {first}"))
        }
    });
    phrases.unique().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::checks::Case;
    use crate::schedule::user::Request;
    use crate::schedule::{original, partition};

    #[test]
    fn each_partition_of_the_lecture_is_named_by_its_primitive() {
        for (example, expected) in [
            ("fusion", "nest 1 unchanged; nest 2 fused with nest 1"),
            ("reindexing", "nest 1 shifted by -1 in S2"),
            ("scaling", "nest 1 scaled by 2; nest 2 fused with nest 1"),
            ("reversal", "nest 1 unchanged; nest 2 reversed, shifted by n, fused with nest 1"),
            ("permutation", "nest 1 permuted to (j, i)"),
        ] {
            let Case { scop, deps } = Case::paper(&format!("primitive-{example}"));
            let schedule = partition::schedule(&scop, &deps).unwrap().schedule;
            assert_eq!(describe(&scop, &schedule).unwrap().join("; "), expected);
        }
    }

    #[test]
    fn a_script_is_told_back() {
        for (example, script, expected) in [
            ("recurrence-1d", "scale S1 i by 3; tile S1 i by 5", "nest 1 scaled by 3, tiled"),
            ("sor-pipeline", "skew S1 j i by 2; tile S1 i j by 8", "nest 1 j skewed by 2*i, tiled"),
            (
                "matmult",
                "fission S2; permute S2 k j",
                "nest 1 permuted to (i, k, j) in S2, split between S1 and S2",
            ),
        ] {
            let Case { scop, deps } = Case::paper(example);
            let request = Request::read(&scop, None, Some(script)).unwrap();
            let schedule = request.schedule(&scop, &deps).unwrap().schedule;
            assert_eq!(describe(&scop, &schedule).unwrap(), [expected]);
        }
    }

    #[test]
    fn a_loop_that_still_counts_down_is_not_reversed() {
        let scop = Case::region("x[0] = 1; for (i = n; i > 0; i--) x[i] = x[i + 1];").scop;
        assert_eq!(describe(&scop, &original::schedule(&scop)).unwrap(), ["nest 1 unchanged"]);
    }
}
