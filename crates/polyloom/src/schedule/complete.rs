//! Turns rows that were chosen elsewhere into a whole schedule.
//!
//! The rows are taken outermost first. One that is constant for every statement divides the
//! statements into a sequence. Any other joins the present band, unless it reverses a dependence
//! that the band leaves open, and then it starts the next band.

use super::Failure;
use super::affine::edge::Edge;
use super::affine::group::Group;
use super::pluto::Pluto;
use super::tree::Schedule;
use crate::deps::Dependences;
use crate::model::scop::{Scop, StatementId};
use crate::options::{Fuse, Options};
use itertools::Itertools;
use polyloom_isl::Aff;
use std::collections::BTreeMap;

/// The schedule that runs instances in the lexicographic order of `rows`, which holds for each
/// statement its quasi-affine functions, outermost first. Missing ones are 0.
///
/// Constant rows become sequences, and the others bands that are as wide as is legal. Instances
/// that the rows leave tied are ordered by Pluto. It fails if a row runs a dependence backwards.
pub fn complete(scop: &Scop, deps: &Dependences, rows: &[Vec<Aff>]) -> Result<Schedule, Failure> {
    let count = rows.iter().map(Vec::len).fold(0, usize::max);
    let levels = (0..count).map(|number| {
        let row = |id: StatementId| match rows.get(id.0).and_then(|rows| rows.get(number)) {
            Some(row) => row.clone(),
            None => scop.statement(id).domain.space().constant(0),
        };
        Level { number, rows: scop.statement_ids().map(row).collect() }
    });
    follow(&Group::new(scop, deps)?, &levels.collect_vec())
}

fn follow(group: &Group, mut levels: &[Level]) -> Result<Schedule, Failure> {
    let mut band: Vec<&Level> = Vec::new();
    while let [level, rest @ ..] = levels {
        let places = level.places(group)?;
        match (level.reversed_edge(group)?, places) {
            (None, Some(places)) if places.len() <= 1 => {}
            (None, None) => band.push(level),
            _ if !band.is_empty() => break,
            (Some(edge), _) => return Err(level.refusal(group.scop, edge)),
            (None, Some(places)) => {
                let parts =
                    places.into_values().map(|ids| group.select(&ids.into_iter().collect()));
                return Ok(Schedule::sequence(
                    parts.map(|part| follow(&part, rest)).try_collect()?,
                ));
            }
        }
        levels = rest;
    }
    if band.is_empty() {
        let coefficient_bound = Options::default().coefficient_bound;
        return Pluto { fuse: Fuse::Smart, coefficient_bound }.finish(group);
    }
    let counters = |id: StatementId| (id, band.iter().map(|it| it.rows[id.0].clone()).collect());
    let inner = group.below_counters(&group.ids().into_iter().map(counters).collect())?;
    Ok(Schedule::band(band.len(), follow(&inner, levels)?))
}

/// One row of every statement.
struct Level {
    number: usize,
    rows: Vec<Aff>,
}

impl Level {
    /// The members by the value of their row, if each is a constant.
    fn places(&self, group: &Group) -> Result<Option<BTreeMap<i64, Vec<StatementId>>>, Failure> {
        let mut places: BTreeMap<_, Vec<_>> = BTreeMap::new();
        let mut all_constant = true;
        for (id, statement) in group.statements() {
            let terms = self.rows[id.0].coefficients()?;
            if terms.denominator != 1 {
                let (row, name) = (self.number + 1, &statement.name);
                return Err(Failure::NoSchedule(format!("row {row} of {name} is a fraction")));
            }
            all_constant &= self.rows[id.0].is_constant()?;
            places.entry(terms.constant).or_default().push(id);
        }
        Ok(all_constant.then_some(places))
    }

    fn reversed_edge<'a>(&self, group: &'a Group) -> Result<Option<&'a Edge>, Failure> {
        let earlier = group.scop.space.tuple(1).lex_lt().reverse();
        for edge in &group.edges {
            let [source, target] = [edge.source, edge.target].map(|id| self.rows[id.0].to_map());
            let backwards = source.apply_range(&earlier).apply_range(&target.reverse());
            if !backwards.is_disjoint(&edge.relation)? {
                return Ok(Some(edge));
            }
        }
        Ok(None)
    }

    fn refusal(&self, scop: &Scop, edge: &Edge) -> Failure {
        let [source, target] = [edge.source, edge.target].map(|id| &scop.statement(id).name);
        let row = self.number + 1;
        Failure::NoSchedule(format!("row {row} reverses a dependence from {source} to {target}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::checks::Case;

    fn completed(example: &str, rows: &[&[&str]]) -> Result<String, String> {
        let case = Case::paper(example);
        let parse = |row: &&str| {
            format!("[n] -> {{ {row} }}").parse::<Aff>().unwrap().align_params(&case.scop.space)
        };
        let rows = rows.iter().map(|rows| rows.iter().map(parse).collect()).collect_vec();
        let schedule =
            complete(&case.scop, &case.deps, &rows).map_err(|error| error.to_string())?;
        Ok(case.outline(&schedule))
    }

    #[test]
    fn permutable_rows_share_a_band_and_constants_make_a_sequence() {
        let update = ["[i, j, k] -> [(1)]", "[i, j, k] -> [(k)]", "[i, j, k] -> [(j)]"];
        let found = completed("matmult", &[&[], &update]).unwrap();
        assert_eq!(found, "2{S1[i, j]} 2{1{S2[k, j, i]}}");
    }

    #[test]
    fn a_band_ends_where_a_row_needs_the_one_before() {
        let found = completed("sor-pipeline", &[&["[i, j] -> [(i)]", "[i, j] -> [(j)]"]]);
        assert_eq!(found.unwrap(), "1{1{S1[i, j]}}");
        let found = completed("sor-pipeline", &[&["[i, j] -> [(i)]", "[i, j] -> [(i + j)]"]]);
        assert_eq!(found.unwrap(), "2{S1[i, i + j]}");
    }

    #[test]
    fn tiles_are_filled_with_their_points() {
        let found = completed("recurrence-1d", &[&["[i] -> [(floor(i/8))]"]]).unwrap();
        assert!(found.starts_with("1{1{S1[") && found.ends_with(", i]}}"), "{found}");
    }

    #[test]
    fn a_reversed_dependence_or_a_fraction_is_refused() {
        let refused = |example, rows: &[&[&str]]| completed(example, rows).unwrap_err();
        let expected = "row 1 reverses a dependence from S1 to S1";
        assert_eq!(refused("recurrence-1d", &[&["[i] -> [(-i)]"]]), expected);
        let expected = "row 1 reverses a dependence from S1 to S2";
        assert_eq!(refused("matmult", &[&["[i, j] -> [(1)]"]]), expected);
        assert_eq!(refused("recurrence-1d", &[&["[i] -> [(i/2)]"]]), "row 1 of S1 is a fraction");
    }
}
