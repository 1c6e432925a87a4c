//! The search for a band: independent hyperplanes that no open dependence crosses backwards.
//!
//! Each hyperplane is the lexicographic minimum of `(Σu, w)` such that, on every open edge,
//!
//! ```text
//! 0 ≤ θ_T(t) - θ_S(s) ≤ u·p + w.
//! ```
//!
//! The left side makes the loop legal, and the right side keeps its dependences short. All
//! hyperplanes of a band meet the same edges, so their loops can be permuted and tiled.

use super::edge::Edge;
use super::group::{Group, Member};
use super::ilp::{Form, Program};
use super::row::Hyperplane;
use super::unknowns::{Ceiling, Unknowns};
use crate::schedule::algebra::LARGEST_COEFFICIENT;
use itertools::Itertools;
use polyloom_isl::Result;

/// The legal hyperplanes of a group, with the shortest distances as the objective.
#[derive(Clone)]
pub struct Search<'a> {
    group: &'a Group<'a>,
    pub program: Program,
    pub unknowns: Unknowns,
    /// Per row of the band, statements whose iterators' coefficients are already decided.
    pub settled: &'a [Hyperplane],
}

/// Which iterators a row may involve.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loops {
    Long,
    All,
}

impl<'a> Search<'a> {
    pub fn new(group: &'a Group<'a>, coefficient_bound: u32) -> Search<'a> {
        let mut program = Program::default();
        let ceiling = Ceiling::new(&mut program, group.parameters());
        let unknowns = Unknowns::new(&mut program, group);
        // Scaled by a parameter, a larger coefficient could overflow the generated bounds.
        unknowns.limit(&mut program, i64::from(coefficient_bound).clamp(1, LARGEST_COEFFICIENT));
        for edge in &group.edges {
            for pair in &edge.generators.all {
                program.require(unknowns.distance(edge, pair));
            }
            for pair in &edge.generators.typical {
                ceiling.cover(&mut program, pair, &unknowns.distance(edge, pair));
            }
        }
        for edge in &group.shared_reads {
            for pair in &edge.generators.typical {
                let distance = unknowns.distance(edge, pair);
                ceiling.cover(&mut program, pair, &distance);
                ceiling.cover(&mut program, pair, &distance.negated());
            }
        }
        Search { group, program, unknowns, settled: &[] }
    }

    /// Allows the edge a distance of at most `limit` either way, where no parameter is negative.
    pub fn keep_within(&mut self, edge: &Edge, limit: i64) {
        for pair in &edge.generators.typical {
            let (distance, slack) =
                (self.unknowns.distance(edge, pair), limit.saturating_mul(pair[0]));
            self.program.require(distance.plus(slack));
            self.program.require(distance.negated().plus(slack));
        }
    }

    /// The widest band that starts with the best row, and may be empty. A short loop can only be
    /// its first row, and only if no long one can: it would win on distance, or skew the others for
    /// no gain, and is never worth tiling.
    pub fn band(&self) -> Result<Vec<Hyperplane>> {
        let long = self.extend(Vec::new(), Loops::Long)?;
        let has_short = |member: &Member| member.missing_long() < member.missing();
        if !long.is_empty() || !self.group.members.iter().any(has_short) {
            return Ok(long);
        }
        let first = Vec::from_iter(self.next_row(&[], Loops::All)?);
        if first.is_empty() { Ok(first) } else { self.extend(first, Loops::Long) }
    }

    /// The widest band over loops of any length.
    pub fn band_of_all_loops(&self) -> Result<Vec<Hyperplane>> {
        self.extend(Vec::new(), Loops::All)
    }

    /// The best hyperplane, with no demand that it be independent.
    pub fn solve(&self) -> Result<Option<Hyperplane>> {
        Ok(self.program.minimum()?.map(|solution| self.unknowns.value(&solution)))
    }

    fn extend(&self, mut band: Vec<Hyperplane>, loops: Loops) -> Result<Vec<Hyperplane>> {
        while let Some(row) = self.next_row(&band, loops)? {
            band.push(row);
        }
        Ok(band)
    }

    /// Only the statements that miss the most rows must gain one. The others can catch up later,
    /// and leaving them free keeps more bands possible.
    fn next_row(&self, band: &[Hyperplane], loops: Loops) -> Result<Option<Hyperplane>> {
        let members: Vec<_> =
            self.group.members.iter().map(|it| it.narrowed(band)).try_collect()?;
        let missing = if loops == Loops::Long { Member::missing_long } else { Member::missing };
        let neediest = members.iter().filter(|it| missing(it) > 0).max_set_by_key(|it| missing(it));
        if neediest.is_empty() {
            return Ok(None);
        }
        let mut search = self.clone();
        members.iter().for_each(|member| search.limit_to(member, loops));
        for (&id, row) in self.settled.get(band.len()).into_iter().flatten() {
            for (unknown, &factor) in search.unknowns.row(id).iterators.iter().zip(&row.iterators) {
                search.program.require_zero(Form::new(unknown.times(1), -factor));
            }
        }
        for member in neediest {
            search.unknowns.require_independent(&mut search.program, member);
        }
        search.solve()
    }

    /// Also keeps a coefficient below half the constant extent of any other loop. A larger one
    /// would lay that loop's runs end to end, which passes for a permutable row and is of no use.
    fn limit_to(&mut self, member: &Member, loops: Loops) {
        let allowed = |at: usize| loops == Loops::All || !member.is_short(at);
        for (at, factor) in self.unknowns.row(member.id).iterators.iter().enumerate() {
            let others = (0..member.extents.len()).filter(|&other| other != at && allowed(other));
            let extents = others.filter_map(|other| member.extents[other]).filter(|&size| size > 1);
            if !allowed(at) {
                factor.limit(&mut self.program, 0);
            } else if let Some(extent) = extents.min() {
                factor.limit(&mut self.program, extent / 2);
            }
        }
    }

    /// Allows no dependence any distance, whatever the parameters.
    pub fn forbid_communication(&mut self) {
        for edge in &self.group.edges {
            let distances =
                edge.generators.all.iter().map(|pair| self.unknowns.distance(edge, pair));
            distances.for_each(|distance: Form| self.program.require_zero(distance));
        }
    }
}

/// How many loops of `band` carry no open dependence, wherever they stand in it.
pub fn parallel_loops(group: &Group, band: &[Hyperplane]) -> usize {
    band.iter().filter(|plane| group.edges.iter().all(|edge| edge.lies_in(plane))).count()
}
